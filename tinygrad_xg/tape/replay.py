"""Machine code alone, step after step: each picks its own rows, and updates the state in place."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..compiler import Buffer, Executable, Job, Task, Traced, Update
from ..compiler.ir.index import ZERO, counter
from ..compiler.ir.values import Iteration, Value
from ..compiler.passes.memory import address_of, contiguous
from ..core import wrap
from ..ops.nested import map_nested
from .capture import Captured, Place
from .instructions import traced_input
from .lazy import concrete, form_of, shape_and_dtype
from .program import compiled, value_of
from .tape import execute

#: The length that a program assumes for the axis along which the data may be of any length.
ANY = 2**31
#: If each step takes one short row from data that no cache holds, it is fetched this much earlier.
AHEAD = 8


class Source(NamedTuple):
    """The form of a loop's data: `width` row numbers a step, and the form of each array's rows."""

    width: int
    rows: tuple[Any, ...]
    prefetch: bool

    @classmethod
    def of(cls, arrays: Sequence[Any], width: int) -> Source:
        distant = width == 1 and sum(x.nbytes for x in arrays) > 1 << 20
        rows = tuple([(x.shape[1:], x.dtype) for x in arrays])
        return cls(width, rows, distant and arrays[0][0].nbytes <= 1024)


class Body:
    """A captured step in machine code, for batches of one size. Size 0 is a bare row."""

    def __init__(
        self, step: Captured, source: Source, size: int, state: dict[Place, Buffer]
    ) -> None:
        self.step, self.source, self.size = step, source, size
        read = {
            x: form for x, form in zip(step.inputs, step.forms, strict=True) if type(x) is Place
        }
        forms = read | {x: form for x, (_, form) in step.writes.items()}
        #: A place keeps the layout that the first body chose for it.
        given = {x: state[x].blank() if x in state else Buffer(*form) for x, form in forms.items()}
        numbers = {x: i for i, x in enumerate(given)}
        key = (
            *[x.key for x in step.end.instructions()],
            *[
                x if type(x) is int else (numbers[x],) if type(x) is Place else None
                for x in step.inputs
            ],
            *[(numbers[x], slot) for x, slot in step.writes.items()],
            *[x.layout for x in given.values()],
            *(tuple(step.forms), tuple(step.results), source, size),
        )
        self.executable = Executable(
            compiled(key, lambda p: trace_loop(p, step, source, size, given))
        )

        buffers = iter(self.executable.interface)
        self.data = [next(buffers) for _ in range(1 + len(source.rows))]
        for place, buffer in zip(given, buffers, strict=False):
            if buffer in self.executable.used:
                home = state.setdefault(place, buffer)
                self.executable.point(buffer, buffer.new_array() if home is buffer else home.array)
        self.constants = [(i, next(buffers)) for i, x in enumerate(step.inputs) if _is_constant(x)]
        self.constants = [pair for pair in self.constants if pair[1] in self.executable.used]
        for _, buffer in self.constants:
            self.executable.point(buffer, buffer.new_array())
        self.outputs, self.read = list(buffers), read
        self.follow(step)

    def follow(self, step: Captured) -> bool:
        """Take on the constants of a step that was captured anew, if it is otherwise the same."""
        pairs = zip(step.inputs, self.step.inputs, strict=True)
        if step.end is not self.step.end or step[2:4] != self.step[2:4]:
            return False
        if _identities(step.writes) != _identities(self.step.writes):
            return False
        if not all(_origin(a) == _origin(b) for a, b in pairs):
            return False
        self.step = step
        for i, buffer in self.constants:
            buffer.array[...] = step.inputs[i]
        return True

    def fits(self) -> bool:
        """Whether the state still has the form for which this was compiled."""
        return all(form_of(place.tensor._array) == form for place, form in self.read.items())


def trace_loop(
    p: Any, step: Captured, source: Source, size: int, places: dict[Place, Buffer]
) -> Task:
    """Its interface has the row numbers, the data, the places, the constants and the results."""
    wholes = [p.input((ANY, *shape), x) for shape, x in [((source.width,), np.int64), *source.rows]]
    given = {whole: Buffer.row_major(whole.shape, whole.dtype) for whole in wholes}
    olds = {place: p.input(x.shape, x.dtype) for place, x in places.items()}
    given |= {olds[place]: buffer for place, buffer in places.items()}

    (table, *data), now = wholes, p.add(Iteration, (), np.int64, ())
    rows = _pick(p, table, now, (size,) if size else ())
    inputs = []
    for x, form in zip(step.inputs, step.forms, strict=True):
        if _is_constant(x):
            inputs.append(traced_input(p, form))
            given[inputs[-1].value] = Buffer(*shape_and_dtype(form))
        else:
            value = olds[x] if type(x) is Place else _pick(p, data[x], rows, data[x].shape[1:])
            inputs.append(Traced(p, value))
    wanted = [slot for slot, _ in (*step.results, *step.writes.values())]
    values = [value_of(p, x) for x in execute(step.end.instructions(), inputs, wanted, True)]
    if source.prefetch:
        later = _pick(p, table, p.map("add", np.int64, now, p.full((), AHEAD, np.int64)), ())
        for x in data:
            if x.size:
                p.prefetch(_pick(p, x, later, x.shape[1:]))

    outputs: list[tuple[Value, Buffer]] = []
    for value in values[: len(step.results)]:
        if value.size:
            index = (counter(-1), *map(counter, range(len(value.shape))))
            part = p.scatter(value, index, [p.broadcast(now, value.shape)])
            length = ANY - len(outputs)  # Two equal results must not become one array.
            whole = p.concatenate((length, *value.shape), value.dtype, [part], overlap=False)
            outputs.append((whole, Buffer.row_major(whole.shape, whole.dtype)))
    news = zip(step.writes, values[len(step.results) :], strict=True)
    return Task(p, given, outputs, [Update(olds[x], new) for x, new in news if new.size], True)


def _pick(p: Any, whole: Value, at: Value, part: tuple[int, ...]) -> Value:
    """`whole[at]`, cut to the shape `part`. The row numbers are ours, so they need no check."""
    lead, shape = len(at.shape), at.shape + part
    index = [counter(lead + i) for i in range(len(part))] or [ZERO] * len(whole.shape[1:])
    spread = p.view(at, shape, tuple(map(counter, range(lead))))
    return p.view(whole, shape, (counter(-1), *index), [spread])


def _is_constant(origin: Any) -> bool:
    return type(origin) is np.ndarray


def _origin(x: Any) -> Any:
    return None if _is_constant(x) else (id(x.tensor),) if type(x) is Place else x


def _identities(writes: dict[Place, Any]) -> list[Any]:
    return [(id(x.tensor), x.is_grad, slot) for x, slot in writes.items()]


class Replay:
    """The bodies of one loop, and the memory in which they share its state."""

    def __init__(self) -> None:
        self.compilations = 0
        self.bodies: dict[tuple[Source, int], Body] = {}
        self._state: dict[Place, Buffer] = {}
        self._loaded: dict[Place, Any] = {}  # the arrays of which that memory holds copies
        self._jobs: dict[tuple[Body, ...], tuple[Job, list[Job]]] = {}

    def body(self, step: Captured, source: Source, size: int) -> Body:
        body = self.bodies.get((source, size))
        if body is None or not body.follow(step):
            if body is not None:  # The step has changed, so its state may have another form.
                self.bodies, self._state, self._loaded, self._jobs = {}, {}, {}, {}
            self.compilations += 1
            body = self.bodies[source, size] = Body(step, source, size, self._state)
        return body

    def run(self, ready: Sequence[Body], steps: Any) -> tuple[int, Any]:
        """Take steps until one has no body or fails a check. Gives how many, and their results."""
        bodies, (arrays, rows, sizes) = tuple(sorted(ready, key=lambda x: x.size)), steps
        which = np.full(len(sizes), -1, np.int8)
        for i, body in enumerate(bodies):
            which[sizes == body.size] = i
        which = which if which.min() >= 0 else which[: which.argmin()]
        first = bodies[0].step
        if bodies[0].source.prefetch:
            rows = np.concatenate([rows, np.zeros((AHEAD, 1), np.int64)])
        forms = [shape_and_dtype(form) for _, form in first.results]
        results = [np.empty((len(which), *shape), dtype) for shape, dtype in forms]
        data = [contiguous(rows, np.dtype(np.int64)), *[contiguous(x, x.dtype) for x in arrays]]
        data += [x for x in results if x.size]
        addresses = [address_of(x) for x in data]
        tables = 2 * which  # A body has a second table for the end, which also stores gradients.
        tables[-1] += 1
        job, setups = self._jobs.get(bodies) or self._link(bodies)
        try:
            for body in bodies:
                for pointing in zip(body.data + body.outputs, data, addresses, strict=True):
                    body.executable.point(*pointing)
                self._load(body)
            for place in first.writes:
                self._loaded.pop(place, None)
            done = job.run(tables) if all(map(Job.once, setups)) else 0
        finally:
            for body in bodies:  # A loop may outlive its data, and must not keep it.
                for buffer in body.data + body.outputs:
                    buffer.array = None
        for body in bodies:
            body.executable.raise_interruption()
        if done:
            self._store(first, grads=done == len(which))
        return done, map_nested(int, lambda i: results[i][:done], first.template)

    def _link(self, bodies: tuple[Body, ...]) -> tuple[Job, list[Job]]:
        executables = [body.executable for body in bodies]
        threaded = any(x.threaded for x in executables)
        job = Job([table for x in executables for table in (x.early, x.table)], threaded)
        self._jobs[bodies] = (
            job,
            [Job([x.setup], threaded) for x in executables if len(x.setup) > 1],
        )
        return self._jobs[bodies]

    def _load(self, body: Body) -> None:
        for place in body.read:
            array = place.tensor._array
            if place in self._state and self._loaded.get(place) is not array:
                self._state[place].array[...] = concrete(array)
                self._loaded[place] = array

    def _store(self, step: Captured, grads: bool) -> None:
        """Give the tensors copies of the state."""
        for place, (_, form) in step.writes.items():
            home = self._state.get(place)
            array = np.zeros(*form) if home is None else home.array.copy(order="K")
            if place.is_grad:
                place.tensor.grad = wrap(array) if grads else None
            else:
                place.tensor.array = self._loaded[place] = array
        for tensor in step.cleared:
            tensor.grad = None


def can_share(a: Body, b: Body) -> bool:
    """Whether two bodies leave the same behind, so that they can take turns in one run."""

    def outcome(step: Captured) -> Any:
        places = [(id(x.tensor), x.is_grad) for x in step.writes]
        return sorted(places), [*map(id, step.cleared)], [form for _, form in step.results]

    return outcome(a.step) == outcome(b.step)
