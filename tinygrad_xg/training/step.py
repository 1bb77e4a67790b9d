"""One training step, as ordinary tensor code. Eager and compiled training both run this."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import Tensor
from ..nn import L1Penalty
from ..ops import Array
from ..optim import Optimizer
from .inputs import Casts


def make_step(
    casts: Casts, loss: Callable[..., Any], optimizer: Optimizer, penalties: Sequence[Any]
) -> Callable[..., Tensor]:
    """A function that makes one update from a batch, and returns the batch's loss before it."""
    model = casts.model
    unoptimized = [p for p in model.parameters() if p not in optimizer.state]
    # A line search needs the whole objective. Otherwise L1 is left to a proximal step.
    proximal = [p for p in penalties if isinstance(p, L1Penalty) and not optimizer.needs_closure]
    smooth = [p for p in penalties if p not in proximal]

    def step(*batch: Array) -> Tensor:
        targets, errors = casts.targets(batch[-1]), []

        def objective() -> Tensor:
            optimizer.zero_grad()
            for p in unoptimized:
                p.grad = None
            total = error = require_number(loss(casts.output(*batch[:-1]), targets))
            errors.append(error)
            for penalty in smooth:
                total = total + penalty(model)
            total.backward()
            return total

        if optimizer.needs_closure:
            optimizer.step(objective)
        else:
            objective()
            optimizer.step()
        for penalty in proximal:
            shrink(optimizer, set(penalty.covered(model)), penalty.strength)
        return errors[0].reshape(()) if errors[0].shape else errors[0]

    return step


def require_number(loss: Any) -> Tensor:
    if not isinstance(loss, Tensor) or loss.size != 1:
        raise TypeError(
            "the loss must return one number in a tensor, such as a .mean(), not "
            f"a {type(loss).__name__} of shape {np.shape(loss)}"
        )
    return loss


def shrink(optimizer: Optimizer, params: set[Tensor], strength: float) -> None:
    """The proximal step for L1: move each weight towards 0, and stop it there.

    A plain gradient step would overshoot, and the weight would hover around 0 for ever.
    """
    for group in optimizer.param_groups:
        for p in group["params"]:
            if p in params and p.grad is not None:
                w, pull = p.array, strength * optimizer.step_size(p, group)
                p.array = (w - np.minimum(np.maximum(w, -pull), pull)).astype(w.dtype)
