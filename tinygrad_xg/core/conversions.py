"""Leaving the graph: a tensor's values as NumPy arrays, Python numbers and text."""

from typing import Any

import numpy as np

from ..ops import StandIn
from ..ops.nested import map_nested
from .graph import Node
from .mode import mode
from .writes import refuse_numpy_write


class Convertible(StandIn):
    """A conversion that is asked for by name always works. A silent one never loses a gradient."""

    __slots__ = ()
    array: Any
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

    def _plain(self, use: str) -> np.ndarray[Any, Any]:
        if self.requires_grad and mode.recording:
            raise TypeError(
                f"{use} would lose this tensor's gradient. Pass tensor.detach() if none is needed, "
                "xg.stack(tensors) to join several, or wrap the function in an xg.Op with its rule."
            )
        return self.numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.asarray(self._plain("Conversion to a NumPy array"), dtype)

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
        plain = isinstance(array, np.ndarray)
        parts = [np.array2string(array, separator=", ", prefix="tensor(") if plain else repr(array)]
        if self.dtype not in (np.float64, np.int64, np.bool_):
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append(
                f"op={self.node.op.name}" if type(self.node) is Node else "requires_grad=True"
            )
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"tensor({', '.join(parts)})"
