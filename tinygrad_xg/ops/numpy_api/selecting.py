"""Picking entries: by index, along a diagonal, or in a triangle."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import arithmetic, indexing
from ..op import Array
from .registry import accepts_dim, implements
from .shaping import flatten, moveaxis


def _at(a: Array, *index: Any) -> Array:
    """`a[index]`, which a plain `a` could not do if the index held a stand-in."""
    key, arrays = indexing.split_index(index)
    return indexing.index(a, *arrays, key=key)


def as_indices(indices: Any) -> Array:
    """Indices as an array of integers. Booleans would act as a mask, so they are refused."""
    if not hasattr(indices, "dtype"):
        indices = np.array(indices, None if np.size(indices) else np.intp)
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {indices.dtype}. Use .astype(int).")
    return indices


def grid(a: Array, shape: tuple[int, ...], indices: Array, axis: int) -> list[Array]:
    """The index that has `indices` for one axis, and every position for each of the others."""
    if indices.ndim != a.ndim:
        raise ValueError(f"the indices have {indices.ndim} axes, but need {a.ndim}")
    index = list(np.indices(shape, sparse=True))
    index[normalize_axis_index(axis, a.ndim)] = indices
    return index


@implements(np.take)
@accepts_dim
def take(a: Array, indices: Any, axis: int | None = None) -> Array:
    """The slices at some indices along an axis, or the entries of the flattened array.

    >>> xg.take(xg.tensor([10, 20, 30]), [2, 0])
    tensor([30, 10])
    """
    if axis is None:
        a, axis = flatten(a), 0
    return _at(a, *[slice(None)] * normalize_axis_index(axis, a.ndim), as_indices(indices))


@implements(np.take_along_axis)
@accepts_dim
def take_along_axis(arr: Array, indices: Any, axis: int | None = -1) -> Array:
    """From each row along an axis, the entries that the matching row of `indices` names.

    >>> xg.take_along_axis(xg.tensor([[1, 2], [3, 4]]), [[1], [0]], axis=1).tolist()
    [[2], [3]]
    """
    if axis is None:
        arr, axis = flatten(arr), 0
    return _at(arr, *grid(arr, arr.shape, as_indices(indices), axis))


def gather(a: Array, dim: int, index: Any) -> Array:
    """PyTorch's `take_along_axis`, whose result has the shape of `index`: nothing broadcasts.

    >>> xg.tensor([[1, 2], [3, 4]]).gather(1, [[1], [0]]).tolist()
    [[2], [3]]
    """
    index = as_indices(index)
    return _at(a, *grid(a, index.shape, index, dim))


def _triangle(m: Array, k: int) -> Array:
    """Which entries lie on or below diagonal k. As in NumPy, a vector is a matrix of equal rows."""
    if m.ndim == 0:
        raise ValueError("a tensor with no axes has no triangle")
    return np.tri(m.shape[-2:][0], m.shape[-1], k, bool)


@implements(np.tril)
def tril(m: Array, k: int = 0, *, diagonal: int | None = None) -> Array:
    """Zero each matrix above its diagonal `k`, which PyTorch calls `diagonal`.

    >>> xg.tril(xg.ones(2, 2)).tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """
    return arithmetic.where(_triangle(m, k if diagonal is None else diagonal), m, False)


@implements(np.triu)
def triu(m: Array, k: int = 0, *, diagonal: int | None = None) -> Array:
    """Zero each matrix below its diagonal `k`, which PyTorch calls `diagonal`.

    >>> xg.triu(xg.ones(2, 2), 1).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    return arithmetic.where(_triangle(m, (k if diagonal is None else diagonal) - 1), False, m)


@implements(np.diagonal)
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, **dims: int) -> Array:
    """The entries `a[i, i + offset]` of two axes, as the last axis. `dim1` and `dim2` work too.

    >>> xg.tensor([[1, 2], [3, 4]]).diagonal()
    tensor([1, 4])
    """
    axes = dims.pop("dim1", axis1), dims.pop("dim2", axis2)
    if dims:
        raise TypeError(f"diagonal() takes offset, axis1 and axis2, not {', '.join(dims)}")
    a = moveaxis(a, axes, (-2, -1))
    return flatten(a, -2)[..., _diagonal_places(a.shape[-2], a.shape[-1], offset)]


@implements(np.trace)
def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The sum along a diagonal.

    >>> xg.eye(3).trace()
    tensor(3.)
    """
    return diagonal(a, offset, axis1, axis2).sum(axis=-1)


@implements(np.diag)
def diag(v: Array, k: int = 0, *, diagonal: int | None = None) -> Array:
    """Diagonal `k` of a matrix, or the matrix that has a vector on that diagonal.

    >>> xg.diag(xg.tensor([1, 2])).tolist()
    [[1, 0], [0, 2]]
    """
    k = k if diagonal is None else diagonal
    if v.ndim == 2:
        return np.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not shape {v.shape}")
    n = len(v) + abs(k)
    part = indexing.SparseGradient(v, (_diagonal_places(n, n, k),), ())
    return indexing.add_sparse([part], (n * n,)).reshape(n, n)


def _diagonal_places(rows: int, columns: int, offset: int) -> slice:
    """In a flattened matrix, the entries of a diagonal are evenly spaced."""
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(rows - row, columns - column), 0)
    start, step = row * columns + column, columns + 1
    return slice(start, start + length * step, step)
