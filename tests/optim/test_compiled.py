"""Optimizers, schedules and clipping inside `xg.compile`."""

from functools import partial

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.optim.recipes import RECIPES, backward, model_and_optimizer
from tinygrad_xg import optim
from tinygrad_xg.optim.lr_scheduler import CosineAnnealingLR, MultiStepLR, OneCycleLR, StepLR


def assert_same_weights(course):
    """`course(prepare)` trains a model with the step `prepare(step)`, and returns the model."""
    eager, compiled = (course(prepare).state_dict() for prepare in (lambda f: f, xg.compile))
    for name, w in eager.items():
        np.testing.assert_allclose(compiled[name].numpy(), w.numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in RECIPES if name != "LBFGS"])
def test_a_step_follows_a_new_rate_and_a_loaded_state(name):
    def course(prepare):
        model, optimizer = model_and_optimizer(name)
        step = prepare(lambda: optimizer.step(lambda: backward(model, optimizer)))
        step()
        state = optimizer.state_dict()
        optimizer.param_groups[0]["lr"] *= 2
        step(), step()
        optimizer.load_state_dict(state)
        step(), step()
        return model

    assert_same_weights(course)


@pytest.mark.parametrize(
    ("make_schedule", "clip"),
    [
        (partial(StepLR, step_size=3, gamma=0.5), optim.clip_grad_norm_),
        (partial(CosineAnnealingLR, T_max=3), optim.clip_grad_value_),
        (partial(MultiStepLR, milestones=[2, 5], gamma=0.5), optim.clip_grad_value_),
        (
            partial(OneCycleLR, max_lr=0.1, total_steps=9, div_factor=2, final_div_factor=2),
            optim.clip_grad_value_,
        ),
    ],
)
def test_a_schedule_and_clipping_inside_the_step(make_schedule, clip):
    def course(prepare):
        model, optimizer = model_and_optimizer("SGD")
        schedule = make_schedule(optimizer)

        @prepare
        def step():
            backward(model, optimizer)
            clip(model.parameters(), 0.3)
            optimizer.step()
            schedule.step()

        for _ in range(8):
            step()
        assert schedule.last_epoch == 8
        assert schedule.get_last_lr() == pytest.approx([0.025])
        return model

    assert_same_weights(course)


def test_lbfgs_takes_a_compiled_closure():
    def course(prepare):
        model, lbfgs = model_and_optimizer("LBFGS")
        closure = prepare(lambda: backward(model, lbfgs))
        lbfgs.step(closure), lbfgs.step(closure)
        return model

    assert_same_weights(course)
