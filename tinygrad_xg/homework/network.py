"""One step of standard BP on the book's network, and the slips that students make in it."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..book import error, hidden_gradient, output_gradient, sigmoid, sigmoid_slope
from ..ops import Array
from ..teaching.book_drawing import indices
from ..teaching.book_view import FORMULAS
from ..teaching.slides import Part, Slide, line
from ..teaching.words import Words
from .questions import Exercise, Method, Question, Row, solve


class Layer(NamedTuple):
    inputs: str
    weights: str
    total: str
    thresholds: str
    gradient: str


_HIDDEN, _OUTPUT = Layer("x", "v", "alpha", "gamma", "e"), Layer("b", "w", "beta", "theta", "g")


def _ask(
    name: str, right: Callable[..., Array], layer: Layer = _HIDDEN, **slips: Callable[..., Array]
) -> Question:
    """A method's parameters name what it needs, with the hidden layer's letters for `layer`'s."""
    own = dict(zip(_HIDDEN, layer, strict=True))
    methods = [
        Method(tuple(own.get(x, x) for x in inspect.signature(method).parameters), method, slip)
        for slip, method in {"": right, **slips}.items()
    ]
    return Question(name, methods, asked=bool(slips))


def _layer(output: str, layer: Layer) -> Iterator[Question]:
    yield _ask(layer.total, lambda x, v: x @ v, layer)
    yield _ask(
        output,
        lambda alpha, gamma: sigmoid(alpha - gamma),
        layer,
        threshold_added=lambda alpha, gamma: sigmoid(alpha + gamma),
        no_threshold=lambda alpha: sigmoid(alpha),
        no_sigmoid=lambda alpha, gamma: alpha - gamma,
        exponent=lambda alpha, gamma: sigmoid(gamma - alpha),
        transposed=lambda x, v, gamma: sigmoid(x @ _turned(v) - gamma),
    )


def _updates(layer: Layer) -> Iterator[Question]:
    yield _ask(
        f"delta_{layer.weights}",
        lambda eta, e, x: eta * np.outer(x, e),
        layer,
        sign=lambda eta, e, x: -eta * np.outer(x, e),
        no_eta=lambda e, x: np.outer(x, e),
        transposed=lambda eta, e, x: eta * _turned(np.outer(x, e)),
        new_value=lambda eta, e, x, v: v + eta * np.outer(x, e),
    )
    yield _ask(
        f"delta_{layer.thresholds}",
        lambda eta, e: -eta * e,
        layer,
        sign=lambda eta, e: eta * e,
        no_eta=lambda e: -e,
        new_value=lambda eta, e, gamma: gamma - eta * e,
    )


QUESTIONS = [
    *_layer("b", _HIDDEN),
    *_layer("yhat", _OUTPUT),
    _ask("E", error),
    _ask(
        "g",
        output_gradient,
        sign=lambda yhat, y: -output_gradient(yhat, y),
        no_slope=lambda yhat, y: y - yhat,
        no_upstream=lambda yhat: yhat * (1 - yhat),
        at_output=lambda yhat, y: sigmoid_slope(yhat) * (y - yhat),
        twice=lambda yhat, y: 2 * output_gradient(yhat, y),
    ),
    *_updates(_OUTPUT),
    _ask(
        "e",
        hidden_gradient,
        sign=lambda b, w, g: -hidden_gradient(b, w, g),
        no_slope=lambda w, g: w @ g,
        at_output=lambda b, w, g: sigmoid_slope(b) * (w @ g),
        new_w=lambda b, w, g, eta: hidden_gradient(b, w + eta * np.outer(b, g), g),
        no_w=lambda b, w, g: hidden_gradient(b, np.ones_like(w), g),
        first_term=lambda b, w, g: hidden_gradient(b, w[:, :1], g[:1]),
        transposed=lambda b, w, g: hidden_gradient(b, _turned(w), g),
    ),
    *_updates(_HIDDEN),
]
_EQUATIONS = {"yhat": 3, "E": 4, "g": 10, "e": 15}
_EQUATIONS |= {"delta_w": 11, "delta_theta": 12, "delta_v": 13, "delta_gamma": 14}
_GIVENS = {"x": "x", "y": "y", "eta": "eta"}
_GIVENS |= {"v": "weights", "gamma": "thresholds", "w": "weights", "theta": "thresholds"}
_SUM = re.compile(r"\\sum_\{(\w)=1\}\^\{(\w)\} (.*)")
_SYMBOL = re.compile(r"(\\hat\{y\}|\\?[a-z]+)_\{?([hij]+)\}?|\\eta")


