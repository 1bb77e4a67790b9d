"""Feed-forward networks trained by `xg.fit`, as scikit-learn estimators."""

import functools
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from .. import nn, optim
from ..core import Tensor
from ..estimator import (
    as_table,
    require_choice,
    require_count,
    require_number,
    seeded,
    seeds,
    validated,
    weights_for,
)
from ..ops import Array
from ..training.feeds import split
from ..training.fit import fit
from ..training.watch import Plateau
from .supervised import SoftmaxClassifier, classes_in, feed_forward, layer_sizes, outputs_of

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "logistic": nn.Sigmoid}


# Each of these gives a term for every output j of every row k. A row's terms add up to its E_k.
def _squared_error(yhat: Tensor, y: Array) -> Tensor:
    return (yhat - y).square() / 2  # (5.4)


def _squared_error_of_sigmoid(beta: Tensor, y: Array) -> Tensor:
    return _squared_error(beta.sigmoid(), y)


def _cross_entropy(beta: Tensor, y: Array) -> Tensor:
    return beta.log_softmax() * -y


def _data_term(terms: Callable[[Tensor, Array], Tensor], outputs: Tensor, rows: Tensor) -> Tensor:
    """The first term of (5.17). Each row has its targets, and then λ times its weight."""
    y, weight = rows.array[:, :-1], rows.array[:, -1:]
    return (terms(outputs, y) * (weight / len(y))).sum()


class _Scale:
    """The shift and the factor that give each column mean 0 and variance 1, or that do nothing."""

    def __init__(self, table: Array, weights: Array, wanted: bool) -> None:
        self.shift, self.factor = 0.0, 1.0
        if wanted:
            found = StandardScaler().fit(table, sample_weight=weights if np.ptp(weights) else None)
            self.shift, self.factor = found.mean_, found.scale_

    def apply(self, table: Array, dtype: Any) -> Array:
        if np.isscalar(self.shift):
            return table.astype(dtype, copy=False)
        # Subtract in float64, or a column far from 0 would lose its digits.
        centred = np.subtract(table, self.shift, out=np.empty(table.shape, dtype))
        return np.divide(centred, self.factor, out=centred)

    def undo(self, table: Array) -> Array:
        return table * self.factor + self.shift


@dataclass(eq=False, repr=False)
class _BPEstimator(BaseEstimator):
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    lam: float = 1.0
    solver: str = "adam"
    learning_rate_init: float = 0.001
    momentum: float = 0.9
    batch_size: int | None = 200
    max_iter: int = 200
    tol: float | None = 1e-4
    n_iter_no_change: int = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    standardize: bool = True
    shuffle: bool = True
    random_state: Any = None
    compile: bool | str = "auto"

    def _check_settings(self) -> None:
        require_choice("activation", self.activation, _ACTIVATIONS)
        require_choice("solver", self.solver, ["adam", "sgd", "lbfgs"])
        require_number("lam", self.lam, high=1, above=True)
        require_number("learning_rate_init", self.learning_rate_init, above=True)
        require_number("validation_fraction", self.validation_fraction, high=1, above=True)
        require_number("tol", 0 if self.tol is None else self.tol)
        require_count("max_iter", self.max_iter)
        require_count("n_iter_no_change", self.n_iter_no_change)

    def _optimizer(self, params: Any) -> optim.Optimizer:
        if self.solver == "lbfgs":
            return optim.LBFGS(params, max_iter=10, line_search_fn="strong_wolfe")
        if self.solver == "sgd":
            return optim.SGD(params, lr=self.learning_rate_init, momentum=self.momentum)
        return optim.Adam(params, lr=self.learning_rate_init)

    def _train(self, X: Array, Y: Array, weights: Array, terms: Any) -> Self:
        """Minimise (5.17) for the targets `Y`, which have a column for each output."""
        self._check_settings()
        sizes = [X.shape[1], *layer_sizes(self.hidden_layer_sizes), Y.shape[1]]
        if not weights.all():
            X, Y, weights = (each[weights > 0] for each in (X, Y, weights))
        self._dtype, (split_seed, seed) = X.dtype, seeds(self.random_state, 2)
        parts: Any = [slice(None)]
        if self.early_stopping:
            parts = split(Y, self.validation_fraction, split_seed)
        self._scale = _Scale(X[parts[0]], weights[parts[0]], self.standardize)

        def prepared(rows: Any) -> tuple[Array, Array]:
            weight = self.lam * weights[rows] / weights[rows].mean()
            targets = np.column_stack([Y[rows], weight]).astype(X.dtype, copy=False)
            return self._scale.apply(X[rows], X.dtype), targets

        with seeded(seed):
            network = feed_forward(sizes, _ACTIVATIONS[self.activation], X.dtype)
            penalty = nn.L2Penalty(1 - self.lam) if self.lam < 1 else None
            stopping: dict[str, Any] = {}
            if self.early_stopping:
                stopping = {"validation": prepared(parts[1]), "patience": self.n_iter_no_change}
            elif self.tol is not None:
                # It watches the whole E of (5.17), and the history has only the first term.
                second_term = penalty and functools.partial(penalty, network)
                stopping = {"callbacks": Plateau(self.tol, self.n_iter_no_change, second_term)}
            steps = self.max_iter * -(-len(X) // (self.batch_size or len(X)))
            history = fit(
                network,
                *prepared(parts[0]),
                loss=functools.partial(_data_term, terms),
                penalty=penalty,
                optimizer=self._optimizer(network.parameters())._count_ahead(steps),
                epochs=self.max_iter,
                batch_size=None if self.solver == "lbfgs" else self.batch_size,
                shuffle=self.shuffle,
                progress=False,
                compile=self.compile,
                **stopping,
            )
        network.zero_grad()
        self.network_, self.history_, self.n_iter_ = network, history, history.epochs
        self.loss_curve_ = [loss / self.lam for loss in history.loss]
        return self

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "network_")
        with np.errstate(over="ignore"):
            X = self._scale.apply(validated(self, X, reset=False), self._dtype)
        if not np.isfinite(X).all():
            raise ValueError(f"X has a value that is too large for {self._dtype!r}")
        width = max(max(layer.weight.shape) for layer in self.network_[::2])
        return outputs_of(self.network_, X, width)


