"""Finding the op at fault, by testing each node of a graph alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core import Tensor
from ..core.backward import apply_rule, fit_to_input
from ..core.tensor import BUILT_IN
from ..ops import Array
from . import hints
from .anomaly import backward_anomaly
from .comparison import Comparison, compare
from .differences import random_upstream
from .edges import Edge
from .hints import Evidence
from .report import Fault
from .subjects import Run, TensorSubject

#: How many times the same rule is tested on the same line, as in a loop over time steps.
REPEATS = 4

_CUT = (
    "The graph is cut: every op is right, but {} reaches the output by a route that was not "
    "recorded. Look for detach(), .numpy(), .item(), .data or no_grad, or for an Op without rules."
)
_IMPURE = (
    "The rule is right alone, but gives another result once the op has been applied again. It may "
    "use nothing but its arguments: look for a stored value, which a later call overwrites."
)
_CAPPED = (
    "This loss caps its slope where a probability is within 1e-12 of 0 or 1. BCEWithLogitsLoss, "
    "given the scores before the sigmoid, is exact."
)
_LOST = (
    "The rule gives the right first derivative, but its own derivative for {} is wrong. Compute "
    "it from the rule's arguments alone: a stored value, .numpy() or detach() counts as a constant."
)


class _Leak(NamedTuple):
    """How far what an op does to the result is from what its rule said, and how much it bends."""

    gap: float
    bend: float
    edge: Edge


@dataclass
class Blame:
    """The search through the graph of one run."""

    subject: TensorSubject
    run: Run
    rtol: float
    rng: np.random.Generator

    def edges(self, custom: bool = False) -> Iterator[Edge]:
        """The rules that the backward pass uses, in its order, or only those of users' ops."""
        reached, seen = {*self.subject.tensors, *self.run.nodes}, Counter[Any]()
        for node in reversed(self.run.nodes):
            for i, source in enumerate(() if custom and node.op in BUILT_IN else node.sources):
                if source in reached and node.out.size and node.inputs[i].size:
                    seen[key := (node.op, i, node.location, node.inputs[i].shape)] += 1
                    if seen[key] <= REPEATS:
                        yield Edge(node, i)

    def wrong_rules(self) -> list[Fault]:
        """Test each rule under a fresh upstream gradient. A line in a loop is named once."""
        faults: dict[Any, Fault] = {}
        for edge in self.edges():
            key = edge.node.op, edge.position, edge.node.location
            if key not in faults and (fault := self._test(edge)):
                faults[key] = fault
        return list(faults.values())

    def impure_rules(self) -> list[Fault]:
        """A rule that is right here, and will be wrong once its op is applied twice."""
        for edge in self.edges(custom=True):
            if edge.reads_a_stored_value(random_upstream(edge.out.shape, self.rng)):
                return [edge.fault(_IMPURE)]
        return []

    def _test(self, edge: Edge) -> Fault | None:
        upstream = np.where(np.isfinite(edge.out), random_upstream(edge.out.shape, self.rng), 0)
        try:
            raw = edge.raw(upstream, edge.out, *edge.inputs)
        except Exception as error:
            return edge.fault(f"The rule raised {type(error).__name__}: {error}")
        try:
            gradient = np.asarray(fit_to_input(edge.node, edge.position, raw))
        except TypeError:
            return edge.fault(f"The rule returned a {type(raw).__name__}, not an array.")
        except ValueError:  # The shape is wrong.
            return edge.fault(self._hint(edge, upstream, raw))
        if np.isnan(edge.out).any():  # Such an op has no slope to compare with.
            return None
        if compare(edge.site(upstream), gradient, 8, self.rtol, self.rng).wrong.any():
            return edge.fault(self._hint(edge, upstream, gradient))
        return edge.fault(hint) if (hint := hints.about_upstream(edge.rule, upstream)) else None

    def _hint(self, edge: Edge, upstream: Array, claimed: Array) -> str:
        x, op, site = edge.inputs[edge.position], edge.node.op, edge.site(upstream)
        if not callable(op.rules) and op.rules[edge.position] is None:
            return f"The rule is None, but the output of {op.name} depends on this input."
        if claimed.shape == x.shape and (hint := hints.about_upstream(edge.rule, upstream)):
            return hint
        found = compare(site, claimed, 256 if x.size <= 256 else 32, self.rtol, self.rng)
        evidence = Evidence.of(found, claimed)
        sizes = hints.lengths([edge.out, *edge.inputs, *[node.out for node in self.run.nodes]])
        sizes.setdefault(x.size // edge.out.size, "the number of entries in each result")
        further = hints.about_terms(evidence, site), _repairs(edge, upstream, evidence)
        return hints.first_hint(evidence, sizes, *further) or _known_limit(edge)

    def trace(self, i: int, comparison: Comparison) -> tuple[Fault, bool]:
        """Where the error in the gradient of value i comes in, though each rule has passed alone.

        The flag says whether that is at a kink, where no rule can be right on both sides.
        """
        run = self.run
        for step in run.steps:
            if np.isfinite(step.upstream).all() and (error := backward_anomaly(step)):
                hint = f"{error.headline}. {error.advice}".strip()
                return Edge(step.node, step.position).fault(hint), False

        line = np.array([comparison.worst(self.rtol)])
        step_size = comparison.lines.steps[comparison.rungs[line], line]
        ends = [comparison.lines.moved(line, side * step_size)[0, ...] for side in (1, -1)]
        leak = max(self._leaks(i, ends), key=lambda leak: leak.gap, default=None)
        whole = 2 * (step_size * np.abs(comparison.claimed - comparison.measured)[line]).item()
        cut = _CUT.format(self.subject.names[i])
        if leak is None or not leak.gap > 1e-4 * whole:
            hooked = any(x.hooks for x in self.subject.tensors) or any(n.hooks for n in run.nodes)
            hint = "Every op is right, but a hook changes the gradient." if hooked else cut
            return Fault(None, None, None, hint), False

        edge, node = leak.edge, leak.edge.node
        if node.sources[edge.position] is None:
            hint = f"{cut} It comes back as input {edge.position} of {node.op.name}."
            return Fault(None, None, node.location, hint), False
        steps = (x for x in run.steps if x.node is node and x.position == edge.position)
        pure = all(np.allclose(edge.rule(x.upstream), x.contribution, 1e-9, 0) for x in steps)
        fault = self._test(edge) or edge.fault(_known_limit(edge) if pure else _IMPURE)
        return fault, leak.bend > leak.gap / 10

    def _leaks(self, i: int, ends: list[Array]) -> Iterator[_Leak]:
        """Move value i a little each way, and audit each input of each op that moves with it."""
        run = self.run
        try:
            graphs = [self.subject.graph([*run.values[:i], x, *run.values[i + 1 :]]) for x in ends]
        except ValueError, ArithmeticError:
            return
        upstreams = {step.node: step.upstream for step in run.steps}
        steps = {(step.node, step.position): step for step in run.steps}
        for node, ahead, behind in zip(run.nodes, *graphs, strict=False):
            if node not in upstreams or not node.op is ahead.op is behind.op:
                continue
            for j, (x, a, b) in enumerate(
                zip(node.inputs, ahead.inputs, behind.inputs, strict=False)
            ):
                if np.shape(x) == np.shape(a) == np.shape(b) and not np.array_equal(a, b):
                    edge = Edge(node, j)
                    changes = (edge.forward(edge.with_input(y)) - edge.out for y in (a, b))
                    up, down = (np.nansum(upstreams[node] * change) for change in changes)
                    slope = steps[node, j].contribution if (node, j) in steps else 0
                    claimed = np.nansum(slope * np.subtract(a, b, dtype=float))
                    yield _Leak(abs(up - down - claimed), abs(up + down), edge)


def _known_limit(edge: Edge) -> str:
    p = edge.inputs[0]
    capped = edge.node.op.name == "binary_cross_entropy" and np.any(p * (1 - p) < 1e-12)
    return _CAPPED if capped else ""


def _repairs(edge: Edge, upstream: Array, evidence: Evidence) -> Iterator[str]:
    """Mistakes that are undone by handing the rule other arguments."""
    for name, gradient in edge.variants(upstream):
        if evidence.mended_by(gradient):
            yield f"{hints.TRANSPOSE}: the rule is right if {name} is transposed."
    if edge.out.shape == evidence.shape:
        if evidence.mended_by(edge.rule(upstream, edge.out, *edge.with_input(edge.out))):
            yield f"{hints.AT_INPUT}: the rule is right with out in the place of x."
        if evidence.mended_by(edge.rule(upstream, edge.inputs[edge.position], *edge.inputs)):
            yield f"{hints.AT_OUTPUT}: the rule is right with x in the place of out."


def second_order_faults(first: Blame) -> list[Fault]:
    """The rules that give right values, but whose own derivatives are wrong or lost."""
    for edge in first.edges():
        node, rng = edge.node, first.rng
        inputs = [
            x if source is None else Tensor(x, requires_grad=True)
            for x, source in zip(edge.inputs, node.sources, strict=True)
        ]
        upstream = Tensor(random_upstream(edge.out.shape, rng), requires_grad=True)

        def rule(edge: Edge = edge, upstream: Tensor = upstream, inputs: Any = inputs) -> Any:
            out = edge.node.op(*inputs, **edge.node.settings)
            raw = apply_rule(edge.node, edge.position, upstream, out, inputs)
            return 0.0 if raw is None else fit_to_input(edge.node, edge.position, raw)

        named = {f"input {i}": x for i, x in enumerate(inputs) if isinstance(x, Tensor) and x.size}
        subject = TensorSubject(rule, named | {"the upstream gradient": upstream}, edge.sandbox)
        try:
            run = subject.run(subject.values, rng)
        except Exception as error:
            return [
                edge.fault(f"The rule does not run on tensors. {type(error).__name__}: {error}")
            ]
        for i, name in enumerate(subject.names):
            if run.error is None:
                found = compare(subject.site(run, i, rng), run.gradients[i], 8, first.rtol, rng)
                if found.wrong.any():
                    return [edge.fault(_LOST.format(name))]
    return []
