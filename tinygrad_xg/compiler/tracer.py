"""Tracing: run a function once on traced arrays, and note which tensors it reads and changes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core import Tensor, using, wrap
from ..ops import Array
from .errors import Barred, CompileError, at_users_line
from .program import Program, Value
from .traced import Traced
from .vetting import PLAIN
from .world import World

CROSSING = (
    "a tensor that the compiled code uses was computed outside it, and a gradient cannot cross "
    "that border. Pass tensor.detach(), or compute it inside."
)


class Place(NamedTuple):
    """A piece of state: a tensor's array, or its gradient."""

    tensor: Tensor
    field: str  # "_array" or "_grad"


Attempt: TypeAlias = Callable[["Tracer"], Any]
#: Plain values that the code assigns, as `model.train()` does. Each call assigns them again.
Switches: TypeAlias = list[tuple[dict[Any, Any], Any, Any]]


class Settling(CompileError):
    """The first call sets something up that later calls leave alone, so it must run eagerly."""


class Tracer:
    """Stands behind the accessors of every tensor that existed before the trace.

    Those tensors are not touched, so other threads can go on using them.
    """

    def __init__(self, world: World) -> None:
        self.world, self.program = world, Program()
        self.inputs: dict[Place, Value] = {}
        self.had_grad: dict[Tensor, bool] = {}
        self.switches: Switches = []
        self.arguments: set[int] = set()  # the ids of the tensors that the function was given
        self._arrays: dict[Tensor, Array] = {}
        self._grads: dict[Tensor, Tensor | None] = {}
        self._created: set[int] = set()

    def input(self, shape: tuple[int, ...], dtype: Any) -> Traced:
        return Traced(self.program, self.program.input(shape, dtype))

    def value_of(self, array: Array) -> Value:
        if isinstance(array, Traced):
            return array.value
        return self.program.constant(np.asarray(array))

    def created(self, tensor: Tensor) -> None:
        self._created.add(id(tensor))

    def _is_outer(self, tensor: Tensor) -> bool:
        if id(tensor) in self._created:
            return False
        if id(tensor) not in self.world.tensors:
            raise at_users_line(
                "this tensor is reached in a way that the compiler cannot watch. Pass it as an "
                "argument, or keep it in an attribute that the code names."
            )
        return True

    def read(self, tensor: Tensor) -> Array:
        if not self._is_outer(tensor):
            return tensor._array
        if tensor not in self._arrays:
            _refuse_graph(tensor)
            self._arrays[tensor] = self.input(tensor._array.shape, tensor._array.dtype)
            self.inputs[Place(tensor, "_array")] = self._arrays[tensor].value
        return self._arrays[tensor]

    def write(self, tensor: Tensor, array: Array) -> None:
        if self._is_outer(tensor):
            self.read(tensor)
            self._arrays[tensor] = array
        else:
            tensor._array = array

    def read_grad(self, tensor: Tensor) -> Any:
        if not self._is_outer(tensor):
            return tensor._grad
        if tensor not in self._grads:
            grad = tensor._grad
            if id(grad) in self.world.tensors or id(grad) in self.arguments:
                raise at_users_line(
                    "a gradient is reached both as p.grad and as a tensor of its own, so a write "
                    "to one would miss the other. Use p.grad alone."
                )
            self.had_grad[tensor], self._grads[tensor] = grad is not None, None
            if grad is not None:
                traced = self.input(tensor._array.shape, tensor._array.dtype)
                self.inputs[Place(tensor, "_grad")] = traced.value
                self._grads[tensor] = wrap(traced)
        return self._grads[tensor]

    def write_grad(self, tensor: Tensor, grad: Tensor | None) -> None:
        if self._is_outer(tensor):
            self._grads[tensor] = grad
        else:
            tensor._grad = grad

    def changes(self) -> dict[Place, Value | None]:
        """The new value of each piece of state that has one. None is a cleared gradient."""
        final: dict[Place, Value | None] = {}
        with using(tracer=self):
            for tensor, array in list(self._arrays.items()):
                final[Place(tensor, "_array")] = self.value_of(array)
            for tensor, grad in self._grads.items():
                final[Place(tensor, "_grad")] = None if grad is None else self.value_of(grad.array)
        return {
            place: new
            for place, new in final.items()
            if new is None or new is not self.inputs.get(place)
        }


def _refuse_graph(tensor: Tensor) -> None:
    if tensor.node is not None and not tensor.node.freed:
        raise at_users_line(CROSSING)


@contextmanager
def _barring(world: World, program: Program) -> Iterator[None]:
    """Raise as soon as a barred function is called, before any of it runs."""

    def on_call(frame: Any, *unused: Any) -> None:
        if frame.f_code in world.barred:
            program.refusal = Barred(world.barred[frame.f_code])
            raise program.refusal

    debugger = sys.gettrace()
    if world.barred:
        sys.settrace(on_call)
    try:
        yield
    finally:
        if world.barred:
            sys.settrace(debugger)


def _trace_once(roots: dict[str, Any], world: World, attempt: Attempt) -> tuple[Tracer, Any, World]:
    tracer = Tracer(world)
    nodes = [(tensor, tensor.node) for tensor in world.tensors.values()]
    try:
        with using(tracer=tracer, observer=None), _barring(world, tracer.program):
            result = attempt(tracer)
        if any(tensor.node is not node for tensor, node in nodes):
            raise CompileError(
                "the code adds to the graph of a tensor from outside. Add loss.detach()."
            )
    finally:
        for tensor, node in nodes:
            tensor.node = node
        if tracer.program.refusal is not None:  # It stands even if the code has caught it.
            raise tracer.program.refusal
    return tracer, result, world if world.guards.hold() else World(roots)


def trace(
    roots: dict[str, Any], world: World, function: Callable[..., Any], *args: Any
) -> tuple[Tracer, Any]:
    """Call `function(tracer, *args)`, and make sure that it changes only tensors and switches."""

    def attempt(tracer: Tracer) -> Any:
        return function(tracer, *args)

    try:
        tracer, result, after = _trace_once(roots, world, attempt)
        changed = world.difference(after)
        if changed is None:
            return tracer, result
        switches = [x for x in world.guards.assignments() if type(x[2]) in PLAIN]
        try:  # Would the next call change it again, as it does a counter?
            settles = after.difference(_trace_once(roots, after, attempt)[2]) is None
        finally:
            after.guards.restore()
        if settles:
            world.guards.restore()
            set_switches(switches)
            if World(roots).difference(after) is None:
                tracer.switches = switches
                return tracer, result
    finally:
        if not world.guards.hold():
            world.guards.restore()
    raise (Settling if settles else CompileError)(
        f"the code changes {changed}, but compiled code can change only the values of tensors. "
        "Keep it in an nn.Buffer (or assign to a tensor's .data), return it, or change it outside."
    )


def set_switches(switches: Switches) -> None:
    for holder, key, value in switches:
        holder[key] = value
