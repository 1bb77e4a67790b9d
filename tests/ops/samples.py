"""For each op record: what it must equal in plain NumPy, and inputs on which to try it."""

import itertools
import math

import numpy as np

from tests.ops.sampling import SAMPLES, sample
from tinygrad_xg.ops.indexing import join_index, sparse_parts, split_index

__all__ = ["SAMPLES"]

# Entry by entry


def entries(*ranges):
    """Arrays that broadcast. Where there are several, one may be a Python number."""

    def make(d):
        inputs = [d.floats(s, *r) for s, r in zip(d.shapes(len(ranges)), ranges, strict=True)]
        if len(inputs) > 1 and (i := d.one_of(None, None, *range(len(inputs)))) is not None:
            inputs[i] = float(d.floats((), *ranges[i]))
        return inputs

    return make


def drawn_from(*pools):
    def make(d):
        pool = d.one_of(*pools)
        return [np.asarray(d.rng.choice(pool, shape)) for shape in d.shapes(2)]

    return make


ANY, POSITIVE, UNIT = (-2, 2), (0.3, 3), (-0.9, 0.9)
for names, ranges in [
    ("negative square abs exp expm1 sin cos tanh sinh cosh arctan arcsinh", [ANY]),
    ("sign floor ceil trunc rint", [ANY]),
    ("log log2 log10 log1p sqrt", [POSITIVE]),
    ("tan arcsin arccos arctanh", [UNIT]),
    ("arccosh", [(1.2, 4)]),
    ("add subtract multiply maximum minimum logaddexp", [ANY, ANY]),
    ("divide floor_divide remainder hypot arctan2", [ANY, POSITIVE]),
    ("power", [POSITIVE, ANY]),
    ("clip", [ANY, ANY, ANY]),
]:
    for name in names.split():
        sample(name, getattr(np, name), entries(*ranges))

sample("root", np.sqrt, entries(POSITIVE))
sample("erf", np.vectorize(math.erf, [float]), entries((-4, 4)))
sample("sigmoid", lambda x: (1 + np.tanh(x / 2)) / 2, entries(ANY))
sample("relu", lambda x: np.where(x > 0, x, 0), entries(ANY))
sample("softplus", lambda x: np.logaddexp(0, x), entries(ANY))
sample(
    "binary_cross_entropy",
    lambda p, y: -np.log(p**y * (1 - p) ** (1 - y)),
    lambda d: [d.floats(shape, 0.1, 0.9) for shape in d.shapes(2)],
)
sample("where", np.where, lambda d: [np.asarray((xs := entries(ANY, ANY, ANY)(d))[0] > 0), *xs[1:]])
sample(
    "astype",
    lambda x, dtype: x.astype(dtype),
    lambda d: ([d.floats(d.shape())], {"dtype": np.dtype(d.one_of(float, int, bool))}),
)

ODD = [0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]
for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
    sample(name, getattr(np, name), drawn_from(ODD, [-1, 0, 1]))
for name in ("isnan", "isinf", "isfinite"):
    sample(name, getattr(np, name), lambda d: drawn_from(ODD, [0, 1])(d)[:1])
for name in ("and", "or", "xor"):
    sample(name, getattr(np, f"bitwise_{name}"), drawn_from([True, False], range(-9, 9)))
sample("not", np.invert, lambda d: drawn_from([True, False], range(-9, 9))(d)[:1])
sample(
    "right_shift", np.right_shift, lambda d: [d.rng.integers(-99, 99, d.shape()), d.one_of(2, 0)]
)
sample("as_number", lambda x: x.reshape(()), lambda d: [d.floats(d.one_of((), (1,), (1, 1)))])
sample(
    "require",
    lambda ok, values, message: ok,
    lambda d: ([np.ones(shape := d.shape(), bool), d.floats(shape)], {"message": "{} is bad"}),
)

# Along axes


def reduced(min_side=0, tuples=True, keepdims=True):
    def make(d):
        shape = d.shape(min_dims=0 if keepdims else 1, min_side=min_side)
        axes = [*range(-len(shape), len(shape)), None]
        if tuples:
            axes += [*itertools.permutations(range(len(shape)), 2), ()]
        settings = {"axis": d.one_of(*axes)} | (
            {"keepdims": d.one_of(False, True)} if keepdims else {}
        )
        return [d.floats(shape)], settings

    return make


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def along_one_axis(d):
    shape = d.shape(min_dims=1)
    return [d.floats(shape)], {"axis": d.axis(len(shape)) % len(shape)}


