"""The stopwatch that all the libraries share."""

import gc
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
#: `run(n)` does n rounds of the work, and returns when they are done.
Run = Callable[[int], Any]


def timed[T](function: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    """The seconds that a call takes, and what it returns."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def steady(run: Run, units: int = 1, samples: int = 5, seconds: float = 0.15) -> list[float]:
    """Samples of the time for one unit of work, where a round has `units` of them.

    Each is the difference between a long call and a call of one round, so what a call costs just
    once, such as tracing, drops out. The difference lasts `seconds`, or longer if it must to drown
    the short call's noise.
    """
    run(1)
    gc.collect()
    short = statistics.median(timed(run, 1)[0] for _ in range(3))
    wanted, extra = max(seconds, 2 * short), 2
    while (spent := timed(run, 1 + extra)[0] - short) < 0.7 * wanted:
        extra = max(extra + 1, round(extra * wanted / max(spent, wanted / 10)))
    spans = [spent] + [timed(run, 1 + extra)[0] - short for _ in range(samples - 1)]
    return [span / extra / units for span in spans]


def each_call(function: Callable[[], Any], samples: int = 5) -> list[float]:
    """Samples of the time of a call that is long enough to be timed by itself."""
    return [timed(function)[0] for _ in range(samples)]


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":  # There, getrusage counts what the parent had too.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
