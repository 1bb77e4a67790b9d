"""Running the user's functions with hooks written into them. Their files are only read."""

import ast
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, pairwise
from types import CodeType
from typing import Any

from ..plain.source import definition
from ..sandbox import codes_in

_HOOKS = "<the hooks>"


class Halt(BaseException):
    """A run must not go on. It is no `Exception`, which the user's code might catch."""


def hook(name: str, *arguments: Any) -> ast.Call:
    """A call of one of the hooks, for a syntax tree."""
    nodes = [x if isinstance(x, ast.expr) else ast.Constant(x) for x in arguments]
    return ast.Call(ast.Attribute(ast.Constant(_HOOKS), name, ast.Load()), nodes, [])


def _compiled(node: ast.FunctionDef, like: CodeType, hooks: Any) -> CodeType:
    """The function's code, with the outer variables of the original, and its private names."""
    path = like.co_qualname.split(".")
    classes = [a for a, b in pairwise(path) if "<locals>" not in (a, b)]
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


def _acts(branch: list[ast.stmt]) -> bool:
    """Whether a branch may do more than compute."""
    nodes = (node for statement in branch for node in ast.walk(statement))
    return any(isinstance(node, ast.With | ast.Expr) for node in nodes)


class Hooked(ast.NodeTransformer):
    """Some functions, rewritten by a subclass's `visit` methods to call its other methods."""

    def __init__(self, functions: list[Any]) -> None:
        self.codes: dict[CodeType, CodeType] = {}
        self.functions, self.thread, self.runs = functions, 0, 0
        #: The branches that the first run took.
        self.taken: set[int] = set()
        numbers = count()
        for code, function in {f.__code__: f for f in functions}.items():
            if source := definition(function):
                self.code, (node, self.lines) = code, source
                ifs = [x for x in ast.walk(node) if isinstance(x, ast.If)]
                gated = [
                    (x, part) for x in ifs for part in ("body", "orelse") if _acts(getattr(x, part))
                ]
                node.body = self.visit(ast.Module(node.body)).body
                for branching, part in gated:
                    getattr(branching, part).insert(0, ast.Expr(hook("gate", next(numbers))))
                with suppress(SyntaxError):
                    if (new := _compiled(node, code, self)).co_freevars == code.co_freevars:
                        self.codes[code] = new

    @property
    def is_active(self) -> bool:
        return self.thread == threading.get_ident()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Outside this, and in other threads, the hooks do nothing."""
        self.thread = threading.get_ident()
        try:
            yield
        finally:
            self.thread, self.runs = 0, self.runs + 1

    def gate(self, branch: int) -> None:
        """A changed value must not lead into a branch that saves a file, or exits."""
        if self.is_active and not self.runs:
            self.taken.add(branch)
        elif self.is_active and branch not in self.taken:
            raise Halt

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
