"""Checking an estimator's data and settings. The data may be arrays, tensors or data frames."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from ..core import Tensor
from ..ops import Array

#: These dtypes are kept. Any other becomes the first.
FLOATS = (np.float64, np.float32)
_NO_Y = "no_validation"  # as scikit-learn says it


def plain(data: Any) -> Any:
    """A tensor's values as a read-only array, with no copy. Anything else stays as it is.

    >>> plain(xg.tensor([1.0], requires_grad=True))
    array([1.])
    """
    if not isinstance(data, Tensor):
        return data
    values = data.array.view()
    values.flags.writeable = False
    return values


def validated(estimator: Any, X: Any, y: Any = _NO_Y, **checks: Any) -> Any:
    """`X`, or `(X, y)`, as arrays, by scikit-learn's `validate_data`. They may be the caller's own.

    Unless `checks` says otherwise, `X` becomes a table of finite floats, stored row by row. The
    estimator remembers its columns; with `reset=False`, they are compared with those it remembers.

    >>> from sklearn.base import BaseEstimator
    >>> validated(BaseEstimator(), xg.tensor([[1, 2]]), ["ripe"])
    (array([[1., 2.]]), array(['ripe'], dtype='<U4'))
    """
    known = getattr(estimator, "n_features_in_", None), hasattr(estimator, "feature_names_in_")
    if checks == {"reset": False} and y is _NO_Y and _is_ready(X) and known == (X.shape[1], False):
        return X
    return validate_data(estimator, plain(X), plain(y), **{"dtype": FLOATS, "order": "C"} | checks)


def as_table(data: Any, name: str = "X", **checks: Any) -> Array:
    """The same as `validated`, for an argument of a function.

    >>> as_table([[1, 2]])
    array([[1., 2.]])
    """
    if not checks and _is_ready(data):
        return data
    return check_array(plain(data), input_name=name, **{"dtype": FLOATS, "order": "C"} | checks)


def _is_ready(X: Any) -> bool:
    """Whether this is a small, clean table. Checking one in full takes longer than predicting."""
    small = type(X) is np.ndarray and X.ndim == 2 and 0 < X.size < 1 << 17
    return small and X.dtype in FLOATS and X.flags.c_contiguous and bool(np.isfinite(X).all())


def weights_for(sample_weight: Any, X: Array) -> Array:
    """A float weight for each row of `X`: ones, if none are given.

    >>> weights_for(None, np.zeros((2, 5)))
    array([1., 1.])
    """
    dtype = X.dtype if X.dtype in FLOATS else np.float64
    if sample_weight is None:
        return np.ones(len(X), dtype)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(len(X), sample_weight)
    weights = as_table(sample_weight, "sample_weight", ensure_2d=False, dtype=dtype)
    if weights.shape != (len(X),):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {len(X)} rows")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, as it is in row {weights.argmin()}")
    if not weights.any():
        raise ValueError("every sample weight is zero, so there is nothing to learn from")
    return weights


def require_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False
) -> None:
    """Refuse a setting that is not a finite number from `low` (or `above` it) to `high`.

    >>> require_number("eta", 0, above=True)
    Traceback (most recent call last):
    ValueError: eta must be a number above 0, not 0
    """
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        limits = f"{'above' if above else 'of at least'} {low}"
        limits += f" and at most {high}" * (high < math.inf)
        raise ValueError(f"{name} must be a number {limits}, not {value!r}")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of some words.

    >>> require_choice("spread", "mean", ["pairs", "centroid"])
    Traceback (most recent call last):
    ValueError: spread must be 'pairs' or 'centroid', not 'mean'
    """
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
