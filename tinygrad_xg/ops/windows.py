"""Sliding windows, from which convolution and pooling are made."""

import itertools
from collections.abc import Sequence

import numpy as np

from .indexing import Patch, add_patches, put
from .layout import batch_is_innermost, blank, stored_in
from .op import Array, Op

Lengths = tuple[int, ...]


def spans(size: Lengths, dilation: Lengths) -> Lengths:
    """How far a window reaches along each axis."""
    return tuple(d * (n - 1) + 1 for n, d in zip(size, dilation, strict=True))


def _slide(x: Array, first: int, size: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    """A view of the windows along the axes from `first` on. The axes within a window come last."""
    shape, steps = [*x.shape, *size], [*x.strides]
    for axis, (span, step, gap) in enumerate(
        zip(spans(size, dilation), stride, dilation, strict=True), first
    ):
        if span > shape[axis]:
            raise ValueError(f"a window that spans {span} does not fit shape {x.shape}")
        shape[axis] = (shape[axis] - span) // step + 1
        steps[axis] *= step
        steps.append(x.strides[axis] * gap)
    return np.lib.stride_tricks.as_strided(x, shape, steps)


def _unfold(x: Array, *, size: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    """A convolution multiplies a matrix for each row of windows. Lay those out, ready for use."""
    y = x.ndim - len(size)  # Before this axis come the batch, any groups, and the channels.
    if y < 1 or 0 in x.strides:
        return _slide(x, y, size, stride, dilation)
    batch = [0] if y > 1 and len(x) >= 8 else []
    front = [*range(len(batch), y - 1), y, y - 1]
    if batch and (len(size) == 1 or not batch_is_innermost(x)):
        x = stored_in([*front, *range(y + 1, x.ndim), 0], x)
    if len(size) != 2 or not 1 < size[1] / stride[1] <= 7:
        return _slide(x, y, size, stride, dilation)
    # Copying out whole windows would take 25 times the memory for 5 × 5. Their rows take 5 times,
    # and a window is then five such rows that follow one another.
    rows = stored_in(
        [*front, y + 2, y + 1, *batch], _slide(x, y + 1, size[1:], stride[1:], dilation[1:])
    )
    return _slide(rows, y, size[:1], stride[:1], dilation[:1]).mT


@np.errstate()  # This also puts the buffer's size back.
def _fold(windows: Array, *, shape: Lengths, stride: Lengths, dilation: Lengths) -> Array:
    size = windows.shape[len(shape) :]
    total = blank(shape, windows[(..., *[0] * len(size))])
    places = _slide(total, len(shape) - len(size), size, stride, dilation)
    if all(span <= step for span, step in zip(spans(size, dilation), stride, strict=True)):
        places[...] = windows
        return total
    np.setbufsize(512)  # NumPy copies any run that is shorter than its buffer, both ways.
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
        return add_patches([Patch(x, inside, ())], shape)
    return put(np.full(shape, value, x.dtype), x, key=inside)
