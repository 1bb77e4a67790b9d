"""Running steps, compiled or eagerly, so that no error leaves the model between two steps."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core import Journal, Tensor
from ..nn import Module
from ..optim import Optimizer
from ..tape import Loop, Steps
from .history import History
from .modes import exclusively
lazy from ..checking import AnomalyError, detect_anomaly


class Diverged(Exception):
    """The step after those that were reported is not finite."""


class Trainer:
    """Takes the steps of one call of `fit`. It is `interrupted` if outside code runs in between."""

    def __init__(
        self,
        step: Callable[..., Tensor],
        model: Module,
        optimizer: Optimizer,
        history: History,
        compile: bool | str,
        interrupted: bool,
    ) -> None:
        self.step, self.optimizer, self.history = step, optimizer, history
        self.interrupted, self._lock = interrupted, exclusively(model)
        resumed = compile == "auto" and optimizer.compiled is not None
        self.loop = Loop(step, optimizer.compiled if resumed else compile)
        self.loop.steps, self._chooses = optimizer.fitted_steps.item(), compile is True

    def run(self, steps: Steps) -> Iterator[Any]:
        """Take the steps, and yield their losses a stretch at a time."""
        if self.interrupted:
            self.loop.forget(steps)
        while len(steps.sizes):
            losses, is_finite = self._take(steps)
            if not is_finite:
                losses = self._up_to_divergence(steps.part(0, len(losses)))
                yield losses
                raise Diverged(self._explain(steps.batch(len(losses))))
            yield losses
            steps = steps.part(len(losses))

    def _take(self, steps: Steps) -> tuple[Any, bool]:
        """The losses of some of these steps, and whether all is finite. If not, they are undone."""
        is_finite, loop = False, self.loop
        with self._lock(), Journal() as journal, np.errstate(all="ignore"):
            try:
                _, losses = loop.take(steps)
                is_finite = self._is_finite(losses)
            finally:
                if not is_finite:
                    journal.undo()
                    loop.steps = self.optimizer.fitted_steps.item()
        self.history.compiled, self.history.reason = loop.reason is None, loop.reason
        self.optimizer.fitted_steps.array = np.array(loop.steps)
        if self._chooses:
            self.optimizer.compiled = True
        return losses, is_finite

    def _is_finite(self, losses: Any) -> bool:
        weights = (p.array for p in self.optimizer.state)
        return bool(np.isfinite(losses).all()) and all(np.isfinite(w).all() for w in weights)

    def _up_to_divergence(self, steps: Steps) -> Any:
        """Take the steps again, by halves, and stop before the first that is not finite."""
        good: list[float] = []
        bad = len(steps.sizes)  # Not finite after this many.
        while bad - len(good) > 1:
            losses, is_finite = self._take(steps.part(len(good), (len(good) + bad) // 2))
            if is_finite:
                good += losses.tolist()
            else:
                bad = len(good) + len(losses)
        return np.array(good)

    def _explain(self, batch: list[Any]) -> str:
        try:
            with Journal() as journal, self._lock(), detect_anomaly(), np.errstate(all="ignore"):
                self.step(*batch)
        except AnomalyError as error:
            return str(error)
        finally:
            journal.undo()
            self.optimizer.zero_grad()
        return "The update made a weight overflow."
