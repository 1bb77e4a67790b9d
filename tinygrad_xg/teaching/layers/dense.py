"""The fully connected layer, activations, and the layers that a pair of formulas tells."""

from typing import Any, ClassVar

import numpy as np

from ... import nn
from ...ops import Array
from ..formulas import words
from ..slides import Picture, Slide, Window
from ..words import Words
from .layer import Layer, index, largest

#: A window that stays on the entry (i, j) of a result.
ENTRY = Window((1, 0), (0, 1), (1, 1))
BY_I, BY_J = (1, 0), (0, 1)
_SLOPE = "f" + words("′")


def row(matrix: Array, along: tuple[int, int]) -> Window:
    """Row i of a matrix if `along` is BY_I, and row j if it is BY_J."""
    return Window(along, (0, 0), (1, matrix.shape[1]))


def column(matrix: Array, along: tuple[int, int]) -> Window:
    """The same for a column."""
    return Window((0, 0), along, (len(matrix), 1))


def rows(array: Array) -> Array:
    """An array as a matrix, with a row for each sample."""
    return array.reshape(-1, array.shape[-1])


class Linear(Layer):
    name, takes = "linear", "x W b"

    def _at(self, n: Any, last: Any) -> str:
        """The index of an input or an output. n stands for all the axes before the last."""
        batch = self["x"].shape[:-1]
        return index(*([n] * bool(batch) if n == "n" else np.unravel_index(n, batch)), last)

    def forward(self) -> list[Slide]:
        x, W, y, at = rows(self["x"]), self["W"], rows(self["y"]), self._at
        n, o = largest(y)
        formula, worked = rf"\sum_k #W[o,k] \, #x{at('n', 'k')}", self.products(W[o], x[n])
        parts: list[Any] = [
            self.map("#x", x, row(x, BY_I)),
            ",",
            self.map("#W", W, row(W, BY_J)),
            r"\to",
        ]
        if "b" in self.tensors:
            formula += ";+;#b[o]"
            worked += ["+", self.number(self["b"][o])]
        lines = [
            self.line("formula", "#y" + at("n", "o"), formula),
            self.line("one entry", "#y" + at(n, o), worked, y[n, o], result=True),
        ]
        return [self.slide("linear", lines, Picture([*parts, self.map("#y", y, ENTRY)], (n, o)))]

    def backward(self) -> list[tuple[Slide, str]]:
        x, W, dy, at = rows(self["x"]), self["W"], rows(self.grad("y")), self._at
        over = r"\sum_n " * (self["x"].ndim > 1)
        slides, lines, picture = [], [], None
        if self.learns("W"):
            o, k = largest(dW := self.grad("W"))
            worked = self.products(dy[:, o], x[:, k])
            lines += [
                self.line("formula", "#dW[o,k]", rf"{over}#dy{at('n', 'o')} \, #x{at('n', 'k')}"),
                self.line("one entry", f"#dW[{o},{k}]", worked, dW[o, k], result=True),
            ]
            factors = self.map("#dy", dy, column(dy, BY_I)), ",", self.map("#x", x, column(x, BY_J))
            picture = Picture([*factors, r"\to", self.map("#dW", dW, ENTRY)], (o, k))
        if self.learns("b"):
            lines.append(self.line("bias", "#db", f"{over}#dy{at('n', ':')}", self.grad("b")))
        if lines:
            slides.append((self.slide("linear back W", lines, picture), "W b"))
        if self.learns("x"):
            n, k = largest(dx := rows(self.grad("x")))
            worked = self.products(dy[n], W[:, k])
            lines = [
                self.line("formula", "#dx" + at("n", "k"), rf"\sum_o #dy{at('n', 'o')} \, #W[o,k]"),
                self.line("one entry", "#dx" + at(n, k), worked, dx[n, k], result=True),
            ]
            factors = self.map("#dy", dy, row(dy, BY_I)), ",", self.map("#W", W, column(W, BY_J))
            picture = Picture([*factors, r"\to", self.map("#dx", dx, ENTRY)], (n, k))
            slides.append((self.slide("linear back x", lines, picture), "x"))
        return slides

    @property
    def fits(self) -> bool:
        return "b" not in self.tensors or self["b"].shape == self["W"].shape[:1]


class Activation(Layer):
    """One op that works entry by entry. Its own record has the formulas."""

    letters: ClassVar = {"x": "x", "y": "h"}
    name = property(lambda self: self.ops[0].node.op.name)

    def _written(self, formula: str, x: str, y: str) -> str:
        return formula.replace("#1", x).replace("#0", y)

    def _example(self, array: Array) -> tuple[Any, Any, Any]:
        """An entry, a function that picks the plane that holds it, and its place in that."""
        at = self.focus(array)
        return at, lambda x: np.atleast_2d(x[at[:-2]]), (0, 0, *at)[-2:]

    def forward(self) -> list[Slide]:
        x, y, formula = self["x"], self["y"], self.ops[0].node.op.formula
        at, plane, place = self._example(y)
        worked = [self._written(formula, self.tell.numbers(x[at]), "")]  # type: ignore[arg-type]
        lines = [
            self.line("formula", "#y[i]", self._written(formula, "#x[i]", "")),
            self.line("one entry", "#y" + index(*at), worked, y[at], result=True),
        ]
        parts: list[Any] = [
            self.map("#x", plane(x), ENTRY),
            r"\to",
            self.map("#y", plane(y), ENTRY),
        ]
        return [self.slide("activation", lines, Picture(parts, place))]

    def backward(self) -> list[tuple[Slide, str]]:
        (step,), dy, dx = self.steps, self.grad("y"), self.grad("x")
        at, plane, place = self._example(dx)
        slope = self._written(step.formula, "#x[i]", "#y[i]")
        worked = self.products(dy[at], step.local[at])
        lines = [
            self.line("local", _SLOPE, slope),
            self.line("formula", "#dx[i]", rf"#dy[i] \cdot {_SLOPE}"),
            self.line("one entry", "#dx" + index(*at), worked, dx[at], result=True),
        ]
        slopes = self.map("#x", plane(step.local), ENTRY)._replace(label=_SLOPE, whole=step.local)
        parts: list[Any] = [self.map("#dy", plane(dy), ENTRY), r"\odot", slopes, "="]
        picture = Picture([*parts, self.map("#dx", plane(dx), ENTRY)], place)
        key = "relu back" if self.name == "relu" else "activation back"
        return [(self.slide(key, lines, picture), "x")]


