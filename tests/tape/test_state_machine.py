"""Random loops on the tape agree with `xg.eager()` after every action.

`python -m tests.tape.test_state_machine 2000` runs that many seeds.
"""

import contextlib
import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import hasty
from tinygrad_xg import nn, optim
from tinygrad_xg.core import mode, using
from tinygrad_xg.nn import functional as F

# A random loop may well step with no gradients, or never clear them.
pytestmark = pytest.mark.filterwarnings("ignore:(step.. changed nothing|the gradients are never)")
softsign = xg.Op("softsign", lambda x: x / (1 + abs(x)), [lambda g, y, x: g * (1 - abs(y)) ** 2])


class Run:
    """A user's session. Each action is a method, which returns whatever the user looks at."""

    def __init__(self, seed):
        self.rng, self.generator = np.random.default_rng(seed), xg.Generator(seed)
        with using(generator=self.generator):
            layers = nn.Linear(3, 4, False), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(0.25)
            self.body, self.head = nn.Sequential(*layers).double(), nn.Linear(4, 3).double()
        self.optimizers = [
            optim.SGD(self.body.parameters(), lr=0.1, momentum=0.5),
            optim.Adam(self.head.parameters(), lr=0.01, eps=1e-3),
        ]
        self.parameters = [*self.body.parameters(), *self.head.parameters()]
        self.losses, self.kept, self.hooks = [], [], []
        self.carried, self.saved = xg.zeros(4), self.head.state_dict()
        self.compiled_step = xg.compile(self.step)

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def batch(self):
        rows = self.pick([4, 4, 4, 7])
        return self.rng.normal(size=(rows, 3)), self.rng.integers(3, size=rows)

    def forward(self):
        x, y = self.batch()
        self.losses = [*self.losses[-2:], F.cross_entropy(self.head(self.body(x)), y)]
        x[...] = y[...] = 0  # They counted with the values that they had.

    def forward_with_state(self):
        h = softsign(self.body(self.batch()[0]) + self.carried)
        self.carried = h.mean(axis=0).detach()
        self.kept.append(h)
        self.losses = [*self.losses[-2:], self.head(h).square().mean() * self.rng.random()]

    def backward(self):
        loss = self.pick(self.losses or [xg.ones(1)])
        loss.backward(retain_graph=self.pick([False, False, True]))

    def second_derivative(self):
        (slope,) = xg.grad(self.losses[-1], [self.head.bias], create_graph=True)
        self.losses.append(slope.square().sum())

    def update(self):
        self.pick(self.optimizers).step()

    def zero(self):
        self.pick(self.optimizers).zero_grad(self.pick([True, False]))

    def clip(self):
        return optim.clip_grad_norm_(self.parameters, 0.5)

    def step(self):
        for optimizer in self.optimizers:
            optimizer.zero_grad()
        self.forward()
        self.losses[-1].backward()
        for optimizer in self.optimizers:
            optimizer.step()

    def steps(self):
        for _ in range(3):
            self.step()

    def compiled(self):
        self.compiled_step()

    def fit(self):
        model, (x, y) = nn.Sequential(self.body, self.head), self.batch()
        options = {"loss": F.cross_entropy, "optimizer": self.optimizers[1], "compile": True}
        return xg.fit(model, x, y, epochs=2, **options).loss

    def update_by_hand(self):
        p = self.pick(self.parameters)
        if p.grad is not None:
            p.data -= self.rng.random() / 10 * p.grad

    def write_through_a_view(self):
        self.pick(self.parameters).data.view(-1)[self.rng.integers(3)] += 0.125

    def keep(self):
        p = self.pick(self.parameters)
        self.kept.append(self.pick([p.detach(), p[0], p.clone(), p.grad]))

    def look(self):
        return self.pick([*self.losses, *self.kept[-3:], self.head.weight, self.head.bias.grad])

    def look_from_another_thread(self):
        tensor = self.pick([*self.losses, self.carried])
        with ThreadPoolExecutor(1) as other:
            return other.submit(tensor.numpy).result()

    def look_at_the_graph(self):
        return [len(node.op.name) for node in xg.core.graph.history([self.losses[-1].source])[-1:]]

    def infer(self):
        with xg.no_grad():
            return self.head(self.body(self.batch()[0])).softmax()

    def hook(self):
        if self.hooks:
            return self.hooks.pop().remove()
        tensor = self.pick([self.head.bias, *self.losses])
        self.hooks.append(tensor.register_hook(lambda grad: grad / 2))

    def bad_label(self):
        x, y = self.batch()
        F.cross_entropy(self.head(self.body(x)), y + 3)

    def set(self):
        group = self.optimizers[0].param_groups[0]
        group[self.pick(["lr", "momentum", "weight_decay"])] = self.pick([0, 0.05, 0.2])

    def switch(self):
        self.body.train(self.pick([True, True, False]))

    def freeze(self):
        self.body[self.pick([0, 1])].requires_grad_(self.pick([True, True, False]))

    def save_or_load(self):
        self.saved, before = self.head.state_dict(), self.saved
        self.head.load_state_dict(self.pick([before, copy.deepcopy(self.saved)]))

    def state(self):
        moments = [x for o in self.optimizers for own in o.state.values() for x in own.values()]
        grads = [p.grad for p in self.parameters]
        return [*self.parameters, *self.body.buffers(), *moments, *grads, *self.kept, self.carried]


