"""Slides as text for a terminal. A symbol that the `encoding` lacks is spelled out."""

import itertools
import re
import textwrap

from ..terminal import pad, readable, text_table, width_of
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


def _block(part: Part, encoding: str | None) -> list[str]:
    if not isinstance(part, Grid):
        return [readable(to_text(part), encoding)]
    rows = aligned(part.rows, "  ")
    edges = ["[]"] if len(rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"]
    lines = [row.join(pair) for row, pair in zip(rows, edges, strict=True)]
    return [readable(line, encoding) for line in lines + [part.note] * bool(part.note)]


def _beside(blocks: list[list[str]]) -> list[str]:
    widths = [max(map(width_of, block)) for block in blocks]
    rows = itertools.zip_longest(*blocks, fillvalue="")
    return [" ".join(map(pad, row, widths, strict=True)) for row in rows]


def _equation(line: Line, room: int, encoding: str | None) -> list[str]:
    """The sides in a row, which starts again under the first relation where it is too long."""
    rows = [_beside([_block(part, encoding) for part in line.sides[0]])]
    indent = [" " * min(width_of(rows[0][0]), 12)]
    for i, side in enumerate(line.sides[1:]):
        pieces = [_beside([_block(part, encoding) for part in term]) for term in terms(side)]
        pieces[0] = _beside([_block("=" if i else line.relation, encoding), pieces[0]])
        if i and width_of(_beside([rows[-1], *pieces])[0]) > room:
            rows.append(indent)
        for piece in pieces:
            if piece is not pieces[0] and width_of(_beside([rows[-1], piece])[0]) > room:
                rows.append(indent)
            rows[-1] = _beside([rows[-1], piece])
    return [text for row in rows for text in row]


def slide_text(slide: Slide, number: str = "", encoding: str | None = None) -> str:
    """One slide."""
    slide, indent = slide.without_picture(), " " * len(number)
    labels = [readable(line.label, encoding) for line in slide.lines]
    margin = max([*map(width_of, labels), 5]) + 2
    lines = _wrap(slide.text, WIDTH - len(indent))
    for label, line in zip(labels, slide.lines, strict=True):
        equation = _equation(line, WIDTH - margin - len(indent), encoding)
        lines += _beside([[pad(label, margin)], equation])
    if slide.table:
        header, *rows = slide.table
        cells = [header, *([to_text(symbol), *numbers] for symbol, *numbers in rows)]
        spelled = [[readable(cell, encoding) for cell in row] for row in cells]
        lines += text_table(spelled, range(1, len(header)), indent=margin + 1, gap=3)
    if slide.code:
        room = WIDTH - margin - len(indent) - 1
        wrap = textwrap.TextWrapper(room, subsequent_indent="    ", break_long_words=False).wrap
        code = [part for line in slide.code.splitlines() for part in wrap(line)]
        lines += _beside([[pad("NumPy", margin)], code])
    lines = [number + slide.title, *((indent + line).rstrip() for line in lines)]
    return readable("\n".join(lines), encoding)


def lesson_text(title: str, slides: list[Slide], say: Words, encoding: str | None) -> str:
    """All the slides, under a heading for each pass."""
    blocks = [f"{title}\n{'═' * width_of(title)}"]
    places = len(str(len(slides)))
    for phase, group in itertools.groupby(enumerate(slides, 1), lambda pair: pair[1].phase):
        blocks.append(f"{say(phase)}\n{'─' * width_of(say(phase))}")
        blocks += [slide_text(slide, f"{n:>{places}}. ", encoding) for n, slide in group]
    return readable("\n\n".join(blocks), encoding)
