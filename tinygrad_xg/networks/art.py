"""Adaptive resonance, the book's section 5.5.2: networks that add a unit for what is new.

After Carpenter and Grossberg, "A massively parallel architecture for a self-organizing neural
pattern recognition machine" (1987), and Carpenter, Grossberg and Rosen, "Fuzzy ART" (1991).

With ∧ for the entrywise minimum and |x| for the sum, both treat a pattern I alike:

    vigilance   unit j may take I only if |I ∧ w_j| >= vigilance |I|
    choice      of those units, the one with the highest |I ∧ w_j| / (alpha + |w_j|) takes it
    learning    that unit's w moves towards I ∧ w. If there is none, a unit is added with w = I
"""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .. import estimator
from ..core import Tensor
from ..ops import Array
from .binary import as_bits, low_and_span

#: Rounding must not fail a pattern that meets the vigilance exactly.
_SLACK = 1e-9


def _choices(pattern: Array, w: Array, vigilance: float, alpha: float) -> Array:
    """How much each unit wants a pattern, or each of a batch. It is -1 where vigilance says no."""
    shared = np.minimum(pattern[..., None, :], w).sum(axis=-1)
    size, sizes = pattern.sum(axis=-1, keepdims=True), w.sum(axis=1)
    # A blank pattern would pass any test and wipe the unit, so it matches only a blank unit.
    passes = (shared >= (vigilance - _SLACK) * size) & ((size > 0) | (sizes == 0))
    return np.where(passes, shared / (alpha + sizes), -1.0)


class _ART(ClusterMixin, BaseEstimator):
    vigilance: float
    max_iter: int
    compile: bool | str

    def _patterns(self, X: Any, first: bool) -> Array:
        raise NotImplementedError

    def _alpha_and_rate(self) -> tuple[float, float]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start with no units, and pass over the rows in order until no weight changes."""
        estimator.require_count("max_iter", self.max_iter)
        patterns = self._patterns(X, first=True)
        weights, settled, self.n_iter_ = patterns[:0], False, 0
        while not settled and self.n_iter_ < self.max_iter:
            before, (weights, labels) = weights, self._one_pass(patterns, weights)
            settled = before.shape == weights.shape and np.allclose(before, weights, 0, _SLACK)
            self.n_iter_ += 1
        if not settled:
            message = f"the weights still changed in pass {self.n_iter_}. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        # A unit may have lost all its rows to later ones.
        kept, self.labels_ = np.unique(labels, return_inverse=True)
        self.weights_, self.n_clusters_ = weights[kept], len(kept)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One pass over more rows, which `labels_` then describes. Units keep their numbers."""
        first = not hasattr(self, "weights_")
        patterns = self._patterns(X, first)
        weights = patterns[:0] if first else self.weights_
        self.weights_, self.labels_ = self._one_pass(patterns, weights)
        self.n_clusters_ = len(self.weights_)
        return self

    def _one_pass(self, patterns: Array, weights: Array) -> tuple[Array, Array]:
        estimator.require_number("vigilance", self.vigilance, high=1, above=True)
        vigilance, (alpha, rate) = self.vigilance, self._alpha_and_rate()
        w, count, full = Tensor(weights), Tensor(len(weights)), Tensor(False)

        def step(pattern: Array) -> Array:
            units, old = np.arange(w.shape[0]), w.array
            choices = np.where(units < count.array, _choices(pattern, old, vigilance, alpha), -1.0)
            is_new = choices.max() < 0
            full.array = full.array | (is_new & (count.array == len(units)))
            winner = np.where(full.array, -1, np.where(is_new, count.array, choices.argmax()))
            learned = np.where(is_new, pattern, rate * np.minimum(pattern, old) + (1 - rate) * old)
            w.array = np.where((units == winner)[:, None], learned, old)
            count.array = count.array + (is_new & ~full.array)
            return winner

        # Compiled code has fixed shapes. So there are spare units, and once these have run out the
        # steps do nothing, until we come back with more. That is likeliest among the first rows.
        labels, done, room = np.empty(len(patterns), int), 0, 0
        while done < len(patterns):
            stretch = min(max(done, 32), 1024, len(patterns) - done)
            if not room or full.item():
                room = max(1 << int(count.item()).bit_length(), 16)
                w.array = np.pad(w.array, [(0, room - len(w.array)), (0, 0)])
                full.data = False
                repeats = (len(patterns) - done) / stretch
                runner = estimator.Runner(step, w.size, repeats=repeats, compile=self.compile)
            winners = runner.steps([patterns], np.arange(done, done + stretch))
            winners = winners[winners >= 0]
            labels[done : done + len(winners)] = winners
            done += len(winners)
        return w.numpy()[: int(count.item())], labels

    def predict(self, X: Any) -> Array:
        """The unit that would take each row, or -1 if the row is new to them all."""
        check_is_fitted(self, "weights_")
        w, vigilance, (alpha, _) = Tensor(self.weights_), self.vigilance, self._alpha_and_rate()

        def winners(patterns: Array) -> Array:
            choices = _choices(patterns, w.array, vigilance, alpha)
            return np.where(choices.max(axis=1) < 0, -1, choices.argmax(axis=1))

        runner = estimator.Runner(winners, w.size, compile=self.compile)
        return runner.map([self._patterns(X, first=False)])


