"""Running a model on data."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..compiler import Loop, Settling
from ..compiler.costs import WORTHWHILE
from ..core import Tensor, mode, no_grad, using
from ..core.census import Census
from ..nn import Module
from ..ops.nested import find_nested, map_nested
from .inputs import Casts, as_rows, uncompiled
from .settings import require_count, require_mode

#: The rows of a batch, and how many entries NumPy's arrays may have if they are to stay cached.
_USUAL, _CACHED = 128, 1 << 16
#: A usual batch is taken to make an array this large, since NumPy code in a model is not seen.
_UNSEEN = 1 << 11
#: Rough seconds that compiled code saves on an op, and on each entry of its result.
_OP, _ENTRY = 1e-5, 2e-9


@contextmanager
def switched(model: Module, training: bool) -> Iterator[None]:
    """Put the model in one mode for a while. Each part then goes back to its own."""
    before = {part: part.training for part in model.modules()}
    try:
        if training:
            model.train()  # A model's own `train` may keep some of its layers frozen.
        else:
            for part in filter(before.get, before):
                part.training = False
        yield
    finally:
        for part, mode_before in before.items():
            if part.training != mode_before:
                part.training = mode_before


def predict(
    model: Module, X: Any, batch_size: int | None = None, compile: bool | str = "auto"
) -> Any:
    """The model's output for each row of `X`, as a NumPy array (or a tuple, if it gives several).

    The model runs in eval mode, a batch at a time, and is compiled if there is enough work. By
    default a batch has 128 rows, or up to 4,096 if they fit the processor's cache.

    >>> xg.predict(nn.Linear(2, 3), [[0.5, 1.0]]).shape
    (1, 3)
    """
    if batch_size is not None:
        require_count("batch_size", batch_size)
    require_mode(compile)
    return Predictor(uncompiled(model), batch_size, compile)(as_rows(X, "X"))


class Predictor:
    """The work of `predict`. One that is kept, and expects `repeats` calls, compiles only once."""

    def __init__(
        self, model: Module, batch_size: int | None = None, compile: Any = "auto", repeats: int = 1
    ) -> None:
        self.model, self.batch_size, self.compile = model, batch_size, compile
        self.repeats, self.casts = repeats, Casts(model)

    @functools.cached_property
    def _loop(self) -> Loop:
        return Loop(_row_for_row(self.model, self.casts))

    def __call__(self, X: Any) -> Any:
        size = max(min(self.batch_size or _USUAL, len(X)), 1)
        with switched(self.model, training=False), no_grad():
            if len(X) > size:
                return join(list(self._batches(self._loop, X, size)))
            whole = _whole(self.model, self.casts)
            if self.compile is True and len(X):
                return next(self._batches(Loop(whole), X, size))
            return _plain(whole(X))

    def _batches(self, loop: Loop, X: Any, size: int) -> Iterator[Any]:
        done, eager_size = 0, size
        compiled = bool(self.compile) and X.flags.c_contiguous and mode.observer is None
        if self.compile is not True and mode.observer is None:
            with using(observer=(census := Census())):  # The first batch shows a row's work.
                first, done = _plain(loop.function(X[:size])), size
            yield first
            sizes = census.sizes
            eager_size = self.batch_size or size * max(_CACHED // max([*sizes, _UNSEEN]), 1)
            saved = len(X) * (sum(sizes) / size * _ENTRY + len(sizes) / eager_size * _OP)
            compiled = compiled and saved * self.repeats > WORTHWHILE
        while done < len(X):
            count = 0
            if compiled and len(X) - done >= size:
                try:
                    output, count = _whole_batches(loop, X[done:], size)
                    compiled = False  # What is left is the short batch, or one that fails a check.
                except Settling:
                    compiled = not done
                except Exception:  # If the fault is not the compiler's, the eager call raises it.
                    if self.compile is True:
                        raise
                    compiled = self.compile = False
            yield output if count else _plain(loop.function(X[done : done + eager_size]))
            done += count or eager_size


def _whole(model: Module, casts: Casts) -> Callable[[Any], Any]:
    return lambda x: model(casts.inputs(x))


def _row_for_row(model: Module, casts: Casts) -> Callable[[Any], Any]:
    def forward(x: Any) -> Any:
        output = model(casts.inputs(x))
        for part in find_nested(Tensor, output):
            if part.shape[:1] != x.shape[:1]:
                raise ValueError(
                    f"the model gives shape {part.shape} for {len(x)} rows, so the batches cannot "
                    "be joined. Return only what has a row for each, or pass batch_size=len(X)."
                )
        return output

    return forward


def _plain(output: Any) -> Any:
    return map_nested(Tensor, Tensor.numpy, output)


def _whole_batches(loop: Loop, X: Any, size: int) -> tuple[Any, int]:
    """The outputs of compiled code, and how many rows those cover."""
    steps = len(X) // size
    done, results = loop.run([X], np.arange(steps * size).reshape(steps, size), size)

    def merged(x: Any) -> Any:
        return x[0] if steps == 1 else x[:done].reshape(done * size, *x.shape[2:])

    return map_nested(np.ndarray, merged, results[size]), done * size


def join(parts: list[Any]) -> Any:
    """Join the outputs of several batches."""
    if isinstance(parts[0], tuple | list):
        return tuple(join(list(each)) for each in zip(*parts, strict=True))
    if isinstance(parts[0], dict):
        return {name: join([part[name] for part in parts]) for name in parts[0]}
    return (
        parts[0]
        if len(parts) == 1 or not isinstance(parts[0], np.ndarray)
        else np.concatenate(parts)
    )
