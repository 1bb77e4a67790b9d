"""Writing numbers and arrays briefly enough for a screen."""

import math
import re
from dataclasses import dataclass

import numpy as np

from ..ops import Array

#: An array with more rows or columns than this shows its first three and its last.
SIDE = 6


@dataclass(frozen=True, eq=False)
class Grid:
    """The entries of an array as text, and a note on what they leave out."""

    rows: list[list[str]]
    note: str
    array: Array

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grid) or self.rows != other.rows:
            return False
        return not (self.note or other.note) or np.array_equal(self.array, other.array, True)


def number(x: Array, digits: int) -> str:
    """A number, to so many significant digits."""
    if np.asarray(x).dtype.kind != "f":
        return str(int(x))
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", f"{float(x) + 0:.{digits}g}")  # -0.0 + 0 is 0.0


def number_tex(x: Array, digits: int) -> str:
    """The same, as LaTeX."""
    text = re.sub(r"e(-?\d+)", r" \\times 10^{\1}", number(x, digits))
    return text.replace("inf", r"\infty").replace("nan", r"\text{NaN}")


def shape_text(array: Array) -> str:
    """A shape, as NumPy writes it."""
    return str(array.shape) if array.ndim else ""


def _cells(matrix: Array, digits: int) -> list[list[str]]:
    """Entries with their decimal points in line, unless that would hide the small ones."""
    sizes = np.abs(matrix[matrix != 0].astype(float))
    if sizes.size and np.isfinite(sizes).all() and 1e-3 <= sizes.max() < 1e5:
        most = max(digits - 1 - math.floor(math.log10(sizes.max())), 0)
        rounded = np.round(matrix.astype(float), most) + 0
        if np.count_nonzero(rounded) == sizes.size:
            places = next(n for n in range(most + 1) if (rounded.round(n) == rounded).all())
            return [[f"{x:.{places}f}" if x else "0" for x in row] for row in rounded]
    return [[number(x, digits) for x in row] for row in matrix]


def grid(array: Array, digits: int) -> Grid:
    """An array as a matrix: a vector is a row, and further axes are stacked as more rows."""
    if array.size == 0:
        return Grid([[" "]], shape_text(array), array)
    length = array.shape[-1] if array.ndim else 1
    sides = (array.size // length, length)
    rows, columns = ([0, 1, 2, n - 1] if n > SIDE else list(range(n)) for n in sides)
    corner = np.array([[array.flat[i * length + j] for j in columns] for i in rows])
    cells = _cells(corner, digits if array.size <= 4 else max(digits - 1, 1))
    if sides[1] > SIDE:
        cells = [[*row[:3], "⋯", row[3]] for row in cells]
    if sides[0] > SIDE:
        cells.insert(3, ["⋱" if cell == "⋯" else "⋮" for cell in cells[0]])
    return Grid(cells, shape_text(array) if array.ndim > 2 or max(sides) > SIDE else "", array)


def summary(array: Array, digits: int) -> list[str]:
    """A few short lines: all of a small array, or the range of a larger one."""
    if array.ndim == 0:
        return [number(array, digits)]
    if array.size == 0:
        return ["[]"]
    if array.ndim > 2 or array.size > 6 or array.shape[-1] > 3 or array.size > 3 * array.shape[-1]:
        ends = (number(end, max(digits - 1, 1)) for end in (array.min(), array.max()))
        return [" … ".join(ends)]
    return [f"[{row}]" for row in aligned(grid(array, digits).rows, " ")]


def aligned(rows: list[list[str]], gap: str) -> list[str]:
    """The rows as text, with each column flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [gap.join(map(str.rjust, row, widths, strict=True)) for row in rows]
