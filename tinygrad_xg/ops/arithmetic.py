"""Arithmetic, and the ops that choose between values."""

import math

import numpy as np

from .op import Array, Op

add = Op(
    "add",
    np.add,
    [lambda grad, out, x, y: grad, lambda grad, out, x, y: grad],
    "#1 + #2",
    ["1", "1"],
    promotes=True,
)

subtract = Op(
    "subtract",
    np.subtract,
    [lambda grad, out, x, y: grad, lambda grad, out, x, y: -grad],
    "#1 - #2",
    ["1", "-1"],
    promotes=True,
)

multiply = Op(
    "multiply",
    np.multiply,
    [lambda grad, out, x, y: grad * y, lambda grad, out, x, y: grad * x],
    r"#1 \cdot #2",
    ["#2", "#1"],
    promotes=True,
)

divide = Op(
    "divide",
    np.divide,
    [lambda grad, out, x, y: grad / y, lambda grad, out, x, y: -grad * out / y],
    r"\frac{#1}{#2}",
    [r"\frac{1}{#2}", r"-\frac{#0}{#2}"],
    promotes=True,
)

remainder = Op(
    "remainder",
    np.remainder,
    [lambda grad, out, x, y: grad, lambda grad, out, x, y: -grad * (x // y)],
    r"#1 \bmod #2",
    ["1", r"-\lfloor #1 / #2 \rfloor"],
    promotes=True,
)

negative = Op("negative", np.negative, [lambda grad, out, x: -grad], "-#1", ["-1"])

square = Op("square", np.square, [lambda grad, out, x: grad * 2 * x], "{#1}^2", [r"2 \cdot #1"])


def _power(x: Array, y: Array) -> Array:
    """Unlike `np.power`, ** has short cuts for squares and roots. Here is one for 3 and 4."""
    if type(y) in (int, float) and y in (3, 4) and np.asarray(x).dtype.kind == "f":
        return x * x * x if y == 3 else (x * x) ** 2
    return x**y


def _power_base(grad: Array, out: Array, x: Array, y: Array) -> Array:
    # x**0 is flat at 0 too, where the formula would give 0 * 0**-1.
    if isinstance(y, int | float):
        return grad * 0 if y == 0 else grad * y * (x if y == 2 else power(x, y - 1))
    return grad * y * x ** np.where((x == 0) & (y == 0), 1, y - 1)


def _power_exponent(grad: Array, out: Array, x: Array, y: Array) -> Array:
    # 0**y is flat, where the formula would give 0 * log(0).
    if isinstance(x, int | float) and x > 0:
        return grad * out * math.log(x)
    return grad * out * np.log(np.where(x == 0, 1, x))


power: Op = Op(
    "power",
    _power,
    [_power_base, _power_exponent],
    "{#1}^{#2}",
    [r"#2 \cdot {#1}^{#2 - 1}", r"#0 \cdot \ln #1"],
    promotes=True,
)

absolute = Op(
    "abs",
    np.absolute,
    [lambda grad, out, x: grad * np.sign(x)],
    r"\left|#1\right|",
    [r"\operatorname{sign}(#1)"],
)


def _where(condition: Array, x: Array, y: Array) -> Array:
    """`np.where` branches at each entry, and is ten times slower if the processor guesses badly."""
    large = getattr(condition, "size", 0) >= 2048 and condition.dtype == bool
    if not large or {type(x), type(y)} - {np.ndarray, int, float}:
        return np.where(condition, x, y)
    dtype = np.result_type(x, y)
    if dtype.char not in "fd":
        return np.where(condition, x, y)
    # On the bits, read as integers, this formula is exact even for infinities and NaN.
    x, y = (np.asarray(side, dtype).view(f"i{dtype.itemsize}") for side in (x, y))
    return (np.subtract(x, y) * condition + y if y.ndim or y else x * condition).view(dtype)


where: Op = Op(
    "where",
    _where,
    [
        None,
        lambda grad, out, condition, x, y: where(condition, grad, 0),
        lambda grad, out, condition, x, y: where(condition, 0, grad),
    ],
    r"\operatorname{where}(#1, #2, #3)",
    ["0", "[#1]", r"[\neg #1]"],
    promotes=True,
)


def _if_wins(grad: Array, wins: Array, ties: Array) -> Array:
    return where(wins, grad, where(ties, grad / 2, 0))


maximum = Op(
    "maximum",
    np.maximum,
    [
        lambda grad, out, x, y: _if_wins(grad, x > y, x == y),
        lambda grad, out, x, y: _if_wins(grad, y > x, x == y),
    ],
    r"\max(#1, #2)",
    ["[#1 > #2]", "[#2 > #1]"],
    promotes=True,
)

minimum = Op(
    "minimum",
    np.minimum,
    [
        lambda grad, out, x, y: _if_wins(grad, x < y, x == y),
        lambda grad, out, x, y: _if_wins(grad, y < x, x == y),
    ],
    r"\min(#1, #2)",
    ["[#1 < #2]", "[#2 < #1]"],
    promotes=True,
)

clip = Op(
    "clip",
    lambda x, low, high: np.minimum(np.maximum(x, low), high),
    [
        lambda grad, out, x, low, high: where((low <= x) & (x <= high), grad, 0),
        lambda grad, out, x, low, high: where((x < low) & (low <= high), grad, 0),
        lambda grad, out, x, low, high: where((x > high) | (low > high), grad, 0),
    ],
    r"\min(\max(#1, #2), #3)",
    [r"[#2 \le #1 \le #3]", "[#1 < #2]", "[#1 > #3]"],
    promotes=True,
)

#: The backward pass casts each gradient to its input's dtype.
astype = Op(
    "astype", lambda x, dtype: x.astype(dtype), [lambda grad, out, x, dtype: grad], "#1", ["1"]
)
