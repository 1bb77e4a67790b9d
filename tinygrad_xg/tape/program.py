"""A tape in machine code, and the memory through which its inputs and results pass.

Weights stay in that memory from step to step, in the layout that the compiler chose. Memory is
written again only when nothing holds the `LazyArray` that it stood for, so arrays remain values.
"""

import sys
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import compiler
from ..compiler import Buffer, CompiledProgram, Executable, Job, Task, Update
from ..compiler.passes.memory import address_of, contiguous
from .instructions import traced_input
from .lazy import LazyArray, form_of, shape_and_dtype
from .tape import Tape, execute

#: How many values the remembered programs may have together.
REMEMBERED = 12_000
#: In bytes: results that are copied out at once; arrays that are better pointed at than copied.
_SMALL, _LARGE = 256, 32 * 1024

_known: OrderedDict[Any, tuple[CompiledProgram, int]] = OrderedDict()
_lock = threading.Lock()


def compiled(key: Any, trace: Callable[[Any], Task], weight: int = 0) -> CompiledProgram:
    """The program cache. It holds no data, so models of one form share their machine code."""
    key = (key, target := compiler.host())
    found = _known.get(key)
    if found is None:
        program = CompiledProgram(trace(compiler.Program()), target)
        weight += len(program.values) + sum(x.nbytes for x in program.constants.values()) // 1024
        found = program, weight
    with _lock:
        _known[key] = found
        _known.move_to_end(key)
        while sum(weight for _, weight in _known.values()) > REMEMBERED:
            _known.popitem(last=False)
    return found[0]


def value_of(program: Any, array: Any) -> Any:
    """The IR's value for what an instruction gave. It may have been worked out while tracing."""
    return array.value if hasattr(array, "value") else program.constant(np.asarray(array))


def _nobody() -> None:
    return None


def _somebody() -> bool:
    return True


class Memory:
    """An array in some buffer's layout. It is free if `holder()` is None."""

    __slots__ = ("address", "array", "holder", "layout")

    def __init__(self, buffer: Buffer) -> None:
        self.array, self.layout = buffer.new_array(), buffer.layout
        self.address = address_of(self.array)
        self.holder: Callable[[], Any] = _nobody


class Port:
    """One of a program's buffers, and the memory that it points at."""

    def __init__(self, executable: Executable, buffer: Buffer, is_state: bool = False) -> None:
        self.executable, self.buffer, self.is_state = executable, buffer, is_state
        self.memory: Any = _nobody
        self.own: list[Memory] = []
        self.source: Any = None  # the NumPy array of which the memory is a copy
        self._copied: Callable[[], Any] = _nobody  # or the lazy one

    def attach(self, memory: Memory) -> None:
        self.source, self._copied = None, _nobody
        if memory is not self.memory:
            self.memory = memory
            self.executable.point(self.buffer, memory.array, memory.address)

    def vacate(self) -> None:
        """Point at memory of our own that stands for nothing. Two take turns, if need be."""
        for memory in self.own:
            if memory.holder() is None:
                return self.attach(memory)
        self.own = [*self.own[-1:], Memory(self.buffer)]
        self.attach(self.own[-1])

    def fill(self, x: Any) -> None:
        """Point at a copy of `x`."""
        self.vacate()
        if type(x) is LazyArray:
            x = value if (value := x.value) is not None else x.memory.array
        self.memory.array[...] = x

    def show(self, x: Any) -> None:
        """Point at the values of `x`, which will only be read."""
        if type(x) is not LazyArray:
            if not self.point_at(x):
                self.fill(x)
                self.source = x
        elif x.memory is not None and x.memory.layout == self.buffer.layout:
            self.attach(x.memory)
        elif self._copied() is not x and not (x.memory is None and self.point_at(x.value)):
            self.fill(x)
            self._copied = weakref.ref(x)
            if self.is_state and x.memory is None and x.tape is None:  # It moves in.
                x.memory, self.memory.holder = self.memory, self._copied
                if self.buffer.nbytes > _LARGE:
                    x.value = None

    def point_at(self, array: Any) -> bool:
        """Point at a large array where it lies, if it is to be read in NumPy's order."""
        if self.is_state or self.buffer.nbytes <= _LARGE or not self.buffer.is_row_major:
            return False
        self.memory, self.source, self._copied = _nobody, None, _nobody
        array = contiguous(array, self.buffer.dtype)
        self.executable.point(self.buffer, array, address_of(array))
        return True


def _holders(inputs: Sequence[Any], i: int) -> int:
    return sys.getrefcount(inputs[i])


_UNHELD = _holders([LazyArray()], 0)


