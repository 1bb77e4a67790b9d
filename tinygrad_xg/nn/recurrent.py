"""Recurrent layers: a step from `cells.py`, run along a sequence."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np

from ..core import Tensor, composite, mode, wrap
from ..tape.scan import is_long, may_compile
from ..tape.scanning import Scan
from ..tape.tape import Usage
from . import init
from .cells import STEPS, State, Weights, blank_weights, drive_of, first_state
from .dropout import dropout
from .inputs import as_floats, one_of, probability, whole
from .module import Module
from .utils.rnn import PackedSequence, Places

#: How a sweep runs: by a Python loop; as a scan, but unrolled if it is compiled; always as a scan.
_LOOP, _SCAN_OR_UNROLL, _SCAN = range(3)


def _way(weight: Tensor, length: int) -> int:
    """Unrolled code is the fastest, but it is compiled for each length, and slowly if long."""
    usage = weight._usage
    if is_long(length):
        return _SCAN
    if type(usage) is not Usage or not may_compile() or mode.interpreter.traces_arrays:
        return _LOOP
    if length not in usage.lengths and len(usage.lengths) < 3:
        usage.lengths.append(length)
    return _LOOP if length < 8 else _SCAN_OR_UNROLL if len(usage.lengths) < 3 else _SCAN


@composite
def _sweep(kind: str, order: int, way: int, sweep: int, x: Tensor, *rest: Any) -> tuple[Any, ...]:
    """Run one layer in one direction, with time along the first axis. Gives its last state too.

    The `rest` is its `Weights`, and then the first states of all the sweeps.
    """
    return _masked_sweep(None, kind, order, way, sweep, x, *rest)


@composite
def _masked_sweep(
    present: Any, kind: str, order: int, way: int, sweep: int, x: Tensor, *rest: Any
) -> tuple[Any, ...]:
    """`_sweep`, where `present` is None, or 0 after the end of a sequence and 1 elsewhere."""
    w, state = Weights(*rest[:5]), tuple(part[sweep] for part in rest[5:])
    drives, outputs = drive_of(kind, x, w), []
    xs = [drives] if present is None else [drives, present]
    if way == _SCAN or (way == _SCAN_OR_UNROLL and type(drives.array) is np.ndarray):
        weights = {
            name: getattr(w, name) for name in _RECURRENT[kind] if getattr(w, name) is not None
        }
        if drives.size and all(y.dtype == drives.dtype for y in (*state, *weights.values())):
            body: Any = _Recurrence(kind, tuple(weights), len(state))
            loop = Scan.of(body, state, xs, weights.values(), [state[0].shape], order < 0)
            last, (stacked,) = loop(state, xs, weights.values())
            return stacked, *last
    for t in range(len(x))[::order]:
        state = _step(kind, state, w, *[each[t] for each in xs])
        outputs.append(state[0])
    return np.stack(outputs[::order]), *state


def _step(kind: str, state: State, w: Weights, drive: Tensor, present: Any = None) -> Any:
    """The next state. A sequence that has ended, or in reverse has not begun, keeps its own."""
    new = STEPS[kind](drive, state, w)
    if present is None:
        return new
    return tuple(np.where(present > 0, *pair) for pair in zip(new, state, strict=True))


#: The weights that a step uses. The others have gone into its drive.
_RECURRENT = dict.fromkeys(STEPS, ("weight_hh", "weight_hr")) | {"gru": ("weight_hh", "bias_hh")}


class _Recurrence(NamedTuple):
    """A scan's body: from the state, the drive and these weights to the state and the output."""

    kind: str
    weights: tuple[str, ...]
    parts: int  # of the state

    def __call__(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        end = -len(self.weights)
        w = Weights(None, **dict(zip(self.weights, tensors[end:], strict=True)))
        new = _step(self.kind, tensors[: self.parts], w, *tensors[self.parts : end])
        return *new, new[0]


class _Recurrent(Module):
    _kind: Any

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.input_size = whole("input_size", input_size)
        self.hidden_size = whole("hidden_size", hidden_size)
        self.num_layers = whole("num_layers", num_layers)
        self.bias, self.batch_first, self.bidirectional = bias, batch_first, bidirectional
        self.dropout = probability("dropout", dropout)
        self.proj_size = whole("proj_size", proj_size, 0)
        if dropout and num_layers == 1:
            warnings.warn(
                "dropout acts between layers, so with num_layers=1 it does nothing. "
                "Leave it out, or put an nn.Dropout after this layer.",
                skip_file_prefixes=(__file__,),
            )
        if proj_size and (self._kind != "lstm" or proj_size >= hidden_size):
            raise ValueError("proj_size is for an LSTM, and must be less than hidden_size")
        for layer in range(num_layers):
            below = len(self._suffixes(layer)) * (proj_size or hidden_size) if layer else input_size
            for suffix in self._suffixes(layer):
                sizes = below, hidden_size, proj_size
                for name, weight in blank_weights(self._kind, *sizes, bias, device, dtype).items():
                    setattr(self, name + suffix, weight)
        self.reset_parameters()

    def _suffixes(self, layer: int) -> list[str]:
        """How the names of a layer's parameters end, for each direction."""
        return [f"_l{layer}", f"_l{layer}_reverse"][: 2 if self.bidirectional else 1]

    def _weights(self, suffix: str) -> Weights:
        return Weights(*[getattr(self, name + suffix, None) for name in Weights._fields])

    @property
    def _flat_weights_names(self) -> list[str]:
        """Private in PyTorch, but textbooks use it to initialise the weights."""
        return list(self._parameters)

    def flatten_parameters(self) -> None:
        """Nothing. In PyTorch, this lays the weights out for a GPU."""

    def reset_parameters(self) -> None:
        """Draw new weights."""
        init.fan_in_uniform_(self.hidden_size, *self.parameters())

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        """The last layer's output at each time, and each layer's last state."""
        like = self._weights("_l0").weight_ih
        if isinstance(input, PackedSequence):
            return self._run_packed(input, hx, like)
        x: Any = as_floats(input, like)
        swapped = self.batch_first and x.ndim == 3
        if x.ndim not in (2, 3) or x.shape[int(swapped)] == 0:
            axes = "batch, time" if self.batch_first else "time, batch"
            raise ValueError(
                f"this layer takes ({axes}, features) or (time, features), with at least one "
                f"time step, but its input has shape {x.shape}"
            )
        x, state = self._run(x.swapaxes(0, 1) if swapped else x, None, hx, like)
        return x.swapaxes(0, 1) if swapped else x, state

    def _run_packed(self, input: PackedSequence, hx: Any, like: Tensor) -> tuple[Any, Any]:
        data, places = as_floats(input.data, like), Places(input.batch_sizes, input.sorted_indices)
        if data.ndim != 2:
            raise ValueError(f"a packed sequence's data is (steps, features), not {data.shape}")
        present = wrap((places.rows >= 0)[..., None].astype(data.dtype))
        x, state = self._run(places.pad(data), present, hx, like)
        return input._replace(data=places.pack(x)), state

    def _run(self, x: Any, present: Any, hx: Any, like: Tensor) -> tuple[Any, Any]:
        sweeps = self.num_layers * len(self._suffixes(0))
        sizes = [self.proj_size or self.hidden_size] + [self.hidden_size] * (self._kind == "lstm")
        first = first_state(hx, [(sweeps, *x.shape[1:-1], size) for size in sizes], like)
        last: list[Any] = []
        way = _way(like, len(x))
        sweep: Any = _sweep if present is None else functools.partial(_masked_sweep, present)
        for layer in range(self.num_layers):
            x = dropout(x, self.dropout, self.training) if layer else x
            outputs = []
            for suffix in self._suffixes(layer):
                order = -1 if suffix.endswith("reverse") else 1
                output, *state = sweep(
                    self._kind, order, way, len(last), x, *self._weights(suffix), *first
                )
                outputs.append(output)
                last.append(state)
            x = np.concatenate(outputs, -1) if self.bidirectional else outputs[0]
        stacked = tuple(np.stack(parts) for parts in zip(*last, strict=True))
        return x, stacked if len(sizes) == 2 else stacked[0]


class RNN(_Recurrent):
    """Elman's network: `h = tanh(W_ih x + b_ih + W_hh h + b_hh)` at each time step.

    It takes (time, batch, features), or with `batch_first` (batch, time, features). The state has
    shape (layers · directions, batch, hidden_size) either way, and starts at zero unless given.

    >>> outputs, h = nn.RNN(3, 5, batch_first=True)(np.zeros((2, 7, 3)))
    >>> outputs.shape, h.shape
    ((2, 7, 5), (1, 2, 5))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.nonlinearity = one_of("nonlinearity", nonlinearity, "tanh", "relu")
        options = bias, batch_first, dropout, bidirectional
        super().__init__(input_size, hidden_size, num_layers, *options, 0, device, dtype)

    _kind = property(lambda self: self.nonlinearity)


class GRU(_Recurrent):
    """Gated recurrent units, used like `RNN`. The weights' rows are for reset, update and new.

    >>> nn.GRU(3, 5, bidirectional=True)(np.zeros((7, 2, 3)))[0].shape
    (7, 2, 10)
    """

    _kind = "gru"


class LSTM(_Recurrent):
    """Long short-term memory, used like `RNN` but with a state `(h, c)`.

    The weights' rows are for the input gate, the forget gate, the new value and the output gate.

    >>> outputs, (h, c) = nn.LSTM(3, 5, num_layers=2)(np.zeros((7, 4, 3)))
    >>> outputs.shape, c.shape
    ((7, 4, 5), (2, 4, 5))
    """

    _kind = "lstm"
