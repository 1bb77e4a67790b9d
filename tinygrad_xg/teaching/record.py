"""Watching the one real backward pass, and keeping what it did."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core import Tensor, backward, grad, using, wrap
from ..core.graph import Node
from ..ops import Array, Op
from ..ops.indexing import SparseGradient, add_sparse
from .names import give_names
from .values import Value, read_only, values_behind
lazy from .latex import slide_latex
lazy from .page import lone_slide
lazy from .slides import Slide
lazy from .text import slide_text

#: The longest side of a Jacobian that is worked out, which takes a call of the rule for each row.
JACOBIAN_SIDE = 6


@dataclass(eq=False, repr=False)
class Step:
    """One use of one rule: a gradient goes from an op's `output` back to one `input`.

    The rule turns `upstream` into `raw`. Undoing any broadcasting gives the `contribution`, and
    adding that to the `earlier` ones, if there are any, gives the input's `total` so far.

    >>> x = xg.tensor(3.0, requires_grad=True)
    >>> step = xg.explain(x * x).steps[-1]
    >>> step.op.name, step.input.name, float(step.local), float(step.earlier), float(step.total)
    ('multiply', 'x', 3.0, 3.0, 6.0)
    """

    output: Value
    input: Value
    position: int  # of the input, among the op's
    upstream: Array
    #: What the rule returned. A sparse gradient is spread out only when read, or the steps of
    #: `x[t]` in a loop would each hold a whole array of zeros.
    _returned: Array | SparseGradient
    #: This is contribution number `use` of the `uses` that the input gets.
    use: int = 0
    #: All the steps to the same input, in their order.
    siblings: list[Step] = field(default_factory=list)
    #: The sum of the dense contributions up to this one, and whether any was sparse.
    _sum: Array = None
    _sparse: bool = False
    #: How the lesson that holds this step tells it.
    tell: Callable[[Step], Slide] = None  # type: ignore[assignment]

    @property
    def uses(self) -> int:
        """How many contributions the input gets."""
        return len(self.siblings)

    @property
    def raw(self) -> Array:
        """What the rule gave, as an array."""
        return (
            self.contribution
            if type(self._returned) is SparseGradient
            else read_only(self._returned)
        )

    @property
    @np.errstate(all="ignore")  # The real pass has already warned.
    def contribution(self) -> Array:
        """`raw`, summed over the axes along which the input was broadcast."""
        return read_only(backward.fit_to_input(self.output.node, self.position, self._returned))

    @property
    def earlier(self) -> Array:
        """The input's gradient before this step, or None."""
        return self.siblings[self.use - 2].total if self.use > 1 else None

    @property
    @np.errstate(all="ignore")
    def total(self) -> Array:
        """The input's gradient after this step, added up in the engine's order."""
        if not self._sparse:
            return self._sum
        parts = [
            s._returned for s in self.siblings[: self.use] if type(s._returned) is SparseGradient
        ]
        spread = add_sparse(parts, self.input.array.shape)
        return read_only(spread if self._sum is None else self._sum + spread)

    @property
    def op(self) -> Op:
        """The op whose rule this is."""
        return self.output.node.op

    @property
    def summed_axes(self) -> tuple[int, ...]:
        """The axes of `raw` along which the input had been broadcast."""
        own = self.input.array.shape
        raw = own if type(self._returned) is SparseGradient else np.shape(self._returned)
        return tuple(i for i, n in enumerate((1,) * (len(raw) - len(own)) + own) if n != raw[i])

    @property
    def formula(self) -> str:
        """The op record's LaTeX for this derivative, or "" if it has none."""
        derivatives = self.op.derivatives
        if callable(self.op.rules) and derivatives:  # The last serves all further inputs.
            return derivatives[min(self.position, len(derivatives) - 1)]
        return derivatives[self.position] if self.position < len(derivatives) else ""

    @cached_property
    def entrywise(self) -> bool:
        """Whether the rule just multiplies the upstream gradient by a slope."""
        if self.formula:
            return "#g" not in self.formula
        if self.raw.shape != self.upstream.shape:
            return False
        probe = np.arange(2.0, 2 + self.upstream.size).reshape(self.upstream.shape)
        slope = self._rule(np.ones_like(probe))
        return bool(np.allclose(self._rule(probe), probe * slope, 1e-4, 0, equal_nan=True))

    @cached_property
    def local(self) -> Array:
        """The slope if the rule is `entrywise`. If not, the Jacobian, or None if that is large."""
        shape, size = self.upstream.shape, self.upstream.size
        if self.entrywise:
            return self._rule(np.ones(shape))
        if not 0 < size <= JACOBIAN_SIDE or self.input.array.size > JACOBIAN_SIDE:
            return None
        rows = [self._rule(row.reshape(shape)) for row in np.eye(size)]
        node = self.output.node
        return np.stack([backward.fit_to_input(node, self.position, row).ravel() for row in rows])

    @property
    def hooked(self) -> bool:
        """Whether this step completed the input's gradient, and a hook then changed that."""
        last = self.input.has_hooks and self.use == self.uses
        return last and not np.array_equal(self.total, self.input.grad, True)

    @np.errstate(all="ignore")
    def _rule(self, upstream: Array) -> Array:
        node = self.output.node
        upstream = upstream.astype(self.upstream.dtype)
        raw = backward.apply_rule(node, self.position, upstream, node.out, node.inputs)
        if type(raw) is SparseGradient:
            raw = backward.fit_to_input(node, self.position, raw)
        return np.asarray(raw)

    def latex(self) -> str:
        """This step's block of the derivation.

        >>> x = xg.tensor(3.0, requires_grad=True)
        >>> "From L back to x" in xg.explain(x.exp()).steps[0].latex()
        True
        """
        return slide_latex(self.tell(self))

    def __repr__(self) -> str:
        return slide_text(self.tell(self))

    def _repr_html_(self) -> str:
        return lone_slide(self.tell(self))


