"""The border of a compiled function: arguments on their way in, and results on their way out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core import Tensor, wrap
from ..core.graph import Node
from ..core.tensor import Data
from ..ops import Op, StandIn
from ..ops.nested import find_nested, map_nested
from . import vetting
from .errors import CompileError
from .executable import Executable
from .memory import Buffer, contiguous
from .program import Value
from .templates import ARRAYS, Blank, fill, refuse_objects
from .traced import Traced
from .tracer import CROSSING, Tracer

#: Above this, pointing the kernels at an array is quicker than copying it.
LARGE = 32 * 1024


def signature(value: Any, arrays: list[Any], objects: list[Any]) -> Any:
    """All that a program depends on in its arguments. Collects their arrays and other objects."""
    kind = type(value)
    if kind is np.ndarray:
        arrays.append(value)
        return value.shape, value.dtype
    if isinstance(value, Tensor):
        first = next((i for i, x in enumerate(arrays) if x is value), None) if arrays else None
        arrays.append(value)
        if type(value) is Data:
            objects.append(value.owner)
            return id(value.owner)
        if not value._requires_grad:
            return value.shape, value.dtype, first, value._grad is None
        if value.hooks:
            objects.append(value)
        return value.shape, value.dtype, first, value._grad is None, value.hooks, value.node is None
    if isinstance(value, np.ndarray | np.generic):
        return *signature(np.asarray(value), arrays, objects), kind
    if isinstance(value, tuple | list | dict):
        if kind not in vetting.OPEN_BASES:
            objects.append(kind)  # for its methods
        if isinstance(value, dict):
            return kind, *[(key, signature(item, arrays, objects)) for key, item in value.items()]
        return kind, *[signature(item, arrays, objects) for item in value]
    if kind in vetting.PLAIN:
        return kind, repr(value)
    objects.append(value)
    return (id(value.__self__), value.__func__) if hasattr(value, "__func__") else id(value)


def _no_gradient(*unused: Any) -> None:
    raise CompileError(
        "a gradient cannot flow back into a compiled function. Put the call of backward() or "
        "xg.grad inside the function, so that the whole step is compiled."
    )


_compiled = Op("compiled function", lambda: None, _no_gradient)


class Result(NamedTuple):
    buffer: Buffer
    is_tensor: bool
    has_graph: bool


@dataclass(eq=False)
class Double:
    """Takes the place of a tensor among the arguments, which will be another one next time."""

    position: int
    original: Tensor
    tensor: Tensor
    array: Traced
    grad: Traced | None


class Border:
    """For one program: the buffer of each argument, and how the results are put together."""

    def __init__(self, tracer: Tracer, function: Any, arguments: Any) -> None:
        """Trace the function."""
        self.inputs: list[tuple[int, str, Buffer]] = []
        self.given: dict[Value, Buffer] = {}
        self.outputs: list[tuple[Value, Buffer]] = []
        self.results: list[Result] = []
        self.write_backs: list[tuple[int, str, int | None]] = []
        arrays, self.world_tensors = find_nested(ARRAYS, arguments), tracer.world.tensors
        #: Tensors among the arguments that the function can also reach by another way.
        self.known = {i: x for i, x in enumerate(arrays) if id(x) in self.world_tensors}
        self.has_tensors = any(isinstance(x, Tensor) for x in arrays)
        tracer.arguments = set(map(id, arrays))

        doubles: dict[int, Double] = {}
        positions = iter(range(len(arrays)))

        def stand_in(x: Any) -> Any:
            position = next(positions)
            if position in self.known or type(x) is Data:
                return x
            if not isinstance(x, Tensor):
                traced = self._input(tracer, position, "", x)
                traced.shared = isinstance(x, np.ndarray)
                return traced
            if id(x) not in doubles:
                doubles[id(x)] = self._double(tracer, position, x)
            return doubles[id(x)].tensor

        args, kwargs = traced = map_nested(ARRAYS, stand_in, arguments)
        before = map_nested(StandIn, id, traced)
        returned = function(*args, **kwargs)
        if map_nested(StandIn, id, traced) != before:
            raise CompileError("the function changes a list or a dict that it is given. Return it.")
        self.template = map_nested((*ARRAYS, Traced), lambda x: self._result(tracer, x), returned)
        refuse_objects(self.template)
        for double in doubles.values():
            self._write_back(tracer, double)

    def _double(self, tracer: Tracer, position: int, x: Tensor) -> Double:
        if id(x._grad) in tracer.arguments or id(x._grad) in self.world_tensors:
            raise CompileError("a tensor's .grad is also passed by itself. Use the .grad alone.")
        array = self._input(tracer, position, "array", x._array)
        grad = None if x._grad is None else self._input(tracer, position, "grad", x._array)
        tensor = wrap(array)
        tensor._requires_grad, tensor._view_of = x.requires_grad, x._view_of
        tensor._grad = None if grad is None else wrap(grad)
        return Double(position, x, tensor, array, grad)

    def _write_back(self, tracer: Tracer, double: Double) -> None:
        """Arrange for the real argument to get what was done to its double."""
        tensor, original = double.tensor, double.original
        if (
            tensor.node is not None
            or tensor.hooks
            or tensor.requires_grad != original.requires_grad
        ):
            raise CompileError(
                "the function changes an argument's graph, hooks or requires_grad. Do that "
                "outside, or to a copy: x = x.detach().requires_grad_()."
            )
        if tensor._array is not double.array:
            self.write_backs.append(
                (double.position, "array", self._result(tracer, tensor._array).position)
            )
        grad = None if tensor._grad is None else tensor._grad.array
        if grad is not double.grad:
            if original.node is not None:
                raise CompileError(CROSSING)
            source = None if grad is None else self._result(tracer, grad).position
            self.write_backs.append((double.position, "grad", source))

    def _input(self, tracer: Tracer, position: int, field: str, like: Any) -> Traced:
        traced = tracer.input(like.shape, like.dtype)
        self.given[traced.value] = Buffer.row_major(like.shape, like.dtype)
        self.inputs.append((position, field, self.given[traced.value]))
        return traced

    def _result(self, tracer: Tracer, x: Any) -> Blank:
        is_tensor = isinstance(x, Tensor)
        value = tracer.value_of(x.array if is_tensor else x)
        buffer = Buffer.row_major(value.shape, value.dtype)
        if buffer.nbytes <= LARGE:
            buffer.place()
        if value.size:
            self.outputs.append((value, buffer))
        has_graph = is_tensor and x.requires_grad and not getattr(x.node, "freed", False)
        self.results.append(Result(buffer, is_tensor, has_graph))
        return Blank(len(self.results) - 1)

    def connect(self, executable: Executable) -> None:
        self.executable = executable
        self._large = [result.buffer for result in self.results if result.buffer.nbytes > LARGE]
        self.inputs = [entry for entry in self.inputs if entry[2] in executable.used]
        for _, _, buffer in self.inputs:
            if buffer.nbytes <= LARGE:
                buffer.place()
                executable.point(buffer)

    def accepts(self, arrays: list[Any]) -> bool:
        """Whether the same arguments as at the trace are tensors that the function knows anyway."""
        for i, x in enumerate(arrays):
            if (id(x) in self.world_tensors or i in self.known) and self.known.get(i) is not x:
                return False
        return True

    def put(self, arrays: list[Any]) -> bool:
        """Hand over the arguments, unless it does not accept them."""
        if self.has_tensors and not self.accepts(arrays):
            return False
        for position, field, buffer in self.inputs:
            x = arrays[position]
            if field:
                x = (x.grad if field == "grad" else x).array
            if buffer.nbytes <= LARGE:
                buffer.array[...] = x
            else:
                buffer.array = contiguous(x, buffer.dtype)
                self.executable.point(buffer)
        if self._large:
            self.make_room()
        return True

    def make_room(self) -> None:
        """Give the large results new arrays, since the caller has the last ones."""
        for buffer in self._large:
            buffer.array = np.empty(buffer.shape, buffer.dtype)
            self.executable.point(buffer)

    def take(self, arrays: list[Any]) -> Any:
        results = []
        for buffer, is_tensor, has_graph in self.results:
            x = buffer.array.copy() if buffer.nbytes <= LARGE else buffer.array
            if is_tensor:
                x = wrap(x, Node(_compiled, [wrap(x)], [x], {}, x) if has_graph else None)
            results.append(x)
        for position, field, source in self.write_backs:
            setattr(arrays[position], field, None if source is None else results[source])
        return results[0] if type(self.template) is Blank else fill(self.template, results)
