"""From a file to a grid of cells, still as text. The libraries read it, and we check the result."""

import csv
import io
import itertools
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from ..ops import Array
from .decoding import decode

#: In the order of preference, since a comma or a space may also stand within a number.
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "，": "Chinese commas",
    "|": "bars",
    " ": "spaces",
}
MOST_CELLS = 10**8
_MOST_UNPACKED = 2**32
_ENDLESS = "a quote or a cell on line {} never ends. Mend that line. Or the file may be cut short"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Grid(NamedTuple):
    cells: Array  # strings, in rows and columns
    lines: Array  # the line of the file that each row starts on, from 1
    source: str  # how it was read, in words
    sep: str = ""
    opening: str = ""  # the first line of a text file, as it was typed
    notes: Sequence[str] = ()


def read_cells(
    raw: bytes, encoding: str | None, sep: str | None, sheet: str | None, skip: int
) -> Grid:
    """The cells of a workbook or a text file. The content tells which it is, not the name."""
    if not raw.strip():
        raise ValueError("it is empty")
    if raw.startswith((_ZIP, _OLD_EXCEL)):
        return _from_workbook(raw, sheet, skip)
    if sheet is not None:
        raise ValueError("it is not a workbook, so leave out `sheet`")
    text, encoding, notes = decode(raw, encoding)
    lines = io.StringIO(text, newline=None).readlines()[skip:]
    del text
    sep = sep or _separator(lines)
    source = f"{encoding} text, split at {_named(sep)}"
    opening = next(filter(None, map(str.strip, lines)), "")
    return Grid(*_split(lines, sep, skip), source, sep, opening, notes)


def _rows(lines: Iterable[str], sep: str) -> Any:
    if sep == " ":  # Any run of blanks of any kind counts as one.
        lines = (" ".join(line.split()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=True)


def _filled(row: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def _sample(lines: list[str], sep: str) -> tuple[list[list[str]], int]:
    """The first rows that hold anything, and their usual length."""
    try:
        rows = list(itertools.islice(filter(_filled, _rows(lines, sep)), 200))
    except csv.Error:  # A cell runs on and on, so this is not the separator.
        return [], 1
    counts = Counter(map(len, rows))
    return rows, max(counts, key=lambda length: (counts[length], length), default=1)


def _separator(lines: list[str]) -> str:
    """The separator that cuts all of the first rows alike or, failing that, most of them."""
    shares = {}
    for sep in SEPARATORS:
        rows, width = _sample(lines, sep)
        # In "green, yes" a space is only there to be read.
        padded = sep == " " and sum(row[0][-1:] in (",", ";") for row in rows) >= len(rows) / 2
        if width > 1 and not padded:
            shares[sep] = sum(len(row) == width for row in rows) / len(rows)
            if shares[sep] == 1:
                return sep
    return max(shares, key=lambda sep: shares[sep] > 0.5, default=",")


def _named(sep: str) -> str:
    return SEPARATORS.get(sep, repr(sep))


def _split(lines: list[str], sep: str, skip: int) -> tuple[Array, Array]:
    """The cells, and the line that each row starts on. Only titles and empty rows may be short."""
    sample, width = _sample(lines, sep)
    if len(lines) * width > MOST_CELLS:
        raise ValueError(f"it has more than {MOST_CELLS:,} cells, which is the limit")
    needed = max((_filled(row) for row in sample if len(row) == width), default=1)
    above = list(itertools.takewhile(lambda row: len(row) != width, sample))
    # One more line, an empty one, is a row of its own unless a quote was left open.
    reader = _rows(itertools.chain(lines, [""]), sep)
    # Where most cells are repeats, equal ones share one string, which halves the memory.
    repetitive = 2 * len(set(itertools.chain(*sample))) < width * len(sample)
    shared: dict[str, str] = {}
    cells: list[str] = []
    starts, begun = [skip + 1], False
    try:
        for row in reader:
            if reader.line_num > len(lines):
                break
            if len(row) != width or not begun:
                filled = _filled(row)
                begun = begun or filled >= min(width, 2)  # Until then, rows are titles.
                if begun and filled and (len(row) < needed or filled > width):
                    advice = "Mend that line. Or the file may be cut short"
                    if row in above:
                        advice = f"If the table starts below it, set `skip` to {starts[-1]} or more"
                    raise ValueError(
                        f"line {starts[-1]}, {sep.join(row)[:40]!r}, splits at {_named(sep)} into "
                        f"{len(row)}, but most lines have {width} cells. {advice}"
                    )
                row = (row + [""] * width)[:width]
            cells += map(shared.setdefault, row, row) if repetitive else row
            starts.append(skip + reader.line_num + 1)
    except csv.Error:
        raise ValueError(_ENDLESS.format(starts[-1])) from None
    if row:
        raise ValueError(_ENDLESS.format(starts[-1]))
    return np.fromiter(cells, object, len(cells)).reshape(-1, width), np.array(starts[:-1], int)


def _from_workbook(raw: bytes, sheet: str | None, skip: int) -> Grid:
    try:
        if raw.startswith(_ZIP):
            _check_size(zipfile.ZipFile(io.BytesIO(raw)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names, listed = book.sheet_names, ", ".join(map(repr, book.sheet_names))
        if sheet is not None and sheet not in names:
            raise ValueError(f"it has no sheet {sheet!r}, only {listed}")
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in (names if sheet is None else [sheet])
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"it is cut short, is damaged, or is not a workbook ({error})") from None
    # The first sheet with a table on it. One with a single column is more likely to hold notes.
    chosen = max(sheets, key=lambda each: (each.width > 1, each.width > 0))
    rows = chosen.to_python(skip_empty_area=False)[skip:]
    cells = np.array([[_written(value) for value in row] for row in rows], object)
    others = f" (`sheet` chooses from {listed})" * (sum(s.width > 0 for s in sheets) > 1)
    return Grid(
        cells, np.arange(len(rows)) + skip + 1, f"a workbook, sheet {chosen.name!r}{others}"
    )


def _written(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _check_size(archive: zipfile.ZipFile) -> None:
    """calamine sets memory aside for a sheet's whole rectangle, however empty that is."""
    if (size := sum(part.file_size for part in archive.infolist())) > _MOST_UNPACKED:
        raise ValueError(f"it claims to unpack to {size:,} bytes. Save the table as CSV")
    for name in archive.namelist():
        with archive.open(name) as part:
            corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
        if corner:
            width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
            if width * int(corner[2]) > MOST_CELLS:
                raise ValueError(
                    f"a sheet claims to reach cell {(corner[1] + corner[2]).decode()}, past the "
                    f"limit of {MOST_CELLS:,} cells. Copy the table alone to a new workbook"
                )
