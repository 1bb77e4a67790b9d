"""Fusion: from a program's values to a few kernels.

First, each value that is used in just one place is written into the expression that uses it. The
others are *statements*. Then each statement joins, if it can, a kernel that has one of its
arguments in a register. That is how a bias, an activation or a whole optimizer update ends up
behind a matrix product, in the same loop.
"""

import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any

from ..ir.index import ZERO, Affine, Index, substitute
from ..ir.values import (
    PAIRWISE,
    Call,
    Check,
    Concatenate,
    Gather,
    Input,
    Iteration,
    Map,
    Number,
    Prefetch,
    Reduce,
    Scatter,
    Value,
    View,
    is_map,
)
from .kernel import Expr, Kernel, loop_index, loops_for, walk
from .ordering import Dependencies

#: A reduction over this few entries is written out, and then fuses like any elementwise op.
SHORT = 4
#: Expressions are built by recursion, so a long chain is cut into statements.
MAX_DEPTH = 60


def _is_loop(value: Value) -> bool:
    """Whether this is a reduction that needs loops of its own."""
    if not isinstance(value, Reduce):
        return False
    return value.args[0].size > SHORT * value.size or value.function not in PAIRWISE


def find_statements(
    values: Sequence[Value], outputs: Collection[Value], varying: Collection[Value]
) -> set[Value]:
    """The values that are computed in their own right, and not inside a user's expression."""
    statements = set(outputs)
    totals: set[Value] = set()
    for value in values:  # A sum of many products grows behind each product in turn.
        if _is_loop(value) or (is_map(value, "add") and totals.issuperset(value.args)):
            totals.add(value)
    statements |= totals

    # A value's place says who computes it, and through which views. None stands for "again and
    # again": a value that is broadcast would be computed anew for each copy.
    places: dict[Value, set[Any]] = {value: set() for value in values}
    depths = dict.fromkeys(values, 0)
    for value in reversed(values):
        own = places[value]
        free = isinstance(value, (View, Number, Iteration, Input))
        shared = len(own) != 1 or None in own or depths[value] > MAX_DEPTH
        if isinstance(value, (Scatter, Concatenate, Check, Prefetch, Call)) or (
            shared and not free
        ):
            statements.add(value)
        if value in statements:
            own, depths[value] = {(value, 0)}, 0
        for position, arg in enumerate(value.args):
            depths[arg] = max(depths[arg], depths[value] + 1)
            is_source = isinstance(value, (View, Gather)) and position == 0
            repeated = is_source and (len(value.args) > 1 or value.size > arg.size)
            if repeated or isinstance(value, Call) or (arg not in varying and value in varying):
                places[arg].add(None)
            elif is_source or isinstance(value, Reduce):
                places[arg] |= {place and (place[0], hash((place[1], value))) for place in own}
            else:
                places[arg] |= own
    return statements


