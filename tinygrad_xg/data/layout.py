"""Telling the data in a grid of cells from titles, the header, row numbers and totals."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..ops import Array
from . import columns
from .cells import Grid

_ID = re.compile(r"id|no|index|row|#|编号|序号|学号|unnamed: 0")
#: Two cells that read as one phrase: "Melon data", "Melons, spring 2016" or "Source: Zhou".
_PHRASE = re.compile(r"[A-Z][a-z]+(?: [\w. ]+,|,)? [a-z][\w. ]*|\w+: [\w.]+")
_TOTAL = re.compile(r"(grand )?totals?:?|合计:?|总计:?")


class Body(NamedTuple):
    cells: Array
    lines: Array
    names: list[str]
    given: list[str] | None  # the names as the header has them, which may be empty
    notes: list[str]
    margin: int  # the empty columns on the left


def body(grid: Grid, header: bool | None, transpose: bool) -> Body:
    """The rows of data, and a name for each column."""
    cells, lines, titles, margin = _trimmed(grid)
    notes = [f"Line {n} was taken for a title: {title!r}." for n, title in titles]
    unit = "column" if transpose else "line"
    if transpose:
        cells, lines = cells.T, np.arange(cells.shape[1]) + 1
    guessed = header is None
    if header is None:
        header = _has_header(cells, f"{unit} {lines[0]}")
        if titles and not header:
            raise ValueError(
                f"line {titles[-1][0]} has one cell, {titles[-1][1]!r}, and the rows below have "
                f"{cells.shape[1]}. If it is a title, set `skip` to {titles[-1][0]}. "
                "If not, set `sep`"
            )
        if cells.shape[1] == 2 and not (titles or transpose) and _like_a_title(cells, grid, header):
            title = grid.opening or ", ".join(cells[0])
            raise ValueError(
                f"line {lines[0]}, {title[:40]!r}, may be a title. If it is, set "
                f"`skip` to {lines[0]}. If not, set `header` to {'yes' if header else 'no'}"
            )
    given = [columns.tidy(cell) if header else "" for cell in cells[0]]
    given[0] = given[0].lstrip("?\ufeff")  # what another encoding has left of a byte order mark
    names = [name or str(i) for i, name in enumerate(given, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"two columns are named {twice[0]!r} on {unit} {lines[0]}. Rename one or, if these are "
            "not the names, set `skip` or `header`"
        )
    if header and guessed and len(cells) > 2 and not all(given[1:]) and _all_names(cells[1:]):
        raise ValueError(
            f"{unit} {lines[0]} names only some columns, and {unit} {lines[1]} looks like the "
            f"header. If it is, set `skip` to {lines[1] - 1}. If not, set `header` to yes"
        )
    cells, lines = cells[int(header) :], lines[int(header) :]
    if not len(cells):
        raise ValueError("it has a header, but no rows")
    return Body(cells, lines, names, given if header else None, notes, margin)


def _trimmed(grid: Grid) -> tuple[Array, Array, list[tuple[int, str]], int]:
    """The cells and their lines, without empty rows, empty margins and titles."""
    cells, lines = grid.cells, grid.lines
    blank = columns.empty_rows(cells.T) if cells.size else lines
    if len(blank) == len(cells):
        raise ValueError("it has no rows")
    if len(blank):
        cells, lines = np.delete(cells, blank, axis=0), np.delete(lines, blank)
    used = np.flatnonzero([any(map(str.strip, column)) for column in cells.T])
    cells = cells[:, used[0] : used[-1] + 1]

    titles = []
    while cells.shape[1] > 1 and not "".join(cells[0, 1:]).strip():
        if columns.is_number(cells[0, 0]):
            break
        titles.append((int(lines[0]), cells[0, 0].strip()[:40]))
        cells, lines = cells[1:], lines[1:]
    return cells, lines, titles, int(used[0])


def _has_header(cells: Array, where: str) -> bool:
    """Names are words above numbers, or words that do not come again below."""
    over_numbers, recurs, over_words = [], [], False
    for top, below in zip(cells[0], cells[1:200].T, strict=True):
        if columns.is_empty(top):
            continue
        if (numeric := columns.mostly_numbers(below)) or columns.is_number(top):
            over_numbers.append(top.strip())
            over_words |= not numeric and top not in below and not columns.are_empty(below).all()
        elif 2 * len(values := set(map(str.strip, below))) <= len(below) or top.strip() in values:
            recurs.append(top.strip() in values)
    numbers = [top for top in over_numbers if columns.is_number(top)]
    if not numbers:
        return bool(over_numbers) or 2 * sum(recurs) <= len(recurs)
    as_pandas_names = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
    if (
        as_pandas_names
        or over_words
        or len(numbers) < len(over_numbers)
        or (len(cells) > 10 and recurs and not any(recurs))
    ):
        wide = " If the samples are in columns, set `transpose`." * (cells.shape[1] > len(cells))
        raise ValueError(
            f"{where} may hold names or data: {', '.join(cells[0])[:40]!r}.{wide} "
            "Set `header` to yes or no, or `skip` the lines above the table"
        )
    return False


def _like_a_title(cells: Array, grid: Grid, header: bool) -> bool:
    """A title that falls into two cells passes for the names of two columns, or for a sample."""
    if header:
        return _PHRASE.fullmatch(grid.opening) is not None
    # As in "Melons,2016": a word that is none of the categories, and a number far from the rest.
    (word, *categories), numbers = cells[:200].T
    values = np.array([float(cell) for cell in numbers if re.fullmatch(r"-?\d+(\.\d+)? *", cell)])
    if columns.is_number(word) or word in categories or len(values) < len(numbers):
        return False
    repeated = len(set(categories)) < len(categories)
    return repeated and bool(abs(values[0] - values[1:].mean()) > 3 * np.ptp(values[1:]) > 0)


def _all_names(cells: Array) -> bool:
    """Whether each cell of the first row is a word that its column does not repeat."""
    return not any(
        columns.is_empty(top) or columns.is_number(top) or top in below
        for top, below in zip(cells[0], cells[1:1000].T, strict=True)
    )


def counts_rows(values: Array, name: str | None, first: bool) -> bool:
    """Whether a column counts from 0 or 1, or has whole numbers under a name such as ID."""
    if (columns.spread(values) % 1 > 0).any():  # This spares most columns a pass.
        return False
    values = values[~np.isnan(values)]
    if not len(values) or (values != values.round()).any():
        return False
    if name is not None and (_ID.fullmatch(columns.loosely(name)) or (first and not name)):
        return name.casefold() not in ("no", "index", "row", "") or len(set(values)) == len(values)
    steps = np.diff(np.sort(values) if first else values)
    rising = len(values) > 2 and values.min() in (0, 1) and (steps > 0).all()
    return bool(rising and np.mean(steps == 1) >= 0.75)  # Some rows may have been deleted.


def refuse_totals_by_name(table: list[Array], where: str) -> None:
    texts = [column for column in table if column.dtype == object]
    label = next(
        (cell for column in table if (cell := str(column[-1])).strip() not in ("", "nan")), ""
    )
    if _TOTAL.fullmatch(columns.loosely(label)) and not any(label in each[:-1] for each in texts):
        raise ValueError(f"{where}, {label!r}, is a row of totals, not a sample. Remove it")


def refuse_totals(numbers: list[Array], where: str) -> None:
    """Refuse a last row in which each number is the sum of its column."""
    parts = [(column[:-1], column[-1]) for column in numbers if not np.isnan(column[-1])]
    summed = all(
        math.isclose(np.nansum(above), last, rel_tol=1e-4) and last > np.nanmax(above, initial=0)
        for above, last in parts
    )
    if summed and any(np.count_nonzero(np.abs(above) > 0) > 3 for above, _ in parts):
        raise ValueError(f"{where} is the sum of the rows above it, not a sample. Remove it")
