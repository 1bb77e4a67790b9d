"""The user's code as numbered statements, each of which can be watched, nudged or replaced."""

import ast
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType
from typing import Any

from ...core.graph import Location
from .hooks import Halt, Hooked, hook

#: The expression in a `return`, a `for` or an `if` is first assigned to this name.
VALUE = "_value_"


@dataclass(eq=False)
class Statement:
    """An assignment or a call, as `text`. For a header or a return, `form` turns it back."""

    location: Location
    #: As the user wrote it.
    code: str
    function: CodeType
    text: str
    #: What it writes, without any index: dx for `dx[i] += g`. There are several for `a, b = ...`.
    targets: list[str]
    #: The local names that it binds.
    binds: list[str]
    form: str | None = None
    #: The variable of a loop.
    counter: str | None = None

    @property
    def variable(self) -> str | None:
        return self.counter or ", ".join(name for name in self.targets if name != VALUE) or None

    @cached_property
    def tree(self) -> Any:
        return ast.parse(self.text).body[0]

    @cached_property
    def value(self) -> str:
        return ast.unparse(self.tree.value)

    @property
    def in_part(self) -> bool:
        """Whether it adds to its target, or writes some entries of it."""
        return not self.text.startswith(f"{', '.join(self.targets)} = ")

    @cached_property
    def only_moves(self) -> bool:
        """Whether it packs, unpacks or picks from values, and computes nothing."""
        value = self.tree.value
        parts = getattr(value, "elts", None) or getattr(value, "values", [value])
        return not self.in_part and all(
            isinstance(x, ast.Name | ast.Attribute | ast.Subscript) for x in parts
        )

    def shown(self, text: str) -> str:
        """An edit of this statement, as it would be typed."""
        return self.form.replace(VALUE, text.partition(" = ")[2]) if self.form else text


@dataclass
class Plan:
    """What to do at some statements in one run. Each function is told which visit this is."""

    edits: dict[Statement, CodeType] = field(default_factory=dict)
    #: Is handed the global and the local variables.
    before: Callable[[Statement, int, Any, Any], None] | None = None
    #: Is handed the right-hand side, and returns what to use for it.
    change: Callable[[Statement, int, Any], Any] | None = None
    #: Is handed the targets.
    after: Callable[[Statement, int, tuple[Any, ...]], None] | None = None


