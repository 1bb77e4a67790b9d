"""A run is a task with settings drawn from a seed, and perhaps one planted fault."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn


class Task(NamedTuple):
    """`layers(activation, extra)` lists a network that is `extra` layers deeper than usual."""

    name: str
    family: str
    data: Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]
    layers: Callable[[type, int], list[nn.Module]]
    loss: type
    activations: tuple[type, ...]
    #: Each is a class, the range of its usual rates, and its other settings.
    optimizers: tuple[tuple[type, float, float, dict], ...]


@dataclass
class Run:
    task: Task
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.X, self.y = self.task.data(self.rng)
        self.optimizer, low, high, settings = self.pick(self.task.optimizers)
        self.settings = {"lr": self.between(low, high), **settings}
        self.batch_size, self.left_out = self.pick([16, 32, 64]), []
        self.build(self.pick(self.task.activations))

    def build(self, activation: type, extra: int = 0) -> None:
        xg.manual_seed(self.rng.integers(2**32))
        self.model = nn.Sequential(*self.task.layers(activation, extra))

    def pick(self, options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def between(self, low: float, high: float) -> float:
        """Evenly on a logarithmic scale."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def arguments(self) -> dict[str, Any]:
        """For `fit` and for `diagnose`."""
        held = [p for p in self.model.parameters() if all(p is not x for x in self.left_out)]
        return {
            "model": self.model,
            "X": self.X,
            "y": self.y,
            "loss": self.task.loss(),
            "optimizer": self.optimizer(held, **self.settings),
            "batch_size": self.batch_size,
        }

    def chance(self) -> float:
        """The loss of the best constant guess, from the targets alone."""
        if self.task.loss is nn.MSELoss:
            return self.y.var(axis=0).mean()
        if self.task.loss is nn.L1Loss:
            return np.abs(self.y - np.median(self.y, axis=0)).mean()
        shares = np.unique_counts(self.y).counts / self.y.size
        return -(shares * np.log(shares)).sum()


class Apply(nn.Module):
    """A function as a layer."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def forward(self, x: Any) -> Any:
        return self.function(x)


def dense(widths: list[int], activation: type, extra: int) -> list[nn.Module]:
    widths = [*widths[:-1], *[widths[-2]] * extra, widths[-1]]
    pairs = itertools.pairwise(widths)
    return [x for pair in pairs for x in (nn.Linear(*pair), activation())][:-1]


def repeated(count: int, make: Callable[[], nn.Module], activation: type) -> list[nn.Module]:
    return [x for _ in range(count) for x in (make(), activation())]


def last_step() -> nn.Module:
    return Apply(lambda outputs: outputs[0][:, -1])


def standardized(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(0)) / (X.std(0) + 1e-9)
