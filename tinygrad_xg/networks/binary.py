"""What the networks of on-or-off units share: reading their inputs, and listing their states."""

from typing import Any

import numpy as np

from ..estimator import require_number
from ..ops import Array

#: Exact sums run over the states of at most this many units.
MOST_UNITS = 20


def as_bits(X: Array, binarize: float | None) -> Array:
    """`X` as floats that are 0 or 1. With a threshold, whatever lies above it is 1."""
    if binarize is not None:
        require_number("binarize", binarize, -np.inf)
        return (binarize < X).astype(float)
    if (other := (X != 0) & (X != 1)).any():
        row, column = np.argwhere(other)[0]
        raise ValueError(
            f"this network takes 0 and 1 only, but X[{row}, {column}] is {X[row, column]}. "
            "Give a threshold, such as binarize=0.5."
        )
    return X.astype(float, copy=False)


def low_and_span(bounds: Any, columns: int) -> tuple[Array, Array]:
    """From `(low, high)`, each a number or one for each column."""
    try:
        low, high = (np.broadcast_to(np.asarray(end, float), columns) for end in bounds)
    except TypeError, ValueError:
        raise ValueError(f"bounds must be (low, high), such as (0, 255), not {bounds!r}") from None
    if not (np.isfinite(low) & np.isfinite(high) & (low < high)).all():
        raise ValueError(f"bounds must be finite, with low below high, not {bounds!r}")
    return low.copy(), high - low


def all_states(units: int) -> Array:
    """Every state of some units, a row each, in the order of counting in binary.

    >>> all_states(2).tolist()
    [[0, 0], [0, 1], [1, 0], [1, 1]]
    """
    if units > MOST_UNITS:
        raise ValueError(
            f"an exact answer would sum over the 2**{units} states of {units} units, and the limit "
            f"is {MOST_UNITS} units. Use a smaller network, or estimate it from samples."
        )
    return np.indices((2,) * units, np.int8).reshape(units, 2**units).T
