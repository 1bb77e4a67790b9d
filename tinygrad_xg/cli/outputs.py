"""Writing results: never over an input, and never as a formula."""

import csv
import functools
import io
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import click

import tinygrad_xg as xg

from ..atomic import write_file

#: Where a spreadsheet would find a formula, even one that splits at semicolons or tabs.
#: A plain number such as -1 is safe.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\n\r]))(?![+-][0-9]+(?:\.[0-9]+)?\Z)(?= *[=+\-@＝＋－＠])")
_SHORT = re.compile("0|[1-9][0-9]{0,14}")  # a whole number that any reader of JSON keeps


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


def by_row(
    table: Any, results: dict[str, Any], unused: Iterable[str], reading: dict[str, Any]
) -> dict[str, list[Any]]:
    """The results, after the columns that tell which row of the table each belongs to.

    Those are its row numbers or, failing them, the first `unused` column that names each row.
    """
    spare = (name for name in unused if _names_rows(table.frame[name]))
    names = [name for name in table.row_numbers or islice(spare, 1) if name not in results]
    if names and Path(table.path).is_file():  # As a float, 007 or an 18-digit number is not itself.
        text = [name for name, kind in table.types.items() if kind == "text" or name in names]
        reading = reading | {"text": text}
        table = xg.data.read_table(table.path, **reading)
    columns = {table.frame.index.name: table.frame.index.tolist()}
    for name in names:
        ids = [
            str(cell).removesuffix(".0") if cell == cell else "" for cell in table[name].tolist()
        ]
        columns.setdefault(name, list(map(int, ids)) if all(map(_SHORT.fullmatch, ids)) else ids)
    return columns | {name: values.tolist() for name, values in results.items()}


def _names_rows(column: Any) -> bool:
    if column.dtype.kind == "f" and column.abs().min() > 2**53:  # The last digits are gone.
        return True
    whole = column.dtype.kind != "f" or not (column % 1).any()
    return whole and column.notna().all() and column.is_unique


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
