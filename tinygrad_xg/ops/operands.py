"""Turning what users hand us into arrays, without widening a float by accident."""

from typing import Any

import numpy as np

from .discrete import as_number
from .op import Array, Op
from .proxy import Proxy
from .stand_in import StandIn


def as_array(data: Any, dtype: Any = None) -> Array:
    """An array of numbers that nobody else can write into."""
    data = data.array if getattr(data, "_rank", 0) == 2 else data  # a tensor
    if isinstance(data, StandIn):
        return data.astype(dtype or data.dtype)
    array = np.array(data, dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"a tensor holds real numbers or Booleans, but this {type(data).__name__} gives "
            f"dtype {array.dtype}. Encode it as numbers first."
        )
    return array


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
    if isinstance(out, Proxy):
        return out
    raise TypeError(
        f"the forward function of {op.name!r} must return one NumPy array, "
        f"not a {type(out).__name__}"
    )
