"""Running steps, compiled or eagerly, so that no error leaves the model between two steps."""

import functools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..compiler import CompileError, Loop, Settling
from ..compiler.costs import PRODUCT, WORTHWHILE
from ..core import Tensor, current_generator
from ..nn import Module
from ..optim import Optimizer
from .feeds import Steps
from .history import History

#: Python gets control back about this often, to move the progress bar and to notice Ctrl-C.
_SECONDS = 0.25


class Diverged(Exception):
    """The step after those that were reported is not finite."""


class Trainer:
    """Takes the steps of one call of `fit`, and chooses how."""

    def __init__(
        self, step: Callable[..., Tensor], model: Module, optimizer: Optimizer, history: History
    ) -> None:
        self.step, self.model, self.optimizer, self.history = step, model, optimizer, history
        self.loop: Loop | None = None
        self.insist, self._mode_before = False, optimizer.compiled
        self._settling = 0  # how many steps in a row have had to be eager
        self._at_once = 4  # Where a run is cut makes no difference to its result.

    def decide(self, compile: bool | str, first: Steps, total: int) -> None:
        """Choose the mode by the amount of work, never by the clock: one seed gives one result."""
        self.insist = compile is True
        if compile is False:
            return self._go_eager("compile=False")
        if compile == "auto" and self.optimizer.compiled is not None:  # as before a checkpoint
            compile = self.optimizer.compiled
            if not compile:
                return self._go_eager("this optimizer began its run eagerly")
        # Set before the trace, which would otherwise see a change and have to be made again.
        self.loop, self.history.compiled, self.optimizer.compiled = Loop(self.step), True, True
        try:
            if self.optimizer.needs_closure:
                raise CompileError(f"{type(self.optimizer).__name__}'s steps depend on the values")
            if any(not array.flags.c_contiguous for array in first.arrays):
                raise CompileError(
                    "the rows of the memory-mapped data do not lie one after another"
                )
            if compile == "auto" and not self._pays_off(self.loop, first, total):
                return self._go_eager("too little work to pay for compiling")
        except Settling:
            pass
        except Exception as error:  # If the fault is not the compiler's, an eager step raises it.
            self._give_up(error)

    def _pays_off(self, loop: Loop, first: Steps, total: int) -> bool:
        # A few small steps take less time than the trace that would show them to be so.
        width, weights = first.rows.shape[1], sum(p.size for p in self.optimizer.state)
        products = total * width * first.arrays[0][0].size * weights  # at most, in usual layers
        if total < 10 or (total < 50 and products * PRODUCT < WORTHWHILE):
            return False
        sizes = [int(size) for size in dict.fromkeys(first.sizes[[0, -1]])]
        return loop.pays_off(first.arrays, width, sizes, total)

    def _go_eager(self, reason: str) -> None:
        self.loop, self.optimizer.compiled = None, False
        self.history.compiled, self.history.reason = False, reason

    def _give_up(self, error: Exception) -> None:
        if self.insist:
            if not self.history.steps:
                self.optimizer.compiled = self._mode_before
            raise error
        self._go_eager(str(error))

    def run(self, steps: Steps) -> Iterator[Any]:
        """Take the steps, and yield their losses a stretch at a time."""
        done = 0
        while done < len(steps.sizes):
            started, part = time.perf_counter(), steps.part(done, done + self._at_once)
            before = self._snapshot()
            try:
                losses = self._take(part)
                diverged = not self._is_finite(losses)
            except BaseException:
                _restore(before)
                raise
            if diverged:
                _restore(before)
                losses = self._up_to_divergence(part)
                yield losses
                raise Diverged(self._explain(part.batch(len(losses))))
            yield losses
            done += len(losses)
            rate = len(losses) / (time.perf_counter() - started)
            self._at_once = max(min(int(rate * _SECONDS), 16 * self._at_once), 1)

    def _take(self, steps: Steps) -> Any:
        """Take some of these steps, at least one, and return their losses."""
        count = len(steps.sizes)
        if self.loop is not None:
            try:
                return self._take_compiled(self.loop, steps)
            except Settling as error:
                self._settling += 1
                count = 1
                if self._settling > 2:
                    self._give_up(error)
            except CompileError as error:
                self._give_up(error)
        losses = []
        with np.errstate(all="ignore"):  # A loss that is not finite gets a better report.
            for i in range(count):
                losses.append(self.step(*steps.batch(i)).item())
                if not math.isfinite(losses[-1]):
                    break
        return np.array(losses)

    def _take_compiled(self, loop: Loop, steps: Steps) -> Any:
        if not self.insist and loop.compilations + len(set(steps.sizes[:64].tolist())) > 24:
            raise CompileError(
                "the batches' shapes, or something that the step reads, keep changing"
            )
        done, results = loop.run(*steps)
        self._settling = 0
        losses = functools.reduce(np.add, results.values())  # Each is 0 at the other sizes' steps.
        if done < len(losses) and self._is_finite(losses):
            # A check has failed. The eager step says which, or copes where compiled code could not.
            return np.append(losses[:done], self.step(*steps.batch(done)).array)
        return losses

    def _snapshot(self) -> list[tuple[Tensor, Any]]:
        """Arrays never change, so it is enough to remember which one each tensor holds."""
        tensors = [*self.model.buffers(), *vars(current_generator()).values()]
        for p, state in self.optimizer.state.items():
            tensors += [p, *state.values()]
        tensors += self.model.parameters()
        return [(x, x.array) for x in dict.fromkeys(x for x in tensors if isinstance(x, Tensor))]

    def _is_finite(self, losses: Any) -> bool:
        weights = (p.array for p in self.optimizer.state)
        return bool(np.isfinite(losses).all()) and all(np.isfinite(w).all() for w in weights)

    def _up_to_divergence(self, steps: Steps) -> Any:
        """Take the steps again, by halves, and stop before the first that is not finite."""
        good: list[float] = []
        bad = len(steps.sizes)  # Not finite after this many.
        while bad - len(good) > 1:
            before, middle = self._snapshot(), (len(good) + bad) // 2
            losses = self._take(steps.part(len(good), middle))
            if self._is_finite(losses):
                good += losses.tolist()
            else:
                _restore(before)
                bad = len(good) + len(losses)
        return np.array(good)

    def _explain(self, batch: list[Any]) -> str:
        from ..checking import AnomalyError, detect_anomaly

        before = self._snapshot()
        try:
            with detect_anomaly(), np.errstate(all="ignore"):
                self.step(*batch)
        except AnomalyError as error:
            return str(error)
        finally:
            _restore(before)
            self.optimizer.zero_grad()
        return "The update made a weight overflow."


def _restore(snapshot: list[tuple[Tensor, Any]]) -> None:
    for tensor, array in snapshot:
        tensor.array = array
