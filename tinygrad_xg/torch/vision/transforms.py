"""Image transforms. Each is written for a batch, so a loader need not go image by image.

A batch has the axes (image, channel, row, column). It is an array of bytes where torchvision has
Pillow's images, and a tensor where it has tensors.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy from PIL import Image

from ...core import Tensor, current_generator, wrap
from ...ops import Array
from ..modules import lacking

__getattr__ = lacking(__name__)


def to_image(pixels: Array) -> Any:
    """Pillow's image of an array with the axes (channel, row, column)."""
    return Image.fromarray(pixels[0] if len(pixels) == 1 else np.moveaxis(pixels, 0, -1))


def _pixels(image: Any) -> Array:
    return np.moveaxis(np.atleast_3d(image), -1, 0)


def _pair(size: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(int, np.broadcast_to(size, 2)))


class Transform:
    """A function of one image, or of a batch."""

    def on_batch(self, images: Array) -> Array:
        raise NotImplementedError

    def __call__(self, image: Any) -> Any:
        if isinstance(image, Tensor):  # Any leading axes belong to the one image.
            result = self.on_batch(image[None] if image.ndim > 2 else image[None, None])
            return result[0] if image.ndim > 2 else result[0, 0]
        if getattr(image, "mode", "L") not in ("L", "RGB", "RGBA"):
            raise ValueError(f"cannot transform an image of mode {image.mode}: .convert('RGB') it")
        result = self.on_batch(_pixels(image)[None])[0]
        return result if isinstance(result, Tensor) else to_image(result)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={x!r}" for name, x in vars(self).items())
        return f"{type(self).__name__}({settings})"


def takes_batches(transform: Any) -> bool:
    """Whether `on_batch` does to each image what a call would."""
    if type(transform) is Compose:
        return all(map(takes_batches, transform.transforms))
    return type(transform).__call__ is Transform.__call__


class Compose(Transform):
    """Several transforms, or any functions, one after another.

    >>> transforms = vision.transforms
    >>> steps = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])
    >>> steps(np.array([[0, 255]], np.uint8)).tolist()
    [[[-1.0, 1.0]]]
    """

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        self.transforms: Any = transforms

    def __call__(self, image: Any) -> Any:
        for transform in self.transforms:
            image = transform(image)
        return image

    def on_batch(self, images: Array) -> Array:
        for transform in self.transforms:
            images = transform.on_batch(images)
        return images


def Lambda(lambd: Callable[..., Any]) -> Compose:
    """A function as a transform."""
    return Compose([lambd])


class ToTensor(Transform):
    """An image as a tensor with its channels first. Bytes become floats from 0 to 1."""

    def on_batch(self, images: Array) -> Tensor:
        if isinstance(images, Tensor):
            raise TypeError("ToTensor takes an image or an array, and this is a tensor already")
        if images.dtype != np.uint8:
            return Tensor(images)
        return wrap(np.divide(images, 255, dtype=np.float32, order="C"))


class ToPILImage:
    """The opposite of `ToTensor`."""

    def __call__(self, image: Any) -> Any:
        pixels = image.numpy() if isinstance(image, Tensor) else _pixels(image)
        pixels = pixels * 255 if pixels.dtype.kind == "f" else pixels
        return to_image(pixels.astype(np.uint8).reshape(-1, *pixels.shape[-2:]))


class Normalize(Transform):
    """Subtract each channel's mean, and divide by its standard deviation."""

    def __init__(self, mean: Any, std: Any) -> None:
        self.mean, self.std = mean, std

    def on_batch(self, images: Array) -> Tensor:
        if not isinstance(images, Tensor) or images.dtype.kind != "f":
            raise TypeError("Normalize takes a tensor of floats. Put ToTensor() before it.")
        mean, std = (np.asarray(x, images.dtype).reshape(-1, 1, 1) for x in (self.mean, self.std))
        if not {len(mean), len(std)} <= {1, images.shape[-3]} or not std.all():
            raise ValueError(
                f"{self} needs a mean, and a std that is not 0, for {images.shape[-3]} channel(s)"
            )
        return (images - mean) / std


class Resize(Transform):
    """Scale to a (height, width), or until the shorter side has this length. It is bilinear."""

    def __init__(self, size: int | Sequence[int], *, antialias: bool = True) -> None:
        if not antialias:
            raise NotImplementedError("Resize always smooths. Use F.interpolate, which does not.")
        self.size = size

    def on_batch(self, images: Array) -> Array:
        old, new = images.shape[-2:], _pair(self.size)
        if np.size(self.size) == 1:
            new = tuple(int(new[0] * n / min(old)) for n in old)
        if new == old:
            return images
        pixels = np.asarray(images, np.uint8 if images.dtype == np.uint8 else np.float32)
        planes = [
            Image.fromarray(plane).resize((new[1], new[0]), Image.Resampling.BILINEAR)
            for plane in pixels.reshape(-1, *old)
        ]
        resized = np.array(planes, images.dtype).reshape(*images.shape[:-2], *new)
        return wrap(resized) if isinstance(images, Tensor) else resized


class Pad(Transform):
    """Add a border: one width, or one for each axis, or (left, top, right, bottom)."""

    def __init__(self, padding: Any, fill: float = 0, padding_mode: str = "constant") -> None:
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def on_batch(self, images: Array) -> Array:
        left, top, right, bottom = np.resize(self.padding, 4).tolist()
        widths = [(0, 0)] * (images.ndim - 2) + [(top, bottom), (left, right)]
        options: Any = {"constant_values": self.fill} if self.padding_mode == "constant" else {}
        return np.pad(images, widths, self.padding_mode, **options)  # type: ignore[call-overload]


def _spare(images: Array, size: tuple[int, ...]) -> Array:
    """The rows and the columns that a crop leaves out."""
    spare = np.subtract(images.shape[-2:], size)
    if spare.min() < 0:
        raise ValueError(f"cannot crop {size} from an image of {images.shape[-2:]}. Pad it first.")
    return spare


class CenterCrop(Transform):
    """The middle of an image."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = _pair(size)

    def on_batch(self, images: Array) -> Array:
        top, left = (round(n / 2) for n in _spare(images, self.size))
        return images[..., top : top + self.size[0], left : left + self.size[1]]


class RandomCrop(Transform):
    """A part of an image, from anywhere in it, after any `padding`."""

    def __init__(self, size: int | Sequence[int], padding: Any = None, **how: Any) -> None:
        self.size, self.pad = _pair(size), Pad(padding or 0, **how)

    def on_batch(self, images: Array) -> Array:
        images, (height, width) = self.pad.on_batch(images), self.size
        corners = _uniform(len(images), 2) * (_spare(images, self.size) + 1)
        pairs = zip(images, corners.astype(int).tolist(), strict=True)
        return np.stack([x[..., i : i + height, j : j + width] for x, (i, j) in pairs])


class RandomHorizontalFlip(Transform):
    """Swap left and right, with the probability `p`."""

    axis = -1

    def __init__(self, p: float = 0.5) -> None:
        self.p = p

    def on_batch(self, images: Array) -> Array:
        chosen = _uniform(len(images), *[1] * (images.ndim - 1)) < self.p
        return np.where(chosen, np.flip(images, self.axis), images)


class RandomVerticalFlip(RandomHorizontalFlip):
    """Swap top and bottom, with the probability `p`."""

    axis = -2


def _uniform(*shape: int) -> Array:
    return np.asarray(current_generator().uniform(shape))
