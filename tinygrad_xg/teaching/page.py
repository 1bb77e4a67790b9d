"""Slides and a drawing as one HTML page, which needs no other file and no network."""

import json
import re
from html import escape
from importlib import resources
from typing import Any

from .digits import Grid
from .drawing import COLOURS
from .formulas import to_mathml
from .heat_maps import HeatMaps
from .slides import Chart, Line, Map, Part, Picture, Slide, terms
from .words import Words


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _part(part: Part, maps: HeatMaps | None) -> str:
    if not isinstance(part, Grid):
        return to_mathml(part)
    if maps and (heat := maps.in_line(part)):
        return heat
    cells = "".join(f"<i>{_signed(cell)}</i>" for row in part.rows for cell in row)
    matrix = f'<span class="matrix" style="--columns:{len(part.rows[0])}">{cells}</span>'
    return f'<span class="noted">{matrix}<small>{part.note}</small></span>' if part.note else matrix


def _signed(number: str) -> str:
    return escape(number).replace("-", "−")


def _line(line: Line, maps: HeatMaps | None) -> str:
    sides = []
    for i, side in enumerate(line.sides):
        sign = to_mathml(line.relation if i == 1 else "=") * (i > 0)
        first, *rest = ("".join(_part(x, maps) for x in term) for term in terms(side))
        if line.result and i == len(line.sides) - 1:
            first = f"<mark>{first}</mark>"
        pieces = "".join(f"<span>{piece}</span>" for piece in (sign + first, *rest))
        sides.append(f'<span class="side">{pieces}</span>')
    return f'<div class="line"><dt>{escape(line.label)}</dt><dd>{"".join(sides)}</dd></div>'


def _picture(picture: Picture, maps: HeatMaps) -> str:
    html = ""
    for part in picture.parts:
        if isinstance(part, Map):
            shown = maps.in_picture(part) or _part(part.shown, None)
            html += f'<span class="map"><span>{to_mathml(part.label)}</span>{shown}</span>'
        else:
            html += part.svg if isinstance(part, Chart) else to_mathml(part) * (part != ",")
    start = f' data-start="{json.dumps(picture.start)}"' * (picture.start is not None)
    return f'<div class="picture"{start}>{html}</div>'


def _slide(slide: Slide, maps: HeatMaps | None = None) -> str:
    """Without `maps`, which need the page's script, every array is a matrix."""
    picture = _picture(slide.picture, maps) if slide.picture and maps else ""
    html = f"<h2>{escape(slide.title)}</h2><p>{escape(slide.text)}</p>{picture}"
    html += f"<dl>{''.join(_line(line, maps) for line in slide.lines)}</dl>"
    if slide.table:
        header, *body = slide.table
        rows = ["".join(f"<th>{escape(text)}</th>" for text in header)]
        rows += [
            f"<td>{to_mathml(symbol)}</td>" + "".join(f"<td>{_signed(x)}</td>" for x in numbers)
            for symbol, *numbers in body
        ]
        html += f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
    if slide.code:
        html += f"<pre>{escape(slide.code)}</pre>"
    return f'<article class="xg-slide {slide.phase}">{html}</article>'


def _colours() -> str:
    """A variable for each colour, and the rules that put those in the drawing's place."""
    rules = [
        ":root{" + "".join(f"--{k}:light-dark({a},{b});" for k, (a, b) in COLOURS.items()) + "}"
    ]
    for purpose, (light, _) in COLOURS.items():
        rules += [f'[{use}="{light}"]{{{use}:var(--{purpose})}}' for use in ("fill", "stroke")]
    return "\n".join(rules)


def _svg(view: Any) -> str:
    svg = view.graph().pipe("svg", encoding="utf-8")
    svg = re.sub(r"<!--.*?-->\n?|<title>.*?</title>\n?", "", svg[svg.index("<svg") :], flags=re.S)
    for kind in ("value", "grad"):
        svg = re.sub(f'<text (?=[^>]*fill="{COLOURS[kind][0]}")', f'<text class="{kind}" ', svg)
    return svg


def page(view: Any, say: Words) -> str:
    """The whole page for a GraphView or a BookView."""
    maps = HeatMaps(say("every number"))
    # The slides come before their layers' insides, and so get the room for arrays first.
    main = [_slide(slide, maps) for slide in view.slides]
    maps.room = min(maps.room, 100_000)  # A convolution's windows would make the file huge.
    articles, cues = [], []
    for slide, article in zip(view.slides, main, strict=True):
        inside = [_slide(op, maps) for op in slide.inside()] if slide.inside else []
        articles += [article, *inside]
        cues.append({key: getattr(slide, key) for key in ("lit", "known", "reached", "muted")})
        cues[-1]["inside"] = len(inside)
    labels = "forward,backward,back,next,step,whole,theme,keys,play,close,open layer,close layer"
    blanks = {label: escape(say(label)) for label in labels.split(",")} | {
        "list": say("slides"),
        "arrays": maps.json(),
        "digits": str(view.digits),
        "lang": "zh-CN" if say.lang == "zh" else "en",
        "title": escape(view.title),
        "style": _colours() + _asset("slide.css") + _asset("page.css") + _asset("maps.css"),
        "drawing": _svg(view),
        "legend": "".join(
            f'<li style="--colour:var(--{colour})">{escape(text)}</li>'
            for colour, text in view.legend.items()
        ),
        "slides": "\n".join(articles),
        "cues": json.dumps(cues),  # ids and numbers, none of them the user's text
        "script": _asset("maps.js") + _asset("page.js"),
    }
    return re.sub(r"\{\{([\w ]+)\}\}", lambda match: blanks[match[1]], _asset("page.html"))


def framed(page: str, title: str) -> str:
    """A page inside a notebook. The frame keeps their styles, ids and keys apart."""
    return (
        f'<div><iframe title="{escape(title)}" sandbox="allow-scripts" srcdoc="{escape(page)}" '
        'style="width:100%;height:620px;border:1px solid #8884;border-radius:8px"></iframe></div>'
    )


def lone_slide(slide: Slide) -> str:
    """One slide for a notebook, in the notebook's own colours."""
    return f"<div><style>{_asset('slide.css')}</style>{_slide(slide)}</div>"
