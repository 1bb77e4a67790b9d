"""What a lesson says, in a form that text, LaTeX and HTML can each be made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..ops import Array
from .digits import Grid

#: A piece of an equation: LaTeX, or a matrix of numbers.
type Part = str | Grid


class Line(NamedTuple):
    """A chain of equal things, `sides[0] = sides[1] = ...`, under a label."""

    label: str
    sides: list[list[Part]]
    relation: str = "="  # between the first two sides
    result: bool = False  # whether its last side is what the slide set out to find


class Window(NamedTuple):
    """The entries of a heat map that belong to the place (i, j) of a picture."""

    #: Its top row is `down` · (i, j), and its left column `across` · (i, j).
    down: tuple[int, int]
    across: tuple[int, int]
    size: tuple[int, ...]
    gaps: tuple[int, ...] = (1, 1)


class Map(NamedTuple):
    """A labelled heat map of `shown`, which is `whole` or a plane of it."""

    label: str
    shown: Grid
    whole: Array
    window: Window | None = None
    #: The entries to circle.
    marks: Sequence[tuple[int, int]] = ()
    #: The size that gets the strongest colour, if not the map's own largest.
    scale: float | None = None


class Chart(NamedTuple):
    """A drawing, and the table that stands for it in text."""

    svg: str
    table: Sequence[list[str]] = ()


class Picture(NamedTuple):
    """Heat maps and charts in a row, with LaTeX between them. Their windows `start` at a place."""

    parts: Sequence[Map | Chart | str]
    start: tuple[int, ...] | None = None


@dataclass
class Slide:
    """One moment of the forward or the backward pass."""

    phase: str  # "forward" or "backward"
    title: str
    text: str
    lines: list[Line]
    #: A header of words, then rows that each start with a symbol in LaTeX.
    table: list[list[str]] = field(default_factory=list)
    code: str = ""
    picture: Picture | None = None
    #: Makes the slides of a layer's ops, to which this one opens.
    inside: Callable[[], list[Slide]] | None = None

    # What happens in the drawing, by the ids of its nodes and edges.
    lit: list[str] = field(default_factory=list)
    #: The nodes whose value is known from here on.
    known: list[str] = field(default_factory=list)
    #: The nodes that a gradient has reached, each with the lines to show if it is not yet complete.
    reached: dict[str, list[str]] = field(default_factory=dict)
    #: The lit nodes whose numbers are those of another tensor than the one in question.
    muted: list[str] = field(default_factory=list)

    def without_picture(self) -> Slide:
        """The same for text and LaTeX, where a heat map is a matrix and a chart a table."""
        parts = self.picture.parts if self.picture else ()
        maps = [line("", x.label, x.shown) for x in parts if isinstance(x, Map)]
        table = [row for x in parts if isinstance(x, Chart) for row in x.table]
        return replace(self, lines=maps + self.lines, table=self.table + table, picture=None)


def terms(side: list[Part]) -> list[list[Part]]:
    """A side in the pieces between which it may break: each operator stays with what follows."""
    pieces: list[list[Part]] = []
    for part in side:
        if pieces and pieces[-1][-1] in ("+", "-", r"\cdot", r"\odot", r"\times"):
            pieces[-1].append(part)
        else:
            pieces.append([part])
    return pieces


def line(label: str, *sides: Part | list[Part], relation: str = "=", result: bool = False) -> Line:
    """A line, without the sides that are empty or that only repeat the one before."""
    kept: list[list[Part]] = []
    for side in sides:
        parts = side if isinstance(side, list) else [side]
        if any(parts) and [parts] != kept[-1:]:
            kept.append(parts)
    return Line(label, kept, relation, result)