def with_ties(d):
    (x,), settings = along_one_axis(d)
    return [d.one_of(d.rng.choice(ODD, x.shape), x, x > 0)], settings


def ranked(d):
    (x,), settings = with_ties(d)
    k = d.one_of(*range(x.shape[settings["axis"]] + 1)[::-1])
    return [x], settings | {"k": k, "largest": d.one_of(True, False)}


def extremes(x, k, axis, largest):
    keys = np.nan_to_num(1.0 * x, nan=99, posinf=9, neginf=-9) * (-1 if largest else 1)
    return np.sort(np.argsort(keys, axis, stable=True).take(range(k), axis), axis)


for name in ("sum", "prod"):
    sample(name, getattr(np, name), reduced())
for name in ("mean", "max", "min"):
    sample(name, getattr(np, name), reduced(min_side=1))
for name in ("argmax", "argmin"):
    sample(name, getattr(np, name), reduced(min_side=1, tuples=False))
sample("logsumexp", lambda x, **over: np.log(np.sum(np.exp(x), **over)), reduced(min_side=1))
sample("softmax", softmax, reduced(keepdims=False))
sample("log_softmax", lambda x, axis: np.log(softmax(x, axis)), reduced(keepdims=False))


def scores_and_shares(d):
    shape = d.shape(min_dims=1, min_side=1)
    inputs = [d.floats(shape), d.floats(shape, 0.1, 1), d.floats((), 1, 3)]
    return inputs, {"axis": d.one_of(None, -1)}


sample(
    "cross_entropy",
    lambda x, p, n, axis: -np.sum(p * np.log(softmax(x, -1)), axis) / n,
    scores_and_shares,
)
sample(
    "mean_squared_error",
    lambda x, y: np.mean((x - y) ** 2),
    lambda d: [d.floats(shape := d.shape(min_side=1)), d.floats(shape)],
)
sample("cumsum", np.cumsum, along_one_axis)
sample("argsort", lambda x, axis: np.argsort(x, axis, stable=True), with_ties)
sample("extremes", extremes, ranked)

# Rearranging


def reshaped(d):
    shape = d.shape()
    return [d.floats(shape)], {"shape": d.one_of(shape[::-1], (math.prod(shape), 1), (-1,))}


def transposed(d):
    shape = d.shape()
    return [d.floats(shape)], {"axes": tuple(d.rng.permutation(len(shape)).tolist())}


def broadcast(d):
    shapes = d.shapes(2)
    return [d.floats(shapes[0])], {"shape": np.broadcast_shapes(*shapes)}


def concatenated(d):
    (x,), settings = along_one_axis(d)
    axis, lengths = settings["axis"], d.shape(min_dims=1)
    parts = [d.floats((*x.shape[:axis], n, *x.shape[axis + 1 :])) for n in lengths]
    return parts, {"axis": axis, "edges": (0, *itertools.accumulate(lengths))}


def stacked(d):
    shape = d.shape(max_dims=2)
    parts = [d.floats(shape) for _ in range(d.one_of(3, 1))]
    return parts, {"axis": d.one_of(*range(len(shape) + 1))}


sample("reshape", lambda x, shape: x.reshape(shape), reshaped)
sample("transpose", np.transpose, transposed)
sample("broadcast_to", np.broadcast_to, broadcast)
sample("concatenate", lambda *parts, axis, edges: np.concatenate(parts, axis), concatenated)
sample("stack", lambda *parts, axis: np.stack(parts, axis), stacked)

# Indexing


def indexed(d, shape):
    """A key, its arrays, and values for the place that they name."""
    index = d.index(shape)
    return *split_index(index), d.floats(np.shape(np.zeros(shape)[index]))


def read(d):
    key, arrays, _ = indexed(d, shape := d.shape())
    return [d.floats(shape), *arrays], {"key": key}


def written(d):
    key, arrays, values = indexed(d, shape := d.shape())
    values = d.one_of(values, d.floats(values.shape[1:]), d.floats(()), 0.5)
    return [d.floats(shape), values, *arrays], {"key": key}


def scattered(d):
    shape = d.shape()
    patches = [indexed(d, shape) for _ in range(d.one_of(2, 1))]
    inputs = [x for _, arrays, values in patches for x in (values, *arrays)]
    return inputs, {"keys": tuple(key for key, _, _ in patches), "shape": shape}


