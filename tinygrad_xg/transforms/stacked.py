"""The stacked array: many arrays of one shape, which ordinary code takes for a single one.

Hand a rule a stack of upstream gradients, and one backward pass gives many rows of a Jacobian. Hand
a model a stack of samples, and it gives each one's own gradient.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, Self

import numpy as np

from ..core.tensor import BUILT_IN, copies
from ..core.writes import written_by
from ..ops import Array, Op
from ..ops.arithmetic import astype
from ..ops.discrete import as_number
from ..ops.nested import map_nested
from ..ops.operands import is_number, result
from ..ops.proxy import VIEWS, Proxy
from .stacking import STACKINGS, Operand


class Family:
    """One object for all the stacks whose rows belong together."""

    #: Whether code has asked one of them for a value. It may have caught the error, and gone on.
    refused = False


class Stacked(Proxy):
    """Looks like `rows[0]`, and does to all the rows whatever is done to it."""

    __slots__ = ("family", "rows")
    _rank = 1.5  # Its rows may be traced, and it may be a tensor's array.

    def __init__(self, rows: Array, family: Family, weak: bool = False) -> None:
        self.rows, self.weak, self.shared = rows, weak, False
        self.family = family

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.rows.dtype

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        if op is as_number:
            return Stacked(self.rows.reshape(-1).astype(self.number_type), self.family, weak=True)
        if op in STACKINGS:
            with suppress(NotImplementedError):
                return self._at_once(op, inputs, settings)
        elif op in BUILT_IN or any(isinstance(getattr(x, "rows", x), Proxy) for x in inputs):
            # Most other ops are made of those. A user's could tell a stack from an array, so it
            # gets real rows below, unless it is being traced and there are none.
            refused, self.family.refused = self.family.refused, False
            try:
                with suppress(Exception):
                    out = op.forward(*copies(inputs), **settings)
                    if not self.family.refused:
                        return out
            finally:
                self.family.refused = refused
        return self._unlisted(op, inputs, settings)

    def _at_once(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> "Stacked":
        operands, dtypes = [], [x.dtype for x in inputs if not is_number(x)]
        for x in inputs:
            if op.mixes and dtypes and type(x) is Stacked and x.weak:
                x = x.astype(np.result_type(x.number_type(), *dtypes))
            operands.append(self._operand(x))
        rows = STACKINGS[op](op, *operands, **settings)
        stack = Stacked(rows, self.family, rows.ndim == 1 and not dtypes and op is not astype)
        if op in VIEWS:
            self.shared = stack.shared = True
        return stack

    def _operand(self, x: Array) -> Operand:
        if type(x) is not Stacked:
            return Operand(x, False)
        if x.family is not self.family:
            raise TypeError("these two stacks do not have the same rows")
        return Operand(x.rows, True)

    def _unlisted(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        """Make the call for each row in turn."""
        if written_by(function, args, kwargs) is not None:
            self._has_many_values()

        def row_of(x: Stacked, i: int) -> Array:
            row = self._operand(x).array[i]
            return as_number(row) if x.weak else row.copy()

        def one_row(i: int) -> Any:
            own = map_nested(Stacked, lambda x: row_of(x, i), (args, kwargs))
            if isinstance(function, Op):  # What it writes for one row must not reach the next.
                return result(function, function(*copies(own[0]), **own[1])).copy()
            return function(*own[0], **own[1])

        results = [one_row(i) for i in range(len(self.rows))]
        if not hasattr(results[0], "dtype"):
            self._has_many_values()
        return self._like(np.stack(results))

    def _like(self, rows: Array) -> "Stacked":
        return Stacked(rows, self.family)

    def _wrap(self, array: Array) -> "Stacked":
        return self._like(np.broadcast_to(array, (len(self.rows), *array.shape)))

    def copy(self) -> "Stacked":
        return self._like(self.rows)  # Nothing ever writes into the rows themselves.

    def _become(self, new: Self) -> Self:
        if self.shared or new.shape != self.shape:
            raise TypeError("a stack cannot pass a write on to its views")
        self.rows = new.rows if new.dtype == self.dtype else new.rows.astype(self.dtype)
        return self

    def _has_many_values(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.family.refused = True
        raise TypeError("this needs the values of one array, and a stack holds many")

    __bool__ = __int__ = __float__ = __index__ = __array__ = item = tolist = _has_many_values
