"""Saying what a wrong line should have held."""

import numpy as np

from .landmarks import Landmark, Landmarks
from .readings import Reading, is_named_after, last_word, only_float
from .suspects import Suspect

_WORDS = {
    "value": "the value of {} in the forward pass",
    "gradient": "the gradient of {}",
    "share": "the gradient that reaches {} through one of its uses",
}


def likely_marks(suspect: Suspect, landmarks: Landmarks, guessing: bool) -> list[Landmark]:
    """With no repair to go by: the value that is needed, or else the line's name or multiple."""
    line = suspect.line
    needed = [] if suspect.needed is None else landmarks.matches(suspect.needed)
    if needed or not guessing:
        return needed
    named = [x for x in landmarks.named(np.size(only_float(line.last))) if _is_named(line, x)]
    return named or [mark._replace(factor=1.0) for mark in line.marks if mark.factor != 1]


def sentence(line: Reading, marks: list[Landmark]) -> str:
    """That a line should hold the plainest of these landmarks, or "" if there is none."""

    def order(mark: Landmark) -> tuple[float, ...]:
        """A variable comes before an expression, and a sum before its terms."""
        length = -np.inf if mark.name.isidentifier() else -len(mark.name)
        return not _is_named(line, mark), mark.factor != 1, mark.kind == "share", length

    if not marks or only_float(line.last) is None:
        return ""
    kind, name, factor = min(marks, key=order)
    times = {1.0: "", -1.0: "minus "}.get(factor, f"{factor:g} times ")
    return (
        f"{line.statement.variable or 'The result'} should be {times}{_WORDS[kind].format(name)}."
    )


def _is_named(line: Reading, mark: Landmark) -> bool:
    return is_named_after(last_word(line.statement.variable or ""), mark)
