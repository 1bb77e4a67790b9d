"""A loop over time as a single op, whose step is compiled once for sequences of any length.

Its gradient is another such loop, run the other way, so it has derivatives of any order. The op
takes all its arrays joined in one vector, and gives one back. Then one rule serves them all.
"""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import Tensor, grad, mode, using, wrap
from ..ops import Array, Op
from ..ops.op import BUILT_IN
from .loop import Loop, Steps
from .recorder import Recorder

type Shapes = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Scan:
    """`body(*carried, *xs, *constants)` gives `(*carried, *ys)`. The shapes are of one step."""

    body: Callable[..., Sequence[Tensor]]
    carried: Shapes
    xs: Shapes
    constants: Shapes
    ys: Shapes
    reverse: bool = False
    #: Whether the result also has what was carried into each step, which the gradient needs.
    remembers: bool = True

    @classmethod
    def of(cls, body: Any, carried: Any, xs: Any, constants: Any, ys: Any, reverse: bool) -> Scan:
        """The scan for these tensors, whose `ys` have these shapes."""
        once, fixed = (tuple(x.shape for x in group) for group in (carried, constants))
        rows = tuple(x.shape[1:] for x in xs)
        return cls(body, once, rows, fixed, tuple(ys), reverse, mode.recording)

    def __call__(self, carried: Any, xs: Any, constants: Any) -> tuple[list[Array], list[Array]]:
        """What is carried out of the last step, and the stacked `ys`."""
        last, _, ys = self.outputs(scan_op(_joined(*carried, *constants, *xs), scan=self))
        return last, ys

    def inputs(self, vector: Array) -> list[list[Array]]:
        """The carried arrays, the constants and the `xs`."""
        return _parts(vector, [self.carried, self.constants], [self.xs])

    def outputs(self, vector: Array) -> list[list[Array]]:
        """The last carried arrays, those of each step, and the `ys`."""
        return _parts(vector, [self.carried], [self.carried * self.remembers, self.ys])


def _joined(*arrays: Array) -> Array:
    return np.concatenate([x.reshape(-1) for x in arrays])


def _parts(vector: Array, once: Sequence[Shapes], each_step: Sequence[Shapes]) -> list[list[Array]]:
    fixed, varying = (
        sum(math.prod(x) for group in own for x in group) for own in (once, each_step)
    )
    length, start = (len(vector) - fixed) // max(varying, 1), 0
    groups: list[list[Array]] = []
    for shapes in (*once, *[[(length, *shape) for shape in group] for group in each_step]):
        groups.append([])
        for shape in shapes:
            groups[-1].append(vector[start : (start := start + math.prod(shape))].reshape(shape))
    return groups


def _forward(vector: Array, *, scan: Scan) -> Array:
    if type(vector) is not np.ndarray:
        raise TypeError("this loop is not unrolled")  # So a tracer calls it on real arrays.
    carried, constants, xs = scan.inputs(vector)
    state, loop = _compiled(scan, vector.dtype, threading.get_ident())
    rows = np.arange(len(xs[0]))[:: -1 if scan.reverse else 1]
    with using(interpreter=Recorder(), recording=False, journal=None, observer=None, profile=None):
        for tensor, array in zip(state, carried + constants, strict=True):
            tensor.array = array.copy()  # A view would keep the whole vector alive.
        stacked = [x[:: -1 if scan.reverse else 1] for x in loop.run(Steps.alike(xs, rows))]
    return _joined(*[x.array for x in state[: len(carried)]], *stacked)


@functools.lru_cache(32)
def _compiled(scan: Scan, dtype: Any, thread: int) -> tuple[list[Tensor], Loop]:
    state = [wrap(np.zeros(shape, dtype)) for shape in scan.carried + scan.constants]
    carried, constants = state[: len(scan.carried)], state[len(scan.carried) :]

    def step(*xs: Array) -> list[Tensor]:
        before = [Tensor(x) for x in carried]
        results = scan.body(*before, *map(wrap, xs), *constants)
        for tensor, new in zip(carried, results, strict=False):
            tensor.data = new
        return [*before * scan.remembers, *results[len(carried) :]]

    return state, Loop(step, compile=True, trusted=True)


@dataclass(frozen=True)
class _Backward:
    """One step of the backward pass through a scan. It works the forward step out again."""

    scan: Scan

    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        scan, remaining = self.scan, iter(tensors)
        groups = (
            scan.carried,
            scan.constants,
            scan.carried,
            scan.xs,
            scan.carried,
            scan.ys,
            scan.constants,
        )
        d_after, sums, carried, xs, d_seen, d_ys, constants = (
            [next(remaining) for _ in shapes] for shapes in groups
        )
        create_graph = mode.recording
        with using(recording=True):
            inputs = [x.clone().requires_grad_() for x in (*carried, *xs, *constants)]
            pairs = zip(scan.body(*inputs), d_after + d_ys, strict=True)
            seeds = {y.clone(): seed for y, seed in pairs if y.requires_grad}
            found = grad([*seeds], inputs, [*seeds.values()], None, create_graph, allow_unused=True)
        parts = iter(
            [np.zeros_like(x) if g is None else g for x, g in zip(inputs, found, strict=True)]
        )
        d_carried, d_xs = [x + next(parts) for x in d_seen], [next(parts) for _ in xs]
        return [*d_carried, *[x + next(parts) for x in sums], *d_xs]


def _rule(upstream: Array, out: Array, vector: Array, *, scan: Scan) -> Array:
    _, constants, xs = scan.inputs(vector)
    (_, seen, _), (d_last, d_seen, d_ys) = scan.outputs(out), scan.outputs(upstream)
    backward = replace(
        scan,
        body=_Backward(scan),
        carried=scan.carried + scan.constants,  # The constants' gradients add up along the way.
        xs=scan.carried + scan.xs + scan.carried + scan.ys,
        ys=scan.xs,
        reverse=not scan.reverse,
        remembers=isinstance(upstream, Tensor),
    )
    zeros = [np.zeros(shape, out.dtype) for shape in scan.constants]
    sums, d_xs = backward(d_last + zeros, seen + xs + d_seen + d_ys, constants)
    return _joined(*sums, *d_xs)


scan_op = Op(
    "scan", _forward, [_rule], r"\operatorname{scan}(#1)", [r"\operatorname{scan}^\top(#g)"]
)
BUILT_IN.add(scan_op)
