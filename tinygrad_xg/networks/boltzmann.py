"""The Boltzmann machine of the book's section 5.5.6.

It learns as in Ackley, Hinton and Sejnowski, "A learning algorithm for Boltzmann machines" (1985).
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .. import estimator
from ..core import Generator, Tensor
from ..ops import Array
from ..ops.activations import sigmoid
from .binary import MOST_UNITS, all_states, as_bits

#: Annealing starts at this temperature, and has come down to 1 after half the sweeps.
_HOT = 4.0


class _Chains:
    """Copies of one machine, in which one unit at a time is drawn anew: Gibbs sampling."""

    def __init__(self, count: int, units: int, random: Generator, **running: Any) -> None:
        s, free = Tensor(np.zeros((count, units))), Tensor(np.ones((count, units), bool))
        temperature, cooling = Tensor(1.0), Tensor(1.0)

        def redraw(w_i: Array, theta_i: Array, is_i: Array) -> None:
            gap = s.array @ w_i + theta_i  # how much lower the energy is with unit i on
            on = random.uniform((count,)) < sigmoid(gap / temperature.array)
            s.array = np.where(is_i & free.array, on[:, None], s.array)
            temperature.array = np.maximum(temperature.array * cooling.array, 1.0)

        self.s, self.free, self.temperature, self.cooling = s, free, temperature, cooling
        self.random, self.one_hot = random, np.eye(units, dtype=bool)
        self.runner = estimator.Runner(redraw, count * units, **running)

    def settle(self, w: Array, theta: Array, clamped: Array, sweeps: int) -> Array:
        """A state for each chain. A unit is held at its value in `clamped`, or is free if NaN."""
        self.free.data = np.isnan(clamped)
        self.s.data = np.where(np.isnan(clamped), self.random.uniform(clamped.shape) < 0.5, clamped)
        order = np.tile(np.arange(len(w)), sweeps)
        self.temperature.data, self.cooling.data = _HOT, _HOT ** (-2 / len(order))
        self.runner.steps([w, theta, self.one_hot], order)
        return self.s.numpy()


@dataclass(eq=False, repr=False)
class BoltzmannMachine(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Units that are 0 or 1 at random, joined by symmetric weights. The visible ones come first.

    A step of learning runs the machine in two phases: with rows of the data clamped on the visible
    units, and with all units free. It raises `w_ij` if units i and j were both on more often in the
    first, and lowers it otherwise. Only the sign of the difference counts.

    connections  a symmetric table of which units are joined. By default, all
    n_steps      how often the weights change, by an amount that falls from `learning_rate` to 0
    noise        the chance that a clamped bit is flipped, which keeps the weights from growing so
                 large that the chains get stuck. It too falls to 0
    n_init       how many times to learn, keeping the likeliest machine, since some runs end in a
                 local optimum. "auto" is 6 with hidden units and at most 20 in all, and otherwise 1
    n_chains     how many copies of the machine run in each of the two phases
    n_sweeps     how often each unit is drawn anew before a copy counts as settled
    binarize     a threshold, above which a value is 1. Without it, other values are refused

    A fit sets `w_` and `theta_`. As in (5.20), `theta_` is added, unlike the other networks'.

    >>> machine = xg.networks.BoltzmannMachine(0, n_steps=300, random_state=0)
    >>> machine.fit([[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]]).probabilities().round(1)
    array([0.2, 0.2, 0.2, 0.4])
    """

    n_hidden: int = 2
    _: KW_ONLY
    connections: Any = None
    learning_rate: float = 0.3
    n_steps: int = 1000
    noise: float = 0.1
    n_init: int | str = "auto"
    n_chains: int = 64
    n_sweeps: int = 10
    binarize: float | None = None
    random_state: Any = None
    compile: bool | str = "auto"

    @classmethod
    def of(cls, w: Any, theta: Any, n_hidden: int = 0, **settings: Any) -> Self:
        """A machine with given weights, which are symmetric and 0 on the diagonal.

        >>> xg.networks.BoltzmannMachine.of([[0, 2], [2, 0]], [-1, 0.5]).energy([[1, 1]])
        array([-1.5])
        """
        w = estimator.as_table(w, "w", dtype=np.float64, copy=True)
        theta = estimator.as_table(theta, "theta", dtype=np.float64, copy=True, ensure_2d=False)
        if w.shape != theta.shape * 2 or (w != w.T).any() or w.diagonal().any():
            raise ValueError("w must be symmetric, with 0 on its diagonal and a row for each theta")
        estimator.require_count("n_hidden", n_hidden, least=0)
        estimator.require_count("the number of visible units", len(w) - n_hidden)
        machine = cls(n_hidden, **settings)
        machine.w_, machine.theta_ = w, theta
        machine.n_features_in_, machine._n_features_out = len(w) - n_hidden, n_hidden
        return machine

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to give the rows of `X` on the visible units, as often as they occur."""
        estimator.require_count("n_hidden", self.n_hidden, least=0)
        estimator.require_number("learning_rate", self.learning_rate, above=True)
        for name in ("n_steps", "n_chains", "n_sweeps"):
            estimator.require_count(name, getattr(self, name))
        estimator.require_number("noise", self.noise, high=0.5)
        V = as_bits(estimator.validated(self, X), self.binarize)
        units = V.shape[1] + self.n_hidden
        n_init: Any = self.n_init
        if n_init == "auto":
            n_init = 6 if self.n_hidden and units <= MOST_UNITS else 1
        estimator.require_count("n_init", n_init)
        if n_init > 1 and units > MOST_UNITS:
            raise ValueError(f"n_init must be 1: no likelihood compares machines of {units} units")
        joined, random = self._joined(units), estimator.generator(self.random_state)
        repeats = n_init * self.n_steps
        chains = _Chains(2 * self.n_chains, units, random, repeats=repeats, compile=self.compile)
        runs = []
        for _ in range(n_init):
            self.w_, self.theta_ = self._learned(V, joined, chains)
            likelihood = self._log_likelihood(V).mean() if n_init > 1 else 0
            runs.append((likelihood, self.w_, self.theta_))
        _, self.w_, self.theta_ = max(runs, key=lambda run: run[0])
        self._n_features_out = self.n_hidden
        return self

    def _learned(self, V: Array, joined: Array, chains: _Chains) -> tuple[Array, Array]:
        """The first half of the chains is clamped, and the second runs free."""
        n, units, random = self.n_chains, len(joined), chains.random
        w, theta = np.zeros((units, units)), np.zeros(units)
        clamped, waiting = np.full((2 * n, units), np.nan), np.zeros(0, int)
        for step in range(self.n_steps):
            if len(waiting) < n:
                waiting = np.append(waiting, random.permutations(-(-n // len(V)), len(V)))
            rows, waiting, progress = V[waiting[:n]], waiting[n:], step / self.n_steps
            flipped = random.uniform(rows.shape) < self.noise * (1 - progress)
            clamped[:n, : V.shape[1]] = rows != flipped
            data, free = chains.settle(w, theta, clamped, self.n_sweeps).reshape(2, n, units)
            change = self.learning_rate * (1 - progress)
            w = w + change * np.sign(data.T @ data - free.T @ free) * joined
            theta = theta + change * np.sign((data - free).sum(axis=0))
        return w, theta

    def _joined(self, units: int) -> Array:
        joined = np.ones((units, units)) if self.connections is None else self.connections
        joined = np.asarray(joined, bool)
        if joined.shape != (units, units) or (joined != joined.T).any():
            raise ValueError(f"connections must be a symmetric table of {units} by {units} units")
        return joined & ~np.eye(units, dtype=bool)

    def energy(self, states: Any) -> Array:
        """(5.20), for each row of 0 and 1 with a column for every unit."""
        check_is_fitted(self, "w_")
        s = estimator.as_table(states, "states")
        if s.shape[1] != len(self.w_):
            raise ValueError(f"the machine has {len(self.w_)} units, not {s.shape[1]}")
        return self._energy(as_bits(s, None))

    def _energy(self, s: Array) -> Array:
        return -(s @ self.w_ * s).sum(axis=1) / 2 - s @ self.theta_  # Each pair comes up twice.

    def _log_probabilities(self) -> Tensor:
        check_is_fitted(self, "w_")
        runner = estimator.Runner(self._energy, len(self.w_), compile=False)
        return Tensor(-runner.map([all_states(len(self.w_))])).log_softmax()

    def probabilities(self) -> Array:
        """(5.21) exactly, for every state of up to 20 units, in the order of counting in binary."""
        return self._log_probabilities().exp().numpy()

    def score_samples(self, X: Any) -> Array:
        """The exact log-probability of each row on the visible units, for up to 20 units in all."""
        return self._log_likelihood(self._visible(X))

    def _visible(self, X: Any) -> Array:
        check_is_fitted(self, "w_")
        return as_bits(estimator.validated(self, X, reset=False), self.binarize)

    def _log_likelihood(self, V: Array) -> Array:
        log_p = self._log_probabilities().reshape(2 ** V.shape[1], -1).logsumexp(axis=1)
        return log_p.numpy()[V.astype(int) @ 2 ** np.arange(V.shape[1])[::-1]]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def transform(self, X: Any) -> Array:
        """The exact probability that each of up to 20 hidden units is on, given each row."""
        V = self._visible(X)
        d = V.shape[1]
        h = all_states(len(self.w_) - d)
        alone, between = self._energy(np.pad(h, [(0, 0), (d, 0)])), self.w_[:d, d:]

        def expected(v: Array) -> Tensor:
            return Tensor(v @ between @ h.T - alone).softmax() @ h

        return estimator.Runner(expected, len(h), compile=False).map([V])

    def sample(self, n_samples: int = 1, *, given: Any = None, n_sweeps: int = 100) -> Array:
        """States of all the units, each from its own chain, annealed and then run at (5.21).

        `given` is a row of visible values to clamp, with NaN or None for those left free.

        >>> machine = xg.networks.BoltzmannMachine.of([[0, 40], [40, 0]], [0, -20])
        >>> machine.sample(2, given=[1, None])
        array([[1, 1],
               [1, 1]])
        """
        check_is_fitted(self, "w_")
        estimator.require_count("n_samples", n_samples)
        estimator.require_count("n_sweeps", n_sweeps)
        clamped = np.full((n_samples, len(self.w_)), np.nan)
        if given is not None:
            given = np.array(estimator.plain(given), float)
            if given.shape != (self.n_features_in_,) or set(given[~np.isnan(given)]) - {0, 1}:
                raise ValueError(f"given needs {self.n_features_in_} values, each 0, 1 or None")
            clamped[:, : len(given)] = given
        random = estimator.generator(self.random_state)
        chains = _Chains(*clamped.shape, random, compile=self.compile)
        return chains.settle(self.w_, self.theta_, clamped, n_sweeps).astype(int)
