import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from tinygrad_xg.networks import ART1, FuzzyART
from tinygrad_xg.networks import art as source

IRIS = load_iris().data
BITS = load_digits().data[:60] > 8


@pytest.mark.parametrize("model", [ART1(0.9, binarize=0), FuzzyART()], ids=repr)
def test_the_estimator_checks(model):
    check_estimator(model, on_skip=None)


@pytest.mark.parametrize(("kind", "X"), [(ART1, BITS), (FuzzyART, IRIS)])
def test_higher_vigilance_gives_more_classes(kind, X):
    counts = [kind(vigilance).fit(X).n_clusters_ for vigilance in (0.2, 0.5, 0.8, 1)]
    assert (np.diff(counts) > 0).all() and counts[-1] == len(np.unique(X, axis=0))


def search_as_in_the_paper(X, vigilance, L):
    """ART1 with both sets of weights, where a unit that fails the test is reset."""
    top_down, labels = [], []
    for x in X:
        inputs = [L * (t @ x) / (L - 1 + t.sum()) for t in top_down]
        for j in np.argsort(np.negative(inputs), kind="stable"):
            if top_down[j] @ x / x.sum() >= vigilance:
                top_down[j] = top_down[j] * x
                break
        else:
            j, top_down = len(top_down), [*top_down, x]
        labels.append(j)
    return top_down, labels


@pytest.mark.parametrize("compile", [False, True])
def test_art1_equals_a_search_with_resets_even_as_it_outgrows_its_room(compile):
    weights, labels = search_as_in_the_paper(BITS.astype(int), 0.7, L=2)
    art = ART1(0.7, compile=compile).partial_fit(BITS)
    assert art.n_clusters_ > 16 and art.labels_.tolist() == labels
    np.testing.assert_array_equal(art.weights_, weights)


def test_art1_learns_new_patterns_and_keeps_the_old():
    old, new = [[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 0]], [[1, 0, 0, 0, 1, 1], [0, 1, 0, 1, 0, 1]]
    art = ART1(0.6).fit(old)
    assert art.predict(old + new).tolist() == [0, 1, -1, -1]
    assert art.partial_fit(new).predict(old + new).tolist() == [0, 1, 2, 3]


def test_fuzzy_art_learns_new_species_beyond_its_first_range_and_keeps_the_old():
    art = FuzzyART(0.5).fit(IRIS[:50])
    known, before = art.n_clusters_, art.predict(IRIS)
    assert (before[:50] >= 0).all() and (before[50:] == -1).all()
    after = art.partial_fit(IRIS[50:]).predict(IRIS)
    assert (after[:50] == before[:50]).all() and (after[50:] >= known).all()


@pytest.mark.parametrize("compile", [False, True])
def test_each_row_lies_in_its_box_and_no_box_is_too_large(compile):
    art = FuzzyART(0.8, compile=compile).fit(IRIS)
    low, high = art.boxes_[art.labels_].transpose(1, 0, 2)
    assert ((low - 1e-9 <= IRIS) & (high + 1e-9 >= IRIS)).all()
    assert ((high - low) / np.ptp(IRIS, axis=0)).mean(axis=1).max() <= 0.2 + 1e-9
    assert art.n_iter_ == 2 and (art.predict(IRIS) == art.labels_).all()


def test_slow_learning_goes_part_of_the_way():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        art = FuzzyART(0.5, learning_rate=0.25, bounds=(0, 10), max_iter=1).fit([[2], [6]])
    assert art.boxes_.ravel() == pytest.approx([2, 3])


def test_a_blank_pattern_wipes_nothing():
    art = ART1().fit([[1, 1], [0, 0], [1, 1], [0, 0]])
    assert art.weights_.tolist() == [[1, 1], [0, 0]] and art.labels_.tolist() == [0, 1, 0, 1]


def test_art1_refuses_what_is_not_binary():
    with pytest.raises(ValueError, match=r"X\[0, 1\] is 0.5.*binarize"):
        ART1().fit([[1, 0.5]])


def test_few_steps_are_lost_to_running_out_of_units(monkeypatch):
    choices, steps = source._choices, []
    monkeypatch.setattr(source, "_choices", lambda *x: steps.append(1) or choices(*x))
    X = np.random.default_rng(0).random((300, 2))
    assert FuzzyART(1, compile=False).partial_fit(X).n_clusters_ == 300
    assert len(steps) < 2 * len(X)
