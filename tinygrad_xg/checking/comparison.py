"""Deciding, line by line, whether a claimed slope is right, wrong or at a kink.

One centred difference settles most lines. The rest get a ladder of steps, each of which gives an
interval that must hold the true slope: short steps are limited by rounding, long ones by curvature.
"""

from dataclasses import dataclass

import numpy as np

from ..ops import Array
from .differences import FIRST, SAFETY, Lines, Site, choose_lines

#: A slope is *clear* if its doubt is below this share of it.
CLEAR = 1e-3


@dataclass
class Comparison:
    """Claimed and measured slopes. Each array has an entry for each line."""

    lines: Lines
    claimed: Array
    measured: Array
    #: How far the true slope may be from the measured one.
    doubt: Array
    #: The rung of the ladder at which it was measured.
    rungs: Array
    wrong: Array
    #: The first step crossed a kink.
    kink: Array
    #: So did every shorter step, which leaves the line untested.
    stuck: Array

    @property
    def blurred(self) -> bool:
        """Whether rounding hides every slope, so that agreement says little."""
        return not (self.doubt < CLEAR * np.abs(self.measured)).any()

    def errors(self, rtol: float) -> Array:
        """The relative error of each line. A gap that rounding accounts for is at most `rtol`."""
        scale = np.maximum(np.abs(self.claimed), np.abs(self.measured))
        scale = np.where(self.wrong, scale, scale + self.doubt / rtol)
        return np.abs(self.claimed - self.measured) / np.where(scale, scale, 1)

    def worst(self, rtol: float) -> int:
        """The line to show: a wrong one before a kink, and an entry before a direction."""
        is_entry = np.arange(len(self.lines)) < len(self.lines.entries)
        # Among wrong entries, the largest gap says more than the largest ratio.
        badness = np.where(self.wrong, np.abs(self.claimed - self.measured), self.errors(rtol))
        return int(np.lexsort([badness, is_entry, self.kink, self.wrong])[-1])


def compare(
    site: Site, gradient: Array, count: int, rtol: float, rng: np.random.Generator
) -> Comparison:
    """Test a gradient on every entry, or on `count` entries and along two directions."""
    if gradient.shape != site.x.shape:  # All of it is wrong, but the hints need the slopes.
        gradient = np.full(site.x.shape, np.nan)
    noise = site.noise(gradient, rng)
    lines = choose_lines(site, gradient, count, rng)
    found = _compare(lines, gradient, noise, rtol)
    if found.wrong.any() and not found.wrong[: len(lines.entries)].any():
        entry = _bisect(site, lines.directions[found.wrong[-1].astype(int)], gradient, noise, rtol)
        lines = Lines(site, np.union1d(lines.entries, entry), lines.directions)
        found = _compare(lines, gradient, noise, rtol)
        if found.stuck.any() and not found.wrong[: len(lines.entries)].any():
            found.stuck |= found.wrong  # The direction crosses kinks whose bends happen to cancel.
            found.kink |= found.wrong
            found.wrong[:] = False
    return found


def _bisect(site: Site, direction: Array, gradient: Array, noise: float, rtol: float) -> Array:
    """Follow a wrong direction, half by half, down to a wrong entry that the sample missed."""
    suspects = np.flatnonzero(direction)
    while len(suspects) > 1:
        half, rest = np.array_split(suspects, 2)
        part = np.zeros((1, len(direction)))
        part[0, half] = direction[half]
        wrong = _compare(Lines(site, half[:0], part), gradient, noise, rtol).wrong[0]
        suspects = half if wrong else rest
    return suspects


def _compare(lines: Lines, gradient: Array, noise: float, rtol: float) -> Comparison:
    claimed, steps = lines.along(gradient), lines.steps
    left, right = sides = np.full((2, *steps.shape), np.nan)

    def measure(rungs: Array, which: Array) -> None:
        rungs, which = (grid.ravel() for grid in np.meshgrid(rungs, np.flatnonzero(which)))
        sides[:, rungs, which] = lines.slopes(rungs, which)

    measure([FIRST], np.ones(len(lines)))
    measured, doubt = (left[FIRST] + right[FIRST]) / 2, noise / steps[FIRST]
    scale = np.abs(measured)
    plain = np.abs(right[FIRST] - left[FIRST]) <= CLEAR * scale + 2 * doubt
    plain &= noise < CLEAR * np.max(scale * steps[FIRST], initial=0, where=plain)
    agrees = np.abs(claimed - measured) <= rtol * scale + doubt

    # A wrong slope needs no ladder either, if a second step gives the same clear answer.
    measure([FIRST + 1], ~(plain & agrees))
    spread = np.abs((left[FIRST + 1] + right[FIRST + 1]) / 2 - measured)
    spread += np.abs(right[FIRST] - left[FIRST]) + doubt
    # Along a direction, many kinks may all but cancel. Unlike a curve's, their bend stays.
    bends = np.abs(right - left)
    smooth = bends[FIRST + 1] <= bends[FIRST] / 2 + 2 * noise / steps[FIRST + 1]
    wrong = plain & smooth & (spread < CLEAR * scale)
    wrong &= ~(np.abs(claimed - measured) <= rtol * scale + 100 * spread)
    doubt = np.where(wrong, spread, doubt)

    hard = ~(plain & agrees) & ~wrong
    kink, stuck = np.zeros((2, len(lines)), bool)
    rungs = np.full(len(lines), FIRST)
    if hard.any():
        measure(np.delete(np.arange(len(steps)), [FIRST, FIRST + 1]), hard)
        ladder = _Ladder(steps[:, hard], left[:, hard], right[:, hard])
        ladder.allow_for(noise, claimed[hard], lines.site)
        kink[hard], stuck[hard] = ladder.kinks()
        rungs[hard], measured[hard], doubt[hard] = ladder.best(claimed[hard], rtol, stuck[hard])
        allowed = rtol * np.abs(measured) + doubt
        wrong |= hard & ~stuck & ~(np.abs(claimed - measured) <= allowed)
    # A direction moves so many units that it often passes a kink, which shorter steps then avoid.
    kink[len(lines.entries) :] = stuck[len(lines.entries) :]
    return Comparison(lines, claimed, measured, doubt, rungs, wrong, kink & ~wrong, stuck)


