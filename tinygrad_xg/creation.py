"""Making tensors. Unless a dtype is given, floats are float64, or float32 in PyTorch mode."""

import operator
from typing import Any

import numpy as np

from .core import Generator, Tensor, current_generator, no_grad
from .core.mode import in_pytorch_mode
from .core.pytorch import default_float
from .ops.discrete import require
from .ops.numpy_api import where

__all__ = [
    "arange", "as_tensor", "bernoulli", "empty", "eye", "from_numpy", "full", "full_like",
    "linspace", "multinomial", "ones", "ones_like", "rand", "rand_like", "randint", "randn",
    "randn_like", "randperm", "tensor", "zeros", "zeros_like",
]  # fmt: skip


def _shape(shape: tuple[Any, ...]) -> tuple[int, ...]:
    """Both `zeros(2, 3)` and `zeros((2, 3))` mean a shape of (2, 3)."""
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
    if any(n < 0 for n in lengths):
        raise ValueError(f"a length cannot be negative: {tuple(lengths)}")
    return tuple(map(operator.index, lengths))


def tensor(
    data: Any,
    dtype: Any = None,
    requires_grad: bool = False,
    name: str | None = None,
    device: str = "cpu",
) -> Tensor:
    """A new leaf tensor, with a copy of `data`. Reports and drawings call it by `name`.

    >>> xg.tensor([1.0, 2.0], requires_grad=True, name="w")
    tensor([1., 2.], requires_grad=True, name='w')
    """
    if not in_pytorch_mode():
        return Tensor(data, dtype, requires_grad, name, device)
    with no_grad():  # PyTorch takes a list of losses, and drops their graph.
        made = Tensor(data, dtype, False, name, device)
    made = made if dtype else _narrowed(made, data)
    return made.requires_grad_(requires_grad)


def _narrowed(made: Tensor, given: Any) -> Tensor:
    """Python's floats get the default dtype. NumPy's keep theirs."""
    while isinstance(given, list | tuple) and given:
        given = given[0]
    if made.dtype != np.float64 or hasattr(given, "dtype"):
        return made
    return Tensor(made.array, default_float(), name=made.name)


def as_tensor(data: Any, dtype: Any = None) -> Tensor:
    """A tensor as it is, with its graph, or else a new tensor with a copy of `data`.

    >>> xg.as_tensor(np.array([1, 2]))
    tensor([1, 2])
    """
    return data.to(dtype) if isinstance(data, Tensor) else tensor(data, dtype)


