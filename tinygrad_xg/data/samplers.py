"""PyTorch's samplers: the order in which a `DataLoader` visits the samples."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from ..core import Generator
from ..creation import multinomial, randint
from .batching import check_count, shuffled

#: Indices are drawn this many at a time, since an endless sampler asks for billions.
_AT_ONCE = 1024


class Sampler[T]:
    """The base of samplers. Write `__iter__`, which gives indices, and perhaps `__len__`.

    >>> class Backwards(xg.data.Sampler):
    ...     def __iter__(self):
    ...         return iter([1, 0])
    >>> list(xg.data.DataLoader([7, 8], 2, sampler=Backwards()))
    [tensor([8, 7])]
    """

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")


class SequentialSampler(Sampler[int]):
    """Each index in turn.

    >>> list(xg.data.SequentialSampler("abc"))
    [0, 1, 2]
    """

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class RandomSampler(Sampler[int]):
    """`num_samples` indices, by default as many as there are samples, drawn anew for each pass.

    >>> sorted(xg.data.RandomSampler("abc"))
    [0, 1, 2]
    """

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        if not len(data_source):
            raise ValueError("the data set is empty, so there is nothing to shuffle")
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._count = (
            num_samples if num_samples is None else check_count("num_samples", num_samples)
        )

    @property
    def num_samples(self) -> int:
        """How many indices a pass gives."""
        return self._count or len(self.data_source)

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        n, left = len(self.data_source), self.num_samples
        while left > 0:
            if self.replacement:
                drawn = randint(0, n, (_AT_ONCE,), self.generator).tolist()
            else:
                drawn = shuffled(n, self.generator).tolist()
            yield from drawn[:left]
            left -= len(drawn)


class SubsetRandomSampler(Sampler[int]):
    """These indices, in a new order for each pass.

    >>> sorted(xg.data.SubsetRandomSampler([5, 2]))
    [2, 5]
    """

    def __init__(self, indices: Any, generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return iter(np.asarray(self.indices)[shuffled(len(self), self.generator)].tolist())


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn in proportion to its weight.

    >>> list(xg.data.WeightedRandomSampler([0.0, 3.0], 2))
    [1, 1]
    """

    def __init__(
        self,
        weights: Any,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        self.weights = np.array(weights, float)
        if self.weights.ndim != 1:
            raise ValueError(f"weights has one number a sample, not shape {self.weights.shape}")
        self.num_samples = check_count("num_samples", num_samples)
        self.replacement, self.generator = replacement, generator

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        return iter(multinomial(self.weights, len(self), self.replacement, self.generator).tolist())


class BatchSampler(Sampler[list[Any]]):
    """Another sampler's indices, in lists of `batch_size`.

    >>> list(xg.data.BatchSampler(range(3), 2, drop_last=False))
    [[0, 1], [2]]
    """

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = check_count("batch_size", batch_size), drop_last

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[Any]]:
        for batch in itertools.batched(self.sampler, self.batch_size, strict=False):
            if len(batch) == self.batch_size or not self.drop_last:
                yield list(batch)
