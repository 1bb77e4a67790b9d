"""What it takes to run one test eagerly, on the tape, and under `xg.compile`."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg.core import mode
from tinygrad_xg.tape import Recorder, costs


def eager(function):
    return xg.eager(function)


@contextmanager
def hasty(compiles=True):
    """Record from a parameter's first use, and compile each tape the first time that it runs."""
    with (
        mock.patch.object(costs, "WARM_UP", 0),
        mock.patch.object(costs.Budget, "affords", lambda *_: compiles),
        mock.patch.object(costs.Budget, "interpreted", lambda *_: None),
        mock.patch.object(Recorder, "_is_new", lambda *_: False),
    ):
        yield
        mode.interpreter.flush()


def taped(function):
    def run(*args, **kwargs):
        with hasty():
            return function(*args, **kwargs)

    return run


def compiled(function):
    return xg.compile(function)


#: Gives a test `run`, which turns a function of tensors into the form that is under test.
both = pytest.mark.parametrize("run", [eager, taped, compiled])


def leaf(values, dtype=float):
    return xg.tensor(values, dtype, requires_grad=True)


def differentiate(run, f, *inputs):
    """The value of `f`, then the gradient of its sum for each input, all as arrays."""

    def value_and_gradients(*xs):
        y = f(*xs)
        return y.detach(), *xg.grad(y.sum(), xs)

    leaves = [leaf(x, getattr(x, "dtype", float)) for x in inputs]
    return [t.numpy() for t in run(value_and_gradients)(*leaves)]


def assert_close(actual, expected, tolerance=1e-12):
    """Equal in shape, and in value to within an absolute or a relative tolerance."""
    actual, expected = (x.numpy() if isinstance(x, xg.Tensor) else x for x in (actual, expected))
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
