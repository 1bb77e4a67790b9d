"""Checking the data that `fit` and `predict` are given, and casting it to the model's dtype."""

from typing import Any

import numpy as np

from ..compiler import Compiled
from ..compiler.memory import contiguous
from ..core import Tensor
from ..nn import Module
from ..ops import Array

#: Arrays are searched this many entries at a time, so that one on disk is never loaded whole.
_BLOCK = 1 << 18


def as_rows(data: Any, name: str) -> np.ndarray[Any, Any]:
    """`data` as an array of numbers with at least one axis. An array is not copied."""
    array = np.asanyarray(data.array if isinstance(data, Tensor) else data)
    if array.dtype == object:  # as a data frame with columns of several types gives
        try:
            array = array.astype(float)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold numbers: {error}. Encode it first.") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must hold numbers, not {array.dtype}. "
            "np.unique(labels, return_inverse=True) turns labels into numbers."
        )
    if array.ndim == 0:
        raise ValueError(f"{name} must have a row for each sample, but it is a single {data!r}")
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        raise ValueError(f"{name} has masked entries. Fill them in, or leave those rows out.")
    if array.dtype.itemsize < 4 and array.dtype.kind == "f":
        return array.astype(np.float32)
    if isinstance(array, np.memmap):
        return array
    return contiguous(array, array.dtype.newbyteorder("="))


def checked(dtype: Any, names: tuple[str, ...], data: Any) -> tuple[np.ndarray[Any, Any], ...]:
    """Inputs and targets as arrays of one length, with nothing in them that is not finite."""
    arrays = tuple(as_rows(x, name) for x, name in zip(data, names, strict=False))
    if len({len(x) for x in arrays}) > 1:
        raise ValueError(
            f"{names[0]} has {len(arrays[0])} rows, but {names[1]} has {len(arrays[1])}"
        )
    if not len(arrays[0]):
        raise ValueError(f"{names[0]} has no rows")
    for array, name in zip(arrays, names, strict=False):
        step = max(_BLOCK * len(array) // max(array.size, 1), 1)
        for start in range(0, len(array), step) if array.dtype.kind == "f" else ():
            with np.errstate(over="ignore"):
                finite = np.isfinite(array[start : start + step].astype(dtype, copy=False))
            if not finite.all():
                row, *rest = np.argwhere(~finite)[0]
                raise ValueError(
                    f"row {start + row} of {name} holds {array[(start + row, *rest)]}, which "
                    f"is not a finite {np.dtype(dtype)}. Fill it in, or leave the row out."
                )
    return arrays


def uncompiled(model: Any) -> Module:
    """`fit` and `predict` compile more than the model, so they want the model itself."""
    model = model.function if isinstance(model, Compiled) else model
    if not isinstance(model, Module):
        raise TypeError(f"the model must be an nn.Module, not a {type(model).__name__}")
    return model


class Casts:
    """How batches become tensors for a model."""

    def __init__(self, model: Module) -> None:
        self.dtype = next((p.dtype for p in model.parameters()), np.dtype(np.float32))
        self.takes_indices = any(hasattr(part, "num_embeddings") for part in model.modules())

    def inputs(self, x: Array) -> Tensor:
        """Integers become floats too, so that `x - 128` cannot wrap, unless they are indices."""
        return Tensor(x, np.int64 if self.takes_indices and x.dtype.kind in "iu" else self.dtype)

    def targets(self, y: Array) -> Tensor:
        return Tensor(y, self.dtype if y.dtype.kind in "fb" else np.int64)
