"""The kinds of mistake, and how to plant one in a built-in rule.

A mistake is a function of the right rule and of its arguments. Where it has nothing to spoil, as a
missing sum has where nothing is broadcast, it gives the right gradient and the mutant is skipped.
"""

from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinygrad_xg.checking import hints
from tinygrad_xg.ops.indexing import SparseGradient, add_sparse
from tinygrad_xg.ops.reductions import sum_to

from .uses import N


@dataclass
class Call:
    """One call of the rule for one input."""

    rule: Callable
    forward: Callable
    position: int
    grad: np.ndarray
    out: np.ndarray
    inputs: tuple

    @property
    def x(self):
        return self.inputs[self.position]

    def with_x(self, x):
        return (*self.inputs[: self.position], x, *self.inputs[self.position + 1 :])

    def raw(self, grad=None, out=None, inputs=None):
        """The right rule's result, with some arguments replaced. Broadcasting is not undone."""
        grad, out = self.grad if grad is None else grad, self.out if out is None else out
        raw = self.rule(grad, out, *(inputs or self.inputs))
        return (
            add_sparse([raw], self.x.shape) if isinstance(raw, SparseGradient) else np.asarray(raw)
        )

    def right(self, **replaced):
        return sum_to(self.raw(**replaced), self.x.shape)


def transposed(call):
    return call.right().T.reshape(call.x.shape)


def first_copy_only(call):
    raw = call.raw()
    return raw[(0,) * (raw.ndim - call.x.ndim) + tuple(map(slice, call.x.shape))]


def overwritten(call):
    """A loop over the outputs that assigns each one's term, where it should add it."""
    total = np.zeros(call.x.shape, call.x.dtype)
    for one_output in np.eye(call.out.size):
        term = call.right(grad=call.grad * one_output.reshape(call.out.shape))
        total = np.where(np.abs(term) > 1e-13 * np.abs(term).max(), term, total)
    return total


def at_output(call):
    if call.out.shape != call.x.shape:
        return call.right()
    inputs = call.with_x(call.out)
    return call.right(out=call.forward(*inputs), inputs=inputs)


def input_for_output(call):
    return call.right(out=call.x) if call.out.shape == call.x.shape else call.right()


def one_entry(call):
    gradient = call.right().copy()
    gradient.flat[np.abs(gradient).argmax()] *= 1.01
    return gradient


class Mistake(NamedTuple):
    spoil: Callable
    #: Words that a hint holds if it names this mistake. None if no hint is meant to.
    words: str | None


MISSING_SUM = "missing sum over a broadcast axis"
MISTAKES = {
    "flipped sign": Mistake(lambda call: -call.right(), hints.SIGN),
    "factor 2": Mistake(lambda call: 2 * call.right(), "is 2 times too large"),
    "factor ½": Mistake(lambda call: call.right() / 2, "is 1/2 of"),
    "factor of the batch size": Mistake(lambda call: N * call.right(), f"is {N} times too large"),
    "factor 1.001": Mistake(lambda call: 1.001 * call.right(), "is 1.001 times"),
    "transpose": Mistake(transposed, hints.TRANSPOSE),
    "upstream ignored": Mistake(lambda call: call.right(grad=call.grad * 0 + 1), hints.UPSTREAM),
    "upstream squared": Mistake(lambda call: call.right(grad=call.grad**2), "not linear"),
    MISSING_SUM: Mistake(first_copy_only, hints.SUM),
    "`=` for `+=`": Mistake(overwritten, hints.OVERWRITE),
    "derivative at the output": Mistake(at_output, hints.AT_OUTPUT),
    "input in place of the output": Mistake(input_for_output, hints.AT_INPUT),
    "one entry off by 1%": Mistake(one_entry, None),
}


@contextmanager
def planted(op, position, mistake):
    """Inside this block, every use of the op has the mistake in its rule for one input."""
    rules = op.rules

    def mutant(i, grad, out, *inputs, **settings):
        def rule(*arguments):
            if callable(rules):
                return rules(i, *arguments, **settings)
            return rules[i] and rules[i](*arguments, **settings)

        if i != position:
            return rule(grad, out, *inputs)
        call = Call(rule, lambda *x: op.forward(*x, **settings), i, grad, out, inputs)
        with np.errstate(all="ignore"):
            return mistake.spoil(call)

    op.rules = mutant
    try:
        yield
    finally:
        op.rules = rules
