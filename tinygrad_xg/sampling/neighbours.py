"""SMOTE's neighbours, among rows that may be sparse or have categories."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ..distance import nearest
from ..distance.neighbours import safe_unit
from ..ops import Array

#: A table stays sparse for the search if it stores less than this share of its entries.
_SPARSE = 0.05
#: So many distances between sparse rows exist at a time.
_BLOCK = 1 << 19


def neighbours_of(numbers: Any, categories: list[Array], k: int) -> Array:
    """For each row, the `k` nearest others, nearest first. `categories` has codes from 0 upwards.

    As in the paper, a category that differs counts as much as the numbers' median deviation.
    """
    points = _with_one_hot(numbers, categories) if categories else numbers
    if sparse.issparse(points):
        used = np.bincount(np.r_[points.indices, 0])  # Empty columns change no distance.
        points = points[:, np.flatnonzero(used)]
        if 0 < points.nnz < _SPARSE * math.prod(points.shape):
            return _by_products(points.astype(float), k)
        points = points.toarray()
    return nearest(points, k=k)[1]


def _with_one_hot(numbers: Array, categories: list[Array]) -> Any:
    deviations = numbers.std(axis=0, dtype=float)
    unit = np.median(deviations[deviations > 0]) if deviations.any() else 1
    rows = np.arange(len(numbers))
    marks = np.full(len(rows), unit / np.sqrt(2))  # Two one-hot rows differ in two places.
    one_hot = [sparse.csr_array((marks, (rows, codes))) for codes in categories]
    return sparse.hstack([sparse.csr_array(numbers), *one_hot], format="csr")


def _by_products(points: Any, k: int) -> Array:
    """|a - b|² = |a|² + |b|² - 2 a·b, where the product need only visit what is stored."""
    points.sum_duplicates()
    # Large terms would cancel, so a column that is never 0 is moved until it is.
    low, high = points.min(axis=0).toarray().ravel(), points.max(axis=0).toarray().ravel()
    points.data -= np.clip(0, low, high)[points.indices]
    points.data /= safe_unit(float, points.data)
    count, lengths, others = points.shape[0], (points * points).sum(axis=1), points.T.tocsr()
    found, step = [], _BLOCK // count + 1
    for first in range(0, count, step):
        ranks = lengths - 2 * (points[first : first + step] @ others).toarray()  # all but |a|²
        np.fill_diagonal(ranks[:, first:], np.inf)
        near = ranks.argpartition(k - 1, axis=1)[:, :k]
        order = np.take_along_axis(ranks, near, axis=1).argsort(axis=1, kind="stable")
        found.append(np.take_along_axis(near, order, axis=1))
    return np.concatenate(found)
