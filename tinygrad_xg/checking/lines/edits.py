"""Small edits of one statement, in three families, from the commonest slips to the rarest."""

import ast
import re
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from ..arguments import is_float
from .program import Statement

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
_SLOPES = ["({0} > 0)", "(1 - {0})", "{0} * (1 - {0})", "(1 - {0} ** 2)"]


class Editor:
    """Edits of a statement that use the names in `scope`. `counts` is for one that gives integers."""

    def __init__(self, statement: Statement, scope: dict[str, Any], counts: bool) -> None:
        self.text, self.tree, self.scope = statement.text, statement.tree, scope
        self.source, self.targets = self.text.encode(), statement.targets
        self.counter = statement.counter
        unique = {id(x): name for name, x in reversed(scope.items()) if isinstance(x, np.ndarray)}
        self.arrays = [name for name in scope if name in unique.values()]
        # A huge integer could make a huge array, in a call that nothing can stop.
        self.integers = [
            n for n, x in scope.items() if isinstance(x, int | np.integer) and abs(x) < 4096
        ]
        self.numbers = [name for name, x in scope.items() if isinstance(x, float)]
        self.numpy = next((name for name, x in scope.items() if x is np), "np")
        #: The parts to edit, from the outside in, and whether each is an index or a size.
        self.nodes = dict(self._parts(self.tree, counts))

    def _parts(self, node: Any, counts: bool) -> Iterator[tuple[Any, bool]]:
        for child in ast.iter_child_nodes(node):
            text = self._of(child) if isinstance(child, ast.expr) else ""
            stored = isinstance(getattr(child, "ctx", None), ast.Store)
            in_target = isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(
                self.tree, ast.Expr
            )
            if isinstance(child, ast.JoinedStr) or (text in self.targets and (stored or in_target)):
                continue  # An edit writes nothing that the line did not.
            is_index = (
                counts or child is getattr(node, "slice", None) or isinstance(child, ast.keyword)
            )
            called = child is getattr(node, "func", None) or isinstance(
                self.scope.get(text), ModuleType
            )
            whole = not (stored and isinstance(child, ast.Subscript))
            if text and whole and not called and not isinstance(child, ast.Slice | ast.Starred):
                yield child, is_index
            yield from self._parts(child, is_index)

    def _of(self, node: Any) -> str:
        return self.source[node.col_offset : node.end_col_offset].decode()

    def _each(self, rewrite: Callable[[Any, str], Iterator[str]]) -> Iterator[str]:
        for node in self.nodes:
            before, after = self.source[: node.col_offset], self.source[node.end_col_offset :]
            for new in rewrite(node, f"({self._of(node)})"):
                bare = isinstance(node, ast.Tuple) and ":" in new  # Slices take no brackets.
                yield f"{before.decode()}{new if bare else f'({new})'}{after.decode()}"

    def replacements(self) -> Iterator[str]:
        """One operator, constant or name is another, or one part is left out."""
        for match in re.finditer(r"\w+|[-+*/<>=!]?=(?= )|[<>]", self.text):
            for word in next((group for group in _WORDS if match[0] in group), ()):
                yield self.text[: match.start()] + word + self.text[match.end() :]
        if repeated := re.fullmatch(r"([\w.]+)\[(.*?)\] \+?= (.*)", self.text):
            yield "{}.add.at({}, ({}), {})".format(self.numpy, *repeated.groups())
        yield from self._each(self._replacements)

    def _replacements(self, node: Any, text: str) -> Iterator[str]:
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            x = node.value
            yield from map(repr, [x + 1, x - 1, -x, x * 2, x / 2])
            yield from self.integers + self.numbers
        if self.counter and node is self.tree.value:
            yield f"reversed({text})"
        if (value := self.scope.get(self._of(node))) is not None and hasattr(value, "real"):
            names = self.integers + (
                [] if self.nodes[node] and not np.ndim(value) else self.numbers + self.arrays
            )
            yield from sorted(names, key=lambda name: np.shape(self.scope[name]) != np.shape(value))
        if isinstance(node, ast.BinOp):
            left, right = f"({self._of(node.left)})", f"({self._of(node.right)})"
            yield from (f"{left} {op} {right}" for op in _OPERATORS.get(type(node.op), "").split())
            yield ast.unparse(ast.BinOp(node.right, node.op, node.left))
            yield from (left, right)
        if isinstance(node, ast.UnaryOp | ast.Attribute | ast.Subscript):
            yield self._of(getattr(node, "operand", None) or node.value)  # type: ignore[union-attr]
        items = (
            [self._of(x) for x in getattr(node, "elts", getattr(node, "args", []))]
            if not isinstance(node, ast.Lambda)
            else []
        )
        opening, keywords = "", []
        if isinstance(node, ast.Call):
            opening, keywords = self._of(node.func), [ast.unparse(x) for x in node.keywords]
            yield from items[:1] + [self._of(x) for x in [getattr(node.func, "value", None)] if x]
            for more in "keepdims=True", "axis=0", "axis=1":
                yield f"{opening}({', '.join([*items, *keywords, more])})"
            for gone in keywords:
                yield f"{opening}({', '.join(items + [x for x in keywords if x != gone])})"
        for i, j in [(i, j) for j in range(len(items)) for i in range(j)]:
            swapped = [items[{i: j, j: i}.get(k, k)] for k in range(len(items))]
            listed = ", ".join(swapped + keywords)
            yield f"{opening}({listed})" if opening else listed

    def wrappings(self) -> Iterator[str]:
        """A sign, a transpose, a square or a sum is put around one part."""

        def rewrite(node: Any, text: str) -> Iterator[str]:
            for form in _AROUND_OTHERS if self.nodes[node] else _AROUND_ARRAYS:
                yield form.replace("np.", f"{self.numpy}.").format(text)

        return self._each(rewrite)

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

        return self._each(rewrite)


FAMILIES = Editor.replacements, Editor.wrappings, Editor.extensions
