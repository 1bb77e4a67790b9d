"""What a gradient check found."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from ..core.graph import Location
from ..ops import Array
from .anomaly import quote
from .tables import Block, Printable, Table, number


class Fault(NamedTuple):
    """The rule for input `position` of `op`, as applied at `location`, and the likely mistake.

    `op` and `position` are None where no rule is to blame, as when the graph is cut.

    >>> half = xg.Op("half", lambda x: x / 2, [lambda grad, out, x: grad])
    >>> xg.gradcheck(half, [1.0], raise_exception=False).faults[0][:2]
    ('half', 0)
    """

    op: str | None
    position: int | None
    location: Location | None
    hint: str
    #: Where the rule of a custom op is written.
    written: Location | None = None


@dataclass
class WrongLine:
    """A line of a hand-written backward pass that is at fault, and its repair if one was found.

    >>> def gradient(x):
    ...     slope = 2 * x**2
    ...     return slope
    >>> report = xg.gradcheck(lambda x: x**3, [[0.3, 0.7]], gradient=gradient,
    ...                       raise_exception=False)
    >>> report.lines[0].variable, report.lines[0].repair
    ('slope', 'slope = 3 * x ** 2')
    """

    location: Location
    code: str
    variable: str | None
    #: What the variable should have been, as a sentence, or "".
    meaning: str
    #: Other lines that could be at fault in its place.
    others: list[Location] = field(default_factory=list)
    repair: str | None = None
    #: Where the repair was tried, as a sentence.
    passed: str = ""

    def parts(self, first: bool) -> list[Block]:
        sure = "is" if self.repair or not self.others else "is most likely"
        opening = f"The first wrong line {sure}" if first else "Also wrong is"
        parts = [Block("text", f"{opening} {_place(self.location)}"), Block("code", self.code)]
        parts += [Block("plain", self.meaning)] * bool(self.meaning)
        if self.repair:
            parts += [Block("text", "Write instead:"), Block("code", self.repair)]
        parts += [Block("plain", self.passed)] * bool(self.passed)
        for other in self.others:
            parts += located("The fault could also be at", other)
        return parts


@dataclass
class Row:
    """The result for one input, with its worst entry.

    >>> row = xg.gradcheck(np.abs, [[0.0, 2.0]]).rows[0]
    >>> row.verdict, row.checked, row.kinks, row.worst
    ('kink', 2, 1, (0,))
    """

    name: str
    shape: tuple[int, ...]
    #: The shape of the gradient, which should be the same.
    claimed_shape: tuple[int, ...]
    verdict: str
    #: How many entries, and how many random directions, were checked; how many were wrong; and how
    #: many lay at a kink.
    checked: int
    directions: int
    wrong: int
    kinks: int
    #: The index of the worst entry, or None if that is a direction.
    worst: tuple[int, ...] | None
    #: Its slope by the gradient and by differences, and their relative error (NaN on a kink).
    analytic: float
    numeric: float
    error: float
    #: Steps, and the relative error of the worst entry at each.
    curve: tuple[Array, Array] = field(repr=False)

    def cells(self) -> list[str]:
        size = int(np.prod(self.shape))
        checked = f"all {size:,}" if self.checked == size else f"{self.checked:,} of {size:,}"
        verdict = self.verdict.upper() if self.verdict == "fail" else self.verdict
        worst = "direction" if self.worst is None else str(list(self.worst)) if self.worst else ""
        counts = [f"{n:,}" for n in (self.wrong, self.kinks)]
        values = [number(self.analytic), number(self.numeric), f"{self.error:.1e}"]
        values = ["-" if value == "nan" and i else value for i, value in enumerate(values)]
        if self.claimed_shape != self.shape:
            values[0] = f"shape {self.claimed_shape}"
        return [self.name, verdict, checked, *counts, worst, *values]


@dataclass(repr=False)
class Report(Printable):
    """The result of `gradcheck`. It is true if the verdict is "pass" or "kink".

    >>> report = xg.gradcheck(np.tanh, [[0.5, 1.0]])
    >>> report.verdict, report.op, bool(report)
    ('pass', None, True)
    """

    rows: list[Row]
    #: In backward order. `op`, `position`, `location` and `hint` are those of the first.
    faults: list[Fault]
    notes: list[str]
    rtol: float
    #: Whose gradient was checked, in words.
    whose: str = ""
    #: The float inputs and weights that were given no gradient, or were not among the inputs.
    unchecked: list[str] = field(default_factory=list)
    #: For hand-written NumPy code. `location`, `variable` and `repair` are those of the first.
    lines: list[WrongLine] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """One of "pass", "fail", "kink" and "inconclusive"."""
        verdicts = {row.verdict for row in self.rows}
        if self.faults:
            return "fail"
        return next((v for v in ("inconclusive", "kink") if v in verdicts), "pass")

    @property
    def op(self) -> str | None:
        """The name of the op whose rule is wrong."""
        return self.faults[0].op if self.faults else None

    @property
    def position(self) -> int | None:
        """Which of that op's inputs the rule is for, counted from 0."""
        return self.faults[0].position if self.faults else None

    @property
    def location(self) -> Location | None:
        """The file and the line to look at."""
        return next((x[0].location for x in (self.lines, self.faults) if x), None)

    @property
    def variable(self) -> str | None:
        """What the wrong line of hand-written code assigns to."""
        return self.lines[0].variable if self.lines else None

    @property
    def repair(self) -> str | None:
        """A line to put in its place, with which the check passes."""
        return self.lines[0].repair if self.lines else None

    @property
    def hint(self) -> str | None:
        """The likely mistake, if the numbers bear one out."""
        return self.faults[0].hint or None if self.faults else None

    def __bool__(self) -> bool:
        return self.verdict in ("pass", "kink")

    def parts(self) -> list[Block | Table]:
        parts: list[Block | Table] = [Block("title", self._title())]
        for i, line in enumerate(self.lines):
            parts += line.parts(first=not i)
        for i, fault in enumerate(self.faults):
            if i and fault.op:
                parts.append(Block("title", f"Also, {_accusation(fault)}."))
            if fault.location and (not i or fault.op) and not self.lines:
                parts += located("Applied at" if fault.op else "See", fault.location)
            if fault.written:
                parts += located("The rule is at", fault.written)
            if fault.hint:
                parts.append(Block("hint", fault.hint))
        header = "input", "", "checked", "wrong", "kinks", "worst", "analytic", "numeric", "error"
        if self.rows:
            parts.append(Table(header, [row.cells() for row in self.rows], (2, 3, 4, 6, 7, 8)))
        notes = [f"Checked: {self.whose}."] * bool(self.whose) + self.notes
        return parts + [Block("note", note) for note in notes]

    def _title(self) -> str:
        if self:
            title = "Gradient check passed" + (", with kinks." if self.verdict == "kink" else ".")
            rest = f" Not checked: {', '.join(self.unchecked)}."
            return title + rest * bool(self.unchecked)
        if self.op:
            return f"Gradient check failed: {_accusation(self.faults[0])}."
        names = ", ".join(row.name for row in self.rows if row.verdict == self.verdict)
        outcome = "failed" if self.faults else "is inconclusive"
        return f"Gradient check {outcome}" + f" for {names}" * bool(names) + "."

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the error of each input's worst entry against the step size.

        A right gradient makes a V, with rounding on the left and curvature on the right. A wrong
        one makes a level line. Of many inputs, the eight with the largest errors are drawn.

        >>> xg.gradcheck(np.exp, [1.0]).plot().axes[0].get_xlabel()
        'step size'
        """
        if ax is None:
            figure, ax = pyplot.subplots(figsize=(7, 4), layout="constrained")
            pyplot.close(figure)  # Or a notebook would show it twice.
        rows = sorted(
            self.rows, key=lambda row: (row.verdict != "fail", -np.nan_to_num(row.error))
        )[:8]
        lines, labels = [], []
        for row, marker in zip(rows, "osD^vP*X", strict=False):
            steps, errors = row.curve
            style = "--" if row.verdict == "fail" else "-"
            lines += ax.plot(steps, np.maximum(errors, 1e-17), style, marker=marker, markersize=4)
            label = f"{row.name}{list(row.worst) if row.worst else ''}: {row.verdict}"
            labels.append(label.replace("$", r"\$"))
        lines.append(ax.axhline(self.rtol, color="gray", linestyle=":"))
        ax.set(xscale="log", yscale="log", xlabel="step size", ylabel="relative error")
        ax.set_title("Error of a centred difference, at the worst entry")
        ax.legend(
            lines, [*labels, "tolerance"], loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        return ax.figure  # type: ignore[return-value]


def located(words: str, location: Location) -> list[Block]:
    """A place in the user's code, and the line that stands there."""
    code = quote(location)
    return [Block("text", f"{words} {_place(location)}"), *[Block("code", code)] * bool(code)]


def _place(location: Location) -> str:
    """A notebook's cell has a made-up file name, which tells the reader nothing."""
    in_cell = re.search(r"ipykernel_\d+|<ipython-input", location.file)
    return f"line {location.line} of its cell" if in_cell else str(location)


def _accusation(fault: Fault) -> str:
    return f"the rule for input {fault.position} of {fault.op} is wrong"


class GradcheckError(AssertionError):
    """A failed or inconclusive check. Its message is the report, which is also kept as `report`.

    >>> try:
    ...     xg.gradcheck(lambda x: x * x.detach(), [3.0])
    ... except xg.GradcheckError as error:
    ...     error.report.hint[:16]
    'The graph is cut'
    """

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
