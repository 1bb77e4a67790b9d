"""The batch tracer: many arrays of one shape, which ordinary code takes for a single one.

Hand a rule a batch of upstream gradients, and one backward pass gives many rows of a Jacobian. Hand
a model a batch of samples, and it gives each one's own gradient.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, Self

import numpy as np

from ..core.graph import serials
from ..core.tensor import Tensor
from ..core.writes import written_by
from ..ops import Array, Op
from ..ops.arithmetic import astype
from ..ops.array_tracer import VIEWS, ArrayTracer
from ..ops.discrete import as_number
from ..ops.nested import map_nested
from ..ops.op import BUILT_IN, Level
from ..ops.operands import copies, is_number, result
from .batching_rules import BATCHING_RULES, Operand


class Batch:
    """One object for all the tracers whose rows belong together."""

    #: Whether code has asked one of them for a value. It may have caught the error, and gone on.
    refused = False

    def __init__(self, level: float = Level.BATCHED) -> None:
        self.level = level + next(serials) / 2**50  # An inner batch wraps an outer one.


class BatchTracer(ArrayTracer):
    """Looks like `rows[0]`, and does to all the rows whatever is done to it."""

    __slots__ = ("_level", "batch", "rows")

    def __init__(self, rows: Array, batch: Batch, weak: bool = False) -> None:
        self.rows, self.weak, self.shared = rows, weak, False
        self.batch, self._level = batch, batch.level

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.rows.dtype

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        if op is as_number:
            return BatchTracer(
                self.rows.reshape(-1).astype(self.number_type), self.batch, weak=True
            )
        if op in BATCHING_RULES:
            with suppress(NotImplementedError):
                return self._at_once(op, inputs, settings)
        elif op in BUILT_IN or any(isinstance(getattr(x, "rows", x), ArrayTracer) for x in inputs):
            # Most other ops are made of those. A user's could tell a batch from an array, so it
            # gets real rows below, unless it is being traced and there are none.
            refused, self.batch.refused = self.batch.refused, False
            try:
                with suppress(Exception):
                    out = op.forward(*copies(inputs), **settings)
                    if not self.batch.refused:
                        return out
            finally:
                self.batch.refused = refused
        return self._unlisted(op, inputs, settings)

    def _at_once(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> BatchTracer:
        operands, dtypes = [], [x.dtype for x in inputs if not is_number(x)]
        for x in inputs:
            if op.promotes and dtypes and type(x) is BatchTracer and x.weak:
                x = x.astype(np.result_type(x.number_type(), *dtypes))
            operands.append(self._operand(x))
        rows = BATCHING_RULES[op](op, *operands, **settings)
        out = BatchTracer(rows, self.batch, rows.ndim == 1 and not dtypes and op is not astype)
        if op in VIEWS:
            self.shared = out.shared = True
        return out

    def _operand(self, x: Array) -> Operand:
        ours = type(x) is BatchTracer and x.batch is self.batch
        return Operand(x.rows if ours else x, ours)

    def _unlisted(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        """Make the call for each row in turn."""
        if written_by(function, args, kwargs) is not None:
            self._has_many_values()

        def row_of(x: BatchTracer, i: int) -> Array:
            if x.batch is not self.batch:
                return x
            row = x.rows[i]
            return as_number(row) if x.weak else row.copy()

        def one_row(i: int) -> Any:
            own = map_nested(BatchTracer, lambda x: row_of(x, i), (args, kwargs))
            if isinstance(function, Op):  # What it writes for one row must not reach the next.
                out = function(*copies(own[0]), **own[1])
                return out if isinstance(out, Tensor) else result(function, out).copy()
            return function(*own[0], **own[1])

        results = [one_row(i) for i in range(len(self.rows))]
        if not hasattr(results[0], "dtype"):
            self._has_many_values()
        return self._like(np.stack(results))

    def _like(self, rows: Array) -> BatchTracer:
        return BatchTracer(rows, self.batch)

    def _wrap(self, array: Array) -> BatchTracer:
        return self._like(np.broadcast_to(array, (len(self.rows), *array.shape)))

    def copy(self) -> BatchTracer:
        return self._like(self.rows)  # Nothing ever writes into the rows themselves.

    def _become(self, new: Self) -> Self:
        if self.shared or new.shape != self.shape:
            raise TypeError("a batch cannot pass a write on to its views")
        self.rows = new.rows if new.dtype == self.dtype else new.rows.astype(self.dtype)
        return self

    def _has_many_values(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.batch.refused = True
        raise TypeError("this needs the values of one array, and a batch holds many")

    __bool__ = __int__ = __float__ = __index__ = __array__ = item = tolist = _has_many_values
