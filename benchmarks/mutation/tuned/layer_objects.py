"""A network of layer objects, which leave their gradients in attributes."""

import numpy as np


class Dense:
    def __init__(self, W, b):
        self.W, self.b = W, b

    def forward(self, x):
        self.x = x
        return x @ self.W + self.b

    # Backward
    def backward(self, dout):
        self.dW = np.dot(self.x.T, dout)
        # or: self.dW = np.outer(self.x.mean(axis=0), dout.sum(axis=0))
        self.db = np.sum(dout, axis=0)
        # or: self.db = self.b * dout.mean()
        return np.dot(dout, self.W.T)
        # or: return np.dot(dout, (self.W - 0.1 * self.dW).T)


# End
class Tanh:
    def forward(self, x):
        self.x, self.y = x, np.tanh(x)
        return self.y

    # Backward
    def backward(self, dout):
        local = 1 - self.y**2
        # or: local = self.y * (1 - self.y)
        # or: local = 1 / (1 + self.x**2)
        return dout * local
        # or: return np.tanh(dout)


# End
class Network:
    def __init__(self, normal):
        self.layers = [Dense(normal(3, 3), normal(3)), Tanh(), Dense(normal(3, 3), normal(3))]

    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x

    # Backward
    def backward(self, dout):
        for layer in reversed(self.layers):
            dout = layer.backward(dout)
            # or: dout = np.clip(layer.backward(dout), -1, 1)
        return dout


# End
def case(normal):
    return Network(normal), [normal(4, 3) / 2], {}


def gradients(inputs, normal):
    net = Network(normal)
    dx = net.backward(normal(*net.forward(*inputs).shape))
    return [dx, *[g for layer in net.layers[::2] for g in (layer.dW, layer.db)]]
