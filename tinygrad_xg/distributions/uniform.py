"""The uniform distribution."""

import math
import operator
from typing import Any

import numpy as np

from ..core import Tensor
from ..creation import rand
from .distribution import Distribution, Shape, broadcast, floats


class Uniform(Distribution):
    """Equal density from `low` up to, but not including, `high`.

    >>> xg.distributions.Uniform(0, 4).cdf(1).item()
    0.25
    """

    has_rsample = True
    _shown = ("low", "high")

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast(low, high)
        super().__init__(self.low.shape, (), validate_args)
        self._check(operator.lt, "low must be below high, unlike {}", self.low, self.high)

    mean = property(lambda self: (self.low + self.high) / 2)
    variance = property(lambda self: (self.high - self.low).square() / 12)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(rand(self._extended_shape(sample_shape), dtype=self.low.dtype))

    def _value(self, value: Any) -> Tensor:
        x = floats(value, self.low)[0]
        self._check(_is_between, "{} is not between low and high", x, self.low, self.high)
        return x

    def log_prob(self, value: Any) -> Tensor:
        x = self._value(value)
        out: Any = np.where((self.low <= x) & (x < self.high), -self.entropy(), -math.inf)
        return out

    def cdf(self, value: Any) -> Tensor:
        """The probability of a draw below `value`."""
        return ((self._value(value) - self.low) / (self.high - self.low)).clip(0, 1)

    def icdf(self, value: Any) -> Tensor:
        """The inverse of `cdf`."""
        return self.low + floats(value, self.low)[0] * (self.high - self.low)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


def _is_between(x: Any, low: Any, high: Any) -> Any:
    return (low <= x) & (x <= high)
