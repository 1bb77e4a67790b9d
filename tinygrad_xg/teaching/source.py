"""The forward and backward pass as the NumPy function that a student would write."""

import ast
import collections
import functools
import inspect
import itertools
import math
import sys
import textwrap
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..core.backward import fit_to_input
from ..ops import Array, Op, indexing
from .record import Step
from .symbols import SIGN, Symbol, apply, patched, run, variable
from .values import Value
from .words import Words

#: Inputs with more entries than this, in all, are not written into the program.
LISTED_ENTRIES = 10_000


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


class Writer:
    """Writes the statements for each op and step, and collects the functions that they call."""

    def __init__(self, say: Words) -> None:
        self.say = say
        self.helpers: dict[str, str] = {}
        self._operands = functools.cache(_operands)  # A stack of n parts has n steps.

    def _assign(self, target: str, result: Any) -> str:
        """`target = result`, after a temporary for each part that is needed twice."""
        uses: collections.Counter[int] = collections.Counter()
        waiting = [result] if isinstance(result, Symbol) else []
        while waiting:
            x = waiting.pop()
            uses[id(x)] += 1
            waiting += x.parts if uses[id(x)] == 1 else []
        lines: list[str] = []
        named: dict[int, str] = {}
        numbers = itertools.count(1)

        def show(x: Any, level: int = 0) -> str:
            if isinstance(x, list | tuple):
                inside = ", ".join(map(show, x))
                return f"[{inside}]" if isinstance(x, list) else f"({inside}{',' * (len(x) == 1)})"
            if not isinstance(x, Symbol):
                code = literal(x)
                return f"({code})" if code.startswith("-") and level > SIGN else code
            if id(x) in named:
                return named[id(x)]
            code = x.write(show)
            if x.helper is not None:
                code = self._copy(x.helper) + code[code.index("(") :]
            if x.level is not None and (uses[id(x)] == 1 or not x.parts):
                return code if x.level >= level else f"({code})"
            name = named[id(x)] = target if x is result else f"tmp{next(numbers)}"
            lines.append(code.replace("$", name) if x.level is None else f"{name} = {code}")
            return name

        code = show(result)
        return "\n".join(lines + [f"{target} = {code}"] * (code != target))

    def _copy(self, function: Any) -> str:
        """Put a function's own source among the helpers, with all that it uses, and name it."""
        function = inspect.unwrap(function)
        name = getattr(function, "__name__", "")
        if home := _home(function):
            self.helpers[name] = f"from {home} import {name}"
        if name in self.helpers:
            return name
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        except (OSError, TypeError, SyntaxError):
            tree = None
        if not isinstance(tree, ast.FunctionDef) or tree.name != name:
            raise NotNumPyError("it needs real arrays, and is no `def` whose source can be copied")
        tree.decorator_list, tree.returns = [], None
        for part in ast.walk(tree):
            if isinstance(part, ast.arg):
                part.annotation = None
        self.helpers[name] = ast.unparse(tree)
        scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        for used in [part.id for part in ast.walk(tree) if isinstance(part, ast.Name)]:
            if used in scope and used not in {*own, *self.helpers} and scope[used] is not np:
                self._define(used, scope[used])
        return name

    def _define(self, name: str, x: Any) -> None:
        x = x.forward if isinstance(x, Op) else x
        if isinstance(x, ModuleType) and not x.__name__.startswith(__name__.partition(".")[0]):
            alias = "" if x.__name__ == name else f" as {name}"
            self.helpers[name] = f"import {x.__name__}{alias}"
        elif isinstance(x, FunctionType):
            copied = self._copy(x)
            self.helpers.setdefault(name, f"{name} = {copied}")
        elif callable(x) and (home := _home(x)):
            self.helpers[name] = f"from {home} import {x.__name__} as {name}"
        else:
            self.helpers[name] = f"{name} = {literal(x)}"

    @np.errstate(all="ignore")
    def forward(self, value: Value) -> str:
        """The statements that compute a value."""
        node = value.node
        return self._assign(value.variable, apply(node.op, self._operands(value), node.settings))

    @np.errstate(all="ignore")
    def backward(self, step: Step) -> str:
        """The statements for one step."""
        out, target, rules = step.output, step.input.grad_variable, step.op.rules
        args = [variable(out.grad_variable, out.grad), variable(out.variable, out.array)]
        args += self._operands(out)
        if callable(rules):
            raw = run(rules, [step.position, *args], out.node.settings)
        else:
            raw = run(rules[step.position], args, out.node.settings)
        if _continues_slices(step):
            part = patched(step.input.array, raw)
        else:
            part = fit_to_input(out.node, step.position, raw)
            if step.use > 1:  # Not +=, which would write into an array that another name may share.
                part = variable(target, step.input.grad) + part
        notes = [self.say("source broadcast")] * bool(step.summed_axes)
        notes += [self.say("source again")] * (step.use > 1)
        code = self._assign(target, part) + (f"  # {'; '.join(notes)}" if notes else "")
        if step.hooked:
            code += f"\n{target} = {literal(step.input.grad)}  # {self.say('hook')}"
        return code

    def seed(self, loss: Value) -> str:
        """The statement that starts the backward pass."""
        start = f"np.ones_like({loss.variable})" if (loss.grad == 1).all() else literal(loss.grad)
        return f"{loss.grad_variable} = {start}"


