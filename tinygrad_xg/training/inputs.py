"""Checking the data that `fit` and `predict` are given, and casting it to the model's dtype."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Journal, Tensor
from ..nn import Module
from ..ops import Array
from ..ops.tracer import accepts
from ..tape import Compiled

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
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A", "E"])


def require_one_length(names: Sequence[str], arrays: Sequence[Array]) -> None:
    for name, x in zip(names, arrays, strict=False):
        if len(x) != len(arrays[0]):
            raise ValueError(f"{names[0]} has {len(arrays[0])} rows, but {name} has {len(x)}")


def checked(dtype: Any, names: Sequence[str], data: Any) -> tuple[np.ndarray[Any, Any], ...]:
    """Inputs and targets as arrays of one length, with nothing in them that is not finite."""
    arrays = tuple(as_rows(x, name) for x, name in zip(data, names, strict=False))
    require_one_length(names, arrays)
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
        self.model = model
        #: Whether integers are indices. None until the model has been tried on some.
        self.takes_indices: bool | None
        self.takes_indices = any(hasattr(x, "num_embeddings") for x in model.modules()) or None

    def parts(self, X: Any, name: str, rows: int | None = None) -> dict[str, Any]:
        """The model's inputs by name. A tuple of arrays is several, unless they are its rows."""
        if type(X) is tuple and len(X) > 1 and all(getattr(x, "ndim", 0) for x in X):
            unlike = len({x.shape for x in X}) > 1 or rows == len(X[0]) != len(X)
            if unlike or not accepts(self.model.forward, None):
                return {f"{name}[{i}]": x for i, x in enumerate(X)}
        return {name: X}

    def checked(self, pair: Any, X_name: str = "X", y_name: str = "y") -> tuple[Array, ...]:
        """The arrays of the inputs, and then that of the targets."""
        X, y = pair
        parts = self.parts(X, X_name, len(y) if hasattr(y, "__len__") and np.ndim(y) else None)
        return checked(self.dtype, [*parts, y_name], [*parts.values(), y])

    def output(self, *arrays: Array) -> Any:
        """The model's output. If it fails on integers made floats, they are indices."""
        if self.takes_indices is not None or all(x.dtype.kind not in "iu" for x in arrays):
            return self._call(arrays)
        try:
            with Journal() as journal:
                output, self.takes_indices = self._call(arrays), False
            return output
        except IndexError, TypeError:
            journal.undo()
            self.takes_indices = True
        return self._call(arrays)

    def _call(self, arrays: Sequence[Array]) -> Any:
        inputs = tuple([self.inputs(x) for x in arrays])
        apart = len(inputs) == 1 or accepts(self.model.forward, *inputs)
        return self.model(*inputs) if apart else self.model(inputs)

    def inputs(self, x: Array) -> Tensor:
        """Integers become floats too, so that `x - 128` cannot wrap, unless they are indices."""
        return Tensor(x, np.int64 if self.takes_indices and x.dtype.kind in "iu" else self.dtype)

    def targets(self, y: Array) -> Tensor:
        return Tensor(y, self.dtype if y.dtype.kind in "fb" else np.int64)
