"""Naming the likely mistake. Each guess predicts numbers, and is offered only if they are right."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..ops import Array
from ..ops.reductions import sum_to
from .comparison import Comparison
from .differences import Lines, Site

#: The words that open each kind of hint.
SIGN = "The sign is flipped"
FACTOR = "A constant factor is off"
TRANSPOSE = "A transpose is missing or extra"
UPSTREAM = "The upstream gradient is ignored"
SUM = "A sum over a broadcast axis is missing"
OVERWRITE = "A term overwrites the others"
DIAGONAL = "Only the diagonal of the Jacobian is there"
SMALL = "The gap is small"
AT_OUTPUT = "The derivative is taken at the output instead of the input"
AT_INPUT = "The input stands where the output belongs"

BATCH = "the batch size"


@dataclass
class Evidence:
    """A wrong gradient, and the truth about some entries of an array of this shape."""

    claimed: Array
    shape: tuple[int, ...]
    entries: Array
    truth: Array
    doubt: Array = 0.0
    rtol: float = 1e-4

    @classmethod
    def of(cls, comparison: Comparison, claimed: Array) -> Evidence:
        lines = comparison.lines
        keep = np.flatnonzero(~(comparison.kink | comparison.stuck)[: len(lines.entries)])
        truth, doubt = comparison.measured[keep], comparison.doubt[keep]
        return cls(np.asarray(claimed), lines.site.x.shape, lines.entries[keep], truth, doubt)

    def at_entries(self, gradient: Array) -> Array:
        return np.ravel(gradient)[self.entries]

    def same(self, a: Array, b: Array) -> Array:
        """Entry by entry, whether two gradients agree."""
        scale = np.abs(b) + np.abs(b).max(initial=0) / 1000
        return np.isfinite(b) & (np.abs(a - b) <= self.rtol * scale + self.doubt)

    def mended_by(self, gradient: Array) -> bool:
        """Whether this whole array is the right gradient."""
        fits = np.shape(gradient) == self.shape and np.any(np.abs(self.truth) > self.doubt)
        return bool(fits and self.same(self.at_entries(gradient), self.truth).all())

    def explained_by(self, predicted: Array) -> bool:
        """Whether a mistake that would give these entries accounts for the claim."""
        claimed = self.at_entries(self.claimed)
        return bool(claimed.any() and self.same(predicted, claimed).all())


def lengths(arrays: Sequence[Array]) -> dict[int, str]:
    """The numbers that a mean over these arrays might divide by, and what each one is."""
    shapes = [np.shape(x) for x in arrays if np.ndim(x)]
    sizes = {math.prod(shape): "the number of entries" for shape in shapes}
    sizes |= {n: "the length of an axis" for shape in shapes for n in shape}
    if rows := [shape[0] for shape in shapes if len(shape) > 1]:
        sizes[statistics.mode(rows)] = BATCH  # It is what most matrices have first.
    return sizes


def first_hint(evidence: Evidence, sizes: dict[int, str], *further: Iterator[str]) -> str:
    """The simplest account of the evidence, or ""."""
    if evidence.claimed.shape != evidence.shape:
        return _about_shape(evidence)
    if not len(evidence.entries):
        return ""
    guesses = (_about_values(evidence, sizes), *further, _about_any_factor(evidence))
    close = evidence.mended_by(evidence.claimed)  # Then so is many a wrong guess.
    return next((hint for hints in guesses if not close for hint in hints), _about_gap(evidence))


def _about_gap(e: Evidence) -> str:
    gaps = np.abs(e.at_entries(e.claimed) - e.truth)
    gap = gaps.max() / np.abs(e.truth).max()
    if not (gap < 1e-3 and (gaps > e.doubt).any()):
        return ""
    return (
        f"{SMALL}: about {gap:.0e} of the largest slope. A guard such as the 1e-7 in "
        "log(p + 1e-7) does that if the gradient leaves it out, and so does a rounded constant."
    )


def _about_shape(e: Evidence) -> str:
    claimed, shapes = e.claimed, f"The shape is {e.claimed.shape} and should be {e.shape}."
    if claimed.squeeze().shape == tuple(n for n in e.shape if n != 1):
        right = e.mended_by(claimed.reshape(e.shape))
        return f"{shapes} The values are right: reshape them." if right else shapes
    if claimed.ndim >= 2 and (e.mended_by(claimed.mT) or e.mended_by(claimed.T)):
        return f"{TRANSPOSE}. {shapes} Its transpose is right."
    for axis in range(claimed.ndim):
        if any(e.mended_by(claimed.sum(axis, keepdims=keep)) for keep in (False, True)):
            return f"{SUM}. {shapes} Its sum over axis {axis} is right."
    aligned = zip(e.shape[::-1], claimed.shape[::-1], strict=False)
    broadcast = claimed.ndim >= len(e.shape) and all(n in (1, m) for n, m in aligned)
    if broadcast and e.mended_by(sum_to(claimed, e.shape)):
        return f"{SUM}. {shapes} Summed down to that shape, it is right."
    return shapes


def _about_values(e: Evidence, sizes: dict[int, str]) -> Iterator[str]:
    if not e.claimed.any():
        yield "The gradient is 0 everywhere, but the function is not flat."
    if e.mended_by(-e.claimed):
        yield f"{SIGN}: the negative of this gradient is right."
    if e.claimed.ndim >= 2 and (e.mended_by(e.claimed.mT) or e.mended_by(e.claimed.T)):
        yield f"{TRANSPOSE}: the transpose of this gradient is right."
    if e.claimed.ndim == 2 and e.mended_by(e.claimed.reshape(e.shape[::-1]).T):
        yield f"{TRANSPOSE}: a reshape stands where a transpose is needed."
    for n in dict.fromkeys([2, *sizes]):
        large = small = " Look at the 2 from a square, and any 1/2 in front of it." * (n == 2)
        if n in sizes and (n > 2 or sizes[n] == BATCH):
            large += f" {n} is {sizes[n]}: is a mean missing its 1/{n}?"
            small += f" {n} is {sizes[n]}: is there a mean where a sum belongs?"
        for sign, flipped in (1, ""), (-1, " The sign is flipped too."):
            if n > 1 and e.mended_by(sign * e.claimed / n):
                yield f"{FACTOR}: the gradient is {n} times too large.{flipped}{large}"
            if n > 1 and e.mended_by(sign * e.claimed * n):
                yield f"{FACTOR}: the gradient is 1/{n} of the right one.{flipped}{small}"


def _about_any_factor(e: Evidence) -> Iterator[str]:
    """Any one number is some multiple of the truth, so this takes two that differ."""
    clear = np.abs(e.truth[np.abs(e.truth) > 1000 * e.doubt])
    if len(clear) and clear.max() > 1.01 * clear.min():
        steepest = np.abs(e.truth).argmax()
        factor = e.at_entries(e.claimed)[steepest] / e.truth[steepest]
        if factor and e.mended_by(e.claimed / factor) and (clear > clear.max() / 1000).sum() > 1:
            yield f"{FACTOR}: the gradient is {factor:.5g} times the right one."


def about_terms(e: Evidence, site: Site) -> Iterator[str]:
    """Mistakes in the chain rule's sum, which has a term for each output of the site."""
    if len(e.entries) > 64:  # The Jacobian has a row of outputs for each entry.
        right = e.same(e.at_entries(e.claimed), e.truth)
        keep = np.append(np.flatnonzero(~right)[:48], np.flatnonzero(right)[:16])
        doubt = np.broadcast_to(e.doubt, e.truth.shape)[keep]
        e = replace(e, entries=e.entries[keep], truth=e.truth[keep], doubt=doubt)
    slopes, upstream = Lines(site, e.entries).jacobian(), site.upstream.ravel()
    if site.out.size > 1 and e.explained_by(slopes.sum(axis=1)):
        yield f"{UPSTREAM}: this is the local derivative alone. The chain rule multiplies the two."
    if site.out.shape == e.shape:
        at_output = replace(site, x=site.out.astype(np.float64))
        if e.explained_by(Lines(at_output, e.entries).jacobian() @ upstream):
            yield f"{AT_OUTPUT}: this is f'(f(x)), where f'(x) is needed."

    terms = slopes * upstream
    by_output = terms.reshape(-1, *site.out.shape)
    for axis, n in enumerate(site.out.shape):
        slices = np.moveaxis(by_output, axis + 1, 1).reshape(len(terms), n, -1).sum(axis=2)
        if np.count_nonzero(slices, axis=1).max() > 1:  # There is a sum along this axis.
            if e.explained_by(slices[:, 0]):
                yield f"{SUM}: of the {n} terms along axis {axis}, only the first is there."
            if e.explained_by(slices[:, -1]):
                yield (
                    f"{OVERWRITE}: of the {n} terms along axis {axis}, only the last is there. "
                    "Write += for =, or sum over that axis."
                )
    rows, used = np.arange(len(terms)), np.abs(terms) > 1e-9 * np.abs(terms).max()
    first, last = used.argmax(axis=1), -1 - used[:, ::-1].argmax(axis=1)
    overwritten = (
        f"{OVERWRITE}: an entry that is used several times has the gradient of one use. Write "
        "+= for =. With an index that repeats, even += keeps one use: call np.add.at."
    )
    if e.explained_by(terms[rows, last]):
        yield overwritten
    if site.out.shape == e.shape and e.explained_by(terms[rows, e.entries]):
        yield f"{DIAGONAL}: each input also moves other outputs, and their terms are missing."
    if e.explained_by(terms[rows, first]):  # as a loop that runs backward leaves it
        yield overwritten


def about_upstream(rule: Callable[[Array], Array], upstream: Array) -> str:
    """A right rule is linear in the upstream gradient, which takes no measurement to test."""
    once, scaled = rule(upstream), rule(-2 * upstream)  # Doubling rounds nothing.
    if np.any(once) and np.isfinite(once).all() and np.isfinite(scaled).all():
        if np.array_equal(once, scaled):
            return f"{UPSTREAM}: the result is the same whatever it is. Multiply by it."
        if np.abs(scaled + 2 * once).max() > 1e-4 * np.abs(once).max() > 1e-200:
            return "The rule is not linear in the upstream gradient. Each term must hold it once."
    return ""
