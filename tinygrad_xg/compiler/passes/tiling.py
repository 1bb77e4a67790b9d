"""Tiles: how many entries a kernel works on at once, chosen by a rough count of cycles.

A matrix product is fast when a block of results stays in registers, so that each value loaded is
used several times. Nothing here knows of matrices, though: it only counts the loads that a tile
needs, from the loop variables that each depends on.
"""

import functools
import itertools
import math
from typing import NamedTuple

from ..target import Target
from .kernel import Expr, Kernel, walk

#: Cycles for a vector of results, when enough of them overlap. Most functions take `_QUICK`.
_CYCLES = {"divide": 4, "sqrt": 5, "exp": 7, "expm1": 14, "tanh": 9, "log": 11, "log1p": 16}
_CYCLES |= {"number": 0, "reduce": 0, "store": 1, "floor_divide": 8}
_ONE_BY_ONE = {"sin": 30, "cos": 30, "power": 40}  # calls into the C library, for each entry

_QUICK = 0.4
_LATENCY = 4  # of an addition
_ACROSS_LANES = 5  # to add up the lanes of one vector


class Work(NamedTuple):
    """All that the choice of a tile depends on. Kernels of one form share it."""

    sizes: tuple[int, ...]
    outer: int
    lanes: int
    loads: tuple[frozenset[int], ...]  # the axes of each load inside the reduction
    sliding: frozenset[int]  # outer axes along which a load finds what an inner loop will need
    body: float  # cycles for a vector, inside the reduction
    finish: float  # and outside it
    serial: float  # cycles for each entry that vectors do not shorten
    searches: bool  # The reduction keeps an index beside its value.


class Tile(NamedTuple):
    cycles: float  # for the whole kernel
    vector: int  # the axis along which vectors lie, or -1
    lanes: int
    unroll: tuple[int, ...]  # for each axis, how many entries or vectors to take at once


def _cycles(exprs: list[Expr]) -> float:
    return sum(_CYCLES.get(x.op, _QUICK) for x in exprs if x.axes or x.op == "store")


def describe(kernel: Kernel, target: Target) -> Work:
    after = walk(kernel.stores, into_reductions=False)
    reduction = next((x for x in after if x.op == "reduce"), None)
    inside = [] if reduction is None else walk(reduction.args)
    inside = [x for x in inside if max(x.axes, default=-1) >= kernel.outer]
    floats = [x.dtype.itemsize for x in inside or after if x.dtype.kind == "f" and x.axes]
    itemsize = (
        min(floats, default=4) if reduction is None else max(reduction.args[0].dtype.itemsize, 4)
    )
    loads = [x for x in inside if x.op == "load"]
    parts = [[v for v, _ in part.terms] for x in loads for part in x.index]
    arithmetic = _cycles([x for x in inside if x.op != "load"])
    fused = reduction is not None and reduction.how == "sum" and reduction.args[0].op == "multiply"
    return Work(
        kernel.sizes,
        kernel.outer,
        target.vector_bytes // itemsize,
        tuple(x.axes for x in loads),
        frozenset(part[0] for part in parts if len(part) > 1 and part[-1] >= kernel.outer),
        arithmetic + (0.1 if fused else 0.5),
        _cycles(after),
        sum(_ONE_BY_ONE.get(x.op, 0) for x in after + inside),
        reduction is not None and reduction.how.startswith("arg"),
    )


@functools.lru_cache(maxsize=1024)
def tiles(work: Work, registers: int) -> dict[int, Tile]:
    """For each axis along which the vectors could lie, the best tile."""
    axes = range(work.outer if work.searches else len(work.sizes))
    choose = _reduction_tile if work.outer < len(work.sizes) else _plain_tile
    options = {}
    for vector in axes or [-1]:
        lanes = 1 if vector < 0 else min(work.lanes, 1 << (work.sizes[vector] - 1).bit_length())
        units = [-(-n // lanes) if axis == vector else n for axis, n in enumerate(work.sizes)]
        cycles, unroll = choose(work, vector, units, registers)
        cycles += work.serial * math.prod(work.sizes)
        factors = tuple(unroll.get(axis, 1) for axis in range(len(units)))
        options[vector] = Tile(cycles, vector, lanes, factors)
    return options


def _even(count: int, most: int) -> int:
    """A factor up to `most` that leaves no rest if it can, since a rest is more code to compile."""
    return next((n for n in range(most, 1, -1) if count % n == 0), min(most, 2, count))


def _plain_tile(
    work: Work, vector: int, units: list[int], registers: int
) -> tuple[float, dict[int, int]]:
    if vector < 0:
        return work.finish, {}
    unroll = _even(units[vector], 4 if work.finish < 4 else 2 if work.finish < 16 else 1)
    rows = math.prod(units) / units[vector]
    return rows * (units[vector] * (work.finish + 0.5 / unroll) + 1), {vector: unroll}


def _reduction_tile(
    work: Work, vector: int, units: list[int], registers: int
) -> tuple[float, dict[int, int]]:
    outer = range(work.outer)
    depth = math.prod(units[work.outer :])
    last = vector if vector >= work.outer else len(units) - 1  # the innermost loop
    finish = work.finish + (_ACROSS_LANES if vector >= work.outer else 0)
    room = registers // 4 if work.searches else registers - 2

    def cycles(a: int, m: int, b: int, n: int) -> float:
        """For one tile of m along axis a by n along axis b."""
        loads = memory = 0.0
        for axes in work.loads:
            count = (m if a in axes else 1) * (n if b in axes else 1)
            loads += count
            if vector in axes:  # Whole vectors come from further away than single numbers.
                memory += count / (
                    m if a in axes & work.sliding else n if b in axes & work.sliding else 1
                )
        chains = 1 if work.searches else min(max(8 // (m * n), 1), units[last])
        busy = max(work.body * m * n, loads / 2, 1.1 * _LATENCY / chains)
        return depth * (busy + 0.02 * loads + 0.15 * memory) + m * n * finish + 8

    pairs = [(a, b) for a, b in itertools.combinations([*outer, -1], 2)] or [(-1, -1)]
    best: tuple[float, dict[int, int]] = (math.inf, {})
    for a, b in pairs:
        if vector in outer and vector not in (a, b):
            continue
        along_a, along_b = (units[axis] if axis >= 0 else 1 for axis in (a, b))
        others = math.prod(units[: work.outer]) / (along_a * along_b)
        for m in range(1, min(along_a, 8) + 1):
            for n in range(1, min(along_b, 8) + 1):
                if m * n + min(m, n) + 1 > room + 2 or (work.searches and m * n > room):
                    break
                shapes = [(i, j) for i in _cuts(along_a, m) for j in _cuts(along_b, n)]
                total = sum(i[1] * j[1] * cycles(a, i[0], b, j[0]) for i, j in shapes)
                total *= others * (1 + 0.01 * len(shapes))  # Each shape is more to compile.
                if total < best[0]:
                    best = (total, {a: m, b: n})
    total, unroll = best
    results = math.prod(unroll.values())
    # A short innermost loop is written out, if the kernel is large enough to repay the code.
    if units[last] <= 10 and units[last] * results <= (64 if total > 20_000 else 16):
        unroll[last] = units[last]
    elif results < 8:
        unroll[last] = _even(units[last], 8 // results)
    return total, unroll


def _cuts(length: int, step: int) -> list[tuple[int, int]]:
    """The sizes of the tiles along an axis, and how many there are of each."""
    full, rest = divmod(length, step)
    return [(step, full), (rest, 1)] if rest else [(step, full)]
