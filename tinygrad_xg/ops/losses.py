"""The losses that are ops: their rules are simpler, or safer, than the chain of their parts."""

import numpy as np

from .activations import log_softmax, softmax
from .arithmetic import where
from .op import Array, Op
from .reductions import Axis, keep_axes, mean, sum


@np.errstate(divide="ignore")
def _logs(p: Array) -> tuple[Array, Array]:
    return np.maximum(np.log(p), -100), np.maximum(np.log1p(-p), -100)


def _forward(p: Array, y: Array) -> Array:
    yes, no = _logs(p)
    return -(y * yes + (1 - y) * no)


def _target_rule(grad: Array, out: Array, p: Array, y: Array) -> Array:
    yes, no = _logs(p)
    return grad * (no - yes)


#: A sigmoid rounds to exactly 0 or 1 long before training ends, so both the logarithms and the
#: slope are capped, at PyTorch's limits.
binary_cross_entropy = Op(
    "binary_cross_entropy",
    _forward,
    [lambda grad, out, p, y: grad * (p - y) / np.maximum(p * (1 - p), 1e-12), _target_rule],
    r"-#2 \ln #1 - (1 - #2) \ln(1 - #1)",
    [r"\frac{#1 - #2}{#1 (1 - #1)}", r"\ln \frac{1 - #1}{#1}"],
    promotes=True,
)


#: Of two arrays of one shape. Up to a constant, this is the book's (5.4).
mean_squared_error = Op(
    "mean_squared_error",
    lambda x, y: mean(np.square(x - y)),
    [
        lambda grad, out, x, y: (x - y) * (grad * (2 / max(x.size, 1))),
        lambda grad, out, x, y: (y - x) * (grad * (2 / max(x.size, 1))),
    ],
    r"\frac{1}{n} \sum (#1 - #2)^2",
    [r"\frac{2}{n} (#1 - #2)", r"\frac{2}{n} (#2 - #1)"],
    promotes=True,
)


def _cross_entropy(scores: Array, shares: Array, count: Array, axis: Axis = None) -> Array:
    # Choosing, since a share of 0 times a score of -inf would be NaN.
    terms = where(shares != 0, log_softmax(scores), 0) * shares
    return (0 - sum(terms, axis=axis)) / count  # Unlike a minus sign, this gives no -0.0.


def _scores_rule(
    grad: Array, out: Array, scores: Array, shares: Array, count: Array, axis: Axis = None
) -> Array:
    """Where the shares of a row sum to 1, this is the prediction less the target."""
    miss = softmax(scores) * sum(shares, axis=-1, keepdims=True) - shares
    return miss * (keep_axes(grad, scores, axis) / count)


def _shares_rule(
    grad: Array, out: Array, scores: Array, shares: Array, count: Array, axis: Axis = None
) -> Array:
    return log_softmax(scores) * (keep_axes(grad, scores, axis) / -count)


#: Softmax along the last axis, then cross-entropy against `shares`, which has the scores' shape.
#: It is summed along that axis or along all, and divided by `count`.
cross_entropy = Op(
    "cross_entropy",
    _cross_entropy,
    [
        _scores_rule,
        _shares_rule,
        lambda grad, out, scores, shares, count, axis=None: -grad * out / count,
    ],
    r"-\frac{1}{#3} \sum #2 \odot \ln \operatorname{softmax}(#1)",
    [
        r"#g \cdot \frac{1}{#3} \left(\operatorname{softmax}(#1) \odot \sum #2 - #2\right)",
        r"-#g \cdot \frac{1}{#3} \ln \operatorname{softmax}(#1)",
        r"-\frac{#0}{#3}",
    ],
    promotes=True,
)
