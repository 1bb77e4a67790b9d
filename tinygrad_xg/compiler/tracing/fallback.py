"""Calls that the compiler cannot lower. NumPy makes them, between the compiled kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...ops import Tracer
from ...ops.nested import find_nested, map_nested
from ..errors import CompileError
from ..ir import values as ir


@dataclass(eq=False)
class Hole:
    """Where a traced array stood among the arguments."""

    weak: bool


@dataclass(eq=False)
class Fallback:
    """One result of a function: calling this fills the holes and computes it."""

    function: Callable[..., Any]
    arguments: Any
    position: int = 0

    def results(self, arrays: list[Any]) -> Any:
        remaining = iter(arrays)
        args, kwargs = map_nested(
            Hole,
            lambda hole: next(remaining).item() if hole.weak else next(remaining),
            self.arguments,
        )
        with np.errstate(all="ignore"):
            return self.function(*args, **kwargs)

    def __call__(self, *arrays: Any, out: Any) -> None:
        results = self.results([x.copy() for x in arrays])  # It may keep them, or write to them.
        result = find_nested(np.ndarray | np.generic, results)[self.position]
        if result.shape != out.shape:
            raise ValueError(f"the shape that {self} gives depends on the values")
        out[...] = result

    def __str__(self) -> str:
        return getattr(self.function, "__name__", "function")


def _sample(x: Any, generator: np.random.Generator, trial: int) -> np.ndarray[Any, Any]:
    """Values that most functions accept. Matrices are positive definite, and indices are 0."""
    if x.dtype.kind != "f":
        return np.full(x.shape, trial if x.dtype == bool or x.weak else 0, x.dtype)
    if x.ndim >= 2 and x.shape[-1] == x.shape[-2]:
        return np.broadcast_to(np.eye(x.shape[-1]) + trial / 4, x.shape).astype(x.dtype)
    return (generator.uniform(0.1, 0.9, x.shape) if trial else np.zeros(x.shape)).astype(x.dtype)


def leave_to_numpy(like: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Trace a call without looking inside. Two trial calls tell the shapes of its results."""
    inputs = find_nested(Tracer, (args, kwargs))
    if higher := [x for x in inputs if x._level > like._level]:
        return higher[0]._unlisted(function, args, kwargs)
    inputs = [x for x in inputs if x.size]
    arguments = map_nested(
        Tracer, lambda x: Hole(x.weak) if x.size else np.zeros(x.shape, x.dtype), (args, kwargs)
    )
    call = Fallback(function, map_nested(np.ndarray, np.copy, arguments))
    generator = np.random.default_rng(0)

    def shapes(results: Any) -> list[Any]:
        return [np.shape(x) for x in find_nested(np.ndarray | np.generic, results)]

    def attempt(trial: int) -> Any:
        return call.results([_sample(x, generator, trial) for x in inputs])

    try:
        results = attempt(1)
    except Exception as error:
        raise CompileError(f"{call} failed on trial values of these shapes: {error}") from error
    if type(results) in (int, float, bool):
        raise CompileError(f"{call} gives a Python value, and compiled code runs without Python")
    try:
        steady = shapes(attempt(0)) == shapes(results)
    except Exception:  # It dislikes zeros. The shapes are checked at each run in any case.
        steady = True
    if not steady or function in (np.unique, np.bincount):
        raise CompileError(f"the shape that {call} gives depends on the values")
    positions = iter(range(len(shapes(results))))

    def traced(result: Any) -> Any:
        how = Fallback(call.function, call.arguments, next(positions))
        if result.size == 0:
            return like._wrap(result)
        values = [x.value for x in inputs]
        return type(like)(
            like.program, like.program.add(ir.Call, result.shape, result.dtype, values, how)
        )

    return map_nested(np.ndarray | np.generic, traced, results)
