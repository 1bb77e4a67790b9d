"""Simulated annealing (section 5.4): sometimes accept a worse step, but less and less often."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import Generator, Tensor, current_generator, eager, no_grad
from ..nn import Module
from ..ops import Array
from .inputs import Casts, checked
from .modes import in_eval
from .settings import require_count


@dataclass
class Annealing:
    """The course of a run of `anneal`.

    >>> course = xg.anneal(nn.Linear(1, 1), [[1.0]], [[2.0]], loss=nn.MSELoss(), steps=5)
    >>> len(course.loss), course.best_loss <= min(course.loss)
    (5, True)
    """

    #: The lowest loss that was met. The model is left with the weights that gave it.
    best_loss: float
    #: The loss after each step.
    loss: list[float] = field(default_factory=list, repr=False)
    #: How many of the accepted moves made the loss worse.
    climbs: int = 0


def anneal(
    model: Module,
    X: Any,
    y: Any,
    *,
    loss: Callable[[Any, Any], Tensor],
    steps: int = 2000,
    step_size: float = 1.0,
    temperature: float | None = None,
    cooling: float = 0.01,
    penalty: Callable[[Module], Tensor] | None = None,
    seed: int | None = None,
) -> Annealing:
    """Search for better weights by random moves, and leave the model at the best that were met.

    A move adds normal noise to each weight. If it raises the loss on all the data by `rise`, it is
    still accepted with probability `exp(-rise / T)`. `T` starts at `temperature`, by default
    0.3 of the first loss, and falls geometrically to `cooling` times that. The noise has a
    standard deviation of at most `step_size`, and shrinks so that about one move in four succeeds.
    A small `nn.L2Penalty` keeps the search away from huge weights, where the loss is flat.

    >>> model = nn.Linear(1, 1)
    >>> course = xg.anneal(model, [[0.0], [1.0]], [[1.0], [3.0]], loss=nn.MSELoss())
    >>> round(model.weight.item()), round(model.bias.item())
    (2, 1)
    """
    _check(steps, step_size, temperature, cooling)
    casts = Casts(model)
    X, y = checked(casts.dtype, ("X", "y"), (X, y))
    inputs, targets = casts.inputs(X), casts.targets(y)
    params = [p for p in model.parameters() if p.requires_grad]
    if not params:
        raise ValueError("the model has no parameters to move: are they all frozen?")
    edges = list(itertools.pairwise([0, *itertools.accumulate(p.size for p in params)]))

    def place(w: Array) -> None:
        for p, (start, stop) in zip(params, edges, strict=True):
            p.array = w[start:stop].reshape(p.shape).astype(p.dtype, copy=False)

    def measure(w: Array) -> float:
        place(w)
        return float(loss(model(inputs), targets) + (0 if penalty is None else penalty(model)))

    random = current_generator() if seed is None else Generator(seed)
    best = here = np.concatenate([p.array.ravel() for p in params])
    # Dropout would make the loss a matter of luck. A move into NaN is simply not accepted.
    with in_eval(model), eager(), no_grad(), np.errstate(all="ignore"):
        level, reach = measure(here), float(step_size)
        if not math.isfinite(level):
            raise ValueError(f"the loss is {level} before the first move: check the weights")
        course = Annealing(best_loss=level)
        hottest = 0.3 * abs(level) if temperature is None else temperature
        try:
            for step in range(steps):
                there = here + reach * random.normal(here.shape, here.dtype)
                found, heat = measure(there), hottest * cooling ** (step / max(steps - 1, 1))
                # The same as u < exp(-rise / heat) for a uniform u, but safe at a heat of 0.
                allowed = -heat * math.log(1 - random.uniform(()))
                if math.isfinite(found) and found - level <= allowed:
                    course.climbs += found > level
                    here, level, reach = there, found, min(1.1 * reach, float(step_size))
                else:
                    reach *= 0.97
                if level < course.best_loss:
                    best, course.best_loss = here, level
                course.loss.append(level)
        finally:
            place(best)  # after Ctrl-C too
    return course


def _check(steps: int, step_size: float, temperature: float | None, cooling: float) -> None:
    require_count("steps", steps)
    if not 0 < step_size < math.inf:
        raise ValueError(f"step_size must be above 0, not {step_size}")
    if temperature is not None and not 0 <= temperature < math.inf:
        raise ValueError(f"temperature must be 0 or more, not {temperature}")
    if not 0 < cooling <= 1:
        raise ValueError(f"cooling must be above 0 and at most 1, not {cooling}")
