"""Laying a report out, as text for a terminal and as HTML for a notebook."""

import html
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from ..terminal import width_of

_COLORS = dict.fromkeys(["pass", "right"], "#1a7f37")
_COLORS |= dict.fromkeys(["kink", "carried", "inconclusive"], "#9a6700")


class Block(NamedTuple):
    """A paragraph: "title", "text" (which is never wrapped), "plain", "code", "hint" or "note"."""

    kind: str
    text: str


class Table(NamedTuple):
    """Rows of cells under a header. The second column holds a verdict."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: The columns of numbers, which are aligned to the right.
    numbers: Sequence[int]


def number(value: float) -> str:
    return f"{value + 0.0:.7g}"  # Adding 0 turns -0 into 0.


def _aligned(table: Table) -> list[str]:
    rows = [table.header, *table.rows]
    lines = [""] * len(rows)
    for i, column in enumerate(zip(*rows, strict=True)):
        width = max(map(width_of, column))
        for row, cell in enumerate(column):
            gap = " " * (width - width_of(cell))
            lines[row] += f"  {gap}{cell}" if i in table.numbers else f"  {cell}{gap}"
    return [line.rstrip() for line in lines]


def as_text(parts: Sequence[Block | Table]) -> str:
    lines = []
    for part in parts:
        if isinstance(part, Table):
            lines += ["", *_aligned(part), ""]
        elif part.kind in ("plain", "hint", "note"):
            text = f"Hint: {part.text}" if part.kind == "hint" else part.text
            lines.append(textwrap.fill(text, 88, break_on_hyphens=False, break_long_words=False))
        else:  # A path stays on one line, so that a terminal can make a link of it.
            lines += [""] * (part.kind == "title" and bool(lines))
            lines.append(textwrap.indent(part.text, "    " * (part.kind == "code")))
    return "\n".join(lines).rstrip()


def _cell(tag: str, text: str, right: bool, verdict: bool = False) -> str:
    text = html.escape(text)
    if verdict:
        style = f"background:{_COLORS.get(text.lower(), '#cf222e')};color:#fff;border-radius:1em"
        text = f'<span style="{style};padding:.1em .6em">{text}</span>'
    style = f"padding:.25em .6em;white-space:nowrap;text-align:{'right' if right else 'left'}"
    return f'<{tag} style="{style};border-bottom:1px solid #8884">{text}</{tag}>'


def as_html(parts: Sequence[Block | Table]) -> str:
    """Styles are inline, and take the page's own colors, so that a dark theme works too."""
    styles = {
        "title": "font-weight:600",
        "text": "",
        "plain": "",
        "code": "font-family:monospace;white-space:pre-wrap;background:#8882;padding:.4em .7em",
        "hint": "border-left:3px solid #0969da;padding-left:.7em",
        "note": "opacity:.75;font-size:.9em",
    }
    pieces = []
    for part in parts:
        if isinstance(part, Table):
            rows = [[_cell("th", c, i in part.numbers) for i, c in enumerate(part.header)]] + [
                [_cell("td", c, i in part.numbers, i == 1) for i, c in enumerate(row)]
                for row in part.rows
            ]
            body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
            style = "border-collapse:collapse;margin:.7em 0;color:inherit;font:inherit"
            pieces.append(f'<table style="{style}">{body}</table>')
        else:
            label = "<b>Hint:</b> " * (part.kind == "hint")
            style = f"margin:.4em 0;{styles[part.kind]}"
            pieces.append(f'<div style="{style}">{label}{html.escape(part.text)}</div>')
    # The two classes keep a notebook's MathJax away from a $ in a name.
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="max-width:52em;overflow-x:auto">'
    return f"{opening}{''.join(pieces)}</div>"


class Printable:
    """Shows its `parts()` when printed, at a prompt, and in a notebook."""

    def parts(self) -> list[Block | Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.parts())

    def _repr_html_(self) -> str:
        return as_html(self.parts())
