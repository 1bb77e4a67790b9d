"""Recurrent layers and cells, unrolled in time.

The engine may run a sweep as one op, so what happens at each step is worked out by by_hand.py.
"""

import re
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...ops import Array
from ..digits import grid, number
from ..equations import symbol
from ..slides import Chart, Line, Map, Picture, Slide
from ..values import Value
from . import by_hand, charts
from .layer import Code, Layer, added

WEIGHTS = ("Wih", "Whh", "bih", "bhh")


def _sums(gate: str) -> str:
    return rf"W_{{i{gate}}} \, x_@ + W_{{h{gate}}} \, h_< + b_{gate}"


# Rows of a label, a symbol and a formula. @ is this time step, and < the one before.
_GATES = {
    "tanh": [("hidden state", "h_@", r"\tanh(W_{ih} \, x_@ + W_{hh} \, h_< + b)")],
    "relu": [("hidden state", "h_@", r"\max(W_{ih} \, x_@ + W_{hh} \, h_< + b, 0)")],
    "gru": [
        ("reset gate", "r_@", rf"\sigma({_sums('r')})"),
        ("update gate", "z_@", rf"\sigma({_sums('z')})"),
        ("candidate", "n_@", r"\tanh(W_{in} x_@ + b_{in} + r_@ \odot (W_{hn} h_< + b_{hn}))"),
        ("hidden state", "h_@", r"(1 - z_@) \odot n_@ + z_@ \odot h_<"),
    ],
    "lstm": [
        ("input gate", "i_@", rf"\sigma({_sums('i')})"),
        ("forget gate", "f_@", rf"\sigma({_sums('f')})"),
        ("candidate", "g_@", rf"\tanh({_sums('g')})"),
        ("output gate", "o_@", rf"\sigma({_sums('o')})"),
        ("cell state", "c_@", r"f_@ \odot c_< + i_@ \odot g_@"),
        ("hidden state", "h_@", r"o_@ \odot \tanh c_@"),
    ],
}
#: The gradient of each gate's weighted sum. Dh and Dc are those of the state.
_DELTAS = {
    "tanh": [("weighted sum", r"\delta_@", r"Dh \odot (1 - h_@^2)")],
    "relu": [("weighted sum", r"\delta_@", r"Dh \odot [h_@ > 0]")],
    "gru": [
        ("reset gate", r"\delta^r", r"\delta^n \odot (W_{hn} h_< + b_{hn}) \odot r_@ (1 - r_@)"),
        ("update gate", r"\delta^z", r"Dh \odot (h_< - n_@) \odot z_@ (1 - z_@)"),
        ("candidate", r"\delta^n", r"Dh \odot (1 - z_@) \odot (1 - n_@^2)"),
    ],
    "lstm": [
        ("input gate", r"\delta^i", r"Dc \odot g_@ \odot i_@ (1 - i_@)"),
        ("forget gate", r"\delta^f", r"Dc \odot c_< \odot f_@ (1 - f_@)"),
        ("candidate", r"\delta^g", r"Dc \odot i_@ \odot (1 - g_@^2)"),
        ("output gate", r"\delta^o", r"Dh \odot \tanh c_@ \odot o_@ (1 - o_@)"),
    ],
}


class Moment(NamedTuple):
    """One time step."""

    layer: Sweep
    #: The gates and the state, in the order of `_GATES`.
    values: list[Array]
    #: The whole gradient of h, and for an LSTM of c.
    dstate: list[Array]
    deltas: list[Array]
    #: What it sends to the state before it, and adds to the weights' gradients.
    dbefore: list[Array]
    dweights: list[Array]


