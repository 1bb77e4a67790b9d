"""For estimators that are made of others. They hand `X` on as it came, for a member to judge."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..ops import Array
from .inputs import plain, weights_for


def member(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy. Each `random_state` in it that was left at None gets the seed.

    >>> member(xg.networks.BPRegressor(), 7).random_state
    7
    """
    copy = clone(estimator)
    if seed is None:
        return copy
    unset = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed)) if unset else copy


def indexable(X: Any) -> Any:
    """`X` in a form whose rows can be taken. Data frames, lists and sparse matrices stay so."""
    X = plain(X)
    if sparse.issparse(X):
        return X.tocsr()
    return X if isinstance(X, list) or hasattr(X, "columns") else np.asarray(X)


def take(X: Any, rows: Array) -> Any:
    """Some rows of an array, a sparse matrix, a data frame, a series or a list."""
    return X.take(rows, axis=0) if type(X) is np.ndarray else _safe_indexing(X, rows)


def labelled(owner: Any, X: Any, y: Any) -> tuple[Any, Array, Array]:
    """`X`, `y`, and each row's place in `classes_`, which is set on the owner."""
    X = indexable(X)
    y = validate_data(owner, y=plain(y))
    validate_data(owner, X, "no_validation", skip_check_array=True)
    check_consistent_length(X, y)
    require_labels(y)
    owner.classes_ = np.unique(y)
    require_classes(owner.classes_)
    return X, y, owner.classes_.searchsorted(y)


def require_labels(y: Array) -> None:
    if y.dtype == object and None in (labels := y.tolist()):
        raise ValueError(f"row {labels.index(None)} of y is None. Label it, or leave the row out.")
    check_classification_targets(y)


def require_classes(classes: Array) -> None:
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no rows"
        raise ValueError(f"y has {found}. At least two classes are needed.")


def to_predict(owner: Any, X: Any) -> Any:
    """`X` for the members of a fitted owner, if it has the columns that they were fitted on."""
    check_is_fitted(owner)
    X = indexable(X)
    if getattr(X, "ndim", 2) == 1 and hasattr(owner, "n_features_in_"):
        raise ValueError("X has one axis. Reshape your data: a single row is X.reshape(1, -1).")
    return validate_data(owner, X, "no_validation", reset=False, skip_check_array=True)


def row_weights(sample_weight: Any, y: Array) -> Array | None:
    return None if sample_weight is None else weights_for(sample_weight, np.empty(len(y)))


def require_classifier(estimator: Any) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "fit") or _regresses(estimator):
        raise TypeError(
            f"estimator must be a classifier, such as LogisticRegression(), not {estimator!r}"
        )


def _regresses(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)


def with_inputs_of(estimator: Any, tags: Tags) -> Tags:
    """The tags, changed to say that the owner takes whatever its members take."""
    if hasattr(estimator, "__sklearn_tags__"):
        tags.input_tags = get_tags(estimator).input_tags
    return tags


def members_have(method: str) -> Callable[[Any], bool]:
    """A condition for scikit-learn's `available_if`."""
    return lambda owner: hasattr(owner.estimator, method)
