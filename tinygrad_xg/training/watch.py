"""What happens between epochs: early stopping and the progress bar."""

import math
import sys
from typing import Any

lazy from tqdm import tqdm

from ..core import Tensor, no_grad, using
from ..nn import Module
from .history import History


class EarlyStopping:
    """Remembers the weights with the lowest validation loss, as the book's section 5.3 has it."""

    def __init__(self, model: Module, history: History, patience: int) -> None:
        self.model, self.history, self.patience = model, history, patience
        self.lowest = math.inf
        self.best: dict[str, Tensor] = {}

    @using(numpy_only=True)  # In PyTorch mode they would follow the training.
    def _weights(self) -> dict[str, Tensor]:
        return self.model.state_dict()

    def has_run_out(self) -> bool:
        history = self.history
        if history.val_loss[-1] < self.lowest:
            self.lowest, self.best = history.val_loss[-1], self._weights()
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
            self.bar = tqdm(total=total, unit="step", unit_scale=True, dynamic_ncols=True)

    def show(self, history: History) -> None:
        if self.bar is not None:
            self.bar.set_postfix({"epoch": str(history.epochs), **history.latest()}, refresh=False)
            self.bar.update(history.steps - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
