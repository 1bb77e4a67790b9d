"""Whether recording and compiling pay. Counted work decides, never the clock, so results repeat.

All amounts are rough seconds on a laptop. The aim is that no run, however short or irregular,
takes more than 1.5 times its time in NumPy, plus 0.3 s.
"""

import functools
import importlib.util
from typing import Any

#: In NumPy: an op's Python, an entry of an array, a multiplication in BLAS.
OP, ENTRY, PRODUCT = 3e-6, 4e-10, 1e-11
#: On the tape: to record an instruction, to run a program, to trace a value, to run a NumPy op.
RECORD, LAUNCH, TRACE, INTERPRET = 2e-6, 4e-6, 2e-5, 3e-6
#: An op on single numbers costs this share of `OP`.
SCALAR = 0.2
#: To compile a program, and each of its values.
_PROGRAM, _VALUE = 0.04, 4.5e-4
#: To rebuild a short program's graph for a backward pass in NumPy.
_REPEAT = 6e-5
#: What may be lost in any run, and as a share of its work: to compiling, and to recording in vain.
_COMPILING, _COMPILING_SHARE = 0.2, 0.35
_RECORDING, _RECORDING_SHARE = 0.05, 0.12
#: A parameter's ops are recorded once it has been used this often. A large op counts for several.
WARM_UP, LARGE = 24, 8192


@functools.cache
def has_compiler() -> bool:
    """llvmlite has no wheel for some platforms. Everything else works there."""
    return importlib.util.find_spec("llvmlite") is not None


def compile_time(values: int) -> float:
    return _PROGRAM + _VALUE * values


def break_even(values: int = 0, foreseen: bool = False) -> float:
    """How much work in NumPy warrants a program: work already done, or work that is `foreseen`.

    A sixth of the time to compile is enough for a small one, since most work is done again.
    """
    cost = compile_time(values)
    return max(cost / 6, (cost - _COMPILING) / (_COMPILING_SHARE + foreseen))


class Budget:
    """What some parameters' steps have cost and saved."""

    def __init__(self) -> None:
        self.work = self.saved = self.compiling = self.wasted = self.unseen = 0.0
        self.uses = self.misses = 0
        #: For how many more uses the parameters are left to NumPy.
        self.rest = 0

    def affords(self, end: Any, visits: int) -> bool:
        """Whether to compile a tape that has run this often."""
        cost = compile_time(end.values)
        credit = _COMPILING + _COMPILING_SHARE * self.work + self.saved - self.compiling
        runs = visits * (1 + self.unseen / max(self.work - self.unseen, OP))  # in the pauses too
        return visits > 1 and runs * min(end.work, 2 * end.saving) > cost / 3 and credit > cost

    def interpreted(self, end: Any, uses: int) -> None:
        """Count a tape that NumPy has run, with its uses of the parameters."""
        self.work += end.work
        self.wasted += end.work / 4 + LAUNCH + (RECORD + INTERPRET) * end.length
        self.uses += uses
        self._missed()

    def repeated(self, programs: int) -> None:
        """Count programs whose work a backward pass in NumPy had to do again, op by op."""
        self.wasted += _REPEAT * programs
        self._missed()

    def _missed(self) -> None:
        """If too much has been in vain, stop recording for a while."""
        self.misses += 1
        excess = self.wasted - _RECORDING - _RECORDING_SHARE * self.work - self.saved / 2
        if self.misses % 16 == 0 and excess > 0:
            owed = excess / _RECORDING_SHARE
            self.rest = 1 + int(owed * self.uses / max(self.work, OP))
            self.work, self.uses = self.work + owed, self.uses + self.rest
            self.unseen += owed