class _Ladder:
    """One-sided slopes, with a row for each step from long to short and a column for each line."""

    def __init__(self, steps: Array, left: Array, right: Array) -> None:
        self.steps, self.left, self.right = steps, left, right
        self.centred = (left + right) / 2
        self.bend = np.abs(right - left)
        drift = np.abs(np.diff(self.centred, axis=0))
        #: The error that is not rounding. The slope lies between the left and the right one, except
        #: at an inflection, and there the next step gives another answer.
        self.rough = self.bend / 2 + 2 * np.vstack([drift, drift[-1:]])

    def allow_for(self, noise: float, claimed: Array, site: Site) -> None:
        """Set the rounding error of each slope."""
        # An output that should have moved, and has not at all, may have been through a sum such as
        # log(1 + 1e-20). That rounds like 1, however small the result.
        frozen = (self.left == 0) & (self.right == 0) & (np.abs(claimed) * self.steps > noise)
        floor = SAFETY * site.eps * np.abs(site.upstream).max() * frozen.any(axis=0)
        self.rounding = np.maximum(noise, floor) / self.steps

    def kinks(self) -> tuple[Array, Array]:
        """Which lines have a kink within the first step, and which within every step.

        On a smooth curve, the bend shrinks in proportion to the step. At a kink it stays, and near
        one it vanishes as soon as the step is too short to reach.
        """
        shorter = slice(FIRST + 1, None)
        rough, bend, rounding, steps = self.rough, self.bend, self.rounding, self.steps
        slope = np.fmax(np.abs(self.left[FIRST - 2]), np.abs(self.right[FIRST - 2]))
        seen = rough[FIRST] > np.fmax(1e-4 * slope, 100 * rounding[FIRST])
        peak = np.fmax.accumulate(rough[FIRST:-1])
        stays = ~(rough[shorter] + rounding[shorter] < 0.3 * peak).any(axis=0)
        curvature = (bend[shorter] + rounding[shorter]) / steps[shorter]
        vanishes = (30 * curvature < bend[FIRST] / steps[FIRST]).any(axis=0)
        at_edge = np.isnan(rough).all(axis=0)  # One side is outside the function's domain.
        stuck = at_edge | (seen & stays)
        return stuck | (seen & vanishes), stuck

    def best(self, claimed: Array, rtol: float, stuck: Array) -> tuple[Array, Array, Array]:
        """The most trustworthy rung, with its slope and the doubt in that."""
        doubt = np.nan_to_num(self.rough + self.rounding, nan=np.inf, posinf=np.inf)
        # A long step can jump over a feature and look precise, so it must agree with all shorter
        # ones. (This is Lepski's way to choose a bandwidth.)
        low = np.fmax.accumulate((self.centred - doubt)[::-1])[::-1]
        high = np.fmin.accumulate((self.centred + doubt)[::-1])[::-1]
        rungs = np.where(low <= high, doubt, np.inf).argmin(axis=0)
        lines = np.arange(len(claimed))
        gap = np.abs(self.centred - claimed)
        # Agreement to many digits, on any rung, is no accident. Nor is agreement on a long step
        # that the short ones are far from: they see the flat treads of a staircase, made by
        # rounding that the measurement of noise has missed.
        agrees = (gap < rtol * np.abs(claimed)) | (
            (gap <= doubt) & (100 * doubt < gap[rungs, lines])
        )
        rungs = np.where(agrees.any(axis=0), np.where(agrees, gap, np.inf).argmin(axis=0), rungs)
        rungs = np.where(stuck, FIRST, rungs)
        doubt = np.where(agrees, gap + rtol * np.abs(claimed), doubt)
        return rungs, self.centred[rungs, lines], doubt[rungs, lines]
