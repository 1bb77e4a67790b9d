"""NumPy functions with hand-written gradients."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg.checking import hints

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(7, 3)), rng.normal(size=(7, 3))
W, B = rng.normal(size=(3, 3)), rng.normal(size=3)


def check(*args, **kwargs):
    return xg.gradcheck(*args, raise_exception=False, **kwargs)


def loss(w, b):
    return np.sum((np.tanh(X @ w + b) - Y) ** 2) / (2 * len(X))


def delta(w, b):
    h = np.tanh(X @ w + b)
    return (h - Y) * (1 - h**2) / len(X)


def test_a_right_gradient_passes_and_never_sees_a_tensor():
    seen = set()

    def watched(w, b):
        seen.update([type(w), w.dtype])
        return loss(w, b)

    def gradient(w, b):
        return X.T @ delta(w, b), delta(w, b).sum(axis=0)

    assert check(watched, [W.astype(np.float32), B], gradient=gradient).verdict == "pass"
    assert seen == {np.ndarray, np.dtype(float)}


@pytest.mark.parametrize(
    "mistake, words",
    [
        (lambda d: (-X.T @ d, d.sum(0)), f"For w: {hints.SIGN}"),
        (lambda d: (X.T @ d * 2, d.sum(0)), "2 times too large"),
        (lambda d: (X.T @ d * 7, d.sum(0)), "7 is the batch size"),
        (lambda d: (X.T @ d, d.mean(0)), "a mean where a sum belongs"),
        (lambda d: (d.T @ X, d.sum(0)), hints.TRANSPOSE),
        (lambda d: (X.T @ d, d), f"For b: {hints.SUM}"),
        (lambda d: (X.T @ d, d[0]), hints.SUM),
        (lambda d: (np.outer(X[-1], d[-1]), d.sum(0)), hints.OVERWRITE),
        (lambda d: (X.T @ d, d.sum(0, keepdims=True)), "reshape them"),
    ],
)
def test_hints(mistake, words):
    def gradient(w, b):
        return mistake(delta(w, b))

    report = check(loss, [W, B], gradient=gradient)
    assert report.verdict == "fail" and words in report.hint
    assert report.location == (__file__, mistake.__code__.co_firstlineno)


def test_code_that_cannot_take_tensors_still_gets_a_report():
    report = check(lambda x: np.asarray(x).prod(), [B], gradient=lambda x: x)
    assert (report.verdict, report.hint) == ("fail", None)


def test_the_forms_of_gradient_for_an_array_of_outputs():
    assert check(np.sin, [X], gradient=np.cos)
    assert check(lambda b: X @ b, [B], gradient=lambda b: X)
    assert check(lambda b: X @ b, [B], gradient=lambda dout, b: X.T @ dout)
    assert check(lambda b: X @ b, [B], gradient=lambda b, dout: [X.T @ dout])
    assert check(lambda b: (b, b * b), [B], gradient=lambda g, b: g[0] + 2 * b * g[1])
    assert hints.UPSTREAM in check(np.sin, [X], gradient=lambda dout, x: np.cos(x)).hint
    assert hints.AT_INPUT in check(np.tanh, [X], gradient=lambda x: 1 - x**2).hint
    assert hints.AT_OUTPUT in check(np.sin, [X], gradient=lambda x: np.cos(np.sin(x))).hint
    with pytest.raises(ValueError, match="Return the Jacobian"):
        check(lambda b: X @ b, [B], gradient=lambda b: X.T)


def test_a_dict_of_parameters_and_integer_inputs():
    def function(params, rows):
        return np.sum(params["w"][rows] ** 2) + params["c"]

    def gradient(params, rows):
        total = np.zeros((3, 3))
        total[rows] += 2 * params["w"][rows]
        return {"c": 1, "w": total}

    assert check(function, [{"w": W, "c": 1.0}, np.array([2, 0])], gradient=gradient)
    report = check(function, [{"w": W, "c": 1.0}, np.array([2, 0, 2, 2])], gradient=gradient)
    assert "For params['w']" in report.hint and "np.add.at" in report.hint


def test_a_missing_gradient_is_named():
    with pytest.raises(ValueError, match="gave nothing for b"):
        check(loss, [W, B], gradient=lambda w, b: (w, None))


def test_kinks():
    def relu(x):
        return np.maximum(x, 0).sum()

    assert check(relu, [[0.0, 1.0]], gradient=lambda x: x > 0).verdict == "kink"
    assert check(relu, [[0.0]], gradient=lambda x: 2 * (x > 0)).verdict == "fail"


def test_numpy_dropout_is_replayed_and_the_inputs_are_safe():
    def function(x):
        x *= (np.random.rand(3) > 0.3) * rng.random(3)
        return x.sum()

    def gradient(x):
        return (np.random.rand(3) > 0.3) * rng.random(3)

    x, before = B.copy(), rng.bit_generator.state
    np.random.seed(0)
    assert check(function, [x], gradient=gradient).verdict == "pass"
    assert np.random.rand() == np.random.RandomState(0).rand()
    assert x.tolist() == B.tolist() and rng.bit_generator.state == before


def test_a_function_that_ignores_its_argument_is_told_so():
    assert "its own argument" in check(lambda _: np.sum(B**2), [B], gradient=lambda b: 2 * b).hint


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rounded", [np.float32, lambda x: (x + 1e7) - 1e7])
def test_rounding_hidden_inside_the_function_is_measured(rounded, seed):
    def function(x):
        return float(np.tanh(rounded(x)).sum()) + np.sum(x**2)

    x = np.random.default_rng(seed).normal(size=3)
    assert check(
        function, [x], gradient=lambda x: np.cosh(x) ** -2 + 2 * x
    )  # A stair may be a kink.
    assert not check(function, [x], gradient=lambda x: np.cosh(x) ** -2 + 2.1 * x)
