"""Pooling, as functions: the largest or the mean of each window."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core import Tensor, composite
from ..ops.windows import Lengths, spans, surround, unfold
from .convolution import windows_of
from .inputs import as_floats, check_maps, per_axis, refuse
from .padding import border


class Grid(NamedTuple):
    """Where the windows lie. Each field but `ceil_mode` has an entry for each axis."""

    size: Lengths
    stride: Lengths
    padding: Lengths
    dilation: Lengths
    ceil_mode: bool

    @classmethod
    def of(
        cls, axes: int, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
    ) -> Grid:
        """The grid that PyTorch's arguments describe."""
        size = per_axis("kernel_size", kernel_size, axes)
        stride = size if stride in (None, (), []) else per_axis("stride", stride, axes)
        padding = per_axis("padding", padding, axes, 0)
        if any(2 * p > n for p, n in zip(padding, size, strict=True)):
            raise ValueError(f"padding={padding} must be at most half of kernel_size={size}")
        return cls(size, stride, padding, per_axis("dilation", dilation, axes), ceil_mode)

    @property
    def within(self) -> tuple[int, ...]:
        """The axes that run within a window."""
        return tuple(range(-len(self.size), 0))

    def widths(self, x: Tensor) -> list[tuple[int, int]]:
        """The padding. `ceil_mode` adds room for a last, partial window that starts inside `x`."""
        check_maps(x, len(self.size))
        widths = []
        lengths, reach = x.shape[-len(self.size) :], spans(self.size, self.dilation)
        for n, span, step, p in zip(lengths, reach, self.stride, self.padding, strict=True):
            last = math.ceil((n + 2 * p - span) / step) * step
            widths.append((p, last + span - n - p if self.ceil_mode and 0 <= last < n + p else p))
        return widths

    def windows(self, x: Tensor, fill: float) -> Tensor:
        """The windows of `x`, padded with `fill`."""
        padded = border(x, self.widths(x), value=fill)
        return windows_of(padded, self.size, self.stride, self.dilation)


@composite
def max_pool(input: Any, grid: Grid, return_indices: bool) -> Any:
    """The largest entry of each window and, if asked, the flat index of the first such entry."""
    x = as_floats(input)
    windows = grid.windows(x, -math.inf)
    out = windows.max(axis=grid.within)
    if not return_indices:
        return out
    lengths = x.shape[-len(grid.size) :]
    count = math.prod(lengths)
    places = surround(np.arange(count).reshape(lengths), grid.widths(x), count)
    places = unfold(places, size=grid.size, stride=grid.stride, dilation=grid.dilation)
    winners = (windows == np.expand_dims(out, grid.within)) | np.isnan(windows)
    return out, np.where(winners, places, count).min(axis=grid.within)


@composite
def avg_pool(input: Any, grid: Grid, count_include_pad: bool, divisor: int | None) -> Tensor:
    """The mean of each window. What `ceil_mode` adds beyond the padding never counts."""
    x = as_floats(input)
    totals = grid.windows(x, 0).sum(axis=grid.within)
    if divisor == 0:
        raise ValueError("divisor_override cannot be 0")
    if divisor is not None:
        return totals / divisor
    if not grid.ceil_mode and (count_include_pad or not any(grid.padding)):
        return totals / math.prod(grid.size)
    counts = []
    for axis, size, step, p in zip(grid.within, grid.size, grid.stride, grid.padding, strict=True):
        margin = p if count_include_pad else 0
        starts = np.arange(totals.shape[axis]) * step - p
        counts.append(np.minimum(starts + size, x.shape[axis] + margin) - starts.clip(min=-margin))
    return totals / functools.reduce(np.multiply.outer, counts)


