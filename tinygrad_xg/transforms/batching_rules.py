"""How each primitive op is applied to a whole batch at once. The batch's axis is the first.

These say nothing of derivatives. One that raises NotImplementedError is left to a loop.
"""

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ops import (
    OPS,
    Array,
    Op,
    arithmetic,
    discrete,
    einsum,
    indexing,
    matrices,
    products,
    reductions,
    sequences,
    shapes,
    windows,
)
from ..ops.indexing import ARRAY, Key
from ..ops.op import ByOp


class Operand(NamedTuple):
    """An op's input: the rows of a batch, or one array that is the same for every row."""

    array: Array
    batched: bool

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row."""
        return getattr(self.array, "shape", ())[self.batched :]

    def aligned(self, ndim: int) -> Array:
        """The array, ready to broadcast against a batch whose rows have `ndim` axes."""
        if not self.batched or ndim == len(self.shape):
            return self.array
        return self.array.reshape((len(self.array), *[1] * (ndim - len(self.shape)), *self.shape))

    def rows(self, count: int) -> Array:
        return self.array if self.batched else np.broadcast_to(self.array, (count, *self.shape))


BATCHING_RULES = ByOp()
batching_rule = BATCHING_RULES.register


def _count(xs: Sequence[Operand]) -> int:
    return next(len(x.array) for x in xs if x.batched)


@batching_rule(
    *(op for op in OPS.values() if isinstance(op.forward, np.ufunc) and op is not products.matmul),
    *(arithmetic.power, arithmetic.where, arithmetic.astype),
    *(matrices.inv, matrices.solve, matrices.cholesky, matrices.det, matrices.cofactors),
    *(matrices.log_abs_det, matrices.det_sign, windows.unfold),
)
def _broadcasting(op: Op, *xs: Operand, **settings: Any) -> Array:
    """These ops already take any leading axes for a batch."""
    ndim = max(len(x.shape) for x in xs)
    return op(*[x.aligned(ndim) for x in xs], **settings)


@batching_rule(discrete.require)
def _require(op: Op, ok: Operand, values: Operand, **wording: Any) -> Array:
    ok = Operand(ok.rows(_count([ok, values])), True)
    return _broadcasting(op, ok, values, **wording)


@batching_rule(reductions.sum, reductions.prod, reductions.max, reductions.min)
def _reducing(op: Op, x: Operand, axis: Any = None, **settings: Any) -> Array:
    axes = reductions.axes_of(x.array[0], axis)
    return op(x.array, axis=tuple(i + 1 for i in axes), **settings)


@batching_rule(reductions.argmax, reductions.argmin, sequences.cumsum, sequences.argsort)
def _along_an_axis(op: Op, x: Operand, axis: Any = None, **settings: Any) -> Array:
    if axis is None or not x.shape:
        raise NotImplementedError
    return op(x.array, axis=reductions.axes_of(x.array[0], axis)[0] + 1, **settings)


@batching_rule(shapes.reshape, windows.fold)
def _into_a_shape(op: Op, x: Operand, shape: Any, **settings: Any) -> Array:
    return op(x.array, shape=(len(x.array), *shape), **settings)


@batching_rule(shapes.broadcast_to)
def _broadcast_to(op: Op, x: Operand, shape: Any) -> Array:
    return op(x.aligned(len(shape)), shape=(len(x.array), *shape))


@batching_rule(shapes.transpose)
def _transpose(op: Op, x: Operand, axes: Sequence[int]) -> Array:
    return op(x.array, axes=(0, *[i + 1 for i in axes]))


@batching_rule(shapes.concatenate, shapes.stack)
def _joining(op: Op, *xs: Operand, axis: int, **settings: Any) -> Array:
    return op(*[x.rows(_count(xs)) for x in xs], axis=axis + (axis >= 0), **settings)


@batching_rule(einsum.contract)
def _contract(op: Op, a: Operand, b: Operand, labels: tuple[str, str, str]) -> Array:
    new = next(letter for letter in string.ascii_letters if letter not in "".join(labels))
    left, right, result = new * a.batched + labels[0], new * b.batched + labels[1], new + labels[2]
    return op(a.array, b.array, labels=(left, right, result))


@batching_rule(products.matmul)
def _matmul(op: Op, a: Operand, b: Operand) -> Array:
    if not a.shape or not b.shape:
        raise NotImplementedError
    if len(a.shape) > 1 and len(b.shape) > 2:
        return _broadcasting(op, a, b)
    # One of the two is a single matrix or vector, so this can be one large product.
    left = string.ascii_uppercase[: len(a.shape) - 1] + "j"
    right = "j" if len(b.shape) == 1 else "lmnopqrstu"[: len(b.shape) - 2] + "jk"
    return _contract(einsum.contract, a, b, (left, right, (left + right).replace("j", "")))


def _in_each_row(
    key: Key, arrays: Sequence[Operand], count: int, ndim: int
) -> tuple[Key, list[Array], range, range]:
    """The key and the arrays that pick from every row what these pick from one of `ndim` axes.

    The arrays' axes then come right after the batch's. The two ranges are those axes, and where
    NumPy would have put them for one row.
    """
    if not arrays:
        return (slice(None), *key), [], range(0), range(0)
    if any(x.array.dtype == bool for x in arrays):
        raise NotImplementedError
    block = max(len(x.shape) for x in arrays)
    places = [i for i, part in enumerate(key) if part is ARRAY or isinstance(part, int)]
    before = key[: places[0]] if places[-1] - places[0] < len(places) else ()
    unnamed = ndim - sum(part is not None and part is not ... for part in key)
    start = 1 + sum(unnamed if part is ... else 1 for part in before)
    own = np.arange(count).reshape(count, *[1] * block)
    picks = [own, *[x.aligned(block) for x in arrays]]
    return (ARRAY, *key), picks, range(1, 1 + block), range(start, start + block)


@batching_rule(indexing.index)
def _index(op: Op, x: Operand, *arrays: Operand, key: Key) -> Array:
    count = _count([x, *arrays])
    key, picks, found, wanted = _in_each_row(key, arrays, count, len(x.shape))
    picked = op(x.rows(count), *picks, key=key)
    return picked if found == wanted else np.moveaxis(picked, tuple(found), tuple(wanted))


@batching_rule(indexing.scatter_add)
def _scatter_add(op: Op, *xs: Operand, keys: Sequence[Key], shape: tuple[int, ...]) -> Array:
    count, parts = _count(xs), []
    for _, (values, key, arrays) in indexing.sparse_parts(xs, keys):
        key, picks, wanted, found = _in_each_row(key, arrays, count, len(shape))
        rows = values.rows(count)
        rows = rows if found == wanted else np.moveaxis(rows, tuple(found), tuple(wanted))
        parts.append(indexing.SparseGradient(rows, key, picks))
    return indexing.add_sparse(parts, (count, *shape))


@batching_rule(indexing.put)
def _put(op: Op, x: Operand, values: Operand, *arrays: Operand, key: Key) -> Array:
    if arrays or len(values.shape) > (ndim := np.empty(x.shape, [])[key].ndim):
        raise NotImplementedError
    return op(x.rows(_count([x, values])), values.aligned(ndim), key=(slice(None), *key))
