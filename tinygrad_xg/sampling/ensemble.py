"""EasyEnsemble (Liu, Wu and Zhou, 2009): undersampling, many times over."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils import Tags

from ..estimator import repeat, require_count, seeds
from ..estimator.members import (
    labelled,
    member,
    require_classifier,
    take,
    to_predict,
    with_inputs_of,
)
from ..ops import Array
from .random import RandomUnderSampler


@dataclass(eq=False, repr=False)
class EasyEnsembleClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Each learner gets all the minority and its own sample of the majority, so little is lost.

    estimator          the learner. By default scikit-learn's AdaBoost, the paper's choice
    sampling_strategy  as for `RandomUnderSampler`, and so is `replacement`

    After `fit`, `estimators_` holds the learners and `estimators_samples_` the rows of each.

    >>> X, y = np.arange(40.0)[:, None], np.arange(40) >= 36
    >>> model = xg.sampling.EasyEnsembleClassifier(3, random_state=0).fit(X, y)
    >>> model.predict([[2], [38]]), [len(rows) for rows in model.estimators_samples_]
    (array([False,  True]), [8, 8, 8])
    """

    n_estimators: int = 10
    estimator: Any = None
    _: KW_ONLY
    sampling_strategy: Any = "auto"
    replacement: bool = False
    n_jobs: int | None = None
    random_state: Any = None

    def _learner(self) -> Any:
        return AdaBoostClassifier() if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Train the learners."""
        if hasattr(self.n_estimators, "fit"):
            raise TypeError("the first argument is n_estimators. Pass the learner as estimator=...")
        require_count("n_estimators", self.n_estimators)
        require_classifier(self._learner())
        X, y, _ = labelled(self, X, y)
        sampler = RandomUnderSampler(
            sampling_strategy=self.sampling_strategy, replacement=self.replacement
        )
        chosen = seeds(self.random_state, self.n_estimators)
        self.estimators_samples_ = sampler.samples(y, chosen)
        tasks = zip(self.estimators_samples_, chosen, strict=True)
        self.estimators_ = list(repeat(_fit_one, tasks, self._learner(), X, y, n_jobs=self.n_jobs))
        return self

    def predict_proba(self, X: Any) -> Array:
        """The mean of the learners' probabilities or, if they give none, their vote."""
        X, total = to_predict(self, X), np.zeros(())
        for model in self.estimators_:
            if hasattr(model, "predict_proba"):  # A learner may not have met every class.
                total = total + model.predict_proba(X) @ (model.classes_[:, None] == self.classes_)
            else:
                total = total + (np.asarray(model.predict(X))[:, None] == self.classes_)
        return total / len(self.estimators_)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Tags:
        return with_inputs_of(self._learner(), super().__sklearn_tags__())


def _fit_one(task: tuple[Array, int], learner: Any, X: Any, y: Array) -> Any:
    rows, seed = task
    model = member(learner, seed)
    model.fit(take(X, rows), y[rows])
    return model
