"""The slide for one op or one step, from the LaTeX in the op's record and the recorded numbers."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops import Array, arithmetic, losses, products, reductions
from .digits import Grid, grid, number_tex
from .formulas import words
from .record import Step
from .slides import Line, Part, Slide, line
from .symbols import index_text
from .values import Value
from .words import Words

_SLOT = r"#([0-9g])"
#: A slot, perhaps transposed, or a sign. A formula made of these alone can hold whole matrices.
_PIECE = re.compile(r"\{#([0-9g])\}\^\\top|#([0-9g])|(\\cdot|\\odot|[-+])|\\,")


def symbol(value: Value) -> str:
    """What formulas call a value."""
    return f"{{{words(value.symbol)}^{{({value.copy})}}}}" if value.copy else words(value.symbol)


def partial(top: Value, bottom: Value) -> str:
    """The derivative of one value with respect to another."""
    return rf"\frac{{\partial {symbol(top)}}}{{\partial {symbol(bottom)}}}"


def _fill(template: str, write: Callable[[str], str]) -> str:
    """The template with `write(slot)` in each slot, in brackets where it would be misread."""

    def filled(match: re.Match[str]) -> str:
        text, before, after = write(match[1]), template[: match.start()], template[match.end() :]
        alone = re.search(r"(^|[({,\[]|\\left\|)\s*$", before) and not after.startswith("}^")
        raised = after.startswith(("}^", "}["))
        if (text.startswith("-") and not alone) or (raised and re.search(r"\\frac|\\times", text)):
            return rf"\left({text}\right)" if r"\frac" in text else f"({text})"
        if text[0].isdigit() and re.search(r"(\d|\\,)\s*$", before):
            return rf"\cdot {text}"
        return text

    return re.sub(_SLOT, filled, template)


def _as_product(result: Array, factors: list[Part]) -> Array:
    """A matrix times a column is shown as a column."""
    last = factors[-1] if factors else ""
    column = isinstance(last, Grid) and len(last.rows) > 1 and len(last.rows[0]) == 1
    return result[:, None] if column and result.ndim == 1 else result


class Equations:
    """Tells the ops and steps of one lesson."""

    def __init__(self, loss: Value, say: Words, digits: int) -> None:
        self.loss, self.say, self.digits = loss, say, digits

    def numbers(self, array: Array) -> Part:
        """A number as LaTeX, or an array as a grid."""
        return grid(array, self.digits) if np.ndim(array) else number_tex(array, self.digits)

    def _factor(self, array: Array) -> Part:
        part = self.numbers(array)
        return f"({part})" if isinstance(part, str) and part.startswith("-") else part

    def _template(self, value: Value, formula: str) -> str:
        """A record's formula, made exact for the inputs and settings that this node had."""
        node, count = value.node, len(value.inputs)
        shown = [f"#{i + 1}" for i in range(min(count, 4))] + [r"\dots"] * (count > 4)
        formula = formula.replace("#*", ", ".join(shown))
        formula = (
            re.sub(rf"\s*[+,]\s*#[{min(count, 8) + 1}-9]", "", formula) if count < 9 else formula
        )
        if node.op is losses.cross_entropy:
            _, shares, rows = node.inputs
            if np.allclose(shares.sum(axis=-1), 1):  # as labels do, unless classes have weights
                formula = formula.replace(r" \odot \sum #2", "")
            if rows == 1:
                formula = formula.replace(r"\frac{1}{#3} ", "")
        if node.op in (reductions.mean, losses.mean_squared_error):
            n = reductions.count(node.inputs[0], node.settings.get("axis"))
            formula = formula.replace("{n}", f"{{{n}}}")
            formula = re.sub(r"\\frac\{(\d)\}\{1\}", r"\1", formula).replace(r"1 \sum", r"\sum")
        if node.op is arithmetic.multiply and all(np.ndim(x) for x in node.inputs):
            formula = formula.replace(r"\cdot", r"\odot")
        if "key" in node.settings:
            names = [x.symbol if isinstance(x, Value) else str(x) for x in value.inputs]
            arrays = names[len(names) - node.settings["key"].count("array") :]
            formula = formula.replace(r"\ldots", words(index_text(node.settings["key"], arrays)))
        if isinstance(axis := node.settings.get("axis"), int) and node.inputs[0].ndim > 1:
            axis %= node.inputs[0].ndim
            formula = re.sub(
                r"\\(sum|prod|max|min) ", lambda m: self._along(m[1], str(axis)), formula
            )
        return formula

    def _along(self, operator: str, axes: str) -> str:
        return rf"\{operator}_{{{words(self.say('axis'))}\,{axes}}} "

    def _in_symbols(self, template: str, value: Value) -> str:
        def write(slot: str) -> str:
            if slot == "g":
                return partial(self.loss, value)
            x = [value, *value.inputs][int(slot)]
            return symbol(x) if isinstance(x, Value) else number_tex(x, self.digits)

        return _fill(template, write)

    def _in_numbers(self, template: str, value: Value) -> list[Part]:
        """The template with numbers in its slots, or nothing if arrays do not fit into it."""
        node = value.node
        arrays = {"g": value.grad} | {str(i): x for i, x in enumerate([node.out, *node.inputs])}
        used = [arrays[slot] for slot in re.findall(_SLOT, template)]
        if not any(np.ndim(x) for x in used):
            return [_fill(template, lambda slot: number_tex(arrays[slot], self.digits))]
        simple = node.op.promotes and not _PIECE.sub("", template).strip()
        if not simple or any(np.ndim(x) > 2 for x in used):
            return []
        columns = node.op is products.matmul and node.inputs[1].ndim == 1
        parts: list[Part] = []
        sign = ""
        for turned, plain, written in filter(any, _PIECE.findall(template)):
            if written:
                sign = written
                continue
            x = arrays[turned or plain]
            if columns and np.ndim(x) == 1 and (turned or plain) != "1":
                x = x[:, None]  # In `matrix @ vector`, the vector and the result are columns.
            parts += [sign or r"\cdot"] * bool(sign or parts)
            parts.append(self._factor(np.atleast_2d(x).T if turned else x))
            sign = ""
        return parts

    def _operands(self, template: str, value: Value) -> list[Line]:
        slots = sorted({int(slot) for slot in re.findall(r"#(\d)", template)})
        operands = dict.fromkeys([value, *value.inputs][slot] for slot in slots)
        return [
            line(self.say("operand"), symbol(x), self.numbers(x.array))
            for x in operands
            if isinstance(x, Value)
        ]

    def _formula(self, value: Value) -> str:
        return self._template(value, value.node.op.formula or f"{words(value.node.op.name)}(#*)")

    def forward(self, value: Value) -> Slide:
        """How one value was computed."""
        say, template = self.say, self._formula(value)
        numbers = self._in_numbers(template, value)
        lines = [line(say("formula"), symbol(value), self._in_symbols(template, value))]
        if not numbers:
            lines += [x._replace(label=say("operand in")) for x in self._operands(template, value)]
        result = self.numbers(_as_product(value.array, numbers))
        lines.append(line(say("numbers"), symbol(value), numbers, result, result=True))
        text = say("compute text", op=value.node.op.name)
        return Slide("forward", say("compute", out=value.label), text, lines)

    def backward(self, step: Step) -> Slide:
        """How a gradient went back along one edge."""
        say, out, names = self.say, step.output, {"input": step.input.label, "op": step.op.name}
        kind = "product" if step.op in (products.matmul, products.linear) else "rule"
        text = say(f"{'entrywise' if step.entrywise else kind} text", **names)
        lines = [
            line(say("op"), symbol(out), self._in_symbols(self._formula(out), out)),
            line(say("upstream"), partial(self.loss, out), self.numbers(step.upstream)),
        ]
        local, product = self._by_slope(step) if step.entrywise else self._by_rule(step)
        # Only the line that finishes the gradient may call its result the gradient.
        gradient = partial(self.loss, step.input)
        part = self.numbers(_as_product(step.contribution, product[-1]))
        whole = gradient if step.uses == 1 else ""
        if step.summed_axes:
            axes, raw = ", ".join(map(str, step.summed_axes)), self.numbers(step.raw)
            lines += [*local, line(say("contribution"), *product)]
            total: list[Part] = [self._along("sum", axes), raw]
            lines.append(line(say("unbroadcast", axes=axes), whole, total, part))
            text += say("broadcast text", **names)
        else:
            lines += [*local, line(say("contribution"), whole, *product, part)]
        lines += self.sums(step)
        text += say("uses text", use=step.use, uses=step.uses, **names) * (step.uses > 1)
        lines[-1] = lines[-1]._replace(result=True)
        return Slide("backward", say("send", out=out.label, input=step.input.label), text, lines)

    def sums(self, step: Step) -> list[Line]:
        """What becomes of a step's contribution, unless that is the whole gradient."""
        say, gradient, lines = self.say, partial(self.loss, step.input), []
        if step.uses > 1:
            terms = [] if step.use == 1 else [self.numbers(step.earlier), "+"]
            terms = terms and [*terms, self._factor(step.contribution)]
            label, relation = (
                ("total", "=") if step.use == step.uses else ("running", r"\leftarrow")
            )
            lines.append(
                line(say(label), gradient, terms, self.numbers(step.total), relation=relation)
            )
        if step.hooked:
            changed = self.numbers(step.input.grad)
            lines.append(line(say("hook"), gradient, changed, relation=r"\leftarrow"))
        return lines

    def _by_slope(self, step: Step) -> tuple[list[Line], list[Any]]:
        """The local derivative, and the product, for a rule that multiplies by a slope."""
        out, slope = step.output, step.local
        template = self._template(out, step.formula)
        if slope.size and re.search("#", template) is None and (slope == slope.flat[0]).all():
            slope = slope.flat[0]  # A constant, such as the 1 of a sum, needs no array.
        bare = re.fullmatch(_SLOT, template) or np.ndim(slope)
        local = line(
            self.say("local entries" if step.raw.ndim else "local"),
            partial(out, step.input),
            self._in_symbols(template, out),
            [] if bare else self._in_numbers(template, out),
            self.numbers(slope),
        )
        upstream = step.upstream
        if 0 < upstream.ndim < step.raw.ndim and "axis" in out.node.settings:  # a reduction
            upstream = reductions.keep_axes(upstream, step.raw, out.node.settings["axis"])
        times = r"\odot" if np.ndim(slope) and upstream.ndim else r"\cdot"
        numbers = [self.numbers(upstream), times, self._factor(slope)]
        if upstream.size > 4 and np.ndim(slope) == 0 and slope == 1:
            numbers = [partial(self.loss, out)]  # The same matrix again would only fill the screen.
        return [local], [f"{partial(self.loss, out)} {times} {partial(out, step.input)}", numbers]

    def _by_rule(self, step: Step) -> tuple[list[Line], list[Any]]:
        """The same for a rule that mixes entries, as those of matmul and softmax do."""
        out = step.output
        # A long formula may go on to define a letter of its own: "S + S^T, \; S = ...".
        template, *definitions = self._template(out, step.formula).split(r", \;")
        numbers = self._in_numbers(template, out) if template else []
        jacobian = partial(out, step.input)
        formula = self._in_symbols(template, out) or rf"{partial(self.loss, out)} \, {jacobian}"
        local = [] if numbers else self._operands(" ".join([template, *definitions]), out)
        local += [line("", self._in_symbols(definition, out)) for definition in definitions]
        if not numbers and step.local is not None:
            local.append(line(self.say("jacobian"), jacobian, self.numbers(step.local)))
        return local, [formula, numbers]
