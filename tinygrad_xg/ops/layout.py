"""The order of an array's axes in memory. It decides NumPy's speed, and never a result.

NumPy is quick only along long runs of neighbouring entries. The rows of an image are short, but the
same place in every image of a batch makes a long run. So `unfold` stores the batch axis innermost,
and the ops after it keep that order, forward and backward.
"""

import math
from collections.abc import Sequence

import numpy as np

from .op import Array


def by_stride(x: Array) -> list[int]:
    """The axes of `x` in the order of its memory, the outermost first."""
    steps = [abs(step) if n > 1 else math.inf for step, n in zip(x.strides, x.shape, strict=True)]
    return sorted(range(x.ndim), key=steps.__getitem__, reverse=True)


def stored_in(order: Sequence[int], x: Array) -> Array:
    """The same array, with its axes in this order in memory."""
    return np.ascontiguousarray(x.transpose(order)).transpose(np.argsort(order).tolist())


def batch_is_innermost(x: Array) -> bool:
    """Whether this is a plain array of images or sequences, stored as `unfold` leaves them."""
    return type(x) is np.ndarray and x.ndim > 2 and x.strides[0] == x.itemsize and len(x) > 1


def blank(shape: tuple[int, ...], like: Array) -> Array:
    """Zeros, which keep the batch innermost if `like` does."""
    if batch_is_innermost(like) and like.ndim == len(shape):
        return np.zeros_like(like, shape=shape)
    return np.zeros(shape, like.dtype)


def aligned(grad: Array, out: Array) -> Array:
    """A gradient with the batch innermost if the output has it so. A dense layer's has not."""
    if batch_is_innermost(out) and type(grad) is np.ndarray and grad.strides[0] > grad.itemsize:
        return stored_in(by_stride(out), grad)
    return grad


def overlaps(x: Array) -> bool:
    """Whether `x` has more entries than its memory holds, as a view of sliding windows has."""
    low, high = np.lib.array_utils.byte_bounds(x)
    return high - low < x.nbytes
