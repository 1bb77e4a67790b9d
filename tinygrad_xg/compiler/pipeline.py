"""The stages in a row: from a traced program to kernels in machine code, and their buffers."""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from .ir.program import Program
from .ir.values import Call, Check, Concatenate, Input, Iteration, Map, Number, Value, View
from .llvm.machine import Function, compile_kernels
from .passes.fusion import Fusion
from .passes.kernel import Kernel
from .passes.layout import lay_out
from .passes.memory import Buffer, share_memory
from .passes.ordering import Update, order_kernels
from .passes.schedule import schedule
from .target import Target

#: Cycles from which a step is worth threads: in a loop, and when each call may have to wake them.
THREADED_STEP, THREADED_CALL = 40_000, 400_000
#: Cycles from which a kernel is shared. In a long step, most data is already spread over the cores,
#: so a smaller kernel is better run where its data lies.
THREADED_KERNEL, THREADED_SPREAD = 6_000, 1_500


class Task(NamedTuple):
    """A program, and how it meets the world."""

    program: Program
    given: Mapping[Value, Buffer]  # the buffers of the inputs
    outputs: Sequence[tuple[Value, Buffer]]  # and of the results
    updates: Sequence[Update]  # results that replace inputs
    loop: bool = False  # Work that is the same at each step is to be done once, beforehand.


class CompiledProgram:
    """Kernels in running order, with buffers that have a layout but no memory."""

    def __init__(self, task: Task, target: Target) -> None:
        program, buffers = task.program, dict(task.given)
        #: The buffers of the inputs, then of the results.
        self.interface = [*task.given.values(), *(buffer for _, buffer in task.outputs)]
        results: dict[Value, Buffer | None] = {}
        for value, buffer in task.outputs:
            results[_own_value(program, value, results)] = buffer
        replaced = []
        for old, new in task.updates:
            replaced.append(Update(old, _own_value(program, new, results)))
            results[replaced[-1].new] = None
        self.values = _with_stored_arguments(program, list(results))

        changing = {*results, *(old for old, _ in replaced)} if task.loop else set(self.values)
        fusion = Fusion(self.values, results, _varying(self.values, changing))
        kernels, in_place = order_kernels(fusion.order, fusion.writers, replaced)

        buffers |= {value: buffer for value, buffer in results.items() if buffer is not None}
        buffers |= {new: buffers[old] for old, new in in_place}
        read = [array for kernel in kernels for array in kernel.reads()]
        used = [*read, *(array for kernel in kernels for array in kernel.writes())]
        self.buffers = {x: buffers.get(x) or Buffer(x.shape, x.dtype) for x in dict.fromkeys(used)}
        self.constants = {
            self.buffers[x]: array for x, array in program.constants.items() if x in self.buffers
        }
        if task.loop:  # A gradient that no step looks at is only stored by the last step.
            unread = {new for old, new in in_place if old not in read}.difference(read)
            for store in (store for kernel in kernels for store in kernel.stores):
                if store.array in unread and not isinstance(store.array, Concatenate):
                    store.how = "last step"

        tiles = lay_out(kernels, self.buffers, target, task.loop)
        self.kernels = list(tiles)
        self.blocks = share_memory(self.kernels, self.buffers, {*self.interface, *self.constants})
        least = _shared_from(sum(tile.cycles for tile in tiles.values() if tile), task.loop)
        self.plans = {
            kernel: schedule(kernel, tile, self.buffers, tile.cycles > least)
            for kernel, tile in tiles.items()
            if tile is not None
        }
        self.threaded = any(plan.shared for plan in self.plans.values())
        self.target = target

    @functools.cached_property
    def functions(self) -> dict[Kernel, Function]:
        """The machine code, loaded into this process. Another machine takes `assembly_of`."""
        functions = compile_kernels(list(self.plans.items()), self.target)
        return dict(zip(self.plans, functions, strict=True))


def _own_value(program: Program, value: Value, taken: Collection[Value] = ()) -> Value:
    """`value`, or a copy if it has no memory of its own to which a kernel would write it."""
    if isinstance(value, View | Input | Number | Iteration) or value in taken:
        value = Map(value.shape, value.dtype, (value,), "copy")
        program.values.append(value)
    return value


def _with_stored_arguments(program: Program, results: list[Value]) -> list[Value]:
    """The values that are needed, after giving each argument of a NumPy call a buffer."""
    values: list[Value] = []
    for value in program.needed_for(results):
        if isinstance(value, Call):
            args = [x if isinstance(x, Input) else _own_value(program, x) for x in value.args]
            values += [x for x in args if x not in value.args]
            value.args = tuple(args)
        values.append(value)
    return values


def _varying(values: Sequence[Value], changing: set[Value]) -> set[Value]:
    """The values that may differ from one step of a loop to the next."""
    for value in values:
        if isinstance(value, Iteration | Check) or not changing.isdisjoint(value.args):
            changing.add(value)
    return changing


def _shared_from(cycles: float, loop: bool) -> float:
    """In a step of this many cycles, how many a kernel must have for threads to share it."""
    if cycles <= (THREADED_STEP if loop else THREADED_CALL):
        return math.inf
    return THREADED_SPREAD if cycles > THREADED_CALL else THREADED_KERNEL
