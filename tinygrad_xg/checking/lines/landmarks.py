"""What a line of a backward pass may rightly hold: a value from the forward pass, or its gradient.

The forward pass never meets a tensor. Each of its expressions is nudged in two random directions,
which gives two numbers that stand for its whole gradient, at the cost of four runs.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...core.graph import Location
from ...ops import Array
from ..arguments import is_float
from .hooks import Hooked, hook

#: An expression that runs more often, as in a loop over pixels, has values but no gradients.
VISITS = 8
_STEP = 1e-6


@lru_cache(64)
def _directions(size: int) -> Array:
    return np.random.default_rng(size).normal(size=(2, size))


def sketch(x: Array) -> Array:
    """Two random sums of an array's entries, which tell it from any other."""
    return _directions(np.size(x)) @ np.ravel(x)


class Landmark(NamedTuple):
    """`kind` is "value", "gradient", or "share" for the gradient through one use of a variable."""

    kind: str
    name: str
    #: What it is multiplied by, in the array that matched it.
    factor: float = 1.0


class Expression(NamedTuple):
    name: str
    is_use: bool
    location: Location
    code: str


class Forward(Hooked):
    """The user's code, with each expression's value passed through `change`."""

    def __init__(self, functions: list[Any]) -> None:
        self.expressions: list[Expression] = []
        super().__init__(functions)

    def visit(self, node: Any, name: str | None = None) -> Any:
        written = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        if written or isinstance(node, ast.pattern | ast.JoinedStr):
            return node
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name | ast.Attribute):
            node.value = self.visit(node.value, ast.unparse(node.targets[0]))
            return node
        kinds = ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BinOp | ast.UnaryOp
        if not (isinstance(node, kinds | ast.Compare) or type(getattr(node, "value", 0)) is float):
            return self.generic_visit(node)
        is_use = not name and isinstance(node, ast.Name | ast.Attribute)
        place = Location(self.code.co_filename, node.lineno), self.lines[node.lineno - 1].strip()
        self.expressions.append(Expression(name or ast.unparse(node), is_use, *place))
        return hook("tap", len(self.expressions) - 1, self.generic_visit(node))

    def tap(self, n: int, value: Any) -> Any:
        return self.change(n, value) if self.is_active else value

    @contextmanager
    def changing(self, change: Callable[[int, Any], Any]) -> Iterator[None]:
        self.change = change
        with self.active():
            yield


class Landmarks:
    """`loss(values)` is the weighted sum of the outputs, as the installed `forward` computes it."""

    def __init__(
        self, forward: Forward, loss: Callable[[list[Array]], float], inputs: dict[str, Array]
    ) -> None:
        self.forward, self.loss, self.inputs = forward, loss, list(inputs.values())
        self._known: dict[int, list[tuple[Landmark, Array]]] = defaultdict(list)
        #: The integers that each name takes, and the expressions that are tiny constants.
        self.integers: dict[str, set[int]] = defaultdict(set)
        self.guards: list[int] = []
        seen: dict[int, list[Array]] = defaultdict(list)

        def record(n: int, value: Any) -> Any:
            if is_float(value) and np.size(value) and len(seen[n]) < 64:
                seen[n].append(np.array(value))
            elif isinstance(value, int | np.integer):
                self.integers[forward.expressions[n].name].add(int(value))
            return value

        def moved(i: int, move: Array) -> float:
            return loss([x + move if j == i else x for j, x in enumerate(self.inputs)])

        with forward.changing(record):
            self.level = loss(self.inputs)
        for i, (name, x) in enumerate(inputs.items()):
            self._add("value", name, x.size, sketch(x))
            slopes = _slopes(partial(moved, i), x)
            self._add("gradient", name, x.size, slopes)
        used = [values for n, values in seen.items() if self._measure(n, values)]
        entries = [x.ravel() for values in used for x in values]
        self._entries = np.unique(np.concatenate([[np.inf], *entries], dtype=np.float32))
        self._tables = {
            size: np.array([x for _, x in known]) for size, known in self._known.items()
        }

    def _add(self, kind: str, name: str, size: int, numbers: Array) -> None:
        if np.isfinite(numbers).all() and np.abs(numbers).max() > 1e-9:
            self._known[size].append((Landmark(kind, name), numbers))

    def _measure(self, n: int, values: list[Array]) -> bool:
        def loss(move: Array, at: int | None) -> float:
            visits = iter(range(10**9))

            def change(m: int, x: Any) -> Any:
                return x + move if m == n and is_float(x) and at in (next(visits), None) else x

            with self.forward.changing(change):
                return self.loss(self.inputs)

        # One function may hold both passes, and then only what moves the loss is a landmark.
        first, (name, is_use, *_) = values[0], self.forward.expressions[n]
        alike = all(x.shape == first.shape for x in values)
        move = _directions(first.size)[0].reshape(first.shape) if alike else 0.1
        if loss(move, None) == self.level:
            return False
        if not first.ndim and 0 < first <= 1e-3 and all(x == first for x in values):
            self.guards.append(n)
        for at, x in enumerate(values):
            self._add("value", name, x.size, sketch(x))
            if len(values) <= VISITS:
                slopes = _slopes(partial(loss, at=at), x)
                self._add("share" if is_use else "gradient", name, x.size, slopes)
        return True

    def holds(self, x: Array) -> bool:
        """Whether each entry is one from the forward pass, as those of a row or a window are."""
        x = x.astype(np.float32)
        return bool((self._entries.take(self._entries.searchsorted(x), mode="clip") == x).all())

    def matches(self, x: Array) -> list[Landmark]:
        """The landmarks that this array is, as it stands or transposed, or is a multiple of."""
        if (table := self._tables.get(x.size)) is None:
            return []
        found = []
        for numbers in map(sketch, (x, x.T) if x.ndim == 2 else (x,)):
            factors = table @ numbers / np.sum(table**2, axis=1)
            gaps = np.abs(factors[:, None] * table - numbers).max(axis=1)
            for i in np.flatnonzero(gaps < 2e-6 * np.abs(numbers).max()):
                mark, exact = self._known[x.size][i][0], abs(factors[i] - 1) < 2e-6
                if exact or (x.size > 1 and mark.kind != "value"):
                    found.append(mark._replace(factor=float(f"{factors[i]:.5g}")))
        return found

    def named(self, size: int) -> list[Landmark]:
        return [mark for mark, _ in self._known.get(size, [])]


def _slopes(loss: Callable[..., float], x: Array) -> Array:
    step = _STEP * (np.abs(x[np.isfinite(x)]).max(initial=0) or 1)
    moves = step * _directions(x.size).reshape(2, *x.shape)
    return np.array([loss(move) - loss(-move) for move in moves]) / (2 * step)
