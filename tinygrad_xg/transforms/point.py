"""The point at which a function is differentiated: a tensor, several, or a module's parameters."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..core import Tensor, grad, mode, wrap
from ..core.graph import reachable
from ..nn import Module

_inside_transform = ContextVar("inside_transform", default=False)


def keeps_graph(create_graph: bool) -> bool:
    """A transform inside another one always does, or the outer one would see a constant."""
    return create_graph or (_inside_transform.get() and mode.recording)


def trainable(model: Module) -> dict[str, Tensor]:
    """The parameters that are not frozen, by name."""
    parameters: dict[str, Tensor] = {n: p for n, p in model.named_parameters() if p.requires_grad}
    if not parameters:
        raise ValueError(f"this {type(model).__name__} has no parameter that requires a gradient")
    return parameters


def pull_back(
    outputs: Sequence[Tensor], variables: Sequence[Tensor], upstream: Sequence[Any], graph: bool
) -> list[Tensor]:
    """One backward pass, which keeps the graph, and gives zeros where no gradient arrives."""
    seeds = [(y, g) for y, g in zip(outputs, upstream, strict=True) if y.requires_grad]
    found = grad([y for y, _ in seeds], variables, [g for _, g in seeds], True, graph, True)
    pairs = zip(found, variables, strict=True)
    return [wrap(np.zeros(x.shape, x.dtype)) if g is None else g for g, x in pairs]


class Point:
    """The variables in `x`, and the way to give results the form that `x` had."""

    def __init__(self, x: Any, graph: bool) -> None:
        self.module = x if isinstance(x, Module) else None
        self.several = isinstance(x, tuple) or (
            isinstance(x, list) and any(isinstance(item, Tensor) for item in x)
        )
        if self.module is None:
            self.variables = [_variable(item, graph) for item in (x if self.several else [x])]
        else:
            self.names = list(parameters := trainable(self.module))
            self.variables = list(parameters.values())
        self.size = sum(variable.size for variable in self.variables)
        self.itemsize = max((x.dtype.itemsize for x in self.variables), default=0)

    def call(self, f: Callable[..., Any]) -> tuple[list[Tensor], bool]:
        """The outputs of `f` here, and whether it gave a tuple of them."""
        token = _inside_transform.set(True)
        try:  # `f` gets clones, so that it may write to them.
            result = (
                f(*map(Tensor.clone, self.variables)) if self.module is None else f(self.module)
            )
        finally:
            _inside_transform.reset(token)
        several = isinstance(result, tuple | list)
        outputs = list(result) if several else [result]
        for y in outputs:
            if not isinstance(y, Tensor):
                raise TypeError(
                    f"the function must return tensors, not a {type(y).__name__}. "
                    "Check for item() or numpy() on the way."
                )
        if reachable([y.source for y in outputs]).isdisjoint(x.source for x in self.variables):
            raise RuntimeError(
                "no gradient flows from the function's result to its arguments. Check for no_grad, "
                "detach(), numpy() or item() on the way. For a model's parameters, pass the model."
            )
        return outputs, several

    def pack(self, values: Sequence[Any]) -> Any:
        """A value for each variable: alone, in a tuple, or by parameter name."""
        if self.module is not None:
            return dict(zip(self.names, values, strict=True))
        return tuple(values) if self.several else values[0]

    def direction(self, v: Any) -> list[Any]:
        """The opposite of `pack`, for a vector that must have the shapes of the variables."""
        if self.module is not None and isinstance(v, Mapping):
            if set(v) != set(self.names):
                raise ValueError(f"v needs the keys {self.names}, not {list(v)}")
            v = [v[name] for name in self.names]
        parts = list(v) if self.several or self.module is not None else [v]
        given, needed = [np.shape(part) for part in parts], [x.shape for x in self.variables]
        if given != needed:
            raise ValueError(f"v needs the shapes of x, {needed}, but has {given}")
        return parts


def _variable(x: Any, graph: bool) -> Tensor:
    """A tensor of our own, so that other uses of `x` in the function count as constants."""
    if graph and isinstance(x, Tensor) and x.requires_grad:
        return x.clone()
    x = Tensor(x)
    return (x if x.dtype.kind == "f" else x.astype(float)).requires_grad_()
