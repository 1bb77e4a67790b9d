"""The kinds of value in a program. There are few, and none knows of layers or of calculus."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .index import Index, Shape

#: For each reduction, the function that joins two of its terms.
PAIRWISE = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}


@dataclass(eq=False, slots=True)
class Value:
    """An array, computed from the earlier values `args`."""

    shape: Shape
    dtype: np.dtype[Any]
    args: tuple[Value, ...]
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = math.prod(self.shape)

    @property
    def attributes(self) -> Any:
        """What else two values of this kind must share to be equal."""
        return None


@dataclass(eq=False, slots=True)
class Input(Value):
    """An array that is supplied when the program runs."""


@dataclass(eq=False, slots=True)
class Number(Value):
    """A constant."""

    number: Any
    attributes = property(lambda self: repr(self.number))  # To ==, -0.0 is 0.0 and NaN is not NaN.


@dataclass(eq=False, slots=True)
class Iteration(Value):
    """How many steps of a loop have gone before this one."""


@dataclass(eq=False, slots=True)
class Map(Value):
    """An elementwise op, whose arguments all have the result's shape."""

    function: str
    attributes = property(lambda self: self.function)


@dataclass(eq=False, slots=True)
class View(Value):
    """The entries of another value at an affine index."""

    index: Index
    attributes = property(lambda self: self.index)


@dataclass(eq=False, slots=True)
class Gather(Value):
    """The entries of the first argument at an index, whose run-time parts are the others."""

    index: Index
    attributes = property(lambda self: self.index)


@dataclass(eq=False, slots=True)
class Reduce(Value):
    """A sum, maximum or the like over the last axes. A product is a sum of a map of views."""

    function: str
    attributes = property(lambda self: self.function)


@dataclass(eq=False, slots=True)
class Scatter(Value):
    """A value to be written, or added, at an index of a `Concatenate`."""

    index: Index
    adds: bool
    attributes = property(lambda self: (self.index, self.adds))


@dataclass(eq=False, slots=True)
class Concatenate(Value):
    """An array put together from scatters that cover it. If they overlap, their order counts."""

    overlap: bool
    attributes = property(lambda self: self.overlap)


@dataclass(eq=False, slots=True)
class Check(Value):
    """Stops the step, before anything has changed, if its argument is true."""


@dataclass(eq=False, slots=True)
class Prefetch(Value):
    """Asks for its argument to be brought into the cache."""


@dataclass(eq=False, slots=True)
class Call(Value):
    """Work that is left to NumPy: `function(*arguments, out=result)`."""

    function: Callable[..., Any]
    attributes = property(lambda self: self.function)


def is_map(x: Value, function: str) -> bool:
    return isinstance(x, Map) and x.function == function


def number_in(x: Value) -> Any:
    """The constant that fills `x`, or None."""
    x = x.args[0] if isinstance(x, View) else x
    return x.number if isinstance(x, Number) else None
