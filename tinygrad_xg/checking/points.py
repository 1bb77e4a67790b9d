"""Other points to check at, where the given one could hide a fault."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..ops import Array
from .differences import random_upstream
from .subjects import Run, Subject


def is_special(x: Array) -> bool:
    """Whether round or repeated values could make a wrong formula right, as 2 + 2 is 2 * 2."""
    sizes = np.abs(x[np.isfinite(x)]).ravel()[:10_000]
    return bool(sizes.size) and (
        np.mean(sizes % 0.5 == 0) > 0.25 or len(np.unique(sizes)) < 0.9 * sizes.size
    )


def off_kink(values: Sequence[Array], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Points with each value moved by about 0.1%."""
    sizes = [5e-4 * np.where(x, np.abs(x), 0.01) for x in values]
    return _sides(values, [size * random_upstream(size.shape, rng) for size in sizes])


def nearby(values: Sequence[Array], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Points with each value about 10% nearer to 0, which keeps a probability one, and no 0."""
    shrunk = [x * rng.uniform(0.8, 0.98, x.shape) for x in values]
    return _sides(shrunk, [(x == 0) * random_upstream(x.shape, rng) / 20 for x in values])


def afresh(values: Sequence[Array], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Random points, small enough that no unit saturates."""
    zeros = [np.where(np.isfinite(x), 0, x) for x in values]
    sizes = [0.7 / max(x.shape, default=1) ** 0.25 for x in values]
    return _sides(
        zeros, [rng.normal(0, size, x.shape) for x, size in zip(values, sizes, strict=True)]
    )


def _sides(values: Sequence[Array], moves: Sequence[Array]) -> Iterator[list[Array]]:
    """A move and its opposite and then, since both may leave the domain, all up and all down."""
    for side in np.positive, np.negative, np.abs, lambda move: -np.abs(move):
        pairs = zip(values, moves, strict=True)
        yield [np.asarray(x + np.where(np.isfinite(x), side(move), 0)) for x, move in pairs]


def runs(
    subject: Subject, points: Iterator[list[Array]], rng: np.random.Generator
) -> Iterator[Run]:
    """Runs on the first two sides or, if the function exists on neither, on one of the others."""
    found = False
    for attempt, values in enumerate(points):
        if attempt >= 2 and found:
            return
        try:
            run = subject.run(values, rng)
        except ValueError, ArithmeticError, AssertionError, LookupError:
            continue
        if not any(np.isnan(out).any() for out in run.outputs):
            found = True
            yield run
