"""A blueprint with memory: tables of kernels that the driver can run."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from .blueprint import Task, blueprint_for
from .driver import KERNEL, helpers_resting
from .kernel import Kernel
from .memory import Buffer, address_of, allocate
from .program import Value


class Executable:
    """A task, ready to run. A loop runs `setup` once, then `early`, and at its end `table`."""

    def __init__(self, task: Task) -> None:
        self.blueprint = blueprint = blueprint_for(task)
        self.threaded = blueprint.threaded
        #: For each of the blueprint's buffers, the one that has the memory.
        self._buffers = dict(zip(blueprint.border, task.border, strict=True))
        for blank, buffer in self._buffers.items():
            buffer.take_layout(blank)
        for constant, array in zip(
            blueprint.constants, task.program.constants.values(), strict=True
        ):
            if constant is not None:
                self._placed(constant).array[...] = array
        for nbytes, sharers in blueprint.blocks:
            memory = allocate(nbytes)
            for blank in sharers:
                self._placed(blank, memory)
        self.used = {self._buffers[blank] for blank in blueprint.buffers.values()}
        self.interruptions: list[BaseException] = []  # Ctrl-C, if it came during a NumPy call
        self._link()

    def _placed(self, blank: Buffer, memory: Any = None) -> Buffer:
        buffer = self._buffers[blank] = blank.blank()
        buffer.place(memory)
        return buffer

    def _link(self) -> None:
        """Write each kernel's pointers, and the tables."""
        plans, kernels = self.blueprint.plans, self.blueprint.kernels
        listed = [pointer for plan in plans.values() for pointer in plan.buffers.items()]
        self._pointers = np.zeros(len(listed), np.int64)
        self._places: dict[Buffer, Any] = {}
        for i, (blank, start) in enumerate(listed):
            self._places.setdefault(self._buffers[blank], []).append(
                (i, start * blank.dtype.itemsize)
            )
        for buffer in self._places:
            if buffer.array is not None:
                self.point(buffer)

        self._calls = {k: KERNEL(self._caller(k.call)) for k in kernels if k.call}
        self._rows = {
            k: (ctypes.cast(f, ctypes.c_void_p).value, 0, False) for k, f in self._calls.items()
        }
        pointers = address_of(self._pointers)
        for kernel, plan in plans.items():
            self._rows[kernel] = (self.blueprint.functions[kernel].address, pointers, plan.shared)
            pointers += 8 * len(plan.buffers)
        self.setup = self.table_of([k for k in kernels if k.invariant])
        self.table = self.table_of([k for k in kernels if not k.invariant])
        self.early = self.table_of([k for k in kernels if not (k.invariant or k.only_at_end)])

    def table_of(self, kernels: Sequence[Kernel]) -> np.ndarray[Any, Any]:
        return np.array([*map(self._rows.get, kernels), (0, 0, 0)], np.int64)

    def point(self, buffer: Buffer) -> None:
        """Tell the kernels where a buffer's array now is."""
        if buffer in self._places:
            address = address_of(buffer.array)
            for i, offset in self._places[buffer]:
                self._pointers[i] = address + offset

    def raise_interruption(self) -> None:
        if self.interruptions:
            raise self.interruptions.pop()

    def _caller(self, value: Value) -> Any:
        *inputs, result = (self._buffers[self.blueprint.buffers[x]] for x in (*value.args, value))
        interruptions = self.interruptions

        def call(*unused: int) -> int:
            try:
                with helpers_resting():
                    array = value.how([buffer.array.copy() for buffer in inputs])
                if array.shape != result.shape:
                    return 0
                result.array[...] = array
            except Exception:  # The step will be run again eagerly, and that raises it properly.
                return 0
            except BaseException as interruption:
                interruptions.append(interruption)
                return 0
            return 1

        return call
