"""Seeded random programs, eager and compiled. `python -m tests.compiler.programs 10000` runs many.

Inputs are small multiples of 1/2, so sums and products are exact and ties are common. Ops that
jump, such as comparisons, are applied only to exact values, on which the two modes must agree.
"""

import functools
import sys
from collections import OrderedDict
from contextlib import contextmanager, nullcontext
from unittest import mock

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import compiler
from tinygrad_xg.compiler import pipeline
from tinygrad_xg.compiler.passes import blocking, memory
from tinygrad_xg.compiler.runtime import executable
from tinygrad_xg.ops import windows
from tinygrad_xg.tape import program

LENGTHS = [0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 33]
FENCE, PATTERN = 256, 0xA5

SMOOTH = [
    lambda x: xg.exp(x.clip(-8, 4)),
    lambda x: np.expm1(xg.tanh(x)),
    lambda x: xg.log(x * x + 1),
    lambda x: np.log1p(x * x),
    lambda x: xg.sqrt(x * x + 0.5),
    lambda x: (x * x + 1) ** -1.5,
    lambda x: 1 / (x * x + 1),
    lambda x: xg.sin(xg.tanh(x)) + xg.cos(xg.sigmoid(x)),
    lambda x: x.softmax(-1) if x.ndim and x.size else x,
    lambda x: x.log_softmax(0) if x.ndim and x.size else x,
    xg.tanh,
    xg.sigmoid,
    xg.softplus,
]
JUMPS = [
    xg.relu,
    abs,
    lambda x: x.clip(-1, 0.5),
    lambda x: np.floor(x) + np.sign(x) * x,
    lambda x: xg.where(x > 0, x, 0.5 * x),
    lambda x: x * ((x < 1) & ~(x == 0) | np.isnan(x)),
    lambda x: x * (x >= 0).sum(),
]
EXACT = [lambda x: -x, lambda x: x * x, lambda x: x / 2 + 1, lambda x: 3 - x, lambda x: x**3]


def draw_array(rng, shape, dtype, wild=False):
    array = (rng.integers(-4, 5, shape) / 2).astype(dtype)
    if wild:
        array = np.where(
            rng.random(shape) < 0.05, rng.choice([np.nan, np.inf, -np.inf], shape), array
        )
    return np.asarray(array, dtype)


def draw_slice(rng, n):
    ends = [None, None, int(rng.integers(-n - 1, n + 2))]
    return slice(pick(rng, ends), pick(rng, ends[1:]), pick(rng, [None, None, 2, -1, 3, -2]))


def pick(rng, options):
    return options[rng.integers(len(options))]


