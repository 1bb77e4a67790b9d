"""Taking a table apart into numbers and categories, and putting new rows under it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
lazy import pandas

from ..estimator import as_table
from ..ops import Array


class Columns:
    """`numbers` holds a table's numeric columns as floats, and `categories` the others as codes."""

    def __init__(self, X: Any, categorical: Any) -> None:
        self.X, self.is_frame = X, hasattr(X, "iloc")
        self.names: Sequence[Any] = list(X.columns) if self.is_frame else range(X.shape[1])
        self.dtypes = list(X.dtypes) if self.is_frame else [X.dtype] * X.shape[1]
        self.categorical = self._chosen(categorical)
        self.numeric = np.delete(np.arange(X.shape[1]), self.categorical)
        self.numbers = self._numbers()
        self.categories = {self.names[j]: _codes(self._column(j)) for j in self.categorical}

    def _column(self, j: Any) -> Any:
        return self.X.iloc[:, j] if self.is_frame else self.X[:, j]

    def _chosen(self, asked: Any) -> list[int]:
        width = len(self.names)
        if isinstance(asked, str) and asked == "auto":
            if not self.is_frame and self.X.dtype.kind in "biufc":
                return []
            return [j for j in range(width) if self._holds_categories(j)]
        entries = np.array(asked, object).ravel().tolist()
        if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
            if len(entries) != width:
                raise ValueError(
                    f"categorical_features has {len(entries)} flags for {width} columns"
                )
            entries = np.flatnonzero(entries).tolist()
        chosen = {self._place(entry) for entry in entries}
        if chosen and sparse.issparse(self.X):
            raise TypeError("categorical_features needs a dense table. Pass X.toarray().")
        return sorted(chosen)

    def _place(self, entry: Any) -> int:
        width = len(self.names)
        if isinstance(entry, int | np.integer) and -width <= entry < width:
            return int(entry) % width
        if isinstance(entry, str) and entry in self.names:
            return self.names.index(entry)
        raise ValueError(
            f"categorical_features names {entry!r}, but that is neither the name of a column of X "
            f"nor a position among its {width}"
        )

    def _holds_categories(self, j: int) -> bool:
        dtype = self.dtypes[j]
        if dtype == np.dtype(object):
            return any(isinstance(value, str | bytes | bool) for value in self._column(j))
        return dtype.kind not in "iuf"

    def _numbers(self) -> Any:
        if not self.numeric.size:
            return np.zeros((self.X.shape[0], 0))
        part = self._column(self.numeric) if self.categorical else self.X
        if self.is_frame:
            single = all(dtype == np.float32 for dtype in part.dtypes)
            part = part.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
        numbers = as_table(part, accept_sparse="csr")
        return sparse.csr_array(numbers) if sparse.issparse(numbers) else numbers

    def joined(self, numbers: Any, donors: Array) -> Any:
        """A table like the first, with more rows.

        `numbers` has the old rows too. New row i takes its j-th category from row `donors[i, j]`.
        """
        if sparse.issparse(numbers):
            return type(self.X)(numbers)
        if not self.is_frame and not self.categorical:
            return numbers
        old = np.arange(self.X.shape[0])
        rows = {
            j: np.concatenate([old, d]) for j, d in zip(self.categorical, donors.T, strict=True)
        }
        if self.is_frame:
            return self._frame(numbers, rows)
        table = np.empty((len(numbers), len(self.names)), self._dtype_for(numbers))
        table[:, self.numeric] = numbers
        for j in self.categorical:
            table[:, j] = self.X[rows[j], j]
        return table

    def _dtype_for(self, numbers: Array) -> Any:
        if not self.numeric.size:
            return self.X.dtype
        # Codes that a float could not hold exactly, such as 19-digit ids, stay as they are.
        exact = self.X.dtype.kind in "bf" or (
            self.X.dtype.kind in "iu" and -(2**53) < int(self.X.min()) <= int(self.X.max()) < 2**53
        )
        return numbers.dtype if exact else object

    def _frame(self, numbers: Array, rows: dict[int, Array]) -> Any:
        columns = {j: self._column(j).iloc[rows[j]].reset_index(drop=True) for j in rows}
        for j, values in zip(self.numeric.tolist(), numbers.T, strict=True):
            dtype = self.dtypes[j]
            columns[j] = pandas.Series(values, dtype=dtype if dtype.kind == "f" else float)
        return pandas.DataFrame(dict(sorted(columns.items()))).set_axis(self.X.columns, axis=1)


def _codes(column: Any) -> Array:
    """A number for each category. An empty cell is one more category."""
    return pandas.factorize(column, use_na_sentinel=False)[0]
