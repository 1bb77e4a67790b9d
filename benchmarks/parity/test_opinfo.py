"""PyTorch's own sample inputs (OpInfo), through every op that we share: values and gradients.

The samples are read from the installed package. Each call goes through `tinygrad_xg.torch`, as a
PyTorch user would type it, and must give PyTorch's dtypes.
"""

import math
import operator
import os
import random
import re
import warnings

import numpy as np
import pytest
import torch

import tinygrad_xg as xg
from tinygrad_xg import torch as ours
from tinygrad_xg.ops.nested import find_nested, map_nested

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch.testing._internal.common_methods_invocations import op_db

pytestmark = pytest.mark.filterwarnings("ignore")  # The samples divide by zero on purpose.

#: Same name, but nothing to compare: these draw random numbers, leave the values open or move data.
NOT_OPS = (
    "bernoulli", "empty", "empty_like", "multinomial", "new_empty", "normal", "rand_like",
    "randint", "randn", "randn_like", "to", "to_sparse", "zero_", "sparse.mm",
)  # fmt: skip
ALWAYS_REFUSED = ("norm.nuc", "nn.functional.interpolate.inter-area")
#: For some samples of these, the values of a tensor decide a shape, so they cannot compile.
NEED_VALUES = (
    "__getitem__",
    "repeat_interleave",
    "tensor_split",
    "narrow",
    "nn.functional.one_hot",
)
#: How many samples of each op also run compiled.
COMPILED = int(os.environ.get("OPINFO_COMPILED", 4))


@pytest.fixture(autouse=True)
def _mode():
    with xg.pytorch_mode():
        yield


def symmetric(cholesky):
    return lambda a, upper=False: cholesky((a + a.mT) / 2, upper=upper)


#: OpInfo calls these in a way of its own.
REWRITTEN = {
    "linalg.cholesky": symmetric(ours.linalg.cholesky),
    "where": lambda x, condition, y: ours.where(condition, x, y),
    "einsum": lambda operands, subscripts: ours.einsum(subscripts, *operands),
    "nn.functional.embedding": lambda w, x, **options: ours.nn.functional.embedding(
        x, w, **options
    ),
    "T": operator.attrgetter("T"),
    "mT": operator.attrgetter("mT"),
    "__rdiv__": xg.Tensor.__rtruediv__,
}


def ours_for(info):
    if info.full_name in REWRITTEN:
        return REWRITTEN[info.full_name]
    if info.name in NOT_OPS:
        return None
    family, _, name = info.name.rpartition(".")
    homes = {
        "": (ours, xg.Tensor),
        "linalg": (ours.linalg,),
        "nn.functional": (ours.nn.functional,),
    }
    found = (getattr(x, name, None) for x in homes.get(family, ()))
    return next(filter(callable, found), None)


SHARED = {
    info.full_name: info
    for info in op_db
    if ours_for(info) and info.variant_test_name not in ("complex", "without_cudnn")
}


def translated(value):
    def tensor(t):
        return xg.tensor(t.detach().numpy(), requires_grad=t.requires_grad)

    value = map_nested(torch.Size, tuple, value)
    value = map_nested(torch.dtype, lambda dtype: np.dtype(str(dtype)[6:]), value)
    return map_nested(torch.Tensor, tensor, value)


def upstream_for(out):
    return np.cos(np.arange(math.prod(out.shape))).reshape(tuple(out.shape))


def run_theirs(info, args, kwargs):
    if info.name in ("sort", "argsort"):  # Otherwise the order of ties is left open.
        options = dict(zip(("dim", "descending"), args[1:], strict=False))
        args, kwargs = args[:1], kwargs | options | {"stable": True}
    result = info.op(*args, **kwargs)
    outs = find_nested(torch.Tensor, list(result) if isinstance(result, tuple) else result)
    leaves = [t for t in find_nested(torch.Tensor, (args, kwargs)) if t.requires_grad]
    live = [out for out in outs if out.requires_grad]
    grads = [None] * len(leaves)
    if live:
        seeds = [torch.tensor(upstream_for(out), dtype=out.dtype) for out in live]
        grads = torch.autograd.grad(live, leaves, seeds, allow_unused=True)
    grads = [torch.zeros_like(x) if g is None else g for g, x in zip(grads, leaves, strict=True)]
    return [t.detach().numpy() for t in (*outs, *grads)]


def runner(function):
    def run(args, kwargs):
        outs = find_nested(xg.Tensor, function(*args, **kwargs))
        leaves = [t for t in find_nested(xg.Tensor, (args, kwargs)) if t.requires_grad]
        live = [out for out in outs if out.requires_grad]
        grads = xg.grad(live, leaves, [upstream_for(out) for out in live], allow_unused=True)
        grads = [xg.zeros_like(x) if g is None else g for g, x in zip(grads, leaves, strict=True)]
        return [t.detach() for t in (*outs, *grads)]

    return run


