"""The Bernoulli distribution."""

from typing import Any

from ..core import Tensor
from ..creation import rand
from .distribution import Distribution, Shape, floats, inside_unit, is_number, probs_or_logits


class Bernoulli(Distribution):
    """A coin that gives 1 with probability `probs`, or `sigmoid(logits)`, and otherwise 0.

    >>> xg.distributions.Bernoulli([0.0, 1.0]).sample().tolist()
    [0.0, 1.0]
    """

    _shown = ("probs",)

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        x = probs_or_logits(probs, logits)
        super().__init__(x.shape, (), validate_args)
        if probs is None:
            self._check(is_number, "a logit is a number, not {}", x)
            self.probs, self.logits = x.sigmoid(), x
        else:
            self._check(_is_probability, "a probability lies in [0, 1], unlike {}", x)
            safe = inside_unit(x)
            self.probs, self.logits = x, safe.log() - (-safe).log1p()

    mean = property(lambda self: self.probs)
    variance = property(lambda self: self.probs * (1 - self.probs))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        draws = rand(self._extended_shape(sample_shape), dtype=float)
        return (draws < self.probs).astype(self.probs.dtype)

    def log_prob(self, value: Any) -> Tensor:
        x = floats(value, self.probs)[0]
        self._check(_is_binary, "a value of a Bernoulli is 0 or 1, not {}", x)
        return -self._cross_entropy(x)

    def entropy(self) -> Tensor:
        return self._cross_entropy(self.probs)

    def _cross_entropy(self, ones: Tensor) -> Tensor:
        """The mean of `-log_prob` over values of which this share is 1."""
        return ones * (-self.logits).softplus() + (1 - ones) * self.logits.softplus()


def _is_probability(x: Any) -> Any:
    return (x >= 0) & (x <= 1)


def _is_binary(x: Any) -> Any:
    return (x == 0) | (x == 1)