@dataclass(eq=False, repr=False)
class ART1(_ART):
    """Clusters rows of 0 and 1. A unit's weights are the bits that all its patterns have had.

    vigilance  the share of a pattern's ones that a unit must have. Higher gives more clusters
    L          above 1. The higher, the more a large overlap counts against a close fit
    binarize   a threshold, above which a value is 1. Without it, other values are refused

    A fit sets `weights_`, with a row for each unit, `n_clusters_`, `labels_` and `n_iter_`.

    >>> art = xg.networks.ART1(vigilance=0.6).fit([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]])
    >>> art.labels_, art.predict([[1, 0, 0, 1]])
    (array([0, 0, 1]), array([-1]))
    """

    vigilance: float = 0.5
    _: KW_ONLY
    L: float = 2.0
    binarize: float | None = None
    max_iter: int = 100
    compile: bool | str = "auto"

    def _patterns(self, X: Any, first: bool) -> Array:
        return as_bits(estimator.validated(self, X, reset=first), self.binarize)

    def _alpha_and_rate(self) -> tuple[float, float]:
        estimator.require_number("L", self.L, 1, above=True)
        return self.L - 1, 1.0  # The bottom-up weights L w / (L - 1 + |w|) make the same choice.


@dataclass(eq=False, repr=False)
class FuzzyART(_ART):
    """Clusters rows of real numbers. A row x is coded as (x, 1 - x), which makes each unit a box.

    vigilance      a box's sides average at most 1 - vigilance. Higher gives more clusters
    alpha          above 0. While it is small, a row inside several boxes goes to the smallest
    learning_rate  1 stretches a box to take in a row at once
    bounds         the `(low, high)` that count as 0 and 1. "auto" is (0, 1) if the first rows given
                   lie within that, and otherwise each column's range. Later rows may lie outside

    A fit sets the attributes of `ART1`, and `boxes_`.

    >>> art = xg.networks.FuzzyART(vigilance=0.75).fit([[0.125], [0.25], [0.875]])
    >>> art.labels_, art.boxes_[0].ravel()
    (array([0, 0, 1]), array([0.125, 0.25 ]))
    """

    vigilance: float = 0.6
    _: KW_ONLY
    alpha: float = 0.001
    learning_rate: float = 1.0
    bounds: Any = "auto"
    max_iter: int = 100
    compile: bool | str = "auto"

    @property
    def boxes_(self) -> Array:
        """Each unit's lowest and highest corner in the units of the data: (units, 2, features)."""
        low, complement = np.split(self.weights_, 2, axis=1)
        return np.stack([low, 1 - complement], axis=1) * self._span + self._low

    def _patterns(self, X: Any, first: bool) -> Array:
        X = estimator.validated(self, X, reset=first, dtype=np.float64)
        if first and isinstance(self.bounds, str):
            estimator.require_choice("bounds", self.bounds, ["auto"])
            self._low, self._span = np.zeros(1), np.ones(1)
            if X.min() < 0 or X.max() > 1:
                spans = np.ptp(X, axis=0)
                self._low, self._span = X.min(axis=0), np.where(spans, spans, spans.max() or 1)
        elif first:
            self._low, self._span = low_and_span(self.bounds, X.shape[1])
        x = (X - self._low) / self._span
        return np.hstack([x, 1 - x])

    def _alpha_and_rate(self) -> tuple[float, float]:
        estimator.require_number("alpha", self.alpha, above=True)
        estimator.require_number("learning_rate", self.learning_rate, high=1, above=True)
        return self.alpha, self.learning_rate
