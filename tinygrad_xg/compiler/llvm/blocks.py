"""The loops of a product that is cut into blocks. Its tiles are emitted as in any other kernel."""

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ..passes.kernel import Expr, Kernel, walk
from ..passes.memory import CACHE_LINE
from ..passes.schedule import Schedule
from .assembly import INDEX, Register, type_name
from .emit import Carried, Emitter
from .functions import cast
from .moves import Point, Scope

#: A sum of more blocks than this is added up in float64.
_MANY = 256


class Panel:
    """A stretch of a thread's own memory, which holds a block of something, tile after tile."""

    def __init__(
        self, emitter: BlockEmitter, axes: Sequence[int], dtype: np.dtype, blocks: Sequence[int]
    ) -> None:
        """The first of the `axes` is the slowest. Those of the reduction lie inside a tile."""
        self.emitter, self.dtype, plan = emitter, dtype, emitter.plan
        self.within: dict[int, int] = {}  # strides inside a tile
        self.between: dict[int, int] = {}  # and from one tile to the next, for each entry
        size, outer = 1, [axis for axis in axes if axis in plan.outer]
        for axis in sorted(outer, key=lambda axis: axis != plan.vector):
            self.within[axis], size = size, size * plan.steps[axis]
        for axis in reversed([axis for axis in axes if axis in plan.inner]):
            self.within[axis] = self.between[axis] = size
            size *= blocks[axis]
        for axis in reversed(outer):
            if blocks[axis] > plan.steps[axis]:
                self.between[axis] = size // plan.steps[axis]
                size *= blocks[axis] // plan.steps[axis]
        self.start = emitter.scratch
        emitter.scratch += -(-size * dtype.itemsize // CACHE_LINE) * CACHE_LINE

    def address(self, scope: Scope, point: Point) -> str:
        code, element = self.emitter.code, type_name(self.dtype)
        pointer = self.emitter.memory
        for axis, stride in self.between.items():
            key = (self, axis, start := scope.starts[axis], pointer)
            if key not in scope.known:
                start = code.number(start) if isinstance(start, int) else start
                distance = (
                    start - scope.ranges[axis][0] if axis in scope.ranges else start
                ) * stride
                scope.known[key] = code.name(f"getelementptr {element}, ptr {pointer}, {distance}")
            pointer = scope.known[key]
        offset = sum(stride * point[axis] for axis, stride in self.within.items())
        offset = self.start + offset * self.dtype.itemsize
        return code.name(f"getelementptr i8, ptr {pointer}, i64 {offset}")

    def load(self, scope: Scope, point: Point, width: int) -> Register:
        load = f"load {type_name(self.dtype, width)}, ptr {self.address(scope, point)}"
        return self.emitter.code.value(f"{load}, align {self.dtype.itemsize}", self.dtype, width)

    def store(self, value: Register, scope: Scope, point: Point) -> None:
        store = f"store {value}, ptr {self.address(scope, point)}, align {self.dtype.itemsize}"
        self.emitter.code.lines.append(store)


class BlockEmitter(Emitter):
    def __init__(self, kernel: Kernel, plan: Schedule) -> None:
        super().__init__(kernel, plan)
        assert plan.product is not None and self.reduction is not None
        self.product, blocks, dtype = plan.product, plan.blocks, self.reduction.dtype
        self.cuts = [axis for axis in plan.inner if blocks[axis] < plan.sizes[axis]]
        self.depth = math.prod(blocks[axis] for axis in plan.inner)

        def panel(x: Expr, blocks: Sequence[int]) -> Panel:
            return Panel(self, [a for a in plan.outer + plan.inner if a in x.axes], dtype, blocks)

        self.panels = {self.product.in_vectors: panel(self.product.in_vectors, blocks)}
        if plan.packs_rows:  # one tile at a time
            one_tile = [plan.steps[a] if a in plan.outer else n for a, n in enumerate(blocks)]
            self.panels[self.product.in_rows] = panel(self.product.in_rows, one_tile)
        if self.cuts:
            many = math.prod(plan.sizes[a] / blocks[a] for a in self.cuts) > _MANY
            self.totals = Panel(self, plan.outer, np.dtype(np.float64) if many else dtype, blocks)
        part = Register(self.code, "%part", INDEX, 1) * self.scratch
        self.memory = self.code.name(f"getelementptr i8, ptr {self.moves.pointers[-1]}, {part}")

    def nest(self, scope: Scope) -> None:
        product = self.product

        def blocks(scope: Scope, carried: Carried) -> Carried:
            self.each_block([*product.columns, *product.rows, *self.cuts], scope)
            return carried

        batch = [axis for axis in self.plan.outer if axis not in product.columns + product.rows]
        self.sweep(batch, scope, [], blocks)

    def each_block(self, axes: Sequence[int], scope: Scope) -> None:
        if not axes:
            return self.block(scope)
        axis, code = axes[0], self.code
        size, block = self.plan.sizes[axis], self.plan.blocks[axis]
        if block >= size:
            return self.each_block(axes[1:], scope)
        first, stop = scope.ranges.get(axis) or (code.number(0), code.number(size))

        def one(start: Register, carried: Carried) -> Carried:
            ranges = {**scope.ranges, axis: (start, (start + block).intrinsic("smin", stop))}
            self.each_block(axes[1:], scope.fork()._replace(ranges=ranges))
            return carried

        code.loop(first, stop, block, [], one)

    def block(self, scope: Scope) -> None:
        product, plan = self.product, self.plan
        columns = [axis for axis in plan.outer if axis in product.columns]
        self.pack(product.in_vectors, plan.packing, scope)

        def row(scope: Scope, carried: Carried) -> Carried:
            if plan.packs_rows:
                self.pack(product.in_rows, plan.inner, scope)
            return self.sweep(columns, scope, carried, self.tile)

        self.sweep([axis for axis in plan.outer if axis in product.rows], scope, [], row)

    def pack(self, x: Expr, loops: Sequence[int], scope: Scope) -> None:
        def copy(scope: Scope, carried: Carried) -> Carried:
            points = self.points(scope, sorted(x.axes))
            for load in (y for y in walk([x]) if y.op == "load"):
                self.moves.prefetch_ahead(load, scope, points)
            values = [self.evaluate(x, scope, point) for point in points]
            for point, value in zip(points, values, strict=True):
                self.panels[x].store(value, scope, point)
            return carried

        self.packed.pop(x, None)
        self.sweep(loops, scope.fork(), [], copy)
        self.packed[x] = self.panels[x].load

    def is_last(self, scope: Scope) -> Register:
        """Whether this block ends the sum."""
        ends = [scope.ranges[axis][1].equals(self.plan.sizes[axis]) for axis in self.cuts]
        return functools.reduce(operator.and_, ends, self.code.number(True, np.dtype(bool)))

    def prefetch(self, scope: Scope, points: list[Point]) -> None:
        ask: Callable[..., None] = super().prefetch
        self.code.when(self.is_last(scope), lambda: ask(scope.fork(), points))
        for point in points if self.cuts else ():
            if point[self.plan.vector] * self.totals.dtype.itemsize % CACHE_LINE == 0:
                self.moves.ask_for(self.totals.address(scope, point))

    def conclude(self, scope: Scope, points: list[Point], results: list[Register]) -> None:
        """Add the totals of the earlier blocks. After the last one, finish the tile."""
        if not self.cuts:
            return super().conclude(scope, points, results)
        code, dtype = self.code, results[0].dtype
        starts = [scope.ranges[axis][0].equals(0) for axis in self.cuts]
        is_first = functools.reduce(operator.and_, starts)
        totals = []
        for point, x in zip(points, results, strict=True):
            x = cast(x, self.totals.dtype)
            totals.append(is_first.choose(x, x + self.totals.load(scope, point, x.width)))
            self.totals.store(totals[-1], scope, point)
        finish: Callable[..., None] = super().conclude
        code.when(
            self.is_last(scope),
            lambda: finish(scope.fork(), points, [cast(x, dtype) for x in totals]),
        )
