"""PyTorch's meaning of the names that NumPy has too. Calls with `dim=` or `keepdim=` come here."""

from typing import Any, NamedTuple

import numpy as np

from ..op import Array
from . import joining, reducing, sorting
from .selecting import take, take_along_axis


class Selection(NamedTuple):
    """Some entries, and where along the axis they stood."""

    values: Array
    indices: Array


def _selection(a: Array, indices: Array, dim: int, keepdim: bool) -> Selection:
    parts = take_along_axis(a, indices, dim), indices
    return Selection(*[x if keepdim else x.squeeze(dim) for x in parts])


def max(a: Array, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return reducing.max(a, keepdims=keepdim)
    return _selection(a, reducing.argmax(a, dim, keepdims=True), dim, keepdim)


def min(a: Array, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return reducing.min(a, keepdims=keepdim)
    return _selection(a, reducing.argmin(a, dim, keepdims=True), dim, keepdim)


def sort(a: Array, dim: int = -1, descending: bool = False, stable: bool = True) -> Selection:
    return _selection(a, sorting.argsort(a, dim, descending=descending), dim, True)


def median(a: Array, dim: int = -1, keepdim: bool = False) -> Selection:
    """The lower of two middle entries, or the first NaN."""
    middle, nans = take(sorting.argsort(a, dim), [(a.shape[dim] - 1) // 2], dim), np.isnan(a)
    indices = np.where(nans.any(dim, keepdims=True), nans.argmax(dim, keepdims=True), middle)
    return _selection(a, indices, dim, keepdim)


def _dividing_by_n_less_one(function: Any) -> Any:
    def spread(
        a: Array,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        correction: Any = None,
    ) -> Array:
        ddof = int(unbiased) if correction is None else correction
        return function(a, dim, ddof=ddof, keepdims=keepdim)

    return spread


var, std = map(_dividing_by_n_less_one, (reducing.var, reducing.std))
split = joining.split_by_size
