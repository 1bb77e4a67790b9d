"""Slides as text for a terminal."""

import itertools
import re
import textwrap

from ..terminal import pad, width_of
from .digits import Grid, aligned
from .formulas import to_text
from .slides import Line, Part, Slide, terms
from .words import Words

WIDTH = 100


def _wrap(text: str, width: int) -> list[str]:
    """Lines of prose. Chinese has no spaces, so it breaks after its punctuation too."""
    lines = [""]
    for word in re.split(r"(?<=[ ，。：、])", text):
        if lines[-1] and width_of(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return lines


def _block(part: Part) -> list[str]:
    if not isinstance(part, Grid):
        return [to_text(part)]
    rows = aligned(part.rows, "  ")
    edges = ["[]"] if len(rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"]
    lines = [row.join(pair) for row, pair in zip(rows, edges, strict=True)]
    return lines + [part.note] * bool(part.note)


def _beside(blocks: list[list[str]]) -> list[str]:
    widths = [max(map(width_of, block)) for block in blocks]
    rows = itertools.zip_longest(*blocks, fillvalue="")
    return [" ".join(map(pad, row, widths)) for row in rows]


def _equation(line: Line, room: int) -> list[str]:
    """The sides in a row, which starts again under the first relation where it is too long."""
    rows = [_beside([_block(part) for part in line.sides[0]])]
    indent = [" " * min(width_of(rows[0][0]), 12)]
    for i, side in enumerate(line.sides[1:]):
        pieces = [_beside([_block(part) for part in term]) for term in terms(side)]
        pieces[0] = _beside([[to_text("=" if i else line.relation)], pieces[0]])
        if i and width_of(_beside([rows[-1], *pieces])[0]) > room:
            rows.append(indent)
        for piece in pieces:
            if piece is not pieces[0] and width_of(_beside([rows[-1], piece])[0]) > room:
                rows.append(indent)
            rows[-1] = _beside([rows[-1], piece])
    return [text for row in rows for text in row]


def slide_text(slide: Slide, number: str = "") -> str:
    """One slide."""
    indent = " " * len(number)
    margin = max([width_of(line.label) for line in slide.lines] + [5]) + 2
    lines = _wrap(slide.text, WIDTH - len(indent))
    for line in slide.lines:
        lines += _beside([[pad(line.label, margin)], _equation(line, WIDTH - margin - len(indent))])
    if slide.table:
        header, *rows = slide.table
        cells = [header, *([to_text(symbol), *numbers] for symbol, *numbers in rows)]
        widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
        for first, *others in cells:
            right = (" " * (w - width_of(x)) + x for x, w in zip(others, widths[1:], strict=True))
            lines.append(" " * (margin + 1) + "   ".join([pad(first, widths[0]), *right]))
    if slide.code:
        room = WIDTH - margin - len(indent) - 1
        wrap = textwrap.TextWrapper(room, subsequent_indent="    ", break_long_words=False).wrap
        code = [part for line in slide.code.splitlines() for part in wrap(line)]
        lines += _beside([[pad("NumPy", margin)], code])
    return "\n".join([number + slide.title, *((indent + line).rstrip() for line in lines)])


def lesson_text(title: str, slides: list[Slide], say: Words) -> str:
    """All the slides, under a heading for each pass."""
    blocks = [f"{title}\n{'═' * width_of(title)}"]
    places = len(str(len(slides)))
    for phase, group in itertools.groupby(enumerate(slides, 1), lambda pair: pair[1].phase):
        blocks.append(f"{say(phase)}\n{'─' * width_of(say(phase))}")
        blocks += [slide_text(slide, f"{n:>{places}}. ") for n, slide in group]
    return "\n\n".join(blocks)
