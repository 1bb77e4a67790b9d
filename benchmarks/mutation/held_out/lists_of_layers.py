"""A network of any depth on one example, with its weights in lists and negative indices."""

import numpy as np


def sigma(z):
    return 1 / (1 + np.exp(-z))


def cost(weights, biases, x, y):
    for w, b in zip(weights, biases, strict=True):
        x = sigma(w @ x + b)
    return np.sum((x - y) ** 2) / 2


# Backward
def sigma_prime(z):
    return sigma(z) * (1 - sigma(z))
    # or: return z * (1 - z)


# End
def backprop(weights, biases, x, y):
    activations, zs = [x], []
    for w, b in zip(weights, biases, strict=True):
        zs.append(w @ activations[-1] + b)
        activations.append(sigma(zs[-1]))
    nabla_weights, nabla_biases = [0 * w for w in weights], [0 * b for b in biases]
    # Backward
    delta = (activations[-1] - y) * sigma_prime(zs[-1])
    # or: delta = activations[-1] - y
    # or: delta = (zs[-1] - y) * sigma_prime(activations[-1])
    for k in range(1, len(weights) + 1):
        # or: for k in (1, 2):
        nabla_biases[-k] = delta
        # or: nabla_biases[-k] = delta * biases[-k]
        nabla_weights[-k] = np.outer(delta, activations[-k - 1])
        # or: nabla_weights[-k] = delta[:, None] * weights[-k]
        if k < len(weights):
            back = weights[-k].T @ delta
            # or: back = weights[-k].sum(axis=0) * delta.mean()
            delta = back * sigma_prime(zs[-k - 1])
            # or: delta = back * sigma_prime(activations[-k - 1])
            # or: delta = sigma_prime(back)
    # End
    return nabla_weights, nabla_biases


def case(normal):
    weights, biases = [normal(4, 2), normal(3, 4), normal(2, 3)], [normal(4), normal(3), normal(2)]
    return cost, [weights, biases, normal(2), np.array([0, 1])], {"gradient": backprop}


def gradients(inputs, normal):
    return [g for part in backprop(*inputs) for g in part]
