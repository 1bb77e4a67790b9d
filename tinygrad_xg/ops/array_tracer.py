"""A tracer that takes the place of a tensor's array: the tape's, the compiler's or vmap's."""

import sys
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from . import indexing, shapes, windows
from .op import PACKAGE, Array
from .tracer import Tracer

#: In NumPy these ops give views, so people expect a write to the result to reach the input.
VIEWS = {indexing.index, shapes.reshape, shapes.transpose, shapes.broadcast_to, windows.unfold}


class ArrayTracer(Tracer):
    """Code may write into it, as into an array. It has no views, so it refuses a write to one."""

    __slots__ = ("shared", "weak")
    #: Whether NumPy would see a write to this array somewhere else too.
    shared: bool
    #: Whether it stands for a Python number, and so widens no dtype.
    weak: bool

    @property
    def number_type(self) -> type:
        """The type of Python number that an entry would be."""
        return {"f": float, "b": bool}.get(self.dtype.kind, int)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """To a user's `isinstance` this is what it stands for, so the same branch is taken."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(("numpy", "abc")):
            frame = frame.f_back
        if frame.f_code.co_filename.startswith(PACKAGE):
            return type(self)
        if self.weak:
            return self.number_type
        return np.ndarray if self.shape or self.shared else self.dtype.type

    def copy(self) -> Self:
        """The same values, which are not `shared`."""
        raise NotImplementedError

    def _snapshot(self) -> Array:
        """What a tensor keeps of this."""
        return self

    def _become(self, new: Self) -> Self:
        """Take on the values of `new`, unless this is `shared`."""
        raise NotImplementedError

    def _update(self, op: Callable[..., Array], other: Array) -> Array:
        new = op(self, other)
        scalar = not self.shape and not self.shared  # NumPy's scalars never change in place.
        return new if scalar or type(new) is not type(self) else self._become(new)

    def __setitem__(self, index: Any, values: Array) -> None:
        key, arrays = indexing.split_index(index)
        self._become(indexing.put(self, values, *arrays, key=key))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()
