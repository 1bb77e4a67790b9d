"""Putting a model in eval mode or in training for a while, beside other threads that use it."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..core import mode, using
from ..nn import Module

_locks: dict[int, Any] = {}


def _switches_itself(part: Module) -> bool:
    """Whether changing its mode may change more than a flag, as in a `train` of its own."""
    kind = type(part)
    inherited = kind.train is Module.train and kind.eval is Module.eval
    return not inherited or kind.training is not Module.training or "train" in vars(part)


def exclusively(model: Module) -> Callable[[], Any]:
    """Gives `with` blocks in which no other thread switches the parts that switch themselves."""
    own = sorted(filter(_switches_itself, model.modules()), key=id)
    for part in own:
        lock = threading.RLock()
        if _locks.setdefault(id(part), lock) is lock:
            weakref.finalize(part, _locks.pop, id(part))

    @contextmanager
    def holding() -> Iterator[None]:
        with ExitStack() as stack:
            for part in own:
                stack.enter_context(_locks[id(part)])
            yield

    return holding


@contextmanager
def in_eval(model: Module) -> Iterator[None]:
    """Eval mode for this thread alone. A model with its own `train` has to be really switched."""
    parts = list(model.modules())
    if any(map(_switches_itself, parts)):
        with exclusively(model)(), _switched(model, model.eval):
            yield
    else:
        with using(training=(mode.training or {}) | dict.fromkeys(map(id, parts), False)):
            yield


def in_training(model: Module) -> Any:
    """Training, for every thread."""
    return _switched(model, model.train)


@contextmanager
def _switched(model: Module, switch: Callable[[], Any]) -> Iterator[None]:
    """Afterwards each part goes back to its own mode."""
    lock = exclusively(model)
    with lock():
        before = [(part, part.training) for part in model.modules()]
        switch()
    try:
        yield
    finally:
        with lock():
            for part, training in before:  # The whole comes before its parts.
                if _switches_itself(part) and part.training != training:
                    part.train() if training else part.eval()
            for part, training in before:
                if part.training != training:
                    part.training = training
