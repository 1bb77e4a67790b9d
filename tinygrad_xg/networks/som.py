"""The self-organising map of the book's section 5.5.3.

After Kohonen, "Self-organized formation of topologically correct feature maps" (1982).
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .. import estimator
from ..core import Generator, Tensor
from ..distance import nearest
from ..distance.neighbours import safe_unit
from ..ops import Array
from .passes import orders, passes_at_once


@dataclass(eq=False, repr=False)
class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A grid of units that spreads over the data, so that similar rows land on nearby units.

    Each step takes one row. Its best matching unit and that unit's neighbours move towards it.

    shape          the grid's rows and columns. Units are numbered row by row
    topology       "rectangular" or "hexagonal"
    n_steps        "auto" is 500 for each unit, or one pass over the rows if that is more
    learning_rate  the share of the way that the best unit moves at first. It falls evenly to 0
    sigma          the first width of the Gaussian neighbourhood. "auto" is half the longer side
    final_sigma    the last width. Lower fits the rows more closely, and higher keeps a smoother map
    init           "pca" lays the grid flat along the data, "random" takes rows; or the weights

    A fit sets `weights_`, with a row for each unit, and `labels_`. `positions_` has each unit's row
    and column, and `coordinates_` its place in the plane, where the nearest units are 1 apart.

    >>> X, _ = xg.data.watermelon("4.0")
    >>> som = xg.networks.SOM((2, 5), random_state=0).fit(X)
    >>> som.positions_[7], som.quantization_error(X) < 0.1
    (array([1, 2]), True)
    """

    shape: tuple[int, int] = (10, 10)
    _: KW_ONLY
    topology: str = "rectangular"
    n_steps: int | str = "auto"
    learning_rate: float = 0.5
    sigma: float | str = "auto"
    final_sigma: float = 0.6
    init: Any = "pca"
    shuffle: bool = True
    random_state: Any = None
    compile: bool | str = "auto"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train a new map."""
        X = estimator.validated(self, X)
        self._lay_out_grid()
        steps, sigma = self._schedule(len(X))
        random = estimator.generator(self.random_state)
        unit = safe_unit(X.dtype, X)
        weights = Tensor(self._first_weights(X, random) / unit, X.dtype)
        grid, t = Tensor(self.coordinates_, X.dtype), Tensor(0)
        first_rate, shrinking = self.learning_rate, sigma / self.final_sigma - 1

        def step(x: Array) -> None:
            w, progress = weights.array, np.astype(t.array / steps, x.dtype)
            rate, width = first_rate * (1 - progress), sigma / (1 + shrinking * progress)
            towards = x - w
            best = np.square(towards).sum(axis=1).argmin()
            apart = np.square(grid.array - grid.array[best]).sum(axis=1)
            pull = rate * np.exp(apart / (-2 * width**2))
            weights.array, t.array = w + pull[:, None] * towards, t.array + 1

        passes, at_once = -(-steps // len(X)), passes_at_once(len(X))
        runner = estimator.Runner(step, weights.size, compile=self.compile)
        data = X if unit == 1 else X / unit
        for first in range(0, passes, at_once):
            rows = orders(min(at_once, passes - first), len(X), random if self.shuffle else None)
            runner.steps([data], rows.ravel()[: steps - first * len(X)])
        self.weights_, self.n_steps_, self._n_features_out = weights.numpy() * unit, steps, 2
        self.labels_ = nearest(X, self.weights_)[1][:, 0]
        return self

    def _lay_out_grid(self) -> None:
        estimator.require_choice("topology", self.topology, ["rectangular", "hexagonal"])
        if np.shape(self.shape) != (2,):
            raise ValueError(f"shape must be (rows, columns), such as (10, 10), not {self.shape!r}")
        for side in self.shape:
            estimator.require_count("each side of shape", side)
        self.positions_ = np.indices(self.shape).reshape(2, -1).T
        row, column = self.positions_.T.astype(float)
        if self.topology == "hexagonal":  # Odd rows sit in the gaps of the even ones.
            row, column = row * math.sqrt(3) / 2, column + row % 2 / 2
        self.coordinates_ = np.stack([row, column], axis=1)

    def _schedule(self, rows: int) -> tuple[int, float]:
        estimator.require_number("learning_rate", self.learning_rate, high=1, above=True)
        estimator.require_number("final_sigma", self.final_sigma, above=True)
        steps: Any = self.n_steps
        sigma: Any = self.sigma
        if steps == "auto":
            steps = max(500 * len(self.positions_), rows)
        if sigma == "auto":
            sigma = max(max(self.shape) / 2, self.final_sigma)
        estimator.require_count("n_steps", steps)
        estimator.require_number("sigma, which shrinks to final_sigma,", sigma, self.final_sigma)
        return int(steps), float(sigma)

    def _first_weights(self, X: Array, random: Generator) -> Array:
        units, d = len(self.positions_), X.shape[1]
        if not isinstance(self.init, str):
            weights = estimator.as_table(self.init, "init", allow_nd=True)
            if weights.shape not in ((units, d), (*self.shape, d)):
                raise ValueError(f"init needs shape {(units, d)}, not {weights.shape}")
            return weights.reshape(units, d)
        estimator.require_choice("init", self.init, ["pca", "random"])
        order = random.permutations(1, len(X))[0]
        if self.init == "random":
            return X[np.resize(order, units)]
        sample = X[order[:500]].astype(float)  # A rough plane will do.
        mean = sample.mean(axis=0)
        _, lengths, directions = np.linalg.svd(sample - mean, full_matrices=False)
        spreads = (lengths[:, None] * directions)[:2] / math.sqrt(len(sample))
        plane = self.coordinates_ - self.coordinates_.mean(axis=0)
        plane = plane / np.maximum(plane.max(axis=0), 0.5)
        longer_first = plane[:, ::-1] if self.shape[1] > self.shape[0] else plane
        return mean + longer_first[:, : len(spreads)] @ spreads

    def _nearest(self, X: Any, k: int = 1) -> tuple[Array, Array]:
        check_is_fitted(self, "weights_")
        return nearest(estimator.validated(self, X, reset=False), self.weights_, k)

    def predict(self, X: Any) -> Array:
        """The number of each row's best matching unit."""
        return self._nearest(X)[1][:, 0]

    def transform(self, X: Any) -> Array:
        """The `coordinates_` of each row's best matching unit."""
        units = self.predict(X)
        return self.coordinates_[units]

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a row to its best matching unit."""
        return float(self._nearest(X)[0].mean(dtype=float))

    def topographic_error(self, X: Any) -> float:
        """The share of the rows whose best two units do not touch, at a side or at a corner."""
        best, second = self._nearest(X, 2)[1].T
        apart = np.linalg.norm(self.coordinates_[best] - self.coordinates_[second], axis=1)
        return float(np.mean(apart > 1.5))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the quantisation error, so that higher is better."""
        return -self.quantization_error(X)

    def u_matrix(self) -> Array:
        """Each unit's mean distance to those that share a side with it, in the grid's shape.

        High values are the borders between clusters.

        >>> som = xg.networks.SOM((1, 3), n_steps=1).fit([[0.0]])
        >>> som.weights_ = np.array([[0.0], [1.0], [5.0]])
        >>> som.u_matrix()
        array([[1. , 2.5, 4. ]])
        """
        check_is_fitted(self, "weights_")
        units = len(self.weights_)
        apart, others = nearest(self.coordinates_, self.coordinates_, min(7, units))
        beside = np.isclose(apart, 1)
        gaps = np.linalg.norm(self.weights_[:, None] - self.weights_[others], axis=2)
        means = (gaps * beside).sum(axis=1) / np.maximum(beside.sum(axis=1), 1)
        return means.reshape(self.positions_[-1] + 1)
