"""Finding the layers among a graph's ops, and seeing the recorded pass layer by layer."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from ... import nn
from ...core.interpreter import Operand
from ...ops import Array, products
from ...tape.lazy import concrete
from ..record import Step, add_up
from ..values import Value
from . import attention, dense, recurrent, windows
from .layer import Layer

_WITHOUT_FORMULAS = (
    "convolve_transposed adaptive_pool _by_running _by_group _by_size _gelu _prelu _resized"
)
#: By the name of the composite.
KINDS: dict[str, type[Layer]] = {
    "convolve": windows.Convolution,
    "max_pool": windows.MaxPool,
    "avg_pool": windows.AveragePool,
    "_sweep": recurrent.Sweep,
    "_cell": recurrent.Cell,
    "_heads": attention.Heads,
    "_weights": attention.Weights,
    "_mixed": attention.Mixing,
    "_rows": dense.Embedding,
    "_dropped": dense.Dropout,
    "_by_sample": dense.LayerNorm,
    "_by_batch": dense.BatchNorm,
} | dict.fromkeys(_WITHOUT_FORMULAS.split(), dense.Whole)


def find_layers(values: list[Value]) -> list[Value]:
    """Tell each value of its layer. Returns the values, with the constants that only a layer saw.

    No op holds a constant image, for one: the first that needs a gradient is given its windows.
    """
    users: dict[Any, list[Value]] = {}
    for value in values:
        for x in value.inputs:
            users.setdefault(id(x), []).append(value)
    known = {id(v.array if v.source is None else v.source): v for v in values}
    order = {value: i for i, value in enumerate(values)}
    calls: dict[int, tuple[Any, dict[int, Value]]] = {}
    for value in values:
        if value.node and value.node.made_by and value.node.made_by[0][0].__name__ in KINDS:
            call, k = value.node.made_by
            calls.setdefault(id(call), (call, {}))[1][k] = value

    def as_value(x: Any) -> Any:
        if not isinstance(x, Operand):
            return x
        array = concrete(x.array)
        if x.source is not None and id(x.source) in known:
            return known[id(x.source)]
        return known.setdefault(id(array), Value(array, "constant", name=x.name or ""))

    for (function, args, _), results in calls.values():
        arguments = [as_value(x) for x in args]
        ops = _between(arguments, list(results.values()))
        used = {
            k: y for k, y in results.items() if y is values[-1] or not ops.issuperset(users[id(y)])
        }
        inner = ops.difference(results.values())
        if not all(ops.issuperset(users[id(x)]) for x in inner):
            continue  # A second derivative reaches inside, so the ops must stay in sight.
        _claim(KINDS[function.__name__], arguments, used, sorted(ops, key=order.__getitem__))
    for value in values:
        if value.node and not value.layer and (kind := _kind_of_op(value)):
            _claim(kind, value.inputs, {0: value}, [value])

    layers = dict.fromkeys(value.layer for value in values if value.layer)
    givers = {y: layer for layer in layers for y in layer.outputs}
    for layer in layers:
        layer.follow(givers)
    extra = {layer.ops[0]: [x for x in layer.inputs if x not in order] for layer in layers}
    return [*dict.fromkeys(x for value in values for x in (*extra.get(value, ()), value))]


def _between(arguments: list[Any], results: list[Value]) -> set[Value]:
    """The values that a call computed."""
    given, found = {x for x in arguments if isinstance(x, Value)}, set()
    while results:
        if (value := results.pop()) not in found:
            found.add(value)
            results += [x for x in value.inputs if getattr(x, "node", None) and x not in given]
    return found


def _kind_of_op(value: Value) -> type[Layer] | None:
    """Some layers are a single op, and so need no composite."""
    node, first = value.node, value.inputs[0]
    op, module = node.op, node.modules[-1] if node.modules else None
    # On the tape, the last op of a stack of dense layers knows the stack and not its own layer.
    in_stack = node.made_by and node.made_by[0][0].__name__ == "_stack"
    if op is products.linear and (in_stack or isinstance(module, nn.Linear)):
        return dense.Linear
    if op.name in _ACTIVATIONS and (in_stack or type(module) is _ACTIVATIONS[op.name]):
        return dense.Activation if value.array.ndim else None
    if op is products.matmul and isinstance(first.layer, attention.Weights):
        return attention.Mixing
    return None


_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


def _claim(kind: type[Layer], arguments: Any, results: dict[int, Value], ops: list[Value]) -> None:
    tensors = [x for x in (*arguments, *ops) if isinstance(x, Value)]
    if not all(x.array.size for x in tensors):
        return
    layer = kind(arguments, results, ops)
    layer = layer if layer.fits else dense.Whole(arguments, results, ops)
    for value in ops:
        value.layer = layer


class LayerStep(Step):
    """All that a layer sends to one of its inputs."""

    op: Any = None

    @property
    def contribution(self) -> Array:
        return self._returned


def by_layer(
    values: list[Value], steps: list[Step], is_whole: Callable[[Layer], Any] = bool
) -> tuple[list[Value], list[Step]]:
    """The pass, without the insides of the layers that are to stay whole."""
    whole = {layer for layer in {value.layer for value in values} if layer and is_whole(layer)}
    kept: dict[Value, None] = {}
    for value in values:
        if value.node and (value.layer not in whole or value in value.layer.outputs):
            inputs = value.layer.inputs if value.layer in whole else value.inputs
            kept |= dict.fromkeys(x for x in (*inputs, value) if isinstance(x, Value))

    def regrouped() -> Iterator[Step]:
        for layer, run in itertools.groupby(steps, lambda step: step.output.layer):
            if layer in whole:
                y = layer.outputs[0]
                for i, (x, share) in enumerate(layer.shares.items()):
                    yield LayerStep(y, x, i, y.grad, share)
            else:
                yield from (
                    Step(s.output, s.input, s.position, s.upstream, s._returned) for s in run
                )

    return [*kept] or values, add_up(regrouped()) if whole else steps
