"""A grid of cells, still as text, and how a workbook becomes one."""

import io
import re
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from ..ops import Array

MOST_CELLS = 10**8
_MOST_UNPACKED = 2**32
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Grid(NamedTuple):
    cells: Array  # strings, in rows and columns
    lines: Array  # the line of the file that each row starts on, from 1
    source: str  # how it was read, in words
    sep: str = ""
    opening: str = ""  # the first line of a text file, as it was typed
    whole: bool = True  # or only the top of a long file


def is_workbook(raw: bytes) -> bool:
    return raw.startswith((_ZIP, _OLD_EXCEL))


def read_workbook(raw: bytes, sheet: str | None, skip: int) -> Grid:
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
