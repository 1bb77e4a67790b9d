"""The flat program that tracing makes: a list of values, each computed from earlier ones.

There are few kinds of value, and none knows of layers or of calculus:

input    an array that is supplied when the program runs
number   a constant
step     how many steps of a loop have gone before this one
map      a function of entries, whose arguments all have the result's shape
view     entries of another value, picked by an index; later arguments are run-time indices
reduce   a sum, maximum or the like over the last axes. A matrix product is a sum of a map of views
piece    a value, to be written or added at an index of a `join`
join     an array put together from pieces
check    stops the step, before anything has changed, if its argument is true
hint     asks for its argument to be brought into the cache
call     a function that is left to NumPy
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import CompileError, at_users_line
from .index import ZERO, Index, Shape, affine, counter, identity, substitute, variables

#: Longer programs would take more than a few seconds to compile.
MAX_VALUES = 30_000
DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfd"}


@dataclass(eq=False, slots=True)
class Value:
    kind: str
    shape: Shape
    dtype: np.dtype[Any]
    args: tuple["Value", ...] = ()
    how: Any = None  # the function's name, the index, the number: whatever the kind needs
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = math.prod(self.shape)

    @property
    def is_plain_view(self) -> bool:
        return self.kind == "view" and len(self.args) == 1


class Program:
    """The values made so far. Asking for the same value twice gives the first one again."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.constants: dict[Value, np.ndarray[Any, Any]] = {}  # inputs that never change
        self.effects: list[Value] = []  # checks and hints, which no other value needs
        self.inside: list[Any] = []  # the ops whose forward functions are being traced
        self.refusal: CompileError | None = None
        self._known: dict[Any, Value] = {}

    def add(
        self, kind: str, shape: Shape, dtype: Any, args: Sequence[Value] = (), how: Any = None
    ) -> Value:
        dtype = np.dtype(dtype)
        key = (kind, shape, dtype, *args, key_of(how))
        if key not in self._known or kind in ("input", "piece"):
            if dtype not in DTYPES:
                raise at_users_line(f"compiled code has no {dtype}. Use float32 or float64.")
            if len(self.values) == MAX_VALUES:
                raise CompileError(
                    f"the step unrolls into more than {MAX_VALUES:,} operations. Shorten its "
                    "Python loops, or compile the body of the loop and call that."
                )
            self._known[key] = Value(kind, shape, dtype, tuple(args), how)
            self.values.append(self._known[key])
        return self._known[key]

    def input(self, shape: Shape, dtype: Any) -> Value:
        return self.add("input", shape, dtype)

    def full(self, shape: Shape, number: Any, dtype: Any) -> Value:
        with np.errstate(over="ignore"):
            number = np.array(number, dtype).item()
        return self.view(self.add("number", (), dtype, how=number), shape, ())

    def constant(self, array: np.ndarray[Any, Any]) -> Value:
        """An array that was computed while tracing."""
        first = array.flat[0] if array.size else 0
        if array.size <= 1 or (first == array.flat[-1] and (array == first).all()):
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
        if x.is_plain_view:
            x, index = x.args[0], substitute(x.how, index)
        if 1 in shape:
            index = substitute(index, identity(shape))
        if x.kind == "number":
            at = ()
        if shape == x.shape and not at and index == identity(shape):
            return x
        return self.add("view", shape, x.dtype, (x, *at), index)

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
        if all(x.is_plain_view for x in args):
            # Along an axis where every argument repeats, compute one entry and repeat that.
            varying = set().union(*[variables(x.how) for x in args])
            least = tuple(n if axis in varying else 1 for axis, n in enumerate(shape))
            if least != shape or (shape and not varying):
                small = least if varying else ()
                args = tuple(self.view(x, small, identity(least)) for x in args)
                return self.broadcast(self.map(function, dtype, *args), shape)
        return self.add("map", shape, dtype, args, function)

    def cast(self, x: Value, dtype: Any) -> Value:
        if x.dtype == dtype:
            return x
        if x.is_plain_view and x.args[0].size < x.size:
            return self.view(self.cast(x.args[0], dtype), x.shape, x.how)
        if x.kind == "number":
            with np.errstate(all="ignore"):
                return self.full((), np.array(x.how, x.dtype).astype(dtype), dtype)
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
        return self.add("reduce", shape, dtype, [self.transpose(x, [*kept, *axes])], function)

    def piece(self, x: Value, index: Index, at: Sequence[Value] = (), adds: bool = False) -> Value:
        how = (substitute(index, identity(x.shape)), adds)
        return self.add("piece", x.shape, x.dtype, (x, *at), how)

    def join(self, shape: Shape, dtype: Any, pieces: Sequence[Value], overlap: bool) -> Value:
        """The pieces must cover the array. If they `overlap`, they are written in order."""
        if 0 in shape:
            return self.full(shape, 0, dtype)
        return self.add("join", shape, dtype, [x for x in pieces if x.size], overlap)

    def reshape(self, x: Value, shape: Shape) -> Value:
        """Splitting an axis is a view. Merging axes is not, as each array has its own layout."""
        if x.size == 0:
            return self.full(shape, 0, x.dtype)
        groups = _matching_axes(x.shape, shape)
        merged = tuple(math.prod(x.shape[axis] for axis in old) for old, _ in groups)
        if x.is_plain_view:
            runs = _runs(x, [old for old, _ in groups])
        else:
            runs = all(len(old) == 1 for old, _ in groups)
        if runs:  # Running the last axis of each group past its end walks through the group.
            index = [ZERO] * len(x.shape)
            for old, new in groups:
                index[old[-1]] = _row_major(new, shape)
            return self.view(x, shape, tuple(index))
        piece = self.piece(x, tuple(_row_major(old, x.shape) for old, _ in groups))
        whole = self.join(merged, x.dtype, [piece], overlap=False)
        return self.view(whole, shape, tuple(_row_major(new, shape) for _, new in groups))

    def check(self, ok: Value) -> None:
        bad = self.cast(self.map("not", bool, ok), np.int32)
        if bad.size:
            worst = self.reduce("max", bad, range(len(bad.shape)))
            self.effects.append(self.add("check", (), np.int32, [worst]))

    def hint(self, entries: Value) -> None:
        self.effects.append(self.add("hint", entries.shape, entries.dtype, [entries]))

    def needed_for(self, outputs: Sequence[Value]) -> list[Value]:
        """The values that the outputs and the effects depend on, in order."""
        needed = {*outputs, *self.effects}
        for value in reversed(self.values):
            if value in needed:
                needed.update(value.args)
        return [value for value in self.values if value in needed]


def key_of(how: Any) -> Any:
    """What to compare in place of `how`. To ==, 0.0 is -0.0, and NaN is not itself."""
    return repr(how) if type(how) is float else how


def number_in(x: Value) -> Any:
    """The constant that fills `x`, or None."""
    x = x.args[0] if x.is_plain_view else x
    return x.how if x.kind == "number" else None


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


def _runs(view: Value, groups: list[list[int]]) -> bool:
    """Whether a step along each axis of a group is a whole run along the next."""
    steps = [dict(part.terms) for part in view.how]
    return all(
        step.get(outer, 0) == step.get(inner, 0) * view.shape[inner]
        for group in groups
        for outer, inner in itertools.pairwise(group)
        for step in steps
    )
