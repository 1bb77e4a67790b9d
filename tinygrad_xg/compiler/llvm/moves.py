"""Emitting loads and stores: whole vectors where the layout allows, and lane by lane elsewhere."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..passes.kernel import Expr
from ..passes.memory import CACHE_LINE
from ..passes.schedule import Schedule
from .assembly import INDEX, Code, Register, type_name

#: A place in a tile: how far it is from the corner, along each axis.
type Point = tuple[int, ...]
BYTE = np.dtype(np.uint8)
#: Processors foresee strides shorter than this many bytes. We look this many turns ahead.
_LEAP, _AHEAD = 1024, 12


class Scope(NamedTuple):
    """Where the enclosing loops stand, and what has been computed there."""

    starts: dict[int, Register | int]
    extents: dict[int, int]
    known: dict[Any, Any]
    #: For an axis of which only a part is to be covered: where that starts and stops.
    ranges: dict[int, tuple[Register, Register]]

    def within(self, axis: int, start: Register | int, extent: int) -> Scope:
        starts, extents = {**self.starts, axis: start}, {**self.extents, axis: extent}
        return Scope(starts, extents, dict(self.known), self.ranges)

    def fork(self) -> Scope:
        return self._replace(known=dict(self.known))


class Moves:
    def __init__(self, code: Code, plan: Schedule, evaluate: Callable[..., Register]) -> None:
        self.code, self.plan, self.evaluate = code, plan, evaluate
        count = len(plan.buffers) + bool(plan.blocks)  # The last is the threads' own memory.
        slots = (self._moved("%buffers", "ptr", f"i64 {i}") for i in range(count))
        self.pointers = [code.name(f"load ptr, ptr {slot}") for slot in slots]

    def _moved(self, pointer: str, element: str, distance: Register | str) -> str:
        return self.code.name(f"getelementptr {element}, ptr {pointer}, {distance}")

    def filled(self, scope: Scope, point: Point) -> int:
        """How many lanes of the vector at this point lie before the end of its axis."""
        vector = self.plan.vector
        return min(self.plan.lanes, scope.extents[vector] - point[vector])

    def address(self, x: Expr, scope: Scope, point: Point, lane: int = 0) -> str:
        """A pointer, made of a part that the whole tile shares and a constant."""
        buffer, (offset, terms) = self.plan.accesses[x][:2]
        moving = []
        for variable, stride in terms:
            if variable < 0:
                lookup = self.evaluate(x.lookups[~variable], scope, point)
                key: Any = (lookup, lane if lookup.width > 1 else 0)
                if key not in scope.known:
                    scope.known[key] = lookup.lane(lane)
                moving.append((scope.known[key], stride))
                continue
            offset += stride * (point[variable] + (lane if variable == self.plan.vector else 0))
            start = scope.starts[variable]
            if isinstance(start, int):
                offset += stride * start
            else:
                moving.append((start, stride))
        element, pointer = type_name(_stored(x)), self.pointers[buffer]
        for position, stride in moving:
            key = (pointer, position, stride)
            if key not in scope.known:
                if stride != 1:
                    position = self.code.value(f"mul nsw {position}, {stride}", INDEX)
                scope.known[key] = self._moved(pointer, element, position)
            pointer = scope.known[key]
        return self._moved(pointer, element, f"i64 {offset}") if offset else pointer

    def _runs_along(self, x: Expr, axis: int) -> bool:
        """Whether the entries along this axis lie side by side."""
        return (axis, 1) in self.plan.accesses[x].place.terms and not any(
            axis in lookup.axes for lookup in x.lookups
        )

    def _read(self, x: Expr, pointer: str, width: int) -> Register:
        dtype = _stored(x)
        instruction = f"load {type_name(dtype, width)}, ptr {pointer}, align {dtype.itemsize}"
        return self.code.value(instruction, dtype, width)

    def _write(self, x: Expr, value: Register, pointer: str) -> None:
        if x.how == "add":
            old = self._read(x, pointer, value.width)
            value = old | value if x.dtype == bool else old + value
        self.code.lines.append(f"store {value}, ptr {pointer}, align {value.dtype.itemsize}")

    def _width(self, x: Expr, scope: Scope, point: Point) -> int:
        return self.plan.lanes if self.plan.accesses[x].padded else self.filled(scope, point)

    def _is_square(self, scope: Scope, point: Point) -> bool:
        return (
            scope.extents.get(self.plan.transposed) == self.plan.lanes == self.filled(scope, point)
        )

    def load(self, x: Expr, scope: Scope, point: Point) -> Register:
        lanes, across = self.plan.lanes, self.plan.transposed
        if self.plan.vector not in x.axes:
            value = self._read(x, self.address(x, scope, point), 1)
        elif self._runs_along(x, self.plan.vector):
            value = self._read(x, self.address(x, scope, point), self._width(x, scope, point))
            if value.width == 1:
                value = value.splat(lanes)
            elif value.width < lanes:
                value = value.shuffle([min(lane, value.width) for lane in range(lanes)])
        elif self._runs_along(x, across) and self._is_square(scope, point):
            corner = tuple(0 if axis == across else i for axis, i in enumerate(point))
            if (x, corner) not in scope.known:
                rows = [
                    self._read(x, self.address(x, scope, corner, i), lanes) for i in range(lanes)
                ]
                scope.known[x, corner] = _transpose(rows)
            value = scope.known[x, corner][point[across]]
        else:
            value = self.code.number(0, _stored(x), lanes)
            for lane in range(self.filled(scope, point)):
                entry = self._read(x, self.address(x, scope, point, lane), 1)
                value = value.emit(f"insertelement {value}, {entry}, i32 {lane}")
        return value.differs(0) if x.dtype == bool else value

    def store(self, x: Expr, value: Register, scope: Scope, point: Point) -> None:
        value = value.convert("zext", BYTE) if x.dtype == bool else value
        if value.width == 1:
            self._write(x, value, self.address(x, scope, point))
        elif self._runs_along(x, self.plan.vector):
            width = self._width(x, scope, point)
            value = value if width == value.width else value.shuffle(range(width))
            self._write(x, value, self.address(x, scope, point))
        else:
            for lane in range(self.filled(scope, point)):
                self._write(x, value.lane(lane), self.address(x, scope, point, lane))

    def prefetch(self, x: Expr, scope: Scope, points: list[Point]) -> None:
        """Ask for what a tile will need after its reduction, so that it arrives meanwhile."""
        vector = self.plan.vector
        if self.plan.accesses[x].distant and self._runs_along(x, vector) and not x.lookups:
            for point in points:
                key = (self.plan.accesses[x], point)
                if point[vector] * x.dtype.itemsize % CACHE_LINE == 0 and key not in scope.known:
                    scope.known[key] = self.address(x, scope, point)
                    self.ask_for(scope.known[key])

    def prefetch_ahead(self, x: Expr, scope: Scope, points: list[Point]) -> None:
        """In a reduction, ask for a later turn's lines if they are too far apart to be guessed."""
        axis, access, size = self.plan.inner[-1], self.plan.accesses[x], x.dtype.itemsize
        strides = dict(access.place.terms)
        leaps = abs(strides.get(axis, 0)) * size >= _LEAP and self.plan.steps[axis] == 1
        if leaps and access.distant and not x.lookups:
            offsets = [sum(strides.get(a, 0) * i for a, i in enumerate(p)) * size for p in points]
            lines = {offset // CACHE_LINE: p for offset, p in zip(offsets, points, strict=True)}
            for point in list(lines.values())[:2]:
                later = tuple(_AHEAD if a == axis else i for a, i in enumerate(point))
                self.ask_for(self.address(x, scope, later))

    def ask_for(self, pointer: str) -> None:
        self.code.declared.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self.code.lines.append(f"call void @llvm.prefetch.p0(ptr {pointer}, i32 0, i32 3, i32 1)")


def _stored(x: Expr) -> np.dtype[Any]:
    """In memory a Boolean is a byte."""
    return BYTE if x.dtype == bool else x.dtype


def _transpose(rows: list[Register]) -> list[Register]:
    """Transpose a square by swapping its corners, then the corners of each quarter, and so on."""
    n, rows = len(rows), list(rows)
    for half in (n >> level for level in range(1, n.bit_length())):
        low = [n + j - half if j & half else j for j in range(n)]
        high = [n + j if j & half else j + half for j in range(n)]
        for i in (i for i in range(n) if not i & half):
            a, b = rows[i], rows[i + half]
            rows[i], rows[i + half] = a.shuffle(low, b), a.shuffle(high, b)
    return rows
