"""Slopes by finite differences, and how far each can be trusted.

The *upstream* gradient weighs a function's outputs into one number. A *line* through the input is
one entry, or a random direction. Along each line, the slope of that number is measured.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..ops import Array

EPS = float(np.finfo(np.float64).eps)
#: The rung of the ladder of steps that is tried first. Four are longer, and seven shorter.
FIRST = 4
#: A bound on rounding is this many times its typical size.
SAFETY = 8


def length(x: Array) -> float:
    """The root of the sum of squares of the finite entries: how independent errors add up."""
    x = np.abs(x[np.isfinite(x)])
    top = float(x.max(initial=0))
    return top and top * float(np.linalg.norm(x / top))


def random_upstream(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Weights of both signs, clear of 0 and of ±1, where a wrong rule can look right."""
    return np.asarray(rng.uniform(1.25, 2.75, shape) * rng.choice([-1, 1], shape))


def sizes_of(x: Array) -> Array:
    """What counts as a large move for each entry. One near 0 goes by its neighbours."""
    sizes = np.where(np.isfinite(x), np.abs(x), 0).ravel()
    return np.maximum(sizes, np.clip(sizes.mean(), 0.01, 1))


@dataclass
class Site:
    """A function of one array, around the point `x`."""

    x: Array
    out: Array
    upstream: Array
    #: From a stack of inputs to a row of outputs for each, which is NaN outside the domain.
    evaluate: Callable[[Array], Array]
    #: The precision of the coarsest float on the way.
    eps: float = EPS
    #: The size of the values that are rounded on the way, if it is known.
    magnitude: float = 0.0
    #: The largest array on the way, which decides how many points are evaluated together.
    width: int = 0

    @property
    def batch(self) -> int:
        return max(1, 2**18 // max(self.x.size, self.out.size, self.width))

    @cached_property
    def sizes(self) -> Array:
        return sizes_of(self.x)

    def changes(self, stack: Array) -> Array:
        """How each output moves. One that is infinite at `x`, as under a mask, counts for 0."""
        out = self.out.ravel()
        return np.where(np.isfinite(out), self.evaluate(stack) - out, 0)

    def rises(self, stack: Array) -> Array:
        """How the weighted sum moves. Subtracting first lets unmoved outputs cancel exactly."""
        return self.changes(stack) @ self.upstream.ravel()

    def noise(self, gradient: Array, rng: np.random.Generator) -> float:
        """A bound on the rounding error of a rise: the larger of an estimate and a measurement."""
        size = length(self.upstream * self.out)
        estimate = self.eps * max(size, self.magnitude, length(gradient * self.x))
        # These steps are just long enough to show a cast to float32 inside the function.
        measured = self._scatter(self.eps**0.45, rng)
        if measured > max(1e-5 * size, 1000 * estimate):  # It may be shape, as in sin(1e9).
            measured = self._scatter(self.eps**0.8, rng) or measured
        return SAFETY * max(estimate, measured)

    def _scatter(self, step: float, rng: np.random.Generator) -> float:
        """Over eight very short steps, fifth differences leave nothing but rounding."""
        stride = np.where(np.isfinite(self.x), step * self.x * rng.uniform(-1, 1, self.x.shape), 0)
        groups = np.array_split(np.arange(1, 9), math.ceil(8 / self.batch))
        rises = np.concatenate([self.rises(self.x + np.multiply.outer(k, stride)) for k in groups])
        # There are 3 differences, and the squares of the coefficients in each add up to 252.
        return length(np.diff(rises, 5)) / math.sqrt(3 * 252)


@dataclass
class Lines:
    """Some entries of a site's input, by flat index, and then some directions, one to a row."""

    site: Site
    entries: Array
    directions: Array = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.entries) + len(self.directions)

    def along(self, gradient: Array) -> Array:
        """The slope that a gradient claims for each line."""
        flat = gradient.ravel()
        return np.append(flat[self.entries], [d @ np.where(d, flat, 0) for d in self.directions])

    @cached_property
    def steps(self) -> Array:
        """For each line a ladder of steps, from a tenth of its size down to the last few digits."""
        site, ones = self.site, np.ones(len(self.directions))
        sizes = np.append(site.sizes[self.entries], ones)
        values = np.append(np.abs(site.x.ravel()[self.entries]), ones)
        # A centred difference errs by h**2 from curvature and by eps / h from rounding.
        first = site.eps ** (1 / 3) * sizes
        longer = np.geomspace(sizes / 10, first, FIRST, endpoint=False)
        shorter = np.outer([1, 1e-1, 1e-2, 1e-3, 1e-4], first)
        # The last three go by the value itself where that is tiny, as log(1e-20) needs.
        shortest = np.minimum(
            np.outer([1e-10, 1e-11, 1e-12], sizes),
            np.outer([1e-4, 1e-6, 1e-8], np.where(values > 1e-290, values, 1)),
        )
        steps = np.vstack([longer, shorter, shortest])
        return (values + steps) - values  # Rounded so that x + h is exact.

    def moved(self, which: Array, steps: Array) -> Array:
        """A stack of copies of the input, each moved along one line."""
        x, count = self.site.x, len(self.entries)
        stack = np.repeat(x.reshape(1, -1), len(which), axis=0)
        rows = np.flatnonzero(which < count)
        stack[rows, self.entries[which[rows]]] += steps[rows]
        for row in np.flatnonzero(which >= count):
            stack[row] += steps[row] * self.directions[which[row] - count]
        return stack.reshape(len(which), *x.shape)

    def slopes(self, rungs: Array, which: Array) -> Array:
        """The slopes to the left and to the right, for each pair of a rung and a line."""
        steps = self.steps[rungs, which]
        steps, which, n = np.append(-steps, steps), np.tile(which, 2), self.site.batch
        rises = np.empty(len(steps))
        for i in range(0, len(steps), n):
            rises[i : i + n] = self.site.rises(self.moved(which[i : i + n], steps[i : i + n]))
        return np.where(np.isfinite(rises), rises / steps, np.nan).reshape(2, -1)

    def jacobian(self) -> Array:
        """For each entry, a row with the slope of every output."""
        count, rows = len(self.entries), []
        for which in np.array_split(np.arange(count), math.ceil(count / self.site.batch)):
            steps = self.steps[FIRST, which]
            ahead, behind = (self.site.changes(self.moved(which, s * steps)) for s in (1, -1))
            rows.append((ahead - behind) / (2 * steps[:, None]))
        return np.vstack(rows)


def choose_lines(site: Site, gradient: Array, count: int, rng: np.random.Generator) -> Lines:
    """Every finite entry, or `count` of them and two directions, which move all the others too."""
    finite = np.isfinite(site.x).ravel()
    entries = np.flatnonzero(finite)
    if len(entries) <= count:
        return Lines(site, entries)
    # The steepest entries keep the sample from being all zeros where a gradient is sparse.
    steepness = np.nan_to_num(np.abs(gradient.ravel()[entries]), nan=np.inf)
    rank = rng.random(len(entries))
    rank[np.argpartition(steepness, -max(count // 4, 1))[-max(count // 4, 1) :]] = -1
    chosen = np.sort(entries[np.argpartition(rank, count)[:count]])
    return Lines(site, chosen, rng.uniform(-1, 1, (2, site.x.size)) * (site.sizes * finite))
