"""BP through time for the Elman network of Fig 5.13: the book's exercise 5.9.

The network is that of Fig 5.7, with weights `u[g, h]` from hidden unit g to hidden unit h one step
later. Its error is (5.4), summed over the steps of one sequence.
"""

import numpy as np
from numpy.typing import ArrayLike

from .backprop import output_gradient
from .network import Floats, Weights, sigmoid


def elman_forward(net: Weights, u: ArrayLike, X: ArrayLike) -> tuple[Floats, Floats]:
    """`b` and `yhat`, with a row for each step. Before the first step, b is 0.

        b_h(t) = f(sum_i v_ih x_i(t) + sum_g u_gh b_g(t-1) - gamma_h)

    >>> net = xg.book.Weights.of(v=[[0]], gamma=[0], w=[[2]], theta=[1])
    >>> xg.book.elman_forward(net, u=[[2]], X=[[0], [0]])[0].round(3).tolist()
    [[0.5], [0.731]]
    """
    states = [np.zeros_like(net.gamma)]
    for x in np.asarray(X, float):
        states.append(sigmoid(x @ net.v + states[-1] @ np.asarray(u, float) - net.gamma))
    b = np.array(states[1:])
    return b, sigmoid(b @ net.w - net.theta)


def elman_gradients(
    net: Weights, u: ArrayLike, X: ArrayLike, Y: ArrayLike, through_time: bool = True
) -> tuple[Weights, Floats]:
    """The gradients of the error by the weights of `net`, and by `u`.

    g is (5.10) at each step. A hidden unit also reaches the error through the next step, which adds
    a term to (5.15), so e is found from the last step backwards:

        e_h(t) = b_h(t) (1 - b_h(t)) (sum_j w_hj g_j(t) + sum_k u_hk e_k(t+1))

    Each weight sums its usual gradient over the steps, and `dE/du_gh = -sum_t b_g(t-1) e_h(t)`.
    Without `through_time` the new term is left out, which is Elman's approximation.

    >>> net = xg.book.Weights.of(v=[[0]], gamma=[0], w=[[2]], theta=[1])
    >>> xg.book.elman_gradients(net, u=[[0]], X=[[0], [0]], Y=[[1], [1]])[1]
    array([[-0.03125]])
    """
    X, u = np.asarray(X, float), np.asarray(u, float)
    b, yhat = elman_forward(net, u, X)
    g = output_gradient(yhat, Y)
    e = np.zeros((len(X) + 1, len(u)))  # There is no error after the last step.
    for t in reversed(range(len(X))):
        from_next = u @ e[t + 1] if through_time else 0
        e[t] = b[t] * (1 - b[t]) * (net.w @ g[t] + from_next)
    e = e[:-1]
    return Weights(v=-X.T @ e, gamma=e.sum(0), w=-b.T @ g, theta=g.sum(0)), -b[:-1].T @ e[1:]
