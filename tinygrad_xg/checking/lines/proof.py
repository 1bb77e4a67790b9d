"""Testing an edit far from where it was found: at fresh values, other shapes and other options."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np

from .. import points
from ..comparison import compare
from ..plain.subject import PlainSubject
from ..subjects import Run
from .program import Plan
from .trials import Trials


def agrees(subject: PlainSubject, run: Run, rtol: float, rng: np.random.Generator) -> bool:
    """Whether every gradient is right, at some entries and along directions that move them all."""
    return not run.error and not any(
        compare(subject.site(run, i, rng), g, 3, rtol, rng).wrong.any()
        for i, g in enumerate(run.gradients)
        if g is not None
    )


def _other_shapes(given: dict[str, Any]) -> Iterator[Iterator[dict[str, Any]]]:
    """For each length of an axis, the ways to grow some of the axes that have it."""
    axes = [(name, i, n) for name, x in given.items() for i, n in enumerate(np.shape(x)) if n > 1]

    def grown(unit: int, chosen: Any) -> dict[str, Any]:
        new = dict(given)
        for name, i, n in chosen:
            new[name] = np.take(new[name], np.arange(n + n // unit), i, mode="wrap")
        return new

    for unit in dict.fromkeys(n for _, _, n in axes):
        alike = [axis for axis in axes if axis[2] == unit]
        # The fewest first, which tells a square's two sides apart. 4 * H grows along with H.
        groups = [x for k in (1, 2, 3) for x in islice(combinations(alike, k), 20)]
        groups += [tuple(alike), tuple(axis for axis in axes if axis[2] % unit == 0)]
        yield map(partial(grown, unit), dict.fromkeys(groups))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    changed = [name for name in old if new[name] is not old[name]]
    if np.ndim(new[changed[0]]):
        return f"{changed[0]} of shape {new[changed[0]].shape}"
    return f"{changed[0]} = {new[changed[0]]}"


class Proof:
    """The other inputs that the forward pass accepts, on which each promising edit is tried."""

    def __init__(self, trials: Trials) -> None:
        self.trials, self.rng = trials, np.random.default_rng(1)
        subject = trials.subject
        self.cases: list[tuple[str, PlainSubject, Run]] = []
        for draw in points.afresh, points.nearby:
            self.cases += [("", subject, run) for run in self._runs(subject, draw)]
        self.fresh = len(self.cases)
        given = subject.given
        options = [iter([given | {name: x + 1}]) for name, x in given.items() if type(x) is int]
        for ways in [*islice(_other_shapes(given), 6), *options[:4]]:
            others = ((_changes(given, new), subject.at(new)) for new in ways)
            cases = (
                (*case, run) for case in others for run in self._runs(case[1], points.nearby)[:1]
            )
            self.cases += islice(cases, 2)

    def _runs(self, subject: PlainSubject, draw: Any) -> list[Run]:
        def runs() -> list[Run]:
            return list(points.runs(subject, draw(subject.values, self.rng), self.rng))

        return self.trials.attempt(runs, Plan(), runs=8) or []

    def test(self, plan: Plan) -> tuple[bool, str]:
        """Whether the edits hold, and a sentence on where they passed or where they failed."""
        passed = []
        for words, subject, before in self.cases:

            def holds(subject: PlainSubject = subject, before: Run = before) -> bool | None:
                run = subject.run(before.values, self.rng)
                if _is_broken(run) and _is_broken(before) and subject is not self.trials.subject:
                    return None  # The backward pass does not allow this shape.
                same = all(map(np.array_equal, run.outputs, before.outputs, strict=True))
                return same and agrees(subject, run, self.trials.rtol, self.rng)

            verdict = self.trials.attempt(lambda: [holds()], plan, runs=1000) or [False]
            if verdict == [False]:
                return False, words
            passed += [words] * bool(verdict[0] and words)
        tried = f"It passes here and at {self.fresh} fresh points"
        if not passed:
            return self.fresh > 0, f"{tried}. No other shape could be tried."
        return True, f"{tried}, and with each of: {'; '.join(dict.fromkeys(passed))}."


def _is_broken(run: Run) -> bool:
    pairs = zip(run.gradients, run.values, strict=True)
    return bool(run.error) or any(g is not None and g.shape != x.shape for g, x in pairs)
