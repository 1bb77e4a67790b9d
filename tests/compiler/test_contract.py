"""Nothing that a user changes is frozen into compiled code."""

import collections
import dataclasses
import functools
import itertools
import logging
import random
import sys
import time
import types

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.compiler import function as functions

SCALE = 2.0
CALLS = 0


def descent(w, optimizer):
    def step():
        optimizer.zero_grad()
        w.sum().backward()
        optimizer.step()

    return xg.compile(step)


def test_a_new_rate_needs_no_new_compilation():
    w = xg.zeros(1, requires_grad=True)
    sgd = optim.SGD([w], lr=0.1)
    step = descent(w, sgd)
    for rate in (0.1, 0.1, 0.1, 0.01, 0.01, 0.01):
        sgd.param_groups[0]["lr"] = rate
        step()
    assert w.item() == pytest.approx(-0.33)
    assert step.compilations == 1


def test_a_setting_that_was_zero_is_seen():
    w = xg.zeros(1, requires_grad=True)
    sgd = optim.SGD([w], lr=1)
    step = descent(w, sgd)
    step()
    sgd.param_groups[0]["momentum"] = 0.5
    step(), step()
    assert w.item() == -3.5


def test_dropout_draws_the_eager_masks():
    layer, x = nn.Dropout(0.5), xg.ones(40)
    masks = []
    for function in (layer, xg.compile(layer)):
        xg.manual_seed(3)
        masks.append([tuple(function(x).tolist()) for _ in range(5)])
    assert masks[0] == masks[1]
    assert len(set(masks[1])) == 5


class Impure(nn.Module):
    def __init__(self, how):
        self.how, self.calls, self.seen = how, 0, []
        self.rng, self.ticks = np.random.default_rng(0), itertools.count()
        self.array = np.zeros(1)

    def forward(self, x):
        return x + self.how(self, x)


def count_in_attribute(self, x):
    self.calls += 1
    return self.calls


def count_in_global(self, x):
    global CALLS
    CALLS += 1
    return CALLS


def count_in_array(self, x):
    self.array += 1
    return self.array


def count_in_class(self, x):
    Settings.rate += 1
    return 0


def keep_activation(self, x):
    self.last = x * 2
    return 0


def import_inside(self, x):
    from random import gauss

    return gauss(0, 1)


class Settings:
    rate = 1


IMPURE = {
    "np.random": lambda self, x: np.random.rand(),
    "random.random": lambda self, x: random.random(),
    "gauss": import_inside,
    "time.time": lambda self, x: time.time(),
    "rng": lambda self, x: self.rng.normal(),
    "ticks": lambda self, x: next(self.ticks),
    "print": lambda self, x: print("hello") or 0,
    "np.load": lambda self, x: np.load("weights.npy"),
    "seen": lambda self, x: self.seen.append(1) or 0,
    "calls": count_in_attribute,
    "CALLS": count_in_global,
    "array": count_in_array,
    "rate": count_in_class,
    "last": keep_activation,
}


@pytest.mark.parametrize("name", IMPURE)
def test_the_open_world_is_refused_by_name_and_left_as_it_was(name):
    model = Impure(IMPURE[name])
    with pytest.raises(xg.CompileError, match=name):
        xg.compile(model)(xg.ones(1))
    assert (model.calls, model.seen, model.array[0], CALLS, Settings.rate) == (0, [], 0, 0, 1)
    assert not hasattr(model, "last")
    assert model.rng.random() == np.random.default_rng(0).random()


def test_a_refusal_gives_the_line():
    def noisy(x):
        return x + np.random.rand()

    with pytest.raises(
        xg.CompileError, match=rf"test_contract.py:{noisy.__code__.co_firstlineno + 1}"
    ):
        xg.compile(noisy)(xg.ones(1))


@dataclasses.dataclass
class Config:
    gain: float = 1.0


Pair = collections.namedtuple("Pair", "first second")


class Slotted:
    __slots__ = ("gain",)


class Base(nn.Module):
    def forward(self, x):
        return self.fc0(x)


class Ordinary(Base):
    """Written as PyTorch users write, with much that a step never touches."""

    def __init__(self):
        super().__init__()
        self.rng, self.log, self.losses = np.random.default_rng(0), logging.getLogger("x"), []
        self.fc0, self.fc1 = nn.Linear(3, 3), nn.Linear(3, 3)
        self.fc0.weight.data = np.random.rand(3, 3)
        self.blocks, self.config = [nn.Tanh()], Config()

    @property
    def gain(self):
        return self.config.gain

    def forward(self, x):
        assert x.ndim == 2, f"bad shape {x.shape}"
        pair = Pair(super().forward(x), x)
        for block in self.blocks:
            x = block(self.fc1(pair.first)) + pair.second
        return self.scaled(x.view(x.size(0), -1))

    @xg.no_grad()
    def scaled(self, x):
        return x * self.gain

    def plot(self):
        print(time.time(), self.rng.random())


