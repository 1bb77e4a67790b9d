"""Our side, on the public API alone.

`model, loss, optimizer = build("T7")` and `X, y = WORKLOADS["T7"].data()` give any workload to a
profiler.
"""

import itertools
import time
from collections.abc import Callable

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F

from ..rows import Measurement
from ..timing import steady, timed
from .workloads import BLOCKS, CHECKED_STEPS, HEADS, TOKENS, VOCABULARY, WIDTH, WORKLOADS, Workload

softsign = xg.Op(
    "softsign",
    forward=lambda x: x / (1 + np.abs(x)),
    rules=[lambda grad, out, x: grad * (1 - np.abs(out)) ** 2],
)


class Softsign(nn.Module):
    def forward(self, x):
        return softsign(x)


def dense(work: Workload) -> nn.Module:
    kinds = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU, "softsign": Softsign}
    pairs = itertools.pairwise(work.widths)
    layers = [x for m, n in pairs for x in (nn.Linear(m, n), kinds[work.activation]())]
    return nn.Sequential(*(layers if work.activation == "sigmoid" else layers[:-1]))


def lenet(work: Workload) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )


def batch_norm(work: Workload) -> nn.Module:
    def stage(m, n):
        return (
            nn.Conv2d(m, n, 3, padding=1, bias=False),
            nn.BatchNorm2d(n),
            nn.ReLU(),
            nn.MaxPool2d(2),
        )

    return nn.Sequential(*stage(3, 12), *stage(12, 24), nn.Flatten(), nn.Linear(600, 10))


class Recurrent(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        hidden = work.shapes["head.weight"][1]
        self.rnn = getattr(nn, work.kind)(work.row[1], hidden, batch_first=True)
        self.head = nn.Linear(hidden, 10)

    def forward(self, x):
        return self.head(self.rnn(x)[1][0])


class SecondDerivative(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.u = dense(work)

    def forward(self, x):
        x = xg.tensor(x, requires_grad=True)
        (slope,) = xg.grad(self.u(x).sum(), [x], create_graph=True)
        return xg.grad(slope.sum(), [x], create_graph=True)[0]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.future = np.triu(np.ones((TOKENS, TOKENS), bool), 1)

    def forward(self, x):
        h = self.norm1(x)
        x = (
            x
            + self.attention(h, h, h, attn_mask=self.future, need_weights=False, is_causal=True)[0]
        )
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class Transformer(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.places = nn.Parameter(np.zeros((TOKENS, WIDTH), np.float32))
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY)

    def forward(self, x):
        return self.head(self.norm(self.blocks(self.tokens(x) + self.places)))


def next_token_loss(scores, y):
    return F.cross_entropy(scores.reshape(-1, VOCABULARY), y.reshape(-1))


MODELS = {"dense": dense, "lenet": lenet, "batch_norm": batch_norm, "RNN": Recurrent}
MODELS |= {"GRU": Recurrent, "physics": SecondDerivative, "transformer": Transformer}


def build(name: str) -> tuple[nn.Module, Callable, optim.Optimizer]:
    """A workload's model, at its initial weights, with its loss and its optimizer."""
    work = WORKLOADS[name]
    model = MODELS[work.kind](work).to(work.dtype)
    model.load_state_dict(dict(model.named_buffers()) | work.weights())
    loss = {"mse_loss": nn.MSELoss, "cross_entropy": nn.CrossEntropyLoss}[work.loss]()
    optimizer = getattr(optim, work.optimizer)(model.parameters(), lr=work.lr)
    return model, next_token_loss if work.kind == "transformer" else loss, optimizer


def _results(work: Workload, loss: float, model: nn.Module) -> dict[str, object]:
    return work.results(loss, {name: p.numpy() for name, p in model.named_parameters()})


def _trainer(name: str, **options) -> tuple[nn.Module, Callable]:
    model, loss, optimizer = build(name)
    options |= {"loss": loss, "optimizer": optimizer, "batch_size": WORKLOADS[name].batch}
    options["diagnose"] = False  # The labels are random, so there is nothing to learn.
    return model, lambda X, y, **more: xg.fit(model, X, y, progress=False, **options, **more)


def _first_steps(name: str, model: nn.Module, train: Callable) -> Measurement:
    import llvmlite.binding  # Like JAX's, our imports are not part of the time to compile.
    import llvmlite.ir  # noqa: F401

    xg.fit, xg.compile  # noqa: B018
    work = WORKLOADS[name]
    X, y = work.data(CHECKED_STEPS)
    seconds, history = timed(lambda: train(X, y, epochs=1, shuffle=False))
    return Measurement([seconds], _results(work, history.loss[0], model), seconds)


def first_call(name: str) -> Measurement:
    return _first_steps(name, *_trainer(name, compile=True))


def fit(name: str) -> Measurement:
    work, (model, train) = WORKLOADS[name], _trainer(name, compile=True)
    measurement = _first_steps(name, model, train)
    X, y = work.data()
    if work.age:
        train(X, y, epochs=work.age // work.steps)
    measurement.seconds = steady(lambda epochs: train(X, y, epochs=epochs), work.steps)
    return measurement


def one_epoch(name: str) -> Measurement:
    work, (model, train) = WORKLOADS[name], _trainer(name)
    history = train(*work.data(), epochs=1, shuffle=False)
    note = "compiled" if history.compiled else "eager"
    return Measurement([], _results(work, history.loss[0], model), note=note)


def _stepper(name: str) -> tuple[nn.Module, Callable]:
    model, loss_of, optimizer = build(name)

    def step(x, y):
        optimizer.zero_grad()
        loss = loss_of(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return model, step


def _check(work: Workload, model: nn.Module, step: Callable) -> dict[str, object]:
    X, y = work.data(CHECKED_STEPS)
    return _results(work, np.mean([step(X[i], y[i]).item() for i in work.in_order()]), model)


def warm_up(run: Callable, limit: float = 120) -> str:
    """Run until a loop with no decorator has compiled what it will, and say how long that took."""
    start = time.perf_counter()
    while (spent := time.perf_counter() - start) < limit:
        with xg.profile() as profile:
            run(1)
        if not any("warming" in str(row.why) or "recur" in str(row.why) for row in profile.rows):
            break
    return f"warm after {spent:.1f} s"


def loop(name: str) -> Measurement:
    work, (model, step) = WORKLOADS[name], _stepper(name)
    results, (X, y) = _check(work, model, step), work.data()
    stream = itertools.cycle(work.stream(256))

    def run(steps: int) -> None:
        for rows in itertools.islice(stream, steps):
            step(X[rows], y[rows]).item()

    note = warm_up(run)
    return Measurement(steady(run), results, note=note)


def step(name: str) -> Measurement:
    work, (model, plain_step) = WORKLOADS[name], _stepper(name)
    step, (X, y) = xg.compile(plain_step), work.data()
    first, results = timed(_check, work, model, step)
    batches = itertools.cycle([(X[rows], y[rows]) for rows in work.stream(128)[:128]])

    def run(steps: int) -> None:
        for x, target in itertools.islice(batches, steps):
            step(x, target).item()

    return Measurement(steady(run), results, first)
