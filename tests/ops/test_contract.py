"""The one contract that every op record keeps."""

import dataclasses
import functools
import os
import re
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_xg as xg
from tests.ops.differences import (
    check_first_order,
    check_second_order,
    gradients,
    is_float_array,
    tensors,
)
from tests.ops.samples import SAMPLES
from tinygrad_xg.core import using
from tinygrad_xg.ops import OPS
from tinygrad_xg.ops.numpy_api import NUMPY

EXAMPLES = int(os.environ.get("OP_EXAMPLES", 8))  # Raise it for a deeper search.
every_op = pytest.mark.parametrize("name", OPS)


def narrowed(inputs):
    return [x.astype(np.float32) if is_float_array(x) else x for x in inputs]


def check_values(f, reference, case):
    before = [np.copy(x) for x in case.inputs]
    leaves = tensors(case.inputs)
    arrays = [x.array for x in leaves if isinstance(x, xg.Tensor)]
    for array in arrays:
        array.flags.writeable = False  # A forward function or a rule that writes now raises.
    out = f(*leaves)
    expected = np.asarray(reference(*case.inputs, **case.settings))
    np.testing.assert_allclose(out.numpy(), expected, 1e-12, 1e-13, strict=True)
    gradients(out, leaves, np.ones(out.shape))
    np.testing.assert_allclose(f(*case.inputs), expected, 1e-12, 1e-13)  # on plain arrays
    for x, copy in zip(case.inputs, before, strict=True):
        np.testing.assert_array_equal(x, copy)


def check_dtypes(op, f, case):
    """float32 stays float32 in the forward function, and in each rule even before any cast."""
    wide = f(*tensors(case.inputs))
    if not op.rules or "dtype" in case.settings:
        return
    steps, leaves = [], tensors(narrowed(case.inputs))
    out = f(*leaves)
    assert out.dtype == np.float32
    np.testing.assert_allclose(out.numpy(), wide.numpy(), 1e-4, 1e-5)
    with using(observer=SimpleNamespace(forward=lambda node: None, backward=steps.append)):
        gradients(out, leaves, np.ones(out.shape))
    assert {getattr(s.raw, "values", s.raw).dtype for s in steps} <= {np.dtype(np.float32)}

    floats = [i for i, x in enumerate(case.inputs) if is_float_array(x)]
    if op.promotes and len(floats) > 1:
        leaves[floats[-1]] = xg.ones_like(leaves[floats[-1]], int)
        assert f(*leaves).dtype == np.float32


def check(op, reference, case):
    f, rng = functools.partial(op, **case.settings), np.random.default_rng(case.seed)
    check_values(f, reference, case)
    check_dtypes(op, f, case)
    if op.rules:
        check_first_order(f, case.inputs, rng)
        check_second_order(f, case.inputs, rng)


def test_every_record_has_samples():
    assert set(SAMPLES) == set(OPS)


@every_op
def test_values_derivatives_and_dtypes(name):
    reference, cases = SAMPLES[name]

    @settings(max_examples=EXAMPLES)
    @given(cases)
    def run(case):
        check(OPS[name], reference, case)

    run()


@every_op
def test_compiled_equals_eager(name):
    op, found = OPS[name], []

    @settings(max_examples=EXAMPLES // 4 + 1)
    @given(SAMPLES[name][1])
    def collect(case):
        masked = name in ("index", "put", "scatter_add") and any(
            getattr(x, "dtype", None) == np.bool_ for x in case.inputs
        )
        if not masked:  # A mask's count decides the shape, and compiled shapes are fixed.
            found.append(case)

    collect()
    options = [case.settings for case in found]

    def run_all(groups):  # One program for all the cases, since compiling is the slow part.
        results = []
        for leaves, setting in zip(groups, options, strict=True):
            out = op(*leaves, **setting)
            upstream = np.cos(np.arange(out.size)).reshape(out.shape)
            results += [out.detach(), *(gradients(out, leaves, upstream) if op.rules else [])]
        return results

    groups = [tensors(c.inputs if i % 2 else narrowed(c.inputs)) for i, c in enumerate(found)]
    for ours, eager in zip(xg.compile(run_all)(groups), run_all(groups), strict=True):
        tolerance = 2e-5 if eager.dtype == np.float32 else 1e-12
        np.testing.assert_allclose(ours.numpy(), eager.numpy(), tolerance, tolerance, strict=True)


@every_op
def test_record_is_complete(name):
    op = OPS[name]
    assert op.formula
    assert bool(op.derivatives) == bool(op.rules)
    if not callable(op.rules):
        assert len(op.derivatives) == len(op.rules)
    for latex in (op.formula, *op.derivatives):
        assert latex.count("{") == latex.count("}")
        assert not re.search(r"#[^0-9g*]", latex)
    if isinstance(op.forward, np.ufunc) and op.forward is not np.remainder:
        assert NUMPY[op.forward] is op


@pytest.mark.parametrize(
    "rule",
    [
        lambda grad, out, x: -grad * np.cos(x),
        lambda grad, out, x: np.cos(x),
        lambda grad, out, x: grad * np.cos(x) * np.ones(x.shape),
        lambda grad, out, x: grad * np.cos(x.detach() if isinstance(x, xg.Tensor) else x),
    ],
    ids=["sign", "upstream ignored", "widens float32", "wrong at second order only"],
)
def test_the_contract_catches_a_planted_fault(rule):
    case = SimpleNamespace(inputs=[np.array([0.3, 1.1])], settings={}, seed=0)
    check(OPS["sin"], np.sin, case)
    with pytest.raises(AssertionError):
        check(dataclasses.replace(OPS["sin"], rules=[rule]), np.sin, case)
