"""A table in a text file.

The top rows show how it is written, and pandas parses it by that. pandas pads a short row without
a word and knows no line numbers, so a file that is not regular is split row by row instead.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import chardet
import numpy as np
import pandas as pd

from ..ops import Array
from . import columns
from .cells import MOST_CELLS, Grid

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
#: With those of a Chinese and a Western Excel. Given more, chardet mistakes many such files.
_ENCODINGS = [*_UNICODE, "gb18030", "cp1252"]
#: In the order of preference, since a comma or a space may also stand within a number.
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "，": "Chinese commas",
    "|": "bars",
    " ": "spaces",
}
TOP = 200  # rows
_ENDLESS = "a quote or a cell on line {} never ends. Mend that line. Or the file may be cut short"
#: Files that would pass for tables, each with the function that does read it.
_OTHER_FORMATS = {
    r"(?i)@relation\s.*": "Weka's ARFF, which scipy.io.arff.loadarff reads",
    r"[-+.\d]+( +\d+:[-+.\deE]+){2,}": "LIBSVM's, which sklearn.datasets.load_svmlight_file reads",
}
#: Where spaces part numbers, as in "18.0  8  307.0<tab>name", a tab may be just one more blank.
_TWO_NUMBERS = re.compile(r"(?<!\S)[-+]?\d+(\.\d* |  ) *[-+]?\d")


def _as_utf_8(raw: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, as pandas wants it, and the name of the encoding that it had."""
    if not encoding:
        encoding = chardet.detect(raw, max_bytes=len(raw), include_encodings=_ENCODINGS)["encoding"]
    if not encoding:
        raise ValueError(
            "it is no workbook, and it holds control characters. Save it as CSV or xlsx. "
            "If it is text all the same, set `encoding`"
        )
    try:
        text = raw.decode(encoding)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {encoding} text ({error}). Set `encoding`") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"as {encoding}, line {line} holds a zero byte. Remove it, or set `encoding`"
        )
    data = raw if encoding in ("ascii", "utf-8") else text.encode()
    return data.removeprefix("\ufeff".encode()), encoding


