"""Layers that change no values."""

from collections.abc import Sequence
from typing import Any

from ..core import Tensor
from .inputs import as_tensor
from .module import Module


class Identity(Module):
    """Gives back its input. It takes any arguments, so that it can stand in for any layer.

    >>> nn.Identity(64)(xg.ones(2))
    tensor([1., 1.])
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Module):
    """Merge a run of axes, by default all but the batch axis.

    >>> nn.Flatten()(np.zeros((8, 16, 5, 5))).shape
    (8, 400)
    """

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Any) -> Tensor:
        return as_tensor(input).flatten(self.start_dim, self.end_dim)


class Unflatten(Module):
    """Split one axis into several, of which one length may be -1.

    >>> nn.Unflatten(1, (16, 5, -1))(np.zeros((8, 400))).shape
    (8, 16, 5, 5)
    """

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        self.dim, self.unflattened_size = dim, tuple(unflattened_size)

    def forward(self, input: Any) -> Tensor:
        return as_tensor(input).unflatten(self.dim, self.unflattened_size)
