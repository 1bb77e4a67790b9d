"""How far to go along a direction: algorithms 3.5 and 3.6 of Nocedal and Wright (2006).

The safeguards and their constants are PyTorch's, so that the two take the same steps.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..ops import Array

DECREASE, FLATNESS = 1e-4, 0.9


class Point(NamedTuple):
    """What is known at `t` times the direction. `slope` is the derivative of the loss by `t`."""

    t: float
    loss: float
    slope: float
    grad: Array


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, t: float, tries: int, resolution: float
) -> Point:
    """A point where the loss has fallen enough, and has flattened out enough.

    `t` is the first guess. After `tries` more, or when the place is known to within `resolution`,
    the answer is the best point so far, which may be `start`.
    """

    def falls(point: Point) -> bool:  # False for NaN, so a step that overflows is taken back.
        return point.loss <= start.loss + DECREASE * point.t * start.slope

    def is_flat(point: Point) -> bool:
        return abs(point.slope) <= -FLATNESS * start.slope

    # Stride outwards, until a minimum lies between the last two points.
    last, point, used = start, probe(t), 0
    while used < tries and falls(point) and (used <= 1 or point.loss < last.loss):
        if is_flat(point):
            return point
        if point.slope >= 0:
            break
        t = _cubic_minimum(last, point, point.t + 0.01 * (point.t - last.t), 10 * point.t)
        last, point, used = point, probe(t), used + 1
    if used >= tries:
        return point if point.loss < start.loss else start

    # Close in on it, keeping the lower end in `best`.
    best, other = (point, last) if point.loss < last.loss else (last, point)
    crept = False
    for _ in range(tries - used):
        left, right = sorted((best.t, other.t))
        if right - left <= resolution:
            break
        t, margin = _cubic_minimum(best, other, left, right), 0.1 * (right - left)
        # A guess near an end hardly narrows the interval. Allow that once, but not twice running.
        near_end = min(t - left, right - t) < margin
        crept = near_end and not crept and left < t < right
        point = probe(t if crept else min(max(t, left + margin), right - margin))
        if not falls(point) or point.loss >= best.loss:
            other = point
        elif is_flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.t - best.t) >= 0 else other
    return best


def _cubic_minimum(a: Point, b: Point, low: float, high: float) -> float:
    """Where, from `low` to `high`, the cubic with the losses and slopes of `a` and `b` is least."""
    a, b = (a, b) if a.t <= b.t else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.t - b.t)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        t = b.t - (b.t - a.t) * ((b.slope + root - bend) / (b.slope - a.slope + 2 * root))
    except ValueError, ZeroDivisionError:  # This cubic has no minimum.
        t = math.nan
    return (low + high) / 2 if math.isnan(t) else min(max(t, low), high)
