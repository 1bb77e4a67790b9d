"""The cosines between two sets of rows, with one helper that serves both."""

import numpy as np


def normalise(x):
    length = np.sqrt(np.sum(x**2, axis=1, keepdims=True))
    unit = x / length
    return unit, (unit, length)


def forward(a, b, temperature):
    left, left_cache = normalise(a)
    right, right_cache = normalise(b)
    cosines = left @ right.T
    return cosines / temperature, (left, right, left_cache, right_cache, cosines, temperature)


# Backward
def normalise_backward(dunit, cache):
    unit, length = cache
    along = np.sum(dunit * unit, axis=1, keepdims=True)
    # or: along = dunit * unit
    # or: along = dunit.mean(axis=1, keepdims=True)
    return (dunit - unit * along) / length
    # or: return dunit / length
    # or: return (dunit - along) / length**2


def backward(dout, cache):
    left, right, left_cache, right_cache, cosines, temperature = cache
    dtemperature = -np.sum(dout * cosines) / temperature**2
    # or: dtemperature = np.sum(dout * cosines) * np.log(temperature)
    dcosines = dout / temperature
    # or: dcosines = dout * (1 - cosines**2)
    dleft = dcosines @ right
    # or: dleft = dcosines.sum(axis=1, keepdims=True) * left + right.mean(axis=0)
    dright = dcosines.T @ left
    # or: dright = (dcosines * cosines).T @ left
    da = normalise_backward(dleft, left_cache)
    # or: da = dleft / left_cache[1]
    db = normalise_backward(dright, right_cache)
    return da, db, dtemperature


# End
def case(normal):
    return forward, [normal(4, 3), normal(2, 3), 0.7], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
