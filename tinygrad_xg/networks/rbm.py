"""The restricted Boltzmann machine of the book's section 5.5.6.

It learns as in Hinton, "Training products of experts by minimizing contrastive divergence" (2002).
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import estimator
from ..core import Generator, Tensor, wrap
from ..ops import Array
from ..ops.activations import sigmoid
from .binary import all_states, low_and_span
from .passes import orders, passes_at_once

#: The updates that persistent chains get at the full rate.
_STEADY = 1000


class _Machine:
    """The weights as tensors, and the two halves of a Gibbs step."""

    def __init__(self, w: Array, a: Array, b: Array, random: Generator, dtype: Any) -> None:
        self.w, self.a, self.b = (wrap(each.astype(dtype, copy=False)) for each in (w, a, b))
        self.random = random

    def hidden(self, v: Array) -> Array:
        return sigmoid(v @ self.w.array + self.b.array)  # (5.23)

    def visible(self, h: Array) -> Array:
        return sigmoid(h @ self.w.array.T + self.a.array)  # (5.22)

    def draw(self, p: Array) -> Array:
        return (p > self.random.uniform(p.shape, p.dtype)).astype(p.dtype)


def _free_energy(X: Array, w: Array, own: Array, others: Array) -> Array:
    """`-log sum exp(-E)` over the other layer's states, whose units are independent given a row."""

    def of_rows(x: Array) -> Array:
        return -(x @ own) - np.logaddexp(0, x @ w + others).sum(axis=1)

    return estimator.Runner(of_rows, sum(w.shape), compile=False).map([X])


