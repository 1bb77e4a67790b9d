"""The array functions that the package exports. Like their NumPy namesakes, they keep the graph."""

# ruff: noqa: I001
import inspect

from .ops.activations import logaddexp, relu, sigmoid, softplus, tanh
from .ops.arithmetic import absolute as abs
from .ops.arithmetic import (
    add, divide, maximum, minimum, multiply, negative, power, square, subtract,
)  # fmt: skip
from .ops.discrete import (
    ceil, equal, floor, greater, greater_equal, isfinite, isinf, isnan, less, less_equal, not_equal,
    sign, trunc,
)  # fmt: skip
from .ops.elementary import cos, exp, expm1, log, log1p, log2, log10, sin, sqrt
from .ops.numpy_api import (
    all, allclose, amax, amin, any, argmax, argmin, argsort, array_split, average, bmm,
    broadcast_arrays, broadcast_to, chunk, clip, column_stack, concatenate, cumprod, cumsum, diag,
    diagonal, diff, dot, einsum, expand_dims, flatten, flip, gather, hstack, index_select, kron,
    linalg, log_softmax, logdet, logsumexp, max, mean, median, meshgrid, min, mm, moveaxis,
    nan_to_num, narrow, norm, outer, pad, permute, prod, reciprocal, remainder, repeat,
    repeat_interleave, reshape, roll, round, rsqrt, scatter, scatter_add, softmax, sort, split,
    squeeze, stack, std, sum, swapaxes, take, take_along_axis, take_along_dim, tensordot, tile,
    topk, trace, transpose, tril, triu, unflatten, unstack, var, vstack, where,
)  # fmt: skip
from .ops.numpy_api.linalg import cholesky, det, inv, slogdet, solve
from .ops.numpy_api.registry import accepts_lists
from .ops.products import matmul
from .ops.special import erf
from .ops.trigonometry import (
    arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, cosh, hypot, sinh, tan,
)  # fmt: skip

# PyTorch's spellings
cat, clamp, unbind, unsqueeze = concatenate, clip, unstack, expand_dims
movedim, inverse, pow, sub = moveaxis, inv, power, subtract
mul, div, neg, asin = multiply, divide, negative, arcsin
acos, atan, atan2, eq = arccos, arctan, arctan2, equal

__all__ = [
    "abs", "acos", "add", "all", "allclose", "amax", "amin", "any", "arccos", "arccosh", "arcsin",
    "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin", "argsort", "array_split", "asin",
    "atan", "atan2", "average", "bmm", "broadcast_arrays", "broadcast_to", "cat", "ceil",
    "cholesky", "chunk", "clamp", "clip", "column_stack", "concatenate", "cos", "cosh", "cumprod",
    "cumsum", "det", "diag", "diagonal", "diff", "div", "divide", "dot", "einsum", "eq", "equal",
    "erf", "exp", "expand_dims", "expm1", "flatten", "flip", "floor", "gather", "greater",
    "greater_equal", "hstack", "hypot", "index_select", "inv", "inverse", "isfinite", "isinf",
    "isnan", "kron", "less", "less_equal", "linalg", "log", "log1p", "log2", "log10", "log_softmax",
    "logaddexp", "logdet", "logsumexp", "matmul", "max", "maximum", "mean", "median", "meshgrid",
    "min", "minimum", "mm", "moveaxis", "movedim", "mul", "multiply", "nan_to_num", "narrow", "neg",
    "negative", "norm", "not_equal", "outer", "pad", "permute", "pow", "power", "prod",
    "reciprocal", "relu", "remainder", "repeat", "repeat_interleave", "reshape", "roll", "round",
    "rsqrt", "scatter", "scatter_add", "sigmoid", "sign", "sin", "sinh", "slogdet", "softmax",
    "softplus", "solve", "sort", "split", "sqrt", "square", "squeeze", "stack", "std", "sub",
    "subtract", "sum", "swapaxes", "take", "take_along_axis", "take_along_dim", "tan", "tanh",
    "tensordot", "tile", "topk", "trace", "transpose", "tril", "triu", "trunc", "unbind",
    "unflatten", "unsqueeze", "unstack", "var", "vstack", "where",
]  # fmt: skip

# As a method, a function always gets a tensor first. Called by name, it may get a list.
for _name in __all__:
    _function = globals()[_name]
    if inspect.isfunction(_function):
        _first = next(iter(inspect.signature(_function).parameters))
        if _first in ("a", "A", "m", "v", "x", "arr", "array", "ary"):
            globals()[_name] = accepts_lists(_function)
