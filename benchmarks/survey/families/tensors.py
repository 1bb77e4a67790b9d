"""Tensor code, forward and backward, beside PyTorch's. Both run the same lines."""

import importlib
from functools import partial

import numpy as np

from ..cases import TORCH, Case

TITLE = "Tensors, forward and backward"
IMPORTS = {"ours": ["tinygrad_xg"], "PyTorch": TORCH}


def flat(x) -> np.ndarray:
    return np.asarray(x.detach() if hasattr(x, "detach") else x).ravel()


def fingerprint(arrays) -> np.ndarray:
    """Up to some 200 entries of each array, scaled so that no array hides another's error."""
    return np.concatenate([x[:: 1 + x.size // 199] / np.abs(x).mean() for x in map(flat, arrays)])


def both_passes(library, function, shapes, size):
    lib, rng = importlib.import_module(library), np.random.default_rng(1)
    leaves = [lib.tensor(rng.standard_normal(shape, np.float32)) for shape in shapes(size)]
    leaves = [x.requires_grad_() for x in leaves]
    upstream = lib.tensor(rng.standard_normal(function(lib, *leaves).shape, np.float32))

    def call():
        for x in leaves:
            x.grad = None
        out = function(lib, *leaves)
        out.backward(upstream)
        return out, *(x.grad for x in leaves)

    return call


def case(name, title, sizes, shapes, function) -> Case:
    ours, theirs = (partial(both_passes, x, function, shapes) for x in ("tinygrad_xg", "torch"))
    return Case(f"{name}.plain", title, sizes, ours, {"PyTorch": theirs}, fingerprint, 1e-4)


def rows(n):
    return [(n, 37)]


def pair(n):
    return [(n, 37), (n, 37)]


def chain(lib, x, y):
    return (x * y + 1).tanh() * (x - y).sigmoid() + (-(x**2)).exp() / (1 + y.abs()).sqrt() + x**3


def choices(lib, x, y):
    return lib.where(x > y, x, 2 * y) + lib.maximum(x, y) + x.clamp(-1, 1) + y.relu()


def moments(lib, x):
    return (x - x.mean(0)).sum(1) + x.mean(1) + x.norm(dim=1) + x.sum()


def row_by_row(lib, x):
    total = x[0]
    for t in range(1, len(x)):
        total = total * 0.5 + x[t]
    return total


def lookups(lib, x):
    picked = lib.tensor(np.arange(len(x)) ** 2 % len(x))
    return x[picked].sum(1) + x[picked, picked % 37] + x.gather(1, (picked % 37)[:, None])[:, 0]


def joins(lib, x, y):
    return lib.stack(lib.cat([x, y.flip(0)], 1).chunk(2, 1)).permute(1, 0, 2).reshape(len(x), -1)


def ordered(lib, x):
    return x.gather(1, x.argsort(1)).cumsum(1)[:, :5] + x.topk(5).values


def gaussian(lib, a, b):
    covariance = a @ a.T / len(a) + lib.eye(len(a), dtype=a.dtype)
    factor = lib.linalg.cholesky(covariance)
    return lib.linalg.solve(covariance, b) + factor @ b + lib.linalg.slogdet(covariance)[1]


ROWS, ON = (17, 2_300, 23_000), " on {:,}, {:,} and {:,} rows of 37"
CASES = [
    case("arithmetic", "A chain of 14 elementwise ops" + ON, ROWS, pair, chain),
    case("choices", "`where`, `maximum`, `clamp` and `relu`" + ON, ROWS, pair, choices),
    case("sums", "Sums, means and norms" + ON, ROWS, rows, moments),
    case("extremes", "`amax`, `amin`" + ON, ROWS, rows, lambda lib, x: x.amax(1) + x.amin(0).sum()),
    case(
        "softmax",
        "`softmax`, `log_softmax` and `logsumexp`" + ON,
        ROWS,
        rows,
        lambda lib, x: x.softmax(1) + x.log_softmax(1) + x.logsumexp(1)[:, None],
    ),
    case(
        "matmul",
        "{:,}, {:,} and {:,} rows times a matrix of 211 × 173",
        (17, 700, 7_000),
        lambda n: [(n, 211), (211, 173)],
        lambda lib, a, b: a @ b,
    ),
    case(
        "matmul_stack",
        "{:,}, {:,} and {:,} matrices of 9 × 43 times one of 43 × 29",
        (5, 300, 3_000),
        lambda n: [(n, 9, 43), (43, 29)],
        lambda lib, a, b: a @ b,
    ),
    case(
        "einsum",
        "A bilinear form by `einsum`" + ON,
        (17, 500, 5_000),
        lambda n: [(n, 37), (11, 37, 37), (n, 37)],
        lambda lib, x, w, y: lib.einsum("ni,kij,nj->nk", x, w, y),
    ),
    case("lookups", "Indexing by arrays, and `gather`" + ON, ROWS, rows, lookups),
    case("slices", "A loop over `x[t]`" + ON, (17, 230, 2_300), rows, row_by_row),
    case("joins", "`cat`, `chunk`, `stack`, `flip` and `reshape`" + ON, ROWS, pair, joins),
    case("sorting", "`argsort`, `cumsum` and `topk`" + ON, ROWS, rows, ordered),
    case(
        "linalg",
        "`cholesky`, `solve` and `slogdet` of order {}, {} and {}",
        (7, 130, 280),
        lambda n: [(n, n), (n, 3)],
        gaussian,
    ),
]
