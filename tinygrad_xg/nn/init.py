"""Initialisers. Each gives a tensor new values, outside the graph, and returns it."""

import math
from collections.abc import Callable
from typing import Any
lazy from statistics import NormalDist

import numpy as np

from ..core import Generator, Tensor, current_generator, no_grad
from .inputs import one_of

__all__ = [
    "calculate_gain", "constant_", "eye_", "kaiming_normal_", "kaiming_uniform_", "normal_",
    "ones_", "orthogonal_", "trunc_normal_", "uniform_", "xavier_normal_", "xavier_uniform_",
    "zeros_",
]  # fmt: skip

_LINEAR = ("linear", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d", "sigmoid")
_GAINS = dict.fromkeys(_LINEAR, 1.0) | {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}


def _change(tensor: Tensor, write: Callable[[], Tensor]) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"an initialiser fills a tensor, such as layer.weight, not {tensor!r}")
    with no_grad():
        return write()


def _fill(tensor: Tensor, values: Any) -> Tensor:
    return _change(tensor, lambda: tensor.copy_(values))  # This reaches through a slice.


def _fans(tensor: Tensor) -> dict[str, int]:
    """How many inputs reach one output, and how many outputs one input reaches."""
    if tensor.ndim < 2:
        raise ValueError(f"this initialiser needs two axes or more, not shape {tensor.shape}")
    outputs, inputs, *window = tensor.shape
    return {"fan_in": inputs * math.prod(window), "fan_out": outputs * math.prod(window)}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for how an activation shrinks its input. `param` is a leak's slope.

    >>> nn.init.calculate_gain("leaky_relu", 1.0)
    1.0
    """
    if one_of("nonlinearity", nonlinearity, *_GAINS, "leaky_relu") == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    return _GAINS[nonlinearity]


def constant_(tensor: Tensor, val: float) -> Tensor:
    """One value throughout.

    >>> nn.init.constant_(xg.zeros(2), 0.5)
    tensor([0.5, 0.5])
    """
    return _fill(tensor, val)


def zeros_(tensor: Tensor) -> Tensor:
    """Zeros.

    >>> nn.init.zeros_(nn.Linear(3, 2).bias).tolist()
    [0.0, 0.0]
    """
    return _fill(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Ones.

    >>> nn.init.ones_(xg.zeros(2))
    tensor([1., 1.])
    """
    return _fill(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """Ones on the diagonal of a matrix, and zeros elsewhere.

    >>> nn.init.eye_(xg.zeros(1, 2))
    tensor([[1., 0.]])
    """
    if tensor.ndim != 2:
        raise ValueError(f"eye_ fills a matrix, not shape {tensor.shape}")
    return _fill(tensor, np.eye(tensor.shape[0], tensor.shape[1]))


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Uniform between `a` and `b`.

    >>> bool((nn.init.uniform_(xg.zeros(9), 2, 3) >= 2).all())
    True
    """
    if not a <= b:
        raise ValueError(f"a is the lower limit and b the upper, but they are {a} and {b}")
    return _change(tensor, lambda: tensor.uniform_(a, b, generator=generator))


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Normal.

    >>> round(nn.init.normal_(xg.zeros(10_000), std=2).std().item())
    2
    """
    if not std >= 0:
        raise ValueError(f"std is 0 or more, not {std}")
    return _change(tensor, lambda: tensor.normal_(mean, std, generator=generator))


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal, given that it lies between `a` and `b`. These are values, not multiples of `std`.

    >>> bool((abs(nn.init.trunc_normal_(xg.zeros(999))) <= 2).all())
    True
    """
    normal = NormalDist(mean, std)
    low, high = normal.cdf(a), normal.cdf(b)
    if not high - low > 1e-12:
        raise ValueError(f"a normal of mean {mean} and std {std} has no mass from {a} to {b}")
    shares = low + (high - low) * (generator or current_generator()).uniform(tensor.shape)
    quantile = np.vectorize(normal.inv_cdf, otypes=[float])
    return _fill(tensor, quantile(np.clip(shares, 1e-300, 1 - 1e-16)).clip(a, b))


def _centred_uniform(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_fans(tensor).values()), 1))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Uniform with variance `gain² · 2 / (fan_in + fan_out)` (Glorot and Bengio).

    >>> round(nn.init.xavier_uniform_(xg.zeros(100, 100)).std().item(), 2)
    0.1
    """
    return _centred_uniform(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Normal, with the variance of `xavier_uniform_`.

    >>> round(nn.init.xavier_normal_(xg.zeros(100, 100)).std().item(), 2)
    0.1
    """
    return normal_(tensor, 0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    fan = _fans(tensor)[one_of("mode", mode, "fan_in", "fan_out")]
    return calculate_gain(nonlinearity, a) / math.sqrt(max(fan, 1))


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Uniform with variance `gain² / fan` (He and others). `a` is the slope of a leaky ReLU.

    >>> round(nn.init.kaiming_uniform_(xg.zeros(50, 200)).std().item(), 2)
    0.1
    """
    return _centred_uniform(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Normal, with the variance of `kaiming_uniform_`.

    >>> round(nn.init.kaiming_normal_(xg.zeros(50, 200)).std().item(), 2)
    0.1
    """
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Orthonormal rows or, if there are too many of those, columns. Later axes count as one.

    >>> q = nn.init.orthogonal_(xg.zeros(2, 3))
    >>> np.allclose(q @ q.T, np.eye(2))
    True
    """
    rows, columns = len(tensor), _fans(tensor)["fan_in"]
    tall = (generator or current_generator()).normal((max(rows, columns), min(rows, columns)))
    q, r = np.linalg.qr(tall)
    q = q * np.sign(np.diag(r))  # QR's own choice of signs would favour some directions.
    return _fill(tensor, gain * (q.T if rows < columns else q).reshape(tensor.shape))


def fan_in_uniform_(fan_in: int, *tensors: Tensor | None) -> None:
    """PyTorch's start for the weights and biases of most layers: uniform within ±1/√fan_in."""
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    for tensor in tensors:
        if tensor is not None:
            uniform_(tensor, -bound, bound)
