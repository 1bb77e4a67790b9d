"""Any graph, told op by op: a box for each tensor, and a slide for each op and each step."""

from functools import cached_property
from typing import Any

from .definitions import NotNumPyError
from .digits import number, shape_text, summary
from .drawing import LIGHT, MONO, Drawing, blank, font, table
from .equations import Equations, partial, symbol
from .folding import Box, boxes_for
from .record import Step
from .slides import Slide, line
from .source import Writer
from .values import Value
from .words import Words

#: With more steps than this, only those that join two boxes get a slide.
ALL_STEPS = 400
#: How many tensors the first and the last slide list.
LISTED = 16


class GraphView:
    """The slides and the drawing of a recorded pass."""

    def __init__(
        self, values: list[Value], steps: list[Step], say: Words, digits: int, max_nodes: int
    ) -> None:
        self.values, self.steps, self.say, self.digits = values, steps, say, digits
        self.loss = values[-1]
        self.title = say("title", loss=self.loss.label)
        # An upstream gradient that was given is that of some loss further on.
        beyond = "L′" if any(value.symbol == "L" for value in values) else "L"
        self.top = self.loss if self.loss.starts_from_one else Value(1, "loss", symbol=beyond)
        self.equations, self.writer = Equations(self.top, say, digits), Writer(values, say)
        self.boxes = boxes_for(values, max_nodes)
        self.ids = {value: f"n{i}" for i, box in enumerate(self.boxes) for value in box.values}
        self.shown = {box.values[-1] for box in self.boxes}

    @property
    def legend(self) -> dict[str, str]:
        """What each colour in the drawing means."""
        roles = {_role(box) for box in self.boxes}
        return {role: self.say(role) for role in LIGHT if role in roles}

    # The drawing

    def graph(self, direction: str = "TB") -> Drawing:
        """A box for each tensor, and an edge for each use of one."""
        drawing = blank(rankdir=direction, nodesep="0.25", ranksep="0.5")
        drawing.node_attr.update(shape="box", style="rounded,filled", margin="0.14,0.06")
        for box in self.boxes:
            id = self.ids[box.values[-1]]
            # Graphviz keeps the edges within a group straight, so the ops form a spine.
            layout = {"group": "ops"} if box.values[-1].node else {}
            layout |= {"ordering": "in"} if _is_dense(box.values[-1]) else {}
            drawing.node(id, self._label(box), id=id, fillcolor=LIGHT[_role(box)], **layout)
        edges = {
            self._edge(value, position): (self.ids[x], self.ids[value])
            for value in self.values
            for position in ((1, 0, 2) if _is_dense(value) else range(len(value.inputs)))
            if isinstance(x := value.inputs[position], Value) and self.ids[x] != self.ids[value]
        }
        for id, ends in edges.items():
            drawing.edge(*ends, id=id)
        return drawing

    def _edge(self, value: Value, position: int) -> str:
        """Both uses in h * h have an edge of their own, unless the graph is folded."""
        ends = f"{self.ids[value.inputs[position]]}-{self.ids[value]}"
        return f"{ends}-{position}" if len(self.boxes) == len(self.values) else ends

    def _label(self, box: Box) -> str:
        value, say = box.values[-1], self.say
        name, notes = value.label, [value.name] * (value.name != value.symbol)
        above, heading = [], f"<b>{font(name, size=16)}</b>"
        if _role(box) == "folded":
            ops = sum(x.node is not None for x in box.values)
            size = sum(x.array.size for x in box.values if x.role == "parameter")
            title = f"<b>{font(box.title or value.node.op.name, size=16)}</b>"
            above = [title, font(say("ops", ops=ops, parameters=size), "faint", 12)]
            heading = font(f"→ {name}")
        elif value.node:
            names = [x.label if isinstance(x, Value) else number(x, 4) for x in value.inputs]
            operands = ", ".join(names if len(names) <= 3 else [*names[:2], "…"])
            heading += font(f" = {value.node.op.name}({operands})")
        if note := "  ".join([*notes, shape_text(value.array)]).strip():
            heading += font(f"   {note}", "faint", 12)
        rows = [f'<td colspan="2">{text}</td>' for text in (*above, heading)]
        for kind, array in (("value", value.array), ("grad", value.grad)):
            for i, text in enumerate([] if array is None else summary(array, self.digits)):
                rows.append(
                    f'<td align="right">{font("" if i else say(kind) + " ", "faint", 11)}</td>'
                    f'<td align="left">{font(text, kind, 14, MONO)}</td>'
                )
        return table(rows)

    # The slides

    @cached_property
    def slides(self) -> list[Slide]:
        """The inputs, each op, the start of the backward pass, each step, and the gradients."""
        computed, steps = [value for value in self.values if value.node], self.steps
        first = self._listing("forward", "inputs", [v for v in self.values if not v.node])
        first.known = [self.ids[value] for value in self.shown if not value.node]
        first.known.sort()
        if len(steps) > ALL_STEPS and len(self.boxes) < len(self.values):
            computed = [value for value in computed if value in self.shown]
            crossing = {
                self._edge(step.output, step.position): step
                for step in steps
                if self.ids[step.output] != self.ids[step.input]
            }
            kept = set(crossing.values())
            steps = [step for step in steps if step in kept]
            first.text += self.say("abridged")
        leaves = [value for value in self.values if not value.node and value.grad is not None]
        last = self._listing("backward", "gradients", leaves)
        last.reached = {self.ids[v]: [] for v in self.values if v in self.shown}
        return [first, *map(self._forward, computed), self._seed(), *map(self.tell, steps), last]

    def _listing(self, phase: str, topic: str, values: list[Value]) -> Slide:
        say, numbers = self.say, self.equations.numbers
        lines = [
            line(_named(say(v.role), v), symbol(v), numbers(v.array))
            if phase == "forward"
            else line(
                _named(say("gradient"), v), partial(self.top, v), numbers(v.grad), result=True
            )
            for v in values[:LISTED]
        ]
        text = say(f"{topic} text", loss=self.loss.label)
        text += say("more", count=len(values) - LISTED) * (len(values) > LISTED)
        lit = list(dict.fromkeys(self.ids[value] for value in values))
        return Slide(phase, say(topic), text, lines, lit=lit)

    def _code(self, write: Any, subject: Any) -> str:
        try:
            code = write(subject)
        except NotNumPyError:  # The slide does without. `source()` says why.
            return ""
        return code if len(code) <= 400 else ""

    def _forward(self, value: Value) -> Slide:
        slide = self.equations.forward(value)
        slide.code = self._code(self.writer.forward, value)
        tensors = [i for i, x in enumerate(value.inputs) if isinstance(x, Value)]
        slide.lit = [self.ids[value], *(self._edge(value, i) for i in tensors)]
        slide.known = [self.ids[value]] * (value in self.shown)
        return slide

    def _seed(self) -> Slide:
        say, loss, id = self.say, self.loss, self.ids[self.loss]
        usual, start = loss is self.top, partial(self.top, loss)
        lines = [line(say("gradient"), start, self.equations.numbers(loss.grad), result=True)]
        text = say("seed text" if usual else "given seed text", loss=loss.label)
        slide = Slide("backward", say("seed", loss=loss.label), text, lines)
        slide.code, slide.lit, slide.reached = self._code(self.writer.seed, loss), [id], {id: []}
        return slide

    def tell(self, step: Step) -> Slide:
        """The slide for one step."""
        slide = self.equations.backward(step)
        slide.code = self._code(self.writer.backward, step)
        id = self.ids[step.input]
        slide.lit = [id, self.ids[step.output], self._edge(step.output, step.position)]
        if step.input in self.shown:
            slide.reached[id] = [] if step.use == step.uses else summary(step.total, self.digits)
        return slide


def _is_dense(value: Value) -> bool:
    """A layer has its weights drawn on one side of its input, and its bias on the other."""
    return len(value.inputs) == 3 and value.node.op.name == "linear"


def _role(box: Box) -> str:
    return "folded" if len(box.values) > 1 else box.values[0].role


def _named(label: str, value: Value) -> str:
    """A layer's W1 is labelled with the name that the model has for it."""
    return value.name if value.name != value.symbol else label
