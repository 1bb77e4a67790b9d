"""What all drawings share: their colours, and rendering with no Graphviz on the system."""

import functools
import html
import os
import re
from pathlib import Path
from typing import Any

import graphviz
lazy import pygraphviz

from ..atomic import write_file

#: Each colour is used for one purpose, so that the page can find it again and swap it in the dark.
COLOURS = {
    "paper": ("#ffffff", "#14171c"),
    "ink": ("#1c2430", "#e9edf3"),
    "faint": ("#5d6879", "#a3adbd"),
    "wire": ("#8993a4", "#717c8f"),
    "value": ("#17509e", "#92bfff"),
    "grad": ("#b5380b", "#ffab7d"),
    "constant": ("#edeff2", "#2a2f38"),
    "parameter": ("#dcf2e2", "#1b3a29"),
    "computed": ("#e2edfd", "#1c2e49"),
    "loss": ("#fdefc4", "#453814"),
    "folded": ("#ece4fa", "#32274b"),
}
LIGHT = {purpose: light for purpose, (light, _) in COLOURS.items()}
# Graphviz places text by its width here. These fonts have the same widths on every system.
SANS = "Arial,Liberation Sans,Helvetica,Noto Sans CJK SC"
MONO = "Liberation Mono,Menlo,Courier New"


class Drawing(graphviz.Digraph):
    """A `graphviz.Digraph` that renders with the Graphviz inside pygraphviz."""

    def pipe(self, format: str | None = None, *, encoding: str | None = None, **_: Any) -> Any:
        """The drawing as bytes in this format, or as text if an encoding is given."""
        format = format or self.format
        graph = _pygraphviz().AGraph(string=self.source)
        if format == "png":
            graph.graph_attr.update(dpi=self.graph_attr.get("dpi", "144"), size="40,40")
        data = graph.draw(format=format, prog=self.graph_attr.get("layout", self.engine))
        return data.decode(encoding) if encoding else data

    def render(
        self, filename: Any = None, directory: Any = None, view: bool = False, **options: Any
    ) -> str:
        """Write the drawing to `outfile`, or to `filename` plus the format, and return the path."""
        stem = Path(directory or self.directory, filename or self.filename)
        path = Path(options.get("outfile") or f"{stem}.{options.get('format') or self.format}")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, self.pipe(path.suffix[1:]))
        if view:
            graphviz.view(path)
        return str(path)

    def save(self, filename: Any = None, directory: Any = None, **_: Any) -> str:
        """Write the drawing's DOT source, and return the path."""
        path = Path(directory or self.directory, filename or self.filename)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, self.source)
        return str(path)


@functools.cache
def _pygraphviz() -> Any:
    """The library, with its fonts loaded.

    Its own old Fontconfig prints a harmless warning about a newer system's settings, and does so
    from C, so the first layout runs with the standard error stream closed off.
    """
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        pygraphviz.AGraph(string="digraph { a }").draw(format="svg", prog="dot")
    finally:
        os.dup2(saved, 2)
        os.close(saved)
    return pygraphviz


def blank(**attributes: str) -> Drawing:
    """An empty drawing, in our style."""
    return Drawing(
        graph_attr={"bgcolor": LIGHT["paper"], "pad": "0.2", "fontname": SANS, **attributes},
        node_attr={"fontname": SANS, "fontsize": "14", "color": LIGHT["wire"]},
        edge_attr={"color": LIGHT["wire"], "arrowsize": "0.7", "penwidth": "1.2"},
    )


def font(text: str, colour: str = "ink", size: int = 14, face: str = SANS) -> str:
    """Any text, for a label in Graphviz's HTML."""
    # Graphviz reads \N and its like even here, and XML has no place for control characters.
    safe = re.sub(r"[\x00-\x1f]", " ", html.escape(text)).replace("\\", "\\\\") or " "
    return f'<font color="{LIGHT[colour]}" point-size="{size}" face="{face}">{safe}</font>'


def table(rows: list[str]) -> str:
    """A label made of these rows of cells."""
    inside = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{inside}</table>>'
