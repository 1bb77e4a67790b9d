"""The flat program that tracing makes: a list of values, each computed from earlier ones."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import CompileError
from .index import ZERO, Index, Shape, affine, counter, identity, substitute, variables
from .values import (
    PAIRWISE,
    Check,
    Concatenate,
    Gather,
    Input,
    Map,
    Number,
    Prefetch,
    Reduce,
    Scatter,
    Value,
    View,
    is_map,
)

#: Longer programs would take more than a few seconds to compile.
MAX_VALUES = 30_000
#: A reduction with this many terms and few results is cut into so many parts.
_LONG, _PARTS = 1 << 17, 8
DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfd"}


class Program:
    """The values made so far. Asking for the same value twice gives the first one again."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.constants: dict[Value, np.ndarray[Any, Any]] = {}  # inputs that never change
        self.effects: list[Value] = []  # checks and prefetches, which no other value needs
        self.inside: list[Any] = []  # the ops whose forward functions are being traced
        self._known: dict[Any, Value] = {}

    def add(
        self, kind: type[Value], shape: Shape, dtype: Any, args: Sequence[Value], *attributes: Any
    ) -> Value:
        value = kind(shape, np.dtype(dtype), tuple(args), *attributes)
        key = value if kind is Input else (kind, shape, value.dtype, *args, value.attributes)
        if key not in self._known:
            if value.dtype not in DTYPES:
                raise CompileError(f"compiled code has no {value.dtype}")
            if len(self.values) >= MAX_VALUES:
                raise CompileError(f"it unrolls into more than {MAX_VALUES:,} operations")
            self._known[key] = value
            self.values.append(value)
        return self._known[key]

    def input(self, shape: Shape, dtype: Any) -> Value:
        return self.add(Input, shape, dtype, ())

    def full(self, shape: Shape, number: Any, dtype: Any) -> Value:
        with np.errstate(over="ignore"):
            number = np.array(number, dtype).item()
        return self.view(self.add(Number, (), dtype, (), number), shape, ())

    def constant(self, array: np.ndarray[Any, Any]) -> Value:
        """An array that was computed while tracing."""
        first = array.flat[0] if array.size else 0
        uniform = array.size <= 1 or (first == array.flat[-1] and (array == first).all())
        if uniform and (first or (np.signbit(array) == np.signbit(first)).all()):
            return self.full(array.shape, first, array.dtype)
        key = (array.shape, array.dtype, array.tobytes())
        if key not in self._known:
            self._known[key] = self.input(array.shape, array.dtype)
            self.constants[self._known[key]] = np.frombuffer(key[2], key[1]).reshape(key[0])
        return self._known[key]

    def view(self, x: Value, shape: Shape, index: Index, at: Sequence[Value] = ()) -> Value:
        """The array of this shape whose entry (i, j, ...) is `x[index]`."""
        if 0 in shape:
            x, index, at = self.full((), 0, x.dtype), (), ()
        if isinstance(x, View):
            index, x = substitute(x.index, index), x.args[0]
        if 1 in shape:
            index = substitute(index, identity(shape))
        if isinstance(x, Number):
            at = ()
        if shape == x.shape and not at and index == identity(shape):
            return x
        return self.add(Gather if at else View, shape, x.dtype, (x, *at), index)

    def broadcast(self, x: Value, shape: Shape) -> Value:
        if x.shape == shape:
            return x
        index = (counter(axis, n) for axis, n in enumerate(x.shape, len(shape) - len(x.shape)))
        return self.view(x, shape, tuple(index))

    def transpose(self, x: Value, axes: Sequence[int]) -> Value:
        index = tuple(counter(list(axes).index(axis)) for axis in range(len(axes)))
        return self.view(x, tuple(x.shape[axis] for axis in axes), index)

    def map(self, function: str, dtype: Any, *args: Value) -> Value:
        shape = args[0].shape
        if any(x.shape != shape for x in args):
            shape = np.broadcast_shapes(*[x.shape for x in args])
        if 0 in shape:
            return self.full(shape, 0, dtype)
        args = tuple(self.broadcast(x, shape) for x in args)
        if len(views := [x for x in args if isinstance(x, View)]) == len(args):
            # Along an axis where every argument repeats, compute one entry and repeat that.
            varying = set().union(*[variables(x.index) for x in views])
            least = tuple(n if axis in varying else 1 for axis, n in enumerate(shape))
            if least != shape or (shape and not varying):
                small = least if varying else ()
                args = tuple(self.view(x, small, identity(least)) for x in args)
                return self.broadcast(self.map(function, dtype, *args), shape)
        return self.add(Map, shape, dtype, args, function)

    def cast(self, x: Value, dtype: Any) -> Value:
        if x.dtype == dtype:
            return x
        if isinstance(x, View) and x.args[0].size < x.size:
            return self.view(self.cast(x.args[0], dtype), x.shape, x.index)
        if isinstance(x, Number):
            with np.errstate(all="ignore"):
                return self.full((), np.array(x.number, x.dtype).astype(dtype), dtype)
        return self.map("cast", dtype, x)

    def reduce(self, function: str, x: Value, axes: Sequence[int]) -> Value:
        kept = [axis for axis in range(len(x.shape)) if axis not in axes]
        shape = tuple(x.shape[axis] for axis in kept)
        dtype = np.int32 if function.startswith("arg") else x.dtype
        if x.size == 0:
            if function not in ("sum", "prod") and any(x.shape[axis] == 0 for axis in axes):
                raise ValueError(f"an empty sequence has no {function}")
            return self.full(shape, function == "prod", dtype)
        if x.size == math.prod(shape) and not function.startswith("arg"):
            return self.reshape(x, shape)
        x = self.transpose(x, [*kept, *axes])
        if x.size >= _LONG and not function.startswith("arg"):
            longest = max(range(len(kept), len(x.shape)), key=x.shape.__getitem__)
            if x.shape[longest] >= max(_PARTS * 1024, 16 * math.prod(shape)):
                return self._reduce_in_parts(function, x, len(kept), longest)
            if not kept and x.size >= 64 * x.shape[0] >= 64 * _PARTS:
                rows = self.add(Reduce, x.shape[:1], dtype, [x], function)
                return self.add(Reduce, (), dtype, [rows], function)
        return self.add(Reduce, shape, dtype, [x], function)

    def _reduce_in_parts(self, function: str, x: Value, outer: int, axis: int) -> Value:
        """Cut a long axis into parts that threads can share. The shape alone decides where."""

        def parts(count: int, length: int, start: int) -> Value:
            shape = (count, *x.shape[:axis], length, *x.shape[axis + 1 :])
            index = [counter(i + 1) for i in range(len(x.shape))]
            index[axis] = affine(start, [(0, length), (axis + 1, 1)])
            terms = self._view_of_factors(x, shape, tuple(index))
            return self.add(Reduce, shape[: outer + 1], x.dtype, [terms], function)

        length, rest = divmod(x.shape[axis], _PARTS)
        total = self.reduce(function, parts(_PARTS, length, 0), [0])
        if not rest:
            return total
        last = self.reshape(parts(1, rest, _PARTS * length), total.shape)
        return self.map(PAIRWISE[function], x.dtype, total, last)

    def _view_of_factors(self, x: Value, shape: Shape, index: Index) -> Value:
        """A view. The terms of a product are too many to store, so it is of the factors."""
        if not is_map(x, "multiply"):
            return self.view(x, shape, index)
        factors = [self.view(factor, shape, index) for factor in x.args]
        return self.add(Map, shape, x.dtype, factors, "multiply")

    def scatter(
        self, x: Value, index: Index, at: Sequence[Value] = (), adds: bool = False
    ) -> Scatter:
        """A part for `concatenate`."""
        return Scatter(x.shape, x.dtype, (x, *at), substitute(index, identity(x.shape)), adds)

    def concatenate(
        self, shape: Shape, dtype: Any, parts: Sequence[Scatter], overlap: bool
    ) -> Value:
        """The parts must cover the array. If they `overlap`, they are written in order."""
        if 0 in shape:
            return self.full(shape, 0, dtype)
        parts = [x for x in parts if x.size]
        key = (Concatenate, shape, overlap, *[(x.args, x.attributes) for x in parts])
        if key not in self._known:  # A part belongs to one array, so it is not shared by itself.
            self.values += parts
            self._known[key] = self.add(Concatenate, shape, dtype, parts, overlap)
        return self._known[key]

    def reshape(self, x: Value, shape: Shape) -> Value:
        """Splitting an axis is a view. Merging axes is not, as each array has its own layout."""
        if x.size == 0:
            return self.full(shape, 0, x.dtype)
        groups = _matching_axes(x.shape, shape)
        merged = tuple(math.prod(x.shape[axis] for axis in old) for old, _ in groups)
        if isinstance(x, View):
            runs = _runs(x, [old for old, _ in groups])
        else:
            runs = all(len(old) == 1 for old, _ in groups)
        if runs:  # Running the last axis of each group past its end walks through the group.
            index = [ZERO] * len(x.shape)
            for old, new in groups:
                index[old[-1]] = _row_major(new, shape)
            return self.view(x, shape, tuple(index))
        part = self.scatter(x, tuple(_row_major(old, x.shape) for old, _ in groups))
        whole = self.concatenate(merged, x.dtype, [part], overlap=False)
        return self.view(whole, shape, tuple(_row_major(new, shape) for _, new in groups))

    def check(self, ok: Value) -> None:
        bad = self.cast(self.map("not", bool, ok), np.int32)
        if bad.size:
            worst = self.reduce("max", bad, range(len(bad.shape)))
            self.effects.append(self.add(Check, (), np.int32, [worst]))

    def prefetch(self, entries: Value) -> None:
        self.effects.append(self.add(Prefetch, entries.shape, entries.dtype, [entries]))

    def needed_for(self, outputs: Sequence[Value]) -> list[Value]:
        """The values that the outputs and the effects depend on, in order."""
        needed = {*outputs, *self.effects}
        for value in reversed(self.values):
            if value in needed:
                needed.update(value.args)
        return [value for value in self.values if value in needed]


def _matching_axes(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of old and of new axes that hold the same entries."""
    ours, theirs = ([axis for axis, n in enumerate(shape) if n != 1] for shape in (old, new))
    groups = []
    while ours:
        a, b = [ours.pop(0)], [theirs.pop(0)]
        while excess := math.prod(old[i] for i in a) - math.prod(new[i] for i in b):
            b.append(theirs.pop(0)) if excess > 0 else a.append(ours.pop(0))
        groups.append((a, b))
    return groups


def _row_major(axes: list[int], shape: Shape) -> Any:
    strides = (math.prod(shape[later] for later in axes[i + 1 :]) for i in range(len(axes)))
    return affine(0, zip(axes, strides, strict=True))


def _runs(view: View, groups: list[list[int]]) -> bool:
    """Whether a step along each axis of a group is a whole run along the next."""
    steps = [dict(part.terms) for part in view.index]
    return all(
        step.get(outer, 0) == step.get(inner, 0) * view.shape[inner]
        for group in groups
        for outer, inner in itertools.pairwise(group)
        for step in steps
    )
