"""The book's network as tensor code with no derivative in it, and random problems to give it."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tinygrad_xg as xg
from tests.core.modes import assert_close
from tinygrad_xg import book, nn, optim


class Network(nn.Module):
    def __init__(self, weights):
        self.v, self.gamma, self.w, self.theta = map(nn.Parameter, weights)

    def units(self, x):
        alpha = x @ self.v
        b = (alpha - self.gamma).sigmoid()
        beta = b @ self.w
        return alpha, b, beta, (beta - self.theta).sigmoid()

    def forward(self, x):
        return self.units(x)[-1]

    def sgd(self, eta, eta2):
        groups = [{"params": [self.w, self.theta]}, {"params": [self.v, self.gamma], "lr": eta2}]
        return optim.SGD(groups, lr=eta)


def error(yhat, y):
    """(5.4) for one sample, and (5.16) for several."""
    return ((yhat - y) ** 2).sum(axis=-1).mean() / 2


class Problem(NamedTuple):
    weights: book.Weights
    X: np.ndarray
    Y: np.ndarray
    eta: float
    eta2: float
    lam: float


@st.composite
def problems(draw, samples=6):
    """Inputs lie within ±1 and rates go up to 1. Beyond that, training is chaotic."""
    d, q, l, m = (draw(st.integers(1, most)) for most in (9, 9, 5, samples))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))

    def array(shape, low, high):
        # Hypothesis favours zeros, limits and repeats, under which a wrong formula can look right.
        # So most arrays are of uniform draws.
        if draw(st.integers(0, 3)) == 3:
            return draw(arrays(float, shape, elements=st.floats(low, high)))
        return rng.uniform(low, high, shape)

    weights = book.Weights(*(array(shape, -2, 2) for shape in [(d, q), q, (q, l), l]))
    return Problem(weights, array((m, d), -1, 1), array((m, l), 0, 1), *array(3, 0, 1).tolist())


def assert_all_close(tensors, expected):
    for tensor, array in zip(tensors, expected, strict=True):
        assert_close(tensor, array, 1e-12)


def fit(problem, compile, eta, eta2, **options):
    """The weights after `xg.fit`, and the loss of each epoch."""
    model = Network(problem.weights)
    options = {"loss": error, "optimizer": model.sgd(eta, eta2), "shuffle": False} | options
    options["diagnose"] = False  # The rate may well be 0.
    history = xg.fit(model, problem.X, problem.Y, compile=compile, progress=False, **options)
    assert history.compiled is compile
    return list(model.parameters()), history.loss
