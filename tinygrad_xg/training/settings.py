"""Checking the settings of `fit` and its relatives."""

from typing import Any

import numpy as np

from ..nn import Module
from ..optim import Optimizer


def require_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")


def require_mode(compile: Any) -> None:
    if type(compile) is not bool and compile != "auto":
        raise ValueError(f'compile is "auto", True or False, not {compile!r}')


def require_loss(loss: Any) -> None:
    if not callable(loss) or isinstance(loss, type):
        raise TypeError(f"loss must be a function, or a module such as nn.MSELoss(), not {loss!r}")


def require_optimizer(optimizer: Any) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"optimizer must be one such as optim.SGD(model.parameters()), not {optimizer!r}"
        )


def as_list(penalty: Any) -> list[Any]:
    """From None, one penalty or several."""
    return list(penalty) if isinstance(penalty, list | tuple) else [penalty] * (penalty is not None)


def check_fit(
    model: Module,
    loss: Any,
    optimizer: Any,
    epochs: int,
    batch_size: int | None,
    patience: int | None,
    validation: Any,
    compile: Any,
) -> None:
    require_loss(loss)
    require_optimizer(optimizer)
    if optimizer.state.keys().isdisjoint(model.parameters()):
        raise ValueError(
            "the optimizer holds none of this model's parameters, so nothing would be learned. "
            "Make it from model.parameters()."
        )
    require_count("epochs", epochs, least=0)
    require_mode(compile)
    if batch_size is not None:
        require_count("batch_size", batch_size)
    if patience is not None:
        require_count("patience", patience)
        if validation is None:
            raise ValueError("patience watches the validation loss. Pass validation= too.")
