"""Large arrays take quicker ways through some ops. The contract's samples are too small."""

import itertools
import tracemalloc

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.ops import samples
from tinygrad_xg.core.graph import history
from tinygrad_xg.nn import functional as F
from tinygrad_xg.ops import OPS, einsum, indexing, layout


def draw(*shape, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["sum", "max", "min"])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 1, 3, 0)])
def test_reductions_along_any_axes_in_any_layout(name, order, dtype):
    x = layout.stored_in(order, draw(70, 3, 40, 2, dtype=dtype))
    x[5, 1, 7, 0] = np.nan
    for axis in [None, -1, *(c for n in range(5) for c in itertools.combinations(range(4), n))]:
        for keepdims in (False, True):
            expected = getattr(np, name)(x.astype(float), axis, keepdims=keepdims).astype(dtype)
            found = OPS[name](x, axis=axis, keepdims=keepdims)
            tolerance = 1000 * np.finfo(dtype).eps
            np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)


def test_a_long_float32_sum_over_several_axes_keeps_its_digits():
    assert xg.full((3000, 20, 30), 0.1, np.float32).sum().item() == pytest.approx(180_000, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_where_keeps_every_bit(dtype):
    odd = np.array([0.0, -0.0, 1.5, np.inf, -np.inf, np.nan], dtype)
    x, y = np.random.default_rng(0).choice(odd, (2, 50, 60))
    condition, numbers = draw(50, 60) > 0, (0, -0.0, True, -np.inf, np.float64(2))
    for sides in itertools.product(
        (x, *numbers), (y, y[0], np.arange(60), y[0].tolist(), *numbers)
    ):
        found, expected = OPS["where"](condition, *sides), np.where(condition, *sides)
        assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())


def test_relu_stops_an_infinite_gradient():
    for copies in (1, 2000):
        x = xg.tensor([-1.0, 4.0] * copies, requires_grad=True)
        with np.errstate(divide="ignore"):
            x.relu().sqrt().sum().backward()
        assert x.grad.tolist() == [0, 0.25] * copies


@pytest.mark.parametrize("low", [0, -9])
@pytest.mark.parametrize("dtype", [np.int8, np.int64])
@pytest.mark.parametrize("arrays", [1, 2, 3])
def test_scatter_add_counts_each_use(arrays, dtype, low):
    shape, rng = (100, 9, 11), np.random.default_rng(0)
    index = tuple(rng.integers(low, 9, size, dtype) for size in [(40, 30), 30, ()][:arrays])
    values, expected = draw(40, 30, *shape[arrays:]), np.zeros(shape)
    np.add.at(expected, index, values)
    part = indexing.SparseGradient(values, *indexing.split_index(index))
    np.testing.assert_array_equal(indexing.add_sparse([part], shape), expected)


def test_scatter_add_refuses_an_index_that_would_land_in_another_row():
    with pytest.raises(IndexError):
        xg.zeros(2000, 3).scatter_add(1, np.arange(2000)[:, None] % 4, xg.ones(2000, 1))


@pytest.mark.parametrize("batch", [1, 3, 9])
@pytest.mark.parametrize(
    ("size", "stride", "dilation", "groups"),
    [
        ((3, 3), (1, 1), (1, 1), 1),
        ((5, 4), (2, 3), (1, 1), 2),
        ((3, 2), (1, 1), (2, 3), 1),
        ((2, 9), (1, 1), (1, 1), 1),
        ((2, 2), (2, 3), (1, 1), 2),
        ((5,), (2,), (1,), 1),
    ],
)
def test_convolution_and_its_gradients(batch, size, stride, dilation, groups):
    k = len(size)
    x, w = draw(batch, 16, *(12, 29)[-k:]), draw(6, 16 // groups, *size, seed=1)
    windows = samples.unfold(x, size, stride, dilation)
    places = windows.shape[2 : 2 + k]
    windows = windows.reshape(batch, groups, 16 // groups, np.prod(places), -1)
    kernel = w.reshape(groups, 6 // groups, 16 // groups, -1)
    upstream = draw(batch, groups, 6 // groups, np.prod(places), seed=2)
    painted = np.einsum("ngop,goci->ngcpi", upstream, kernel).reshape(batch, 16, *places, *size)
    expected = (
        np.einsum("ngcpi,goci->ngop", windows, kernel),
        samples.fold(painted, x.shape, stride=stride, dilation=dilation),
        np.einsum("ngcpi,ngop->goci", windows, upstream),
    )
    leaves = [xg.tensor(a, requires_grad=True) for a in (x, w)]
    out = (F.conv1d if k == 1 else F.conv2d)(*leaves, None, stride, 0, dilation, groups)
    found = out, *xg.grad(out, leaves, upstream.reshape(out.shape))
    for ours, right in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.numpy().ravel(), right.ravel(), 1e-10, 1e-10)


@pytest.mark.parametrize(("size", "most"), [((5, 5), 8), ((2, 25), 4)])
def test_a_convolution_never_copies_out_all_its_windows(size, most, monkeypatch):
    monkeypatch.setattr(einsum, "PIECE", 100_000)
    x, w = xg.ones(16, 4, 40, 60), xg.ones(2, 4, *size)
    tracemalloc.start()
    out = F.conv2d(x, w)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (out == w[0].size).all()
    assert peak < most * x.size * 8


def test_folding_leaves_numpys_buffer_as_it_was():
    before = np.getbufsize()
    F.conv_transpose1d(xg.ones(1, 1, 4), xg.ones(1, 1, 3))
    assert np.getbufsize() == before


@pytest.mark.parametrize("join", [np.stack, np.concatenate])
def test_thousands_of_parts_are_joined_in_groups(join):
    w = xg.tensor(np.arange(3000.0).reshape(1500, 2, 1), requires_grad=True)
    joined = join([part * part for part in w], axis=1)
    assert max(len(node.inputs) for node in history([joined.node])) <= 512
    np.testing.assert_array_equal(joined.numpy(), join(list(w.numpy() ** 2), axis=1))
    joined.sum().backward()
    np.testing.assert_array_equal(w.grad.numpy(), 2 * w.numpy())
