"""Writing what a NumPy program refers to: numbers, arrays, imports and copies of functions."""

import ast
import inspect
import math
import sys
import textwrap
from collections.abc import Iterable
from types import FunctionType, LazyImportType, ModuleType
from typing import Any

import numpy as np

from ..ops import Op


class NotNumPyError(ValueError):
    """An op cannot be written as plain NumPy."""


def literal(x: Any) -> str:
    """Code that gives exactly this number, array or setting."""
    if isinstance(x, np.ndarray | np.generic):
        dtype = "" if x.dtype in (np.float64, np.int64, np.bool_) else f", {literal(x.dtype)}"
        if x.size == 0 or (x.size > 4 and not x.any()):
            return f"np.zeros({x.shape}, {literal(x.dtype)})"
        if x.size > 4 and (x == x.flat[0]).all():
            return f"np.full({x.shape}, {literal(x.flat[0].item())}{dtype})"
        # The shortest digits that give the same float32 are not those of the float64 it equals.
        entries = x.astype(str).astype(float) if x.dtype == np.float32 else x
        entries = entries if np.array_equal(entries.astype(x.dtype), x, True) else x
        return f"np.array({literal(entries.tolist())}{dtype})"
    if isinstance(x, float) and not math.isfinite(x):
        return repr(x).replace("inf", "np.inf").replace("nan", "np.nan")
    if isinstance(x, list | tuple):
        inside = ", ".join(map(literal, x))
        return f"[{inside}]" if isinstance(x, list) else f"({inside}{',' * (len(x) == 1)})"
    if isinstance(x, np.dtype) or (isinstance(x, type) and issubclass(x, np.generic)):
        return f"np.{np.dtype(x).name}"
    if x is None or x is ... or isinstance(x, int | float | str | slice | range):
        return repr(x)
    raise NotNumPyError(f"a setting of type {type(x).__name__} cannot be written as code")


class Definitions:
    """The statements above the program's function. None takes one of the names in `taken`."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.statements: dict[str, str] = {}
        self._meanings: dict[str, Any] = dict.fromkeys(taken, self)

    def _claim(self, name: str, x: Any) -> str:
        """Two ops may each have a `forward`, or a `scale`, of their own."""
        while self._meanings.setdefault(name, x) is not x:
            name += "_"
        return name

    def function(self, function: Any) -> str:
        """Import a function, or copy its source with all that it uses, and return its name."""
        function = inspect.unwrap(function)
        name = self._claim(getattr(function, "__name__", ""), function)
        if name not in self.statements:
            self.statements[name] = ""  # It may call itself.
            self.statements[name] = _import(function, name) or self._copy(function, name)
        return name

    def verbatim(self, function: Any) -> None:
        """Copy one of the functions that were written to be read, with its comments."""
        source = inspect.getsource(function)
        tree: Any = _DropAnnotations().visit(ast.parse(source).body[0])
        body = source.splitlines()[tree.body[0].lineno - 1 :]
        self.statements[tree.name] = "\n".join(
            [f"def {tree.name}({ast.unparse(tree.args)}):", *body]
        )

    def _copy(self, function: Any, name: str) -> str:
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        except OSError, TypeError, SyntaxError:
            tree = None
        if not isinstance(tree, ast.FunctionDef) or tree.name != function.__name__:
            del self.statements[name]
            raise NotNumPyError("it needs real arrays, and is no `def` whose source can be copied")
        tree.name, tree.decorator_list = name, []
        _DropAnnotations().visit(tree)
        own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        for part in ast.walk(tree):
            if isinstance(part, ast.arg):
                own.add(part.arg)
            elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                own.add(part.id)
        scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        for part in ast.walk(tree):
            if isinstance(part, ast.Name) and part.id in scope and part.id not in own:
                part.id = self._define(part.id, scope[part.id])
        return ast.unparse(tree)

    def _define(self, name: str, x: Any) -> str:
        x = x.resolve() if isinstance(x, LazyImportType) else x
        x = x.forward if isinstance(x, Op) else x
        if x is np:
            return "np"
        if isinstance(x, FunctionType):
            return self.function(x)
        name = self._claim(name, x)
        if isinstance(x, ModuleType) and not x.__name__.startswith(__name__.partition(".")[0]):
            self.statements[name] = f"import {_as(x.__name__, name)}"
        else:
            self.statements[name] = (callable(x) and _import(x, name)) or f"{name} = {literal(x)}"
        return name


class _DropAnnotations(ast.NodeTransformer):
    """They name types that the program has no use for."""

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns, node.type_params = None, []
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return ast.copy_location(plain, node)


def _as(own: str, name: str) -> str:
    return own if own == name else f"{own} as {name}"


def _import(function: Any, name: str) -> str:
    """The import of a function from the shortest module of another library that has it, or ""."""
    own, libraries = getattr(function, "__name__", ""), {*sys.stdlib_module_names, "numpy", "scipy"}
    homes = [
        key
        for key, module in list(sys.modules.items())
        if getattr(module, "__dict__", {}).get(own) is function
        and key.partition(".")[0] in libraries
    ]
    return f"from {min(homes, key=len)} import {_as(own, name)}" if homes else ""
