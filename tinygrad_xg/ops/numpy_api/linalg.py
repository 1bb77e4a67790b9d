"""The part of `np.linalg` that keeps the graph. Leading axes are a batch of matrices.

>>> xg.linalg.det(2 * xg.eye(2))
tensor(4.)
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import elementary, matrices, reductions
from ..op import Array
from ..reductions import Axis
from .registry import accepts_dim, as_axis, implements

__all__ = [
    "cholesky", "det", "inv", "matrix_norm", "matrix_power", "norm", "slogdet", "solve",
    "vector_norm",
]  # fmt: skip


class SignAndLog(NamedTuple):
    sign: Array
    logabsdet: Array


@implements(np.linalg.vector_norm)
@accepts_dim
def vector_norm(x: Array, ord: float = 2, axis: Axis = None, keepdims: bool = False) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` along some axes. At a zero vector the gradient is 0.

    >>> xg.linalg.vector_norm(xg.tensor([3.0, -4.0]), ord=1)
    tensor(7.)
    """
    if isinstance(ord, str):
        raise ValueError(f"the order of a vector norm is a number, not {ord!r}")
    x, ord, over = elementary.as_float(x), float(ord), {"axis": as_axis(axis), "keepdims": keepdims}
    if ord == 2:
        return elementary.root(reductions.sum(np.square(x), **over))
    if ord == 1 or (ord == math.inf and reductions.count(x, over["axis"]) == 0):
        return reductions.sum(abs(x), **over)
    if ord == 0:
        return reductions.sum(x != 0, **over).astype(x.dtype)
    if math.isinf(ord):
        return (reductions.max if ord > 0 else reductions.min)(abs(x), **over)
    if ord > 0:
        return _power(reductions.sum(_power(abs(x), ord), **over), 1 / ord)
    # One zero makes the sum infinite, and the norm 0.
    no_zero = reductions.sum(x == 0, **over) == 0
    return no_zero * reductions.sum(np.where(x == 0, 1, abs(x)) ** ord, **over) ** (1 / ord)


def _power(x: Array, exponent: float) -> Array:
    """`x ** exponent`, with a slope of 0 at 0 where it would be infinite."""
    return np.where(x == 0, 1, x) ** exponent * (x != 0) if 0 < exponent < 1 else x**exponent


@implements(np.linalg.matrix_norm)
@accepts_dim
def matrix_norm(x: Array, ord: Any = "fro", axis: Axis = (-2, -1), keepdims: bool = False) -> Array:
    """The Frobenius norm, or the extreme sum of a column (`ord` ±1) or of a row (`ord` ±inf).

    >>> xg.linalg.matrix_norm(xg.ones(2, 2))
    tensor(2.)
    """
    return norm(x, ord, axis, keepdims)


@implements(np.linalg.norm)
@accepts_dim
def norm(x: Array, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Array:
    """A vector norm along one axis, or a matrix norm along two. By default, the Euclidean length.

    >>> xg.linalg.norm(xg.tensor([3.0, 4.0]))
    tensor(5.)
    """
    axes = reductions.axes_of(x, as_axis(axis))
    if ord is None or (len(axes) == 2 and ord == "fro"):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"a norm is over 1 or 2 axes, not {len(axes)}. vector_norm takes any.")
    if ord not in (1, -1, math.inf, -math.inf):
        raise NotImplementedError(
            f"the order of a matrix norm is 'fro', ±1 or ±inf, not {ord!r}. For a norm from "
            "singular values, which has no gradient here, pass tensor.numpy()."
        )
    sums = vector_norm(x, axis=axes[0] if abs(ord) == 1 else axes[1], keepdims=True, ord=1)
    return vector_norm(sums, axis=axes, keepdims=keepdims, ord=math.copysign(math.inf, ord))


@implements(np.linalg.solve)
def solve(a: Array, b: Array) -> Array:
    """The `x` for which `a @ x` is `b`.

    >>> xg.linalg.solve(2 * xg.eye(2), [2.0, 6.0])
    tensor([1., 3.])
    """
    if np.ndim(b) == 1:
        return matrices.solve(a, np.reshape(b, (len(b), 1)))[..., 0]
    return matrices.solve(a, b)


@implements(np.linalg.inv)
def inv(a: Array) -> Array:
    """The inverse. A singular matrix raises `np.linalg.LinAlgError`.

    >>> xg.linalg.inv(xg.tensor([[4.0]]))
    tensor([[0.25]])
    """
    return matrices.inv(a)


@implements(np.linalg.cholesky)
def cholesky(a: Array, *, upper: bool = False) -> Array:
    """The lower triangular `L` for which `L @ L.T` is `a`, or with `upper` its transpose.

    Only that triangle of `a` is read, so only that triangle gets a gradient.

    >>> xg.linalg.cholesky(xg.tensor([[4.0, 2.0], [2.0, 2.0]])).tolist()
    [[2.0, 0.0], [1.0, 1.0]]
    """
    return matrices.cholesky(a.mT).mT if upper else matrices.cholesky(a)


@implements(np.linalg.det)
def det(a: Array) -> Array:
    """The determinant.

    >>> xg.linalg.det(xg.tensor([[0.0, 1.0], [1.0, 0.0]]))
    tensor(-1.)
    """
    return matrices.det(a)


@implements(np.linalg.slogdet)
def slogdet(a: Array) -> SignAndLog:
    """The sign of the determinant and the logarithm of its size, which does not overflow.

    >>> xg.linalg.slogdet(-xg.eye(3))
    SignAndLog(sign=tensor(-1.), logabsdet=tensor(0.))
    """
    return SignAndLog(matrices.det_sign(a), matrices.log_abs_det(a))


@implements(np.linalg.matrix_power)
def matrix_power(a: Array, n: int) -> Array:
    """A matrix multiplied by itself, `n` factors in all. A negative `n` uses the inverse.

    >>> xg.linalg.matrix_power(xg.tensor([[1, 1], [1, 0]]), 10)[0]
    tensor([89, 55])
    """
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"only square matrices have powers, not shape {a.shape}")
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return np.copy(a) if n else np.zeros_like(a) + np.eye(a.shape[-1], dtype=a.dtype)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half
