"""Drawing a student's numbers, again and again until no slip can hide in the rounding."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from .questions import Exercise, solve

TRIALS, TRIES = 30, 500


def draw_for(
    ids: Iterable[str], draw: Callable[[np.random.Generator], Exercise], decimals: int, seed: int
) -> Iterator[Exercise]:
    """An exercise for each id. It depends on the seed and that id alone, unless two clash."""
    # Some slips make no difference in some problems, so first find how many can.
    trials = np.random.default_rng(seed)
    most = max(len(_gaps(draw(trials))) for _ in range(TRIALS))
    taken = set()
    for id in ids:
        rng = np.random.default_rng([seed, *id.encode()])
        for exercise in (draw(rng) for _ in range(TRIES)):
            numbers = repr([x.tolist() for x in exercise.givens.values()])
            if numbers not in taken and _shows_slips(exercise, most, 10.0**-decimals):
                break
        else:
            raise ValueError(
                f"none of {TRIES} draws gave student {id!r} numbers of their own at which the "
                f"answers are finite and the slips show at {decimals} decimals. Raise `decimals`, "
                "or choose other ranges or a larger learning rate"
            )
        taken.add(numbers)
        yield exercise


def _gaps(exercise: Exercise) -> list[tuple[str, np.ndarray]]:
    """How far each slip lands from the right answer and from each other slip, if not on it."""
    known, gaps = solve(exercise.givens, exercise.questions), []
    for name, methods, _ in exercise.questions:
        results = [(method.slip, method.value(known)) for method in methods]
        for (slip, a), (other, b) in itertools.combinations(results, 2):
            if slip != other and (gap := np.nan_to_num(np.abs(a - b))).max() > 1e-12:
                gaps.append((name, gap))
    return gaps


def _shows_slips(exercise: Exercise, most: int, unit: float) -> bool:
    gaps = _gaps(exercise)
    if len(gaps) < most or any(gap.max() < 3 * unit for _, gap in gaps):  # the quick tests first
        return False
    known = solve(exercise.givens, exercise.questions, unit)
    # At a kink or a pole, rounding could excuse any answer.
    steady = all(np.all(error < 50 * unit * np.maximum(1, abs(x))) for x, error in known.values())
    # A student who slips rounds too, so the error counts twice.
    return steady and all((gap > 2 * known[name].error + unit).any() for name, gap in gaps)
