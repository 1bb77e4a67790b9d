"""The formulas that the adaptive optimizers share.

Each writes into the arrays that it has just made, and into no others. That spares NumPy most of its
allocations, and a traced array reads `a += b` as `a = a + b`.
"""

from typing import Any

import numpy as np

from ..core import Tensor
from ..ops import Array


def follow(average: Tensor, value: Array, decay: Array) -> Array:
    """Set `average` to `decay * average + (1 - decay) * value`, and return its array."""
    old = average.array
    new = value - old
    new *= 1 - decay
    new += old
    average.array = new
    return new


def over_root(top: Array, square: Array, eps: Array) -> Array:
    """`top / (sqrt(square) + eps)`, as a new array."""
    root = np.sqrt(square)
    root += eps
    return top / root


def descend(w: Array, rate: Array, direction: Array) -> Array:
    """`w - rate * direction`, where `direction` is a new array that may be overwritten."""
    direction *= -rate
    direction += w
    return direction


def flush_denormals(moments: list[Tensor], step: Any) -> None:
    """At every 16th step, set the tiniest entries to 0. Many processors are very slow with them."""
    if type(step) is float and step % 16:
        return
    due = step / 16 == np.floor(step / 16)
    for moment in moments:
        x = moment.array
        moment.array = np.where((abs(x) < float(np.finfo(x.dtype).tiny)) & due, 0, x)
