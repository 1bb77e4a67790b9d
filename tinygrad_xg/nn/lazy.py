"""Layers that learn their input's size from the first call, and then become ordinary ones."""

from typing import Any, ClassVar

import numpy as np

from ..core import EAGER, using
from .convolution_modules import Conv1d, Conv2d
from .inputs import as_tensor, check_maps
from .linear import Linear
from .module import Module
from .normalization import BatchNorm1d, BatchNorm2d
from .parameter import Uninitialized


class _Lazy(Module):
    #: The class that it becomes, and the name of the first argument, which is left out.
    _becomes: ClassVar[Any]
    _size_name: ClassVar[str]

    def __init__(self, *args: Any, **options: Any) -> None:
        self._arguments = args, options
        unit = self._unit()
        self._becomes.__init__(self, unit, *args, **options)
        setattr(self, self._size_name, 0)
        wider = self._becomes(2 * unit, *args, **options)._saved()
        for name, x in self._saved().items():  # The lengths that differ are the unknown ones.
            pairs = zip(x.shape, wider[name].shape, strict=True)
            if x.ndim:
                Uninitialized.make(x, tuple(n if n == m else None for n, m in pairs))

    def _unit(self) -> int:
        """The least size that an input may have."""
        return 1

    def _size_of(self, x: Any) -> int:
        raise NotImplementedError

    def forward(self, input: Any) -> Any:
        forward = self._becomes.forward
        if "_arguments" in vars(self):
            self._build(self._size_of(as_tensor(input)))
        return forward(self, input)

    def _build(self, size: int) -> None:
        args, options = self._arguments
        # This is no part of the step in which it happens, and must not be undone with it.
        with using(interpreter=EAGER, journal=None, observer=None):
            drawn = self._becomes(size, *args, **options)._saved()
            for name, x in self._saved().items():
                if isinstance(x, Uninitialized):
                    x.materialize(np.asarray(drawn[name].array))
        setattr(self, self._size_name, size)
        del self._arguments
        if type(self).__module__ == __name__:  # A user's subclass keeps its own methods.
            self.__class__ = self._becomes


class LazyLinear(_Lazy, Linear):
    """`Linear` without `in_features`. An optimizer may be made before the first call.

    >>> layer = nn.LazyLinear(10)
    >>> layer(np.zeros((17, 19))).shape, layer
    ((17, 10), Linear(in_features=19, out_features=10))
    """

    _becomes, _size_name = Linear, "in_features"

    def _size_of(self, x: Any) -> int:
        if not x.ndim:
            raise ValueError("this layer takes features along the last axis, not a single number")
        return x.shape[-1]


class _LazyConv(_Lazy):
    _size_name = "in_channels"

    def _unit(self) -> int:
        args, options = self._arguments
        return args[5] if len(args) > 5 else options.get("groups", 1)

    def _size_of(self, x: Any) -> int:
        check_maps(x, self._becomes._axes)
        return x.shape[-1 - self._becomes._axes]


class LazyConv1d(_LazyConv, Conv1d):
    """`Conv1d` without `in_channels`.

    >>> nn.LazyConv1d(4, 3)(np.zeros((5, 2, 9))).shape
    (5, 4, 7)
    """

    _becomes = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """`Conv2d` without `in_channels`.

    >>> nn.LazyConv2d(6, kernel_size=5)(np.zeros((8, 1, 32, 32))).shape
    (8, 6, 28, 28)
    """

    _becomes = Conv2d


class _LazyBatchNorm(_Lazy):
    _size_name = "num_features"

    def _size_of(self, x: Any) -> int:
        if x.ndim < 2:
            raise ValueError(f"this layer takes (batch, channels, ...), not shape {x.shape}")
        return x.shape[1]


class LazyBatchNorm1d(_LazyBatchNorm, BatchNorm1d):
    """`BatchNorm1d` without `num_features`.

    >>> nn.LazyBatchNorm1d(eps=0)([[9.0], [11.0]]).tolist()
    [[-1.0], [1.0]]
    """

    _becomes = BatchNorm1d


class LazyBatchNorm2d(_LazyBatchNorm, BatchNorm2d):
    """`BatchNorm2d` without `num_features`.

    >>> nn.LazyBatchNorm2d()(np.zeros((8, 3, 5, 5))).shape
    (8, 3, 5, 5)
    """

    _becomes = BatchNorm2d
