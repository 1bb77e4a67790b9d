import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import tinygrad_xg as xg
from tinygrad_xg.sampling import EasyEnsembleClassifier, ThresholdMovingClassifier, rescale

X, y = make_classification(1000, weights=[0.95], class_sep=0.7, flip_y=0, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        EasyEnsembleClassifier(2, DecisionTreeClassifier(), random_state=0),
        ThresholdMovingClassifier(LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_estimator_checks(model):
    check_estimator(model, on_skip=None)


class Says(DummyClassifier):
    """The probability of the second class is the input."""

    def predict_proba(self, X):
        return np.hstack([1 - np.asarray(X), X])


def test_two_positives_among_a_thousand():
    model = ThresholdMovingClassifier(Says()).fit(np.zeros((1000, 1)), np.arange(1000) < 2)
    assert model.threshold_ == pytest.approx(0.002)
    assert model.predict([[0.0019], [0.0021]]).tolist() == [False, True]
    assert model.predict_proba([[0.01]])[0, 1] == pytest.approx(0.834448, abs=5e-7)
    assert rescale(0.01, 998 / 2) == pytest.approx(0.834448, abs=5e-7)


def test_even_odds_are_not_positive():
    model = ThresholdMovingClassifier(Says()).fit([[0], [0]], [0, 1])
    assert model.predict([[0.5], [0.51]]).tolist() == [0, 1]


def test_undoing_undersampling():
    assert rescale(0.5, 1 / 10) == pytest.approx(1 / 11)


@given(st.floats(0.001, 0.999), st.floats(0.001, 1000))
def test_the_odds_are_multiplied(p, factor):
    q = rescale(p, factor)
    assert q / (1 - q) == pytest.approx(p / (1 - p) * factor)
    assert rescale([1 - p, p], [1, factor]) == pytest.approx([1 - q, q])
    assert rescale([0, 1], factor).tolist() == [0, 1]


def test_a_tensor_keeps_its_dtype_and_its_gradient():
    p = xg.tensor([0.5], np.float32, requires_grad=True)
    q = rescale(p, np.float64(3))
    q.sum().backward()
    assert q.dtype == np.float32 and p.grad.item() == pytest.approx(3 / 4)


@pytest.mark.parametrize(
    ("p", "factor", "message"),
    [
        (1.5, 2, "probabilities, from 0 to 1, not 1.5"),
        ([np.nan], 2, "not nan"),
        (0.5, 0, "above 0"),
        ([[0.2, 0.8]], 2, "the positive class's column"),
        ([[0.2, 0.8]], [1, 2, 3], "a factor for each class"),
        ([[0.2, 0.8], [0, 0]], [1, 2], "add up to 0"),
    ],
)
def test_what_rescale_refuses(p, factor, message):
    with pytest.raises(ValueError, match=message):
        rescale(p, factor)


@pytest.mark.parametrize(("positive", "negative"), [("ill", "well"), ("ill", "fine"), (0, 1)])
def test_costs_go_by_label_however_the_labels_sort(positive, negative):
    labels = pd.Series([positive] + [negative] * 4)  # So the classifier says 0.2.
    for miss, answer in [(9, positive), (3, negative)]:
        model = ThresholdMovingClassifier(DummyClassifier(), costs={negative: 1, positive: miss})
        assert model.fit(np.eye(5), labels).predict(np.eye(5))[0] == answer


@pytest.mark.parametrize("weights", [None, np.arange(1, 7)])
def test_the_class_sizes_cancel_for_many_classes(weights):
    model = ThresholdMovingClassifier(DummyClassifier()).fit(np.eye(6), list("abbccc"), weights)
    np.testing.assert_allclose(model.predict_proba(np.eye(6)), 1 / 3)
    assert not hasattr(model, "threshold_")


def test_a_trained_classifier_stays_as_it_is():
    trained = GaussianNB().fit(X, y)
    model = ThresholdMovingClassifier(FrozenEstimator(trained), costs={0: 1, 1: 4})
    assert (model.fit(X[:2], [0, 1]).predict(X) == (trained.predict_proba(X)[:, 1] > 0.2)).all()
    with pytest.raises(ValueError, match="knows the classes"):
        model.set_params(costs=None).fit(X[:2], [1, 2])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ThresholdMovingClassifier(RidgeClassifier()), "RidgeClassifier has no predict_proba"),
        (ThresholdMovingClassifier(GaussianNB(), costs={1: 9}), r"each of \[0, 1\]"),
        (ThresholdMovingClassifier(GaussianNB(), costs=(9, 1)), "costs is a dict"),
        (ThresholdMovingClassifier(GaussianNB(), costs={0: 1, 1: -1}), "the cost of class 1"),
        (EasyEnsembleClassifier(GaussianNB()), "estimator="),
        (EasyEnsembleClassifier(0), "n_estimators must be"),
    ],
)
def test_bad_settings(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y)


def test_each_learner_gets_all_the_positives_and_its_own_negatives():
    model = EasyEnsembleClassifier(5, GaussianNB(), random_state=0).fit(X, y)
    positives = set(np.flatnonzero(y))
    for learner, rows in zip(model.estimators_, model.estimators_samples_, strict=True):
        assert positives < set(rows) and learner.class_count_.tolist() == [50, 50]
    assert len(set(np.concatenate(model.estimators_samples_)) - positives) > 200
    mean = np.mean([learner.predict_proba(X) for learner in model.estimators_], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), mean)


@pytest.mark.parametrize(
    "remedy",
    [
        EasyEnsembleClassifier(2, random_state=0),
        EasyEnsembleClassifier(3, RidgeClassifier(), random_state=0),
        ThresholdMovingClassifier(LogisticRegression()),
    ],
)
def test_the_remedies_find_more_of_the_minority(remedy):
    def recall(model):
        return recall_score(y, cross_val_predict(model, X, y, cv=2))

    assert recall(remedy) > recall(LogisticRegression()) + 0.2


def test_pure_noise_scores_a_half():
    noise = np.random.default_rng(0).normal(size=X.shape)
    model = EasyEnsembleClassifier(3, DecisionTreeClassifier(), random_state=0)
    scores = cross_val_score(model, noise, y, scoring="balanced_accuracy")
    assert scores.mean() == pytest.approx(0.5, abs=0.08)


def test_the_seed_alone_decides():
    def run(seed):
        model = EasyEnsembleClassifier(3, ExtraTreeClassifier(), random_state=seed)
        return model.fit(xg.tensor(X), xg.tensor(y)).predict_proba(X).tolist()

    assert run(0) == run(0) != run(1)


def test_a_class_that_the_strategy_drops_keeps_its_column():
    model = EasyEnsembleClassifier(1, DummyClassifier(), sampling_strategy={"a": 0})
    assert model.fit(np.eye(3), list("abc")).predict_proba(np.eye(3))[0].tolist() == [0, 0.5, 0.5]


def test_the_threshold_is_not_moved_for_a_classifier_that_is_balanced_already():
    X, y = np.arange(12.0)[:, None], np.arange(12) > 8
    weighted = LogisticRegression(class_weight="balanced")
    for balanced in (weighted, FrozenEstimator(weighted.fit(X, y)), EasyEnsembleClassifier(2)):
        with pytest.raises(ValueError, match="would do so twice"):
            ThresholdMovingClassifier(balanced).fit(X, y)
    assert (
        ThresholdMovingClassifier(weighted, costs={False: 1, True: 3}).fit(X, y).threshold_ == 0.25
    )
