"""Compiled numbers differ from NumPy's only by the order of long sums, and in the last digits."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import both, leaf
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F

rng = np.random.default_rng(0)


@both
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equal_products_cancel(run, dtype):
    values = rng.normal(size=999)
    a, b, w = (leaf(x, dtype) for x in (values, values, rng.normal(size=999)))
    assert not run(lambda: (a * a - b * b).sqrt())().any()
    run(lambda: F.l1_loss(a * w, b * w).backward())()
    assert not w.grad.any()


@both
def test_denormals_are_kept(run):
    p, scores = leaf([0], np.float32), leaf([0, 95], np.float32)
    assert run(lambda: (p + 1e-40).log())().item() == pytest.approx(np.log(1e-40), rel=1e-5)
    assert run(lambda: scores.softmax().log())()[0].item() == pytest.approx(-95, rel=1e-4)


@both
def test_an_optimizer_flushes_its_denormal_moments(run):
    w = leaf([1, 1], np.float32)
    sgd = optim.SGD([w], momentum=0.999)
    sgd.state[w]["momentum_buffer"].data = [1e-39, 1e-30]

    def step():
        sgd.zero_grad()
        (0 * w).sum().backward()
        sgd.step()

    step = run(step)
    for _ in range(16):
        step()
    assert (sgd.state[w]["momentum_buffer"] > 0).tolist() == [False, True]


@pytest.mark.parametrize("run", [xg.eager, xg.compile])
def test_a_gradient_over_ten_million_rows(run):
    X, layer = rng.random((10**7, 8), np.float32), nn.Linear(8, 8)
    run(lambda x: layer(x).mean().backward())(X)
    expected = X.mean(axis=0, dtype=float) / 8
    np.testing.assert_allclose(layer.weight.grad, np.tile(expected, (8, 1)), rtol=1e-5)
    np.testing.assert_allclose(layer.bias.grad, 1 / 8, rtol=1e-5)


@pytest.mark.parametrize("run", [xg.eager, xg.compile])
def test_a_gradient_over_twenty_million_picks(run):
    w, index = leaf(np.ones(3), np.float32), rng.integers(3, size=2 * 10**7, dtype=np.int8)
    run(lambda index: w[index].mean().backward())(index)
    np.testing.assert_allclose(w.grad, np.bincount(index) / len(index), rtol=1e-5)


@both
def test_a_tiny_cross_entropy_keeps_its_digits(run):
    loss = run(F.cross_entropy)(leaf([[0, -18, -18]], np.float32), xg.tensor([0]))
    assert loss.item() == pytest.approx(2 * np.exp(-18), rel=1e-5)


@pytest.mark.parametrize("take", [xg.tensor, xg.compile(abs), xg.ones(2).add])
def test_a_masked_array_is_refused(take):
    with pytest.raises(ValueError, match="masked"):
        take(np.ma.array([1.0, 2.0], mask=[True, False]))


@pytest.mark.parametrize("rows", [2**17, 2**17 + 5])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: x.sum(),
        lambda x: x[:, 0].max(),
        lambda x: (x * x).sum(axis=0),
        lambda x: x.T @ x.tanh(),
        lambda x: (x > 0).sum(axis=0),
        lambda x: x[: 2**17].reshape(512, -1).min(),
    ],
)
def test_a_long_reduction_is_shared_between_threads(f, rows):
    x, compiled = xg.randn(rows, 5), xg.compile(f)
    np.testing.assert_allclose(compiled(x).numpy(), f(x).numpy(), rtol=1e-10, atol=1e-9)
    assert any(
        kernel.outer < len(kernel.sizes) and np.prod(kernel.sizes) >= 2**17 and kernel.outer
        for kernel in compiled._latest().executable.compiled.kernels
    )
