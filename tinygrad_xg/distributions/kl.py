"""The Kullback-Leibler divergence, by a formula for each pair of kinds."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import Tensor
from .bernoulli import Bernoulli
from .categorical import Categorical, finite
from .distribution import Distribution
from .normal import Normal
from .uniform import Uniform

_FORMULAS: dict[tuple[type, ...], Callable[[Any, Any], Any]] = {}


def register_kl[F: Callable[[Any, Any], Any]](type_p: type, type_q: type) -> Callable[[F], F]:
    """A decorator that gives `kl_divergence` the formula for two kinds of distribution.

    >>> class Point(xg.distributions.Distribution): ...
    >>> @xg.distributions.register_kl(Point, Point)
    ... def between_points(p, q):
    ...     return xg.tensor(0.0)
    >>> xg.distributions.kl_divergence(Point(), Point())
    tensor(0.)
    """

    def register(formula: F) -> F:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `p.log_prob(x) - q.log_prob(x)` over draws from `p`, for each pair in the batch.

    >>> Normal = xg.distributions.Normal
    >>> xg.distributions.kl_divergence(Normal(2, 1), Normal(0, 1)).item()
    2.0
    """
    for kinds in itertools.product(type(p).__mro__, type(q).__mro__):
        if kinds in _FORMULAS:
            return _FORMULAS[kinds](p, q)
    raise NotImplementedError(
        f"there is no formula for KL({type(p).__name__} || {type(q).__name__}). Add one with "
        "register_kl, or take the mean of p.log_prob(x) - q.log_prob(x) over draws from p."
    )


@register_kl(Normal, Normal)
def _normal_normal(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) / 2 - ratio.log()


@register_kl(Categorical, Categorical)
def _categorical_categorical(p: Categorical, q: Categorical) -> Any:
    total = (p.probs * (finite(p.logits) - finite(q.logits))).sum(axis=-1)
    return np.where(((q.probs == 0) & (p.probs > 0)).any(axis=-1), math.inf, total)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli_bernoulli(p: Bernoulli, q: Bernoulli) -> Any:
    impossible = ((q.probs == 0) | (q.probs == 1)) & (p.probs != q.probs)
    return np.where(impossible, math.inf, q._cross_entropy(p.probs) - p.entropy())


@register_kl(Uniform, Uniform)
def _uniform_uniform(p: Uniform, q: Uniform) -> Any:
    return np.where((p.low < q.low) | (p.high > q.high), math.inf, q.entropy() - p.entropy())


@register_kl(Uniform, Normal)
def _uniform_normal(p: Uniform, q: Normal) -> Tensor:
    return p.variance / (2 * q.variance) - q.log_prob(p.mean) - p.entropy()


@register_kl(Normal, Uniform)
def _normal_uniform(p: Normal, q: Uniform) -> Tensor:
    return Tensor(np.full(np.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf, p.loc.dtype))
