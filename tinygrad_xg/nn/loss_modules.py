"""Losses, as modules that keep their settings."""

from typing import Any

from ..core import Tensor
from . import losses
from .module import Buffer, Module


class Loss(Module):
    """The base of the losses. `reduction` is "mean", "sum" or "none"."""

    @losses.takes_old_reduction
    def __init__(self, reduction: str = "mean") -> None:
        losses.reduce(Tensor(0.0), reduction)  # Refuse a wrong name now, not at the first step.
        self.reduction = reduction


def _buffer(weight: Any) -> Buffer | None:
    return None if weight is None else Buffer(weight, float)


class MSELoss(Loss):
    """`F.mse_loss` as a module.

    >>> nn.MSELoss(reduction="sum")([1.0, 2.0], [0.0, 0.0])
    tensor(5.)
    """

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.mse_loss(input, target, reduction=self.reduction)


class L1Loss(Loss):
    """`F.l1_loss` as a module.

    >>> nn.L1Loss()([1.0, -2.0], [0.0, 0.0])
    tensor(1.5)
    """

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.l1_loss(input, target, reduction=self.reduction)


class HuberLoss(Loss):
    """`F.huber_loss` as a module.

    >>> nn.HuberLoss(delta=2.0)([3.0], [0.0])
    tensor(4.)
    """

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction=reduction)
        self.delta = delta

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.huber_loss(input, target, self.reduction, self.delta)


class SmoothL1Loss(Loss):
    """`F.smooth_l1_loss` as a module.

    >>> nn.SmoothL1Loss()([3.0], [0.0])
    tensor(2.5)
    """

    @losses.takes_old_reduction
    def __init__(self, *, reduction: str = "mean", beta: float = 1.0) -> None:
        super().__init__(reduction=reduction)
        self.beta = beta

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.smooth_l1_loss(input, target, reduction=self.reduction, beta=self.beta)


class NLLLoss(Loss):
    """`F.nll_loss` as a module.

    >>> nn.NLLLoss()([[-0.5, -2.0]], [0])
    tensor(0.5)
    """

    @losses.takes_old_reduction
    def __init__(
        self, weight: Any = None, *, ignore_index: int = -100, reduction: str = "mean"
    ) -> None:
        super().__init__(reduction=reduction)
        self.weight, self.ignore_index = _buffer(weight), ignore_index

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.nll_loss(
            input, target, self.weight, ignore_index=self.ignore_index, reduction=self.reduction
        )


class CrossEntropyLoss(NLLLoss):
    """`F.cross_entropy` as a module. It takes raw scores, so end the model without a softmax.

    >>> round(nn.CrossEntropyLoss()([[0.0, 0.0]], [[0.5, 0.5]]).item(), 4)
    0.6931
    """

    @losses.takes_old_reduction
    def __init__(
        self,
        weight: Any = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(weight, ignore_index=ignore_index, reduction=reduction)
        self.label_smoothing = label_smoothing

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.cross_entropy(
            input,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )


class BCELoss(Loss):
    """`F.binary_cross_entropy` as a module. It takes probabilities.

    >>> round(nn.BCELoss()([0.5], [0.0]).item(), 4)
    0.6931
    """

    @losses.takes_old_reduction
    def __init__(self, weight: Any = None, *, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)
        self.weight = _buffer(weight)

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(BCELoss):
    """`F.binary_cross_entropy_with_logits` as a module. It takes raw scores.

    >>> nn.BCEWithLogitsLoss()([-800.0], [1.0])
    tensor(800.)
    """

    @losses.takes_old_reduction
    def __init__(
        self, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
    ) -> None:
        super().__init__(weight, reduction=reduction)
        self.pos_weight = _buffer(pos_weight)

    def forward(self, input: Any, target: Any) -> Tensor:
        return losses.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )
