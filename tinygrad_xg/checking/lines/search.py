"""From a failed check to the wrong line: rank the lines, try edits of them, and prove one."""

import ast
import contextlib
import io
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...ops import Array
from ..comparison import Comparison
from ..plain.subject import PlainSubject
from ..report import WrongLine
from ..sandbox import codes_run
from ..subjects import Run
from .edits import FAMILIES, ROOM, Editor, is_editable
from .hooks import Halt
from .landmarks import Forward, Landmarks
from .meaning import likely_marks, sentence
from .program import Plan, Program
from .proof import Proof, agrees
from .readings import FALSE, RIGHT, UNKNOWN, Readings, only_float
from .screening import screened
from .suspects import PARTIAL, WEAK, Ranking, Suspect
from .trials import Trials

#: The search is bounded by counted runs, so that it repeats. The clock stops very slow code.
WORK, SECONDS = 5000, 20.0
#: How many lines may be mended at once.
MISTAKES = 3
#: A search swaps the code of functions that other threads may be checking too.
_LOCK = threading.RLock()
_CUT_SHORT = "The search for a repair was cut short. Check again with smaller inputs."


def wrong_lines(
    subject: PlainSubject, run: Run, comparisons: list[Comparison], rtol: float
) -> list[WrongLine]:
    """The lines to mend, in backward order. There are none if the code is unreadable or slow."""
    with _LOCK, warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        ran = codes_run(lambda: subject.claims(run.values, run.upstreams))
        functions = [function for function in subject.state.functions if function.__code__ in ran]
        forward, program = Forward(functions), Program(functions, time.monotonic() + SECONDS)
        trials = Trials(program, subject, run, comparisons, rtol)
        with program.installed():
            if not trials.reproduces():  # The file has changed since it was run.
                return []

        def loss(values: list[Array]) -> float:
            with contextlib.suppress(Exception, Halt):
                if not trials.is_late:
                    outputs = subject.outputs(values, True)
                    return sum(map(_weighted, outputs, run.upstreams, strict=True)) / trials.weight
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

    def without(guard: int, n: int, value: Any) -> Any:
        return 0.0 if n == guard else value

    for n in landmarks.guards[:8]:
        with landmarks.forward.changing(partial(without, n)), contextlib.suppress(Exception, Halt):
            if agrees(subject, subject.run(trials.run.values, rng), trials.rtol, rng):
                name, _, location, code = landmarks.forward.expressions[n]
                meaning = (
                    f"The guard {name} explains the gap: the gradient is right for the "
                    "function without it. Leave it out while you check, or raise rtol."
                )
                return [WrongLine(location, code, None, meaning)]
    return []


