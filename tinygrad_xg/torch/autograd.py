"""`torch.autograd`: its `Function` is an `xg.Op` that is written on tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import Tensor, gradients, mode, no_grad, using, wrap
from ..ops import Array, Op
from ..transforms import hessian, hvp, jacobian, jvp
from .modules import lacking, module
from .types import TensorType
lazy from .. import checking

__getattr__ = lacking(__name__)


class Context:
    """The `ctx` in which a Function's `forward` leaves what its `backward` needs."""

    def __init__(self, args: Sequence[Any]) -> None:
        self.needs_input_grad = tuple(isinstance(x, Tensor) and x.requires_grad for x in args)
        self.saved_tensors: tuple[Any, ...] = ()
        self._constant: Sequence[Tensor] = ()

    def save_for_backward(self, *tensors: Any) -> None:
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        self._constant = outputs


class Function:
    """The base of an op with static `forward` and `backward` methods. Call its `apply`.

    >>> class Cube(torch.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x**3
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         return grad * 3 * ctx.saved_tensors[0] ** 2
    >>> x = torch.tensor(2.0, requires_grad=True)
    >>> torch.autograd.grad(Cube.apply(x), x)[0].item()
    12.0
    """

    def __new__(cls, *args: Any) -> Any:
        """Given arguments, the class is called as a function, which is how `gradcheck` takes it."""
        return cls.apply(*args) if args else super().__new__(cls)

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Run `forward`, and join its results to the graph."""
        ctx, result = _forward(cls, args)
        if not (mode.recording and any(ctx.needs_input_grad)):
            return result
        call = _Call(cls, args, ctx, result)
        return tuple(call.joined) if isinstance(result, tuple) else call.joined[0]


def _forward(function: Any, args: Sequence[Any]) -> tuple[Context, Any]:
    ctx = Context(args)
    with using(recording=False, numpy_only=False):
        if not hasattr(function, "setup_context"):
            return ctx, function.forward(ctx, *args)
        result = function.forward(*args)
        function.setup_context(ctx, tuple(args), result)
        return ctx, result


def _several(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


class _Call:
    """One call of a Function, as an op for each of its outputs."""

    def __init__(self, function: Any, args: Sequence[Any], ctx: Context, result: Any) -> None:
        self.function, self.ctx, self.outputs = function, ctx, _several(result)
        self.places = [i for i, x in enumerate(args) if isinstance(x, Tensor)]
        self.args = [_as_it_is(x) for x in args]
        self.latest: Any = None  # what `backward` was last asked, and its answer
        self.joined = [self._join(k, y, args) for k, y in enumerate(self.outputs)]
        # Saved tensors keep today's values, and their places in the graph for second derivatives.
        final = dict(zip(map(id, self.outputs), self.joined, strict=True))
        final |= {id(x): x for x in args}
        ctx.saved_tensors = tuple(_as_it_is(final.get(id(x), x)) for x in ctx.saved_tensors)

    def _join(self, k: int, output: Any, args: Sequence[Any]) -> Any:
        if not isinstance(output, Tensor) or any(output is x for x in self.ctx._constant):
            return output
        known = [output]  # `forward` has run. Only a check, with other inputs, runs it again.

        def forward(*arrays: Array) -> Array:
            return (known.pop() if known else _several(self._again(arrays)[1])[k]).array

        def rule(i: int, grad: Array, out: Array, *arrays: Array) -> Array:
            if type(grad) is not np.ndarray:
                found = self._backward(self.ctx, k, grad)
            elif self.latest and _same(self.latest[0], (k, grad, *arrays)):
                found = self.latest[1]  # Each input has a rule, but `backward` answers for all.
            else:
                first = _same([self.args[i].array for i in self.places], arrays)
                found = self._backward(self.ctx if first else self._again(arrays)[0], k, grad)
                self.latest = (k, grad, *arrays), found
            own = found[self.places[i]]
            return own if own is None or isinstance(grad, Tensor) else own.array

        return Op(self.function.__name__, forward, rule)(*[args[i] for i in self.places])

    def _again(self, arrays: Sequence[Array]) -> tuple[Context, Any]:
        args = self.args.copy()
        for i, array in zip(self.places, arrays, strict=True):
            args[i] = wrap(array, args[i].source)
        return _forward(self.function, args)

    def _backward(self, ctx: Context, k: int, grad: Array) -> tuple[Any, ...]:
        recorded = isinstance(grad, Tensor)
        grads = [y.new_zeros(y.shape) if isinstance(y, Tensor) else None for y in self.outputs]
        grads[k] = grad if recorded else wrap(grad.copy())
        with using(recording=recorded, numpy_only=False):
            found = _several(self.function.backward(ctx, *grads))
        if len(found) < len(self.args):
            raise RuntimeError(
                f"{self.function.__name__}.backward returned {len(found)} gradients for "
                f"{len(self.args)} arguments. Return one for each, or None."
            )
        return found


def _same(these: Sequence[Array], those: Sequence[Array]) -> bool:
    pairs = zip(map(np.asarray, these), map(np.asarray, those), strict=True)
    return all(a.dtype == b.dtype and np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def _as_it_is(x: Any) -> Any:
    return wrap(mode.interpreter.peek(x), x.source) if isinstance(x, Tensor) else x


class _VariableType(TensorType):
    def __call__(cls, data: Tensor, requires_grad: bool = False) -> Tensor:  # type: ignore[override]
        return data.detach().requires_grad_(requires_grad)


class Variable(metaclass=_VariableType):
    """The wrapper that older programs put around tensors. It gives a new leaf.

    >>> torch.autograd.Variable(torch.ones(1), requires_grad=True).requires_grad
    True
    """


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,  # PyTorch ignores it too.
    allow_unused: bool | None = None,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """`xg.grad`, with PyTorch's further arguments."""
    inputs = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    unused = bool(allow_unused or materialize_grads)
    found = gradients.grad(outputs, inputs, grad_outputs, retain_graph, create_graph, unused)
    return tuple(
        x.new_zeros(x.shape) if g is None and materialize_grads else g
        for g, x in zip(found, inputs, strict=True)
    )


