"""The backward pass: the chain rule, applied to the graph from the last op to the first."""

import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ops import Array
from ..ops.indexing import SparseGradient, add_sparse
from ..ops.op import BUILT_IN
from ..ops.operands import call_on_copies
from ..ops.reductions import sum_to
from .graph import Node, history
from .hooks import run_hooks
from .mode import mode, using
from .tensor import Tensor, wrap


def propagate(
    seeds: Sequence[tuple[Any, Array]],
    wanted: Collection[Any] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
) -> dict[Any, Array]:
    """Send gradients back from `seeds`, which are pairs of a source and its gradient.

    Returns the gradients of the `wanted` sources: by default, of the leaves and of the nodes that
    called `retain_grad`. They are arrays, or with `create_graph` tensors.
    """
    nodes, useful = _nodes_between(seeds, wanted)
    sums, found = Sums(seeds, create_graph), {}
    # A node ran before all that use it, so in reverse its gradient is complete when it comes up.
    for node in reversed(nodes):
        upstream = sums.pop(node)
        if upstream is not None:
            if node.retained if wanted is None else node in wanted:
                found[node] = upstream
            out, inputs = node.as_tensors(wrap) if create_graph else (node.out, node.inputs)
            for i, source in enumerate(node.sources):
                if source is not None and (useful is None or source in useful):
                    raw = apply_rule(node, i, upstream, out, inputs)
                    if raw is not None:
                        sums.add(source, raw, node, i, inputs[i])
                        if mode.observer is not None:
                            mode.observer.backward(RuleCall(node, i, upstream, raw))
        if not retain_graph:
            node.free()
    return found | {leaf: sums.pop(leaf) for leaf in [*(sums.dense | sums.sparse)]}


class Sums:
    """For each source, the sum of the gradients that have reached it so far."""

    def __init__(self, seeds: Sequence[tuple[Any, Array]], as_tensors: bool) -> None:
        self.dense: dict[Any, Array] = {}
        self.sparse: dict[
            Any, list[SparseGradient]
        ] = {}  # the gradients of slices, added up at the end
        self.shapes: dict[Any, tuple[int, ...]] = {}
        self.as_tensors = as_tensors
        for source, seed in seeds:
            self.dense[source] = self.dense[source] + seed if source in self.dense else seed

    def add(self, source: Any, raw: Any, node: Node, i: int, x: Array) -> None:
        """Add what a rule of `node` returned for its input i, which is `x`."""
        if type(raw) is SparseGradient:
            self.sparse.setdefault(source, []).append(raw)
            self.shapes[source] = x.shape
            return
        if getattr(raw, "shape", None) != x.shape or raw.dtype != x.dtype:
            raw = fit_to_input(node, i, raw)
        self.dense[source] = self.dense[source] + raw if source in self.dense else raw

    def pop(self, source: Any) -> Array:
        """A source's finished gradient, after its hooks have had their say. None if it has none."""
        total = self.dense.pop(source, None)
        if source in self.sparse:
            slices = add_sparse(self.sparse.pop(source), self.shapes[source])
            total = slices if total is None else total + slices
        if total is None:
            return None
        if self.as_tensors:
            total = total if isinstance(total, Tensor) else wrap(total)
        elif isinstance(total, np.generic):
            total = np.asarray(total)
        return run_hooks(source.hooks, total, wrap) if source.hooks else total


def apply_rule(node: Node, i: int, upstream: Array, out: Array, inputs: Sequence[Array]) -> Any:
    """Call the rule for input i. Gives None where the op lets no gradient through."""
    rules = node.op.rules
    if callable(rules):
        rule: Any = functools.partial(rules, i)
    elif i >= len(rules):
        raise TypeError(f"{node} has no rule for input {i}. Give one, or None for no gradient.")
    elif (rule := rules[i]) is None:
        return None
    if isinstance(upstream, Tensor):  # A rule is NumPy code, even in PyTorch mode.
        rule = using(numpy_only=True)(rule)
    if node.op in BUILT_IN:
        return rule(upstream, out, *inputs, **node.settings)
    raw = call_on_copies(
        rule, f"the rule of {node.op.name}", (upstream, out, *inputs), node.settings
    )
    if raw is None and not callable(rules):
        raise TypeError(f"the rule for input {i} of {node} returned None. Return the gradient.")
    return raw


def fit_to_input(node: Node, i: int, raw: Any) -> Array:
    """Give what a rule returned its input's shape and dtype: undo broadcasting, and cast."""
    x = node.inputs[i]
    if type(raw) is SparseGradient:
        raw = add_sparse([raw], x.shape)
    elif isinstance(raw, (int, float)):
        raw = np.asarray(raw)
    elif not hasattr(raw, "dtype"):
        raise TypeError(
            f"the rule for input {i} of {node} returned a {type(raw).__name__}. Return one array."
        )
    if raw.shape != x.shape:
        pairs = zip(x.shape[::-1], raw.shape[::-1], strict=False)
        if raw.ndim < x.ndim or any(length not in (1, broadcast) for length, broadcast in pairs):
            raise ValueError(
                f"the rule for input {i} of {node} returned shape {raw.shape}, "
                f"but that input has shape {x.shape}"
            )
        raw = sum_to(raw, x.shape)
    return raw if raw.dtype == x.dtype else raw.astype(x.dtype)


def _nodes_between(seeds: Sequence[Any], wanted: Collection[Any] | None) -> tuple[list[Node], Any]:
    """The nodes to go through, and the sources by which a gradient can reach a wanted one."""
    nodes, useful = history([source for source, _ in seeds]), None
    if wanted is not None:
        useful = set(wanted)
        for node in nodes:
            if not useful.isdisjoint(node.sources):
                useful.add(node)
        nodes = [node for node in nodes if not useful.isdisjoint(node.sources)]
    for node in nodes:
        if node.freed:
            raise RuntimeError(
                f"an earlier backward pass has freed {node}. Pass retain_graph=True to that pass, "
                "or run the forward pass again. To carry a value from step to step, .detach() it."
            )
    return nodes, useful


class RuleCall(NamedTuple):
    """One use of one rule, as an observer sees it."""

    node: Node
    position: int  # which input
    upstream: Array  # the gradient of the node's output
    raw: Array  # what the rule returned, which for a slice is a SparseGradient

    @property
    def contribution(self) -> Array:
        """That as a whole array, with broadcasting undone, in the input's dtype."""
        return fit_to_input(self.node, self.position, self.raw)
