"""Batches of sequences that differ in length."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core import Tensor, wrap
from ..inputs import as_tensor, one_of
from ..padding import border

__all__ = [
    "PackedSequence", "pack_padded_sequence", "pack_sequence", "pad_packed_sequence",
    "pad_sequence",
]  # fmt: skip


class PackedSequence(NamedTuple):
    """Sequences with no padding: all their first steps, longest first, then all second steps...

    A recurrent layer takes one, and stops each sequence at its own end.

    >>> packed = nn.utils.rnn.pack_sequence([[1, 2, 3], [4]])
    >>> packed.data, packed.batch_sizes
    (tensor([1, 4, 2, 3]), tensor([2, 1, 1]))
    """

    data: Tensor
    #: How many sequences reach each time step.
    batch_sizes: Tensor
    #: The sequences' places in the batch, from the longest to the shortest, and the inverse order.
    sorted_indices: Tensor | None = None
    unsorted_indices: Tensor | None = None

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """With `data` cast, as by `Tensor.to`."""
        return self._replace(data=self.data.to(*args, **kwargs))


class Places:
    """Where each row of a packed sequence stands in a padded batch of shape (time, batch)."""

    def __init__(self, batch_sizes: Any, sorted_indices: Any) -> None:
        sizes = np.asarray(batch_sizes)
        self.times, ranks = np.nonzero(np.arange(sizes[0]) < sizes[:, None])
        self.columns = ranks if sorted_indices is None else np.asarray(sorted_indices)[ranks]
        #: For each time and sequence, its row, or -1 after its end.
        self.rows = np.full((len(sizes), sizes[0]), -1)
        self.rows[self.times, self.columns] = np.arange(len(ranks))

    def pack(self, padded: Tensor) -> Tensor:
        return padded[self.times, self.columns]

    def pad(self, data: Tensor, value: float = 0) -> Tensor:
        if len(data) != len(self.times):
            raise ValueError(f"batch_sizes adds up to {len(self.times)}, not to {len(data)} rows")
        filler = wrap(np.full((1, *data.shape[1:]), value, data.dtype))
        rows: Any = np.concatenate([data, filler])
        return rows[self.rows]


def pad_sequence(
    sequences: Sequence[Any],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences as (time, batch, ...), after making each as long as the longest.

    >>> nn.utils.rnn.pad_sequence([[1, 2], [3]], batch_first=True).tolist()
    [[1, 2], [3, 0]]
    """
    order = 1 if one_of("padding_side", padding_side, "right", "left") == "right" else -1
    parts = [as_tensor(x) for x in sequences]
    if len({x.shape[1:] for x in parts}) != 1 or not all(x.ndim for x in parts):
        shapes = [x.shape for x in parts]
        raise ValueError(f"pass sequences that differ only in length, not shapes {shapes}")
    lengths = np.array([len(x) for x in parts])[:, None]
    filler = wrap(np.full((1, *parts[0].shape[1:]), padding_value, parts[0].dtype))
    joined: Any = np.concatenate([*parts, filler])
    present = np.arange(lengths.max())[::order] < lengths
    rows = np.where(present, present.cumsum().reshape(present.shape) - 1, -1)
    return joined[rows if batch_first else rows.T].to(parts[0].dtype)


def pack_padded_sequence(
    input: Any, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Leave out the padding of a batch. With `enforce_sorted=False`, any order of lengths will do.

    >>> nn.utils.rnn.pack_padded_sequence([[1, 2], [3, 0]], [2, 1], batch_first=True).data
    tensor([1, 3, 2])
    """
    x, lengths = as_tensor(input), np.asarray(lengths)
    x = x.swapaxes(0, 1) if batch_first and x.ndim > 1 else x
    if x.ndim < 2 or lengths.shape != x.shape[1:2] or not lengths.size:
        axes = "batch, time" if batch_first else "time, batch"
        raise ValueError(
            f"pass a batch of shape ({axes}, ...) and a length for each sequence, "
            f"not shapes {np.shape(input)} and {lengths.shape}"
        )
    if ((lengths < 1) | (lengths > len(x)) | (lengths % 1 != 0)).any():
        raise ValueError(f"each length is a whole number from 1 to {len(x)}, unlike {lengths}")
    lengths = lengths.astype(np.int64)
    if enforce_sorted and (np.diff(lengths) > 0).any():
        raise ValueError(
            "the lengths do not go down. Sort the batch, or pass enforce_sorted=False."
        )
    order = np.argsort(-lengths, kind="stable")
    sizes = (np.arange(lengths.max())[:, None] < lengths).sum(axis=1)
    orders = () if enforce_sorted else (wrap(order), wrap(np.argsort(order)))
    return PackedSequence(Places(sizes, order).pack(x), wrap(sizes), *orders)


def pack_sequence(sequences: Sequence[Any], enforce_sorted: bool = True) -> PackedSequence:
    """`pad_sequence`, and then `pack_padded_sequence`.

    >>> nn.utils.rnn.pack_sequence([[4], [1, 2]], enforce_sorted=False).data
    tensor([1, 4, 2])
    """
    lengths = [len(x) for x in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The inverse of `pack_padded_sequence`: the padded batch, and the lengths.

    >>> nn.utils.rnn.pad_packed_sequence(nn.utils.rnn.pack_sequence([[1, 2], [3]]))[1]
    tensor([2, 1])
    """
    if not isinstance(sequence, PackedSequence):
        raise TypeError(f"pass a PackedSequence, not a {type(sequence).__name__}")
    places = Places(sequence.batch_sizes, sequence.sorted_indices)
    longest = len(places.rows)
    if total_length is not None and total_length < longest:
        raise ValueError(f"total_length={total_length} is below the longest length, {longest}")
    x = places.pad(sequence.data, padding_value)
    extra = [(0, (total_length or longest) - longest)] + [(0, 0)] * (x.ndim - 1)
    x = border(x, extra, value=x.dtype.type(padding_value).item())
    return x.swapaxes(0, 1) if batch_first else x, wrap((places.rows >= 0).sum(axis=0))
