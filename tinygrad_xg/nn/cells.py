"""One time step of each recurrent network.

A step is given `drive`, the input's share of its sums, so that a layer can work that out for all
the time steps in one product.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..core import Tensor, composite, wrap
from ..ops import products
from . import init
from .inputs import as_floats, check_shape, one_of, whole
from .linear import linear
from .module import Module, Parameter, blank_parameter

#: (h,), or for an LSTM (h, c)
type State = tuple[Tensor, ...]


class Weights(NamedTuple):
    """The parameters of one layer in one direction. i is the input, h the state, r a projection."""

    weight_ih: Any
    weight_hh: Any
    bias_ih: Any = None
    bias_hh: Any = None
    weight_hr: Any = None


def _gates(sums: Tensor, count: int) -> list[Tensor]:
    size = sums.shape[-1] // count
    return [sums[..., i * size : (i + 1) * size] for i in range(count)]


def _tanh_step(drive: Tensor, state: State, w: Weights) -> State:
    return (products.linear(state[0], w.weight_hh, drive).tanh(),)


def _relu_step(drive: Tensor, state: State, w: Weights) -> State:
    return (products.linear(state[0], w.weight_hh, drive).relu(),)


def _gru_step(drive: Tensor, state: State, w: Weights) -> State:
    (h,) = state
    reset_x, update_x, new_x = _gates(drive, 3)
    reset_h, update_h, new_h = _gates(linear(h, w.weight_hh, w.bias_hh), 3)
    new = (new_x + (reset_x + reset_h).sigmoid() * new_h).tanh()
    return (new + (update_x + update_h).sigmoid() * (h - new),)


def _lstm_step(drive: Tensor, state: State, w: Weights) -> State:
    h, c = state
    admit, forget, new, emit = _gates(products.linear(h, w.weight_hh, drive), 4)
    c = forget.sigmoid() * c + admit.sigmoid() * new.tanh()
    h = emit.sigmoid() * c.tanh()
    return h if w.weight_hr is None else linear(h, w.weight_hr), c


STEPS: dict[str, Callable[[Tensor, State, Weights], State]] = {
    "tanh": _tanh_step,
    "relu": _relu_step,
    "gru": _gru_step,
    "lstm": _lstm_step,
}
GATES = {"tanh": 1, "relu": 1, "gru": 3, "lstm": 4}


def drive_of(kind: str, x: Tensor, w: Weights) -> Tensor:
    """The input's share of the sums. It takes both biases, unless a reset gate scales one."""
    both = w.bias_ih is not None and kind != "gru"
    return linear(x, w.weight_ih, w.bias_ih + w.bias_hh if both else w.bias_ih)


def blank_weights(
    kind: str, inputs: int, hidden: int, projected: int, bias: bool, device: str | None, dtype: Any
) -> dict[str, Parameter]:
    """The fields of `Weights` that such a layer has."""
    rows = GATES[kind] * hidden
    shapes: dict[str, Any] = {"weight_ih": (rows, inputs), "weight_hh": (rows, projected or hidden)}
    if bias:
        shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)}
    if projected:
        shapes["weight_hr"] = (projected, hidden)
    return {name: blank_parameter(shape, device, dtype) for name, shape in shapes.items()}


def first_state(hx: Any, shapes: Sequence[tuple[int, ...]], like: Tensor) -> State:
    """The state that the user gave, or zeros."""
    if hx is None:
        return tuple(wrap(np.zeros(shape, like.dtype)) for shape in shapes)
    if len(shapes) == 2 and not (isinstance(hx, tuple | list) and len(hx) == 2):
        raise TypeError("the state of an LSTM is a pair (h, c)")
    state = tuple(as_floats(part, like) for part in (hx if len(shapes) == 2 else [hx]))
    for name, part, shape in zip("hc", state, shapes, strict=False):
        check_shape(f"the state {name}", part, shape)
    return state


@composite
def _cell(kind: str, x: Tensor, *weights_and_state: Any) -> State:
    w = Weights(*weights_and_state[:5])
    return STEPS[kind](drive_of(kind, x, w), weights_and_state[5:], w)


class _Cell(Module):
    _kind: Any
    _parts: ClassVar[int] = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.input_size = whole("input_size", input_size)
        self.hidden_size, self.bias = whole("hidden_size", hidden_size), bias
        weights = blank_weights(self._kind, input_size, hidden_size, 0, bias, device, dtype)
        for name, parameter in weights.items():
            setattr(self, name, parameter)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights."""
        init.fan_in_uniform_(self.hidden_size, *self.parameters())

    def forward(self, input: Any, hx: Any = None) -> Any:
        w = Weights(*[getattr(self, name, None) for name in Weights._fields])
        x = as_floats(input, w.weight_ih)
        if x.ndim not in (1, 2):
            raise ValueError(f"a cell takes one time step, (batch, features), not shape {x.shape}")
        state = first_state(hx, [(*x.shape[:-1], self.hidden_size)] * self._parts, w.weight_ih)
        state = _cell(self._kind, x, *w, *state)
        return state if self._parts == 2 else state[0]


class RNNCell(_Cell):
    """One step of an `RNN`: `cell(x, h)` gives the next `h`.

    >>> nn.RNNCell(3, 5)(np.zeros((2, 3))).shape
    (2, 5)
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.nonlinearity = one_of("nonlinearity", nonlinearity, "tanh", "relu")
        super().__init__(input_size, hidden_size, bias, device, dtype)

    _kind = property(lambda self: self.nonlinearity)


class GRUCell(_Cell):
    """One step of a `GRU`: `cell(x, h)` gives the next `h`.

    >>> nn.GRUCell(3, 5)(np.zeros((2, 3))).shape
    (2, 5)
    """

    _kind = "gru"


class LSTMCell(_Cell):
    """One step of an `LSTM`: `cell(x, (h, c))` gives the next `(h, c)`.

    >>> [part.shape for part in nn.LSTMCell(3, 5)(np.zeros((2, 3)))]
    [(2, 5), (2, 5)]
    """

    _kind, _parts = "lstm", 2
