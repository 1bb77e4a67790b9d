"""Turning what users hand us into arrays, without widening a float by accident."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .array_tracer import ArrayTracer
from .discrete import as_number
from .op import Array, Level, Op
from .tracer import Tracer


def as_array(data: Any, dtype: Any = None) -> Array:
    """An array of numbers that nobody else can write into."""
    data = data.array if getattr(data, "_level", 0) == Level.TENSOR else data
    if isinstance(data, Tracer):
        same = (dtype is None or data.dtype == dtype) and not is_number(data)
        if same and isinstance(data, ArrayTracer):
            return data.copy()
        return data.astype(dtype or data.dtype)
    refuse_masked(data)
    array = np.array(data, dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"a tensor holds real numbers or Booleans, but this {type(data).__name__} gives "
            f"dtype {array.dtype}. Encode it as numbers first."
        )
    return array


def refuse_masked(data: Any, name: str = "this array") -> None:
    """NumPy would drop the mask, and the hidden entries would count."""
    if type(data) is np.ndarray:
        return
    rows = isinstance(data, list | tuple) and data and isinstance(data[0], np.ndarray)
    for x in data if rows else [data]:
        if isinstance(x, np.ndarray) and type(x) is not np.ndarray and np.ma.is_masked(x):
            raise ValueError(f"{name} has masked entries. Fill them in, or leave them out.")


def copies(arrays: Sequence[Array]) -> list[Array]:
    """What a user's op is given. It may well write into its arguments, as in `grad[x < 0] = 0`."""
    return [x if is_number(x) else x.copy() for x in arrays]


def call_on_copies(
    function: Callable[..., Any], name: str, arrays: Sequence[Array], settings: dict[str, Any]
) -> Any:
    """Call a user's function. It goes as an op, so that a tracer can fall back on real arrays."""
    on_tensors = getattr(arrays[0], "_level", 0) == Level.TENSOR
    return (function if on_tensors else Op(name, function))(*copies(arrays), **settings)


def operand(x: Any) -> Array:
    """An op's input that is not a tensor. Scalars become Python numbers, which widen nothing."""
    if is_number(x):
        return x
    x = as_array(x)
    return x if x.ndim else as_number(x)


def match_floats(arrays: list[Array]) -> None:
    """Cast integer arrays to the dtype of the floats among them. NumPy would widen the floats."""
    for i, x in enumerate(arrays):
        if type(x) not in (float, int, bool) and x.dtype.kind in "iu":
            floats = [y.dtype for y in arrays if not is_number(y) and y.dtype.kind == "f"]
            if floats:
                arrays[i] = x.astype(np.result_type(*floats))


def is_number(x: Array) -> bool:
    """Whether this is a Python number, or a traced one."""
    return type(x) in (float, int, bool) or getattr(x, "weak", False)


def result(op: Op, out: Any) -> Array:
    """What a forward function returned, as an array."""
    if isinstance(out, (np.generic, np.ndarray, int, float)):
        return np.asarray(out)
    if isinstance(out, ArrayTracer):
        return out
    raise TypeError(
        f"the forward function of {op.name!r} must return a NumPy array or a tuple of them, "
        f"not a {type(out).__name__}"
    )
