"""Leaving the graph: a tensor's values as NumPy arrays, Python numbers and text."""

from typing import Any

import numpy as np

from ..ops.nested import map_nested
from .graph import Node
from .mode import in_pytorch_mode, mode
from .pytorch import default_float
from .state import Lazy, Stateful
from .writes import refuse_numpy_write
lazy from .tensor import wrap


class Convertible(Stateful):
    """A conversion that is asked for by name always works. A silent one never loses a gradient."""

    __slots__ = ()
    name: Any
    node: Any
    requires_grad: Any

    def numpy(self) -> np.ndarray[Any, Any]:
        """A copy of the values, as a NumPy array.

        >>> xg.tensor([1.0], requires_grad=True).numpy()
        array([1.])
        """
        return np.array(self.array, order="C")

    def item(self) -> Any:
        """The only entry, as a Python number.

        >>> xg.tensor([2.5]).item()
        2.5
        """
        return self.array.item()

    def tolist(self) -> Any:
        """The values as nested lists.

        >>> xg.tensor([[1, 2]]).tolist()
        [[1, 2]]
        """
        return self.array.tolist()

    def _plain(self, use: str, copy: bool | None = True) -> np.ndarray[Any, Any]:
        if self.requires_grad and mode.recording:
            raise TypeError(
                f"{use} would lose this tensor's gradient. Pass tensor.detach() if none is needed, "
                "xg.stack(tensors) to join several, or wrap the function in an xg.Op with its rule."
            )
        if copy:
            return self.numpy()
        shared = np.asarray(self.array).view()
        shared.flags.writeable = False  # A write would reach the graph too, or else be lost.
        return shared

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.asarray(
            self._plain("Conversion to a NumPy array", copy), dtype, copy=copy and None
        )

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if copy is False:
            raise BufferError("a tensor never shares its memory, so leave copy=False out")
        return self._plain("Export through DLPack").__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()

    def __getstate__(self) -> tuple[Any, ...]:
        """A pickled or copied tensor is a leaf, without hooks."""
        grad = None if self.grad is None else np.asarray(self.grad.array)
        return np.asarray(self.array), self.requires_grad, self.name, grad

    def __setstate__(self: Any, state: tuple[Any, ...]) -> None:
        wrap(state[0], None, self)
        _, self.requires_grad, self._name, self.grad = state

    def _unlisted(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = f"NumPy's {function.__name__}, called like this,"
        refuse_numpy_write(function, args, kwargs)
        if function in (np.allclose, np.isclose, np.array_equal, np.argsort, np.nonzero):
            # Their answers have no gradient.
            args = map_nested(Convertible, lambda t: t.detach(), args)
        args, kwargs = map_nested(Convertible, lambda t: t._plain(name), (args, kwargs))
        return function(*args, **kwargs)

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        return bool(self.array)

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self.array.__index__()

    def __float__(self) -> float:
        return float(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        array = self.array
        array = np.asarray(array) if isinstance(self._array, Lazy) else array
        plain = isinstance(array, np.ndarray)
        style: Any = {"separator": ", ", "prefix": "tensor("}
        style |= {"precision": 4, "suppress_small": True} if in_pytorch_mode() else {}
        parts = [np.array2string(array, **style) if plain else repr(array)]
        if self.dtype not in (default_float(), np.int64, np.bool_):
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append(
                f"op={self.node.op.name}" if isinstance(self.node, Node) else "requires_grad=True"
            )
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"tensor({', '.join(parts)})"
