"""From a kernel and its schedule to LLVM's assembly language.

The loops step from tile to tile. Inside a tile every point is written out, and each expression
is remembered by the part of the point that it depends on. So in a tile of 6 rows by 2 vectors of
a matrix product, 8 loads serve 12 multiplications, with no code about matrices.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ir.values import PAIRWISE
from ..passes.kernel import Expr, Kernel, walk
from ..passes.schedule import Schedule
from .assembly import INDEX, Code, Register
from .functions import FUNCTIONS, cast
from .moves import Moves, Point, Scope

#: Every kernel has this signature. It returns 1, or 0 if a check has failed.
SIGNATURE = "(ptr %buffers, i64 %step, i64 %last, i64 %part, i64 %parts)"
#: A tile whose points have more expressions than this between them is finished in a loop.
_WRITTEN_OUT = 64
#: A total of more terms than `_LONG` is made of blocks of about `_BLOCK`, added up in float64.
_LONG, _BLOCK = 4096, 256
Carried = list[Register]


def _neutral(how: str, dtype: np.dtype[Any]) -> Any:
    """The value that changes nothing in a reduction."""
    if how in ("sum", "prod"):
        return int(how == "prod")
    if dtype.kind == "f":
        return -math.inf if how.endswith("max") else math.inf
    return np.iinfo(dtype).min if how.endswith("max") else np.iinfo(dtype).max


class Emitter:
    def __init__(self, kernel: Kernel, plan: Schedule) -> None:
        self.kernel, self.plan, self.code = kernel, plan, Code()
        self.moves = Moves(self.code, plan, self.evaluate)
        self.after = walk(kernel.stores, into_reductions=False)
        self.reduction = next((x for x in self.after if x.op == "reduce"), None)
        #: How many terms a total has at most, before it is set aside.
        self.depth = math.prod(-(-plan.sizes[axis] // self.unit(axis)) for axis in plan.inner)
        #: How to read an expression that has been packed, and the bytes that a thread needs for
        #: that.
        self.packed: dict[Expr, Callable[..., Register]] = {}
        self.scratch = 0

    def function(self, name: str) -> str:
        scope = Scope({}, {}, {}, {})
        if self.reduction is None:  # With a reduction, the registers are needed for that.
            self.hoist(self.after, lambda x: not x.axes, scope, [(0,) * len(self.plan.sizes)])
        self.loops(scope)
        body = "\n".join(self.code.stack + self.code.lines)
        head = f"define i32 @{name}{SIGNATURE} nounwind"
        return f"{head} {{\nentry:\n{body}\nret i32 1\nfail:\nret i32 0\n}}"

    # Loops

    def loops(self, scope: Scope) -> None:
        if self.plan.shared:
            first, stop = scope.ranges[self.plan.split] = self.share(self.plan.split)
            self.code.when(first < stop, lambda: self.nest(scope))
        else:
            self.nest(scope)

    def nest(self, scope: Scope) -> None:
        self.sweep(self.plan.outer, scope, [], self.tile)

    def share(self, axis: int) -> tuple[Register, Register]:
        """The range of an axis that is this thread's: a whole number of tiles."""
        size, step = self.plan.sizes[axis], self.plan.steps[axis]
        part, parts = (Register(self.code, name, INDEX, 1) for name in ("%part", "%parts"))
        first, stop = (i * -(-size // step) / parts * step for i in (part, part + 1))
        return first, stop.intrinsic("smin", stop.like(size))

    def sweep(
        self,
        axes: Sequence[int],
        scope: Scope,
        carried: Carried,
        body: Callable[[Scope, Carried], Carried],
    ) -> Carried:
        """Run `body` on each tile of these axes."""
        if not axes:
            return body(scope, carried)

        def rest(scope: Scope, carried: Carried) -> Carried:
            return self.sweep(axes[1:], scope, carried, body)

        return self.cut(axes[0], self.plan.steps[axes[0]], scope, carried, rest)

    def cut(
        self,
        axis: int,
        step: int,
        scope: Scope,
        carried: Carried,
        body: Callable[[Scope, Carried], Carried],
    ) -> Carried:
        """Cut the scope's part of an axis into stretches: a loop over whole ones, then the rest."""
        code, origin = self.code, scope.starts.get(axis)
        whole, rest = divmod(scope.extents.get(axis, self.plan.sizes[axis]), step)

        def stretch(start: Any, carried: Carried, extent: int = step) -> Carried:
            if origin:
                start = start + origin if isinstance(start, Register) else origin + start
            return body(scope.within(axis, start, extent), carried)

        if axis in scope.ranges and origin is None:  # a thread's share, or a block
            first, stop = scope.ranges[axis]
            if not rest:
                return code.loop(first, stop, step, carried, stretch)
            end = stop.intrinsic("smin", stop.like(whole * step))
            code.when(first < end, lambda: code.loop(first, end, step, [], stretch))
            code.when(end < stop, lambda: stretch(whole * step, [], rest))
            return []
        if whole > 1:
            carried = code.loop(code.number(0), code.number(whole * step), step, carried, stretch)
        elif whole:
            carried = stretch(0, carried)
        return stretch(whole * step, carried, rest) if rest else carried

    def points(self, scope: Scope, axes: Sequence[int], at: Point | None = None) -> list[Point]:
        """The points of the current tile along these axes, as offsets from its corner."""
        offsets: list[Sequence[int]] = [[i] for i in at or (0,) * len(self.plan.sizes)]
        for axis in axes:
            offsets[axis] = range(0, scope.extents[axis], self.unit(axis))
        order = sorted(range(len(offsets)), key=lambda axis: axis == self.plan.vector)
        places = [order.index(axis) for axis in range(len(order))]
        combinations = itertools.product(*[offsets[axis] for axis in order])
        return [tuple(each[place] for place in places) for each in combinations]

    # Expressions

    def evaluate(self, x: Expr, scope: Scope, point: Point, width: int = 0) -> Register:
        """`x` at one point: a vector if it varies along the vector's axis, or by `width`."""
        own = self.plan.lanes if self.plan.vector in x.axes else 1
        width = max(width, own)
        key = (x, width, *[point[axis] for axis in x.axes])
        if key not in scope.known:
            if width > own:
                result = self.evaluate(x, scope, point).splat(width)
            elif x in self.packed:
                result = self.packed[x](scope, point, own)
            elif x.op == "number":
                result = self.code.number(x.how, x.dtype)
            elif x.op == "step":
                result = Register(self.code, "%step", INDEX, 1)
            elif x.op == "load":
                result = self.moves.load(x, scope, point)
            else:
                args = [self.evaluate(arg, scope, point, width) for arg in x.args]
                result = cast(args[0], x.dtype) if x.op == "cast" else FUNCTIONS[x.op](*args)
            scope.known[key] = result
        return scope.known[key]

    def hoist(
        self,
        exprs: list[Expr],
        is_steady: Callable[[Expr], bool],
        scope: Scope,
        points: list[Point],
    ) -> None:
        """Compute, before some loops, the arguments that do not change inside them."""
        for x in exprs:
            if not is_steady(x):
                width = self.plan.lanes if self.plan.vector in x.axes and x.array is None else 1
                for arg, point in itertools.product(filter(is_steady, x.args), points):
                    self.evaluate(arg, scope, point, width)

    def tile(self, scope: Scope, carried: Carried) -> Carried:
        points = self.points(scope, self.plan.outer)
        if self.reduction is None:
            self.finish(scope, points, [])
            return carried
        self.prefetch(scope, points)
        self.conclude(scope, points, self.reduce(self.reduction, scope, points))
        return carried

    def prefetch(self, scope: Scope, points: list[Point]) -> None:
        for x in self.after:
            if x.array is not None and x.how != "last step":
                self.moves.prefetch(x, scope, points)

    def conclude(self, scope: Scope, points: list[Point], results: list[Register]) -> None:
        if len(points) * len(self.after) > _WRITTEN_OUT and (axis := self.rolled(scope)) >= 0:
            self.finish_in_loop(axis, scope, points, results)
        else:
            self.finish(scope, points, results)

    def rolled(self, scope: Scope) -> int:
        """The axis along which a tile has most whole points, or -1 if it has only one."""
        units = {axis: divmod(scope.extents[axis], self.unit(axis)) for axis in self.plan.outer}
        whole = {axis: count for axis, (count, rest) in units.items() if count > 1 and not rest}
        return max(whole, key=whole.__getitem__, default=-1)

    def unit(self, axis: int) -> int:
        return self.plan.lanes if axis == self.plan.vector else 1

    def finish_in_loop(
        self, axis: int, scope: Scope, points: list[Point], results: list[Register]
    ) -> None:
        """Park the results on the stack and finish them a row at a time: it is less to compile."""
        code, unit, kind = self.code, self.unit(axis), results[0].type
        row = [point for point in points if point[axis] == 0]
        stack = code.on_stack(f"[{len(points)} x {kind}]")
        by_row = sorted(zip(points, results, strict=True), key=lambda pair: pair[0][axis])
        for i, (_, result) in enumerate(by_row):
            slot = code.name(f"getelementptr {kind}, ptr {stack}, i64 {i}")
            code.lines.append(f"store {result}, ptr {slot}")

        def finish_row(i: Register, carried: Carried) -> Carried:
            slots = [
                f"getelementptr [{len(row)} x {kind}], ptr {stack}, {i}, i64 {j}"
                for j in range(len(row))
            ]
            parked = [results[0].emit(f"load {kind}, ptr {code.name(slot)}") for slot in slots]
            here = scope.within(axis, i * unit + scope.starts[axis], unit)
            # What was computed for the tile's first row does not hold for this one.
            self.finish(here._replace(known={}), row, parked)
            return carried

        code.loop(code.number(0), code.number(len(points) // len(row)), 1, [], finish_row)

    def finish(self, scope: Scope, points: list[Point], results: list[Register]) -> None:
        """Compute and store all that follows the reduction, whose results are given."""
        if self.reduction is not None:
            for point, result in zip(points, results, strict=True):
                key = (self.reduction, result.width, *[point[a] for a in self.reduction.axes])
                scope.known[key] = result
        width = self.plan.lanes if self.plan.vector in self.plan.outer else 1
        at_end = [store for store in self.kernel.stores if store.how == "last step"]
        if at_end:  # First, while the state that they may read is still the old one.
            last = Register(self.code, "%last", INDEX, 1).equals(1)
            self.code.when(last, lambda: self.store(at_end, scope.fork(), points, width))
        self.store([x for x in self.kernel.stores if x not in at_end], scope, points, width)

    def store(self, stores: list[Expr], scope: Scope, points: list[Point], width: int) -> None:
        for ahead, point in itertools.product([x for x in stores if x.op == "prefetch"], points):
            self.moves.ask_for(self.moves.address(ahead.args[0], scope, point))
        stores = [x for x in stores if x.op != "prefetch"]
        exprs = [x for x in walk(stores, into_reductions=False) if x not in stores]
        for group in (points[i : i + 4] for i in range(0, len(points), 4)):
            for x, point in itertools.product(exprs, group):  # All loads precede the stores.
                self.evaluate(x, scope, point)
            for point, store in itertools.product(group, stores):
                value = self.evaluate(store.args[0], scope, point, width)
                if store.op == "check":
                    passed = f"passed{len(self.code.lines)}"
                    self.code.lines.append(f"br {value.equals(0)}, label %{passed}, label %fail")
                    self.code.start(passed)
                else:
                    self.moves.store(store, value, scope, point)

    # Reductions

    def reduce(self, reduction: Expr, scope: Scope, points: list[Point]) -> list[Register]:
        plan, (term,), how = self.plan, reduction.args, reduction.how
        unpacked = walk([x for x in term.args if x not in self.packed] if self.packed else [term])
        self.hoist(unpacked, lambda x: x.axes.isdisjoint(plan.inner), scope, points)
        start = self.code.number(_neutral(how, term.dtype), term.dtype, plan.lanes)
        if how not in PAIRWISE:
            return self.search(term, how, start, scope, points)
        combine = FUNCTIONS[PAIRWISE[how]]
        # An addition takes several cycles, so a small tile keeps several totals for each result.
        at_once = math.prod(-(-plan.steps[a] // self.unit(a)) for a in plan.inner)
        chains = min(max(8 // len(points), 1), at_once)
        across = plan.vector in plan.inner  # The lanes of a vector belong to one result.
        loads = [x for x in unpacked if x.op == "load"]
        fused = how == "sum" and term.op == "multiply"

        def accumulate(inner: Scope, totals: Carried) -> Carried:
            totals = list(totals)
            for x in loads:
                self.moves.prefetch_ahead(x, inner, points)
            for turn, along in enumerate(self.points(inner, plan.inner)):
                here = inner.fork()
                for i, point in enumerate(points, turn % chains * len(points)):
                    point = tuple(map(sum, zip(point, along, strict=True)))
                    filled = self.moves.filled(here, point) if across else plan.lanes
                    if fused and filled == plan.lanes:
                        a, b = (self.evaluate(x, here, point, plan.lanes) for x in term.args)
                        totals[i] = a.multiply_add(b, totals[i])
                        continue
                    value = self.evaluate(term, here, point, plan.lanes)
                    if filled < plan.lanes:  # The lanes past the end must not count.
                        kept = [j if j < filled else j + plan.lanes for j in range(plan.lanes)]
                        value = value.shuffle(kept, start)
                    totals[i] = combine(totals[i], value)
            return totals

        totals = [start] * (chains * len(points))
        terms = self.depth // chains
        if how == "sum" and term.dtype == np.float32 and terms > _LONG:
            totals = self.in_blocks(scope, totals, accumulate, max(_BLOCK * chains // at_once, 1))
        else:
            totals = self.sweep(plan.inner, scope, totals, accumulate)
        results = [_in_pairs(combine, totals[i :: len(points)]) for i in range(len(points))]
        return [_across_lanes(combine, x) for x in results] if across else results

    def in_blocks(
        self, scope: Scope, zeros: Carried, body: Callable[[Scope, Carried], Carried], tiles: int
    ) -> Carried:
        """A long sum. After each block of tiles its totals move to the stack, in float64."""
        code, plan, outer = self.code, self.plan, list(self.plan.inner)
        wide = cast(zeros[0], np.dtype(np.float64))
        slots = [code.on_stack(wide.type) for _ in zeros]
        code.lines += [f"store {wide}, ptr {slot}" for slot in slots]
        while (count := -(-plan.sizes[outer[-1]] // plan.steps[outer[-1]])) <= tiles:
            tiles //= count  # A block has all of this axis.
            outer.pop()
        axis, within = outer[-1], plan.inner[len(outer) - 1 :]

        def stored(slot: str) -> Register:
            return wide.emit(f"load {wide.type}, ptr {slot}")

        def block(scope: Scope, carried: Carried) -> Carried:
            for slot, total in zip(slots, self.sweep(within, scope, zeros, body), strict=True):
                code.lines.append(f"store {stored(slot) + cast(total, wide.dtype)}, ptr {slot}")
            return carried

        def blocks(scope: Scope, carried: Carried) -> Carried:
            return self.cut(axis, tiles * plan.steps[axis], scope, carried, block)

        self.sweep(outer[:-1], scope, [], blocks)
        return [cast(stored(slot), zeros[0].dtype) for slot in slots]

    def search(
        self, term: Expr, how: str, start: Register, scope: Scope, points: list[Point]
    ) -> list[Register]:
        """Argmax or argmin: carry the best value so far, and where it was."""
        places, count = np.dtype(np.int32), len(points)

        def compare(inner: Scope, carried: Carried) -> Carried:
            bests, found = carried[:count], carried[count:]
            for along in self.points(inner, self.plan.inner):
                place = self.code.number(sum(along))
                for axis in self.plan.inner:
                    place = place + inner.starts[axis]
                place = cast(place, places).splat(start.width)
                for i, point in enumerate(points):
                    point = tuple(map(sum, zip(point, along, strict=True)))
                    value = self.evaluate(term, inner, point, start.width)
                    worse = value <= bests[i] if how == "argmax" else value >= bests[i]
                    stays = worse | bests[i].differs(bests[i])  # The first NaN wins, as in NumPy.
                    bests[i] = stays.choose(bests[i], value)
                    found[i] = stays.choose(found[i], place)
            return bests + found

        first = self.code.number(0, places, start.width)
        carried = self.sweep(self.plan.inner, scope, [start] * count + [first] * count, compare)
        return carried[count:]


def _in_pairs(combine: Callable[..., Register], xs: list[Register]) -> Register:
    half = len(xs) // 2
    return combine(_in_pairs(combine, xs[:half]), _in_pairs(combine, xs[half:])) if half else xs[0]


def _across_lanes(combine: Callable[..., Register], x: Register) -> Register:
    while (half := x.width // 2) >= 1:
        x = combine(x.shuffle(range(half)), x.shuffle(range(half, 2 * half)))
    return x
