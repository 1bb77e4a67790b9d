"""A small autograd framework for building networks, checking gradients and teaching backprop.

>>> x = xg.tensor(3.0, requires_grad=True)
>>> (x * x).backward()
>>> x.grad
tensor(6.)
"""

from numpy import float32, float64, int32, int64

from . import nn, optim
from .core import Generator, Tensor, eager, enable_grad, grad, manual_seed, no_grad, pytorch_mode
from .creation import *  # noqa: F403
from .functions import *  # noqa: F403
from .ops import Op
from .playground import playground  # Not lazy, or the package would take the function's name.
from .tape import compile, profile, scan

# These are imported when first used, so that `import tinygrad_xg` loads little but NumPy.
lazy from . import (
    book,
    checking,
    cluster,
    data,
    distance,
    evaluation,
    homework,
    multiclass,
    networks,
    sampling,
    teaching,
    training,
)
lazy from .checking import AnomalyError, GradcheckError, compare_grads, detect_anomaly, gradcheck
lazy from .compiler import CompileError
lazy from .storage import load, load_checkpoint, save, save_checkpoint
lazy from .teaching import explain, plots
lazy from .training import DivergedError, History, anneal, fit, fit_restarts, predict
lazy from .transforms import hessian, hvp, jacobian, jvp, per_sample_grad, vmap

__version__ = "0.1.0"

_INSTEAD = {
    "autograd": "Use xg.grad, xg.gradcheck and xg.Op.",
    "cuda": "Everything runs on the CPU, so leave the device out.",
    "device": "Everything runs on the CPU, so leave the device out.",
    "utils": "For batches, use xg.fit or xg.data.batches.",
}


def __getattr__(name: str) -> object:
    instead = f". {_INSTEAD[name]}" if name in _INSTEAD else ""
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{instead}")
