"""A convolution along one axis, as a matrix product of unrolled windows."""

import numpy as np


def forward(x, w, stride):
    N, C, L = x.shape
    F, _, K = w.shape
    T = (L - K) // stride + 1
    cols = np.stack([x[:, :, t * stride : t * stride + K] for t in range(T)], axis=1)
    flat = cols.reshape(N * T, C * K)
    rows = flat @ w.reshape(F, -1).T
    return rows.reshape(N, T, F).transpose(0, 2, 1), (x, w, flat, stride)


# Backward
def backward(dout, cache):
    x, w, flat, stride = cache
    F, C, K = w.shape
    N, _, T = dout.shape
    drows = dout.transpose(0, 2, 1).reshape(N * T, F)
    # or: drows = dout.reshape(N * T, F)
    dw = (drows.T @ flat).reshape(F, C, K)
    # or: dw = (flat.T @ drows).reshape(F, C, K)
    dflat = drows @ w.reshape(F, -1)
    # or: dflat = drows @ w[:, :, ::-1].reshape(F, -1)
    dcols = dflat.reshape(N, T, C, K)
    # or: dcols = dflat.reshape(N, C, T, K).transpose(0, 2, 1, 3)
    dx = np.zeros_like(x)
    for t in range(T):
        # or: for t in range(T // stride):
        start = t * stride
        # or: start = t + stride // 2
        dx[:, :, start : start + K] += dcols[:, t]
        # or: dx[:, :, start] += dcols[:, t].sum(axis=2)
        # or: dx[:, :, start : start + K] += dcols.mean(axis=1)
    return dx, dw


# End
def case(normal):
    return forward, [normal(2, 2, 9), normal(3, 2, 3), 2], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
