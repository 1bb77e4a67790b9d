"""The tensors that a module owns: parameters, which it trains, and buffers, which it saves."""

import warnings
from typing import Any, NoReturn

import numpy as np

from ..core import Tensor, wrap
from ..core.mode import in_pytorch_mode
from ..core.pytorch import default_float
from ..core.state import Lazy


class Parameter(Tensor):
    """A tensor that its module trains. It is float32, unless `data` or `dtype` says otherwise.

    >>> nn.Parameter([1.0, 2.0])
    tensor([1., 2.], dtype=float32, requires_grad=True)
    """

    __slots__ = ()

    def __init__(
        self, data: Any, requires_grad: bool = True, dtype: Any = None, name: str | None = None
    ) -> None:
        super().__init__(data, dtype or getattr(data, "dtype", np.float32), requires_grad, name)
        self._usage = 0  # The tape counts its uses, even if it is frozen.


def layer_dtype(dtype: Any = None) -> Any:
    """A layer is float32, unless it is given a dtype or PyTorch mode has another default."""
    return dtype or (default_float() if in_pytorch_mode() else np.float32)


def blank_parameter(shape: tuple[int, ...], device: str | None, dtype: Any) -> Parameter:
    """A parameter of zeros, for a layer's `reset_parameters` to fill."""
    Tensor(0.0, device=device or "cpu")  # Refuses a device that tensors cannot live on.
    return Parameter(wrap(np.zeros(shape, layer_dtype(dtype))))


class Buffer(Tensor):
    """A tensor that its module saves but does not train, such as a running mean.

    >>> nn.Buffer(np.zeros(2))
    tensor([0., 0.])
    """

    __slots__ = ()


class UnsavedBuffer(Buffer):
    """A buffer that `state_dict` leaves out."""

    __slots__ = ()


class _Unknown(Lazy):
    """In place of an array. Its shape is (), so an optimizer's first moments are single zeros."""

    shape = ()

    def __init__(self, dtype: Any, lengths: tuple[int | None, ...]) -> None:
        self.dtype, self.lengths = np.dtype(dtype), lengths


class Uninitialized(Tensor):
    """A lazy layer's tensor, before it has a shape. Its values cannot be read or written."""

    __slots__ = ()

    @staticmethod
    def make(tensor: Any, lengths: tuple[int | None, ...]) -> None:
        """Take a tensor's values away. `lengths` has None for each length that is not known."""
        tensor._array = _Unknown(tensor.dtype, lengths)
        is_trained = isinstance(tensor, Parameter)
        tensor.__class__ = UninitializedParameter if is_trained else UninitializedBuffer

    def shape_like(self, shape: tuple[int, ...]) -> tuple[int | None, ...]:
        """Its shape, with what is not known taken from another that has as many axes."""
        lengths = self._array.lengths
        if len(shape) != len(lengths):
            return lengths
        return tuple(m if n is None else n for n, m in zip(lengths, shape, strict=True))

    def cast(self, dtype: Any) -> None:
        self._array = _Unknown(dtype, self._array.lengths)

    def materialize(self, array: Any) -> None:
        """Become an ordinary parameter or buffer, with these values."""
        self._array = array.astype(self.dtype)
        self.__class__ = type(self).__bases__[-1]

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            "a lazy layer has no weights until it has seen an input. Call the model once first."
        )

    @property
    def data(self) -> Tensor:
        """Nothing, as in PyTorch, where textbooks initialise it in vain."""
        message = "a lazy layer has no weights yet, so a write to their .data has no effect"
        warnings.warn(message, stacklevel=2)
        return wrap(np.zeros(0, self.dtype))

    @data.setter
    def data(self, values: Any) -> None:
        self._refuse()

    array = ndim = size = property(_refuse, _refuse)
    _apply = __setitem__ = __getitem__ = detach = numel = _refuse

    def __getstate__(self) -> tuple[Any, ...]:
        return self._array, self.requires_grad, self.name, None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(Uninitialized, Parameter):
    __slots__ = ()


class UninitializedBuffer(Uninitialized, Buffer):
    __slots__ = ()
