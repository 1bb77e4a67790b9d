"""Reading entries by index, and its adjoint: adding entries back at an index.

The arrays in an index are inputs of the op, so a node keeps the values that it saw. The rest of
the index is the setting `key`, in which `ARRAY` stands for each array.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .layout import blank
from .op import Array, Op
from .reductions import LONG_SUM

type Key = tuple[Any, ...]
ARRAY = "array"


def split_index(index: Any) -> tuple[Key, list[Array]]:
    """Split what stands between square brackets into a key and its integer arrays."""
    key: list[Any] = []
    arrays: list[Array] = []
    for part in index if isinstance(index, tuple) else (index,):
        if type(part) is int or part is None or part is ...:
            key.append(part)
        elif type(part) is slice:
            ends = (part.start, part.stop, part.step)
            key.append(slice(*[end if end is None else operator.index(end) for end in ends]))
        elif isinstance(part, list | tuple | range):
            key.append(ARRAY)
            arrays.append(np.array(part, dtype=None if len(part) else np.intp))
        elif isinstance(part, bool | np.bool_):
            raise IndexError("True and False are not indices: use 1, 0 or a mask with an axis")
        elif isinstance(part, np.generic) or not hasattr(part, "dtype"):
            key.append(operator.index(part))
        else:
            key.append(ARRAY)
            arrays.append(part)
    return tuple(key), arrays


def join_index(key: Key, arrays: Sequence[Array]) -> Key:
    """The opposite of `split_index`."""
    remaining = iter(arrays)
    return tuple(next(remaining) if part is ARRAY else part for part in key) if arrays else key


class SparseGradient(NamedTuple):
    """A gradient that is zero except at an index.

    The backward pass collects those of a tensor and adds them into one buffer. With a whole array
    of zeros around each, `x[:, t]` in a loop would take quadratic time.
    """

    values: Array
    key: Key
    arrays: Sequence[Array]


def add_sparse(parts: Sequence[SparseGradient], shape: tuple[int, ...]) -> Array:
    """The sum of some sparse gradients, as an ordinary array."""
    inputs = [x for part in parts for x in (part.values, *part.arrays)]
    return scatter_add(*inputs, keys=tuple(part.key for part in parts), shape=shape)


def sparse_parts(
    inputs: Sequence[Array], keys: Sequence[Key]
) -> Iterator[tuple[int, SparseGradient]]:
    """The sparse gradients among the inputs of `scatter_add`, each with where it starts."""
    start = 0
    for key in keys:
        stop = start + 1 + key.count(ARRAY)
        yield start, SparseGradient(inputs[start], key, inputs[start + 1 : stop])
        start = stop


def _index(x: Array, *arrays: Array, key: Key) -> Array:
    if not arrays:
        return x[key]
    if key == (ARRAY,) and _is_signed(arrays[0]) and x.ndim > 1 and x.flags.c_contiguous:
        return x.take(arrays[0], axis=0)  # For whole rows this is twice as fast.
    return x[join_index(key, arrays)]


def _is_signed(index: Array) -> bool:
    return type(index) is np.ndarray and index.dtype.kind == "i"


index = Op(
    "index",
    _index,
    lambda i, grad, out, x, *arrays, key: SparseGradient(grad, key, arrays),
    r"{#1}[\ldots]",
    [r"\operatorname{scatter}(#g)"],
)


def _add_at(total: Array, values: Array, key: Key, arrays: Sequence[Array]) -> None:
    """`total[index] += values` would count only the last use of an index that repeats."""
    leading, rest = total.shape[: len(key)], total.shape[len(key) :]
    simple = len(key) == len(arrays) <= total.ndim and all(map(_is_signed, arrays))
    large = np.size(values) > 1000 and total.size and total.flags.c_contiguous
    if not (large and simple and _within(leading, arrays)):
        return np.add.at(total, join_index(key, arrays), values)
    # add.at is several times faster with one flat index. That is made for a few rows at a time.
    starts, width = np.ravel_multi_index(tuple(arrays), leading), math.prod(rest)
    values = np.broadcast_to(values, (*np.shape(starts), *rest)).reshape(-1, width)
    starts, step = np.reshape(starts * width, (-1, 1)), 1 + 30_000 // width
    for i in range(0, len(starts), step):
        places = starts[i : i + step] + np.arange(width)
        np.add.at(total.ravel(), places.ravel(), values[i : i + step].ravel())


def _within(lengths: tuple[int, ...], arrays: Sequence[Array]) -> bool:
    pairs = zip(arrays, lengths, strict=True)
    return all(x.size and x.min() >= 0 and x.max() < n for x, n in pairs)


def accumulator(dtype: Any, indices: Sequence[Array]) -> Any:
    """The dtype to add parts in. Thousands of picks may all hit one entry: that is a long sum."""
    return (
        np.float64 if dtype == np.float32 and any(np.size(x) > LONG_SUM for x in indices) else dtype
    )


def _scatter_add(*inputs: Array, keys: Sequence[Key], shape: tuple[int, ...]) -> Array:
    parts, dtype = list(sparse_parts(inputs, keys)), inputs[0].dtype
    wide = accumulator(dtype, [x for _, part in parts for x in part.arrays])
    total = blank(shape, like=inputs[0]).astype(wide, copy=False)
    for start, (values, key, arrays) in parts:
        if arrays:
            _add_at(total, np.asarray(values, wide), key, arrays)
        elif start:
            total[key] += values
        else:
            total[key] = values
    return total.astype(dtype, copy=False)


def _scatter_add_rule(
    i: int, grad: Array, out: Array, *inputs: Array, keys: Sequence[Key], shape: tuple[int, ...]
) -> Array:
    part = next(part for start, part in sparse_parts(inputs, keys) if start == i)
    return index(grad, *part.arrays, key=part.key)


scatter_add = Op(
    "scatter_add",
    _scatter_add,
    _scatter_add_rule,
    r"\operatorname{scatter}(#*)",
    [r"{#g}[\ldots]"],
)


def _put(x: Array, values: Array, *arrays: Array, key: Key) -> Array:
    out = x.copy()
    out[join_index(key, arrays)] = values
    return out


def _put_rule(
    i: int, grad: Array, out: Array, x: Array, values: Array, *arrays: Array, key: Key
) -> Array:
    if i == 0:
        return put(grad, 0, *arrays, key=key)
    grad = index(grad, *arrays, key=key)
    if arrays:  # Of several writes to one place only the last counts. Number them to find it.
        writes = np.arange(math.prod(grad.shape)).reshape(grad.shape)
        survivors = put(np.zeros(x.shape, int), writes, *arrays, key=key)
        grad = grad * (index(survivors, *arrays, key=key) == writes)
    return grad.reshape((1,) * (values.ndim - grad.ndim) + grad.shape)


#: A copy of `x` with `values` written at an index.
put = Op(
    "put",
    _put,
    _put_rule,
    r"\operatorname{put}(#1, #2)",
    [r"\operatorname{put}(#g, 0)", r"{#g}[\ldots]"],
)
