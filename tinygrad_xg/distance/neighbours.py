"""Distances between two tables of points, and nearest neighbours in bounded memory."""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..compiler.runtime.driver import thread_count
from ..core import Tensor
from ..estimator import Runner, as_table, plain, require_count
from ..ops import Array
from .metric import checked_weights, distance_from, ranking, require_order

#: The queries meet this many points at a time.
_PART = 1 << 15
#: Up to this many smallest values are found one by one, and more by sorting.
_FEW = 16


def pairwise(X: Any, Z: Any = None, p: float = 2, weights: Any = None) -> Array:
    """The Minkowski distance from each row of `X` to each row of `Z`, which is `X` by default.

    This gives a NumPy array, and takes little memory beside it. For gradients, write
    `minkowski(X[:, None], Z)`.

    >>> xg.distance.pairwise([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    """
    X, Z, weights, unit = _prepared(X, Z, p, weights)
    others = Tensor(Z)

    def distances(x: Array) -> Array:
        return distance_from(ranking(x[:, None], others.array, p, weights), p) * unit

    return Runner(distances, Z.size).map([X])


def nearest(
    queries: Any, points: Any = None, k: int = 1, p: float = 2, weights: Any = None
) -> tuple[Array, Array]:
    """For each query, the distances to its `k` nearest points and their row numbers, nearest first.

    Without `points`, the neighbours are the other queries: a row is never its own neighbour, though
    its duplicate is. The search is exact. Which of several equally near points it takes is
    arbitrary, but the same each time.

    >>> distances, rows = xg.distance.nearest([[0.0], [1.0], [5.0]], k=2)
    >>> rows.tolist(), distances[0].tolist()
    ([[1, 2], [0, 2], [1, 0]], [1.0, 5.0])
    """
    require_count("k", k)
    among_themselves = points is None
    queries, points, weights, unit = _prepared(queries, points, p, weights)
    wanted = k + among_themselves
    if wanted > len(points):
        raise ValueError(
            f"k={k} neighbours were asked for, but there are only "
            f"{len(points) - among_themselves} {'other rows' if among_themselves else 'points'}"
        )
    # A tree prunes well only if it is deep enough to cut each column several times.
    few_columns = 8 * 4 ** points.shape[1] <= len(points) and len(queries) >= 256
    search = _by_tree if few_columns and p in (1, 2, math.inf) else _by_comparing
    distances, rows = search(queries, points, wanted, p, weights)
    if among_themselves:
        others = rows != np.arange(len(rows))[:, None]
        others[others.all(axis=1), -1] = False  # Its duplicates have crowded the row itself out.
        distances, rows = distances[others].reshape(-1, k), rows[others].reshape(-1, k)
    return distances * unit, rows


def _prepared(X: Any, Z: Any, p: float, weights: Any) -> tuple[Array, Array, Array, float]:
    """Two tables and any weights in one dtype, and the unit in which the tables now are."""
    require_order(p)
    X = as_table(X)
    Z = X if Z is None else as_table(Z, "the other table")
    if X.shape[1] != Z.shape[1]:
        raise ValueError(f"one table has {X.shape[1]} columns, but the other has {Z.shape[1]}")
    dtype = np.result_type(X, Z)
    if weights is not None:
        weights = checked_weights(np.asarray(plain(weights), dtype), X)
    unit = safe_unit(dtype, X, Z)
    X, Z = (x.astype(dtype, copy=False) if unit == 1 else x.astype(dtype) / unit for x in (X, Z))
    return X, Z, weights, unit


def safe_unit(dtype: Any, *tables: Array) -> float:
    """1, or for huge or tiny values, a power of two in whose units squares stay within range."""
    _, exponent = math.frexp(max(max(x.max(), -x.min()) for x in tables))
    return 2.0 ** (exponent - 1) if abs(exponent) > np.finfo(dtype).maxexp // 4 else 1.0


def _by_tree(
    queries: Array, points: Array, k: int, p: float, weights: Array
) -> tuple[Array, Array]:
    stretch = 1 if weights is None else (weights > 0) * weights.astype(np.float64) ** (1 / p)
    tree = KDTree(points * stretch)
    distances, rows = tree.query(queries * stretch, range(1, k + 1), p=p, workers=thread_count())
    if weights is None:
        return distances.astype(points.dtype), rows
    # Stretching has rounded the points, which costs close pairs some digits.
    ranks, places = _least(ranking(queries[:, None], points[rows], p, weights), k)
    return distance_from(ranks, p), _pick(rows, places)


def _by_comparing(
    queries: Array, points: Array, k: int, p: float, weights: Array
) -> tuple[Array, Array]:
    """Compare each query with every point.

    Picking the k least of many distances costs more than computing them. So the points are cut into
    groups: the k nearest points must lie in the k groups that come nearest.
    """
    parts = -(-len(points) // max(_PART, 2 * k))
    size = -(-len(points) // parts)
    width = max(math.isqrt(size // k) // 16 * 4, 1)
    groups = -(-size // width)
    held = Tensor(np.zeros((groups, width, points.shape[1]), points.dtype))
    barred = Tensor(np.zeros((groups, width), points.dtype))  # infinite for the padding

    def search(x: Array) -> tuple[Array, Array]:
        flat = held.array.reshape(groups * width, -1)
        ranks = ranking(x[:, None], flat, p, weights) + barred.array.reshape(-1)
        if width == 1:
            return _least(ranks, k)
        _, near = _least(ranks.reshape(-1, groups, width).min(axis=2), k)
        ranks = ranking(x[:, None, None], held.array[near], p, weights) + barred.array[near]
        ranks, places = _least(ranks.reshape(-1, k * width), k)
        group = places // width
        return ranks, _pick(near, group) * width + places - group * width

    runner = Runner(search, held.size, repeats=parts)
    for start in range(0, len(points), size):
        numbers = start + np.arange(groups * width).reshape(groups, width)
        held.array = points[np.minimum(numbers, len(points) - 1)]
        real = numbers < min(start + size, len(points))
        barred.array = np.where(real, 0, np.inf).astype(points.dtype)
        new_ranks, new_rows = runner.map([queries])
        if start == 0:
            ranks, rows = new_ranks, new_rows
        else:
            ranks, places = _least(np.hstack([ranks, new_ranks]), k)
            rows = _pick(np.hstack([rows, start + new_rows]), places)
    return distance_from(ranks, p), rows


def _least(values: Array, k: int) -> tuple[Array, Array]:
    """The `k` least values of each row in order, and their places."""
    if k > _FEW:
        places = np.argsort(values, axis=1)[:, :k]
    else:
        found, rest = [values.argmin(axis=1)], values
        for _ in range(1, k):
            taken = (
                np.arange(values.shape[1], dtype=np.int32) == found[-1].astype(np.int32)[:, None]
            )
            rest = np.where(taken, np.inf, rest)
            found.append(rest.argmin(axis=1))
        places = np.stack(found, axis=1)
    return _pick(values, places), places


def _pick(table: Array, places: Array) -> Array:
    return table[np.arange(len(table))[:, None], places]
