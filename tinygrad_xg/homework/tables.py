"""Reading rosters and answers, in which every cell stays text, and writing workbooks."""

import io
import math
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import xlsxwriter

from ..atomic import write_file
from ..data import columns
from ..data.cells import is_workbook, read_workbook
from ..data.delimited import Delimited
from ..data.table import find, listed
from ..terminal import width_of

MOST_ROWS = 5000
#: The usual headings, the surest first.
_IDS = ("学号", "学生学号", "学号/工号", "student ID", "student number", "student no", "ID", "编号")
_NAMES = ("姓名", "学生姓名", "name", "student name", "full name", "student")


class Student(NamedTuple):
    line: int
    id: str
    name: str
    cells: dict[str, str]


def canonical(id: str) -> str:
    """What is left of an id whatever a spreadsheet has done to it: 007, '007 and 7 are one."""
    return re.sub(r"^['=\"]*0*(?=.)|(\.0+|\")$", "", columns.loosely(id))


def read_students(
    path: str | os.PathLike[str],
    wanted: tuple[str, ...] = (),
    *,
    id: str | None = None,
    name: str | None = None,
    skip: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[Student]:
    """The rows below the header, each with its `wanted` cells."""
    try:
        raw = Path(path).expanduser().read_bytes() or b"\n"
        workbook = is_workbook(raw) and read_workbook(raw, sheet, skip)
        grid = workbook or Delimited(raw, encoding, None, skip).split()
        rows = [[columns.tidy(cell).lstrip("\ufeff") for cell in row] for row in grid.cells]
        filled = [(int(n), row) for n, row in zip(grid.lines, rows, strict=True) if any(row)]
        if not filled:
            raise ValueError("it is empty")
        return _students(filled, wanted, (id,) if id else _IDS, name)
    except ValueError as error:
        raise ValueError(f"cannot read {os.fspath(path)}: {error}") from None


def _column(row: list[str], headings: tuple[str, ...]) -> int | None:
    plain = [re.sub(r"[\W_]", "", columns.loosely(text)) for text in (*row, *headings)]
    cells = plain[: len(row)]
    return next((cells.index(heading) for heading in plain[len(row) :] if heading in cells), None)


def _students(
    rows: list[tuple[int, list[str]]],
    wanted: tuple[str, ...],
    ids: tuple[str, ...],
    name: str | None,
) -> list[Student]:
    # The header is the row that names the ids, so titles of any shape may stand above it.
    top = next((i for i, (_, row) in enumerate(rows) if _column(row, ids) is not None), None)
    if top is None:
        raise ValueError(
            f"no column is headed {listed([*ids])}. Put that above the students' ids, or set `id` "
            f"to their heading. The first row is {listed(rows[0][1], 6)}"
        )
    (_, header), *body = rows[top:]
    if not 0 < len(body) <= MOST_ROWS:
        raise ValueError(f"it has {len(body):,} rows, and a class 1 to {MOST_ROWS:,}")
    ids_at = _column(header, ids) or 0
    names_at = header.index(find([name], header)[0]) if name else _column(header, _NAMES)
    places = [header.index(heading) for heading in find(wanted, header)]
    if twice := [header[i] for i in (ids_at, *places) if header.count(header[i]) > 1]:
        raise ValueError(f"two columns are headed {twice[0]!r}. Remove one")

    found: dict[str, Student] = {}
    for line, row in body:
        cells = {column: row[i] for column, i in zip(wanted, places, strict=True)}
        student = Student(line, row[ids_at], "" if names_at is None else row[names_at], cells)
        if row == header or not any([student.id, student.name, *cells.values()]):
            continue  # the header of the next page, or a note below the table
        if not student.id:
            raise ValueError(f"line {line} has no id. Fill it in, or remove the line")
        if re.fullmatch(r"\d[.,]\d+[eE]\+\d+", student.id):
            raise ValueError(
                f"the id on line {line} has lost its last digits: {student.id}. In the "
                "spreadsheet, format the ids as text, or save it as .xlsx"
            )
        if (first := found.setdefault(canonical(student.id), student)) is not student:
            raise ValueError(
                f"lines {first.line} and {line} both have the id {first.id!r}. Keep one"
            )
    return list(found.values())


def number(cell: str) -> float:
    """An answer as it was typed, with either decimal mark. A blank is NaN, and other text inf."""
    cell = cell.replace("。", ".").replace("，", ",").lstrip("'")
    cell = re.sub(r"^\(([\d.,]+)\)$", r"-\1", cell)  # one of Excel's formats for a negative
    try:
        mark = "," if "," in cell else "."
        return columns.numbers(np.array([cell], object), mark, lambda *_: ValueError()).item()
    except ValueError:
        return math.inf


def save(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as an Excel workbook, in which ids keep their zeros and no text is a formula.

    >>> import pandas as pd
    >>> path = getfixture("tmp_path") / "scores.xlsx"
    >>> xg.homework.save(pd.DataFrame({"id": ["007"], "score": [14]}), path)
    """
    if Path(path).suffix.lower() != ".xlsx":
        raise ValueError(f"end {os.fspath(path)!r} in .xlsx")
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 2)
        for i, heading in enumerate(table):
            cells: list[Any] = table[heading].tolist()
            width = max(width_of(str(cell)) for cell in [heading, *cells])
            text = book.add_format({"num_format": "@"}) if i < 2 else None  # also when retyped
            sheet.set_column(i, i, min(max(width, 8), 60) + 2, text)
            sheet.write_string(0, i, heading, bold)
            for row, cell in enumerate(cells, 1):
                if not pd.isna(cell) and cell != "":
                    (sheet.write_string if isinstance(cell, str) else sheet.write_number)(
                        row, i, cell
                    )
    write_file(path, file.getvalue())
