"""What a lesson says, in a form that text, LaTeX and HTML can each be made from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .digits import Grid

#: A piece of an equation: LaTeX, or a matrix of numbers.
type Part = str | Grid


class Line(NamedTuple):
    """A chain of equal things, `sides[0] = sides[1] = ...`, under a label."""

    label: str
    sides: list[list[Part]]
    relation: str = "="  # between the first two sides
    result: bool = False  # whether its last side is what the slide set out to find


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

    # What happens in the drawing, by the ids of its nodes and edges.
    lit: list[str] = field(default_factory=list)
    #: The nodes whose value is known from here on.
    known: list[str] = field(default_factory=list)
    #: The nodes that a gradient has reached, each with the lines to show if it is not yet complete.
    reached: dict[str, list[str]] = field(default_factory=dict)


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
