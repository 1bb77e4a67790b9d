"""Activation functions, each written so that no finite input overflows."""

import numpy as np

from .arithmetic import where
from .elementary import as_float
from .op import Array, Op
from .reductions import Axis, keep_axes, max, sum


@np.errstate(over="ignore")  # exp(800) is inf, and 1 / inf is the right answer.
def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-as_float(x)))


sigmoid = Op(
    "sigmoid",
    _sigmoid,
    [lambda grad, y, x: grad * (y * (1 - y))],  # the book's (5.9)
    r"\sigma(#1)",
    ["#0 (1 - #0)"],
)

tanh = Op("tanh", np.tanh, [lambda grad, y, x: grad * (1 - y * y)], r"\tanh #1", ["1 - {#0}^2"])

relu = Op(
    "relu",
    lambda x: np.maximum(x, 0),
    [lambda grad, y, x: where(y > 0, grad, 0)],
    r"\max(#1, 0)",
    ["[#1 > 0]"],
)


def _softplus(x: Array) -> Array:
    x = as_float(x)
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


softplus = Op(
    "softplus",
    _softplus,
    [lambda grad, y, x: grad * sigmoid(x)],
    r"\ln(1 + e^{#1})",
    [r"\sigma(#1)"],
)


@np.errstate(invalid="ignore")
def _gap(x: Array, y: Array) -> Array:
    """`x - y`, which is 0 for equal infinities too."""
    return np.where(x == y, 0, x - y)


def _logaddexp(x: Array, y: Array) -> Array:
    x, y = as_float(x), as_float(y)
    return np.maximum(x, y) + np.log1p(np.exp(-np.abs(_gap(x, y))))


logaddexp = Op(
    "logaddexp",
    _logaddexp,
    [
        lambda grad, out, x, y: grad * sigmoid(_gap(x, y)),
        lambda grad, out, x, y: grad * sigmoid(_gap(y, x)),
    ],
    r"\ln(e^{#1} + e^{#2})",
    [r"\sigma(#1 - #2)", r"\sigma(#2 - #1)"],
    promotes=True,
)


def _top(x: Array, axis: Axis) -> Array:
    """The largest entries. With these subtracted, no exponential overflows."""
    return (max if x.size else sum)(x, axis=axis, keepdims=True)


def _softmax(x: Array, axis: Axis = -1) -> Array:
    x = as_float(x)
    e = np.exp(x - _top(x, axis))
    return e / sum(e, axis=axis, keepdims=True)


softmax = Op(
    "softmax",
    _softmax,
    [lambda grad, y, x, axis=-1: y * (grad - sum(grad * y, axis=axis, keepdims=True))],
    r"\operatorname{softmax}(#1)",
    [r"#0 \odot \left(#g - \sum #g \odot #0\right)"],
)


def _log_total(e: Array, axis: Axis, keepdims: bool) -> Array:
    """`log(sum(e))`, where the largest is 1. Added to that, small terms would be rounded away."""
    ones = np.floor(e)
    others = sum(ones, axis=axis, keepdims=keepdims) - 1
    return np.log1p(sum(e - ones, axis=axis, keepdims=keepdims) + others)


def _log_softmax(x: Array, axis: Axis = -1) -> Array:
    x = as_float(x)
    if not x.size:
        return x
    shifted = x - _top(x, axis)
    return shifted - _log_total(np.exp(shifted), axis, keepdims=True)


log_softmax = Op(
    "log_softmax",
    _log_softmax,
    [lambda grad, y, x, axis=-1: grad - np.exp(y) * sum(grad, axis=axis, keepdims=True)],
    r"\ln \operatorname{softmax}(#1)",
    [r"#g - e^{#0} \sum #g"],
)


@np.errstate(divide="ignore")  # log(0) is -inf, which is right when there are no entries.
def _logsumexp(x: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    x = as_float(x)
    top = _top(x, axis)
    total = _log_total(np.exp(_gap(x, top)), axis, keepdims)
    return total + top.reshape(total.shape)


logsumexp = Op(
    "logsumexp",
    _logsumexp,
    [
        lambda grad, y, x, axis=None, keepdims=False: (
            keep_axes(grad, x, axis) * softmax(x, axis=axis)
        )
    ],
    r"\ln \sum e^{#1}",
    [r"#g \odot \operatorname{softmax}(#1)"],
)
