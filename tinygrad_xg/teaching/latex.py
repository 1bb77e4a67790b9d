"""Slides as LaTeX: a block for each, narrow enough for a beamer frame."""

import re

from .digits import Grid
from .formulas import escape, to_latex, to_text
from .slides import Line, Part, Slide, terms
from .words import Words

#: About how many characters of mathematics fit across a frame.
WIDTH = 46
_CELLS = {"⋯": r"\cdots", "⋮": r"\vdots", "⋱": r"\ddots", "inf": r"\infty", "nan": r"\text{NaN}"}


def _cell(text: str) -> str:
    text = re.sub(r"e(-?\d+)", r"\\mathrm{e}{\1}", text)
    return re.sub("[⋯⋮⋱]|inf|nan", lambda match: _CELLS[match[0]], text)


def _part(part: Part) -> tuple[str, float]:
    """A part's LaTeX, and a guess at its width."""
    if not isinstance(part, Grid):
        return to_latex(part), len(to_text(part)) * (0.6 if r"\partial" in part else 0.9)
    body = r" \\ ".join(" & ".join(map(_cell, row)) for row in part.rows)
    width = sum(max(map(len, column)) + 2 for column in zip(*part.rows, strict=True))
    note = f"_{{{part.note}}}" if part.note else ""
    if width > WIDTH / 2 or len(part.rows) > 3:
        return rf"\left[\begin{{smallmatrix}} {body} \end{{smallmatrix}}\right]{note}", width * 0.75
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}{note}", width


def _term(parts: list[Part]) -> tuple[str, float]:
    texts, widths = zip(*map(_part, parts), strict=True)
    return " ".join(texts), sum(widths)


def _rows(line: Line) -> list[str]:
    """The rows of an `align*`, which break before a relation, or inside a side that is too long."""
    sides = [[_term(term) for term in terms(side)] for side in line.sides]
    short = len(sides[0]) == 1 and sides[0][0][1] < 8  # It can stand left of the alignment.
    rows, used = [f"{sides[0][0][0]} &" if short else "&"], 0.0
    for i, side in enumerate(sides):
        if i and used and used + sum(width for _, width in side) > WIDTH:
            rows, used = [*rows, "&"], 0
        rows[-1] += f" {line.relation if i == 1 else '='}" * (i > 0)
        for text, width in side if i or not short else []:
            if used and used + width > WIDTH:
                rows, used = [*rows, r"&\quad"], 0
            rows[-1] += f" {text}"
            used += width + 2
    return rows


def slide_latex(slide: Slide) -> str:
    """One slide: its title, its equations and its table."""
    slide = slide.without_picture()
    rows = " \\\\\n  ".join(row for line in slide.lines for row in _rows(line))
    blocks = [rf"\par\noindent\textbf{{{escape(slide.title)}}}"]
    blocks += [f"\\begin{{align*}}\n  {rows}\n\\end{{align*}}"] * bool(rows)
    if slide.table:
        header, *body = slide.table
        cells = [[escape(text) for text in header]]
        cells += [[f"${to_latex(x)}$", *(f"${_cell(n)}$" for n in numbers)] for x, *numbers in body]
        lines = "".join(f"  {' & '.join(row)} \\\\\n" for row in cells).replace(
            "\n", " \\hline\n", 1
        )
        columns = "l".ljust(len(header), "r")
        blocks.append(f"\\[\\begin{{tabular}}{{{columns}}}\n{lines}\\end{{tabular}}\\]")
    return "\n".join(blocks)


def lesson_latex(title: str, slides: list[Slide], say: Words, document: bool) -> str:
    """All the slides, by themselves or as a document that compiles."""
    blocks, phase = [], ""
    for slide in slides:
        blocks.append(slide_latex(slide))
        if slide.phase != phase:
            phase = slide.phase
            heading = rf"\section*{{{say(phase)}}}" if document else f"% {say(phase)}"
            blocks[-1] = f"{heading}\n{blocks[-1]}"
    body = "\n\n".join(blocks) + "\n"
    if not document:
        return body
    head = [r"\documentclass{article}", r"\usepackage{amsmath}"]
    if not (body + escape(title)).isascii():
        head += [r"\usepackage{ctex}  % Compile with xelatex."]
    head += [r"\allowdisplaybreaks", r"\begin{document}", ""]
    head += [rf"\noindent{{\LARGE {escape(title)}}}", ""]
    return "\n".join([*head, body, r"\end{document}", ""])
