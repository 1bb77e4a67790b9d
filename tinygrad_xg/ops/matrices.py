"""Linear algebra on square matrices, or on batches of them. LAPACK does the forward work."""

import numpy as np

from .op import Array, Op

inv = Op(
    "inv",
    np.linalg.inv,
    [lambda grad, out, a: -(out.mT @ grad @ out.mT)],
    "{#1}^{-1}",
    [r"-{#0}^\top #g \, {#0}^\top"],
)

#: The x for which `a @ x == b`, where `b` is a matrix.
solve: Op = Op(
    "solve",
    np.linalg.solve,
    [
        lambda grad, x, a, b: -(solve(a.mT, grad) @ x.mT),
        lambda grad, x, a, b: solve(a.mT, grad),
    ],
    "{#1}^{-1} #2",
    [r"-{#1}^{-\top} #g \, {#0}^\top", r"{#1}^{-\top} #g"],
    promotes=True,
)


def _lower(a: Array) -> Array:
    """The lower triangle, with its diagonal halved."""
    n = a.shape[-1]
    return a * (np.tri(n, dtype=a.dtype) - np.eye(n, dtype=a.dtype) / 2)


def _cholesky_rule(grad: Array, factor: Array, a: Array) -> Array:
    s = solve(factor.mT, solve(factor.mT, _lower(factor.mT @ grad)).mT)
    return _lower(s + s.mT)  # Only the lower triangle was read, and it stood for both.


cholesky = Op(
    "cholesky",
    np.linalg.cholesky,
    [_cholesky_rule],
    r"\operatorname{cholesky}(#1)",
    [r"\Phi(S + S^\top), \; S = {#0}^{-\top} \Phi({#0}^\top #g) \, {#0}^{-1}"],
)

log_abs_det = Op(
    "log_abs_det",
    lambda a: np.linalg.slogdet(a)[1],
    [lambda grad, out, a: grad[..., None, None] * inv(a).mT],
    r"\ln \left|\det #1\right|",
    [r"#g \, {#1}^{-\top}"],
)

det_sign = Op("det_sign", lambda a: np.linalg.slogdet(a)[0], formula=r"\operatorname{sign} \det #1")

det = Op(
    "det",
    np.linalg.det,
    [lambda grad, out, a: grad[..., None, None] * cofactors(a)],
    r"\det #1",
    [r"#g \operatorname{cofactors}(#1)"],
)


def _cofactors(a: Array) -> Array:
    u, s, vt = np.linalg.svd(a)
    others = np.where(np.eye(a.shape[-1], dtype=bool), 1, s[..., None, :]).prod(axis=-1)
    return np.sign(np.linalg.det(u @ vt))[..., None, None] * (u * others[..., None, :]) @ vt


def _cofactors_rule(grad: Array, out: Array, a: Array) -> Array:
    turned = inv(a).mT
    return (grad * turned).sum(axis=(-2, -1), keepdims=True) * out - out @ grad.mT @ turned


#: The gradient of the determinant. It equals `det(a) * inv(a).T`, but a singular matrix has it too.
cofactors: Op = Op(
    "cofactors",
    _cofactors,
    [_cofactors_rule],
    r"\operatorname{cofactors}(#1)",
    [r"\operatorname{tr}({#1}^{-1} #g) \, #0 - #0 \, {#g}^\top {#1}^{-\top}"],
)
