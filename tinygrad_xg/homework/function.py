"""Both passes through any small function of tensors, op by op."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core import Tensor, enable_grad, grad
from ..creation import tensor
from ..ops import Array, Op
from ..teaching.equations import Equations, partial, symbol
from ..teaching.record import Step, record
from ..teaching.slides import Slide
from ..teaching.values import Value
from ..teaching.words import Words
from .questions import Exercise, Method, Question, Row

MOST_NUMBERS = 200
_TENTHS = np.delete(np.arange(-15, 16), 15) / 10


@dataclasses.dataclass
class Function:
    """A function of tensors that returns one number. The sheet asks for each value and gradient.

    `inputs` has an entry for each argument. A tuple is a shape, filled with tenths from -1.5 to
    1.5. A function draws the values from a NumPy generator. Anything else is the same for all.
    Gradients are asked for the inputs in `wrt`, which by default are all the drawn floats.

    >>> def neuron(w, x, y):
    ...     p = (w @ x).sigmoid()
    ...     return (p - y) ** 2
    >>> problem = xg.homework.Function(neuron, {"w": (2,), "x": (2,), "y": 1.0}, wrt=["w"])
    """

    function: Callable[..., Tensor]
    inputs: Mapping[str, Any]
    wrt: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.wrt or ()) - set(self.inputs):
            raise ValueError(f"`wrt` lists {sorted(unknown)}, but the inputs are {[*self.inputs]}")

    def _input(self, name: str, rng: np.random.Generator) -> Tensor:
        x = self.inputs[name]
        drawn = isinstance(x, tuple) or callable(x)
        x = rng.choice(_TENTHS, x) if isinstance(x, tuple) else x(rng) if drawn else x
        x = np.asarray(x)
        if floats := x.dtype.kind == "f" or name in (self.wrt or ()):
            x = x.astype(float).round(2 if drawn else 7)  # A sheet must show them whole.
        wanted = drawn and floats if self.wrt is None else name in self.wrt
        return tensor(x, dtype=x.dtype, requires_grad=wanted, name=name)

    def draw(self, rng: np.random.Generator) -> Exercise:
        with enable_grad():
            loss = self.function(**{name: self._input(name, rng) for name in self.inputs})
        if not isinstance(loss, Tensor) or loss.size != 1 or loss.node is None:
            raise ValueError(
                "the function must return one number, as a tensor that it computed from inputs "
                "that are drawn or are in `wrt`"
            )
        values, steps = record(loss, None, {})
        if (size := sum(value.array.size for value in values)) > MOST_NUMBERS:
            raise ValueError(
                f"the graph holds {size:,} numbers, and a sheet at most {MOST_NUMBERS}"
            )
        ops = [
            {
                "op": value.node.op.name,
                "inputs": [x.variable if isinstance(x, Value) else x for x in value.inputs],
                "settings": {key: _as_json(x) for key, x in value.node.settings.items()},
                "out": value.variable,
                "sends": [step.position for step in steps if step.output is value],
            }
            for value in values
            if value.node
        ]
        givens = {value.variable: np.array(value.array) for value in values if not value.node}
        # JSON knows one kind of float, and the marker must see the numbers that the sheet does.
        givens = {name: np.array(x.tolist()) for name, x in givens.items()}
        used = {value.node.op.name: value.node.op for value in values if value.node}
        return Exercise(givens, questions(ops, used), functools.partial(_tell, values, steps), ops)


def _tell(
    values: list[Value], steps: list[Step], say: Words, decimals: int
) -> tuple[str, dict[str, Row], list[Slide]]:
    loss, rows, slides = values[-1], {}, []
    equations = Equations(loss, say, decimals + 2)
    for value in values:
        label, own, gradient, formula = "", symbol(value), partial(loss, value), ""
        if value.node:
            # An op's formula may leave out its settings, such as a stride.
            settings = [
                f"{k}={x}"
                for k, x in value.node.settings.items()
                if k != "key" and x is not None and x is not False
            ]
            label = ", ".join([value.node.op.name, *settings])
            slides.append(equations.forward(value))
            formula = " = ".join(str(side) for (side,) in slides[-1].lines[0].sides)
        own = f"({own})" if value.array.ndim and value.label[-1].isdigit() else own
        rows[value.variable] = Row(label, f"{{{own}}}_{{#}}", formula)
        gradient = rf"{{\left({gradient}\right)}}_{{#}}" if value.array.ndim else gradient
        rows[_gradient(value.variable)] = Row(say("gradient of", name=value.label), gradient)
    slides += map(equations.backward, steps)
    return say("function text", loss=loss.label), rows, slides


def _gradient(name: str) -> str:
    return f"grad_{name}"


def questions(ops: list[Any], by_name: Mapping[str, Op]) -> list[Question]:
    """Each op's output, and then each gradient, as soon as all its terms can be known."""
    if unknown := {each["op"] for each in ops} - set(by_name):
        raise ValueError(f"the problem uses {sorted(unknown)}: pass your own ops to mark as `ops`")
    nodes = [
        _Node(by_name[each["op"]], each["inputs"], _from_json(each["settings"]), each["out"])
        for each in ops
    ]
    uses: dict[str, list[tuple[_Node, int]]] = {}
    for node, each in zip(nodes[::-1], ops[::-1], strict=True):
        for i in each["sends"]:
            uses[node.inputs[i]] = [*uses.pop(node.inputs[i], []), (node, i)]
    forward = [Question(node.out, list(_forward(node))) for node in nodes]
    one = Question(_gradient(nodes[-1].out), [Method((nodes[-1].out,), np.ones_like)], asked=False)
    return [*forward, one, *(Question(_gradient(x), list(_backward(uses[x]))) for x in uses)]


