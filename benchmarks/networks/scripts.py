"""Whole loops as people write them. Each runs unchanged in both libraries, from the same numbers.

A script takes a `Library`, and returns its trained tensors and a function that takes one step and
returns a number that it has read.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

# A process loads only the library that it times.
lazy import torch

lazy import tinygrad_xg as xg

from ..rows import Measurement
from ..timing import steady
from .settings import best_of
lazy from . import in_xg


class Library(NamedTuple):
    top: Any
    nn: Any
    F: Any
    #: Makes an optimizer by its name. PyTorch's are fused.
    optimizer: Callable

    def draw(self, *shape, classes=None):
        rng = np.random.default_rng(shape)
        values = rng.integers(classes, size=shape) if classes else rng.normal(size=shape)
        return self.top.tensor(values if classes else values.astype(np.float32))

    def seeded(self, model):
        with self.top.no_grad():
            for _, p in sorted(model.named_parameters()):
                scale = math.prod(p.shape[1:]) ** -0.5 if p.ndim > 1 else 0.1
                p.copy_(self.draw(*p.shape) * scale + (p if p.ndim == 1 and p.min() == 1 else 0))
        return model

    def mlp(self, *widths):
        layers = [
            x
            for pair in itertools.pairwise(widths)
            for x in (self.nn.Linear(*pair), self.nn.ReLU())
        ]
        return self.seeded(self.nn.Sequential(*layers[:-1]))


def batches(size, *tensors):
    starts = itertools.cycle(range(0, len(tensors[0]), size))
    return ([x[i : i + size] for x in tensors] for i in starts)


def logged(lib, *widths, batch):
    """A loop that keeps its loss and its accuracy, with a print in a dead branch."""
    model, totals, debug = lib.mlp(*widths), [0.0, 0], False
    adam, loss_fn = lib.optimizer("Adam", model.parameters()), lib.nn.CrossEntropyLoss()
    data = batches(batch, lib.draw(4096, widths[0]), lib.draw(4096, classes=widths[-1]))

    def step():
        x, y = next(data)
        adam.zero_grad()
        scores = model(x)
        loss = loss_fn(scores, y)
        loss.backward()
        adam.step()
        totals[0] += loss.item()
        totals[1] += (scores.argmax(1) == y).sum().item()
        if debug:
            print(scores)
        return totals[0]

    return list(model.parameters()), step


def raw_tensors(lib):
    shapes = (20, 50), (50,), (50, 3), (3,)
    w1, b1, w2, b2 = weights = [(lib.draw(*shape) / 5).requires_grad_() for shape in shapes]
    data, steps = batches(64, lib.draw(2048, 20), lib.draw(2048, 3)), itertools.count()

    def step():
        x, y = next(data)
        loss = (((x @ w1 + b1).tanh() @ w2 + b2 - y) ** 2).mean()
        loss.backward()
        rate = 0.1 / (1 + next(steps) / 1000)
        for p in weights:
            p.data -= rate * p.grad
            p.grad = None
        return loss.item()

    return weights, step


def gan(lib):
    G, D, bce = lib.mlp(16, 128, 64), lib.mlp(64, 128, 1), lib.nn.BCEWithLogitsLoss()
    for_G, for_D = (lib.optimizer("Adam", x.parameters(), lr=2e-4) for x in (G, D))
    data, ones = batches(64, lib.draw(2048, 64), lib.draw(2048, 16)), lib.draw(64, 1) * 0 + 1
    zeros = ones * 0

    def step():
        real, noise = next(data)
        fake = G(noise)
        for_D.zero_grad()
        loss_D = bce(D(real), ones) + bce(D(fake.detach()), zeros)
        loss_D.backward()
        for_D.step()
        for_G.zero_grad()
        loss_G = bce(D(fake), ones)
        loss_G.backward()
        for_G.step()
        return loss_D.item() + loss_G.item()

    return [*G.parameters(), *D.parameters()], step


def language_model(lib):
    nn, state = lib.nn, None
    parts = [nn.Embedding(200, 64), nn.LSTM(64, 128), nn.Linear(128, 200)]
    embed, lstm, head = model = lib.seeded(nn.ModuleList(parts))
    sgd, text = lib.optimizer("SGD", model.parameters(), lr=1.0), lib.draw(701, 20, classes=200)
    data = batches(35, text[:-1], text[1:])

    def step():
        nonlocal state
        x, y = next(data)
        sgd.zero_grad()
        out, state = lstm(embed(x), state and tuple(part.detach() for part in state))
        loss = lib.F.cross_entropy(head(out).view(-1, 200), y.reshape(-1))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        sgd.step()
        return loss.item()

    return list(model.parameters()), step


def residual(lib):
    nn, F = lib.nn, lib.F

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv1, self.conv2 = (nn.Conv2d(16, 16, 3, padding=1, bias=False) for _ in "12")
            self.norm1, self.norm2 = nn.BatchNorm2d(16), nn.BatchNorm2d(16)

        def forward(self, x):
            return F.relu(x + self.norm2(self.conv2(F.relu(self.norm1(self.conv1(x))))))

    stem, end = nn.Conv2d(3, 16, 3, padding=1), (nn.AdaptiveAvgPool2d(1), nn.Flatten())
    model = lib.seeded(nn.Sequential(stem, Block(), Block(), *end, nn.Linear(16, 10)))
    sgd = lib.optimizer("SGD", model.parameters(), lr=0.01, momentum=0.9)
    data = batches(32, lib.draw(250, 3, 16, 16), lib.draw(250, classes=10))

    def step():
        x, y = next(data)
        loss = F.cross_entropy(model(x), y)
        if not math.isfinite(value := loss.item()):
            raise FloatingPointError
        sgd.zero_grad()
        loss.backward()
        sgd.step()
        return value

    return list(model.parameters()), step


def attention(lib):
    nn, (B, T, C, H) = lib.nn, (16, 48, 64, 4)
    parts = [
        nn.Embedding(65, C),
        nn.LayerNorm(C),
        nn.Linear(C, 3 * C, bias=False),
        nn.Linear(C, 65),
    ]
    embed, norm, qkv, head = model = lib.seeded(nn.ModuleList(parts))
    adam, text = lib.optimizer("AdamW", model.parameters()), lib.draw(256, T + 1, classes=65)
    data, seen = batches(B, text[:, :-1], text[:, 1:]), (lib.draw(T, T) * 0 + 1).tril()

    def step():
        x, y = next(data)
        h = embed(x)
        q, k, v = (t.view(B, T, H, -1).transpose(1, 2) for t in qkv(norm(h)).split(C, dim=2))
        scores = (q @ k.transpose(-2, -1)) / math.sqrt(C // H)
        weights = lib.F.softmax(scores.masked_fill(seen == 0, float("-inf")), dim=-1)
        h = h + (weights @ v).transpose(1, 2).contiguous().view(B, T, C)
        loss = lib.F.cross_entropy(head(h).view(-1, 65), y.reshape(-1))
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.item()

    return list(model.parameters()), step


def policy_gradient(lib):
    """A step is an episode of 10 to 200 actions."""
    policy, rng = lib.mlp(4, 128, 2), np.random.default_rng(0)
    adam = lib.optimizer("Adam", policy.parameters())
    lengths = itertools.cycle(rng.integers(10, 200, 20).tolist())

    def step():
        log_ps = []
        for _ in range(next(lengths) + int(rng.integers(10))):
            p = lib.F.softmax(policy(lib.top.tensor(rng.random(4, np.float32))), dim=-1)
            log_ps.append(p[int(rng.random() < p[1].item())].log())
        loss = -(lib.top.stack(log_ps) * lib.top.tensor(rng.random(len(log_ps), np.float32))).mean()
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.item()

    return list(policy.parameters()), step


def ragged(lib):
    """Batches of 40 different lengths."""
    nn = lib.nn
    gru, head = model = lib.seeded(
        nn.ModuleList([nn.GRU(16, 64, batch_first=True), nn.Linear(64, 5)])
    )
    adam, y = lib.optimizer("Adam", model.parameters()), lib.draw(32, classes=5)
    lengths = np.random.default_rng(0).permutation(40).tolist()
    data = itertools.cycle([lib.draw(32, 5 + n, 16) for n in lengths])

    def step():
        adam.zero_grad()
        loss = lib.F.cross_entropy(head(gru(next(data))[1][0]), y)
        loss.backward()
        adam.step()
        return loss.item()

    return list(model.parameters()), step


def inference(lib, rows):
    model, data = lib.mlp(64, 128, 128, 10).eval(), batches(rows, lib.draw(4096, 64))

    def step():
        with lib.top.no_grad():
            return float(model(*next(data)).softmax(-1).numpy()[0, 0])

    return list(model.parameters()), step


class Script(NamedTuple):
    title: str
    target: float
    build: Callable
    #: The steps in a round, after which the work repeats.
    steps: int = 1


SCRIPTS = {
    "logged-T3": Script(
        "2-32-32-2, counting accuracy", 4, lambda x: logged(x, 2, 32, 32, 2, batch=32)
    ),
    "logged-T4": Script(
        "64-128-10, counting accuracy", 4, lambda x: logged(x, 64, 128, 10, batch=32)
    ),
    "raw": Script("raw tensors, with a rate that changes", 2, raw_tensors),
    "gan": Script("a GAN with two optimizers", 2, gan),
    "lstm": Script("an LSTM language model: carried state, clipping", 2, language_model),
    "residual": Script("a residual network: an early read, a short last batch", 2, residual, 8),
    "attention": Script("attention written by hand", 2, attention),
    "policy": Script("a policy gradient, an episode", 1, policy_gradient, 20),
    "ragged": Script("a GRU on 40 different lengths", 1, ragged, 40),
    **{
        f"infer-{n}": Script(f"inference on {n:,} row(s)", 2, partial(inference, rows=n))
        for n in (1, 32, 4096)
    },
}


def _measure(
    lib: Library, name: str, settings: dict[str, Callable], warm_up: Callable
) -> Measurement:
    script = SCRIPTS[name]
    tensors, step = script.build(lib)

    def run(rounds: int) -> None:
        for _ in range(rounds * script.steps):
            step()

    losses = [step() for _ in range(3)]
    results = {"loss": losses, "weights": [p.detach().abs().mean().item() for p in tensors]}
    note = warm_up(run)
    best = best_of({k: lambda x=x: x() or (run, script.steps) for k, x in settings.items()})
    settings[best.name]()
    return Measurement(steady(run, script.steps), results, None, note or best.name, best.memory)


def our_library() -> Library:
    def optimizer(kind, *args, **kwargs):
        return getattr(xg.optim, kind)(*args, **kwargs)

    return Library(xg, xg.nn, xg.nn.functional, optimizer)


def ours(name: str) -> Measurement:
    return _measure(our_library(), name, {"": lambda: None}, in_xg.warm_up)


def pytorch(name: str) -> Measurement:
    def optimizer(kind, *args, **kwargs):
        return getattr(torch.optim, kind)(*args, **kwargs, fused=True)

    settings = {f"{n} thread(s)": partial(torch.set_num_threads, n) for n in (2, 1)}
    return _measure(
        Library(torch, torch.nn, torch.nn.functional, optimizer), name, settings, lambda run: None
    )
