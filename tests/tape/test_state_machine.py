"""Any mix of steps and changes leaves a compiled model where an eager one is."""

import copy

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.core import using

pytestmark = pytest.mark.filterwarnings("ignore:this function has been compiled")


class Run:
    def __init__(self, model, wrap):
        self.model, self.generator = model, xg.Generator(0)
        self.optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
        self.step, self.saved = wrap(self.train), model.state_dict()

    def train(self, x, y):
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(x), y)
        loss.backward()
        self.optimizer.step()
        return loss


class Twins(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        xg.manual_seed(0)
        layers = [nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Dropout(0.25), nn.Linear(5, 3)]
        model = nn.Sequential(*layers).double()
        self.runs = [Run(copy.deepcopy(model), lambda f: f), Run(model, xg.compile)]
        self.rng = np.random.default_rng(0)

    @rule(rows=st.sampled_from([4, 4, 9]), count=st.integers(1, 3))
    def steps(self, rows, count):
        for _ in range(count):  # Between these nothing reads the weights, so they stay lent.
            x, y = self.rng.normal(size=(rows, 3)), self.rng.integers(3, size=rows)
            losses = []
            for run in self.runs:
                with using(generator=run.generator):
                    losses.append(run.step(x, y).item())
            assert losses[1] == pytest.approx(losses[0], rel=1e-9)

    @rule(
        name=st.sampled_from(["lr", "momentum", "weight_decay"]),
        value=st.sampled_from([0, 0.05, 0.2]),
    )
    def set(self, name, value):
        for run in self.runs:
            run.optimizer.param_groups[0][name] = value
        self.steps(4, 1)

    @rule(training=st.booleans())
    def switch(self, training):
        for run in self.runs:
            run.model.train(training)
        self.steps(4, 1)

    @rule(layer=st.sampled_from([0, 1]), learns=st.booleans())
    def freeze(self, layer, learns):
        for run in self.runs:
            run.model[layer].requires_grad_(learns)
        self.steps(4, 1)

    @rule()
    def save(self):
        for run in self.runs:
            run.saved = run.model.state_dict()

    @rule()
    def load(self):
        for run in self.runs:
            run.model.load_state_dict(run.saved)
        self.steps(4, 1)

    @rule()
    def compare(self):
        eager, compiled = (run.model for run in self.runs)
        for ours, expected in zip(
            compiled.state_dict().values(), eager.state_dict().values(), strict=True
        ):
            np.testing.assert_allclose(ours, expected, atol=1e-9)
        for ours, expected in zip(compiled.parameters(), eager.parameters(), strict=True):
            assert (ours.grad is None) == (expected.grad is None)
            if ours.grad is not None:
                np.testing.assert_allclose(ours.grad, expected.grad, atol=1e-9)

    def teardown(self):
        self.compare()


TestTwins = Twins.TestCase
TestTwins.settings = settings(max_examples=12, stateful_step_count=15)
