"""Activations, as functions. `activation_modules.py` wraps each as a layer."""

import math
from typing import Any

import numpy as np

from ..core import Tensor, composite
from ..ops.special import erf
from .inputs import as_floats, as_tensor, check_shape, deliver, one_of


def sigmoid(input: Any) -> Tensor:
    """`1 / (1 + exp(-x))`.

    >>> F.sigmoid(0.0)
    tensor(0.5)
    """
    return as_tensor(input).sigmoid()


def tanh(input: Any) -> Tensor:
    """The hyperbolic tangent.

    >>> F.tanh(800.0)
    tensor(1.)
    """
    return as_tensor(input).tanh()


def relu(input: Any, inplace: bool = False) -> Tensor:
    """`max(x, 0)`, with slope 0 at 0.

    >>> F.relu([-1.0, 2.0])
    tensor([0., 2.])
    """
    return deliver(as_tensor(input).relu(), input, inplace)


def leaky_relu(input: Any, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """`x` above 0, and `negative_slope * x` elsewhere.

    >>> F.leaky_relu([-1.0, 2.0], 0.1)
    tensor([-0.1,  2. ])
    """
    x = as_floats(input)
    out: Any = np.where(x > 0, x, x * negative_slope)
    return deliver(out, input, inplace)


def prelu(input: Any, weight: Any) -> Tensor:
    """`leaky_relu` with slopes that are learned: one, or one for each channel along axis 1.

    >>> F.prelu([[-1.0, -1.0]], [0.5, 0.25]).tolist()
    [[-0.5, -0.25]]
    """
    x = as_floats(input, weight if isinstance(weight, Tensor) else None)
    slopes = as_floats(weight, x)
    check_shape(f"for an input of shape {x.shape}, weight", slopes, (1,), x.shape[1:2], ())
    return _prelu(x, slopes)


@composite
def _prelu(x: Tensor, slopes: Tensor) -> Any:
    return np.where(x > 0, x, x * slopes.reshape((-1,) + (1,) * (x.ndim - 2) if x.ndim else ()))


def elu(input: Any, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`x` above 0, and `alpha * (exp(x) - 1)` elsewhere.

    >>> F.elu([-800.0, 800.0])
    tensor([ -1., 800.])
    """
    x = as_floats(input)
    out: Any = np.where(x > 0, x, alpha * np.expm1(x.clip(max=0)))
    return deliver(out, input, inplace)


def silu(input: Any, inplace: bool = False) -> Tensor:
    """`x * sigmoid(x)`.

    >>> F.silu([0.0, 800.0])
    tensor([  0., 800.])
    """
    x = as_floats(input)
    return deliver(x * x.sigmoid(), input, inplace)


def gelu(input: Any, approximate: str = "none") -> Tensor:
    """`x` times the chance that a standard normal lies below it. "tanh" approximates that chance.

    >>> round(F.gelu(1.0).item(), 4)
    0.8413
    """
    return _gelu(as_floats(input), one_of("approximate", approximate, "none", "tanh"))


@composite
def _gelu(x: Tensor, approximate: str) -> Tensor:
    if approximate == "tanh":
        return x * (math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x.square())).sigmoid()
    return x * (0.5 * erf(x * math.sqrt(0.5)) + 0.5)


def softplus(input: Any, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * x)) / beta`, a smooth ReLU, and just `x` where `beta * x > threshold`.

    >>> F.softplus(800.0)
    tensor(800.)
    """
    x = as_floats(input)
    if beta == 0:
        raise ValueError("softplus divides by beta, which therefore cannot be 0")
    scaled = x if beta == 1 else x * beta
    smooth = scaled.softplus() if beta == 1 else scaled.softplus() / beta
    out: Any = np.where(scaled > threshold, x, smooth)
    return out


def _axis(x: Tensor, dim: int | None) -> int:
    if dim is None and x.ndim > 2:  # PyTorch's guess here is not the last axis.
        raise ValueError(f"for an input of shape {x.shape}, say which axis with dim=")
    return -1 if dim is None else dim


def softmax(input: Any, dim: int | None = None) -> Tensor:
    """Turn scores into probabilities along `dim`, which a vector or a batch of rows can leave out.

    >>> F.softmax([1.0, 1.0])
    tensor([0.5, 0.5])
    """
    x = as_tensor(input)
    return x.softmax(_axis(x, dim))


def log_softmax(input: Any, dim: int | None = None) -> Tensor:
    """The logarithm of `softmax`, computed without overflow.

    >>> F.log_softmax([0.0, -1000.0])
    tensor([    0., -1000.])
    """
    x = as_tensor(input)
    return x.log_softmax(_axis(x, dim))
