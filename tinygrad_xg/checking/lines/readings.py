"""What each line of a backward pass held, and whether that looks right."""

import copy
import re
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from ...ops import Array
from ...ops.nested import find_nested, map_nested
from ..arguments import is_float
from ..plain.layout import spells
from ..plain.state import reach
from ..sandbox import global_names
from .landmarks import Landmark, Landmarks
from .program import VALUE, Plan, Statement
from .trials import Trials

#: How a value looks. The first is for one that is not the gradient that it is named or returned as.
FALSE, UNKNOWN, DOUBTFUL, RIGHT = -1, 0, 1, 2
RANGES = range, type(iter(range(0)))
NUMBERS = np.ndarray | np.generic | float | int | range | RANGES[1]
#: How many visits to a line are kept, besides the last.
VISITS = 12


def floats_in(value: Any) -> list[Array]:
    return [np.asarray(x) for x in find_nested(NUMBERS, value) if is_float(x)]


def only_float(value: Any) -> Array:
    found = floats_in(value)
    return found[0] if len(found) == 1 else None


def last_word(name: str) -> str:
    return "".join(re.findall(r"\w+", name)[-1:])


def is_named_after(word: str, mark: Landmark) -> bool:
    """Whether this is the name of the landmark's variable or, for a gradient, as dx is for x."""
    if mark.kind == "share" or not re.fullmatch(r"[\w.]+(\['\w+'\])?", mark.name):
        return False
    other = last_word(mark.name)
    return word == other if mark.kind == "value" else spells(word, other)


@dataclass(eq=False)
class Reading:
    """One statement in one run."""

    statement: Statement
    #: What is in scope at the first visit, by the expressions that name it.
    scope: dict[str, Any]
    #: For the first visits: the right-hand side, the targets after it, and when that was.
    values: list[Any] = field(default_factory=list)
    targets: list[Any] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    #: The same for the last visit.
    last: Any = ()
    end: int = 10**9
    visits: int = 0
    integers: set[int] = field(default_factory=set)

    look: int = DOUBTFUL
    #: When it first held something that is no landmark, and the landmarks that it ends as.
    time: int = 0
    marks: list[Landmark] = field(default_factory=list)


