"""Checking gradients, beside PyTorch's checkers and SciPy's.

Every library moves each entry both ways. Our inputs stay within `max_entries`, so none is skipped.
"""

import importlib
from functools import partial

import numpy as np

from ..cases import TORCH, Case

TITLE = "Checking gradients"
IMPORTS = {"ours": ["tinygrad_xg.checking"], "PyTorch": TORCH, "SciPy": ["scipy.optimize"]}


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(size=shape)


def both(maker) -> dict:
    """A maker that is handed its library, for us and for PyTorch."""

    def make(library, size):
        return maker(importlib.import_module(library), size)

    return {"ours": partial(make, "tinygrad_xg"), "peers": {"PyTorch": partial(make, "torch")}}


def checker(lib, order=1):
    if lib.__name__ != "torch":
        return partial(lib.gradcheck, order=order)
    first, second = lib.autograd.gradcheck, lib.autograd.gradgradcheck
    return first if order == 1 else lambda *given: first(*given) and second(*given)


def function(lib, rows, order=1):
    x, w = (lib.tensor(a, requires_grad=True) for a in (normal(rows, 3), normal(3, 3)))
    check = checker(lib, order)
    return lambda: check(lambda x, w: ((x @ w).softmax(-1) * x.tanh()).sum(0), (x, w))


def mlp(lib, hidden):
    nn = lib.nn
    lib.manual_seed(0)
    return nn.Sequential(nn.Linear(13, hidden), nn.Tanh(), nn.Linear(hidden, 3)).double()


def check_model(lib, model, X, loss, **options):
    X = lib.tensor(X)
    if lib.__name__ != "torch":
        return lambda: lib.gradcheck(model, [X], loss=loss, **options)
    named = dict(model.named_parameters())

    def call(*weights):
        return loss(lib.func.functional_call(model, dict(zip(named, weights, strict=True)), X))

    return lambda: lib.autograd.gradcheck(call, tuple(named.values()), **options)


def dense(lib, hidden, mistake=None, **options):
    y = lib.tensor(np.arange(11) % 3)

    def loss(scores):
        return lib.nn.functional.cross_entropy(mistake(scores) if mistake else scores, y)

    return check_model(lib, mlp(lib, hidden), normal(11, 13), loss, **options)


def recurrent(lib, length):
    lib.manual_seed(0)
    model = lib.nn.LSTM(3, 5).double()
    return check_model(lib, model, normal(length, 2, 3), lambda out: out[0].sum())


def convolution(lib, images):
    nn = lib.nn
    lib.manual_seed(0)
    layers = nn.Conv2d(1, 3, 3), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(48, 3)
    X = normal(images, 1, 10, 10)
    return check_model(lib, nn.Sequential(*layers).double(), X, lambda out: (out * out).mean())


def failing(lib, hidden):
    """A rule that has lost its 3. PyTorch stops at the first wrong input, and we name the op."""
    if lib.__name__ != "torch":
        cube = lib.Op("cube", lambda x: x**3, [lambda grad, out, x: grad * x**2])
        return dense(lib, hidden, cube, raise_exception=False)

    class Cube(lib.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(context, grad):
            return grad * context.saved_tensors[0] ** 2

    return dense(lib, hidden, Cube.apply, raise_exception=False)


def logistic(weights):
    """A loss and its gradient in plain NumPy, and the point at which to check them."""
    X, y = normal(170, weights), np.arange(170) % 2

    def loss(w):
        z = X @ w
        return np.mean(np.logaddexp(0, z) - y * z)

    def gradient(w):
        return X.T @ (1 / (1 + np.exp(-X @ w)) - y) / len(X)

    return loss, gradient, normal(weights) / weights


def plain_ours(weights):
    import tinygrad_xg as xg

    loss, gradient, w = logistic(weights)
    return lambda: xg.gradcheck(loss, [w], gradient=gradient)


def plain_scipy(weights):
    from scipy.optimize import check_grad

    problem = logistic(weights)
    return lambda: max(check_grad(*problem, epsilon=step) for step in (1e-8, -1e-8)) < 1e-4


def unrolled(lib, steps):
    """A plain RNN's weights, and a function that gives its states."""
    w, X = lib.tensor(normal(9, 9) / 4, requires_grad=True), lib.tensor(normal(steps, 5, 9))

    def states():
        inputs, found = X @ w, [lib.tensor(np.zeros((5, 9)))]
        for t in range(steps):
            found.append((found[-1] @ w + inputs[t]).tanh())
        return found[1:]

    return w, states


def marking(steps):
    import tinygrad_xg as xg

    states = unrolled(xg, steps)[1]()
    loss = sum(h.sum() for h in states)
    answers = dict(zip(states, xg.grad(loss, states, retain_graph=True), strict=True))
    answers[states[steps // 2]] *= 2
    return lambda: xg.compare_grads(loss, answers)


def watched(lib, steps):
    w, states = unrolled(lib, steps)
    is_torch = lib.__name__ == "torch"
    watch = partial(lib.autograd.set_detect_anomaly, True) if is_torch else lib.detect_anomaly

    def call():
        w.grad = None
        with watch():
            sum(h.sum() for h in states()).backward()
        return w.grad.numpy()

    return call


CASES = [
    Case(
        "gradcheck.function",
        "`gradcheck` of a function of {:,}, {:,} and {:,} rows of 3",
        (2, 37, 370),
        **both(function),
        summary=bool,
    ),
    Case(
        "gradcheck.second",
        "`gradcheck` to second order, on {:,}, {:,} and {:,} rows",
        (2, 13, 130),
        **both(partial(function, order=2)),
        summary=bool,
    ),
    Case(
        "gradcheck.dense",
        "`gradcheck` of an MLP with {:,}, {:,} and {:,} hidden units",
        (2, 9, 90),
        **both(dense),
        summary=bool,
    ),
    Case(
        "gradcheck.conv",
        "`gradcheck` of a CNN on {:,}, {:,} and {:,} images",
        (1, 7, 70),
        **both(convolution),
        summary=bool,
    ),
    Case(
        "gradcheck.lstm",
        "`gradcheck` of an LSTM over {:,}, {:,} and {:,} steps",
        (2, 5, 50),
        **both(recurrent),
        summary=bool,
    ),
    Case(
        "gradcheck.failing",
        "a failing `gradcheck`, with blame, of an MLP with {:,}, {:,} and {:,} hidden units",
        (2, 9, 90),
        **both(failing),
        summary=bool,
    ),
    Case(
        "gradcheck.numpy",
        "`gradcheck` of a NumPy gradient of {:,}, {:,} and {:,} weights",
        (3, 130, 1_300),
        plain_ours,
        {"SciPy": plain_scipy},
        summary=bool,
    ),
    Case(
        "compare_grads",
        "`compare_grads` on each state of an RNN of {:,}, {:,} and {:,} steps, one of them wrong",
        (3, 110, 1_100),
        marking,
        summary=bool,
    ),
    Case(
        "detect_anomaly",
        "both passes of an RNN of {:,}, {:,} and {:,} steps under `detect_anomaly`",
        (3, 110, 1_100),
        **both(watched),
    ),
]
