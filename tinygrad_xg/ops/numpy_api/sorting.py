"""Sorting. The gradient of a sorted entry goes back to the place that it came from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import sequences, shapes
from ..op import Array
from .registry import accepts_dim, implements, or_pytorchs
from .selecting import take_along_axis
from .shaping import flatten, flip


class TopK(NamedTuple):
    values: Array
    indices: Array


@implements(np.argsort)
@accepts_dim
def argsort(
    a: Array,
    axis: int | None = -1,
    kind: Any = None,
    *,
    stable: Any = True,
    descending: bool = False,
) -> Array:
    """The indices that sort along an axis. Whatever `kind` and `stable` say, ties keep their order.

    >>> xg.tensor([3, 1, 2]).argsort()
    tensor([1, 2, 0])
    """
    descending = descending or kind is True  # PyTorch has `descending` in this place.
    if axis is None:
        a, axis = flatten(a), 0
    axis = normalize_axis_index(axis, a.ndim)
    if descending:  # Sorting the reversed array, and reversing that, keeps ties in their order.
        return a.shape[axis] - 1 - flip(sequences.argsort(flip(a, axis), axis=axis), axis)
    return sequences.argsort(a, axis=axis)


@implements(np.sort)
@or_pytorchs
def sort(
    a: Array,
    axis: int | None = -1,
    kind: Any = None,
    *,
    stable: Any = True,
    descending: bool = False,
) -> Array:
    """The entries in order along an axis. NaN counts as the largest.

    >>> xg.sort(xg.tensor([3, 1, 2]), descending=True)
    tensor([3, 2, 1])
    """
    return np.copy(take_along_axis(a, argsort(a, axis, kind, descending=descending), axis))


@accepts_dim
def topk(a: Array, k: int, axis: int = -1, largest: bool = True, sorted: bool = True) -> TopK:
    """The `k` largest or smallest entries along an axis, always sorted, and their indices.

    >>> xg.tensor([3, 1, 4]).topk(2)
    TopK(values=tensor([4, 3]), indices=tensor([2, 0]))
    """
    axis = normalize_axis_index(axis, a.ndim)
    if not 0 <= k <= a.shape[axis]:
        raise ValueError(f"k must be from 0 to the axis's length, {a.shape[axis]}, not {k}")
    found = sequences.extremes(a, k=k, axis=axis, largest=largest)
    order = argsort(take_along_axis(a, found, axis), axis, descending=largest)
    indices = take_along_axis(found, order, axis)
    return TopK(take_along_axis(a, indices, axis), indices)


@implements(np.median)
@or_pytorchs
def median(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The middle entry along an axis, or the mean of the middle two.

    >>> xg.median(xg.tensor([1.0, 9.0, 2.0, 4.0]))
    tensor(3.)
    """
    if isinstance(axis, tuple | list):
        raise NotImplementedError("a median is over one axis, or all: reshape first")
    if axis is None:
        return median(flatten(a), 0).reshape((1,) * a.ndim if keepdims else ())
    ordered, axis = sort(a, axis), normalize_axis_index(axis, a.ndim)
    n = a.shape[axis]
    middle = ordered[shapes.along(axis, slice((n - 1) // 2, n // 2 + 1))]
    has_nan = np.isnan(a).any(axis=axis, keepdims=keepdims)
    return np.where(has_nan, np.nan, middle.mean(axis=axis, keepdims=keepdims))
