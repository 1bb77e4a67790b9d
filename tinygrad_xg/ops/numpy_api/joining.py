"""Joining arrays, padding them and cutting them apart."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import shapes, windows
from ..op import Array
from .registry import accepts_dim, as_ints, implements, or_pytorchs
from .selecting import take

#: Each call of a rule is handed all the inputs, so more parts than this are joined in groups.
_MANY = 512


def _groups(arrays: Sequence[Array]) -> list[list[Array]]:
    parts = list(arrays)
    return [parts[start : start + _MANY] for start in range(0, len(parts), _MANY)]


def _typed(arrays: Sequence[Array]) -> list[Array]:
    """Give the numbers among some arrays the arrays' dtype, so that they widen nothing."""
    numbers = [x for x in arrays if np.isscalar(x)]
    if not numbers:
        return list(arrays)
    dtypes = [x.dtype for x in arrays if hasattr(x, "dtype") and not np.isscalar(x)]
    dtype = np.result_type(*dtypes, *[np.asarray(x).item() for x in numbers])
    like = next((x for x in arrays if hasattr(x, "_wrap")), None)
    wrap = np.asarray if like is None else like._wrap
    return [wrap(np.array(x, dtype)) if np.isscalar(x) else x for x in arrays]


@implements(np.concatenate)
@accepts_dim
def concatenate(arrays: Sequence[Array], axis: int | None = 0) -> Array:
    """Join arrays along an axis that they have.

    >>> xg.concatenate([xg.tensor([1]), xg.tensor([2, 3])])
    tensor([1, 2, 3])
    """
    if axis is None:
        arrays, axis = [np.ravel(x) for x in _typed(arrays)], 0
    if not len(arrays):
        raise ValueError("need at least one array to concatenate")
    if any(np.ndim(x) != np.ndim(arrays[0]) for x in arrays):
        raise ValueError(f"shapes {[np.shape(x) for x in arrays]} differ in their number of axes")
    axis = normalize_axis_index(axis, np.ndim(arrays[0]))
    if len(arrays) > _MANY:
        return concatenate([concatenate(group, axis) for group in _groups(arrays)], axis)
    edges = (0, *itertools.accumulate(np.shape(x)[axis] for x in arrays))
    return shapes.concatenate(*arrays, axis=axis, edges=edges)


