"""Tensor: an array that remembers how it was computed."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..ops import OPS, Array, Op
from ..ops.operands import as_array, is_number, match_floats, operand, result
from ..ops.proxy import VIEWS
from . import writes
from .conversions import Convertible
from .graph import Node
from .hooks import Watchable
from .mode import mode

BUILT_IN = frozenset(OPS.values())
_SCALARS = frozenset(np.sctypeDict.values())


def copies(arrays: Sequence[Array]) -> list[Array]:
    """What a user's op is given. It may well write into its arguments, as in `grad[x < 0] = 0`."""
    return [x if is_number(x) else x.copy() for x in arrays]


class Lent:
    """Takes the place of an array that compiled code keeps, and updates, in its own memory."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def give_back(self, tensor: "Tensor") -> None:
        """Put a copy of the current values into the tensor, in place of this."""
        raise NotImplementedError


class Tensor(writes.Writable, Convertible, Watchable):
    """An array with NumPy's operators and methods, that can record them for a backward pass.

    A tensor's array is a value: it is copied on the way in, and nothing writes into it. A change
    such as `t[0] = 1` or `t -= 1` gives the tensor a new array.

    >>> w = xg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> w.grad
    tensor([2., 4.])
    """

    __slots__ = (
        "__weakref__", "_array", "_grad", "_name", "_requires_grad", "_view_of", "hooks", "node",
    )  # fmt: skip
    _rank = 2
    _array: Any
    _grad: Any
    _requires_grad: bool
    _view_of: tuple[weakref.ref["Tensor"], Any] | None
    hooks: tuple[Callable[..., Any], ...]
    #: How this tensor was computed. None for a leaf. (When a rule is itself recorded, an input
    #: that was a leaf is replaced by a tensor with the array of that time and the leaf here.)
    node: Any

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
        wrap(as_array(data, dtype), None, self)
        self._name = name
        if requires_grad:
            self.requires_grad = True

    # The state of a tensor is its array and its gradient. While the compiler traces a function,
    # it takes over these four accessors, and that is all that it needs from the core.

    @property
    def array(self) -> Array:
        """The array itself, for code that promises not to write into it. Others use `numpy()`."""
        if mode.tracer is not None:
            return mode.tracer.read(self)
        if type(self._array) is not np.ndarray and isinstance(self._array, Lent):
            self._array.give_back(self)
        return self._array

    @array.setter
    def array(self, array: Array) -> None:
        if type(array) in _SCALARS:
            array = np.asarray(array)
        if mode.tracer is not None:
            mode.tracer.write(self, array)
        else:
            self._array = array

    @property
    def grad(self) -> Any:
        """The sum of the gradients that `backward` has sent here, or None."""
        if mode.tracer is not None:
            return mode.tracer.read_grad(self)
        if self._grad is not None and isinstance(self._grad, Lent):
            self._grad.give_back(self)
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None:
            if not isinstance(grad, Tensor) or grad._array.dtype != self._array.dtype:
                grad = Tensor(grad, self.dtype)
            if grad._array.shape != self._array.shape:
                raise ValueError(f"a gradient of shape {grad.shape} does not fit {self.shape}")
        if mode.tracer is not None:
            mode.tracer.write_grad(self, grad)
        else:
            self._grad = grad

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return (self._array if mode.tracer is None else self.array).shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of the entries."""
        return (self._array if mode.tracer is None else self.array).dtype

    # The graph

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
        if wanted and self.node is None:
            self._view_of = None  # It is now a leaf in its own right.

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

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> "Tensor":
        """Run an op on the arrays, and record it if a gradient will have to pass through."""
        arrays: list[Array] = []
        sources: list[Any] = []
        names, tracked, plain = None, False, mode.tracer is None
        for x in inputs:
            source = None
            if not isinstance(x, Tensor):
                array = x if type(x) is float else operand(x)
            else:  # This is `x.array` and `x.source`, written out since it runs so often.
                array = x._array
                if not plain or type(array) is not np.ndarray or type(x) is Data:
                    array = x.array
                if x._requires_grad:
                    source, tracked = x if x.node is None else x.node, True
                elif x._name is not None:
                    names = {**(names or {}), len(sources): x._name}
            arrays.append(array)
            sources.append(source)
        if op.mixes:
            match_floats(arrays)
        out = op(*(arrays if op in BUILT_IN else copies(arrays)), **settings)
        if type(out) is not np.ndarray:
            out = result(op, out)

        node = None
        if tracked and mode.recording and op.rules and out.dtype.kind == "f":
            node = Node(op, sources, arrays, settings, out, names)
        if mode.observer is not None:
            mode.observer.forward(node or Node(op, [None] * len(arrays), arrays, settings, out))

        tensor = wrap(out, node)
        if op in VIEWS and inputs[0] is self:
            writes.mark_as_view(tensor, self, settings.get("key"))
        return tensor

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

    def detach(self) -> "Tensor":
        """The same values, cut off from the graph.

        >>> xg.tensor(1.0, requires_grad=True).detach()
        tensor(1.)
        """
        tensor = wrap(self.array)
        writes.mark_as_view(tensor, self)
        return tensor

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return the tensor.

        >>> xg.ones(1).requires_grad_()
        tensor([1.], requires_grad=True)
        """
        self.requires_grad = requires_grad
        return self

    @property
    def data(self) -> "Tensor":
        """This tensor as the graph does not see it. Writing to `.data` changes the tensor."""
        return Data(self)

    @data.setter
    def data(self, values: Any) -> None:
        array = as_array(values, self.dtype)
        if array.shape != self.shape:
            raise ValueError(f"values of shape {array.shape} do not fit a tensor of {self.shape}")
        self.array = array

    def clone(self) -> "Tensor":
        """A tensor with the same values and graph, that can be changed by itself.

        >>> xg.tensor([[1, 2]])[0].clone().zero_()
        tensor([0, 0])
        """
        return self.astype(self.dtype)

    copy = clone

    def _wrap(self, array: Array) -> "Tensor":
        return wrap(array)

    def __getstate__(self) -> tuple[Any, ...]:
        """A pickled or copied tensor is a leaf, without hooks."""
        return (
            self.array,
            self._requires_grad,
            self.name,
            None if self.grad is None else self.grad.array,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        wrap(state[0], None, self)
        _, self._requires_grad, self._name, self.grad = state


def wrap(array: Array, node: Any = None, blank: Any = None) -> Tensor:
    """A tensor around an array of our own making, which therefore needs no copy."""
    tensor = object.__new__(Tensor) if blank is None else blank
    tensor._array = np.asarray(array) if type(array) in _SCALARS else array
    tensor.node, tensor._requires_grad, tensor.hooks = node, node is not None, ()
    tensor._grad = tensor._name = tensor._view_of = None
    if mode.tracer is not None:
        mode.tracer.created(tensor)
    return tensor


class Data(Tensor):
    """What `.data` gives: a tensor outside the graph that shares another tensor's state."""

    __slots__ = ("owner",)

    def __init__(self, owner: Tensor) -> None:
        wrap(owner._array, None, self)  # for the shape and the dtype
        self.owner = owner

    @property
    def array(self) -> Array:
        return self.owner.array

    @array.setter
    def array(self, array: Array) -> None:
        self.owner.array = array

    def __reduce__(self) -> tuple[Any, ...]:
        return wrap, (self.array,)


from . import gradients  # noqa: E402  (That module builds on this one.)
