"""Writing results: never over an input, and never as a formula."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np

from ..atomic import write_file

#: Where a spreadsheet would find a formula, even one that splits at semicolons or tabs.
#: A plain number such as -1 is safe.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\n\r]))(?![+-][0-9]+(?:\.[0-9]+)?\Z)(?= *[=+\-@＝＋－＠])")


def check_outputs(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, what could not or should not be written."""
    taken = [(path, "an input") for path in inputs]
    for path in filter(None, outputs):
        for other, role in taken:
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                raise click.UsageError(f"writing {path} would replace {role}. Choose another name.")
        if not path.parent.is_dir():
            raise click.UsageError(f"cannot write {path}: there is no folder {path.parent}.")
        taken.append((path, "another output"))


def by_row(table: Any, results: dict[str, Any], unused: Iterable[str] = ()) -> dict[str, list[Any]]:
    """The results, after the columns that tell which row of the table each belongs to.

    Those are its row numbers or, failing them, the first `unused` column that repeats nothing.
    """
    columns = {table.frame.index.name: table.frame.index.tolist()}
    spare = (name for name in unused if table.frame[name].is_unique and _ids(table[name]))
    for name in table.row_numbers or itertools.islice(spare, 1):
        if name not in results and (ids := _ids(table[name])):
            columns.setdefault(name, ids)
    return columns | {name: values.tolist() for name, values in results.items()}


def _ids(cells: Any) -> list[Any] | None:
    """Words or whole numbers, if each row has one."""
    if cells.dtype == object:
        return cells.tolist() if all(isinstance(cell, str) for cell in cells) else None
    exact = np.abs(cells).max() < 2**53  # A float has lost the last digits of a longer number.
    return cells.astype(np.int64).tolist() if exact and not (cells % 1).any() else None


def csv_text(columns: dict[str, list[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_harmless, columns))
    harmless = functools.cache(_harmless)  # A column repeats a few classes.
    cells = (map(harmless, c) if isinstance(c[0], str) else c for c in columns.values())
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue()


def write_csv(path: Path, columns: dict[str, list[Any]]) -> None:
    write_file(path, csv_text(columns).encode("utf-8-sig"))  # Excel knows UTF-8 only by its mark.


def _harmless(text: str) -> str:
    return _FORMULA.sub("'", text)
