"""Kinks, ties, zeros, infinities and narrow dtypes."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import tinygrad_xg as xg

PAGE = (Path(__file__).parents[2] / "docs" / "ops.md").read_text(encoding="utf-8")
KINKS = re.findall(
    r"^\| `(.+?)` \| `(.+?)` \| `(.+?)` \|", PAGE.split("## Kinks")[1].split("\n## ")[0], re.M
)
NAMES = {**{name: getattr(xg, name) for name in xg.functions.__all__}, "nan": np.nan, "inf": np.inf}


def test_the_table_of_kinks_was_found():
    assert len(KINKS) > 20


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize(("function", "point", "expected"), KINKS)
def test_each_kink_is_as_the_docs_say(function, point, expected, compiled):
    f = eval(f"lambda x: {function}", NAMES)

    def gradient(x):
        return xg.grad(f(x).sum(), x)[0]

    x, expected = xg.tensor(eval(point, NAMES), float, True), eval(expected, NAMES)
    with np.errstate(all="raise" if np.isfinite(expected).all() else "ignore"):
        found = (xg.compile(gradient) if compiled else gradient)(x)
    np.testing.assert_allclose(found.numpy(), expected, atol=1e-15)


def test_a_clipped_entry_stops_an_infinite_slope():
    x = xg.tensor([-1.0, 4.0], requires_grad=True)
    with np.errstate(divide="ignore"):
        (x.clip(min=0).sqrt() + xg.maximum(x, 0).sqrt()).sum().backward()
    assert x.grad.tolist() == [0, 0.5]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erf_is_within_four_ulps(dtype):
    x = np.concatenate([np.linspace(-7, 7, 20001), 10.0 ** np.arange(-30, 30)]).astype(dtype)
    exact = np.array([math.erf(value) for value in x.tolist()])
    assert (abs(xg.erf(x) - exact) <= 4 * np.spacing(abs(exact).astype(dtype))).all()
    special = xg.erf(xg.tensor([-np.inf, np.inf, np.nan, -0.0], dtype)).numpy()
    np.testing.assert_array_equal(special, np.array([-1, 1, np.nan, 0], dtype), strict=True)
    assert np.signbit(special[-1])


@pytest.mark.parametrize(
    "name", ["sigmoid", "softplus", "softmax", "log_softmax", "logsumexp", "erf", "norm", "var"]
)
def test_bytes_do_not_wrap_around(name):
    f, values = getattr(xg, name), [1, 3, 200]
    assert f(xg.tensor(values, np.uint8)).tolist() == f(xg.tensor(values, float)).tolist()


def test_numbers_widen_no_float():
    t = xg.ones((), dtype=np.float32)
    results = xg.stack([t, 1.0]), xg.hstack([2, t]), np.logaddexp(t, 0.0), xg.dot(t, 2.0), t % 2.0
    assert [x.dtype for x in results] == [np.float32] * 5


def test_a_long_running_total_in_float32():
    assert xg.full(10**6, 0.1, np.float32).cumsum()[-1].item() == pytest.approx(1e5, rel=1e-7)


def test_logarithms_of_powers_and_remainders_of_large_numbers_are_exact():
    assert xg.log10(xg.tensor(1000.0)) == 3
    assert xg.tensor(1e18) % 3 == 1
    assert xg.tensor(2**60 + 1).round() == 2**60 + 1


def test_sorting_ties_and_nan():
    t = xg.tensor([1.0, np.nan, 1.0, 2.0])
    assert t.argsort().tolist() == [0, 2, 3, 1]
    assert t.argsort(descending=True).tolist() == [1, 3, 0, 2]
    assert xg.isnan(xg.median(t))
    assert xg.tensor([1, 200, 0], np.uint8).topk(2).values.tolist() == [200, 1]
    assert xg.tensor([1, 200, 0], np.uint8).topk(1, largest=False).indices.tolist() == [2]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64])
def test_each_use_of_a_row_adds_whatever_the_dtype_of_the_index(dtype):
    table, rows = (
        xg.zeros(256, 3, requires_grad=True),
        np.array([[100, -1], [100, 0]]).astype(dtype),
    )
    table[rows].backward(np.arange(12).reshape(2, 2, 3))
    assert table.grad[[100, 255, 0]].tolist() == [[6, 8, 10], [3, 4, 5], [9, 10, 11]]
    assert table.grad.sum() == 66


def test_a_list_can_be_the_model_for_a_new_tensor():
    assert xg.zeros_like([[1.5, 2]]).tolist() == [[0, 0]]
    assert xg.ones_like([1, 2]).dtype == np.int64


@pytest.mark.parametrize("function", [np.var, np.std, np.mean])
def test_an_axis_may_be_an_array_of_one_integer(function):
    x = np.arange(6.0).reshape(2, 3)
    assert function(xg.tensor(x), axis=np.array(1)).tolist() == function(x, axis=1).tolist()