def _continues_slices(step: Step) -> bool:
    """Whether this slice's gradient follows another's, which has left an array of its own."""
    both = step.use > 1 and step.op is step.siblings[step.use - 2].op is indexing.index
    return both and step.input.array.ndim > 0


def _home(function: Any) -> str:
    """The public module of another library in which this function is found."""
    name = getattr(function, "__name__", "")
    homes = [
        key
        for key, module in list(sys.modules.items())
        if getattr(module, "__dict__", {}).get(name) is function
        and key.partition(".")[0] in {*sys.stdlib_module_names, "numpy", "scipy"}
    ]
    return min(homes, key=len, default="")


def _operands(value: Value) -> list[Array]:
    return [variable(x.variable, x.array) if isinstance(x, Value) else x for x in value.inputs]


def _statements(values: list[Value], steps: list[Step], writer: Writer) -> Iterator[str]:
    say, current = writer.say, values[-1]
    try:
        yield f"# {say('forward')}"
        for current in values:
            if current.node:
                yield writer.forward(current)
        yield f"\n# {say('backward')}"
        yield writer.seed(values[-1])
        for step in steps:
            current = step.output
            yield writer.backward(step)
    except NotNumPyError as error:
        raise NotNumPyError(
            f"{current.node} cannot be written as NumPy: {error}. Write its forward function "
            "and its rules with NumPy's functions, or as `def`s in a file."
        ) from None


def program(values: list[Value], steps: list[Step], say: Words) -> str:
    """A module with the function `forward_backward`, and the recorded `inputs` to call it with."""
    writer, loss = Writer(say), values[-1]
    leaves = [value for value in values if value.node is None]
    body = [f'"""{say("source", loss=loss.variable)}"""', *_statements(values, steps, writer)]
    grads = [f"{value.key!r}: {value.grad_variable}" for value in leaves if value.grad is not None]
    body.append("\n" + _listing(f"return {loss.variable}, {{", grads, "}", 84))
    head = _listing("def forward_backward(", [value.variable for value in leaves], "):", 88)
    imports = [code for code in writer.helpers.values() if code.startswith(("import ", "from "))]
    blocks = ["\n".join([*imports, "import numpy as np"])]
    others = [code for code in writer.helpers.values() if code not in imports]
    blocks += sorted(others, key=lambda code: not code.startswith("def "))
    blocks.append(head + "\n" + textwrap.indent("\n".join(body), "    "))
    if sum(value.array.size for value in leaves) > LISTED_ENTRIES:
        return "\n\n\n".join([*blocks, f"# {say('source inputs')}\n"])
    entries = [f'"{value.variable}": {literal(value.array)}' for value in leaves]
    main = 'if __name__ == "__main__":\n    print(*forward_backward(**inputs), sep="\\n")\n'
    return "\n\n\n".join([*blocks, _listing("inputs = {", entries, "}", 0) + "\n\n" + main])


def _listing(start: str, items: list[str], end: str, width: int) -> str:
    """Items on one line if they fit, and else each on its own."""
    short = start + ", ".join(items) + end
    lines = [start, *(f"    {item}," for item in items), end]
    return short if len(short) <= width else "\n".join(lines)
