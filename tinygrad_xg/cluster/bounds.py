"""Which rows a round of k-means may skip, after Hamerly and Elkan.

A row's *margin* is how much nearer it is to its own centre than to a rival. By the triangle
inequality, the margin shrinks by no more than the two centres move. Until they have moved that far,
the row cannot change sides, and nobody need look at it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core import Tensor
from ..distance.metric import squared
from ..estimator import Runner
from ..ops import Array
from .centres import kept

#: About how many margins are looked through at a time.
_STRETCH = 1 << 19


class Bounds:
    """Each row's margins, and how far the centres have travelled.

    A margin is stored with the travel so far added, so that it needs no update in later rounds.
    """

    def __init__(self, X: Array, centres: Array) -> None:
        (k, d), self.X, self.centres = centres.shape, X, centres
        # A margin for each rival skips more rows, but pays only where distances are dear. Otherwise
        # there is one margin, for the nearest rival, which may have moved as far as any centre.
        rivals = k if 4 * k <= d and d >= 64 else 1
        self.margins = np.full((len(X), rivals), -np.inf, X.dtype)
        self.own_travel, self.rival_travel = np.zeros(k), np.zeros(rivals)
        self.tests = kept(_Tests, k, d, rivals, X.dtype)

    def doubtful(self, centres: Array, labels: Array) -> Iterator[Array]:
        """The rows whose nearest centre may no longer be their own, some at a time."""
        shifts = np.sqrt(squared(centres.astype(np.float64), self.centres))
        self.centres = centres
        self.own_travel += shifts
        self.rival_travel += shifts.reshape(len(self.rival_travel), -1).max(axis=1)
        tests, dtype = self.tests, self.X.dtype
        tests.mu.array = centres
        tests.own_travel.array = self.own_travel.astype(dtype)
        tests.rival_travel.array = self.rival_travel.astype(dtype)

        step = max(_STRETCH // len(self.rival_travel), 1 << 15)
        for start in range(0, len(labels), step):
            X, own, margins = (x[start : start + step] for x in (self.X, labels, self.margins))
            rows = np.flatnonzero(tests.used_up.map([margins, own]))
            margins[rows], lost = tests.measure.map([X, own], rows)
            rows = rows[lost]
            margins[rows] = -np.inf  # They are about to change sides.
            yield start + rows

    def forget(self, rows: Array) -> None:
        """These rows have been given another label."""
        self.margins[rows] = -np.inf


class _Tests:
    """The work on the rows. Each rounding error is counted against the margin."""

    def __init__(self, k: int, d: int, rivals: int, dtype: Any) -> None:
        self.mu = mu = Tensor(np.zeros((k, d), dtype))
        self.own_travel = own_travel = Tensor(np.zeros(k, dtype))
        self.rival_travel = rival_travel = Tensor(np.zeros(rivals, dtype))
        eps = float(np.finfo(dtype).eps)

        def travel(labels: Array) -> Array:
            return own_travel.array[labels][:, None] + rival_travel.array

        def used_up(margins: Array, labels: Array) -> Array:
            return (margins - travel(labels) * (1 + 4 * eps)).min(axis=1) <= 0

        def measure(x: Array, labels: Array) -> tuple[Array, Array]:
            """A bound may use |x|² - 2x·z + |z|², which is twice as quick, if it allows for the
            digits that this loses. Around the middle of the centres it loses few."""
            middle, slack = mu.array.mean(axis=0), (d + 8) * eps
            x, z = x - middle, mu.array - middle
            xx, zz = (x * x).sum(axis=1, keepdims=True), (z * z).sum(axis=1)
            rest = x @ (-2 * z).T + (1 - slack) * zz
            others = np.where(np.arange(k, dtype=np.int32) == labels[:, None], np.inf, rest)
            others = others if rivals == k else others.min(axis=1, keepdims=True)
            at_least = np.sqrt(np.maximum((1 - slack) * xx + others, 0))
            if d <= 4:
                own = squared(x, z[labels])[:, None]
            else:
                own = np.take_along_axis(rest, labels[:, None], 1) + 2 * slack * zz[labels][:, None]
                own = own + xx
            margins = at_least * (1 - slack) - np.sqrt(own + slack * xx)
            return margins + travel(labels), margins.min(axis=1) <= 0

        self.used_up = Runner(used_up, rivals, compile=True)
        self.measure = Runner(measure, k * d, compile=True)
