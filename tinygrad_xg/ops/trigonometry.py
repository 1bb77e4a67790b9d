"""The circular and hyperbolic functions beyond sin, cos and tanh, and their inverses."""

import numpy as np

from .op import Array, Op

tan = Op("tan", np.tan, [lambda grad, y, x: grad * (1 + y * y)], r"\tan #1", ["1 + {#0}^2"])

sinh = Op("sinh", np.sinh, [lambda grad, y, x: grad * np.cosh(x)], r"\sinh #1", [r"\cosh #1"])

cosh = Op("cosh", np.cosh, [lambda grad, y, x: grad * np.sinh(x)], r"\cosh #1", [r"\sinh #1"])

# The rules write (1 - x)(1 + x), because 1 - x² loses its digits as x nears 1.

arcsin = Op(
    "arcsin",
    np.arcsin,
    [lambda grad, y, x: grad / np.sqrt((1 - x) * (1 + x))],
    r"\arcsin #1",
    [r"\frac{1}{\sqrt{1 - {#1}^2}}"],
)

arccos = Op(
    "arccos",
    np.arccos,
    [lambda grad, y, x: -grad / np.sqrt((1 - x) * (1 + x))],
    r"\arccos #1",
    [r"-\frac{1}{\sqrt{1 - {#1}^2}}"],
)

arctan = Op(
    "arctan",
    np.arctan,
    [lambda grad, y, x: grad / (1 + x * x)],
    r"\arctan #1",
    [r"\frac{1}{1 + {#1}^2}"],
)

arcsinh = Op(
    "arcsinh",
    np.arcsinh,
    [lambda grad, y, x: grad / np.hypot(x, 1)],
    r"\operatorname{arcsinh} #1",
    [r"\frac{1}{\sqrt{{#1}^2 + 1}}"],
)

arccosh = Op(
    "arccosh",
    np.arccosh,
    [lambda grad, y, x: grad / (np.sqrt(x - 1) * np.sqrt(x + 1))],
    r"\operatorname{arccosh} #1",
    [r"\frac{1}{\sqrt{{#1}^2 - 1}}"],
)

arctanh = Op(
    "arctanh",
    np.arctanh,
    [lambda grad, y, x: grad / ((1 - x) * (1 + x))],
    r"\operatorname{arctanh} #1",
    [r"\frac{1}{1 - {#1}^2}"],
)


def _over(side: Array, radius: Array) -> Array:
    """`side / radius`, and 0 at the origin."""
    return side / np.where(radius == 0, 1, radius)


hypot = Op(
    "hypot",
    np.hypot,
    [lambda grad, r, x, y: grad * _over(x, r), lambda grad, r, x, y: grad * _over(y, r)],
    r"\sqrt{{#1}^2 + {#2}^2}",
    [r"\frac{#1}{#0}", r"\frac{#2}{#0}"],
    promotes=True,
)

arctan2 = Op(
    "arctan2",
    np.arctan2,
    [
        lambda grad, out, y, x: grad * _over(x, x * x + y * y),
        lambda grad, out, y, x: -grad * _over(y, x * x + y * y),
    ],
    r"\operatorname{arctan2}(#1, #2)",
    [r"\frac{#2}{{#1}^2 + {#2}^2}", r"-\frac{#1}{{#1}^2 + {#2}^2}"],
    promotes=True,
)
