"""The forward and backward pass as the NumPy function that a student would write."""

import collections
import functools
import itertools
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.backward import fit_to_input
from ..ops import Array, indexing
from .definitions import Definitions, NotNumPyError, literal
from .record import Step
from .symbols import SIGN, Symbol, added_to, apply, run, variable
from .values import Value
from .words import Words

#: Inputs with more entries than this, in all, are not written into the program.
LISTED_ENTRIES = 10_000


class Writer:
    """Writes the statements for each op and step, and collects the functions that they call."""

    def __init__(self, values: list[Value], say: Words) -> None:
        self.say = say
        variables = (name for value in values for name in (value.variable, value.grad_variable))
        self.definitions = Definitions(["np", "inputs", "forward_backward", *variables])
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
                code = self.definitions.function(x.helper) + code[code.index("(") :]
            if x.level is not None and (uses[id(x)] == 1 or not x.parts):
                return code if x.level >= level else f"({code})"
            name = named[id(x)] = target if x is result else f"tmp{next(numbers)}"
            lines.append(code.replace("$", name) if x.level is None else f"{name} = {code}")
            return name

        code = show(result)
        return "\n".join(lines + [f"{target} = {code}"] * (code != target))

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
            part = added_to(step.input.array, raw)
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
    writer, loss = Writer(values, say), values[-1]
    leaves = [value for value in values if value.node is None]
    body = [f'"""{say("source", loss=loss.variable)}"""', *_statements(values, steps, writer)]
    grads = [f"{value.key!r}: {value.grad_variable}" for value in leaves if value.grad is not None]
    body.append("\n" + _listing(f"return {loss.variable}, {{", grads, "}", 84))
    head = _listing("def forward_backward(", [value.variable for value in leaves], "):", 88)
    statements = writer.definitions.statements.values()
    imports = [code for code in statements if code.startswith(("import ", "from "))]
    blocks = ["\n".join([*imports, "import numpy as np"])]
    others = [code for code in statements if code not in imports]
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
