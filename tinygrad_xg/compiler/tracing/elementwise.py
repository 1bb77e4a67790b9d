"""Lowering the elementwise ops."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ops import activations, arithmetic, discrete, elementary
from ..ir.program import Program
from ..ir.values import Value, number_in
from .lowering import LOWERINGS, Operand, Unsupported, common, convert, lowers


def _resolve(p: Program, ufunc: np.ufunc, xs: Sequence[Operand]) -> tuple[list[Value], Any]:
    """The operands in the dtypes that a ufunc computes with, and the dtype of its result."""
    python = {"f": float, "i": int, "u": int}
    kinds = [python.get(x.value.dtype.kind) if x.weak else None for x in xs]
    given = [kind or x.value.dtype for kind, x in zip(kinds, xs, strict=True)]
    if all(x.weak for x in xs):
        given = [x.value.dtype for x in xs]
    *dtypes, out = ufunc.resolve_dtypes((*given, None))
    if out.kind == "b" and int in kinds and dtypes[0].kind in "iu" and dtypes[0].itemsize < 8:
        dtypes = [np.dtype(np.int64)] * len(xs)  # uint8 labels can be compared with -100.
    if len(set(dtypes)) > 1 or (out.kind == "b" and int in kinds and dtypes[0] == np.uint64):
        raise Unsupported
    return [convert(p, x, dtype) for x, dtype in zip(xs, dtypes, strict=True)], out


def _ufunc(op: Any, p: Program, *xs: Operand) -> Value:
    args, dtype = _resolve(p, op.forward, xs)
    name, kind = op.name, args[0].dtype.kind
    if kind == "b":
        either = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}
        name = either.get(name, name)
    if kind != "f" and name in ("floor", "ceil"):
        return args[0]
    if kind != "f" and name in ("isnan", "isinf", "isfinite"):
        return p.full(args[0].shape, name == "isfinite", bool)
    if name in ("floor_divide", "remainder") and not (number_in(args[1]) or 0) > 0:
        raise Unsupported  # A division by 0 would stop the processor.
    if name == "floor_divide" and kind == "f":
        raise Unsupported
    if name == "right_shift" and number_in(args[1]) not in range(8 * dtype.itemsize):
        raise Unsupported
    if name == "square":
        return p.map("multiply", dtype, args[0], args[0])
    if name == "multiply":
        return _multiply(p, *args)
    if name == "divide" and abs(math.frexp(number_in(args[1]) or 0)[0]) == 0.5:
        inverse = 1 / number_in(args[1])  # exact, for a power of two
        if 1e-30 < abs(inverse) < 1e30:
            return _multiply(p, args[0], p.full(args[1].shape, inverse, dtype))
    return p.map(name, dtype, *args)


def _multiply(p: Program, x: Value, y: Value) -> Value:
    for factor, other in ((x, y), (y, x)):
        if number_in(factor) == 1:  # A backward pass starts from 1.
            return p.broadcast(other, np.broadcast_shapes(x.shape, y.shape))
    return p.map("multiply", x.dtype, x, y)


for _op in (
    *(arithmetic.add, arithmetic.subtract, arithmetic.multiply, arithmetic.divide),
    *(arithmetic.negative, arithmetic.square, arithmetic.absolute),
    *(arithmetic.maximum, arithmetic.minimum, activations.tanh),
    *(elementary.exp, elementary.expm1, elementary.log, elementary.log1p, elementary.sqrt),
    *(elementary.sin, elementary.cos, discrete.sign, discrete.floor, discrete.ceil, discrete.rint),
    *(discrete.equal, discrete.not_equal, discrete.less, discrete.less_equal),
    *(discrete.greater, discrete.greater_equal, discrete.isnan, discrete.isinf, discrete.isfinite),
    *(discrete.bitwise_and, discrete.bitwise_or, discrete.bitwise_xor, discrete.invert),
    *(discrete.right_shift, discrete.floor_divide, arithmetic.remainder),
):
    LOWERINGS[_op] = functools.partial(_ufunc, _op)


@lowers(arithmetic.power)
def _power(p: Program, base: Operand, exponent: Operand) -> Value:
    (x, y), dtype = _resolve(p, np.power, (base, exponent))
    n = number_in(y)
    x = p.broadcast(x, np.broadcast_shapes(x.shape, y.shape))
    if n in range(9):
        times = functools.partial(p.map, "multiply", dtype)
        if n == 4:  # as the op itself does it
            x, n = times(x, x), 2
        return functools.reduce(times, [x] * int(n)) if n else p.full(x.shape, 1, dtype)
    if dtype.kind != "f":
        raise Unsupported
    if n in (0.5, -0.5, -1, -2):
        x = p.map("sqrt", dtype, x) if n % 1 else p.map("multiply", dtype, x, x) if n == -2 else x
        return x if n > 0 else p.map("divide", dtype, p.full((), 1, dtype), x)
    return p.map("power", dtype, x, y)


@lowers(arithmetic.where)
def _where(p: Program, condition: Operand, *choices: Operand) -> Value:
    x, y = common(p, choices)
    return p.map("where", x.dtype, p.cast(condition.value, bool), x, y)


@lowers(arithmetic.astype)
def _astype(p: Program, x: Operand, dtype: Any) -> Value:
    return p.cast(x.value, dtype)


@lowers(discrete.require)
def _require(p: Program, ok: Operand, values: Operand, **wording: Any) -> Value:
    p.check(ok.value)  # If it fails, the step is run again eagerly, and that raises.
    return ok.value
