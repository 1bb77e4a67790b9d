"""Sums, means, extremes and their like."""

import builtins
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import activations, elementary, reductions, sequences, shapes
from ..op import Array
from ..reductions import Axis
from .registry import accepts_dim, as_axis, implements, or_pytorchs


def _in(dtype: Any, a: Array) -> Array:
    """`a` in the dtype that the caller asked for, if any."""
    return a if dtype is None or a.dtype == dtype else a.astype(dtype)


@implements(np.sum)
@accepts_dim
def sum(a: Array, axis: Axis = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """The sum along some axes, or of everything.

    >>> xg.tensor([[1, 2], [3, 4]]).sum(axis=0)
    tensor([4, 6])
    """
    return _in(dtype, reductions.sum(_in(dtype, a), axis=as_axis(axis), keepdims=keepdims))


@implements(np.mean)
@accepts_dim
def mean(a: Array, axis: Axis = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """The mean along some axes, or of everything.

    >>> xg.tensor([1.0, 2.0]).mean()
    tensor(1.5)
    """
    return _in(dtype, reductions.mean(_in(dtype, a), axis=as_axis(axis), keepdims=keepdims))


@implements(np.prod)
@accepts_dim
def prod(a: Array, axis: Axis = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """The product along some axes, or of everything.

    >>> xg.tensor([2, 3]).prod()
    tensor(6)
    """
    return _in(dtype, reductions.prod(_in(dtype, a), axis=as_axis(axis), keepdims=keepdims))


@implements(np.max, np.amax)
@or_pytorchs
def max(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """The largest entries. Those that tie share the gradient.

    >>> xg.tensor([[1, 5], [3, 4]]).max(axis=1)
    tensor([5, 4])
    """
    return reductions.max(a, axis=_not_a_pair(axis, "maximum"), keepdims=keepdims)


@implements(np.min, np.amin)
@or_pytorchs
def min(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """The smallest entries. Those that tie share the gradient.

    >>> xg.tensor([[1, 5], [3, 4]]).min(axis=1)
    tensor([1, 3])
    """
    return reductions.min(a, axis=_not_a_pair(axis, "minimum"), keepdims=keepdims)


@accepts_dim
def amax(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """`max`, under the name by which PyTorch means the same, so `dim` works.

    >>> xg.tensor([[1, 5], [3, 4]]).amax(dim=0)
    tensor([3, 5])
    """
    return max(a, axis, keepdims=keepdims)


@accepts_dim
def amin(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """`min`, under the name by which PyTorch means the same, so `dim` works.

    >>> xg.tensor([[1, 5], [3, 4]]).amin(dim=0)
    tensor([1, 4])
    """
    return min(a, axis, keepdims=keepdims)


def _not_a_pair(axis: Axis, name: str) -> Axis:
    if hasattr(axis, "shape") and not isinstance(axis, np.integer):
        raise TypeError(f"the second argument is an axis. To compare two tensors, use xg.{name}.")
    return as_axis(axis)


@implements(np.argmax)
@accepts_dim
def argmax(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first largest entry.

    >>> xg.tensor([1, 5, 5]).argmax()
    tensor(1)
    """
    return reductions.argmax(a, axis=axis, keepdims=keepdims)


@implements(np.argmin)
@accepts_dim
def argmin(a: Array, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first smallest entry.

    >>> xg.tensor([1, 5, 1]).argmin()
    tensor(0)
    """
    return reductions.argmin(a, axis=axis, keepdims=keepdims)


@implements(np.any)
@accepts_dim
def any(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """Whether some entry is true.

    >>> xg.tensor([0, 2]).any()
    tensor(True)
    """
    return sum(a != 0, axis, keepdims=keepdims) > 0


@implements(np.all)
@accepts_dim
def all(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    """Whether every entry is true.

    >>> xg.tensor([0, 2]).all()
    tensor(False)
    """
    return sum(a == 0, axis, keepdims=keepdims) == 0


@implements(np.var)
@or_pytorchs
def var(a: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    """The variance, dividing by `n - ddof`.

    >>> xg.tensor([1.0, 3.0]).var()
    tensor(1.)
    """
    squares = np.square(a - mean(a, axis, keepdims=True))
    freedom = reductions.count(a, as_axis(axis)) - ddof
    return sum(squares, axis, keepdims=keepdims) / builtins.max(freedom, 0)


@implements(np.std)
@or_pytorchs
def std(a: Array, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    """The standard deviation. Its gradient is 0 where all the entries are equal.

    >>> xg.tensor([1.0, 5.0]).std()
    tensor(2.)
    """
    return elementary.root(var(a, axis, ddof=ddof, keepdims=keepdims))


@accepts_dim
def softmax(a: Array, axis: Axis = -1, dtype: Any = None) -> Array:
    """Turn scores into probabilities along an axis.

    >>> xg.tensor([1000.0, 1000.0]).softmax()
    tensor([0.5, 0.5])
    """
    return activations.softmax(_in(dtype, a), axis=as_axis(axis))


@accepts_dim
def log_softmax(a: Array, axis: Axis = -1, dtype: Any = None) -> Array:
    """The logarithm of `softmax`, which stays exact where that would round to 0.

    >>> xg.tensor([0.0, -1000.0]).log_softmax()
    tensor([    0., -1000.])
    """
    return activations.log_softmax(_in(dtype, a), axis=as_axis(axis))


@accepts_dim
def logsumexp(a: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    """`log(sum(exp(a)))`, without overflow.

    >>> xg.tensor([1000.0, 0.0]).logsumexp()
    tensor(1000.)
    """
    return activations.logsumexp(a, axis=as_axis(axis), keepdims=keepdims)


@implements(np.average)
def average(a: Array, axis: Axis = None, weights: Array = None, *, keepdims: bool = False) -> Array:
    """The weighted mean. `weights` has the shape of `a`, or is a vector that lies along `axis`.

    >>> xg.average(xg.tensor([1.0, 5.0]), weights=[3, 1])
    tensor(2.)
    """
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    if np.shape(weights) != np.shape(a):
        if not isinstance(axis, int) or np.shape(weights) != (np.shape(a)[axis],):
            raise ValueError(f"weights of shape {np.shape(weights)} do not fit {np.shape(a)}")
        weights = np.reshape(weights, (-1,) + (1,) * (~axis % np.ndim(a)))
    total = sum(np.broadcast_to(weights, np.shape(a)), axis, keepdims=keepdims)
    return sum(np.multiply(a, weights), axis, keepdims=keepdims) / total


@implements(np.cumsum)
@accepts_dim
def cumsum(a: Array, axis: int | None = None, dtype: Any = None) -> Array:
    """The running total along an axis, or of the flattened array.

    >>> xg.tensor([1, 2, 3]).cumsum(0)
    tensor([1, 3, 6])
    """
    if axis is None or a.ndim == 0:
        a, axis = np.ravel(a), axis or 0
    return _in(dtype, sequences.cumsum(_in(dtype, a), axis=normalize_axis_index(axis, a.ndim)))


@implements(np.cumprod)
@accepts_dim
def cumprod(a: Array, axis: int | None = None, dtype: Any = None) -> Array:
    """The running product along an axis, or of the flattened array.

    >>> xg.tensor([1, 2, 3]).cumprod(0)
    tensor([1, 2, 6])
    """
    if axis is None or a.ndim == 0:
        a, axis = np.ravel(a), axis or 0
    a = np.moveaxis(a, axis, 0).astype(dtype or np.prod(np.ones(1, a.dtype)).dtype)
    # Each round doubles the run that an entry covers. Nothing divides, so zeros do no harm.
    for reach in (2**i for i in range(builtins.max(len(a) - 1, 0).bit_length())):
        a = np.concatenate([a[:reach], a[reach:] * a[:-reach]])
    return np.moveaxis(a, 0, axis)


@implements(np.diff)
@accepts_dim
def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array = None, append: Array = None
) -> Array:
    """Each entry minus the one before it along an axis, `n` times over.

    `prepend` and `append` are joined to the ends first.

    >>> xg.diff(xg.tensor([1, 4, 9]))
    tensor([3, 5])
    """
    if n < 0:
        raise ValueError(f"n must be 0 or more, not {n}")
    axis = normalize_axis_index(axis, a.ndim)
    if n and (prepend is not None or append is not None):
        slab = np.zeros((*a.shape[:axis], 1, *a.shape[axis + 1 :]), a.dtype)
        parts = [x if np.ndim(x) else slab + x for x in (prepend, a, append) if x is not None]
        a = np.concatenate(parts, axis)
    for _ in range(n):
        later, earlier = a[shapes.along(axis, slice(1, None))], a[shapes.along(axis, slice(-1))]
        a = later != earlier if a.dtype == np.bool_ else later - earlier
    return a


@implements(np.nansum)
def _nansum(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return sum(np.where(np.isnan(a), 0, a), axis, keepdims=keepdims)


@implements(np.nanmean)
def _nanmean(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return _nansum(a, axis, keepdims=keepdims) / sum(~np.isnan(a), axis, keepdims=keepdims)


@implements(np.count_nonzero)
def _count_nonzero(a: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return sum(a != 0, axis, keepdims=keepdims)
