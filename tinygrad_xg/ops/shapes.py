"""Ops that rearrange entries. The gradient of each is the opposite rearrangement."""

import numpy as np

from .op import Array, Op

reshape = Op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    [lambda grad, out, x, shape: grad.reshape(x.shape)],
    r"\operatorname{reshape}(#1)",
    [r"\operatorname{reshape}(#g)"],
)

#: `axes` holds each axis once, counted from the front.
transpose: Op = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    [lambda grad, out, x, axes: transpose(grad, axes=tuple(map(axes.index, range(x.ndim))))],
    r"{#1}^\top",
    [r"{#g}^\top"],
)

broadcast_to = Op(
    "broadcast_to",
    np.broadcast_to,
    [lambda grad, out, x, shape: grad],  # The backward pass undoes all broadcasting.
    r"\operatorname{broadcast}(#1)",
    ["1"],
)


def along(axis: int, key: int | slice) -> tuple[int | slice, ...]:
    """The index that applies `key` to one axis, counted from the front."""
    return (slice(None),) * axis + (key,)


def _part(i: int, grad: Array, out: Array, *parts: Array, axis: int, edges: list[int]) -> Array:
    return grad[along(axis, slice(edges[i], edges[i + 1]))]


#: Part i lies between `edges[i]` and `edges[i + 1]`.
concatenate = Op(
    "concatenate",
    lambda *parts, axis, edges: np.concatenate(parts, axis),
    _part,
    r"\operatorname{concatenate}(#*)",
    [r"\operatorname{part}(#g)"],
    promotes=True,
)

stack = Op(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    lambda i, grad, out, *parts, axis: grad[along(axis, i)],
    r"\operatorname{stack}(#*)",
    [r"\operatorname{part}(#g)"],
    promotes=True,
)
