"""PyTorch mode: where NumPy and PyTorch give one spelling two meanings, it picks PyTorch's.

The library's own layers and every op's rules keep NumPy's meaning: see `Mode.numpy_only`. How views
follow later writes is in views.py.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ops import Array, Op, Tracer, arithmetic
from ..ops import numpy_api as api
from ..ops.numpy_api import clashes
from ..ops.op import BUILT_IN, PACKAGE
from ..ops.operands import is_number
from .mode import Mode, in_pytorch_mode
from .state import Stateful
from .views import is_contiguous


class pytorch_mode:
    """Give tensors PyTorch's methods, dtypes and views, in every thread, from now on.

    `dtype` is that of Python's floats and of divided integers. In a `with` statement the mode lasts
    for the block. Importing `tinygrad_xg.torch` turns it on.

    >>> with xg.pytorch_mode():
    ...     scores = xg.tensor([[0.5, 2.0]])
    ...     scores.dtype, scores.max(1).indices
    (dtype('float32'), tensor([1]))
    """

    def __init__(self, on: bool = True, dtype: Any = np.float32) -> None:
        if np.dtype(dtype).kind != "f":
            raise TypeError(f"the default dtype must be a float, not {np.dtype(dtype)}")
        self.before = Mode.pytorch, Mode.pytorchs_float
        Mode.pytorch, Mode.pytorchs_float = bool(on), np.dtype(dtype)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        Mode.pytorch, Mode.pytorchs_float = self.before


def default_float() -> Any:
    """The dtype of a Python float in a new tensor."""
    return Mode.pytorchs_float if in_pytorch_mode() else np.float64


# Type promotion

#: These give floats, even for integers.
_FLOAT_VALUED = {
    "divide", "exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "sin", "cos", "tan", "erf",
    "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh", "arcsinh", "arccosh",
    "arctanh", "sigmoid", "mean", "logsumexp",
}  # fmt: skip


def promoted(op: Op, inputs: Sequence[Array]) -> Sequence[Array]:
    """The inputs, cast so that NumPy's result has PyTorch's dtype."""
    numbers = inputs[1:] if op.name == "where" else inputs  # The condition is no operand.
    dtypes = {x.dtype for x in numbers if isinstance(x, Stateful)}
    if len(dtypes) == 1 and next(iter(dtypes)).kind == "f":
        return inputs
    if op.name in ("sum", "cumsum", "prod") and inputs[0].dtype.kind == "u":
        return [inputs[0].astype(np.int64)]
    if op.name == "index":
        refuse_bytes(*inputs[1:])
    if op.name == "square" and inputs[0].dtype == bool:
        return [inputs[0].astype(np.int64)]
    if op not in BUILT_IN or op.name == "cross_entropy":
        return inputs
    if not (op.promotes or op.name in _FLOAT_VALUED):
        return inputs
    dtype = _result_type(numbers)
    if dtype.kind != "f" and op.name in _FLOAT_VALUED:
        dtype = default_float()
    cast = [x.astype(dtype) if _has_dtype(x) and x.dtype != dtype else x for x in numbers]
    if not any(map(_has_dtype, cast)):  # as in where(mask, 1.0, 0.0)
        cast[0] = inputs[0]._wrap(np.asarray(cast[0], dtype))
    return [*inputs[: len(inputs) - len(numbers)], *cast]


_KINDS = {"b": 0, "u": 1, "i": 1, "f": 2}


def refuse_bytes(*indices: Array) -> None:
    if any(isinstance(x, Stateful) and x.dtype == np.uint8 and x.size for x in indices):
        raise TypeError("PyTorch takes an index of bytes for a mask. Write .bool() or .long().")


def _has_dtype(x: Array) -> bool:
    return isinstance(x, Tracer | np.ndarray) and not is_number(x)


def _result_type(inputs: Sequence[Array]) -> np.dtype[Any]:
    """The highest kind wins. Within it, arrays outrank those without axes, and those numbers."""

    def rank(x: Array) -> tuple[int, int, np.dtype[Any]]:
        dtype = x.dtype if isinstance(x, Tracer | np.ndarray) else np.asarray(x).dtype
        if _has_dtype(x):
            return _KINDS.get(dtype.kind, 3), 1 + bool(x.shape), dtype
        return _KINDS.get(dtype.kind, 3), 0, default_float() if dtype.kind == "f" else dtype

    ranks = [rank(x) for x in inputs]
    highest = max(x[:2] for x in ranks)
    return np.result_type(*[x[2] for x in ranks if x[:2] == highest])


# Methods


def _either(name: str, pytorchs: Callable[..., Any]) -> Callable[..., Any]:
    """A method that in PyTorch mode is `pytorchs`, unless the library calls it NumPy's way."""
    numpys = getattr(Tracer, name)

    @functools.wraps(numpys)
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not in_pytorch_mode() or "ddof" in kwargs or "kind" in kwargs:
            return numpys(self, *args, **kwargs)
        if not _ALSO_PYTORCHS.keys().isdisjoint(kwargs):
            if name == "repeat" or sys._getframe(1).f_code.co_filename.startswith(PACKAGE):
                return numpys(self, *args, **kwargs)
            kwargs = with_dim(kwargs)
        return pytorchs(self, *args, **kwargs)

    return method


