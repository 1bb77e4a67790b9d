"""The fully connected layer."""

from typing import Any

from ..core import Tensor
from ..ops import products
from . import init
from .inputs import as_tensor, whole
from .module import Module, blank_parameter


def linear(input: Any, weight: Any, bias: Any = None) -> Tensor:
    """`input @ weight.T + bias`, along the last axis of `input`.

    >>> F.linear([1.0, 2.0], xg.tensor([[3.0, 4.0]]))
    tensor([11.])
    """
    weight = as_tensor(weight)
    x = input if isinstance(input, Tensor) else Tensor(input, weight.dtype)
    if weight.ndim == 1:  # One output, which has no axis.
        return linear(x, weight[None], bias)[..., 0]
    if x.shape[-1:] != weight.shape[1:]:
        raise ValueError(
            f"this layer takes {weight.shape[-1]} features along the last axis, "
            f"but its input has shape {x.shape}"
        )
    return products.linear(x, weight) if bias is None else products.linear(x, weight, bias)


class Linear(Module):
    """A fully connected layer. `weight` has a row for each output.

    >>> nn.Linear(19, 10)(np.zeros((17, 19))).shape
    (17, 10)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.in_features = whole("in_features", in_features, 0)
        self.out_features = whole("out_features", out_features, 0)
        self.weight = blank_parameter((out_features, in_features), device, dtype)
        self.bias = blank_parameter((out_features,), device, dtype) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights."""
        init.fan_in_uniform_(self.in_features, self.weight, self.bias)

    def forward(self, input: Any) -> Tensor:
        return linear(input, self.weight, self.bias)
