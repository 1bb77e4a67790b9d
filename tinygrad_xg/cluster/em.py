"""The rounds of EM for a mixture of Gaussians: the book's Fig 9.6. All of it is in float64."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..core import Tensor
from ..estimator import Runner
from ..ops import Array
from .centres import kept

#: From this many multiplications in one round, the work is compiled.
_WORTH_COMPILING = 1 << 19


class Mixture(NamedTuple):
    """The α, μ and Σ of (9.29), with a row for each component."""

    weights: Array
    means: Array
    covariances: Array

    def whitening(self) -> Array:
        """For each component, the upper triangular W for which W Wᵀ is the inverse of Σ."""
        try:
            return np.triu(np.linalg.inv(np.linalg.cholesky(self.covariances)).mT)
        except np.linalg.LinAlgError:
            raise ValueError(
                "a component has collapsed onto too few distinct points, or the columns depend on "
                "one another. Use fewer components, raise reg_covar, or scale the columns."
            ) from None


class Outcome(NamedTuple):
    """Where a run ended, and the mean log-likelihood at the start of each round."""

    mixture: Mixture
    scores: list[float]
    converged: bool


class Gaussians:
    """A mixture's parameters in tensors, and the runners that take rows through them."""

    def __init__(self, k: int, d: int, compiled: bool) -> None:
        self.mu = mu = Tensor(np.zeros((k, 1, d)))
        self.whitening = whitening = Tensor(np.zeros((k, d, d)))
        self.log_peak = log_peak = Tensor(np.zeros((k, 1)))  # ln of α p(x) at x = μ
        self.origins = origins = Tensor(np.zeros((k, 1, d)))

        def posteriors(x: Array) -> tuple[Array, Array]:
            """(9.30), with a row for each component; and the logarithm of the density (9.29)."""
            joint = log_peak.array - 0.5 * (((x - mu.array) @ whitening.array) ** 2).sum(axis=2)
            top = joint.max(axis=0)
            shares = np.exp(joint - top)
            return shares / shares.sum(axis=0), top + np.log(shares.sum(axis=0))

        def moments(x: Array, gamma: Array) -> tuple[Array, ...]:
            """The sums in (9.38), (9.34) and (9.35), taken about the origins."""
            offsets = x - origins.array
            weighted = gamma[:, :, None] * offsets
            return gamma.sum(axis=1), weighted.sum(axis=1), weighted.transpose(0, 2, 1) @ offsets

        def expect(x: Array, weights: Array, real: Array) -> tuple[Array, ...]:
            (gamma, log_density), w = posteriors(x), weights * real
            return *moments(x, gamma * w), (log_density * w).sum()

        def describe(x: Array, weights: Array, labels: Array, real: Array) -> tuple[Array, ...]:
            members = np.arange(k)[:, None] == labels
            return moments(x, members * (weights * real).astype(np.float64))

        runner = functools.partial(Runner, entries=8 * k * d, block=256, compile=compiled)
        self.expect, self.describe = runner(expect), runner(describe)
        self.posteriors = runner(lambda x: posteriors(x)[0].T)
        self.labels = runner(lambda x: posteriors(x)[0].argmax(axis=0))
        self.log_density = runner(lambda x: posteriors(x)[1])

    @staticmethod
    def suited_to(X: Array, k: int) -> Gaussians:
        """They are kept from call to call, so set their tensors before each use."""
        d = X.shape[1]
        return kept(Gaussians, k, d, X.size * k * (d + 16) >= _WORTH_COMPILING)

    def set(self, mixture: Mixture) -> Gaussians:
        self.mu.array = self.origins.array = mixture.means[:, None].copy()
        self.whitening.array = W = mixture.whitening()
        log_scale = np.log(W.diagonal(axis1=1, axis2=2) / math.sqrt(2 * math.pi)).sum(axis=1)
        self.log_peak.array = (np.log(mixture.weights) + log_scale)[:, None]
        return self

    def maximize(self, sums: tuple[Array, ...], reg_covar: Array) -> Mixture:
        """The M step. The covariances are about the new means."""
        mass, first, second = np.maximum(sums[0], 1e-300 * sums[0].sum()), sums[1], sums[2]
        shift = first / mass[:, None]
        covariances = second / mass[:, None, None] - shift[:, :, None] * shift[:, None]
        covariances = (covariances + covariances.mT) / 2 + reg_covar * np.eye(shift.shape[1])
        return Mixture(mass / mass.sum(), self.origins.array[:, 0] + shift, covariances)


def from_clusters(
    X: Array, weights: Array, centres: Array, labels: Array, reg_covar: Array
) -> Mixture:
    """A Gaussian for each cluster."""
    gaussians = Gaussians.suited_to(X, len(centres))
    gaussians.origins.array = centres[:, None].astype(np.float64)
    return gaussians.maximize(gaussians.describe.sum([X, weights, labels]), reg_covar)


def em(
    X: Array, weights: Array, mixture: Mixture, max_iter: int, tol: float, reg_covar: Array
) -> Outcome:
    """Share each row among the components, fit each component to its shares, and repeat."""
    gaussians = Gaussians.suited_to(X, len(mixture.weights))
    scores: list[float] = []
    while len(scores) < max_iter:
        sums = gaussians.set(mixture).expect.sum([X, weights])
        old, mixture = mixture, gaussians.maximize(sums, reg_covar)
        variances = mixture.covariances.diagonal(axis1=1, axis2=2)
        if ((mixture.means - old.means) ** 2 > 1e4 * variances).any():
            # Sums about the old means, which lie so far off, have lost digits. Take them again.
            gaussians.origins.array = mixture.means[:, None].copy()
            mixture = gaussians.maximize(gaussians.expect.sum([X, weights]), reg_covar)
        scores.append(float(sums[3] / sums[0].sum()))
        if len(scores) > 1 and abs(scores[-1] - scores[-2]) < tol:
            return Outcome(mixture, scores, True)
    return Outcome(mixture, scores, False)
