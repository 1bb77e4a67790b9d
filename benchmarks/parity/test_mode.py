"""PyTorch mode against PyTorch: views and writes, type promotion and the ambiguous methods."""

import itertools
import operator

import numpy as np
import pytest
import torch

import tinygrad_xg as xg
from tests.core.habits import views_and_writes


@pytest.fixture(autouse=True)
def _mode():
    with xg.pytorch_mode():
        yield


def described(result):
    if isinstance(result, tuple):
        return [described(x) for x in result]
    array = result.numpy()
    return array.dtype, array.shape, array.astype(float).round(4).tolist()


def test_views_follow_writes():
    for seed in range(400):
        assert views_and_writes(xg, seed) == views_and_writes(torch, seed), seed


DTYPES = [np.bool_, np.uint8, np.int32, np.int64, np.float32, np.float64]
OPERANDS = [2, 1.5, *(np.full(shape, 3, dtype) for dtype in DTYPES for shape in [(), (2,)])]


@pytest.mark.parametrize("f", [operator.add, operator.mul, operator.truediv, operator.lt, "where"])
def test_promotion(f):
    def run(lib, *operands):
        a, b = (lib.tensor(x) if isinstance(x, np.ndarray) else x for x in operands)
        return lib.where(lib.tensor([True, False]), a, b) if f == "where" else f(a, b)

    for a, b in itertools.product(OPERANDS, OPERANDS if f == "where" else OPERANDS[2:]):
        assert described(run(xg, a, b)) == described(run(torch, a, b)), (repr(a), repr(b))


CALLS = """
t.max(1); t.min(0, True); t.max(); t.max(t * 0); t.std(); t.var(1); t.var(False); t.sum(1, True);
t.std(0, False, True); t.mean((0, 1), True); t.argmax(1, True); t.sort(); t.sort(0, True);
t.argsort(0, True); t.transpose(0, 1); t.transpose(dim0=1, dim1=0); t.repeat(2, 1, 3);
t.squeeze(1); t[:1].squeeze(0); t.prod(1, True); t.long() / 2; t.long().exp(); t.long().sqrt();
t.long() ** 0.5; t.long().sigmoid(); (t > 0).sum(); (t > 0) * 0.5; (t > 0).any(1, True);
t.long().relu(); t.long().clamp(0.5, 2); t[0, 0].sum(0); t.long() // 2; t.int().sum();
lib.tensor([[1, 2.0]]); lib.tensor(np.float64(2)); lib.tensor([t[0, 0], t[1, 1]]); lib.zeros(2);
lib.eye(2); lib.arange(3); lib.arange(0, 1, 0.25); lib.linspace(0, 1, 3); lib.full((2,), 0.5);
lib.as_tensor([0.5])
"""


@pytest.mark.parametrize("call", [x.strip() for x in CALLS.split(";")])
def test_calls(call):
    values = [[1.0, 4.0, 2.0], [3.0, 0.0, 5.0]]
    ours, theirs = (eval(call, {"t": x.tensor(values), "lib": x, "np": np}) for x in (xg, torch))
    assert described(ours) == described(theirs)
