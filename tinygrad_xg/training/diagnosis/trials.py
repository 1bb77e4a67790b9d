"""Short runs of training on the sample, with one setting changed. Each is undone."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ...clipping import clip_grad_norm_, zero_grads
from ...core import Generator, Journal, Tensor, using
from ...optim import Adam, Optimizer
from .findings import Finding
from .probe import Probe, size_of

#: A trial has the most steps, unless they would pass over more than `_ENTRIES` numbers in all.
_FEWEST, _MOST, _ENTRIES = 10, 100, 1 << 28


class Outcome(NamedTuple):
    loss: float  # on the sample, at the end; infinite if it diverged
    peak: float  # the highest of the losses on the way
    moved: float  # how far the weights went, as a share of their size
    left: float  # their size at the end, likewise


class Trials:
    """Trains from the weights as they are now."""

    def __init__(self, probe: Probe, penalties: Sequence[Any], max_grad_norm: float | None) -> None:
        self.probe, self.problem = probe, probe.problem
        self.penalties, self.max_grad_norm = penalties, max_grad_norm
        self.optimizer = self.problem.optimizer or Adam(self.problem.names, lr=0.003)
        self.rate = max(group.get("lr", 0) for group in self.optimizer.param_groups)
        share = self.problem.batch_size / len(self.problem.sample[-1]) if self.problem.sample else 1
        entries = share * sum(node.out.size for node in probe.graph)
        entries += 4 * sum(p.size for p in self.optimizer.state)
        self.steps = int(min(max(_ENTRIES // (entries + 1), _FEWEST), _MOST))
        if self.optimizer.needs_closure:  # Each step has many passes.
            self.steps = _FEWEST

    @contextmanager
    def after(self, steps: int, factor: float = 1, penalized: bool = True) -> Iterator[Outcome]:
        """Inside, the network has been trained with the rate multiplied by `factor`."""
        held = list(self.optimizer.state)
        optimizer = copy.deepcopy(
            self.optimizer, {id(x): x for x in (*held, *self.problem.modules)}
        )
        optimizer._unsaid = frozenset()
        for group in optimizer.param_groups:
            if factor != 1:
                group["lr"] *= factor
            if not penalized and "weight_decay" in group:
                group["weight_decay"] = 0
        with undone():
            before = _flat(held)
            with using(generator=Generator(0)):
                losses = self._train(optimizer, steps, self.penalties if penalized else ())
            moved, left = (size_of(_flat(held) - x) / (size_of(before) or 1) for x in (before, 0))
            # The middle one of the last three, since a healthy run has its spikes.
            yield Outcome(float(np.median(losses[-3:])), max(losses), moved, left)

    def run(self, factor: float = 1, penalized: bool = True) -> Outcome:
        with self.after(self.steps, factor, penalized) as outcome:
            return outcome

    def _train(self, optimizer: Optimizer, steps: int, penalties: Sequence[Any]) -> list[float]:
        """The sample's loss after the first steps, and after some of the last."""
        batches, losses = self.problem.losses(), []

        def objective() -> Tensor:
            zero_grads([*self.problem.names, *optimizer.state], set_to_none=True)
            total = self.problem.loss() if optimizer.needs_closure else next(batches)
            total = sum((penalty(self.problem.model) for penalty in penalties), total)
            total.backward()
            if self.max_grad_norm is not None:
                clip_grad_norm_(optimizer.state, self.max_grad_norm)
            return total

        for step in range(1, steps + 1):
            if not math.isfinite(optimizer.step(objective).item()):
                return [math.inf]
            if step in (2, 5, steps * 8 // 10, steps * 9 // 10, steps):
                loss = self.problem.loss().item()
                losses.append(loss if math.isfinite(loss) else math.inf)
        return losses

    # Judging them

    def learns(self, outcome: Outcome) -> bool:
        """Whether it ends a tenth below chance, or where that is unknown, below its start."""
        yardstick = self.probe.chance or self.probe.loss
        return outcome.loss < yardstick - 0.1 * abs(yardstick)

    def blows_up(self, loss: float) -> bool:
        scale = max(abs(self.probe.loss), self.probe.chance or 0)
        return loss > 3 * scale if self.probe.loss > 0 else loss == math.inf

    def describe(self, outcome: Outcome) -> str:
        chance = self.probe.chance
        return (
            f"In a trial of {self.steps} steps, the loss went from {self.probe.loss:.3g} to "
            f"{outcome.loss:.3g}." + (f" Ignoring the inputs gives {chance:.3g}." if chance else "")
        )

    def harmful_setting(self, given: Outcome) -> Finding | None:
        return self._penalty_too_strong(given) or self._rate_too_high(given)

    def _rate_too_high(self, given: Outcome) -> Finding | None:
        if not (self.blows_up(given.peak) or (self.probe.chance and not self.learns(given))):
            return None
        factor, best, outcome = 1.0, given, given
        for trying in (0.1**k for k in range(1, 8)):
            if outcome.moved < 0.05 or (self.learns(best) and outcome is not best):
                break
            outcome = self.run(trying)
            if outcome.loss < best.loss:
                factor, best = trying, outcome
        if self.learns(given):
            helps = best.loss < 0.5 * given.loss and given.loss > 0.2 * (self.probe.chance or 0)
        else:
            calms = self.blows_up(given.loss) and not self.blows_up(best.loss)
            helps = calms or (self.learns(best) and best.loss < 0.9 * given.loss)
        return self._about_the_rate("rate too high", given, factor, best) if helps else None

    def lowest_that_learns(self) -> tuple[float, Outcome] | None:
        """The least factor on the rate, from 30 up, with which a trial learns."""
        for k in range(10):
            factor = 30 * 10**k * _MOST / self.steps
            if self.learns(outcome := self.run(factor)):
                return factor, outcome
            if not (self.rate and outcome.moved < 1):
                break
        return None

    def rate_too_low(self, given: Outcome, higher: tuple[float, Outcome] | None) -> Finding | None:
        if abs(given.loss - self.probe.loss) > 0.05 * abs(self.probe.loss):
            return None
        if higher is not None:
            factor, best = higher
            for _ in range(3):  # The lowest rate that learns is seldom the one to advise.
                if (outcome := self.run(10 * factor)).loss < 0.8 * best.loss:
                    factor, best = 10 * factor, outcome
                else:
                    break
            return self._about_the_rate("rate too low", given, factor, best)
        if not self.rate or (self.probe.chance and given.moved < 1e-4):  # The task may be hard too.
            evidence = f"At the rate of {self.rate:.3g} the weights move by {given.moved:.4%}."
            return Finding("rate too low", None, evidence, "Try 0.001 with Adam, or 0.1 with SGD.")
        return None

    def is_merely_slow(self, factor: float) -> bool:
        """Whether some thousands of steps would do. At the book's rates, sigmoids take longer."""
        return factor * self.steps < (5000 if self.rate < 0.01 else 50_000)

    def _penalty_too_strong(self, given: Outcome) -> Finding | None:
        decay = max(group.get("weight_decay", 0) for group in self.optimizer.param_groups)
        does_well = self.learns(given) and given.loss < 0.7 * (self.probe.chance or math.inf)
        if does_well or not (decay or self.penalties):
            return None
        free = self.run(penalized=False)
        helps = self.learns(free) and free.loss < 0.7 * given.loss
        if not (helps or given.left < 0.2 * min(free.left, 1)):
            return None
        what = "the penalty" if self.penalties else f"weight_decay={decay:g}"
        evidence = (
            f"With {what} the weights keep {given.left:.0%} of their size, and the loss ends at "
            f"{given.loss:.3g}. Without it the loss ends at {free.loss:.3g}."
        )
        return Finding("penalty too strong", None, evidence, "Make it 100 times weaker, or more.")

    def _about_the_rate(self, cause: str, given: Outcome, factor: float, best: Outcome) -> Finding:
        ending = f"ends at {given.loss:.3g}" if given.loss < math.inf else "overflows"
        evidence = (
            f"At the rate of {self.rate:.3g} the loss {ending}. At {self.rate * factor:.3g} it "
            f"ends at {best.loss:.3g}."
        )
        return Finding(cause, None, evidence, f"Try lr={self.rate * factor:.3g}.")


@contextmanager
def undone() -> Iterator[None]:
    journal = Journal()
    try:
        with journal:
            yield
    finally:
        journal.undo()


def _flat(parameters: Sequence[Tensor]) -> Any:
    return np.concatenate([np.ravel(p.array) for p in parameters])
