"""The methods that only PyTorch's tensors have. Importing this gives them to ours.

Each does what PyTorch's documentation says of it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import creation, functions
from ..core import Tensor, wrap
from ..core.mode import Mode, in_pytorch_mode
from ..core.pytorch import default_float, refuse_bytes
from ..core.views import base_of, is_contiguous, mark_as_view
from ..nn import Module
from ..ops.numpy_api import clashes
from .sparse import to_sparse
from .types import BY_NAME, Device, Size, TensorType


def _itself(x: Tensor) -> Tensor:
    return x


def _no_gpu(x: Any, *args: Any, **kwargs: Any) -> Any:
    raise RuntimeError("tinygrad_xg has no CUDA. Ask torch.cuda.is_available() first.")


def _to(x: Tensor, *args: Any, non_blocking: bool = False, copy: bool = False, **how: Any) -> Any:
    return _plain_to(x.clone() if copy else x, *args, **how)


def _type(x: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return next(name for name, own in BY_NAME.items() if own == x.dtype)
    return x.to(np.dtype(BY_NAME[dtype] if isinstance(dtype, str) else dtype))


def _new(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def new(x: Tensor, *args: Any, dtype: Any = None, device: Any = None, **options: Any) -> Tensor:
        args = (options.pop("size"), *args) if "size" in options else args
        return make(*args, dtype=dtype or x.dtype, device=device or "cpu", **options)

    return new


def _detach_in_place(x: Any) -> Tensor:
    x.node, x._requires_grad, x._view = None, False, None
    return x


def _div(x: Any, other: Any, *, rounding_mode: str | None = None) -> Any:
    if rounding_mode not in (None, "floor", "trunc"):
        raise ValueError(f"rounding_mode is None, 'floor' or 'trunc', not {rounding_mode!r}")
    if rounding_mode != "trunc":
        return x // other if rounding_mode else x / other
    down = x // other
    if down.dtype.kind == "f":
        return np.trunc(x / other)
    return down + ((down < 0) & (down * other != x))


def _median(x: Any, dim: int | None = None, keepdim: bool = False, axis: Any = None) -> Any:
    dim = dim if axis is None else axis
    if dim is None:
        return clashes.median(x.reshape(-1), 0).values
    return clashes.median(x, dim, keepdim) if x.ndim else clashes.median(x[None], dim)


def _nonzero(x: Tensor, *, as_tuple: bool = False) -> Any:
    places = np.argwhere(np.atleast_1d(x.numpy()) if as_tuple else x.numpy())
    return tuple(map(Tensor, places.T)) if as_tuple else Tensor(places)


def _unique(
    x: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    found = np.unique(x.numpy(), False, return_inverse, return_counts, dim, equal_nan=False)  # type: ignore[call-overload]
    return tuple(map(Tensor, found)) if isinstance(found, tuple) else Tensor(found)


def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Tensor:
    counts = np.bincount(x.numpy(), None if weights is None else weights.numpy(), minlength)
    return Tensor(counts, np.float32 if getattr(weights, "dtype", 0) == np.float32 else None)


def _masked_select(x: Any, mask: Any) -> Any:
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


def _addmm(x: Any, a: Any, b: Any, *, beta: float = 1, alpha: float = 1) -> Any:
    if x.dtype.kind != "f":
        alpha, beta = int(alpha), int(beta)
    return alpha * (a @ b) + beta * (x if beta else np.zeros_like(x))


def _along(x: Tensor, dim: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * normalize_axis_index(dim, x.ndim) + (index,)


def _index_copy(x: Tensor, dim: int, index: Any, source: Any) -> Tensor:
    copy = x.clone()
    copy[_along(x, dim, index)] = source
    return copy


def _index_add(x: Tensor, dim: int, index: Any, source: Any, *, alpha: float = 1) -> Any:
    places = index.reshape(-1, *[1] * (x.ndim - len(_along(x, dim, index)))).expand_as(source)
    return x.scatter_add(dim, places, source if alpha == 1 else alpha * source)


def _isclose(
    x: Any, y: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    return Tensor(np.isclose(x.numpy(), y.numpy(), rtol, atol, equal_nan))


def _count_nonzero(x: Any, dim: Any = None) -> Any:
    return (x != 0).sum(dim)


def _bernoulli_in_place(x: Tensor, p: Any = 0.5, *, generator: Any = None) -> Any:
    return x.copy_(creation.bernoulli(creation.zeros(x.shape) + p, generator))


def _random_in_place(x: Tensor, low: int, high: int | None = None, **options: Any) -> Any:
    return x.copy_(creation.randint(low, high, x.shape, **options))


def _fill_diagonal(x: Tensor, value: float) -> Tensor:
    x[(np.arange(min(x.shape)),) * x.ndim] = value
    return x


def _shape(x: Tensor) -> tuple[int, ...]:
    return Size(x._array.shape) if Mode.pytorch else x._array.shape


def _setitem(x: Tensor, index: Any, values: Any) -> None:
    for part in index if type(index) is tuple else (index,):
        if isinstance(part, Tensor) and in_pytorch_mode():
            refuse_bytes(part)
    _plain_setitem(x, index, values)


def _format(x: Tensor, spec: str) -> str:
    return format(x.item(), spec) if in_pytorch_mode() and not x.ndim else _plain_format(x, spec)


def _of_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *more: function(x if x.dtype.kind == "f" else x.to(default_float()), *more)


_CPU, _plain_setitem = Device("cpu"), Tensor.__setitem__
_plain_to, _plain_format = Tensor.to, Tensor.__format__
_METHODS: dict[str, Any] = {
    # Where and how the entries are kept.
    **dict.fromkeys(["is_cuda", "is_mps", "is_xpu", "is_sparse"], False),
    **dict.fromkeys(["pin_memory", "coalesce"], _itself),
    "to_sparse": to_sparse,
    "to_dense": Tensor.clone,
    "cuda": _no_gpu,
    "device": property(lambda x: _CPU if in_pytorch_mode() else "cpu"),
    "shape": property(_shape, doc=Tensor.shape.__doc__),
    "is_contiguous": is_contiguous,
    "__index__": lambda x: operator.index(x.array.reshape(()) if x.shape == (1,) else x.array),
    "to": _to,
    "type": _type,
    "half": lambda x: x.to(np.float16),
    "short": lambda x: x.to(np.int16),
    "byte": lambda x: x.to(np.uint8),
    "is_floating_point": lambda x: x.dtype.kind == "f",
    "element_size": lambda x: x.dtype.itemsize,
    "nelement": Tensor.numel,
    "ndimension": Tensor.dim,
    "grad_fn": property(lambda x: x.node),
    "__setitem__": _setitem,
    "__format__": _format,
    "detach_": _detach_in_place,
    # New tensors and new values
    **dict.fromkeys(["new_zeros", "new_empty"], _new(creation.zeros)),
    "new_ones": _new(creation.ones),
    "new_full": _new(creation.full),
    "new_tensor": _new(creation.tensor),
    "new": lambda x, *args: TensorType("Tensor", (), {"dtype": x.dtype})(*args),
    "multinomial": creation.multinomial,
    "bernoulli": creation.bernoulli,
    "bernoulli_": _bernoulli_in_place,
    "random_": _random_in_place,
    "fill_diagonal_": _fill_diagonal,
    # Arithmetic
    "div": _div,
    "divide": _div,
    "true_divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "fmod": lambda x, y: x - _div(x, y, rounding_mode="trunc") * y,
    "multiply": Tensor.mul,
    "subtract": Tensor.sub,
    "absolute": Tensor.abs,
    "negative": Tensor.neg,
    "frac": lambda x: x - np.trunc(x),
    "lerp": lambda x, end, weight: x + weight * (end - x),
    "addcmul": lambda x, a, b, *, value=1: x + value * a * b,
    "addcdiv": lambda x, a, b, *, value=1: x + value * a / b,
    **dict.fromkeys(["addmm", "baddbmm"], _addmm),
    "mv": operator.matmul,
    "dist": lambda x, y, p=2: (x - y).norm(p),
    "atan2": np.arctan2,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    **{name: _of_floats(getattr(np, name)) for name in ("exp2", "deg2rad", "rad2deg")},
    **{
        name: getattr(np, name)
        for name in (
            "trunc", "logaddexp", "hypot", "inner", "kron", "fliplr", "flipud", "logical_and",
            "logical_or", "logical_xor", "logical_not", "bitwise_and", "bitwise_or", "bitwise_xor",
            "arcsin", "arccos", "arctan", "greater", "greater_equal", "less", "less_equal",
            "not_equal",
        )
    },
    "bitwise_not": operator.invert,
    # Comparing, counting and choosing
    "equal": lambda x, y: np.array_equal(x.numpy(), y.numpy()),
    "isclose": _isclose,
    "allclose": lambda *args, **kwargs: bool(_isclose(*args, **kwargs).all()),
    "median": _median,
    "nonzero": _nonzero,
    "argwhere": _nonzero,
    "count_nonzero": _count_nonzero,
    "unique": _unique,
    "bincount": _bincount,
    "scatter": lambda x, dim, index, src=None, *, value=None: functions.scatter(
        x, dim, index, value if src is None else src
    ),
    "where": lambda x, condition, y: functions.where(condition, x, y),
    "masked_select": _masked_select,
    "select": lambda x, dim, index: x[_along(x, dim, index)],
    "index_copy": _index_copy,
    "index_fill": _index_copy,
    "index_add": _index_add,
    "take_along_dim": functions.take_along_dim,
    "tensor_split": functions.array_split,
    "moveaxis": Tensor.movedim,
}  # fmt: skip


def _method(function: Any) -> Any:
    """Unlike a Python function, a ufunc or an operator is not bound to the tensor by itself."""
    if not callable(function) or isinstance(function, type(_method)):
        return function
    return lambda *args, **kwargs: function(*args, **kwargs)


def _in_place(name: str) -> Callable[..., Any]:
    def change(x: Any, *args: Any, **kwargs: Any) -> Any:
        return x._rewrite(lambda old: getattr(old, name)(*args, **kwargs))

    return change


def _reshaping(name: str) -> Callable[..., Any]:
    def change(x: Any, *args: Any, **kwargs: Any) -> Any:
        if x._usage is not None or hasattr(x, "owner"):
            raise RuntimeError(f"a parameter and a .data keep their shapes: use {name}()")
        # A new tensor takes the place of `x` among the views, and `x` becomes a view of that.
        old: Any = wrap(x.array, x.node)
        if (base := base_of(x._view)) is not None:
            mark_as_view(old, base, x._view.how, x._view.settings)
        for view in [ref() for ref in x._followers or ()]:
            if view is not None and view._view is not None:
                mark_as_view(view, old, view._view.how, view._view.settings)
        new = getattr(old, name)(*args, **kwargs)
        x._array, x.node, x._followers = new._array, new.node, None
        view = (old[...] if new is old else new)._view
        mark_as_view(x, old, view.how, view.settings)
        return x

    return change


for _name, _function in _METHODS.items():
    setattr(Tensor, _name, _method(_function))
for _name in (
    "abs", "addcdiv", "addcmul", "addmm", "ceil", "clamp_max", "clamp_min", "clip", "cos", "erf",
    "exp", "floor", "index_add", "index_copy", "index_fill", "lerp", "log", "log1p", "nan_to_num",
    "neg", "pow", "reciprocal", "relu", "round", "rsqrt", "scatter_add", "sigmoid", "sign", "sin",
    "sqrt", "square", "tanh", "tril", "triu",
):  # fmt: skip
    setattr(Tensor, f"{_name}_", _in_place(_name))
for _name in ("squeeze", "unsqueeze", "t", "transpose"):
    setattr(Tensor, f"{_name}_", _reshaping(_name))
Module.cuda = _no_gpu  # type: ignore[attr-defined]
