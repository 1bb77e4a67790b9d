"""The record that describes an operation: its forward function and its derivatives."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: A NumPy array, or anything that stands in for one: a Tensor, a traced array, a Python number.
type Array = Any
type Rule = Callable[..., Array]
#: Code outside this folder is the user's.
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Level:
    """Where kinds of tracer meet in one op, the highest applies it, since it wraps the others."""

    ARRAY = 0
    TRACED = 1
    BATCHED = 2  # and a little more for each batch that is made later
    TENSOR = 3


@dataclass(eq=False)
class Op:
    """An operation, and the rules that send a gradient back through it.

    `forward(*inputs, **settings)` is plain NumPy. So is each rule, which is called as
    `rule(grad, out, *inputs, **settings)` and returns the gradient of one input: a
    vector-Jacobian product. Give a list with
    a rule per input (None where no gradient flows), or, for any number of inputs, one function
    that is first told the input's position.

    If `forward` returns a tuple, so does the op, and a rule's `grad` and `out` are tuples too.

    A rule uses nothing but its arguments, changes none of them, and branches on shapes and
    settings alone. It then also runs on tensors, which gives higher derivatives, and on traced
    arrays, which lets it compile. It need not undo broadcasting: the backward pass does that.

    `formula` and `derivatives` are LaTeX, in which `#1`, `#2`, ... are the inputs, `#*` all of
    them, `#0` the output and `#g` the upstream gradient. A derivative without `#g` is a slope,
    which multiplies the upstream gradient entry by entry.

    >>> cube = xg.Op("cube", forward=lambda x: x**3, rules=[lambda grad, out, x: grad * 3 * x**2])
    >>> x = xg.tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    tensor(12.)
    """

    name: str
    forward: Callable[..., Array]
    rules: Sequence[Rule | None] | Rule = ()
    formula: str = ""
    derivatives: Sequence[str] = ()
    #: The inputs are numbers to combine, so integers among them take the dtype of the floats.
    promotes: bool = field(default=False, kw_only=True)
    _outputs: dict[int, Op] = field(default_factory=dict, init=False)

    def __call__(self, *inputs: Array, **settings: Any) -> Array:
        """Apply the op: through the outermost tracer among the inputs, or else directly."""
        handler, highest = None, 0
        for x in inputs:
            level = getattr(x, "_level", 0)
            if level > highest:
                handler, highest = x, level
        if handler is None:
            return self.forward(*inputs, **settings)
        return handler._apply(self, inputs, settings)

    def __setattr__(self, name: str, value: Any) -> None:
        """One of ours that is patched counts as the user's, until it is as it was again."""
        if self in BUILT_IN:
            PATCHED[self] = self.forward, self.rules
        super().__setattr__(name, value)
        if self in PATCHED:
            BUILT_IN.discard(self)
            if PATCHED[self] == (self.forward, self.rules):
                BUILT_IN.add(self)
                del PATCHED[self]

    def output(self, k: int) -> Op:
        """Output k of an op that has several, as an op by itself. That is what the graph records.

        A rule is linear in its upstream gradients, so each output can send its own back alone.
        """

        def rule(i: int, grad: Array, out: Array, *inputs: Array, **settings: Any) -> Array:
            own = functools.partial(self.rules, i) if callable(self.rules) else self.rules[i]
            if own is None:
                return None
            outs = self(*[x.copy() if hasattr(x, "copy") else x for x in inputs], **settings)
            grads = tuple(grad if j == k else np.zeros_like(x) for j, x in enumerate(outs))
            return own(grads, outs, *inputs, **settings)

        def forward(*inputs: Array, **settings: Any) -> Array:
            return self.forward(*inputs, **settings)[k]

        return self._outputs.setdefault(k, Op(f"{self.name}[{k}]", forward, self.rules and rule))

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Op:
        return self  # Like a function, an op is known by its identity.


#: Our own ops, which are known to be pure. And the original functions of any that are patched.
BUILT_IN: set[Op] = set()
PATCHED: dict[Op, Any] = {}


class ByOp(dict[Op, Callable[..., Any]]):
    """A function for each of some ops: how a kind of tracer applies them."""

    def register(self, *ops: Op) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """A decorator that enters a function under these ops."""

        def enter(function: Callable[..., Any]) -> Callable[..., Any]:
            self.update(dict.fromkeys(ops, function))
            return function

        return enter