def put(x, values, *arrays, key):
    out = x.copy()
    out[join_index(key, arrays)] = values
    return out


def scatter_add(*inputs, keys, shape):
    places, total = np.arange(math.prod(shape)).reshape(shape), np.zeros(math.prod(shape))
    for _, (values, key, arrays) in sparse_parts(inputs, keys):
        total += np.bincount(places[join_index(key, arrays)].ravel(), values.ravel(), total.size)
    return total.reshape(shape)


sample("index", lambda x, *arrays, key: x[join_index(key, arrays)], read)
sample("put", put, written)
sample("scatter_add", scatter_add, scattered)

# Windows


def windowed(d):
    k = d.one_of(2, 1)
    size, stride, dilation = (tuple(d.one_of(2, 1, 3) for _ in range(k)) for _ in range(3))
    lengths = [(n - 1) * gap + d.one_of(4, 1) for n, gap in zip(size, dilation, strict=True)]
    x = d.floats((*d.shape(max_dims=2, min_side=1), *lengths))
    return [x], {"size": size, "stride": stride, "dilation": dilation}


def unfold(x, size, stride, dilation):
    k = len(size)
    for axis, n, step, gap in zip(range(x.ndim - k, x.ndim), size, stride, dilation, strict=True):
        starts = np.arange(0, x.shape[axis] - (n - 1) * gap, step)
        x = np.moveaxis(x.take(starts[:, None] + gap * np.arange(n), axis), axis + 1, -1)
    return x


def folded(d):
    (x,), settings = windowed(d)
    windows = d.floats(unfold(x, **settings).shape)
    return [windows], {
        "shape": x.shape,
        "stride": settings["stride"],
        "dilation": settings["dilation"],
    }


def fold(windows, shape, **steps):
    places = unfold(
        np.arange(math.prod(shape)).reshape(shape), windows.shape[len(shape) :], **steps
    )
    return np.bincount(places.ravel(), windows.ravel(), math.prod(shape)).reshape(shape)


sample("unfold", unfold, windowed)
sample("fold", fold, folded)

# Products and matrices


def multiplied(d):
    (m, k, n), (left, right) = d.shape(3, 3), d.shapes(2)
    shapes = d.one_of((*left[-2:], m, k), (m, k), (k,)), d.one_of((*right[-2:], k, n), (k, n), (k,))
    return [d.floats(shape) for shape in shapes]


def dense(d):
    x, outputs = d.floats(d.shape(min_dims=1)), d.one_of(2, 1)
    return [x, d.floats((outputs, x.shape[-1])), d.floats(outputs)][: d.one_of(3, 2)]


def contracted(d):
    labels = d.one_of(("bij", "jkb", "kbi"), ("ij", "ij", ""), ("i", "j", "ji"), ("ijk", "kj", "i"))
    sizes = dict(zip("bijk", d.shape(4, 4), strict=True))
    return [d.floats([sizes[i] for i in term]) for term in labels[:2]], {"labels": labels}


def square(d, batch=None):
    """Well-conditioned matrices, whose determinants have either sign."""
    n, batch = d.one_of(3, 2, 1), d.shape(max_dims=2) if batch is None else batch
    return [d.floats((*batch, n, n), -0.5, 0.5) + 2 * np.diag(d.rng.choice([-1, 1], n))]


def system(d):
    left, right = d.shapes(2)
    (a,) = square(d, left)
    return [a, d.floats((*right, a.shape[-1], d.one_of(2, 1)))]


def positive_definite(d):
    (a,) = square(d)
    return [a @ a.mT]


sample("matmul", np.matmul, multiplied)
sample("linear", lambda x, weight, bias=0: x @ weight.T + bias, dense)
sample("contract", lambda a, b, labels: np.einsum("{},{}->{}".format(*labels), a, b), contracted)
sample("inv", np.linalg.inv, square)
sample("det", np.linalg.det, square)
sample("det_sign", lambda a: np.sign(np.linalg.det(a)), square)
sample("log_abs_det", lambda a: np.log(abs(np.linalg.det(a))), square)
sample("cofactors", lambda a: np.linalg.det(a)[..., None, None] * np.linalg.inv(a).mT, square)
sample("solve", lambda a, b: np.linalg.inv(a) @ b, system)
sample("cholesky", np.linalg.cholesky, positive_definite)
