"""Checkpoints: all that a run needs to go on as if it had never stopped."""

import os
from typing import Any, Protocol

from ..core import current_generator, using
from .files import load, save


class Stateful(Protocol):
    """A model, an optimizer, a schedule or a random source."""

    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: Any, /) -> Any: ...


def save_checkpoint(
    path: str | os.PathLike[str],
    model: Stateful,
    optimizer: Stateful | None = None,
    schedule: Stateful | None = None,
    **plain_values: Any,
) -> None:
    """Write the model, the optimizer, the schedule, the random state and any values of your own.

    >>> path = getfixture("tmp_path") / "run.safetensors"
    >>> model = nn.Linear(2, 1)
    >>> xg.save_checkpoint(path, model, optim.Adam(model.parameters()), epoch=3)
    >>> list(xg.load(path))
    ['model', 'optimizer', 'random', 'values']
    """
    states = {name: part.state_dict() for name, part in _parts(model, optimizer, schedule).items()}
    save(states | {"values": plain_values}, path)


def load_checkpoint(
    path: str | os.PathLike[str],
    model: Stateful,
    optimizer: Stateful | None = None,
    schedule: Stateful | None = None,
) -> dict[str, Any]:
    """Restore the parts that you pass and the random state, and return your own values.

    If anything does not fit, nothing changes.

    >>> path = getfixture("tmp_path") / "run.safetensors"
    >>> xg.save_checkpoint(path, nn.Linear(2, 1), epoch=3)
    >>> xg.load_checkpoint(path, nn.Linear(2, 1))
    {'epoch': 3}
    """
    parts, saved = _parts(model, optimizer, schedule), load(path)
    if not all(isinstance(saved.get(name), dict) for name in ("model", "random", "values")):
        raise ValueError(
            f"{path} is not a checkpoint. For weights alone, "
            "write model.load_state_dict(xg.load(path))."
        )
    if missing := [name for name in parts if name not in saved]:
        raise ValueError(f"{path} was saved with no {missing[0]}, so load it without one")
    with using(numpy_only=True):  # This copies no array, and does not follow what is loaded.
        before = {name: part.state_dict() for name, part in parts.items()}
    try:
        for name, part in parts.items():
            _restore(part, saved[name], f"cannot load the {name} state in {path}")
    except BaseException:
        for name, part in parts.items():
            part.load_state_dict(before[name])
        raise
    return saved["values"]


def _parts(model: Any, optimizer: Any, schedule: Any) -> dict[str, Stateful]:
    given = {"optimizer": optimizer, "schedule": schedule}
    parts = {"model": model} | {name: part for name, part in given.items() if part is not None}
    for name, part in parts.items():
        if not hasattr(part, "state_dict"):
            raise TypeError(
                f"the {name} is a {type(part).__name__}, which has no state_dict. "
                "The order is path, model, optimizer, schedule."
            )
    if optimizer is None and schedule is not None:
        raise ValueError("pass the optimizer too: it holds the rates that the schedule has reached")
    return parts | {"random": current_generator()}


def _restore(part: Stateful, state: Any, context: str) -> None:
    try:
        part.load_state_dict(state)
    except ValueError as error:
        raise ValueError(f"{context}: {error}") from None
    except (TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"{context}: it has the wrong form ({error!r})") from error
