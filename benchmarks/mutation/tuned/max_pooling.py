"""Max pooling in loops, with windows that overlap."""

import numpy as np


def forward(x, size, stride):
    N, C, H, W = x.shape
    out = np.zeros((N, C, 1 + (H - size) // stride, 1 + (W - size) // stride))
    for i in range(out.shape[2]):
        for j in range(out.shape[3]):
            window = x[:, :, i * stride : i * stride + size, j * stride : j * stride + size]
            out[:, :, i, j] = window.max(axis=(2, 3))
    return out, (x, size, stride)


# Backward
def backward(dout, cache):
    x, size, stride = cache
    dx = np.zeros_like(x)
    for n in range(x.shape[0]):
        for c in range(x.shape[1]):
            for i in range(dout.shape[2]):
                for j in range(dout.shape[3]):
                    # or: for j in range(i, dout.shape[3]):
                    r = i * stride
                    s = j * stride
                    # or: s = min(j, i)
                    window = x[n, c, r : r + size, s : s + size]
                    # or: window = x[0, 0, r : r + size, s : s + size]
                    # or: window = x[n, c, :size, :size]
                    mask = window == np.max(window)
                    # or: mask = window > window.mean()
                    # or: mask = np.ones((size, size)) / size**2
                    dx[n, c, r : r + size, s : s + size] += mask * dout[n, c, i, j]
                    # or: dx[n, c, r, s] += dout[n, c, i, j]
    return dx


# End
def case(normal):
    return forward, [normal(2, 2, 5, 7), 3, 2], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
