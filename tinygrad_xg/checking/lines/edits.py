"""Small edits of one statement, in three families, from the commonest slips to the rarest."""

import ast
import re
from collections.abc import Callable, Iterator
from inspect import ismodule
from itertools import combinations
from typing import Any

import numpy as np

from ..arguments import is_float
from .readings import Reading

#: Nothing can stop a call of NumPy, so no edit may make an array of more entries than this.
ROOM = 2 * 10**7

_OPERATORS = {
    ast.Add: "- *", ast.Sub: "+", ast.Mult: "/ + @", ast.Div: "*", ast.MatMult: "*", ast.Pow: "*",
    ast.FloorDiv: "% *", ast.Mod: "//",
}  # fmt: skip
_WORDS = [
    ("sum", "mean"), ("max", "min"), ("argmax", "argmin"), ("maximum", "minimum"), ("sin", "cos"),
    ("zeros", "ones"), ("zeros_like", "ones_like"), ("exp", "log"), ("dot", "outer", "multiply"),
    ("True", "False"), (">", "<", ">=", "<=", "==", "!="), ("+=", "-=", "*=", "/=", "="),
]  # fmt: skip
_AROUND_ARRAYS = [
    "-{}", "{}.T", "2 * {}", "{} / 2", "{} ** 2", "1 - {}", "{} - 1", "1 / {}", "{}.copy()",
    "{}.sum(axis=0)", "{}.sum(axis=1, keepdims=True)", "{}.sum(axis=0, keepdims=True)", "{} > 0",
    "np.sqrt({})", "np.tanh({})", "np.exp({})",
]  # fmt: skip
_AROUND_OTHERS = ["{} + 1", "{} - 1", "-{}", "2 * {}"]
_SIZED = r"(\w+\.)*(ones|zeros|empty|full|eye|tile|repeat)\("
_SLOPES = ["({0} > 0)", "(1 - {0})", "{0} * (1 - {0})", "(1 - {0} ** 2)"]


