"""Wrong code that looks right, right code that looks wrong, and hints that must be true."""

import re

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn
from tinygrad_xg.checking import hints

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(5, 3)), rng.normal(size=(5, 2))


def check(*args, **kwargs):
    return xg.gradcheck(*args, raise_exception=False, **kwargs)


def softmax(z):
    return np.exp(z) / np.exp(z).sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("x", [X, np.zeros(3), 1.5])
@pytest.mark.parametrize(
    "pack",
    [
        lambda loss, g: (loss, g),
        lambda loss, g: [g, loss],
        lambda loss, g: (loss, {"dx": g}),
        lambda loss, g: {"loss": loss, "grad": g},
    ],
)
def test_a_loss_with_a_wrong_gradient_is_never_a_bare_pass(pack, x):
    with pytest.raises(ValueError, match=r"gradient=True.*gradient=False"):
        check(lambda x: pack(np.sum(x**2), -100 * x), [x])


def test_a_loss_with_its_gradient_can_be_said_to_be_either():
    def wrong(x):
        return np.sum(x**2), -100 * x

    assert "-50 times" in check(wrong, [X], gradient=True).hint
    assert check(wrong, [X], gradient=False).verdict == "pass"
    report = check(lambda x: (np.sum(x**2), 2 * x), [X])
    assert report.verdict == "pass" and "the one that the function returns" in report.whose


class Sigmoid:
    def forward(self, x):
        self.out = 1 / (1 + np.exp(-x))
        return self.out

    def backward(self, dout):
        return dout * self.out * (1 - self.out)


class Deaf(Sigmoid):
    def backward(self, dout):
        return self.out * (1 - self.out)


@pytest.mark.parametrize(
    "call",
    [
        lambda layer: check(layer.forward, [X], gradient=layer.backward),
        lambda layer: check(layer.forward, [X], backward=layer.backward),
        lambda layer: check(lambda x: layer.forward(x), [X], gradient=lambda g: layer.backward(g)),
        lambda layer: check(layer.forward, [X]),
        lambda layer: check(layer, [X]),
    ],
)
def test_a_layers_backward_is_handed_the_upstream_gradient(call):
    layer = Sigmoid()
    assert call(layer).verdict == "pass" and not vars(layer)
    assert hints.UPSTREAM in call(Deaf()).hint


def test_a_backward_that_might_take_the_input_is_asked_about():
    class Unclear(Sigmoid):
        def backward(self, x):
            return x * self.out * (1 - self.out)

    layer = Unclear()
    with pytest.raises(TypeError, match="take the upstream gradient"):
        check(layer.forward, [X], gradient=layer.backward)
    assert check(layer, [X])


@pytest.mark.parametrize("function", [lambda a, b: a * b, lambda a, b: np.sum(a * b)])
def test_the_upstream_gradient_reaches_any_signature(function):
    def starred(upstream, *inputs):
        return upstream * inputs[1], upstream * inputs[0]

    def optional(a, b, dout=1.0):
        return dout * b, dout * a

    def unclear(first, *rest):
        raise AssertionError

    assert check(function, [X, X + 1], gradient=starred)
    assert check(function, [X, X + 1], gradient=optional)
    assert check(function, [X, X + 1], gradient=lambda *inputs: inputs[::-1])
    assert not check(function, [X, X + 1], gradient=lambda dout, a, b=None: (b, a))
    with pytest.raises(TypeError, match="upstream gradient or the first input"):
        check(function, [X, X + 1], gradient=unclear)


@pytest.mark.parametrize("start", [np.zeros, np.ones])
@pytest.mark.parametrize("factor, verdict", [(1, "pass"), (100, "fail")])
def test_a_fault_that_equal_weights_hide_is_found_nearby(start, factor, verdict):
    def loss(v, w):
        return np.sum((np.tanh(X @ v) @ w - Y) ** 2) / 2

    def gradient(v, w):
        h = np.tanh(X @ v)
        error = h @ w - Y
        return factor * X.T @ (error @ w.T * (1 - h**2)), h.T @ error

    assert check(loss, [start((3, 4)), start((4, 2))], gradient=gradient).verdict == verdict


@pytest.mark.parametrize(
    "function, x, gradient",
    [
        (lambda x: np.sum(x**2), [2.0], lambda x: x**2),
        (lambda x: np.sum(x**3), [1.0, 1.0], lambda x: 3 * x),
        (lambda x: np.trace(x @ x), X.T @ X, lambda x: 2 * x),
        (lambda x: np.maximum(x, 0), [-3.1, -4.7], lambda x: 7.0 * (x > 0)),
        (np.tanh, [31.3, 40.9], lambda x: 5 * (1 - np.tanh(x) ** 2)),
    ],
)
def test_round_symmetric_dead_and_saturated_points_hide_nothing(function, x, gradient):
    report = check(function, [x], gradient=gradient)
    assert report.verdict == "fail" and "can hide a fault" in " ".join(report.notes)


def test_lucky_points_hide_nothing_among_tensors():
    square = xg.Op("square", np.square, [lambda grad, out, x: grad * 200 * x])
    assert check(square, [np.zeros(3)]).op == "square"
    assert "graph is cut" in check(lambda x: x * x.detach(), [np.zeros(3)]).hint
    assert check(nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2)), [X]).verdict == "pass"


@pytest.mark.parametrize("function", [lambda x: 1e30 + x.sum(), lambda x: np.sum(X)])
def test_a_check_that_sees_no_slope_is_inconclusive_and_no_pass(function):
    with pytest.raises(xg.GradcheckError, match="inconclusive for x") as caught:
        xg.gradcheck(function, [X], gradient=lambda x: 0 * x)
    assert caught.value.report.verdict == "inconclusive" and not caught.value.report


def test_a_pass_names_the_tensors_that_it_left_out():
    layer = nn.Linear(3, 2)
    assert "Not checked: 2 tensors that the function closes" in str(check(lambda x: layer(x), [X]))
    assert not check(layer, [X]).unchecked


def test_a_slope_that_is_0_everywhere_passes_beside_one_that_is_not():
    def centred(x, b):
        return x + b - np.mean(x + b)

    assert check(centred, [X, 0.3], gradient=lambda g, x, b: (g - g.mean(), 0)).verdict == "pass"


def test_a_function_with_no_neighbourhood_is_inconclusive():
    assert check(lambda x: np.sqrt(-(x**2)), [0.0], gradient=np.sign).verdict == "inconclusive"


def test_a_guard_inside_a_logarithm_is_said_to_explain_the_gap():
    y, failures = np.eye(4)[1], 0
    for seed in range(12):
        report = check(
            lambda z: -np.sum(y * np.log(softmax(z) + 1e-7)),
            [np.random.default_rng(seed).normal(size=4)],
            gradient=lambda z: softmax(z) - y,
        )
        failures += not report
        assert report or re.search(r"about \de-0[56] of the largest slope.*guard", report.hint)
    assert failures


@pytest.mark.parametrize("x", [X, X[0]])
def test_the_diagonal_of_a_jacobian_is_not_called_an_overwrite(x):
    def diagonal(dout, z):
        return dout * softmax(z) * (1 - softmax(z))

    op = xg.Op("softmax", softmax, [lambda grad, out, z: diagonal(grad, z)])
    for report in check(softmax, [x], gradient=diagonal), check(op, [x]):
        assert hints.DIAGONAL in report.hint and "+=" not in report.hint
