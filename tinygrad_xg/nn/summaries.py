"""A table of a model's parts, with the shape that each gives and the parameters that it holds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core import using
from ..terminal import text_table
from .module import Module


class Row(NamedTuple):
    name: str
    kind: str
    shape: tuple[int, ...] | None  # None if the part did not run
    parameters: int  # its own, without those of its parts


@dataclass(repr=False)
class Summary:
    """What `summary` returns. It prints as a table."""

    rows: list[Row]
    parameters: int
    trainable: int

    def __repr__(self) -> str:
        cells = [("Part", "Kind", "Output", "Parameters")]
        for name, kind, shape, count in self.rows:
            cells.append((name, kind, "" if shape is None else str(shape), f"{count:,}"))
        lines = text_table(cells, right=[3])
        return "\n".join([*lines, f"{self.parameters:,} parameters, {self.trainable:,} trainable"])


def _first_shape(output: Any) -> tuple[int, ...] | None:
    while isinstance(output, tuple | list) and output:
        output = output[0]
    return getattr(output, "shape", None)


def _output_shapes(model: Module, inputs: tuple[Any, ...]) -> dict[int, Any]:
    """Run the model in eval mode, so that it neither learns statistics nor draws dropout masks."""
    shapes: dict[int, Any] = {}

    def note(module: Module, args: Any, output: Any) -> None:
        shapes[id(module)] = _first_shape(output)

    before = [(m, m.training, m.register_forward_hook(note)) for m in model.modules()]
    try:
        with using(recording=False):
            model.eval()(*inputs)
    finally:
        for module, training, handle in before:
            module.training = training
            handle.remove()
    return shapes


def summary(model: Module, *inputs: Any) -> Summary:
    """List a model's parts. With example inputs, the table also has the shape of each output.

    >>> nn.summary(nn.Sequential(nn.Linear(19, 10), nn.Tanh()), np.zeros((17, 19)))
    Part     Kind        Output    Parameters
    (model)  Sequential  (17, 10)           0
    0        Linear      (17, 10)         200
    1        Tanh        (17, 10)           0
    200 parameters, 200 trainable
    """
    shapes = _output_shapes(model, inputs) if inputs else {}
    unlisted = {id(p): int(p.size) for p in model.parameters()}  # A tied weight counts once.
    total, rows = sum(unlisted.values()), []
    for name, module in model.named_modules():
        own = sum(unlisted.pop(id(x), 0) for _, x in module._members())
        rows.append(Row(name or "(model)", type(module).__name__, shapes.get(id(module)), own))
    return Summary(rows, total, sum(p.size for p in model.parameters() if p.requires_grad))
