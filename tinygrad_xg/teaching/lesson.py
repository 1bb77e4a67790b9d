"""`explain`, and the lesson that it returns."""

import math
import operator
import os
from functools import cached_property
from pathlib import Path
from typing import Any

lazy import graphviz

from ..atomic import write_file
from ..core import Tensor
from ..ops import Array
from .layers.grouping import find_layers
from .names import user_variables
from .quantities import BookStep, Quantity, book_step
from .record import Step, record
from .values import Value
from .words import Words
lazy from .book_view import BookView
lazy from .graph_view import GraphView
lazy from .latex import lesson_latex
lazy from .page import framed, page
lazy from .source import arguments, program
lazy from .text import lesson_text

FORMATS = (".html", ".svg", ".png", ".pdf", ".dot", ".tex", ".py", ".txt")


def explain(
    loss: Tensor,
    lang: str = "en",
    *,
    gradient: Any = None,
    view: str = "auto",
    eta: float = 0.1,
    digits: int = 4,
    max_nodes: int = 60,
) -> Lesson:
    """Record the backward pass from `loss`, leaving the graph and every `.grad` as they were.

    `lang` is "en" or "zh". `gradient` is the upstream gradient, as in `backward`. The error of a
    `BPNetwork` on one sample is told in the book's symbols, with the learning rate `eta`, and
    a built-in layer as one step. With `view="graph"` all goes op by op, and "book" insists on the
    book's symbols. Numbers are shown to `digits` significant digits, and a graph of more than
    `max_nodes` tensors is drawn folded.

    >>> x = xg.tensor(2.0, requires_grad=True)
    >>> h = x**2
    >>> y = 3 * h
    >>> print(xg.explain(y).steps[-1])
    From h back to x
    The chain rule through power: upstream gradient times local derivative.
    Forward             h = x²
    Upstream gradient   ∂y/∂h = 3
    Local derivative    ∂h/∂x = 2 · x^(2 - 1) = 2 · 2^(2 - 1) = 4
    Chain rule          ∂y/∂x = ∂y/∂h · ∂h/∂x = 3 · 4 = 12
    NumPy               dx = dh * 2 * x
    """
    say = Words(lang)
    if view not in ("auto", "graph", "book"):
        raise ValueError(f"view is 'auto', 'graph' or 'book', not {view!r}")
    if not 1 <= operator.index(digits) <= 17 or operator.index(max_nodes) < 2:
        raise ValueError(f"digits is 1 to 17 and max_nodes at least 2, not {digits}, {max_nodes}")
    if not (math.isfinite(eta) and eta > 0):
        raise ValueError(f"eta is a learning rate above 0, not {eta}")
    values, steps = record(
        loss, gradient, user_variables(), list if view == "graph" else find_layers
    )
    book = None if view == "graph" else book_step(values, eta)
    if view == "book" and book is None:
        raise ValueError(
            "the book's view needs the error (5.4) of a BPNetwork on one sample, with no frozen "
            "parameter: write xg.explain(net.error(net(x), y))."
        )
    return Lesson(values, steps, book, say, digits, max_nodes)


