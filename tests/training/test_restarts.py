import math

import joblib
import numpy as np
import pytest

import tinygrad_xg as xg
from tests.optim.recipes import values
from tests.training.minima import LABELS, LOSS, X, descend, descent, network, solves_xor
from tinygrad_xg import nn, optim
from tinygrad_xg.optim.lr_scheduler import StepLR

ROWS = np.random.default_rng(0).normal(size=(40, 2))
SIDES = (ROWS[:, 0] * ROWS[:, 1] > 0).astype(int)


def restarts(build=network, data=(X, LABELS), **options):
    return xg.fit_restarts(build, *data, **{"loss": LOSS, "optimizer": descent} | options)


def test_they_leave_a_local_minimum_in_which_descent_stays():
    single = restarts(starts=1, epochs=400, seed=2)
    assert descend(single.model, 2000) > 0.34
    assert not solves_xor(single.model)

    best = restarts(starts=4, epochs=400, seed=2)
    assert best.scores[0] == single.scores[0]
    assert best.scores[best.start] == min(best.scores) < 0.05
    assert solves_xor(best.model)


class StopsAtItsThirdCall:
    calls = 0

    def __call__(self, history):
        self.calls += 1
        return self.calls == 3


@pytest.mark.parametrize("compile", [False, True])
def test_the_result_depends_on_the_seed_alone(compile):
    def run(seed, n_jobs):
        best = restarts(
            lambda: nn.Sequential(nn.Linear(2, 5), nn.Dropout(0.2), nn.Tanh(), nn.Linear(5, 2)),
            (ROWS, SIDES),
            schedule=lambda optimizer: StepLR(optimizer, 2),
            callbacks=[StopsAtItsThirdCall()],
            **{"starts": 3, "epochs": 5, "batch_size": 8, "compile": compile},
            **{"seed": seed, "n_jobs": n_jobs},
        )
        assert set(best.optimizer.state) == set(best.model.parameters())
        return best.scores, best.history, values(best.model.state_dict())

    assert run(1, None) == run(1, 2) != run(2, None)


def test_without_a_seed_they_follow_manual_seed():
    def scores(seed):
        xg.manual_seed(seed)
        return restarts(starts=2).scores

    assert scores(1) == scores(1) != scores(2)


def test_the_score_is_that_of_the_model_that_is_returned():
    penalty = nn.L2Penalty(0.01)
    best = restarts(data=([(X, LABELS)],), starts=3, epochs=3, penalty=penalty)
    expected = LOSS(best.model(X), LABELS) + penalty(best.model)
    assert min(best.scores) == pytest.approx(expected.item())

    held_out = ROWS[30:], SIDES[30:]
    best = restarts(
        data=(ROWS[:30], SIDES[:30]), validation=held_out, patience=2, epochs=9, starts=3
    )
    assert min(best.scores) == pytest.approx(LOSS(best.model(held_out[0]), held_out[1]).item())


def test_a_start_that_diverges_is_passed_over_unless_all_do():
    def run(*rates):
        rates = list(rates)
        return restarts(
            lambda: nn.Linear(2, 2),
            (ROWS, ROWS),
            optimizer=lambda params: optim.SGD(params, lr=rates.pop(0)),
            **{"loss": nn.MSELoss(), "starts": len(rates), "epochs": 9},
        )

    best = run(1e9, 0.1, 1e9)
    assert (best.start, best.scores[0], best.scores[2]) == (1, math.inf, math.inf)
    with pytest.raises(xg.DivergedError, match="All 2 starts"):
        run(1e9, 1e9)


def test_what_cannot_serve_several_starts_is_refused():
    model = network()
    sgd = descent(model.parameters())
    for options, error, words in [
        ({"build": model}, TypeError, "new model"),
        ({"build": lambda: model}, ValueError, "same weights"),
        ({"build": lambda: xg.manual_seed(0) or network()}, ValueError, "no seed"),
        ({"optimizer": sgd}, TypeError, "new optimizer"),
        ({"schedule": StepLR(sgd, 1)}, TypeError, "new schedule"),
        ({"data": (iter([(X, LABELS)]),)}, TypeError, "iterator"),
        ({"penalty": nn.L2Penalty(1, model.parameters())}, TypeError, "another model"),
        ({"starts": 0}, ValueError, "starts"),
    ]:
        with pytest.raises(error, match=words):
            restarts(**options)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_multiprocessing_back_end_takes_lambdas_and_local_classes():
    class Local(nn.Linear):
        pass

    def run(n_jobs):
        return restarts(lambda: Local(2, 2), starts=3, epochs=3, seed=0, n_jobs=n_jobs)

    with joblib.parallel_config("multiprocessing"):
        best = run(2)
    assert best.scores == run(None).scores and isinstance(best.model, Local)
