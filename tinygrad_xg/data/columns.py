"""From a column of cells to numbers or to text. What could be either is an error, not a guess."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from ..ops import Array

_EMPTY = {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"}
_DASHES = {"-", "--", "–", "—"}  # Empty among numbers. Among words, "-" may well be a class.
NO_NUMBER = _EMPTY | _DASHES


def _pattern(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


#: How a number is written with each decimal mark. With none known, no comma is read.
_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", "."), None: _pattern(".", "")}
#: What was meant as a number, even if it cannot be read as one, such as 45% or 0.5 kg,
#: or an accountant's negative, such as (12) or 12-.
_MEANT = re.compile(
    r"[$€£¥]?[+-]?[\d.,' ]*\d[.,;]?(?:[eE][+-]?\d+)? ?[%$€£¥]?|[+-]?\d+[.,]\d+ ?[^\d\s]{1,4}"
    r"|\([$€£¥]?\d[\d.,' ]*\)|\d[\d.,' ]*-"
)


def tidy(cell: str) -> str:
    """Without stray spaces, and with accents in one of their two codes."""
    return unicodedata.normalize("NFC", cell.strip())


def loosely(word: str) -> str:
    """What stays the same when a word is typed in another case or width, or ends a sentence."""
    return unicodedata.normalize("NFKC", word).strip().casefold().rstrip(".。")


def _plain(cell: str) -> str:
    return cell.strip() if cell.isascii() else loosely(cell).replace("−", "-").upper()


def is_empty(cell: str) -> bool:
    return cell.strip() in NO_NUMBER


def are_empty(cells: Array) -> Array:
    if cells.dtype != object:
        return np.isnan(cells)
    codes, distinct = pd.factorize(cells)
    return np.fromiter(map(is_empty, distinct), bool, len(distinct))[codes]


def empty_rows(columns: Iterable[Array]) -> Array:
    """The places at which every column is empty."""
    first, *others = sorted(columns, key=lambda column: column.dtype == object)
    places = np.flatnonzero(are_empty(first))
    for column in others:  # Few rows are left to look at after the first column.
        places = places[are_empty(column[places])] if len(places) else places
    return places


def is_number(cell: str) -> bool:
    return cell.isdecimal() or _MEANT.fullmatch(_plain(cell)) is not None


def mostly_numbers(cells: Array) -> bool:
    for count in (12, 200):  # A few cells that all agree are enough.
        votes = [is_number(cell) for cell in spread(cells, count) if not is_empty(cell)]
        if len(votes) > 8 and len(set(votes)) == 1:
            break
    return 2 * sum(votes) > len(votes)


def spread(cells: Array, count: int = 200) -> Array:
    """At most so many cells, from all over the column."""
    return cells[:: len(cells) // count + 1]


def decimal_mark(columns: Iterable[Array], sep: str) -> str | None:
    """The mark that the table's numbers show, as 0,697 and 1,234.5 do and 1,234 does not."""
    votes, doubtful = {".": 0, ",": 0}, None
    cells = [cell for column in columns for cell in spread(column).tolist()]
    both = all(mark in "".join(cells) for mark in votes)
    for cell in map(_plain, itertools.filterfalse(str.isdigit, cells)):
        marks = [mark for mark in votes if _NUMBER[mark].fullmatch(cell)]
        if len(marks) == 1:
            votes[marks[0]] += 1
            if not both:
                break
        elif marks and ("," in cell or ("." in cell and sep == ";")):
            doubtful = doubtful or cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful:
        raise ValueError(
            f"the mark in {doubtful!r} may start the decimals or part the thousands. "
            "Set `decimal` to '.' or ','"
        )
    return None


def numbers(cells: Array, decimal: str | None, refuse: Callable[[int, str], Exception]) -> Array:
    """Floats, with NaN for an empty cell. `refuse(row, why)` makes the error for a bad one."""
    if cells.dtype != object:
        return cells
    # Most columns convert in one go. But Python would read 1_2 as 12, and 1.234 as a fraction.
    joined = "\0".join(texts := cells.tolist())
    if "_" not in joined and not (decimal == "," and "." in joined):
        plain = joined.replace(",", ".").split("\0") if decimal == "," else texts
        if not all(plain):
            plain = [cell or "nan" for cell in plain]
        with suppress(ValueError):
            if not np.isinf(values := np.fromiter(map(float, plain), float, len(plain))).any():
                return values
    codes, distinct = pd.factorize(cells)
    fits, thousands = _NUMBER[decimal].fullmatch, "." if decimal == "," else ","
    values = np.full(len(distinct), np.nan)
    for i, cell in enumerate(map(_plain, distinct)):
        if fits(cell):
            digits = cell.replace(thousands, "").replace(" ", "").replace("'", "")
            values[i] = float(digits.replace(",", "."))
        elif not is_empty(cell):
            values[i] = np.inf
    if (bad := np.isinf(values)[codes]).any():
        raise refuse(int(bad.argmax()), "is not a plain number, in a column of numbers")
    return values[codes]


def words(cells: Array, refuse: Callable[[int, str], Exception] | None) -> pd.Categorical:
    """Categories, in the order of their first use. With `refuse`, each needs a single spelling."""
    codes, distinct = pd.factorize(cells)
    tidied = [None if word in _EMPTY else word for word in map(tidy, distinct)]
    merged, categories = pd.factorize(np.array(tidied, object))
    codes = merged[codes]
    if refuse and len(categories) <= 1000:  # More than that are free text.
        usual: dict[str, str] = {}
        for i in np.argsort(-np.bincount(codes + 1)[1:], kind="stable"):
            if (other := usual.setdefault(loosely(categories[i]), categories[i])) != categories[i]:
                raise refuse(int((codes == i).argmax()), f"is spelled {other!r} elsewhere")
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))
