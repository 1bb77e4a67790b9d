"""The network of the book's Fig 5.7, in the book's own symbols."""

from typing import Any

import numpy as np

from ..core import Tensor, current_generator
from ..nn import Module, Parameter
from ..nn.inputs import as_tensor, whole
from ..nn.losses import paired


class BPNetwork(Module):
    """`d` inputs, `q` hidden neurons and `l` output neurons, all sigmoid.

    `v[i, h]` joins input i to hidden neuron h, and `w[h, j]` joins that to output j. The thresholds
    `gamma` and `theta` are subtracted. All start uniformly in (0, 1), as in the book's Fig 5.8.

    >>> net = xg.networks.BPNetwork(2, 3, 1)
    >>> E = net.error(net([0.697, 0.460]), [1.0])
    >>> E.backward()
    >>> net.v.grad.shape, net.theta.grad.shape
    ((2, 3), (1,))
    """

    def __init__(self, d: int, q: int, l: int, dtype: Any = np.float32) -> None:
        self.d, self.q, self.l = whole("d", d), whole("q", q), whole("l", l)
        uniform = current_generator().uniform
        self.v = Parameter(uniform((d, q)), dtype=dtype)
        self.gamma = Parameter(uniform((q,)), dtype=dtype)
        self.w = Parameter(uniform((q, l)), dtype=dtype)
        self.theta = Parameter(uniform((l,)), dtype=dtype)

    def forward(self, x: Any) -> Tensor:
        """The outputs for one sample, or for a batch with a sample in each row."""
        x = as_tensor(x, self.v.dtype)
        if x.shape[-1:] != (self.d,):
            raise ValueError(
                f"this network takes {self.d} features along the last axis, "
                f"but its input has shape {x.shape}"
            )
        alpha = x @ self.v
        b = (alpha - self.gamma).sigmoid()
        beta = b @ self.w
        return (beta - self.theta).sigmoid()  # (5.3)

    @staticmethod
    def error(yhat: Any, y: Any) -> Tensor:
        """Half the squared error of a sample (5.4), or its mean over a batch (5.16).

        It can be the `loss` of `xg.fit`.

        >>> xg.networks.BPNetwork.error([[0.5, 0.5], [1.0, 0.0]], [[1.0, 0.0], [1.0, 0.0]])
        tensor(0.125)
        """
        yhat, y = paired(yhat, y)
        samples = yhat.size // yhat.shape[-1] if yhat.ndim else 1
        return (yhat - y).square().sum() / (2 * samples)