class Delimited:
    """The text of a file, and the character between its cells."""

    def __init__(self, raw: bytes, encoding: str | None, sep: str | None, skip: int) -> None:
        self.data, encoding = _as_utf_8(raw, encoding)
        self.skip = skip
        top = list(itertools.islice(filter(str.strip, self._lines(skip)), TOP))
        self.opening, self.sep = top[0].strip() if top else "", sep or _separator(top)
        self.source = f"{encoding} text, split at {_named(self.sep)}"
        self.sample, self.width = _sample(top, self.sep)
        end = b"\n" if b"\n" in self.data else b"\r"
        self.length = _count(self.data, end) + (not self.data.endswith(end))  # in lines
        if self.length * self.width > MOST_CELLS:
            raise ValueError(f"it has more than {MOST_CELLS:,} cells, which is the limit")

    def _lines(self, skip: int, newline: str | None = None) -> Iterator[str]:
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline=newline)
        return itertools.islice(lines, skip, None)

    def split(self, most: int | None = None) -> Grid:
        """The cells of at most so many rows. Only titles and empty rows may be short."""
        sep, width = self.sep, self.width
        needed = max((_filled(row) for row in self.sample if len(row) == width), default=1)
        # One more line, an empty one, is a row of its own unless a quote was left open.
        reader = _rows(itertools.chain(self._lines(self.skip), [""]), sep)
        cells: list[str] = []
        starts, begun, row = [self.skip + 1], False, []
        try:
            for row in reader:
                if len(row) != width or not begun:
                    filled = _filled(row)
                    begun = begun or filled >= min(width, 2)  # Until then, rows are titles.
                    if begun and filled and (len(row) < needed or filled > width):
                        if next(reader, None) is None:
                            raise csv.Error  # It has swallowed that line.
                        raise self._uneven(row, starts[-1])
                cells += row if len(row) == width else (row + [""] * width)[:width]
                starts.append(self.skip + reader.line_num + 1)
                if most and not all(map(columns.is_empty, row)) and not (most := most - 1):
                    break
            whole = next(reader, None) is None
        except csv.Error:
            raise ValueError(_ENDLESS.format(starts[-1])) from None
        if whole and row:
            raise ValueError(_ENDLESS.format(starts[-2]))
        grid = np.fromiter(cells, object, len(cells)).reshape(-1, width)
        return Grid(grid, np.array(starts[:-1]), self.source, sep, self.opening, whole)

    def _uneven(self, row: list[str], line: int) -> ValueError:
        advice = "Mend that line. Or the file may be cut short"
        if row in itertools.takewhile(lambda row: len(row) != self.width, self.sample):
            advice = f"If the table starts below it, set `skip` to {line} or more"
        return ValueError(
            f"line {line}, {self.sep.join(row)[:40]!r}, splits at {_named(self.sep)} into "
            f"{len(row)}, but most lines have {self.width} cells. {advice}"
        )

    def parse(
        self, first: int, numeric: dict[int, bool], decimal: str | None
    ) -> tuple[list[Array], Array] | None:
        """Some columns from line `first` on, and each row's line. None if the file is not regular.

        A `numeric` column comes as floats if it holds plain numbers, and any other as text.
        """
        odd_blanks = self.sep == " " and any(x.encode() in self.data for x in '"\xa0\u3000')
        if odd_blanks or not self.sep.isascii():
            return None
        file = io.BytesIO(self.data)
        start = file.seek(len("".join(itertools.islice(self._lines(0, ""), first - 1)).encode()))
        empty, numbers = list(columns.NO_NUMBER), [i for i in numeric if numeric[i]]
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if self.sep == " " else self.sep,
                decimal=decimal or "\1",  # With no mark known, only whole numbers are plain.
                dtype={i: object for i in range(self.width) if not numeric.get(i)},
                na_values=empty if len(numbers) == self.width else dict.fromkeys(numbers, empty),
                keep_default_na=False,
                header=None,
                skipinitialspace=self.data.find(b" ", start) >= 0,  # It slows pandas by a third.
                skip_blank_lines=False,
                low_memory=False,
            )
        except ValueError:
            return None
        lines, last = np.arange(first, self.length + 1), max(numeric)
        found = {i: _as_array(column, numeric.get(i, False)) for i, column in frame.items()}
        margins = [found.pop(i) for i in list(found) if i not in numeric]
        if (
            len(frame) != len(lines)
            or last not in found
            or any(column.dtype != object or "".join(column).strip() for column in margins)
            or any(column.dtype != object and np.isinf(column).any() for column in found.values())
        ):
            return None
        filled = np.delete(np.arange(len(lines)), columns.empty_rows(found.values()))
        if len(filled) < len(lines):
            found, lines = {i: column[filled] for i, column in found.items()}, lines[filled]
        ends = found[last]
        padded = lines[ends == "" if ends.dtype == object else np.isnan(ends)]
        if len(padded) and not self._is_full(start, *frame.shape):
            typed = self.data.splitlines()
            rows = _rows((typed[line - 1].decode() for line in padded.tolist()), self.sep)
            if not all(len(row) > last and columns.is_empty(row[last]) for row in rows):
                return None
        return list(found.values()), lines

    def _is_full(self, start: int, rows: int, width: int) -> bool:
        """Whether a count of separators shows that no row is short. pandas refuses long ones."""
        if self.sep == " " or self.data.find(b'"', start) >= 0:
            return False
        return _count(self.data, self.sep.encode(), start) == rows * (width - 1)


def _count(data: bytes, byte: bytes, start: int = 0) -> int:
    """As `data.count`, which takes ten times as long."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8, offset=start) == ord(byte)))


def _as_array(column: pd.Series, numeric: bool) -> Array:
    if column.dtype.kind in "iuf":
        return column.to_numpy(float)
    if numeric:  # It holds something else too, and pandas has put NaN for its empty cells.
        column = column.astype(object).where(column.notna(), "").astype(str)
    return column.to_numpy(object)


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
        rows = list(itertools.islice(filter(_filled, _rows(lines, sep)), TOP))
    except csv.Error:  # A cell runs on and on, so this is not the separator.
        return [], 1
    counts = Counter(map(len, rows))
    return rows, max(counts, key=lambda length: (counts[length], length), default=1)


def _separator(lines: list[str]) -> str:
    """The separator that cuts all of the first rows alike or, failing that, most of them."""
    opening = next((line.strip() for line in lines if not line.startswith(("%", "#"))), "")
    for pattern, name in _OTHER_FORMATS.items():
        if re.fullmatch(pattern, opening):
            raise ValueError(f"its format is {name}. Save the result as CSV")
    shares = {}
    for sep in SEPARATORS:
        rows, width = _sample(lines, sep) if sep in "".join(lines) or sep == " " else ([], 1)
        # In "green, yes" a space is only there to be read.
        padded = sep == " " and sum(row[0][-1:] in (",", ";") for row in rows) >= len(rows) / 2
        if width > 1 and not padded:
            shares[sep] = sum(len(row) == width for row in rows) / len(rows)
            if shares[sep] == 1 and not (sep == "\t" and _TWO_NUMBERS.search(sep.join(rows[-1]))):
                return sep
    return max(shares, key=lambda sep: shares[sep] > 0.5, default=",")


def _named(sep: str) -> str:
    return SEPARATORS.get(sep, repr(sep))
