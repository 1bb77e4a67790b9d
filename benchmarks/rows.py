"""What a family of workloads is made of: rows, the entries that compete in them, and results."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    """One library's way of doing a row's work. It runs in a process of its own.

    `function` is "module:name". It is called with `arguments`, and returns a `Measurement`.
    """

    label: str
    function: str
    arguments: tuple[str | int | float | None, ...] = ()
    #: Hold the process to this many cores, for a library that has no other setting for threads.
    cores: int | None = None
    #: How many processes to run, for what happens only once in each.
    repeats: int = 1
    #: Time the process from outside, start and imports included.
    whole_process: bool = False
    #: `--quick` leaves it out.
    slow: bool = False


@dataclass(frozen=True)
class Row:
    """A line of the table. Ids that agree up to a dot, as "E1.T1" and "E1.T2", make a group."""

    id: str
    title: str
    #: How many times faster than the fastest peer we mean to be.
    target: float
    ours: Entry
    peers: tuple[Entry, ...]
    #: For each name in the results, how far a peer's may lie from ours, as a share of its 1-norm.
    tolerances: dict[str, float]
    #: The arithmetic in one timed unit, in float32 operations. One in float64 counts twice.
    flops: float | None = None

    @property
    def group(self) -> str:
        return self.id.partition(".")[0]


@dataclass
class Measurement:
    """What an entry found."""

    #: Samples of the time for one unit of work, such as a step.
    seconds: list[float]
    #: Numbers or arrays, by name, that must agree between the libraries.
    results: dict[str, Any]
    #: The seconds that the first call took, where it compiles.
    first_call: float | None = None
    #: The setting that won, or anything else that a reader should know.
    note: str = ""
    #: Peak resident bytes. If left out, the process's at its end.
    memory: int | None = None
    #: When it was taken, if that was in an earlier run.
    reused: str = field(default="", kw_only=True)
