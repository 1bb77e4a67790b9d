"""The backward pass: the chain rule, applied to the graph from the last op to the first."""

import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ops import Array, Op
from ..ops.indexing import Patch, add_patches
from ..ops.operands import as_array, is_number
from ..ops.reductions import sum_to
from .graph import Node, history
from .mode import mode
from .tensor import BUILT_IN, Tensor, copies, wrap


class Step(NamedTuple):
    """One use of one rule, as an observer sees it."""

    node: Node
    position: int  # which input
    upstream: Array  # the gradient of the node's output
    raw: Array  # what the rule returned, which for a slice is a Patch

    @property
    def contribution(self) -> Array:
        """That as a whole array, with broadcasting undone, in the input's dtype."""
        return fit_to_input(self.node, self.position, self.raw)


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
    nodes, observer = history([source for source, _ in seeds]), mode.observer
    useful = None if wanted is None else _leading_to(wanted, nodes)
    if useful is not None:
        nodes = [node for node in nodes if not useful.isdisjoint(node.sources)]
    _refuse_freed(nodes)

    arrived: dict[Any, Array] = {}  # for each source, the sum of the gradients that have reached it
    patches: dict[Any, list[Any]] = {}  # and those of its slices, which are added up at the end
    for source, gradient in seeds:
        arrived[source] = arrived[source] + gradient if source in arrived else gradient
    found = {}
    # A node ran before all that use it, so in reverse its gradient is complete when it comes up.
    for node in reversed(nodes):
        if node in arrived or node in patches:
            upstream = _total(node, arrived, patches, create_graph)
            if node.retained if wanted is None else node in wanted:
                found[node] = upstream
            out, inputs = _as_tensors(node) if create_graph else (node.out, node.inputs)
            for i, source in enumerate(node.sources):
                if source is None or (useful is not None and source not in useful):
                    continue
                part = raw = apply_rule(node, i, upstream, out, inputs)
                x = node.inputs[i]
                if raw is None:
                    continue
                if type(raw) is Patch:
                    patches.setdefault(source, [x.shape]).append(raw)
                else:
                    if type(raw) is not np.ndarray or raw.shape != x.shape or raw.dtype != x.dtype:
                        part = fit_to_input(node, i, raw)
                    arrived[source] = arrived[source] + part if source in arrived else part
                if observer is not None:
                    observer.backward(Step(node, i, upstream, raw))
        if not retain_graph:
            node.inputs, node.out = [], None
    for source in [*(arrived | patches)]:
        found[source] = _total(source, arrived, patches, create_graph)
    return found


def _total(
    source: Any, arrived: dict[Any, Array], patches: dict[Any, Any], as_tensor: bool
) -> Array:
    """A source's finished gradient, after its hooks have had their say."""
    total = arrived.pop(source, None)
    if source in patches:
        shape, *own = patches.pop(source)
        total = add_patches(own, shape) if total is None else total + add_patches(own, shape)
    if as_tensor:
        total = _as_tensor(total)
    elif type(total) is not np.ndarray and isinstance(total, np.generic):
        total = np.asarray(total)
    for hook in source.hooks:
        shown = own_tensor(total)
        answer = hook(shown)
        total = checked_gradient(shown if answer is None else answer, total, as_tensor, "a hook's")
    return total


def apply_rule(node: Node, i: int, upstream: Array, out: Array, inputs: Sequence[Array]) -> Any:
    """Call the rule for input i. Gives None where the op lets no gradient through."""
    op, rules = node.op, node.op.rules
    if callable(rules):
        rule: Any = functools.partial(rules, i)
    elif i >= len(rules):
        raise TypeError(f"{node} has no rule for input {i}. Give one, or None for no gradient.")
    elif (rule := rules[i]) is None:
        return None
    if op not in BUILT_IN:
        upstream, out, *inputs = copies([upstream, out, *inputs])
        if not isinstance(upstream, Tensor):  # As an op, a proxy can leave it to NumPy if need be.
            rule = Op(f"the rule of {op.name}", rule)
    raw = rule(upstream, out, *inputs, **node.settings)
    if raw is None and not callable(rules):
        raise TypeError(f"the rule for input {i} of {node} returned None. Return the gradient.")
    return raw


def fit_to_input(node: Node, i: int, raw: Any) -> Array:
    """Give what a rule returned the shape and the dtype of its input."""
    x = node.inputs[i]
    if type(raw) is Patch:
        raw = add_patches([raw], x.shape)
    elif isinstance(raw, (int, float)):
        raw = np.asarray(raw)
    elif not hasattr(raw, "dtype"):
        raise TypeError(
            f"the rule for input {i} of {node} returned a {type(raw).__name__}. Return one array."
        )
    if raw.shape != x.shape:
        tail = raw.shape[raw.ndim - x.ndim :]
        if raw.ndim < x.ndim or (tail != x.shape and any(map(_clash, x.shape, tail))):
            raise ValueError(
                f"the rule for input {i} of {node} returned shape {raw.shape}, "
                f"but that input has shape {x.shape}"
            )
        raw = sum_to(raw, x.shape)
    return raw if raw.dtype == x.dtype else raw.astype(x.dtype)


def _clash(length: int, broadcast: int) -> bool:
    return length not in (1, broadcast)


def _leading_to(wanted: Collection[Any], nodes: list[Node]) -> set[Any]:
    """The wanted sources, and each node through which a gradient can reach one."""
    useful = set(wanted)
    for node in nodes:
        if not useful.isdisjoint(node.sources):
            useful.add(node)
    return useful


def _refuse_freed(nodes: list[Node]) -> None:
    for node in nodes:
        if node.out is None:
            raise RuntimeError(
                f"an earlier backward pass has freed {node}. Pass retain_graph=True to that pass, "
                "or run the forward pass again. To carry a value from step to step, .detach() it."
            )


def _as_tensors(node: Node) -> tuple[Tensor, list[Any]]:
    """A node's output and inputs, joined to the graph, so that its rules are recorded too."""
    pairs = zip(node.inputs, node.sources, strict=True)
    inputs = [x if is_number(x) else wrap(x, source) for x, source in pairs]
    return wrap(node.out, node), inputs


def _as_tensor(gradient: Array) -> Tensor:
    return gradient if isinstance(gradient, Tensor) else wrap(gradient)


def own_tensor(gradient: Array) -> Tensor:
    """A tensor for the user alone. One gradient may have gone to several sources."""
    return gradient.clone() if isinstance(gradient, Tensor) else wrap(gradient)


def checked_gradient(gradient: Any, x: Array, as_tensor: bool, whose: str) -> Array:
    """A gradient that the user supplied, checked against the array that it belongs to."""
    if not (as_tensor and isinstance(gradient, Tensor)):
        gradient = as_array(gradient, x.dtype)
    if gradient.shape != x.shape:
        raise ValueError(f"{whose} gradient has shape {gradient.shape}, but needs {x.shape}")
    return _as_tensor(gradient).astype(x.dtype) if as_tensor else gradient