def _targets(node: Any) -> list[ast.expr]:
    """What a statement writes. `np.add.at(dx, index, g)` writes dx, and so does `dx.append(g)`."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(_, "at"), [target, *_])):
            return [target]
        case ast.Expr(ast.Call(ast.Attribute(target, "append" | "insert"))):
            return [target]
        case ast.Expr():
            return []
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _whole(target: ast.expr) -> ast.expr:
    """`grads['W']` of `grads['W'][i, j]`: a key names an array, and an index picks from it."""
    while isinstance(target, ast.Subscript | ast.Starred):
        index = ast.walk(target.slice) if isinstance(target, ast.Subscript) else ()
        if any(isinstance(getattr(x, "value", None), str) for x in index):
            break
        target = target.value
    return target


class Program(Hooked):
    """The user's code, with hooks around each statement that do what `plan` says."""

    def __init__(self, functions: list[Any], deadline: float) -> None:
        self.statements: list[Statement] = []
        self.plan = Plan()
        self.deadline, self.limit, self.steps = deadline, float("inf"), 0
        self.visits = Counter[Statement]()
        #: The statements that have begun and not ended. After a crash, the last one raised.
        self.open: list[Statement] = []
        super().__init__(functions)

    @cached_property
    def indices(self) -> dict[str, int]:
        """Each index in the code that has several parts, and how many."""
        nodes = (node for statement in self.statements for node in ast.walk(statement.tree))
        tuples = (x for x in nodes if isinstance(getattr(x, "slice", None), ast.Tuple))
        return {", ".join(map(ast.unparse, x.slice.elts)): len(x.slice.elts) for x in tuples}  # type: ignore[attr-defined]

    @contextmanager
    def following(self, plan: Plan) -> Iterator[None]:
        self.plan, self.steps, self.visits, self.open = plan, 0, Counter(), []
        with self.active():
            yield

    def alone(self, code: CodeType, scope: dict[str, Any]) -> None:
        """Run a statement in mid-run, so that the helpers that it calls are not counted."""
        before = self.plan, self.steps, self.visits, self.open
        self.plan, self.visits, self.open = Plan(self.plan.edits), Counter(), []
        try:
            exec(code, scope)
        finally:
            self.plan, self.steps, self.visits, self.open = before

    # Rewriting: `y = f(x)` becomes
    #     if enter(n): y, = edited(n)
    #     else: y = tap(n, f(x))
    #     leave(n, y)

    def _hooked(self, node: Any, form: str | None = None, counter: str | None = None) -> list[Any]:
        n, text, targets = len(self.statements), ast.unparse(node), _targets(node)
        if not isinstance(node, ast.Expr):
            node.value = hook("tap", n, node.value)
        elif arguments := getattr(node.value, "args", None):
            arguments[-1] = hook("tap", n, arguments[-1])
        parts = [part for target in targets for part in getattr(target, "elts", [target])]
        names = [ast.unparse(_whole(part)) for part in parts]
        stores = [x for target in targets for x in ast.walk(target) if isinstance(x, ast.Name)]
        binds = [x.id for x in stores if isinstance(x.ctx, ast.Store)]
        location = Location(self.code.co_filename, node.lineno)
        code = textwrap.dedent("".join(self.lines[node.lineno - 1 : node.end_lineno])).strip()
        self.statements.append(
            Statement(location, code, self.code, text, names, binds, form, counter)
        )
        bound = ast.Tuple([ast.Name(name, ast.Store()) for name in binds], ast.Store())
        # Reading a target again must do nothing, so it may hold no call but that in "W" + str(i).
        readable = [name for name in names if "(" not in name.replace("str(", "")]
        values = [ast.parse(f"({name})", mode="eval").body for name in readable]
        branch = ast.If(hook("enter", n), [ast.Assign([bound], hook("edited", n))], [node])
        return [ast.copy_location(x, node) for x in (branch, ast.Expr(hook("leave", n, *values)))]

    def visit_Assign(self, node: Any) -> Any:
        return self._hooked(node)

    visit_AugAssign = visit_Assign

    def visit_AnnAssign(self, node: Any) -> Any:
        plain = ast.copy_location(ast.Assign([node.target], node.value), node)
        return self._hooked(plain) if node.value else node

    def visit_Expr(self, node: Any) -> Any:
        return self._hooked(node) if isinstance(node.value, ast.Call) else node

    def _hoisted(self, node: Any, part: str, form: str, counter: str | None = None) -> Any:
        assignment = ast.Assign([ast.Name(VALUE, ast.Store())], getattr(node, part))
        setattr(node, part, ast.Name(VALUE, ast.Load()))
        assignment = ast.copy_location(assignment, node)
        assignment.end_lineno = assignment.value.end_lineno
        return [*self._hooked(assignment, form, counter), self.generic_visit(node)]

    def visit_Return(self, node: ast.Return) -> Any:
        return self._hoisted(node, "value", f"return {VALUE}") if node.value else node

    def visit_For(self, node: ast.For) -> Any:
        counter = ast.unparse(node.target)
        return self._hoisted(node, "iter", f"for {counter} in {VALUE}:", counter)

    def visit_If(self, node: ast.If) -> Any:
        return self._hoisted(node, "test", f"if {VALUE}:")

    def visit_While(self, node: ast.While) -> Any:
        node.test = ast.BoolOp(ast.And(), [hook("tick"), node.test])
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        return node

    # The hooks.

    def tick(self) -> bool:
        """An edit can make a loop endless."""
        if self.is_active:
            self.steps += 1
            if self.steps > self.limit or time.monotonic() > self.deadline:
                raise Halt
        return True

    def enter(self, n: int) -> bool:
        if not self.is_active:
            return False
        self.tick()
        self.open.append(statement := self.statements[n])
        if self.plan.before:
            frame = sys._getframe(1)
            self.plan.before(statement, self.visits[statement], frame.f_globals, frame.f_locals)
        return statement in self.plan.edits

    def edited(self, n: int) -> list[Any]:
        frame, statement = sys._getframe(1), self.statements[n]
        scope = {**frame.f_globals, **frame.f_locals}
        exec(self.plan.edits[statement], scope)
        return [scope[name] for name in statement.binds]

    def tap(self, n: int, value: Any) -> Any:
        if self.plan.change and self.is_active:
            return self.plan.change(self.statements[n], self.visits[self.statements[n]], value)
        return value

    def leave(self, n: int, *targets: Any) -> None:
        if self.is_active:
            statement = self.statements[n]
            if self.plan.after:
                self.plan.after(statement, self.visits[statement], targets)
            self.visits[statement] += 1
            del self.open[-1:]