def full(shape: Any, fill_value: float, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor of one repeated value. `options` are those of `tensor`, here and below.

    >>> xg.full(2, 7)
    tensor([7, 7])
    """
    dtype = dtype or (default_float() if isinstance(fill_value, float) else None)
    return Tensor(np.full(shape, fill_value, dtype), **options)


def zeros(*shape: Any, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor of zeros.

    >>> xg.zeros(1, 2)
    tensor([[0., 0.]])
    """
    return full(_shape(shape), 0, dtype or default_float(), **options)


def ones(*shape: Any, dtype: Any = None, **options: Any) -> Tensor:
    """A tensor of ones.

    >>> xg.ones(2, dtype=int)
    tensor([1, 1])
    """
    return full(_shape(shape), 1, dtype or default_float(), **options)


def zeros_like(x: Any, dtype: Any = None, **options: Any) -> Tensor:
    """Zeros in the shape and dtype of `x`.

    >>> xg.zeros_like(xg.tensor([1, 2]))
    tensor([0, 0])
    """
    return full_like(x, 0, dtype, **options)


def ones_like(x: Any, dtype: Any = None, **options: Any) -> Tensor:
    """Ones in the shape and dtype of `x`.

    >>> xg.ones_like(xg.zeros(2))
    tensor([1., 1.])
    """
    return full_like(x, 1, dtype, **options)


def full_like(x: Any, fill_value: float, dtype: Any = None, **options: Any) -> Tensor:
    """One repeated value in the shape and dtype of `x`.

    >>> xg.full_like(xg.zeros(2), 7)
    tensor([7., 7.])
    """
    x = x if hasattr(x, "dtype") else np.array(x)
    return full(x.shape, fill_value, dtype or x.dtype, **options)


def eye(n: int, m: int | None = None, dtype: Any = None, **options: Any) -> Tensor:
    """The identity matrix, or its first `n` rows and `m` columns.

    >>> xg.eye(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return Tensor(np.eye(n, m, dtype=dtype or default_float()), **options)


def arange(*limits: Any, dtype: Any = None, **options: Any) -> Tensor:
    """Evenly spaced values: `arange(stop)` or `arange(start, stop, step)`.

    >>> xg.arange(3)
    tensor([0, 1, 2])
    """
    values = np.arange(*limits)
    return Tensor(values, dtype or (default_float() if values.dtype == float else None), **options)


def linspace(start: float, stop: float, num: int, dtype: Any = None, **options: Any) -> Tensor:
    """`num` evenly spaced values, both ends included.

    >>> xg.linspace(0, 1, 3)
    tensor([0. , 0.5, 1. ])
    """
    return Tensor(np.linspace(start, stop, num), dtype or default_float(), **options)


def rand(
    *shape: Any, dtype: Any = None, generator: Generator | None = None, **options: Any
) -> Tensor:
    """Random numbers, uniform in [0, 1).

    >>> bool((xg.rand(100) < 1).all())
    True
    """
    source = generator or current_generator()
    return Tensor(source.uniform(_shape(shape), dtype or default_float()), **options)


def randn(
    *shape: Any, dtype: Any = None, generator: Generator | None = None, **options: Any
) -> Tensor:
    """Random numbers from the standard normal distribution.

    >>> xg.randn(2, 3, dtype=np.float32).dtype
    dtype('float32')
    """
    source = generator or current_generator()
    return Tensor(source.normal(_shape(shape), dtype or default_float()), **options)


def rand_like(x: Any, dtype: Any = None, **options: Any) -> Tensor:
    """`rand` in the shape and dtype of `x`.

    >>> xg.rand_like(xg.zeros(2, 3)).shape
    (2, 3)
    """
    return rand(x.shape, dtype=dtype or x.dtype, **options)


def randn_like(x: Any, dtype: Any = None, **options: Any) -> Tensor:
    """`randn` in the shape and dtype of `x`.

    >>> xg.randn_like(xg.zeros(2, 3)).shape
    (2, 3)
    """
    return randn(x.shape, dtype=dtype or x.dtype, **options)


def randint(
    low: int,
    high: Any = None,
    size: Any = (),
    generator: Generator | None = None,
    dtype: Any = np.int64,
) -> Tensor:
    """Random integers from `low` up to, but not including, `high`. One limit alone is `high`.

    >>> xg.randint(3, 4, (2,)), xg.randint(1, (2,))
    (tensor([3, 3]), tensor([0, 0]))
    """
    if isinstance(high, tuple | list):
        high, size = None, high
    if high is None:
        low, high = 0, low
    if high <= low:
        raise ValueError(f"high must be above low, but they are {high} and {low}")
    draws = rand(size, dtype=float, generator=generator)
    return ((draws * (high - low)).astype(np.int64) + low).to(dtype)


def bernoulli(p: Any, generator: Generator | None = None) -> Tensor:
    """For each probability in `p`, a 1 with that probability, or else a 0.

    >>> xg.bernoulli(xg.tensor([0.0, 1.0]))
    tensor([0., 1.])
    """
    p = as_tensor(p).detach()
    require((p >= 0) & (p <= 1), p, message="a probability lies in [0, 1], unlike {}")
    return (rand(p.shape, dtype=float, generator=generator) < p).astype(p.dtype)


def multinomial(
    weights: Any, num_samples: int, replacement: bool = False, generator: Generator | None = None
) -> Tensor:
    """Draw indices along the last axis, each in proportion to its weight.

    >>> xg.multinomial(xg.tensor([[0.0, 5.0], [2.0, 0.0]]), 1).tolist()
    [[1], [0]]
    """
    weights = as_tensor(weights, float).detach()
    require((weights >= 0) & (weights < np.inf), weights, message="a weight cannot be {}")
    choices, needed = (weights > 0).sum(axis=-1), 1 if replacement else num_samples
    require(
        choices >= needed, choices, message=f"a row has {{}} positive weights, but needs {needed}"
    )
    if not replacement:  # A race, in which each index runs at the speed of its weight.
        times = -np.log1p(-rand(weights.shape, dtype=float, generator=generator))
        speeds = where(weights > 0, weights / np.maximum(times, 1e-300), -1)
        return speeds.topk(num_samples).indices

    totals = weights.cumsum(-1)
    draws = rand(*weights.shape[:-1], num_samples, dtype=float, generator=generator)
    draws = draws * totals[..., -1:]
    # A binary search for the number of totals that each draw has passed.
    n, passed = weights.shape[-1], zeros_like(draws, np.int64)
    for bit in reversed(range(n.bit_length())):
        further = np.minimum(passed + 2**bit, n)
        passed = where(totals.gather(-1, further - 1) <= draws, further, passed)
    return passed


def randperm(n: int, generator: Generator | None = None) -> Tensor:
    """The integers below `n` in a random order.

    >>> sorted(xg.randperm(3).tolist())
    [0, 1, 2]
    """
    return Tensor((generator or current_generator()).permutations(1, *_shape((n,)))[0])


# PyTorch's spellings. Unlike there, `from_numpy` copies.
empty, from_numpy = zeros, as_tensor
