"""Adadelta (Zeiler, 2012): scale each gradient by the size of recent steps over its own."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core import Tensor
from ..ops import Array
from .arithmetic import descend, follow
from .group import Group
from .optimizer import Optimizer


class Adadelta(Optimizer):
    """Step along the gradient times the root of (mean squared step / mean squared gradient).

    `eps` is added to both means, and so sets the length of the first steps.

    >>> w = xg.tensor([1.0], requires_grad=True)
    >>> adadelta = optim.Adadelta([w], rho=0.75, eps=0.01)
    >>> (1000 * w).sum().backward()
    >>> adadelta.step()
    >>> round(w.item(), 6)
    0.8
    """

    moments = ("square_avg", "acc_delta")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay})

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
        self.count_step(state)
        follow(state["square_avg"], grad * grad, settings["rho"])
        delta = _ratio(state, settings["eps"]) * grad
        follow(state["acc_delta"], delta * delta, settings["rho"])
        return descend(w, settings["lr"], delta)

    def step_size(self, p: Tensor, group: Group) -> Array:
        return group["lr"] * _ratio(self.state[p], group["eps"])


def _ratio(state: dict[str, Tensor], eps: Any) -> Array:
    return np.sqrt((state["acc_delta"].array + eps) / (state["square_avg"].array + eps))
