"""The switches that each thread has to itself."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any


class Mode(threading.local):
    #: Whether ops are recorded for a backward pass.
    recording: bool = True
    #: Is shown every op, by `.forward(node)`, and every use of a rule, by `.backward(step)`.
    observer: Any = None
    #: Carries out ops and backward passes: see interpreter.py.
    interpreter: Any = None
    #: Is told before a tensor's array or gradient changes: see state.py.
    journal: Any = None
    #: Is told what ran where, inside `xg.profile()`.
    profile: Any = None
    #: The random source, if it is not the shared one.
    generator: Any = None
    #: The modules whose `forward` is running, outermost first.
    modules: tuple[Any, ...] = ()
    #: By the ids of some modules, whether they are in training, whatever other threads see.
    training: Any = None

    #: Whether the library's own layers or an op's rules are running, which PyTorch mode leaves be.
    numpy_only: bool = False

    #: PyTorch mode, which all threads share: see pytorch.py.
    pytorch = False
    pytorchs_float: Any = None
    #: Makes a thread's first interpreter.
    new_interpreter: Any = None

    def __init__(self) -> None:
        if self.new_interpreter is not None:
            self.interpreter = self.new_interpreter()


mode = Mode()


def in_pytorch_mode() -> bool:
    return Mode.pytorch and not mode.numpy_only


class using:
    """Set some of this thread's switches inside a `with` block, or a decorated function."""

    def __init__(self, **switches: Any) -> None:
        self.switches = switches
        self.before: list[dict[str, Any]] = []

    def __enter__(self) -> None:
        self.before.append({name: getattr(mode, name) for name in self.switches})
        vars(mode).update(self.switches)

    def __exit__(self, *exception: object) -> None:
        vars(mode).update(self.before.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function):
            raise TypeError("a generator runs after its call has returned. Use `with` inside it.")
        switches = self.switches

        @functools.wraps(function)
        def switched(*args: Any, **kwargs: Any) -> Any:
            with using(**switches):
                return function(*args, **kwargs)

        return switched


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record no graph inside this `with` block, or this decorated function.

    >>> w = xg.tensor(1.0, requires_grad=True)
    >>> with xg.no_grad():
    ...     (2 * w).requires_grad
    False
    """
    return using(recording=False) if function is None else using(recording=False)(function)


def enable_grad() -> using:
    """Record the graph again, inside `no_grad`.

    >>> w = xg.tensor(1.0, requires_grad=True)
    >>> with xg.no_grad(), xg.enable_grad():
    ...     (2 * w).requires_grad
    True
    """
    return using(recording=True)