class Sweep(Layer):
    """One layer of an RNN, a GRU or an LSTM, in one direction."""

    takes, gives = "kind order way sweep x Wih Whh bih bhh projection h c", "y H C"
    letters: ClassVar = {"x": "x", "y": "hs", "h": "h0", "c": "c0", "H": "hn", "C": "cn"}
    shows_sums = False

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.kind, self.order = self.arguments["kind"], self.arguments.get("order", 1)
        self.name = self.kind if self.kind in ("gru", "lstm") else "rnn"
        self.states = "hc" if self.kind == "lstm" else "h"
        self.cell = getattr(by_hand, f"{self.kind}_cell")
        self.cell_backward = getattr(by_hand, f"{self.kind}_cell_backward")
        #: The calls that make up the whole sequence.
        self.chain = [self]

    @property
    def fits(self) -> bool:
        return "projection" not in self.tensors

    def _sequence(self) -> tuple[Array, list[Array]]:
        """The inputs in the order in which they are read, and the first state."""
        return self["x"][:: self.order], [self[s][self.arguments["sweep"]] for s in self.states]

    @cached_property
    @np.errstate(all="ignore")
    def moments(self) -> list[Moment]:
        weights = [self[role] if role in self.tensors else 0 for role in WEIGHTS]
        hs, last, memory = by_hand.through_time(self.cell, *self._sequence(), weights)
        dhs = self.grad("y")[:: self.order] if "y" in self.results else np.zeros_like(hs)
        dstate = [self.grad(s) if s in self.results else 0 * last[0] for s in self.states.upper()]
        moments = []
        for h, dh, remembered in zip(hs[::-1], dhs[::-1], memory[::-1], strict=True):
            _, state, gates = remembered
            whole = [dstate[0] + dh, *dstate[1:]]
            dsum, *_ = self.cell_backward(whole, state, gates)
            if self.kind == "lstm":  # c also reaches the loss through this step's h.
                whole[1] = whole[1] + whole[0] * gates[3] * (1 - np.tanh(gates[4]) ** 2)
            _, dstate, dweights = by_hand.back_through_time(
                self.cell_backward, [dh], dstate, weights, [remembered]
            )
            values = [*gates[: len(_GATES[self.kind]) - 1], h]
            deltas = np.split(dsum, len(_DELTAS[self.kind]), -1)
            moments.append(Moment(self, values, whole, deltas, dstate, dweights))
        return moments[::-1]

    @cached_property
    def timeline(self) -> list[Moment]:
        """The steps of the whole chain."""
        first = self.chain[0]
        return [m for x in self.chain for m in x.moments] if self is first else first.timeline

    def time(self, k: int) -> int:
        """The position in the sequence of the k-th step that is taken, counted from 1."""
        return k + 1 if self.order > 0 else len(self.timeline) - k

    @property
    def shown(self) -> list[int]:
        """The steps that get slides: all of a short sequence, and the ends of a long one."""
        count = len(self.timeline)
        return [*range(count)] if count <= 6 else [0, 1, count - 2, count - 1]

    def _own(self) -> list[int]:
        return [k for k in self.shown if self.timeline[k].layer is self]

    def cells(self) -> list[tuple[str, str]]:
        return [(f"t{k}", f"t = {self.time(k)}") for k in self._own()]

    def _at(self, k: int, template: str) -> str:
        gradient = r"\\frac{\\partial #}{\\partial \1_@}"
        template = re.sub("D([hc])", gradient, template).replace("#", symbol(self.tell.loss))
        now, before = (f"_{{{self.time(step)}}}" for step in (k, k - 1))
        return template.replace("_@", now).replace("_<", before)

    def _line(self, k: int, label: str, *sides: Any, result: bool = False) -> Line:
        filled = [self._at(k, side) if isinstance(side, str) else side for side in sides]
        return self.line(label, *filled, result=result)

    def _step(self, key: str, k: int, lines: list[Line]) -> Slide:
        backward, count = "back" in key, len(self.timeline)
        gates = " ".join(left[0] for _, left, _ in _GATES[self.kind] if left[0] not in "hc")
        times = [(j, self.time(j)) for j in self.shown]
        chart = charts.unrolled(times, k, gates or self.kind, self.kind == "lstm", backward)
        slide = self.slide(key, lines, Picture([Chart(chart)]), t=self.time(k), count=count)
        if k == (count - 1 if backward else 0):
            slide.text += self.tell.say("skipped", count=count) * (count > len(self.shown))
        slide.lit = [f"t{k}"]
        return slide

    def forward(self) -> list[Slide]:
        slides = []
        for k in self._own():
            rows = zip(_GATES[self.kind], self.timeline[k].values, strict=True)
            lines = [self._line(k, *row, value, result=row[1] == "h_@") for row, value in rows]
            slides.append(self._step("time step", k, lines))
        return slides

    def backward(self) -> list[tuple[Slide, str]]:
        slides = [(self._back_step(k), "") for k in reversed(self._own())]
        if self is not self.chain[0]:
            return [(slide, self.takes) for slide, _ in slides]
        fading = [(self._fading(), "")] if len(self.timeline) > 1 else []
        return [*slides, (self._shared(), self.takes), *fading]

    def _back_step(self, k: int) -> Slide:
        moment = self.timeline[k]
        lines = [self._line(k, "hidden state", "Dh", moment.dstate[0])]
        if self.kind == "lstm":
            later = r"\gamma_@ + Dh \odot o_@ \odot (1 - \tanh^2 c_@)"
            lines.append(self._line(k, "cell state", "Dc", later, moment.dstate[1]))
        rows = zip(_DELTAS[self.kind], moment.deltas, strict=True)
        deltas = [self._line(k, *row, delta) for row, delta in rows]
        lines += deltas[::-1] if self.kind == "gru" else deltas
        sent = r"(\delta^r, \delta^z, \delta^n \odot r_@) \, W_{hh} + Dh \odot z_@"
        sent = sent if self.kind == "gru" else r"\delta_@ \, W_{hh}"
        lines.append(self._line(k, "sent to h", sent, moment.dbefore[0], result=True))
        if self.kind == "lstm":
            carried = r"\gamma_<", r"Dc \odot f_@", moment.dbefore[1]
            lines.append(self._line(k, "sent to c", *carried, result=True))
        return self._step("lstm back" if self.kind == "lstm" else "time step back", k, lines)

    def _total(self, role: str) -> Array:
        return sum(layer.grad(role) for layer in self.chain)

    def _shared(self) -> Slide:
        """The weights' gradients, as sums over time."""
        delta = r"{\delta'_t}" if self.kind == "gru" else r"{\delta_t}"
        before = "t - 1" if self.order > 0 else "t+1"
        formulas = {
            "Whh": rf"\sum_t {delta}^\top h_{{{before}}}",
            "Wih": r"\sum_t {\delta_t}^\top x_t",
            "bih": r"\sum_t \delta_t",
            "bhh": rf"\sum_t {delta}",
        }
        roles, digits, picture = self.learns("Whh Wih bih bhh"), self.tell.digits, None
        lines = [self.line("", f"#d{r}", formulas[r], self._total(r)) for r in roles]
        if roles:  # The picture has its numbers.
            lines[0] = self.line("", f"#d{roles[0]}", formulas[roles[0]])
        if len(self.chain) > 1:  # Each call alone only adds to the sum, but this is all of it.
            lines = [line._replace(relation="=") for line in lines]
        if roles:
            parts = [moment.dweights[WEIGHTS.index(roles[0])] for moment in self.timeline]
            total = self._total(roles[0])
            scale = float(max(np.abs(part).max() for part in (*parts, total)))
            terms: list[Any] = [
                Map(rf"(t = {self.time(k)})", grid(parts[k], digits), parts[k], scale=scale)
                for k in self.shown
            ]
            terms[2:2] = [r"\cdots"] * (len(parts) > len(terms))
            whole = Map(self.tex(f"#d{roles[0]}"), grid(total, digits), total, scale=scale)
            picture = Picture([*added(terms), "=", whole])
        if self.learns("x") and len(self.chain) == 1:
            lines.append(self.line("operand in", "#dx", r"\delta_t \, W_{ih}", self.grad("x")))
        slide = self.slide("shared back", lines, picture, count=len(self.timeline))
        slide.text += self.tell.say("gru delta") * (self.kind == "gru")
        return slide

    def _fading(self) -> Slide:
        """The size of the state's gradient at each time."""
        order = sorted(range(len(self.timeline)), key=self.time)
        sizes = {
            state: np.array([_norm(self.timeline[k].dstate[i]) for k in order])
            for i, state in enumerate(self.states)
        }
        table = [["t", *(f"|∂{self.tell.loss.label}/∂{state}|" for state in sizes)]]
        picked = np.unique(np.linspace(0, len(order) - 1, 8).round().astype(int))
        table += [[str(t + 1), *(number(x[t], 3) for x in sizes.values())] for t in picked]
        chart = Chart(charts.fading(sizes, self.tell.loss.label, self.tell.say("time")), table)
        first, last = (_norm(self.timeline[k].dstate[0]) for k in (0, -1))
        return self.slide(
            "fading back", [], Picture([chart]), first=number(first, 3), last=number(last, 3)
        )

    def _names(self, prefix: str, roles: Any, after: str = "") -> str:
        return "[" + ", ".join(f"{{{prefix}{role}}}{after}" for role in roles) + "]"

    def _code(self, forward: str, backward: str) -> Code:
        gates = [by_hand.sigmoid] * (self.kind in ("gru", "lstm"))
        loops = by_hand.through_time, by_hand.back_through_time
        weights = f"{{weights}} = {self._names('', WEIGHTS)}\n"
        return Code(weights + forward, backward, [*gates, self.cell, self.cell_backward, *loops])

    def code(self) -> Code:
        names, last, sweep = self._names, self.states.upper(), self.arguments["sweep"]
        turned, first = "[::-1]" * (self.order < 0), names("", self.states, f"[{sweep}]")
        forward = (
            f"{{y}}, {names('', last)}, {{memory}} = "
            f"through_time({self.cell.__name__}, {{x}}{turned}, {first}, {{weights}})"
        )
        used = "y" in self.results
        dhs = f"{{dy}}{turned}" if used else f"[0] * {len(self['x'])}"
        backward = (
            f"{{dx}}, {names('d', self.states)}, {names('d', WEIGHTS)} = back_through_time(\n"
            f"    {self.cell_backward.__name__}, {dhs}, {names('d', last)}, "
            "{weights}, {memory}\n)"
        )
        if turned:
            forward += "\n{y} = {y}[::-1]" * used
            backward += "\n{dx} = {dx}[::-1]" * bool(self.learns("x"))
        for s in self.learns("h c"):  # The first state has a row for each sweep.
            row = f"np.eye({len(self[s])}, dtype=bool)[{sweep}]"
            backward += f"\n{{d{s}}} = np.multiply.outer({row}, {{d{s}}})"
        return self._code(forward, backward)


