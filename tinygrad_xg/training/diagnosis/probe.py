"""The layers, activations and gradients of a network, read off the graph of one forward pass.

A layer is any product of a weight with something else, so it need not be a module.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core import Tensor
from ...core.backward import propagate
from ...core.graph import Node, history
from ...ops import Array, activations, products
from ...ops.array_tracer import VIEWS
from ...ops.einsum import contract
from ...optim import LBFGS
from .problem import Problem, rerun

_ACTIVATIONS = {activations.relu, activations.sigmoid, activations.tanh}


@dataclass(eq=False)
class Layer:
    """One use of a weight. A recurrent network has one for each time step."""

    node: Node
    weight: Tensor
    name: str
    side: int  # the weight's position among the product's inputs
    is_first: bool  # Its input is data, which nothing learned has touched.
    is_last: bool = True

    @property
    def input(self) -> Array:
        return np.asarray(self.node.inputs[1 - self.side])

    @cached_property
    def axes(self) -> tuple[int, int] | None:
        """The axis along which the units lie, in the weight and in the output."""
        node, weight = self.node, self.node.inputs[self.side]
        if node.op is contract:
            own, other, out = (node.settings["labels"][i] for i in (self.side, 1 - self.side, 2))
            return next(((own.index(x), out.index(x)) for x in out if x not in other), None)
        if weight.ndim == 1:
            return None
        if self.side == 0:
            return weight.ndim - 2, max(node.out.ndim - 2, 0)
        return 0 if node.op is products.linear else weight.ndim - 1, node.out.ndim - 1


class Probe:
    """One forward and backward pass over the problem's sample, with the weights as they are now."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.result = problem, problem.loss()
        self.loss = float(self.result.item())
        self.graph = history([self.result.source])
        self.layers: list[Layer] = []
        #: Each ReLU, sigmoid and tanh, with the latest layer that feeds it.
        self.activations: list[tuple[Node, Layer]] = []
        self._find_layers()
        #: For each parameter and each layer's node, if any reaches it.
        self.gradients: dict[Any, Array] = {}
        if self.result.requires_grad:
            seed = self.result.source, np.ones(self.result.shape, self.result.dtype)
            wanted = {*problem.names, *[layer.node for layer in self.layers]}
            self.gradients = propagate([seed], wanted, retain_graph=True)

    def _find_layers(self) -> None:
        weights: dict[Any, Tensor] = {p: p for p in self.problem.names}  # and their views
        learned, below = set(weights), dict[Any, Layer]()
        for node in self.graph:
            if learned.isdisjoint(node.sources):
                continue
            learned.add(node)
            earlier = [below[x] for x in node.sources if x in below]
            sides = [i for i, x in enumerate(node.sources[:2]) if x in weights]
            if node.op in VIEWS and sides:
                weights[node] = weights[node.sources[0]]
            elif node.op in (products.linear, products.matmul, contract) and sides:
                side = sides[-1]
                weight, is_first = (
                    weights[node.sources[side]],
                    node.sources[1 - side] not in learned,
                )
                below[node] = Layer(node, weight, self.problem.layer_of(weight), side, is_first)
                self.layers.append(below[node])
            elif earlier:
                below[node] = max(earlier, key=lambda layer: layer.node.serial)
                if node.op in _ACTIVATIONS:
                    self.activations.append((node, below[node]))
        feeding = set(history(x for layer in self.layers for x in layer.node.sources))
        for layer in self.layers:
            layer.is_last = layer.node not in feeding

    @cached_property
    def chance(self) -> float | None:
        """The lowest loss that ignores the inputs: that of constants in place of the last layers.

        None where that is no yardstick, as for a single row, or a loss that constants bring to 0.
        """
        last = [layer for layer in self.layers if layer.is_last]
        if not last or not math.isfinite(self.loss):
            return None
        constants: dict[Any, Tensor] = {}
        for layer in last:
            out, axis = layer.node.out, layer.axes and layer.axes[1]
            shape = [n if i == axis else 1 for i, n in enumerate(out.shape)]
            constants[layer.node] = Tensor(np.zeros(shape), out.dtype, requires_grad=True)
        if sum(node.out.size // x.size for node, x in constants.items()) < 4:
            return None
        lbfgs, seen = LBFGS(constants.values(), max_iter=15, line_search_fn="strong_wolfe"), []

        def objective() -> Tensor:
            lbfgs.zero_grad()
            spread = {node: x + np.zeros_like(node.out) for node, x in constants.items()}
            loss = rerun(self.graph, spread, self.result)
            loss.backward()
            seen.append(float(loss.item()))
            return loss

        lbfgs.step(objective)
        lowest = min(filter(math.isfinite, seen), default=0)
        return lowest if lowest > 1e-3 * abs(seen[0]) else None


def size_of(x: Array, axis: Any = None) -> Any:
    """The root mean square, in float64 since the squares may be huge or tiny."""
    return np.sqrt(np.square(x, dtype=np.float64).mean(axis))
