"""Writing to a tensor: it gets new values, and so does the tensor that it is a view of."""

import contextlib
import inspect
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import Array, Tracer, indexing
from ..ops.nested import find_nested
from ..ops.operands import operand
from .mode import in_pytorch_mode, mode
from .state import Stateful, values_of
from .views import DATA, DETACH, FLATTEN, base_of, mark_as_view, pass_on, refresh_followers, take
lazy from .data import Data
lazy from .random import box_muller, current_generator

_NUMPY_WRITERS = {np.copyto, np.put, np.putmask, np.place, np.put_along_axis, np.fill_diagonal}


class Writable(Stateful):
    """The ways to change a Tensor, and to share its values."""

    __slots__ = ()
    _data: Any  # a weak reference to what `.data` gave
    node: Any

    def detach(self) -> Any:
        """The same values, cut off from the graph.

        >>> xg.tensor(1.0, requires_grad=True).detach()
        tensor(1.)
        """
        tensor = self._wrap(mode.interpreter.peek(self))
        mark_as_view(tensor, self, DETACH, {})
        return tensor

    def clone(self) -> Any:
        """A tensor with the same values and graph, that can be changed by itself.

        >>> xg.tensor([[1, 2]])[0].clone().zero_()
        tensor([0, 0])
        """
        return self.astype(self.dtype)

    copy = clone

    def flatten(self, *axes: Any, **named: Any) -> Any:
        """Merge the axes from `start_dim` to `end_dim`, by default all.

        >>> xg.zeros(2, 3, 4).flatten(1).shape
        (2, 12)
        """
        flat: Any = self.ravel(*axes, **named)
        if not (axes or named or in_pytorch_mode()) and flat is not self and flat._view is not None:
            flat._view.how = FLATTEN
        return flat

    @property
    def data(self) -> Any:
        """This tensor as the graph does not see it. Writing to `.data` changes the tensor."""
        alias = None if self._data is None else self._data()
        if alias is None:
            alias = Data(self)
            self._data = weakref.ref(alias)
        return alias

    @data.setter
    def data(self, values: Any) -> None:
        alias = None if self._data is None else self._data()
        if alias is not None and values is alias:  # as after `p.data -= step`
            return
        array = values_of(values, self.dtype)
        if array.shape != self.shape:
            raise ValueError(f"values of shape {array.shape} do not fit a tensor of {self.shape}")
        if alias is not None:
            alias.part_from_owner()
        for follower in self._followers or ():  # They show the old values, as in PyTorch.
            if (view := follower()) is not None:
                view._view = None
        self.array, self._data = array, None

    def __getitem__(self, index: Any) -> Any:
        """Cutting a batch from the data needs no graph, and most loops do it at each step."""
        plain = type(index) is slice and type(self._array) is np.ndarray and not self._requires_grad
        if not plain or mode.observer is not None or mode.interpreter.traces_arrays:
            return super().__getitem__(index)
        rows = self._wrap(self._array[index])
        mark_as_view(rows, self, indexing.index, {"key": (index,)})
        return rows

    def __setitem__(self, index: Any, values: Any) -> None:
        if self.dtype.kind != "f" and mode.recording and getattr(values, "requires_grad", False):
            raise TypeError(f"a tensor of {self.dtype} would drop the gradient. Make it a float.")
        key, arrays = indexing.split_index(index)
        if not _write_in_place(self, key, arrays, values):
            write(self, lambda old: _put(old, values, arrays, key))

    def _rewrite(self, change: Callable[[Any], Any]) -> Any:
        """The work of `add_` and its like."""
        return write(self, lambda old: _put(old, change(old), [], (...,)))

    def _update(self, op: Callable[..., Array], other: Array) -> Any:
        """The work of `+=` and its like, which keep the shape and the dtype."""

        def change(old: Any) -> Any:
            new = op(old, other)
            if new.shape == old.shape and new.dtype == old.dtype:
                return new
            if new.shape != old.shape or not np.can_cast(new.dtype, old.dtype, "same_kind"):
                raise ValueError(
                    f"the result ({new.dtype}, shape {new.shape}) does not fit in place "
                    f"({old.dtype}, shape {old.shape}). Write a = a + b for a += b."
                )
            return new.astype(old.dtype)

        how = self._view and self._view.kept is None and self._view.how
        # In NumPy a single entry is a number, and flatten() is a copy.
        if (how is indexing.index and not self.shape) or (how is FLATTEN and self.node is not None):
            return change(self)
        return write(self, change)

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

    def uniform_(self, a: float = 0.0, b: float = 1.0, *, generator: Any = None) -> Any:
        """Fill the tensor with numbers drawn evenly between `a` and `b`.

        >>> xg.zeros(1).uniform_(3, 4).item() >= 3
        True
        """
        return self._draw(lambda u: a + (b - a) * u, 1, generator)

    def normal_(self, mean: float = 0.0, std: float = 1.0, *, generator: Any = None) -> Any:
        """Fill the tensor with numbers drawn from a normal distribution.

        >>> xg.zeros(1).normal_(5, 0)
        tensor([5.])
        """
        return self._draw(lambda u, v: mean + std * box_muller(u, v), 2, generator)

    def _draw(self, formula: Any, draws: int, generator: Any) -> Any:
        values = (generator or current_generator()).sample(
            formula, self.shape, self.dtype, draws=draws
        )
        return self.copy_(self._wrap(values))


