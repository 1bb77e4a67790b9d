import os
import pickle
import subprocess
import sys
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import tinygrad_xg as xg
from tinygrad_xg.cluster import KMeans, centres, lloyd, starts
from tinygrad_xg.tape import Loop


def column(values, dtype=float):
    return np.array(values, dtype)[:, None]


def blobs(n, d, k, dtype=float):
    rng = np.random.default_rng(0)
    return (rng.normal(size=(k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))).astype(
        dtype
    )


@pytest.fixture(params=["eager", "compiled, with bounds"])
def either_way(request, monkeypatch):
    if request.param != "eager":
        monkeypatch.setattr(centres, "WORTH_COMPILING", 0)
        monkeypatch.setattr(lloyd, "WORTH_SKIPPING", 0)


@pytest.mark.usefixtures("either_way")
class TestSmallCases:
    def test_float32_far_from_the_origin(self):
        X, start = column(1e6 + np.array([0, 1, 10, 11]), "f"), 1e6 + column([0.5, 10.5])
        model = KMeans(2, init=start).fit(X)
        assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1]
        assert model.inertia_ == -model.score(X) == 1
        assert model.cluster_centers_.dtype == np.float32

    def test_integer_means_are_not_truncated(self):
        model = KMeans(2, init=[[0], [255]]).fit(column([0, 1, 254, 255], np.uint8))
        assert model.cluster_centers_.ravel().tolist() == [0.5, 254.5]

    def test_an_empty_cluster_gets_a_row(self):
        model = KMeans(3, init=column([0.5, 10.5, 100])).fit(column([0, 1, 10, 11]))
        assert set(model.labels_) == {0, 1, 2} and model.inertia_ == 0.5

    @pytest.mark.parametrize("init", ["k-means++", "random", [[0], [9], [100]]])
    @pytest.mark.parametrize("scale", [1, 0.05])  # Three times 0.1 has no exact mean.
    def test_too_few_distinct_points(self, init, scale):
        with pytest.warns(ConvergenceWarning, match="only 2 distinct points"):
            model = KMeans(3, init=init, tol=0, random_state=0).fit(scale * column([2, 2, 2, 7, 7]))
        assert model.n_iter_ < 5 and model.inertia_ < 1e-30

    def test_labels_suit_the_last_centres(self):
        X = column([0, 1, 2, 10])
        model = KMeans(2, init=[[0], [1]], max_iter=1).fit(X)
        assert_allclose(model.cluster_centers_.ravel(), [0, 13 / 3])
        assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 0, 1]
        assert model.inertia_ == pytest.approx(37.11, abs=0.005)

    @pytest.mark.parametrize("init", ["k-means++", "random", column([0, 50])])
    def test_a_row_of_no_weight_has_no_say(self, init):
        X, weights, before = column([0, 4, 50]), np.array([1.0, 1, 0]), pickle.dumps(init)
        model = KMeans(2, init=init, random_state=0).fit(X, sample_weight=weights)
        assert set(model.cluster_centers_.ravel()) == {0, 4}
        assert X.ravel().tolist() == [0, 4, 50] and weights.tolist() == [1, 1, 0]
        assert pickle.dumps(init) == before


@pytest.mark.parametrize(("n", "d", "k"), [(300, 4, 5), (40_001, 3, 37), (4000, 100, 11)])
@pytest.mark.parametrize("tol", [0, 1e-3])
def test_agrees_with_scikit_learn(n, d, k, tol):
    X, weights = blobs(n, d, 2 * k), np.random.default_rng(1).uniform(size=n)
    settings = {"init": X[:k], "tol": tol, "max_iter": 25}
    ours = KMeans(k, **settings).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(k, **settings).fit(X, sample_weight=weights)
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.labels_, ours.predict(X))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-11)
    assert_allclose(ours.inertia_, theirs.inertia_, rtol=1e-11)
    assert_allclose(ours.transform(X[:9]), theirs.transform(X[:9]), rtol=1e-9)


@pytest.mark.parametrize(("n", "d", "k"), [(40_001, 3, 37), (4000, 100, 11)])
def test_bounds_skip_most_rows_and_change_no_label(n, d, k, monkeypatch):
    X = np.rint(4 * blobs(n, d, 2 * k, np.float32)) + 10_000  # with ties, and few digits to spare
    looked_at, run = [], Loop.run

    def counting(self, steps):
        arrays, rows, _ = steps
        measures = len(arrays) == 2 and arrays[0].shape[1] == d and arrays[1].dtype.kind == "i"
        looked_at.append(rows.size * measures)
        return run(self, steps)

    monkeypatch.setattr(Loop, "run", counting)
    skipping = KMeans(k, init=X[:k], tol=0, keep_rounds=True).fit(X)
    assert 0 < sum(looked_at) < 0.5 * n * skipping.n_iter_
    monkeypatch.setattr(lloyd, "WORTH_SKIPPING", np.inf)
    plain = KMeans(k, init=X[:k], tol=0, keep_rounds=True).fit(X)
    for one, other in zip(skipping.rounds_, plain.rounds_, strict=True):
        assert_array_equal(one.labels, other.labels)


