"""A small autograd framework for building networks, checking gradients and teaching backprop.

>>> x = xg.tensor(3.0, requires_grad=True)
>>> (x * x).backward()
>>> x.grad
tensor(6.)
"""

from typing import TYPE_CHECKING

import lazy_loader as _lazy_loader
from numpy import float32, float64, int32, int64

from . import nn, optim
from .core import Generator, Tensor, eager, enable_grad, grad, manual_seed, no_grad
from .creation import *  # noqa: F403
from .functions import *  # noqa: F403
from .ops import Op
from .tape import compile, profile

__version__ = "0.1.0"

# These are imported when first used, so that `import tinygrad_xg` loads little but NumPy.
_HOMES = {
    "compiler": ("CompileError",),
    "training": ("fit", "predict", "History", "DivergedError", "fit_restarts", "anneal"),
    "checking": ("gradcheck", "GradcheckError", "compare_grads", "detect_anomaly", "AnomalyError"),
    "teaching": ("explain", "plots"),
    "transforms": ("jacobian", "hessian", "jvp", "hvp", "per_sample_grad", "vmap"),
    "storage": ("save", "load", "save_checkpoint", "load_checkpoint"),
}
_PACKAGES = "book cluster data distance evaluation homework multiclass networks sampling"
_find, _, _LATER = _lazy_loader.attach(__name__, _PACKAGES.split(), _HOMES)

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
    from .compiler import CompileError
    from .storage import load, load_checkpoint, save, save_checkpoint
    from .teaching import explain, plots
    from .training import DivergedError, History, anneal, fit, fit_restarts, predict
    from .transforms import hessian, hvp, jacobian, jvp, per_sample_grad, vmap


def __getattr__(name: str) -> object:
    if name not in _LATER:
        instead = f". {_INSTEAD[name]}" if name in _INSTEAD else ""
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}{instead}")
    globals()[name] = found = _find(name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_LATER})
