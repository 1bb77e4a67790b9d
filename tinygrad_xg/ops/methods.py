"""The methods of a tracer: NumPy's, and those of PyTorch's that do not clash."""

import builtins
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import activations, arithmetic, discrete, elementary, products, special, trigonometry
from . import numpy_api as api
from .descriptions import DOCSTRINGS
from .numpy_api import clashes
from .numpy_api.registry import as_ints
from .op import Array, Op


def method(op: Op) -> Callable[..., Any]:
    """An op as a method, whose first input is `self`."""

    def apply(self: Array, *others: Array) -> Array:
        return op(self, *others)

    apply.__name__ = apply.__qualname__ = op.name
    apply.__doc__ = DOCSTRINGS.get(op.name)
    return apply


def _cast(name: str, dtype: Any) -> Callable[..., Any]:
    def cast(self: Array) -> Array:
        return self.to(dtype)

    cast.__name__ = cast.__qualname__ = name
    cast.__doc__ = f"""PyTorch's spelling of `astype(np.{np.dtype(dtype)})`.

    >>> xg.ones(2).{name}().dtype
    {np.dtype(dtype)!r}
    """
    return cast


def _in_place(name: str, arguments: str, result: str) -> Callable[..., Any]:
    def change(self: Array, *args: Any, **kwargs: Any) -> Array:
        return self._rewrite(lambda old: getattr(old, name)(*args, **kwargs))

    change.__name__ = change.__qualname__ = name + "_"
    change.__doc__ = f"""PyTorch's spelling of `t[...] = t.{name}(...)`.

    >>> xg.tensor([2.0, 4.0]).{name}_({arguments})
    tensor({result})
    """
    return change


class Size(int):
    """The number of entries, as in NumPy. Called, it gives PyTorch's `size()` or `size(dim)`."""

    shape: tuple[int, ...]

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]


