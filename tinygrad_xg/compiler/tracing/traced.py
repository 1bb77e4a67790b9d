"""The traced array: it has a shape and a dtype but no values, and writes down what is done to it.

It sits underneath Tensor, as its array. So the backward pass and the optimizer run as they always
do, and all that the compiler ever sees is NumPy operations.
"""

from typing import Any, NoReturn, Self

import numpy as np

from ...ops import Array, Op, arithmetic, discrete
from ...ops.array_tracer import VIEWS, ArrayTracer
from ...ops.op import Level
from ...ops.operands import copies, is_number
from ..errors import CompileError
from ..ir.program import Program
from ..ir.values import Call, Input, Value
from .fallback import leave_to_numpy
from .lowering import LOWERINGS, Operand, Unsupported


class Traced(ArrayTracer):
    """A value of a program."""

    __slots__ = ("program", "value")
    _level = Level.TRACED

    def __init__(self, program: Program, value: Value, weak: bool = False) -> None:
        self.program, self.value, self.weak = program, value, weak
        self.shared = isinstance(value, Input)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value.dtype

    def call(self, function: Any, shape: tuple[int, ...], *others: Any) -> Traced:
        """What `function(self, *others, out=...)` will write, when it is called on real arrays."""
        p = self.program
        args = [x.value if isinstance(x, Traced) else p.constant(x) for x in (self, *others)]
        return Traced(p, p.add(Call, shape, self.dtype, args, function))

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        if op is discrete.as_number:
            number = self.program.cast(self.reshape(()).value, np.dtype(self.number_type))
            return Traced(self.program, number, weak=True)
        if op in LOWERINGS:
            try:
                value = LOWERINGS[op](self.program, *map(self._operand, inputs), **settings)
            except Unsupported:
                return self._unlisted(op.forward, inputs, settings)
            weak = op is not arithmetic.astype and not value.shape and all(map(is_number, inputs))
            result = Traced(self.program, value, weak)
            if op in VIEWS:
                self.shared = result.shared = True
            return result
        return self._look_inside(op, inputs, settings)

    def _look_inside(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        """Trace an op's forward function. What cannot be traced is called as it stands."""
        inside = self.program.inside
        if op not in inside:  # np.sort, say, leads straight back to the op that called it.
            inside.append(op)
            try:
                return op.forward(*copies(inputs), **settings)  # It may write, and then fail.
            except CompileError, AttributeError, TypeError, ValueError:
                pass
            finally:
                inside.pop()
        return self._unlisted(op.forward, inputs, settings)

    def _operand(self, x: Array) -> Operand:
        if isinstance(x, Traced):
            return Operand(x.value, x.weak)
        if type(x) in (bool, int, float):
            wide = np.uint64 if type(x) is int and x >= 2**63 else type(x)
            return Operand(self.program.full((), x, wide), True)
        return Operand(self.program.constant(np.asarray(x)), False)

    def _unlisted(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return leave_to_numpy(self, function, args, kwargs)

    def _wrap(self, array: Array) -> Traced:
        return Traced(self.program, self._operand(array).value)

    def copy(self) -> Traced:
        copy = Traced(self.program, self.value)
        copy.shared = False
        return copy

    def _become(self, new: Self) -> Self:
        if self.shared:
            raise CompileError("it writes into an argument, or into an array that has views")
        self.value = self.program.broadcast(self.program.cast(new.value, self.dtype), self.shape)
        return self

    def _has_no_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise CompileError("what it does depends on the values")

    __bool__ = __int__ = __float__ = __index__ = __array__ = item = tolist = _has_no_value

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"
