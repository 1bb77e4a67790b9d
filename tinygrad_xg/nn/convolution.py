"""Convolutions, as functions: each window of the input, times the weights."""

from typing import Any

import numpy as np

from ..core import Tensor, composite
from ..ops.einsum import contract
from ..ops.windows import Lengths, fold, spans, unfold
from .inputs import as_floats, as_tensor, check_maps, check_shape, one_of, per_axis, whole
from .padding import border


def windows_of(x: Tensor, size: Lengths, stride: Lengths, dilation: Lengths) -> Tensor:
    """`unfold`, for an input that may turn out too small."""
    lengths, reach = x.shape[-len(size) :], spans(size, dilation)
    if any(n < span for n, span in zip(lengths, reach, strict=True)):
        raise ValueError(
            f"a window of {reach} does not fit an input of {lengths}, padding included. "
            "Use a smaller kernel, more padding or a larger input."
        )
    return unfold(x, size=size, stride=stride, dilation=dilation)


def padding_widths(
    padding: Any, size: Lengths, stride: Lengths, dilation: Lengths
) -> list[tuple[int, int]]:
    """The border before and after each axis, from numbers, "valid" or "same"."""
    if not isinstance(padding, str):
        return [(n, n) for n in per_axis("padding", padding, len(size), 0)]
    if one_of("padding", padding, "valid", "same") == "valid":
        return [(0, 0)] * len(size)
    if max(stride) > 1:
        raise ValueError(f"padding='same' needs a stride of 1, not {stride}")
    return [((span - 1) // 2, span // 2) for span in spans(size, dilation)]


def _operands(axes: int, input: Any, weight: Any, groups: int) -> tuple[Tensor, Tensor]:
    weight = as_floats(weight)
    x = as_floats(input, weight)
    check_maps(x, axes)
    if weight.ndim != axes + 2 or len(weight) % whole("groups", groups):
        raise ValueError(
            f"the weight needs {axes + 2} axes, the first a multiple of groups={groups}, "
            f"but it has shape {weight.shape}"
        )
    return x, weight


def _labels(x: Tensor, axes: int, channels: int, groups: int) -> tuple[str, str, str, str]:
    """Labels for the batch, the group, the place of a window, and the place within it."""
    if x.shape[-axes - 1] != channels:
        raise ValueError(
            f"this layer takes {channels} channels along axis {x.ndim - axes - 1}, "
            f"but its input has shape {x.shape}"
        )
    return "n" * (x.ndim - axes - 1), "g" * (groups > 1), "yx"[-axes:], "ij"[-axes:]


def _split(x: Tensor, axis: int, groups: int) -> Tensor:
    """Give the groups an axis of their own, in front of the channels."""
    if groups == 1:
        return x
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def _finish(out: Tensor, axes: int, groups: int, bias: Any) -> Tensor:
    """Join the groups, and add each channel's bias."""
    if groups > 1:
        out = out.flatten(-axes - 2, -axes - 1)
    if bias is None:
        return out
    bias = as_tensor(bias, out.dtype)
    check_shape("the bias", bias, (out.shape[-axes - 1],))
    return out + bias.reshape(-1, *[1] * axes)


@composite
def convolve(
    axes: int,
    input: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
) -> Tensor:
    """Convolution over the last `axes` axes."""
    x, weight = _operands(axes, input, weight, groups)
    n, g, place, offset = _labels(x, axes, weight.shape[1] * groups, groups)
    steps = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    x = border(x, padding_widths(padding, weight.shape[2:], *steps))
    windows = windows_of(_split(x, len(n), groups), weight.shape[2:], *steps)
    labels = f"{n}{g}c{place}{offset}", f"{g}oc{offset}", f"{n}{g}o{place}"
    return _finish(contract(windows, _split(weight, 0, groups), labels=labels), axes, groups, bias)


@composite
def convolve_transposed(
    axes: int,
    input: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    output_padding: Any,
    groups: int,
    dilation: Any,
) -> Tensor:
    """The adjoint of `convolve`: each entry paints a window, and the windows are added up."""
    x, weight = _operands(axes, input, weight, groups)
    n, g, place, offset = _labels(x, axes, len(weight), groups)
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    padding = per_axis("padding", padding, axes, 0)
    extra = per_axis("output_padding", output_padding, axes, 0)
    if any(e >= max(s, d) for e, s, d in zip(extra, stride, dilation, strict=True)):
        raise ValueError(f"output_padding={extra} must be less than the stride or the dilation")

    labels = f"{n}{g}c{place}", f"{g}co{offset}", f"{n}{g}o{place}{offset}"
    windows = contract(_split(x, len(n), groups), _split(weight, 0, groups), labels=labels)
    shape = windows.shape[: -2 * axes] + painted(
        x.shape[-axes:], weight.shape[2:], stride, dilation
    )
    out = fold(windows, shape=shape, stride=stride, dilation=dilation)
    out = border(out, [(-p, e - p) for p, e in zip(padding, extra, strict=True)])
    return _finish(out, axes, groups, bias)


def painted(lengths: Lengths, size: Lengths, stride: Lengths, dilation: Lengths) -> Lengths:
    """How far `lengths` windows reach along each axis."""
    axes = zip(lengths, stride, spans(size, dilation), strict=True)
    return tuple((n - 1) * step + span for n, step, span in axes)


def _tensors(input: Any, weight: Any, bias: Any) -> tuple[Tensor, Tensor, Any]:
    """A lesson shows what `convolve` was given, so that must not be a list, or change later."""
    x = as_floats(input, weight := as_floats(weight))
    return (
        x,
        weight,
        bias if bias is None else as_tensor(bias, np.result_type(x.dtype, weight.dtype)),
    )


def conv1d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """Slide `weight`, of shape (outputs, channels / groups, size), along (batch, channels, length).

    >>> F.conv1d([[[1.0, 2.0, 4.0]]], [[[-1.0, 1.0]]])
    tensor([[[1., 2.]]])
    """
    return convolve(1, *_tensors(input, weight, bias), stride, padding, dilation, groups)


def conv2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """`conv1d` for images of shape (batch, channels, height, width).

    >>> F.conv2d(xg.ones(1, 1, 2, 3), xg.ones(1, 1, 2, 2))
    tensor([[[[4., 4.]]]])
    """
    return convolve(2, *_tensors(input, weight, bias), stride, padding, dilation, groups)


def conv_transpose1d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Tensor:
    """The adjoint of `conv1d`. `weight` has shape (channels, outputs / groups, size).

    >>> F.conv_transpose1d([[[1.0, 2.0]]], [[[1.0, 10.0]]], stride=2)
    tensor([[[ 1., 10.,  2., 20.]]])
    """
    return convolve_transposed(
        1, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


def conv_transpose2d(
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Tensor:
    """The adjoint of `conv2d`, which with a stride enlarges an image.

    >>> F.conv_transpose2d(xg.ones(1, 1, 3, 3), xg.ones(1, 4, 2, 2), stride=2).shape
    (1, 4, 6, 6)
    """
    return convolve_transposed(
        2, input, weight, bias, stride, padding, output_padding, groups, dilation
    )
