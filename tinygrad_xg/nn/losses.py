"""Losses, as functions. `loss_modules.py` wraps each as a module."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..core import Tensor, composite
from ..core.graph import caller, locate
from ..ops import Array, Op, activations, shapes
from ..ops import losses as ops
from ..ops.discrete import require
from ..tape import within
from .inputs import as_floats, as_tensor


def reduce(losses: Tensor, reduction: str) -> Tensor:
    """The "mean" or the "sum" of the losses, or with "none" all of them."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")
    return losses if reduction == "none" else getattr(losses, reduction)()


def takes_old_reduction[F: Callable[..., Any]](function: F) -> F:
    """Let a loss take `size_average` and `reduce`, which older programs write for `reduction`."""

    @functools.wraps(function)
    def translated(*args: Any, size_average: Any = None, reduce: Any = None, **options: Any) -> Any:
        if size_average is None and reduce is None:
            return function(*args, **options)
        name = "mean" if size_average is None or size_average else "sum"
        return function(*args, reduction=name if reduce is None or reduce else "none", **options)

    return cast(F, translated)


def paired(input: Any, target: Any) -> tuple[Tensor, Tensor]:
    """A prediction and its target, which must have one shape."""
    input = as_tensor(input)
    if input.dtype.kind != "f":  # A difference of unsigned integers would wrap around.
        input = input.astype(float)
    target = as_tensor(target, input.dtype)
    if input.shape != target.shape:
        raise ValueError(
            f"the prediction has shape {input.shape} and the target {target.shape}. They must be "
            "equal, or broadcasting would compare each with all. Reshape one, as y.reshape(-1, 1)."
        )
    return input, target


def _warn_if_from(op: Op, scores: Tensor, advice: str) -> None:
    node = scores.node
    while getattr(node, "op", None) is shapes.reshape and "sources" in vars(node):  # not in a layer
        node = node.sources[0]
    if getattr(node, "op", None) is op:
        message = f"this loss applies {op.name} itself, but its input has had one. {advice}"
        warnings.warn_explicit(message, UserWarning, *locate(*caller()), registry=_warned)


_warned: dict[Any, Any] = {}


@takes_old_reduction
def mse_loss(input: Any, target: Any, *, reduction: str = "mean") -> Tensor:
    """The squared error.

    >>> F.mse_loss([1.0, 2.0], [1.0, 4.0])
    tensor(2.)
    """
    input, target = paired(input, target)
    if reduction == "mean":
        return ops.mean_squared_error(input, target)
    return reduce((input - target).square(), reduction)


@takes_old_reduction
def l1_loss(input: Any, target: Any, *, reduction: str = "mean") -> Tensor:
    """The absolute error.

    >>> F.l1_loss([1.0, 2.0], [1.0, 5.0])
    tensor(1.5)
    """
    input, target = paired(input, target)
    return reduce((input - target).abs(), reduction)


def huber_loss(input: Any, target: Any, reduction: str = "mean", delta: float = 1.0) -> Tensor:
    """Half the squared error up to `delta`, and from there on a straight line.

    >>> F.huber_loss([0.5, 3.0], [0.0, 0.0], reduction="none")
    tensor([0.125, 2.5  ])
    """
    if not delta > 0:
        raise ValueError(f"delta is above 0, not {delta}")
    input, target = paired(input, target)
    error = input - target
    slope = error.clip(-delta, delta)
    return reduce(slope * (error - slope / 2), reduction)


