"""A right gradient as a sum of terms, and the mistakes that are made with them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..core import Tensor, using
from ..core.backward import RuleCall, propagate
from ..core.graph import Node, history
from ..ops import Array
from . import hints
from .edges import Edge
from .hints import Evidence


class Backward:
    """A backward pass that keeps every gradient and every term, and changes nothing.

    The sources in `given` send on those gradients in place of their own.
    """

    def __init__(self, loss: Tensor, upstream: Array, given: Mapping[Any, Array] = {}) -> None:
        self.nodes = history([loss.source])
        sources = {loss.source, *[x for node in self.nodes for x in node.sources]} - {None}
        #: For each source, the steps that send it a term. The last to be complete comes last.
        self.uses: dict[Any, list[RuleCall]] = {}
        arrived, hooks = {}, {source: source.hooks for source in given}

        def swap(source: Any) -> Any:
            def hook(gradient: Tensor) -> Array:
                arrived[source] = gradient.array
                return given[source]

            return hook

        try:
            for source in given:
                source.hooks += (swap(source),)
            with using(observer=self, recording=False):
                found = propagate([(loss.source, upstream)], sources, retain_graph=True)
        finally:
            for source in given:
                source.hooks = hooks[source]
        self.gradients = {source: np.asarray(g) for source, g in (found | arrived).items()}

    def forward(self, node: Node) -> None:
        """A hook may apply ops."""

    def backward(self, step: RuleCall) -> None:
        source = step.node.sources[step.position]
        self.uses[source] = self.uses.pop(source, [])
        self.uses[source].append(step)

    @cached_property
    def sizes(self) -> dict[int, str]:
        """The numbers that a mean in this graph might divide by."""
        return hints.lengths([node.out for node in self.nodes])

    def about_uses(self, source: Any, evidence: Evidence) -> Iterator[str]:
        """Mistakes in adding up a tensor's uses, or in the rule of one of them."""
        uses = self.uses.get(source, [])
        missing = []
        for step in uses:
            term = evidence.at_entries(step.contribution)
            if len(uses) > 1 and evidence.explained_by(term):
                yield (
                    f"{hints.OVERWRITE}: this tensor is used {len(uses)} times, and the gradient "
                    f"is that of one use, by {_place(step)}. Write += for =."
                )
            if len(uses) > 2 and evidence.explained_by(evidence.truth - term):
                missing.append(f"The term from {_place(step)} is missing.")
        yield from missing
        if len(uses) == 1:
            yield from _about_rule(uses[0], evidence)


def _place(step: RuleCall) -> str:
    return f"{step.node.op.name} at {step.node.location}"


def _about_rule(step: RuleCall, evidence: Evidence) -> Iterator[str]:
    edge, upstream = Edge(step.node, step.position), np.asarray(step.upstream, np.float64)
    yield from hints.about_terms(evidence, edge.site(upstream))
    for name, gradient in edge.variants(upstream):
        if evidence.explained_by(evidence.at_entries(gradient)):
            yield f"{hints.TRANSPOSE}: this is the right rule with {name} transposed."
    if edge.out.shape == evidence.shape:
        gradient = edge.rule(upstream, edge.inputs[step.position], *edge.inputs)
        if evidence.explained_by(evidence.at_entries(gradient)):
            yield f"{hints.AT_INPUT}: {step.node.op.name}'s slope is a formula in its output."
