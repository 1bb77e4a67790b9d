"""An embedding and layer normalisation, in an object that adds to a dict of gradients."""

import numpy as np


class Layer:
    def __init__(self, normal):
        self.params = {"table": normal(3, 4), "gain": normal(4)}
        self.grads = {name: np.zeros_like(x) for name, x in self.params.items()}

    def forward(self, words):
        self.words = words
        rows = self.params["table"][words]
        self.sigma = rows.std(axis=-1, keepdims=True)
        self.unit = (rows - rows.mean(axis=-1, keepdims=True)) / self.sigma
        return self.unit * self.params["gain"]

    # Backward
    def backward(self, grad_output):
        self.grads["gain"] += (grad_output * self.unit).sum(axis=0)
        # or: self.grads["gain"] += grad_output.sum(axis=0) / self.sigma.mean()
        u = grad_output * self.params["gain"]
        # or: u = grad_output + self.grads["gain"]
        first = u.mean(axis=-1, keepdims=True)
        # or: first = grad_output.mean()
        second = (u * self.unit).mean(axis=-1, keepdims=True)
        # or: second = first * self.sigma
        result = (u - first - self.unit * second) / self.sigma
        # or: result = u / self.sigma
        # or: result = (u - first) * (1 - self.unit**2) / self.sigma
        np.add.at(self.grads["table"], self.words, result)
        # or: self.grads["table"][self.words] += result
        # or: self.grads["table"] += result.sum(axis=0)


# End
def case(normal):
    return Layer(normal), [np.array([2, 0, 2, 1, 0])], {}


def gradients(inputs, normal):
    layer = Layer(normal)
    layer.backward(normal(*layer.forward(*inputs).shape))
    return list(layer.grads.values())
