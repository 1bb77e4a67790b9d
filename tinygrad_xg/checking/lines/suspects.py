"""Ranking the lines of a backward pass by how likely each is to be the first wrong one.

Two things count against a line: what it holds is no landmark, and some other value of it would
cancel the whole error. One speaks for it: a later result that depends on it is right.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

import numpy as np

from ...ops import Array
from ...ops.nested import map_nested
from ..arguments import is_float
from .landmarks import Landmarks
from .program import Plan, Statement
from .readings import FALSE, NUMBERS, RIGHT, UNKNOWN, Reading, Readings, floats_in
from .trials import Trials

#: Up to this many entries of a line are nudged one by one.
_ENTRIES = 100
#: A line that could cancel the whole error scores as it looks, from 0 to 2. These are for one that
#: could cancel some, one that any error could be laid on, and one that moves no wrong gradient.
PARTIAL, WEAK, IDLE = 1.5, 1.75, 4


@dataclass(eq=False)
class Suspect:
    line: Reading
    #: The gradients that move with it, and whether it could cancel the whole error.
    moves: set[int] = field(default_factory=set)
    explains: bool = False
    #: The value that would, if there is just one, and a test of any value, which takes no run.
    needed: Array = None
    may_cure: Callable[[Array], bool] = lambda value: True
    #: The lower, the likelier.
    score: float = 0


class Ranking:
    """`suspects` are the lines that could be at fault, the likeliest first."""

    def __init__(self, trials: Trials, landmarks: Landmarks) -> None:
        self.trials, self.readings = trials, Readings(trials, landmarks, Plan())
        self.outcome = self.readings.outcome
        lines = [x for x in self.readings.lines.values() if x.statement not in trials.edits]
        trials.spoils(Plan())
        both = [x for x in lines if x.statement in trials.program.visits]
        forward = [x for x in both if trials.spoils(_nudge(x.statement))]
        self.lines = [x for x in lines if x not in forward]

        self.readings.judge(self.lines, {1.0})
        vouched = [] if self.outcome.crashed else [x for x in self.lines if self._is_vouched_for(x)]
        # A factor that leads to right results is a convention, as the minus in the book's g is.
        self.factors = {1.0} | {mark.factor for x in vouched for mark in x.marks}
        self.readings.judge(self.lines, self.factors)
        for line in vouched:
            line.look = line.look if line.look == FALSE else RIGHT
        suspects = [self._weighed(line) for line in self.lines]
        for earlier, later in pairwise(suspects):
            # A value that is computed and never used was probably meant for the next line.
            if later.explains and not earlier.moves and _is_unread(earlier.line, lines):
                later.line.look, later.score = min(later.line.look, UNKNOWN), 0
        # `return out, cache` belongs to both passes.
        suspects += [Suspect(x, score=IDLE + 1) for x in forward if tuple in map(type, x.values)]

        def order(x: Suspect) -> tuple[float, int]:
            """The first line to look wrong comes first, and the last line to look right."""
            earliest = x.line.look <= UNKNOWN and not self.outcome.crashed
            return x.score, x.line.time if earliest else -x.line.time

        self.suspects = sorted((x for x in suspects if x.score < np.inf), key=order)

    def _weighed(self, line: Reading) -> Suspect:
        wrong, suspect, look = self.outcome.wrong, Suspect(line), max(line.look, UNKNOWN)
        if self.outcome.crashed:
            suspect.score = -1 if line.statement in self.readings.crashed else look
            return suspect
        moves = self._moves(line)
        suspect.moves = wrong if moves is None else moves
        if moves is None:  # It is a size, an index or a test that nothing else will do for.
            suspect.explains, suspect.score = True, WEAK * look
        elif moves >= wrong and self._cancels(suspect):
            suspect.explains = True
            # A line that only hands values on can cancel any error, which says little.
            hands_on = line.statement.only_moves and len(floats_in(line.last)) > 1
            suspect.score = max(look, WEAK) if hands_on and look > UNKNOWN else look
        elif moves & wrong:
            suspect.score = PARTIAL + look
        else:  # A call that moves nothing is left alone: it may print, or write a file.
            numbers = floats_in(line.values) or line.integers
            suspect.score = IDLE if numbers and line.statement.targets else np.inf
        return suspect

    def _moves(self, line: Reading) -> set[int] | None:
        """The gradients that change with a line. None if every change of it raises."""
        moved = None
        for size in 0.1, -0.1, 3:  # A small nudge may not cross a threshold.
            if not moved and not (outcome := self.trials(_nudge(line.statement, size))).crashed:
                pairs = enumerate(zip(outcome.claims, self.outcome.claims, strict=True))
                moved = {i for i, (a, b) in pairs if _differ(a, b)}
        return self.outcome.wrong if not moved and line.look == FALSE else moved

    def _is_vouched_for(self, line: Reading) -> bool:
        """Whether a right gradient would change if this line did."""
        witnesses = {
            x.statement: x
            for x in self.lines
            if x.look > UNKNOWN and x is not line and len(floats_in(x.last)) == 1
            and any(mark.kind != "value" and mark.factor == 1 for mark in x.marks)
        }  # fmt: skip
        changed = []

        def after(statement: Statement, visit: int, targets: Any) -> None:
            if (witness := witnesses.get(statement)) and visit == witness.visits - 1:
                changed.append(
                    any(map(_differ, floats_in(targets), floats_in(witness.last), strict=False))
                )

        if len(floats_in(line.values[:1])) > 1:  # Of a tuple, one part may be right and one not.
            return False
        plan = _nudge(line.statement, scaling=True)
        plan.after = after
        outcome = self.trials(plan)
        pairs = enumerate(zip(outcome.claims, self.outcome.claims, strict=True))
        changed += [_differ(a, b) for i, (a, b) in pairs if i not in self.outcome.wrong]
        return any(changed) and not outcome.crashed

    def _cancels(self, suspect: Suspect) -> bool:
        """Gradients are linear in a gradient. Is there a value of this line that mends them all?"""
        line, moved = suspect.line, sorted(suspect.moves)
        parts, errors = floats_in(line.values), [self.outcome.errors[i] for i in moved]
        starts = np.cumsum([0, *[x.size for x in parts]])
        simple = len(parts) == line.visits and all(map(is_float, line.values))
        if not (simple and 0 < starts[-1] <= _ENTRIES) or any(x is None for x in errors):
            return True
        if starts[-1] == 1 and line.look <= UNKNOWN:
            return True  # This number may stand where an array belongs.
        error = np.concatenate(errors)

        def effect(move: Array) -> Array:
            def change(statement: Statement, visit: int, x: Any) -> Any:
                if statement is not line.statement:
                    return x
                return x + move[starts[visit] : starts[visit + 1]].reshape(np.shape(x))

            outcome = self.trials(Plan(change=change))
            found = [outcome.errors[i] for i in moved]
            broken = any(x is None for x in found)
            return error * np.nan if broken else np.concatenate(found) - error

        move = np.random.default_rng(0).normal(size=starts[-1])
        if not np.allclose(2 * effect(move), effect(2 * move), 1e-6, 1e-12):
            return True  # It is no gradient, so this test says nothing.
        effects = np.nan_to_num([effect(unit) for unit in np.eye(starts[-1])]).T
        cure, _, rank, _ = np.linalg.lstsq(effects, -error, rcond=1e-9)
        doubt = max(np.max(self.trials.truths[i].doubt, initial=0) for i in moved)

        def cancels(move: Array) -> bool:
            left = np.abs(error + effects @ move).max()
            return bool(left <= 1e-5 * np.abs(error).max() + 3 * doubt)

        if len(parts) == 1 and not line.statement.in_part and line.statement.targets:
            held = parts[0]
            suspect.may_cure = lambda x: np.shape(x) != held.shape or cancels(np.ravel(x - held))
            if cancels(cure) and rank == held.size:
                suspect.needed = held + cure.reshape(held.shape)
        return cancels(cure)


def _is_unread(line: Reading, lines: list[Reading]) -> bool:
    statement = line.statement
    if statement.only_moves or statement.form or not (statement.binds and floats_in(line.last)):
        return False
    trees = (x.statement.tree for x in lines if x.statement.function is statement.function)
    names = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name))
    return not any(x.id in statement.binds and isinstance(x.ctx, ast.Load) for x in names)


def _nudge(statement: Statement, size: float = 0.1, scaling: bool = False) -> Plan:
    """A plan in which one statement gives something else, at every visit."""
    rng = np.random.default_rng(0)

    def nudged(x: Any) -> Any:
        if is_float(x):
            noise = (np.abs(x).max(initial=0) or 1) * rng.uniform(0.5, 2, np.shape(x))
            return 1.1 * x if scaling else x + size * noise
        if np.asarray(x).dtype == bool:
            return np.logical_not(x)
        return np.maximum(x - 1, 0) if np.ndim(x) else x - int(np.sign(size))

    def change(at: Statement, visit: int, value: Any) -> Any:
        if at is not statement:
            return value
        return islice(value, 1, None) if at.counter else map_nested(NUMBERS, nudged, value)

    return Plan(change=change)


def _differ(a: Array, b: Array) -> bool:
    if a is None or b is None or a.shape != b.shape:
        return a is not b
    return not np.allclose(a, b, 1e-9, 1e-12, equal_nan=True)
