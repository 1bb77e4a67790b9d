"""Tensors among NumPy's arrays and functions, and among Python's own."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both, differentiate, leaf

A = np.array([[1.0, 2.0], [3.0, 4.0]])
TRACKED = {
    "array * t": (lambda t: A * t, [4, 6]),
    "array @ t": (lambda t: A @ t, [4, 6]),
    "array - t": (lambda t: A - t, [-2, -2]),
    "array / t": (lambda t: A / t, [-4, -1.5]),
    "list * t": (lambda t: [3, 4] * t, [3, 4]),
    "exp": (lambda t: np.exp(t), np.exp([1, 2])),
    "dot": (lambda t: np.dot(A, t), [4, 6]),
    "mean": (lambda t: np.mean(a=t, axis=0), [0.5, 0.5]),
    "stack": (lambda t: np.stack([A[0], t, t]), [2, 2]),
    "where": (lambda t: np.where([True, False], A, t), [0, 2]),
    "builtins": (lambda t: abs(-sum(t)), [1, 1]),
}


@both
@pytest.mark.parametrize(("f", "gradient"), TRACKED.values(), ids=TRACKED)
def test_numpy_keeps_the_graph(run, f, gradient):
    y, dt = differentiate(run, f, [1, 2])
    assert_close(y, f(np.array([1.0, 2.0])))
    assert_close(dt, gradient)


UNTRACKED = {
    "fft": np.fft.fft,
    "asarray": np.asarray,
    "array of a list": lambda t: np.array([t[0], t[1]]),
    "object array": lambda t: np.array([t, t], dtype=object),
    "mean of a list": lambda t: np.mean([t[0], t[1]]),
    "tensor of a list": lambda t: xg.tensor([t[0], t[1]]),
    "ufunc": np.spacing,
    "ufunc method": np.subtract.accumulate,
    "ufunc option": lambda t: np.add(t, 1, dtype=float),
    "by keyword": lambda t: np.interp([0.5], [0, 1], fp=t),
    "array += t": lambda t: np.ones(2).__iadd__(t),
    "array[:] = t": lambda t: np.ones(2).__setitem__(slice(None), t),
    "array.dot(t)": lambda t: A.dot(t),
}


@pytest.mark.parametrize("f", UNTRACKED.values(), ids=UNTRACKED)
def test_a_call_that_would_lose_the_gradient_says_what_to_do(f):
    with pytest.raises(TypeError, match="detach"):
        f(leaf([1, 2]))


@pytest.mark.parametrize("f", UNTRACKED.values(), ids=UNTRACKED)
def test_the_same_call_runs_when_no_gradient_is_at_stake(f):
    expected = f(np.array([1.0, 2.0]))
    np.testing.assert_array_equal(f(leaf([1, 2]).detach()), expected)
    with xg.no_grad():
        np.testing.assert_array_equal(f(leaf([1, 2])), expected)


@both
def test_pytorchs_spellings(run):
    def f(t):
        rows = t.sum(dim=1, keepdim=True).unsqueeze(0).permute(1, 0, 2).view(t.size(0), -1)
        return xg.cat([rows, t.clamp(max=3)], dim=1)

    assert run(f)(xg.tensor(A)).tolist() == [[3, 1, 2], [7, 3, 3]]


@pytest.mark.parametrize("data", ["text", None, [1j], {"a": 1}, [1, None]], ids=repr)
def test_a_tensor_holds_real_numbers_only(data):
    with pytest.raises(TypeError, match="real numbers"):
        xg.tensor(data)


def test_conversion_to_python_values():
    t = leaf([2.5])
    assert (float(t), int(t), bool(t), f"{t:.2f}", len(t)) == (2.5, 2, True, "2.50", 1)
    assert "abc"[xg.tensor(1)] == "b"
    assert [row.tolist() for row in xg.tensor(A)] == A.tolist()
    with pytest.raises(ValueError, match="ambiguous"):
        bool(xg.ones(2))
    with pytest.raises(TypeError, match="no axes"):
        list(xg.tensor(1.0))


def test_comparisons_are_by_entry_and_hashing_is_by_identity():
    a, b = leaf([1, 2]), leaf([1, 3])
    assert (a == b).tolist() == [True, False]
    assert (A[0] < b).tolist() == [False, True]
    assert not (a < b).requires_grad
    assert len({a, b, a}) == 2
    assert np.allclose(a, [1, 2])


def test_repr_shows_what_differs_from_the_defaults():
    w = xg.tensor([1], np.float32, requires_grad=True, name="隐层")
    assert repr(w) == "tensor([1.], dtype=float32, requires_grad=True, name='隐层')"
    assert repr(w.exp() * 0) == "tensor([0.], dtype=float32, op=multiply)"
    assert len(repr(xg.zeros(1000, 1000))) < 400
