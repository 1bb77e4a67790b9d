"""What all layers share: their part of the graph, and the means to write their slides."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...ops import Array
from ..digits import grid, number_tex
from ..equations import Equations, symbol
from ..formulas import words
from ..record import Step
from ..slides import Line, Map, Part, Picture, Slide, Window, line
from ..values import Value, read_only
from ..words import Words


class Code(NamedTuple):
    """A layer as calls of `functions` from by_hand.py. `{x}` is a tensor, `{dx}` its gradient."""

    forward: str
    backward: str
    functions: Sequence[Any]


class Layer:
    """One call. Its tensors are known by their roles, such as x, W, b and, for the result, y."""

    #: Its entry in the table of words.
    name: str
    #: The roles of the composite's arguments in their order, and of its results.
    takes: ClassVar[str] = "x"
    gives: ClassVar[str] = "y"
    #: What to call the tensors in some roles, if the user has not named them.
    letters: ClassVar[dict[str, str]] = {"x": "x", "y": "z"}
    #: Whether its slides go on to add its share of a gradient to those of other uses.
    shows_sums: ClassVar[bool] = True
    #: The lesson's words and notation.
    tell: Equations

    def __init__(self, arguments: Sequence[Any], results: dict[int, Value], ops: list[Value]):
        self.arguments = dict(zip(self.takes.split(), arguments, strict=False))
        self.results = {self.gives.split()[k]: value for k, value in results.items()}
        self.inputs = [*dict.fromkeys(x for x in arguments if isinstance(x, Value))]
        self.outputs, self.ops = list(results.values()), ops
        self.tensors = {
            role: x for role, x in (self.arguments | self.results).items() if isinstance(x, Value)
        }
        #: What the engine did inside it.
        self.steps: list[Step] = []

    def __getitem__(self, role: str) -> Array:
        return self.tensors[role].array

    def title(self, say: Words) -> str:
        """What a reader calls it."""
        return say(self.name)

    @property
    def fits(self) -> bool:
        """Whether this class can tell a call with these settings."""
        return True

    def follow(self, earlier: dict[Value, Layer]) -> None:
        """Look at the layers that gave the inputs."""

    def forward(self) -> list[Slide]:
        """The slides of the forward pass."""
        raise NotImplementedError

    def backward(self) -> list[tuple[Slide, str]]:
        """Those of the backward pass, each with the roles whose gradients it finds."""
        raise NotImplementedError

    def code(self) -> Code | None:
        """None leaves it to be written op by op."""
        return None

    def repeats(self, value: Value) -> bool:
        """Whether this input is a weight that the drawing has already joined to an earlier call."""
        return False

    def cells(self) -> list[tuple[str, str]]:
        """The time steps that the drawing shows, each as an id and a label."""
        return []

    # The gradients, as the engine found them

    @cached_property
    @np.errstate(all="ignore")
    def shares(self) -> dict[Value, Array]:
        """What this layer added to each input's gradient."""
        shares: dict[Value, Array] = {}
        for step in self.steps:
            if (x := step.input) in self.inputs:
                shares[x] = shares[x] + step.contribution if x in shares else step.contribution
        return {x: read_only(shares[x]) for x in self.inputs if x in shares}

    def learns(self, roles: str) -> list[str]:
        """Those of these roles whose tensors get a gradient."""
        return [role for role in roles.split() if self.tensors.get(role) in self.shares]

    def grad(self, role: str) -> Array:
        """What reaches a result from outside the layer, or what the layer sends to an input."""
        value, own = self.tensors[role], set(self.steps)
        if role not in self.results:
            return self.shares[value]
        if inside := next((step for step in self.steps if step.input is value), None):
            return sum(step.contribution for step in inside.siblings if step not in own)
        return np.zeros_like(value.array) if value.grad is None else value.grad

    def focus(self, array: Array) -> tuple[int, ...]:
        """A telling entry of an array that has the result's planes.

        It lies in the plane that matters most to the loss, so one layer's slides after another's
        tend to show the same channel.
        """
        with np.errstate(all="ignore"):
            weight = np.abs(self["y"] * self.grad("y")).reshape(*array.shape[:-2], -1).sum(-1)
        return *(plane := largest(weight)), *largest(array[plane])

    def _is_shared(self, role: str) -> bool:
        steps = [step for step in self.steps if step.input is self.tensors[role]]
        return bool(steps) and len(steps) < steps[0].uses

    # Writing

    def tex(self, template: str) -> str:
        """LaTeX in which `#x[i]` is an entry of the tensor x, and `#dx[i]` its gradient."""

        def write(match: re.Match[str]) -> str:
            role = match[2]
            entry = (symbol(self.tensors[role]) if role in self.tensors else role) + match[3]
            top = symbol(self.tell.loss)
            return rf"\frac{{\partial {top}}}{{\partial {entry}}}" if match[1] else entry

        return re.sub(r"#(d?)([A-Za-z]+)((?:\[[^\]]*\])?)", write, template)

    def line(self, label: str, left: str, *sides: Any, result: bool = False) -> Line:
        """An equation. A side is a template, which may break at `;`, a list of parts or numbers."""

        def parts(side: Any) -> list[Part]:
            if isinstance(side, str):
                return [self.tex(re.sub(r"\]$", r"] \\,", piece)) for piece in side.split(";")]
            return side if isinstance(side, list) else [self.tell.numbers(side)]

        sent = re.match(r"#d([A-Za-z]+)", left)
        adds = sent and sent[1] in self.arguments and self._is_shared(sent[1])
        relation = words(" += ") if adds else "="
        label = self.tell.say(label) if label else ""
        return line(label, parts(left), *map(parts, sides), relation=relation, result=result)

    def number(self, x: Array) -> str:
        """A factor in a worked example, where many stand in a row."""
        text = number_tex(x, max(self.tell.digits - 1, 1))
        return f"({text})" if text[0] == "-" else text

    def products(self, left: Array, right: Array) -> list[Part]:
        """The sum of the products of two arrays' entries. A long one leaves out the zeros first."""
        pairs = np.stack([np.ravel(left), np.ravel(right)], axis=1)
        if len(pairs) > 4 and pairs.all(axis=1).any():
            pairs = pairs[pairs.all(axis=1)]
        shown = pairs if len(pairs) <= 4 else pairs[[0, 1, -1]]
        terms = [rf"{self.number(a)} \times {self.number(b)}" for a, b in shown]
        return added(terms if len(pairs) <= 4 else [*terms[:2], r"\cdots", terms[-1]])

    def map(self, name: str, plane: Array = None, window: Window | None = None, **more: Any) -> Map:
        """A heat map of `#x` or `#dx`, or of a plane of it. It opens to the whole array."""
        role = name.removeprefix("#").removeprefix("d")
        whole = self.grad(role) if name.startswith("#d") else self[role]
        shown = grid(whole if plane is None else plane, self.tell.digits)
        return Map(self.tex(name), shown, whole, window, **more)

    def slide(self, key: str, lines: list[Line], picture: Picture | None, **blanks: Any) -> Slide:
        """A slide with the title and the text that the table of words has for this key."""
        say = self.tell.say
        blanks = {role: value.label for role, value in self.tensors.items()} | blanks
        blanks = {"layer": self.title(say), "y": self.outputs[0].label} | blanks
        phase = "backward" if "back" in key else "forward"
        title = say(key + " title", **blanks)
        return Slide(phase, title, say(key + " text", **blanks), lines, picture=picture)


def added(terms: Iterable[Any]) -> list[Any]:
    """The terms, with plus signs between them."""
    return [part for term in terms for part in ("+", term)][1:]


def largest(array: Array) -> tuple[int, ...]:
    """Where an array is farthest from zero. That entry makes a better example than a zero."""
    at = np.argmax(np.nan_to_num(np.abs(array), posinf=0))
    return tuple(map(int, np.unravel_index(at, array.shape)))


def index(*parts: Any) -> str:
    """An index in square brackets, without the parts that are None."""
    kept = [str(part) for part in parts if part is not None]
    return f"[{','.join(kept)}]" if kept else ""
