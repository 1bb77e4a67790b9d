"""`einsum`, as a series of contractions of two arrays at a time."""

import itertools
import math
import re
import string
from typing import Any, NamedTuple

import numpy as np

from .. import reductions, shapes
from ..einsum import contract
from ..op import Array
from .registry import implements

LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class Term(NamedTuple):
    """An array, with a letter for each axis."""

    labels: str
    array: Array

    def ordered(self, labels: str) -> Array:
        """The array with its axes in this order, and with length 1 for a label that it lacks."""
        axes = tuple(self.labels.index(i) for i in labels if i in self.labels)
        array = (
            self.array if axes == tuple(sorted(axes)) else shapes.transpose(self.array, axes=axes)
        )
        if not 0 < len(axes) < len(labels):
            return array
        return array[tuple(slice(None) if i in self.labels else None for i in labels)]


@implements(np.einsum)
def einsum(subscripts: Any, *operands: Array, optimize: Any = True) -> Array:
    """Multiply arrays, and sum over each label that the result lacks.

    The order of the products is always chosen to keep them small, whatever `optimize` says.

    >>> xg.einsum("bij,bjk->bik", xg.ones(5, 2, 3), xg.ones(5, 3, 4)).shape
    (5, 2, 4)
    >>> xg.einsum("ii", xg.eye(3))
    tensor(3.)
    """
    if not isinstance(subscripts, str):
        subscripts, operands = _from_lists(subscripts, *operands)
    operands = tuple(np.array(x) if isinstance(x, list | tuple) else x for x in operands)
    labels, result = _parse(subscripts, [np.ndim(x) for x in operands])
    terms = [_diagonals(Term(*pair)) for pair in zip(labels, operands, strict=True)]
    sizes = _sizes(terms)
    terms = [_without_broadcast(term, sizes) for term in terms]

    def needed(*chosen: int) -> str:
        """The labels of the chosen terms that the result or another term has too."""
        others = result + "".join(t.labels for i, t in enumerate(terms) if i not in chosen)
        return "".join(dict.fromkeys(x for i in chosen for x in terms[i].labels if x in others))

    terms = [_summed(term, needed(i)) for i, term in enumerate(terms)]
    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        i, j = min(pairs, key=lambda pair: math.prod(sizes[x] for x in needed(*pair)))
        terms[i] = _product(terms[i], terms[j], needed(i, j) if len(terms) > 2 else result)
        del terms[j]
    out = terms[0].ordered(result)
    return np.copy(out) if out is operands[0] else out


def _from_lists(*args: Any) -> tuple[str, tuple[Array, ...]]:
    """Rewrite `einsum(a, [0, 1], b, [1], [0])` with letters."""

    def spell(axes: Any) -> str:
        return "".join("..." if i is ... else LETTERS[i] for i in axes)

    result = "->" + spell(args[-1]) if len(args) % 2 else ""
    return ",".join(map(spell, args[1::2])) + result, args[:-1:2]


def _parse(subscripts: str, ndims: list[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with spare letters in place of `...`."""
    left, arrow, result = subscripts.replace(" ", "").partition("->")
    inputs = left.split(",")
    if not all(_TERM.fullmatch(term) for term in (*inputs, result)):
        raise ValueError(f"{subscripts!r} is not of the form 'ij,jk->ik' or '...i,...i->...'")
    if len(inputs) != len(ndims):
        raise ValueError(f"{subscripts!r} is for {len(inputs)} operands, not {len(ndims)}")
    hidden = [n - len(term.replace("...", "")) for term, n in zip(inputs, ndims, strict=True)]
    for term, ndim, n in zip(inputs, ndims, hidden, strict=True):
        if n < 0 or (n > 0 and "..." not in term):
            raise ValueError(f"the labels {term!r} do not fit an operand with {ndim} axes")

    spare = "".join(x for x in LETTERS if x not in subscripts)[: max(hidden)]
    if not arrow:
        result = "..." + "".join(x for x in LETTERS if left.count(x) == 1)
    named = result.replace("...", "")
    if len(set(named)) < len(named) or not set(named) <= set(left):
        raise ValueError(f"each label of the result {result!r} must stand once, and in an operand")
    if spare and "..." not in result:
        raise ValueError(f"the result of {subscripts!r} needs '...' too")
    pairs = zip(inputs, hidden, strict=True)
    labels = [term.replace("...", spare[len(spare) - n :]) for term, n in pairs]
    return labels, result.replace("...", spare)


def _diagonals(term: Term) -> Term:
    """Merge the axes that share a label."""
    labels, array = term
    for label in term.labels:
        while labels.count(label) > 1:
            i, j = labels.index(label), labels.rindex(label)
            if array.shape[i] != array.shape[j]:
                raise ValueError(f"the axes labelled {label!r} differ in shape {term.array.shape}")
            array = np.diagonal(array, 0, i, j)
            labels = labels[:i] + labels[i + 1 : j] + labels[j + 1 :] + label
    return Term(labels, array)


def _sizes(terms: list[Term]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for labels, array in terms:
        for label, n in zip(labels, np.shape(array), strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = n
            elif n not in (1, sizes[label]):
                raise ValueError(f"the label {label!r} has both length {sizes[label]} and {n}")
    return sizes


def _without_broadcast(term: Term, sizes: dict[str, int]) -> Term:
    """Drop each axis of length 1 that stands for a longer one."""
    shape = np.shape(term.array)
    labels = "".join(x for x, n in zip(term.labels, shape, strict=True) if n == sizes[x])
    if labels == term.labels:
        return term
    return Term(labels, term.array.reshape([sizes[x] for x in labels]))


def _summed(term: Term, kept: str) -> Term:
    axes = tuple(i for i, x in enumerate(term.labels) if x not in kept)
    return Term(kept, reductions.sum(term.array, axis=axes)) if axes else term


def _product(a: Term, b: Term, labels: str) -> Term:
    if set(a.labels + b.labels) == set(labels):  # Nothing is summed, so broadcasting will do.
        return Term(labels, a.ordered(labels) * b.ordered(labels))
    return Term(labels, contract(a.array, b.array, labels=(a.labels, b.labels, labels)))
