"""One input of one node, cut out of its graph so that its rule can be tried alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..core.backward import apply_rule, fit_to_input
from ..core.graph import Node
from ..core.tensor import BUILT_IN
from ..ops import Array
from ..ops.indexing import SparseGradient
from ..ops.operands import copies
from .arguments import is_float, written_at
from .differences import EPS, Site, length
from .replay import each, forward_stacks
from .report import Fault
from .sandbox import Sandbox
from .subjects import rounded


def _widened(x: Array) -> Array:
    return x.astype(np.float64) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x


@dataclass
class Edge:
    """Input `position` of `node`, with the arrays that the node saw, in float64."""

    node: Node
    position: int

    def __post_init__(self) -> None:
        self.inputs = [_widened(x) for x in self.node.inputs]
        self.sandbox = Sandbox(self.node.op.forward)
        self.out = self.forward(self.inputs)

    def forward(self, inputs: Sequence[Array]) -> Array:
        with self.sandbox():
            return np.asarray(self.node.op.forward(*copies(list(inputs)), **self.node.settings))

    def with_input(self, x: Array) -> list[Array]:
        return [*self.inputs[: self.position], np.asarray(x), *self.inputs[self.position + 1 :]]

    def raw(self, upstream: Array, out: Array, *inputs: Array) -> Array:
        """What the rule returns for these arguments."""
        self.forward(self.inputs)  # for a rule that reads what its forward function has stored
        with self.sandbox():
            raw = apply_rule(self.node, self.position, np.asarray(upstream), out, inputs)
        if isinstance(raw, SparseGradient):
            return fit_to_input(self.node, self.position, raw)
        return np.zeros(inputs[self.position].shape) if raw is None else raw

    def rule(self, upstream: Array, *arguments: Array) -> Array:
        """That, in the shape of the input. The arguments are by default the node's own."""
        raw = self.raw(upstream, *(arguments or (self.out, *self.inputs)))
        return np.asarray(fit_to_input(self.node, self.position, raw))

    def reads_a_stored_value(self, upstream: Array) -> bool:
        """Whether the rule of a user's op changes when the op is applied to something else."""
        if self.node.op in BUILT_IN:
            return False
        first = np.array(self.rule(upstream))
        others = [0.9 * x + 0.01 if is_float(x) else x for x in self.inputs]
        with suppress(ValueError, ArithmeticError):
            self.forward(others)
        with self.sandbox():
            raw = apply_rule(self.node, self.position, upstream, self.out, self.inputs)
        self.forward(self.inputs)
        again = first if raw is None else fit_to_input(self.node, self.position, raw)
        return not np.allclose(first, again, 1e-9, 0, equal_nan=True)

    def variants(self, upstream: Array) -> Iterator[tuple[str, Array]]:
        """The rule's result with each square matrix among its arguments transposed in turn."""
        arrays = {"the upstream gradient": upstream, "the output": self.out}
        arrays |= {f"input {i}": x for i, x in enumerate(self.inputs)}
        for name, x in arrays.items():
            if np.ndim(x) >= 2 and x.shape[-1] == x.shape[-2] > 1:
                yield name, self.rule(*(arrays | {name: x.mT}).values())

    def site(self, upstream: Array) -> Site:
        """The op as a function of this input alone."""
        node, i = self.node, self.position

        def evaluate(stack: Array) -> Array:
            if node.op in BUILT_IN:
                return forward_stacks(node, self.inputs, {i: stack}).reshape(len(stack), -1)
            return each(lambda x: self.forward(self.with_input(x)), stack, self.out.size)

        eps = max(EPS, float(np.finfo(self.out.dtype).eps))
        magnitude = length(upstream * rounded(node))
        return Site(self.inputs[i], self.out, upstream, evaluate, eps, magnitude)

    def fault(self, hint: str) -> Fault:
        op, i = self.node.op, self.position
        rule = op.rules if callable(op.rules) else dict(enumerate(op.rules)).get(i)
        written = None if op in BUILT_IN else written_at(rule)
        return Fault(op.name, i, self.node.location, hint, written)
