"""One function of rows, run eagerly while the work is small and as machine code once it is not."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..core import EAGER, Tensor, mode
from ..ops import Array
from ..tape import Loop, Steps, costs
from ..training.settings import require_mode

#: About how many ops a function has, and how many of them work through all its entries.
_OPS, _PASSES = 16, 8
#: About how many entries the work on one block has. NumPy stores them, so they must fit the cache.
_BLOCK, _EAGER_BLOCK = 1 << 21, 1 << 16
#: How many row numbers exist at a time.
_STRETCH = 1 << 19


class Runner:
    """Applies a function of arrays or tensors to rows of data, in one of three ways.

    function  gets its rows of each array, and returns an array, a tensor, a tuple of them or None.
              All else that changes between calls must be held in tensors that it closes over
    entries   the size of the largest array that it makes for one row, such as k × d for distances
    repeats   about how many times the first call will be made again, as in the rounds of a fit
    block     how many rows `map` and `sum` take at a time, once compiled
    compile   "auto" compiles once the work has become large enough; True at once; False never

    The choice rests on the amount of work and never on the clock, so results repeat. Keep one
    runner for a whole fit. Row numbers are not checked: they must lie in `range(len(array))`.

    >>> X, centre = np.arange(6.0).reshape(3, 2), xg.tensor([2.0, 3.0])
    >>> Runner(lambda x: abs(x - centre).sum(axis=1)).map([X])
    array([4., 0., 4.])
    """

    def __init__(
        self,
        function: Callable[..., Any],
        entries: int = 1,
        *,
        repeats: float = 1,
        block: int | None = None,
        compile: bool | str = "auto",
    ) -> None:
        require_mode(compile)
        self.function, self.entries, self.repeats = function, max(int(entries), 1), repeats
        self.block = block or 1 << min(max((_BLOCK // self.entries).bit_length() - 1, 5), 12)
        self.compile = compile
        #: Whether the latest call ran as machine code.
        self.compiled = False
        self._expected = self._spent = 0.0
        self._loops: dict[bool, Loop] = {}
        self._left: Any = None  # for `sum`: how many rows are still to come

    def steps(self, arrays: Sequence[Array], rows: Any) -> Any:
        """Step i takes `array[rows[i]]` of each array: one row, or a batch if `rows` is a matrix.

        This is for learning online: the function may update tensors. Its results are stacked.

        >>> total = xg.tensor(0.0)
        >>> def add(x):
        ...     total.data = total + x
        ...     return total
        >>> Runner(add).steps([np.array([1.0, 10.0])], [1, 0, 1])
        array([10., 11., 21.])
        """
        rows = np.asarray(rows, np.int64)
        if self._wants_code(len(rows), rows.size):
            return _unpacked(self._run(arrays, rows))
        results = [_packed(self.function(*[x[i] for x in arrays])) for i in rows]
        return _unpacked([np.stack(each) for each in zip(*results, strict=True)])

    def map(self, arrays: Sequence[Array], rows: Any = None) -> Any:
        """The function's results for `rows` (by default all), worked out a block at a time.

        It must treat each row alone, give a result for each, and change nothing.
        """
        return self._gather(arrays, rows, kept=None)

    def sum(self, arrays: Sequence[Array], rows: Any = None, kept: int = 0) -> Any:
        """The function's results for blocks of `rows` (by default all), added up in float64.

        The last block may be padded, so the function gets one more argument: a mask that is True
        for the rows that count. The first `kept` results are not added up, but joined as by `map`.

        >>> Runner(lambda x, real: (x * real).sum()).sum([np.arange(5.0)])
        np.float64(10.0)
        """
        return self._gather(arrays, rows, kept)

    def _gather(self, arrays: Sequence[Array], rows: Any, kept: int | None) -> Any:
        count = len(arrays[0] if rows is None else rows)
        wholes: list[Array] = []
        totals: list[Array] = []
        for start, stop, parts in self._blocks(arrays, rows, count, masked=kept is not None):
            pieces, terms = parts[:kept], parts[len(parts[:kept]) :]
            if self.compiled:
                pieces = [
                    x.reshape(len(x) * self.block, *x.shape[2:])[: stop - start] for x in pieces
                ]
            if stop - start == count:
                wholes = [x if self.compiled else x.copy() for x in pieces]
            else:
                wholes = wholes or [np.empty((count, *x.shape[1:]), x.dtype) for x in pieces]
                for whole, piece in zip(wholes, pieces, strict=True):
                    whole[start:stop] = piece
            terms = [
                np.add.reduce(x, 0, float) if self.compiled else x.astype(float) for x in terms
            ]
            totals = [a + b for a, b in zip(totals, terms, strict=True)] if totals else terms
        return _unpacked(wholes + totals)

    def _blocks(
        self, arrays: Sequence[Array], rows: Any, count: int, masked: bool
    ) -> Iterator[tuple[int, int, Sequence[Array]]]:
        """The results from row `start` to `stop`: of one block, or if compiled, a stack."""
        start, size = 0, max(_EAGER_BLOCK // self.entries, min(_BLOCK // self.entries, 64), 1)
        self._wants_code(-(-count // size), count)
        while self.compiled and start < count:
            # The results of `sum` are as large for a small block as for a large one.
            stop = min(start + (64 * self.block if masked else max(_STRETCH, self.block)), count)
            chosen, real = np.arange(start, stop + (start - stop) % self.block), stop - start
            if rows is not None:
                chosen[:real] = rows[start:stop]
            chosen[real:] = chosen[0]
            yield (
                start,
                stop,
                self._run(arrays, chosen.reshape(-1, self.block), real if masked else None),
            )
            start = stop
        for first in range(start, max(count, 1), size):
            stop = min(first + size, count)
            block = [x[first:stop] if rows is None else x[rows[first:stop]] for x in arrays]
            block = [_for_numpy(x) for x in block]
            mask = [np.ones(stop - first, bool)] if masked else []
            yield first, stop, _packed(self.function(*block, *mask))

    def _wants_code(self, calls: int, rows: int) -> bool:
        cost = calls * _OPS * costs.OP + rows * self.entries * _PASSES * costs.ENTRY
        self._expected, self._spent = self._expected or cost * self.repeats, self._spent + cost
        worthwhile = max(self._expected, self._spent) > costs.break_even()
        wanted = worthwhile if self.compile == "auto" else self.compile is True
        free = mode.observer is None and mode.interpreter is not EAGER and costs.has_compiler()
        self.compiled = wanted and rows > 0 and free and not mode.interpreter.traces_arrays
        return self.compiled

    def _run(self, arrays: Sequence[Array], rows: Array, real: int | None = None) -> Any:
        """The stacked results of machine code. With `real`, only so many of the rows count."""
        masked = real is not None
        if masked not in self._loops:
            self._left = Tensor(0) if masked else self._left
            body = _body(self.function, self._left if masked else None)
            self._loops[masked] = Loop(body, compile=True, trusted=True)
        if masked:
            self._left.array = np.array(real)
        return self._loops[masked].run(Steps.alike(arrays, rows))


def _body(function: Callable[..., Any], left: Tensor | None) -> Callable[..., Any]:
    def body(*rows: Any) -> Any:
        if left is not None:
            size = rows[0].shape[0]
            rows = (*rows, np.arange(size) < left.array)
            left.array = left.array - size
        return _packed(function(*rows))

    return body


def _for_numpy(block: Array) -> Array:
    """NumPy is quickest with the long axis innermost, so a narrow table is stored by columns."""
    return np.asfortranarray(block) if block.ndim == 2 and block.shape[1] < len(block) else block


def _packed(results: Any) -> tuple[Array, ...]:
    results = () if results is None else results if isinstance(results, tuple) else (results,)
    return tuple(x.array if isinstance(x, Tensor) else x for x in results)


def _unpacked(results: Sequence[Array]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None
