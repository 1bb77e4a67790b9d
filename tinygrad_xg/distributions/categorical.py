"""The categorical distribution."""

import math
from typing import Any

import numpy as np

from ..core import Tensor, composite, current_generator, wrap
from ..core.random import uniform_from
from ..creation import as_tensor, multinomial
from ..ops.discrete import require
from ..tape import within
from .distribution import Distribution, Shape, inside_unit, probs_or_logits


class Categorical(Distribution):
    """An index along the last axis, drawn in proportion to `probs` or to `exp(logits)`.

    The attributes `probs` and `logits` are normalised: they add up to 1, and are its logarithms.

    >>> policy = xg.distributions.Categorical([[0.0, 2.0], [3.0, 0.0]])
    >>> policy.sample()
    tensor([1, 0])
    """

    _shown = ("probs",)

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        x = probs_or_logits(probs, logits)
        if not x.ndim or not x.shape[-1]:
            raise ValueError(f"the categories lie along the last axis, but the shape is {x.shape}")
        super().__init__(x.shape[:-1], (), validate_args)
        if probs is None:
            message = "a row of logits needs a finite entry, and no NaN or +inf. It has {}"
            self._check(_are_logits, message, x)
            self.probs, self.logits = _from_logits(x)
        else:
            message = "a row of probs needs finite entries of 0 or more, not all 0. It has {}"
            self._check(_are_weights, message, x)
            self.probs, self.logits = _from_weights(x)

    mode = property(lambda self: self.probs.argmax(axis=-1))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        if not len(sample_shape):
            return _speeds(self.probs, *current_generator().draw()).argmax(axis=-1)
        draws = multinomial(self.probs, math.prod(sample_shape), replacement=True)
        return draws.movedim(-1, 0).reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Any) -> Tensor:
        index = as_tensor(value)
        if index.dtype.kind == "f":
            self._check(_is_whole, "a category is a whole number, not {}", index)
        return _picked(self.logits, index.to(np.int64))

    def entropy(self) -> Tensor:
        return _entropy(self.probs, self.logits)


def _are_logits(x: Any) -> Any:
    return (x < math.inf) & (x != -math.inf).any(axis=-1, keepdims=True)


def _are_weights(x: Any) -> Any:
    return (x >= 0) & (x < math.inf) & (x != 0).any(axis=-1, keepdims=True)


def _is_whole(x: Any) -> Any:
    return x == np.floor(x)


@composite
def _from_logits(x: Tensor) -> tuple[Tensor, Tensor]:
    logits = x.log_softmax(-1)
    return logits.exp(), logits


@composite
def _from_weights(x: Tensor) -> tuple[Tensor, Tensor]:
    probs = x / x.sum(axis=-1, keepdims=True)
    return probs, inside_unit(probs).log()


@composite
def _speeds(probs: Tensor, key: Tensor, draw: Tensor) -> Tensor:
    """A race against exponential times, which each category wins with its probability."""
    times = -np.log1p(-uniform_from(key, draw, probs.shape, np.dtype(np.float64)).array)
    return wrap(probs.array / (times + 1e-300))


@composite(safe=lambda logits, index: within(index, 0, logits.shape[-1] - 1))
def _picked(logits: Tensor, index: Tensor) -> Tensor:
    n = logits.shape[-1]
    message = f"the categories run from 0 to {n - 1}, which leaves out {{}}"
    require((index.array >= 0) & (index.array < n), index.array, message=message)
    if index.shape != logits.shape[:-1]:
        shape = np.broadcast_shapes(index.shape, logits.shape[:-1])
        logits, index = logits[(None,) * (len(shape) + 1 - logits.ndim)], index.broadcast_to(shape)
    picked: Any = np.take_along_axis(logits, index[..., None], -1)
    return picked[..., 0]


@composite
def _entropy(probs: Tensor, logits: Tensor) -> Tensor:
    return -(probs * finite(logits)).sum(axis=-1)


def finite(logits: Tensor) -> Any:
    """The logits with 0 for -inf, so that a category of probability 0 adds 0 to a mean."""
    return np.where(logits == -math.inf, 0, logits)
