"""PyTorch's names for what tinygrad_xg has. Importing it turns on `xg.pytorch_mode`.

>>> scores = torch.tensor([[0.5, 2.0]])
>>> torch.max(scores, 1).indices, scores.dtype == torch.float32
(tensor([1]), True)
"""

# ruff: noqa: F401
import warnings
from math import e, inf, nan, pi
from typing import Any

import numpy as np

from .. import data as _data
from .. import distributions as _distributions
from .. import nn as _nn
from .. import optim as _optim
from ..core import enable_grad, no_grad, pytorch_mode
from . import autograd, functions, hardware, serialization, sparse, vision
from .autograd import inference_mode, is_grad_enabled, set_grad_enabled
from .functions import *  # noqa: F403
from .hardware import *  # noqa: F403
from .modules import alias, install, lacking, module, refused
from .serialization import load, save
from .sparse import mm as spmm
from .sparse import sparse_coo_tensor
from .types import *  # noqa: F403

__version__ = "2.16.0+tinygrad_xg"  # the release of PyTorch that this follows

nn = module(
    "nn",
    _nn,
    functional=module("nn.functional", _nn.functional),
    init=module("nn.init", _nn.init),
    utils=module("nn.utils", _nn.utils, rnn=module("nn.utils.rnn", _nn.utils.rnn)),
    parallel=hardware.parallel,
    DataParallel=hardware.DataParallel,
    parameter=module("nn.parameter", Parameter=_nn.Parameter),
)
# PyTorch sorts its layers into these files, and some scripts name them.
_FILES = "activation batchnorm container conv dropout linear loss module normalization pooling rnn"
nn.modules = module("nn.modules", _nn, NonDynamicallyQuantizableLinear=_nn.Linear)
for _name in (*_FILES.split(), "sparse", "transformer"):
    setattr(nn.modules, _name, alias(f"nn.modules.{_name}", nn.modules))

optim = module("optim", _optim, lr_scheduler=module("optim.lr_scheduler", _optim.lr_scheduler))
optim.optimizer = alias("optim.optimizer", optim)
distributions = module("distributions", _distributions)
for _name in ("bernoulli", "categorical", "distribution", "kl", "multinomial", "normal", "uniform"):
    setattr(distributions, _name, alias(f"distributions.{_name}", distributions))

_LOADING = ("Dataset", "Sampler", "Subset", "DataLoader", "random_split", "default_collate")
utils = module(
    "utils",
    data=module(
        "utils.data", **{x: getattr(_data, x) for x in _data.__all__ if x.endswith(_LOADING)}
    ),
    tensorboard=module("utils.tensorboard"),
)
for _name in ("dataloader", "dataset", "sampler"):
    setattr(utils.data, _name, alias(f"utils.data.{_name}", utils.data))


def _summary_writer(log_dir: Any = None, *args: Any, **kwargs: Any) -> Any:
    """The writer of tensorboardX, which has PyTorch's interface."""
    try:
        import tensorboardX  # type: ignore[import-not-found, unused-ignore]
    except ModuleNotFoundError:
        raise ModuleNotFoundError("SummaryWriter needs `pip install tensorboardX`") from None
    return tensorboardX.SummaryWriter(log_dir, *args, **kwargs)


utils.tensorboard.SummaryWriter = _summary_writer
onnx = module("onnx", export=refused("torch.onnx.export"))
random = module("random", manual_seed=functions.manual_seed)


def load_ipython_extension(shell: Any) -> None:
    """The work of `%load_ext tinygrad_xg.torch`."""
    install()


globals().update(
    functions.GENERATED,
    __getattr__=lacking(__name__),
    half=np.dtype("float16"), float=np.dtype("float32"), double=np.dtype("float64"),
    short=np.dtype("int16"), int=np.dtype("int32"), long=np.dtype("int64"), bool=np.dtype("bool"),
)  # fmt: skip

pytorch_mode(True)
# PyTorch gives inf and NaN without a word, and scripts count on that, as in `log(mask)`.
warnings.filterwarnings("ignore", ".* encountered in", RuntimeWarning, "tinygrad_xg|numpy")
