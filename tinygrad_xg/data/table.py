"""A table that has been read, and the report of what it holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..ops import Array
from ..terminal import readable, text_table
from .columns import loosely


def find(wanted: Iterable[str], names: list[str]) -> list[str]:
    """The names as the table spells them. Case counts only where two columns differ by it."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(loosely(name), []).append(name)
    found, missing = [], []
    for name in map(str, wanted):
        matches = alike.get(loosely(name), [])
        if name in matches or len(matches) == 1:
            found.append(name if name in matches else matches[0])
        else:
            missing.append(name)
    if missing:
        raise ValueError(f"there is no column {listed(missing)}. The columns are {listed(names)}")
    return found


def listed(items: list[str], most: int = 12) -> str:
    return ", ".join(repr(item[:40]) for item in items[:most]) + ", ..." * (len(items) > most)


@dataclass(repr=False, eq=False)
class Table:
    """What `read_table` found. `table[name]` is a column as an array, and `print` gives a report.

    frame        a pandas DataFrame of float and categorical columns, indexed by line of the file
    row_numbers  the columns that only count or name the rows

    >>> path = getfixture("tmp_path") / "melons.csv"
    >>> _ = path.write_text("density,color\\n0.697,green\\n0.774,\\n")
    >>> table = xg.data.read_table(path)
    >>> table.shape, table.types, table.empty
    ((2, 2), {'density': 'number', 'color': 'text'}, {'color': 1})
    """

    path: str
    frame: pd.DataFrame
    row_numbers: list[str]
    header: bool
    source: str
    notes: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @property
    def features(self) -> list[str]:
        """All the columns but the row numbers, which in a sorted table give the label away."""
        return [name for name in self.columns if name not in self.row_numbers]

    @property
    def types(self) -> dict[str, str]:
        """For each column, "number" or "text"."""
        return {n: "number" if t.kind == "f" else "text" for n, t in self.frame.dtypes.items()}

    @property
    def empty(self) -> dict[str, int]:
        """The number of empty cells in each column that has any."""
        return {name: int(count) for name, count in self.frame.isna().sum().items() if count}

    def find(self, *names: str) -> list[str]:
        """These columns' names as the table spells them, or an error that lists the missing."""
        try:
            return find(names, self.columns)
        except ValueError as error:
            raise ValueError(f"in {self.path} {error}") from None

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> Array:
        return self.frame[self.find(name)[0]].to_numpy(copy=True)

    def report(self) -> dict[str, Any]:
        """What `print` shows, as plain values."""
        return {
            "file": self.path,
            "read_as": self.source,
            "rows": len(self),
            "columns": self.types,
            "empty_cells": self.empty,
            "row_numbers": self.row_numbers,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        names, empty = self.columns, self.empty
        shown = names if len(names) <= 30 else [*names[:20], *names[-5:]]
        counts = {"row": len(self), "column": len(names), "empty cell": sum(empty.values())}
        sizes = ", ".join(f"{n:,} {unit}{'s' * (n > 1)}" for unit, n in counts.items() if n)
        lines = [f"{self.path}: {sizes} ({self.source})"]
        rows = [
            [
                name if name.isprintable() else repr(name),
                self._describe(name) + (f"; {empty[name]:,} empty" if name in empty else ""),
            ]
            for name in shown
        ]
        lines += text_table(rows, indent=2)
        if len(shown) < len(names):
            lines.insert(21, f"  ... and {len(names) - len(shown):,} more")
        return readable("\n".join(lines + self.notes))

    def _describe(self, name: str) -> str:
        column = self.frame[name]
        if name in self.row_numbers:
            return "row numbers, left out of the features"
        if column.dtype.kind == "f":
            return f"number  from {column.min():g} to {column.max():g}"
        values = list(column.cat.categories)
        return f"text    {listed(values, 4) or 'none'}" + f" ({len(values):,})" * (len(values) > 4)
