"""The rounds of k-means: the book's Fig 9.2, which is Lloyd's algorithm."""

from typing import NamedTuple

import numpy as np

from ..ops import Array
from .bounds import Bounds
from .centres import Centres

#: From this many entries in the distances of one round, skipping rows saves more than it costs.
WORTH_SKIPPING = 1 << 22


class Round(NamedTuple):
    """The clusters that a round formed, their means, and the squared error (9.24) of the two."""

    centers: Array
    labels: Array
    inertia: float


class Outcome(NamedTuple):
    """Where a run ended. Each row is labelled with its nearest centre."""

    start: Array
    centers: Array
    labels: Array
    inertia: float
    sizes: Array
    n_iter: int
    converged: bool
    rounds: list[Round]


def lloyd(
    X: Array, weights: Array, start: Array, max_iter: int, tol: float, keep_rounds: bool = False
) -> Outcome:
    """Put each row with its nearest mean, move each mean to its rows, and repeat."""
    clusters, rounds, n_iter, converged = Clusters(X, weights, start), [], 0, False
    small = tol and tol * clusters.variance()
    while n_iter < max_iter and not converged:
        n_iter += 1
        clusters.fill_empty()
        shift = clusters.update_means()
        if keep_rounds:
            rounds.append(Round(clusters.means, clusters.labels.copy(), clusters.inertia()))
        if shift:
            clusters.assign()
        converged = not shift or bool(shift <= small and clusters.sizes.all())
    state = clusters.means, clusters.labels, clusters.inertia(), clusters.sizes.copy()
    return Outcome(start, *state, n_iter, converged, rounds)


class Clusters:
    """A label for each row, and the sums of each cluster, which follow the rows that move."""

    def __init__(self, X: Array, weights: Array, means: Array) -> None:
        self.X, self.weights, self.centres = X, weights, Centres.at(means, X)
        self.bounds = Bounds(X, self.means) if X.size * len(means) >= WORTH_SKIPPING else None
        self._regroup()

    @property
    def means(self) -> Array:
        return self.centres.mu.array

    @property
    def sizes(self) -> Array:
        """The weight of each cluster."""
        return self.totals[:, 0]

    @property
    def sums(self) -> Array:
        return self.totals[:, 2:]

    def assign(self) -> None:
        """Give each row the label of the nearest mean."""
        if self.bounds is None:
            return self._regroup()
        for rows in self.bounds.doubtful(self.means, self.labels):
            if len(rows):
                arrays = [self.X, self.labels, self.weights]
                self.labels[rows], brought, taken = self.centres.transfer.sum(arrays, rows, kept=1)
                self._account(brought, taken)

    def update_means(self) -> float:
        """Move each mean to the middle of its rows. Returns the sum of the squared shifts."""
        old, sizes = self.means, self.sizes[:, None]
        self.centres.mu.array = np.divide(self.sums, sizes, out=old.copy(), where=sizes > 0)
        return float(np.square(self.means - old, dtype=np.float64).sum())

    def fill_empty(self) -> None:
        """Give each empty cluster the row that lies farthest from its own mean."""
        if self.sizes.all():
            return
        counted = self.weights > 0
        errors = np.where(counted, self.centres.errors.map([self.X, self.labels]), -1)
        while not self.sizes.all() and errors[row := errors.argmax()] >= 0:
            fellows = np.flatnonzero((self.labels == self.labels[row]) & counted)
            if np.ptp(errors[fellows]) or (self.X[fellows] != self.X[row]).any():
                taken = self._tally(np.array([row]))
                self.labels[row] = self.sizes.argmin()
                self._account(self._tally(np.array([row])), taken)
                errors[row] = -1
                if self.bounds is not None:
                    self.bounds.forget(row)
            else:  # Copies of one point cannot be split.
                errors[fellows] = -1

    def inertia(self) -> float:
        """The squared error (9.24)."""
        return float(self.centres.inertia.sum([self.X, self.labels, self.weights]))

    def variance(self) -> float:
        """The mean variance of a column: the error of putting all the means in the middle."""
        means, weight = self.means, self.sizes.sum()
        self.centres.mu.array = np.full_like(means, self.sums.sum(axis=0) / weight)
        error, self.centres.mu.array = self.inertia(), means
        return error / weight / self.X.shape[1]

    def _tally(self, rows: Array = None) -> Array:
        return self.centres.tally.sum([self.X, self.labels, self.weights], rows)

    def _regroup(self) -> None:
        self.labels, self.totals = self.centres.regroup.sum([self.X, self.weights], kept=1)
        self.peaks = self.totals[:, :2].copy()

    def _account(self, brought: Array, taken: Array) -> None:
        """Some rows have moved."""
        self.totals += brought - taken
        # When nearly all of a sum has left, what remains is mostly rounding error. Add it up anew.
        self.peaks = np.maximum(self.peaks, self.totals[:, :2])
        worn = (self.totals[:, :2] < self.peaks * 2.0**-16).any(axis=1)
        if worn.any():
            self.totals[worn] = self._tally(np.flatnonzero(worn[self.labels]))[worn]
            self.peaks[worn] = self.totals[worn, :2]
