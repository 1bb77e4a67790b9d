"""The order of the kernels, and with it which state can be updated in place."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..ir.values import Call, Concatenate, Value
from .kernel import Kernel, copy_kernel, loops_for


class Dependencies:
    """Which kernels wait for which. Sets of kernels are integers, with a bit for each."""

    def __init__(self) -> None:
        self._positions: dict[Kernel, int] = {}
        self._ancestors: list[int] = []  # for each kernel: itself, and all that it waits for
        self._followers: list[set[int]] = []  # for each kernel: those that wait directly for it

    @property
    def kernels(self) -> list[Kernel]:
        return list(self._positions)

    def position(self, kernel: Kernel) -> int:
        return self._positions[kernel]

    def add(self, kernel: Kernel, needs: Iterable[Kernel]) -> None:
        self._positions[kernel] = len(self._ancestors)
        self._ancestors.append(1 << len(self._ancestors))
        self._followers.append(set())
        self.require(kernel, needs)

    def require(self, kernel: Kernel, needs: Iterable[Kernel]) -> None:
        """Make `kernel` wait for others, none of which waits for it."""
        added = 0
        for need in needs:
            self._followers[self._positions[need]].add(self._positions[kernel])
            added |= self._ancestors[self._positions[need]]
        waiting = [self._positions[kernel]]
        while waiting:
            i = waiting.pop()
            if added & ~self._ancestors[i]:
                self._ancestors[i] |= added
                waiting += self._followers[i]

    def waits_for(self, kernel: Kernel, other: Kernel) -> bool:
        return bool(self._ancestors[self._positions[kernel]] >> self._positions[other] & 1)

    def sorted(self) -> list[Kernel]:
        """An order as near to the traced one as can be, with the invariant work first."""
        kernels = self.kernels
        unmet = [0] * len(kernels)
        for followers in self._followers:
            for i in followers:
                unmet[i] += 1
        ready, order = [i for i, count in enumerate(unmet) if not count], []
        while ready:
            done = heapq.heappop(ready)
            order.append(kernels[done])
            for i in self._followers[done]:
                unmet[i] -= 1
                if not unmet[i]:
                    heapq.heappush(ready, i)
        return sorted(order, key=lambda kernel: not kernel.invariant)


class Update(NamedTuple):
    """The state `old` takes the value `new` at the end of the step."""

    old: Value
    new: Value


def order_kernels(
    order: Dependencies, writers: Mapping[Value, list[Kernel]], updates: Sequence[Update]
) -> tuple[list[Kernel], list[Update]]:
    """The kernels in running order, and the updates that are written straight over the old state.

    That is safe once all that reads the old state has run, and all that could stop the step. Where
    no order allows it, the new state is computed elsewhere and copied over at the end.
    """
    readers: dict[Value, dict[Kernel, None]] = {}
    for kernel in order.kernels:
        for array in kernel.reads():
            readers.setdefault(array, {})[kernel] = None
    risky = [kernel for kernel in order.kernels if kernel.may_fail]

    in_place, copies, numbers = [], [], Kernel((), 0)
    for update in updates:
        own = writers[update.new]
        first = [k for k in readers.get(update.old, ()) if not _entry_by_entry(k, own, update)]
        first += risky
        if any(order.waits_for(kernel, writer) for kernel in first for writer in own):
            if loops_for(update.old.shape):
                copies.append(copy_kernel(update.new, update.old))
            else:
                copy_kernel(update.new, update.old, into=numbers)
        else:
            for writer in own:
                order.require(writer, first)
            in_place.append(update)
    return [k for k in (*order.sorted(), *copies, numbers) if k.stores or k.call], in_place


def _entry_by_entry(reader: Kernel, writers: list[Kernel], update: Update) -> bool:
    """Whether the one writer reads only the entry that it is about to replace."""
    if writers != [reader] or isinstance(update.new, (Concatenate, Call)):
        return False
    return len({x.index for x in reader.accesses() if x.array in update}) == 1
