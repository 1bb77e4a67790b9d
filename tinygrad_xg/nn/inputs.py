"""What layers and losses do to their inputs and arguments first."""

import operator
from typing import Any

import numpy as np

from ..core import Tensor
from ..core.writes import write


def as_tensor(x: Any, dtype: Any = None) -> Tensor:
    """A tensor stays as it is. Anything else becomes one, in the layer's dtype if that is given."""
    return x if isinstance(x, Tensor) else Tensor(x, dtype)


def as_floats(x: Any, like: Tensor | None = None) -> Tensor:
    """`as_tensor` for a layer that computes in floats, with one of its weights if it has any."""
    dtype = None if like is None else like.dtype
    x = as_tensor(x, dtype)
    return x if x.dtype.kind == "f" else x.astype(dtype or np.float32)


def deliver(result: Tensor, input: Any, inplace: bool) -> Tensor:
    """A layer's result, which with `inplace=True` also replaces the values of its input."""
    return write(input, lambda _: result) if inplace and isinstance(input, Tensor) else result


def whole(name: str, value: Any, least: int = 1) -> int:
    """An argument that counts something."""
    if not isinstance(value, int | np.integer):
        raise TypeError(f"{name} is a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} is {least} or more, not {value}")
    return operator.index(value)


def per_axis(name: str, value: Any, axes: int, least: int = 1) -> tuple[int, ...]:
    """An argument such as `stride`, given once for all the axes or once for each."""
    values = tuple(value) if isinstance(value, tuple | list) else (value,)
    if len(values) not in (1, axes):
        raise ValueError(f"{name} is one number, or one for each of {axes} axes, not {value}")
    return tuple(whole(name, n, least) for n in values) * (axes // len(values))


def one_of(name: str, value: Any, *choices: Any) -> Any:
    """An argument that names one of a few choices."""
    if value not in choices:
        raise ValueError(f"{name} is {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def probability(name: str, value: float) -> float:
    """An argument between 0 and 1."""
    if not 0 <= value <= 1:
        raise ValueError(f"{name} is between 0 and 1, not {value}")
    return value


def refuse(**asked_for: bool) -> None:
    """Stop at an option of PyTorch's that we lack. To ignore it would train a different model."""
    for name, asked in asked_for.items():
        if asked:
            raise NotImplementedError(f"{name} is not supported: leave it at its default")


def check_maps(x: Tensor, axes: int) -> None:
    """Require channels of `axes` axes each, with or without a batch axis in front."""
    if x.ndim not in (axes + 1, axes + 2):
        lengths = "length" if axes == 1 else "height, width"
        raise ValueError(
            f"this layer takes (batch, channels, {lengths}) or (channels, {lengths}), "
            f"but its input has shape {x.shape}"
        )


def check_shape(name: str, x: Tensor | None, *shapes: tuple[int, ...]) -> None:
    """Require one of some shapes, where broadcasting would let a wrong one pass."""
    if x is not None and x.shape not in shapes:
        raise ValueError(f"{name} needs shape {' or '.join(map(str, shapes))}, not {x.shape}")
