"""Running a model on data."""

from typing import Any

import numpy as np

from ..core import Tensor, eager, no_grad
from ..nn import Module
from ..ops.nested import find_nested, map_nested
from ..tape import Loop, Steps, join
from .inputs import Casts, as_rows, require_one_length, uncompiled
from .modes import in_eval
from .settings import require_count, require_mode

#: The rows of a batch. It never varies, since a model may mix the rows that it is given.
_USUAL = 128


def predict(
    model: Module, X: Any, batch_size: int | None = None, compile: bool | str = "auto"
) -> Any:
    """The model's output for each row of `X`, as a NumPy array (or a tuple, if it gives several).

    The model runs in eval mode, a batch at a time, and is compiled if there is enough work. By
    default a batch has 128 rows. Other threads may use the model meanwhile, or train it.

    >>> xg.predict(nn.Linear(2, 3), [[0.5, 1.0]]).shape
    (1, 3)
    """
    if batch_size is not None:
        require_count("batch_size", batch_size)
    require_mode(compile)
    predictor = Predictor(uncompiled(model), batch_size, compile)
    parts = predictor.casts.parts(X, "X")
    arrays = [as_rows(x, name) for name, x in parts.items()]
    require_one_length(list(parts), arrays)
    return predictor(*arrays)


class Predictor:
    """The work of `predict`. One that is kept, and expects `repeats` calls, compiles only once."""

    def __init__(
        self, model: Module, batch_size: int | None = None, compile: Any = "auto", repeats: int = 1
    ) -> None:
        self.model, self.batch_size, self.repeats = model, batch_size or _USUAL, repeats
        self.casts = Casts(model)
        #: Whether the loss that `evaluate` applies to the outputs has turned out to be a sum.
        self.is_summed: bool | None = None
        self._loop, self._rest = (
            Loop(_row_for_row(self.casts), compile),
            Loop(self.casts.output, compile is True),
        )

    def __call__(self, *arrays: Any) -> Any:
        count, size = len(arrays[0]), self.batch_size
        with in_eval(self.model), no_grad():
            if count <= size:
                if self._rest.compile and count:
                    return self._whole_batches(self._rest, arrays, 1, count)
                return self._eagerly(self.casts.output, arrays)
            whole = count - count % size
            parts = [self._whole_batches(self._loop, arrays, count // size, size)]
            if whole < count:
                parts.append(self._eagerly(self._loop.function, [x[whole:] for x in arrays]))
            return join(parts)

    def _whole_batches(self, loop: Loop, arrays: Any, count: int, size: int) -> Any:
        steps = Steps.alike(arrays, np.arange(count * size).reshape(count, size))
        loop.forget(steps)
        loop.foreseen = count * self.repeats

        def merged(x: Any) -> Any:
            return x[0] if count == 1 else x.reshape(count * size, *x.shape[2:])

        return map_nested(np.ndarray, merged, loop.run(steps))

    def _eagerly(self, function: Any, arrays: Any) -> Any:
        """A lone batch gives the same bits at each call, so it stays off the tape."""
        with eager():
            return map_nested(Tensor, Tensor.numpy, function(*arrays))


def _row_for_row(casts: Casts) -> Any:
    def forward(*arrays: Any) -> Any:
        output, rows = casts.output(*arrays), len(arrays[0])
        for part in find_nested(Tensor, output):
            if part.shape[:1] != (rows,):
                raise ValueError(
                    f"the model gives shape {part.shape} for {rows} rows, so the batches cannot "
                    "be joined. Return only what has a row for each, or pass batch_size=len(X)."
                )
        return output

    return forward
