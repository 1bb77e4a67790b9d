"""Running a function on batch after batch, without coming back to Python in between."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import current_generator, mode
from . import costs
from .body import AHEAD, Body
from .driver import Job
from .errors import CompileError
from .memory import contiguous
from .state import Step, Store
from .templates import fill
from .tracer import Settling, trace
from .world import World

MAX_SIZES = 40


def _waits_for_memory(arrays: Sequence[Any], width: int) -> bool:
    """Whether each step takes one short row from data that no cache holds."""
    return width == 1 and sum(x.nbytes for x in arrays) > 1 << 20 and arrays[0][0].nbytes <= 1024


class Loop:
    """Step i calls `function(*[array[rows[i, :sizes[i]]] for array in arrays])`.

    `sizes` may be one number for all steps. A size of 0 stands for one row without a batch axis.
    The arrays are read where they lie.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.compilations = function, 0
        self._store = Store()
        self._world: World | None = None
        self._bodies: dict[Any, Body] = {}
        self._linked: list[Body] = []  # those of the latest run, whose jobs are kept

    def pays_off(self, arrays: Sequence[Any], width: int, sizes: Sequence[int], steps: int) -> bool:
        """Whether compiling should save time over this many steps."""
        (body,) = self._traced(arrays, width, sizes[:1])
        return costs.pays_off(body.needed(), steps, len(sizes))

    def run(self, arrays: Sequence[Any], rows: Any, sizes: Any) -> tuple[int, dict[int, Any]]:
        """Returns how many steps were done before a check failed, and the results by batch size.

        The results of a size have a row for every step, which only the steps of that size fill.
        """
        kinds, which = _tables_for(sizes, len(rows))
        with self._store.lock:
            bodies = self._traced(arrays, rows.shape[1], kinds)
            if bodies != self._linked:
                self._link(bodies)
            if _waits_for_memory(arrays, rows.shape[1]):
                rows = np.concatenate([rows, np.zeros((AHEAD, 1), np.int64)])
            try:
                results = [_bind(body, [rows, *arrays], len(which)) for body in bodies]
                done = self._job.run(which) if all(map(Job.once, self._setups)) else 0
            finally:
                for buffer in self._bound:  # A loop may outlive its data, and must not keep it.
                    buffer.array = None
            if done:
                bodies[0].step.lend()
            for body in bodies:
                body.step.executable.raise_interruption()
        return done, dict(zip(kinds, results, strict=True))

    def _traced(self, arrays: Sequence[Any], width: int, sizes: Sequence[int]) -> list[Body]:
        """A body for each size, traced anew if anything that it has read has changed."""
        roots = {"the step": self.function, "the random source": current_generator()}
        if self._world is None or not self._world.guards.hold():
            world = World(roots)
            if self._world is None or world.summary != self._world.summary:
                self._bodies = {}
            self._world = world
        prefetch = _waits_for_memory(arrays, width)
        form = (width, prefetch, mode.recording, mode.generator)
        form += tuple([(x.shape[1:], x.dtype) for x in arrays])
        bodies = []
        for size in sizes:
            body = self._bodies.get((size, form))
            if body is None or (body.step is not None and not body.step.fits()):
                details = (self.function, arrays, width, size, prefetch)
                tracer, body = trace(roots, self._world, Body, *details)
                if tracer.switches:
                    raise Settling(f"the first step sets {tracer.switches[0][1]!r}")
                self._bodies[size, form] = body
            bodies.append(body)
        return bodies

    def _link(self, bodies: list[Body]) -> None:
        """Compile what is not yet compiled. The first size gets to choose the state's layout."""
        for body in bodies:
            if body.step is None:
                outputs = [(value, buffer) for value, buffer in body.outputs if value.size]
                body.step = Step(body.tracer, self._store, body.inputs, outputs, loop=True)
                self.compilations += 1
        if not all(body.step.is_steady for body in bodies):
            self._bodies = {}
            raise Settling(
                "a step changes the shape or the dtype of a tensor, or whether it has a .grad"
            )
        if len({body.step.changed for body in bodies}) > 1:
            raise CompileError("batches of different sizes change different tensors")
        executables = [body.step.executable for body in bodies]
        threaded = any(x.threaded for x in executables)
        self._job = Job([table for x in executables for table in (x.early, x.table)], threaded)
        self._setups = [Job([x.setup], threaded) for x in executables if len(x.setup) > 1]
        self._bound = [buffer for body in bodies for buffer in body.buffers]
        self._linked = bodies


def _tables_for(sizes: Any, steps: int) -> tuple[list[int], Any]:
    """The different sizes, and each step's table: two for each size, the second for the end."""
    if type(sizes) is int:
        kinds, which = [sizes], np.zeros(steps, np.int8)
    else:
        first = int(sizes[0])
        kinds = sorted(np.bincount(sizes).nonzero()[0].tolist(), key=lambda size: size != first)
        if len(kinds) > MAX_SIZES:
            raise CompileError(f"batches of {len(kinds)} different sizes need too many programs")
        numbers = np.zeros(max(kinds) + 1, np.int8)
        numbers[kinds] = range(0, 2 * len(kinds), 2)
        which = numbers[sizes]
    which[-1] += 1
    return kinds, which


def _bind(body: Body, inputs: list[Any], steps: int) -> Any:
    """Point the body's kernels at the inputs, the state and new results, which it returns."""
    outputs = [np.zeros((steps, *buffer.shape[1:]), buffer.dtype) for _, buffer in body.outputs]
    for buffer, array in zip(body.buffers, inputs + outputs, strict=True):
        buffer.array = contiguous(array, buffer.dtype)
        body.step.executable.point(buffer)
    body.step.load()
    return fill(body.template, outputs)
