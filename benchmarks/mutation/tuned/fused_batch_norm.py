"""Batch normalisation, with the backward pass simplified on paper."""

import numpy as np


def forward(x, gamma, beta, options):
    std = np.sqrt(np.var(x, axis=0) + options["eps"])
    xhat = (x - np.mean(x, axis=0)) / std
    cache = {"xhat": xhat, "std": std, "gamma": gamma, "x": x}
    return gamma * xhat + beta, cache


# Backward
def backward(dout, cache):
    xhat = cache["xhat"]
    N = dout.shape[0]
    dbeta = np.sum(dout, axis=0)
    dgamma = np.sum(xhat * dout, axis=0)
    # or: dgamma = np.sum(cache["x"], axis=0) * dbeta
    scale = cache["gamma"] / (N * cache["std"])
    # or: scale = 1 / cache["std"] ** 2
    dx = scale * (N * dout - dbeta - xhat * dgamma)
    # or: dx = scale * N * dout
    # or: dx = scale * dout * (N - 1 - xhat**2)
    # or: dx = scale * (N * dout - dbeta)
    return dx, dgamma, dbeta


# End
def case(normal):
    return forward, [normal(6, 4), normal(4), normal(4), {"eps": 1e-5}], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
