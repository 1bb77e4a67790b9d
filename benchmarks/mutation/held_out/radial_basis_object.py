"""The book's RBF network, (5.18) and (5.19), as an object that updates itself in scalar loops."""

import numpy as np


class Network:
    def __init__(self, normal):
        self.c, self.beta, self.w = normal(4, 3) / 2, np.exp(normal(4) / 4), normal(4)

    def predict(self, x):
        self.distance = np.sum((x - self.c) ** 2, axis=1)
        self.rho = np.exp(-self.beta * self.distance)
        return self.w @ self.rho

    def error(self, x, y):
        return (self.predict(x) - y) ** 2 / 2

    # Backward
    def train(self, x, y, eta):
        residual = self.predict(x) - y
        # or: residual = np.sign(self.predict(x) - y)
        for i in range(len(self.w)):
            drho = residual * self.w[i]
            # or: drho = residual * self.w.sum()
            dpower = drho * self.rho[i]
            # or: dpower = drho * self.rho[i] * (1 - self.rho[i])
            for j in range(len(x)):
                # or: for j in [i % len(x)]:
                gap = x[j] - self.c[i, j]
                # or: gap = np.sqrt(self.distance[i])
                self.c[i, j] -= eta * dpower * self.beta[i] * 2 * gap
                # or: self.c[i, j] += eta * dpower * x[j]
            self.beta[i] += eta * dpower * self.distance[i]
            # or: self.beta[i] += eta * dpower * np.linalg.norm(x - self.c[i])
            self.w[i] -= eta * residual * self.rho[i]
            # or: self.w[i] -= eta * dpower * x.sum()


# End
def case(normal):
    net = Network(normal)
    return net.error, [normal(3) / 2, 2], {"update": net.train, "lr": 0.1}


def gradients(inputs, normal):
    net = Network(normal)
    net.train(*inputs, 0.1)
    return net.c, net.beta, net.w
