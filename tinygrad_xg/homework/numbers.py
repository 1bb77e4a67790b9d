"""Drawing a student's numbers, again and again until no slip can hide in the rounding."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np

from ..ops import Array
from .questions import Exercise, Known, solve

TRIALS, TRIES = 30, 500


def draw_for(
    ids: Iterable[str], draw: Callable[[np.random.Generator], Exercise], decimals: int, seed: int
) -> Iterator[Exercise]:
    """An exercise for each id. It depends on the seed and that id alone, unless two clash."""

    def draws(count: int, id: str = "") -> Iterator[Exercise]:
        rng = np.random.default_rng([seed, *id.encode()])
        for _ in range(count):
            with suppress(np.linalg.LinAlgError):
                yield draw(rng)

    # Some slips change nothing in some problems, so first see how many do in a good draw.
    unit, taken = 10.0**-decimals, set()
    counts = [len(_gaps(each, unit)) for each in draws(TRIALS) if _steady(each, unit)]
    enough = min(sorted(counts)[-3:], default=0)
    for id in ids:
        for exercise in draws(TRIES, id):
            numbers = repr([x.tolist() for x in exercise.givens.values()])
            if numbers not in taken and _shows_slips(exercise, enough, unit):
                break
        else:
            raise ValueError(
                f"in {TRIES} draws, student {id!r} got no numbers of their own that give finite "
                f"answers and show every slip at {decimals} decimals. Raise `decimals`, or choose "
                "a larger learning rate or other inputs"
            )
        taken.add(numbers)
        yield exercise


def _gaps(exercise: Exercise, unit: float) -> list[tuple[str, Array]]:
    """How far each slip lands from the right answer and from each other slip, if not on it."""
    known, gaps = solve(exercise.givens, exercise.questions), []
    for name, methods, _ in exercise.questions:
        results = [(method.slip, method.value(known)) for method in methods]
        for (slip, a), (other, b) in itertools.combinations(results, 2):
            if slip != other and ((gap := np.abs(a - b)) > unit / 100).any():
                gaps.append((name, gap))
    return gaps


def _steady(exercise: Exercise, unit: float) -> Known | None:
    """The solution, if all of it is steady."""
    known = solve(exercise.givens, exercise.questions, unit)
    return known if all(x.value.size and x.steady(unit).all() for x in known.values()) else None


def _shows_slips(exercise: Exercise, enough: int, unit: float) -> bool:
    gaps = _gaps(exercise, unit)
    if len(gaps) < enough or not (known := _steady(exercise, unit)):
        return False
    # A student who slips rounds too, so the error counts twice.
    return all((gap > 2 * known[name].error + unit).any() for name, gap in gaps)
