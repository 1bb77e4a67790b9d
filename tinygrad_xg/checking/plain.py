"""A plain NumPy function with its hand-written gradient, as the subject of a check."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Tensor
from ..ops import Array
from ..ops.nested import find_nested
from ..ops.tracer import accepts
from .arguments import is_float, map_named, named_arguments
from .sandbox import Sandbox
from .subjects import Run, Subject, random_upstreams


class PlainSubject(Subject):
    """`function(*inputs)`, with `gradient(*inputs)` or `gradient(upstream, *inputs)`."""

    def __init__(self, function: Any, inputs: Any, gradient: Any) -> None:
        if not callable(gradient):
            raise TypeError(
                "gradient must be a function of the inputs, so that it can be tested near them "
                f"too, not a {type(gradient).__name__}"
            )
        self.function, self.gradient = function, gradient
        self.arguments = named_arguments(function, inputs)
        self.by_keyword = isinstance(inputs, dict)
        self.sandbox = Sandbox(function, gradient)
        found = self._floats(self.arguments)
        self.names, self.values = list(found), [np.array(x, np.float64) for x in found.values()]
        args, kwargs = self._arguments(self.values)
        self.takes_upstream = not accepts(gradient, *args, **kwargs)
        # In backward(x, dout), the names show that the upstream gradient comes last.
        comes_last = list(named_arguments(gradient, args)) == list(self.arguments)
        self.upstream_at = len(args) if comes_last and "input 0" not in self.arguments else 0

    @staticmethod
    def _floats(arguments: dict[str, Any]) -> dict[str, Array]:
        found = {}

        def note(name: str, x: Any) -> None:
            x = x.numpy() if isinstance(x, Tensor) else x
            if is_float(x) and np.size(x):
                found[name] = x

        for name, x in arguments.items():
            map_named(note, name, x)
        return found

    def _arguments(self, values: Sequence[Array]) -> tuple[list[Any], dict[str, Any]]:
        """The user's arguments, with copies of these values in the places of the floats."""
        new = dict(zip(self.names, values, strict=True))

        def swap(name: str, x: Any) -> Any:
            if name not in new:
                return x
            return new[name] if isinstance(new[name], Tensor) else new[name].copy()

        arguments = {name: map_named(swap, name, x) for name, x in self.arguments.items()}
        return ([], arguments) if self.by_keyword else (list(arguments.values()), {})

    def call(self, values: Sequence[Array]) -> Any:
        """Whatever the function returns."""
        args, kwargs = self._arguments(values)
        with self.sandbox():
            return self.function(*args, **kwargs)

    def outputs(self, values: Sequence[Array]) -> list[Array]:
        found = find_nested(Tensor | np.ndarray | np.generic | float | int, self.call(values))
        arrays = [x.numpy() if isinstance(x, Tensor) else np.array(x) for x in found]
        return [x if x.dtype.kind == "f" else x.astype(float) for x in arrays]

    def run(self, values: list[Array], rng: np.random.Generator) -> Run:
        outputs = self.outputs(values)
        upstreams = random_upstreams(outputs, rng)
        if len(outputs) > 1 and not self.takes_upstream:
            raise ValueError(
                f"the function returns {len(outputs)} values. Return the loss alone, or let the "
                "gradient take a tuple of upstream gradients first: gradient(upstream, *inputs)."
            )
        return Run(values, outputs, upstreams, self.claims(values, upstreams))

    def claims(self, values: Sequence[Array], upstreams: Sequence[Array]) -> list[Array]:
        """What the user's gradient gives for each value."""
        args, kwargs = self._arguments(values)
        if self.takes_upstream:
            copies = tuple(g.copy() for g in upstreams)
            args.insert(self.upstream_at, copies if len(copies) > 1 else copies[0])
        with self.sandbox():
            claims = self._match(self.gradient(*args, **kwargs))
        # For one number, (), (1,) and (1, 1) are all the same to us.
        pairs = zip(claims, values, strict=True)
        claims = [g.reshape(x.shape) if g.size == x.size == 1 else g for g, x in pairs]
        if self.takes_upstream:
            return claims
        return [_chain(upstreams[0], g, x) for g, x in zip(claims, values, strict=True)]

    def _match(self, result: Any) -> list[Array]:
        """The gradient of each value, from a result that is laid out like the arguments."""
        holders = [name for name, x in self.arguments.items() if self._floats({name: x})]
        if isinstance(result, dict) and set(holders) <= set(result):
            parts = result
        elif isinstance(result, tuple) and len(result) == len(self.arguments) > len(holders):
            parts = dict(zip(self.arguments, result, strict=True))
        elif len(holders) == 1:
            alone = isinstance(result, list | tuple) and len(result) == 1 and holders == self.names
            alone = alone and np.ndim(result[0]) == self.values[0].ndim
            parts = {holders[0]: result[0] if alone else result}
        elif isinstance(result, list | tuple) and len(result) == len(holders):
            parts = dict(zip(holders, result, strict=True))
        else:
            parts = {}
        found: dict[str, Array] = {}
        for name in parts.keys() & holders:
            self._collect(name, parts[name], found)
        if missing := [name for name in self.names if name not in found]:
            raise ValueError(
                f"the gradient function gave nothing for {', '.join(missing)}. Return one gradient "
                f"for each of {', '.join(self.names)}, laid out like the inputs. To leave an array "
                "unchecked, let both functions close over it."
            )
        return [found[name] for name in self.names]

    def _collect(self, name: str, part: Any, found: dict[str, Array]) -> None:
        if name in self.names and part is not None:
            found[name] = np.array(part.detach() if isinstance(part, Tensor) else part, np.float64)
        elif isinstance(part, dict | list | tuple):
            for key, item in part.items() if isinstance(part, dict) else enumerate(part):
                self._collect(f"{name}[{key!r}]", item, found)


def _chain(upstream: Array, derivative: Array, x: Array) -> Array:
    """The chain rule, for a gradient function that was not given the upstream gradient."""
    if upstream.size == 1:
        return upstream.item() * derivative
    if derivative.shape == upstream.shape + x.shape:
        return np.tensordot(upstream, derivative, upstream.ndim)
    if derivative.shape == upstream.shape == x.shape:
        return upstream * derivative
    raise ValueError(
        f"the function returns shape {upstream.shape}, and the gradient has shape "
        f"{derivative.shape}. Return the Jacobian, of shape {upstream.shape + x.shape}, or take "
        "the upstream gradient first: gradient(upstream, *inputs)."
    )
