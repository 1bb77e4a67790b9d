"""Running a recorded graph again, on a whole stack of inputs at once.

A check needs two forward passes for each entry. A replay skips the ops that the entry does not
reach, and pays Python's overhead once for the stack. It is used only where it has been seen to
agree with the function itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..core.graph import Node
from ..core.tensor import BUILT_IN
from ..ops import Array
from ..ops.operands import copies

_ENTRYWISE = {
    "sigmoid", "relu", "softplus", "root", "power", "clip", "where", "astype",
    "binary_cross_entropy", "erf", "logaddexp",
}  # fmt: skip
_ALONG_AXES = {"sum", "mean", "max", "min", "prod", "logsumexp", "softmax", "log_softmax"}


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
    count = len(next(iter(stacks.values())))
    out = _all_at_once(node, inputs, stacks) if node.op in BUILT_IN else None
    if out is None:

        def forward(row: int) -> Array:
            arrays = [stacks[i][row, ...] if i in stacks else x for i, x in enumerate(inputs)]
            given = arrays if node.op in BUILT_IN else copies(arrays)
            return node.op.forward(*given, **node.settings)

        out = each(forward, range(count), node.out.size)
    return out.reshape(count, *node.out.shape)


def _all_at_once(node: Node, inputs: Sequence[Array], stacks: dict[int, Array]) -> Array:
    """The outputs from one call, in any shape, or None if the op has no such short cut."""
    op, name, ndim = node.op, node.op.name, node.out.ndim

    def lined_up() -> list[Array]:
        """The inputs, with the stacks' own axis in front of all those that broadcast."""
        padded = {i: x[:, *[None] * (ndim + 1 - x.ndim)] for i, x in stacks.items()}
        return [padded.get(i, x) for i, x in enumerate(inputs)]

    if name == "matmul":
        return np.matmul(*lined_up()) if min(x.ndim for x in inputs) >= 2 else None
    if name in _ENTRYWISE or isinstance(op.forward, np.ufunc):
        return op.forward(*lined_up(), **node.settings)
    if name == "linear" and ndim >= 2 and inputs[1].ndim == 2:
        x, weight, *bias = lined_up()
        return sum(bias, x @ weight.mT)
    if name in _ALONG_AXES and inputs[0].ndim:
        axis = node.settings.get("axis", -1 if name.endswith("softmax") else None)
        rank = inputs[0].ndim
        axes = normalize_axis_tuple(range(rank) if axis is None else axis, rank)
        return op.forward(stacks[0], axis=tuple(i + 1 for i in axes))
    if name == "cross_entropy" and stacks.keys() == {0}:
        axis = node.settings.get("axis") or tuple(range(1, stacks[0].ndim))
        return op.forward(stacks[0], *inputs[1:], axis=axis)
    if name == "mean_squared_error":
        errors = np.subtract(*[stacks.get(i, x) for i, x in enumerate(inputs)])
        return np.square(errors).mean(axis=tuple(range(1, errors.ndim)))
    if name == "transpose":
        return stacks[0].transpose(0, *[i + 1 for i in node.settings["axes"]])
    if name == "index" and len(inputs) == 1:
        return stacks[0][:, *node.settings["key"]]
    return stacks[0] if name == "reshape" else None


def replay(nodes: Sequence[Node], leaf: Any, stack: Array, wanted: set[Any]) -> dict[Any, Array]:
    """The stack of values that each wanted source takes, if it depends on `leaf`."""
    last_use = {source: node for node in nodes for source in node.sources}
    values = {leaf: stack}
    for node in nodes:
        stacks = {i: values[source] for i, source in enumerate(node.sources) if source in values}
        if stacks:
            values[node] = forward_stacks(node, node.inputs, stacks)
            for source in node.sources:
                if last_use[source] is node and source not in wanted:
                    values.pop(source, None)
    return values
