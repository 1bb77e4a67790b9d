"""The taped array: NumPy code, such as a user's op, runs on it afresh and is recorded op by op.

It refuses nothing. For whatever a tape cannot express, it turns into a real array for good.
"""

import contextlib
import inspect
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import mode
from ..ops import Array, Op, indexing
from ..ops.array_tracer import VIEWS, ArrayTracer
from ..ops.nested import map_nested
from ..ops.op import BUILT_IN, Level
from ..ops.operands import copies
from .lazy import LazyArray, concrete

#: Users' functions that have failed on taped arrays, as one compiled by Numba does.
_opaque: weakref.WeakSet[Any] = weakref.WeakSet()


class Taped(ArrayTracer):
    """Stands for the value `held`, until it has a `real_array` that code may write into."""

    __slots__ = ("_bytes", "held", "real_array", "view_of")
    _level = Level.TRACED

    def __init__(self, held: Any, real_array: Any = None) -> None:
        self.held, self.real_array, self.shared = held, real_array, real_array is not None
        self.weak = type(held) is LazyArray and type(held.form) is not tuple
        self.view_of: tuple[Taped, Op, dict[str, Any]] | None = None
        self._bytes: bytes | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.held if self.real_array is None else self.real_array).shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return (self.held if self.real_array is None else self.real_array).dtype

    def _is_real(self) -> bool:
        return self.real_array is not None or (
            self.view_of is not None and self.view_of[0]._is_real()
        )

    def real(self) -> Any:
        """A NumPy array in place of this one, which shares memory just as NumPy's would."""
        if self.real_array is None:
            mode.interpreter.note_read()
            if self.weak:
                return concrete(self.held)
            if self.view_of is None:
                self.real_array = np.array(concrete(self.held))
            else:
                base, op, settings = self.view_of
                self.real_array = np.asarray(op.forward(base.real(), **settings))
        return self.real_array

    def _snapshot(self) -> Array:
        """The values as they are now, which no later write will change."""
        if self._is_real() and (now := self.real().tobytes()) != self._bytes:
            self.held, self._bytes = np.frombuffer(now, self.dtype).reshape(self.shape), now
        return self.astype(self.dtype).held if self.weak else self.held

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        if op not in BUILT_IN:
            return _call_afresh(op, inputs, settings)
        is_view = op in VIEWS and len(inputs) == 1
        if is_view and self._is_real():
            return _like_numpy(op.forward(self.real(), **settings))
        lazy = mode.interpreter.apply_to_arrays(op, inputs, settings)
        if lazy is None:
            return _like_numpy(self._unlisted(op.forward, inputs, settings))
        result = Taped(lazy)
        if is_view and (result.shape or op is not indexing.index):
            result.view_of, self.shared, result.shared = (self, op, settings), True, True
        return result

    def _unlisted(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args, kwargs = map_nested(Taped, Taped.real, (args, kwargs))
        return function(*args, **kwargs)

    def _wrap(self, array: Array) -> Taped:
        return Taped(array)

    def copy(self, order: str = "C") -> Taped:
        return Taped(self.held if self.weak else self._snapshot())

    def flatten(self, *args: Any, **kwargs: Any) -> Taped:
        return self.ravel(*args, **kwargs).copy()

    def _can_change(self) -> bool:
        return not self.shared and self.real_array is None

    def _update(self, op: Callable[..., Array], other: Array) -> Array:
        new = op(self, other)
        if (not self.shape and not self.shared) or getattr(new, "_level", 0) > self._level:
            return new  # NumPy's scalars never change in place.
        fits = new.shape == self.shape and np.can_cast(new.dtype, self.dtype, "same_kind")
        if fits and self._can_change() and type(new) is Taped:
            self.held = (new if new.dtype == self.dtype else new.astype(self.dtype))._snapshot()
            return self
        np.copyto(self.real(), np.asarray(new))
        return self

    def __setitem__(self, index: Any, values: Array) -> None:
        if self._can_change():
            key, arrays = indexing.split_index(index)
            new = indexing.put(self, values, *arrays, key=key)
            if self._can_change():
                self.held = new._snapshot()
                return
        index, values = map_nested(Taped, Taped.real, (index, values))
        self.real()[index] = values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.asarray(self.real(), dtype, copy=copy)

    def _values(self) -> np.ndarray[Any, Any]:
        """To be looked at, and not kept."""
        mode.interpreter.note_read()
        return np.asarray(self.real() if self._is_real() else concrete(self.held))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        return getattr(self.real(), name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._values().__reduce__()

    def __round__(self, decimals: Any = None) -> Any:
        return round(self.item(), decimals) if not self.shape else self.round(decimals or 0)


def _reading(name: str) -> Callable[..., Any]:
    def read(self: Taped, *args: Any) -> Any:
        values = self._values()
        return getattr(values.item() if self.weak and name[0] == "_" else values, name)(*args)

    return read


def _of_the_real_array(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: self._unlisted(getattr(self.real(), name), args, kwargs)


def _or_the_real_array(name: str) -> Callable[..., Any]:
    ours, numpys = getattr(Taped, name), _of_the_real_array(name)

    def method(*args: Any, **kwargs: Any) -> Any:
        try:
            return ours(*args, **kwargs)
        except TypeError, ValueError, NotImplementedError:  # Only NumPy takes this, as with `out=`.
            return numpys(*args, **kwargs)

    return method


for _name in dir(np.ndarray):
    if _name[0] != "_" and inspect.isfunction(getattr(Taped, _name, None)):
        setattr(Taped, _name, _or_the_real_array(_name))
for _name in ("bool", "int", "float", "index", "str", "repr", "format", "contains"):
    setattr(Taped, f"__{_name}__", _reading(f"__{_name}__"))
for _name in ("item", "tolist"):
    setattr(Taped, _name, _reading(_name))
for _name in ("sort", "view", "__lshift__", "__rlshift__", "__rrshift__", "__divmod__"):
    setattr(Taped, _name, _of_the_real_array(_name))  # Tracers lack these, or mean PyTorch's.


def _like_numpy(array: Any) -> Any:
    """What is computed from here on is recorded again."""
    return Taped(None, array) if type(array) is np.ndarray else array


def _call_afresh(op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
    """A user's function runs at each call, so whatever it reads is read anew."""
    function = getattr(op.forward, "func", op.forward)
    tried = function not in _opaque and mode.interpreter.traces_arrays
    if tried:
        with contextlib.suppress(Exception):
            return op.forward(*copies(inputs), **settings)
    out = op.forward(*map_nested(Taped, Taped.real, copies(inputs)), **settings)
    if tried:
        with contextlib.suppress(TypeError):  # Not every function has weak references.
            _opaque.add(function)
    return out


def exposed(x: Any) -> Array:
    """An operand as array code sees it: taped if such code is being recorded, or else real."""
    taping = mode.interpreter.traces_arrays and mode.observer is None
    return Taped(x) if taping and type(x) in (LazyArray, np.ndarray) else concrete(x)
