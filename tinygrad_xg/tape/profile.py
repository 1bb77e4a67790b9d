"""`xg.profile`: what ran compiled, what did not, and why."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..core import mode, using
from ..core.graph import Location, caller, locate
from . import costs
lazy from ..terminal import text_table


class Row(NamedTuple):
    """Some work that began at one line of the user's code."""

    location: Location
    how: str  # "replayed", "compiled", "NumPy", or "Python" for steps that could not be replayed
    why: str | None  # what kept it from running faster
    times: int
    instructions: int  # in all


class Profile:
    """The `rows` of a profile. Print it for a table."""

    def __init__(self) -> None:
        self._times: Counter[tuple[Location, str, str | None]] = Counter()
        self._instructions: Counter[Any] = Counter()

    @property
    def rows(self) -> list[Row]:
        """By line, and in each line the most frequent first."""
        rows = [Row(*key, times, self._instructions[key]) for key, times in self._times.items()]
        return sorted(rows, key=lambda row: (row.location, -row.times))

    def line(self) -> Location:
        return locate(*caller())

    def note(
        self, how: str, why: str | None, instructions: int = 1, line: Any = None, times: int = 1
    ) -> None:
        key = (line or self.line(), how, why)
        self._times[key] += times
        self._instructions[key] += instructions * times

    def note_eager(self, parameter: Any) -> None:
        """An op was not recorded."""
        if mode.observer is not None:
            why = "it is being observed"
        elif parameter is None:
            why = "it uses no parameter and no pending value"
        elif not costs.has_compiler():
            why = "llvmlite is not installed"
        elif type(parameter._usage) is int:
            why = "warming up"
        else:
            why = "recent steps did not recur, so recording has paused"
        self.note("NumPy", why)

    def __repr__(self) -> str:
        rows = [["from line", "ran as", "times", "instructions", "why"]]
        for (file, line), how, why, times, instructions in self.rows:
            place = f"{os.path.basename(file)}:{line}"
            rows.append([place, how, f"{times:,}", f"{instructions:,}", why or ""])
        return "\n".join(text_table(rows, right=(2, 3)))


@contextmanager
def profile() -> Iterator[Profile]:
    """Count what this thread runs compiled and what in NumPy, by the line where each piece began.

    >>> w = xg.ones(3, requires_grad=True)
    >>> with xg.profile() as profile:
    ...     for _ in range(3):
    ...         _ = (w * w).item
    >>> [(row.how, row.why, row.times) for row in profile.rows]
    [('NumPy', 'warming up', 3)]
    """
    with using(profile=Profile()):
        yield mode.profile
        mode.interpreter.flush()