@takes_old_reduction
def smooth_l1_loss(
    input: Any, target: Any, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """The absolute error, rounded off within `beta` of 0. It is `huber_loss` divided by `beta`.

    >>> F.smooth_l1_loss([3.0], [0.0], beta=2.0)
    tensor(2.)
    """
    if not beta >= 0:
        raise ValueError(f"beta is 0 or more, not {beta}")
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    return huber_loss(input, target, reduction, beta) / beta


def one_hot(labels: Any, num_classes: int = -1) -> Tensor:
    """A new last axis that is 1 at each label. By default it is just long enough.

    >>> F.one_hot([2], 3)
    tensor([[0, 0, 1]])
    """
    labels = as_tensor(labels)
    classes = int(labels.max()) + 1 if num_classes == -1 else num_classes
    return Tensor(_marks(labels.array, classes), np.int64)


def _marks(labels: Array, classes: int, ignored: int | None = None) -> Array:
    valid = (labels >= 0) & (labels < classes)
    if labels.dtype.kind == "f":
        valid = valid & (labels == np.floor(labels))
    if ignored is not None:
        valid = valid | (labels == ignored)
    message = f"label {{}} is not a class: labels are whole numbers from 0 to {classes - 1}"
    require(valid, labels, message=message)
    numbers = np.arange(classes, dtype=np.int32)
    if ignored is not None and 0 <= ignored < classes:
        numbers[ignored] = -1
    return labels.astype(np.int32)[..., None] == numbers


def _classes_last(x: Tensor) -> Tensor:
    if x.ndim == 0:
        raise ValueError("this loss needs a score for each class, not a single number")
    return x if x.ndim <= 2 else x.permute(0, *range(2, x.ndim), 1)


def _class_weights(weight: Any, scores: Tensor) -> Tensor:
    weight = as_tensor(weight).astype(scores.dtype)
    if weight.shape != scores.shape[-1:]:
        raise ValueError(f"{scores.shape[-1]} classes need as many weights, not {weight.shape}")
    return weight


def _shares(
    scores: Tensor, labels: Tensor, weight: Any, ignore_index: int, smoothing: float = 0
) -> tuple[Array, Array]:
    """How much each class counts in each row, and how much all the rows count together."""
    classes, dtype = scores.shape[-1], scores.dtype
    if labels.shape != scores.shape[:-1]:
        raise ValueError(
            f"scores for {classes} classes need labels of shape {scores.shape[:-1]}, or a "
            f"probability for each class, but the target has shape {labels.shape}"
        )
    shares = marks = _marks(labels.array, classes, ignore_index).astype(dtype)
    if smoothing:
        shares = (1 - smoothing) * marks + marks.sum(-1, keepdims=True) * (smoothing / classes)
    if weight is not None:
        weight = _class_weights(weight, scores)
        shares, marks = shares * weight, marks * weight
    return shares, marks.sum()


@takes_old_reduction
def nll_loss(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of labels, given log-probabilities.

    >>> F.nll_loss([[-0.5, -2.0]], [1])
    tensor(2.)
    """
    return _nll(_classes_last(as_tensor(input)), as_tensor(target), weight, ignore_index, reduction)


def _are_classes(scores: Tensor, labels: Tensor, weight: Any, ignored: int, *rest: Any) -> bool:
    return labels.dtype.kind in "iub" and within(labels, 0, scores.shape[-1] - 1, ignored)


@composite(safe=_are_classes)
def _nll(log_p: Tensor, labels: Tensor, weight: Any, ignore_index: int, reduction: str) -> Tensor:
    shares, count = _shares(log_p, labels, weight, ignore_index)
    terms = log_p.masked_fill(shares == 0, 0) * shares  # 0 times -inf would be NaN.
    return terms.sum() / -count if reduction == "mean" else reduce(-terms.sum(axis=-1), reduction)


@takes_old_reduction
def cross_entropy(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Softmax followed by cross-entropy. `input` holds raw scores, with the classes along axis 1.

    `target` holds labels, or probabilities in the shape of `input`. `weight` has an entry for each
    class. With labels, "mean" divides by the sum of their weights.

    >>> round(F.cross_entropy([[0.0, 0.0]], [1]).item(), 4)
    0.6931
    """
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing is between 0 and 1, not {label_smoothing}")
    input, target = as_tensor(input), as_tensor(target)
    _warn_if_from(activations.softmax, input, "Remove the softmax from the end of the model.")
    scores = _classes_last(as_floats(input))
    if scores.shape[-1] == 1:
        raise ValueError("one score a row always has probability 1. Use BCEWithLogitsLoss.")
    if target.shape != input.shape:
        return _from_labels(scores, target, weight, ignore_index, reduction, label_smoothing)
    return _from_probabilities(scores, _classes_last(target), weight, reduction, label_smoothing)


@composite(safe=_are_classes)
def _from_labels(
    scores: Tensor, labels: Tensor, weight: Any, ignored: int, reduction: str, smoothing: float
) -> Tensor:
    return _entropy(scores, *_shares(scores, labels, weight, ignored, smoothing), reduction)


@composite(safe=lambda scores, target, *rest: within(target, 0, 1))
def _from_probabilities(
    scores: Tensor, target: Tensor, weight: Any, reduction: str, smoothing: float
) -> Tensor:
    shares = target.astype(scores.dtype)
    _require_probability(shares, "target")
    if smoothing:
        shares = (1 - smoothing) * shares + smoothing / scores.shape[-1]
    if weight is not None:
        shares = shares * _class_weights(weight, scores)
    return _entropy(scores, shares, math.prod(scores.shape[:-1]), reduction)


def _entropy(scores: Tensor, shares: Array, count: Array, reduction: str) -> Tensor:
    if reduction == "mean":
        return ops.cross_entropy(scores, shares, count)
    return reduce(ops.cross_entropy(scores, shares, 1, axis=-1), reduction)


def _require_probability(p: Tensor, role: str, advice: str = "") -> None:
    values = p.array  # NaN passes, so that a diverged run is reported as one.
    message = f"the {role} {{}} is not a probability between 0 and 1{advice}"
    require(~((values < 0) | (values > 1)), values, message=message)


def _weighted(losses: Tensor, weight: Any) -> Tensor:
    if weight is None:
        return losses
    return losses * np.broadcast_to(as_tensor(weight).astype(losses.dtype), losses.shape)


@takes_old_reduction
def binary_cross_entropy(
    input: Any, target: Any, weight: Any = None, *, reduction: str = "mean"
) -> Tensor:
    """Cross-entropy of probabilities. As in PyTorch, each logarithm stops at -100.

    >>> round(F.binary_cross_entropy([0.5], [1.0]).item(), 4)
    0.6931
    """
    return _binary(*paired(input, target), weight, reduction)


@composite(safe=lambda p, y, *rest: within(p, 0, 1) and within(y, 0, 1))
def _binary(p: Tensor, y: Tensor, weight: Any, reduction: str) -> Tensor:
    _require_probability(p, "prediction", ". For raw scores, use BCEWithLogitsLoss.")
    _require_probability(y, "target")
    return reduce(_weighted(ops.binary_cross_entropy(p, y), weight), reduction)


def _unless(right_side: Array, cost: Tensor) -> Tensor:
    """An infinite score on the right side costs nothing, where 0 * inf would be NaN."""
    return cost.masked_fill(right_side & np.isinf(cost.array), 0)


@takes_old_reduction
def binary_cross_entropy_with_logits(
    input: Any, target: Any, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
) -> Tensor:
    """Sigmoid followed by cross-entropy, exact for scores of any size.

    >>> F.binary_cross_entropy_with_logits([800.0], [0.0])
    tensor(800.)
    """
    z, y = paired(input, target)
    _warn_if_from(activations.sigmoid, z, "Remove the last sigmoid, or use BCELoss.")
    return _binary_from_scores(z, y, weight, pos_weight, reduction)


@composite(safe=lambda z, y, *rest: within(y, 0, 1))
def _binary_from_scores(
    z: Tensor, y: Tensor, weight: Any, pos_weight: Any, reduction: str
) -> Tensor:
    _require_probability(y, "target")
    yes, no = _unless(y.array == 0, (-z).softplus()), _unless(y.array == 1, z.softplus())
    losses = _weighted(y * yes, pos_weight) + (1 - y) * no
    return reduce(_weighted(losses, weight), reduction)
