"""The network of the book's section 5.5.4, which grows as it learns.

After Fahlman and Lebiere, "The cascade-correlation learning architecture" (1990). Where they have
sigmoid outputs and Quickprop, this has a softmax and Adam.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from .. import estimator, nn, optim
from ..core import Tensor, current_generator
from ..ops import Array
from ..training.fit import fit
from .supervised import SoftmaxClassifier, classes_in

#: The most rows in a step.
_BATCH = 256


class _Sums(nn.Module):
    def __init__(self, w: Array) -> None:
        self.w = nn.Parameter(w, dtype=np.float64)

    def forward(self, signals: Tensor) -> Tensor:
        return signals @ self.w


def _covariances(sums: Tensor, errors: Any) -> Tensor:
    """The paper's S for each candidate: how much it varies with each output's error, summed."""
    values = sums.tanh()
    return ((values - values.mean(axis=0)).T @ errors).abs().sum(axis=1) / len(values)


@dataclass(eq=False, repr=False)
class CascadeCorrelationClassifier(SoftmaxClassifier, BaseEstimator):
    """Starts with no hidden unit, and adds them one by one until the training rows are right.

    A new unit hears the inputs and all the units before it. It is the best of several candidates,
    each trained to covary with the error that is left. Its weights are then frozen, and only the
    outputs learn again.

    max_units     the most hidden units
    tol           the share of the training rows that may stay wrong. Raise it for noisy labels
    n_candidates  how many compete for each place
    n_steps       Adam's steps at `learning_rate`, for the candidates and again for the outputs

    A fit sets `n_units_`, and in `errors_` the share of wrong rows with 0, 1, 2, ... units. The
    signals are a constant 1, the standardised features, and the tanh units in order. Each of
    `hidden_weights_` weighs those before its unit, and `output_weights_` weighs them all.

    >>> X, y = xg.data.xor()
    >>> model = xg.networks.CascadeCorrelationClassifier(random_state=0).fit(X, y)
    >>> model.n_units_, model.predict(X)
    (1, array([0, 1, 1, 0]))
    """

    max_units: int = 40
    _: KW_ONLY
    tol: float = 0.0
    n_candidates: int = 8
    n_steps: int = 500
    learning_rate: float = 0.1
    random_state: Any = None
    compile: bool | str = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Grow a new network."""
        estimator.require_count("max_units", self.max_units, least=0)
        estimator.require_count("n_candidates", self.n_candidates)
        estimator.require_count("n_steps", self.n_steps)
        estimator.require_number("tol", self.tol, high=1)
        estimator.require_number("learning_rate", self.learning_rate, above=True)
        X, y = estimator.validated(self, X, y, dtype=np.float64)
        self.classes_ = classes_in(y)
        labels = self.classes_.searchsorted(y)
        self._scaler = StandardScaler().set_output(transform="default").fit(X)
        self.hidden_weights_: list[Array] = []
        self.errors_: list[float] = []

        signals, one_hot = self._signals(X), np.eye(len(self.classes_))[labels]
        w = np.zeros((signals.shape[1], len(self.classes_)))
        with estimator.seeded(self.random_state):
            while True:
                w = self._trained(w, signals, labels, nn.CrossEntropyLoss())
                yhat = Tensor(signals @ w).softmax().numpy()
                self.errors_.append(float(np.mean(yhat.argmax(axis=1) != labels)))
                if self.errors_[-1] <= self.tol or len(self.hidden_weights_) == self.max_units:
                    break
                self.hidden_weights_.append(self._best_candidate(signals, yhat - one_hot))
                signals = np.column_stack([signals, np.tanh(signals @ self.hidden_weights_[-1])])
                w = np.pad(w, [(0, 1), (0, 0)])
        self.output_weights_, self.n_units_ = w, len(self.hidden_weights_)
        return self

    def _best_candidate(self, signals: Array, errors: Array) -> Array:
        errors = errors - errors.mean(axis=0)
        fan_in = signals.shape[1]
        pool = current_generator().normal((fan_in, self.n_candidates)) / math.sqrt(fan_in)
        pool = self._trained(pool, signals, errors, lambda sums, e: -_covariances(sums, e).sum())
        return pool[:, _covariances(Tensor(signals @ pool), errors).numpy().argmax()].copy()

    def _trained(self, w: Array, signals: Array, targets: Array, loss: Any) -> Array:
        """One layer's weights after training. No error is ever propagated further back."""
        spare = -len(w) % 16  # Silent signals keep the shapes, and so the machine code, the same.
        layer = _Sums(np.pad(w, [(0, spare), (0, 0)]))
        batches = -(-len(signals) // _BATCH)
        steps = self.n_steps * (1 + 2 * len(self.errors_))  # Later rounds reuse the code.
        fit(
            layer,
            np.pad(signals, [(0, 0), (0, spare)]),
            targets,
            loss=loss,
            optimizer=optim.Adam(layer.parameters(), lr=self.learning_rate)._count_ahead(steps),
            epochs=-(-self.n_steps // batches),
            batch_size=-(-len(signals) // batches),
            shuffle=batches > 1,
            progress=False,
            compile=self.compile,
        )
        return layer.w.numpy()[: len(w)]

    def _signals(self, X: Array) -> Array:
        inputs = 1 + X.shape[1]
        signals = np.ones((len(X), inputs + len(self.hidden_weights_)), order="F")
        signals[:, 1:inputs] = self._scaler.transform(X)
        for place, v in enumerate(self.hidden_weights_, inputs):
            signals[:, place] = np.tanh(signals[:, :place] @ v)
        return signals

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "output_weights_")
        X = estimator.validated(self, X, reset=False, dtype=np.float64)
        return self._signals(X) @ self.output_weights_
