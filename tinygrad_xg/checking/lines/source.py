"""Running the user's functions with hooks written into them. Their files are only read."""

import ast
import inspect
import linecache
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any

from ..sandbox import codes_in

_HOOKS = "<the hooks>"


def hook(name: str, *arguments: Any) -> ast.Call:
    """A call of one of the hooks, for a syntax tree."""
    nodes = [x if isinstance(x, ast.expr) else ast.Constant(x) for x in arguments]
    return ast.Call(ast.Attribute(ast.Constant(_HOOKS), name, ast.Load()), nodes, [])


def definition(code: CodeType) -> ast.FunctionDef | None:
    """The syntax tree of a function or a lambda, from its file or its notebook cell."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # The file holds more than Python, as a page of a manual does.
        try:
            lines, first = inspect.getsourcelines(code)
            opening = "if True:\n" if lines[0][0].isspace() else "\n"
            tree = ast.increment_lineno(ast.parse(opening + "".join(lines)), first - 2)
        except (OSError, SyntaxError):
            return None
    ends = {(line, column) for _, line, _, column in code.co_positions()}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min(x.lineno for x in [node, *node.decorator_list]) == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            end = node.body.end_lineno, node.body.end_col_offset
            if code.co_name == "<lambda>" and end in ends:
                function: Any = ast.parse("def function(): pass").body[0]
                function.args = node.args
                function.body = [ast.copy_location(ast.Return(node.body), node.body)]
                return ast.copy_location(function, node)
    return None


def _compiled(node: ast.FunctionDef, like: CodeType, hooks: Any) -> CodeType:
    """The function's code, with the outer variables of the original, and its private names."""
    path = like.co_qualname.split(".")
    classes = [a for a, b in zip(path, path[1:], strict=False) if "<locals>" not in (a, b)]
    outer = ", ".join(name for name in like.co_freevars if name != "__class__")
    module: Any = ast.parse(f"def outer({outer}):\n class {(classes or ['_'])[-1]}: pass")
    # The class's own name must not become one more outer variable.
    if classes and classes[-1] not in like.co_freevars:
        module.body[0].body.insert(0, ast.Global([classes[-1]]))
    node.name, node.decorator_list, node.returns = "_hooked_", [], None
    module.body[0].body[-1].body = [node]
    whole = compile(ast.fix_missing_locations(module), like.co_filename, "exec", dont_inherit=True)

    def link(code: CodeType) -> CodeType:
        constants = (
            link(x) if isinstance(x, CodeType) else hooks if x == _HOOKS else x
            for x in code.co_consts
        )
        return code.replace(co_consts=tuple(constants))

    code = next(x for x in codes_in(whole) if x.co_name == node.name)
    return link(code).replace(co_name=like.co_name)


class Hooked(ast.NodeTransformer):
    """Some functions, rewritten by a subclass's `visit` methods to call its other methods."""

    def __init__(self, functions: list[Any]) -> None:
        self.codes: dict[CodeType, CodeType] = {}
        self.functions = functions
        for code in dict.fromkeys(function.__code__ for function in functions):
            if node := definition(code):
                self.code = code
                node.body = self.generic_visit(ast.Module(node.body, [])).body  # type: ignore[attr-defined]
                with suppress(SyntaxError):
                    if (new := _compiled(node, code, self)).co_freevars == code.co_freevars:
                        self.codes[code] = new

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Swapping code reaches a function by whatever route it is called."""
        originals = [(function, function.__code__) for function in self.functions]
        try:
            for function, code in originals:
                function.__code__ = self.codes.get(code, code)
            yield
        finally:
            for function, code in originals:
                function.__code__ = code