class Cell(Sweep):
    """One call of a cell. Calls that hand the state on are told as one sequence."""

    takes, gives = "kind x Wih Whh bih bhh projection h c", "H C"
    letters: ClassVar = {"x": "x", "h": "h0", "c": "c0", "H": "h", "C": "c"}

    def follow(self, earlier: dict[Value, Layer]) -> None:
        before = earlier.get(self.tensors["h"])
        same = isinstance(before, Cell) and before.tensors["Whh"] is self.tensors["Whh"]
        if isinstance(before, Cell) and same and before is before.chain[-1]:
            self.chain = before.chain
            self.chain.append(self)

    def repeats(self, value: Value) -> bool:
        return self is not self.chain[0] and any(self.tensors.get(w) is value for w in WEIGHTS)

    def _sequence(self) -> tuple[Array, list[Array]]:
        return [self["x"]], [self[s] for s in self.states]

    def code(self) -> Code:
        names, last = self._names, self.states.upper()
        return self._code(
            f"_, {names('', last)}, {{memory}} = "
            f"through_time({self.cell.__name__}, [{{x}}], {names('', self.states)}, {{weights}})",
            f"[{{dx}}], {names('d', self.states)}, {names('d', WEIGHTS)} = back_through_time(\n"
            f"    {self.cell_backward.__name__}, [0], {names('d', last)}, "
            "{weights}, {memory}\n)",
        )


def _norm(x: Array) -> float:
    return float(np.linalg.norm(np.ravel(x).astype(float)))
