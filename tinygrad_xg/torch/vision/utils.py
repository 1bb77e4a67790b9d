"""A batch of images as one picture."""

import io
import os
from typing import Any

import numpy as np

from ...atomic import write_file
from ...core import Tensor, wrap
from ..modules import lacking
from .transforms import to_image

__getattr__ = lacking(__name__)


def make_grid(
    tensor: Any,
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Lay out images, `nrow` to a row. `normalize` stretches their values to lie from 0 to 1.

    >>> vision.utils.make_grid(torch.ones(6, 1, 4, 4), nrow=3).shape
    (3, 14, 20)
    """
    images = np.stack([x.numpy() for x in tensor]) if isinstance(tensor, list) else tensor.numpy()
    images = images.reshape((1,) * (4 - images.ndim) + images.shape)
    images = images.repeat(3, axis=1) if images.shape[1] == 1 else images
    if normalize:
        axes = (1, 2, 3) if scale_each else None
        extremes = images.min(axes, keepdims=True), images.max(axes, keepdims=True)
        low, high = value_range or extremes
        images = ((images - low) / np.maximum(high - low, 1e-5)).clip(0, 1).astype(images.dtype)
    count, channels, height, width = images.shape
    if count == 1:
        return wrap(images[0])
    columns, down, across = min(nrow, count), height + padding, width + padding
    shape = channels, -(-count // columns) * down + padding, columns * across + padding
    grid = np.full(shape, pad_value, images.dtype)
    for k, image in enumerate(images):
        top, left = k // columns * down + padding, k % columns * across + padding
        grid[:, top : top + height, left : left + width] = image
    return wrap(grid)


def save_image(tensor: Any, fp: Any, format: str | None = None, **layout: Any) -> None:
    """Write `make_grid(tensor, **layout)` to a path or a file. Values run from 0 to 1."""
    grid = make_grid(tensor, **layout).numpy()
    picture = to_image((grid * 255.0 + 0.5).clip(0, 255).astype(np.uint8))
    if not isinstance(fp, str | os.PathLike):
        return picture.save(fp, format)
    content = io.BytesIO()
    content.name = os.fspath(fp)  # Pillow takes the format from the ending.
    picture.save(content, format)
    return write_file(fp, content.getvalue())