class Readings:
    """A run in which every line is read. `factors` are those by which a gradient may be scaled."""

    def __init__(self, trials: Trials, landmarks: Landmarks, plan: Plan) -> None:
        self.landmarks, self.clock = landmarks, count()
        self.descends = trials.subject.form.lr is not None
        self.lines: dict[Statement, Reading] = {}
        self.outcome = trials(Plan(plan.edits, self._before, self._change, self._after))
        self.crashed = trials.program.open[-1:] if self.outcome.crashed else []
        self.wrong = [
            self.outcome.claims[i] / trials.weight
            for i in self.outcome.wrong
            if not self.outcome.crashed
        ]
        #: The right gradients, from each of which the next may follow by a local derivative.
        self.gradients = [g for g in trials.run.upstreams if g.size > 1]
        for line in self.lines.values():
            line.marks = [mark for x in floats_in(line.last) for mark in landmarks.matches(x)]
            self.gradients += [x for x in floats_in(line.targets) if self._is_gradient(x, None)]

    def _before(self, statement: Statement, visit: int, outer: Any, local: Any) -> None:
        if statement not in self.lines:
            names = [x for x in global_names(statement.function) if x in outer and x not in local]
            variables = {**local} | {name: outer[name] for name in names}
            parts = [
                x for name, value in variables.items() if name != VALUE for x in reach(name, value)
            ]
            nearest = sorted(parts, key=lambda part: len(re.findall(r"[.\[]", part[0])))
            self.lines[statement] = Reading(statement, dict(nearest[:80]))

    def _change(self, statement: Statement, visit: int, value: Any) -> Any:
        line = self.lines[statement]
        if visit < VISITS:
            line.values.append(map_nested(NUMBERS, copy.copy, value))
        counts = isinstance(value, RANGES) or (statement.counter and isinstance(value, list))
        items = copy.copy(value) if counts else [value]
        line.integers.update(int(x) for x in items if type(x) is int or isinstance(x, np.integer))
        return value

    def _after(self, statement: Statement, visit: int, targets: Any) -> None:
        line = self.lines[statement]
        line.last = map_nested(NUMBERS, copy.copy, targets)
        line.visits, line.end = visit + 1, next(self.clock)
        if visit < VISITS:
            line.targets.append(line.last)
            line.times.append(line.end)

    def judge(self, lines: list[Reading], factors: set[float]) -> None:
        """Set how each of these lines looks."""
        self.factors = factors
        for i, line in enumerate(lines):
            function = line.statement.function
            later = [x.statement for x in lines[i + 1 :] if x.statement.function is function]
            # A name tells what a variable ends as, and not what it is on the way.
            rewritten = {name for statement in later for name in statement.targets}
            names = ["" if name in rewritten else name for name in line.statement.targets]
            line.time = line.times[0] if line.times else line.end
            line.look = self._integers(line) if line.integers else self._arrays(line, names)
            calls = next(x.visits for x in self.lines.values() if x.statement.function is function)
            # A helper that is right for one caller was probably handed something wrong.
            shared = calls > 1 and len(line.targets) > 1 and line.look <= UNKNOWN
            if shared and any(self._targets(names, x) > UNKNOWN for x in line.targets):
                line.look = DOUBTFUL

    def _integers(self, line: Reading) -> int:
        """Indices and loops should run over what those of the forward pass run over."""
        statement, known = line.statement, self.landmarks.integers
        namesakes = [known[x] for x in (statement.variable, statement.value) if x in known]
        if line.integers in namesakes and not statement.value.isidentifier():
            return RIGHT
        if statement.counter or line.visits == 1:
            return DOUBTFUL if line.integers in known.values() or not namesakes else UNKNOWN
        computed = [values for name, values in known.items() if not name.isidentifier()]
        familiar = len(line.integers) > 1 and line.integers in computed and not namesakes
        return DOUBTFUL if familiar else UNKNOWN

    def _arrays(self, line: Reading, names: list[str]) -> int:
        statement = line.statement
        if statement.counter or not line.targets:
            return DOUBTFUL
        if statement.in_part and line.visits > 1:  # A sum is not known to be wrong until its end.
            terms = [x for x in self.lines.values() if x.statement.targets == statement.targets]
            last = max((x for x in terms if x.visits > 1), key=lambda x: x.end)
            line.time, look = line.end, self._targets(names, last.last)
            # A multiple of a gradient may be a total that is yet to be divided.
            return DOUBTFUL if look == UNKNOWN and last.marks and not any(names) else look
        looks = [self._targets(names, x) for x in line.targets]
        odd = [time for time, look in zip(line.times, looks, strict=True) if look <= UNKNOWN]
        line.time, look = min(odd, default=line.time), min(looks)
        # A line that only hands values on is not to blame for them, unless it mixes up their names.
        several = len(floats_in(line.last)) > 1
        if statement.only_moves and (look == UNKNOWN or (look == FALSE and several)):
            return look if any(self._misnamed(names, x) for x in line.targets) else DOUBTFUL
        return look

    def _misnamed(self, names: list[str], targets: Any) -> bool:
        pairs = zip(names, targets, strict=False)
        return any(self._meant(name, x) and self._look(name, x) <= UNKNOWN for name, x in pairs)

    def _targets(self, names: list[str], targets: Any) -> int:
        return min(map(self._look, names, targets, strict=False), default=DOUBTFUL)

    def _meant(self, name: str, x: Any) -> set[tuple[str, str]]:
        """The landmarks that a variable is named after: dx after the gradient of x."""
        word = last_word(name)
        marks = self.landmarks.named(np.size(x)) if word and is_float(x) else []
        return {(mark.kind, mark.name) for mark in marks if is_named_after(word, mark)}

    def _look(self, name: str, value: Any) -> int:
        if not (isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fb"):
            looks = [self._look("", x) for x in floats_in(value) if x.ndim]
            return min(looks, default=DOUBTFUL if name == VALUE else RIGHT)
        x = np.asarray(value, float)
        meant, matches = self._meant(name, x), self.landmarks.matches(x)
        marks = [mark for mark in matches if mark.factor in self.factors]
        if any(mark[:2] in meant and mark.kind == "value" for mark in marks):
            return RIGHT
        if any(x.shape == g.shape and np.allclose(x, g, 1e-12, 0) for g in self.wrong):
            return FALSE
        if not x.any():
            return DOUBTFUL
        if any(mark[:2] in meant for mark in marks):
            return RIGHT
        if meant:
            scaled = any(mark[:2] in meant for mark in matches)
            return UNKNOWN if scaled or any(kind == "value" for kind, _ in meant) else FALSE
        if marks:
            return DOUBTFUL if all(mark.kind == "share" for mark in marks) else RIGHT
        return DOUBTFUL if self.landmarks.holds(x) or self._products(x) else UNKNOWN

    def is_progress(self, x: Array) -> bool:
        """Whether a value is a gradient that no line holds yet, or the way to one."""
        signed = self.factors | {-factor for factor in self.factors if self.descends}
        found = [x] if self._is_gradient(x, signed) else self._products(x)
        return any(not any(np.array_equal(y, g) for g in self.gradients) for y in found)

    def _products(self, x: Array) -> list[Array]:
        """The gradients that follow from the right ones, if this is a local derivative."""
        products = (g * x for g in self.gradients if g.shape == x.shape)
        return [y for y in products if self._is_gradient(y, self.factors)]

    def _is_gradient(self, x: Array, factors: set[float] | None) -> bool:
        marks = [mark for mark in self.landmarks.matches(x) if mark.kind != "value"]
        return x.size > 1 and any(not factors or mark.factor in factors for mark in marks)