@dataclass(frozen=True)
class Network:
    """The book's network, with `d` inputs, `q` hidden neurons and `l` outputs.

    The sheet asks for b, ŷ, g, e and the four updates. Without `eta`, each student has a learning
    rate of their own, from 0.5 to 0.9.

    >>> xg.homework.Network(q=3)
    Network(d=2, q=3, l=1, eta=None)
    """

    d: int = 2
    q: int = 2
    l: int = 1
    eta: float | None = None

    def __post_init__(self) -> None:
        if not all(n in range(1, 5) for n in (self.d, self.q, self.l)):
            raise ValueError(f"a layer has 1 to 4 neurons, not {self.d}, {self.q} and {self.l}")
        if self.eta is not None and not 0 < self.eta < math.inf:
            raise ValueError(f"`eta` is a learning rate above 0, not {self.eta}")

    def draw(self, rng: np.random.Generator) -> Exercise:
        d, q, l = self.d, self.q, self.l
        givens: dict[str, Array] = {
            "x": (rng.permutation(9)[:d] + 1) / 10,
            "y": rng.choice([0.0, 1.0], l),
        }
        givens["eta"] = np.array(self.eta or rng.integers(5, 10) / 10, float)
        for name, shape in {"v": (d, q), "gamma": (q,), "w": (q, l), "theta": (l,)}.items():
            givens[name] = rng.integers(1, 10, shape) * rng.choice([-1, 1, 1], shape) / 10
        return Exercise(givens, QUESTIONS, functools.partial(_tell, givens))


def _turned(matrix: Array) -> Array:
    """Only in a square matrix can the two indices be swapped unnoticed."""
    return matrix.T if len(matrix) == len(matrix.T) else matrix


def _tell(
    givens: dict[str, Array], say: Words, decimals: int
) -> tuple[str, dict[str, Row], list[Slide]]:
    values = {name: each.value for name, each in solve(givens, QUESTIONS).items()}
    sizes = dict(zip("dql", (*givens["v"].shape, len(givens["y"])), strict=True))
    rows = {
        name: Row(say(label), "\\" * (len(name) > 1) + name + "_{#}")
        for name, label in _GIVENS.items()
    }
    slides = []
    for name, (letter, subscript, right, gradient, _) in FORMULAS.items():
        left = f"{letter}_{{{subscript}}}" if subscript else letter
        title = say(name) + (f" (5.{_EQUATIONS[name]})" if name in _EQUATIONS else "")
        # The sheet says what each gradient is. Its formula is for the student to know.
        rows[name] = Row(title, letter + "_{#}", f"{left} = {gradient or right}")
        lines = [line("", left, right)]
        for index in np.ndindex(values[name].shape):
            at, result = dict(zip(subscript, index, strict=True)), values[name][index]
            entry = f"{letter}_{{{indices(index)}}}" if index else letter
            worked = _in_numbers(right, at, sizes, values, decimals)
            lines.append(line("", entry, worked, f"{result:z.{decimals}f}", result=True))
        phase = "backward" if gradient else "forward"
        slides.append(Slide(phase, title, say(f"{name} text"), lines))
    return say("sample text", **sizes) + say("network text"), rows, slides


def _in_numbers(
    formula: str, at: dict[str, int], sizes: dict[str, int], values: dict[str, Array], decimals: int
) -> list[Part]:
    """A formula of the book for one neuron or weight, with its sum written out."""

    def filled(text: str, at: dict[str, int]) -> str:
        def number(symbol: re.Match[str]) -> str:
            name = (symbol[1] or "eta").replace(r"\hat{y}", "yhat").lstrip("\\")
            x = values[name][tuple(at[letter] for letter in symbol[2] or "")]
            digits = f"{x:g}" if name in _GIVENS else f"{x:z.{decimals}f}"
            return f"({digits})" if x < 0 and text[: symbol.start()] != "f(" else digits

        return _SYMBOL.sub(number, text).replace(r"\,", r"\times")

    if not (total := _SUM.search(formula)):
        return [filled(formula, at)]
    terms = [filled(total[3], at | {total[1]: i}) for i in range(sizes[total[2]])]
    factor = filled(formula[: total.start()], at)
    if factor and len(terms) > 1:
        terms[0], terms[-1] = f"[{terms[0]}", f"{terms[-1]}]"
    return [factor + terms[0], *(part for term in terms[1:] for part in ("+", term))]
