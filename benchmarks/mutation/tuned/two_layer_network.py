"""A whole network in one method that returns its loss and a dict of gradients."""

import numpy as np


class Network:
    def __init__(self, normal):
        self.params = {"W1": normal(4, 6), "b1": normal(6), "W2": normal(6, 3), "b2": normal(3)}

    def loss(self, X, y, reg):
        W1, b1, W2, b2 = (self.params[name] for name in ("W1", "b1", "W2", "b2"))
        N = len(X)
        z = X @ W1 + b1
        hidden = np.maximum(0, z)
        scores = hidden @ W2 + b2
        exps = np.exp(scores - scores.max(axis=1, keepdims=True))
        probs = exps / exps.sum(axis=1, keepdims=True)
        loss = -np.log(probs[np.arange(N), y]).mean() + reg * (np.sum(W1**2) + np.sum(W2**2))
        grads = {}
        # Backward
        dscores = probs.copy()
        # or: dscores = probs * (1 - probs)
        dscores[np.arange(N), y] -= 1
        # or: dscores[:, y] -= 1 / N
        dscores /= N
        # or: dscores /= np.abs(dscores).sum()
        grads["W2"] = hidden.T @ dscores + 2 * reg * W2
        # or: grads["W2"] = hidden.T @ dscores
        # or: grads["W2"] = hidden.T @ dscores + reg * np.sum(W2**2)
        grads["b2"] = dscores.sum(axis=0)
        dhidden = dscores @ W2.T
        # or: dhidden = dscores @ np.linalg.pinv(W2)
        dz = dhidden * (z > 0)
        # or: dz = np.maximum(0, dhidden)
        # or: dz = dhidden * hidden * (1 - hidden)
        grads["W1"] = X.T @ dz + 2 * reg * W1
        # or: grads["W1"] = X.T @ dhidden + reg * np.sign(W1)
        grads["b1"] = dz.sum(axis=0)
        # or: grads["b1"] = dhidden[-1]
        # End
        return loss, grads


def case(normal):
    inputs = [normal(5, 4) / 2, np.array([0, 2, 1, 1, 2]), 0.05]
    return Network(normal).loss, inputs, {"gradient": True}


def gradients(inputs, normal):
    return list(Network(normal).loss(*inputs)[1].values())
