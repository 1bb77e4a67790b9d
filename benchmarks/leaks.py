"""Resident memory over a million steps of a plain loop, and over a thousand different compilations.

Run it as `python -m benchmarks.leaks`, on Linux.
"""

import gc
import os
from pathlib import Path

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn, optim


def megabytes() -> float:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def make_step(inputs: int, hidden: int):
    model = nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, 1))
    sgd = optim.SGD(model.parameters())

    def step(x):
        sgd.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        sgd.step()
        return loss

    return step


def main() -> None:
    step, x = make_step(8, 10), np.ones((4, 8), np.float32)
    for done in range(1, 1_000_001):
        step(x)
        if done in (1_000, 100_000, 1_000_000):
            print(f"{done:>9,} steps         {megabytes():6.1f} MB")
    for done in range(1, 1_001):
        inputs, hidden = 2 + done % 40, 2 + done // 40
        xg.compile(make_step(inputs, hidden))(np.ones((4, inputs), np.float32))
        if done % 250 == 0:
            print(f"{done:>9,} compilations  {megabytes():6.1f} MB")


if __name__ == "__main__":
    main()
