"""`vmap`: a function of one sample, applied to a whole batch at once."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import Journal, Tensor, mode, wrap
from ..core.graph import history
from ..ops import Array
from ..ops.nested import find_nested, map_nested
from ..ops.op import Level
from ..ops.operands import is_number
from .batch_tracer import Batch, BatchTracer
from .repeating import op_by_op, rows_of

_ARRAYS = (Tensor, np.ndarray)


def vmap(f: Callable[..., Any], in_axes: Any = 0, out_axes: int = 0) -> Callable[..., Any]:
    """`f` for each row of its arguments, stacked. Gradients work inside it and through it.

    `in_axes` is the axis to map over: one for all the arguments, or a tuple with one for each,
    where None passes an argument whole. `f` runs once for the whole batch. If it branches on
    values, draws random numbers or changes a tensor, it then runs for each row in turn.

    >>> dot = xg.vmap(lambda a, b: (a * b).sum(), in_axes=(0, None))
    >>> dot(xg.tensor([[1.0, 2.0], [3.0, 4.0]]), xg.tensor([10.0, 1.0]))
    tensor([12., 34.])
    """

    @functools.wraps(f, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        axes = in_axes if isinstance(in_axes, tuple | list) else [in_axes] * len(args)
        if len(axes) != len(args):
            raise ValueError(f"in_axes has {len(axes)} entries, for {len(args)} arguments")
        whole = [x if i is None else _rows_first(x, i) for x, i in zip(args, axes, strict=True)]
        batches = find_nested(
            Tensor, [x for x, i in zip(whole, axes, strict=True) if i is not None]
        )
        counts = {len(x) for x in batches}
        if len(counts) != 1 or 0 in counts:
            raise ValueError(
                "vmap needs tensors or arrays of one length, above 0, along in_axes, "
                f"but their lengths are {[len(x) for x in batches]}"
            )

        def call(rows: Sequence[Tensor]) -> Any:
            each, pairs = iter(rows), zip(whole, axes, strict=True)
            own = [
                x if i is None else map_nested(Tensor, lambda _: next(each), x) for x, i in pairs
            ]
            return map_nested((np.ndarray, np.generic, int, float), Tensor, f(*own, **kwargs))

        results = _at_once(call, batches)
        if results is None:
            results = _in_turn(call, batches)
        return map_nested(Tensor, lambda y: np.moveaxis(y, 0, out_axes) if out_axes else y, results)

    return mapped


def _rows_first(argument: Any, axis: int) -> Any:
    def moved(x: Any) -> Any:
        x = x if isinstance(x, Tensor) else Tensor(x)
        if not -x.ndim <= axis < x.ndim:
            raise ValueError(f"there is no axis {axis} to map over in shape {x.shape}")
        return np.moveaxis(x, axis, 0) if axis else x

    if not find_nested(_ARRAYS, argument):
        return moved(argument)
    return map_nested(_ARRAYS, moved, argument)


def _in_turn(call: Callable[..., Any], batches: Sequence[Tensor]) -> Any:
    results = [call(rows) for rows in zip(*batches, strict=True)]
    columns = zip(*[find_nested(Tensor, result) for result in results], strict=True)
    return map_nested(Tensor, lambda _: np.stack(next(columns)), results[0])


def _at_once(call: Callable[..., Any], batches: Sequence[Tensor]) -> Any:
    """The stacked results of one call. None if that cannot stand for a call on each row."""
    if mode.observer is not None:
        return None
    count, batch = len(batches[0]), Batch()
    with op_by_op():
        rows = [wrap(BatchTracer(x.array, batch)).requires_grad_(x.requires_grad) for x in batches]
        try:
            with Journal() as journal:
                results = call([row.clone() for row in rows])
        except Exception:  # If the batch is not to blame, a single row will raise it again.
            batch.refused = True
        changed = journal.arrays or journal.grads
        if batch.refused or changed:
            journal.undo()
            return None
        nodes = history([y.source for y in find_nested(Tensor, results)], journal.sources_since)
        nodes = [node for node in nodes if node.serial > journal.start]
        if any(node.freed or node.hooks for node in nodes):
            return None
        # The graph that `f` left is that of one row. Applying its ops again, to batches of
        # tensors, leaves an ordinary graph of the whole.
        outer = Batch(Level.TENSOR + 1)
        again: dict[Any, Any] = {
            row: BatchTracer(x, outer) for row, x in zip(rows, batches, strict=True)
        }

        def lifted(x: Array, source: Any) -> Any:
            if source in again:
                return again[source]
            if type(x) is BatchTracer and x.batch is batch:
                return BatchTracer(wrap(x.rows), outer, x.weak)
            return x if is_number(x) else wrap(x, source)

        for node in nodes:
            inputs = map(lifted, node.inputs, node.sources, strict=True)
            again[node] = node.op(*inputs, **node.settings)
        return map_nested(
            Tensor, lambda y: rows_of(lifted(y.array, y.source), count, outer), results
        )
