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
lazy from ..compiler import Traced

_UNSEEN = {"journal": None, "observer": None, "profile": None, "numpy_only": True}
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
        vector = np.concatenate([*carried, *constants, *xs], axis=None)
        last, _, ys = self.outputs(scan_op(vector, scan=self))
        return last, ys

    def inputs(self, vector: Array) -> list[list[Array]]:
        """The carried arrays, the constants and the `xs`."""
        return _parts(vector, [self.carried, self.constants], [self.xs])

    def outputs(self, vector: Array) -> list[list[Array]]:
        """The last carried arrays, those of each step, and the `ys`."""
        return _parts(vector, [self.carried], [self.carried * self.remembers, self.ys])

    def run(self, carried: Any, xs: Any, constants: Any, last: Any, stacks: Any) -> None:
        """Take the steps on real arrays. The results are written into `last` and `stacks`."""
        state, loop = _compiled(self, xs[0].dtype, threading.get_ident())
        order, done = slice(None, None, -1 if self.reverse else 1), 0
        with using(interpreter=Recorder(), recording=False, **_UNSEEN):
            for tensor, array in zip(state, carried + constants, strict=True):
                tensor.array = array.copy()  # A view would keep the whole vector alive.
            for parts in loop.stretches(Steps.alike(xs, np.arange(len(xs[0]))[order])):
                for stack, part in zip(stacks, parts, strict=True):
                    stack[order][done : done + len(part)] = part
                done += len(parts[0]) if parts else 0
        for array, tensor in zip(last, state, strict=False):
            array[...] = tensor.array

    def backward(self, remembers: bool) -> Scan:
        """The scan that gives this one's gradient."""
        return replace(
            self,
            body=_Backward(self),
            carried=self.carried + self.constants,  # The constants' gradients add up along the way.
            xs=self.carried + self.xs + self.carried + self.ys,
            ys=self.xs,
            reverse=not self.reverse,
            remembers=remembers,
        )


def _size(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes))


def _parts(vector: Array, once: Sequence[Shapes], each_step: Sequence[Shapes]) -> list[list[Array]]:
    fixed, varying = (sum(map(_size, own)) for own in (once, each_step))
    length, start = (len(vector) - fixed) // max(varying, 1), 0
    groups: list[list[Array]] = []
    for shapes in (*once, *[[(length, *shape) for shape in group] for group in each_step]):
        groups.append([])
        for shape in shapes:
            groups[-1].append(vector[start : (start := start + math.prod(shape))].reshape(shape))
    return groups


def _filled(fill: Callable[..., None], size: int, *vectors: Array) -> Array:
    """The vector that `fill` writes. A compiled program leaves a place for that call."""
    if all(type(x) is np.ndarray for x in vectors):
        fill(*vectors, out=(out := np.empty(size, vectors[0].dtype)))
        return out
    if type(vectors[0]) is not Traced:
        raise TypeError("this loop is not unrolled")  # So a tracer calls it on real arrays.
    return vectors[0].call(fill, (size,), *vectors[1:])


def _forward(vector: Array, *, scan: Scan) -> Array:
    def forward(vector: Array, out: Array) -> None:
        (carried, constants, xs), (last, seen, ys) = scan.inputs(vector), scan.outputs(out)
        scan.run(carried, xs, constants, last, seen + ys)

    once, each = _size(scan.carried), _size(scan.carried * scan.remembers + scan.ys)
    length = (len(vector) - _size(scan.carried + scan.constants)) // _size(scan.xs)
    return _filled(forward, once + length * each, vector)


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


def _backward_inputs(scan: Scan, vector: Array, out: Array, upstream: Array) -> Any:
    _, constants, xs = scan.inputs(vector)
    (_, seen, _), (d_last, d_seen, d_ys) = scan.outputs(out), scan.outputs(upstream)
    zeros = [np.zeros(shape, out.dtype) for shape in scan.constants]
    return d_last + zeros, seen + xs + d_seen + d_ys, constants


def _rule(upstream: Array, out: Array, vector: Array, *, scan: Scan) -> Array:
    kinds = {type(vector), type(out), type(upstream)}
    if kinds != {np.ndarray} and (type(vector) is not Traced or kinds - {np.ndarray, Traced}):
        backward = scan.backward(remembers=isinstance(upstream, Tensor))
        sums, d_xs = backward(*_backward_inputs(scan, vector, out, upstream))
        return np.concatenate([*sums, *d_xs], axis=None)

    def gradient(*vectors: Array, out: Array) -> None:
        """Where no graph is needed, the inputs need not be joined."""
        d_carried, d_constants, d_xs = scan.inputs(out)
        carried, xs, constants = _backward_inputs(scan, *vectors)
        scan.backward(remembers=False).run(carried, xs, constants, d_carried + d_constants, d_xs)

    return _filled(gradient, len(vector), vector, out, upstream)


scan_op = Op(
    "scan", _forward, [_rule], r"\operatorname{scan}(#1)", [r"\operatorname{scan}^\top(#g)"]
)
BUILT_IN.add(scan_op)
