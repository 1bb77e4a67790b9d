"""The elementwise ops, on registers.

A call into the C library would handle one number at a time, so exp, log and tanh are written out
here as polynomials. Each is within 4 ulps of the true value.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .assembly import Register

# ln 2 in two parts. The first is short, so that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = -2.1219444005469058277e-4


def _polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.multiply_add(x, coefficient)
    return result


def _bits(x: Register) -> Register:
    return x.convert("bitcast", f"i{x.dtype.itemsize}")


def _clamp(x: Register, low: float, high: float) -> Register:
    x = (x < low).choose(low, x)  # NaN fails both tests, and so passes through.
    return (x > high).choose(high, x)


def _split_exp(x: Register, offset: Any = 0) -> tuple[Register, Register]:
    """2**(n + offset) and p, such that exp(x) = 2**n * (1 + p) and p is small."""
    info = np.finfo(x.dtype)
    # Adding this pushes the fraction off the end, and leaves the bits of the exponent of 2**n.
    shifter = offset + (1.5 * 2.0**info.nmant + info.maxexp - 1)
    shifted = x.multiply_add(1 / math.log(2), shifter)
    n = shifted - shifter
    r = n.multiply_add(-_LN2_LOW, n.multiply_add(-_LN2_HIGH, x))
    taylor = [1 / math.factorial(k) for k in range(2, 8 if info.bits == 32 else 14)]
    scale = (_bits(shifted) << info.nmant).convert("bitcast", x.dtype)
    return scale, (r * r).multiply_add(_polynomial(r, taylor), r)


def exp(x: Register) -> Register:
    info = np.finfo(x.dtype)
    vanishes = x < (info.minexp - info.nmant - 1) * math.log(2)  # Underflowing to 0 is slow.
    highest = (info.maxexp + 0.25) * math.log(2)
    x = vanishes.choose(0, (x > highest).choose(highest, x))
    # 2**n itself may be too large, or too small to be normal. So it is applied in two factors.
    negative = x < 0
    scale, p = _split_exp(x, negative.choose(x.like(64), -1))
    return vanishes.choose(0, p.multiply_add(scale, scale) * negative.choose(x.like(2.0**-64), 2))


def _expm1_near(x: Register) -> Register:
    scale, p = _split_exp(x)
    return scale.multiply_add(p, scale - 1)


def expm1(x: Register) -> Register:
    return (x > 40).choose(exp(x), _expm1_near(_clamp(x, -40, 40))).intrinsic("copysign", x)


def tanh(x: Register) -> Register:
    size = x.intrinsic("fabs")
    size = (size > 20).choose(20, size)
    grown = _expm1_near(size + size)
    return (grown / (grown + 2)).intrinsic("copysign", x)


def log(x: Register) -> Register:
    info = np.finfo(x.dtype)
    # x = 2**n * (1 + f), with 1 + f between the square roots of 1/2 and of 2.
    denormal = x < info.tiny
    bits = _bits(denormal.choose(x * 2.0**64, x))
    exponent = (bits - int(np.array(0.5**0.5, x.dtype).view(bits.dtype))) >> info.nmant
    f = (bits - (exponent << info.nmant)).convert("bitcast", x.dtype) - 1
    n = cast(cast(exponent, np.dtype(np.int32)), x.dtype)
    n = denormal.choose(n - 64, n)
    # log(1 + f) = 2 atanh(s) = 2s + 2s**3/3 + ..., and 2s = f - s*f.
    s = f / (f + 2)
    series = [2 / (2 * k + 1) for k in range(1, 5 if info.bits == 32 else 11)]
    small = (-s).multiply_add((-s * s).multiply_add(_polynomial(s * s, series), f), f)
    result = n.multiply_add(_LN2_HIGH, n.multiply_add(_LN2_LOW, small))
    result = (x > 0).choose(result, (x < 0).choose(x.like(math.nan), -math.inf))
    return (x < math.inf).choose(result, x)


def log1p(x: Register) -> Register:
    rounded = x + 1
    lost = (x - (rounded - 1)) / rounded
    return (log(rounded) + lost.equals(lost).choose(lost, 0)).intrinsic("copysign", x)


def cast(x: Register, dtype: np.dtype[Any]) -> Register:
    if x.dtype == dtype:
        return x
    old, new = x.dtype, dtype
    if new.kind == "b":
        return x.differs(0)
    if old.kind == "b":
        return x.choose(x.code.number(1, new, x.width), 0)
    if new.kind == "f":
        how = "fpext" if new.itemsize > old.itemsize else "fptrunc"
        return x.convert({"f": how, "i": "sitofp", "u": "uitofp"}[old.kind], new)
    if old.kind == "f":  # Out of range, the result is some number, as in NumPy.
        wide = np.dtype(
            new
            if new == np.uint64
            else np.int64
            if new.itemsize >= 4 and new != np.int32
            else np.int32
        )
        x = x.convert("fptoui" if wide.kind == "u" else "fptosi", wide)
        return cast(x.emit(f"freeze {x}"), new)
    if new.itemsize == old.itemsize:
        return Register(x.code, x.name, new, x.width)
    widen = "sext" if old.kind == "i" else "zext"
    return x.convert("trunc" if new.itemsize < old.itemsize else widen, new)


def _extreme(beats: Callable[[Register, Register], Register]) -> Callable[..., Register]:
    def extreme(x: Register, y: Register) -> Register:
        result = beats(y, x).choose(y, x)  # If either is NaN this is x.
        may_be_nan = y.dtype.kind == "f" and (y.name.startswith("%") or "ff8" in y.name)
        return y.differs(y).choose(y, result) if may_be_nan else result

    return extreme


def _abs(x: Register) -> Register:
    return x.intrinsic("fabs") if x.dtype.kind == "f" else (x < 0).choose(-x, x)


def _sign(x: Register) -> Register:
    return (x > 0).choose(1, (x < 0).choose(-1, x))


def _floor_divide(x: Register, y: Register) -> Register:
    """Of integers, by a positive constant."""
    quotient = x / y
    return (quotient * y > x).choose(quotient - 1, quotient)


def _remainder(x: Register, y: Register) -> Register:
    """By a positive constant."""
    rest = x.binary(y, "frem", "srem", "urem")
    return _abs((rest < 0).choose(rest + y, rest))  # never -0.0


def _intrinsic(name: str) -> Callable[..., Register]:
    return lambda x, *others: x.intrinsic(name, *others)


FUNCTIONS: dict[str, Callable[..., Register]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "right_shift": operator.rshift,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": Register.equals,
    "not_equal": Register.differs,
    "where": Register.choose,
    "maximum": _extreme(operator.gt),
    "minimum": _extreme(operator.lt),
    "multiply_add": Register.multiply_add,
    "abs": _abs,
    "sign": _sign,
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "isnan": lambda x: x.differs(x),
    "isinf": lambda x: _abs(x).equals(math.inf),
    "isfinite": lambda x: _abs(x) < math.inf,
    "power": _intrinsic("pow"),
    **{name: _intrinsic(name) for name in ("sqrt", "floor", "ceil", "rint", "sin", "cos")},
    **{function.__name__: function for function in (exp, expm1, tanh, log, log1p)},
}
