"""Whether compiling pays. The amount of work decides and never the clock, so results repeat."""

from collections.abc import Sequence

from .program import Value

#: Compile what would save more seconds than this. A small program takes three times as long to
#: compile, but only once in a process, and most work is done several times.
WORTHWHILE = 0.015
#: Rough seconds: for an op in Python, an entry of an array in NumPy, a multiplication in BLAS.
OP, ENTRY, PRODUCT = 4e-6, 4e-10, 1e-11
#: What each traced value adds to `WORTHWHILE`.
_VALUE = 7e-5


def pays_off(values: Sequence[Value], steps: int, programs: int) -> bool:
    """Whether to compile this many programs like one with these values, for this many steps."""
    products = {x.args[0] for x in values if x.kind == "reduce" and x.args[0].how == "multiply"}
    work = [x for x in values if x.kind in ("map", "reduce", "piece")]
    saved = sum(OP + x.size * (PRODUCT if x in products else ENTRY) for x in work)
    return steps * saved > WORTHWHILE + _VALUE * len(values) * programs
