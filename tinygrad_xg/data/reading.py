"""`read_table`: from a file, by way of its cells, to named columns of numbers and of text."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from ..ops import Array
from . import columns, layout
from .cells import Grid, is_workbook, read_workbook
from .delimited import TOP, Delimited
from .encoding import Encoder
from .table import Table, find


def read_table(
    path: str | os.PathLike[str],
    *,
    header: bool | None = None,
    skip: int = 0,
    transpose: bool = False,
    text: Iterable[str] = (),
    like: Encoder | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a CSV, TSV, text or Excel file. Print the result to see what was found.

    Each option is found from the file unless you set it. Where the file could be read in two
    ways, a ValueError names the line, the value and the option that settles it.

    header     whether the first row holds names. Without one, the columns are "1", "2", ...
    skip       the number of lines above the table
    transpose  the samples are in columns
    text       columns to take as categories, just as they are typed, even if they are numbers
    like       an `Encoder` of an earlier table. Its columns keep the types that they had there,
               and any other that cannot be read as numbers is taken as it is typed
    sep        the character between cells. " " stands for any run of blanks
    decimal    "." or ","
    encoding   such as "gbk"
    sheet      the name of a workbook's sheet

    >>> path = getfixture("tmp_path") / "melons.csv"
    >>> _ = path.write_text("ID;density;ripe\\n1;0,697;yes\\n2;;yes\\n3;0,243;no\\n")
    >>> table = xg.data.read_table(path)
    >>> table.features, table.row_numbers, table["density"]
    (['density', 'ripe'], ['ID'], array([0.697,   nan, 0.243]))
    """
    if sep is not None and (len(sep) != 1 or sep.isalnum() or sep in '"\r\n'):
        raise ValueError(f"`sep` is one character, such as ';', not {sep!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` is '.' or ',', not {decimal!r}")
    if skip < 0:
        raise ValueError(f"`skip` counts lines, so it cannot be {skip}")
    as_text = [text] if isinstance(text, str) else list(text)
    options = header, transpose, as_text, decimal, like
    try:
        if not (raw := Path(path).expanduser().read_bytes()) or raw.isspace():
            raise ValueError("it is empty")
        if is_workbook(raw):
            return _table(os.fspath(path), None, read_workbook(raw, sheet, skip), *options)
        if sheet is not None:
            raise ValueError("it is not a workbook, so leave out `sheet`")
        file = Delimited(raw, encoding, sep, skip)
        return _table(os.fspath(path), file, file.split(None if transpose else TOP), *options)
    except ValueError as error:
        raise ValueError(f"cannot read {os.fspath(path)}: {error}") from None


def _table(
    path: str,
    file: Delimited | None,
    grid: Grid,
    header: bool | None,
    transpose: bool,
    text: list[str],
    decimal: str | None,
    like: Encoder | None,
) -> Table:
    unit = "column" if transpose else "line"
    cells, lines, names, given, notes, margin = layout.body(grid, header, transpose)
    table, as_text = list(cells.T), set(find(text, names))
    earlier = {columns.loosely(n): code["type"] for n, code in like.columns.items()} if like else {}
    as_text |= {name for name in names if earlier.get(columns.loosely(name)) == "text"}
    unused = {name for name in names if like and columns.loosely(name) not in earlier}

    def numeric_columns() -> list[bool]:
        return [
            name not in as_text and (columns.loosely(name) in earlier or _is_numeric(column))
            for name, column in zip(names, table, strict=True)
        ]

    numeric, mark = numeric_columns(), decimal
    with suppress(ValueError):  # The rest of the file may settle it, or it may not matter.
        mark = mark or columns.decimal_mark(compress(table, numeric), grid.sep)
    if file and not grid.whole:
        table, lines = file.parse(lines[0], dict(enumerate(numeric, margin)), mark) or ([], lines)
        # pandas has dropped the dashes from a column that only began with numbers.
        if not table or not all(compress(now := numeric_columns(), numeric)):
            return _table(path, file, file.split(), header, transpose, text, decimal, like)
        numeric = now
    if not mark:
        read = [i for i, name in enumerate(names) if numeric[i] and name not in unused]
        mark = columns.decimal_mark((table[i] for i in read if table[i].dtype == object), grid.sep)
    header = given is not None

    def refuser(name: str, column: Array) -> Callable[[int, str], Exception]:
        def refuse(row: int, why: str) -> Exception:
            advice = "Correct it, or set `text` to this column to take it as it is typed"
            if re.search(r"\d[\s;，]+\d", column[row]):
                advice += ". If these are several cells, set `sep`"
            elif row == 0 and header and "number" in why:
                advice += ". A header is one row: remove a row of units, or `skip` lines above it"
            if len(table) > len(lines) and not transpose:
                advice += ". If the samples are in columns, set `transpose`"
            where = f"{unit} {lines[row]}, under {name!r}"
            return ValueError(f"{where}: {column[row][:40]!r} {why}. {advice}")

        return refuse

    found: dict[str, Any] = {}
    layout.refuse_totals_by_name(table, f"{unit} {lines[-1]}")
    for i, (name, column) in enumerate(zip(names, table, strict=True)):
        refuse = None if name in as_text else refuser(name, column)
        try:
            if numeric[i]:
                found[name] = columns.numbers(column, mark, refuser(name, column))
            else:
                found[name] = columns.words(column, refuse)
        except ValueError:
            if name not in unused:
                raise
            found[name], numeric[i] = columns.words(column, None), False
    counters = [
        name
        for i, name in enumerate(names)
        if numeric[i]
        and columns.loosely(name) not in earlier
        and layout.counts_rows(found[name], given[i] if given else None, first=i == 0)
    ]
    measured = [found[name] for name in compress(names, numeric) if name not in counters]
    layout.refuse_totals(measured, f"{unit} {lines[-1]}")
    frame = pd.DataFrame(found, pd.Index(lines, name=unit), copy=False)

    if not header:
        notes.append("There is no header, so the columns are named by their numbers.")
    if len(names) > len(frame) > 2 and not header and not transpose:
        notes.append("It is wider than long. If the samples are in columns, set `transpose`.")
    source = grid.source + ", decimal commas" * (mark == ",") + ", transposed" * transpose
    return Table(path, frame, counters, header, source, notes)


def _is_numeric(column: Array) -> bool:
    if column.dtype != object:
        return True
    if all(map(columns.is_empty, columns.spread(column))):
        column = column[~columns.are_empty(column)]
    return columns.mostly_numbers(column)
