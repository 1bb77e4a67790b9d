"""Gradient descent, with momentum if wanted."""

from collections.abc import Iterable
from typing import Any

from ..core import Tensor
from ..ops import Array
from .group import Group
from .optimizer import Optimizer


class SGD(Optimizer):
    """`w -= lr * grad`, the book's (5.5) and (5.6), with PyTorch's options.

    With `momentum`, the step follows a running sum of the gradients. With `nesterov` too, it
    follows that sum as it will be one step from now.

    >>> w = xg.tensor([1.0], requires_grad=True)
    >>> sgd = optim.SGD([w], lr=0.25)
    >>> (w * w).sum().backward()
    >>> sgd.step()
    >>> w.tolist()
    [0.5]
    """

    moments = ("momentum_buffer",)

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        numbers = {"lr": lr, "momentum": momentum, "dampening": dampening}
        numbers["weight_decay"] = weight_decay
        super().__init__(params, numbers | {"nesterov": bool(nesterov)})

    def check_settings(self, group: Group) -> None:
        if group["nesterov"] and (not group["momentum"] or group["dampening"]):
            raise ValueError("nesterov needs a momentum above 0, and no dampening")

    def update(
        self,
        w: Array,
        grad: Array,
        state: dict[str, Tensor],
        settings: dict[str, Any],
        uses: dict[str, bool],
    ) -> Array:
        if uses["weight_decay"]:
            grad = grad + settings["weight_decay"] * w
        if uses["momentum"]:
            velocity, momentum, push = state["momentum_buffer"], settings["momentum"], grad
            step = self.count_step(state)
            if uses["dampening"]:  # PyTorch does not dampen the first step.
                push = grad * (1 - settings["dampening"] * (step > 1))
            velocity.array = momentum * velocity.array + push
            grad = grad + momentum * velocity.array if settings["nesterov"] else velocity.array
        return w - settings["lr"] * grad

    def _keeps_nothing(self, group: Group) -> bool:
        return not group.uses["momentum"]

    def step_size(self, p: Tensor, group: Group) -> Array:
        if not group.uses["momentum"]:
            return group["lr"]
        return group["lr"] * (1 - group["dampening"]) / (1 - group["momentum"])
