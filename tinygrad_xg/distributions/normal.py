"""The normal distribution."""

import math
from typing import Any

from ..core import Tensor, composite
from ..creation import randn
from .distribution import Distribution, Shape, broadcast, floats, is_number

_LOG_ROOT_TAU = math.log(math.tau) / 2


class Normal(Distribution):
    """The bell curve with mean `loc` and standard deviation `scale`.

    >>> round(xg.distributions.Normal(0, 1).cdf(1.96).item(), 3)
    0.975
    """

    has_rsample = True
    _shown = ("loc", "scale")

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)
        message = "a Normal needs a scale above 0 and a loc that is not NaN. There the scale is {}"
        self._check(_is_valid, message, self.scale, self.loc)

    mean = mode = property(lambda self: self.loc)
    stddev = property(lambda self: self.scale)
    variance = property(lambda self: self.scale.square())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = randn(self._extended_shape(sample_shape), dtype=self.loc.dtype)
        return self.loc + noise * self.scale

    def _value(self, value: Any) -> Tensor:
        x = floats(value, self.loc)[0]
        self._check(is_number, "a value of a Normal is a number, not {}", x)
        return x

    def log_prob(self, value: Any) -> Tensor:
        return _log_density(self._value(value), self.loc, self.scale)

    def cdf(self, value: Any) -> Tensor:
        """The probability of a draw below `value`."""
        return (1 + ((self._value(value) - self.loc) / (self.scale * math.sqrt(2))).erf()) / 2

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + _LOG_ROOT_TAU)


def _is_valid(scale: Any, loc: Any) -> Any:
    return (scale > 0) & is_number(loc)


@composite
def _log_density(x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    return ((x - loc) / scale).square() * -0.5 - scale.log() - _LOG_ROOT_TAU
