"""The engine. Read tensor.py, graph.py and backward.py, in that order. The rest can wait."""

import numpy as np

from .gradients import grad
from .interpreter import EAGER, composite, eager
from .mode import enable_grad, mode, no_grad, using
from .pytorch import pytorch_mode
from .random import Generator, current_generator, manual_seed
from .state import Journal
from .tensor import Tensor, wrap

# glibc maps fresh pages for each large array, and faults them in one by one, until it has once seen
# so large a block freed. This shows it one. It is never touched, so it costs nothing.
np.empty(31 << 20, np.uint8)

__all__ = [
    "EAGER", "Generator", "Journal", "Tensor", "composite", "current_generator", "eager",
    "enable_grad", "grad", "manual_seed", "mode", "no_grad", "pytorch_mode", "using", "wrap",
]  # fmt: skip