@dataclass(eq=False, repr=False)
class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A visible and a hidden layer of binary units, with weights between the layers only.

    A value between 0 and 1 is read as the probability that its unit is on.

    k           how often v → h → v' is run for each update: CD-k
    persistent  go on from the last update's v', instead of the data (Tieleman, 2008).
                After 1,000 updates the rate then falls as 1/t, so that the chains keep up
    batch_size  an update is the mean of (5.24) over so many rows. A shorter batch moves it less
    n_iter      how many passes over the rows
    bounds      the `(low, high)` that stand for off and on, such as (0, 255). Values outside are
                refused

    A fit sets `w_`, with a row for each visible unit, `visible_bias_` and `hidden_bias_`.

    >>> X = np.repeat([[1, 1, 0, 0], [0, 0, 1, 1]], 50, axis=0)
    >>> rbm = xg.networks.RBM(2, learning_rate=0.5, random_state=0).fit(X)
    >>> rbm.inverse_transform(rbm.transform([[1, 0.5, 0, 0]])).round()
    array([[1., 1., 0., 0.]])
    """

    n_components: int = 64
    _: KW_ONLY
    k: int = 1
    persistent: bool = False
    learning_rate: float = 0.1
    batch_size: int = 10
    n_iter: int = 20
    bounds: Any = (0, 1)
    random_state: Any = None
    compile: bool | str = "auto"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train a new machine, shuffling the rows for each pass."""
        self._check_settings()
        V = self._started(X)
        return self._learn(V, min(self.batch_size, len(V)), self.n_iter, shuffle=True)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One pass over more rows, in the order given."""
        self._check_settings()
        V = self._visible(X) if hasattr(self, "w_") else self._started(X)
        return self._learn(V, self.batch_size, passes=1, shuffle=False)

    def _check_settings(self) -> None:
        for name in ("n_components", "k", "batch_size"):
            estimator.require_count(name, getattr(self, name))
        estimator.require_count("n_iter", self.n_iter, least=0)
        estimator.require_number("learning_rate", self.learning_rate, above=True)

    def _visible(self, X: Any, reset: bool = False) -> Array:
        X = estimator.validated(self, X, reset=reset)
        low, span = (each.astype(X.dtype) for each in low_and_span(self.bounds, X.shape[1]))
        V = (X - low) / span if low.any() or (span != 1).any() else X
        if V.min() < -1e-6 or V.max() > 1 + 1e-6:  # Scaling may leave a rounding error.
            raise ValueError(
                f"X runs from {X.min():g} to {X.max():g}, but a unit's value lies within "
                f"{self.bounds}. Scale X, or give its range: bounds=(0, 255) for pixels."
            )
        return V

    def _started(self, X: Any) -> Array:
        V = self._visible(X, reset=True)
        self._random = Generator(estimator.seeds(self.random_state, 1)[0])
        self.w_ = 0.01 * self._random.normal((V.shape[1], self.n_components), V.dtype)
        self.visible_bias_, self.hidden_bias_ = (np.zeros(n, V.dtype) for n in self.w_.shape)
        self._updates = 0.0
        self._chains, self._n_features_out = V[:0].copy(), self.n_components
        return V

    def _machine(self, dtype: Any, random: Generator | None = None) -> _Machine:
        weights = self.w_, self.visible_bias_, self.hidden_bias_
        return _Machine(*weights, random or self._random, dtype)

    def _learn(self, V: Array, size: int, passes: int, shuffle: bool) -> Self:
        net, k, persistent = self._machine(V.dtype), self.k, self.persistent
        eta = float(self.learning_rate / size)
        rows, left = Tensor(len(V)), Tensor(len(V))  # in a pass, and still to come in this one
        if self._chains.shape != (size, self.w_.shape[1]):
            self._chains = np.full((size, self.w_.shape[1]), 0.5)
        chains = Tensor(self._chains, V.dtype)
        updates = Tensor(self._updates)

        def step(v: Array) -> None:
            h = net.hidden(v)
            h1 = chains.array if persistent else h
            for _ in range(k):
                v1 = net.draw(net.visible(net.draw(h1)))
                h1 = net.hidden(v1)
            share = np.astype(np.arange(size)[:, None] < left.array, v.dtype) * eta  # 0 for padding
            if persistent:
                updates.array = updates.array + 1
                share = share * np.astype(np.minimum(_STEADY / updates.array, 1), v.dtype)
            net.w.array = net.w.array + v.T @ (share * h) - v1.T @ (share * h1)  # (5.24)
            net.a.array = net.a.array + (share * (v - v1)).sum(axis=0)
            net.b.array = net.b.array + (share * (h - h1)).sum(axis=0)
            left.array = np.where(left.array > size, left.array - size, rows.array)
            if persistent:
                chains.array = h1

        runner = estimator.Runner(step, net.w.size, compile=self.compile)
        random, at_once = self._random if shuffle else None, passes_at_once(len(V))
        padded = np.arange(len(V) + -len(V) % size) % len(V)
        for first in range(0, passes, at_once):
            order = orders(min(at_once, passes - first), len(V), random)
            runner.steps([V], order[:, padded].reshape(-1, size))
        self.w_, self.visible_bias_, self.hidden_bias_ = net.w.numpy(), net.a.numpy(), net.b.numpy()
        self._chains, self._updates = chains.numpy(), updates.item()
        return self

    def transform(self, X: Any) -> Array:
        """The probability that each hidden unit is on, given each row."""
        check_is_fitted(self, "w_")
        V = self._visible(X)
        hidden = self._machine(V.dtype).hidden
        return estimator.Runner(hidden, sum(self.w_.shape), compile=False).map([V])

    def inverse_transform(self, X: Any) -> Array:
        """The expected visible values, within `bounds`, given rows of hidden values."""
        check_is_fitted(self, "w_")
        H = estimator.as_table(X)
        if H.shape[1] != self.w_.shape[1]:
            raise ValueError(f"there are {self.w_.shape[1]} hidden units, not {H.shape[1]}")
        return self._in_bounds(self._machine(H.dtype).visible(H))

    def _in_bounds(self, V: Array) -> Array:
        low, span = low_and_span(self.bounds, V.shape[1])
        return (low + span * V).astype(V.dtype)

    def sample(self, n_samples: int = 1, *, n_steps: int = 1000) -> Array:
        """Visible states, each after `n_steps` Gibbs steps from its own random start."""
        check_is_fitted(self, "w_")
        estimator.require_count("n_samples", n_samples)
        estimator.require_count("n_steps", n_steps)
        net = self._machine(self.w_.dtype, estimator.generator(self.random_state))
        v = Tensor(net.draw(np.full((n_samples, len(self.w_)), 0.5, self.w_.dtype)))

        def step() -> None:
            v.array = net.draw(net.visible(net.draw(net.hidden(v.array))))

        runner = estimator.Runner(step, n_samples * sum(self.w_.shape), compile=self.compile)
        runner.steps([], np.arange(n_steps))
        return self._in_bounds(v.numpy())

    def free_energy(self, X: Any) -> Array:
        """For each row, minus its log-probability but for a constant. It suits any size of RBM."""
        check_is_fitted(self, "w_")
        return _free_energy(self._visible(X), self.w_, self.visible_bias_, self.hidden_bias_)

    def log_likelihood(self, X: Any) -> Array:
        """The exact log-probability of each row of 0 and 1, if one layer has at most 20 units."""
        free = self.free_energy(X)
        w, a, b = (each.astype(float) for each in (self.w_, self.visible_bias_, self.hidden_bias_))
        smaller = (w, a, b) if len(a) < len(b) else (w.T, b, a)
        log_Z = Tensor(-_free_energy(all_states(min(w.shape)), *smaller)).logsumexp().item()
        return -free - log_Z

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
