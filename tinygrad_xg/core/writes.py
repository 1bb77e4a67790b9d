"""Writing to a tensor: it gets a new array, and a write that would be lost is refused."""

import contextlib
import inspect
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import Array, StandIn, indexing
from ..ops.nested import find_nested
from .mode import mode

#: In place of a key: picked by arrays, or a single entry. NumPy too makes a copy of those.
COPY = "copy"
_NUMPY_WRITERS = {np.copyto, np.put, np.putmask, np.place, np.put_along_axis, np.fill_diagonal}


def mark_as_view(view: Any, original: Any, key: Any = None) -> None:
    """Note that `view` was taken from `original`: as `original[key]`, if there is a key."""
    original = getattr(original, "owner", original)
    if key is not None and (indexing.ARRAY in key or not view._array.shape):
        key = COPY
    if _viewed(original) is None:
        view._view_of = (weakref.ref(original), key)
    else:
        view._view_of = (
            original._view_of[0],
            COPY if COPY in (key, original._view_of[1]) else None,
        )


def _viewed(tensor: Any) -> Any:
    """The tensor that this one was taken from, if it still exists to miss a write."""
    return None if tensor._view_of is None else tensor._view_of[0]()


def _sliced_from(tensor: Any) -> tuple[Any, Any]:
    """`(whole, key)` if this tensor is the slice `whole[key]`, or else two Nones."""
    original = _viewed(tensor)
    if original is None or type(tensor._view_of[1]) is not tuple:
        return None, None
    outside_graph = original.requires_grad and not tensor.requires_grad
    return original.data if outside_graph else original, tensor._view_of[1]


def _become(tensor: Any, new: Any) -> Any:
    """Give `tensor` the values of `new`, and its place in the graph."""
    if _viewed(getattr(tensor, "owner", tensor)) is not None:
        raise RuntimeError(
            "this tensor is a copy made by indexing, reshaping or detach(), so the write would not "
            "reach the original. Write t[i, j] = v for t[i][j] = v, and p.data[...] = v for "
            "p.detach()[...] = v. To change the copy alone, .clone() it first."
        )
    return _take_over(tensor, new)


def _take_over(tensor: Any, new: Any) -> Any:
    if mode.recording and not hasattr(tensor, "owner"):
        if tensor.source is tensor:
            raise RuntimeError(
                "a leaf that requires a gradient cannot change while the graph is recorded. "
                "Change it inside `with xg.no_grad():`, or through its .data."
            )
        if new.node is not None:
            new.node.name = tensor.name
            if tensor.node is not None:
                new.node.retained, tensor.node.retained = tensor.node.retained, None
        tensor.node, tensor._requires_grad = new.node, new.node is not None
    tensor.array = new.array
    return tensor


class Writable(StandIn):
    """The ways to change a Tensor."""

    __slots__ = ()
    _view_of: Any

    def __setitem__(self, index: Any, values: Any) -> None:
        if self.dtype.kind != "f" and mode.recording and getattr(values, "requires_grad", False):
            raise TypeError(f"a tensor of {self.dtype} would drop the gradient. Make it a float.")
        key, arrays = indexing.split_index(index)
        whole, own_key = _sliced_from(self)
        if whole is not None and key == (...,):  # As in NumPy, `row += 1` reaches the matrix.
            whole[own_key] = values
            _take_over(self, whole[own_key])
        else:
            _become(self, indexing.put(self, values, *arrays, key=key))

    def _update(self, op: Callable[..., Array], other: Array) -> Any:
        """The work of `+=` and its like, which keep the shape and the dtype."""
        whole, key = _sliced_from(self)
        new = op(self if whole is None else whole[key], other)
        if new.shape != self.shape or new.dtype != self.dtype:
            if new.shape != self.shape or not np.can_cast(new.dtype, self.dtype, "same_kind"):
                raise ValueError(
                    f"the result ({new.dtype}, shape {new.shape}) does not fit in place "
                    f"({self.dtype}, shape {self.shape}). Write a = a + b for a += b."
                )
            new = new.astype(self.dtype)
        original = _viewed(self)
        if whole is not None:
            return self.copy_(new)
        if original is not None and (self._view_of[1] is COPY or original.node is not None):
            return new
        return _become(self, new)

    def copy_(self, values: Any) -> Any:
        """PyTorch's spelling of `t[...] = values`.

        >>> xg.zeros(2).copy_([1, 2])
        tensor([1., 2.])
        """
        self[...] = values
        return self

    def zero_(self) -> Any:
        """PyTorch's spelling of `t[...] = 0`.

        >>> xg.ones(2).zero_()
        tensor([0., 0.])
        """
        return self.copy_(0)

    def uniform_(self, a: float = 0.0, b: float = 1.0) -> Any:
        """Fill the tensor with numbers drawn evenly between `a` and `b`.

        >>> xg.zeros(1).uniform_(3, 4).item() >= 3
        True
        """
        return self.copy_(a + (b - a) * _generator().uniform(self.shape))

    def normal_(self, mean: float = 0.0, std: float = 1.0) -> Any:
        """Fill the tensor with numbers drawn from a normal distribution.

        >>> xg.zeros(1).normal_(5, 0)
        tensor([5.])
        """
        return self.copy_(mean + std * _generator().normal(self.shape))


def _generator() -> Any:
    from .random import current_generator  # That module builds on Tensor.

    return current_generator()


def written_by(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The argument that this call of a NumPy function would write into, or None."""
    if str(getattr(function, "__module__", "")).startswith("numpy"):  # A rule has an `out` too.
        with contextlib.suppress(TypeError, ValueError):  # It may be given by position.
            kwargs = kwargs | inspect.signature(function).bind(*args, **kwargs).arguments
    in_place = function in _NUMPY_WRITERS or getattr(function, "__name__", "") == "at"
    if in_place or (function is np.nan_to_num and not kwargs.get("copy", True)):
        return args[:1]
    return kwargs.get("out")


def refuse_numpy_write(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """NumPy would write into a copy of the tensor, and the tensor would never know."""
    if find_nested(StandIn, written_by(function, args, kwargs)):
        raise TypeError(f"NumPy's {function.__name__} cannot write into a tensor. Use t[...] = v.")
