"""What happens between epochs: validation, metrics, early stopping and the progress bar."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..core import Tensor, no_grad
from ..nn import Module
from ..ops.nested import map_nested
from .feeds import ArrayFeed, IterableFeed
from .history import History
from .predict import Predictor, join

Metric = Callable[[Any, Any], float]


def accuracy(outputs: Any, targets: Any, threshold: float = 0.5) -> float:
    """The share of right answers: by the highest score, or for one output by a threshold."""
    if outputs.ndim == 1 or outputs.shape[1] == 1:
        return float(np.mean((outputs.ravel() > threshold) == (targets.ravel() > 0.5)))
    labels = targets.argmax(axis=1) if targets.shape == outputs.shape else targets
    return float(np.mean(outputs.argmax(axis=1) == labels))


def named_metrics(metrics: Any, loss: Any) -> dict[str, Metric]:
    """From a dict of functions, or a list of functions and of the names "accuracy" and "mae"."""
    name = getattr(loss, "__name__", type(loss).__name__)
    threshold = 0 if "logits" in name.lower() else 0.5
    known: dict[str, Metric] = {
        "accuracy": lambda outputs, targets: accuracy(outputs, targets, threshold),
        "mae": lambda outputs, targets: np.abs(outputs - targets.reshape(outputs.shape)).mean(),
    }
    if not isinstance(metrics, Mapping):
        listed = [metrics] if isinstance(metrics, str) or callable(metrics) else metrics or ()
        metrics = {getattr(metric, "__name__", str(metric)): metric for metric in listed}
    for metric in metrics.values():
        if not callable(metric) and metric not in known:
            raise ValueError(f"a metric is a function, 'accuracy' or 'mae', not {metric!r}")
    return {name: metric if callable(metric) else known[metric] for name, metric in metrics.items()}


def is_summed(loss: Any) -> bool:
    """Whether the loss of a batch is the sum over its rows, and not their mean."""
    return getattr(loss, "keywords", {}).get("reduction", getattr(loss, "reduction", None)) == "sum"


def evaluate(
    predict: Predictor, feed: ArrayFeed | IterableFeed, loss: Any, metrics: dict[str, Metric]
) -> dict[str, float]:
    """The loss of a row, and the metrics."""
    casts = predict.casts
    outputs, targets, total, rows = [], [], 0.0, 0
    for x, y in feed.blocks():
        output = predict(x)
        with no_grad(), np.errstate(all="ignore"):
            error = float(loss(map_nested(np.ndarray, Tensor, output), casts.targets(y)))
        total, rows = total + error * (1 if is_summed(loss) else len(x)), rows + len(x)
        if metrics:
            outputs.append(output)
            targets.append(np.array(y))
    scores = {name: float(metric(join(outputs), join(targets))) for name, metric in metrics.items()}
    return {"loss": total / rows, **scores}


class EarlyStopping:
    """Remembers the weights with the lowest validation loss, as the book's section 5.3 has it."""

    def __init__(self, model: Module, history: History, patience: int) -> None:
        self.model, self.history, self.patience = model, history, patience
        self.lowest, self.best = math.inf, model.state_dict()

    def has_run_out(self) -> bool:
        history = self.history
        if history.val_loss[-1] < self.lowest:
            self.lowest, self.best = history.val_loss[-1], self.model.state_dict()
            history.best_epoch = history.epochs
            return False
        return history.epochs - (history.best_epoch or 0) >= self.patience

    def restore(self) -> None:
        if self.history.best_epoch is not None:
            self.model.load_state_dict(self.best)


class Plateau:
    """A callback that says stop once the loss has not fallen by `tol` for some epochs.

    `penalty()`, if there is one, is added to the loss.
    """

    def __init__(self, tol: float, epochs: int, penalty: Any = None) -> None:
        self.tol, self.epochs, self.penalty = tol, epochs, penalty
        self.lowest, self.since, self._seen = math.inf, 0, 0

    def __call__(self, history: History) -> bool:
        for loss in history.loss[self._seen :]:
            if self.penalty is not None:
                loss += no_grad(self.penalty)().item()
            self.since += 1
            if self.lowest - self.tol > loss:
                self.lowest, self.since = loss, 0
        self._seen = history.epochs
        return self.since >= self.epochs


def epochs_until_due(callback: Any) -> int:
    """How many epochs may run in one go. A plateau cannot be reached in fewer than it lacks."""
    if isinstance(callback, Plateau) and callback.penalty is None:
        return callback.epochs - callback.since
    return 1


class Progress:
    """A bar that counts steps. Unless told, it shows on a terminal and in a notebook."""

    def __init__(self, wanted: bool | None, total: int | None) -> None:
        if wanted is None:
            wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.bar: Any = None
        if wanted:
            from tqdm import tqdm

            self.bar = tqdm(total=total, unit="step", unit_scale=True, dynamic_ncols=True)

    def show(self, history: History) -> None:
        if self.bar is not None:
            self.bar.set_postfix({"epoch": str(history.epochs), **history.latest()}, refresh=False)
            self.bar.update(history.steps - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
