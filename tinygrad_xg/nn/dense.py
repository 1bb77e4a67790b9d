"""A plain stack of dense layers, as one instruction on the tape.

Such layers can be so small that recording each in turn would take longer than their arithmetic.
"""

import itertools
from collections.abc import Iterable
from typing import Any

from ..core import Tensor, composite, mode
from .activation_modules import ReLU, Sigmoid, Tanh
from .inputs import as_tensor
from .linear import Linear, linear
from .module import Module

_ACTIVATIONS: dict[Any, str] = {ReLU: "relu", Sigmoid: "sigmoid", Tanh: "tanh"}
_ORIGINAL = {kind: (kind.forward, kind.__call__) for kind in (Linear, *_ACTIVATIONS)}


def in_one_instruction(layers: Iterable[Module], input: Any) -> Tensor | None:
    """The output, if these are `Linear` layers and activations with no patch and no hook."""
    parts: list[Any] = []
    layer: Any
    for layer in layers:
        kind = type(layer)
        if _ORIGINAL.get(kind) != (kind.forward, kind.__call__) or layer._hooks:
            return None
        if "forward" in layer.__dict__:
            return None
        if kind is Linear:
            parts += layer.weight, layer.bias
        elif parts:
            parts.append(_ACTIVATIONS[kind])
        else:  # It might work in place on the input.
            return None
    if not parts or not isinstance(parts[0], Tensor):
        return None
    return _stack(as_tensor(input, parts[0]._array.dtype), *parts)


@composite
def _stack(x: Tensor, *parts: Any) -> Tensor:
    """Each layer is a weight and a bias, or the name of an activation."""
    remaining, outer = iter(parts), mode.modules
    layers = iter(getattr(outer[-1], "_parts", {}).values() if outer else ())
    try:
        for part in remaining:
            mode.modules = (
                *outer,
                *itertools.islice(layers, 1),
            )  # so that each node knows its layer
            x = getattr(x, part)() if type(part) is str else linear(x, part, next(remaining))
    finally:
        mode.modules = outer
    return x