class NumpyMethods:
    """What a NumPy array has."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def shape(self) -> tuple[int, ...]: ...
        @property
        def dtype(self) -> np.dtype[Any]: ...

    @property
    def ndim(self) -> int:
        """The number of axes.

        >>> xg.zeros(2, 3).ndim
        2
        """
        return len(self.shape)

    @property
    def size(self) -> Size:
        """The number of entries. PyTorch's `size()` and `size(dim)` work too.

        >>> t = xg.zeros(2, 3)
        >>> t.size, t.size(), t.size(1)
        (6, (2, 3), 3)
        """
        size = Size(math.prod(self.shape))
        size.shape = self.shape
        return size

    @property
    def device(self) -> str:
        """Where the entries are kept.

        >>> xg.zeros(1).device
        'cpu'
        """
        return "cpu"

    @property
    def T(self) -> Self:
        """The axes in reverse order.

        >>> xg.zeros(2, 3).T.shape
        (3, 2)
        """
        return api.permute(self)

    @property
    def mT(self) -> Self:
        """Each matrix of a batch transposed.

        >>> xg.zeros(5, 2, 3).mT.shape
        (5, 3, 2)
        """
        return api.swapaxes(self, -1, -2)

    def repeat(self, repeats: Any, *more: Any, axis: Any = ...) -> Self:
        """NumPy's `repeat`. PyTorch's is `tile`, so `axis` must be named to show which is meant.

        >>> xg.tensor([1, 2]).repeat(2, axis=0)
        tensor([1, 1, 2, 2])
        """
        if more or axis is ...:
            raise TypeError(
                "repeat() copies each entry in NumPy, but the whole tensor in PyTorch. Write "
                ".repeat(n, axis=...) for the first, or .tile(...) for the second."
            )
        return api.repeat(self, repeats, axis)

    def sort(self, *args: Any, **kwargs: Any) -> Any:
        """PyTorch's pair of values and indices, if `dim` or `descending` shows that it is meant.

        >>> xg.tensor([3, 1]).sort(dim=0).indices
        tensor([1, 0])
        """
        if kwargs.keys().isdisjoint(["dim", "descending"]):
            raise TypeError(
                "sort() works in place in NumPy, and returns a pair in PyTorch. "
                "Write xg.sort(t) for the values, or t.sort(dim=-1) for the pair."
            )
        return clashes.sort(self, *args, **kwargs)

    sum, mean, prod, cumsum, cumprod = api.sum, api.mean, api.prod, api.cumsum, api.cumprod
    max, min, argmax, argmin, argsort = api.max, api.min, api.argmax, api.argmin, api.argsort
    var, std, any, all = api.var, api.std, api.any, api.all
    astype, clip, round, dot = api.astype, api.clip, api.round, api.dot
    reshape, squeeze, swapaxes, transpose = api.reshape, api.squeeze, api.swapaxes, api.transpose
    take, diagonal, trace = api.take, api.diagonal, api.trace
    flatten = ravel = api.flatten


class Methods(NumpyMethods):
    """And what a PyTorch tensor has."""

    __slots__ = ()

    def dim(self) -> builtins.int:
        """PyTorch's spelling of `ndim`.

        >>> xg.zeros(2, 3).dim()
        2
        """
        return self.ndim

    def numel(self) -> builtins.int:
        """PyTorch's spelling of `size`.

        >>> xg.zeros(2, 3).numel()
        6
        """
        return math.prod(self.shape)

    def t(self) -> Self:
        """PyTorch's spelling of `T`, for at most two axes.

        >>> xg.zeros(2, 3).t().shape
        (3, 2)
        """
        if self.ndim > 2:
            raise ValueError(f"t() is for a matrix, not shape {self.shape}. Use .mT or .permute().")
        return self.T

    def to(self, target: Any = None, dtype: Any = None, *, device: Any = None) -> Self:
        """This tensor in a dtype, or in that of another tensor. The only device is "cpu".

        >>> xg.ones(1).to("cpu").to(xg.float32)
        tensor([1.], dtype=float32)
        """
        if isinstance(target, str) and target.startswith(("cpu", "cuda", "mps")):
            device = target
        elif target is not None:
            dtype = target.dtype if isinstance(target, Methods | np.ndarray) else target
        if device not in (None, "cpu"):
            raise ValueError(f"tensors live on the 'cpu', not on {device!r}")
        return self if dtype is None or self.dtype == dtype else api.astype(self, dtype)

    def contiguous(self) -> Self:
        """The tensor itself: no op minds the layout, and `cpu()` has nothing to move either.

        >>> xg.zeros(2, 3).T.contiguous().view(-1).shape
        (6,)
        """
        return self

    def expand(self, *shape: Any) -> Self:
        """PyTorch's spelling of `broadcast_to`, where -1 keeps a length.

        >>> xg.zeros(1, 3).expand(2, -1).shape
        (2, 3)
        """
        shape = tuple(np.ravel(shape))
        lengths = [self.shape[i] if n == -1 else n for i, n in enumerate(shape, -len(shape))]
        return api.broadcast_to(self, lengths)

    def expand_as(self, other: Array) -> Self:
        """Broadcast to the shape of another tensor.

        >>> xg.zeros(3).expand_as(xg.ones(2, 3)).shape
        (2, 3)
        """
        return api.broadcast_to(self, other.shape)

    def view_as(self, other: Array) -> Self:
        """Reshape to the shape of another tensor.

        >>> xg.zeros(6).view_as(xg.ones(2, 3)).shape
        (2, 3)
        """
        return api.reshape(self, other.shape)

    def masked_fill(self, mask: Array, value: Array) -> Self:
        """PyTorch's spelling of `where(mask, value, self)`, which keeps the dtype.

        >>> xg.tensor([1, 2]).masked_fill([True, False], 0)
        tensor([0, 2])
        """
        return api.where(mask, value, self).to(self.dtype)

    def add(self, other: Array, *, alpha: Array = None) -> Self:
        """PyTorch's spelling of `self + alpha * other`.

        >>> xg.tensor([1, 2]).add(1, alpha=10)
        tensor([11, 12])
        """
        return arithmetic.add(self, other if alpha is None else alpha * other)

    def sub(self, other: Array, *, alpha: Array = None) -> Self:
        """PyTorch's spelling of `self - alpha * other`.

        >>> xg.tensor([3, 4]).sub(1, alpha=2)
        tensor([1, 2])
        """
        return arithmetic.subtract(self, other if alpha is None else alpha * other)

    def clamp_min(self, min: Array) -> Self:
        """PyTorch's spelling of `clip(min=...)`.

        >>> xg.tensor([-1, 2]).clamp_min(0)
        tensor([0, 2])
        """
        return api.clip(self, min=min)

    def clamp_max(self, max: Array) -> Self:
        """PyTorch's spelling of `clip(max=...)`.

        >>> xg.tensor([-1, 2]).clamp_max(0)
        tensor([-1,  0])
        """
        return api.clip(self, max=max)

    def new_zeros(self: Array, *shape: Any, dtype: Any = None, device: Any = None) -> Array:
        """Zeros in this tensor's dtype.

        >>> xg.tensor([1]).new_zeros(2)
        tensor([0, 0])
        """
        zeros = np.zeros(as_ints(shape[0] if len(shape) == 1 else shape), dtype or self.dtype)
        return self._wrap(zeros).to(device=device)

    def new_ones(self, *shape: Any, **options: Any) -> Self:
        """Ones in this tensor's dtype.

        >>> xg.tensor([1]).new_ones(2)
        tensor([1, 1])
        """
        return self.new_zeros(*shape, **options) + True

    def fill_(self: Array, value: Array) -> Array:
        """PyTorch's spelling of `t[...] = value`.

        >>> xg.zeros(2).fill_(3)
        tensor([3., 3.])
        """
        self[...] = value
        return self

    cpu, type_as, reshape_as = contiguous, to, view_as
    view, permute, unsqueeze, movedim = api.reshape, api.permute, api.expand_dims, api.moveaxis
    flip, roll, tile, repeat_interleave = api.flip, api.roll, api.tile, api.repeat_interleave
    split, chunk, unbind, narrow = api.split_by_size, api.chunk, api.unstack, api.narrow
    gather, scatter, scatter_add = api.gather, api.scatter, api.scatter_add
    index_select, unflatten, broadcast_to = api.index_select, api.unflatten, api.broadcast_to
    tril, triu, diag, topk, diff = api.tril, api.triu, api.diag, api.topk, api.diff
    softmax, log_softmax, logsumexp = api.softmax, api.log_softmax, api.logsumexp
    amax, amin, norm, clamp, nan_to_num = api.amax, api.amin, api.norm, api.clip, api.nan_to_num
    mm, bmm, outer, matmul = api.mm, api.bmm, api.outer, method(products.matmul)
    inverse, det, logdet = api.linalg.inv, api.linalg.det, api.logdet
    rsqrt, reciprocal = api.rsqrt, api.reciprocal

    mul, div = method(arithmetic.multiply), method(arithmetic.divide)
    neg, abs = method(arithmetic.negative), method(arithmetic.absolute)
    pow, square = method(arithmetic.power), method(arithmetic.square)
    maximum, minimum = method(arithmetic.maximum), method(arithmetic.minimum)
    eq, ne = method(discrete.equal), method(discrete.not_equal)
    lt, le = method(discrete.less), method(discrete.less_equal)
    gt, ge = method(discrete.greater), method(discrete.greater_equal)
    isnan, isinf, isfinite = map(method, (discrete.isnan, discrete.isinf, discrete.isfinite))
    sign, floor, ceil = map(method, (discrete.sign, discrete.floor, discrete.ceil))
    exp, expm1, sqrt = map(method, (elementary.exp, elementary.expm1, elementary.sqrt))
    log, log1p = method(elementary.log), method(elementary.log1p)
    log2, log10 = method(elementary.log2), method(elementary.log10)
    sin, cos, tan = map(method, (elementary.sin, elementary.cos, trigonometry.tan))
    asin, acos, atan = map(method, (trigonometry.arcsin, trigonometry.arccos, trigonometry.arctan))
    sinh, cosh, tanh = map(method, (trigonometry.sinh, trigonometry.cosh, activations.tanh))
    sigmoid, relu = method(activations.sigmoid), method(activations.relu)
    softplus, erf = method(activations.softplus), method(special.erf)

    add_, sub_ = _in_place("add", "1", "[3., 5.]"), _in_place("sub", "1", "[1., 3.]")
    mul_, div_ = _in_place("mul", "2", "[4., 8.]"), _in_place("div", "2", "[1., 2.]")
    clamp_ = _in_place("clamp", "0, 3", "[2., 3.]")
    masked_fill_ = _in_place("masked_fill", "[True, False], 0", "[0., 4.]")
    scatter_ = _in_place("scatter", "0, [1], 9", "[2., 9.]")

    float, double = _cast("float", np.float32), _cast("double", np.float64)
    int, long, bool = _cast("int", np.int32), _cast("long", np.int64), _cast("bool", np.bool_)
