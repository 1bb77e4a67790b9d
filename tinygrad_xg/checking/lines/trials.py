"""Running changed code at a point where the right answer is known, on a budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...ops import Array
from ..comparison import Comparison
from ..hints import Evidence
from ..plain.subject import PlainSubject
from ..subjects import Run
from .hooks import Halt
from .program import Plan, Program


@dataclass
class Outcome:
    """For each input, its claimed gradient, and that less the truth if the shape is right."""

    claims: list[Array]
    errors: list[Array]
    wrong: set[int]
    crashed: bool = False
    #: Whether the function's own value has changed, or could not be had.
    spoiled: bool = False


class Trials:
    """`edits` apply to every run. `work` counts runs, and more for long ones."""

    def __init__(
        self,
        program: Program,
        subject: PlainSubject,
        run: Run,
        comparisons: list[Comparison],
        rtol: float,
    ) -> None:
        self.program, self.subject, self.run, self.rtol = program, subject, run, rtol
        self.truths = list(map(Evidence.of, comparisons, run.gradients, strict=True))
        self.edits: dict[Any, Any] = {}
        self.work, self.limit = 0.0, np.inf
        #: A gradient function that takes no upstream gradient has its results multiplied by this.
        scalar = run.upstreams[0].size == 1 and not subject.form.takes_upstream
        self.weight = run.upstreams[0].item() if scalar else 1.0

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.program.deadline

    @contextmanager
    def editing(self, edits: dict[Any, Any]) -> Iterator[None]:
        before, self.edits = self.edits, edits
        try:
            yield
        finally:
            self.edits = before

    def reproduces(self) -> bool:
        """Whether the source that was read does what the code that was checked did."""
        run = self.run
        result = self.attempt(lambda: self.subject.claims(run.values, run.upstreams), Plan())
        self.limit = 10 * self.program.steps + (100_000 if run.error else 1000)
        if run.error or result is None:
            return bool(run.error) and result is None
        pairs = zip(result[1], run.gradients, strict=True)
        return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)

    def attempt(self, action: Callable[[], Any], plan: Plan, runs: int = 1) -> Any:
        """What an action of some runs returns under a plan, or None if it raises or runs on."""
        self.program.limit = runs * self.limit
        try:
            with self.program.following(replace(plan, edits=self.edits | plan.edits)):
                return action()
        except Exception, Halt:
            return None
        finally:
            self.work += 1 + self.program.steps / 30

    def spoils(self, plan: Plan) -> bool:
        """Whether a plan changes the function itself, and not just its gradient."""
        outputs = self.attempt(lambda: self.subject.outputs(self.run.values, True), plan)
        return not self._same(outputs)

    def _same(self, outputs: list[Array] | None) -> bool:
        found, known = outputs or [], self.run.outputs
        return len(found) == len(known) and all(map(np.array_equal, found, known, strict=True))

    def __call__(self, plan: Plan) -> Outcome:
        result = self.attempt(
            lambda: self.subject.claims(self.run.values, self.run.upstreams), plan
        )
        if result is None:
            nothing = [None] * len(self.truths)
            return Outcome(nothing, nothing, set(range(len(nothing))), crashed=True)
        outcome = Outcome(result[1], [], set(), spoiled=not self._same(result[0]))
        for i, (claim, e) in enumerate(zip(result[1], self.truths, strict=True)):
            fits = claim is not None and claim.shape == e.shape
            error: Array = e.at_entries(claim) - e.truth if fits else None
            outcome.errors.append(error)
            right = fits and (np.abs(error) <= self.rtol * np.abs(e.truth) + e.doubt).all()
            if not right and claim is not None:
                outcome.wrong.add(i)
        return outcome