ACTIONS = [name for name in vars(Run) if name[0] != "_" and name not in ("pick", "batch", "state")]
ACTIONS += ["forward", "backward", "update", "step", "look"] * 2


@contextlib.contextmanager
def ctrl_c_after(calls):
    """Raise KeyboardInterrupt as this many Python functions have been entered."""

    def count(frame, event, argument):
        nonlocal calls
        if event == "call" and frame.f_code.co_filename.startswith(xg.ops.op.PACKAGE):
            calls -= 1
            if not calls:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)


def outcome(run, action):
    with using(generator=run.generator):
        try:
            return getattr(run, action)()
        except (RuntimeError, ValueError, IndexError) as error:
            return type(error).__name__


def assert_same(actual, expected, story):
    if isinstance(expected, list):
        for a, b in zip(actual, expected, strict=True):
            assert_same(a, b, story)
    elif isinstance(expected, str | None):
        assert type(actual) is type(expected) and actual == expected, story
    else:
        actual, expected = (
            x.numpy() if isinstance(x, xg.Tensor) else x for x in (actual, expected)
        )
        np.testing.assert_allclose(actual, expected, 1e-7, 1e-9, err_msg=" ".join(story))


def check(seed, length=40):
    """Looking at all the state would cut every tape short, so only some seeds do so each time."""
    rng, story, expected, eager = np.random.default_rng(seed), [], [], Run(seed)
    with xg.eager():
        for action in rng.choice(ACTIONS, length).tolist():
            story.append(action)
            seen = [outcome(eager, action), eager.state() if seed % 4 == 0 else None]
            expected.append(copy.deepcopy(seen))
    taped = Run(seed)
    with hasty(compiles=seed % 3 > 0):
        for i, action in enumerate(story):
            seen = [outcome(taped, action), taped.state() if seed % 4 == 0 else None]
            assert_same(seen, expected[i], story[: i + 1])
            if rng.random() < 0.2:  # Ctrl-C while the pending work runs must lose none of it.
                with ctrl_c_after(int(rng.integers(1, 12))):
                    mode.interpreter.flush()
        assert_same(taped.state(), eager.state(), story)


@pytest.mark.parametrize("seed", range(12))
def test_the_tape_agrees_with_eager(seed):
    check(seed)


@pytest.mark.parametrize("calls", range(1, 260, 7))
def test_after_ctrl_c_in_a_step_training_goes_on_from_readable_weights(calls):
    taped, eager = Run(0), Run(0)
    with hasty():
        outcome(taped, "steps")
        taped.rng = np.random.default_rng(1)
        with ctrl_c_after(calls):
            outcome(taped, "step")
        for name in ("body", "head", "generator"):
            getattr(eager, name).load_state_dict(getattr(taped, name).state_dict())
        for ours, theirs in zip(eager.optimizers, taped.optimizers, strict=True):
            ours.load_state_dict(theirs.state_dict())
        taped.rng, eager.rng = np.random.default_rng(1), np.random.default_rng(1)
        outcome(taped, "step")
    with xg.eager():
        outcome(eager, "step")
    assert_same(taped.state(), eager.state(), [])


if __name__ == "__main__":
    seeds, failures = range(*map(int, sys.argv[1:])), 0
    for seed in seeds:
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:400]}")
    print(f"{len(seeds) - failures} passed, {failures} failed")
    sys.exit(bool(failures))
