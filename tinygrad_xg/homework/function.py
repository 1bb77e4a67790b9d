"""Both passes through any small function of tensors, op by op."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core import Tensor, enable_grad
from ..creation import tensor
from ..teaching.equations import Equations, partial, symbol
from ..teaching.record import Step, record
from ..teaching.slides import Slide
from ..teaching.values import Value
from ..teaching.words import Words
from .graph import as_json, gradient_name, questions
from .questions import Exercise, Row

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
            raise ValueError(f"the graph has {size:,} numbers, and a sheet at most {MOST_NUMBERS}")
        ops = as_json(values, steps)
        # JSON knows one kind of float, and the marker must see the numbers that the sheet does.
        givens = {x.variable: np.array(x.array.tolist()) for x in values if not x.node}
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
        rows[gradient_name(value.variable)] = Row(say("gradient of", name=value.label), gradient)
    slides += map(equations.backward, steps)
    return say("function text", loss=loss.label), rows, slides
