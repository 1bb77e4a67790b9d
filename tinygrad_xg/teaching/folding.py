"""Fitting a large graph into few boxes: by module first, and then by runs of ops."""

import collections
import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

from ..nn import Parameter
from .values import Value


@dataclass(eq=False)
class Box:
    """One node of the drawing. It shows the last of its values."""

    values: list[Value]
    title: str = ""  # of the module or modules that are folded into it


def boxes_for(values: list[Value], limit: int) -> list[Box]:
    """At most about `limit` boxes. Each holds ops that ran in a row, so they form no cycle."""
    if len(values) <= limit:
        return [Box([value]) for value in values]
    computed = [value for value in values if value.node]
    paths = _module_paths(computed)
    # The data stays in sight, and so do shared weights. The rest goes into the box that uses it.
    apart = [v for v in values if not v.node and not isinstance(v.source, Parameter)]
    apart = [v for v in apart if not re.fullmatch(r"c\d+", v.name)][: limit // 8]
    uses = collections.Counter(x for v in computed for x in v.operands if isinstance(x, Value))
    shared = [v for v in values if isinstance(v.source, Parameter) and uses[v] > 1]
    apart += shared if len(shared) <= limit // 8 else []
    room = max(limit - len(apart), 1)

    boxes = [Box([value]) for value in computed]
    for depth in range(max(len(value.node.modules) for value in computed), 0, -1):
        folded = _by_module(computed, depth, paths)
        if max(len(box.values) for box in folded) > 0.75 * len(computed):
            break  # One box for nearly the whole graph would show nothing.
        boxes = folded
        if len(boxes) <= room:
            break
    if len(boxes) > room:
        run = math.ceil(len(boxes) / min(room, 20))
        boxes = [_joined(boxes[i : i + run]) for i in range(0, len(boxes), run)]

    placed = {*apart, *computed}
    for box in boxes:
        inputs = (x for value in box.values for x in value.operands if isinstance(x, Value))
        leaves = [x for x in dict.fromkeys(inputs) if x not in placed]
        placed.update(leaves)
        box.values[:0] = leaves
    return [Box([value]) for value in apart] + boxes


def _module_paths(computed: list[Value]) -> dict[int, str]:
    outermost = {id(m): m for value in computed for m in value.node.modules[:1]}
    return {id(m): path for root in outermost.values() for path, m in root.named_modules()}


def _by_module(computed: list[Value], depth: int, paths: dict[int, str]) -> list[Box]:
    def owner(value: Value) -> Any:
        modules = value.node.modules
        return id(modules[depth - 1] if len(modules) >= depth else value)

    boxes = []
    for key, run in itertools.groupby(computed, owner):
        box = Box(list(run))
        for module in box.values[0].node.modules[depth - 1 : depth]:
            kind = type(module).__name__
            box.title = f"{paths[key]}: {kind}" if paths.get(key) else kind
        boxes.append(box)
    return boxes


def _joined(boxes: list[Box]) -> Box:
    titles = [box.title or box.values[-1].label for box in (boxes[0], boxes[-1])]
    values = [value for box in boxes for value in box.values]
    return Box(values, " … ".join(titles)) if len(boxes) > 1 else boxes[0]
