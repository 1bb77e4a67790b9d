"""The network as the book's Fig 5.7 draws it: neurons in layers, with the inputs at the bottom."""

import itertools

import numpy as np

from ..ops import Array
from .digits import number
from .drawing import LIGHT, Drawing, blank, font, table
from .quantities import BookStep
from .words import Words

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
RADIUS, LAYERS_APART, NOTE = 34, 250, 16  # points. The last is the size of a label.


def indices(index: tuple[int, ...]) -> str:
    """An index as the book writes it: from 1, and with a comma only where that is needed."""
    return ("," if any(i >= 9 for i in index) else "").join(str(i + 1) for i in index)


def drawn(count: int) -> list[int | None]:
    """The neurons of a layer that are drawn. None stands for the dots between them."""
    return [*range(count)] if count <= 4 else [0, 1, None, count - 1]


def _label_spots(edges: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A place on each edge for its label, clear of the others. Too many edges get none."""
    if len(edges) > 6:
        return []
    heights = (0.5, 0.23, 0.77)
    start, end = np.array(edges).T
    along = np.array(list(itertools.product(heights, repeat=len(edges))))  # every way to choose
    x = start + along * (end - start)
    apart = np.abs(x[:, :, None] - x[:, None, :])
    clashes = (apart < 130) & (along[:, :, None] == along[:, None, :])
    others = start + along[:, :, None] * (end - start)  # where each edge passes a label's height
    covered = np.clip(75 - np.abs(others - x[:, :, None]), 0, None)
    best = np.argmin((1000 * clashes + covered).sum(axis=(1, 2)))
    return list(zip(x[best], RADIUS + along[best] * (LAYERS_APART - 2 * RADIUS), strict=True))


class BookDrawing:
    """The drawing, and `ids`: for each quantity, the nodes and edges that show it."""

    def __init__(self, step: BookStep, say: Words, digits: int) -> None:
        self.digits = digits
        self.arrays = {name: quantity.autograd for name, quantity in step.quantities.items()}
        self.arrays |= {"x": step.x, "y": step.y, **step.weights._asdict()}
        self.ids: dict[str, list[str]] = {name: [] for name in self.arrays}
        self.drawing: Drawing = blank(layout="neato", inputscale="72", outputorder="edgesfirst")
        self.drawing.node_attr.update(shape="plain", pin="true")

        counts = [len(self.arrays[name]) for name in ("x", "b", "yhat")]
        self.crowded = max(counts) > 2
        self.gap = 205 if self.crowded else 236
        self.places = [self._places(count) for count in counts]
        left = min(x for row in self.places for _, x in row) - (35 if self.crowded else 95)
        for level, layer in enumerate(("input layer", "hidden layer", "output layer")):
            # Each name lies clear of its layer's edges and notes, and adds little to the width.
            up = (-52, 50, 58)[level] if self.crowded else (0, 58, 0)[level]
            place = (left, level * LAYERS_APART + up)
            self._node(f"layer{level}", f"<{font(say(layer), 'faint', NOTE)}>", place)
        self._neurons(0, "x", "x", "constant")
        self._neurons(1, "b", "b", "computed")
        self._neurons(2, "yhat", "ŷ", "computed")
        self._beside(1, ("alpha", "α"), ("gamma", "γ"), ("e", "e"))
        self._beside(2, ("beta", "β"), ("theta", "θ"), ("g", "g"))
        self._weights(0, "v", "x", "b")
        self._weights(1, "w", "b", "yhat")
        self._error()

    def _places(self, count: int) -> list[tuple[int | None, float]]:
        neurons = drawn(count)
        widths = [
            0.92 if b is None else 0.36 if a is None else 1 for a, b in itertools.pairwise(neurons)
        ]
        offsets = [0, *itertools.accumulate(widths)]
        return [
            (i, (x - offsets[-1] / 2) * self.gap) for i, x in zip(neurons, offsets, strict=True)
        ]

    def _node(self, id: str, label: str, place: tuple[float, float], **attributes: str) -> None:
        self.drawing.node(id, label, id=id, pos=f"{place[0]:.0f},{place[1]:.0f}", **attributes)

    def _number(self, name: str, index: tuple[int, ...]) -> str:
        x: Array = self.arrays[name][index]
        return number(x, max(self.digits - 1, 1)).replace("-", "−")

    def _note(
        self, name: str, letter: str, index: tuple[int, ...], place: tuple[float, float], align: str
    ) -> None:
        """A small label, such as "γ₁ = 0.5", that starts, ends or is centred at a place."""
        colour = "grad" if name in ("g", "e") or name.startswith("delta") else "value"
        colour = "ink" if name in ("v", "gamma", "w", "theta", "y") else colour
        text = f"{letter}{indices(index).translate(_SUBSCRIPTS)} = {self._number(name, index)}"
        id = "-".join([name, *map(str, index)])
        self.ids[name].append(id)
        if align == "center":  # It lies on an edge, which it must hide.
            style = {"style": "filled", "fillcolor": LIGHT["paper"]}
            self._node(id, f"<{font(text, colour, NOTE)}>", place, **style)
        else:
            width = 126
            label = table([f'<td width="{width}" align="{align}">{font(text, colour, NOTE)}</td>'])
            self._node(id, label, (place[0] + (width if align == "left" else -width) / 2, place[1]))

    def _neurons(self, level: int, name: str, letter: str, role: str) -> None:
        for i, x in self.places[level]:
            place = (x, level * LAYERS_APART)
            if i is None:
                self._node(f"dots{level}", f"<{font('· · ·', 'ink', 20)}>", place)
                continue
            heading = font(letter + indices((i,)).translate(_SUBSCRIPTS), size=18)
            value = font(self._number(name, (i,)), "value", NOTE)
            label = table([f"<td><b>{heading}</b></td>", f"<td>{value}</td>"])
            style = {
                "shape": "circle",
                "style": "filled",
                "fixedsize": "shape",
                "width": f"{RADIUS / 36:.2f}",
            }
            self._node(f"{name}-{i}", label, place, fillcolor=LIGHT[role], **style)
            self.ids[name].append(f"{name}-{i}")

    def _beside(self, level: int, *notes: tuple[str, str]) -> None:
        """A neuron's input and threshold, and then what flows back to them."""
        notes += ((f"delta_{notes[1][0]}", f"Δ{notes[1][1]}"),)
        for i, x in self.places[level]:
            right = -40 if x < 0 and not self.crowded else 40  # Of a pair, each has its outer side.
            for (name, letter), up in zip(notes, (28, 9, -10, -29), strict=True):
                if i is not None:
                    place = (x + right, level * LAYERS_APART + up)
                    self._note(name, letter, (i,), place, "left" if right > 0 else "right")

    def _weights(self, level: int, name: str, below: str, above: str) -> None:
        lower, upper = (
            [(i, x) for i, x in row if i is not None] for row in self.places[level:][:2]
        )
        edges = {(i, j): (start, end) for i, start in lower for j, end in upper}
        self.ids[f"{name} edges"] = [f"edge-{name}-{i}-{j}" for i, j in edges]
        for (i, j), id in zip(edges, self.ids[f"{name} edges"], strict=True):
            # From top to bottom of the neurons, an edge stays clear of the notes beside them.
            self.drawing.edge(f"{below}-{i}:n", f"{above}-{j}:s", id=id, arrowhead="none")
        for index, (x, y) in zip(edges, _label_spots(list(edges.values())), strict=False):
            y += level * LAYERS_APART
            self._note(f"delta_{name}", f"Δ{name}", index, (x, y - 11), "center")
            self._note(name, name, index, (x, y + 11), "center")

    def _error(self) -> None:
        top = 2 * LAYERS_APART + 105
        heading = f"<b>{font('E', size=18)}</b>"
        label = table(
            [f"<td>{heading}</td>", f"<td>{font(self._number('E', ()), 'value', NOTE)}</td>"]
        )
        style = {"shape": "box", "style": "rounded,filled", "margin": "0.15,0.06"}
        self._node("E", label, (0, top), fillcolor=LIGHT["loss"], **style)
        self.ids["E"], self.ids["E edges"] = ["E"], []
        for j, x in self.places[2]:
            if j is not None:
                self.drawing.edge(f"yhat-{j}", "E", id=f"edge-E-{j}", style="dashed")
                self.ids["E edges"].append(f"edge-E-{j}")
                side, align = (-14, "right") if x < 0 else (14, "left")
                self._note("y", "y", (j,), (x + side, top - 56), align)
