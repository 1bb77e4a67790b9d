"""PyTorch's names for dtypes and for the classes of tensors."""

import math
from typing import Any

import numpy as np

from .. import core
from ..core.pytorch import default_float
from ..creation import tensor, zeros

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
    "LongTensor", "ShortTensor", "Size", "Tensor", "bfloat16", "device", "dtype", "finfo",
    "float16", "float32", "float64", "iinfo", "int8", "int16", "int32", "int64", "uint8",
]  # fmt: skip

float16, float32, float64 = map(np.dtype, ("float16", "float32", "float64"))
int8, int16, int32, int64, uint8 = map(np.dtype, ("int8", "int16", "int32", "int64", "uint8"))
dtype, iinfo = np.dtype, np.iinfo


class Size(tuple[int, ...]):
    """A tensor's shape. `Tensor(shape)` takes it for lengths, and any other tuple for values."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        part = tuple.__getitem__(self, index)
        return Size(part) if type(index) is slice else part

    def numel(self) -> int:
        return math.prod(self)


class _BFloat16:
    """Scripts name it in a table of dtypes. NumPy asks for `dtype` once it is really used."""

    @property
    def dtype(self) -> Any:
        raise TypeError("tinygrad_xg has no bfloat16. Use torch.float32.")


bfloat16 = _BFloat16()


class finfo:
    """The limits of a float dtype, as Python's numbers.

    >>> torch.finfo(torch.float32).eps == 2**-23
    True
    """

    def __init__(self, type: Any = float32) -> None:
        limits = np.finfo(type)
        self.bits = limits.bits
        self.eps, self.tiny = float(limits.eps), float(limits.tiny)
        self.min, self.max = float(limits.min), float(limits.max)


class Device(str):
    """The name of a device. Tensors refuse any but the CPU.

    >>> torch.device("cpu").type
    'cpu'
    """

    def __new__(cls, type: str, index: int | None = None) -> Device:
        return super().__new__(cls, type if index is None or type == "cpu" else f"{type}:{index}")

    @property
    def type(self) -> str:
        return str(self).partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return int(self.partition(":")[2]) if ":" in self else None

    def __repr__(self) -> str:
        return f"device(type={self.type!r})"


device = Device


class TensorType(type):
    """There is one class of tensors. PyTorch's others are ways to make and to recognise them."""

    def __call__(cls, *args: Any, device: Any = "cpu") -> Any:
        dtype = vars(cls).get("dtype", default_float())
        if all(isinstance(n, int | np.integer) for n in args):  # They are lengths.
            return zeros(args or 0, dtype=dtype, device=device)
        (data,) = args
        make: Any = zeros if isinstance(data, Size) else tensor
        return make(data, dtype=dtype, device=device)

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, core.Tensor) and x.dtype == vars(cls).get("dtype", x.dtype)

    def __subclasscheck__(cls, kind: type) -> bool:
        return issubclass(kind, core.Tensor)

    def __eq__(cls, other: object) -> bool:  # as in `type(x) == torch.Tensor`
        return other is cls or (cls is Tensor and other is core.Tensor)

    __hash__ = type.__hash__

    def __getattr__(cls, name: str) -> Any:
        return getattr(core.Tensor, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        setattr(core.Tensor, name, value)


class Tensor(metaclass=TensorType):
    """A float32 tensor of some lengths, or with some values. Any tensor is an instance.

    >>> torch.Tensor(2, 3).shape, torch.Tensor([2, 3]).tolist()
    ((2, 3), [2.0, 3.0])
    """

    def __init_subclass__(cls) -> None:
        raise TypeError("torch.Tensor cannot be subclassed here. Keep the tensor in an attribute.")


def _of(dtype: Any, name: str) -> Any:
    return TensorType(f"{name}Tensor", (), {"dtype": np.dtype(dtype)})


HalfTensor, FloatTensor = _of(float16, "Half"), _of(float32, "Float")
DoubleTensor, BoolTensor = _of(float64, "Double"), _of(bool, "Bool")
ByteTensor, ShortTensor = _of(uint8, "Byte"), _of(int16, "Short")
IntTensor, LongTensor = _of(int32, "Int"), _of(int64, "Long")
BY_NAME = {f"torch.{x.__name__}": x.dtype for x in [*globals().values()] if type(x) is TensorType}
del BY_NAME["torch.Tensor"]