@implements(np.stack)
@accepts_dim
def stack(arrays: Sequence[Array], axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis.

    >>> xg.stack([xg.zeros(3), xg.ones(3)], axis=1).shape
    (3, 2)
    """
    if not len(arrays):
        raise ValueError("need at least one array to stack")
    arrays = _typed(arrays)
    axis = normalize_axis_index(axis, np.ndim(arrays[0]) + 1)
    if len(arrays) > _MANY:
        return concatenate([stack(group, axis) for group in _groups(arrays)], axis)
    return shapes.stack(*arrays, axis=axis)


@implements(np.vstack)
def vstack(tup: Sequence[Array]) -> Array:
    """Join arrays one below the other. A vector is a row.

    >>> xg.vstack([xg.zeros(3), xg.ones(2, 3)]).shape
    (3, 3)
    """
    return concatenate([np.atleast_2d(x) for x in _typed(tup)])


@implements(np.hstack)
def hstack(tup: Sequence[Array]) -> Array:
    """Join arrays side by side. Vectors are joined end to end.

    >>> xg.hstack([xg.zeros(2, 1), xg.ones(2, 3)]).shape
    (2, 4)
    """
    arrays = [np.atleast_1d(x) for x in _typed(tup)]
    return concatenate(arrays, 1 if arrays and arrays[0].ndim > 1 else 0)


@implements(np.column_stack)
def column_stack(tup: Sequence[Array]) -> Array:
    """Join arrays side by side. A vector is a column.

    >>> xg.column_stack([xg.zeros(3), xg.ones(3)]).shape
    (3, 2)
    """
    return concatenate([x if np.ndim(x) > 1 else np.atleast_2d(x).T for x in _typed(tup)], 1)


@implements(np.append)
def _append(arr: Array, values: Array, axis: int | None = None) -> Array:
    return concatenate([arr, values], axis)


@implements(np.roll)
@accepts_dim
def roll(a: Array, shift: Any = None, axis: Any = None, *, shifts: Any = None) -> Array:
    """Move the entries along some axes. Those that leave at the end come in at the start.

    >>> xg.arange(4).roll(1)
    tensor([3, 0, 1, 2])
    """
    steps = as_ints(shift if shifts is None else shifts)
    if axis is None:
        return roll(np.ravel(a), steps, 0).reshape(a.shape)
    for step, along in np.broadcast(steps, as_ints(axis)):
        length = a.shape[normalize_axis_index(along, a.ndim)]
        a = concatenate(_cut(a, [0, -step % (length or 1), length], along)[::-1], along)
    return a


def _cut(a: Array, edges: Sequence[int], axis: int) -> list[Array]:
    axis = normalize_axis_index(axis, a.ndim)
    return [a[shapes.along(axis, slice(*ends))] for ends in itertools.pairwise(edges)]


@implements(np.array_split)
@accepts_dim
def array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Cut at some indices, or into a number of parts whose lengths differ by at most 1.

    >>> xg.array_split(xg.arange(3), 2)
    [tensor([0, 1]), tensor([2])]
    """
    length = ary.shape[normalize_axis_index(axis, ary.ndim)]
    if np.ndim(indices_or_sections):
        return _cut(ary, [0, *indices_or_sections, length], axis)
    lengths = map(len, np.array_split(np.broadcast_to(0, length), int(indices_or_sections)))
    return _cut(ary, [0, *itertools.accumulate(lengths)], axis)


@implements(np.split)
@or_pytorchs
def split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Cut at some indices, or into a number of equal parts.

    >>> xg.split(xg.arange(4), 2)
    [tensor([0, 1]), tensor([2, 3])]
    """
    parts = array_split(ary, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError(
            f"an axis of length {ary.shape[axis]} does not split into {len(parts)} equal parts. "
            "array_split allows unequal ones."
        )
    return parts


@accepts_dim
def split_by_size(a: Array, size: int | Sequence[int], axis: int = 0) -> tuple[Array, ...]:
    """Cut into parts of one length, of which the last may be shorter, or of the listed lengths.

    >>> xg.arange(4).split(3)
    (tensor([0, 1, 2]), tensor([3]))
    """
    length = a.shape[normalize_axis_index(axis, a.ndim)]
    if isinstance(size, Sequence):
        if sum(size) != length or min(size, default=0) < 0:
            raise ValueError(f"the lengths {size} do not divide up an axis of length {length}")
        return tuple(_cut(a, [0, *itertools.accumulate(size)], axis))
    if length and size < 1:
        raise ValueError(f"each part needs a length of at least 1, not {size}")
    return tuple(_cut(a, [*(range(0, length, size) if length else [0]), length], axis))


@accepts_dim
def chunk(a: Array, chunks: int, axis: int = 0) -> tuple[Array, ...]:
    """Cut into at most `chunks` parts of one length, of which the last may be shorter.

    >>> xg.arange(4).chunk(2)
    (tensor([0, 1]), tensor([2, 3]))
    """
    if chunks < 1:
        raise ValueError(f"chunks must be at least 1, not {chunks}")
    length = a.shape[normalize_axis_index(axis, a.ndim)]
    return split_by_size(a, -(-length // chunks) or [0] * chunks, axis)


@implements(np.unstack)
@accepts_dim
def unstack(x: Array, axis: int = 0) -> tuple[Array, ...]:
    """The slices along an axis, without that axis. PyTorch calls it `unbind`.

    >>> xg.tensor([[1, 2], [3, 4]]).unbind(1)
    (tensor([1, 3]), tensor([2, 4]))
    """
    axis = normalize_axis_index(axis, x.ndim)
    return tuple(x[shapes.along(axis, i)] for i in range(x.shape[axis]))


@implements(np.pad)
def pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """Add a border: one width, one pair (before, after), or a pair for each axis from the first.

    `mode` is "constant", "edge", "reflect", "symmetric" or "wrap".

    >>> xg.pad(xg.tensor([1, 2, 3]), (2, 1), mode="reflect")
    tensor([3, 2, 1, 2, 3, 2])
    """
    if mode not in (modes := ("constant", "edge", "reflect", "symmetric", "wrap")):
        raise NotImplementedError(f"mode must be one of {modes}, not {mode!r}")
    widths = _pairs(pad_width, array.ndim, "pad_width")
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise ValueError(f"pad_width must hold whole numbers, none negative, not {pad_width}")
    values = _pairs(constant_values, array.ndim, "constant_values")
    if mode != "constant" and values.any():
        raise ValueError(f"constant_values has no use in mode {mode!r}")
    if not widths.any():
        return np.copy(array)
    if mode == "constant" and len(np.unique(values)) == 1:
        return windows.surround(array, widths.tolist(), values.item(0))

    for axis, (before, after) in enumerate(widths.tolist()):
        if mode == "constant":
            slab = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
            sides = zip(values[axis], (before, after), strict=True)
            left, right = (np.full(slab, value, array.dtype).repeat(n, axis) for value, n in sides)
        else:  # Padding the positions tells where each entry of the border comes from.
            places = np.pad(np.arange(array.shape[axis]), (before, after), mode)  # type: ignore[call-overload]
            left, right = (
                take(array, p, axis) for p in np.split(places, [before, len(places) - after])[::2]
            )
        if before or after:
            array = concatenate([left, array, right], axis)
    return array


def _pairs(values: Any, ndim: int, name: str) -> Array:
    if np.shape(values) in ((), (1,), (2,), (1, 1), (1, 2), (ndim, 1), (ndim, 2)):
        return np.broadcast_to(values, (max(ndim, 1), 2))[:ndim]
    raise ValueError(
        f"{name} needs a pair (before, after) for each of the {ndim} axes, not {values}. "
        "PyTorch's flat list, which starts at the last axis, is for nn.functional.pad."
    )
