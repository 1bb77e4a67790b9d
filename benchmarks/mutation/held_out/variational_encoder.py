"""A variational autoencoder's loss, with its parameters in a dict and two paths to each."""

import numpy as np


def forward(params, x, noise):
    mu = x @ params["Wm"]
    logvar = x @ params["Wv"]
    sd = np.exp(logvar / 2)
    z = mu + sd * noise
    guess = z @ params["Wd"]
    divergence = np.sum(mu**2 + np.exp(logvar) - logvar - 1) / 2
    return (np.sum((guess - x) ** 2) + divergence) / len(x), (mu, logvar, sd, z, guess)


# Backward
def backward(params, x, noise, cache):
    mu, logvar, sd, z, guess = cache
    n = len(x)
    grads = {}
    dguess = 2 * (guess - x) / n
    # or: dguess = np.sign(guess - x) / n
    grads["dWd"] = z.T @ dguess
    # or: grads["dWd"] = (mu + sd).T @ dguess
    dz = dguess @ params["Wd"].T
    # or: dz = dguess @ params["Wm"]
    dmu = dz + mu / n
    # or: dmu = dz
    dsd = dz * noise
    # or: dsd = dz * np.abs(z)
    from_divergence = (np.exp(logvar) - 1) / (2 * n)
    # or: from_divergence = (sd - 1 / sd) / n
    dlogvar = dsd * sd / 2 + from_divergence
    # or: dlogvar = dsd + from_divergence
    # or: dlogvar = from_divergence
    grads["dWm"] = x.T @ dmu
    grads["dWv"] = x.T @ dlogvar
    # or: grads["dWv"] = guess.T @ dsd
    return grads


# End
def case(normal):
    params = {"Wm": normal(3, 2), "Wv": normal(3, 2) / 2, "Wd": normal(2, 3)}
    return forward, [params, normal(5, 3), normal(5, 2)], {"backward": backward}


def gradients(inputs, normal):
    return list(backward(*inputs, forward(*inputs)[1]).values())
