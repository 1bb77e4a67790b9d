"""The radial basis function network of the book's section 5.5.1."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .. import estimator, optim
from ..cluster import KMeans
from ..core import Tensor, enable_grad, grad
from ..distance import nearest, pairwise
from ..nn import Module, Parameter
from ..nn.inputs import as_tensor
from ..ops import Array
from .supervised import SoftmaxClassifier, classes_in, outputs_of


class RBFNetwork(Module):
    """Gaussian units at fixed centres `c`, and `l` outputs that add them up with weights `w`.

    The parameter is `log_beta`, so that no step can make a `beta` negative. `w` starts at 0.

    >>> net = xg.networks.RBFNetwork([[0.0], [2.0]], beta=0.5)
    >>> net.w.data = [[1.0], [3.0]]
    >>> round(net([2.0]).item(), 4)  # exp(-2) + 3
    3.1353
    """

    def __init__(self, centers: Any, beta: Any = 1.0, l: int = 1, dtype: Any = np.float64) -> None:
        centers, beta = estimator.as_table(centers, "centers"), np.asarray(beta, float)
        q = len(centers)
        if beta.shape not in ((), (q,)) or not ((beta > 0) & (beta < np.inf)).all():
            raise ValueError(f"beta is a number above 0, or one for each of {q} centres: {beta}")
        estimator.require_count("l", l)
        self.c: Tensor
        self.register_buffer("c", Tensor(centers, dtype))
        self.log_beta = Parameter(np.log(beta) + np.zeros(q), dtype=dtype)
        self.w = Parameter(np.zeros((q, l)), dtype=dtype)

    @property
    def beta(self) -> Tensor:
        """How fast each unit's answer falls off with the squared distance from its centre."""
        return self.log_beta.exp()

    def forward(self, x: Any) -> Tensor:
        """The outputs for one sample, or for a batch with a sample in each row."""
        x = as_tensor(x, self.c.dtype)
        if x.shape[-1:] != self.c.shape[1:]:
            raise ValueError(
                f"the centres have {self.c.shape[1]} features, but the input has shape {x.shape}"
            )
        return self.from_distances((x[..., None, :] - self.c).square().sum(axis=-1))

    def from_distances(self, squares: Any) -> Tensor:
        """The outputs, given the squared distance to each centre."""
        rho = (-self.beta * squares).exp()  # (5.19)
        return rho @ self.w  # (5.18)


@dataclass(eq=False, repr=False)
class _RBFEstimator(BaseEstimator):
    n_centers: int = 30
    _: KW_ONLY
    centers: Any = "kmeans"
    beta: Any = "auto"
    learn_beta: bool = True
    alpha: float = 0.01
    max_iter: int = 200
    random_state: Any = None

    def _choose_centers(self, X: Array) -> Array:
        if not isinstance(self.centers, str):
            centers = estimator.as_table(self.centers, "centers")
            if centers.shape[1] != X.shape[1]:
                raise ValueError(f"centers has {centers.shape[1]} columns, but X has {X.shape[1]}")
            return centers
        estimator.require_choice("centers", self.centers, ["kmeans", "random"])
        estimator.require_count("n_centers", self.n_centers)
        distinct = np.unique(X, axis=0)
        if len(distinct) <= self.n_centers:
            return distinct
        if self.centers == "kmeans":
            return KMeans(self.n_centers, random_state=self.random_state).fit(X).cluster_centers_
        order = estimator.generator(self.random_state).permutations(1, len(distinct))[0]
        return distinct[order[: self.n_centers]]

    def _first_beta(self, X: Array, centers: Array) -> Any:
        """Units should overlap: each is still at 0.78 at the usual distance between neighbours."""
        if not isinstance(self.beta, str):
            return self.beta
        estimator.require_choice("beta", self.beta, ["auto"])
        distinct = np.unique(centers, axis=0)
        gaps = nearest(distinct)[0] if len(distinct) > 1 else pairwise(X, distinct)
        return 0.25 / (np.mean(gaps**2) or 1.0)

    def _train(self, X: Array, Y: Array, E_k: Callable[[Tensor, Array], Tensor]) -> RBFNetwork:
        """The book's two steps: place the centres, then fit `w` and `beta` by accumulated BP."""
        estimator.require_number("alpha", self.alpha)
        estimator.require_count("max_iter", self.max_iter)
        centers = self._choose_centers(X)
        net = RBFNetwork(centers, self._first_beta(X, centers), Y.shape[1])
        squares = pairwise(X, centers) ** 2  # The centres stay put, so once is enough.
        start, m = net.log_beta.numpy(), len(X)

        def backpropagate(squares: Array, y: Array, real: Array) -> tuple[Tensor, ...]:
            E = (E_k(net.from_distances(squares), y) * real).sum()
            return E.detach(), *grad(E, [net.w, net.log_beta])

        runner = estimator.Runner(backpropagate, 8 * len(centers), repeats=self.max_iter)

        def closure() -> Tensor:
            with enable_grad(), np.errstate(all="ignore"):  # A trial step may go much too far.
                E, dw, dlog_beta = runner.sum([squares, Y])
            w, drift = net.w.numpy(), net.log_beta.numpy() - start
            net.w.grad = Tensor((dw + self.alpha * w) / m)
            net.log_beta.grad = Tensor((dlog_beta + self.alpha * drift) / m)
            self.n_iter_ += 1
            return Tensor((E + self.alpha / 2 * (np.sum(w**2) + np.sum(drift**2))) / m)

        learned = [net.w, net.log_beta] if self.learn_beta else [net.w]
        limits: Any = {"tolerance_grad": 1e-9, "tolerance_change": 1e-14, "history_size": 10}
        lbfgs = optim.LBFGS(
            learned, max_iter=self.max_iter, line_search_fn="strong_wolfe", **limits
        )
        self.n_iter_ = 0
        lbfgs.step(closure)
        net.zero_grad()
        return net

    def _keep(self, net: RBFNetwork) -> Self:
        self.network_ = net
        self.centers_, self.beta_, self.w_ = net.c.numpy(), net.beta.numpy(), net.w.numpy()
        return self

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "network_")
        X = estimator.validated(self, X, reset=False, dtype=np.float64)
        return outputs_of(self.network_, X, self.centers_.size)


class RBFClassifier(SoftmaxClassifier, _RBFEstimator):
    """An RBF network with an output for each class, trained on their softmax's cross-entropy.

    n_centers   how many hidden units. There are never more than distinct rows
    centers     "kmeans", "random" rows, or the centres themselves
    beta        the first value, or one for each centre. "auto" makes neighbouring units overlap
    learn_beta  whether BP adjusts `beta` too
    alpha       adds `alpha / 2` times the squares of `w`, and of how far `log(beta)` has moved, to
                the summed error
    max_iter    the most steps of L-BFGS

    A fit sets `network_`, its `centers_`, `beta_` and `w_`, and in `n_iter_` the number of passes
    over the data. Distances mix the features, so give these similar scales first. Far from every
    centre, all classes are equally probable.

    >>> X, y = xg.data.xor()
    >>> xg.networks.RBFClassifier().fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Choose centres among the rows of all classes, and train a new network."""
        X, y = estimator.validated(self, X, y, dtype=np.float64)
        self.classes_ = classes_in(y)
        one_hot = (y[:, None] == self.classes_).astype(float)
        return self._keep(self._train(X, one_hot, lambda phi, y: -(y * phi.log_softmax()).sum(1)))


@dataclass(eq=False, repr=False, kw_only=True)
class RBFRegressor(MultiOutputMixin, RegressorMixin, _RBFEstimator):
    """An RBF network trained on the squared error, with the settings of `RBFClassifier`.

    The network learns what is left of `y` after its mean, `intercept_`. With `fit_intercept=False`
    the prediction is (5.18) alone.

    >>> X, y = xg.data.xor()
    >>> plain = dict(beta=1, learn_beta=False, alpha=0, fit_intercept=False)
    >>> xg.networks.RBFRegressor(centers=X, **plain).fit(X, y).w_.ravel().round(4)
    array([-0.9841,  1.5185,  1.5185, -0.9841])
    """

    alpha: float = 0.001
    fit_intercept: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        """Train a new network, with an output for each column of `y`."""
        X, y = estimator.validated(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        y = estimator.as_table(y, "y", ensure_2d=False, dtype=np.float64)
        self.intercept_ = y.mean(axis=0) if self.fit_intercept else np.zeros(y.shape[1:])
        Y = (y - self.intercept_).reshape(len(y), -1)
        size = np.sqrt(np.mean(Y**2, axis=0))  # The units of y should not change what is learned.
        size[size == 0] = 1
        net = self._train(X, Y / size, lambda phi, y: (phi - y).square().sum(axis=1) / 2)
        net.w.data = net.w.detach() * size
        return self._keep(net)

    def predict(self, X: Any) -> Array:
        """The outputs, in the shape of the targets."""
        outputs = self._outputs(X)
        return outputs.reshape(len(outputs), *np.shape(self.intercept_)) + self.intercept_
