"""From a failed check to the wrong line: rank the lines, try edits of them, and prove one."""

import ast
import contextlib
import io
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...ops import Array
from ..comparison import Comparison
from ..plain.layout import spells
from ..plain.subject import PlainSubject
from ..report import WrongLine
from ..sandbox import codes_run
from ..subjects import Run
from .edits import FAMILIES, Editor
from .landmarks import Forward, Landmark, Landmarks
from .program import Plan, Program
from .proof import Proof, agrees
from .readings import RIGHT, UNKNOWN, Reading, Readings, floats_in, last_word
from .screening import screened
from .suspects import Ranking, Suspect
from .trials import Trials

#: The search is bounded by counted runs, so that it repeats. The clock stops very slow code.
WORK, SECONDS = 5000, 20.0
#: How many lines may be mended at once.
MISTAKES = 3
#: An edit may broadcast one axis against another, so past this length none is tried.
LONGEST = 4096
_MEANINGS = {
    "value": "the value of {} in the forward pass",
    "gradient": "the gradient of {}",
    "share": "the gradient that reaches {} through one of its uses",
}


def wrong_lines(
    subject: PlainSubject, run: Run, comparisons: list[Comparison], rtol: float
) -> list[WrongLine]:
    """The lines to mend, in backward order. There are none if the source cannot be read."""
    ran = codes_run(lambda: subject.claims(run.values, run.upstreams))
    functions = [function for function in subject.state.functions if function.__code__ in ran]
    deadline = time.monotonic() + SECONDS
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        forward, program = Forward(functions), Program(functions, deadline)
        trials = Trials(program, subject, run, comparisons, rtol)
        with program.installed():
            if not trials.reproduces():  # The file has changed since it was run.
                return []

        def loss(values: list[Array]) -> float:
            with contextlib.suppress(Exception):
                if time.monotonic() < deadline:
                    outputs = subject.outputs(values, True)
                    return sum(map(_weighted, outputs, run.upstreams)) / trials.weight
            return np.nan

        with forward.installed():
            landmarks = Landmarks(forward, loss, dict(zip(subject.names, run.values, strict=True)))
            guard = _guard(landmarks, trials)
        with program.installed():
            found = _Search(trials, landmarks).lines()
    return guard if guard and not (found and found[0].repair) else found


def _weighted(out: Array, upstream: Array) -> float:
    return float(np.sum(out * upstream, where=upstream != 0))


def _guard(landmarks: Landmarks, trials: Trials) -> list[WrongLine]:
    """A tiny constant in the forward pass, such as in log(p + 1e-7), that the gradient ignores."""
    subject, rng = trials.subject, np.random.default_rng(0)
    for n in landmarks.guards[:8]:
        with landmarks.forward.changing(lambda m, x, n=n: 0.0 if m == n else x):  # type: ignore[misc]
            with contextlib.suppress(Exception):
                if agrees(subject, subject.run(trials.run.values, rng), trials.rtol, rng):
                    name, _, location = landmarks.forward.expressions[n]
                    meaning = (
                        f"The guard {name} explains the gap: the gradient is right for the "
                        "function without it. Leave it out while you check, or raise rtol."
                    )
                    return [WrongLine(location, None, meaning)]
    return []


class _Edit(NamedTuple):
    suspect: Suspect
    text: str
    family: int
    #: What it leaves in the line's one target.
    value: Array

    @property
    def plan(self) -> Plan:
        return Plan({self.suspect.line.statement: compile(self.text, "<edit>", "exec")})


