"""Timing one library on one case at one size, in a process that has done nothing else.

Importing a peer takes longer than most trials. So each library has a server that imports it once,
and forks for every trial.
"""

import importlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from ..timing import peak_memory, timed
from .cases import OURS

#: Calls are repeated for this long, after the first.
SECONDS = 0.25


@dataclass
class Trial:
    first_call: float
    later_calls: float
    #: By how many bytes the first call raised the process's peak.
    memory: int
    numbers: np.ndarray


class Server:
    """Runs the trials of one library on one family's cases."""

    def __init__(self, family: ModuleType, library: str) -> None:
        self.family, self.library = family.__name__, library
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        for module in (self.family, *family.IMPORTS[library]):
            self.pool.submit(_load, module).result()

    def run(self, id: str, size: object, one_core: bool = False) -> Trial:
        return self.pool.submit(_fork, self.family, self.library, id, size, one_core).result()


def _load(module: str) -> None:
    importlib.import_module(module)


def _fork(*arguments: object) -> Trial:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_measure, *arguments).result()


def _measure(family: str, library: str, id: str, size: object, one_core: bool) -> Trial:
    if one_core:
        _use_one_core()
    case = next(case for case in sys.modules[family].CASES if case.id == id)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        call = _finishing(case.makers[library](size), library)
        before = peak_memory()
        first_call, result = timed(call)
        memory = peak_memory() - before
        numbers = np.array(case.summary(result), float).ravel()
        del result
        samples, end = [timed(call)[0]], time.perf_counter() + SECONDS
        # One call may have compiled, so a median needs three.
        while time.perf_counter() < end or (len(samples) < 3 and sum(samples) < 8 * SECONDS):
            samples.append(timed(call)[0])
    return Trial(first_call, statistics.median(samples), memory, numbers)


def _finishing(call: Callable[[], object], library: str) -> Callable[[], object]:
    """Work that is left pending on the tape must not escape the clock."""
    if library != OURS:
        return call
    from tinygrad_xg.core import mode

    def finished() -> object:
        result = call()
        mode.interpreter.flush()
        return result

    mode.interpreter.flush()
    return finished


def _use_one_core() -> None:
    from threadpoolctl import threadpool_limits

    if hasattr(os, "sched_setaffinity"):  # JAX has no other setting
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    threadpool_limits(1)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