@composite
def adaptive_pool(axes: int, input: Any, output_size: Any, reduce: Callable[..., Any]) -> Tensor:
    """Cut each axis into `output_size` stretches, which overlap unless they divide it."""
    x: Any = as_floats(input)
    check_maps(x, axes)
    lengths = x.shape[-axes:]
    if 0 in lengths:
        raise ValueError(f"there is nothing to pool in an input of shape {x.shape}")
    if isinstance(output_size, tuple | list) and len(output_size) == axes:
        output_size = [n if m is None else m for n, m in zip(lengths, output_size, strict=True)]
    pairs = list(zip(lengths, per_axis("output_size", output_size, axes), strict=True))
    if all(n % m == 0 for n, m in pairs):
        size = tuple(n // m for n, m in pairs)
        return reduce(windows_of(x, size, size, (1,) * axes), axis=tuple(range(-axes, 0)))
    for axis, (n, m) in enumerate(pairs, x.ndim - axes):
        stretches = [slice(i * n // m, math.ceil((i + 1) * n / m)) for i in range(m)]
        x = np.stack([reduce(x[(slice(None),) * axis + (s,)], axis=axis) for s in stretches], axis)
    return x


def max_pool1d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest entry of each window. Entries that tie share the gradient, and NaN wins.

    >>> F.max_pool1d([[1.0, 3.0, 2.0, 0.0]], 2)
    tensor([[3., 2.]])
    """
    grid = Grid.of(1, kernel_size, stride, padding, dilation, ceil_mode)
    return max_pool(input, grid, return_indices)


def max_pool2d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool1d` for images.

    >>> F.max_pool2d([[[1.0, 2.0], [4.0, 3.0]]], 2, return_indices=True)
    (tensor([[[4.]]]), tensor([[[2]]]))
    """
    grid = Grid.of(2, kernel_size, stride, padding, dilation, ceil_mode)
    return max_pool(input, grid, return_indices)


def avg_pool1d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window.

    >>> F.avg_pool1d([[1.0, 3.0, 2.0, 0.0]], 2)
    tensor([[2., 1.]])
    """
    grid = Grid.of(1, kernel_size, stride, padding, 1, ceil_mode)
    return avg_pool(input, grid, count_include_pad, None)


def avg_pool2d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """`avg_pool1d` for images.

    >>> F.avg_pool2d([[[1.0, 2.0], [4.0, 3.0]]], 2)
    tensor([[[2.5]]])
    """
    grid = Grid.of(2, kernel_size, stride, padding, 1, ceil_mode)
    return avg_pool(input, grid, count_include_pad, divisor_override)


def adaptive_avg_pool1d(input: Any, output_size: Any) -> Tensor:
    """Average down to a given length, whatever the input's.

    >>> F.adaptive_avg_pool1d([[1.0, 2.0, 3.0]], 2)
    tensor([[1.5, 2.5]])
    """
    return adaptive_pool(1, input, output_size, np.mean)


def adaptive_avg_pool2d(input: Any, output_size: Any) -> Tensor:
    """Average down to a given height and width. None keeps the input's.

    >>> F.adaptive_avg_pool2d(xg.ones(3, 7, 5), (2, None)).shape
    (3, 2, 5)
    """
    return adaptive_pool(2, input, output_size, np.mean)


def adaptive_max_pool1d(input: Any, output_size: Any, return_indices: bool = False) -> Tensor:
    """`adaptive_avg_pool1d` with the largest entry in place of the mean.

    >>> F.adaptive_max_pool1d([[1.0, 2.0, 3.0]], 2)
    tensor([[2., 3.]])
    """
    refuse(return_indices=return_indices)
    return adaptive_pool(1, input, output_size, np.max)


def adaptive_max_pool2d(input: Any, output_size: Any, return_indices: bool = False) -> Tensor:
    """`adaptive_avg_pool2d` with the largest entry in place of the mean.

    >>> F.adaptive_max_pool2d([[[1.0, 2.0], [4.0, 3.0]]], 1)
    tensor([[[4.]]])
    """
    refuse(return_indices=return_indices)
    return adaptive_pool(2, input, output_size, np.max)
