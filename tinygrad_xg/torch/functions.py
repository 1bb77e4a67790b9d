"""PyTorch's functions of tensors. Most are a method, called on their first argument."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import core, creation, functions
from ..core import Tensor, current_generator, pytorch_mode, wrap
from ..core.pytorch import default_float, with_dim
from . import methods  # noqa: F401
from .modules import module

_FROM_METHODS = """
    abs absolute acos acosh add addcdiv addcmul addmm all allclose amax amin any arccos arcsin
    arctan argmax argmin argsort argwhere asin asinh atan atan2 atanh baddbmm bernoulli bincount
    bitwise_and bitwise_not bitwise_or bitwise_xor bmm broadcast_to ceil chunk clamp clamp_max
    clamp_min clip clone cos cosh count_nonzero cumprod cumsum deg2rad det detach diag diagonal diff
    dist div divide dot eq equal erf exp exp2 expm1 flatten flip fliplr flipud floor floor_divide
    fmod frac gather ge greater greater_equal gt hypot index_add index_copy index_fill index_select
    inner inverse is_floating_point isclose isfinite isinf isnan kron le lerp less less_equal log
    log10 log1p log2 log_softmax logaddexp logdet logical_and logical_not logical_or logical_xor
    logsumexp lt masked_fill masked_select matmul max maximum mean median min minimum mm moveaxis
    movedim mul multinomial multiply mv nan_to_num narrow ne neg negative nonzero norm not_equal
    numel outer permute pow prod rad2deg ravel reciprocal relu remainder repeat_interleave reshape
    roll round rsqrt scatter scatter_add select sigmoid sign sin sinh softmax sort split sqrt square
    squeeze std sub subtract sum swapaxes t take take_along_dim tan tanh tensor_split tile topk
    trace transpose tril triu true_divide trunc unbind unflatten unique unsqueeze var
""".split()  # noqa: SIM905
#: These have their first arguments by position alone, but PyTorch lets them be named.
_OPERANDS = ("input", "other", "exponent", "mat2")


def _from_method(name: str) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            args += tuple(kwargs.pop(key) for key in _OPERANDS if key in kwargs)
            kwargs = with_dim(kwargs)
            if kwargs.pop("out", None) is not None:
                raise TypeError(f"torch.{name} has no out= here. Write out.copy_(the result).")
        kind = type(args[0]) if args and isinstance(args[0], Tensor) else Tensor
        return getattr(kind, name)(*args, **kwargs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`torch.{name}(x, ...)` is `x.{name}(...)`."
    return function


def _maker(name: str, make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A way to make a tensor, with the options that all of PyTorch's have."""

    def made(
        *args: Any,
        dtype: Any = None,
        device: Any = "cpu",
        requires_grad: bool = False,
        pin_memory: bool = False,
        **options: Any,
    ) -> Tensor:
        args += (options.pop("input"),) if "input" in options else ()
        tensor = make(*args, dtype=dtype and np.dtype(dtype), **options)
        tensor = tensor if device == "cpu" else tensor.to(device=device)
        return tensor.requires_grad_() if requires_grad else tensor

    made.__name__ = made.__qualname__ = name
    made.__doc__ = f"A new tensor, as PyTorch's `{name}` makes it."
    return made


def _filled(fill: Callable[..., Any]) -> Callable[..., Tensor]:
    def filled(*shape: Any, size: Any = None, dtype: Any = None) -> Tensor:
        lengths = size if size is not None else shape[0] if len(shape) == 1 else shape
        return wrap(fill(lengths, dtype or default_float()))

    return filled


def _drawn(draw: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *shape, size=(), **how: draw(*shape or size, **how)


def _full(size: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    return creation.full(size, _numbers([fill_value])[0], dtype)


def _randint(*limits: Any, low: Any = None, high: Any = None, size: Any = None, **how: Any) -> Any:
    *given, size = [*limits, *(x for x in (low, high, size) if x is not None)]
    low, high = _numbers([0, *given][-2:])
    how["dtype"] = how["dtype"] or np.int64
    return creation.randint(low, high, tuple(size), **how)


def _normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, dtype: Any = None, **how: Any
) -> Any:
    mean, std = (x.detach() if isinstance(x, Tensor) else x for x in (mean, std))
    shape = np.broadcast_shapes(np.shape(mean), np.shape(std)) if size is None else size
    dtype = dtype or next((x.dtype for x in (mean, std) if isinstance(x, Tensor)), None)
    return mean + std * creation.randn(tuple(shape), dtype=dtype, **how)


def _arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None) -> Tensor:
    limits = (0, start, step) if end is None else (start, end, step)
    return creation.arange(*_numbers(limits, dtype), dtype=dtype)


def _linspace(start: Any, end: Any, steps: int, dtype: Any = None) -> Tensor:
    start, end = _numbers([start, end], dtype)
    return creation.linspace(start, end, steps, dtype)


