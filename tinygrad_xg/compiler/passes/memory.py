"""Buffers: where an array of the program lies, and in what order."""

import functools
import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.index import Shape
from ..ir.values import Value
from .kernel import Kernel

CACHE_LINE = 64
_stagger = itertools.count()


def allocate(nbytes: int) -> np.ndarray[Any, Any]:
    """Zeroed bytes that start on a cache line."""
    # Large blocks all begin at the same place in a page, where they would evict one another.
    shift = next(_stagger) * 5 % 64 * CACHE_LINE if nbytes > 8192 else 0
    block = np.zeros(nbytes + shift + CACHE_LINE, np.uint8)
    start = -address_of(block) % CACHE_LINE + shift
    return block[start : start + nbytes]


def address_of(array: np.ndarray[Any, Any]) -> int:
    return array.ctypes.data


def contiguous(array: Any, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    """The array itself if kernels can read it where it lies, or else a copy."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


class Layout(NamedTuple):
    inner: int | None = None  # the axis whose entries lie side by side; None until it is chosen
    row: int = 0  # how many entries a row along that axis has room for
    strides: Shape = ()  # in entries
    nbytes: int = 0


class Buffer:
    """Memory for an array. Unless it is given a layout, the compiler picks one."""

    def __init__(self, shape: Shape, dtype: np.dtype[Any], layout: Layout | None = None) -> None:
        self.shape, self.dtype, self.size = shape, dtype, math.prod(shape)
        self.inner, self.row, self.strides, self.nbytes = self.layout = layout or Layout()
        self.array: Any = None

    @classmethod
    def row_major(cls, shape: Shape, dtype: np.dtype[Any]) -> Buffer:
        """A buffer laid out as NumPy's arrays are."""
        buffer = cls(shape, dtype)
        buffer.lay_out(buffer.natural_inner, lanes=None)
        return buffer

    @property
    def natural_inner(self) -> int:
        return max((axis for axis, n in enumerate(self.shape) if n != 1), default=-1)

    def lay_out(self, inner: int, lanes: int | None) -> None:
        """Fix the strides. With `lanes`, rows are padded so that vectors of that length fit."""
        self.inner, self.row = inner, self.shape[inner] if inner >= 0 else 1
        if lanes is not None:
            lanes = min(lanes, 1 << (self.row - 1).bit_length())
            self.row += -self.row % lanes
        strides, stride = [1] * len(self.shape), self.row
        for axis in reversed(range(len(self.shape))):
            if axis != inner:
                # Rows a power of two apart would share a few of the cache's sets.
                crowded = stride * self.dtype.itemsize % (8 * CACHE_LINE) == 0
                if lanes is not None and crowded and self.shape[axis] > 1:
                    stride += CACHE_LINE // self.dtype.itemsize
                strides[axis], stride = stride, stride * self.shape[axis]
        self.strides, self.nbytes = tuple(strides), stride * self.dtype.itemsize
        self.layout = Layout(inner, self.row, self.strides, self.nbytes)

    @functools.cached_property
    def is_row_major(self) -> bool:
        return self.layout == Buffer.row_major(self.shape, self.dtype).layout

    def blank(self) -> Buffer:
        """A buffer like this one, without memory."""
        return Buffer(self.shape, self.dtype, self.layout)

    def new_array(self, memory: np.ndarray[Any, Any] | None = None) -> np.ndarray[Any, Any]:
        """An array in this layout: in the given memory, or in its own."""
        memory = allocate(self.nbytes) if memory is None else memory
        strides = [stride * self.dtype.itemsize for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, memory, 0, strides)


class Block(NamedTuple):
    """Memory that some buffers use, one after another."""

    nbytes: int
    sharers: list[Buffer]


def share_memory(
    kernels: Sequence[Kernel], buffers: Mapping[Value, Buffer], lasting: Collection[Buffer | None]
) -> list[Block]:
    """Blocks for all but the `lasting` buffers. One is used again once its last reader has run."""
    used = [dict.fromkeys(buffers[v] for v in (*k.writes(), *k.reads())) for k in kernels]
    last_use = {buffer: i for i, own in enumerate(used) for buffer in own}
    homes: dict[Buffer, Block] = {}
    blocks: list[Block] = []
    free: list[Block] = []
    for i, (kernel, own) in enumerate(zip(kernels, used, strict=True)):
        for buffer in own:
            if buffer not in lasting and buffer not in homes:
                fits = [j for j, block in enumerate(free) if 1 <= block.nbytes / buffer.nbytes <= 2]
                if not fits:
                    blocks.append(Block(buffer.nbytes, []))
                homes[buffer] = free.pop(fits[-1]) if fits else blocks[-1]  # the warmest
                homes[buffer].sharers.append(buffer)
                if kernel.invariant:  # What is computed once must last through every step.
                    last_use[buffer] = len(kernels)
        free += [homes[buffer] for buffer in own if buffer in homes and last_use[buffer] == i]
    return blocks
