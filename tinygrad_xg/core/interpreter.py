"""The core's one hook: what it means, in this thread, to compute with tensors."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, overload

from ..ops import Array, Op
from .backward import propagate
from .graph import Node, reachable
from .mode import Mode, mode, using
from .state import Lazy
from .tensor import Tensor, apply


class Interpreter:
    """Runs each op at once, in NumPy. The tape's subclass puts work off, and compiles it."""

    #: Whether a write may go straight into an array that nothing else holds.
    may_write_in_place = True
    #: Whether `read` gives tracers, so that array code is recorded too.
    traces_arrays = False

    apply = staticmethod(apply)
    propagate = staticmethod(propagate)
    reachable = staticmethod(reachable)

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call a `composite`."""
        return function(*args, **kwargs)

    def peek(self, tensor: Any) -> Array:
        """What a tensor holds, to be shared with another. It may be `Lazy`."""
        return tensor._array

    def read(self, tensor: Any) -> Array:
        """A tensor's array, to be computed with."""
        array = tensor._array
        return array.materialize() if isinstance(array, Lazy) else array

    def note_read(self, why: str = "") -> None:
        """Python is about to see some values."""

    def flush(self) -> None:
        """Do any work that has been put off."""

    def replace(self, head: tuple[Any, ...], tensors: Sequence[Any]) -> bool:
        """Put off an instruction that gives new arrays to its first tensors. False if it is not."""
        return False

    def end_step(self) -> None:
        """An optimizer has stepped."""

    def array_code(self) -> Any:
        """A `with` block whose work on `tensor.array` may be put off too."""
        return nullcontext()

    def apply_to_arrays(self, op: Op, inputs: Sequence[Array], settings: dict[str, Any]) -> Any:
        """Put off an op of array code, and give its `Lazy` result. None leaves it to NumPy."""

    @contextmanager
    def op_by_op(self) -> Iterator[bool]:
        """Inside, composites leave a node for each op. Says whether those may be put off."""
        with eager():
            yield False


EAGER = Mode.interpreter = Interpreter()


def eager(function: Callable[..., Any] | None = None) -> Any:
    """Run each op at once in NumPy, inside this `with` block or this decorated function.

    Nothing is compiled there, not even by `xg.compile` or `fit`.

    >>> with xg.eager():
    ...     xg.compile(lambda x: 2 * x)(xg.ones(1))
    tensor([2.])
    """
    return using(interpreter=EAGER) if function is None else using(interpreter=EAGER)(function)


class Operand(NamedTuple):
    """A tensor as a composite saw it, whatever is written to it later."""

    array: Array
    source: Any
    name: str | None


def _mark(results: Any, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Tell the results' nodes of the call, so that a lesson can show its ops as one layer."""
    seen = [Operand(x._array, x.source, x._name) if isinstance(x, Tensor) else x for x in args]
    call = function, seen, kwargs
    for k, y in enumerate(results if type(results) is tuple else [results]):
        if type(node := getattr(y, "node", None)) is Node:
            node.made_by = call, k


@overload
def composite[F: Callable[..., Any]](function: F) -> F: ...
@overload
def composite[F: Callable[..., Any]](*, safe: Callable[..., bool]) -> Callable[[F], F]: ...
def composite(function: Any = None, *, safe: Any = None) -> Any:
    """Mark one of our functions of tensors as pure, so that the tape can take it as a single op.

    It returns a new tensor, or a tuple of them, and branches on shapes and settings alone. If it
    refuses some values, `safe` takes the same arguments and says whether these are sure to pass.
    """
    if function is None:
        return functools.partial(composite, safe=safe)

    @functools.wraps(function)
    def marked(*args: Any, **kwargs: Any) -> Any:
        results = function(*args, **kwargs)
        if mode.recording:
            _mark(results, function, args, kwargs)
        return results

    marked.safe = safe  # type: ignore[attr-defined]

    @functools.wraps(function)
    def dispatched(*args: Any, **kwargs: Any) -> Any:
        if not Mode.pytorch or mode.numpy_only:
            return mode.interpreter.call(marked, args, kwargs)
        try:
            mode.numpy_only = True
            return mode.interpreter.call(marked, args, kwargs)
        finally:
            mode.numpy_only = False

    return dispatched
