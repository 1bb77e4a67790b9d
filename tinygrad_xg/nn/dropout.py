"""Dropout: in training, a random share of the values is zeroed and the rest scaled to make up."""

from typing import Any

import numpy as np

from ..core import Tensor, composite, current_generator, wrap
from ..core.random import uniform_from
from .inputs import as_floats, check_maps, deliver, probability
from .module import Module


def _drop(input: Any, p: float, training: bool, inplace: bool, map_axes: int = 0) -> Tensor:
    """Make one draw for each entry, or for each map that the last `map_axes` axes form."""
    x = as_floats(input)
    if map_axes:
        check_maps(x, map_axes)
    if probability("dropout's p", p) == 0 or not training:
        return x
    shape = x.shape[: x.ndim - map_axes] + (1,) * map_axes
    return deliver(_dropped(x, *current_generator().draw(), float(p), shape), input, inplace)


@composite
def _dropped(x: Tensor, key: Tensor, draw: Tensor, p: float, shape: tuple[int, ...]) -> Tensor:
    kept = uniform_from(key, draw, shape, np.dtype(np.float32)).array >= p
    return x * wrap(kept.astype(x.dtype) * (1 / (1 - p) if p < 1 else 0.0))


def dropout(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each entry with probability `p`, and divide the others by `1 - p`.

    >>> sorted(set(F.dropout(xg.ones(99), 0.75).tolist()))
    [0.0, 4.0]
    """
    return _drop(input, p, training, inplace)


def dropout1d(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of (batch, channels, length).

    >>> F.dropout1d(xg.ones(1, 2, 3)).std(axis=-1)
    tensor([[0., 0.]])
    """
    return _drop(input, p, training, inplace, 1)


def dropout2d(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of (batch, channels, height, width), or of (batch, channels).

    >>> F.dropout2d(xg.ones(1, 2, 3, 3)).std(axis=(2, 3))
    tensor([[0., 0.]])
    """
    if np.ndim(input) == 3:  # PyTorch warns, and takes the first axis for the batch.
        raise ValueError("dropout2d needs a batch axis. For sequences, use dropout1d.")
    return _drop(input, p, training, inplace, 0 if np.ndim(input) == 2 else 2)


class Dropout(Module):
    """`F.dropout` as a layer, which `eval()` switches off.

    >>> nn.Dropout(0.9).eval()([1.0, 2.0])
    tensor([1., 2.])
    """

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self.p, self.inplace = probability("dropout's p", p), inplace

    def forward(self, input: Any) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)


class Dropout1d(Dropout):
    """`F.dropout1d` as a layer.

    >>> nn.Dropout1d(1.0)([[1.0, 2.0]])
    tensor([[0., 0.]])
    """

    def forward(self, input: Any) -> Tensor:
        return dropout1d(input, self.p, self.training, self.inplace)


class Dropout2d(Dropout):
    """`F.dropout2d` as a layer.

    >>> nn.Dropout2d(1.0)(xg.ones(1, 1, 1, 2))
    tensor([[[[0., 0.]]]])
    """

    def forward(self, input: Any) -> Tensor:
        return dropout2d(input, self.p, self.training, self.inplace)
