"""Which rows each step sees: for arrays, and for any iterable of batches."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core import Generator, current_generator
from ..tape import Steps
from .inputs import Casts

#: Row numbers are prepared this many at a time, and batches are gathered up to this many bytes.
_ROWS, _BYTES = 1 << 17, 1 << 25


class ArrayFeed:
    """Batches from some rows of arrays, which stay where they are, in memory or on disk."""

    def __init__(
        self,
        arrays: tuple[Any, ...],
        rows: Any,
        batch_size: int | None,
        shuffle: bool,
        lone_rows: bool,
    ) -> None:
        self.arrays, self.rows = arrays, rows
        n = len(rows)
        starts = np.arange(0, n, batch_size or n)
        if not lone_rows and len(starts) > 1 and n - starts[-1] == 1 != batch_size:
            starts = starts[:-1]  # A last batch of one row joins the one before.
        self.sizes = np.diff(starts, append=n)
        self.places = np.minimum(starts[:, None] + np.arange(self.sizes.max()), n - 1)
        self.shuffle = shuffle and len(starts) > 1
        self.steps_per_epoch: int | None = len(starts)
        self.epochs_at_once = max(_ROWS // n, 1)

    def steps(self, epochs: int) -> Iterator[Steps]:
        n = len(self.rows)
        orders = (
            current_generator().permutations(epochs, n)
            if self.shuffle
            else np.tile(np.arange(n), (epochs, 1))
        )
        if n < len(self.arrays[0]):
            orders = self.rows[orders]
        rows = orders if self.places.size == n else orders[:, self.places]
        yield Steps(
            self.arrays, rows.reshape(-1, self.places.shape[1]), np.tile(self.sizes, epochs)
        )

    def latest(self) -> tuple[tuple[Any, ...], Any, int]:
        """Some arrays, the rows of them that were trained on last, and the size of a batch."""
        return self.arrays, self.rows, int(self.sizes[0])

    def blocks(self) -> Iterator[tuple[Any, ...]]:
        """All the rows in their order, for evaluation."""
        if len(self.rows) == len(self.arrays[0]):
            yield self.arrays
            return
        step = max(_BYTES // max(self.arrays[0][:1].nbytes, 1), 1)
        for start in range(0, len(self.rows), step):
            yield tuple(array[self.rows[start : start + step]] for array in self.arrays)


class IterableFeed:
    """Batches `(x, y)` from an iterable, or from a function that returns one for each epoch."""

    steps_per_epoch: int | None = None
    epochs_at_once = 1

    def __init__(self, source: Any, casts: Casts, passes: int) -> None:
        if isinstance(source, Iterator) and passes > 1:
            raise TypeError(
                "an iterator is used up after one pass. Pass a list of the batches, or a function "
                "that returns a new iterator: fit(model, lambda: batches(...), ...)."
            )
        self.source, self.casts = source, casts

    def blocks(self) -> Iterator[tuple[Any, ...]]:
        count = 0
        for count, batch in enumerate(self.source() if callable(self.source) else self.source, 1):
            if not isinstance(batch, tuple | list) or len(batch) != 2 or _is_number(batch[0]):
                raise TypeError("without y, X must be an iterable of batches, each a pair (x, y)")
            yield self.casts.checked(batch, f"x in batch {count - 1}", f"y in batch {count - 1}")
        if not count:
            raise ValueError("the iterable gave no batches")

    def steps(self, epochs: int) -> Iterator[Steps]:
        """Runs of batches of one form, joined, so that compiled code can loop over them."""
        for _, alike in itertools.groupby(
            self.blocks(), lambda b: [(x.shape[1:], x.dtype) for x in b]
        ):
            gathered, nbytes = [], 0
            for batch in alike:
                gathered.append([np.array(x) for x in batch])  # The source may reuse its arrays.
                nbytes += sum(x.nbytes for x in batch) + 1024
                if nbytes > _BYTES:
                    yield self._kept(_joined(gathered))
                    gathered, nbytes = [], 0
            if gathered:
                yield self._kept(_joined(gathered))

    def _kept(self, steps: Steps) -> Steps:
        self._latest = steps
        return steps

    def latest(self) -> tuple[tuple[Any, ...], Any, int]:
        arrays, _, sizes = self._latest
        return tuple(arrays), np.arange(sizes.sum()), int(sizes[0])


def _is_number(x: Any) -> bool:
    return not isinstance(x, tuple) and np.ndim(x) == 0


def _joined(batches: list[list[Any]]) -> Steps:
    sizes = np.array([len(batch[-1]) for batch in batches])
    rows = np.minimum((np.cumsum(sizes) - sizes)[:, None] + np.arange(sizes.max()), sizes.sum() - 1)
    return Steps(tuple(map(np.concatenate, zip(*batches, strict=True))), rows, sizes)


def split(y: Any, fraction: float, seed: int) -> tuple[Any, Any]:
    """The rows to train on and the rows to hold out, with each class in its proportion."""
    n = len(y)
    held = round(fraction * n)
    if not 0 < fraction < 1 or not 0 < held < n:
        raise ValueError(
            f"holding out {fraction} of {n} rows leaves no rows on one side of the split"
        )
    order = Generator(seed).permutations(1, n)[0]
    flat = y.reshape(n, -1)
    # Sorted by label (or one-hot column, or value), evenly spaced rows are a stratified sample.
    labels = flat[:, 0] if flat.shape[1] == 1 else flat.argmax(axis=1)
    order = order[np.argsort(labels[order], kind="stable")]
    chosen = np.zeros(n, bool)
    chosen[order[((np.arange(held) + 0.5) * n / held).astype(int)]] = True
    return np.flatnonzero(~chosen), np.flatnonzero(chosen)
