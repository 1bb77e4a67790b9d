"""One step of a BPNetwork, told as section 5.3 of the book tells it."""

import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..ops import Array
from .book_drawing import BookDrawing, indices
from .digits import grid, number, number_tex
from .drawing import Drawing
from .formulas import words
from .quantities import BookStep
from .slides import Part, Slide, line
from .words import Words

#: How many entries of a quantity its table lists.
ROWS = 8
_PARAMETERS = ("v", r"\gamma", "w", r"\theta")


class Formula(NamedTuple):
    """How the book writes a quantity."""

    letter: str
    subscript: str
    right: str
    #: What autograd computes for it.
    gradient: str
    #: The other parts of the drawing that light up with it.
    lights: tuple[str, ...]


def _slope(of: str, factor: str = "") -> str:
    return rf"-{factor} \frac{{\partial E_k}}{{\partial {of}}}"


FORMULAS = {
    "alpha": Formula(r"\alpha", "h", r"\sum_{i=1}^{d} v_{ih} \, x_i", "", ("v edges", "b")),
    "b": Formula("b", "h", r"f(\alpha_h - \gamma_h)", "", ()),
    "beta": Formula(r"\beta", "j", r"\sum_{h=1}^{q} w_{hj} \, b_h", "", ("w edges", "yhat")),
    "yhat": Formula(r"\hat{y}", "j", r"f(\beta_j - \theta_j)", "", ()),
    "E": Formula("E_k", "", r"\frac{1}{2} \sum_{j=1}^{l} (\hat{y}_j - y_j)^2", "", ("E edges",)),
    "g": Formula(
        "g", "j", r"\hat{y}_j \, (1 - \hat{y}_j) \, (y_j - \hat{y}_j)",
        _slope(r"\beta_j"), ("E edges", "yhat"),
    ),
    "delta_w": Formula(
        r"\Delta w", "hj", r"\eta \, g_j \, b_h", _slope("w_{hj}", r"\eta \,"), ("w edges",)
    ),
    "delta_theta": Formula(
        r"\Delta \theta", "j", r"-\eta \, g_j", _slope(r"\theta_j", r"\eta \,"), ("yhat",)
    ),
    "e": Formula(
        "e", "h", r"b_h \, (1 - b_h) \, \sum_{j=1}^{l} w_{hj} \, g_j",
        _slope(r"\alpha_h"), ("w edges", "b"),
    ),
    "delta_v": Formula(
        r"\Delta v", "ih", r"\eta \, e_h \, x_i", _slope("v_{ih}", r"\eta \,"), ("v edges",)
    ),
    "delta_gamma": Formula(
        r"\Delta \gamma", "h", r"-\eta \, e_h", _slope(r"\gamma_h", r"\eta \,"), ("b",)
    ),
}  # fmt: skip


def _entry(formula: Formula, index: str) -> str:
    return f"{formula.letter}_{{{index}}}" if index else formula.letter


