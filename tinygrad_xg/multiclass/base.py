"""What the three schemes share: each trains a binary classifier for every column of a code."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags

from ..estimator import repeat, seeds
from ..estimator.members import (
    labelled,
    member,
    require_classifier,
    row_weights,
    take,
    to_predict,
    with_inputs_of,
)
from ..ops import Array


@dataclass(eq=False, repr=False)
class CodedClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A subclass makes the `_code`, and turns its members' margins into `_scores` by class."""

    estimator: Any
    _: KW_ONLY
    n_jobs: int | None = None
    random_state: Any = None

    def _code(self) -> Array:
        raise NotImplementedError

    def _scores(self, margins: Iterator[Array]) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train `estimators_`, one for each column of `code_book_`."""
        require_classifier(self.estimator)
        X, y, places = labelled(self, X, y)
        self.code_book_ = self._code()
        count = self.code_book_.shape[1]
        chosen = [None] * count if self.random_state is None else seeds(self.random_state, count)
        problems = zip(self.code_book_.T, chosen, strict=True)
        on_kernel = get_tags(self).input_tags.pairwise
        self._places = places if on_kernel else None
        data = X, places, row_weights(sample_weight, y), on_kernel
        self.estimators_ = list(
            repeat(_fit_column, problems, self.estimator, *data, n_jobs=self.n_jobs)
        )
        return self

    def _asked(self, X: Any) -> Iterator[tuple[Any, Any]]:
        """Each member, with the input for it. Of a kernel, that is the columns of its own rows."""
        X = to_predict(self, X)
        return (
            (model, X if self._places is None else np.asarray(X)[:, column[self._places] != 0])
            for model, column in zip(self.estimators_, self.code_book_.T, strict=True)
        )

    def _margins(self, X: Any) -> Iterator[Array]:
        return (margin(model, x) for model, x in self._asked(X))

    def decision_function(self, X: Any) -> Array:
        """A score for each class. With two classes, one score, which is positive for the second."""
        scores = self._scores(self._margins(X))
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        winners = self._scores(self._margins(X)).argmax(axis=1)
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Tags:
        return with_inputs_of(self.estimator, super().__sklearn_tags__())


def _fit_column(
    problem: tuple[Array, int | None],
    estimator: Any,
    X: Any,
    places: Array,
    weights: Array | None,
    on_kernel: bool,
) -> Any:
    column, seed = problem
    signs = column[places]
    rows = np.flatnonzero(signs)
    if len(rows) < len(signs):
        X = np.asarray(X)[np.ix_(rows, rows)] if on_kernel else take(X, rows)
    weighted = {} if weights is None else {"sample_weight": weights[rows]}
    model = member(estimator, seed)
    model.fit(X, (signs[rows] > 0).astype(int), **weighted)
    return model


def margin(model: Any, X: Any) -> Array:
    """How sure a binary classifier is of the positive class. It is above 0 where that wins."""
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), float).ravel()
    if hasattr(model, "predict_proba"):
        # A tree is often quite certain. Infinite odds would drown what the other members say.
        p = np.maximum(np.asarray(model.predict_proba(X), float), 1e-15)
        return np.log(p[:, 1] / p[:, 0])
    return 2.0 * np.asarray(model.predict(X)).ravel() - 1


def break_ties(whole: Array, confidence: Array) -> Array:
    """Whole-number scores, each moved by less than a third: enough to settle a tie, and no more."""
    return whole + confidence / (3 * (np.abs(confidence) + 1))