def samples(info):
    torch.manual_seed(0)
    dtypes = [torch.float64, torch.float32, torch.int64, torch.bool]
    is_layer = info.name.startswith("nn.") and info.name != "nn.functional.one_hot"
    for dtype in dtypes[:2] if is_layer else dtypes:  # Layers compute in floats.
        if dtype in info.supported_dtypes("cpu"):
            tracked = dtype.is_floating_point and info.supports_autograd
            for sample in info.sample_inputs("cpu", dtype, requires_grad=tracked):
                yield dtype, (sample.input, *sample.args), sample.kwargs


#: Calls that we refuse on purpose: the ops, and what the error says.
REFUSED = [
    ("", "unexpected keyword argument '(memory_format|reduce|output_size)'"),
    ("nn.functional", "is not supported: leave it at its default"),
    ("nn.functional.dropout2d", "needs a batch axis"),
    ("nn.functional.batch_norm", r"not shape \(0,\)"),
    ("arange|l(in|og)space", "needs whole numbers"),
    ("nn.functional.interpolate", "not 'inter-area'"),
    ("sign", "did not contain a loop"),  # of Booleans
    ("__rpow__", "Integers to negative integer powers"),
    ("linalg.solve", "mismatch in its core dimension"),  # a batch of vectors
    ("einsum", "needs '...' too"),
    ("tensordot", "differ in a summed axis"),
    ("gather", "the indices have"),  # PyTorch skips this check for empty indices.
    ("norm|linalg.(matrix_)?norm", "singular values|not 'nuc'"),
]


def is_refused(name, args, error):
    if isinstance(error, np.exceptions.AxisError):  # For us, a tensor with no axes has no axis 0.
        return all(x.ndim == 0 for x in find_nested(torch.Tensor, args[0]))
    return any(re.match(ops, name) and re.search(words, str(error)) for ops, words in REFUSED)


def differs(name, dtype, args, kwargs):
    """Samples on which NumPy and PyTorch disagree, or on which PyTorch leaves the answer open."""
    x = args[0]
    rate = kwargs.get("dropout_p", kwargs.get("p", 0.5) if "dropout" in name else 0)
    return (
        (0 < rate < 1 and kwargs.get("training", True))  # The masks are drawn differently.
        or (name in ("cumsum", "cumprod") and x.ndim == 0)
        or (name == "linalg.solve" and args[1].ndim > 1 and args[1].shape == x.shape[:-1])
        or (name == "topk" and not dtype.is_floating_point)  # ties
    )


def compare(ours, theirs, dtype, context):
    assert len(ours) == len(theirs), context
    for a, b in zip(ours, theirs, strict=True):
        narrowest = min(x.dtype.itemsize for x in (a, b))
        tolerance = {8: 1e-9, 4: 2e-4, 2: 2e-3}[narrowest] if b.dtype.kind == "f" else 0
        tolerance = max(tolerance, 2e-4) if dtype == torch.float32 else tolerance
        assert a.shape == b.shape, context
        np.testing.assert_allclose(a.numpy(), b, tolerance, tolerance, err_msg=context)
        assert a.dtype == b.dtype, context


@pytest.mark.parametrize("name", SHARED)
def test_opinfo(name, record_property):
    info, compared, left_out = SHARED[name], [], 0
    run = runner(ours_for(info))
    for dtype, args, kwargs in samples(info):
        context = f"{name} of {map_nested(torch.Tensor, np.shape, (args, kwargs))} in {dtype}"
        try:
            ours = run(*translated((args, kwargs)))
        except Exception as error:
            if not is_refused(name, args, error):
                error.add_note(context)
                raise
            ours = None
        if ours is None or differs(name, dtype, args, kwargs):
            left_out += 1
        else:
            theirs = run_theirs(info, args, kwargs)
            compare(ours, theirs, dtype, context)
            compared.append((args, kwargs, theirs, dtype, context))
    assert compared or name in ALWAYS_REFUSED

    compiled = 0
    share = random.Random(name).sample(compared, min(len(compared), COMPILED))
    for args, kwargs, theirs, dtype, context in share:
        try:
            ours = xg.compile(run)(*translated((args, kwargs)))
        except xg.CompileError as error:
            assert name in NEED_VALUES or "float16" in str(error), f"{context}: {error}"
        else:
            compare(ours, theirs, dtype, f"compiled {context}")
            compiled += 1
    record_property("samples", f"{len(compared)} eager, {compiled} compiled, {left_out} left out")