class BookView:
    """The slides and the drawing of one step of standard BP."""

    def __init__(self, step: BookStep, say: Words, digits: int) -> None:
        self.step, self.say, self.digits = step, say, digits
        self.title = say("book title")
        self.legend = {"value": say("book values"), "grad": say("book gradients")}

    def graph(self, direction: str = "TB") -> Drawing:
        """Fig 5.7, which has one direction."""
        return BookDrawing(self.step, self.say, self.digits).drawing

    @cached_property
    def slides(self) -> list[Slide]:
        """The sample, each quantity in the order of Fig 5.8, and the update."""
        ids = BookDrawing(self.step, self.say, self.digits).ids
        first, last = self._sample(), self._update()
        first.lit = first.known = ids["x"]
        slides = [first]
        for name, formula in FORMULAS.items():
            slide = self._quantity(name, formula)
            slide.lit = [id for part in (name, *formula.lights) for id in ids[part]]
            if formula.gradient:
                slide.reached = {id: [] for id in ids[name]}
            else:
                slide.known = ids[name]
            slides.append(slide)
        last.lit = [id for name in FORMULAS if name.startswith("delta") for id in ids[name]]
        last.lit += [id for name in self.step.weights._fields for id in ids[name]]
        return [*slides, last]

    def _sample(self) -> Slide:
        step, say = self.step, self.say
        (d, q), l = step.weights.v.shape, len(step.y)
        lines = [
            line(say("x"), "x", grid(step.x, self.digits)),
            line(say("y"), "y", grid(step.y, self.digits)),
            line(say("eta"), r"\eta", number_tex(step.eta, self.digits)),
        ]
        for letter, array in zip(_PARAMETERS, step.weights, strict=True):
            label = say("thresholds" if array.ndim == 1 else "weights")
            lines.append(line(label, letter, grid(array, self.digits)))
        return Slide("forward", say("sample"), say("sample text", d=d, q=q, l=l), lines)

    def _quantity(self, name: str, formula: Formula) -> Slide:
        say, (equation, hand, autograd) = self.say, self.step.quantities[name]
        left, first = _entry(formula, formula.subscript), _entry(formula, "1" * hand.ndim)
        chosen = " = ".join([*formula.subscript, "1"]) if formula.subscript else ""
        lines = [
            line(
                say("equation", number=equation) if equation else say("figure"), left, formula.right
            ),
            line(
                say("for", indices=chosen) if chosen else say("numbers"),
                first,
                self._worked(name),
                number_tex(hand.flat[0], self.digits),
                result=True,
            ),
        ]
        if formula.gradient:
            lines.append(line(say("autograd"), left, formula.gradient))

        places = 9 if autograd.dtype == np.float64 else 6
        table = [["", say("by hand"), say("autograd")]]
        for index in itertools.islice(np.ndindex(hand.shape), ROWS):
            pair = (_decimals(array[index], places) for array in (hand, autograd))
            table.append([_entry(formula, indices(index)), *pair])
        text = say(f"{name} text") + say("more", count=hand.size - ROWS) * (hand.size > ROWS)
        if not np.allclose(hand, autograd, 1e-3, 10.0**-places):
            text += say("differ", difference=number(np.abs(hand - autograd).max(), 2))
        title = f"{say(name)} ({equation})" if equation else say(name)
        return Slide("backward" if formula.gradient else "forward", title, text, lines, table)

    def _worked(self, name: str) -> list[Part]:
        """The right side of a formula, in numbers, for the first neuron or weight."""
        x, y, (v, gamma, w, theta), eta, quantities, _ = self.step
        alpha, b, beta, yhat, _, g, _, _, e, _, _ = (q.hand for q in quantities.values())

        def n(*factors: Array) -> str:
            texts = (number_tex(factor, self.digits) for factor in factors)
            return r" \times ".join(f"({text})" if text[0] == "-" else text for text in texts)

        def total(terms: list[str]) -> list[Part]:
            terms = terms if len(terms) <= 3 else [*terms[:2], r"\cdots", terms[-1]]
            return [terms[0], *(part for term in terms[1:] for part in ("+", term))]

        def slope(out: Array) -> list[Part]:
            return [rf"{n(out)} \times (1 - {n(out)})", r"\times"]

        squares = [f"({n(a)} - {n(t)})^2" for a, t in zip(yhat, y, strict=True)]
        worked: dict[str, list[Part]] = {
            "alpha": total(list(map(n, v[:, 0], x, strict=True))),
            "b": [f"f({n(alpha[0])} - {n(gamma[0])})"],
            "beta": total(list(map(n, w[:, 0], b, strict=True))),
            "yhat": [f"f({n(beta[0])} - {n(theta[0])})"],
            "E": total([rf"\frac{{1}}{{2}} \, {square}" for square in squares]),
            "g": [*slope(yhat[0]), f"({n(y[0])} - {n(yhat[0])})"],
            "delta_w": [n(eta, g[0], b[0])],
            "delta_theta": [f"-{n(eta, g[0])}"],
            "e": [
                *slope(b[0]),
                f"({' '.join(map(str, total(list(map(n, w[0], g, strict=True)))))})",
            ],
            "delta_v": [n(eta, e[0], x[0])],
            "delta_gamma": [f"-{n(eta, e[0])}"],
        }
        return worked[name]

    def _update(self) -> Slide:
        say, quantities, digits = self.say, self.step.quantities, self.digits + 2
        gap = max(np.abs(q.hand - q.autograd).max() for q in quantities.values())
        lines = [
            line(
                say("new thresholds" if old.ndim == 1 else "new weights"),
                letter,
                rf"{letter} + \Delta {letter}",
                grid(old + quantities["delta_" + letter.lstrip("\\")].hand, digits),
                relation=r"\leftarrow",
                result=True,
            )
            for letter, old in zip(_PARAMETERS, self.step.weights, strict=True)
        ]
        lines += [
            line(say("before"), "E_k", number_tex(quantities["E"].hand, digits)),
            line(say("after"), "E_k", number_tex(self.step.error_after, digits), result=True),
            line(say("difference"), words(say("largest")), number_tex(gap, 2)),
        ]
        return Slide("backward", f"{say('update')} (5.5)", say("update text"), lines)


def _decimals(x: Array, places: int) -> str:
    """A saturated neuron's tiny gradient keeps its digits too."""
    return f"{x + 0:.{places}f}" if x == 0 or abs(x) >= 10.0 ** (3 - places) else number(x, 4)
