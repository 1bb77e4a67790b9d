"""`vmap` gives what a loop over the rows gives, and so do its gradients."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both, leaf
from tinygrad_xg import nn
from tinygrad_xg.nn import functional as F

rng = np.random.default_rng(0)
X, W = rng.normal(size=(5, 2, 3)), rng.normal(size=(3, 3))
straight = xg.Op("straight", np.sign, [lambda grad, out, x: grad])  # Its rule is not its slope.


def write(x, w):
    h = x @ w
    h[0] *= 2
    return h


FUNCTIONS = {
    "product": lambda x, w: (x @ w).tanh(),
    "layers": lambda x, w: F.layer_norm(F.linear(x, w, w[0]), 3).softmax(),
    "loss": lambda x, w: F.cross_entropy(x @ w, [0, 2]),
    "picks": lambda x, w: w[x.argmax(axis=1)] * x[1],
    "own op": lambda x, w: straight(x) @ w * x,
    "write": write,
    "no row has a say": lambda x, w: w.square().sum() + 0 * x.sum(),
    "inner gradient": lambda x, w: xg.grad((x @ w).sin().sum(), [x], create_graph=True)[0],
    "nested": lambda x, w: xg.vmap(lambda row: (row @ w) * x[0])(x),
    "branch": lambda x, w: x @ w if x.sum() > 0 else -x * w[0],
    "dropout": lambda x, w: F.dropout(x @ w),
}


@both
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_two_derivatives(run, name):
    f, calls = FUNCTIONS[name], []

    def derivatives(mapped):
        xg.manual_seed(0)
        inputs = leaf(X), leaf(W)
        y = mapped(*inputs)
        first = xg.grad(y.sin().sum(), inputs, create_graph=True)
        return y, *first, *xg.grad(sum(g.square().sum() for g in first), inputs)

    expected = xg.eager(derivatives)(lambda xs, w: xg.stack([f(x, w) for x in xs]))
    actual = run(derivatives)(xg.vmap(lambda x, w: calls.append(0) or f(x, w), (0, None)))
    for a, b in zip(actual, expected, strict=True):
        assert_close(a, b, 1e-9)
    assert len(calls) == (1 + len(X) if name in ("branch", "dropout") else 1)


def test_axes_and_structures():
    def f(pair, scale, shift=0):
        return {"sum": pair[0] + pair[1] * scale + shift, "constant": 1.5}

    result = xg.vmap(f, in_axes=(-1, None), out_axes=-1)((X, xg.tensor(X)), 2, shift=1)
    assert_close(result["sum"], 3 * X + 1)
    assert result["constant"].tolist() == [1.5] * 3


def test_a_model_trains_through_it():
    model = nn.Linear(3, 2).double()
    xg.vmap(model)(X).square().sum().backward()
    assert_close(model.weight.grad, xg.grad(model(X).square().sum(), [model.weight])[0])


@pytest.mark.parametrize(
    ("in_axes", "message"), [(0, r"lengths are \[5, 3\]"), ((0,), "1 entries"), (2, "no axis 2")]
)
def test_bad_axes_are_named(in_axes, message):
    with pytest.raises(ValueError, match=message):
        xg.vmap(np.add, in_axes)(X, W)
