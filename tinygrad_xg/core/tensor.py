"""Tensor: an array that remembers how it was computed."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..ops import Array, Op
from ..ops.array_tracer import VIEWS
from ..ops.op import BUILT_IN, Level
from ..ops.operands import copies, match_floats, operand, result
from .conversions import Convertible
from .graph import Node, serials
from .hooks import Watchable
from .mode import Mode, mode
from .pytorch import TwoHabits, promoted
from .state import KEPT_AS_THEY_ARE, held, values_of
from .views import mark_as_view
from .writes import Writable
lazy from . import gradients


class Tensor(Writable, Convertible, Watchable, TwoHabits):
    """An array with NumPy's operators and methods, that can record them for a backward pass.

    A tensor's array is a value: it is copied on the way in, and no one who holds it sees it change.
    So the graph keeps what the forward pass saw, whatever is written to the tensor later.

    >>> w = xg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> w.grad
    tensor([2., 4.])
    """

    __slots__ = (
        "__weakref__", "_array", "_data", "_followers", "_grad", "_name", "_requires_grad",
        "_serial", "_usage", "_view", "hooks", "node",
    )  # fmt: skip
    _level = Level.TENSOR
    #: How this tensor was computed. None for a leaf. (When a rule is itself recorded, an input
    #: that was a leaf is replaced by a tensor with the array of that time and the leaf here.)
    node: Any
    hooks: tuple[Callable[..., Any], ...]
    _usage: Any  # None, or for a parameter how much it has been used

    def __init__(
        self,
        data: Any,
        dtype: Any = None,
        requires_grad: bool = False,
        name: str | None = None,
        device: str = "cpu",
    ) -> None:
        if device != "cpu":
            raise ValueError(f"tensors live on the 'cpu', not on {device!r}")
        wrap(values_of(data, dtype), None, self)
        self._name = name
        if requires_grad:
            self.requires_grad = True

    @property
    def requires_grad(self) -> bool:
        """Whether a backward pass computes a gradient for this tensor."""
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted and self.dtype.kind != "f":
            raise TypeError(
                f"only floats have gradients, and this tensor is {self.dtype}. "
                "Write 1.0 for 1, or pass dtype=float."
            )
        if self.node is not None and not wanted:
            raise RuntimeError("this tensor was computed from others: use .detach() to cut it off")
        self._requires_grad = bool(wanted)
        if wanted and self.node is None:  # It is now a parameter in its own right.
            self._view, self._usage = None, self._usage or 0

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return the tensor.

        >>> xg.ones(1).requires_grad_()
        tensor([1.], requires_grad=True)
        """
        self.requires_grad = requires_grad
        return self

    @property
    def is_leaf(self) -> bool:
        """Whether this tensor was made by the user, and not computed from one with a gradient."""
        return self.node is None

    @property
    def source(self) -> Any:
        """Where this tensor's gradient goes: its node, itself if it is a leaf, or None."""
        if self.node is not None:
            return self.node
        return self if self._requires_grad else None

    @property
    def name(self) -> str | None:
        """What reports and drawings call this tensor."""
        return self._name if self.node is None else self.node.name

    @name.setter
    def name(self, name: str | None) -> None:
        if self.node is not None:
            self.node.name = name
        self._name = name

    def backward(
        self, gradient: Any = None, retain_graph: bool | None = None, create_graph: bool = False
    ) -> None:
        """Add the gradient of this tensor to the `.grad` of each leaf that it depends on.

        `gradient` is the upstream gradient, which a tensor with one entry does not need.
        `retain_graph` keeps the graph for another pass. `create_graph` records this pass too.

        >>> x = xg.tensor(3.0, requires_grad=True)
        >>> (x * x).backward()
        >>> x.grad
        tensor(6.)
        """
        gradients.backward(self, gradient, retain_graph, create_graph)

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Any:
        """Every operator and method ends here. The plain interpreter calls `apply`, below."""
        if Mode.pytorch and not mode.numpy_only:
            return mode.interpreter.apply(op, promoted(op, inputs), settings)
        return mode.interpreter.apply(op, inputs, settings)

    def _wrap(self, array: Array) -> Tensor:
        return wrap(array)


def apply(op: Op, inputs: Sequence[Array], settings: dict[str, Any]) -> Any:
    """Run an op on the arrays, and record it if a gradient will have to pass through."""
    arrays: list[Array] = []
    sources: list[Any] = []
    names, tracked = None, False
    for x in inputs:
        source = None
        if not isinstance(x, Tensor):
            array = x if type(x) is float else operand(x)
        else:
            array = x._array if type(x._array) is np.ndarray else x.array
            if x._requires_grad:
                source, tracked = x if x.node is None else x.node, mode.recording
            elif x._name is not None:
                names = {**(names or {}), len(sources): x._name}
        arrays.append(array)
        sources.append(source)
    if op.promotes:
        match_floats(arrays)
    out = op(*(arrays if op in BUILT_IN else copies(arrays)), **settings)
    if type(out) is tuple:
        outputs = [(op.output(k), result(op, x)) for k, x in enumerate(out)]
        return tuple(_output(*pair, tracked, sources, arrays, settings, names) for pair in outputs)
    out = out if type(out) is np.ndarray else result(op, out)
    tensor = _output(op, out, tracked, sources, arrays, settings, names)
    if op in VIEWS and len(inputs) == 1:
        mark_as_view(tensor, inputs[0], op, settings)
    return tensor


def _output(
    op: Op, out: Array, tracked: bool, sources: Any, arrays: Any, settings: Any, names: Any
) -> Tensor:
    """The tensor for an op's result, with a node if a gradient can pass."""
    node = None
    if tracked and op.rules and out.dtype.kind == "f":
        node = Node(op, sources, arrays, settings, out, names)
    if mode.observer is not None:
        mode.observer.forward(node or Node(op, [None] * len(arrays), arrays, settings, out))
    return wrap(out, node)


def wrap(array: Array, node: Any = None, blank: Any = None) -> Tensor:
    """A tensor around an array of our own making, which therefore needs no copy."""
    tensor = object.__new__(Tensor) if blank is None else blank
    tensor._array = array if type(array) in KEPT_AS_THEY_ARE else held(array)
    tensor.node, tensor._requires_grad, tensor.hooks = node, node is not None, ()
    tensor._grad = tensor._name = tensor._view = tensor._data = tensor._usage = None
    tensor._serial, tensor._followers = next(serials), None
    return tensor
