"""Mini-batches, for training loops written by hand."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core import Generator, Tensor, current_generator, wrap


def batches(
    *arrays: Any,
    batch_size: int | None = 32,
    shuffle: bool = True,
    drop_last: bool = False,
    generator: Generator | None = None,
) -> Iterator[Any]:
    """One pass over the rows of some arrays or tensors, which stay in step.

    A batch is a tuple with a part of each array or, for a single array, that part. Each call
    shuffles anew, from `generator` or else from the source that `xg.manual_seed` sets. The last
    batch may be short, unless `drop_last` leaves it out. `batch_size=None` takes all rows at once.

    >>> X, y = xg.data.watermelon()
    >>> [len(y_batch) for X_batch, y_batch in xg.data.batches(X, y, batch_size=8)]
    [8, 8, 1]
    """
    parts = as_parts(arrays, "batches(X, y, batch_size=32)")
    n = len(parts[0])
    if n == 0:
        raise ValueError("there are no rows to make batches of")
    size = n if batch_size is None else check_count("batch_size", batch_size)
    if drop_last and size > n:
        raise ValueError(f"drop_last would drop all {n} rows, since batch_size is {size}")

    order = shuffled(n, generator) if shuffle else np.arange(n)

    def batch(start: int) -> Any:
        rows = order[start : start + size]
        return take(parts[0], rows) if len(parts) == 1 else tuple([take(x, rows) for x in parts])

    return map(batch, range(0, n - n % size if drop_last else n, size))


def as_parts(arrays: Iterable[Any], example: str) -> list[Any]:
    """Arrays or tensors that have the same number of rows."""
    # asarray leaves a memory map on disk, and makes a data frame count rows by their position.
    parts = [x if isinstance(x, Tensor) else np.asarray(x) for x in arrays]
    if not parts or any(x.ndim == 0 for x in parts):
        raise TypeError(f"pass arrays of rows, and any setting by name: {example}")
    if any(len(x) != len(parts[0]) for x in parts):
        lengths = " and ".join(str(len(x)) for x in parts)
        raise ValueError(f"the arrays need the same number of rows, but they have {lengths}")
    return parts


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} is a whole number from {least} up, not {value!r}")
    return int(value)


def shuffled(n: int, generator: Generator | None) -> Any:
    return (generator or current_generator()).permutations(1, n)[0]


def take(x: Any, rows: Any) -> Any:
    """`x[rows]`, without the cost of an op where no gradient can pass."""
    return wrap(x.array[rows]) if isinstance(x, Tensor) and not x.requires_grad else x[rows]
