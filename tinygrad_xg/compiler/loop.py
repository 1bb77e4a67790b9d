"""Running a function on batch after batch, without coming back to Python in between."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import Tensor, current_generator, mode
from ..ops.nested import map_nested
from . import listing
from .arguments import ARRAYS, Blank, fill, refuse_objects
from .driver import Job
from .errors import CompileError
from .index import ZERO, counter
from .memory import Buffer, contiguous
from .program import Value
from .state import Step, Store
from .traced import Traced
from .tracer import Settling, Tracer, trace
from .world import World

#: The length that the program assumes for the axis along which the data may be of any length.
ANY = 2**31
MAX_SIZES = 40
#: With one row a step from data that no cache holds, a row is fetched this many steps early.
_AHEAD = 8
#: Rough seconds: for an op in Python, an entry of an array in NumPy, a multiplication in BLAS;
#: to compile anything at all, and for each traced value.
_OP, _ENTRY, _PRODUCT = 2e-6, 4e-10, 1e-11
_START, _VALUE = 0.05, 2e-4


@dataclass(eq=False)
class Body:
    """The function, traced for one batch size."""

    tracer: Tracer
    inputs: dict[Value, Buffer] = field(default_factory=dict)  # the rows, then each array
    outputs: list[tuple[Value, Buffer]] = field(default_factory=list)
    template: Any = None  # what it returns, with a `Blank` for each array
    step: Any = None


def _waits_for_memory(arrays: Sequence[Any], width: int) -> bool:
    return width == 1 and sum(x.nbytes for x in arrays) > 1 << 20 and arrays[0][0].nbytes <= 1024


class Loop:
    """Step i calls `function(*[array[rows[i, :sizes[i]]] for array in arrays])`.

    A size of 0 stands for one row without a batch axis. The arrays are read where they lie.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.compilations = function, 0
        self._store = Store()
        self._world: World | None = None
        self._bodies: dict[Any, Body] = {}
        self._executables: list[Any] = []  # those of the latest run, whose jobs are kept

    def _traced(self, arrays: Sequence[Any], width: int, sizes: Sequence[int]) -> list[Body]:
        """A body for each size, traced anew if anything that it has read has changed."""
        roots = {"the step": self.function, "the random source": current_generator()}
        if self._world is None or not self._world.guards.hold():
            world = World(roots)
            if self._world is None or world.summary != self._world.summary:
                self._bodies = {}
            self._world = world
        form = (
            width,
            _waits_for_memory(arrays, width),
            mode.recording,
            mode.generator,
            *[(x.shape[1:], x.dtype) for x in arrays],
        )
        for size in sizes:
            body = self._bodies.get((size, form))
            if body is None or (body.step is not None and not body.step.fits()):
                attempt = functools.partial(self._trace, arrays=arrays, width=width, size=size)
                tracer, body = trace(roots, self._world, attempt)
                if tracer.switches:
                    raise Settling(f"the first step sets {tracer.switches[0][1]!r}")
                self._bodies[size, form] = body
        return [self._bodies[size, form] for size in sizes]

    def _trace(self, tracer: Tracer, arrays: Sequence[Any], width: int, size: int) -> Body:
        p, body = tracer.program, Body(tracer)

        def pick(whole: Value, at: Value, part: tuple[int, ...]) -> Value:
            """`whole[at]`, cut to the shape `part`. The rows are ours, so they need no check."""
            lead, result = len(at.shape), at.shape + part
            index = [counter(lead + i) for i in range(len(part))] or [ZERO] * len(whole.shape[1:])
            spread = p.view(at, result, tuple(map(counter, range(lead))))
            return p.view(whole, result, (counter(-1), *index), [spread])

        forms = [((width,), np.int64), *((x.shape[1:], x.dtype) for x in arrays)]
        table, *data = wholes = [p.input((ANY, *shape), dtype) for shape, dtype in forms]
        body.inputs = {whole: Buffer.row_major(whole.shape, whole.dtype) for whole in wholes}
        step = p.add("step", (), np.int64)
        rows = pick(table, step, (size,) if size else ())
        returned = self.function(*[Traced(p, pick(x, rows, x.shape[1:])) for x in data])
        if _waits_for_memory(arrays, width):
            later = pick(table, p.map("add", np.int64, step, p.full((), _AHEAD, np.int64)), ())
            for x in data:
                if x.size:
                    p.hint(pick(x, later, x.shape[1:]))

        def output(x: Any) -> Blank:
            value = tracer.value_of(x.array if isinstance(x, Tensor) else x)
            index = (counter(-1), *map(counter, range(len(value.shape))))
            piece = p.piece(value, index, [p.broadcast(step, value.shape)])
            whole = p.join((ANY, *value.shape), value.dtype, [piece], overlap=False)
            body.outputs.append((whole, Buffer.row_major(whole.shape, whole.dtype)))
            return Blank(len(body.outputs) - 1)

        body.template = map_nested((*ARRAYS, Traced, int, float), output, returned)
        refuse_objects(body.template)
        return body

    def pays_off(self, arrays: Sequence[Any], width: int, sizes: Sequence[int], steps: int) -> bool:
        """Whether compiling should save time over this many steps, judged by the work alone."""
        body = self._traced(arrays, width, sizes[:1])[0]
        changed = [new for new in body.tracer.changes().values() if new is not None]
        values = body.tracer.program.needed_for([*changed, *(value for value, _ in body.outputs)])
        products = {x.args[0] for x in values if x.kind == "reduce" and x.args[0].how == "multiply"}
        work = [x for x in values if x.kind in ("map", "reduce", "piece")]
        saved = sum(_OP + x.size * (_PRODUCT if x in products else _ENTRY) for x in work)
        return steps * saved > _START + _VALUE * len(values) * len(sizes)

    def prepare(self, arrays: Sequence[Any], width: int, sizes: Sequence[int]) -> list[Body]:
        """Compile what is not yet compiled. The first size gets to choose the state's layout."""
        bodies = self._traced(arrays, width, sizes)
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
        return bodies

    def run(self, arrays: Sequence[Any], rows: Any, sizes: Any) -> tuple[int, dict[int, Any]]:
        """Returns how many steps were done before a check failed, and the results by batch size.

        The results of a size have a row for every step, which only the steps of that size fill.
        """
        with self._store.lock, self._bound(arrays, rows, sizes) as (bodies, results):
            executables = [body.step.executable for body in bodies.values()]
            if executables != self._executables:
                tables = [table for x in executables for table in (x.early, x.table)]
                threaded = any(x.threaded for x in executables)
                self._executables, self._job = executables, Job(tables, threaded)
                self._setups = [Job([x.setup], threaded) for x in executables if len(x.setup) > 1]
            numbers = np.zeros(max(bodies) + 1, np.int8)
            numbers[list(bodies)] = range(0, 2 * len(bodies), 2)
            which = numbers[sizes]
            which[-1] += 1
            done = self._job.run(which) if all(job.once() for job in self._setups) else 0
            if done:
                next(iter(bodies.values())).step.lend()
            for executable in executables:
                executable.raise_interruption()
        return done, results

    @contextmanager
    def _bound(
        self, arrays: Sequence[Any], rows: Any, sizes: Any
    ) -> Iterator[tuple[dict[int, Body], dict[int, Any]]]:
        """The body for each size, with its kernels pointed at the data and at new results."""
        kinds = sorted(np.bincount(sizes).nonzero()[0].tolist(), key=lambda size: size != sizes[0])
        if len(kinds) > MAX_SIZES:
            raise CompileError(f"batches of {len(kinds)} different sizes need too many programs")
        bodies = dict(zip(kinds, self.prepare(arrays, rows.shape[1], kinds), strict=True))
        results, bound, count = {}, [], len(rows)
        if _waits_for_memory(arrays, rows.shape[1]):
            rows = np.concatenate([rows, np.zeros((_AHEAD, 1), np.int64)])
        for size, body in bodies.items():
            outputs = [np.zeros((count, *b.shape[1:]), b.dtype) for _, b in body.outputs]
            results[size] = fill(body.template, outputs)
            buffers = [*body.inputs.values(), *(buffer for _, buffer in body.outputs)]
            for buffer, array in zip(buffers, [rows, *arrays, *outputs], strict=True):
                buffer.array = contiguous(array, buffer.dtype)
                body.step.executable.point(buffer)
            bound += buffers
            body.step.load()
        try:
            yield bodies, results
        finally:
            for buffer in bound:  # A loop may outlive its data, and must not keep it in memory.
                buffer.array = None

    def profile(self, arrays: Sequence[Any], rows: Any, repeats: int = 100) -> str:
        """The time that each kernel takes on the first batch of `rows`."""
        with self._store.lock, self._bound(arrays, rows, [rows.shape[1]]) as (bodies, _):
            return listing.profile(bodies[rows.shape[1]].step, repeats)
