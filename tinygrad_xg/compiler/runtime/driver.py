"""Running tables of kernels, alone or with helper threads. The machine's side is in driver.ll.

A shared kernel is cut between its tiles, and each result is computed by one thread in a fixed
order. So the bits do not depend on the number of threads.
"""

import ctypes
import functools
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from typing import Any

import numpy as np

from ..llvm.machine import Library, lock
from ..passes.memory import address_of, allocate
from ..target import Target, host
from .pacing import Pacer

#: What a thread that waits for another tells the processor.
_RELAX = {
    "x86_64": "declare void @llvm.x86.sse2.pause()\n"
    "define internal void @relax() nounwind { call void @llvm.x86.sse2.pause() ret void }",
    "aarch64": "declare void @llvm.aarch64.hint(i32)\n"
    "define internal void @relax() nounwind { call void @llvm.aarch64.hint(i32 1) ret void }",
}
_NOTHING = "define internal void @relax() nounwind { ret void }"

#: The type of a kernel, for those that are Python functions.
KERNEL = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, *[ctypes.c_int64] * 4)
#: How many times an idle helper looks for work before it sleeps: about 0.2 ms.
_PATIENCE = 10_000
_THREADS, _RUNNING = 4, 32  # fields of %Pool


def assembly(target: Target) -> str:
    text = resources.files(__package__).joinpath("driver.ll").read_text()
    return text + _RELAX.get(target.triple.partition("-")[0].replace("arm64", "aarch64"), _NOTHING)


@functools.cache
def _functions() -> tuple[Any, Any, Library]:
    with lock:
        library = Library(assembly(host()), host())
    run = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(library.address("run"))
    help = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
    return run, help(library.address("help")), library


def thread_count() -> int:
    """What the usual settings ask for, or else the cores that this process may use, up to 8."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        if (setting := os.environ.get(name, "")).isdecimal() and int(setting) > 0:
            return min(int(setting), 64)
    return min(cores or 1, 8)


#: Memory is set aside for this many, so a forked process may have fewer but not more.
most_threads = functools.cache(thread_count)


class Pool:
    """The helper threads. One job has them at a time; another that comes meanwhile runs alone."""

    def __init__(self, threads: int) -> None:
        self.fields = allocate(128 * (3 + threads)).view(np.int64)
        self.fields[_THREADS] = threads
        self.address = address_of(self.fields)
        self.in_use = threading.Lock()
        self.alarms = [threading.Lock() for _ in range(1, threads)]
        for me, alarm in enumerate(self.alarms, 1):
            threading.Thread(target=self._help, args=(me, alarm), daemon=True).start()

    def _help(self, me: int, alarm: Any) -> None:
        functions = _functions()  # This keeps the code in memory, even while Python shuts down.
        while alarm.acquire():
            functions[1](self.address, me, _PATIENCE)

    def wake(self) -> None:
        self.fields[_RUNNING], _helped.by = 1, self
        for alarm in self.alarms:
            if alarm.locked():
                alarm.release()

    def rest(self) -> None:
        self.fields[_RUNNING], _helped.by = 0, None


_helped = threading.local()  # `by` is the pool, in the thread whose job it is helping


@contextmanager
def helpers_resting() -> Iterator[None]:
    """Let the helpers fall asleep during a call of NumPy, whose BLAS has threads of its own."""
    helpers = getattr(_helped, "by", None)
    if helpers is not None:
        helpers.rest()
    try:
        yield
    finally:
        if helpers is not None:
            helpers.wake()


@functools.cache
def pool() -> Pool | None:
    threads = min(thread_count(), most_threads())
    return Pool(threads) if threads > 1 else None


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=pool.cache_clear)


class Job:
    """Some tables of kernels, ready to be run."""

    def __init__(self, tables: Sequence[np.ndarray[Any, Any]], threaded: bool) -> None:
        self.threaded, self._pacer = threaded, Pacer()
        self.tables = np.array([address_of(table) for table in tables], np.int64)
        self._first = np.zeros(1, np.int8)
        self.fields = (ctypes.c_int64 * 6)(address_of(self.tables), address_of(self._first), 0, 1)
        self.address, self._run = ctypes.addressof(self.fields), _functions()[0]

    @property
    def reached(self) -> int:
        """The step before which the last run stopped. The machine code itself notes it."""
        return self.fields[5]

    def once(self) -> bool:
        """Run the first table. False means that a check has failed."""
        return bool(self._run_helped() if self.threaded else self._run(self.address))

    def run(self, which: np.ndarray[Any, Any]) -> int:
        """Run table `which[i]` at step i. Returns how many steps passed their checks."""
        self.fields[1], count = address_of(which), len(which)
        if not self.threaded or pool() is None:
            self.fields[2:4] = [0, count]
            return self._run(self.address)
        done = 0
        while done < count:
            start, stop = done, min(done + self._pacer.steps, count)
            self.fields[2:4], started = [start, stop], time.perf_counter()
            done = self._run_helped() if self._pacer.helped else self._run(self.address)
            if done < stop:
                break
            self._pacer.record(stop - start, time.perf_counter() - started)
        return done

    def _run_helped(self) -> int:
        helpers = pool()
        if helpers is None or not helpers.in_use.acquire(blocking=False):
            return self._run(self.address)
        try:
            self.fields[4] = helpers.address
            helpers.wake()
            return self._run(self.address)
        finally:
            self.fields[4] = 0
            helpers.rest()
            helpers.in_use.release()
