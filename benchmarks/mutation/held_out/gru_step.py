"""One step of a GRU, whose old state is used four times."""

import numpy as np


def logistic(a):
    return 1 / (1 + np.exp(-a))


def forward(x, h, Wz, Wr, Wc):
    joined = np.hstack([x, h])
    z = logistic(joined @ Wz)
    r = logistic(joined @ Wr)
    gated = np.hstack([x, r * h])
    c = np.tanh(gated @ Wc)
    return (1 - z) * h + z * c, (h, Wz, Wr, Wc, joined, gated, z, r, c)


# Backward
def backward(dout, cache):
    h, Wz, Wr, Wc, joined, gated, z, r, c = cache
    D = joined.shape[1] - h.shape[1]
    dz = dout * (c - h)
    # or: dz = dout * c
    dh = dout * (1 - z)
    # or: dh = np.zeros_like(h)
    dc_in = dout * z * (1 - c**2)
    # or: dc_in = dout * z * (1 - np.tanh(c) ** 2)
    dWc = gated.T @ dc_in
    # or: dWc = np.outer(gated.sum(axis=0), dc_in.mean(axis=0))
    dgated = dc_in @ Wc.T
    dr = dgated[:, D:] * h
    # or: dr = dout * z * h
    dh += dgated[:, D:] * r
    # or: dh += dc_in * r * z
    dz_in = dz * z * (1 - z)
    # or: dz_in = logistic(dz) * (1 - logistic(dz))
    dr_in = dr * r * (1 - r)
    # or: dr_in = dr * (1 - r**2)
    djoined = dz_in @ Wz.T + dr_in @ Wr.T
    # or: djoined = (dz_in + dr_in) @ (Wz + Wr).T
    dx = djoined[:, :D] + dgated[:, :D]
    # or: dx = dgated[:, :D]
    dh += djoined[:, D:]
    return dx, dh, joined.T @ dz_in, joined.T @ dr_in, dWc


# End
def case(normal):
    inputs = [normal(4, 2), normal(4, 3), normal(5, 3), normal(5, 3), normal(5, 3)]
    return forward, [x / 2 for x in inputs], {"backward": backward}


def gradients(inputs, normal):
    out, cache = forward(*inputs)
    return backward(normal(*out.shape), cache)
