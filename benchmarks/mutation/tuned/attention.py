"""Scaled dot-product attention, with a helper for the softmax's backward pass."""

import numpy as np


def forward(Q, K, V):
    logits = Q @ K.T / np.sqrt(Q.shape[1])
    weights = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return weights @ V, (Q, K, V, weights)


# Backward
def through_softmax(upstream, p):
    inner = (upstream * p).sum(axis=1, keepdims=True)
    # or: inner = upstream.mean(axis=1, keepdims=True)
    return p * (upstream - inner)
    # or: return upstream * p * (1 - p)


def backward(dout, cache):
    Q, K, V, weights = cache
    root = np.sqrt(Q.shape[1])
    # or: root = len(K)
    gV = weights.T @ dout
    # or: gV = np.linalg.pinv(weights) @ dout
    gP = dout @ V.T
    # or: gP = weights * dout.sum(axis=1, keepdims=True)
    gS = through_softmax(gP, weights) / root
    # or: gS = gP / root
    gQ = gS @ K
    # or: gQ = gS.sum(axis=1, keepdims=True) * Q + K[0]
    gK = gS.T @ Q
    # or: gK = (gP * weights).T @ Q
    return gQ, gK, gV


# End
def case(normal):
    return forward, [normal(4, 3), normal(4, 3), normal(4, 2)], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