class Program:
    """A tape that gives its `live` results. A parameter's new values replace its old in place."""

    def __init__(self, tape: Tape, live: Sequence[int], read: Sequence[int]) -> None:
        instructions, results = tape.at.instructions(), tape.results
        forms = [form_of(x) for x in tape.inputs]
        holders = tape.owners()
        replaced = {
            x._array.slot: i
            for i, x in enumerate(holders)
            if x is not None and tape.has(x._array) and x._array.form == forms[i]
        }
        self._empty = [slot for slot in live if 0 in results[slot].shape]
        replaced = {slot: i for slot, i in replaced.items() if slot not in self._empty}
        others = [slot for slot in live if slot not in replaced and slot not in self._empty]

        buffers = [_buffer_for(x, holder) for x, holder in zip(tape.inputs, holders, strict=True)]
        for slot in others:
            make = Buffer.row_major if slot in read else Buffer
            buffers.append(make(results[slot].shape, results[slot].dtype))

        def trace(program: Any) -> Task:
            inputs = [traced_input(program, form) for form in forms]
            olds = [x.value for x in inputs]
            arrays = execute(instructions, inputs, [*others, *replaced], checks=False)
            values = [value_of(program, x) for x in arrays]
            news = zip(replaced.values(), values[len(others) :], strict=True)
            updates = [Update(olds[i], new) for i, new in news]
            outputs = list(zip(values, buffers[len(olds) :], strict=False))
            return Task(program, dict(zip(olds, buffers, strict=False)), outputs, updates)

        key = (*[x.key for x in instructions], tuple(others), *replaced.items())
        self.executable = Executable(compiled((key, *[x.layout for x in buffers]), trace))
        self.job = Job([self.executable.table], self.executable.threaded)
        self.lock = threading.Lock()

        ports = [Port(self.executable, buffer) for buffer in self.executable.interface]
        for port, holder in zip(ports, holders, strict=False):
            port.is_state = holder is not None
        written = list(zip(others, ports[len(forms) :], strict=True))
        self._updated = [(i, ports[i]) for i in replaced.values()]
        self._read = [
            (i, port)
            for i, port in enumerate(ports[: len(forms)])
            if port.buffer in self.executable.used and i not in replaced.values()
        ]
        self._small = [(slot, port) for slot, port in written if port.buffer.nbytes <= _SMALL]
        written = [pair for pair in written if pair not in self._small]
        self._given = [
            (s, port) for s, port in written if s in read and port.buffer.nbytes > _LARGE
        ]
        self._written = [pair for pair in written if pair not in self._given]
        self._resident = [(slot, ports[i]) for slot, i in replaced.items()]
        self._borrowing = [port for _, port in self._read if port.buffer.nbytes > _LARGE]
        for _, port in self._small:
            port.vacate()

    def run(self, tape: Tape) -> bool:
        """Give the tape's results their values. False if it was stopped, with nothing changed."""
        inputs, job = tape.inputs, self.job
        with self.lock:
            for i, port in self._updated:
                x = inputs[i].memory if type(inputs[i]) is LazyArray else None
                if x is not port.memory or sys.getrefcount(inputs[i]) > _UNHELD:
                    if x and x.layout == port.buffer.layout and _holders(inputs, i) <= _UNHELD:
                        port.attach(x)
                    else:
                        if x is not None:
                            x.holder = weakref.ref(inputs[i])
                        alone = _holders(inputs, i) <= _UNHELD
                        port.fill(inputs[i])
                        if alone and port.buffer.nbytes > _LARGE:  # The old array can go already.
                            inputs[i] = LazyArray.of(port.memory.array)
                    port.memory.holder = _somebody
            for i, port in self._read:
                x = inputs[i]
                if x.memory is not port.memory if type(x) is LazyArray else x is not port.source:
                    port.show(x)
            for _, port in self._written:
                if port.memory is _nobody or port.memory.holder() is not None:
                    port.vacate()
            for _, port in self._given:
                port.point_at(np.empty(port.buffer.shape, port.buffer.dtype))
            job.fields[5] = 0
            try:
                if job.once():
                    self._deliver(tape)
            except BaseException:  # Ctrl-C. If the old weights are gone, the new ones must arrive.
                if job.reached:
                    self._deliver(tape)
                    tape.close()
                raise
            for port in self._borrowing:
                if port.memory is _nobody:
                    port.buffer.array = None
            if job.reached:
                return True
        self.executable.raise_interruption()
        return False

    def _deliver(self, tape: Tape) -> None:
        results, ref = tape.results, weakref.ref
        for slot, port in self._resident:  # The memory now stands for the result.
            lazy = results[slot]
            lazy.memory, lazy.value, lazy.tape = port.memory, None, None
        for slot, port in self._written:
            lazy = results[slot]
            lazy.memory, lazy.value, lazy.tape = port.memory, None, None
            port.memory.holder = ref(lazy)
        for slot, port in self._small:
            lazy = results[slot]
            lazy.value, lazy.tape = port.memory.array.copy(), None
        for slot, port in self._given:
            results[slot].value, results[slot].tape = port.buffer.array, None
        for slot in self._empty:
            lazy = results[slot]
            lazy.value, lazy.tape = np.zeros(lazy.shape, lazy.dtype), None
        tape.recorder.tape = None


def _buffer_for(x: Any, holder: Any) -> Buffer:
    """A resident array keeps its layout, the compiler picks one for state, and data has NumPy's."""
    shape, dtype = shape_and_dtype(form_of(x))
    if type(x) is LazyArray and x.memory is not None:
        return Buffer(shape, dtype, x.memory.layout)
    return Buffer.row_major(shape, dtype) if holder is None else Buffer(shape, dtype)
