"""A network with one sample to a column, dicts of W1 and dW1, and a loss of its own."""

import numpy as np


def forward(X, parameters):
    Z1 = np.dot(parameters["W1"], X) + parameters["b1"]
    A1 = np.tanh(Z1)
    Z2 = np.dot(parameters["W2"], A1) + parameters["b2"]
    A2 = 1 / (1 + np.exp(-Z2))
    return A2, {"Z1": Z1, "A1": A1, "Z2": Z2, "A2": A2}


def cost(A2, Y):
    return -np.sum(Y * np.log(A2) + (1 - Y) * np.log(1 - A2)) / Y.shape[1]


# Backward
def backward(parameters, cache, X, Y):
    m = X.shape[1]
    # or: m = len(parameters)
    A1 = cache["A1"]
    # or: A1 = np.maximum(cache["Z1"], 0)
    dZ2 = cache["A2"] - Y
    # or: dZ2 = (cache["A2"] - Y) * cache["A2"] * (1 - cache["A2"])
    # or: dZ2 = np.round(cache["A2"]) - Y
    dW2 = 1 / m * np.dot(dZ2, A1.T)
    # or: dW2 = parameters["W2"] * dZ2.mean()
    db2 = 1 / m * np.sum(dZ2, axis=1, keepdims=True)
    # or: db2 = dZ2[:, :1]
    dA1 = np.dot(parameters["W2"].T, dZ2)
    # or: dA1 = np.dot(dW2.T, Y)
    dZ1 = dA1 * (1 - np.power(A1, 2))
    # or: dZ1 = dA1 * A1 * (1 - A1)
    # or: dZ1 = dA1 * (cache["Z1"] > 0)
    dW1 = 1 / m * np.dot(dZ1, X.T)
    # or: dW1 = np.dot(dA1, X.T)
    db1 = 1 / m * np.sum(dZ1, axis=1, keepdims=True)
    return {"dW1": dW1, "db1": db1, "dW2": dW2, "db2": db2}


# End
Y = np.array([[1.0, 0, 0, 1, 1]])


def case(normal):
    parameters = {"W1": normal(3, 2), "b1": normal(3, 1), "W2": normal(1, 3), "b2": normal(1, 1)}
    return forward, [normal(2, 5), parameters], {"backward": backward, "loss": cost, "target": Y}


def gradients(inputs, normal):
    return list(backward(inputs[1], forward(*inputs)[1], inputs[0], Y).values())
