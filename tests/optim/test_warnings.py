"""The optimizer's two warnings about a hand-written loop. Any other warning fails a test."""

import copy
import gc
import warnings
from contextlib import nullcontext

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.core.gradients import watchers

X = np.linspace(-1, 1, 24, dtype=np.float32).reshape(8, 3)
WAYS = ["eager", "tape", "compiled"]


class Loop:
    def __init__(self):
        self.model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
        self.params = list(self.model.parameters())
        self.sgd = optim.SGD(self.params, lr=1e-5)

    def backward(self):
        (self.model(X) - 3).square().mean().backward()

    def run(self, way, *actions):
        """The warnings that a loop of these actions gives."""

        def step():
            for action in actions:
                action()

        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            xg.eager() if way == "eager" else nullcontext(),
            xg.profile() as self.profile,
        ):
            repeated = xg.compile(step) if way == "compiled" else step
            for _ in range(300 if way == "tape" else 6):
                repeated()
        return caught

    def clip(self):
        optim.clip_grad_norm_(self.params, 0.1)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("clips", [False, True])
def test_gradients_that_are_never_cleared(way, clips):
    loop = Loop()
    # After a sound start, so that the mistake is made on a warm tape.
    assert not loop.run(way, loop.sgd.zero_grad, loop.backward, loop.sgd.step)
    assert way == "eager" or "compiled" in [row.how for row in loop.profile.rows]
    (warning,) = loop.run(way, loop.backward, *[loop.clip] * clips, loop.sgd.step)
    assert "never cleared" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.parametrize("way", WAYS)
def test_a_step_with_no_gradients(way):
    loop = Loop()
    (warning,) = loop.run(way, loop.backward, loop.sgd.zero_grad, loop.sgd.step)
    assert "no parameter of this optimizer has a gradient" in str(warning.message)


def test_one_group_may_have_no_gradients():
    loop = Loop()
    loop.sgd.add_param_group({"params": nn.Linear(1, 1).parameters()})
    assert not loop.run("eager", loop.sgd.zero_grad, loop.backward, loop.sgd.step)


def slice_zero(p):
    p.grad[:] = 0


BY_HAND = {
    "None": lambda p: setattr(p, "grad", None),
    "zeros": lambda p: setattr(p, "grad", np.zeros(p.shape)),
    "zero_": lambda p: p.grad.zero_(),
    "data": lambda p: p.grad.data.zero_(),
    "slice": slice_zero,
    "decay": lambda p: p.grad.mul_(0.9),
}


@pytest.mark.parametrize("way", ["eager", "tape"])
@pytest.mark.parametrize("how", BY_HAND)
def test_accumulating_on_purpose_and_clearing_by_hand(way, how):
    loop = Loop()

    def clear():
        for p in loop.params:
            BY_HAND[how](p)

    assert not loop.run(way, loop.backward, loop.backward, loop.sgd.step, clear)


@pytest.mark.parametrize("way", WAYS)
def test_other_sound_loops(way):
    loop = Loop()
    step, backward = loop.sgd.step, loop.backward
    assert not loop.run(way, backward, step, loop.clip, lambda: loop.model.zero_grad(False))
    assert not loop.run(way, loop.sgd.zero_grad, backward, step, step, step)
    # As in a GAN, another network's pass adds to these gradients, and that is then cleared.
    assert not loop.run(way, loop.sgd.zero_grad, backward, step, backward)


def test_watching_keeps_nothing_alive_and_is_not_copied():
    gc.collect()
    count, loop = len(watchers), Loop()
    loop.run("eager", loop.sgd.zero_grad, loop.backward, loop.sgd.step)
    copy.deepcopy(loop.sgd)
    assert len(watchers) == count + 1
    del loop
    gc.collect()
    assert len(watchers) == count


@pytest.mark.parametrize("compile", [True, "auto"])
def test_fit_still_replays(compile):
    loop = Loop()
    with xg.profile() as profile:
        options = {"epochs": 500, "compile": compile, "diagnose": False}
        xg.fit(loop.model, X, X[:, :1], loss=nn.MSELoss(), optimizer=loop.sgd, **options)
    assert profile.rows[0].how == "replayed"
