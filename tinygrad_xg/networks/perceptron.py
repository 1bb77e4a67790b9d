"""The perceptron of the book's section 5.2 (Rosenblatt, 1958)."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .. import estimator
from ..core import Tensor
from ..ops import Array
from .passes import orders, passes_at_once
from .supervised import classes_in


@dataclass(eq=False, repr=False)
class Perceptron(ClassifierMixin, BaseEstimator):
    """A layer of M-P neurons that starts at 0 and learns by (5.1) and (5.2), a sample at a time.

    Two classes need one neuron. More get a neuron each, which tells its class from the rest.
    Learning stops after a pass with no mistake, or with a warning after `max_iter` passes.

    A fit sets `w_`, with a column for each neuron, `theta_`, `converged_`, `n_iter_`, and in
    `mistakes_` how many wrong outputs each pass had.

    >>> X, _ = xg.data.xor()
    >>> model = xg.networks.Perceptron(eta=0.5, shuffle=False).fit(X, [0, 0, 0, 1])
    >>> model.n_iter_, model.w_.ravel(), model.theta_
    (6, array([1. , 0.5]), array([1.5]))
    """

    eta: float = 1.0
    _: KW_ONLY
    max_iter: int = 1000
    shuffle: bool = True
    random_state: Any = None
    compile: bool | str = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from zero weights."""
        estimator.require_count("max_iter", self.max_iter)
        X, y = estimator.validated(self, X, y)
        self._start(X, y)
        self._learn(X, y, self.max_iter, self.shuffle)
        if not self.converged_:
            warnings.warn(
                f"the perceptron did not converge: pass {self.n_iter_} still had "
                f"{self.mistakes_[-1]} mistakes. If a hyperplane can separate the classes, raise "
                "max_iter or scale X. If none can, as for XOR, use a hidden layer: BPClassifier.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """One more pass, in the order given. The first call must list all the `classes`."""
        first = not hasattr(self, "w_")
        if first and classes is None:
            raise ValueError("the first call to partial_fit needs classes=, with every label")
        X, y = estimator.validated(self, X, y, reset=first)
        if first:
            self._start(X, classes)
        if len(unknown := np.setdiff1d(y if classes is None else [*y, *classes], self.classes_)):
            raise ValueError(f"{unknown.tolist()} are not among the classes {self.classes_}")
        return self._learn(X, y, passes=1, shuffle=False)

    def _start(self, X: Array, labels: Any) -> None:
        self.classes_ = classes_in(labels)
        neurons = len(self.classes_) if len(self.classes_) > 2 else 1
        self.w_, self.theta_ = np.zeros((X.shape[1], neurons), X.dtype), np.zeros(neurons, X.dtype)
        self.mistakes_: list[int] = []

    def _learn(self, X: Array, y: Array, passes: int, shuffle: bool) -> Self:
        estimator.require_number("eta", self.eta, above=True)
        Y = y[:, None] == self.classes_[-len(self.theta_) :]
        w, theta, eta = Tensor(self.w_, X.dtype), Tensor(self.theta_, X.dtype), float(self.eta)

        def step(x: Array, y: Array) -> Array:
            miss = y.astype(x.dtype) - (x @ w.array - theta.array >= 0)
            change = eta * miss
            w.array = w.array + x[:, None] * change  # (5.1), (5.2)
            theta.array = theta.array - change  # The threshold is the weight of an input of -1.
            return abs(miss).sum()

        runner = estimator.Runner(step, w.size, compile=self.compile)
        random = estimator.generator(self.random_state) if shuffle else None
        mistakes: list[int] = []
        while len(mistakes) < passes and 0 not in mistakes:
            # After a pass with no mistake, more passes change nothing. So we can look less often.
            count = min(len(mistakes) // 4 + 1, passes - len(mistakes), passes_at_once(len(X)))
            missed = runner.steps([X, Y], orders(count, len(X), random).ravel())
            mistakes += missed.reshape(count, -1).sum(axis=1, dtype=int).tolist()
        self.mistakes_ += mistakes[: mistakes.index(0) + 1] if 0 in mistakes else mistakes
        self.w_, self.theta_ = w.numpy(), theta.numpy()
        self.n_iter_, self.converged_ = len(self.mistakes_), not self.mistakes_[-1]
        return self

    def decision_function(self, X: Any) -> Array:
        """`X @ w_ - theta_`: a column for each class, or for two classes a single number a row."""
        check_is_fitted(self, "w_")
        z = estimator.validated(self, X, reset=False) @ self.w_ - self.theta_
        return z[:, 0] if z.shape[1] == 1 else z

    def predict(self, X: Any) -> Array:
        """The second class where the neuron fires, or the class whose neuron is driven hardest."""
        z = self.decision_function(X)
        return self.classes_[(z >= 0).astype(int) if z.ndim == 1 else z.argmax(axis=1)]
