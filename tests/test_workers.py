"""Work that repeats gives the same bits in one process, in two, and on a Dask cluster."""

import os

import joblib
import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

import tinygrad_xg as xg
from tinygrad_xg import multiclass

X, y = make_classification(300, 8, n_informative=5, n_classes=3, weights=[0.6, 0.3], random_state=0)


def results(n_jobs):
    shared = {"n_jobs": n_jobs, "random_state": 0}
    tree, network = ExtraTreeClassifier(max_depth=3), xg.networks.BPClassifier(8, max_iter=3)
    schemes = [
        multiclass.OneVsOneClassifier(tree, **shared),
        multiclass.OneVsRestClassifier(network.set_params(compile=True), **shared),
        multiclass.OutputCodeClassifier(tree, code="ternary", **shared),
    ]
    ensemble = xg.sampling.EasyEnsembleClassifier(4, tree, **shared)
    regressor = xg.networks.BPRegressor(8, max_iter=2)

    def draw(rng):
        return rng.normal(size=(200, 2)), rng.normal(size=200)

    found = [model.fit(X, y).decision_function(X) for model in schemes]
    found.append(ensemble.fit(X, y).predict_proba(X))
    for data in [(X, X[:, 0]), (draw,)]:
        terms = xg.evaluation.bias_variance(regressor, *data, rounds=4, **shared)
        found += [terms.bias2, terms.variance, terms.mean_prediction]
    return found


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "backend", ["threading", pytest.param("multiprocessing", marks=pytest.mark.system)]
)
def test_other_back_ends_equal_the_serial_result(backend):
    with joblib.parallel_config(backend):
        shared_out = results(n_jobs=2)
    np.testing.assert_equal(shared_out, results(n_jobs=None))


@pytest.mark.system
def test_two_processes_equal_the_serial_result():
    np.testing.assert_equal(results(n_jobs=2), results(n_jobs=None))


@pytest.mark.system
def test_a_dask_cluster_equals_the_serial_result():
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    # Even without a dashboard the scheduler serves its status, and port 8787 may be taken.
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster,
        Client(cluster) as client,
    ):
        with joblib.parallel_config("dask"):
            shared_out = results(n_jobs=-1)
        pids = client.run(os.getpid)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len({*pids.values(), os.getpid()}) == 3 and min(tasks.values()) > 0
    np.testing.assert_equal(shared_out, results(n_jobs=None))


def test_workers_keep_scikit_learns_settings():
    member = make_pipeline(StandardScaler(), ExtraTreeClassifier())
    with config_context(transform_output="pandas"), joblib.parallel_config("threading"):
        model = multiclass.OneVsRestClassifier(member, n_jobs=2).fit(X, y)
    assert all(each[-1].feature_names_in_[0] == "x0" for each in model.estimators_)
