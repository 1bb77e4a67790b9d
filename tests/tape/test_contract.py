"""Nothing that a user changes is frozen into compiled code."""

import collections
import dataclasses
import gc
import logging
import time
import weakref

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim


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


@dataclasses.dataclass
class Config:
    gain: float = 1.0


Pair = collections.namedtuple("Pair", "first second")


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
        if x.ndim != 2:
            raise ValueError(f"bad shape {x.shape}")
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
    assert function.compilations == 1


def test_a_number_that_varies_needs_no_new_compilation():
    config = Config()
    function = xg.compile(lambda x: x * config.gain)
    for config.gain in [*range(20), 0.5]:
        assert function(xg.ones(1)).item() == config.gain
    assert function.compilations == 1


def test_an_ordinary_model_is_replayed():
    model, X = Ordinary(), np.ones((80, 3))
    model.rng = model.log = None  # The state of these cannot be seen.
    model.scaled = lambda x: x
    with xg.profile() as profile:
        sgd = optim.SGD(model.parameters())
        xg.fit(model, X, X, loss=nn.MSELoss(), optimizer=sgd, batch_size=2, compile=True)
    assert [row.times for row in profile.rows if row.how == "replayed"] == [40], profile


def test_a_profile_changes_nothing():
    w = xg.zeros(100, requires_grad=True)
    step = descent(w, optim.Adam([w]))
    with pytest.raises(xg.CompileError, match="Call the function"):
        step.profile()
    step()
    table = step.profile(repeats=3)
    assert len(table.splitlines()) == step.program().count("\nkernel ") + 2
    np.testing.assert_allclose(w.numpy(), -1e-3)


def test_a_plain_loop_needs_one_program_and_repeats_bit_for_bit():
    def train():
        xg.manual_seed(0)
        lstm, attention, x = nn.LSTM(4, 4), nn.MultiheadAttention(4, 2), xg.randn(3, 2, 4).float()
        adam, ways = optim.Adam([*lstm.parameters(), *attention.parameters()]), []
        for _ in range(1500):
            with xg.profile() as profile:
                adam.zero_grad()
                out, (h, c) = lstm(x)
                (attention(out, out, out)[0] * h + c).square().mean().backward()
                adam.step()
            ways.append(any(row.how == "compiled" for row in profile.rows))
        assert not ways[0] and ways[-1] and ways == sorted(ways)
        return ways, lstm.weight_hh_l0.tolist()

    assert train() == train()


def test_fit_lets_go_of_the_old_weights_without_a_garbage_collection():
    model, X = nn.Linear(4, 3), np.ones((64, 4), np.float32)
    options = {"loss": nn.MSELoss(), "optimizer": optim.Adam(model.parameters()), "batch_size": 4}
    xg.fit(model, X, X[:, :3], compile=True, **options)
    old = weakref.ref(model.weight.array)
    gc.disable()
    try:
        assert xg.fit(model, X, X[:, :3], compile=True, **options).compiled
        assert old() is None
    finally:
        gc.enable()


def test_recording_pauses_if_each_backward_pass_has_to_repeat_the_work():
    model, x = nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 1)), xg.ones(4)

    def episode(length):
        outputs = []
        for _ in range(length):
            outputs.append(model(x))
            outputs[-1].item()
        xg.stack(outputs).sum().backward()

    for length in range(60, 100):
        episode(length)
    with xg.profile() as profile:
        episode(100)
    assert all(row.how == "NumPy" for row in profile.rows)


layer = iter([])  # a global that cannot be seen into, with the name of an attribute below


def test_an_attribute_is_not_taken_for_a_global_of_its_name():
    class Net(nn.Module):
        def __init__(self):
            self.layer = nn.Linear(3, 3)

        def forward(self, x):
            return self.layer(x)

    model, X = Net(), np.ones((80, 3), np.float32)
    with xg.profile() as profile:
        sgd = optim.SGD(model.parameters())
        xg.fit(model, X, X, loss=nn.MSELoss(), optimizer=sgd, batch_size=2, compile=True)
    assert [row.times for row in profile.rows if row.how == "replayed"] == [40], profile
