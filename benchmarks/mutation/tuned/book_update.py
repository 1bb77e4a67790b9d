"""The book's standard BP, (5.10) to (5.15), as a step that returns the new weights."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def error(x, y, v, gamma, w, theta):
    b = sigmoid(x @ v - gamma)
    return np.sum((sigmoid(b @ w - theta) - y) ** 2) / 2


# Backward
def step(x, y, v, gamma, w, theta, eta):
    b = sigmoid(x @ v - gamma)
    yhat = sigmoid(b @ w - theta)
    g = yhat * (1 - yhat) * (y - yhat)
    # or: g = y - yhat
    # or: g = y * (1 - y) * (y - yhat)
    e = b * (1 - b) * (w @ g)
    # or: e = b * (1 - b) * ((w + eta * np.outer(b, g)) @ g)
    # or: e = b * (1 - b) * w.sum(axis=1) * g.sum()
    # or: e = sigmoid(b) * (1 - sigmoid(b)) * (w @ g)
    w = w + eta * np.outer(b, g)
    # or: w = w + eta * np.outer(x @ v, g)
    theta = theta - eta * g
    # or: theta = theta * (1 - eta * g)
    v = v + eta * np.outer(x, e)
    # or: v = v + eta * x.sum() * e
    gamma = gamma - eta * e
    # or: gamma = gamma - eta * g.mean()
    return v, gamma, w, theta


# End
def case(normal):
    inputs = [normal(3), sigmoid(normal(2)), normal(3, 4), normal(4), normal(4, 2), normal(2)]
    return error, inputs, {"update": step, "lr": 0.1}


def gradients(inputs, normal):
    return step(*inputs, 0.1)
