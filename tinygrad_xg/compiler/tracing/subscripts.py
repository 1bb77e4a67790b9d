"""NumPy's indexing rules, turned into an affine index and some run-time indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ops.indexing import ARRAY, Key
from ..errors import CompileError
from ..ir.index import Affine, Index, Shape, affine, counter
from ..ir.program import Program
from ..ir.values import Value, number_in


def outline(shape: Shape) -> np.ndarray[Any, Any]:
    """An array whose entries take no memory, for NumPy to work out shapes and raise its errors."""
    return np.empty(shape, np.dtype([]))


def _known(p: Program, x: Value) -> Any:
    """The entries of `x`, if they were computed while tracing."""
    number = number_in(x)
    return p.constants.get(x) if number is None else np.full(x.shape, number, x.dtype)


def _parts(p: Program, shape: Shape, key: Key, arrays: Sequence[Value]) -> list[Any]:
    """The parts of an index, with masks turned into integer arrays and all checked by NumPy."""
    parts: list[Any] = []
    trial: list[Any] = []
    remaining = iter(arrays)
    for part in key:
        if part is not ARRAY:
            parts.append(part)
            trial.append(part)
            continue
        array = next(remaining)
        known = _known(p, array)
        if array.dtype == bool and (known is None or not array.shape):
            raise CompileError("the shape of x[mask] depends on the values")
        parts += known.nonzero() if array.dtype == bool else [array if known is None else known]
        trial.append(np.zeros(array.shape, array.dtype) if known is None else known)
    outline(shape)[tuple(trial)]
    return parts


def _in_range(p: Program, index: Value, length: int) -> Value:
    """Count negative indices from the end, and stop the step at any that are out of range."""
    zero, n = (p.full((), number, np.int64) for number in (0, length))
    wide = p.cast(index, np.int64)
    if index.dtype.kind == "i":
        negative, from_end = p.map("less", bool, wide, zero), p.map("add", np.int64, wide, n)
        wide = p.map("where", np.int64, negative, from_end, wide)
    inside = p.map("less", bool, p.cast(wide, np.uint64), p.cast(n, np.uint64))
    p.check(inside)
    return p.map("where", np.int64, inside, wide, zero)  # The load may come before the check.


def _as_affine(array: np.ndarray[Any, Any], first_axis: int) -> Affine | None:
    """Arrays such as `arange(n)[:, None]` are affine, and need no lookup."""
    if array.size == 0:
        return Affine()
    start = int(array.flat[0])
    steps = [
        int(array.take(1, i).flat[0]) - start if n > 1 else 0 for i, n in enumerate(array.shape)
    ]
    grids = np.indices(array.shape, sparse=True)
    if (array == start + sum(step * grid for step, grid in zip(steps, grids, strict=True))).all():
        return affine(start, enumerate(steps, first_axis))
    return None


def locate(
    p: Program, shape: Shape, key: Key, arrays: Sequence[Value]
) -> tuple[Shape, Index, list[Value]]:
    """The shape of `x[key]`, the index into `x` of its entries, and that index's run-time parts."""
    parts = _parts(p, shape, key, arrays)
    basic = [part is None or part is ... or isinstance(part, slice) for part in parts]
    lookups = [part for part in parts if isinstance(part, Value | np.ndarray)]
    block = np.broadcast_shapes(*[part.shape for part in lookups])
    # The arrays' axes take the place of the arrays if those stand together, or else come first.
    places = [i for i, is_basic in enumerate(basic) if not is_basic]
    block_at = places[0] if places and places[-1] - places[0] < len(places) else 0
    unnamed = len(shape) - sum(part is not None and part is not ... for part in parts)

    result: list[int] = []
    index: list[Any] = []
    first = 0
    for i, part in enumerate(parts if any(part is ... for part in parts) else [*parts, ...]):
        if i == block_at:
            first = len(result)
            result += block
        for item in [slice(None)] * unnamed if part is ... else [part]:
            if item is None:
                result.append(1)
            elif isinstance(item, slice):
                taken = range(shape[len(index)])[item]
                index.append(affine(taken.start, [(len(result), taken.step)]))
                result.append(len(taken))
            else:
                index.append(Affine(item % shape[len(index)]) if isinstance(item, int) else item)

    at: list[Value] = []
    for axis, item in enumerate(index):
        if isinstance(item, Affine):
            continue
        start = first + len(block) - len(item.shape)
        if isinstance(item, np.ndarray):
            known = item.astype(np.int64) % max(shape[axis], 1)
            if (fixed := _as_affine(known, start)) is not None:
                index[axis] = fixed
                continue
            lookup = p.constant(known)
        else:
            lookup = _in_range(p, item, shape[axis])
        spread = tuple(counter(start + i, n) for i, n in enumerate(lookup.shape))
        index[axis] = counter(~len(at))
        at.append(p.view(lookup, tuple(result), spread))
    return tuple(result), tuple(index), at
