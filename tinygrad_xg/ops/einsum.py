"""Sums of products of two arrays, in Einstein's notation."""

import functools
import math

import numpy as np

from .layout import aligned, by_stride, overlaps
from .op import Array, Op

#: The bytes of overlapping windows that are copied out at a time.
PIECE = 4_000_000


def _in_memory(x: Array, labels: str) -> list[str]:
    """The labels of `x`, the outermost first."""
    return [labels[axis] for axis in by_stride(x)]


def _matrices(
    x: Array, labels: str, stack: list[str], rows: list[str], columns: list[str]
) -> Array:
    """`x` as a stack of matrices. Any copy that this takes keeps the innermost axis innermost."""
    flipped = bool(labels) and _in_memory(x, labels)[-1] in rows
    groups = [[i] if i in labels else [] for i in stack]
    groups += (columns, rows) if flipped else (rows, columns)
    sizes = dict(zip(labels, x.shape, strict=True))
    x = x.transpose([labels.index(label) for group in groups for label in group])
    x = x.reshape([math.prod(sizes[label] for label in group) for group in groups])
    return x.mT if flipped else x


def _last_run(x: Array, labels: str, group: list[str]) -> list[str]:
    """The innermost labels of a group whose axes can be merged into one without a copy."""
    axes = [labels.index(label) for label in group]
    for k in range(len(axes) - 1, 0, -1):
        outer, inner = axes[k - 1], axes[k]
        if x.shape[outer] > 1 and x.strides[outer] != x.strides[inner] * x.shape[inner]:
            return group[k:]
    return group


def _in_pieces(a: Array, b: Array, labels: tuple[str, str, str], label: str) -> Array:
    """Contract a stretch of one axis at a time, so that no copy of `a` grows with the batch."""
    length = a.shape[labels[0].index(label)]
    step = max(length * PIECE // a.nbytes, 1)

    def piece(start: int) -> Array:
        cut = {label: slice(start, start + step)}
        keys = [tuple(cut.get(i, slice(None)) for i in side) for side in labels]
        return _contract(a[keys[0]], b[keys[1]], labels=labels)

    pieces = map(piece, range(0, length, step))
    if label in labels[2]:
        return np.concatenate(list(pieces), labels[2].index(label))
    return functools.reduce(np.add, pieces)


def _contract(a: Array, b: Array, *, labels: tuple[str, str, str]) -> Array:
    """One call of matmul, arranged to follow the memory of the larger input."""
    left, right, result = labels
    a, b = np.asarray(a), np.asarray(b)
    if a.size < b.size:
        a, b, left, right = b, a, right, left
    order = _in_memory(a, left)
    batch = [i for i in order if i in right and i in result]
    rows = [i for i in order if i not in right]
    inner = [i for i in order if i not in result]
    columns = [i for i in _in_memory(b, right) if i not in left]
    sizes = dict(zip(left + right, a.shape + b.shape, strict=True))

    if batch and all(sizes[i] == 1 for i in inner):  # matmul is slow on a stack of outer products.
        return np.einsum(f"{left},{right}->{result}", a, b)
    # If `a` holds large enough matrices as it lies, a product for each is quicker than a copy.
    runs = _last_run(a, left, rows), _last_run(a, left, inner)
    height, depth, width = (math.prod(sizes[i] for i in group) for group in (*runs, columns))
    summed: list[str] = []  # the stack's labels that are added up after the products
    if min(height, depth) >= 8 and height * depth >= 512 and (runs[1] == inner or width <= depth):
        summed = [i for i in inner if i not in runs[1]]
        batch = [i for i in rows if i not in runs[0]] + batch
        rows, inner = runs
    elif a.nbytes > 2 * PIECE and overlaps(a):
        label = next(i for i in (rows, inner, batch) if order[-1] in i)[0]
        if sizes[label] > 1:
            return _in_pieces(a, b, (left, right, result), label)

    a = _matrices(a, left, summed + batch, rows, inner)
    b = _matrices(b, right, summed + batch, inner, columns)
    if rows and order[-1] == rows[-1]:  # What is innermost in `a` stays so in the result.
        product, order = b.mT @ a.mT, batch + columns + rows
    else:
        product, order = a @ b, batch + rows + columns
    if summed:
        product = product.sum(tuple(range(len(summed))), product.dtype)
    return product.reshape([sizes[i] for i in order]).transpose([order.index(i) for i in result])


#: `contract(a, b, labels=("ij", "jk", "ik"))` is `einsum("ij,jk->ik", a, b)`. Each label stands in
#: at least two of the three strings, once in each, and has one length. So a rule need only let the
#: gradient and one input change places.
contract: Op = Op(
    "contract",
    _contract,
    [
        lambda grad, out, a, b, labels: contract(aligned(grad, out), b, labels=labels[::-1]),
        lambda grad, out, a, b, labels: contract(a, grad, labels=(labels[0], labels[2], labels[1])),
    ],
    r"\sum #1 \cdot #2",
    [r"\sum #g \cdot #2", r"\sum #1 \cdot #g"],
    promotes=True,
)
