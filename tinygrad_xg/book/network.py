"""The network of Fig 5.7, with d inputs, q hidden units and l outputs: (5.3) to (5.5) and (5.9)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]


class Weights(NamedTuple):
    """A network's parameters, or a change to them. Thresholds are subtracted, as in the book.

    >>> xg.book.Weights.random(d=19, q=10, l=1, seed=0).v.shape
    (19, 10)
    """

    v: Floats  # (d, q): v[i, h] joins input i to hidden unit h
    gamma: Floats  # (q,): the hidden units' thresholds
    w: Floats  # (q, l): w[h, j] joins hidden unit h to output j
    theta: Floats  # (l,): the outputs' thresholds

    @classmethod
    def of(cls, v: ArrayLike, gamma: ArrayLike, w: ArrayLike, theta: ArrayLike) -> Weights:
        """Weights from lists or arrays, whose shapes must fit together.

        >>> xg.book.Weights.of(v=[[1]], gamma=[2], w=[[3]], theta=[4]).w
        array([[3.]])
        """
        net = cls(*(np.array(p, float) for p in (v, gamma, w, theta)))
        shapes = [p.shape for p in net]
        q, l = net.gamma.size, net.theta.size
        if [net.v.shape[1:], *shapes[1:]] != [(q,), (q,), (q, l), (l,)]:
            raise ValueError(
                f"v, gamma, w and theta need shapes (d, q), (q,), (q, l) and (l,), not {shapes}"
            )
        return net

    @classmethod
    def random(cls, d: int, q: int, l: int, seed: int | None = None) -> Weights:
        """The start that Fig 5.8 asks for: uniform between 0 and 1.

        >>> xg.book.Weights.random(2, 3, 1, seed=0).w.shape
        (3, 1)
        """
        rng = np.random.default_rng(seed)
        return cls(rng.random((d, q)), rng.random(q), rng.random((q, l)), rng.random(l))

    def updated(self, delta: Weights) -> Weights:
        """(5.5): `v <- v + Δv`, for every parameter.

        >>> net = xg.book.Weights.of([[1]], [2], [[3]], [4])
        >>> net.updated(net).theta
        array([8.])
        """
        return Weights(*(p + change for p, change in zip(self, delta, strict=True)))


class Forward(NamedTuple):
    """What `forward` computes.

    >>> xg.book.Forward._fields
    ('alpha', 'b', 'beta', 'yhat')
    """

    alpha: Floats  # what each hidden unit receives
    b: Floats  # what each hidden unit gives
    beta: Floats  # what each output unit receives
    yhat: Floats  # what each output unit gives


def sigmoid(z: ArrayLike) -> Floats:
    """The book's f: `1 / (1 + exp(-z))`.

    >>> xg.book.sigmoid([-800, 0, 800])
    array([0. , 0.5, 1. ])
    """
    with np.errstate(over="ignore"):  # 1 / inf is 0, which is the right limit.
        return 1 / (1 + np.exp(-np.asarray(z, float)))


def sigmoid_slope(z: ArrayLike) -> Floats:
    """(5.9): `f'(z) = f(z) (1 - f(z))`.

    >>> xg.book.sigmoid_slope([0])
    array([0.25])
    """
    return sigmoid(z) * (1 - sigmoid(z))


def forward(net: Weights, x: ArrayLike) -> Forward:
    """(5.3): the values of all the units, for one sample or for a sample in each row.

    >>> xg.book.forward(xg.book.Weights.of([[1]], [2], [[4]], [2]), x=[2])
    Forward(alpha=array([2.]), b=array([0.5]), beta=array([2.]), yhat=array([0.5]))
    """
    x = np.asarray(x, float)
    if x.shape[-1:] != net.v.shape[:1]:
        raise ValueError(f"this network has {len(net.v)} inputs, but x has shape {x.shape}")
    alpha = x @ net.v
    b = sigmoid(alpha - net.gamma)
    beta = b @ net.w
    yhat = sigmoid(beta - net.theta)
    return Forward(alpha, b, beta, yhat)


def paired(yhat: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Outputs and their targets, which must have one shape."""
    yhat, y = np.asarray(yhat, float), np.asarray(y, float)
    if yhat.shape != y.shape:
        raise ValueError(
            f"the outputs have shape {yhat.shape} and the targets {y.shape}. Each sample needs a "
            "target for each output: for one output, write [y] or y.reshape(-1, 1)."
        )
    return yhat, y


def error(yhat: ArrayLike, y: ArrayLike) -> Floats:
    """(5.4): `E_k = 1/2 sum_j (yhat_j - y_j)^2`, for one sample or for each row.

    >>> float(xg.book.error([0.5, 0.5], [0, 1]))
    0.25
    """
    yhat, y = paired(yhat, y)
    return np.sum((yhat - y) ** 2, axis=-1) / 2
