"""Marking one sheet as a teacher does: each step from the student's own earlier answers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..ops import Array
from .questions import Estimate, Known, Method, Question, boxes, solve


class Mark(NamedTuple):
    """A box is "right", "carried", "wrong" or "blank". `slip` says why it earns nothing."""

    column: str
    verdict: str
    slip: str = ""


def mark_sheet(
    givens: dict[str, Array], questions: list[Question], answers: Mapping[str, float], decimals: int
) -> Iterator[Mark]:
    """Mark each box. Among the answers, NaN is a blank and infinity is text that is no number."""
    unit = 10.0**-decimals
    true = solve(givens, questions, unit)
    # What each step starts from: on this sheet, and on one with no mistake.
    own, model, made_up = dict(true), dict(true), False
    for name, methods, asked in questions:
        followed = [method.estimate(own, unit) for method in methods if not method.slip]
        own[name], model[name] = followed[0], methods[0].estimate(model, unit)
        if not asked:
            continue
        columns = dict(boxes(name, true[name].value.shape))
        written = np.reshape([answers[x] for x in columns.values()], true[name].value.shape)
        follows = np.any([each.miss(written, unit) <= 1 for each in followed], axis=0)
        if made_up:  # A 0 or a 1 can make every later product 0, whose mark would cost no work.
            follows &= abs(written) > 3 * unit
        # Rounding adds up along the sheet, but excuses only what follows from the earlier boxes.
        right = model[name].miss(written, unit) <= 1
        right |= follows & (true[name].miss(written, unit) <= 1)
        blank = np.isnan(written)
        verdicts = np.select([right, follows, blank], ["right", "carried", "blank"], "wrong")
        slips = _slips(written, methods, own, unit) if "wrong" in verdicts else {}
        shorter = [x.value.round(n) for x in (own[name], true[name]) for n in range(1, decimals)]
        slips["few decimals"] = (written == shorter).any(axis=0) & (written != 0)
        for index, column in columns.items():
            verdict, slip = str(verdicts[index]), "blank" if blank[index] else ""
            if verdict == "wrong":
                slip = next((slip for slip in slips if slips[slip][index]), "unexplained")
            made_up |= slip == "unexplained" and abs(written - written.round())[index] < 3 * unit
            yield Mark(column, verdict, slip)
        # The student may have gone on with more decimals than they wrote down.
        filled, (value, error) = np.isfinite(written), own[name]
        own[name] = Estimate(np.where(filled, written, value), np.where(filled, unit / 2, error))
        model[name] = Estimate(true[name].value, unit / 2)


def _slips(written: Array, methods: list[Method], own: Known, unit: float) -> dict[str, Array]:
    """The entries that each slip accounts for. The slip that fits best comes first."""
    found = {"not a number": np.isinf(written)}
    misses = [(m.slip, m.estimate(own, unit).miss(written, unit)) for m in methods if m.slip]
    for slip, miss in sorted(misses, key=lambda pair: np.fmin(pair[1], 2).sum().round(1)):
        found[slip] = found.get(slip, False) | (miss <= 1)
    return found
