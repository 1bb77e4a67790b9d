"""PyTorch's functions of tensors. Most are a method, called on their first argument."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import creation, functions
from ..core import Generator, Tensor, current_generator, pytorch_mode
from ..core.pytorch import default_float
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
            if kwargs.pop("out", None) is not None:
                raise TypeError(f"torch.{name} has no out= here. Write out.copy_(the result).")
        kind = type(args[0]) if args and isinstance(args[0], Tensor) else Tensor
        return getattr(kind, name)(*args, **kwargs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`torch.{name}(x, ...)` is `x.{name}(...)`."
    return function


def _maker(make: Callable[..., Tensor], **spelling: str) -> Callable[..., Tensor]:
    """One of our ways to make a tensor, with PyTorch's names for the arguments."""

    def made(
        *args: Any,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
        **options: Any,
    ) -> Tensor:
        named = [options.pop(name) for name in _BY_POSITION.get(make, ()) if name in options]
        options = {spelling.get(name, name): value for name, value in options.items()}
        if dtype is None or make is creation.randperm:
            tensor = make(*args, *named, **options)
        else:
            tensor = make(*args, *named, dtype=np.dtype(dtype), **options)
        tensor = tensor.to(dtype=dtype, device=device) if dtype or device else tensor
        return tensor.requires_grad_() if requires_grad else tensor

    made.__name__ = made.__qualname__ = make.__name__
    made.__doc__ = make.__doc__
    return made


def _randint(*limits: Any, low: Any = None, high: Any = None, size: Any = None, **how: Any) -> Any:
    *limits, size = [*limits, *(x for x in (low, high, size) if x is not None)]  # type: ignore[assignment]
    return creation.randint(*(0, *limits)[-2:], tuple(size), **how)


def _arange(*limits: Any, start: Any = None, end: Any = None, step: Any = None, **how: Any) -> Any:
    given = [*limits, *(x for x in (start, end) if x is not None)]
    given = given if step is None else [*(0, *given)[-2:], step]
    return creation.arange(*[x.item() if isinstance(x, Tensor) else x for x in given], **how)


def _normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, **how: Any) -> Any:
    mean, std = (x.detach() if isinstance(x, Tensor) else x for x in (mean, std))
    shape = np.broadcast_shapes(np.shape(mean), np.shape(std)) if size is None else size
    how.setdefault("dtype", next((x.dtype for x in (mean, std) if isinstance(x, Tensor)), None))
    return mean + std * creation.randn(tuple(shape), **how)


def _logspace(start: float, end: float, steps: int, base: float = 10, dtype: Any = None) -> Any:
    return Tensor(np.logspace(start, end, steps, base=base), dtype or default_float())


_BY_POSITION: dict[Any, tuple[str, ...]] = dict.fromkeys(
    [creation.zeros, creation.ones, creation.rand, creation.randn], ("size",)
)
_MAKERS = {
    **{
        name: _maker(getattr(creation, name), input="x", size="shape", end="stop", steps="num")
        for name in creation.__all__
        if name not in _FROM_METHODS
    },
    "empty_like": _maker(creation.zeros_like),
    "arange": _maker(_arange),
    "logspace": _maker(_logspace),
    "normal": _maker(_normal),
    "randint": _maker(_randint),
}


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


def cdist(x1: Any, x2: Any, p: float = 2.0) -> Tensor:
    """The distance from each row of `x1` to each row of `x2`."""
    return (x1.unsqueeze(-2) - x2.unsqueeze(-3)).norm(p, dim=-1)


def is_tensor(obj: Any) -> bool:
    """Whether this is a tensor."""
    return isinstance(obj, Tensor)


def manual_seed(seed: int) -> Generator:
    """Make all that follows repeatable. The numbers are not those of PyTorch."""
    return current_generator().manual_seed(int(seed))


def get_default_dtype() -> Any:
    """The dtype that Python's floats get."""
    return np.dtype(default_float())


def set_default_dtype(dtype: Any) -> None:
    """Choose the dtype that Python's floats and new layers get."""
    pytorch_mode(True, dtype)


concat = concatenate = cat
stack, vstack, hstack = functions.stack, functions.vstack, functions.hstack
column_stack, tensordot = functions.column_stack, functions.tensordot
broadcast_tensors = functions.broadcast_arrays
linalg = module("linalg", functions.linalg, matmul=functions.matmul)

#: The functions that are made from a table. Several have the names of Python's own.
GENERATED = {name: _from_method(name) for name in _FROM_METHODS} | _MAKERS
__all__ = [
    "broadcast_tensors", "cat", "cdist", "column_stack", "concat", "concatenate", "einsum",
    "get_default_dtype", "hstack", "is_tensor", "linalg", "manual_seed", "meshgrid",
    "set_default_dtype", "stack", "tensordot", "vstack",
    "where",
]  # fmt: skip
