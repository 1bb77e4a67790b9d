"""A tensor's state is its array and its gradient. A journal can undo the changes to them."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..ops import Array, Tracer
from ..ops.array_tracer import ArrayTracer
from ..ops.operands import as_array
from .graph import serials
from .mode import in_pytorch_mode, mode
from .views import REPLACED, refresh_followers

KEPT_AS_THEY_ARE: set[type] = {np.ndarray}


class Lazy:
    """Takes the place of an array that is still to be computed, or that compiled code keeps."""

    __slots__ = ()
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init_subclass__(cls) -> None:
        KEPT_AS_THEY_ARE.add(cls)

    def materialize(self) -> Any:
        """The values, as a NumPy array."""
        raise NotImplementedError


def held(array: Array) -> Array:
    """What a tensor keeps for an array."""
    if isinstance(array, np.generic):
        return np.asarray(array)
    return array._snapshot() if isinstance(array, ArrayTracer) else array


def values_of(data: Any, dtype: Any = None) -> Array:
    """What a tensor keeps for the user's data. Another tensor's values are shared, and not read."""
    if not isinstance(data, Stateful):
        return held(as_array(data, dtype))
    same = dtype is None or data.dtype == dtype
    return mode.interpreter.peek(data if same else data.detach().astype(dtype))  # type: ignore[attr-defined]


class Stateful(Tracer):
    """The ways to a Tensor's state."""

    __slots__ = ()
    _array: Any
    _followers: Any
    _grad: Any
    _serial: int
    _view: Any
    if TYPE_CHECKING:
        _requires_grad: bool
        _name: str | None

    @property
    def array(self) -> Array:
        """The array itself, for code that promises not to write into it. Others use `numpy()`."""
        return mode.interpreter.read(self)

    @array.setter
    def array(self, array: Array) -> None:
        if mode.journal is not None:
            mode.journal.note_array(self)
        self._array = array if type(array) in KEPT_AS_THEY_ARE else held(array)
        if self._followers:
            refresh_followers(self)

    @property
    def grad(self) -> Any:
        """The sum of the gradients that `backward` has sent here, or None."""
        if mode.journal is not None:
            mode.journal.note_grad_read(self)
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None:
            own = self._array
            if not isinstance(grad, Stateful) or grad._array.dtype != own.dtype:
                grad = self._wrap(values_of(grad, own.dtype))
            if grad._array.shape != own.shape:
                raise ValueError(f"a gradient of shape {grad.shape} does not fit {self.shape}")
            if grad._view is REPLACED:
                grad._view = None
        if mode.journal is not None:
            mode.journal.note_grad(self)
        self._grad = grad

    def _replace_grad(self, grad: Any) -> None:
        """Where PyTorch would write into `.grad`. A write to the old one would now be lost."""
        old, self.grad = self.grad, grad
        if in_pytorch_mode() and not (old._requires_grad or self._grad._requires_grad):
            old.array, self._grad = mode.interpreter.peek(self._grad), old
        else:
            old._view = REPLACED

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of the entries."""
        return self._array.dtype


class Journal:
    """Notes what each tensor held before this thread first changed it, inside a `with` block.

    Weights, buffers, an optimizer's state and the random counter are all tensors, so this finds
    them wherever they are kept.

    >>> w = xg.zeros(1)
    >>> with Journal() as journal:
    ...     w += 1
    >>> journal.undo(); w
    tensor([0.])
    """

    def __init__(self) -> None:
        self.start = next(serials)
        self.arrays: dict[Any, Array] = {}
        self.grads: dict[Any, Any] = {}
        #: The tensors whose `.grad` was looked at before it was assigned.
        self.grads_read: dict[Any, None] = {}
        self._outer: Journal | None = None

    def __enter__(self) -> Self:
        self._outer, mode.journal = mode.journal, self
        return self

    def __exit__(self, *exception: object) -> None:
        mode.journal = self._outer

    def is_older(self, tensor: Stateful) -> bool:
        return tensor._serial < self.start

    def sources_since(self, node: Any) -> list[Any]:
        """For `history`, so that it stops at the nodes from before this block."""
        return node.sources if node.serial > self.start else []

    def note_array(self, tensor: Any) -> None:
        tensor = getattr(tensor, "owner", tensor)
        if tensor._serial < self.start and tensor not in self.arrays:
            self.arrays[tensor] = tensor._array
            if self._outer is not None:
                self._outer.note_array(tensor)

    def note_grad(self, tensor: Stateful) -> None:
        if tensor._serial < self.start and tensor not in self.grads:
            self.grads[tensor] = tensor._grad
            if self._outer is not None:
                self._outer.note_grad(tensor)

    def note_grad_read(self, tensor: Stateful) -> None:
        if tensor._serial < self.start and tensor not in self.grads:
            self.grads_read[tensor] = None
            if self._outer is not None:
                self._outer.note_grad_read(tensor)

    def undo(self) -> None:
        """Give each tensor what it held before."""
        for tensor, array in self.arrays.items():
            tensor._array = array
        for tensor, grad in self.grads.items():
            tensor._grad = grad
            if grad is not None and grad._view is REPLACED:
                grad._view = None