def backward(tensors: Any, grad_tensors: Any = None, **options: Any) -> None:
    """One backward pass from several tensors."""
    if isinstance(tensors, Tensor):
        return tensors.backward(grad_tensors, **options)
    pairs = zip(tensors, grad_tensors or [None] * len(tensors), strict=True)
    total: Any = sum(y.reshape(()) if g is None else (y * g.detach()).sum() for y, g in pairs)
    return total.backward(**options)


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    order: int = 1,
) -> bool:
    """`xg.gradcheck`, which works out its own steps and rounding error for `eps` and `atol`."""
    inputs = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    options: Any = {"rtol": rtol, "order": order, "raise_exception": raise_exception}
    return bool(checking.gradcheck(func, inputs, gradient=False, **options))


def gradgradcheck(func: Callable[..., Any], inputs: Any, **options: Any) -> bool:
    """`gradcheck` of the second derivatives too."""
    return gradcheck(func, inputs, order=2, **options)


class set_grad_enabled:
    """Record the graph or not, from now on, or for a `with` block."""

    def __init__(self, enabled: bool) -> None:
        self.before, mode.recording = mode.recording, bool(enabled)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        mode.recording = self.before

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        enabled, mode.recording = mode.recording, self.before
        return using(recording=enabled)(function)


def is_grad_enabled() -> bool:
    """Whether the graph is being recorded."""
    return mode.recording


def inference_mode(mode: Any = True) -> Any:
    """`no_grad`."""
    return no_grad(mode) if callable(mode) else using(recording=not mode)


def detect_anomaly() -> Any:
    """`xg.detect_anomaly`."""
    return checking.detect_anomaly()


class set_detect_anomaly:
    """`xg.detect_anomaly`, from now on, or for a `with` block."""

    watching: Any = None

    def __init__(self, on: bool) -> None:
        self.before = self.watching is not None
        if on and not self.before:
            set_detect_anomaly.watching = detect_anomaly()
            self.watching.__enter__()
        elif self.before and not on:
            self.watching.__exit__(None, None, None)
            set_detect_anomaly.watching = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_detect_anomaly(self.before)


functional = module("autograd.functional", jacobian=jacobian, hessian=hessian, jvp=jvp, hvp=hvp)
