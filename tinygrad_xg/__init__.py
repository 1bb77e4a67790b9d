"""A small autograd framework for building networks, checking gradients and teaching backprop.

>>> x = xg.tensor(3.0, requires_grad=True)
>>> (x * x).backward()
>>> x.grad
tensor(6.)
"""

from typing import TYPE_CHECKING

from numpy import float32, float64, int32, int64

from . import nn, optim
from .core import Generator, Tensor, enable_grad, grad, manual_seed, no_grad
from .creation import *  # noqa: F403
from .functions import *  # noqa: F403
from .lazy import on_first_use as _on_first_use
from .ops import Op

__version__ = "0.1.0"

# These are imported when first used, so that `import tinygrad_xg` loads little but NumPy.
_HOMES = {
    "compiler": ("compile", "CompileError"),
    "training": ("fit", "predict", "History", "DivergedError", "fit_restarts", "anneal"),
    "checking": ("gradcheck", "GradcheckError", "compare_grads", "detect_anomaly", "AnomalyError"),
    "teaching": ("explain",),
    "transforms": ("jacobian", "hessian", "jvp", "hvp", "per_sample_grad"),
    "storage": ("save", "load", "save_checkpoint", "load_checkpoint"),
}
_LATER = {name: home for home, names in _HOMES.items() for name in names}
_PACKAGES = {
    "book": "book",
    "data": "data",
    "networks": "networks",
    "cluster": "cluster",
    "distance": "distance",
    "sampling": "sampling",
    "multiclass": "multiclass",
    "evaluation": "evaluation",
    "homework": "homework",
    "plots": "teaching.plots",
}

_INSTEAD = {
    "autograd": "Use xg.grad, xg.gradcheck and xg.Op.",
    "cuda": "Everything runs on the CPU, so leave the device out.",
    "device": "Everything runs on the CPU, so leave the device out.",
    "utils": "For batches, use xg.fit or xg.data.batches.",
}

if TYPE_CHECKING:
    from . import (
        book,
        cluster,
        data,
        distance,
        evaluation,
        homework,
        multiclass,
        networks,
        sampling,
    )
    from .checking import AnomalyError, GradcheckError, compare_grads, detect_anomaly, gradcheck
    from .compiler import CompileError, compile
    from .storage import load, load_checkpoint, save, save_checkpoint
    from .teaching import explain, plots
    from .training import DivergedError, History, anneal, fit, fit_restarts, predict
    from .transforms import hessian, hvp, jacobian, jvp, per_sample_grad

__getattr__, __dir__ = _on_first_use(globals(), _LATER | _PACKAGES, _INSTEAD)