class Lesson:
    """One backward pass. Print it, show it in a notebook, or `save` it.

    `steps` are the uses of a rule in their order, and `values` the tensors by name.

    >>> w = xg.tensor([1.0, 2.0], requires_grad=True)
    >>> lesson = xg.explain((3 * w).sum())
    >>> len(lesson.steps), list(lesson.values), lesson["w"].grad
    (2, ['w', 't1', 'L'], array([3., 3.]))
    """

    def __init__(
        self,
        values: list[Value],
        steps: list[Step],
        book: BookStep | None,
        say: Words,
        digits: int,
        max_nodes: int,
    ) -> None:
        self.values, self.steps = {value.key: value for value in values}, steps
        self._values, self._book, self._say = values, book, say
        self._digits, self._max_nodes = digits, max_nodes
        for step in steps:
            step.tell = self._tell

    def __getitem__(self, name: str) -> Value:
        if name not in self.values:
            raise KeyError(f"no tensor is named {name!r}. Some names: {list(self.values)[:20]}")
        return self.values[name]

    @property
    def quantities(self) -> dict[str, Quantity]:
        """In the book's view, each of its quantities by hand and by autograd. Otherwise empty.

        >>> net = xg.networks.BPNetwork(2, 2, 1)
        >>> g = xg.explain(net.error(net([0.697, 0.460]), [1.0])).quantities["g"]
        >>> g.equation, np.allclose(g.hand, g.autograd)
        ('5.10', True)
        """
        return self._book.quantities if self._book else {}

    @property
    def inputs(self) -> dict[str, Array]:
        """The arguments of the function in `source()`, as they were recorded."""
        return {value.variable: value.array.copy() for value in arguments(self._values)}

    # The drawing and the media load their libraries, so each is imported when first asked for.

    @cached_property
    def _graph_view(self) -> GraphView:
        return GraphView(self._values, self.steps, self._say, self._digits, self._max_nodes)

    @cached_property
    def _view(self) -> GraphView | BookView:
        return BookView(self._book, self._say, self._digits) if self._book else self._graph_view

    def _tell(self, step: Step) -> Any:
        return self._graph_view.tell(step)

    def graph(self, direction: str = "TB") -> graphviz.Digraph:
        """The drawing, from top to bottom or with "LR" from left to right.

        >>> x = xg.tensor(2.0, requires_grad=True)
        >>> xg.explain(x.exp()).graph().pipe("png")[1:4]
        b'PNG'
        """
        if direction not in ("TB", "BT", "LR", "RL"):
            raise ValueError(f"direction is 'TB', 'BT', 'LR' or 'RL', not {direction!r}")
        return self._view.graph(direction)

    def latex(self, document: bool = False) -> str:
        r"""The derivation, as blocks that need only amsmath, or as a whole document.

        >>> x = xg.tensor(2.0, requires_grad=True)
        >>> r"\frac{\partial L}{\partial x} & = 7.389" in xg.explain(x.exp()).latex()
        True
        """
        return lesson_latex(self._view.title, self._view.slides, self._say, document)

    def source(self) -> str:
        """Both passes as a NumPy program, whose `forward_backward` gives the loss and gradients.

        >>> x = xg.tensor(2.0, requires_grad=True)
        >>> lesson, program = xg.explain(x * x), {"__name__": "lesson"}
        >>> exec(lesson.source(), program)
        >>> program["forward_backward"](x=np.array(5.0))
        (np.float64(25.0), {'x': np.float64(10.0)})
        """
        return program(self._values, self.steps, self._say)

    def html(self) -> str:
        """A page that steps through both passes, and needs no other file.

        >>> x = xg.tensor(2.0, requires_grad=True)
        >>> xg.explain(x * x).html()[:15]
        '<!doctype html>'
        """
        return page(self._view, self._say)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the view that the suffix names: .html, .svg, .png, .pdf, .dot, .tex, .py or .txt.

        >>> x = xg.tensor(2.0, requires_grad=True)
        >>> xg.explain(x * x).save(getfixture("tmp_path") / "square.html")
        """
        path = Path(path)
        match suffix := path.suffix.lower():
            case ".html":
                content = self.html()
            case ".svg" | ".png" | ".pdf":
                content = self.graph().pipe(suffix[1:])
            case ".dot":
                content = self.graph().source
            case ".tex":
                content = self.latex(document=True)
            case ".py":
                content = self.source()
            case ".txt":
                content = self._text("utf-8") + "\n"
            case _:
                raise ValueError(f"end {path.name!r} in one of {', '.join(FORMATS)}")
        write_file(path, content)

    def _text(self, encoding: str | None = None) -> str:
        return lesson_text(self._view.title, self._view.slides, self._say, encoding)

    def __repr__(self) -> str:
        return self._text()

    def _repr_html_(self) -> str:
        return framed(self.html(), self._view.title)
