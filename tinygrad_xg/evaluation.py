"""Bias, variance and noise: the book's section 2.5."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length
lazy import pandas

from .estimator import as_table, plain, repeat, require_count, seeds
from .estimator.members import indexable, member, take
from .ops import Array

__all__ = ["BiasVariance", "bias_variance", "decompose"]

#: A generator is asked for at least this many test rows.
_TEST_ROWS = 2000
#: The rows of a test set that one round has predicted, and its predictions.
Round = tuple[Any, Array]


@dataclass(frozen=True)
class BiasVariance:
    """The terms of (2.42), each a mean over the test rows: `error = bias2 + variance + noise`.

    Where only noisy targets are known, `noise` is None, and `bias2` includes it.

    >>> xg.evaluation.decompose([[1.0], [3.0]], [2.0])
    BiasVariance(error=1.0, bias2=0.0, variance=1.0, noise=None)
    """

    error: float
    bias2: float
    variance: float
    noise: float | None
    #: The expected prediction (2.37) for each test row. NaN if no round has predicted the row.
    mean_prediction: Array = field(repr=False, compare=False)


def decompose(predictions: Any, y: Any, noise: Any = None) -> BiasVariance:
    """(2.42) for predictions that you have: a row of them for each training set.

    `y` holds the true values. `noise` holds any number of samples of y_D - y, whose expectation
    the book takes to be 0.

    >>> xg.evaluation.decompose([[1], [2], [6]], [2], noise=[-0.5, 0.5])
    BiasVariance(error=5.916..., bias2=1.0, variance=4.666..., noise=0.25)
    """
    y, predictions = _numbers(y, "y"), _numbers(predictions, "predictions")
    if predictions.shape[1:] != y.shape:
        raise ValueError(
            f"predictions needs a row of y's shape {y.shape} for each training set, "
            f"but its shape is {predictions.shape}"
        )
    rounds = ((slice(None), f) for f in predictions)
    return _summarise(rounds, y, None if noise is None else _numbers(noise, "noise"))


def _summarise(rounds: Iterable[Round], y: Array, noise: Array | None) -> BiasVariance:
    # Welford's running sums: the rounds need not be kept, and no digits cancel.
    count, fbar, scatter, loss = np.zeros((4, *y.shape))
    for rows, f in rounds:
        count[rows] += 1
        surprise = f - fbar[rows]
        fbar[rows] += surprise / count[rows]  # (2.37)
        scatter[rows] += surprise * (f - fbar[rows])
        loss[rows] += (f - y[rows]) ** 2
    seen = count > 0
    if not seen.any():
        raise ValueError("no round left a row out to test on. Give more rows, or more rounds.")
    variance = np.mean(scatter[seen] / count[seen])  # (2.38)
    eps2 = None if noise is None else float(np.mean(noise**2))  # (2.39)
    bias2 = np.mean((fbar - y)[seen] ** 2)  # (2.40)
    error = np.mean(loss[seen] / count[seen]) + (eps2 or 0)
    fbar[~seen] = np.nan
    return BiasVariance(float(error), float(bias2), float(variance), eps2, fbar)


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    truth: Callable[[Any], Any] | None = None,
    test: tuple[Any, Any] | None = None,
    rounds: int = 200,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> BiasVariance:
    """Train copies of a regressor on many training sets, and split their squared error by (2.42).

    X, y    a data set, of which each round draws a bootstrap sample. Or, without y, a generator: a
            function that takes a `np.random.Generator` and returns a new training set `(X, y)`
    truth   the function of X that gives the targets without noise. With it, noise is shown apart
    test    `(X, y)` to measure on. By default each row of a data set is measured in the rounds
            that left it out, and a generator is asked for 2,000 more rows

    >>> from sklearn.dummy import DummyRegressor
    >>> def draw(rng):
    ...     X = rng.choice([-1.0, 1.0], (10, 1))
    ...     return X, X[:, 0] + rng.uniform(-1, 1, 10)
    >>> found = xg.evaluation.bias_variance(
    ...     DummyRegressor(), draw, truth=lambda X: X[:, 0], random_state=0
    ... )
    >>> print(f"{found.bias2:.1f} {found.variance:.1f} {found.noise:.1f}")
    1.0 0.1 0.3
    """
    require_count("rounds", rounds, least=2)
    if isinstance(estimator, type) or not hasattr(estimator, "predict") or _classifies(estimator):
        raise TypeError(
            f"(2.42) splits the error of a regressor, such as Ridge(), not {estimator!r}"
        )
    if callable(X) != (y is None):
        raise TypeError("give either X and y, or just a function of rng that returns a new (X, y)")
    test_seed, *round_seeds = seeds(random_state, rounds + 1)
    source = X if callable(X) else _pair((X, y), "the data")
    if test is not None:
        test = _pair(test, "test")
    elif callable(source):
        test = _test_set(source, np.random.default_rng(test_seed))

    X_test, y_test = source if test is None else test
    noise = None
    if truth is not None:
        noisy, y_test = y_test, _shaped_like(y_test, truth(X_test), "truth(X)")
        noise = noisy - y_test
    results = repeat(_round, round_seeds, estimator, source, test, n_jobs=n_jobs)
    return _summarise(results, y_test, noise)


def _round(seed: int, estimator: Any, source: Any, test: Any) -> Round:
    rng = np.random.default_rng(seed)
    model = member(estimator, int(rng.integers(2**31)))
    if callable(source):
        model.fit(*_pair(source(rng), "what the generator returns"))
    else:
        X, y = source
        drawn = rng.integers(len(y), size=len(y))
        model.fit(take(X, drawn), y[drawn])
        if test is None:
            left_out = np.flatnonzero(np.bincount(drawn, minlength=len(y)) == 0)
            if not len(left_out):
                return left_out, y[left_out]
            return left_out, _predicted(model, take(X, left_out), y[left_out])
    return slice(None), _predicted(model, *test)


def _predicted(model: Any, X: Any, y: Array) -> Array:
    return _shaped_like(y, model.predict(X), "the prediction")


def _test_set(draw: Callable[..., Any], rng: np.random.Generator) -> tuple[Any, Array]:
    first = _pair(draw(rng), "what the generator returns")
    Xs, ys = zip(first, *(draw(rng) for _ in range(_TEST_ROWS // len(first[1]))), strict=True)
    y = np.concatenate([_numbers(part, "y") for part in ys])
    if hasattr(first[0], "iloc"):
        return pandas.concat(Xs), y
    if sparse.issparse(first[0]):
        return sparse.vstack(Xs, format="csr"), y
    return np.concatenate([plain(part) for part in Xs]), y


def _pair(data: Any, name: str) -> tuple[Any, Array]:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(f"{name} must be a pair (X, y), not a {type(data).__name__}")
    X, y = indexable(data[0]), _numbers(data[1], "y")
    check_consistent_length(X, y)
    return X, y


def _numbers(values: Any, name: str) -> Array:
    return as_table(values, name, ensure_2d=False, allow_nd=True, dtype=np.float64)


def _shaped_like(y: Array, values: Any, name: str) -> Array:
    """A column against a vector would broadcast, and compare every pair of rows."""
    values = _numbers(values, name)
    if len(values) != len(y) or values.size != y.size:
        raise ValueError(f"{name} has shape {values.shape}, but y has shape {y.shape}")
    return values.reshape(y.shape)


def _classifies(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
