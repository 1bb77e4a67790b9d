"""All that k-means computes for rows of data, given some centres. Each is a line or two."""

import functools
import threading
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from ..core import Tensor
from ..distance.metric import squared
from ..distance.neighbours import safe_unit
from ..estimator import Runner
from ..ops import Array
from ..ops.indexing import ARRAY, SparseGradient, add_sparse

#: From this many entries in the distances of one round, the work is compiled.
WORTH_COMPILING = 1 << 18


def sum_by(labels: Array, values: Array, count: int) -> Array:
    """For each of `count` labels, the sum of the rows of `values` that have it."""
    if values.size * count <= 4096:  # For so few, a product with the one-hot labels is quicker.
        return (np.arange(count)[:, None] == labels).astype(values.dtype) @ values
    return add_sparse([SparseGradient(values, (ARRAY,), [labels])], (count, *values.shape[1:]))


def within_range(X: Array) -> Array:
    """`X` in a dtype in which its squared distances neither overflow nor vanish."""
    largest = max(X.max(), -X.min())
    if not np.isfinite(largest):
        assert_all_finite(X, input_name="X")
    if safe_unit(X.dtype, largest) == 1:
        return X
    if not 1e-140 < float(largest) < 1e140:
        raise ValueError(f"values of size {largest:.3g} cannot be squared. Scale the data first.")
    return X.astype(np.float64, copy=False)


class Centres:
    """k centres in the tensor `mu`, and the runners that compare rows with them."""

    def __init__(self, k: int, d: int, dtype: Any, compiled: bool) -> None:
        self.compiled = compiled
        self.mu = mu = Tensor(np.zeros((k, d), dtype))

        def nearest(x: Array) -> Array:
            return squared(x[:, None], mu.array).argmin(axis=1).astype(np.int32)

        def errors(x: Array, labels: Array) -> Array:
            return squared(x, mu.array[labels])

        def inertia(x: Array, labels: Array, weights: Array, real: Array) -> Array:
            return (errors(x, labels).astype(np.float64) * (weights * real)).sum()

        def tally(x: Array, labels: Array, weights: Array, real: Array) -> Array:
            """For each cluster: Σ w, then Σ w |x|₁, which is the scale of the rest, then Σ w x."""
            w = (weights * real).astype(np.float64)[:, None]
            columns = [w, w * abs(x).sum(axis=1, keepdims=True), w * x]
            return sum_by(labels, np.concatenate(columns, axis=1), k)

        def regroup(x: Array, weights: Array, real: Array) -> tuple[Array, Array]:
            labels = nearest(x)
            return labels, tally(x, labels, weights, real)

        def transfer(x: Array, old: Array, weights: Array, real: Array) -> tuple[Array, ...]:
            """The new labels, and what the rows that move take from their clusters and bring."""
            new = nearest(x)
            moves = real & (new != old)
            return new, tally(x, new, weights, moves), tally(x, old, weights, moves)

        self.transfer = Runner(transfer, k * d, block=max(256, k), compile=compiled)
        self.regroup = Runner(regroup, k * d, block=max(1024, k), compile=compiled)
        self.nearest = Runner(nearest, k * d, compile=compiled)
        self.errors = Runner(errors, d, compile=compiled)
        self.inertia = Runner(inertia, d, compile=compiled)
        self.tally = Runner(tally, d, block=max(512, k), compile=compiled)

    @staticmethod
    def at(centres: Array, X: Array) -> Centres:
        """Runners that suit `X`, set to these centres. The next call may take them over."""
        compiled = X.size * len(centres) >= WORTH_COMPILING
        found = kept(Centres, *centres.shape, X.dtype, compiled)
        found.mu.array = centres.astype(X.dtype)
        return found


def kept(make: Any, *settings: Any) -> Any:
    """`make(*settings)`, kept for this thread, so that restarts and batches trace nothing anew."""
    return _kept(make, settings, threading.get_ident())


@functools.lru_cache(maxsize=16)
def _kept(make: Any, settings: tuple[Any, ...], thread: int) -> Any:
    return make(*settings)
