"""A convolution in four loops, with a stride and padding."""

import numpy as np


def forward(x, w, b, options):
    stride, pad = options["stride"], options["pad"]
    N, _, H, W = x.shape
    F, _, HH, WW = w.shape
    padded = np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)))
    out = np.zeros((N, F, 1 + (H + 2 * pad - HH) // stride, 1 + (W + 2 * pad - WW) // stride))
    for n in range(N):
        for f in range(F):
            for i in range(out.shape[2]):
                for j in range(out.shape[3]):
                    top, left = i * stride, j * stride
                    window = padded[n, :, top : top + HH, left : left + WW]
                    out[n, f, i, j] = np.sum(window * w[f]) + b[f]
    return out, (padded, w, stride, pad)


# Backward
def backward(dout, cache):
    padded, w, stride, pad = cache
    N, F, rows, columns = dout.shape
    HH, WW = w.shape[2:]
    dpadded = np.zeros_like(padded)
    # or: dpadded = padded.copy()
    dw = np.zeros_like(w)
    db = dout.sum(axis=(0, 2, 3))
    # or: db = dout[0, :, 0, 0]
    for n in range(N):
        # or: for n in [N - 1]:
        for f in range(F):
            for i in range(rows):
                # or: for i in range(0, rows, stride):
                for j in range(columns):
                    top = i * stride
                    # or: top = max(i * stride - pad, 0)
                    left = j * stride
                    # or: left = (i + j) % stride
                    g = dout[n, f, i, j]
                    # or: g = dout[n, f].mean()
                    dw[f] += g * padded[n, :, top : top + HH, left : left + WW]
                    # or: dw[f] += g * padded[n, :, i : i + HH, j : j + WW]
                    dpadded[n, :, top : top + HH, left : left + WW] += g * w[f]
                    # or: dpadded[n, :, top : top + HH, left : left + WW] += g * w[f, :, ::-1, ::-1]
                    # or: dpadded[n, :, i : i + HH, j : j + WW] += g * w[f]
    dx = dpadded[:, :, pad:-pad, pad:-pad]
    # or: dx = dpadded[:, :, : -2 * pad, : -2 * pad]
    return dx, dw, db


# End
def case(normal):
    inputs = [normal(2, 2, 5, 3), normal(2, 2, 3, 3), normal(2), {"stride": 2, "pad": 1}]
    return forward, inputs, {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
