"""Batch normalisation, with a line of the backward pass for each step of the forward one."""

import numpy as np


def forward(x, gamma, beta, eps):
    mu = x.mean(axis=0)
    centred = x - mu
    square = centred**2
    var = square.mean(axis=0)
    std = np.sqrt(var + eps)
    inverse = 1 / std
    xhat = centred * inverse
    return gamma * xhat + beta, (xhat, gamma, centred, inverse, std, var, eps)


# Backward
def backward(dout, cache):
    xhat, gamma, centred, inverse, std, var, eps = cache
    N, D = dout.shape
    dbeta = dout.sum(axis=0)
    # or: dbeta = dout[0] * N
    dgamma = np.sum(dout * xhat, axis=0)
    # or: dgamma = dout.sum(axis=0) * centred.mean(axis=0) + std
    dxhat = dout * gamma
    # or: dxhat = dout / gamma + xhat
    dinverse = np.sum(dxhat * centred, axis=0)
    # or: dinverse = np.mean(dout * xhat, axis=0)
    direct = dxhat * inverse
    # or: direct = dout * std
    dstd = -dinverse / std**2
    # or: dstd = dinverse * np.log(std)
    dvar = 0.5 * dstd / np.sqrt(var + eps)
    # or: dvar = dstd * np.sqrt(var)
    dsquare = np.ones((N, D)) * dvar / N
    # or: dsquare = np.eye(N, D) * dvar
    dcentred = direct + 2 * centred * dsquare
    # or: dcentred = direct
    dmu = -dcentred.sum(axis=0)
    # or: dmu = dout.mean(axis=0)
    dx = dcentred + dmu / N
    # or: dx = dcentred
    return dx, dgamma, dbeta


# End
def case(normal):
    return forward, [normal(5, 3), normal(3), normal(3), 1e-5], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