def test_an_ordinary_model_compiles():
    model, x = Ordinary(), xg.ones(2, 3)
    compiled = xg.compile(model)
    for _ in range(2):
        np.testing.assert_allclose(compiled(x), model(x), rtol=1e-5)
        model.losses.append(1.0)
    assert compiled.compilations == 1


def test_changes_to_a_model_are_seen():
    model, x = Ordinary(), xg.ones(2, 3)
    compiled = xg.compile(model)
    for change in (
        lambda: setattr(model.config, "gain", 3.0),
        lambda: model.blocks.append(nn.Sigmoid()),
        lambda: model.blocks.reverse(),
        lambda: setattr(model, "fc1", nn.Linear(3, 3)),
        lambda: model.load_state_dict(Ordinary().state_dict()),
        lambda: setattr(model, "scaled", abs),
        lambda: model.fc0.bias.data.add_(1),
    ):
        before = compiled(x).numpy()
        change()
        np.testing.assert_allclose(compiled(x).numpy(), model(x).numpy(), rtol=1e-5)
        assert not np.allclose(compiled(x).numpy(), before)


def test_each_kind_of_place_is_watched(monkeypatch):
    factor, array, table = 1.0, np.ones(2), collections.OrderedDict(a=1.0)
    slotted, space, settings = (
        Slotted(),
        types.SimpleNamespace(a0=1.0),
        types.ModuleType("settings"),
    )
    slotted.gain = settings.gain = 1.0
    partial = functools.partial(np.multiply, [1.0])

    def helper(x, default=1.0):
        return x * default

    @xg.compile
    def function(x):
        x = partial(helper(x)) * SCALE * factor * array * table["a"] * Settings.rate
        return x * slotted.gain * getattr(space, f"a{0}") * settings.gain

    def change_closure():
        nonlocal factor
        factor = 2.0

    monkeypatch.setattr(functions, "REPORTED", None)
    expected = 2.0
    for change in (
        change_closure,
        lambda: monkeypatch.setattr(sys.modules[__name__], "SCALE", 4.0),
        lambda: array.fill(2),
        lambda: table.update(a=2.0),
        lambda: monkeypatch.setattr(Settings, "rate", 2),
        lambda: setattr(slotted, "gain", 2.0),
        lambda: setattr(space, "a0", 2.0),
        lambda: setattr(settings, "gain", 2.0),
        lambda: setattr(helper, "__defaults__", (2.0,)),
        lambda: partial.args[0].__setitem__(0, 2.0),
    ):
        assert function(xg.ones(2)).tolist() == [expected] * 2
        change()
        expected *= 2
    assert function(xg.ones(2)).tolist() == [expected] * 2


def test_freezing_hooks_and_modes_are_seen():
    w = xg.zeros(1, requires_grad=True)
    other = xg.zeros(1, requires_grad=True)
    sgd = optim.SGD([w, other], lr=1)

    @xg.compile
    def step():
        sgd.zero_grad()
        (w + other).sum().backward()
        sgd.step()

    step()
    w.requires_grad = False
    step()
    handle = other.register_hook(lambda grad: 10 * grad)
    step()
    handle.remove()
    step()
    assert (w.item(), w.grad, other.item()) == (-1, None, -13)


def test_a_step_may_switch_its_model_to_training():
    model = nn.Dropout(1.0).eval()
    function = xg.compile(lambda x: model.train()(x))
    evaluate = xg.compile(lambda x: model.eval()(x))
    for _ in range(3):
        assert (function(xg.ones(1)).item(), model.training) == (0, True)
        assert (evaluate(xg.ones(1)).item(), model.training) == (1, False)
    assert function.compilations == evaluate.compilations == 1


@pytest.mark.parametrize(
    "use",
    [
        lambda x: 2 * x if x.sum() > 0 else -x,
        lambda x: x * x.item(),
        lambda x: x * float(x),
        lambda x: xg.tensor(x.numpy()),
        lambda x: np.arange(3.0)[x.argmax()],
        lambda x: x[x > 0],
        lambda x: np.nonzero(x)[0],
    ],
)
def test_using_a_value_in_python_raises_at_its_line(use):
    with pytest.raises(xg.CompileError, match=f"test_contract.py:{use.__code__.co_firstlineno}:"):
        xg.compile(use)(xg.ones(1))


def test_retracing_is_reported_and_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(functions, "KEPT", 4)
    config = Config()
    function = xg.compile(lambda x: x * config.gain)
    with pytest.warns(UserWarning, match="config.gain changed"):
        for config.gain in range(10):
            assert function(xg.ones(1)).item() == config.gain
    assert len(function._variants) == 4


def test_a_profile_changes_nothing():
    w = xg.zeros(100, requires_grad=True)
    step = descent(w, optim.Adam([w]))
    with pytest.raises(xg.CompileError, match="Call the function"):
        step.profile()
    step()
    table = step.profile(repeats=3)
    assert len(table.splitlines()) == step.program().count("\nkernel ") + 2
    np.testing.assert_allclose(w.numpy(), -1e-3)
