"""Sliding windows, from which convolution and pooling are made."""

import itertools
from collections.abc import Sequence

import numpy as np

from .indexing import SparseGradient, add_sparse, put
from .layout import batch_is_innermost, blank, by_stride, stored_in
from .op import Array, Op

Lengths = tuple[int, ...]


def spans(size: Lengths, dilation: Lengths) -> Lengths:
    """How far a window reaches along each axis."""
    return tuple(d * (n - 1) + 1 for n, d in zip(size, dilation, strict=True))


def _slide(x: Array, first: int, size: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    """A view of the windows along the axes from `first` on. The axes within a window come last."""
    shape, steps, reach = [*x.shape, *size], [*x.strides], spans(size, dilation)
    for axis, (span, step, gap) in enumerate(zip(reach, stride, dilation, strict=True), first):
        if span > shape[axis]:
            raise ValueError(f"a window that spans {span} does not fit shape {x.shape}")
        shape[axis] = (shape[axis] - span) // step + 1
        steps[axis] *= step
        steps.append(x.strides[axis] * gap)
    return np.lib.stride_tricks.as_strided(x, shape, steps)


def _has_long_batch(x: Array, y: int) -> bool:
    """Whether to store the batch innermost. Before axis `y` come batch, groups and channels."""
    return y > 1 and len(x) >= 8 and 0 not in x.strides


def _unfold(x: Array, *, size: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    """A view of the windows, in an order that makes a matrix of each row of them."""
    y = x.ndim - len(size)
    batch = [0] if _has_long_batch(x, y) else []
    front = [*range(len(batch), y - 1), y, y - 1]
    if batch and (len(size) == 1 or not batch_is_innermost(x)):
        x = stored_in([*front, *range(y + 1, x.ndim), 0], x)
    if len(size) != 2 or not 1 < size[1] / stride[1] <= 7 or y == 0 or 0 in x.strides:
        return _slide(x, y, size, stride, dilation)
    # A copy of all 5 × 5 windows would take 25 times the memory. One of their rows takes 5 times,
    # and a window is then five such rows that follow one another.
    rows = _slide(x, y + 1, size[1:], stride[1:], dilation[1:])
    rows = stored_in([*front, y + 2, y + 1, *batch], rows)
    return _slide(rows, y, size[:1], stride[:1], dilation[:1]).mT


@np.errstate()  # This also puts the size of NumPy's buffer back.
def _fold(windows: Array, *, shape: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    size, y = windows.shape[len(shape) :], len(shape) - len(stride)
    if _has_long_batch(windows, y) and not batch_is_innermost(windows):
        windows = stored_in([axis for axis in by_stride(windows) if axis] + [0], windows)
    total = blank(shape, like=windows[(..., *[0] * len(size))])
    places = _slide(total, y, size, stride, dilation)
    if all(span <= step for span, step in zip(spans(size, dilation), stride, strict=True)):
        places[...] = windows
        return total
    np.setbufsize(512)  # NumPy copies any run that is shorter than its buffer, there and back.
    for offset in itertools.product(*map(range, size)):
        place = places[(..., *offset)]
        place += windows[(..., *offset)]
    return total


#: The windows over the last k axes: (..., height, width) becomes (..., rows, columns, *size).
unfold: Op = Op(
    "unfold",
    _unfold,
    [lambda grad, out, x, size, **steps: fold(grad, shape=x.shape, **steps)],
    r"\operatorname{unfold}(#1)",
    [r"\operatorname{fold}(#g)"],
)

#: The adjoint of `unfold`: each window is added back where it came from.
fold: Op = Op(
    "fold",
    _fold,
    [lambda grad, out, x, shape, **steps: unfold(grad, size=x.shape[len(shape) :], **steps)],
    r"\operatorname{fold}(#1)",
    [r"\operatorname{unfold}(#g)"],
)


def surround(x: Array, widths: Sequence[tuple[int, int]], value: float = 0) -> Array:
    """`x` with a border of `value`: `widths[i]` entries before and after along axis i."""
    axes = list(zip(x.shape, widths, strict=True))
    shape = tuple(before + n + after for n, (before, after) in axes)
    inside = tuple(slice(before, before + n) for n, (before, _) in axes)
    if shape == x.shape:
        return x
    if value == 0:
        return add_sparse([SparseGradient(x, inside, ())], shape)
    return put(np.full(shape, value, x.dtype), x, key=inside)