_ALSO_PYTORCHS = {"axis": "dim", "keepdims": "keepdim"}


def with_dim(options: dict[str, Any]) -> dict[str, Any]:
    """PyTorch takes NumPy's names for these arguments too, and keeps its own meaning."""
    return {_ALSO_PYTORCHS.get(name, name): value for name, value in options.items()}


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    def reduce(a: Array, dim: Any = None, keepdim: bool = False, **options: Any) -> Array:
        return function(a, dim if a.ndim and dim != () else None, keepdims=keepdim, **options)

    return reduce


def _extreme(along: Callable[..., Any], of_two: Op) -> Callable[..., Any]:
    def extreme(a: Array, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        other = dim if isinstance(dim, Tracer) else other
        if other is not None:
            return of_two(a, other)
        return along(a, dim, keepdim) if a.ndim or dim is None else along(a[None], dim)

    return extreme


def _spread(function: Callable[..., Array]) -> Callable[..., Array]:
    def spread(a: Array, *args: Any, **kwargs: Any) -> Array:
        unbiased_alone = len(args) == 1 and type(args[0]) is bool
        return function(a, *((None, *args) if unbiased_alone else args), **kwargs)

    return spread


def _transpose(a: Array, *axes: Any, **named: int) -> Array:
    axes += tuple(named.pop(name) for name in ("dim0", "dim1") if name in named)
    if len(axes) != 2 or named:
        return api.transpose(a, *axes, **named)
    return api.swapaxes(a, *axes) if a.ndim else a


def _repeat(a: Array, *repeats: Any) -> Array:
    tiled: Any = api.tile(a, *repeats)
    return tiled.clone() if tiled.size == a.size else tiled


def _squeeze(a: Array, dim: Any = None, *more: int) -> Array:
    if dim is None or not a.ndim:
        return api.squeeze(a)
    return api.squeeze(a, tuple(i for i in (*np.ravel(dim), *more) if a.shape[i] == 1))


def _argsort(a: Array, dim: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return api.argsort(a, dim, descending=descending)


def _contiguous(a: Any) -> Array:
    """PyTorch copies here, so that later writes to the one do not reach the other."""
    if is_contiguous(a):
        return a
    copy = a[...]
    copy._view = None
    return copy


class TwoHabits(Tracer):
    """The methods of a Tensor whose meaning depends on the mode."""

    __slots__ = ()

    max = _either("max", _extreme(clashes.max, arithmetic.maximum))
    min = _either("min", _extreme(clashes.min, arithmetic.minimum))
    var, std = _either("var", _spread(clashes.var)), _either("std", _spread(clashes.std))
    sum, mean = _either("sum", _reduction(api.sum)), _either("mean", _reduction(api.mean))
    any, all = _either("any", _reduction(api.any)), _either("all", _reduction(api.all))
    amax, amin = _either("amax", _reduction(api.amax)), _either("amin", _reduction(api.amin))
    argmax = _either("argmax", _reduction(api.argmax))
    argmin = _either("argmin", _reduction(api.argmin))
    prod = _either("prod", _reduction(api.prod))
    sort, argsort = _either("sort", clashes.sort), _either("argsort", _argsort)
    transpose, repeat = _either("transpose", _transpose), _either("repeat", _repeat)
    squeeze, contiguous = _either("squeeze", _squeeze), _either("contiguous", _contiguous)
