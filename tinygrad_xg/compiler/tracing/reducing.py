"""Lowering reductions and products."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ops import einsum, products, reductions
from ..ir.index import ZERO, counter
from ..ir.program import Program
from ..ir.values import Value
from .lowering import LOWERINGS, Operand, Unsupported, common, lowers
from .subscripts import outline


def _reduce(name: str, p: Program, x: Operand, axis: Any = None, keepdims: bool = False) -> Value:
    value, axes = x.value, reductions.axes_of(outline(x.value.shape), axis)
    shape = tuple(
        1 if i in axes else n for i, n in enumerate(value.shape) if keepdims or i not in axes
    )
    dtype = getattr(np, name)(np.zeros(1, value.dtype)).dtype
    if name.startswith("arg"):
        value = p.cast(value, np.int32) if value.dtype == bool else value
        if len(axes) != 1:
            value, axes = p.reshape(value, (value.size,)), (0,)
        result = _position(p, name, value, axes[0])
    else:
        wide = np.int32 if dtype.kind == "b" else dtype
        result = p.reduce(name, p.cast(value, wide), axes)
    return p.reshape(p.cast(result, dtype), shape)


def _position(p: Program, name: str, x: Value, axis: int) -> Value:
    length = x.shape[axis]
    if length >= 2**31:
        raise Unsupported
    if x.size == 0 or x.size >= 8 * length:  # Each lane of a vector searches a row of its own.
        return p.reduce(name, x, [axis])
    shape = tuple(1 if i == axis else n for i, n in enumerate(x.shape))
    best = p.reshape(p.reduce(name[3:], x, [axis]), shape)
    found = p.map("or", bool, p.map("equal", bool, x, best), p.map("not_equal", bool, x, x))
    places = p.view(p.constant(np.arange(length, dtype=np.int32)), x.shape, (counter(axis),))
    return p.reduce(
        "min", p.map("where", np.int32, found, places, p.full((), length, np.int32)), [axis]
    )


for _name in ("sum", "prod", "max", "min", "argmax", "argmin"):
    LOWERINGS[getattr(reductions, _name)] = functools.partial(_reduce, _name)


def _sum_of_products(p: Program, xs: Sequence[Operand], labels: Sequence[Sequence[Any]]) -> Value:
    a, b = common(p, xs)
    if a.dtype == bool:
        raise Unsupported
    left, right, result = labels
    lengths: dict[Any, int] = {}
    for label, n in zip([*left, *right], a.shape + b.shape, strict=True):
        if lengths.setdefault(label, n) != n:
            raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
    order = [*result, *(label for label in left if label not in result)]
    order = [label for label in order if label in result or lengths[label] != 1]
    shape = tuple(lengths[label] for label in order)
    a, b = (
        p.view(
            x,
            shape,
            tuple(counter(order.index(label)) if label in order else ZERO for label in own),
        )
        for x, own in ((a, left), (b, right))
    )
    return p.reduce("sum", p.map("multiply", a.dtype, a, b), range(len(result), len(order)))


@lowers(einsum.contract)
def _contract(p: Program, a: Operand, b: Operand, labels: tuple[str, str, str]) -> Value:
    return _sum_of_products(p, (a, b), labels)


@lowers(products.matmul)
def _matmul(p: Program, a: Operand, b: Operand) -> Value:
    x, y = a.value, b.value
    if not x.shape or not y.shape:
        raise ValueError("matmul needs arrays with at least one axis. For a scalar, use *.")
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (p.broadcast(v, batch + v.shape[-2:]) for v in (x, y))
    shared = list(range(len(batch)))
    rows, columns = ["row"] * (len(a.value.shape) > 1), ["column"] * (len(b.value.shape) > 1)
    labels = ([*shared, *rows, "k"], [*shared, "k", *columns], [*shared, *rows, *columns])
    return _sum_of_products(p, (Operand(x, False), Operand(y, False)), labels)
