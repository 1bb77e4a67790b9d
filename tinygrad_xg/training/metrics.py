"""Scoring a model on data: the loss of a row, accuracy, and the mean absolute error.

What outputs and targets mean is the loss's business. A name says little about a function, so we
find out by calling it.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..core import Generator, Tensor, enable_grad, grad, no_grad, using
from ..ops import Array
from ..ops.nested import map_nested
from ..tape import join
from .feeds import ArrayFeed, IterableFeed
from .predict import Predictor

Metric = Callable[[Any, Any], float]


def named_metrics(metrics: Any, loss: Any) -> dict[str, Metric]:
    """From a dict of functions, or a list of functions and of the names "accuracy" and "mae"."""
    known: dict[str, Metric] = {"accuracy": functools.partial(accuracy, loss=loss), "mae": mae}
    if not isinstance(metrics, Mapping):
        listed = [metrics] if isinstance(metrics, str) or callable(metrics) else metrics or ()
        metrics = {}
        for metric in listed:
            name = getattr(metric, "__name__", str(metric))
            while metrics.setdefault(name, metric) != metric:  # Two lambdas have one name.
                name += "'"
    for name, metric in metrics.items():
        if not callable(metric) and metric not in known:
            raise ValueError(f"a metric is a function, 'accuracy' or 'mae', not {metric!r}")
        if name == "loss":
            raise ValueError("the name 'loss' is taken. Pass metrics={'another name': function}.")
    return {name: metric if callable(metric) else known[metric] for name, metric in metrics.items()}


def evaluate(
    predict: Predictor, feed: ArrayFeed | IterableFeed, loss: Any, metrics: dict[str, Metric]
) -> dict[str, float]:
    """The loss of a row, and the metrics."""
    outputs, targets, total, rows = [], [], 0.0, 0
    for *inputs, y in feed.blocks():
        output = predict(*inputs)
        with no_grad(), np.errstate(all="ignore"):
            error = float(loss(map_nested(np.ndarray, Tensor, output), predict.casts.targets(y)))
        if (
            predict.is_summed is None and error
        ):  # A loss of 0 is the same either way, and tells nothing.
            predict.is_summed = is_summed(loss, output, y)
        total, rows = total + error * (1 if predict.is_summed else len(y)), rows + len(y)
        if metrics:
            outputs.append(output)
            targets.append(np.array(y))
    scores = {name: float(metric(join(outputs), join(targets))) for name, metric in metrics.items()}
    return {"loss": total / rows, **scores}


def is_summed(loss: Any, outputs: Any = None, targets: Any = None) -> bool:
    """Whether the loss of a batch is the sum over its rows, and not their mean.

    A loss that names no `reduction` is tried on the batch given: a sum doubles with the rows.

    >>> is_summed(lambda y, t: (y - t).square().sum(), np.ones((3, 1)), np.zeros((3, 1)))
    True
    """
    reduction = getattr(loss, "reduction", None)
    with suppress(TypeError, ValueError, KeyError):  # A partial's signature shows its keywords.
        reduction = reduction or inspect.signature(loss).parameters["reduction"].default
    if reduction in ("sum", "mean") or outputs is None:
        return reduction == "sum"
    doubled = map_nested(np.ndarray, lambda x: np.r_[x[:64], x[:64]], (outputs, targets))
    once = map_nested(np.ndarray, lambda x: x[: len(x) // 2], doubled)
    if not (value := _value(loss, *once)):  # The first rows may happen to cost nothing.
        doubled = map_nested(np.ndarray, lambda x: np.r_[x, x], (outputs, targets))
        value = _value(loss, outputs, targets)
    return value != 0 and math.isclose(_value(loss, *doubled), 2 * value, rel_tol=0.01)


def mae(outputs: Any, targets: Array) -> float:
    """The mean absolute error."""
    if not isinstance(outputs, np.ndarray) or outputs.squeeze().shape != targets.squeeze().shape:
        raise _unclear("mae", "the outputs and the targets are not arrays of one shape")
    return float(np.abs(outputs.squeeze() - targets.squeeze()).mean())


def accuracy(outputs: Any, targets: Array, loss: Any) -> float:
    """The share of right answers, among those that the loss does not ignore.

    An answer is the class with the highest score or, where each output has a target of its own
    that says yes or no, the side of the threshold on which the output lies.
    """
    if not isinstance(outputs, np.ndarray):
        raise _unclear("accuracy", "the model gives several results")
    axes = [axis for axis in range(1, outputs.ndim) if outputs.shape[axis] > 1]
    axes = [axis for axis in axes if axis in (1, outputs.ndim - 1)]  # where classes may lie
    if outputs.squeeze().shape == targets.squeeze().shape:
        alike = targets.reshape(outputs.shape)
        if not (axes := [axis for axis in axes if _one_class_each(alike, axis)]):
            return _yes_or_no(outputs, targets, loss)
        return float(np.mean(outputs.argmax(axes[0]) == alike.argmax(axes[0])))

    axes = [a for a in axes if outputs.take(0, a).squeeze().shape == targets.squeeze().shape]
    if not axes:
        shapes = f"outputs of shape {outputs.shape} and targets of shape {targets.shape}"
        raise _unclear("accuracy", f"{shapes} do not match")
    # Where no class is favoured, the loss pulls on all that it counts, and most on the label.
    pull = _gradient(loss, np.full_like(outputs, 0.25), targets)
    if len(axes) > 1:  # as many steps in a sequence as classes
        axes = [a for a in axes if _pulls_on(pull, a, targets)]
    for axis in axes[:1]:
        answers, counted = outputs.argmax(axis), (pull != 0).any(axis)
        labels = targets.reshape(answers.shape)[counted]
        if len(labels) and np.isin(labels, np.arange(outputs.shape[axis])).all():
            return float(np.mean(answers[counted] == labels))
    raise _unclear("accuracy", "the targets are not the numbers of classes, counted from 0")


def _pulls_on(pull: Array, axis: int, labels: Array) -> bool:
    raised = (pull < 0).any(axis)
    return bool((pull.argmin(axis) == labels.reshape(raised.shape))[raised].all())


def _one_class_each(targets: Array, axis: int) -> bool:
    """Whether these are one-hot, perhaps smoothed, or probabilities."""
    marked = ((targets > 0.5).sum(axis) == 1).all()
    return bool(marked or np.allclose(targets.sum(axis), 1, atol=0.01))


def _yes_or_no(outputs: Array, targets: Array, loss: Any) -> float:
    if np.isin(targets, (-1, 1)).all() and (targets < 0).any():
        threshold = 0.0
    elif ((targets >= 0) & (targets <= 1)).all():
        no = np.zeros_like(targets)
        # To a loss on raw scores, -1 is a better "no" than 0. One on probabilities disagrees.
        below, zero = (_value(loss, np.full_like(outputs, x), no) for x in (-1, 0))
        threshold = 0.0 if 0 <= below < zero else 0.5
    else:
        raise _unclear("accuracy", "the targets are neither from 0 to 1, nor -1 and 1")
    return float(np.mean((outputs.ravel() > threshold) == (targets.ravel() > 0.5)))


def _unclear(name: str, why: str) -> ValueError:
    return ValueError(
        f"the metric {name!r} does not apply, since {why}. Pass a function of your own, as "
        f"metrics={{{name!r}: lambda outputs, targets: ...}}."
    )


def _try(loss: Any, outputs: Any, targets: Array) -> Any:
    """The loss on values that we made up. The run's own random numbers are left as they are."""
    dtype = getattr(outputs, "dtype", float) if targets.dtype.kind in "fb" else np.int64
    with using(generator=Generator(0)), np.errstate(all="ignore"):
        return loss(outputs, Tensor(targets, dtype))


def _value(loss: Any, outputs: Any, targets: Array) -> float:
    with suppress(Exception), no_grad():  # A loss is free to refuse them.
        return float(_try(loss, map_nested(np.ndarray, Tensor, outputs), targets))
    return math.nan


def _gradient(loss: Any, outputs: Array, targets: Array) -> Array:
    with suppress(Exception), enable_grad(), np.errstate(all="ignore"):
        leaf = Tensor(outputs, requires_grad=True)
        return grad(_try(loss, leaf, targets), [leaf])[0].numpy()
    return np.full_like(outputs, np.nan)
