"""Some experiments as one HTML page, which needs no other file and no network."""

import json
import os
import re
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

from ..atomic import write_file
from ..teaching.drawing import COLOURS
from ..teaching.page import framed
from ..teaching.words import LANGUAGES, Words
from .words import WORDS

#: In the order in which they use one another.
_SCRIPTS = ("machine", "run", "paint", "output", "network", "charts", "controls")


class Playground:
    """What `xg.playground` returns. `a + b` is a page with the choices of both.

    >>> line = nn.Linear(1, 1)
    >>> play = xg.playground(line, [[1.0]], [[2.0]], loss=nn.MSELoss(), optimizer=optim.SGD)
    >>> (play + play).html()[:15]
    '<!doctype html>'
    """

    def __init__(self, experiments: list[dict[str, Any]], title: str | None, lang: str) -> None:
        self.experiments, self._say = experiments, Words(lang, WORDS)
        self.title = self._say("title") if title is None else str(title)

    def __add__(self, other: Playground) -> Playground:
        if not isinstance(other, Playground):
            return NotImplemented
        return Playground(self.experiments + other.experiments, self.title, self._say.lang)

    def html(self) -> str:
        """The whole page."""
        language = LANGUAGES.index(self._say.lang)
        words = {key: texts[language] for key, texts in WORDS.items()}
        content = json.dumps({"words": words, "experiments": self.experiments})
        colours = "".join(f"--{k}:light-dark({a},{b});" for k, (a, b) in COLOURS.items())
        blanks = {key: escape(text) for key, text in words.items()} | {
            "lang": "zh-CN" if self._say.lang == "zh" else "en",
            "title": escape(self.title),
            "style": f":root{{{colours}}}\n{_asset('page.css')}",
            "content": content.replace("<", r"\u003c"),  # No name can then close the element.
            "script": "\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        }
        return re.sub(r"\{\{([\w ]+)\}\}", lambda match: blanks[match[1]], _asset("page.html"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, to a file whose name ends in .html."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"a playground is a web page, so end {Path(path).name!r} in .html")
        write_file(path, self.html())

    def _repr_html_(self) -> str:
        return framed(self.html(), self.title)

    def __repr__(self) -> str:
        return f"<{self.title}: use .save('play.html'), or show it in a notebook>"


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")
