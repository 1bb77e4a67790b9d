"""In which order a network that learns online meets the rows."""

import numpy as np

from ..core import Generator
from ..ops import Array


def orders(passes: int, rows: int, random: Generator | None) -> Array:
    """The row numbers of each pass: shuffled anew by `random`, or in turn without it."""
    if random is None:
        return np.broadcast_to(np.arange(rows), (passes, rows))
    return random.permutations(passes, rows)


def passes_at_once(rows: int) -> int:
    """Enough for compiled code to get going, and few enough that their orders take little room."""
    return max(2**18 // rows, 1)