class _Edit(NamedTuple):
    suspect: Suspect
    text: str
    family: int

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
        if self.trials.is_late:  # Runs that were stopped say nothing of their lines.
            return []
        arrays = [x for line in ranking.lines for x in line.scope.values() if type(x) is np.ndarray]
        # An edit may broadcast one axis against another.
        small = all(max((0, *x.shape)) ** 2 < ROOM for x in arrays)
        if small and (mended := self._mend(ranking, MISTAKES)):
            return mended
        suspects, left, lines = ranking.suspects, set(ranking.outcome.wrong), list[WrongLine]()
        if self.near_miss and (missed := self.near_miss[0].suspect) in suspects:
            suspects = sorted(suspects, key=lambda x: x is not missed)
        for suspect in suspects:  # One line for each group of wrong gradients.
            if not lines or (suspect.moves & left and suspect.line.look <= UNKNOWN):
                rivals = [x for x in suspects if x.moves & suspect.moves or not suspect.moves]
                lines.append(self._described(suspect, rivals))
                left -= suspect.moves or left
        if lines and (self.trials.is_late or not small):
            lines[0].passed = _CUT_SHORT
        elif lines and self.near_miss:
            lines[0].passed = f"An edit passes here, but not with {self.near_miss[1]}."
        return lines

    def _mend(self, ranking: Ranking, mistakes: int) -> list[WrongLine]:
        """One edit that mends it all or, failing that, one that helps and then others."""
        trials, wrong = self.trials, ranking.outcome.wrong
        repairs: dict[_Edit, str] = {}
        helps: dict[_Edit, int] = {}  # with how many gradients are still wrong
        failed = set[Any]()
        for key, edits, is_progress in self._edits(ranking, repairs, failed):
            outcome = trials(edits[0].plan)
            # Skipping a line that raised does not mend it.
            skips = not trials.program.visits.keys() >= set(ranking.readings.crashed)
            sound = not (outcome.crashed or outcome.spoiled or skips)
            if sound and not outcome.wrong:
                repairs |= self._proved(edits)
                continue
            failed.add(key)
            if sound and (outcome.wrong < wrong or is_progress):
                helps[edits[0]] = len(outcome.wrong)
        if repairs:
            oddities = {edit: self._oddities(edit, ranking) for edit in repairs}
            best = [edit for edit in repairs if oddities[edit] == min(oddities.values())]
            edit = min(best, key=lambda x: x.family)
            return [self._described(edit.suspect, [x.suspect for x in best], edit, repairs[edit])]
        hopeful = [edit for edit in helps if edit.suspect.line.look <= UNKNOWN][:30]
        hopeful.sort(key=lambda edit: (self._oddities(edit, ranking), helps[edit]))
        for edit in hopeful[: mistakes - 1]:
            with trials.editing(trials.edits | edit.plan.edits):
                if rest := self._mend(Ranking(trials, self.landmarks), mistakes - 1):
                    return [self._described(edit.suspect, [], edit), *rest]
        return []

    def _proved(self, edits: list[_Edit]) -> dict[_Edit, str]:
        """Of edits that agree here, as `2 * i` and `stride * i` may, one that holds elsewhere."""
        for edit in edits[:12]:
            holds, words = self.proof.test(edit.plan)
            if holds:
                return {edit: words}
            if words and not self.trials.edits:
                self.near_miss = self.near_miss or (edit, words)
        return {}

    def _edits(
        self, ranking: Ranking, repairs: dict[_Edit, str], failed: set[Any]
    ) -> Iterator[tuple[Any, list[_Edit], bool]]:
        """Every edit of the likeliest line, then those of the others, the simplest first.

        They come in groups that leave the same value, with its key, and whether it looks right.
        """
        trials, suspects = self.trials, [x for x in ranking.suspects if is_editable(x.line)]
        limit = trials.work + (WORK / 3 if trials.edits else WORK)
        turns = [
            (x, i) for x in suspects for i in range(len(FAMILIES) if x.score < 2 * PARTIAL else 1)
        ]
        turns.sort(key=lambda turn: (turn[0] is not suspects[0], turn[0].score + WEAK * turn[1]))

        def goes_on(suspect: Suspect, family: int) -> bool:
            if trials.work > limit or trials.is_late:
                return False
            return not repairs or self._may_rival(suspect, family, list(repairs))

        for suspect, family in turns:
            if not goes_on(suspect, family):
                continue
            texts = FAMILIES[family](Editor(suspect.line, trials.program.indices))
            groups = screened(trials, suspect.line, list(dict.fromkeys(texts)))
            values = {key: only_float(x) for key, (_, x) in groups.items() if key not in failed}
            judged = values.items() if suspect.line.look < RIGHT else ()
            known = {key for key, x in judged if x is not None and ranking.readings.is_progress(x)}
            for key, value in sorted(values.items(), key=lambda item: item[0] not in known):
                hopeful = key in known or value is None or suspect.may_cure(value)
                if hopeful and goes_on(suspect, family):
                    edits = [_Edit(suspect, text, family) for text in groups[key][0]]
                    yield key, edits, key in known

    def _may_rival(self, suspect: Suspect, family: int, repairs: list[_Edit]) -> bool:
        """A later line can often make up for a slip, so the first repair may not be the best."""
        first, look = repairs[0], suspect.line.look
        if look == RIGHT or not suspect.explains or any(x.suspect is suspect for x in repairs):
            return False
        if suspect.line.time < first.suspect.line.time:
            return family <= first.family or look <= UNKNOWN
        return family <= first.family and first.suspect.line.look > FALSE

    def _oddities(self, edit: _Edit, ranking: Ranking) -> int:
        """How many lines look wrong after an edit: some do, if it only makes up for a slip."""
        readings = Readings(self.trials, self.landmarks, edit.plan)
        lines = [
            readings.lines[x.statement] for x in ranking.lines if x.statement in readings.lines
        ]
        readings.judge(lines, ranking.factors)
        return sum(line.look <= UNKNOWN for line in lines)

    def _described(
        self, suspect: Suspect, rivals: list[Suspect], edit: _Edit | None = None, passed: str = ""
    ) -> WrongLine:
        statement = suspect.line.statement
        others = dict.fromkeys(x.line.statement.location for x in rivals)
        others.pop(statement.location, None)
        repair = edit and statement.shown(ast.unparse(ast.parse(edit.text)))
        if edit:
            mended = Readings(self.trials, self.landmarks, edit.plan).lines.get(statement)
            marks = mended.marks if mended else []
        else:  # In an update rule, the names say nothing of the sign or the rate.
            marks = likely_marks(suspect, self.landmarks, guessing=not self.trials.subject.form.lr)
        place = statement.location, statement.code, statement.variable
        return WrongLine(*place, sentence(suspect.line, marks), list(others)[:2], repair, passed)
