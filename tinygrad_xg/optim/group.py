"""A group of parameters with its settings."""

import math
from collections.abc import Iterator, MutableMapping
from numbers import Real
from typing import Any

import numpy as np

from ..core import Tensor
from ..ops import Tracer
from ..ops.discrete import as_number

#: Settings that are one number, whatever a caller has passed for them.
SINGLE = {"lr", "momentum", "dampening", "weight_decay", "eps", "alpha", "rho", "lr_decay"}
#: Settings that weigh the past, and so must stay below 1.
_DECAYS = {"betas", "alpha", "rho"}


class Group(MutableMapping[str, Any]):
    """One of an optimizer's `param_groups`: a dict of "params" and of settings such as "lr".

    A number that is a setting lives in a tensor, so `group["lr"] = 0.01` reaches compiled code
    without a new compilation.
    """

    def __init__(self, params: list[Tensor], settings: dict[str, Any], numbers: set[str]) -> None:
        self._items: dict[str, Any] = {"params": params}
        self._numbers, self._switches = frozenset(numbers), frozenset(settings) - numbers
        #: Which numbers are not 0. An update asks this, never the number, to skip a term.
        self.uses: dict[str, bool] = {}
        #: The tensors that hold the numbers, and a hashable form of the other settings.
        self.taken_apart: tuple[list[Tensor], Any] = [], ((),)
        self.update(settings)

    def __getitem__(self, name: str) -> Any:
        value = self._items[name]
        if name not in self._numbers:
            return value
        if type(value) is tuple:
            return tuple([as_number(x.array) for x in value])
        return as_number(value.array)

    def __setitem__(self, name: str, value: Any) -> None:
        is_rate = name == "lr" and name in self._items
        if name in self._numbers:
            self._set_numbers(name, value)
        else:
            self._items[name] = value
        if not is_rate:
            self._take_apart()

    def _set_numbers(self, name: str, value: Any) -> None:
        several = isinstance(value, tuple | list)
        numbers = [_checked(name, x) for x in (value if several else [value])]
        if name not in self._items:
            tensors = tuple(Tensor(0.0) for _ in numbers)
            self._items[name] = tensors if several and name not in SINGLE else tensors[0]
        held = self._items[name]
        tensors = held if type(held) is tuple else (held,)
        if len(tensors) != len(numbers):
            raise ValueError(f"{name} is {len(tensors)} number(s), not {value!r}")
        for tensor, number in zip(tensors, numbers, strict=True):
            tensor.data = number
        if name != "lr":  # No update skips it, so a rate that reaches 0 needs no new compilation.
            self.uses[name] = any(isinstance(x, Tracer) or x != 0 for x in numbers)

    def settings(self) -> dict[str, Any]:
        """Everything but "params", as it is now."""
        return {name: self[name] for name in self._items if name != "params"}

    def _take_apart(self) -> None:
        numbers: list[Tensor] = []
        rest: list[Any] = [tuple(self.uses.items())]
        for name, value in self._items.items():
            if name in self._numbers:
                several = type(value) is tuple
                numbers += value if several else (value,)
                rest.append((name, len(value) if several else 0, None))
            elif name in self._switches:
                rest.append((name, None, bool(value)))
        self.taken_apart = numbers, tuple(rest)

    @staticmethod
    def put_together(
        numbers: Iterator[Tensor], rest: Any
    ) -> tuple[dict[str, Any], dict[str, bool]]:
        """The `settings()` and the `uses` of a group that was taken apart."""
        settings = {}
        for name, count, switch in rest[1:]:
            values = [as_number(next(numbers).array) for _ in range(count or count == 0)]
            settings[name] = switch if count is None else tuple(values) if count else values[0]
        return settings, dict(rest[0])

    def __delitem__(self, name: str) -> None:
        del self._items[name]
        self._take_apart()

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self.settings())


def _checked(name: str, value: Any) -> Any:
    if isinstance(value, Tensor):
        value = value.array
    if isinstance(value, Tracer):  # computed inside compiled code
        return value
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    limit = 1 if name in _DECAYS else math.inf
    if not isinstance(value, Real) or not 0 <= float(value) < limit:
        below = " and below 1" if name in _DECAYS else ""
        raise ValueError(f"{name} must be a number, 0 or more{below}, not {value!r}")
    return value
