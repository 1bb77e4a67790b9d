"""Ops that reduce an array along some of its axes."""

import builtins
import functools
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .layout import aligned, by_stride
from .op import Array, Op

type Axis = int | tuple[int, ...] | None

#: NumPy adds up the rows of a matrix one by one, so a longer float32 sum is made in float64.
LONG_SUM = 2048
#: In an array of more than `_LARGE` entries, runs of up to `_FEW` are too short for NumPy's loops.
_LARGE, _FEW = 8192, 9


_normalized = functools.cache(normalize_axis_tuple)  # It takes longer than a small sum.


def axes_of(x: Array, axis: Axis) -> tuple[int, ...]:
    """The axes that `axis` names, each counted from the front."""
    if axis is None or (x.ndim == 0 and axis in (0, -1)):  # NumPy's reductions allow the second.
        return tuple(range(x.ndim))
    return _normalized(tuple(axis) if type(axis) is list else axis, x.ndim)


def count(x: Array, axis: Axis) -> int:
    """How many entries of `x` go into each result."""
    return math.prod(x.shape if axis is None else map(x.shape.__getitem__, axes_of(x, axis)))


def keep_axes(reduced: Array, x: Array, axis: Axis) -> Array:
    """Put the reduced axes back, with length 1, so that `reduced` broadcasts against `x`."""
    if axis is None or reduced.ndim == x.ndim:
        return reduced
    axes = axes_of(x, axis)
    return reduced.reshape([1 if i in axes else n for i, n in enumerate(x.shape)])


def _reduce(ufunc: np.ufunc, x: Array, axis: Axis = None, keepdims: Any = False) -> Array:
    """`ufunc.reduce`. That is slow on many short runs, such as windows: take those as slices."""
    if getattr(x, "size", 0) <= _LARGE or x.dtype.kind != "f" or not 1 < count(x, axis) <= _FEW:
        return ufunc.reduce(x, axis, keepdims=keepdims)
    axes = axes_of(x, axis)
    moved = np.moveaxis(x, axes, range(len(axes)))
    first, second, *others = (moved[place] for place in np.ndindex(moved.shape[: len(axes)]))
    out = ufunc(first, second)
    for other in others:
        ufunc(out, other, out=out)
    return keep_axes(out, x, axis) if keepdims else out


def _sum(x: Array, axis: Axis = None, keepdims: Any = False) -> Array:
    if x.size <= LONG_SUM or x.dtype.char not in "fd":
        return np.add.reduce(x, axis, keepdims=keepdims)
    n = count(x, axis)
    if n > LONG_SUM:
        return _long_sum(x, axes_of(x, axis), keepdims)
    if n <= _FEW or x.size <= _LARGE:
        return _reduce(np.add, x, axis, keepdims)
    axes = axes_of(x, axis)  # On runs of this length, einsum is three times as fast as np.sum.
    total = np.einsum(x, range(x.ndim), [i for i in range(x.ndim) if i not in axes])
    return keep_axes(total, x, axes) if keepdims else total


def _long_sum(x: Array, axes: tuple[int, ...], keepdims: Any) -> Array:
    """The innermost axes are summed in the dtype of `x` while that is safe, the rest in float64."""
    inner = tuple(i for i in by_stride(x) if i in axes)
    while count(x, inner) > LONG_SUM:
        inner = inner[1:]
    parts = _sum(x, inner, keepdims=True) if count(x, inner) > _FEW else x
    return np.add.reduce(parts, axes, np.float64, keepdims=keepdims).astype(x.dtype)


def _spread(grad: Array, out: Array, x: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    return np.broadcast_to(keep_axes(aligned(grad, out), x, axis), x.shape)


sum = Op("sum", _sum, [_spread], r"\sum #1", ["1"])

mean = Op(
    "mean",
    lambda x, axis=None, keepdims=False: sum(x, axis=axis, keepdims=keepdims) / count(x, axis),
    [
        lambda grad, out, x, axis=None, keepdims=False: _spread(
            grad / builtins.max(count(x, axis), 1), out, x, axis
        )
    ],
    r"\frac{1}{n} \sum #1",
    [r"\frac{1}{n}"],
)


def _share(grad: Array, out: Array, x: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    """The entries that tie for the extreme share its gradient equally."""
    winners = (x == keep_axes(out, x, axis)).astype(x.dtype)
    return winners * (
        keep_axes(aligned(grad, out), x, axis) / sum(winners, axis=axis, keepdims=True)
    )


max = Op("max", functools.partial(_reduce, np.maximum), [_share], r"\max #1", ["[#1 = #0]"])
min = Op("min", functools.partial(_reduce, np.minimum), [_share], r"\min #1", ["[#1 = #0]"])


def _product_of_others(x: Array) -> Array:
    """For each row, the product of all the other rows. It never divides, so zeros do no harm."""
    if len(x) <= 1:
        return np.ones(x.shape, x.dtype)
    half = len(x) // 2
    left, right, odd = x[:half], x[half : 2 * half], x[2 * half :]
    others = _product_of_others(np.concatenate([left * right, odd]))
    return np.concatenate([others[:half] * right, others[:half] * left, others[half:]])


def _prod_rule(
    grad: Array, out: Array, x: Array, axis: Axis = None, keepdims: bool = False
) -> Array:
    axes = axes_of(x, axis)
    front = tuple(range(len(axes)))
    moved = np.moveaxis(x, axes, front)
    others = _product_of_others(moved.reshape((count(x, axis), *moved.shape[len(axes) :])))
    return keep_axes(grad, x, axis) * np.moveaxis(others.reshape(moved.shape), front, axes)


prod = Op("prod", np.prod, [_prod_rule], r"\prod #1", [r"\prod_{j \ne i} {#1}_j"])

argmax = Op("argmax", np.argmax, formula=r"\operatorname{argmax} #1")
argmin = Op("argmin", np.argmin, formula=r"\operatorname{argmin} #1")


def sum_to(x: Array, shape: tuple[int, ...]) -> Array:
    """Undo broadcasting: add up the copies that it made of an array of this shape."""
    extra = x.ndim - len(shape)
    if extra:
        x = sum(x, axis=0 if extra == 1 else tuple(range(extra)))
    if x.shape != shape:
        x = sum(x, axis=tuple(i for i, n in enumerate(shape) if n != x.shape[i]), keepdims=True)
    return x
