"""Any graph, told as slides: one for each op and each step, and a few for each built-in layer."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from .definitions import NotNumPyError
from .digits import summary
from .drawing import Drawing
from .equations import Equations, partial, symbol
from .graph_drawing import GraphDrawing
from .layers.grouping import by_layer
from .record import Step
from .slides import Slide, line
from .source import Writer, has_code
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
        self.say, self.digits, self.loss = say, digits, values[-1]
        self.title = say("title", loss=self.loss.label)
        # An upstream gradient that was given is that of some loss further on.
        beyond = "L′" if any(value.symbol == "L" for value in values) else "L"
        self.top = self.loss if self.loss.starts_from_one else Value(1, "loss", symbol=beyond)
        self.equations, self.writer = Equations(self.top, say, digits), Writer(values, say)
        self.values, self.steps = by_layer(values, steps)
        self.drawing = GraphDrawing(self.values, say, digits, max_nodes)
        self.ids, self.shown, self.legend = (
            self.drawing.ids,
            self.drawing.shown,
            self.drawing.legend,
        )

        self.opened, room = set(), ALL_STEPS
        for layer in sorted({x.layer: 0 for x in values if x.layer}, key=lambda x: len(x.steps)):
            layer.tell, room = self.equations, room - len(layer.steps)
            if room >= 0:
                self.opened.add(layer)

    def graph(self, direction: str = "TB") -> Drawing:
        """A box for each tensor, and an edge for each use of one."""
        return self.drawing.draw(direction)

    @cached_property
    def slides(self) -> list[Slide]:
        """The inputs, the forward pass, the start of the backward pass, its steps, and its end."""
        computed, steps = [value for value in self.values if value.node], self.steps
        first = self._listing("forward", "inputs", [v for v in self.values if not v.node])
        first.known = sorted(self.ids[value] for value in self.shown if not value.node)
        if len(steps) > ALL_STEPS and self.drawing.is_folded:
            computed = [value for value in computed if value in self.shown or value.layer]
            crossing = {
                (self.ids[step.output], self.ids[step.input]): step
                for step in steps
                if self.ids[step.output] != self.ids[step.input]
            }
            kept = set(crossing.values())
            steps = [step for step in steps if step in kept or step.output.layer]
            first.text += self.say("abridged")
        leaves = [value for value in self.values if not value.node and value.grad is not None]
        last = self._listing("backward", "gradients", leaves)
        last.reached = {self.ids[v]: [] for v in self.values if v in self.shown}

        slides = [first]
        for value in computed:
            if not value.layer:
                slides.append(self._computes(self._forward(value), [value]))
            elif value is value.layer.outputs[0]:
                slides += self._layer_forward(value.layer, slides[-1])
        slides.append(self._seed())
        for layer, run in itertools.groupby(steps, lambda step: step.output.layer):
            if layer:
                slides += self._layer_backward(layer, list(run), slides[-1])
            else:
                slides += [self._sends(self.tell(step), [step]) for step in run]
        return [*slides, last]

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
        return Slide(phase, say(topic), text, lines, lit=lit, muted=self._muted(values))

    def _code(self, write: Any, subject: Any) -> str:
        try:
            code = write(subject)
        except NotNumPyError:  # The slide does without. `source()` says why.
            return ""
        return code if len(code) <= 400 else ""

    # Ops

    def _forward(self, value: Value) -> Slide:
        slide = self.equations.forward(value)
        slide.code = self._code(self.writer.forward, value)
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
        """The slide for one step of one op."""
        slide = self.equations.backward(step)
        slide.code = self._code(self.writer.backward, step)
        return slide

    # Layers. A cell in the middle of a long sequence has no slides, so the last takes its cues.

    def _layer_forward(self, layer: Any, previous: Slide) -> list[Slide]:
        slides = layer.forward()
        for slide in slides:
            slide.lit = self._cells(layer, slide)
            self._computes(slide, layer.outputs)
            if slide is not slides[-1]:
                slide.known = []
        if not slides:
            previous.known += [self.ids[y] for y in layer.outputs if y in self.shown]
            return []
        if layer in self.opened:
            slides[0].inside = lambda: [*map(self._forward, layer.ops)]
        if has_code(layer) and layer.shows_sums:
            slides[0].code = self._code(self.writer.layer_forward, layer)
        elif len(layer.ops) == 1:
            slides[0].code = self._code(self.writer.forward, layer.ops[0])
        return slides

    def _layer_backward(self, layer: Any, steps: list[Step], previous: Slide) -> Iterator[Slide]:
        told = layer.backward()
        if not told:
            previous.reached |= self._reached(steps)
        for slide, roles in told:
            inputs = [layer.tensors.get(role) for role in roles.split()]
            own = [step for step in steps if step.input in inputs]
            if layer.shows_sums:
                slide.lines += [line for step in own for line in self.equations.sums(step)]
                if len(layer.ops) == 1:
                    ops = (step for step in layer.steps if step.input in inputs)
                    slide.code = "\n".join(self._code(self.writer.backward, step) for step in ops)
                if has_code(layer) and slide is told[-1][0]:
                    slide.code = self._code(lambda x: self.writer.layer_backward(x, steps), layer)
            if layer in self.opened and slide is told[0][0]:
                slide.inside = lambda: [*map(self.tell, layer.steps)]
            cells = self._cells(layer, slide)
            self._sends(slide, own).lit[:0] = cells  # The page keeps the first in sight.
            yield slide

    # What happens in the drawing

    def _cells(self, layer: Any, slide: Slide) -> list[str]:
        """The time steps that a slide is about, or else its whole layer."""
        if layer not in self.drawing.hubs:
            return [self.ids[y] for y in layer.outputs]
        hub, cells = self.drawing.hubs[layer], [cell for cell, _ in layer.cells()]
        return [hub + cell for cell in slide.lit or cells] if len(cells) > 1 else [hub]

    def _muted(self, values: list[Value]) -> list[str]:
        return [self.ids[value] for value in values if value not in self.shown]

    def _computes(self, slide: Slide, values: list[Value]) -> Slide:
        tensors = [i for i, x in enumerate(values[0].operands) if isinstance(x, Value)]
        slide.lit += [self.ids[value] for value in values]
        slide.lit += [self.drawing.edge(values[0], i) for i in tensors]
        slide.known = [self.ids[value] for value in values if value in self.shown]
        slide.muted = [id for id in self._muted(values) if id not in slide.known]
        return slide

    def _reached(self, steps: list[Step]) -> dict[str, list[str]]:
        return {
            self.ids[step.input]: [] if step.use == step.uses else summary(step.total, self.digits)
            for step in steps
            if step.input in self.shown
        }

    def _sends(self, slide: Slide, steps: list[Step]) -> Slide:
        slide.lit = [self.ids[step.input] for step in steps]
        for step in steps:
            layer = step.output.layer
            position = layer.inputs.index(step.input) if layer else step.position
            slide.lit += [self.ids[step.output], self.drawing.edge(step.output, position)]
        slide.reached = self._reached(steps)
        slide.muted = [
            id for id in self._muted([s.input for s in steps]) if id not in slide.reached
        ]
        return slide


def _named(label: str, value: Value) -> str:
    """A layer's W1 is labelled with the name that the model has for it."""
    return value.name if value.name != value.symbol else label
