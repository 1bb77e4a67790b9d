"""Compiled equals eager, on random programs, shapes and vector widths."""

from unittest import mock

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.compiler import programs
from tinygrad_xg.compiler.llvm import machine, moves
from tinygrad_xg.tape import program


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_compiled_equals_eager(first):
    for seed in range(first, first + 50):
        programs.check(seed)


ROUNDED_EXACTLY = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / b,
    lambda a, b: a * a - b * b,
    lambda a, b: a * b + a,
    lambda a, b: a / 3 + 0.1 * b,
    lambda a, b: 1 / abs(a).sqrt() - b,
    lambda a, b: abs(a).sqrt() * b[:1],
    lambda a, b: (a * 0.3) * 0.7 - (b + 0.1) - 0.2,
]


@pytest.mark.parametrize("seed", range(60))
def test_arithmetic_and_square_roots_give_the_same_bits(seed):
    rng, dtype = np.random.default_rng(seed), [np.float32, np.float64][seed % 2]
    shape = [programs.pick(rng, programs.LENGTHS[1:]) for _ in range(2)]
    tiny = np.finfo(dtype).tiny if seed % 3 == 0 else 1  # so that denormals come up
    inputs = [xg.tensor(rng.normal(size=shape) * scale, dtype) for scale in (1, 100, tiny)]
    steps = [(programs.pick(rng, ROUNDED_EXACTLY), *rng.integers(3 + i, size=2)) for i in range(12)]

    def function(*values):
        for op, i, j in steps:
            values += (op(values[i], values[j]),)
        return values[3:]

    compiled = xg.compile(function)
    with np.errstate(all="ignore"), programs.processor([16, 32, 64][seed % 3]):
        for ours, expected in zip(compiled(*inputs), function(*inputs), strict=True):
            ours, expected = (np.where(np.isnan(x), np.nan, x).numpy() for x in (ours, expected))
            assert ours.tobytes() == expected.tobytes()
    assert compiled.compilations == 1


@pytest.mark.parametrize("seed", range(30))
def test_products_and_convolutions_in_blocks(seed):
    rng = np.random.default_rng(seed)
    n, c, o, size = (programs.pick(rng, [3, 5, 8, 17, 33]) for _ in range(4))
    shapes = (n, c, size, 6), (o, c, 3, 2), (n, o, 7, size - 2)
    inputs = [
        programs.draw_array(rng, shape, [np.float32, np.float64][seed % 2]) for shape in shapes
    ]

    def function(*arrays):
        x, w, v = (xg.tensor(array, requires_grad=True) for array in arrays)
        y = v @ xg.nn.functional.conv2d(x, w, stride=(1, 1 + seed % 2)).relu()
        return y.detach(), *xg.grad(y.abs().sum(), [x, w, v])

    vectors = programs.processor([16, 32, 64][seed % 3], threaded=seed % 4 < 2)
    with programs.fenced(), programs.in_tiny_blocks(), vectors:
        actual = (compiled := xg.compile(function))(*inputs)
    assert "in blocks" in compiled.program()
    for ours, expected in zip(actual, xg.eager(function)(*inputs), strict=True):
        np.testing.assert_array_equal(ours, expected)  # Halves add up exactly.


def test_a_planted_overrun_is_caught():
    whole = mock.patch.object(moves.Moves, "filled", lambda self, scope, point: self.plan.lanes)
    caught = pytest.raises(AssertionError, match="stray write")
    with (
        whole,
        mock.patch.dict(machine._known, clear=True),
        mock.patch.dict(program._known, clear=True),
        caught,
        programs.fenced(),
    ):
        xg.compile(lambda x: x + 1)(xg.ones(3))
