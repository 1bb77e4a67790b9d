"""Telling from its losses alone that a run has learned nothing, and then saying why."""

import warnings
from typing import Any

import numpy as np

from ..nn import Module
from ..ops.op import PACKAGE
from ..tape.purity import PurityCheck
from .feeds import ArrayFeed, IterableFeed
from .history import History
lazy from .diagnosis.problem import Problem
lazy from .diagnosis.weighing import diagnose

#: A run of fewer steps has had no time to learn.
FEWEST_STEPS = 30
#: At most so many rows are looked at, of the targets and of the inputs.
_TARGETS, _INPUTS = 4096, 256


def check_for_stall(
    history: History, model: Module, feed: ArrayFeed | IterableFeed, loss: Any, **settings: Any
) -> None:
    """If the run has learned nothing, diagnose the model, and warn of any cause that is found."""
    arrays, rows, batch_size = feed.latest()
    most = max(min(_TARGETS, (1 << 18) // max(arrays[-1][0].size, 1)), 2)
    if not _has_stalled(history.loss, loss, arrays[-1][_spread(rows, most)]):
        return
    *inputs, y = (x[_spread(rows, max(_INPUTS, batch_size))] for x in arrays)
    X = inputs[0] if len(inputs) == 1 else tuple(inputs)
    try:
        if _has_side_effects(model, loss, [x[:batch_size] for x in (*inputs, y)]):
            return
        history.diagnosis = diagnose(model, X, y, loss=loss, batch_size=batch_size, **settings)
    except Exception:  # A model may refuse a batch of another size. The run must not be lost.
        return
    if history.diagnosis.findings:
        summary = f"after {history.steps} steps its loss is {history.loss[-1]:.3g}"
        message = f"this run has learned nothing: {summary}.\n{history.diagnosis}"
        warnings.warn(message, skip_file_prefixes=(PACKAGE,))


def _has_side_effects(model: Module, loss: Any, batch: list[Any]) -> bool:
    """Nobody asked for the trials, so they must not print, write or use up an iterator."""
    problem = Problem(model, loss, None)
    casts = problem.casts
    inputs, y = batch[:-1], casts.targets(batch[-1])

    def step() -> None:
        loss(casts.output(*inputs), y)

    with problem.leaving_no_trace(), PurityCheck(step) as check:
        step()
    return check.doubt is not None


def _spread(rows: Any, most: int) -> Any:
    """Rows from all over, at no regular stride, since labels may repeat at one."""
    return rows if len(rows) <= most else rows[np.arange(most) * 1_000_003 % len(rows)]


def _has_stalled(losses: list[float], loss: Any, y: Any) -> bool:
    """Whether the last loss is no better than a constant guess at `y`, or else than the first."""
    name = getattr(loss, "__name__", type(loss).__name__).lower().replace("_", "")
    first, last = losses[0], losses[-1]
    is_flat = len(losses) > 1 and last >= first - 0.02 * abs(first)
    if getattr(loss, "reduction", "mean") == "mean" and (chance := _chance(name, y)):
        return last > (0.9 if is_flat else 0.97) * chance
    usual = _chance("mseloss", y), _chance("crossentropy", y)  # It may be one of these underneath.
    return is_flat or any(chance and abs(last / chance - 1) < 0.03 for chance in usual)


def _chance(loss: str, y: Any) -> float | None:
    """The loss of the best constant guess, for the usual losses."""
    if loss == "mseloss":
        return float(y.var(axis=0, dtype=float).mean())
    if loss.startswith(("bce", "binarycrossentropy")):
        return _entropy(np.stack([y.mean(axis=0), 1 - y.mean(axis=0)])) / y[0].size
    if not loss.startswith(("crossentropy", "nllloss")):
        return None
    if y.dtype.kind == "f" and y.ndim > 1:
        return _entropy(y.mean(axis=0))
    return _entropy(np.unique_counts(labels := y[y >= 0]).counts / max(labels.size, 1))


def _entropy(shares: Any) -> float:
    shares = shares[shares > 0]
    return float(-(shares * np.log(shares)).sum())
