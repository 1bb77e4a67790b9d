"""From the columns of a table to the inputs of a network, in a way that can be saved with it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ..ops import Array
from .table import Table, listed

MOST_CATEGORIES = 1000
_MOST_ENTRIES = 10**9


class Encoder:
    """Scales numbers to mean 0 and variance 1, and gives each category a column of 0 and 1.

    `fit` learns how from the training `rows` alone, so that a held-out score stays honest. An
    empty cell becomes the mean, or no category.

    >>> path = getfixture("tmp_path") / "melons.csv"
    >>> _ = path.write_text("weight,color\\n3,green\\n5,dark\\n9,green\\n")
    >>> table = xg.data.read_table(path)
    >>> encoder = xg.data.Encoder.fit(table, rows=[0, 1])
    >>> encoder.names
    ['weight', 'color=dark', 'color=green']
    >>> encoder.transform(table, rows=[2])
    array([[5., 0., 1.]])
    """

    def __init__(self, columns: Mapping[str, Mapping[str, Any]]) -> None:
        #: For each column, its "type" in the table, and its "categories" or its "mean" and "scale".
        self.columns = {name: dict(code) for name, code in columns.items()}

    @classmethod
    def fit(
        cls,
        table: Table,
        columns: Iterable[str] | None = None,
        rows: Any = slice(None),
        *,
        scale: bool = True,
        categorical: bool = False,
    ) -> Self:
        """Learn the code of some columns, by default the table's features, from some rows.

        With `scale=False` numbers keep their units. With `categorical` they count as categories.
        """
        codes: dict[str, dict[str, Any]] = {}
        types = table.types
        for name in table.features if columns is None else table.find(*columns):
            column = table.frame[name].iloc[rows]
            numbers = column.to_numpy() if types[name] == "number" and not categorical else []
            code = codes[name] = {"type": types[name]}
            if len(numbers := np.compress(~np.isnan(numbers), numbers)):
                code.update(_moments(numbers, scale))
            else:
                code["categories"] = _categories(column.dropna(), table.path)
        return cls(codes)

    @property
    def names(self) -> list[str]:
        """The name of each column of `transform`'s result."""
        return [
            name if word is None else f"{name}={word}"
            for name, code in self.columns.items()
            for word in code.get("categories", [None])
        ]

    @property
    def categorical(self) -> list[str]:
        """The columns of categories."""
        return [name for name, code in self.columns.items() if "categories" in code]

    def unseen(self, table: Table, rows: Any = slice(None)) -> list[str]:
        """A sentence for each column that has categories which `fit` did not meet."""
        found = []
        for name, column in _columns(table, self.categorical, rows):
            words, known = _words(column), self.columns[name]["categories"]
            if known and (new := words.notna() & ~words.isin(known)).any():
                first, more = new.argmax(), new.sum() - 1
                where = f"{column.index.name} {column.index[first]}, under {name!r}"
                found.append(
                    f"{where}: {words[first][:40]!r} was not in the training rows, which had "
                    + listed(known, 6)
                    + f" (new cells in this column: {more + 1:,})" * bool(more)
                )
        return found

    def transform(
        self,
        table: Table,
        rows: Any = slice(None),
        *,
        allow_unseen: bool = False,
        dtype: Any = np.float64,
    ) -> Array:
        """The rows as numbers. Columns are matched by name, and others are passed over.

        A category that `fit` did not meet is an error or, with `allow_unseen`, an empty cell.
        """
        columns = _columns(table, list(self.columns), rows)
        if not allow_unseen and (unseen := self.unseen(table, rows)):
            raise ValueError(
                f"in {table.path}, {'; '.join(unseen[:3])}. "
                "Correct it, or set `allow_unseen` to treat it as empty"
            )
        shape = len(table.frame.index[rows]), len(self.names)
        if shape[0] * shape[1] > _MOST_ENTRIES:
            widest = max(self.columns, key=lambda n: len(self.columns[n].get("categories", ())))
            raise ValueError(
                f"{table.path} would become {shape[0]:,} × {shape[1]:,} numbers, past the limit of "
                f"{_MOST_ENTRIES:,}. Leave out {widest!r}, or use fewer rows"
            )
        X, start = np.zeros(shape, dtype), 0
        for name, column in columns:
            code = self.columns[name]
            if "categories" in code:
                places = _words(column).set_categories(code["categories"]).codes.astype(int)
                X[np.flatnonzero(places >= 0), start + places[places >= 0]] = 1
                start += len(code["categories"])
                continue
            values = _numbers(column, table.path)
            X[:, start] = np.where(np.isnan(values), 0, (values - code["mean"]) / code["scale"])
            start += 1
        return X

    def inverse(self, X: Array) -> dict[str, Array]:
        """Columns in their own units again. Of each column's categories, the highest wins."""
        found, start = {}, 0
        for name, code in self.columns.items():
            width = len(code.get("categories", [None]))
            part, start = X[:, start : start + width], start + width
            if "categories" not in code:
                found[name] = part[:, 0].astype(float) * code["scale"] + code["mean"]
            elif width:
                found[name] = np.array(code["categories"], object)[part.argmax(axis=1)]
        return found

    def state_dict(self) -> dict[str, Any]:
        """Plain values for `xg.save`. `Encoder(state)` is this encoder again."""
        return {name: dict(code) for name, code in self.columns.items()}


def _columns(table: Table, names: list[str], rows: Any) -> Iterator[tuple[str, pd.Series]]:
    """Each name with its column, however the table spells it. A missing one is an error at once."""
    spelled = zip(names, table.find(*names), strict=True)
    return ((name, table.frame[own].iloc[rows]) for name, own in spelled)


def _moments(numbers: Array, scale: bool) -> dict[str, float]:
    unit = 2.0 ** (np.frexp(np.abs(numbers).max())[1] - 1)  # Exact, and no square overflows.
    numbers = numbers / unit
    spread = numbers.std() * unit if scale and np.ptp(numbers) else 1.0
    return {"mean": float(numbers.mean() * unit), "scale": float(spread)}


def _categories(column: pd.Series, path: str) -> list[str]:
    count = column.nunique()
    if count > MOST_CATEGORIES or (count >= 10 and count > 0.8 * len(column)):
        raise ValueError(
            f"in {path}, column {column.name!r} has {count:,} different values in "
            f"{len(column):,} rows, such as {_words(column[:1])[0][:40]!r}: too many to be "
            "categories. Leave it out"
        )
    return sorted(_words(column).categories)


def _words(column: pd.Series) -> pd.Categorical:
    """The column as categories. A number is written as people do: 1, not 1.0."""
    words = pd.Categorical(column).remove_unused_categories()
    if column.dtype.kind == "f":
        return words.rename_categories([repr(x + 0.0).removesuffix(".0") for x in words.categories])
    return words


def _numbers(column: pd.Series, path: str) -> Array:
    if column.dtype.kind == "f":
        return column.to_numpy()
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if (bad := column.notna().to_numpy() & ~np.isfinite(values)).any():
        raise ValueError(
            f"in {path}, {column.index.name} {column.index[bad.argmax()]}, under {column.name!r}: "
            f"{column.iloc[bad.argmax()][:40]!r} is not a number, as the training rows were"
        )
    return values