def _put(old: Any, values: Any, arrays: list[Array], key: indexing.Key) -> Any:
    whole = key == (...,) and isinstance(values, Stateful) and not values._requires_grad
    if whole and values.shape == old.shape and values.dtype == old.dtype and old.node is None:
        return values
    return indexing.put(old, values, *arrays, key=key)


def write(tensor: Any, change: Callable[[Any], Any]) -> Any:
    """Give a tensor the values `change(its values)`, and their place in the graph."""
    view = tensor._view
    if view is not None and view.how is DATA:
        recording, mode.recording = mode.recording, False
        try:
            write(tensor.owner, change)
        finally:
            mode.recording = recording
        return tensor
    if view is None and not mode.recording:  # as in an update by hand
        tensor.array = mode.interpreter.peek(change(tensor))
        return tensor
    _refuse_leaf(tensor)
    base = base_of(view)
    if base is None:
        new = change(tensor)
    else:
        if view.how is not DETACH and base.source is base and not tensor._requires_grad:
            base = base.data  # The view of this parameter was taken under no_grad.
        new = change(_refreshed(tensor, base))
        pass_on(view, base, new)
    if mode.recording:
        if new.node is not None:
            new.node.name = tensor.name
            if tensor.node is not None:
                new.node.retained, tensor.node.retained = tensor.node.retained, None
        tensor.node, tensor._requires_grad = new.node, new.node is not None
    tensor.array = mode.interpreter.peek(new)
    return tensor


def _refuse_leaf(tensor: Any) -> None:
    if mode.recording and tensor._requires_grad and tensor.node is None:
        raise RuntimeError(
            "a leaf that requires a gradient cannot change while the graph is recorded. "
            "Change it inside `with xg.no_grad():`, or through its .data."
        )


def _refreshed(tensor: Any, base: Any) -> Any:
    """A view as it would be if it were taken now. A write applies to that."""
    if base is None:
        return tensor
    base = _refreshed(base, base_of(base._view))
    if tensor._view.how is not DETACH:
        return take(tensor._view, base)
    if tensor._array is not base._array and not np.array_equal(tensor.numpy(), base.numpy(), True):
        raise RuntimeError(
            "this came from detach() or state_dict(), and its original has changed since. Write "
            "to the original's .data to change that, or to a .clone() to change these old values."
        )
    return tensor


def _holders(tensor: Any) -> int:
    return sys.getrefcount(tensor._array)


_ONE_HOLDER = _holders(type("Holder", (), {"_array": np.empty(0)})())


def _write_in_place(tensor: Any, key: indexing.Key, arrays: list[Array], values: Any) -> bool:
    """Writing a row costs only a row, if no graph, view or snapshot could see the array change."""
    owner = getattr(tensor, "owner", tensor)
    if key == (...,) or mode.observer is not None or not mode.interpreter.may_write_in_place:
        return False
    tracked = tensor._requires_grad or getattr(values, "_requires_grad", False)
    if (tracked and mode.recording and owner is tensor) or base_of(owner._view) is not None:
        return False
    values, *arrays = [
        x._array if isinstance(x, Stateful) else operand(x) for x in (values, *arrays)
    ]
    if not all(type(x) is np.ndarray or type(x) in (int, float, bool) for x in (values, *arrays)):
        return False
    if mode.journal is not None:
        mode.journal.note_array(owner)
    if type(owner._array) is not np.ndarray or _holders(owner) > _ONE_HOLDER:
        return False
    if not (owner._array.flags.owndata and owner._array.flags.writeable):
        return False
    owner._array[indexing.join_index(key, arrays)] = values
    if owner._followers:
        refresh_followers(owner)
    return True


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
    if find_nested(Tracer, written_by(function, args, kwargs)):
        raise TypeError(f"NumPy's {function.__name__} cannot write into a tensor. Use t[...] = v.")
