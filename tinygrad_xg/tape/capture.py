"""Recording one step of a loop as a function of its batch and of some tensors' values."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core import Journal, Tensor, mode, using
from ..ops import Array
from ..ops.nested import find_nested, map_nested
from .function import Insisting
from .lazy import Form, LazyArray, concrete, form_of
from .purity import PurityCheck
from .tape import Branch, Tape, Usage
from .tracer import Taped, exposed

#: What a step may return, in lists, tuples and dicts.
RESULTS = (Tensor, Taped, np.ndarray, np.generic, int, float)


class Place(NamedTuple):
    """Where state is kept from step to step: in a tensor's array, or in its gradient."""

    tensor: Tensor
    is_grad: bool = False


class Captured(NamedTuple):
    """A step that can be repeated without its Python."""

    end: Branch
    #: For each input of the tape: the position of an argument, a `Place`, or else a constant.
    inputs: list[Any]
    forms: list[Form]
    #: The slot and the form of each result, and of the new values of each place.
    results: list[tuple[int, Form]]
    writes: dict[Place, tuple[int, Form]]
    cleared: list[Tensor]  # those whose `.grad` becomes None
    template: Any  # what the step returned, with its position in `results` for each array


class Capture(Insisting):
    """Records everything on one tape, and notes which tensor each of its inputs came from."""

    captures, may_write_in_place, takes_graphs = True, False, False

    def __init__(self, usage: Usage) -> None:
        super().__init__(usage)
        self.journal, self.whole = Journal(), self._current()
        #: Why the step is not self-contained, if it is not.
        self.doubt: str | None = None
        self.check: Any = None
        self._handles: dict[Tensor, LazyArray] = {}

    def note_read(self, why: str = "") -> None:
        self.doubt = self.doubt or why or "it reads a tensor's values"

    def tape_for(self, inputs: Sequence[Any], op: Any = None) -> Tape | None:
        tape = super().tape_for(inputs, op)
        if tape is None and any(isinstance(x, Tensor) for x in inputs):
            self.note_read("some of its ops cannot be recorded")
        return tape

    def _is_preparation(self, tensors: Sequence[Tensor], op: Any) -> bool:
        return False

    def _is_new(self, head: Any) -> bool:
        return False

    def end_step(self) -> None:
        pass

    def peek(self, tensor: Any) -> Array:
        """Each older tensor gets an array of its own, although two may have the same values."""
        tensor = getattr(tensor, "owner", tensor)
        if not self.journal.is_older(tensor) or tensor in self.journal.arrays:
            return tensor._array
        if tensor.node is not None and not self.takes_graphs:
            self.note_read("it uses a graph that was made before it")
        if tensor not in self._handles:
            self._handles[tensor] = LazyArray.of(concrete(tensor._array))
        return self._handles[tensor]

    def read(self, tensor: Any) -> Array:
        return exposed(self.peek(tensor))

    def record(
        self, function: Callable[..., Any], batch: Sequence[Array], trusted: bool
    ) -> tuple[Captured | None, Any]:
        """Gives the step, undone, if it is self-contained; or else the function's result."""
        arguments = [LazyArray.of(np.asarray(x)) for x in batch]
        taped = [Taped(x) for x in arguments]
        check = self.check = contextlib.nullcontext() if trusted else PurityCheck(function)
        mode.interpreter.flush()
        try:
            with using(interpreter=self, profile=None), self.journal, check:
                returned = function(*taped)
            with using(interpreter=self):
                self.doubt = getattr(check, "doubt", None) or self.doubt
                captured = self.doubt is None and self._describe(returned, arguments)
            if not captured or self.doubt is not None:
                self.flush()
                return None, returned
        except BaseException:
            self.journal.undo()
            raise
        self.journal.undo()
        self.tape = None
        # Cycles would hold the old weights until a garbage collection. The tape's inputs stay, for
        # any thread that has seen a pending value.
        self.whole.results.clear()
        self.whole.updates.clear()
        del self.whole
        return captured, None

    def _describe(self, returned: Any, arguments: Sequence[LazyArray]) -> Captured:
        tape, journal = self.whole, self.journal
        inputs, known = list(tape.inputs), dict(tape.known)

        def slot(x: Any) -> tuple[int, Form]:
            x = self.peek(x) if isinstance(x, Tensor) else x
            x = x._snapshot() if type(x) is Taped else x if type(x) is LazyArray else np.array(x)
            if not tape.has(x) and id(x) not in known:
                known[id(x)] = ~len(inputs)
                inputs.append(x)
            return x.slot if tape.has(x) else known[id(x)], form_of(x)

        results = [slot(x) for x in find_nested(RESULTS, returned)]
        positions = iter(range(len(results)))
        template = map_nested(RESULTS, lambda _: next(positions), returned)
        writes = {Place(x): slot(x) for x in journal.arrays}
        writes |= {Place(x, True): slot(x._grad) for x in journal.grads if x._grad is not None}
        cleared = [x for x in journal.grads if x._grad is None]

        if self.tape is not tape:
            self.note_read("it reads a tensor's values, or is too long for one tape")
        if _has_objects(template):
            self.note_read("it returns something other than arrays")
        for x, old in journal.arrays.items():
            if writes[Place(x)][1] != form_of(old) or x.node is not None:
                self.note_read("it changes a tensor's shape, dtype or graph")
        for x, old in journal.grads.items():
            carried = x in journal.grads_read and not (old is None and x._grad is None)
            if carried or old in self._handles or getattr(x._grad, "node", None) is not None:
                self.note_read("it carries a gradient from step to step")

        origins: dict[int, Any] = {id(x): i for i, x in enumerate(arguments)}
        origins |= {id(handle): Place(x) for x, handle in self._handles.items()}
        forms = [form_of(x) for x in inputs]
        inputs = [origins[id(x)] if id(x) in origins else np.asarray(concrete(x)) for x in inputs]
        return Captured(tape.at, inputs, forms, results, writes, cleared, template)


def _has_objects(x: Any) -> bool:
    if isinstance(x, list | tuple | dict):
        return any(map(_has_objects, x.values() if isinstance(x, dict) else x))
    return not isinstance(x, int | str | None)
