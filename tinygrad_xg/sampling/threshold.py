"""Moving the threshold: train on the data as it is, and rescale the odds by (3.48)."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from ..core import Tensor
from ..estimator import plain, require_number
from ..estimator.members import (
    labelled,
    require_classifier,
    row_weights,
    to_predict,
    with_inputs_of,
)
from ..ops import Array
from ..ops.discrete import require


def rescale(y: Any, factor: Any) -> Any:
    """The probabilities y' whose odds are `factor` times those of `y`, as in (3.48).

    `y` is the probability of the positive class. The factor is m-/m+ to treat the classes as equal,
    cost+/cost- for unequal costs, or the share of the negatives that was kept, to undo that.
    With a factor for each class, `y` has a probability for each class along its last axis.
    A tensor gives a tensor, with its gradient.

    >>> xg.sampling.rescale(0.01, 998 / 2).round(6)
    np.float64(0.834448)
    >>> xg.sampling.rescale([[0.5, 0.25, 0.25]], [1, 1, 5])
    array([[0.25 , 0.125, 0.625]])
    """
    y = y if isinstance(y, Tensor) else np.asarray(y)
    factor = np.asarray(plain(factor), float)
    if not (np.isfinite(factor) & (factor > 0)).all():
        raise ValueError(f"the factor must be finite and above 0, not {factor}")
    require((y >= 0) & (y <= 1), y, message="y must hold probabilities, from 0 to 1, not {}")
    if factor.ndim == 0 and (y.ndim < 2 or y.shape[-1] == 1):
        positive = y * float(factor)
        return positive / (positive + (1 - y))
    if factor.ndim != 1 or y.shape[-1:] != factor.shape:
        raise ValueError(
            f"y has shape {y.shape} and the factor {factor.shape}. Give the positive class's "
            "column and one factor, or a column and a factor for each class."
        )
    weighted = y * factor.astype(y.dtype if y.dtype.kind == "f" else float)
    total = weighted.sum(axis=-1, keepdims=True)
    require(total > 0, total, message="the probabilities in a row of y add up to {}, not to 1")
    return weighted / total


@dataclass(eq=False, repr=False)
class ThresholdMovingClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Any classifier with `predict_proba`, whose odds are rescaled by (3.48) before it decides.

    costs  a dict with the cost of misclassifying a row of each class. By default that is one over
           the class's size, which gives (3.47)

    After `fit`, `estimator_` is the classifier and `factors_` multiplies its probabilities. With
    two classes, the second wins where the classifier gives it more than `threshold_`.

    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = np.zeros((5, 1)), ["ill"] + ["well"] * 4
    >>> costs = {"ill": 9, "well": 1}
    >>> model = xg.sampling.ThresholdMovingClassifier(DummyClassifier(), costs=costs)
    >>> model.fit(X, y).predict(X[:1]).tolist(), model.threshold_
    (['ill'], 0.9)
    """

    estimator: Any
    _: KW_ONLY
    costs: Mapping[Any, float] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a copy of the classifier. To keep one that is trained, pass a `FrozenEstimator`."""
        require_classifier(self.estimator)
        if not hasattr(self.estimator, "predict_proba"):
            raise TypeError(
                f"{type(self.estimator).__name__} has no predict_proba, so it has no odds to "
                "rescale. Wrap it in scikit-learn's CalibratedClassifierCV."
            )
        if self.costs is None and (setting := _balancing(self.estimator)):
            raise ValueError(
                f"the classifier's {setting} makes up for the rare classes already, and moving the "
                "threshold by their sizes would do so twice. Use one remedy, or give `costs`."
            )
        X, y, places = labelled(self, X, y)
        weights = row_weights(sample_weight, y)
        self.factors_ = self._costs() if self.costs is not None else _inverse(places, weights)
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
        if not np.array_equal(known := self.estimator_.classes_, self.classes_):
            raise ValueError(f"the classifier knows the classes {known}, but y has {self.classes_}")
        return self

    def _costs(self) -> Array:
        classes = self.classes_.tolist()
        if not isinstance(self.costs, Mapping) or not self.costs.keys() >= set(classes):
            raise ValueError(
                f"costs is a dict with the cost of misclassifying each of {classes}, "
                f"not {self.costs!r}"
            )
        for label in classes:
            require_number(f"the cost of class {label!r}", self.costs[label], above=True)
        return np.array([self.costs[label] for label in classes], float)

    @property
    def threshold_(self) -> float:
        """The probability of the second class above which it is predicted."""
        if len(self.factors_) != 2:
            raise AttributeError("only two classes have a threshold_. See factors_.")
        return float(self.factors_[0] / self.factors_.sum())

    def predict_proba(self, X: Any) -> Array:
        """The rescaled probabilities. The classifier's own are `estimator_.predict_proba(X)`."""
        X = to_predict(self, X)
        # Rounding can leave a sum of probabilities just above 1.
        return rescale(np.clip(self.estimator_.predict_proba(X), 0, 1), self.factors_)

    def predict(self, X: Any) -> Array:
        """The class with the highest rescaled probability, which has the lowest expected cost."""
        X = to_predict(self, X)
        p, factors = np.asarray(self.estimator_.predict_proba(X)), self.factors_
        if len(factors) == 2:  # (3.47), which is far quicker than an argmax over two columns
            return self.classes_.take(p[:, 1] * factors[1] > p[:, 0] * factors[0])
        return self.classes_[(p * factors).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        return with_inputs_of(self.estimator, super().__sklearn_tags__())


def _balancing(estimator: Any) -> str | None:
    """A setting by which the estimator, or a part of it, weighs or resamples the classes."""
    settings = (
        estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
    ).get_params()
    names = (name for name, value in settings.items() if value is not None)
    return next(
        (name for name in names if name.endswith(("class_weight", "sampling_strategy"))), None
    )


def _inverse(places: Array, weights: Array | None) -> Array:
    """m-/m+ for each class, where the largest class is the negative one."""
    sizes = np.bincount(places, weights)
    return sizes.max() / np.where(sizes > 0, sizes, sizes.max())  # A class may have no weight.