class _Recorder(list[backward.RuleCall]):
    """An observer of the engine, which keeps each use of a rule."""

    backward = list.append

    def forward(self, node: Node) -> None:
        """A hook may apply ops, but they are no part of the pass."""


def record(
    loss: Tensor,
    gradient: Any,
    variables: dict[str, Any],
    find_layers: Callable[[list[Value]], list[Value]] = list,
) -> tuple[list[Value], list[Step]]:
    """Run the backward pass, and return its values, with the loss last, and its steps."""
    if not isinstance(loss, Tensor):
        raise TypeError(
            f"explain takes the loss as a tensor, not a {type(loss).__name__}. "
            "Pass it before any .item() or .numpy()."
        )
    values = values_behind(loss)
    tracked = {id(value.source): value for value in values if value.source is not None}
    wanted = [wrap(value.array, value.source) for value in tracked.values()]
    seen = _Recorder()
    with using(observer=seen):
        grads = grad([loss], wanted, [gradient], retain_graph=True, allow_unused=True)
    for value, found in zip(tracked.values(), grads, strict=True):
        value.grad = None if found is None else read_only(found.array)
        value.has_hooks = bool(value.source.hooks)
    values = find_layers(values)
    give_names(values, variables)

    for value in values:
        value.array = read_only(value.array)
        if value.node:  # A later loss.backward() frees the nodes, so the lesson has its own.
            value.source = copy.copy(value.node)
    steps = []
    for node, position, upstream, raw in seen:
        output = tracked[id(node)]
        steps.append(Step(output, output.inputs[position], position, read_only(upstream), raw))
        if output.layer:
            output.layer.steps.append(steps[-1])
    return values, add_up(steps)


def add_up(steps: Iterable[Step]) -> list[Step]:
    """Give each step its place among those to the same input, and the sum up to there."""
    uses: dict[Value, list[Step]] = {}
    for step in (steps := list(steps)):
        step.siblings = siblings = uses.setdefault(step.input, [])
        if siblings:
            step._sum, step._sparse = siblings[-1]._sum, siblings[-1]._sparse
        if type(step._returned) is SparseGradient:
            step._sparse = True
        else:
            part = step.contribution
            step._sum = part if step._sum is None else read_only(step._sum + part)
        siblings.append(step)
        step.use = len(siblings)
    return steps
