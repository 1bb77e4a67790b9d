"""The tensors of a graph, as a lesson knows them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.graph import Node, history
from ..ops import Array
from ..ops.operands import is_number
from .digits import summary


@dataclass(eq=False, repr=False)
class Value:
    """One tensor: its `name`, the `array` that the forward pass saw, and its `grad` or None.

    `role` is "constant", "parameter" (a leaf that needs a gradient), "computed" or "loss".

    >>> x = xg.tensor(3.0, requires_grad=True)
    >>> xg.explain(x * x)["x"]
    <x = 3, gradient 6>
    """

    array: Array
    role: str
    #: The node that computed it, or the leaf tensor. A constant has neither.
    source: Any = None
    #: What its op was given: values, and Python numbers.
    inputs: list[Any] = field(default_factory=list)
    grad: Array = None
    name: str = ""
    #: Which of several values with one name this is, from 1. It is 0 if the name is its alone.
    copy: int = 0
    #: What formulas call it: its name, except that a layer's "0.weight" is "W1".
    symbol: str = ""
    #: What NumPy code calls it, and its gradient.
    variable: str = ""
    grad_variable: str = ""
    #: The built-in layer that computed it, as a result or on the way to one.
    layer: Any = None
    #: Whether a hook saw its gradient.
    has_hooks: bool = False

    @property
    def operands(self) -> list[Any]:
        """The inputs of its layer, or else of its op."""
        return self.layer.inputs if self.layer else self.inputs

    @property
    def node(self) -> Any:
        """The node that computed it, or None."""
        return self.source if isinstance(self.source, Node) else None

    @property
    def key(self) -> str:
        """Its name, made unique: two tensors named "w" are "w (1)" and "w (2)"."""
        return f"{self.name} ({self.copy})" if self.copy else self.name

    @property
    def label(self) -> str:
        """Its symbol, made unique in the same way."""
        return f"{self.symbol} ({self.copy})" if self.copy else self.symbol

    @property
    def starts_from_one(self) -> bool:
        """Whether this is a loss of the usual kind, with no upstream gradient of its own."""
        return self.role == "loss" and self.array.size == 1 and self.grad.item() == 1

    def __repr__(self) -> str:
        grad = "" if self.grad is None else f", gradient {'; '.join(summary(self.grad, 4))}"
        return f"<{self.key} = {'; '.join(summary(self.array, 4))}{grad}>"


def values_behind(loss: Any) -> list[Value]:
    """A value for each tensor that `loss` depends on, in the order of their first use."""
    found: dict[Any, Value] = {}
    for node in history([loss.source]):
        if node.freed:
            raise RuntimeError(
                "backward() has freed this graph. Call xg.explain(loss) before loss.backward(), "
                "write loss.backward(retain_graph=True), or run the forward pass again."
            )
        inputs = []
        for i, (x, source) in enumerate(zip(node.inputs, node.sources, strict=True)):
            if is_number(x):
                inputs.append(x)
                continue
            name = (node.names or {}).get(i, "")  # of a constant
            key = (id(x), name) if source is None else id(source)
            if key not in found:
                role = "constant" if source is None else "parameter"
                found[key] = Value(x, role, source, name=name)
            elif not found[key].node and not _same(found[key].array, x):
                # Only a leaf can change. What compiled code computed may differ by rounding.
                raise RuntimeError(
                    f"an input of {node} was changed after an earlier op had used it, so it has "
                    "two values in this graph. Explain one forward pass, with no update inside it."
                )
            inputs.append(found[key])
        found[id(node)] = Value(node.out, "computed", node, inputs)
    values = list(found.values()) or [Value(loss.array, "parameter", loss.source)]
    values[-1].role = "loss"
    return values


def _same(a: Array, b: Array) -> bool:
    return a is b or np.array_equal(a, b, True)


def read_only(array: Array) -> Array:
    """The engine's own array, in a form through which a reader cannot change it."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
