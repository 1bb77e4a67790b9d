"""Short and irregular runs, from first step to last, by default and under `xg.eager()`.

The aim is at most 1.5 times the eager time, plus 0.3 s. Run it as `python -m benchmarks.irregular`.
"""

import contextlib
import subprocess
import sys
import time

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F

from .networks import in_xg, scripts

rng = np.random.default_rng(0)


def mlp():
    return nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 5))


def train(model, batches):
    adam = optim.Adam(model.parameters())
    for x in batches:
        adam.zero_grad()
        F.cross_entropy(model(x), rng.integers(5, size=len(x))).backward()
        adam.step()


def rows(n=32):
    return rng.normal(size=(n, 20)).astype(np.float32)


def workload(name, steps):
    (_, step), work = in_xg._stepper(name), in_xg.WORKLOADS[name]
    X, y = work.data(1)
    for _ in range(steps):
        step(X, y).item()


def script(name, steps):
    _, step = scripts.SCRIPTS[name].build(scripts.our_library())
    for _ in range(steps):
        step()


def one_off_cells():
    model = mlp()
    train(model, (rows() for _ in range(60)))
    for i in range(1500):
        out = model(rows(1 + i % 97))
        (out.softmax(), out[:, i % 5].exp(), out.mean(axis=0) * i, out.T @ out)[i % 4].numpy()


def random_depth():
    first, again, last = nn.Linear(20, 32), nn.Linear(32, 32), nn.Linear(32, 5)

    class Model(nn.Module):
        parts = None

        def forward(self, x):
            x = first(x)
            for choice in rng.integers(2, size=rng.integers(12)):
                x = again(x).tanh() if choice else x + again(x).relu()
            return last(x)

    model = Model()
    model.parts = first, again, last
    train(model, (rows() for _ in range(1500)))


def prepared():
    for _ in range(2000):
        x = xg.tensor(rows(64))
        yield ((x - x.mean(axis=0)) / x.std(axis=0))[xg.tensor(rng.permutation(64)[:32])]


def ragged_fit():
    model = nn.Sequential(
        nn.Conv1d(4, 8, 3), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 2)
    )
    batches = [(rng.normal(size=(16, 4, n)), rng.integers(2, size=16)) for n in range(5, 105)]
    xg.fit(
        model, batches, loss=F.cross_entropy, optimizer=optim.Adam(model.parameters()), epochs=15
    )


RUNS = {
    **{f"T3, {n} steps": lambda n=n: workload("T3", n) for n in (10, 100, 1000)},
    **{f"T7, {n} steps": lambda n=n: workload("T7", n) for n in (20, 100)},
    **{f"T10, {n} steps": lambda n=n: workload("T10", n) for n in (40, 200)},
    **{f"lstm, {n} steps": lambda n=n: script("lstm", n) for n in (30, 250)},
    "policy, 100 episodes": lambda: script("policy", 100),
    "ragged GRU, 400 steps": lambda: script("ragged", 400),
    "batches of 1 to 200 rows": lambda: train(mlp(), map(rows, rng.integers(1, 200, 3000))),
    "30 models, 60 steps each": lambda: [train(mlp(), map(rows, [32] * 60)) for _ in range(30)],
    "one-off cells": one_off_cells,
    "a random depth": random_depth,
    "data prepared between steps": lambda: train(mlp(), prepared()),
    "fit on 100 lengths": ragged_fit,
}


def seconds(name: str, how: str) -> float:
    """The better of two new processes."""
    command = [sys.executable, "-m", __spec__.name, name, how]
    return min(float(subprocess.check_output(command)) for _ in range(2))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        start = time.perf_counter()
        with xg.eager() if sys.argv[2] == "eager" else contextlib.nullcontext():
            RUNS[sys.argv[1]]()
        print(time.perf_counter() - start)
    else:
        print("| Run | Eager | By default | Allowed |\n|---|--:|--:|--:|")
        for name in RUNS:
            eager, default = seconds(name, "eager"), seconds(name, "default")
            allowed = 1.5 * eager + 0.3
            missed = ", **missed**" * (default > allowed)
            print(
                f"| {name} | {eager:.2f} s | {default:.2f} s | {allowed:.2f} s{missed} |",
                flush=True,
            )
