"""The three checkers, each with its default settings.

A peer is handed the network as one custom function, whose forward and backward passes are ours. So
all three judge the same values and the same gradients.
"""

import warnings
from typing import NamedTuple

import numpy as np

import tinygrad_xg as xg


class Outcome(NamedTuple):
    verdict: str
    op: str | None = None
    position: int | None = None
    hint: str | None = None


def ours(network):
    report = xg.gradcheck(network.function, network.arrays, raise_exception=False)
    return Outcome(report.verdict, report.op, report.position, report.hint)


def pytorch(network):
    import torch
    from torch.autograd.gradcheck import GradcheckError

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(context, *tensors):
            out, context.pull_back = network.forward(*[x.detach().numpy() for x in tensors])
            return torch.from_numpy(out)

        @staticmethod
        def backward(context, upstream):
            return tuple(map(torch.from_numpy, context.pull_back(upstream.numpy())))

    tensors = [torch.tensor(x, requires_grad=True) for x in network.arrays]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Input #.* is not a double precision")
        try:
            torch.autograd.gradcheck(Function.apply, tensors)
        except GradcheckError, np.linalg.LinAlgError:
            return Outcome("fail")
    return Outcome("pass")


def jax(network):
    import jax
    from jax.test_util import check_grads

    jax.config.update("jax_enable_x64", True)

    @jax.custom_vjp
    def function(*arrays):
        return network.forward(*map(np.asarray, arrays))[0]

    def backward(arrays, upstream):
        return tuple(network.forward(*map(np.asarray, arrays))[1](np.asarray(upstream)))

    function.defvjp(lambda *arrays: (function(*arrays), arrays), backward)
    try:
        # A custom_vjp has no forward mode, and the mistakes are in the reverse one.
        check_grads(function, tuple(network.arrays), order=1, modes=["rev"])
    except AssertionError, np.linalg.LinAlgError:
        return Outcome("fail")
    return Outcome("pass")


CHECKERS = {"xg": ours, "torch": pytorch, "jax": jax}
