"""A graph of ops as plain data for the key, and the questions and slips that it gives."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..core import enable_grad, grad
from ..creation import tensor
from ..ops import Array, Op
from ..teaching.record import Step
from ..teaching.values import Value
from .questions import Method, Question


def gradient_name(name: str) -> str:
    return f"grad_{name}"


def as_json(values: list[Value], steps: list[Step]) -> list[Any]:
    """The ops in their order. Each `sends` a gradient to some of its inputs."""
    return [
        {
            "op": value.node.op.name,
            "inputs": [x.variable if isinstance(x, Value) else x for x in value.inputs],
            "settings": {key: _setting(x) for key, x in value.node.settings.items()},
            "out": value.variable,
            "sends": [step.position for step in steps if step.output is value],
        }
        for value in values
        if value.node
    ]


def questions(ops: list[Any], by_name: Mapping[str, Op]) -> list[Question]:
    """Each op's output, and then each gradient, as soon as all its terms can be known."""
    if unknown := {each["op"] for each in ops} - set(by_name):
        raise ValueError(f"the problem uses {sorted(unknown)}: pass your own ops to mark as `ops`")
    nodes = [
        _Node(by_name[each["op"]], each["inputs"], _restored(each["settings"]), each["out"])
        for each in ops
    ]
    uses: dict[str, list[tuple[_Node, int]]] = {}
    for node, each in zip(nodes[::-1], ops[::-1], strict=True):
        for i in each["sends"]:
            uses[node.inputs[i]] = [*uses.pop(node.inputs[i], []), (node, i)]
    forward = [Question(node.out, list(_forward(node))) for node in nodes]
    one = Question(
        gradient_name(nodes[-1].out), [Method((nodes[-1].out,), np.ones_like)], asked=False
    )
    return [*forward, one, *(Question(gradient_name(x), list(_backward(uses[x]))) for x in uses)]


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
        upstream, shape = known[gradient_name(self.out)], xs[i].shape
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
    def method(slip: str, times: float = 1, terms: Any = uses, rule: str | None = None) -> Method:
        needs = [x for node, _ in terms for x in (*node.inputs, node.out, gradient_name(node.out))]
        rule = slip if rule is None else rule
        return _method(needs, lambda k: times * sum(x.backward(k, i, rule) for x, i in terms), slip)

    yield method("", rule="afresh")  # A slope may be had from the op's inputs alone,
    yield method("")  # or from its output too.
    yield from (method("one_use", terms=[use]) for use in uses if len(uses) > 1)
    yield method("sign", -1)
    yield from map(method, ("no_upstream", "no_slope", "transposed", "first_term", "at_output"))
    yield from (method("half", 0.5), method("twice", 2))


def _setting(x: Any) -> Any:
    """An op's setting, such as an axis or an index."""
    match x:
        case None | int() | float() | str():
            return x
        case tuple() | list():
            return [*map(_setting, x)]
        case slice():
            return {"slice": [x.start, x.stop, x.step]}
        case np.dtype():
            return {"dtype": x.name}
    if x is not ...:
        raise ValueError(f"an op's setting of type {type(x).__name__} cannot be kept in the key")
    return {"slice": "..."}


def _restored(x: Any) -> Any:
    match x:
        case {"slice": ends}:
            return ... if ends == "..." else slice(*ends)
        case {"dtype": str(name)}:
            return np.dtype(name)
        case dict():
            return {key: _restored(each) for key, each in x.items()}
        case list():
            return tuple(map(_restored, x))
    return sys.intern(x) if isinstance(x, str) else x  # Indexing knows its marker by identity.
