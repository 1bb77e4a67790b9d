"""A strided filter along one axis, and then a mean over windows, in plain loops."""

import numpy as np


def forward(signal, taps, step, width):
    count = (len(signal) - len(taps)) // step + 1
    filtered = np.zeros(count)
    for p in range(count):
        for k in range(len(taps)):
            filtered[p] += signal[p * step + k] * taps[k]
    pooled = filtered[: count // width * width].reshape(-1, width).mean(axis=1)
    return pooled, (signal, taps, step, width, count)


# Backward
def backward(dout, cache):
    signal, taps, step, width, count = cache
    spread = np.zeros(count)
    for q in range(len(dout)):
        # or: for q in range(len(dout) // width):
        start = q * width
        # or: start = min(q + step, width)
        spread[start : start + width] = dout[q] / width
        # or: spread[start] = dout[q]
    dsignal = np.zeros(len(signal))
    dtaps = np.zeros(len(taps))
    # or: dtaps = taps / count
    for p in range(count):
        for k in range(len(taps)):
            at = p * step + k
            # or: at = p * step + len(taps) - 1 - k
            dsignal[at] += spread[p] * taps[k]
            # or: dsignal[at] += spread[p] * taps.mean()
            dtaps[k] += spread[p] * signal[at]
            # or: dtaps[k] += dout[p // width] * signal[p]
    return dsignal, dtaps


# End
def case(normal):
    return forward, [normal(14), normal(4), 2, 3], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
