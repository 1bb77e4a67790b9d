"""Code matrices, and the distances that decode them.

A code has a row for each class and a column for each binary classifier. The classifier learns to
tell the classes at +1 from those at -1, and never sees those at 0.
"""

import math
from typing import Any

import numpy as np

from ..ops import Array

_SYMBOLS = {"+": 1, "-": -1, "0": 0}
#: Each column of a generated code is the best of this many random ones.
_CANDIDATES = 64


def hamming(code: Any, outputs: Any) -> Array:
    """In how many places each row of a code disagrees with the outputs' signs. A 0 counts one half.

    >>> xg.multiclass.hamming(["++0", "+--"], [1, -1, -1])
    array([1.5, 0. ])
    """
    code, outputs = _paired(code, outputs)
    return (code.shape[1] - np.sign(outputs) @ code.T) / 2


def squared_euclidean(code: Any, outputs: Any) -> Array:
    """The square of the distance from each row of a code to the outputs.

    >>> xg.multiclass.squared_euclidean(["++0", "+--"], [1, -1, -1])
    array([5., 0.])
    """
    code, outputs = _paired(code, outputs)
    lengths = (outputs**2).sum(axis=-1, keepdims=True) + (code**2).sum(axis=1)
    return lengths - 2 * outputs @ code.T


def _paired(code: Any, outputs: Any) -> tuple[Array, Array]:
    code, outputs = as_code(code).astype(float), np.asarray(outputs, float)
    if outputs.shape[-1:] != code.shape[1:]:
        raise ValueError(
            f"the code has {code.shape[1]} columns, but the outputs have shape {outputs.shape}"
        )
    return code, outputs


def as_code(code: Any) -> Array:
    """A matrix of +1, -1 and 0, from numbers or from rows written like "+-0"."""
    rule = 'a code is a matrix of +1, -1 and 0, or a list of rows of one length such as "+-0"'
    try:
        if isinstance(code, list | tuple):
            code = [[_SYMBOLS[x] for x in row] if isinstance(row, str) else row for row in code]
        matrix = np.asarray(code, float)
    except KeyError, TypeError, ValueError:
        raise ValueError(f"{rule}, not {code!r}") from None
    if matrix.ndim != 2 or not matrix.size or (matrix != np.sign(matrix)).any():
        raise ValueError(f"{rule}, not {code!r}")
    return matrix.astype(np.int8)


def require_usable(code: Array, classes: list[Any]) -> None:
    """Refuse a code that has an untrainable column, or a class that could never be told apart."""
    if len(code) != len(classes):
        raise ValueError(f"the code has {len(code)} rows, but y has {len(classes)} classes")
    for j, column in enumerate(code.T):
        if column.min() != -1 or column.max() != 1:
            raise ValueError(
                f"column {j} of the code needs a class at +1 and a class at -1. "
                "A 0 leaves a class out, so write -1 for the negative classes."
            )
    owners: dict[bytes, Any] = {}
    for label, row in zip(classes, code, strict=True):
        if not row.any():
            raise ValueError(f"class {label!r} has only zeros in the code, so it is never learned")
        if (other := owners.setdefault(row.tobytes(), label)) != label:
            raise ValueError(f"classes {other!r} and {label!r} have the same row in the code")


def one_vs_one(classes: int) -> Array:
    """A column for each pair of classes, with the later one as the positive."""
    negative, positive = np.triu_indices(classes, 1)
    identity = np.eye(classes, dtype=np.int8)
    return identity[:, positive] - identity[:, negative]


def one_vs_rest(classes: int) -> Array:
    """A column for each class. Two classes need only one."""
    return one_vs_one(2) if classes == 2 else 2 * np.eye(classes, dtype=np.int8) - 1


def random_code(classes: int, columns: int, ternary: bool, rng: np.random.Generator) -> Array:
    """A code whose rows lie far apart, and whose columns are all different problems.

    It has fewer than `columns` columns if there are not that many ways to split the classes.
    """
    splits = (3**classes + 1) // 2 - 2**classes if ternary else 2 ** (classes - 1) - 1
    # The binary digits of the classes' numbers come first, so that no two rows can be equal.
    numbers = rng.permutation(classes)
    chosen = [2 * (numbers >> digit & 1) - 1 for digit in range(fewest_columns(classes))]
    taken = {_split(column) for column in chosen}
    agreement = np.transpose(chosen) @ chosen  # for each pair of classes
    np.fill_diagonal(agreement, 0)

    while len(chosen) < min(columns, splits):
        drawn = rng.choice([-1, 0, 0, 1] if ternary else [-1, 1], (_CANDIDATES, classes))
        drawn = drawn[(drawn.min(axis=1) < 0) & (drawn.max(axis=1) > 0)]
        # Take the new column that does most to part the classes whose rows are now most alike.
        alike = np.exp((agreement - agreement.max()) / 2) * (1 - np.eye(classes))
        best_first = drawn[((drawn @ alike) * drawn).sum(axis=1).round(9).argsort(kind="stable")]
        column = next((c for c in best_first if _split(c) not in taken), None)
        if column is not None:
            chosen.append(column)
            taken.add(_split(column))
            agreement = agreement + np.outer(column, column) - np.diag(column**2)
    return np.array(chosen, np.int8).T


def fewest_columns(classes: int) -> int:
    return math.ceil(math.log2(classes))


def _split(column: Array) -> bytes:
    """The same for a column and its negative, which pose one problem."""
    return bytes((column * column[np.flatnonzero(column)[0]]).astype(np.int8))
