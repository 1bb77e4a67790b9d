"""PyTorch's data sets: anything with a length whose items are samples."""

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..core import Generator, Tensor
from ..creation import as_tensor
from .batching import as_parts, shuffled, take


class Dataset[T = Any]:
    """The base of data sets. Write `__len__`, and a `__getitem__` that gives one sample.

    >>> class Squares(xg.data.Dataset):
    ...     def __len__(self):
    ...         return 3
    ...     def __getitem__(self, i):
    ...         return i, i * i
    >>> list(xg.data.DataLoader(Squares(), batch_size=3))
    [[tensor([0, 1, 2]), tensor([0, 1, 4])]]
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        owner = next(x for x in cls.__mro__ if "__getitem__" in vars(x))
        if "_batch" not in vars(owner):  # An inherited shortcut would skip its `__getitem__`.
            cls._batch = Dataset._batch  # type: ignore[method-assign]

    def __getitem__(self, index: Any) -> T:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method")

    def _batch(self, rows: np.ndarray[Any, Any]) -> Any:
        """What `default_collate` would make of these samples, if there is a quicker way to it."""

    def __add__(self, other: Dataset[T]) -> ConcatDataset[T]:
        return ConcatDataset([self, other])


def batch_of(dataset: Any, rows: Any) -> Any:
    """A batch taken in one go, or None if the data set must be asked for each sample."""
    plain = isinstance(dataset, Tensor) or (
        isinstance(dataset, np.ndarray) and dataset.dtype.kind in "biuf"
    )
    if not (plain or isinstance(dataset, Dataset)):
        return None
    if type(rows) is not np.ndarray:
        if not all(isinstance(i, int | np.integer) for i in rows):
            return None
        rows = np.array(rows, np.intp)
    if not plain:
        return dataset._batch(rows)
    batch = take(dataset, rows)
    return batch if isinstance(batch, Tensor) else Tensor(batch)


class IterableDataset[T](Dataset[T]):
    """The base of streams of samples. Write `__iter__`.

    >>> class Countdown(xg.data.IterableDataset):
    ...     def __iter__(self):
    ...         yield from [3, 2, 1]
    >>> list(xg.data.DataLoader(Countdown(), batch_size=2))
    [tensor([3, 2]), tensor([1])]
    """

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """A sample is one row of each tensor. Arrays become tensors.

    >>> xg.data.TensorDataset(xg.eye(2), [7, 8])[1]
    (tensor([0., 1.]), tensor(8))
    """

    def __init__(self, *tensors: Any) -> None:
        self.tensors = tuple(map(as_tensor, tensors))
        as_parts(self.tensors, "TensorDataset(X, y)")

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([x[index] for x in self.tensors])

    def _batch(self, rows: np.ndarray[Any, Any]) -> list[Tensor]:
        return [take(x, rows) for x in self.tensors]


class Subset[T](Dataset[T]):
    """The samples of a data set that stand at some indices.

    >>> list(xg.data.Subset("melon", [4, 3]))
    ['n', 'o']
    """

    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset, self.indices = dataset, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> T:
        indices = self.indices
        return self.dataset[[indices[i] for i in index] if type(index) is list else indices[index]]

    def _batch(self, rows: np.ndarray[Any, Any]) -> Any:
        indices = self.indices
        if isinstance(indices, Tensor | np.ndarray):
            return batch_of(self.dataset, np.asarray(indices)[rows].tolist())
        return batch_of(self.dataset, [indices[i] for i in rows.tolist()])


class ConcatDataset[T](Dataset[T]):
    """Several data sets, one after another. `a + b` makes one too.

    >>> list(xg.data.ConcatDataset([[1, 2], [3]]))
    [1, 2, 3]
    """

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise ValueError("there are no data sets to join")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, index: Any) -> T:
        index = range(len(self))[index]
        which = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[which][index - (self.cumulative_sizes[which - 1] if which else 0)]


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Deal the samples at random into parts. `lengths` are counts, or shares that add up to 1.

    >>> [len(part) for part in xg.data.random_split(range(17), [0.7, 0.3])]
    [12, 5]
    """
    n = len(dataset)
    if math.isclose(sum(lengths), 1) and min(lengths) >= 0:
        counts = [math.floor(n * share) for share in lengths]
        for i in range(n - sum(counts)):  # What rounding has left over goes to the first parts.
            counts[i % len(counts)] += 1
        if 0 in counts:
            warnings.warn(f"part {counts.index(0)} of the split is empty", stacklevel=2)
    elif sum(lengths) == n and all(x >= 0 and x == int(x) for x in lengths):
        counts = [int(x) for x in lengths]
    else:
        raise ValueError(
            f"lengths are counts that add up to {n}, or shares that add up to 1, not {lengths}"
        )
    parts = np.split(shuffled(n, generator), np.cumsum(counts)[:-1])
    return [Subset(dataset, part.tolist()) for part in parts]