def _logspace(start: Any, end: Any, steps: int, base: float = 10, dtype: Any = None) -> Tensor:
    start, end = _numbers([start, end], dtype)
    return Tensor(np.logspace(start, end, steps, base=base), dtype or default_float())


def _numbers(limits: Sequence[Any], dtype: Any = None) -> list[Any]:
    numbers = [x.item() if isinstance(x, Tensor) else x for x in limits]
    if dtype is not None and dtype.kind != "f" and any(x % 1 for x in numbers):
        raise ValueError(f"a range of {dtype} needs whole numbers, not {numbers}. Round them.")
    return numbers


_MAKERS: dict[str, Any] = {
    **{name: getattr(creation, name) for name in creation.__all__ if name not in _FROM_METHODS},
    "zeros": _filled(np.zeros), "empty": _filled(np.zeros), "ones": _filled(np.ones),
    "rand": _drawn(creation.rand), "randn": _drawn(creation.randn),
    "full": _full, "empty_like": creation.zeros_like, "randint": _randint, "normal": _normal,
    "arange": _arange, "linspace": _linspace, "logspace": _logspace,
    "randperm": lambda n, dtype, generator=None: creation.randperm(n, generator).to(dtype),
}  # fmt: skip


def stack(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    """Join tensors of one shape along a new axis."""
    return functions.stack(tensors, dim if axis is None else axis)


def cat(tensors: Sequence[Tensor], dim: int = 0, *, axis: int | None = None) -> Tensor:
    """Join tensors along an axis. An empty vector is passed over, so a loop can start from one.

    >>> torch.cat([torch.tensor([]), torch.ones(2, 3)]).shape
    (2, 3)
    """
    parts = [x for x in tensors if x.shape != (0,)] or tensors
    return functions.concatenate(parts, dim if axis is None else axis)


def where(condition: Any, input: Any = None, other: Any = None) -> Any:
    """`input` where the condition holds and `other` elsewhere, or just the indices where it holds.

    >>> torch.where(torch.tensor([False, True]))
    (tensor([1]),)
    """
    if input is None:
        return condition.nonzero(as_tuple=True)
    return functions.where(condition, input, other)


def meshgrid(*tensors: Any, indexing: str = "ij") -> tuple[Tensor, ...]:
    """Each vector, spread over the grid of them all."""
    vectors = tensors[0] if isinstance(tensors[0], list | tuple) else tensors
    return functions.meshgrid(*vectors, indexing=indexing)


def einsum(equation: str, *operands: Any) -> Tensor:
    """A sum of products, in Einstein's notation."""
    return functions.einsum(equation, *(operands[0] if type(operands[0]) is list else operands))


def cdist(x1: Any, x2: Any, p: float = 2.0, compute_mode: str = "") -> Tensor:
    """The distance from each row of `x1` to each row of `x2`."""
    return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, dim=-1)


def is_tensor(obj: Any) -> bool:
    """Whether this is a tensor."""
    return isinstance(obj, Tensor)


def manual_seed(seed: int) -> core.Generator:
    """Make all that follows repeatable. The numbers are not those of PyTorch."""
    return current_generator().manual_seed(int(seed))


class Generator(core.Generator):
    """A source of random numbers. Its argument is a device, and `manual_seed` seeds it."""

    def __init__(self, device: Any = "cpu") -> None:
        Tensor(0.0, device=device)  # Refuses a device that tensors cannot live on.
        super().__init__(0)  # As in PyTorch, it starts from a fixed seed.


def get_rng_state() -> Tensor:
    """The state from which `set_rng_state` repeats the draws that follow."""
    return cat(list(current_generator().state_dict().values()))


def set_rng_state(state: Any) -> None:
    """Go back to a state that `get_rng_state` gave."""
    source = current_generator()
    source.load_state_dict(dict(zip(source.state_dict(), state.split(1), strict=True)))


def get_default_dtype() -> Any:
    """The dtype that Python's floats get."""
    return np.dtype(default_float())


def set_default_dtype(dtype: Any) -> None:
    """Choose the dtype that Python's floats and new layers get."""
    pytorch_mode(True, dtype)


concat = concatenate = cat
vstack, hstack = functions.vstack, functions.hstack
column_stack, tensordot = functions.column_stack, functions.tensordot
broadcast_tensors = functions.broadcast_arrays
linalg = module("linalg", functions.linalg, matmul=functions.matmul)

#: The functions that are made from a table. Several have the names of Python's own.
GENERATED = {name: _from_method(name) for name in _FROM_METHODS}
GENERATED |= {name: _maker(name, make) for name, make in _MAKERS.items()}
__all__ = [
    "Generator",
    "broadcast_tensors",
    "cat",
    "cdist",
    "column_stack",
    "concat",
    "concatenate",
    "einsum",
    "get_default_dtype",
    "get_rng_state",
    "hstack",
    "is_tensor",
    "linalg",
    "manual_seed",
    "meshgrid",
    "set_default_dtype",
    "set_rng_state",
    "stack",
    "tensordot",
    "vstack",
    "where",
]  # fmt: skip
