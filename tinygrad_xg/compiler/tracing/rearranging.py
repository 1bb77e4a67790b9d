"""Lowering the ops that move entries about."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ops import (
    indexing,
    shapes,
    windows,
)
from ..ir.index import Affine, Shape, affine, counter, identity
from ..ir.program import Program
from ..ir.values import Scatter, Value
from .lowering import Operand, Unsupported, common, convert, lowers
from .subscripts import locate, outline


@lowers(shapes.reshape)
def _reshape(p: Program, x: Operand, shape: Shape) -> Value:
    return p.reshape(x.value, outline(x.value.shape).reshape(shape).shape)


@lowers(shapes.transpose)
def _transpose(p: Program, x: Operand, axes: Shape) -> Value:
    outline(x.value.shape).transpose(axes)  # to raise NumPy's errors
    return p.transpose(x.value, axes)


@lowers(shapes.broadcast_to)
def _broadcast_to(p: Program, x: Operand, shape: Shape) -> Value:
    return p.broadcast(x.value, np.broadcast_to(outline(x.value.shape), shape).shape)


@lowers(shapes.concatenate)
def _concatenate(p: Program, *parts: Operand, axis: int, edges: Sequence[int]) -> Value:
    values = common(p, parts)
    shape = np.concatenate([outline(x.shape) for x in values], axis).shape
    scatters = []
    for x, edge in zip(values, edges, strict=False):
        index = list(identity(x.shape))
        index[axis] = index[axis]._replace(offset=edge)
        scatters.append(p.scatter(x, tuple(index)))
    return p.concatenate(shape, values[0].dtype, scatters, overlap=False)


@lowers(shapes.stack)
def _stack(p: Program, *parts: Operand, axis: int) -> Value:
    values = common(p, parts)
    shape = np.stack([outline(x.shape) for x in values], axis).shape
    own = identity(values[0].shape)
    scatters = [p.scatter(x, (*own[:axis], Affine(i), *own[axis:])) for i, x in enumerate(values)]
    return p.concatenate(shape, values[0].dtype, scatters, overlap=False)


def _filled(p: Program, shape: Shape, dtype: Any) -> Scatter:
    return p.scatter(p.full(shape, 0, dtype), identity(shape))


@lowers(indexing.index)
def _index(p: Program, x: Operand, *arrays: Operand, key: Any) -> Value:
    return p.view(x.value, *locate(p, x.value.shape, key, [a.value for a in arrays]))


@lowers(indexing.scatter_add)
def _scatter_add(p: Program, *inputs: Operand, keys: Any, shape: Shape) -> Value:
    values = [x.value for x in inputs]
    dtype, parts = values[0].dtype, [part for _, part in indexing.sparse_parts(values, keys)]
    # Slices that do not meet are written, not added. If they leave no gap, no zeros are needed.
    adds, gaps = True, True
    if not any(part.arrays for part in parts):
        uses = np.zeros(shape, bool)
        for part in parts:
            uses[part.key] = True
        covered = int(np.count_nonzero(uses))
        adds = covered < sum(outline(shape)[part.key].size for part in parts)
        gaps = adds or covered < uses.size
    picked = [x for part in parts for x in part.arrays]
    wide = indexing.accumulator(dtype, picked)
    scatters = [_filled(p, shape, wide)] if gaps else []
    for part in parts:
        extent, index, at = locate(p, shape, part.key, part.arrays)
        scatters.append(p.scatter(p.broadcast(p.cast(part.values, wide), extent), index, at, adds))
    return p.cast(p.concatenate(shape, wide, scatters, overlap=gaps), dtype)


@lowers(indexing.put)
def _put(p: Program, x: Operand, values: Operand, *arrays: Operand, key: Any) -> Value:
    whole, new = x.value, convert(p, values, x.value.dtype)
    if key == (indexing.ARRAY,) and arrays[0].value.dtype == bool and new.size == 1:
        mask = arrays[0].value
        if mask.shape == whole.shape[: len(mask.shape)]:
            mask = p.view(mask, whole.shape, identity(mask.shape))
            return p.map("where", whole.dtype, mask, p.reshape(new, ()), whole)
    if sum(n != 1 for a in arrays for n in a.value.shape) > 1:
        raise Unsupported  # The last write must win, and a kernel keeps the order of one axis only.
    shape, index, at = locate(p, whole.shape, key, [a.value for a in arrays])
    while len(new.shape) > len(shape) and new.shape[0] == 1:
        new = p.reshape(new, new.shape[1:])
    new = _broadcast_to(p, Operand(new, False), shape)
    if shape == whole.shape and index == identity(shape):
        return new
    scatters = [p.scatter(whole, identity(whole.shape)), p.scatter(new, index, at)]
    return p.concatenate(whole.shape, whole.dtype, scatters, overlap=True)


def _window_index(lead: int, stride: Shape, dilation: Shape) -> tuple[Affine, ...]:
    k = len(stride)
    steps = enumerate(zip(stride, dilation, strict=True), lead)
    return (*map(counter, range(lead)), *(affine(0, [(i, s), (i + k, d)]) for i, (s, d) in steps))


@lowers(windows.unfold)
def _unfold(p: Program, x: Operand, size: Shape, stride: Shape, dilation: Shape) -> Value:
    source = np.broadcast_to(False, x.value.shape)
    shape = windows.unfold.forward(source, size=size, stride=stride, dilation=dilation).shape
    return p.view(x.value, shape, _window_index(source.ndim - len(size), stride, dilation))


@lowers(windows.fold)
def _fold(p: Program, x: Operand, shape: Shape, stride: Shape, dilation: Shape) -> Value:
    value, k = x.value, len(stride)
    axes = zip(value.shape[-k:], stride, dilation, strict=True)
    adds = any(d * (n - 1) >= s for n, s, d in axes)  # The windows overlap.
    gaps = adds or value.size < math.prod(shape)
    scatter = p.scatter(value, _window_index(len(shape) - k, stride, dilation), adds=adds)
    scatters = [_filled(p, shape, value.dtype), scatter] if gaps else [scatter]
    return p.concatenate(shape, value.dtype, scatters, overlap=gaps)
