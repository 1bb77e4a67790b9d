"""Arrays as heat maps. The page carries each array once, and assets/maps.js draws it."""

import base64
import json
from html import escape

import numpy as np

from ..ops import Array
from .digits import SIDE, Grid
from .slides import Map

#: An array with more entries than this is a heat map.
FEW = 12
#: The most entries that a page carries of one array, and in all. The rest stay cut-off matrices.
LARGEST, IN_ALL = 250_000, 2_000_000


class HeatMaps:
    """The arrays of one page."""

    def __init__(self, hint: str) -> None:
        self.hint, self.room = escape(hint), IN_ALL
        self.numbers: dict[tuple[tuple[int, ...], int, bytes], int] = {}

    def _number(self, array: Array) -> int | None:
        """Where the page keeps an array, or None if it has no room."""
        if not 0 < np.size(array) <= LARGEST:
            return None
        array = np.asarray(array, "<f4" if array.dtype == np.float32 else "<f8")
        key = array.shape, array.itemsize, array.tobytes()
        if key not in self.numbers and array.size <= self.room:
            self.numbers[key], self.room = len(self.numbers), self.room - array.size
        return self.numbers.get(key)

    def _button(self, shown: Array, **data: object) -> str | None:
        if (number := self._number(shown)) is None:
            return None
        spec = escape(json.dumps({"shown": number, **data}))
        return f'<button class="heat" title="{self.hint}" data-map="{spec}"></button>'

    def in_line(self, grid: Grid) -> str | None:
        """An array inside an equation, unless it is to be a matrix of numbers."""
        array = grid.array
        large = array.size > (4 if array.ndim > 2 else FEW) or max(array.shape, default=0) > SIDE
        return self._button(array) if large else None

    def in_picture(self, map: Map) -> str | None:
        """A heat map of a picture."""
        window, whole = map.window and map.window._asdict(), self._number(map.whole)
        scale = map.scale if map.scale and np.isfinite(map.scale) else None
        return self._button(
            map.shown.array, whole=whole, window=window, marks=map.marks, scale=scale
        )

    def json(self) -> str:
        """Each array's shape, the bytes in one entry, and the entries."""
        arrays = [(*key[:2], base64.b64encode(key[2]).decode()) for key in self.numbers]
        return json.dumps(arrays)