@dataclass(eq=False, repr=False, kw_only=True)
class BPClassifier(SoftmaxClassifier, _BPEstimator):
    """A network with a softmax output, trained by BP on cross-entropy. It minimises (5.17).

    hidden_layer_sizes  the number of units in each hidden layer
    activation          "relu", "tanh" or "sigmoid"
    lam                 the λ of (5.17), which weighs the error: 1 means no penalty on the weights
    loss                "cross_entropy", or "squared_error" for the book's sigmoid outputs and (5.4)
    solver              "adam" or "sgd" at `learning_rate_init`, the latter with `momentum`; "lbfgs"
    batch_size          1 is standard BP, and None accumulated BP
    max_iter            the most epochs
    tol                 stop when `n_iter_no_change` epochs lower E by less than this. None: never
    early_stopping      watch a `validation_fraction` of the rows instead, and keep the best weights
    standardize         give each feature mean 0 and variance 1 on the training rows
    compile             as for `xg.fit`

    After `fit`, `network_` is the module, `history_` what `xg.fit` returned, `n_iter_` the number
    of epochs, and `loss_curve_` the mean error (5.16) in each.

    >>> X, y = xg.data.xor()
    >>> xg.networks.BPClassifier(random_state=0).fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    loss: str = "cross_entropy"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network, with an output for each class."""
        errors = {"cross_entropy": _cross_entropy, "squared_error": _squared_error_of_sigmoid}
        require_choice("loss", self.loss, errors)
        X, y = validated(self, X, y)
        self.classes_ = classes_in(y)
        one_hot = y[:, None] == self.classes_
        return self._train(X, one_hot, weights_for(sample_weight, X), errors[self.loss])

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, exact even where that rounds to 0."""
        beta = Tensor(self._outputs(X))
        if self.loss == "squared_error":
            beta = -(-beta).softplus()  # the logarithm of the sigmoid
        return beta.log_softmax().numpy()

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`. Sigmoid outputs are scaled to sum to 1."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Any) -> Array:
        """`predict_log_proba`, or with two classes the log odds of the second."""
        log_p = self.predict_log_proba(X)
        return log_p[:, 1] - log_p[:, 0] if len(self.classes_) == 2 else log_p


class BPRegressor(MultiOutputMixin, RegressorMixin, _BPEstimator):
    """A network with linear outputs, trained by BP on the squared error (5.4).

    The settings are those of `BPClassifier`, without `loss`. `standardize` covers the targets too.

    >>> X = np.linspace(-1, 1, 50)[:, None]
    >>> xg.networks.BPRegressor(random_state=0).fit(X, X[:, 0] ** 2).predict([[0.7]]).round(1)
    array([0.5])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network, with an output for each column of `y`."""
        X, y = validated(self, X, y, multi_output=True, y_numeric=True)
        Y = as_table(y, "y", ensure_2d=False).reshape(len(y), -1)
        weights = weights_for(sample_weight, X)
        self._target_shape = y.shape[1:]
        self._target_scale = _Scale(Y, weights, self.standardize)
        return self._train(X, self._target_scale.apply(Y, X.dtype), weights, _squared_error)

    def predict(self, X: Any) -> Array:
        """The outputs, in the units and the shape of the targets."""
        outputs = self._outputs(X)
        return self._target_scale.undo(outputs).reshape(len(outputs), *self._target_shape)
