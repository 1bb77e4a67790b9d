"""Every op, and each of its rules, gives for a stack what it gives for each row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import tinygrad_xg as xg
from tests.ops.samples import SAMPLES
from tinygrad_xg.core import wrap
from tinygrad_xg.ops import OPS
from tinygrad_xg.transforms.point import pull_back
from tinygrad_xg.transforms.repeating import in_batches, one_by_one


def three_like(x):
    """Rows that any op accepts if it accepts `x`."""
    if x.dtype.kind == "f":
        return np.stack([x, x * 0.99, x * 0.97])
    return np.stack([x, x if x.dtype == bool else np.flip(x), x])


@pytest.mark.parametrize("name", sorted(OPS.keys() - {"as_number"}))
@settings(max_examples=25)
@given(st.data())
def test_a_stack_equals_its_rows(name, data):
    inputs, options, seed = data.draw(SAMPLES[name][1])
    places = [i for i, x in enumerate(inputs) if isinstance(x, np.ndarray)]
    stacked = [i for i in places if data.draw(st.booleans())]
    shape = np.shape(OPS[name](*inputs, **options))

    def one_row(upstream, *rows):
        arrays = [dict(zip(stacked, rows, strict=True)).get(i, x) for i, x in enumerate(inputs)]
        tensors = [wrap(x) if i in places else x for i, x in enumerate(arrays)]
        variables = [tensors[i].requires_grad_() for i in places if inputs[i].dtype.kind == "f"]
        out = xg.Tensor(0) + OPS[name](*tensors, **options)
        return [out.detach(), *pull_back([out], variables, [upstream], False)]

    arrays = [np.random.default_rng(seed).normal(size=(3, *shape))]
    arrays += [three_like(inputs[i]) for i in stacked]
    together, apart = in_batches(one_row, 3, *arrays), one_by_one(one_row, *arrays)
    for ours, theirs in zip(together, apart, strict=True):
        assert_allclose(ours.numpy(), theirs.numpy(), 1e-6, 1e-9, strict=True)


@pytest.mark.parametrize(
    "key",
    [np.s_[:, [0, 2]], np.s_[[1, 0], :, [0, 2]], np.s_[0, :, [1, 1]], np.s_[..., None, [[1], [3]]]],
)
def test_index_arrays_put_their_axes_where_numpy_does(key):
    x = np.random.default_rng(0).normal(size=(2, 3, 4))
    one = xg.hessian(lambda x: (x[key].cumsum() ** 3).sum(), x, create_graph=True)
    assert_allclose(xg.hessian(lambda x: (x[key].cumsum() ** 3).sum(), x).numpy(), one.numpy())
