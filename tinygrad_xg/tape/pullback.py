"""A whole backward pass as one instruction: from the arrays that a graph holds to its gradients.

Its head describes the graph. To run or trace it, the graph is built again from that description,
and handed to the core's own `propagate`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core import Tensor, using, wrap
from ..core.backward import propagate
from ..core.graph import Node, history
from ..ops import Array
from ..ops.op import BUILT_IN
from ..ops.operands import match_floats
from .instructions import frozen, run_composite
from .lazy import LazyArray
from .nodes import Call, FoldedNode, LazyNode, sources_of

#: The leaves are numbered -1, -2, ... and the nodes 0, 1, ... Each step of a description is
#: (an op or a composite's head, its frozen settings, the numbers of its sources, its outputs).


class Pullback(NamedTuple):
    head: tuple[Any, ...]
    settings: list[Any]
    operands: list[Any]
    nodes: list[Node]
    leaves: list[Any]


def describe(
    seeds: Sequence[tuple[Any, Array]], wanted: Any, retain_graph: bool, create_graph: bool
) -> Pullback | None:
    """The instruction for a backward pass. None if there is Python to run on the way."""
    nodes = history([source for source, _ in seeds], sources_of)
    numbers: dict[Any, int | None] = {None: None}
    leaves: list[Any] = []
    calls: dict[Call, int] = {}
    steps, settings = [], []
    operands = [seed for _, seed in seeds]
    for i, node in enumerate(nodes):
        numbers[node], kind = i, type(node)
        if node.hooks or node.retained or (wanted is not None and node in wanted):
            return None
        if kind is FoldedNode:
            call = node.call  # type: ignore[attr-defined]
            if call in calls:  # another result of a call that is described already
                steps.append((calls[call], node.position))  # type: ignore[attr-defined]
                continue
            calls[call], saved, sources = i, call.saved, call.sources
            step = [call.head, node.position]  # type: ignore[attr-defined]
            settings.append(call.settings)
        elif node.op not in BUILT_IN:
            return None
        else:
            if kind is LazyNode:
                saved, key = node.saved, node.key  # type: ignore[attr-defined]
            else:
                saved, key = _operands_of(node), frozen(node.settings)
            sources, step = node.sources, [node.op, key]
            settings.append(node.settings)
        if saved is None:
            return None
        for source in sources:
            if source not in numbers:
                if source.hooks or not (wanted is None or retain_graph or source in wanted):
                    return None
                numbers[source] = ~len(leaves)
                leaves.append(source)
            step.append(numbers[source])
        steps.append(tuple(step))
        operands += saved
    starts = tuple([numbers.get(source) for source, _ in seeds])
    if None in starts or not all(
        type(x) in (np.ndarray, LazyArray) for x in operands[: len(seeds)]
    ):
        return None
    if wanted is None:
        ends: Any = range(-1, ~len(leaves), -1)
    else:
        ends = tuple([~i for i, leaf in enumerate(leaves) if leaf in wanted])
        leaves = [leaves[~number] for number in ends]
    return Pullback(
        (run_pullback, starts, ends, create_graph, *steps), settings, operands, nodes, leaves
    )


def _operands_of(node: Node) -> list[Any] | None:
    """The arrays of a node that NumPy has computed. None if it is freed, or holds a tracer."""
    arrays = [x if type(x) is np.ndarray else (type(x), x) for x in (*node.inputs, node.out)]
    plain = all(type(x) is np.ndarray or x[0] in (float, int, bool) for x in arrays)
    return arrays if plain else None


def run_pullback(starts: Sequence[int], ends: Sequence[int], create_graph: bool, *rest: Any) -> Any:
    *steps, settings, operands = rest
    arrays, remaining = iter(operands[len(starts) :]), iter(settings)
    sources: dict[Any, Any] = defaultdict(lambda: wrap(np.empty(())), {None: None})
    results: dict[int, list[Any]] = {}
    with using(recording=True):
        for i, (what, detail, *numbers) in enumerate(steps):
            own = [sources[number] for number in numbers]
            inputs = [next(arrays) for _ in numbers]
            if type(what) is int:
                sources[i] = results[what][detail].node
            elif type(what) is tuple:
                results[i] = Call(what, next(remaining), None, own, None).again(inputs, own)
                sources[i] = results[i][detail].node
            else:
                if what.promotes:
                    match_floats(inputs)
                sources[i] = Node(what, own, inputs, next(remaining), next(arrays))
    results.clear()
    seeds = [(sources[n], seed) for n, seed in zip(starts, operands, strict=False)]
    return _gradients(seeds, [sources[n] for n in ends], create_graph)


def _gradients(seeds: Sequence[Any], leaves: Sequence[Any], create_graph: bool) -> list[Any]:
    with using(recording=create_graph):
        found = propagate(seeds, set(leaves), create_graph, create_graph)
        if create_graph:  # One gradient may have gone to several leaves.
            found = {leaf: gradient.clone() for leaf, gradient in found.items()}
    return [found.get(leaf) for leaf in leaves]


def as_call(seeds: Sequence[tuple[Any, Array]], leaves: Sequence[Any]) -> Call:
    """A pass with `create_graph`, as the call of a composite that can be differentiated in turn."""
    sources = [*(source for source, _ in seeds), *leaves]
    arrays = [*(seed for _, seed in seeds), *[seeds[0][1]] * len(leaves)]  # A leaf needs no values.
    head = (run_composite, _differentiable, 0, 0, len(seeds))
    return Call(head, ([len(seeds), *[Tensor] * len(sources)], {}), arrays, sources, None)


def _differentiable(count: int, *tensors: Tensor) -> tuple[Any, ...]:
    seeds = [(x.node, x.detach()) for x in tensors[:count]]
    return tuple(_gradients(seeds, [x.node for x in tensors[count:]], create_graph=True))
