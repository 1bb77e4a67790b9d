"""A graph as boxes and edges, each with an id by which a slide can light it."""

import itertools
from typing import Any

from .digits import number, shape_text, summary
from .drawing import LIGHT, MONO, Drawing, blank, font, table
from .folding import Box, boxes_for
from .values import Value
from .words import Words


class GraphDrawing:
    """A box for each tensor, or for several if there are too many."""

    def __init__(self, values: list[Value], say: Words, digits: int, max_nodes: int) -> None:
        self.values, self.say, self.digits = values, say, digits
        self.boxes = boxes_for(values, max_nodes)
        self.is_folded = len(self.boxes) < len(values)
        self.ids = {value: f"n{i}" for i, box in enumerate(self.boxes) for value in box.values}
        #: The values whose numbers are in the boxes.
        self.shown = {box.values[-1] for box in self.boxes}
        layers = dict.fromkeys(x.layer for x in values if x.layer and not self.is_folded)
        #: A layer with several results or time steps is drawn by itself, before its results.
        self.hubs = {
            layer: f"layer{i}"
            for i, layer in enumerate(layers)
            if len(layer.outputs) > 1 or layer.cells()
        }

    @property
    def legend(self) -> dict[str, str]:
        """What each colour means."""
        roles = {_role(box) for box in self.boxes} | ({"folded"} if self.hubs else set())
        return {role: self.say(role) for role in LIGHT if role in roles}

    def edge(self, value: Value, position: int) -> str:
        """Both uses in h * h have an edge of their own, unless the graph is folded."""
        ends = f"{self.ids[value.operands[position]]}-{self.hubs.get(value.layer, self.ids[value])}"
        return ends if self.is_folded else f"{ends}-{position}"

    def draw(self, direction: str) -> Drawing:
        """The drawing, which runs in this direction."""
        drawing = blank(rankdir=direction, nodesep="0.25", ranksep="0.5", compound="true")
        drawing.node_attr.update(shape="box", style="rounded,filled", margin="0.14,0.06")
        for box in self.boxes:
            id = self.ids[box.values[-1]]
            # Graphviz keeps the edges within a group straight, so the ops form a spine.
            layout = {"group": "ops"} if box.values[-1].node else {}
            layout |= {"ordering": "in"} if _has_weights(box.values[-1]) else {}
            drawing.node(id, self._label(box), id=id, fillcolor=LIGHT[_role(box)], **layout)
        hubs = {layer: self._hub(drawing, layer, id) for layer, id in self.hubs.items()}
        edges: dict[str, Any] = {}
        for value in self.values:
            end, cluster = hubs.get(value.layer, (self.ids[value], None))
            for position in (1, 0, 2) if _has_weights(value) else range(len(value.operands)):
                x = value.operands[position]
                if not isinstance(x, Value) or self.ids[x] == end:
                    continue
                # In one row, a recurrent layer's many inputs would be too wide for a screen.
                rows = 1 + position % 3 * (len(value.operands) > 4 and not x.node)
                style = {"lhead": cluster, "minlen": str(rows) if value.layer in hubs else None}
                if not (value.layer in hubs and value.layer.repeats(x)):
                    edges[self.edge(value, position)] = self.ids[x], end, style
            if value.layer in hubs:
                edges[f"to-{self.ids[value]}"] = end, self.ids[value], {"ltail": cluster}
        for id, (start, end, style) in edges.items():
            drawing.edge(start, end, id=id, **style)
        return drawing

    def _hub(self, drawing: Drawing, layer: Any, id: str) -> tuple[str, str | None]:
        """Draw a layer, unrolled if it has time steps. Gives the node and frame for its edges."""
        title, cells = f"<b>{font(layer.title(self.say), size=16)}</b>", layer.cells()
        style = {"fillcolor": LIGHT["folded"]}
        if len(cells) < 2:
            note = "".join(font(f"  {label}") for _, label in cells)
            if any(map(layer.repeats, layer.inputs)):
                note += font(f"  {self.say('same weights')}", "faint", 13)
            drawing.node(id, f"<{title}{note}>", id=id, group="ops", **style)
            return id, None
        with drawing.subgraph(name=f"cluster_{id}") as frame:
            frame.attr(label=f"<{title}>", labeljust="l", style="rounded", color=LIGHT["wire"])
            with frame.subgraph() as row:
                row.attr(rank="same")
                for cell, label in cells:
                    row.node(id + cell, f"<{font(label)}>", id=id + cell, **style)
            for (a, _), (b, _) in itertools.pairwise(cells):
                frame.edge(
                    id + a, id + b, style="solid" if int(b[1:]) == int(a[1:]) + 1 else "dotted"
                )
        return id + cells[len(cells) // 2][0], f"cluster_{id}"

    def _label(self, box: Box) -> str:
        value, say = box.values[-1], self.say
        name, notes = value.label, [value.name] * (value.name != value.symbol)
        above, heading = [], f"<b>{font(name, size=16)}</b>"
        if _role(box) == "folded":
            ops = {op for x in box.values if x.node for op in (x.layer.ops if x.layer else [x])}
            weights = [x for x in box.values if x.role == "parameter"]
            size = sum(x.array.size for x in weights)
            title = f"<b>{font(box.title or value.node.op.name, size=16)}</b>"
            above = [title, font(say("ops", ops=len(ops), parameters=size), "faint", 13)]
            above += [font(_listed(weights), "faint", 13)] * bool(weights)
            heading = font(f"→ {name}")
        elif value.layer and value.layer not in self.hubs:
            heading += font(f" = {value.layer.title(say)}({_listed(value.operands)})")
        elif value.node and not value.layer:
            heading += font(f" = {value.node.op.name}({_listed(value.inputs)})")
        rows = [f'<td colspan="2">{text}</td>' for text in (*above, heading)]
        if note := "  ".join([*notes, shape_text(value.array)]).strip():
            rows[-1] = f'<td colspan="2">{heading}{font(f"   {note}", "faint", 13)}</td>'
        for kind, array in (("value", value.array), ("grad", value.grad)):
            for i, text in enumerate([] if array is None else summary(array, self.digits)):
                rows.append(
                    f'<td align="right">{font("" if i else say(kind) + " ", "faint", 13)}</td>'
                    f'<td align="left">{font(text, kind, 14, MONO)}</td>'
                )
        return table(rows)


def _listed(operands: list[Any]) -> str:
    names = [x.label if isinstance(x, Value) else number(x, 4) for x in operands]
    return ", ".join(names if len(names) <= 3 else [*names[:2], "…"])


def _has_weights(value: Value) -> bool:
    """A layer has its weights drawn on one side of its input, and its bias on the other."""
    return len(value.operands) == 3 and bool(value.layer or value.node.op.name == "linear")


def _role(box: Box) -> str:
    return "folded" if len(box.values) > 1 else box.values[0].role
