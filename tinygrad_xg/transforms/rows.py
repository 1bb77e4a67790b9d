"""The rows of a Jacobian: one backward pass for each entry of the output."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Tensor, using, wrap
from ..core.graph import Node, history
from ..ops import Array
from .point import pull_back
from .repeating import batch_size, in_batches, one_by_one


def jacobian_blocks(
    outputs: Sequence[Tensor], variables: Sequence[Tensor], graph: bool
) -> list[list[Tensor]]:
    """For each output and each variable, a block of shape `(*output.shape, *variable.shape)`."""
    concatenate: Any = np.concatenate
    with using(recording=True):
        flat = concatenate([y.ravel() for y in outputs])
    with using(recording=graph):
        columns, edges = _rows(flat, variables, graph), np.cumsum([0, *(y.size for y in outputs)])
        return [
            [column[start:stop].reshape(y.shape + column.shape[1:]) for column in columns]
            for y, start, stop in zip(outputs, edges, edges[1:], strict=False)
        ]


def _rows(y: Tensor, variables: Sequence[Tensor], graph: bool) -> list[Tensor]:
    nodes, rows = _between(variables, y), np.arange(len(y))
    if not nodes or not len(y):
        return [wrap(np.zeros((len(y), *x.shape), x.dtype)) for x in variables]

    def one_row(i: Array) -> list[Tensor]:
        return pull_back([y], variables, [rows == i], graph)

    hooked = any(node.hooks for node in nodes) or any(x.hooks for x in variables)
    height = batch_size([node.out.size for node in nodes], variables)
    batched = not (graph or hooked) and in_batches(one_row, height, rows)
    return batched or one_by_one(one_row, rows)


def _between(variables: Sequence[Tensor], y: Tensor) -> list[Node]:
    """The nodes on the way from the variables to `y`, in the order in which they ran."""
    reached, nodes = {x.source for x in variables}, []
    for node in history([y.source]):
        if not reached.isdisjoint(node.sources):
            reached.add(node)
            nodes.append(node)
    return nodes
