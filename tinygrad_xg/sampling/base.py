"""What the samplers share: imbalanced-learn's interface, and data kept in the form it had."""

from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from ..estimator import plain, seeds
from ..estimator.members import indexable, require_classes, require_labels, take
from ..ops import Array
from .strategy import wanted_sizes

#: For each class: its label, the numbers of its rows, and how many it is to end up with.
Plan = list[tuple[Any, Array, int]]


# imbalanced-learn asks for two more tags than scikit-learn has.
@dataclass
class _InputTags(InputTags):
    dataframe: bool = True


@dataclass
class _Tags(Tags):
    sampler_tags: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class Sampler(OneToOneFeatureMixin, BaseEstimator):
    """A subclass says whether it `adds` rows or removes them, and writes `_resample`."""

    adds: ClassVar[bool]
    #: Whether every row of the result is a row of the data, which may then hold anything.
    copies: ClassVar[bool] = True

    sampling_strategy: Any = "auto"
    random_state: Any = None

    def _resample(self, X: Any, plan: Plan, rng: np.random.Generator) -> tuple[Any, Array]:
        """The new X, and for each of its rows the old row whose label it has."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Only work out `sampling_strategy_`: the rows to add to each class, or to keep of it."""
        self._plan(self._table(X), y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The resampled `X` and `y`. Data frames, series, lists and sparse matrices stay so."""
        table, rng = self._table(X), np.random.default_rng(seeds(self.random_state, 1))
        resampled, sources = self._resample(table, self._plan(table, y), rng)
        y = plain(y)
        y = take(y if isinstance(y, list) or hasattr(y, "iloc") else np.asarray(y), sources)
        if isinstance(X, list):
            resampled = resampled.tolist()
        if self.adds:  # New rows have no name in an index, and copies must not share one.
            resampled, y = (
                each.reset_index(drop=True) if hasattr(each, "iloc") else each
                for each in (resampled, y)
            )
        return resampled, y

    def _table(self, X: Any) -> Any:
        if isinstance(X, list):  # NumPy would turn the numbers beside a word into words.
            X = np.array(X, object if self.copies or np.asarray(X).dtype.kind in "US" else None)
        X = indexable(X)
        if not hasattr(X, "iloc"):
            anything = {"dtype": None, "ensure_all_finite": False, "accept_sparse": True}
            X = check_array(X, input_name="X", allow_nd=self.copies, **anything)
        return validate_data(self, X, "no_validation", skip_check_array=True)

    def _plan(self, X: Any, y: Any) -> Plan:
        labels = _labels(y, type(self).__name__)
        check_consistent_length(X, labels)
        rows_of = _rows_by_class(labels)
        have = {label: len(rows) for label, rows in rows_of.items()}
        wanted = wanted_sizes(self.sampling_strategy, have, labels, self.adds)
        self.sampling_strategy_ = {
            label: size - have[label] if self.adds else size for label, size in wanted.items()
        }
        return [(label, rows, wanted.get(label, len(rows))) for label, rows in rows_of.items()]

    def __sklearn_tags__(self) -> Tags:
        usual = super().__sklearn_tags__()
        tags = _Tags(**{field.name: getattr(usual, field.name) for field in fields(usual)})
        tags.estimator_type, tags.target_tags.required = "sampler", True
        anything = dict.fromkeys(["allow_nan", "string", "three_d_array"], self.copies)
        tags.input_tags = _InputTags(sparse=True, **anything)
        tags.sampler_tags = SimpleNamespace(sample_indices=self.copies)
        return tags


def _labels(y: Any, sampler: str) -> Array:
    """A label for each row, from labels, a column of them, or one-hot rows."""
    if y is None:
        raise ValueError(f"{sampler} requires y to be passed, but the target y is None")
    y = check_array(plain(y), input_name="y", dtype=None, ensure_2d=False)
    if y.ndim == 2 and y.shape[1] > 1:
        if not (np.isin(y, [0, 1]).all() and (y.sum(axis=1) == 1).all()):
            raise ValueError(
                "Multilabel and multioutput targets are not supported. "
                "Give each row one label, or one 1 among zeros."
            )
        return y.argmax(axis=1)
    require_labels(y.ravel())
    return y.ravel()


def _rows_by_class(labels: Array) -> dict[Any, Array]:
    """One sort finds the rows of all the classes, however many there are."""
    classes = np.unique(labels)
    require_classes(classes)
    places = classes.searchsorted(labels)
    # NumPy sorts small integers by their digits, in linear time.
    rows = places.astype(np.min_scalar_type(len(classes))).argsort(kind="stable")
    ends = np.bincount(places).cumsum()
    return dict(zip(classes.tolist(), np.split(rows, ends[:-1]), strict=True))
