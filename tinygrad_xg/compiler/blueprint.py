"""The stages in a row: from a traced program to kernels in machine code, and their buffers' forms.

A blueprint holds no data. Programs of one form, such as those of a search over learning rates,
share it.
"""

import math
from collections import OrderedDict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from . import target as targets
from .fusion import Fusion
from .layout import lay_out
from .machine import compile_kernels, lock
from .memory import Buffer, share_memory
from .ordering import Update, order_kernels
from .program import Program, Value, key_of
from .schedule import schedule

#: Cycles from which a step is worth threads: in a loop, and when each call may have to wake them.
THREADED_STEP, THREADED_CALL = 40_000, 400_000
#: Cycles from which a kernel is shared. In a long step, most data is already spread over the cores,
#: so a smaller kernel is better run where its data lies.
THREADED_KERNEL, THREADED_SPREAD = 6_000, 1_500
#: How many values the remembered blueprints may have together.
REMEMBERED = 8_000


class Task(NamedTuple):
    """A program, and how it meets the world."""

    program: Program
    given: Mapping[Value, Buffer]  # the buffers of the inputs
    outputs: Sequence[tuple[Value, Buffer]]  # and of the results
    updates: Sequence[Update]  # results that replace inputs
    loop: bool  # Work that is the same at each step is to be done once, beforehand.

    @property
    def border(self) -> list[Buffer]:
        return list(dict.fromkeys([*self.given.values(), *(buffer for _, buffer in self.outputs)]))

    def form(self) -> tuple[Any, ...]:
        """Equal for tasks that differ only in their data."""
        program, border = self.program, self.border
        number = {x: i for i, x in enumerate([*program.values, *self.given, *border])}.get
        lists = (
            [
                (x.kind, x.shape, x.dtype, key_of(x.how), *map(number, x.args))
                for x in program.values
            ],
            map(number, program.constants),
            map(number, program.effects),
            [(number(x), x.kind, number(buffer)) for x, buffer in self.given.items()],
            [(number(value), number(buffer)) for value, buffer in self.outputs],
            [(number(old), number(new)) for old, new in self.updates],
            [(x.shape, x.dtype, x.inner, x.row, x.strides) for x in border],
        )
        return targets.host(), self.loop, *map(tuple, lists)


class Blueprint:
    """Kernels in running order, with buffers that have a layout but no memory."""

    def __init__(self, task: Task) -> None:
        program, target = task.program, targets.host()
        blanks = {buffer: buffer.blank() for buffer in task.border}
        #: Our own buffers for the task's border, and for its constants (None if one is not read).
        self.border = list(blanks.values())
        buffers = {value: blanks[buffer] for value, buffer in task.given.items()}
        results: dict[Value, Buffer | None] = {}
        for value, buffer in task.outputs:
            results[_own_value(program, value, results)] = blanks[buffer]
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
        self.constants = [self.buffers.get(value) for value in program.constants]
        if task.loop:  # A gradient that no step looks at is only stored by the last step.
            unread = {new for old, new in in_place if old.kind == "unseen"}.difference(read)
            for store in (store for kernel in kernels for store in kernel.stores):
                if store.array in unread and store.array.kind != "join":
                    store.how = "last step"

        tiles = lay_out(kernels, self.buffers, target, task.loop)
        self.kernels = list(tiles)
        self.blocks = share_memory(self.kernels, self.buffers, {*self.border, *self.constants})
        least = _shared_from(sum(tile.cycles for tile in tiles.values() if tile), task.loop)
        self.plans = {
            kernel: schedule(kernel, tile, self.buffers, tile.cycles > least)
            for kernel, tile in tiles.items()
            if tile is not None
        }
        self.threaded = any(plan.shared for plan in self.plans.values())
        functions = compile_kernels(list(self.plans.items()), target)
        self.functions = dict(zip(self.plans, functions, strict=True))


_known: OrderedDict[Any, tuple[Blueprint, int]] = OrderedDict()


def blueprint_for(task: Task) -> Blueprint:
    values = task.program.values
    if len(values) > REMEMBERED or any(value.kind == "call" for value in values):
        return Blueprint(task)  # A call holds a Python function, and the arrays that it is given.
    key = task.form()
    found = _known.get(key) or (Blueprint(task), len(values))
    with lock:
        _known[key] = found
        _known.move_to_end(key)
        while sum(size for _, size in _known.values()) > REMEMBERED:
            _known.popitem(last=False)
    return found[0]


def _own_value(program: Program, value: Value, taken: Collection[Value] = ()) -> Value:
    """`value`, or a copy if it has no memory of its own to which a kernel would write it."""
    if value.is_plain_view or value.kind in ("input", "number", "step") or value in taken:
        value = Value("map", value.shape, value.dtype, (value,), "copy")
        program.values.append(value)
    return value


def _with_stored_arguments(program: Program, results: list[Value]) -> list[Value]:
    """The values that are needed, after giving each argument of a NumPy call a buffer."""
    values: list[Value] = []
    for value in program.needed_for(results):
        if value.kind == "call":
            args = [x if x.kind == "input" else _own_value(program, x) for x in value.args]
            values += [x for x in args if x not in value.args]
            value.args = tuple(args)
        values.append(value)
    return values


def _varying(values: Sequence[Value], changing: set[Value]) -> set[Value]:
    """The values that may differ from one step of a loop to the next."""
    for value in values:
        if value.kind in ("step", "check") or not changing.isdisjoint(value.args):
            changing.add(value)
    return changing


def _shared_from(cycles: float, loop: bool) -> float:
    """In a step of this many cycles, how many a kernel must have for threads to share it."""
    if cycles <= (THREADED_STEP if loop else THREADED_CALL):
        return math.inf
    return THREADED_SPREAD if cycles > THREADED_CALL else THREADED_KERNEL
