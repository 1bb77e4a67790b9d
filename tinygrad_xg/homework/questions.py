"""An exercise as a chain of questions, and how far rounding may move each answer."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..ops import Array
from ..teaching.book_drawing import indices
from ..teaching.slides import Slide
from ..teaching.words import Words

#: The error of a given number. It is not 0, so that a kink at that very number is noticed.
TINY = 1e-9


class Estimate(NamedTuple):
    """Values, and how far from each a student may be who makes no mistake."""

    value: Array
    error: Array = TINY

    def steady(self, unit: float) -> Array:
        """Which entries are clear of kinks and poles, where rounding could excuse any answer."""
        return self.error < 50 * unit * np.maximum(1, abs(self.value))

    def miss(self, written: Array, unit: float) -> Array:
        """By how many times the error each answer is off."""
        return abs(written - self.value) / np.where(self.steady(unit), self.error, unit)


type Known = dict[str, Estimate]


class Method(NamedTuple):
    """A way to an answer from the quantities that it `needs`: a right one, or the named `slip`."""

    needs: tuple[str, ...]
    function: Callable[..., Array]
    slip: str = ""

    def value(self, known: Known) -> Array:
        try:
            return np.asarray(self.function(*(known[name].value for name in self.needs)), float)
        except np.linalg.LinAlgError:  # A student's own matrix may have no inverse.
            return np.array(np.nan)

    def estimate(self, known: Known, unit: float) -> Estimate:
        """The value, and its error if any step may be rounded to a multiple of `unit`.

        Each number that is used passes on its own error. It also takes part in a product or a sum,
        which may be rounded in turn, and it may magnify the rounding of another.
        """
        value, passed_on, roundings = self.value(known), 0.0, 0.0
        for name in dict.fromkeys(self.needs):
            x, error = known[name]
            for index in np.ndindex(x.shape) if x.dtype.kind == "f" else ():
                nudge = np.zeros(x.shape)
                nudge[index] = np.broadcast_to(error, x.shape)[index]
                low, high = (self.value(known | {name: Estimate(x + d)}) for d in (-nudge, nudge))
                moved = np.maximum(abs(low - value), abs(high - value))
                passed_on += moved
                roundings += (moved > 0) * max(1, abs(x[index]))
        return Estimate(value, passed_on + np.maximum(roundings, 2) * unit / 2)


class Question(NamedTuple):
    """A quantity to work out. The first method is right. One that is not `asked` has no box."""

    name: str
    methods: list[Method]
    asked: bool = True


class Row(NamedTuple):
    """How a sheet shows a quantity. The last two are LaTeX, and # stands for an entry's index."""

    label: str
    symbol: str
    formula: str = ""


class Exercise(NamedTuple):
    """One student's problem."""

    givens: dict[str, Array]
    questions: list[Question]
    #: The text that opens the sheet, a row for each quantity, and the worked solution.
    tell: Callable[[Words, int], tuple[str, dict[str, Row], list[Slide]]]
    #: What the key needs to make the questions again, as JSON. The book's need nothing.
    ops: list[Any] | None = None


def solve(givens: dict[str, Array], questions: list[Question], unit: float = 0) -> Known:
    """Every quantity. Without a unit of rounding, the errors are not worked out."""
    known = {name: Estimate(x) for name, x in givens.items()}
    for name, (right, *_), _ in questions:
        known[name] = right.estimate(known, unit) if unit else Estimate(right.value(known))
    return known


def boxes(name: str, shape: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each entry's index and its column in the table of answers, such as "delta_v_12"."""
    for index in np.ndindex(shape):
        yield index, "_".join([name, *indices(index).split(",")]) if index else name
