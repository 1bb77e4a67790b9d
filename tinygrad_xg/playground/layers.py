"""Finding a model's layers by watching it run, so that any `forward` has hidden units to show."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core import Tensor
from ..nn import Module
from ..ops import Op
from .wasm import LocatingCapture


class Layer(NamedTuple):
    """A use of a weight, which is any parameter with two axes or more."""

    weight: Tensor
    input: Tensor
    #: Whether the weight has a row for each input, as in `x @ w`. `Linear` has one for each output.
    by_input: bool
    #: The other parameters that are used before the next weight is, such as a bias.
    others: list[Tensor]


class LayerCapture(LocatingCapture):
    """Notes what each weight is applied to. A hidden layer's units are the next one's input."""

    def __init__(self, model: Module, rows: int) -> None:
        super().__init__()
        self.layers: dict[Tensor, Layer] = {}
        self._rows = rows
        #: Each parameter and each function of one alone, such as `w.T`, with that parameter.
        self._parameters: dict[Tensor, Tensor] = {p: p for p in model.parameters()}
        self._unflattened: dict[Tensor, Tensor] = {}

    def apply(self, op: Op, inputs: Sequence[Any], settings: dict[str, Any]) -> Any:
        out = super().apply(op, inputs, settings)
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        if len(tensors) == 1 and isinstance(out, Tensor):
            (x,) = tensors
            if x in self._parameters:
                self._parameters[out] = self._parameters[x]
            elif op.name == "reshape" and out.ndim < x.ndim:
                self._unflattened[out] = x
        self._note(tensors, op.name == "matmul")
        return out

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = [x for x in args if isinstance(x, Tensor)]
        if len(self._weights(tensors)) > 1 and tensors[0].ndim == 2:  # a stack of dense layers
            return function(*args, **kwargs)
        self._note(tensors, False)
        return super().call(function, args, kwargs)

    def _weights(self, tensors: list[Tensor]) -> list[Tensor]:
        return [x for x in tensors if x in self._parameters and self._parameters[x].ndim > 1]

    def _note(self, tensors: list[Tensor], is_matmul: bool) -> None:
        batches = [x for x in tensors if x not in self._parameters and self._rows in x.shape[:1]]
        if not batches:
            return
        for x in self._weights(tensors)[:1]:
            weight, input = self._parameters[x], self._unflattened.get(batches[0], batches[0])
            self.layers[weight] = Layer(weight, input, is_matmul and x is weight, [])
        if self.layers:
            parameters = (self._parameters[x] for x in tensors if x in self._parameters)
            [*self.layers.values()][-1].others.extend(p for p in parameters if p.ndim < 2)


def dense_chain(layers: Sequence[Layer], output: Tensor) -> bool:
    """Whether each weight joins the units of one layer to those of the next."""
    values = [*(layer.input for layer in layers), output]
    if not layers or any(x.ndim != 2 for x in values[:-1]):
        return False
    widths = [x.size // x.shape[0] for x in values]
    return all(
        layer.weight.shape == ((before, after) if layer.by_input else (after, before))
        for layer, before, after in zip(layers, widths, widths[1:], strict=False)
    )
