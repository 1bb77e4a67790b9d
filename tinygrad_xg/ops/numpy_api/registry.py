"""The table of listed NumPy functions, and the ways in which their arguments may be spelled."""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..op import Array
lazy from . import clashes

Function = TypeVar("Function", bound=Callable[..., Array])

#: What each listed NumPy function or ufunc does when it is handed a tracer.
NUMPY: dict[Any, Callable[..., Array]] = {}


def implements(*numpy_functions: Any) -> Callable[[Function], Function]:
    """List a function as our form of these NumPy functions."""

    def register(function: Function) -> Function:
        NUMPY.update(dict.fromkeys(numpy_functions, function))
        return function

    return register


def accepts_dim(function: Callable[..., Array]) -> Callable[..., Array]:
    """Let `dim` and `keepdim`, PyTorch's spellings, stand for `axis` and `keepdims`."""
    spelling = {"dim": "axis", "dims": "axis", "keepdim": "keepdims"}

    @functools.wraps(function)
    def respelled(*args: Any, **kwargs: Any) -> Array:
        if spelling.keys().isdisjoint(kwargs):
            return function(*args, **kwargs)
        return function(*args, **{spelling.get(key, key): value for key, value in kwargs.items()})

    return respelled


def or_pytorchs(function: Callable[..., Array]) -> Callable[..., Array]:
    """Where PyTorch's function of this name means something else, its spelling calls that one."""
    respelled = accepts_dim(function)

    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Array:
        if _PYTORCHS.isdisjoint(kwargs) or not _NUMPYS.isdisjoint(kwargs):
            return respelled(*args, **kwargs)
        return getattr(clashes, function.__name__)(*args, **kwargs)

    return either


_PYTORCHS, _NUMPYS = {"dim", "keepdim", "unbiased", "correction"}, {"axis", "keepdims", "ddof"}


def accepts_lists(function: Callable[..., Array]) -> Callable[..., Array]:
    """Let a list or a number stand for the array that a function takes first."""

    @functools.wraps(function)
    def converted(*args: Any, **kwargs: Any) -> Array:
        if args and isinstance(args[0], list | tuple | range | int | float):
            args = (np.array(args[0]), *args[1:])
        return function(*args, **kwargs)

    return converted


def as_axis(axis: Any) -> Any:
    """One axis, a tuple of them or None, as an op's setting."""
    if axis is None or type(axis) is int:
        return axis
    return as_ints(axis) if isinstance(axis, tuple | list) else operator.index(axis)


def as_ints(values: Any) -> tuple[int, ...]:
    """One integer, or several, as a tuple."""
    several = isinstance(values, tuple | list | range) or getattr(values, "ndim", 0) > 0
    return tuple(map(operator.index, values)) if several else (operator.index(values),)