def test_weights_equal_repeats():
    X, counts = blobs(60, 2, 3), np.arange(60) % 4
    weighted = KMeans(3, init=X[:3]).fit(X, sample_weight=counts)
    repeated = KMeans(3, init=X[:3]).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_allclose(weighted.inertia_, repeated.inertia_)


def test_a_huge_row_that_leaves_takes_no_digits_with_it():
    X = column([*np.linspace(0, 1, 999), 1e18])
    model = KMeans(2, init=[[0], [3e18]], tol=0).fit(X)
    assert_allclose(model.cluster_centers_.ravel(), [0.5, 1e18])


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_float32_whose_squares_are_out_of_range(scale):
    X = column(scale * np.array([0, 1, 10, 11]), np.float32)
    model = KMeans(2, random_state=0).fit(X)
    assert_allclose(np.sort(model.cluster_centers_.ravel()) / scale, [0.5, 10.5], rtol=1e-6)
    assert_array_equal(model.predict(X), model.labels_)


def test_draws_are_in_proportion_to_the_chances():
    chances = np.zeros(5000, np.float32)
    chances[[3, 1000, 2048, 4999]] = 1, 2, 3, 4
    drawn = starts._draw(chances, np.array([0, *(np.arange(8) + 1.5) / 10, 1 - 2**-53]))
    assert drawn == [3] + [1000] * 2 + [2048] * 3 + [4999] * 4


def test_plus_plus_finds_small_far_clusters():
    X = blobs(20_000, 2, 1)
    X[:9] += 1000 * np.arange(1, 10)[:, None]
    assert sorted(KMeans(10, random_state=0).fit(X).counts_)[:9] == [1] * 9


def test_restarts_keep_the_best_whatever_n_jobs():
    X = xg.data.watermelon("4.0")[0]
    one, many = (KMeans(3, init="random", n_init=n, random_state=0).fit(X) for n in (1, 40))
    assert many.inertia_ == pytest.approx(0.409663, abs=1e-6) and many.inertia_ < one.inertia_
    X = blobs(40_001, 3, 74)
    model = KMeans(37, init="random", n_init=4, max_iter=5, random_state=0)
    serial = model.fit(X).cluster_centers_
    with joblib.parallel_config("threading"):
        assert_array_equal(model.set_params(n_jobs=2).fit(X).cluster_centers_, serial)


def test_one_seed_on_one_thread_and_on_two():
    program = """
import hashlib, numpy as np, tinygrad_xg as xg
X = np.random.default_rng(0).normal(size=(20_000, 16)).astype("f")
model = xg.cluster.KMeans(20, max_iter=8, random_state=0).fit(X)
print(hashlib.md5(model.cluster_centers_.tobytes() + model.labels_.tobytes()).hexdigest())
print(model.inertia_)
"""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    one, two = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | settings)
        for settings in (dict.fromkeys(names, "1"), dict.fromkeys(names, "2"))
    )
    assert one == two


def test_mini_batches_come_close_to_a_full_fit():
    X = blobs(20_000, 4, 5) + 3 * np.eye(5, 4)[np.arange(20_000) % 5]
    model = KMeans(5, n_init=3, random_state=0)
    for batch in np.split(X, 40):
        model.partial_fit(batch)
    assert model.counts_.sum() == len(X)
    assert_array_equal(model.labels_, model.predict(batch))
    assert -model.score(X) < 1.03 * KMeans(5, n_init=3, random_state=0).fit(X).inertia_


def test_a_batch_moves_only_the_centres_that_it_reaches():
    model = KMeans(2, init=[[0], [10]]).fit([[0], [10]])
    model.partial_fit([[4]], sample_weight=[3])
    assert model.cluster_centers_.ravel().tolist() == [3, 10] and model.counts_.tolist() == [4, 1]


def test_the_melons_need_no_compilation(monkeypatch):
    monkeypatch.setattr(Loop, "run", lambda *_: pytest.fail("compiled"))
    X, ripe = xg.data.watermelon("4.0")
    KMeans(3, n_init=50, random_state=0).fit(X).predict(X)
    xg.cluster.GaussianMixture(3, random_state=0).fit(X).predict(X)
    xg.cluster.LVQ(2, random_state=0).fit(X, ripe).predict(X)
    xg.cluster.silhouette(X, ripe)


def test_ten_million_rows_need_little_memory_beyond_the_data():
    X = np.random.default_rng(0).random((10_000_000, 4), np.float32)
    tracemalloc.start()
    model = KMeans(3, max_iter=2, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.counts_.sum() == len(X)
    assert peak < 12 * len(X) + 40e6  # a label, a weight and a margin for each row


def test_tensors_and_frames():
    X = blobs(50, 2, 2)
    expected = KMeans(2, init=X[:2]).fit(X).labels_
    for data in (xg.tensor(X, requires_grad=True), pd.DataFrame(X, columns=["a", "b"])):
        assert_array_equal(KMeans(2, init=data[:2]).fit(data).predict(data), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 4}, "more than n_samples=3"),
        ({"n_clusters": 1.5}, "whole number"),
        ({"init": "first"}, "'k-means\\+\\+' or 'random'"),
        ({"init": [[0, 1]]}, "shape"),
        ({"init": [[0], [np.nan]]}, "NaN"),
        ({"tol": -1}, "tol"),
        ({"n_init": 0}, "n_init"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**{"n_clusters": 2} | settings).fit(column([0, 1, 2]))
