"""A student's sheet and its worked solution, as pages that print well and need no other file."""

from html import escape
from importlib import resources

from ..teaching.book_drawing import indices
from ..teaching.formulas import to_mathml
from ..teaching.page import _asset, _slide
from ..teaching.words import Words
from .questions import Exercise, boxes, solve
from .tables import Student


def sheet_and_solution(
    student: Student, exercise: Exercise, title: str, say: Words, decimals: int
) -> tuple[str, str]:
    """The two, each as a section of a page."""
    text, rows, slides = exercise.tell(say, decimals)
    known = solve(exercise.givens, exercise.questions)

    def quantity(name: str, shown: str, asked: bool = True) -> str:
        """A row of the sheet. `shown` is the HTML after each equals sign."""
        (label, symbol, formula), value, cells = rows[name], known[name].value, ""
        for index, column in boxes(name, value.shape) if asked else ():
            left = symbol.replace("#", indices(index)) if index else symbol.replace("_{#}", "")
            right = shown.format(x=value[index] + 0.0).replace("-", "−")
            heading = f"<small>{escape(column)}</small>" * (name not in exercise.givens)
            cells += f"<div>{to_mathml(left + ' =')}<span>{right}{heading}</span></div>"
        length, room = value.shape[-1] if value.ndim else 1, 6 if name in exercise.givens else 3
        across = max(n for n in range(1, room + 1) if length % n == 0)
        return (
            f"<div class=row><div><p>{escape(label)}</p>{to_mathml(formula) if formula else ''}"
            f'</div><div class=entries style="--columns:{across}">{cells}</div></div>'
        )

    def section(kind: str, *parts: str) -> str:
        blank = "_" * 16
        who = f"<span>{say('id')} <b>{escape(student.id)}</b></span>"
        who += f"<span>{say('name')} <b><bdi>{escape(student.name) or blank}</bdi></b></span>"
        heading = escape(title) + (say("solution") if kind == "solution" else "")
        givens = "".join(quantity(name, "{x:.10g}") for name in exercise.givens)
        return (
            f"<section class={kind}><header><h1>{heading}</h1>{who}</header><p>{escape(text)}</p>"
            f"<h2>{say('given')}</h2><div class=givens>{givens}</div>{''.join(parts)}</section>"
        )

    asked = [name for name, _, asked in exercise.questions if asked]
    defined = [name for name, _, _ in exercise.questions if name in asked or rows[name].formula]
    sheet = section(
        "sheet",
        f"<h2>{say('find')}</h2><p>{say('find text', decimals=decimals)}</p>",
        *(quantity(name, "<output></output>", name in asked) for name in defined),
    )
    solution = section(
        "solution",
        f"<h2>{say('answers')}</h2>",
        *(quantity(name, f"<output>{{x:z.{decimals}f}}</output>") for name in asked),
        f"<h2>{say('working')}</h2><p>{say('working text')}</p>",
        *map(_slide, slides),
    )
    return sheet, solution


def page(sections: list[str], title: str, say: Words) -> str:
    """Each section starts a new sheet of paper."""
    style = _asset("slide.css") + resources.files(__package__).joinpath("page.css").read_text(
        "utf-8"
    )
    return (
        f"<!doctype html>\n<html lang={say('language')}><meta charset=utf-8>"
        '<meta name=viewport content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style>\n{chr(10).join(sections)}</html>\n"
    )
