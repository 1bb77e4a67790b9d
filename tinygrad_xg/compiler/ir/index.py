"""Affine indices: how views, loads and stores say which entry they mean."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

type Shape = tuple[int, ...]


class Affine(NamedTuple):
    """`offset + sum(step * variable)`.

    Variables 0, 1, ... count along axes. Variables -1, -2, ... are indices computed at run time.
    """

    offset: int = 0
    terms: tuple[tuple[int, int], ...] = ()  # (variable, step), sorted

    def __str__(self) -> str:
        names = [("ijklmnopqrstuvw"[v % 15] if v >= 0 else f"at{~v}", s) for v, s in self.terms]
        parts = [name if step == 1 else f"{step}*{name}" for name, step in names]
        return "+".join(parts + [str(self.offset)] * (self.offset != 0 or not parts))


#: An entry of an array: one affine function for each of its axes.
type Index = tuple[Affine, ...]
ZERO = Affine()


def affine(offset: int, terms: Iterable[tuple[int, int]]) -> Affine:
    """An `Affine` in its one canonical form, so that equal indices compare equal."""
    steps: dict[int, int] = {}
    for variable, step in terms:
        steps[variable] = steps.get(variable, 0) + step
    return Affine(offset, tuple(sorted(term for term in steps.items() if term[1])))


def counter(variable: int, length: int = 2) -> Affine:
    """Just this variable. Along an axis of length 1 it can only be 0."""
    return Affine(0, ((variable, 1),)) if length != 1 else ZERO


def identity(shape: Shape) -> Index:
    return tuple(counter(axis, n) for axis, n in enumerate(shape))


def substitute(index: Index, values: Sequence[Affine]) -> Index:
    """`index` with `values[i]` in the place of each axis variable i."""
    return tuple(_substitute(part, values) for part in index)


def _substitute(part: Affine, values: Sequence[Affine]) -> Affine:
    offset, terms = part
    if not offset and len(terms) == 1 and terms[0][1] == 1 and terms[0][0] >= 0:
        return values[terms[0][0]]
    result = []
    for variable, step in terms:
        value = values[variable] if variable >= 0 else counter(variable)
        offset += step * value.offset
        result += [(v, step * s) for v, s in value.terms]
    return affine(offset, result)


def variables(index: Index) -> set[int]:
    return {variable for part in index for variable, _ in part.terms}


def flatten(index: Index, strides: Sequence[int]) -> Affine:
    """The position in memory of an entry, given the array's strides."""
    return _substitute(Affine(0, tuple(enumerate(strides))), index)
