"""One function on batch after batch: for `fit`, `predict` and the estimators.

The steps run in NumPy until there is enough work to pay for compiling. Then a self-contained step
is replayed without its Python, and any other takes the tape.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core import EAGER, Tensor, mode, using
from ..ops.nested import map_nested
from . import costs
from .capture import RESULTS, Capture, Captured
from .function import AT_ONCE, insist
from .tape import Usage
lazy from ..compiler import CompileError
lazy from .replay import Replay, Source, can_share

#: Python gets control back about this often, to move a progress bar and to notice Ctrl-C.
_SECONDS = 0.25
#: Fewer steps than this are not worth a look. Fewer than that are quicker taped than captured.
_FEWEST, _BRIEF = 8, 4
#: How often a step may fail to be self-contained, and how many sizes of batch are replayed.
_TRIES, _SIZES = 3, 3
_LITTLE = "too little work to pay for compiling"


class Steps(NamedTuple):
    """Step i takes `array[rows[i, :sizes[i]]]` of each array. Size 0 is a single bare row."""

    arrays: Sequence[Any]
    rows: Any
    sizes: Any

    @classmethod
    def alike(cls, arrays: Sequence[Any], rows: Any) -> Steps:
        """A step for each entry of a vector of row numbers, or for each row of a matrix."""
        size = rows.shape[1] if rows.ndim > 1 else 0
        return cls(arrays, rows.reshape(len(rows), size or 1), np.full(len(rows), size))

    def part(self, start: int, stop: int | None = None) -> Steps:
        return Steps(self.arrays, self.rows[start:stop], self.sizes[start:stop])

    def batch(self, step: int) -> list[Any]:
        size = self.sizes[step]
        rows = self.rows[step, :size] if size else self.rows[step, 0]
        return [array[rows] for array in self.arrays]


class Loop:
    """Takes steps of `function`, whose results must have one form whatever the batch.

    compile  "auto" waits until there is enough work; True does not wait; False never compiles
    trusted  the function is ours and changes only tensors, so it needs no purity check

    >>> total = xg.tensor(0.0)
    >>> def add(x):
    ...     total.data = total + x
    ...     return total
    >>> Loop(add, True).run(Steps.alike([np.array([1.0, 10.0])], np.array([1, 0, 1])))
    array([10., 11., 21.])
    """

    def __init__(self, function: Callable[..., Any], compile: Any, trusted: bool = False) -> None:
        self.function, self.compile, self.trusted = function, compile, trusted
        #: How many steps have been taken, and how many are to come, if the caller knows.
        self.steps, self.foreseen = 0, 0.0
        #: Why the latest steps did not run as machine code. None if they did.
        self.reason: str | None = _LITTLE
        self._due: float | None = 0 if compile is True else None  # how many steps pay for that
        self._doubts: list[str] = []
        self._lead: Any = None
        self._brief = self._confirmed = False
        self._bodies: dict[Any, Any] = {}
        self._checks: dict[Any, Any] = {}  # the purity check that each of those has passed
        self._replay: Any = None
        self._at_once = 0
        self._captures, self._tapes = Usage(), Usage(AT_ONCE if compile is True else 2)

    def forget(self, coming: Steps) -> None:
        """Outside code may have run, and may run again after these steps. So record them anew."""
        self.recheck()
        self._lead, self._confirmed = None, False
        sizes = coming.sizes
        self._brief = len(sizes) < _BRIEF or len(np.bincount(sizes).nonzero()[0]) > _SIZES

    def recheck(self) -> None:
        """The step's own code has been run for something else. Record anew if that left a trace."""
        if any(self._checks[key].change() for key in self._bodies):
            self._bodies = {}

    def stretches(self, steps: Steps) -> Iterator[Any]:
        """Take all the steps, and yield their stacked results some at a time."""
        done = 0
        while done < len(steps.sizes):
            count, results = self.take(steps.part(done) if done else steps)
            done += count
            yield results

    def run(self, steps: Steps) -> Any:
        """Take all the steps, and stack their results."""
        return join(list(self.stretches(steps)))

    def take(self, steps: Steps) -> tuple[int, Any]:
        """Take some of these steps, at least one. Gives how many, and their results."""
        count, results = self._take(steps)
        self.steps += count
        return count, results

    def _take(self, steps: Steps) -> tuple[int, Any]:
        if mode.interpreter.traces_arrays:  # Whoever is recording gets these steps too.
            return self._one_by_one(steps, mode.interpreter)
        if why := self._barred():
            return self._eagerly(steps, why)
        size = int(steps.sizes[0])
        self._lead = size if self._lead is None else self._lead
        if len(self._doubts) >= _TRIES:
            return self._taped(steps, self._doubts[-1], self.compile is True)
        early = math.ceil(
            (_FEWEST if self._due is None else self._due) - (self.foreseen or self.steps)
        )
        if early > 0:
            return self._eagerly(steps.part(0, None if self.foreseen else early), _LITTLE)
        if size != self._lead and not (self._replay or self._tapes.compilations or self._due == 0):
            return self._eagerly(steps.part(0, 1), _LITTLE)  # The usual size picks the layouts.
        if self._due is not None and self._brief:
            recurs = self.compile is True or not self._tapes.budget.rest
            return self._taped(steps, "outside code runs every few steps", recurs)
        if not all(x.flags.c_contiguous for x in steps.arrays if type(x) is np.memmap):
            return self._taped(steps, "the rows on disk do not lie one after another", False)
        return self._replayed(steps, size)

    def _barred(self) -> str | None:
        if self.compile is False:
            return "compile=False"
        if mode.interpreter is EAGER or mode.observer is not None:
            return "it runs inside xg.eager(), or is being observed"
        return None if costs.has_compiler() else "llvmlite is not installed"

    # With its Python

    def _eagerly(self, steps: Steps, why: str) -> tuple[int, Any]:
        self.reason = why
        with using(interpreter=EAGER):
            count, results = self._one_by_one(steps, EAGER)
        _note("NumPy", why, count)
        return count, results

    def _taped(self, steps: Steps, why: str, at_once: bool) -> tuple[int, Any]:
        recorder, before = mode.interpreter, mode.interpreter.compiled
        count, results = self._one_by_one(steps, None if at_once else recorder)
        if recorder.compiled > before or self.reason is not None:
            self.reason = None if recorder.compiled > before else f"{why}, and the tape is not warm"
        _note("Python", why, count)
        return count, results

    def _one_by_one(self, steps: Steps, interpreter: Any) -> tuple[int, Any]:
        """Without an interpreter, each step is compiled as by `xg.compile`."""
        self._bodies, results, stop = {}, [], time.perf_counter() + _SECONDS
        for i in range(len(steps.sizes)):
            if interpreter is None:
                returned = insist(self._tapes, self.function, *steps.batch(i))
            else:
                returned = self.function(*steps.batch(i))
            results.append(_stack_of_one(returned))
            if time.perf_counter() > stop:
                break
        return len(results), join(results)

    # Without

    def _replayed(self, steps: Steps, size: int) -> tuple[int, Any]:
        source = Source.of(steps.arrays, steps.rows.shape[1])
        key = (source, mode.recording, mode.generator, size)
        body = self._bodies.get(key)
        if body is None or not body.fits():
            return self._capture(steps, key, None)
        if not self._confirmed:
            return self._capture(steps, key, body)

        others = [x for k, x in self._bodies.items() if k[:-1] == key[:-1] and x is not body]
        bodies = [body, *[x for x in others if can_share(x, body) and x.fits()]]
        started = time.perf_counter()
        done, results = self._replay.run(bodies, steps.part(0, self._at_once))
        if not done:  # A check has failed. NumPy says which, or copes where compiled code cannot.
            return self._eagerly(steps.part(0, 1), "a check failed")
        seconds = time.perf_counter() - started
        if done == self._at_once or seconds > _SECONDS:
            self._at_once = max(min(int(done / seconds * _SECONDS), 16 * done), 1)
        self.reason = None
        _note("replayed", None, done, body.step.end.length)
        return done, results

    def _capture(self, steps: Steps, key: Any, body: Any) -> tuple[int, Any]:
        """Record the next step, and go on. One that has a `body` is known to be pure."""
        capture = Capture(self._captures)
        step, returned = capture.record(self.function, steps.batch(0), self.trusted or bool(body))
        if step is None:
            self._bodies, self._doubts = {}, [*self._doubts, str(capture.doubt)]
            _note("NumPy", capture.doubt, 1)
            return 1, _stack_of_one(returned)
        self._confirmed = True
        if body is not None:
            self._bodies = self._bodies if body.follow(step) else {}
            return self._take(steps)
        if self._due is None:
            self._due = self._break_even(step)
            if self._due > (self.foreseen or self.steps) or self._brief:
                return self._take(steps)
        self._replay = replay = self._replay or Replay()
        try:
            if replay.compilations >= AT_ONCE and self.compile is not True:
                raise CompileError("its batches' shapes, or something that it reads, keep changing")
            body = replay.body(step, key[0], key[-1])
        except CompileError as error:
            self._doubts = [str(error)] * _TRIES
            return self._take(steps)
        current = [x for x in replay.bodies.values() if x is not body]
        self._bodies = {k: x for k, x in self._bodies.items() if x in current} | {key: body}
        self._checks[key] = capture.check
        self._at_once = self._at_once or max(int(_SECONDS / (step.end.work + costs.OP)), 1)
        return self._take(steps)

    def _break_even(self, step: Captured) -> float:
        work = step.end.work + costs.OP
        return max(costs.break_even(step.end.values, self.foreseen > 0) / work, _FEWEST)


def _note(how: str, why: str | None, steps: int, instructions: int = 0) -> None:
    if mode.profile is not None:
        mode.profile.note(how, why, instructions, times=steps)


def _stack_of_one(returned: Any) -> Any:
    def stack(x: Any) -> Any:
        return np.array(x.array if isinstance(x, Tensor) else x)[None]

    return map_nested(RESULTS, stack, returned)


def join(parts: list[Any]) -> Any:
    """Join the results of several batches along their first axis."""
    first = parts[0]
    if len(parts) == 1 or isinstance(first, str | None):
        return first
    if isinstance(first, tuple | list):
        items = [join(list(each)) for each in zip(*parts, strict=True)]
        return getattr(first, "_make", type(first))(items)
    if isinstance(first, dict):
        return {name: join([part[name] for part in parts]) for name in first}
    if not isinstance(first, np.ndarray):
        raise TypeError(
            f"the batches each give a {type(first).__name__}, which cannot be joined. Return "
            "tensors, in a tuple or a dict if there are several."
        )
    return np.concatenate(parts)
