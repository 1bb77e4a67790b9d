"""One step of an LSTM, with two outputs and a helper for the sigmoid's slope."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def forward(x, prev_h, prev_c, Wx, Wh, b):
    H = prev_h.shape[1]
    a = x @ Wx + prev_h @ Wh + b
    i = sigmoid(a[:, :H])
    f = sigmoid(a[:, H : 2 * H])
    o = sigmoid(a[:, 2 * H : 3 * H])
    g = np.tanh(a[:, 3 * H :])
    next_c = f * prev_c + i * g
    next_h = o * np.tanh(next_c)
    return next_h, next_c, (x, prev_h, prev_c, Wx, Wh, i, f, o, g, next_c)


# Backward
def slope(s):
    return s * (1 - s)
    # or: return sigmoid(s) * (1 - sigmoid(s))


def backward(dnext_h, dnext_c, cache):
    x, prev_h, prev_c, Wx, Wh, i, f, o, g, next_c = cache
    squashed = np.tanh(next_c)
    # or: squashed = sigmoid(prev_c)
    do = dnext_h * squashed
    # or: do = (dnext_h + dnext_c) * next_c
    dc = dnext_c + dnext_h * o * (1 - squashed**2)
    # or: dc = dnext_c
    # or: dc = dnext_c + dnext_h * o * slope(squashed)
    df = dc * prev_c
    # or: df = dnext_c * next_c
    dprev_c = dc * f
    di = dc * g
    dg = dc * i
    # or: dg = dnext_h * o * i
    dag = dg * (1 - g**2)
    # or: dag = dg * slope(g)
    da = np.hstack([di * slope(i), df * slope(f), do * slope(o), dag])
    # or: da = np.hstack([di, df, do, dg])
    dx = da @ Wx.T
    dprev_h = da @ Wh.T
    # or: dprev_h = dnext_h * f
    dWx = x.T @ da
    dWh = prev_h.T @ da
    # or: dWh = (o * squashed).T @ da
    db = da.sum(axis=0)
    return dx, dprev_h, dprev_c, dWx, dWh, db


# End
def case(normal):
    inputs = [normal(2, 4), normal(2, 3), normal(2, 3), normal(4, 12), normal(3, 12), normal(12)]
    return forward, [x / 2 for x in inputs], {"backward": backward}


def gradients(inputs, normal):
    h, c, cache = forward(*inputs)
    return backward(normal(*h.shape), normal(*c.shape), cache)
