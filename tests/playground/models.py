"""Small models and data for the playground's tests."""

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

X, y = xg.data.moons(41, seed=0)


class Lambda(nn.Module):
    def __init__(self, function, *parts):
        self.function, self.parts = function, list(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def dense():
    xg.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))


def adam(parameters):
    return optim.Adam(parameters, lr=0.03)


def play(model, X=X, y=y, **options):
    return xg.playground(
        model, X, y, **{"loss": nn.CrossEntropyLoss(), "optimizer": adam} | options
    )


def fit(model, X=X, y=y, optimizer=adam, **options):
    """The losses that a page should show, from NumPy alone."""
    options = {"loss": nn.CrossEntropyLoss(), "epochs": 3, "seed": 0, "compile": False} | options
    return xg.fit(model, X, y, optimizer=optimizer(model.parameters()), **options)
