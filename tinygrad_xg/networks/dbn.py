"""The deep belief network of the book's section 5.6: RBMs layer by layer, and then BP.

The stacking is from Hinton, Osindero and Teh, "A fast learning algorithm for deep belief nets"
(2006), who then fine-tune by wake-sleep.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.validation import check_is_fitted

from .. import estimator, nn, optim
from ..ops import Array
from ..training.fit import fit
from ..training.predict import predict
from .rbm import RBM
from .supervised import SoftmaxClassifier, classes_in, feed_forward, layer_sizes


@dataclass(eq=False, repr=False)
class DBNClassifier(SoftmaxClassifier, BaseEstimator):
    """Sigmoid layers that start from the weights of RBMs, under a softmax, all tuned by BP.

    Each RBM learns from the hidden probabilities of the one below, without the labels. The first
    learns from the features, each scaled to run from 0 to 1 over the training rows.

    pretrain_iter  each RBM's passes, by CD-`k` at `pretrain_rate`. 0 starts BP from random weights
    max_iter       the passes of BP, by Adam at `learning_rate`

    A fit sets `rbms_`, as they were before BP, `network_`, and `loss_curve_`.

    >>> X, y = np.repeat([[1, 1, 0, 0], [0, 0, 1, 1]], 10, axis=0), np.repeat(["a", "b"], 10)
    >>> xg.networks.DBNClassifier((8, 4), random_state=0).fit(X, y).predict([[0, 0, 1, 1]]).item()
    'b'
    """

    hidden_layer_sizes: Any = (128, 64)
    _: KW_ONLY
    pretrain_iter: int = 50
    pretrain_rate: float = 0.1
    k: int = 1
    max_iter: int = 100
    learning_rate: float = 0.005
    batch_size: int = 16
    random_state: Any = None
    compile: bool | str = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Pre-train a new network, and fine-tune it."""
        sizes = layer_sizes(self.hidden_layer_sizes)
        for name in ("pretrain_iter", "max_iter"):
            estimator.require_count(name, getattr(self, name), least=0)
        for name in ("pretrain_rate", "learning_rate"):
            estimator.require_number(name, getattr(self, name), above=True)
        X, y = estimator.validated(self, X, y)
        self.classes_ = classes_in(y)
        self._scaler = MinMaxScaler().set_output(transform="default").fit(X)
        V = self._scaler.transform(X)

        bp_seed, *rbm_seeds = estimator.seeds(self.random_state, 1 + len(sizes))
        self.rbms_ = self._pretrained(V, sizes, rbm_seeds) if self.pretrain_iter else []
        with estimator.seeded(bp_seed):
            network = feed_forward([V.shape[1], *sizes, len(self.classes_)], nn.Sigmoid, V.dtype)
            for layer, rbm in zip(network[::2], self.rbms_, strict=False):
                layer.load_state_dict({"weight": rbm.w_.T, "bias": rbm.hidden_bias_})
            steps = self.max_iter * -(-len(V) // self.batch_size)
            history = fit(
                network,
                V,
                self.classes_.searchsorted(y),
                loss=nn.CrossEntropyLoss(),
                optimizer=optim.Adam(network.parameters(), lr=self.learning_rate)._count_ahead(
                    steps
                ),
                epochs=self.max_iter,
                batch_size=self.batch_size,
                progress=False,
                compile=self.compile,
            )
        network.zero_grad()
        self.network_, self.loss_curve_, self.n_iter_ = network, history.loss, history.epochs
        return self

    def _pretrained(self, V: Array, sizes: list[int], seeds: list[int]) -> list[RBM]:
        rbms, V = [], V.clip(0, 1)
        for size, seed in zip(sizes, seeds, strict=True):
            rbm = RBM(
                size,
                k=self.k,
                learning_rate=self.pretrain_rate,
                batch_size=self.batch_size,
                n_iter=self.pretrain_iter,
                random_state=seed,
                compile=self.compile,
            )
            V = rbm.set_output(transform="default").fit_transform(V)
            rbms.append(rbm)
        return rbms

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "network_")
        V = self._scaler.transform(estimator.validated(self, X, reset=False))
        return predict(self.network_, V, batch_size=512)