@dataclass
class _Search:
    trials: Trials
    landmarks: Landmarks
    #: An edit that is right for the given inputs alone, and where it failed.
    near_miss: tuple[_Edit, str] | None = None

    @cached_property
    def proof(self) -> Proof:
        with self.trials.editing({}):
            return Proof(self.trials)

    def lines(self) -> list[WrongLine]:
        ranking = Ranking(self.trials, self.landmarks)
        if mended := self._mend(ranking, MISTAKES):
            return mended
        suspects, left, lines = ranking.suspects, set(ranking.outcome.wrong), []
        if self.near_miss and (missed := self.near_miss[0].suspect) in suspects:
            suspects = sorted(suspects, key=lambda x: x is not missed)
        for suspect in suspects:  # One line for each group of wrong gradients.
            if not lines or (suspect.moves & left and suspect.line.look <= UNKNOWN):
                rivals = [x for x in suspects if x.moves & suspect.moves or not suspect.moves]
                lines.append(self._described(suspect, suspect.needed, rivals))
                left -= suspect.moves or left
        if self.near_miss and lines:
            lines[0].passed = f"An edit passes here, but not with {self.near_miss[1]}."
        return lines

    def _mend(self, ranking: Ranking, mistakes: int) -> list[WrongLine]:
        """One edit that mends it all or, failing that, one that helps and then others."""
        trials, start = self.trials, ranking.outcome
        repairs: list[tuple[_Edit, str]] = []
        helps: dict[Suspect, _Edit] = {}
        for edit in self._edits(ranking, repairs, WORK / (1 + 2 * bool(trials.edits))):
            outcome = trials(edit.plan)
            if outcome.crashed or outcome.spoiled:
                continue
            if not outcome.wrong:
                holds, words = self.proof.test(edit.plan)
                if holds:
                    repairs.append((edit, words))
                elif words and not trials.edits:
                    self.near_miss = self.near_miss or (edit, words)
            elif outcome.wrong < start.wrong or self._is_new_gradient(edit.value, ranking):
                helps.setdefault(edit.suspect, edit)
        if repairs:
            edit, words = min(repairs, key=lambda x: (self._oddities(x[0], ranking), x[0].family))
            return [
                self._described(
                    edit.suspect, edit.value, [x.suspect for x, _ in repairs], edit, words
                )
            ]
        hopeful = [helps[x] for x in ranking.suspects if x in helps and x.line.look <= UNKNOWN]
        for edit in hopeful[: mistakes - 1]:
            with trials.editing(trials.edits | edit.plan.edits):
                if rest := self._mend(Ranking(trials, self.landmarks), mistakes - 1):
                    return [self._described(edit.suspect, edit.value, [], edit), *rest]
        return []

    def _edits(
        self, ranking: Ranking, repairs: list[tuple[_Edit, str]], work: float
    ) -> Iterator[_Edit]:
        """Every edit of the likeliest line, then those of the others, the simplest first.

        Once there is a repair, only those that could rival it.
        """
        trials, suspects, seen = self.trials, ranking.suspects, set[Any]()
        arrays = [x for s in suspects for x in s.line.scope.values() if hasattr(x, "__array__")]
        # Only NumPy's arrays can be put back, should an edit write into one.
        if not all(
            isinstance(x, np.ndarray | np.generic) and max((0, *x.shape)) <= LONGEST for x in arrays
        ):
            return
        turns = [
            (i, f)
            for i, x in enumerate(suspects)
            for f in range(len(FAMILIES) if x.score < 3 else 1)
        ]
        turns.sort(key=lambda t: (t[0] > 0) * (2 + suspects[t[0]].score + t[1] * (1.5 + t[0] / 10)))
        limit = trials.work + work

        def is_over(suspect: Suspect, family: int) -> bool:
            if trials.work > limit or time.monotonic() > trials.program.deadline:
                return True
            if not repairs:
                return False
            first = repairs[0][0]
            mended = any(edit.suspect is suspect for edit, _ in repairs)
            earlier = suspect.line.time < first.suspect.line.time
            simple = family <= first.family or (earlier and suspect.line.look <= UNKNOWN)
            certain = self._marks(first.value) and not earlier
            return bool(
                mended or certain or not (simple and suspect.explains and suspect.line.look < RIGHT)
            )

        for i, family in turns:
            if is_over(suspect := suspects[i], family):
                continue
            line = suspect.line
            texts = FAMILIES[family](Editor(line.statement, line.scope, bool(line.integers)))
            found = screened(trials, line, list(dict.fromkeys(texts)), seen)
            edits = [_Edit(suspect, text, family, _only(x)) for text, x in found.items()]
            for edit in sorted(edits, key=lambda x: not self._marks(x.value)):
                if not is_over(suspect, family):
                    yield edit

    def _oddities(self, edit: _Edit, ranking: Ranking) -> int:
        """How many lines look wrong after an edit. One that makes up for another's slip leaves some."""
        readings = Readings(self.trials, self.landmarks, edit.plan)
        lines = [
            readings.lines[x.statement] for x in ranking.lines if x.statement in readings.lines
        ]
        readings.judge(lines, ranking.factors)
        return sum(line.look <= UNKNOWN for line in lines)

    def _is_new_gradient(self, value: Array, ranking: Ranking) -> bool:
        marks = [
            x for x in self._marks(value) if x.kind == "gradient" and x.factor in ranking.factors
        ]
        return bool(marks) and not any(np.array_equal(value, g) for g in ranking.readings.gradients)

    def _marks(self, value: Array) -> list[Landmark]:
        return [] if value is None else self.landmarks.matches(value)

    def _described(
        self,
        suspect: Suspect,
        right: Array,
        rivals: list[Suspect],
        edit: _Edit | None = None,
        passed: str = "",
    ) -> WrongLine:
        """`right` is what the line should have held, if that is known."""
        statement = suspect.line.statement
        others = [x.line.statement.location for x in rivals]
        others = [x for x in dict.fromkeys(others) if x != statement.location]
        repair = edit and statement.shown(ast.unparse(ast.parse(edit.text)))
        meaning = self._meaning(suspect.line, right)
        return WrongLine(
            statement.location, statement.variable, meaning, others[:2], repair, passed
        )

    def _meaning(self, line: Reading, right: Array) -> str:
        """What a line should hold: by its right value, or else by its name or its multiple."""
        variable, held = line.statement.variable or "", _only(line.last)

        def is_named(mark: Landmark) -> bool:
            return mark.kind == "gradient" and spells(last_word(variable), last_word(mark.name))

        named = filter(is_named, self.landmarks.named(np.size(held)) if held is not None else [])
        scaled = [mark._replace(factor=1.0) for mark in line.marks if mark.factor != 1]
        if not (marks := self._marks(right) or list(named) or scaled):
            return ""
        kind, name, factor = min(
            marks, key=lambda x: (not is_named(x), x.factor != 1, x.kind == "share", len(x.name))
        )
        times = {1: "", -1: "minus "}.get(factor, f"{factor:g} times ")
        return f"{variable or 'The result'} should be {times}{_MEANINGS[kind].format(name)}."


def _only(value: Any) -> Array:
    found = floats_in(value)
    return found[0] if len(found) == 1 else None
