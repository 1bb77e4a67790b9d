"""Running a recorded graph again, on a whole stack of inputs at once.

A check needs two forward passes for each entry. A replay skips the ops that the entry does not
reach, and by `vmap`'s batching rules it pays Python's overhead once for the stack. It is used only
where it has been seen to agree with the function itself.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.graph import Node
from ..ops import Array
from ..ops.op import BUILT_IN
from ..ops.operands import copies
from ..transforms.batch_tracer import Batch, BatchTracer


def each(function: Callable[[Any], Array], points: Any, size: int) -> Array:
    """A row of `size` outputs for each point. It is NaN where the function refuses the point."""
    rows = np.full((len(points), size), np.nan)
    for row, point in zip(rows, points, strict=True):
        try:
            out = np.ravel(function(point))
        except ValueError, ArithmeticError:
            continue
        if out.size == size:
            row[:] = out
    return rows


def forward_stacks(node: Node, inputs: Sequence[Array], stacks: dict[int, Array]) -> Array:
    """A node's op on `inputs`, of which those in `stacks` are replaced by each row in turn."""
    if node.op in BUILT_IN:
        batch = Batch()
        tracers = [
            BatchTracer(stacks[i], batch) if i in stacks else x for i, x in enumerate(inputs)
        ]
        with suppress(ValueError, ArithmeticError):  # One row may lie outside the op's domain.
            return node.op(*tracers, **node.settings).rows

    def forward(row: int) -> Array:
        arrays = [stacks[i][row, ...] if i in stacks else x for i, x in enumerate(inputs)]
        return node.op.forward(*copies(arrays), **node.settings)

    count = len(next(iter(stacks.values())))
    return each(forward, range(count), node.out.size).reshape(count, *node.out.shape)


def replay(nodes: Sequence[Node], leaves: dict[Any, Array], wanted: set[Any]) -> dict[Any, Array]:
    """The stack of values that each wanted source takes, if it depends on the leaves' stacks."""
    last_use = {source: node for node in nodes for source in node.sources}
    values = dict(leaves)
    for node in nodes:
        stacks = {i: values[source] for i, source in enumerate(node.sources) if source in values}
        if stacks:
            values[node] = forward_stacks(node, node.inputs, stacks)
            for source in node.sources:
                if last_use[source] is node and source not in wanted:
                    values.pop(source, None)
    return values
