"""`xg.compile`: put all that a function does on a tape, and compile that at once."""

import functools
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import EAGER, Tensor, mode
from ..core.graph import Node
from ..ops import Array, arithmetic
from ..ops.array_tracer import VIEWS
from ..ops.nested import find_nested, map_nested
from ..ops.operands import refuse_masked
from . import costs
from .lazy import LazyArray
from .recorder import Recorder
from .tape import Tape, Usage
from .tracer import Taped
lazy from ..compiler import CompileError, listing

#: How many programs a function gets at once. Further ones must recur first, as in any loop.
AT_ONCE = 8
#: A tape longer than this holds a whole loop, and is cut between its steps.
_SEVERAL_STEPS = 300


class Insisting(Recorder):
    """Records every op, whether or not it uses a parameter, and array code too."""

    traces_arrays = True

    def __init__(self, usage: Usage) -> None:
        super().__init__()
        self.usage, self._latest = usage, weakref.ref(usage)

    def tape_for(self, inputs: Sequence[Any], op: Any = None) -> Tape | None:
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        for x in tensors:
            if type(x._array) is not LazyArray and type(x._array) is not np.ndarray:
                return None
        if mode.observer is not None or not tensors or self._is_preparation(tensors, op):
            return None
        if self.tape is not None and self.tape.at.is_full:
            self.flush()
        return self._current()

    def _is_preparation(self, tensors: Sequence[Tensor], op: Any) -> bool:
        """Slices of data cost nothing and vary, and labels are checked by their values."""
        x = tensors[0]
        if len(tensors) > 1 or type(x._array) is LazyArray or x._requires_grad:
            return False
        return op in VIEWS or (op is arithmetic.astype and x.dtype.kind != "f")

    def end_step(self) -> None:
        if self.tape is not None and self.tape.at.length > _SEVERAL_STEPS:
            self.flush()

    def _resumes(self, seeds: Sequence[tuple[Any, Array]]) -> bool:
        return True

    def _is_new(self, head: Any) -> bool:
        return super()._is_new(head) and self.usage.compilations >= self.usage.at_once


class Compiled:
    """A function whose work runs as machine code. `compilations` counts its programs."""

    _stands_for = ("function",)  # To a module that holds it, this is just the function.

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"xg.compile takes a function or a module, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self.function, self._usage = function, Usage(AT_ONCE)

    @property
    def compilations(self) -> int:
        return self._usage.compilations

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = mode.interpreter
        if outer is EAGER or outer.traces_arrays or mode.observer or not costs.has_compiler():
            return self.function(*args, **kwargs)
        named = {name: _argument(x) for name, x in kwargs.items()}
        return insist(self._usage, self.function, *map(_argument, args), **named)

    def _latest(self) -> Any:
        if self._usage.latest is None:
            raise CompileError("nothing has been compiled yet. Call the function once first.")
        return self._usage.latest

    def program(self) -> str:
        """The program that ran last, as text: the traced values, then the fused kernels.

        >>> double = xg.compile(lambda x: 2 * x)
        >>> _ = double(xg.ones(3))
        >>> "multiply" in double.program()
        True
        """
        return listing.program(self._latest().executable.compiled)

    def profile(self, repeats: int = 100) -> str:
        """A table of the time that each kernel of that program takes. No tensor is changed.

        >>> double = xg.compile(lambda x: 2 * x)
        >>> _ = double(xg.ones(3))
        >>> "total" in double.profile()
        True
        """
        with self._latest().lock:
            return listing.profile(self._latest().executable, repeats)

    def __getattr__(self, name: str) -> Any:
        """A compiled model still has its `parameters`, `eval` and the rest."""
        if name.startswith("_") or name == "function":
            raise AttributeError(name)
        return getattr(self.function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        own = name.startswith("_") or name == "function"
        super().__setattr__(name, value) if own else setattr(self.function, name, value)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function,)


def insist(usage: Usage, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function with all its work on a tape, and run that."""
    outer, recorder = mode.interpreter, Insisting(usage)
    outer.flush()
    try:
        mode.interpreter = recorder
        returned = function(*args, **kwargs)
        found = [returned] if isinstance(returned, Tensor) else find_nested(_RESULTS, returned)
        if recorder.tape is not None:
            recorder.tape.run(_slots(recorder.tape, found))
    finally:
        mode.interpreter = outer
        recorder.flush()
        outer.compiled += recorder.compiled
    for x in found:
        if type(x) is not Taped and isinstance(x.node, Node) and x.node.freed:
            x.node, x._requires_grad = None, False  # A step's loss is now just a number.
    return map_nested(Taped, _result, returned) if Taped in map(type, found) else returned


_RESULTS = (Tensor, Taped)


def _argument(x: Any) -> Any:
    if type(x) is np.ndarray:
        return Taped(None, x) if x.dtype.char in "?bBhHiIlLqQfd" and x.dtype.isnative else x
    if isinstance(x, np.ndarray):
        refuse_masked(x, "an argument")
    return x


def _slots(tape: Tape, results: Sequence[Any]) -> list[int]:
    arrays = [x.held if type(x) is Taped else x._array for x in results]
    return [x.slot for x in arrays if tape.has(x)]


def _result(x: Taped) -> Any:
    array = x.real()
    return array[()] if type(array) is np.ndarray and not x.shape and not x.shared else array


def compile(function: Callable[..., Any]) -> Compiled:
    """Run a function's work on tensors and arrays as machine code, from its first call.

    It may be a whole training step, or a model to be trained from outside. Its Python runs at each
    call, so it may print, count, draw from `np.random` and branch on values.

    >>> w = xg.tensor([4.0], requires_grad=True)
    >>> sgd = optim.SGD([w], lr=0.25)
    >>> @xg.compile
    ... def step():
    ...     sgd.zero_grad()
    ...     (w * w).sum().backward()
    ...     sgd.step()
    >>> step(); step()
    >>> w.tolist(), step.compilations
    ([1.0], 1)
    """
    return Compiled(function)
