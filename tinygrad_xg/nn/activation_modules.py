"""Activations, as layers."""

from typing import Any

from ..core import Tensor
from . import activations
from .init import constant_
from .inputs import one_of, whole
from .module import Module, blank_parameter


class Sigmoid(Module):
    """`F.sigmoid` as a layer.

    >>> nn.Sigmoid()(0.0)
    tensor(0.5)
    """

    def forward(self, input: Any) -> Tensor:
        return activations.sigmoid(input)


class Tanh(Module):
    """`F.tanh` as a layer.

    >>> nn.Tanh()(0.0)
    tensor(0.)
    """

    def forward(self, input: Any) -> Tensor:
        return activations.tanh(input)


class ReLU(Module):
    """`F.relu` as a layer.

    >>> nn.ReLU()(-3.0)
    tensor(0.)
    """

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Any) -> Tensor:
        return activations.relu(input, self.inplace)


class LeakyReLU(Module):
    """`F.leaky_relu` as a layer.

    >>> nn.LeakyReLU(0.5)(-3.0)
    tensor(-1.5)
    """

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope, self.inplace = negative_slope, inplace

    def forward(self, input: Any) -> Tensor:
        return activations.leaky_relu(input, self.negative_slope, self.inplace)


class PReLU(Module):
    """`F.prelu` as a layer, whose slopes start at `init`.

    >>> nn.PReLU()(-4.0).item()
    -1.0
    """

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.num_parameters, self.init = whole("num_parameters", num_parameters), init
        self.weight = blank_parameter((num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Go back to the start."""
        constant_(self.weight, self.init)

    def forward(self, input: Any) -> Tensor:
        return activations.prelu(input, self.weight)


class ELU(Module):
    """`F.elu` as a layer.

    >>> nn.ELU(2.0)(-800.0)
    tensor(-2.)
    """

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha, self.inplace = alpha, inplace

    def forward(self, input: Any) -> Tensor:
        return activations.elu(input, self.alpha, self.inplace)


class SiLU(Module):
    """`F.silu` as a layer.

    >>> nn.SiLU()(800.0)
    tensor(800.)
    """

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace

    def forward(self, input: Any) -> Tensor:
        return activations.silu(input, self.inplace)


class GELU(Module):
    """`F.gelu` as a layer.

    >>> nn.GELU()(10.0)
    tensor(10.)
    """

    def __init__(self, approximate: str = "none") -> None:
        self.approximate = one_of("approximate", approximate, "none", "tanh")

    def forward(self, input: Any) -> Tensor:
        return activations.gelu(input, self.approximate)


class Softplus(Module):
    """`F.softplus` as a layer.

    >>> nn.Softplus()(800.0)
    tensor(800.)
    """

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self.beta, self.threshold = beta, threshold

    def forward(self, input: Any) -> Tensor:
        return activations.softplus(input, self.beta, self.threshold)


class Softmax(Module):
    """`F.softmax` as a layer. Leave it out before `CrossEntropyLoss`, which has its own.

    >>> nn.Softmax(dim=0)([3.0, 3.0])
    tensor([0.5, 0.5])
    """

    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def forward(self, input: Any) -> Tensor:
        return activations.softmax(input, self.dim)


class LogSoftmax(Softmax):
    """`F.log_softmax` as a layer.

    >>> nn.LogSoftmax()([5.0])
    tensor([0.])
    """

    def forward(self, input: Any) -> Tensor:
        return activations.log_softmax(input, self.dim)
