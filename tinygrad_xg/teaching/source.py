"""The forward and backward pass as the NumPy function that a student would write."""

import collections
import functools
import itertools
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.backward import fit_to_input
from ..ops import Array, indexing, losses
from .definitions import Definitions, NotNumPyError, literal
from .layers import by_hand
from .layers.grouping import LayerStep, by_layer
from .layers.layer import Layer
from .record import Step
from .symbols import SIGN, Symbol, added_to, apply, call, run, variable
from .values import Value
from .words import Words

#: Inputs with more entries than this, in all, are not written into the program.
LISTED_ENTRIES = 10_000


class Writer:
    """Writes the statements for each op and step, and collects the functions that they call."""

    def __init__(self, values: list[Value], say: Words) -> None:
        self.say = say
        self.variables = {name for x in values for name in (x.variable, x.grad_variable)}
        ours = vars(by_hand) if any(value.layer for value in values) else ()
        self.definitions = Definitions(["np", "inputs", "forward_backward", *self.variables, *ours])
        self._numbers: dict[Layer, int] = {}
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
        if _is_plain_cross_entropy(value):
            self.definitions.verbatim(by_hand.cross_entropy)
            z, y, count = (_code_of(x) for x in value.inputs)
            return f"{value.variable} = cross_entropy({z}, {y}) / {count}"
        return self._assign(value.variable, apply(node.op, self._operands(value), node.settings))

    @np.errstate(all="ignore")
    def backward(self, step: Step) -> str:
        """The statements for one step."""
        out, target, rules = step.output, step.input.grad_variable, step.op.rules
        args = [variable(out.grad_variable, out.grad), variable(out.variable, out.array)]
        args += self._operands(out)
        if _is_plain_cross_entropy(out):
            self.definitions.verbatim(by_hand.softmax)
            grad, _, z, y, count = args
            raw = (call("softmax", by_hand.softmax, [z], {}) - y) * grad / count
        elif callable(rules):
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
        return "\n".join([code, *self._hook(step)])

    def _names(self, layer: Layer) -> dict[str, str]:
        """What to put into a layer's code. A missing operand is 0, and an unwanted result is _."""
        names, number = {}, self._numbers.setdefault(layer, len(self._numbers) + 1)
        for role in (*layer.takes.split(), *layer.gives.split()):
            value, given = layer.tensors.get(role), role in layer.takes.split()
            names[role] = value.variable if value else "0" if given else "_"
            learns = value in layer.shares if given else value and value.grad is not None
            names[f"d{role}"] = value.grad_variable if value and learns else "_" if given else "0"
        for name in ("weights", "memory"):
            names[name] = f"{name}{number}"
            while names[name] in self.variables:
                names[name] += "_"
        return names

    def layer_forward(self, layer: Any) -> str:
        """The call that computes a layer's results."""
        code = layer.code()
        for function in code.functions:
            self.definitions.verbatim(function)
        return code.forward.format(**self._names(layer))

    def layer_backward(self, layer: Any, steps: list[Step]) -> str:
        """The call that finds its inputs' gradients, and the sums with those of other uses."""
        names, lines = self._names(layer), []
        for step in steps:
            target = step.input.grad_variable
            if step.use > 1:
                role = next(role for role, x in layer.tensors.items() if x is step.input)
                part = names[f"d{role}"] = f"tmp{step.position + 1}"
                lines.append(f"{target} = {target} + {part}  # {self.say('source again')}")
            lines += self._hook(step)
        return "\n".join([layer.code().backward.format(**names), *lines])

    def _hook(self, step: Step) -> list[str]:
        if not step.hooked:
            return []
        return [f"{step.input.grad_variable} = {literal(step.input.grad)}  # {self.say('hook')}"]

    def seed(self, loss: Value) -> str:
        """The statement that starts the backward pass."""
        start = f"np.ones_like({loss.variable})" if (loss.grad == 1).all() else literal(loss.grad)
        return f"{loss.grad_variable} = {start}"


def _is_plain_cross_entropy(value: Value) -> bool:
    """Whether this is the loss of a network of layers, and the textbook's formula holds for it.

    The op's own code also serves class weights and infinite scores, and reads less well.
    """
    if value.node.op is not losses.cross_entropy or value.node.settings:
        return False
    z, y, _ = value.inputs
    plain = np.isfinite(z.array).all() and np.allclose(y.array.sum(axis=-1), 1)
    return bool(z.layer and y.source is None and plain)


def _code_of(x: Any) -> str:
    return x.variable if isinstance(x, Value) else literal(x)


def _continues_slices(step: Step) -> bool:
    """Whether this slice's gradient follows another's, which has left an array of its own."""
    both = step.use > 1 and step.op is step.siblings[step.use - 2].op is indexing.index
    return both and step.input.array.ndim > 0


def _operands(value: Value) -> list[Array]:
    return [variable(x.variable, x.array) if isinstance(x, Value) else x for x in value.inputs]


def has_code(layer: Any) -> bool:
    """Whether a layer is written as a call, and not op by op."""
    tracked = [x for x in layer.tensors.values() if x.source is not None]
    return layer.code() is not None and len(tracked) == len(set(tracked))


def arguments(values: list[Value]) -> list[Value]:
    """What the program's function takes."""
    return [value for value in by_layer(values, [], has_code)[0] if value.node is None]


def _statements(values: list[Value], steps: list[Step], writer: Writer) -> Iterator[str]:
    say, current = writer.say, values[-1]
    try:
        yield f"# {say('forward')}"
        for current in values:
            if current.layer and has_code(current.layer):
                if current is current.layer.outputs[0]:
                    yield writer.layer_forward(current.layer)
            elif current.node:
                yield writer.forward(current)
        yield f"\n# {say('backward')}"
        yield writer.seed(values[-1])
        for current, group in itertools.groupby(steps, lambda step: step.output):
            if isinstance((own := list(group))[0], LayerStep):
                yield writer.layer_backward(current.layer, own)
            else:
                yield from map(writer.backward, own)
    except NotNumPyError as error:
        raise NotNumPyError(
            f"{current.node} cannot be written as NumPy: {error}. Write its forward function "
            "and its rules with NumPy's functions, or as `def`s in a file."
        ) from None


def program(values: list[Value], steps: list[Step], say: Words) -> str:
    """A module with the function `forward_backward`, and the recorded `inputs` to call it with."""
    writer, loss = Writer(values, say), values[-1]
    values, steps = by_layer(values, steps, has_code)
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
