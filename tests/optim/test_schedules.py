import math
from functools import partial

import numpy as np
import pytest

from tests.optim.recipes import values
from tinygrad_xg import nn, optim
from tinygrad_xg.optim.lr_scheduler import (
    CosineAnnealingLR,
    LambdaLR,
    MultiStepLR,
    OneCycleLR,
    ReduceLROnPlateau,
    StepLR,
)


def sgd(lr=1.0):
    return optim.SGD([nn.Parameter([0.0])], lr=lr)


def rates(schedule, metrics):
    found = []
    for metric in metrics:
        schedule.step(*[metric] * schedule.needs_metric)
        found += schedule.get_last_lr()
    return found


def test_steps():
    assert rates(StepLR(sgd(), 3, 0.5), range(7)) == [1, 1, 0.5, 0.5, 0.5, 0.25, 0.25]


@pytest.mark.parametrize(("period", "floor"), [(1, 0), (5, 0), (7, 0.2), (1000, 0)])
def test_the_cosine_follows_its_closed_form_through_the_bottom(period, floor):
    t = np.arange(1, 3 * period + 2)
    expected = floor + (2 - floor) * (1 + np.cos(np.pi * t / period)) / 2
    found = rates(CosineAnnealingLR(sgd(2), period, floor), t)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_milestones_and_a_function_of_the_count():
    assert rates(MultiStepLR(sgd(), [2, 3], 0.5), range(4)) == [1, 0.5, 0.25, 0.25]
    assert rates(LambdaLR(sgd(2), lambda count: count / 4), range(3)) == [0.5, 1, 1.5]


def test_one_cycle_moves_adams_momentum_against_the_rate_and_then_stops():
    adam = optim.Adam([nn.Parameter([0.0])])
    schedule = OneCycleLR(adam, 5, 6, None, None, 0.5, "linear", div_factor=5, final_div_factor=2)
    assert rates(schedule, range(2)) == [3, 5]
    assert adam.param_groups[0]["betas"] == (0.85, 0.999)
    assert rates(schedule, range(4)) == pytest.approx([3.5, 2, 0.5, 0.5])
    with pytest.raises(ValueError, match="has had its 6 steps"):
        schedule.step()


def test_a_rate_set_by_hand_is_kept():
    schedule = StepLR(sgd(), 2, 0.5)
    schedule.optimizer.param_groups[0]["lr"] = 8
    assert rates(schedule, range(2)) == [8, 4]
    assert schedule.last_epoch == 2


@pytest.mark.parametrize(
    ("settings", "metrics", "expected"),
    [
        ({"patience": 1}, [3, 3, 2, 2, 2, 2, 2], [1, 1, 1, 1, 0.5, 0.5, 0.25]),
        ({"mode": "max"}, [1, 2, 1], [1, 1, 0.5]),
        ({"cooldown": 1}, [1, 1, 1, 1], [1, 0.5, 0.5, 0.25]),
        ({"min_lr": 0.4}, [1, 1, 1, 1], [1, 0.5, 0.4, 0.4]),
        ({"eps": 0.3}, [1, 1, 1], [1, 0.5, 0.5]),
        ({"threshold": 0.1}, [10, 9.5, 8.9], [1, 0.5, 0.5]),
        ({"threshold": 0.1, "threshold_mode": "abs"}, [10, 9.5, 9.45], [1, 1, 0.5]),
        ({}, [-1, -1, -2], [1, 0.5, 0.5]),  # A flat metric is a plateau below zero too.
        ({}, [1, math.nan, 0.5], [1, 0.5, 0.5]),
    ],
)
def test_plateaus(settings, metrics, expected):
    schedule = ReduceLROnPlateau(sgd(), **{"factor": 0.5, "patience": 0} | settings)
    assert rates(schedule, metrics) == expected


