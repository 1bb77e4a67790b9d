"""Changing the gradients outside a backward pass: limiting them, and forgetting them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .core import Tensor, composite, wrap
from .ops import Array
from .ops.discrete import require


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Shorten the gradients, taken as one vector, to at most `max_norm`. Return their former norm.

    >>> w = xg.tensor([3.0, 4.0], requires_grad=True)
    >>> (w * w / 2).sum().backward()
    >>> optim.clip_grad_norm_([w], 1.0)
    tensor(5.)
    >>> w.grad.round(3)
    tensor([0.6, 0.8])
    """
    order = float(norm_type)
    if not (max_norm >= 0 and order > 0):
        raise ValueError(f"need max_norm >= 0 and norm_type > 0, not {max_norm} and {norm_type}")
    grads = _gradients(parameters)
    if not grads:
        return Tensor(0.0)
    norm, *clipped = _shortened(float(max_norm), order, *grads.values())
    if error_if_nonfinite:
        message = "the gradients have norm {}, so they cannot be clipped"
        require(np.isfinite(norm.array), norm.array, message=message, error=RuntimeError)
    for p, grad in zip(grads, clipped, strict=True):
        p._replace_grad(grad)
    return norm


@composite
def _shortened(max_norm: float, order: float, *grads: Tensor) -> tuple[Tensor, ...]:
    # In float32 the squares of an exploding gradient would overflow, just when it needs clipping.
    norm = _norm(np.stack([_norm(g.array.astype(np.float64), order) for g in grads]), order)
    scale = np.minimum(max_norm / (norm + 1e-6), 1)
    return wrap(norm), *[wrap(g.array * scale.astype(g.dtype)) for g in grads]


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Limit each entry of the gradients to the range from `-clip_value` to `clip_value`.

    >>> w = xg.tensor([0.5, -4.0], requires_grad=True)
    >>> (w * w / 2).sum().backward()
    >>> optim.clip_grad_value_([w], 1.0)
    >>> w.grad
    tensor([ 0.5, -1. ])
    """
    if not clip_value >= 0:
        raise ValueError(f"clip_value must be 0 or more, not {clip_value}")
    for p, grad in _gradients(parameters).items():
        p._replace_grad(grad.detach().clip(-float(clip_value), float(clip_value)))


def zero_grads(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    """The work of `zero_grad`, for modules and optimizers."""
    for p in parameters:
        if set_to_none:
            p.grad = None
        elif p.grad is not None:
            p._replace_grad(np.zeros(p.shape, p.dtype))


def _gradients(parameters: Any) -> dict[Tensor, Tensor]:
    if hasattr(parameters, "parameters"):
        raise TypeError("pass model.parameters(), not the model")
    parameters = [parameters] if isinstance(parameters, Tensor) else parameters
    return {p: p.grad for p in parameters if p.grad is not None and p.size}


def _norm(x: Array, order: float) -> Array:
    if order == math.inf:
        return np.abs(x).max()
    if order == 2:
        return np.sqrt((x * x).sum())
    return (np.abs(x) ** order).sum() ** (1 / order)
