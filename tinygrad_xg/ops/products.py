"""Matrix products."""

import numpy as np

from .op import Array, Op


def _as_matrices(grad: Array, a: Array, b: Array) -> tuple[Array, Array, Array]:
    """As in matmul itself, a vector is a row on the left and a column on the right."""
    if b.ndim == 1:
        grad, b = grad[..., None], b[:, None]
    if a.ndim == 1:
        grad, a = grad[..., None, :], a[None, :]
    return grad, a, b


def _over_rows(left: Array, right: Array) -> Array:
    """`left.T @ right`, where every axis but the last counts as rows."""
    if left.ndim == 2:
        return left.T @ right
    if left.ndim == 1:
        return left[:, None] * right
    rows = tuple(range(left.ndim - 1))
    return np.tensordot(left, right, (rows, rows))


def _matmul_left(grad: Array, out: Array, a: Array, b: Array) -> Array:
    grad, _, b = _as_matrices(grad, a, b)
    return grad @ b.mT


def _matmul_right(grad: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 2 and a.ndim >= 2:  # One product over the whole batch, not one per matrix.
        return _over_rows(a, grad)
    grad, a, _ = _as_matrices(grad, a, b)
    return (a.mT @ grad)[..., 0] if b.ndim == 1 else a.mT @ grad


matmul = Op(
    "matmul",
    np.matmul,
    [_matmul_left, _matmul_right],
    r"#1 \, #2",
    [r"#g \, {#2}^\top", r"{#1}^\top #g"],
    promotes=True,
)


def _times(x: Array, matrix: Array) -> Array:
    """`x @ matrix`. NumPy would multiply a batch of matrices one at a time."""
    return x @ matrix if x.ndim <= 2 else np.tensordot(x, matrix, 1)


def _linear(x: Array, weight: Array, bias: Array = None) -> Array:
    product = _times(x, weight.T)
    return product if bias is None else product + bias


#: A dense layer, with a row of `weight` for each output.
linear = Op(
    "linear",
    _linear,
    [
        lambda grad, out, x, weight, *bias: _times(grad, weight),
        lambda grad, out, x, weight, *bias: _over_rows(grad, x),
        lambda grad, out, x, weight, *bias: grad,
    ],
    r"#1 \, {#2}^\top + #3",
    [r"#g \, #2", r"{#g}^\top #1", "1"],
    promotes=True,
)
