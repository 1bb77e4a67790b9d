"""Common PyTorch functions whose names NumPy does not use, so they keep PyTorch's meaning."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import indexing, matrices, products, shapes
from ..op import Array
from ..reductions import Axis
from .linalg import vector_norm
from .registry import accepts_dim, as_ints
from .selecting import as_indices, grid, take, take_along_axis
from .shaping import repeat, reshape


@accepts_dim
def norm(a: Array, p: Any = 2, axis: Axis = None, keepdims: bool = False) -> Array:
    """The p-norm of all the entries, or along some axes. At a zero vector the gradient is 0.

    >>> xg.tensor([[3.0, 4.0], [0.0, 0.0]]).norm(dim=1)
    tensor([5., 0.])
    """
    return vector_norm(a, axis=axis, keepdims=keepdims, ord=2 if p in ("fro", None) else p)


def logdet(a: Array) -> Array:
    """The logarithm of the determinant, or NaN where that is negative.

    >>> xg.logdet(xg.eye(2))
    tensor(0.)
    """
    return np.where(matrices.det_sign(a) < 0, np.nan, matrices.log_abs_det(a))


def rsqrt(x: Array) -> Array:
    """One over the square root of each entry.

    >>> xg.tensor([4.0]).rsqrt()
    tensor([0.5])
    """
    return 1 / np.sqrt(x)


def take_along_dim(a: Array, indices: Any, dim: int | None = None) -> Array:
    """PyTorch's spelling of `take_along_axis`, which without `dim` flattens both arguments.

    >>> xg.take_along_dim(xg.tensor([[1, 2], [3, 4]]), [[1], [0]], dim=1).tolist()
    [[2], [3]]
    """
    return take_along_axis(a, np.ravel(indices) if dim is None else indices, dim)


def mm(a: Array, b: Array) -> Array:
    """`a @ b` for two matrices.

    >>> xg.mm(xg.ones(2, 3), xg.ones(3, 4)).shape
    (2, 4)
    """
    if not np.ndim(a) == np.ndim(b) == 2:
        raise ValueError(
            f"mm takes two matrices, not shapes {np.shape(a)} and {np.shape(b)}. Use @."
        )
    return products.matmul(a, b)


def bmm(a: Array, b: Array) -> Array:
    """`a @ b` for two batches with the same number of matrices.

    >>> xg.bmm(xg.ones(5, 2, 3), xg.ones(5, 3, 4)).shape
    (5, 2, 4)
    """
    if not (np.ndim(a) == np.ndim(b) == 3 and len(a) == len(b)):
        raise ValueError(
            f"bmm takes two equal batches of matrices, not shapes {np.shape(a)} and {np.shape(b)}. "
            "Use @."
        )
    return products.matmul(a, b)


def narrow(a: Array, dim: int, start: int, length: int) -> Array:
    """`length` slices along an axis, from `start` on.

    >>> xg.arange(5).narrow(0, 1, 2)
    tensor([1, 2])
    """
    axis = normalize_axis_index(dim, a.ndim)
    first = start + a.shape[axis] if start < 0 else start
    if not 0 <= first <= first + length <= a.shape[axis]:
        raise IndexError(
            f"an axis of length {a.shape[axis]} has no {length} slices from {start} on"
        )
    return a[shapes.along(axis, slice(first, first + length))]


def unflatten(a: Array, dim: int, sizes: Sequence[int]) -> Array:
    """Split one axis into several, of which one length may be -1.

    >>> xg.zeros(2, 12).unflatten(1, (3, -1)).shape
    (2, 3, 4)
    """
    axis = normalize_axis_index(dim, a.ndim)
    try:
        lengths = np.broadcast_to(0, a.shape[axis]).reshape(as_ints(sizes)).shape
    except ValueError:
        raise ValueError(f"axis {axis} of {a.shape} does not split into {sizes}") from None
    return reshape(a, a.shape[:axis] + lengths + a.shape[axis + 1 :])


@accepts_dim
def repeat_interleave(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """PyTorch's spelling of NumPy's `repeat`.

    >>> xg.tensor([1, 2]).repeat_interleave(2)
    tensor([1, 1, 2, 2])
    """
    return repeat(a, repeats, axis)


def index_select(a: Array, dim: int, index: Any) -> Array:
    """PyTorch's spelling of `take` along an axis.

    >>> xg.tensor([10, 20, 30]).index_select(0, [2, 0])
    tensor([30, 10])
    """
    return take(a, as_indices(index).reshape(-1), dim)


def _scattered(a: Array, dim: int, index: Any, src: Array) -> indexing.SparseGradient:
    index = as_indices(index)
    key, arrays = indexing.split_index(tuple(grid(a, index.shape, index, dim)))
    if np.ndim(src):  # It may be larger than the index, and then its corner is used.
        if src.ndim != index.ndim or any(map(int.__lt__, src.shape, index.shape, strict=False)):
            raise ValueError(f"values of shape {src.shape} do not cover indices of {index.shape}")
        src = src[tuple(map(slice, index.shape))]
    return indexing.SparseGradient(src, key, arrays)


def scatter(a: Array, dim: int, index: Any, src: Array) -> Array:
    """The opposite of `gather`: a copy of `a` with `src` written at the indices.

    >>> xg.zeros(2, 2).scatter(1, [[1], [0]], 1.0).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    values, key, arrays = _scattered(a, dim, index, src)
    return indexing.put(a, values, *arrays, key=key)


def scatter_add(a: Array, dim: int, index: Any, src: Array) -> Array:
    """A copy of `a` with `src` added at the indices. Each use of an index counts.

    >>> xg.zeros(2).scatter_add(0, [1, 1], xg.tensor([2.0, 3.0]))
    tensor([0., 5.])
    """
    return (a + indexing.add_sparse([_scattered(a, dim, index, src)], a.shape)).astype(a.dtype)
