"""The table of lowerings, and the dtype rules that they share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ops.op import ByOp
from ..ir.program import Program
from ..ir.values import Value, number_in


class Operand(NamedTuple):
    value: Value
    weak: bool  # a Python number, which takes the dtype of the arrays that it meets


class Unsupported(Exception):
    """This use of the op is left to NumPy."""


LOWERINGS = ByOp()
lowers = LOWERINGS.register


def convert(p: Program, x: Operand, dtype: Any) -> Value:
    number = number_in(x.value) if x.weak else None  # One that does not fit raises, as in NumPy.
    return p.cast(x.value, dtype) if number is None else p.full((), number, dtype)


def common(p: Program, xs: Sequence[Operand]) -> list[Value]:
    """The operands in the dtype that NumPy would give them together."""
    dtype = np.result_type(*[x.value.dtype.type(0).item() if x.weak else x.value.dtype for x in xs])
    return [convert(p, x, dtype) for x in xs]
