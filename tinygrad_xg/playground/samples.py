"""A data set as a page holds it: the training rows, then those held out, and what they mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..training.feeds import split
from ..training.inputs import Casts
from ..training.metrics import accuracy

#: How many rows, and how many bytes of them, a page may hold.
MOST_ROWS, MOST_BYTES = 10_000, 32 << 20
#: A table with more columns than this is shown a sample at a time, as images are.
WIDEST = 32


class Samples:
    """`X` and `y`, of which the first `trained` rows are for training."""

    def __init__(
        self,
        casts: Casts,
        pair: Any,
        validation: Any,
        seed: int,
        features: Sequence[str] | None,
        classes: Sequence[str] | None,
    ) -> None:
        features = getattr(pair[0], "columns", None) if features is None else features
        X, y = _checked(casts, pair, "X", "y")
        if isinstance(validation, int | float | np.number):
            kept, held = split(y, float(validation), seed)
            X, y, validation = X[kept], y[kept], (X[held], y[held])
        self.trained = len(X)
        if validation is not None:
            more = _checked(casts, validation, "the validation X", "the validation y")
            if [x.shape[1:] for x in more] != [X.shape[1:], y.shape[1:]]:
                raise ValueError("the validation rows must have the shapes of the training rows")
            X, y = np.concatenate([X, more[0]]), np.concatenate([y, more[1]])

        #: Whether each column is a quantity, so that the model can be drawn between the samples.
        self.is_table = X.ndim <= 2 and X[0].size <= WIDEST and not casts.takes_indices
        self.X = X.astype(casts.dtype) if self.is_table or X.dtype.kind in "fb" else X
        self.y = y.astype(casts.dtype if y.dtype.kind in "fb" else np.int64)
        self.features, self.classes = _names(features), _names(classes)
        if self.is_table and self.features and len(self.features) != X[0].size:
            raise ValueError(f"X has {X[0].size} columns, but features names {len(self.features)}")

    def task(self, outputs: Any, loss: Any) -> dict[str, Any]:
        """How many classes there are (0 in regression), and how outputs and targets name one."""
        y = self.y.reshape(len(self.y), -1)
        width = outputs[0].size
        task: dict[str, Any] = {"classes": 0}
        are_labels = y.dtype.kind == "i" and y.shape[1] == 1 and y.max() < width
        if width > 1 and outputs.ndim == 2 and are_labels:
            task = {"classes": width, "coding": "index"}
        elif width == y.shape[1] > 1 and y.min() >= 0 and np.allclose(y.sum(1), 1, atol=0.01):
            task = {"classes": width, "coding": "one-hot"}
        elif width == y.shape[1] == 1 and np.isin(y, (no := min(max(y.min(), -1), 0), 1)).all():
            # An output of 0.25 says yes if it is a raw score, and no if it is a probability.
            yes = np.full_like(outputs[:1], 0.25), np.ones_like(self.y[:1])
            threshold = 0 if no or accuracy(*yes, loss) else 0.5
            task = {"classes": 2, "coding": "yes-no", "no": float(no), "threshold": threshold}
        if self.classes and len(self.classes) != task["classes"]:
            raise ValueError(
                f"the model tells {task['classes']} classes apart, "
                f"but classes names {len(self.classes)}"
            )
        bounded = outputs.min() >= 0 and outputs.max() <= 1 and task.get("coding") != "index"
        return task | {"names": self.classes, "probabilities": bool(bounded)}

    def describe(self) -> dict[str, Any]:
        return {
            "trained": self.trained,
            "held": len(self.X) - self.trained,
            "table": self.is_table,
            "features": self.features,
            "columns": self._telling_columns() if self.is_table else None,
        }

    def _telling_columns(self) -> list[int]:
        """The two that are most correlated with the target. Few values make a poor picture."""
        X, y = (x.reshape(len(x), -1).astype(float) for x in (self.X, self.y))
        X, y = X - X.mean(axis=0), y[:, 0] - y[:, 0].mean()
        correlations = abs(y @ X) / (np.linalg.norm(X, axis=0) + 1e-30)
        are_varied = [len(np.unique(column)) > 2 for column in X.T]
        return sorted(np.lexsort([correlations, are_varied])[-2:].tolist())


def _names(names: Any) -> list[str] | None:
    return None if names is None else [str(name) for name in names]


def _checked(casts: Casts, pair: Any, *names: str) -> tuple[Any, ...]:
    if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[1] is None:
        raise TypeError(f"a playground needs {names[0]} and {names[1]} as a pair of arrays")
    shape = getattr(pair[0], "shape", (0,))  # A large set is refused before it is read.
    arrays = casts.checked(pair, *names) if not shape or shape[0] <= MOST_ROWS else pair
    if len(arrays) > 2:
        raise TypeError("a playground's model takes one array. Join the inputs into one.")
    X = arrays[0]
    if len(X) > MOST_ROWS or X.nbytes > MOST_BYTES:
        raise ValueError(
            f"a playground holds up to {MOST_ROWS:,} rows and {MOST_BYTES >> 20} MiB, but "
            f"{names[0]} has shape {X.shape}. Pass some of its rows."
        )
    return tuple(arrays)
