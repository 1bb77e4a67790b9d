"""A compiled program with memory: tables of kernels that the driver can run."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir.values import Call
from ..passes.kernel import Kernel
from ..passes.memory import Buffer, address_of, allocate
from ..pipeline import CompiledProgram
from .driver import KERNEL, helpers_resting, most_threads


class Executable:
    """Ready to run, once each buffer of the `interface` that is `used` points at an array.

    A loop runs the table `setup` once, then `early`, and at its end `table`.
    """

    def __init__(self, compiled: CompiledProgram) -> None:
        self.compiled, self.threaded = compiled, compiled.threaded
        #: For each of the compiled program's buffers, ours, which has the memory.
        self._buffers = {x: x.blank() for x in (*compiled.interface, *compiled.buffers.values())}
        self.interface = [self._buffers[blank] for blank in compiled.interface]
        self.used = {self._buffers[blank] for blank in compiled.buffers.values()}
        self.interruptions: list[BaseException] = []  # Ctrl-C, if it came during a NumPy call
        self._link()
        for blank, array in compiled.constants.items():
            self.point(self._buffers[blank], blank.new_array())
            self._buffers[blank].array[...] = array
        for nbytes, sharers in compiled.blocks:
            memory = allocate(nbytes)
            address = address_of(memory)
            for blank in sharers:
                self.point(self._buffers[blank], blank.new_array(memory), address)

    def _link(self) -> None:
        """Make room for each kernel's pointers, and write the tables."""
        plans, kernels = self.compiled.plans, self.compiled.kernels
        functions, starts = self.compiled.functions, {}
        # A kernel that packs blocks has one more pointer, to memory for each thread.
        self._scratch = allocate(
            most_threads() * max((x.scratch for x in functions.values()), default=0)
        )
        self._places: dict[Buffer, list[tuple[int, int]]] = {x: [] for x in self._buffers.values()}
        addresses: list[int] = []
        for kernel, plan in plans.items():
            starts[kernel] = len(addresses)
            for blank, start in plan.buffers.items():
                self._places[self._buffers[blank]].append(
                    (len(addresses), start * blank.dtype.itemsize)
                )
                addresses.append(0)
            addresses += [address_of(self._scratch)] if plan.blocks else []
        self._pointers = (ctypes.c_int64 * len(addresses))(*addresses)

        self._calls = {k: KERNEL(self._caller(k.call)) for k in kernels if k.call}
        self._rows = {
            k: (ctypes.cast(f, ctypes.c_void_p).value, 0, False) for k, f in self._calls.items()
        }
        for kernel, plan in plans.items():
            pointers = ctypes.addressof(self._pointers) + 8 * starts[kernel]
            self._rows[kernel] = (functions[kernel].address, pointers, plan.shared)
        self.setup = self.table_of([k for k in kernels if k.invariant])
        self.table = self.table_of([k for k in kernels if not k.invariant])
        self.early = self.table_of([k for k in kernels if not (k.invariant or k.only_at_end)])

    def table_of(self, kernels: Sequence[Kernel]) -> np.ndarray[Any, Any]:
        return np.array([*map(self._rows.get, kernels), (0, 0, 0)], np.int64)

    def point(self, buffer: Buffer, array: Any, address: int | None = None) -> None:
        """Tell the kernels where a buffer's array now is."""
        buffer.array, address = array, address_of(array) if address is None else address
        for i, offset in self._places[buffer]:
            self._pointers[i] = address + offset

    def raise_interruption(self) -> None:
        if self.interruptions:
            raise self.interruptions.pop()

    def _caller(self, value: Call) -> Any:
        *inputs, result = (self._buffers[self.compiled.buffers[x]] for x in (*value.args, value))
        interruptions = self.interruptions

        def call(*unused: int) -> int:
            try:
                with helpers_resting():
                    value.function(*[buffer.array for buffer in inputs], out=result.array)
            except Exception:  # The step will be run again eagerly, and that raises it properly.
                return 0
            except BaseException as interruption:
                interruptions.append(interruption)
                return 0
            return 1

        return call