@dataclasses.dataclass
class _Node:
    """An op on named quantities. Each method takes all the quantities by name, and maybe a slip."""

    op: Op
    inputs: list[Any]  # names and numbers
    settings: dict[str, Any]
    out: str

    def arguments(self, known: dict[str, Array], slip: str, skip: int = -1) -> list[Array]:
        xs = [known[x] if isinstance(x, str) else x for x in self.inputs]
        square = [i for i, x in enumerate(xs) if i != skip and np.shape(x) == np.shape(x)[:1] * 2]
        if slip == "transposed" and self.op.name in ("matmul", "linear") and square:
            xs[square[0]] = np.transpose(xs[square[0]])
        return xs

    def forward(self, known: dict[str, Array], slip: str = "") -> Array:
        out = self.op.forward(*self.arguments(known, slip), **self.settings)
        match slip, self.op.name:
            case "exponent", "sigmoid":
                return 1 - out
            case "log10", "log":
                return out / np.log(10)
        return out

    def backward(self, known: dict[str, Array], i: int, slip: str) -> Array:
        """What this op sends to its input i."""
        xs, out = self.arguments(known, slip, skip=i), known[self.out]
        upstream, shape = known[_gradient(self.out)], xs[i].shape
        if slip == "no_slope" and upstream.shape in (shape, ()):
            return np.broadcast_to(upstream, shape)
        if slip == "no_upstream":
            upstream = np.ones_like(upstream)
        elif slip == "first_term" and 0 < xs[i].size < out.size:
            upstream = np.concatenate([upstream[:1], 0 * upstream[1:]])
        elif slip == "at_output" and len(xs) == 1 and out.shape == shape:
            xs, out = [out], self.op.forward(out, **self.settings)
        elif slip == "afresh":
            out = self.forward(known)
        # The op's own rule, but at the output that the student has found.
        op = dataclasses.replace(self.op, forward=lambda *_, **__: np.asarray(out))
        xs = [tensor(x, x.dtype) if hasattr(x, "dtype") else x for x in xs]
        with enable_grad():
            x = xs[i].requires_grad_()
            return grad(op(*xs, **self.settings), x, upstream)[0].numpy()


def _method(needs: list[Any], function: Callable[[dict[str, Array]], Array], slip: str) -> Method:
    names = tuple(dict.fromkeys(x for x in needs if isinstance(x, str)))
    return Method(names, lambda *xs: function(dict(zip(names, xs, strict=True))), slip)


def _forward(node: _Node) -> Iterator[Method]:
    for slip in ("", "transposed", "exponent", "log10"):
        yield _method(node.inputs, functools.partial(node.forward, slip=slip), slip)
    yield _method(node.inputs, lambda known: -node.forward(known), "sign")


def _backward(uses: list[tuple[_Node, int]]) -> Iterator[Method]:
    def method(slip: str, factor: float = 1, terms: Any = uses, rule: str | None = None) -> Method:
        needs = [x for node, _ in terms for x in (*node.inputs, node.out, _gradient(node.out))]
        rule = slip if rule is None else rule
        return _method(
            needs,
            lambda known: factor * sum(node.backward(known, i, rule) for node, i in terms),
            slip,
        )

    yield method("", rule="afresh")  # A slope may be had from the op's inputs alone,
    yield method("")  # or from its output too.
    yield from (method("one_use", terms=[use]) for use in uses if len(uses) > 1)
    yield method("sign", -1)
    yield from map(method, ("no_upstream", "no_slope", "transposed", "first_term", "at_output"))
    yield from (method("half", 0.5), method("twice", 2))


def _as_json(x: Any) -> Any:
    """An op's setting, such as an axis or an index."""
    match x:
        case None | int() | float() | str():
            return x
        case tuple() | list():
            return [*map(_as_json, x)]
        case slice():
            return {"slice": [x.start, x.stop, x.step]}
        case np.dtype():
            return {"dtype": x.name}
    if x is not ...:
        raise ValueError(f"an op's setting of type {type(x).__name__} cannot be kept in the key")
    return {"slice": "..."}


def _from_json(x: Any) -> Any:
    match x:
        case {"slice": ends}:
            return ... if ends == "..." else slice(*ends)
        case {"dtype": str(name)}:
            return np.dtype(name)
        case dict():
            return {key: _from_json(each) for key, each in x.items()}
        case list():
            return tuple(map(_from_json, x))
    return sys.intern(x) if isinstance(x, str) else x  # Indexing knows its marker by identity.
