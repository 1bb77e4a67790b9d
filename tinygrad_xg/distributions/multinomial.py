"""The multinomial distribution."""

from typing import Any

import numpy as np

from ..core import Tensor, wrap
from ..creation import zeros
from .categorical import Categorical, finite
from .distribution import Distribution, Shape, floats


class Multinomial(Distribution):
    """How often each category comes up in `total_count` draws from a `Categorical`.

    >>> xg.distributions.Multinomial(100, [0.0, 1.0]).sample().tolist()
    [0.0, 100.0]
    """

    _shown = ("probs",)

    def __init__(
        self,
        total_count: int = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int | np.integer) or total_count < 0:
            raise ValueError(f"total_count is a whole number from 0 up, not {total_count!r}")
        self.total_count, self._one = int(total_count), Categorical(probs, logits, validate_args)
        self.probs, self.logits = self._one.probs, self._one.logits
        super().__init__(self.probs.shape[:-1], self.probs.shape[-1:], validate_args)

    mean = property(lambda self: self.total_count * self.probs)
    variance = property(lambda self: self.mean * (1 - self.probs))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        draws = self._one.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = zeros(self._extended_shape(sample_shape), dtype=self.probs.dtype)
        return counts.scatter_add(-1, draws, counts.new_ones(()))

    def log_prob(self, value: Any) -> Tensor:
        counts, n = floats(value, self.probs)[0], self.total_count
        if counts.shape[-1:] != self.event_shape:
            raise ValueError(f"a value's shape ends in {self.event_shape}, unlike {counts.shape}")
        message = f"counts are whole numbers that add up to at most {n}, unlike a row with {{}}"
        self._check(_are_counts, message, counts, Tensor(n))
        log_factorials = wrap(np.log(np.maximum(np.arange(n + 1), 1)).cumsum())
        whole = counts.detach().astype(np.int64)
        orders = log_factorials[whole.sum(axis=-1)] - log_factorials[whole].sum(axis=-1)
        terms = counts * np.where(counts > 0, self.logits, finite(self.logits))
        return terms.sum(axis=-1) + orders.astype(counts.dtype)


def _are_counts(x: Any, total: Any) -> Any:
    return (x >= 0) & (x == np.floor(x)) & (x.sum(axis=-1, keepdims=True) <= total)
