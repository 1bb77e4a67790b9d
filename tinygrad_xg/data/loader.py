"""PyTorch's DataLoader: passes over a data set, a batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core import Generator, Tensor, wrap
from .batching import check_count
from .datasets import IterableDataset, batch_of
from .samplers import BatchSampler, RandomSampler, SequentialSampler


def default_collate(batch: Sequence[Any]) -> Any:
    """Join samples into a batch, field by field. Numbers and arrays become tensors; text stays.

    >>> xg.data.default_collate([{"x": 1, "name": "a"}, {"x": 2, "name": "b"}])
    {'x': tensor([1, 2]), 'name': ['a', 'b']}
    """
    first = batch[0]
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, int | float | np.number | np.bool_):
        return Tensor(np.array(batch, float if type(first) is float else None))
    if isinstance(first, Tensor | np.ndarray):
        return _stacked(batch)
    if isinstance(first, Mapping):
        return {key: default_collate([sample[key] for sample in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(
            f"a sample holds a {type(first).__name__}, which cannot go into a batch. Turn it into "
            "an array or a tensor, or give the DataLoader a collate_fn."
        )
    _require_alike("lengths", [len(sample) for sample in batch])
    return _like(first, [default_collate(field) for field in zip(*batch, strict=True)])


def _stacked(batch: Sequence[Any]) -> Any:
    _require_alike("shapes", [np.shape(x) if not isinstance(x, Tensor) else x.shape for x in batch])
    constant = all(isinstance(x, Tensor) and not x.requires_grad for x in batch)
    if constant and len({x.dtype for x in batch}) == 1:  # An op of so many inputs would be slow.
        return wrap(np.stack([x.array for x in batch]))
    stacked = np.stack(batch)
    return stacked if isinstance(stacked, Tensor) else Tensor(stacked)


def _require_alike(what: str, sizes: list[Any]) -> None:
    if odd := [size for size in sizes if size != sizes[0]]:
        raise ValueError(
            f"samples of {what} {sizes[0]} and {odd[0]} cannot be stacked. Give the DataLoader a "
            "collate_fn that pads them, as nn.utils.rnn.pad_sequence does."
        )


def _like(sample: Any, fields: list[Any]) -> Any:
    """A named tuple keeps its names. Other sequences become lists."""
    return type(sample)(*fields) if hasattr(sample, "_fields") else fields


def _converted(sample: Any) -> Any:
    """One sample, with tensors for its arrays."""
    if isinstance(sample, np.ndarray | np.generic) and sample.dtype.kind in "biuf":
        return Tensor(sample)
    if isinstance(sample, Mapping):
        return {key: _converted(x) for key, x in sample.items()}
    if isinstance(sample, tuple | list):
        return _like(sample, [_converted(x) for x in sample])
    return sample


class DataLoader[T]:
    """Each `for` loop over it is one pass over a data set, in batches of tensors.

    Data held in tensors is taken a batch at a time, and other data a sample at a time. All of it is
    read in this process, in order, so the options for workers and pinned memory change nothing.

    >>> melons = xg.data.TensorDataset(*xg.data.watermelon())
    >>> [len(y) for X, y in xg.data.DataLoader(melons, batch_size=8, shuffle=True)]
    [8, 8, 1]
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Any = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        stream = isinstance(dataset, IterableDataset)
        orders = bool(shuffle) + (sampler is not None) + (batch_sampler is not None)
        if orders > 1:
            raise ValueError("shuffle, sampler and batch_sampler each set the order: pass only one")
        if stream and orders:
            raise ValueError("an IterableDataset sets its own order: pass no shuffle or sampler")
        if batch_sampler is not None and (batch_size != 1 or drop_last):
            raise ValueError("a batch_sampler makes the batches: pass no batch_size or drop_last")
        if batch_size is None and drop_last:
            raise ValueError("batch_size=None makes no batches, so there is no last one to drop")
        check_count("num_workers", num_workers, 0)
        if (num_workers and worker_init_fn is not None) or (stream and num_workers > 1):
            raise NotImplementedError(
                "there are no worker processes, to run worker_init_fn or to each read an "
                "IterableDataset. Pass num_workers=0."
            )

        if sampler is None and not stream:
            sampler = (
                RandomSampler(dataset, generator=generator)
                if shuffle
                else SequentialSampler(dataset)
            )
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:  # A stream gives samples where a sampler gives indices.
            batch_sampler = BatchSampler(dataset if stream else sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = _converted if batch_sampler is None else default_collate
        vars(self).update(
            dataset=dataset, batch_size=batch_size, sampler=sampler, batch_sampler=batch_sampler,
            drop_last=drop_last,
        )  # fmt: skip
        self.collate_fn, self.generator = collate_fn, generator
        self.num_workers, self.pin_memory = num_workers, pin_memory

    dataset: Any
    batch_size: int | None
    sampler: Any
    batch_sampler: Any
    drop_last: bool

    def __setattr__(self, name: str, value: Any) -> None:
        if name in DataLoader.__annotations__ and name in vars(self):  # It would have no effect.
            raise ValueError(f"a DataLoader's {name} is fixed: make a new DataLoader")
        super().__setattr__(name, value)

    def _source(self) -> Any:
        """What gives an item for each batch."""
        return next(x for x in (self.batch_sampler, self.sampler, self.dataset) if x is not None)

    def __len__(self) -> int:
        return len(self._source())

    def __iter__(self) -> Iterator[Any]:
        stream = isinstance(self.dataset, IterableDataset)
        return map(self.collate_fn if stream else self._fetch, self._source())

    def _fetch(self, indices: Any) -> Any:
        dataset = self.dataset
        if self.batch_sampler is None:
            return self.collate_fn(dataset[indices])
        if hasattr(dataset, "__getitems__"):
            return self.collate_fn(dataset.__getitems__(indices))
        batch = batch_of(dataset, indices) if self.collate_fn is default_collate else None
        return self.collate_fn([dataset[i] for i in indices]) if batch is None else batch