class Fusion:
    """The kernels of a program, and what each must wait for."""

    def __init__(
        self, values: Sequence[Value], outputs: Collection[Value], varying: Collection[Value]
    ) -> None:
        self.statements = find_statements(values, outputs, varying)
        self.varying = varying
        self.order = Dependencies()
        self.writers: dict[Value, list[Kernel]] = {}
        #: For a statement whose entries pass through registers: the expression, and which entry.
        self.held: dict[Value, tuple[Kernel, Expr, Index]] = {}
        self.scalars: dict[bool, Kernel] = {}
        self.wholes = {part: v for v in values if isinstance(v, Concatenate) for part in v.args}
        for value in values:
            if isinstance(value, Call):
                self._add_call(value)
            elif isinstance(value, Concatenate):
                for part in value.args:
                    self._add(part)
            elif value in self.statements and not isinstance(value, Scatter):
                self._add(value)
        kept = {*outputs, *(array for kernel in self.order.kernels for array in kernel.reads())}
        for kernel in self.order.kernels:  # What is used only in registers is never stored.
            kernel.stores = [s for s in kernel.stores if s.op != "store" or s.array in kept]

    def _add_call(self, value: Call) -> None:
        kernel = Kernel((), 0, value not in self.varying, call=value)
        self.order.add(kernel, [k for arg in value.args for k in self.writers.get(arg, ())])
        self.writers[value] = [kernel]

    def _add(self, value: Value) -> None:
        target = self.wholes.get(value, value)
        shape = value.args[0].shape if _is_loop(value) else value.shape
        kernel = Kernel(loops_for(shape), len(loops_for(value.shape)), target not in self.varying)
        index = loop_index(value.shape)
        store = self._store(kernel, value, index)
        loads = [expr for expr in walk([store]) if expr.op == "load"]
        needs = {k: None for load in loads for k in self.writers.get(load.array, ())}
        overlap = isinstance(target, Concatenate) and target.overlap
        earlier = self.writers.get(target, [])[-1:] if overlap else []

        for host, there in () if _is_loop(value) else self._hosts(kernel, index, loads, needs):
            others = [k for k in needs if k is not host] + earlier
            if not any(self.order.waits_for(k, host) for k in others):
                kernel, index = host, there
                store = self._store(host, value, index)
                self.order.require(host, others)
                break
        else:
            self.order.add(kernel, [*needs, *earlier])
            if not kernel.sizes and not self._after_work(needs):
                self.scalars[kernel.invariant] = kernel
        kernel.stores.append(store)
        self.writers.setdefault(target, []).append(kernel)
        if target is value:
            self.held[value] = (kernel, store.args[0], index)

    def _after_work(self, needs: Collection[Kernel]) -> bool:
        return any(kernel not in self.scalars.values() for kernel in needs)

    def _hosts(
        self, alone: Kernel, index: Index, loads: list[Expr], needs: Collection[Kernel]
    ) -> list[tuple[Kernel, Index]]:
        """The kernels that a statement could join, latest first, each with its index there."""
        hosts: dict[Kernel, Index] = {}
        for load in loads:
            if load.array in self.held:
                host, _, stored = self.held[load.array]
                if host.invariant == alone.invariant and host not in hosts:
                    loops = _same_loops(alone, load.index, host, stored)
                    if loops is not None and all(self._at_hand(x, host, loops) for x in loads):
                        hosts[host] = substitute(index, loops)
        # Arithmetic on learning rates and counters is gathered in one kernel.
        host = self.scalars.get(alone.invariant, alone)
        gathers = not alone.sizes and not self._after_work(needs) and host is not alone
        if gathers and all(self._at_hand(load, host, ()) for load in loads):
            hosts[host] = index
        return sorted(hosts.items(), key=lambda item: -self.order.position(item[0]))

    def _at_hand(self, load: Expr, host: Kernel, loops: Sequence[Affine]) -> bool:
        """Whether a load could be made inside `host`: it needs no entry that is still to come."""
        if host not in self.writers.get(load.array, ()):
            return True
        held = self.held.get(load.array)
        return held is not None and not load.lookups and held[2] == substitute(load.index, loops)

    def _store(self, kernel: Kernel, value: Value, index: Index) -> Expr:
        entry = functools.cache(lambda x, where: self._entry(kernel, entry, x, where))
        if isinstance(value, (Check, Prefetch)):
            op = "check" if isinstance(value, Check) else "prefetch"
            return kernel.expr(op, value.dtype, [entry(value.args[0], index)])
        if isinstance(value, Scatter):
            args, where = [entry(arg, index) for arg in value.args], substitute(value.index, index)
            how = "add" if value.adds else "set"
            return kernel.expr("store", value.dtype, args, how, self.wholes[value], where)
        result = self._compute(kernel, entry, value, index)
        return kernel.expr("store", value.dtype, [result], "set", value, index)

    def _entry(self, kernel: Kernel, entry: Any, value: Value, index: Index) -> Expr:
        """An expression for one entry of a value that a statement uses."""
        if value in self.held and self.held[value][0] is kernel:
            return self.held[value][1]
        if value in self.statements or isinstance(value, Input):
            return kernel.expr("load", value.dtype, array=value, index=index)
        return self._compute(kernel, entry, value, index)

    def _compute(self, kernel: Kernel, entry: Any, value: Value, index: Index) -> Expr:
        match value:
            case Number():
                return kernel.expr("number", value.dtype, how=value.number)
            case Iteration():
                return kernel.expr("step", value.dtype)
            case Map(function="copy"):
                return entry(value.args[0], index)
            case Map():
                return kernel.expr(
                    value.function, value.dtype, [entry(x, index) for x in value.args]
                )
            case View():
                return entry(value.args[0], substitute(value.index, index))
            case Gather():
                lookups, at = (
                    [entry(x, index) for x in value.args[1:]],
                    substitute(value.index, index),
                )
                return kernel.expr("load", value.dtype, lookups, None, value.args[0], at)
        assert isinstance(value, Reduce)
        source, function = value.args[0], value.function
        if _is_loop(value):
            body = entry(source, loop_index(source.shape))
            return kernel.expr("reduce", value.dtype, [body], function)
        places = itertools.product(*map(range, source.shape[len(index) :]))
        terms = [entry(source, (*index, *map(Affine, place))) for place in places]

        def join(total: Expr, term: Expr) -> Expr:
            if function == "sum" and term.op == "multiply" and value.dtype.kind == "f":
                return kernel.expr("multiply_add", value.dtype, [*term.args, total])
            return kernel.expr(PAIRWISE[function], value.dtype, [total, term])

        return functools.reduce(join, terms)


def _same_loops(ours: Kernel, loaded: Index, host: Kernel, stored: Index) -> list[Affine] | None:
    """If our loops visit an array just as the host's do: each of ours, in the host's terms."""
    loops = [ZERO] * len(ours.sizes)
    for (offset, terms), theirs in zip(loaded, stored, strict=True):
        if theirs != ZERO:
            if offset or len(terms) != 1 or terms[0][1] != 1 or terms[0][0] < 0:
                return None
            if ours.sizes[terms[0][0]] != host.sizes[theirs.terms[0][0]]:
                return None
            loops[terms[0][0]] = theirs
    return loops if len(loops) == host.outer and ZERO not in loops else None
