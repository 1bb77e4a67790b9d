"""The synthetic minority oversampling technique of Chawla, Bowyer, Hall and Kegelmeyer (2002)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..estimator import require_count
from ..ops import Array
from .base import Plan, Sampler
from .columns import Columns
from .neighbours import neighbours_of

#: A column with more categories than this within one class is taken for names, and refused.
MOST_CATEGORIES = 1000
#: New rows are made this many entries at a time, which stay in the processor's cache.
_BLOCK = 1 << 15


@dataclass(eq=False, repr=False, kw_only=True)
class SMOTE(Sampler):
    """Add rows that lie between a row of a smaller class and one of its nearest neighbours there.

    sampling_strategy     "auto" grows every class to the size of the largest. Also "minority", the
                          ratio of the minority to the majority, or a dict of class sizes
    k_neighbors           how many neighbours a row has to choose from
    categorical_features  the positions, the names or a mask of the columns that are not to be
                          interpolated. "auto" takes those that do not hold numbers

    The new rows follow the original ones, and numbers come back as floats.

    >>> X, y = [[0, 0], [4, 8], [9, 9], [9, 8], [8, 9]], ["rare"] * 2 + ["common"] * 3
    >>> X, y = xg.sampling.SMOTE(k_neighbors=1).fit_resample(X, y)
    >>> y[-1], X[-1][1] == 2 * X[-1][0]
    ('rare', True)
    """

    adds, copies = True, False

    k_neighbors: int = 5
    categorical_features: Any = "auto"

    def _table(self, X: Any) -> Columns:
        require_count("k_neighbors", self.k_neighbors)
        return Columns(super()._table(X), self.categorical_features)

    def _plan(self, X: Columns, y: Any) -> Plan:
        return super()._plan(X.numbers, y)

    def _resample(self, X: Columns, plan: Plan, rng: np.random.Generator) -> tuple[Any, Array]:
        old = np.arange(X.numbers.shape[0])
        starts, ends, donors = [old[:0]], [old[:0]], [np.zeros((0, len(X.categories)), int)]
        for label, rows, size in plan:
            if size == len(rows):
                continue
            self._require_neighbours(label, len(rows))
            categories = _renumbered(X.categories, rows, label)
            neighbours = neighbours_of(X.numbers[rows], categories, self.k_neighbors)
            # As in the paper, the rows take turns, so none starts two more new rows than another.
            start = np.resize(rng.permutation(len(rows)), size - len(rows))
            starts.append(rows[start])
            ends.append(rows[neighbours[start, rng.integers(self.k_neighbors, size=len(start))]])
            donors.append(rows[_most_typical(categories, neighbours)[start]])

        start, end = np.concatenate(starts), np.concatenate(ends)
        # One gap for all the columns of a row keeps it on the line between its two parents.
        gap = rng.random((len(start), 1)).astype(X.numbers.dtype)
        numbers = _extended(X.numbers, start, end, gap)
        return X.joined(numbers, np.concatenate(donors)), np.concatenate([old, start])

    def _require_neighbours(self, label: Any, count: int) -> None:
        if count == 1:
            raise ValueError(
                f"class {label!r} has 1 row, and SMOTE needs 2 to interpolate between. "
                "Use RandomOverSampler, or leave the class out of sampling_strategy."
            )
        if count <= self.k_neighbors:
            raise ValueError(
                f"class {label!r} has {count} rows, too few for k_neighbors={self.k_neighbors}. "
                f"Set k_neighbors={count - 1} or less, or use RandomOverSampler."
            )


def _extended(x: Any, start: Array, end: Array, gap: Array) -> Any:
    """The rows of `x`, and after them a new one between each start and its end."""

    def between(part: slice) -> Any:
        origin = x[start[part]]
        return origin + (x[end[part]] - origin) * gap[part]

    if sparse.issparse(x):
        return sparse.vstack([x, between(slice(None))], format="csr")
    whole = np.empty((len(x) + len(start), x.shape[1]), x.dtype)
    step = _BLOCK // (x.shape[1] + 1) + 1
    whole[: len(x)] = x
    for first in range(0, len(start), step):
        whole[len(x) + first :][:step] = between(slice(first, first + step))
    return whole


def _renumbered(categories: dict[Any, Array], rows: Array, label: Any) -> list[Array]:
    """Each categorical column for the rows of one class, with its codes counting from 0."""
    columns = [np.unique(codes[rows], return_inverse=True)[1] for codes in categories.values()]
    for name, codes in zip(categories, columns, strict=True):
        if codes.max() >= MOST_CATEGORIES:
            raise ValueError(
                f"column {name!r} has {codes.max() + 1:,} different values in class {label!r}, and "
                f"SMOTE takes {MOST_CATEGORIES:,} categories. Drop it, or turn it into numbers."
            )
    return columns


def _most_typical(categories: list[Array], neighbours: Array) -> Array:
    """For each row and column, the nearest of the neighbours that have the commonest category."""
    each = np.arange(len(neighbours))[:, None]
    chosen = np.empty((len(neighbours), len(categories)), int)
    for j, codes in enumerate(categories):
        ballots = each * (codes.max() + 1) + codes[neighbours]
        votes = np.bincount(ballots.ravel())[ballots]
        chosen[:, j] = neighbours[each[:, 0], votes.argmax(axis=1)]
    return chosen
