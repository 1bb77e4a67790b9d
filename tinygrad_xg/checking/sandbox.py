"""Running the user's function so that it leaves no trace, and draws the same numbers each time."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any

import numpy as np

from ..core import EAGER, Journal, using
from ..nn import Module


class Sandbox:
    """`with sandbox():` undoes all writes to tensors, and all draws from NumPy's generators.

    Those are `np.random` itself and any that the functions name, or that their modules hold. They
    go back to the state that they had when the sandbox was made.
    """

    def __init__(self, *functions: Any) -> None:
        near: list[Any] = [getattr(function, "__self__", function) for function in functions]
        near += [value for function in functions for value in named_by(function).values()]
        for model in [x for x in near if isinstance(x, Module)]:
            near += [value for module in model.modules() for value in vars(module).values()]
        sources = [x.bit_generator for x in near if isinstance(x, np.random.Generator)]
        self.states = [(source, source.state) for source in sources]
        self.old_states: list[tuple[Any, Any]] = []
        olds: list[Any] = [np.random, *[x for x in near if isinstance(x, np.random.RandomState)]]
        for old in olds:
            name, key, *rest = old.get_state()  # NumPy reads a list much faster than an array.
            self.old_states.append((old, (name, key.tolist(), *rest)))

    @contextmanager
    def __call__(self) -> Iterator[None]:
        journal = Journal()
        try:
            with journal, using(interpreter=EAGER, observer=None, recording=True):
                yield
        finally:
            journal.undo()
            for source, state in self.states:
                source.state = state
            for old_source, old_state in self.old_states:
                old_source.set_state(old_state)


def named_by(function: Any) -> dict[str, Any]:
    """The outer and global variables that a function uses."""
    if not inspect.isfunction(function):
        return {}
    code, scope = function.__code__, function.__globals__
    found = {name: scope[name] for name in global_names(code) if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable may get its value only after the check.
            found[name] = cell.cell_contents
    return found


def global_names(code: CodeType) -> list[str]:
    """The names that a function may look up, with those in its lambdas and comprehensions."""
    return [name for part in codes_in(code) for name in part.co_names]


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Some code, and all that is nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def codes_run(action: Callable[[], Any]) -> set[CodeType]:
    """The Python functions that an action calls, however it gets on."""
    codes, before = set(), sys.gettrace()
    sys.settrace(lambda frame, event, argument: codes.add(frame.f_code))
    try:
        with suppress(Exception):
            action()
    finally:
        sys.settrace(before)
    return codes
