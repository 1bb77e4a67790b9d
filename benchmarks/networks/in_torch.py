"""PyTorch's side: fused optimizers, one or two threads, either image layout, eager or compiled."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from ..rows import Measurement
from ..timing import Run, steady, timed
from .settings import best_of
from .workloads import BLOCKS, CHECKED_STEPS, HEADS, TOKENS, VOCABULARY, WIDTH, WORKLOADS, Workload


def dense(work: Workload) -> nn.Module:
    kinds = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU, "softsign": nn.Softsign}
    pairs = itertools.pairwise(work.widths)
    layers = [x for m, n in pairs for x in (nn.Linear(m, n), kinds[work.activation]())]
    return nn.Sequential(*(layers if work.activation == "sigmoid" else layers[:-1]))


def lenet(work: Workload) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )


def batch_norm(work: Workload) -> nn.Module:
    def stage(m, n):
        convolution = nn.Conv2d(m, n, 3, padding=1, bias=False)
        return convolution, nn.BatchNorm2d(n), nn.ReLU(inplace=True), nn.MaxPool2d(2)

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
        if torch.compiler.is_compiling():  # It cannot follow a double backward, but these it can.
            slope = torch.func.grad(lambda x: self.u(x).sum())
            return torch.func.grad(lambda x: slope(x).sum())(x)
        x = x.detach().requires_grad_()
        (slope,) = torch.autograd.grad(self.u(x).sum(), [x], create_graph=True)
        return torch.autograd.grad(slope.sum(), [x], create_graph=True)[0]


class Attention(nn.MultiheadAttention):
    """The layer's weights, with the fused kernel called directly, which spares some copies."""

    def forward(self, x):
        packed = F.linear(x, self.in_proj_weight, self.in_proj_bias)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in packed.chunk(3, -1))
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out_proj(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = Attention(WIDTH, HEADS)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class Transformer(nn.Module):
    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.zeros(TOKENS, WIDTH))
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY)

    def forward(self, x):
        return self.head(self.norm(self.blocks(self.tokens(x) + self.places)))


def next_token_loss(scores, y):
    return F.cross_entropy(scores.flatten(0, 1), y.flatten())


MODELS = {"dense": dense, "lenet": lenet, "batch_norm": batch_norm, "RNN": Recurrent}
MODELS |= {"GRU": Recurrent, "physics": SecondDerivative, "transformer": Transformer}


class Trainer:
    """A workload at its initial weights, under one setting."""

    def __init__(
        self, work: Workload, threads: int, channels_last: bool = False, compile: bool = False
    ) -> None:
        torch.set_num_threads(threads)
        self.work, self.threads, self.channels_last = work, threads, channels_last
        self.model = model = MODELS[work.kind](work).to(getattr(torch, work.dtype))
        weights = {name: torch.from_numpy(w) for name, w in work.weights().items()}
        model.load_state_dict(dict(model.named_buffers()) | weights)
        if channels_last:
            model.to(memory_format=torch.channels_last)
        kind = getattr(torch.optim, work.optimizer)
        self.optimizer = kind(model.parameters(), lr=work.lr, fused=True)
        loss = next_token_loss if work.kind == "transformer" else getattr(F, work.loss)
        self.loss: Callable = lambda x, y: loss(model(x), y)
        if compile:
            torch._dynamo.config.allow_rnn = True
            self.loss = torch.compile(self.loss, fullgraph=True, dynamic=False)

    def stepper(self, steps: int | None = None) -> Callable:
        X, y = map(torch.from_numpy, self.work.data(steps))
        if self.channels_last:  # The rows are picked from the array as it lies in memory.
            X = X.permute(0, 2, 3, 1).contiguous()

        def step(rows):
            x = X.index_select(0, rows)
            self.optimizer.zero_grad()
            loss = self.loss(
                x.permute(0, 3, 1, 2) if self.channels_last else x, y.index_select(0, rows)
            )
            loss.backward()
            self.optimizer.step()
            return loss

        return step

    def check(self, steps: int = CHECKED_STEPS) -> dict[str, object]:
        step = self.stepper(steps)
        loss = np.mean([step(rows).item() for rows in torch.from_numpy(self.work.in_order(steps))])
        return self.work.results(loss, {k: x.numpy() for k, x in self.model.state_dict().items()})

    def runner(self) -> tuple[Run, int]:
        step, stream = self.stepper(), itertools.cycle(torch.from_numpy(self.work.stream(256)))

        def run(steps: int) -> None:
            if torch.get_num_threads() != self.threads:
                torch.set_num_threads(self.threads)
            for rows in itertools.islice(stream, steps):
                step(rows).item()

        return run, 1


def _measure(work: Workload, compile: bool) -> Measurement:
    layouts = {", channels last": True, "": False} if len(work.row) == 3 else {"": False}
    settings = {
        f"{threads} thread(s){words}": partial(Trainer, work, threads, channels_last)
        for threads in (2, 1)
        for words, channels_last in layouts.items()
    }
    # A compilation takes many seconds, so it is made for the setting that is best eagerly.
    best = best_of({k: lambda x=x: x().runner() for k, x in settings.items()})
    trainer = settings[best.name](compile=compile)
    first, results = timed(trainer.check)
    seconds = steady(*trainer.runner())
    if compile:
        return Measurement(seconds, results, first, best.name)
    return Measurement(seconds, results, note=best.name, memory=best.memory)


def eager(name: str) -> Measurement:
    return _measure(WORKLOADS[name], compile=False)


def compiled(name: str) -> Measurement:
    return _measure(WORKLOADS[name], compile=True)


def one_epoch(name: str) -> Measurement:
    return Measurement([], Trainer(WORKLOADS[name], threads=1).check(WORKLOADS[name].steps))
