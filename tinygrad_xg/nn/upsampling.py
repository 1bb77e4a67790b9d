"""Resizing maps: by interpolation, or by trading channels for pixels."""

import functools
import math
from typing import Any

import numpy as np

from ..core import Tensor, composite
from ..ops.numpy_api import take
from .inputs import as_floats, as_tensor, one_of, per_axis, refuse, whole
from .module import Module
from .pooling import adaptive_avg_pool1d, adaptive_avg_pool2d

#: The modes that mix neighbours, and how many axes each resizes.
_SMOOTH = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
_MODES = ("nearest", "nearest-exact", "area", *_SMOOTH)


def interpolate(
    input: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the axes after (batch, channels), to `size` or by `scale_factor`.

    With `align_corners`, the centres of the corner pixels stay in place, and not their outer edges.

    >>> F.interpolate([[[0.0, 4.0]]], scale_factor=2, mode="linear").tolist()
    [[[0.0, 1.0, 3.0, 4.0]]]
    """
    refuse(antialias=antialias)
    x = as_tensor(input) if one_of("mode", mode, *_MODES).startswith("near") else as_floats(input)
    lengths = x.shape[2:]
    if not lengths or 0 in lengths or len(lengths) != _SMOOTH.get(mode, len(lengths)):
        axes = _SMOOTH.get(mode, "one or more")
        raise ValueError(f"{mode} takes batch, channels and {axes} axes, not shape {x.shape}")
    if align_corners is not None and mode not in _SMOOTH:
        raise ValueError(f"align_corners has no meaning for mode {mode!r}")
    if (size is None) == (scale_factor is None):
        raise ValueError("pass either size or scale_factor, and not both")
    if size is None:
        factors = np.broadcast_to(np.asarray(scale_factor, float), len(lengths)).tolist()
        size = [math.floor(n * factor) for n, factor in zip(lengths, factors, strict=True)]
    size = per_axis("size", size, len(lengths))
    if mode == "area":
        refuse(mode=len(size) > 2)
        return (adaptive_avg_pool1d if len(size) == 1 else adaptive_avg_pool2d)(x, size)
    if scale_factor is None or recompute_scale_factor:
        steps = [n / m for n, m in zip(lengths, size, strict=True)]
    else:
        steps = [1 / factor for factor in factors]
    return _resized(x, size, tuple(steps), mode, bool(align_corners))


@composite(safe=lambda *args: True)  # Its indices are in range by construction.
def _resized(x: Tensor, size: Any, steps: Any, mode: str, align_corners: bool) -> Tensor:
    """One axis at a time, each new entry is a weighted sum of a few old ones."""
    for axis, (m, step) in enumerate(zip(size, steps, strict=True), 2):
        before, n, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        # PyTorch's kernels take these shortcuts, whatever the scale factor that led to the size.
        if ("linear" in mode and m == n) or (
            (mode, len(size)) == ("nearest", 2) and m in (n, 2 * n)
        ):
            step = n / m
        indices, weights = _taps(n, m, step, mode, align_corners)
        if weights is None and m % n == 0 and (indices == np.arange(m) // (m // n)).all():
            copies = x.unsqueeze(axis + 1).broadcast_to((*before, n, m // n, *after))
            x = copies.reshape((*before, m, *after))  # Its gradient is a sum, and needs no scatter.
        elif weights is None:
            x = take(x, indices, axis)
        else:
            shares = weights.astype(x.dtype).reshape(weights.shape + (1,) * len(after))
            terms = [take(x, i, axis) * w for i, w in zip(indices, shares, strict=True)]
            x = sum(terms[1:], terms[0])
    return x


@functools.lru_cache(64)
def _taps(n: int, m: int, step: float, mode: str, align_corners: bool) -> tuple[Any, Any]:
    """The old entries that make each of `m` new ones, `step` apart, and their weights if any."""
    new = np.arange(m)
    if mode not in _SMOOTH:  # In float32, so that a place on a border falls as it does in PyTorch.
        places: Any = (new + 0.5 * (mode == "nearest-exact")).astype(np.float32) * np.float32(step)
        return np.minimum(places.astype(np.int64), n - 1), None
    places = new * ((n - 1) / max(m - 1, 1)) if align_corners else (new + 0.5) * step - 0.5
    offsets = np.array([-1, 0, 1, 2] if mode == "bicubic" else [0, 1])
    indices = np.floor(places).astype(np.int64) + offsets[:, None]
    distances = np.abs(places - indices)
    return indices.clip(0, n - 1), _cubic(distances) if mode == "bicubic" else 1 - distances


def _cubic(d: Any, a: float = -0.75) -> Any:
    """The weight of a neighbour at distance `d`, in Keys's cubic convolution."""
    return np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))


def pixel_shuffle(input: Any, upscale_factor: int) -> Tensor:
    """Spread each r² channels over a square of r by r pixels, where r is `upscale_factor`.

    >>> F.pixel_shuffle(xg.arange(4).reshape(4, 1, 1), 2).tolist()
    [[[0, 1], [2, 3]]]
    """
    x, r = as_tensor(input), whole("upscale_factor", upscale_factor)
    if x.ndim < 3 or x.shape[-3] % (r * r):
        raise ValueError(f"this takes (..., channels * {r * r}, height, width), not {x.shape}")
    return _shuffled(x, r)


@composite
def _shuffled(x: Tensor, r: int) -> Tensor:
    *batch, channels, height, width = x.shape
    x = x.reshape((*batch, channels // (r * r), r, r, height, width))
    return x.movedim((-4, -3), (-3, -1)).reshape((*x.shape[:-4], height * r, width * r))


class Upsample(Module):
    """`F.interpolate` as a layer.

    >>> nn.Upsample(scale_factor=2)(np.zeros((8, 3, 14, 14))).shape
    (8, 3, 28, 28)
    """

    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        self.size, self.scale_factor, self.mode = size, scale_factor, one_of("mode", mode, *_MODES)
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def forward(self, input: Any) -> Tensor:
        how = self.mode, self.align_corners, self.recompute_scale_factor
        return interpolate(input, self.size, self.scale_factor, *how)


class PixelShuffle(Module):
    """`F.pixel_shuffle` as a layer.

    >>> nn.PixelShuffle(3)(np.zeros((8, 9, 10, 10))).shape
    (8, 1, 30, 30)
    """

    def __init__(self, upscale_factor: int) -> None:
        self.upscale_factor = whole("upscale_factor", upscale_factor)

    def forward(self, input: Any) -> Tensor:
        return pixel_shuffle(input, self.upscale_factor)