class Formulas(Layer):
    """A layer that is told by its formulas, and by heat maps of what goes in and comes out."""

    letters: ClassVar = {"x": "x", "y": "h"}
    #: Equations as pairs of templates. Those of the backward pass are under their input's role.
    formulas: ClassVar[list[tuple[str, str]]] = []
    derivatives: ClassVar[dict[str, list[tuple[str, str]]]] = {}

    def forward(self) -> list[Slide]:
        lines = [self.line("", *pair) for pair in self.formulas]
        picture = Picture([self.map("#x"), r"\to", self.map("#y")])
        return [self.slide(self.name, lines, picture)]

    def backward(self) -> list[tuple[Slide, str]]:
        roles = self.learns(" ".join(self.derivatives))
        lines = [self.line("", *pair) for role in roles for pair in self.derivatives[role]]
        maps = [part for role in roles for part in (",", self.map(f"#d{role}"))]
        picture = Picture([self.map("#dy"), r"\to", *maps[1:]])
        return [(self.slide(f"{self.name} back", lines, picture), " ".join(roles))]


class Embedding(Formulas):
    name, takes = "embedding", "x W padding"
    formulas: ClassVar = [("#y[n,k]", r"#W[r,k], \quad r = #x[n]")]
    derivatives: ClassVar = {"W": [("#dW[r,k]", r"\sum_{#x[n] = r} #dy[n,k]")]}


class Dropout(Formulas):
    name, takes = "dropout", "x"
    letters: ClassVar = {**Formulas.letters, "mask": "mask"}
    formulas: ClassVar = [("#y[i]", r"#x[i] \cdot \frac{m[i]}{1 - p}")]
    derivatives: ClassVar = {"x": [("#dx[i]", r"#dy[i] \cdot \frac{m[i]}{1 - p}")]}

    def __init__(self, arguments: Any, results: Any, ops: Any) -> None:
        super().__init__(arguments[:1], results, ops)  # The rest only seeds the mask.
        self.tensors["mask"] = ops[-1].inputs[1]


def _normalizing(over: str) -> tuple[list[tuple[str, str]], dict[str, list[tuple[str, str]]]]:
    """The formulas of a layer that standardizes along the index `over`: samples n, features k."""
    mean = rf"\operatorname{{mean}}_{over}"
    spread, unit = rf"\sigma[{'k' if over == 'n' else 'n'}]", r"\hat{x}[n,k]"
    return [
        (spread, rf"\sqrt{{\operatorname{{var}}_{over} #x[n,k] + \epsilon}}"),
        (unit, rf"\frac{{#x[n,k] - {mean} #x[n,k]}}{{{spread}}}"),
        ("#y[n,k]", rf"#W[k] \, {unit};+;#b[k]"),
    ], {
        "x": [
            ("g[n,k]", rf"\frac{{#W[k]}}{{{spread}}} \, #dy[n,k]"),
            ("#dx[n,k]", rf"g[n,k];-;{mean} g[n,k];-;{unit} \, {mean} (g[n,k] \, {unit})"),
        ],
        "W": [("#dW[k]", rf"\sum_n #dy[n,k] \, {unit}")],
        "b": [("#db[k]", r"\sum_n #dy[n,k]")],
    }


class LayerNorm(Formulas):
    name, takes = "layer norm", "x axes W b"
    formulas, derivatives = _normalizing("k")

    @property
    def fits(self) -> bool:
        return {"W", "b"} <= self.tensors.keys()


class BatchNorm(LayerNorm):
    name, takes = "batch norm", "x mean variance W b"
    formulas, derivatives = _normalizing("n")

    def __init__(self, arguments: Any, results: Any, ops: Any) -> None:
        x, _, _, weight, bias, *_ = arguments  # The running statistics play no part in training.
        super().__init__([x, None, None, weight, bias], results, ops)


class Whole(Formulas):
    """Any other layer of several ops. Opening it shows how it works."""

    name, takes = "other layer", "x A B C D E F G H I J K L M N O P"
    gives = "y R S"

    def __init__(self, arguments: Any, results: Any, ops: Any) -> None:
        tensors = [x for x in arguments if hasattr(x, "role")]
        super().__init__(tensors, dict(enumerate(results.values())), ops)

    def title(self, say: Words) -> str:
        kind = type(modules[-1]) if (modules := self.ops[0].node.modules) else object
        return kind.__name__ if getattr(nn, kind.__name__, None) is kind else super().title(say)

    def backward(self) -> list[tuple[Slide, str]]:
        roles = self.learns(self.takes)
        lines = [self.line("gradient", f"#d{role}", self.grad(role)) for role in roles]
        upstream = self.line("upstream", "#dy", self.grad("y"))
        return [(self.slide("other layer back", [upstream, *lines], None), " ".join(roles))]