class Writer:
    """Writes a program an op at a time, running it eagerly to learn the shapes."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.dtype = pick(rng, [np.float32, np.float64])
        self.wild, self.refused = rng.random() < 0.15, False
        self.arrays, self.steps, self.values, self.exact = [], [], [], []
        self.new([pick(rng, LENGTHS) for _ in range(rng.integers(0, 5))][: 4 - rng.integers(2)])
        for _ in range(rng.integers(1, 12)):
            i = len(self.values) - 1 if rng.random() < 0.7 else rng.integers(len(self.values))
            if (
                self.values[i].dtype.kind == "f"
                and self.values[i].size < 20_000
                and not self.refused
            ):
                pick(rng, self.MOVES)(self, i, self.values[i])

    def given(self, array):
        self.arrays.append(array)
        self.steps.append(None)
        self.values.append(xg.tensor(array))
        self.exact.append(True)
        return len(self.values) - 1

    def new(self, shape):
        return self.given(draw_array(self.rng, tuple(shape), self.dtype, self.wild))

    def add(self, function, *inputs, exact=True):
        try:
            value = function(*[self.values[i] for i in inputs])
        except IndexError:  # A bad index stays in, and both modes must refuse it.
            value, self.refused = self.values[inputs[0]], True
        finite = np.nan_to_num(value.numpy().astype(float), posinf=0, neginf=0)
        if np.abs(finite).max(initial=0) < 1e4:
            short = np.abs(finite).max(initial=0) < 64 and (finite * 16 % 1 == 0).all()
            self.steps.append((function, inputs))
            self.values.append(value)
            self.exact.append(bool(exact and short and all(self.exact[i] for i in inputs)))

    def axes(self, x):
        return tuple(int(a) for a in self.rng.permutation(x.ndim)[: self.rng.integers(x.ndim + 1)])

    def unary(self, i, x):
        family = pick(self.rng, [SMOOTH, EXACT, JUMPS if self.exact[i] else SMOOTH])
        self.add(pick(self.rng, family), i, exact=family is not SMOOTH)

    def binary(self, i, x):
        rng = self.rng
        alike = [j for j, y in enumerate(self.values) if y.shape == x.shape and y.dtype.kind == "f"]
        shape = [pick(rng, [n, n, 1]) if n != 1 else pick(rng, [1, 3]) for n in x.shape]
        j = pick(rng, alike) if rng.random() < 0.5 else self.new(shape[rng.integers(x.ndim + 1) :])
        jumps = [np.maximum, np.minimum] * (self.exact[i] and self.exact[j])
        self.add(pick(rng, [np.add, np.subtract, np.multiply, *jumps]), i, j)

    def reduce(self, i, x):
        axes, keep = self.axes(x), bool(self.rng.integers(2))
        names = ["sum", "mean", "var", "logsumexp"] + ["max", "min"] * self.exact[i]
        name = pick(self.rng, names) if x.size else "sum"
        self.add(lambda x: getattr(x, name)(axes, keepdims=keep), i, exact=name not in names[1:4])

    def search(self, i, x):
        if x.size and self.exact[i]:
            axis, name = (
                pick(self.rng, [None, *range(x.ndim)]),
                pick(self.rng, ["argmax", "argmin"]),
            )
            self.add(lambda x: x + getattr(x, name)(axis, keepdims=True), i)

    def rearrange(self, i, x):
        rng, order = self.rng, tuple(self.rng.permutation(x.ndim))
        cut = rng.integers(x.ndim + 1)
        shape = pick(rng, [x.shape[::-1], (x.size,), (*x.shape[:cut], int(np.prod(x.shape[cut:])))])
        options = [lambda x: x.permute(order), lambda x: x.reshape(shape)]
        self.add(pick(rng, [*options, lambda x: np.broadcast_to(x, (2, *x.shape))]), i)

    def key(self, x):
        parts = [
            draw_slice(self.rng, n)
            if not n or self.rng.random() < 0.8
            else int(self.rng.integers(-n, n))
            for n in x.shape
        ]
        return tuple(parts[: self.rng.integers(x.ndim + 1)])

    def slice(self, i, x):
        key = (*self.key(x), *pick(self.rng, [(), (None,), (..., None)]))
        self.add(lambda x: x[key], i)

    def gather(self, i, x):
        if not x.ndim or not x.size:
            return
        rng, key, inputs = self.rng, [slice(None)] * x.ndim, [i]
        shape = pick(rng, [(), (1,), (5,), (9,), (3, 2), (0,)])
        axes = self.axes(x)[:2] or (0,)
        for axis in axes:
            reach = x.shape[axis] * (100 if rng.random() < 0.04 else 1)
            key[axis] = np.asarray(rng.integers(-reach, reach, shape))
        run_time = axes[: rng.integers(len(axes) + 1)]
        inputs += [
            self.given(key[axis].astype(pick(rng, [np.int32, np.int64]))) for axis in run_time
        ]

        def full_key(indices):
            return tuple(
                dict(zip(run_time, indices, strict=True)).get(a, k) for a, k in enumerate(key)
            )

        def write(x, *indices):
            y = x.clone()
            y[full_key(indices)] = 2 * x[full_key(indices)] + 1
            return y

        self.add(pick(rng, [lambda x, *at: x[full_key(at)]] * 2 + [write]), *inputs)

    def put(self, i, x):
        key = self.key(x)

        def write(x, values):
            y = x.clone()
            y[key] = values
            return y

        self.add(write, i, self.new(x[key].shape[self.rng.integers(2) :]))

    def join(self, i, x):
        axis = int(self.rng.integers(x.ndim + 1))
        if axis == x.ndim or self.rng.random() < 0.3:
            return self.add(lambda x: xg.stack([x, -x, x], axis), i)
        other = self.new(
            [pick(self.rng, LENGTHS) if a == axis else n for a, n in enumerate(x.shape)]
        )
        self.add(lambda x, y: xg.concatenate([y, x], axis), i, other)

    def matmul(self, i, x):
        if x.ndim:
            n = pick(self.rng, LENGTHS)
            batch = pick(self.rng, [(), x.shape[:-2]])
            self.add(
                np.matmul, i, self.new(pick(self.rng, [(*batch, x.shape[-1], n), x.shape[-1:]]))
            )

    def slide(self, i, x):
        k = min(x.ndim, int(self.rng.integers(1, 3)))
        size, stride, dilation = (tuple(map(int, self.rng.integers(1, 4, k))) for _ in range(3))
        if (
            k
            and x.size
            and all(
                d * (s - 1) < n + 2 for n, s, d in zip(x.shape[-k:], size, dilation, strict=True)
            )
        ):
            border = [(0, 0)] * (x.ndim - k) + [(1, 1)] * k

            def convolve(x, w):
                patches = windows.unfold(
                    windows.surround(x, border), size=size, stride=stride, dilation=dilation
                )
                return np.tensordot(patches, w, k)

            self.add(convolve, i, self.new((*size, *pick(self.rng, [(), (3,)]))))

    def cast(self, i, x):
        if self.exact[i]:
            self.add(lambda x: x.astype(np.float32).astype(np.float64).astype(x.dtype), i)

    def sort(self, i, x):
        if x.ndim and self.exact[i]:  # left to NumPy, between the kernels
            self.add(lambda x: x * np.argsort(x.detach(), kind="stable"), i)

    MOVES = (unary, unary, binary, binary, reduce, search, rearrange, rearrange, slice, gather, put)
    MOVES += (join, matmul, matmul, slide, cast, sort)


def train(steps, tensors):
    """Run the program, send a gradient back, and update the inputs in place."""
    values, remaining = [], iter(tensors)
    for step in steps:
        values.append(next(remaining) if step is None else step[0](*[values[i] for i in step[1]]))
    results = [x for x in values[-3:] if x.dtype.kind == "f"]
    weights = [np.arange(x.size).reshape(x.shape) % 3 - 1 for x in results]
    loss = sum((x * w).sum() for x, w in zip(results, weights, strict=True))
    results = [x.detach() for x in results]
    if getattr(loss, "requires_grad", False):
        loss.backward()
        for tensor in tensors:
            if tensor.grad is not None:
                tensor.data -= 0.5 * tensor.grad
    return results


@contextmanager
def fenced():
    """Put bytes around every buffer, and make sure that nothing has written to them."""
    blocks, allocate = [], memory.allocate

    def allocate_with_fence(nbytes):
        block = allocate(nbytes + 2 * FENCE)
        block[:] = PATTERN
        blocks.append(block)
        return block[FENCE : FENCE + nbytes]

    with (
        mock.patch.object(memory, "allocate", allocate_with_fence),
        mock.patch.object(executable, "allocate", allocate_with_fence),
    ):
        yield
    for block in blocks:
        assert (block[:FENCE] == PATTERN).all() and (block[-FENCE:] == PATTERN).all(), (
            "a stray write"
        )


@contextmanager
def processor(vector_bytes, registers=16, threaded=False):
    """Compile as for other vector units. LLVM splits the vectors that this one lacks."""
    other = compiler.host()._replace(vector_bytes=vector_bytes, registers=registers)
    limits = {"THREADED_CALL": 0, "THREADED_SPREAD": 0} if threaded else {"THREADED_CALL": np.inf}
    with (
        mock.patch.object(compiler, "host", lambda: other),
        mock.patch.object(program, "_known", OrderedDict()),
        mock.patch.multiple(pipeline, **limits),
    ):
        yield


def in_tiny_blocks():
    """Cut every product into blocks, so small that even these have several along each axis."""
    sizes = {"_PACKED": 1024, "_TOTALS": 1024, "_DEPTH": 16}
    return mock.patch.multiple(blocking, _REUSE=0, _LARGE=0, _CYCLES=0, _SHALLOW=0, **sizes)


def outcome(writer, wrap):
    tensors = [xg.tensor(x, requires_grad=x.dtype.kind == "f") for x in writer.arrays]
    try:
        results = wrap(functools.partial(train, writer.steps, tensors))()
    except IndexError:
        results = "refused"
    return results, [*tensors, *[tensor.grad for tensor in tensors]]


def check(seed):
    with np.errstate(all="ignore"):
        writer = Writer(seed)
        expected, state = outcome(writer, xg.eager)
        compiled = []

        def compile_once(function):
            compiled.append(xg.compile(function))
            return compiled[0]

        with (
            fenced(),
            in_tiny_blocks() if seed % 7 < 3 else nullcontext(),
            processor([16, 32, 64][seed % 3], [16, 32][seed % 2], threaded=seed % 5 == 0),
        ):
            actual, new_state = outcome(writer, compile_once)
    assert (actual == "refused") == (expected == "refused")
    if expected != "refused":
        assert compiled[0].compilations >= 1
        state, new_state = state + expected, new_state + actual
    scale = max(
        np.abs(np.nan_to_num(x.numpy(), posinf=0, neginf=0)).max(initial=1)
        for x in state
        if x is not None
    )
    tolerance = 2e-4 if writer.dtype == np.float32 else 1e-11
    for ours, theirs in zip(new_state, state, strict=True):
        assert (ours is None) == (theirs is None)
        if ours is not None:
            np.testing.assert_allclose(
                ours.numpy(), theirs.numpy(), 0, tolerance * scale, strict=True
            )


if __name__ == "__main__":
    failures = 0
    seeds = range(*map(int, sys.argv[1:]))
    for seed in seeds:
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(
                f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:200]}",
                flush=True,
            )
    print(f"{len(seeds) - failures} passed, {failures} failed")
    sys.exit(bool(failures))
