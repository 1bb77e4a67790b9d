"""Changing the shape of an array, or the order of its axes."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import reductions, shapes
from ..op import Array
from ..reductions import Axis
from .registry import NUMPY, accepts_dim, as_ints, implements


@implements(np.reshape)
def reshape(a: Array, shape: Any, *more: int) -> Array:
    """The same entries in another shape, of which one length may be -1.

    >>> xg.arange(6).reshape(2, -1).shape
    (2, 3)
    """
    return shapes.reshape(a, shape=as_ints((shape, *more) if more else shape))


def flatten(a: Array, start_dim: int = 0, end_dim: int = -1) -> Array:
    """Merge a run of axes, by default all of them.

    >>> xg.zeros(2, 3, 4).flatten(1).shape
    (2, 12)
    """
    shape = a.shape or (1,)
    start, end = (normalize_axis_index(axis, len(shape)) for axis in (start_dim, end_dim))
    if start > end:
        raise ValueError(f"start_dim, {start_dim}, comes after end_dim, {end_dim}")
    return reshape(a, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


@implements(np.expand_dims)
@accepts_dim
def expand_dims(a: Array, axis: int | tuple[int, ...]) -> Array:
    """Insert axes of length 1.

    >>> xg.zeros(3).unsqueeze(0).shape
    (1, 3)
    """
    return reshape(a, np.expand_dims(np.broadcast_to(0, a.shape), axis).shape)


@implements(np.squeeze)
@accepts_dim
def squeeze(a: Array, axis: Axis = None) -> Array:
    """Remove axes of length 1.

    >>> xg.zeros(3, 1).squeeze(-1).shape
    (3,)
    """
    return reshape(a, np.squeeze(np.broadcast_to(0, a.shape), axis).shape)


@implements(np.transpose)
def permute(a: Array, axes: Any = None, *more: int, dims: Any = None) -> Array:
    """Put the axes in another order, by default the reverse.

    >>> xg.zeros(2, 3, 4).permute(2, 0, 1).shape
    (4, 2, 3)
    """
    axes = axes if dims is None else dims
    order = range(a.ndim)[::-1] if axes is None else as_ints(axes) + more
    return shapes.transpose(a, axes=normalize_axis_tuple(tuple(order), a.ndim))


@implements(np.swapaxes)
def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    """Let two axes change places.

    >>> xg.zeros(2, 3, 4).swapaxes(0, 1).shape
    (3, 2, 4)
    """
    order = list(range(a.ndim))
    axis1, axis2 = normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return shapes.transpose(a, axes=tuple(order))


@implements(np.moveaxis)
def moveaxis(a: Array, source: Any, destination: Any) -> Array:
    """Move some axes, and keep the others in their order.

    >>> xg.moveaxis(xg.zeros(2, 3, 4), 0, -1).shape
    (3, 4, 2)
    """
    labelled = np.broadcast_to(0, tuple(range(a.ndim)))  # An axis's length is its number.
    return shapes.transpose(a, axes=np.moveaxis(labelled, source, destination).shape)


@implements(np.broadcast_to)
def broadcast_to(array: Array, shape: Any) -> Array:
    """Repeat the entries along new axes and along axes of length 1.

    >>> xg.broadcast_to(xg.tensor([1, 2]), (3, 2)).shape
    (3, 2)
    """
    return shapes.broadcast_to(array, shape=as_ints(shape))


def transpose(a: Array, *axes: Any) -> Array:
    """Put the axes in another order, as NumPy does. Two axes out of more are swapped.

    >>> xg.zeros(2, 3, 4).transpose(2, 0, 1).shape
    (4, 2, 3)
    """
    if len(axes) == 2 and a.ndim > 2:
        return swapaxes(a, *axes)
    if len(axes) == 2 and (a.ndim != 2 or axes[0] % 2 == 0):
        raise ValueError(
            f"transpose{axes} swaps two axes in PyTorch, but in NumPy it lists the new order "
            f"of all of them. Write .swapaxes{axes}, or .T for a matrix."
        )
    return permute(a, *axes)


@implements(np.flip)
@accepts_dim
def flip(m: Array, axis: Axis = None, *more: int) -> Array:
    """Reverse the order of the entries along some axes, by default all.

    >>> xg.arange(3).flip(0)
    tensor([2, 1, 0])
    """
    axes = reductions.axes_of(m, None if axis is None else as_ints(axis) + more)
    return m[tuple(slice(None, None, -1) if i in axes else slice(None) for i in range(m.ndim))]


def _copies(a: Array, narrow: list[int], wide: list[int], shape: Any) -> Array:
    """Copy entries by broadcasting, whose gradient is a plain sum."""
    return reshape(np.copy(broadcast_to(reshape(a, narrow), wide)), shape)


@implements(np.tile)
def tile(A: Array, reps: Any, *more: int) -> Array:
    """Lay copies of the whole array side by side: `reps` of them along each of the last axes.

    >>> xg.tensor([1, 2]).tile(2)
    tensor([1, 2, 1, 2])
    """
    reps = as_ints(reps) + more
    pairs = list(itertools.zip_longest(reps[::-1], A.shape[::-1], fillvalue=1))[::-1]
    narrow = [length for _, n in pairs for length in (1, n)]
    return _copies(A, narrow, [*itertools.chain(*pairs)], [times * n for times, n in pairs])


@implements(np.repeat)
@accepts_dim
def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """Repeat each slice along an axis, or each entry: all equally often, or each by its own count.

    >>> xg.repeat(xg.tensor([1, 2]), [3, 1])
    tensor([1, 1, 1, 2])
    """
    if axis is None:
        a, axis = flatten(a), 0
    axis = normalize_axis_index(axis, a.ndim)
    before, n, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if np.ndim(repeats):
        return np.take(a, np.repeat(np.arange(n), np.asarray(repeats)), axis)
    (times,) = as_ints(repeats)
    narrow, wide = ([*before, n, length, *after] for length in (1, times))
    return _copies(a, narrow, wide, (*before, n * times, *after))


def _at_least(ndim: int) -> Callable[..., Array]:
    def widen(*arrays: Array) -> Array:
        wide = [
            x if np.ndim(x) >= ndim else np.expand_dims(x, tuple(range(ndim - np.ndim(x))))
            for x in arrays
        ]
        return wide[0] if len(wide) == 1 else tuple(wide)

    return widen


@implements(np.broadcast_arrays)
def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """The arrays, each broadcast to the shape that they have in common.

    >>> [t.shape for t in xg.broadcast_arrays(xg.zeros(2, 1), xg.zeros(3))]
    [(2, 3), (2, 3)]
    """
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


@implements(np.meshgrid)
def meshgrid(*xi: Array, indexing: str = "xy") -> tuple[Array, ...]:
    """The coordinates of every point of a grid. PyTorch's default is `indexing="ij"`.

    >>> [t.shape for t in xg.meshgrid(xg.arange(2), xg.arange(3))]
    [(3, 2), (3, 2)]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    lines = [
        np.reshape(x, [np.size(x) if i == axis else 1 for i in range(len(xi))])
        for x, axis in zip(xi, axes, strict=True)
    ]
    return tuple(map(np.copy, broadcast_arrays(*lines)))


@implements(np.size)
def _size(a: Array, axis: Axis = None) -> int:
    return reductions.count(a, axis)


NUMPY.update(
    {
        np.shape: lambda a: a.shape,
        np.ndim: lambda a: a.ndim,
        np.ravel: lambda a: flatten(a),
        np.atleast_1d: _at_least(1),
        np.atleast_2d: _at_least(2),
        np.fliplr: lambda m: flip(m, 1),
        np.flipud: lambda m: flip(m, 0),
        np.matrix_transpose: lambda x: swapaxes(x, -1, -2),
    }
)