class Editor:
    """Edits of a line, with the names in its scope, and the `indices` of the other lines."""

    def __init__(self, line: Reading, indices: dict[str, int]) -> None:
        statement, scope = line.statement, line.scope
        self.text, self.tree, self.scope = statement.text, statement.tree, scope
        self.source, self.targets = self.text.encode(), statement.targets
        self.counter, self.indices = statement.counter, indices
        unique = {id(x): name for name, x in reversed(scope.items()) if isinstance(x, np.ndarray)}
        self.arrays = [name for name in scope if name in unique.values()]
        self.largest = max([1, *[x.size for x in scope.values() if isinstance(x, np.ndarray)]])
        integers = {name: int(x) for name, x in scope.items() if isinstance(x, int | np.integer)}
        self.integers = [name for name, x in integers.items() if abs(x) * self.largest < ROOM]
        self.numbers = [name for name, x in scope.items() if isinstance(x, float)]
        self.numpy = next((name for name, x in scope.items() if x is np), "np")
        #: The parts to edit, from the outside in, and whether each is an index or a size.
        self.nodes = dict(self._parts(self.tree, bool(line.integers)))
        #: A multiple of a shape would be a shape of very many axes.
        self.operands = [node for node in self.nodes if not self._is_sequence(node)]

    def _is_sequence(self, node: Any) -> bool:
        text = self._of(node)
        shape = re.fullmatch(r".*\.shape(\[.*:.*\]|\(.*\))?", text)
        listed = isinstance(node, ast.Tuple | ast.List)
        return bool(shape) or listed or isinstance(self.scope.get(text), tuple | list)

    def _parts(self, node: Any, counts: bool) -> Iterator[tuple[Any, bool]]:
        in_target = _is_stored(node) or isinstance(self.tree, ast.Expr)
        counts |= isinstance(node, ast.Call) and bool(re.match(_SIZED, self._of(node)))
        for child in ast.iter_child_nodes(node):
            text = self._of(child) if isinstance(child, ast.expr) else ""
            if text in self.targets and (in_target or _is_stored(child)):
                continue  # An edit writes nothing that the line did not.
            in_index = child is getattr(node, "slice", None) or isinstance(child, ast.keyword)
            called = child is getattr(node, "func", None) or ismodule(self.scope.get(text))
            is_value = not (_is_stored(child) or isinstance(child, ast.Slice | ast.Starred))
            if text and is_value and not called:
                yield child, counts or in_index
            if not isinstance(child, ast.JoinedStr):
                yield from self._parts(child, counts or in_index)

    def _of(self, node: Any) -> str:
        return self.source[node.col_offset : node.end_col_offset].decode()

    def _each(self, rewrite: Callable[[Any, str], Iterator[str]], nodes: Any) -> Iterator[str]:
        for node in nodes:
            before, after = self.source[: node.col_offset], self.source[node.end_col_offset :]
            for new in rewrite(node, f"({self._of(node)})"):
                bare = isinstance(node, ast.Tuple) and ":" in new  # Slices take no brackets.
                yield f"{before.decode()}{new if bare else f'({new})'}{after.decode()}"

    def replacements(self) -> Iterator[str]:
        """One operator, constant or name is another, or one part is left out."""
        for match in re.finditer(r"\w+|[-+*/<>=!]?=(?= )|[<>]", self.text):
            for word in next((group for group in _WORDS if match[0] in group), ()):
                if word != "outer" or self.largest**2 < ROOM:
                    yield self.text[: match.start()] + word + self.text[match.end() :]
        if repeated := re.fullmatch(r"([\w.]+)\[(.*?)\] \+?= (.*)", self.text):
            yield "{}.add.at({}, ({}), {})".format(self.numpy, *repeated.groups())
        yield from self._each(self._replacements, self.nodes)

    def _replacements(self, node: Any, text: str) -> Iterator[str]:
        if self.counter and node is self.tree.value:
            yield f"reversed({text})"
        value: Any = self.scope.get(self._of(node))
        if hasattr(value, "real"):
            is_index = self.nodes[node] and not np.ndim(value)
            names = self.integers if is_index else self.integers + self.numbers + self.arrays
            yield from ["0"] * is_index
            yield from sorted(names, key=lambda name: np.shape(self.scope[name]) != np.shape(value))
        match node:
            case ast.Constant(int(x) | float(x)) if not isinstance(x, bool):
                yield from map(repr, [x + 1, x - 1, -x, x * 2, x / 2])
                yield from self.integers + self.numbers
            case ast.BinOp(left, op, right):
                a, b = f"({self._of(left)})", f"({self._of(right)})"
                yield from (f"{a} {new} {b}" for new in _OPERATORS.get(type(op), "").split())
                yield from (ast.unparse(ast.BinOp(right, op, left)), a, b)
            case ast.UnaryOp(_, inner) | ast.Attribute(inner) | ast.Subscript(inner):
                yield self._of(inner)
            case ast.Tuple(parts) | ast.List(parts):
                yield from map(", ".join, _swaps(list(map(self._of, parts))))
                if self.nodes[node]:
                    yield from (index for index, n in self.indices.items() if n == len(parts))
            case ast.Call(function, arguments, keywords):
                given, named = list(map(self._of, arguments)), list(map(ast.unparse, keywords))
                yield from given[:1]
                if isinstance(function, ast.Attribute):
                    yield self._of(function.value)
                lists = [[*given, *named, more] for more in ("keepdims=True", "axis=0", "axis=1")]
                lists += [given + [x for x in named if x != gone] for gone in named]
                lists += [swapped + named for swapped in _swaps(given)]
                yield from (f"{self._of(function)}({', '.join(items)})" for items in lists)

    def wrappings(self) -> Iterator[str]:
        """A sign, a transpose, a square or a sum is put around one part."""

        def rewrite(node: Any, text: str) -> Iterator[str]:
            for form in _AROUND_OTHERS if self.nodes[node] else _AROUND_ARRAYS:
                yield form.replace("np.", f"{self.numpy}.").format(text)

        return self._each(rewrite, self.operands)

    def extensions(self) -> Iterator[str]:
        """One part gains a factor or a term."""
        floats = [name for name in self.arrays if is_float(self.scope[name])]
        lengths = {
            n: f"{name}.shape[{axis}]"
            for name in reversed(floats)
            for axis, n in enumerate(self.scope[name].shape)
        }
        sizes = {self.scope[name].size: f"{name}.size" for name in reversed(floats)} | lengths

        def rewrite(node: Any, text: str) -> Iterator[str]:
            scalars = self.integers + self.numbers
            if self.nodes[node]:
                yield from (f"{text} {op} {name}" for name in scalars for op in "*+-")
                return
            yield from (f"{text} {op} {x}" for x in [*scalars, *sizes.values()] for op in "/*")
            yield from (f"{text} {op} {name}" for name in self.numbers for op in "+-")
            yield from (f"{text} {op} {name}" for name in self.arrays for op in "*+-/")
            if node is self.tree.value:
                yield from (f"{text} * {form.format(x)}" for x in floats for form in _SLOPES)

        return self._each(rewrite, self.operands)


def is_editable(line: Reading) -> bool:
    """Only NumPy's arrays are put back, should a line lose the `.copy()` of a frame or a tensor."""
    named = {ast.unparse(x) for x in ast.walk(line.statement.tree) if isinstance(x, ast.expr)}
    arrays = [x for name, x in line.scope.items() if name in named and hasattr(x, "__array__")]
    return all(isinstance(x, np.ndarray | np.generic) for x in arrays)


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _swaps(items: list[str]) -> Iterator[list[str]]:
    for i, j in combinations(range(len(items)), 2):
        yield [items[{i: j, j: i}.get(k, k)] for k in range(len(items))]


FAMILIES = Editor.replacements, Editor.wrappings, Editor.extensions
