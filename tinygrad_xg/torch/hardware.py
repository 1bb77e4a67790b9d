"""Devices, mixed precision and several processes, as PyTorch has them where there is no GPU."""

import contextlib
import os
from types import SimpleNamespace
from typing import Any

from ..core import Tensor
from ..nn import Module
from .modules import module, refused

__all__ = [
    "accelerator",
    "amp",
    "autocast",
    "backends",
    "compile",
    "cuda",
    "distributed",
    "get_num_threads",
    "mps",
    "set_default_device",
    "set_float32_matmul_precision",
    "set_num_threads",
    "use_deterministic_algorithms",
    "version",
    "xpu",
]  # fmt: skip


def _nothing(*args: Any, **kwargs: Any) -> None:
    """Has no effect here, and would not change a result."""


def _no(*args: Any, **kwargs: Any) -> bool:
    return False


def compile(model: Any = None, **tuning: Any) -> Any:
    """The model or the function itself, since every loop is compiled once it recurs.

    >>> model = nn.Linear(2, 1)
    >>> torch.compile(model) is model
    True
    """
    return compile if model is None else model


class autocast(contextlib.ContextDecorator, contextlib.nullcontext):  # type: ignore[type-arg]
    """Does nothing, as in PyTorch when the GPU that it is meant for is absent."""

    def __init__(self, device_type: str = "cuda", dtype: Any = None, enabled: bool = True) -> None:
        super().__init__()
        if enabled and device_type == "cpu" and dtype != "float32":
            raise NotImplementedError("tinygrad_xg has no mixed precision. Pass enabled=False.")


class GradScaler:
    """Scales nothing, since no gradient is computed in half precision."""

    __init__ = unscale_ = update = load_state_dict = _nothing
    is_enabled = _no

    def scale(self, outputs: Any) -> Any:
        return outputs

    def step(self, optimizer: Any) -> Any:
        return optimizer.step()

    def get_scale(self) -> float:
        return 1.0

    def state_dict(self) -> dict[str, Any]:
        return {}


class DataParallel(Module):
    """Calls its `module`."""

    def __init__(self, module: Module, device_ids: Any = None) -> None:
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)


def _absent(name: str, **members: Any) -> Any:
    quiet = dict.fromkeys(["manual_seed", "manual_seed_all", "empty_cache"], _nothing)
    return module(name, is_available=_no, device_count=lambda: 0, **quiet, **members)


def set_default_device(device: Any) -> None:
    """Accepts only the CPU."""
    Tensor(0.0, device=device or "cpu")


def _gpu_autocast(enabled: bool = True, dtype: Any = None) -> autocast:
    return autocast()


amp = module("amp", autocast=autocast, GradScaler=GradScaler)
cuda = _absent("cuda", amp=module("cuda.amp", autocast=_gpu_autocast, GradScaler=GradScaler))
mps, xpu = _absent("mps"), _absent("xpu")
accelerator = _absent("accelerator", current_accelerator=_nothing)
backends = module(
    "backends",
    cudnn=_absent("backends.cudnn", enabled=True, benchmark=False, deterministic=False),
    cuda=module("backends.cuda", is_built=_no, matmul=SimpleNamespace(allow_tf32=False)),
    mps=_absent("backends.mps", is_built=_no),
)
distributed = module(
    "distributed",
    is_available=_no,
    is_initialized=_no,
    init_process_group=refused("torch.distributed.init_process_group"),
    destroy_process_group=refused("torch.distributed.destroy_process_group"),
)
parallel = module(
    "nn.parallel",
    DataParallel=DataParallel,
    DistributedDataParallel=refused("torch.nn.parallel.DistributedDataParallel"),
)
version = module("version", cuda=None)
set_num_threads = set_float32_matmul_precision = use_deterministic_algorithms = _nothing
get_num_threads = os.process_cpu_count
