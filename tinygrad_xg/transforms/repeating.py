"""Repeating one pass for each of many rows: for a whole batch of them at a time, if possible."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..core import Tensor, eager, mode, wrap
from ..ops import Array
from .batch_tracer import Batch, BatchTracer

#: No transform builds a result of more bytes than this.
LIMIT = 4 * 2**30
#: How many entries a batch may have, so that it stays in the cache; and all of a pass's together.
_CACHED, _KEPT = 1 << 19, 1 << 24
#: Products with fewer rows than this are slow, whatever the cache does.
_FEWEST = 64

Pass = Callable[..., Sequence[Tensor]]


def op_by_op() -> Any:
    """A `with` block that stays off the tape, unless all the work is being compiled."""
    return nullcontext() if mode.interpreter.traces_arrays else eager()


def refuse_huge(what: str, rows: int, columns: int, itemsize: int, advice: str) -> None:
    """Stop before any work goes into a result that is over the limit."""
    if rows * columns * itemsize > LIMIT:
        raise MemoryError(
            f"{what} would hold {rows:,} × {columns:,} numbers, or "
            f"{rows * columns * itemsize / 2**30:,.1f} GiB, and the limit is {LIMIT // 2**30} GiB. "
            f"{advice}"
        )


def one_by_one(one_row: Pass, *arrays: Array) -> list[Tensor]:
    """Each output of `one_row`, joined over the rows of the arrays."""
    results = [one_row(*row) for row in zip(*arrays, strict=True)]
    stack: Any = np.stack
    return [stack(column) for column in zip(*results, strict=True)]


def batch_size(sizes: Sequence[int], variables: Sequence[Tensor]) -> int:
    """How many rows to take at a time, in a pass that makes arrays of these sizes."""
    sizes = [*sizes, *(x.size for x in variables), 1]
    return min(max(_CACHED // max(sizes), _FEWEST), _KEPT // sum(sizes))


def in_batches(one_row: Pass, height: int, *arrays: Array) -> list[Tensor] | None:
    """What `one_by_one` gives, without a graph. None if the pass needs each row's own values."""
    count = len(arrays[0])
    if min(count, height) < 2 or mode.observer is not None:
        return None
    # The batches are of even size. The compiler, which stores few of the values, takes just one.
    height = -(-count // -(-count // height)) if not mode.interpreter.traces_arrays else count
    wholes: list[Array] = []
    for start in range(0, count, height):
        batch, rows = Batch(), min(height, count - start)
        try:
            results = one_row(*[BatchTracer(x[start : start + rows], batch) for x in arrays])
        except Exception:  # If the batch is not to blame, a single row will raise it again.
            return None
        if batch.refused:
            return None
        parts = [rows_of(x.array, rows, batch) for x in results]
        if rows == count:
            return [wrap(x) for x in parts]
        wholes = wholes or [np.empty((count, *x.shape[1:]), x.dtype) for x in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[start : start + rows] = part
    return [wrap(x) for x in wholes]


def rows_of(x: Array, count: int, batch: Batch) -> Array:
    """A result's rows. One that no row has had a say in is the same for all."""
    if type(x) is BatchTracer and x.batch is batch:
        return x.rows
    return np.broadcast_to(x, (count, *x.shape))