@pytest.mark.parametrize(
    "make",
    [
        partial(StepLR, step_size=3),
        partial(CosineAnnealingLR, T_max=6),
        partial(MultiStepLR, milestones=[2, 8]),
        partial(LambdaLR, lr_lambda=lambda count: 1 / (1 + count)),
        partial(OneCycleLR, max_lr=2, total_steps=20),
        partial(ReduceLROnPlateau, patience=2, cooldown=1),
    ],
)
def test_a_loaded_schedule_goes_on_alike(make):
    first, second = make(sgd()), make(sgd(5))
    rates(first, [1, 2, 2, 2, 2])
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(first.state_dict())
    assert rates(second, [1.5] * 9) == rates(first, [1.5] * 9)


def test_a_state_that_does_not_fit_changes_nothing():
    schedule = StepLR(sgd(), 2)
    fresh = schedule.state_dict()
    schedule.step()
    before = values(schedule.state_dict())
    for state, words in [
        (CosineAnnealingLR(sgd(), 3).state_dict(), "T_max"),
        (fresh | {"gamma": 0.5, "step_size": 0}, "step_size"),
        (fresh | {"base_lrs": [1, 2]}, "2 parameter group"),
        (fresh | {"count": [1, 2]}, "shape"),
    ]:
        with pytest.raises(ValueError, match=words):
            schedule.load_state_dict(state)
        assert values(schedule.state_dict()) == before


def test_mistakes_are_named():
    for call, error, words in [
        (lambda: StepLR(nn.Linear(1, 1), 1), TypeError, "optimizer"),
        (lambda: StepLR(sgd(), 1.5), ValueError, "step_size"),
        (lambda: StepLR(sgd(), 1, last_epoch=3), TypeError, "last_epoch"),
        (lambda: MultiStepLR(sgd(), [7.5]), ValueError, "never reached"),
        (lambda: LambdaLR(sgd(), [abs, abs]), ValueError, "each group"),
        (lambda: OneCycleLR(sgd(), 1, epochs=3), ValueError, "steps_per_epoch"),
        (lambda: OneCycleLR(optim.Adagrad([nn.Parameter(0)]), 1, 9), ValueError, "no momentum"),
        (lambda: CosineAnnealingLR(sgd(), 0), ValueError, "T_max"),
        (lambda: ReduceLROnPlateau(sgd(), mode="least"), ValueError, "mode"),
        (lambda: ReduceLROnPlateau(sgd(), factor=1), ValueError, "factor"),
        (lambda: ReduceLROnPlateau(sgd(), min_lr=[0, 0]), ValueError, "min_lr"),
        (lambda: ReduceLROnPlateau(sgd()).step(), TypeError, "validation_loss"),
    ]:
        with pytest.raises(error, match=words):
            call()
    schedule = StepLR(sgd(), 1)
    schedule.optimizer.add_param_group({"params": [nn.Parameter([0.0])]})
    with pytest.raises(ValueError, match="Add all groups"):
        schedule.step()


@pytest.mark.parametrize(
    "make", [partial(StepLR, step_size=3), partial(CosineAnnealingLR, T_max=3), ReduceLROnPlateau]
)
def test_a_schedule_that_begins_where_a_cosine_ended_says_why_nothing_is_learned(make):
    optimizer = sgd()
    assert rates(CosineAnnealingLR(optimizer, 2), range(2))[-1] == 0
    with pytest.raises(ValueError, match=r"began at a learning rate of 0.*param_groups"):
        rates(make(optimizer), [1])
    optimizer.param_groups[0]["lr"] = 1
    assert rates(make(optimizer), [1])[0] > 0.7


def test_a_cosine_that_begins_at_its_floor_says_so():
    optimizer = sgd()
    rates(CosineAnnealingLR(optimizer, 2, eta_min=0.1), range(2))
    with pytest.warns(UserWarning, match="at eta_min already"):
        CosineAnnealingLR(optimizer, 2, eta_min=0.1)


def test_a_cosine_resumes_from_its_bottom():
    first = CosineAnnealingLR(sgd(), 2)
    rates(first, range(2))
    second = CosineAnnealingLR(sgd(0), 2)
    second.load_state_dict(first.state_dict())
    assert rates(second, range(2)) == rates(first, range(2))
