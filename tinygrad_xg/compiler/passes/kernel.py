"""A kernel: one nest of loops, with expressions for the entries that it stores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..ir.index import Index, counter, variables
from ..ir.values import Call, Value


@dataclass(eq=False, slots=True)
class Expr:
    """A function of the kernel's loop variables.

    `op` is the name of an elementwise op, or one of:
    number   `how` is the number
    step     the step of the outer loop
    load     the entry `index` of `array`; the arguments are its run-time indices
    reduce   `how` of the argument, over the kernel's inner loops
    store    puts the first argument at `index` of `array`; `how` is "set", "add" or "last step"
    check    stops the step if the argument is not 0
    prefetch asks for the argument, which is a load
    """

    op: str
    dtype: np.dtype[Any]
    args: tuple[Expr, ...] = ()
    how: Any = None
    array: Any = None
    index: Index = ()
    axes: frozenset[int] = frozenset()  # the loop variables that it depends on

    @property
    def lookups(self) -> tuple[Expr, ...]:
        """The run-time indices of a load or a store."""
        return self.args[1:] if self.op == "store" else self.args


def walk(roots: Sequence[Expr], into_reductions: bool = True) -> list[Expr]:
    """Each expression under the roots once, arguments first."""
    seen: dict[Expr, None] = {}
    waiting = [(root, False) for root in reversed(roots)]
    while waiting:
        expr, ready = waiting.pop()
        if ready or (expr.op == "reduce" and not into_reductions):
            seen[expr] = None
        elif expr not in seen:
            waiting += [(expr, True), *[(arg, False) for arg in reversed(expr.args)]]
    return list(seen)


@dataclass(eq=False)
class Kernel:
    """The first `outer` loops run over the results. The others belong to its one reduction."""

    sizes: tuple[int, ...]
    outer: int
    #: Whether it gives the same results at each step of a loop, and so runs once, beforehand.
    invariant: bool = False
    stores: list[Expr] = field(default_factory=list)
    #: In place of loops, a value that NumPy computes.
    call: Call | None = None
    _exprs: dict[Any, Expr] = field(default_factory=dict)

    def expr(
        self,
        op: str,
        dtype: Any,
        args: Sequence[Expr] = (),
        how: Any = None,
        array: Any = None,
        index: Index = (),
    ) -> Expr:
        """An expression of this kernel. Equal ones are one object, and are computed once."""
        key = (op, dtype, *args, repr(how), array, index)
        if key not in self._exprs:
            axes = {v for v in variables(index) if v >= 0}.union(*[arg.axes for arg in args])
            if op == "reduce":
                axes = set(range(self.outer))
            self._exprs[key] = Expr(op, dtype, tuple(args), how, array, index, frozenset(axes))
        return self._exprs[key]

    def accesses(self) -> Iterator[Expr]:
        return (expr for expr in walk(self.stores) if expr.array is not None)

    def reads(self) -> list[Value]:
        if self.call is not None:
            return list(self.call.args)
        return [expr.array for expr in self.accesses() if expr.op == "load"]

    def writes(self) -> list[Value]:
        if self.call is not None:
            return [self.call]
        return [store.array for store in self.stores if store.op == "store"]

    @property
    def may_fail(self) -> bool:
        return self.call is not None or any(store.op == "check" for store in self.stores)

    @property
    def only_at_end(self) -> bool:
        """Whether only the last step of a loop needs this kernel."""
        return self.call is None and all(store.how == "last step" for store in self.stores)


def copy_kernel(source: Value, target: Value, into: Kernel | None = None) -> Kernel:
    """A kernel that copies an array. Single numbers can join an existing kernel."""
    kernel = into or Kernel(loops_for(source.shape), len(loops_for(source.shape)))
    index = loop_index(source.shape)
    load = kernel.expr("load", source.dtype, array=source, index=index)
    kernel.stores.append(kernel.expr("store", source.dtype, [load], "set", target, index))
    return kernel


def loops_for(shape: Sequence[int]) -> tuple[int, ...]:
    """An axis of length 1 needs no loop."""
    return tuple(n for n in shape if n != 1)


def loop_index(shape: Sequence[int]) -> Index:
    """The entry that the loops over this shape are at."""
    return tuple(counter(len(loops_for(shape[:axis])), n) for axis, n in enumerate(shape))
