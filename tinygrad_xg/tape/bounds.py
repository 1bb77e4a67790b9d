"""A bad label or index raises at the call. So it is checked there, before its op is put off."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Tensor
from ..ops import Op, activations, arithmetic, indexing, reductions, sequences
from ..ops.array_tracer import VIEWS
from .instructions import run_array_op, run_op
from .lazy import LazyArray, concrete

_POSITIONS = {reductions.argmax, reductions.argmin, sequences.argsort, sequences.extremes}


def within(x: Any, low: float, high: float, besides: int | None = None) -> bool:
    """Whether all of a tensor's or an array's entries lie in a range, or equal `besides`."""
    x = x._array if isinstance(x, Tensor) else x
    if type(x) is LazyArray:
        bounds = None if x.tape is None else _by_construction(x.tape, x.slot)
        if bounds is not None and low <= bounds[0] and bounds[1] <= high:
            return True
        x = x.materialize()
    if type(x) is not np.ndarray:
        return False
    if not x.size or (low <= x.item(x.argmin()) and x.item(x.argmax()) <= high):
        return True
    return besides is not None and bool((((x >= low) & (x <= high)) | (x == besides)).all())


def _by_construction(tape: Any, slot: int) -> tuple[float, float] | None:
    """The range of a pending value, if the op that gives it tells."""
    steps = tape.at.steps
    while steps is not None and slot >= 0:
        steps, x = steps
        if slot in x.slots:
            run, op, *_ = x.key[0]
            if tape.results[slot].dtype == bool:
                return 0, 1
            if run is not run_op and run is not run_array_op:
                last = x.signature.ops[x.signature.positions[slot - x.slots.start]]
                return (0, 1) if last in (activations.sigmoid, activations.softmax) else None
            if op is activations.sigmoid or op is activations.softmax:
                return 0, 1
            if op in _POSITIONS:
                source = tape.results[x.refs[0]] if x.refs[0] >= 0 else tape.inputs[~x.refs[0]]
                return 0, reductions.count(np.empty(source.shape, []), x.settings.get("axis")) - 1
            widens = op is arithmetic.astype and np.dtype(x.settings["dtype"]).itemsize >= 4
            if op not in VIEWS and not widens:
                return None
            slot = x.refs[0]
    values = concrete(tape.inputs[~slot]) if slot < 0 else None
    return (values.min(), values.max()) if type(values) is np.ndarray and values.size else None


def _fits(shape: Sequence[int], key: indexing.Key, arrays: Sequence[Any]) -> bool:
    if any(type(x) is tuple or x.dtype == bool for x in arrays):
        return False
    unnamed = len(shape) - sum(part is not None and part is not ... for part in key)
    axis, remaining = 0, iter(arrays)
    for part in key:
        if part is indexing.ARRAY:
            n = shape[axis] if 0 <= axis < len(shape) else 0
            if not within(next(remaining), -n, n - 1):
                return False
        axis += unnamed if part is ... else part is not None
    return True


def indices_fit(op: Op, operands: Sequence[Any], settings: dict[str, Any]) -> bool:
    """For an op of `INDEXED`: whether its index arrays are in range."""
    if op is indexing.scatter_add:
        parts = indexing.sparse_parts(operands, settings["keys"])
        return all(_fits(settings["shape"], x.key, x.arrays) for _, x in parts)
    arrays = operands[1 if op is indexing.index else 2 :]
    return not arrays or _fits(operands[0].shape, settings["key"], arrays)


INDEXED = {indexing.index, indexing.put, indexing.scatter_add}
