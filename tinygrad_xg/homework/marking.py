"""Marking one sheet as a teacher does: each step from the student's own earlier answers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..ops import Array
from .questions import Estimate, Known, Method, Question, boxes, solve


class Mark(NamedTuple):
    """The `verdict` on a box is "right", "carried", "wrong" or "blank". A wrong one has a slip."""

    column: str
    verdict: str
    slip: str = ""


def mark_sheet(
    givens: dict[str, Array], questions: list[Question], answers: Mapping[str, float], decimals: int
) -> Iterator[Mark]:
    """Mark each box. Among the answers, NaN is a blank and infinity is text that is no number."""
    unit = 10.0**-decimals
    true = solve(givens, questions, unit)
    own, lost = dict(true), False
    for name, methods, asked in questions:
        followed = [method.estimate(own, unit) for method in methods if not method.slip]
        own[name] = followed[0]
        if not asked:
            continue
        columns = dict(boxes(name, true[name].value.shape))
        written = np.reshape([answers[x] for x in columns.values()], true[name].value.shape)
        right = _misses(written, true[name]) <= 1
        carried = np.any([_misses(written, each) <= 1 for each in followed], axis=0)
        if lost:  # A made-up 0 would make every later product 0, and earn its mark for nothing.
            carried &= written != 0
        settled = right | carried | np.isnan(written)
        slips = {} if settled.all() else _slips(written, methods, own, decimals)
        for index, column in columns.items():
            if settled[index]:
                yield Mark(
                    column, "right" if right[index] else "carried" if carried[index] else "blank"
                )
            else:
                slip = next((slip for slip in slips if slips[slip][index]), "unexplained")
                lost |= slip == "unexplained"
                yield Mark(column, "wrong", slip)
        # The student may have gone on with more decimals than they wrote down.
        filled, (value, error) = np.isfinite(written), own[name]
        own[name] = Estimate(np.where(filled, written, value), np.where(filled, unit / 2, error))


def _misses(written: Array, estimate: Estimate) -> Array:
    """By how many times the error each answer misses. It is NaN where there is no telling."""
    error = np.where(np.isfinite(estimate.error), estimate.error, np.nan)
    return np.abs(written - estimate.value) / error


def _slips(written: Array, methods: list[Method], own: Known, decimals: int) -> dict[str, Array]:
    """The entries that each slip accounts for. The slip that fits best comes first."""
    misses = [
        (method.slip, _misses(written, method.estimate(own, 10.0**-decimals)))
        for method in methods
        if method.slip
    ]
    misses.sort(key=lambda pair: np.fmin(pair[1], 2).sum().round(1))
    found = {"not a number": np.isinf(written)}
    for slip, miss in misses:
        found[slip] = found.get(slip, False) | (miss <= 1)
    shorter = [methods[0].value(own).round(fewer) for fewer in range(1, decimals)]
    return found | {
        "few decimals": (written != 0) & np.any([written == x for x in shorter], axis=0)
    }
