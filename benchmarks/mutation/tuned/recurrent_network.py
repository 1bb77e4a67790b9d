"""A plain RNN, with back-propagation through time."""

import numpy as np


def forward(xs, h0, U, W, bias):
    states = [h0]
    for t in range(len(xs)):
        states.append(np.tanh(xs[t].dot(U) + states[-1].dot(W) + bias))
    return np.array(states[1:]), (xs, states, U, W)


# Backward
def backward(dout, cache):
    xs, states, U, W = cache
    grad_xs = np.zeros(xs.shape)
    grad_U = np.zeros(U.shape)
    grad_W = np.zeros(W.shape)
    grad_bias = np.zeros(len(W))
    carry = np.zeros(states[0].shape)
    # or: carry = dout[-1]
    for t in reversed(range(len(xs))):
        # or: for t in [len(xs) - 1, 0]:
        total = dout[t] + carry
        # or: total = dout.sum(axis=0)
        # or: total = dout[t]
        raw = (1 - states[t + 1] * states[t + 1]) * total
        # or: raw = (1 - np.tanh(states[t]) ** 2) * total
        grad_bias += raw.sum(axis=0)
        # or: grad_bias += total[0]
        grad_U += xs[t].T.dot(raw)
        # or: grad_U += xs.mean(axis=0).T.dot(raw)
        grad_W += states[t].T.dot(raw)
        # or: grad_W += states[-1].T.dot(total)
        grad_xs[t] = raw.dot(U.T)
        # or: grad_xs[:] = total.dot(U.T)
        carry = raw.dot(W.T)
        # or: carry = raw * np.diag(W)
    return grad_xs, carry, grad_U, grad_W, grad_bias


# End
def case(normal):
    inputs = [normal(4, 2, 5), normal(2, 3), normal(5, 3), normal(3, 3), normal(3)]
    return forward, [x / 2 for x in inputs], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
