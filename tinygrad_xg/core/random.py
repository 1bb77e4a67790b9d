"""Random numbers, as a function of a seed and a counter.

Both are tensors, and the function is ordinary array code. So it compiles like any other, and
compiled code draws exactly what eager code would.
"""

import math
from typing import Any
lazy import secrets

import numpy as np

from ..ops import Array
from .interpreter import composite
from .mode import mode
from .tensor import Tensor, wrap

_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 / the golden ratio: its multiples spread evenly
_PIECE = 1 << 14


def _scramble(bits: Array) -> Array:
    """The output function of SplitMix64 (Steele, Lea and Flood), with Stafford's constants."""
    bits = bits ^ (bits >> 30)
    bits *= 0xBF58476D1CE4E5B9
    bits ^= bits >> 27
    bits *= 0x94D049BB133111EB
    bits ^= bits >> 31
    return bits


class Generator:
    """A source of random arrays. Without a seed, it takes one from the operating system.

    >>> a, b = xg.Generator(7), xg.Generator(7)
    >>> bool((xg.rand(3, generator=a) == xg.rand(3, generator=b)).all())
    True
    """

    def __init__(self, seed: int | None = None) -> None:
        # Shuffles have their own counter, so that `fit` can prepare the orders of many epochs at
        # once without changing what dropout draws in between.
        self.key, self.draws, self.shuffles = (Tensor([0], np.uint64) for _ in range(3))
        self.manual_seed(seed)

    def manual_seed(self, seed: int | None) -> Generator:
        """Start again from a seed."""
        if seed is None:
            seed = secrets.randbits(64)
        if not isinstance(seed, int | np.integer):
            raise TypeError(f"a seed is an integer, not {seed!r}")
        self.key.array = _scramble(np.array([int(seed) % 2**64], np.uint64) + _GOLDEN)
        self.draws.array = self.shuffles.array = np.zeros(1, np.uint64)
        return self

    def state_dict(self) -> dict[str, Tensor]:
        """The state, from which `load_state_dict` repeats the draws that followed."""
        return {name: tensor.clone() for name, tensor in vars(self).items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a state."""
        for name, tensor in vars(self).items():
            tensor.data = state[name]

    def draw(self) -> tuple[Tensor, Tensor]:
        """The key and the number of a new draw, from which `uniform_from` makes its values."""
        self.draws.array = self.draws.array + 1
        return self.key, self.draws

    def bits(self, shape: tuple[int, ...]) -> Array:
        """Random 64-bit words."""
        return _bits(*self.draw(), shape)

    def uniform(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
        """Uniform in [0, 1). A narrower dtype gives the leading digits of the same numbers."""
        return self.sample(lambda u: u, shape, dtype, dtype)

    def normal(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
        """Standard normal."""
        return self.sample(box_muller, shape, dtype, dtype, draws=2)

    def sample(
        self, formula: Any, shape: Any, dtype: Any, precision: Any = np.float64, draws: int = 1
    ) -> Array:
        """A formula of so many uniform numbers, which have that `precision`, for each entry."""
        shape, size = tuple(shape), math.prod(shape)
        if (
            size <= _PIECE
            or type(self.draws.array) is not np.ndarray
            or mode.interpreter.traces_arrays
        ):
            us = [
                uniform_from(*self.draw(), shape, np.dtype(precision)).array for _ in range(draws)
            ]
            values = formula(*us)
            return values if values.dtype == dtype else values.astype(dtype)
        # The same numbers, a piece at a time, so that the work stays in the cache.
        starts, steps = [_start(*self.draw()) for _ in range(draws)], _steps((_PIECE,))
        values = np.empty(shape, dtype)
        for i in range(0, size, _PIECE):
            words = (_scramble(x + i * _GOLDEN % 2**64 + steps[: size - i]) for x in starts)
            values.reshape(-1)[i : i + _PIECE] = formula(*[_fractions(x, precision) for x in words])
        return values

    def _sort_keys(self, count: int, n: int) -> Array:
        """For each of `count` shuffles, a random word for each of n items."""
        numbers = self.shuffles.array + np.arange(count, dtype=np.uint64)
        self.shuffles.array = self.shuffles.array + int(count)
        return _scramble(_scramble(~self.key.array + numbers * _GOLDEN)[:, None] + _steps((n,)))

    def permutations(self, count: int, n: int) -> Array:
        """`count` orders of range(n), one to a row: the same, singly or all at once."""
        # Sorting random words with the index in their low bits is much quicker than argsort.
        low = (1 << int(n).bit_length()) - 1
        words = self._sort_keys(count, n) & (2**64 - 1 - low)
        return (np.sort(words | np.arange(n, dtype=np.uint64)) & low).astype(np.int64)


@composite
def uniform_from(key: Tensor, draw: Tensor, shape: tuple[int, ...], dtype: Any) -> Tensor:
    """The values of one draw."""
    return wrap(_fractions(_bits(key, draw, shape), dtype))


def box_muller(u: Array, v: Array) -> Array:
    """A standard normal number from two uniform ones."""
    return np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * math.pi * v)


def _fractions(words: Array, dtype: Any) -> Array:
    digits = np.finfo(dtype).nmant + 1
    whole = (words >> (64 - digits)).astype(np.int32 if digits < 32 else np.int64)
    return whole.astype(dtype) * 2.0**-digits


def _start(key: Tensor, draw: Tensor) -> Array:
    return _scramble(key.array + draw.array * _GOLDEN)


def _bits(key: Tensor, draw: Tensor, shape: tuple[int, ...]) -> Array:
    steps = _steps(shape or (1,))  # Scalars would warn as they wrap.
    return _scramble(_start(key, draw) + steps).reshape(shape)


def _steps(shape: tuple[int, ...]) -> Array:
    if min(shape) < 0:
        raise ValueError(f"a shape has no negative lengths, but this is {shape}")
    return np.arange(math.prod(shape), dtype=np.uint64).reshape(shape) * _GOLDEN


_shared = Generator()


def current_generator() -> Generator:
    """The source that layers, initialisers and `xg.rand` draw from in this thread."""
    return mode.generator or _shared


def manual_seed(seed: int) -> None:
    """Make all that follows repeatable: initial weights, shuffles and dropout.

    >>> xg.manual_seed(0); first = xg.rand(2).tolist()
    >>> xg.manual_seed(0); first == xg.rand(2).tolist()
    True
    """
    current_generator().manual_seed(seed)
