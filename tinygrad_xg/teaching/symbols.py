"""A stand-in for an array that writes down, as NumPy code, what is done to it.

The ops' own forward functions and rules run on it, so the code shows the real derivatives.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ops import OPS, Array, Op, Tracer, indexing
from ..ops.nested import find_nested, map_nested
from ..ops.op import Level

# Python's levels of precedence, from the loosest to the tightest
COMPARE, OR, XOR, AND, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)
_OPERATORS = {
    "add": ("+", SUM), "subtract": ("-", SUM), "multiply": ("*", PRODUCT),
    "divide": ("/", PRODUCT), "matmul": ("@", PRODUCT), "power": ("**", POWER),
    "and": ("&", AND), "or": ("|", OR), "xor": ("^", XOR),
    "equal": ("==", COMPARE), "not_equal": ("!=", COMPARE), "less": ("<", COMPARE),
    "less_equal": ("<=", COMPARE), "greater": (">", COMPARE), "greater_equal": (">=", COMPARE),
}  # fmt: skip
_METHODS = ("sum", "mean", "max", "min")


class Symbol(Tracer):
    """An expression, and its `value`, which gives shapes and dtypes.

    `write(show)` returns its code, where `show(x, level)` is the code of a part. Statements, which
    write into an array, have no `level`, and leave their result in a variable called `$`.
    """

    _level = Level.TRACED

    def __init__(
        self, value: Array, write: Callable[..., str], parts: Any = (), level: int | None = ATOM
    ) -> None:
        self.value, self.write, self.level = np.asarray(value), write, level
        self.parts = find_nested(Symbol, parts)
        #: The function that it calls, if that is not NumPy's.
        self.helper: Any = None
        #: The vector or number that it is, apart from axes of length 1.
        self.core: Symbol | None = self if self.value.ndim <= 1 else None

    shape = property(lambda self: self.value.shape)
    dtype = property(lambda self: self.value.dtype)

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        return apply(op, inputs, settings)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__" and ufunc.__name__ in _OPERATORS and not kwargs:
            return _operator(ufunc.__name__, ufunc(*values_of(args)), *args)
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        name = _numpy_name(ufunc) + ("" if method == "__call__" else f".{method}")
        return call(name, function, args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.shape, np.ndim, np.size):
            return function(*values_of(args), **kwargs)
        if function is np.broadcast_to and tuple(kwargs.get("shape", args[-1])) == self.shape:
            return self
        return call(_numpy_name(function), function, args, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError("a symbol has no entries")

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no truth value")


def variable(name: str, value: Array) -> Symbol:
    """A symbol that is just a name."""
    return Symbol(value, lambda show: name)


def values_of(nested: Any) -> Any:
    """The same arguments, with the real arrays in place of symbols."""
    return map_nested(Symbol, lambda x: x.value, nested)


def _numpy_name(function: Any) -> str:
    home = getattr(function, "__module__", "numpy")
    if (
        home.split(".")[0] != "numpy"
        or getattr(sys.modules[home], function.__name__) is not function
    ):
        raise TypeError(f"{function.__name__} is not one of NumPy's functions")
    return f"np{home.removeprefix('numpy')}.{function.__name__}".replace("absolute", "abs")


def _arguments(show: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    return ", ".join([*map(show, args), *(f"{key}={show(x)}" for key, x in kwargs.items())])


def call(name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """A symbol for `name(*args, **kwargs)`, or a tuple of them if that gives several arrays."""
    if "out" in kwargs or name.endswith((".at", "copyto", ".put", "putmask", "fill_diagonal")):
        raise TypeError("a symbol cannot be written into")
    # A user's function may write into its arguments.
    copies, keywords = map_nested(Symbol, lambda x: x.value.copy("K"), (args, kwargs))
    result = function(*copies, **keywords)

    def write(show: Any) -> str:
        return f"{name}({_arguments(show, args, kwargs)})"

    if not isinstance(result, tuple | list):
        return Symbol(result, write, (args, kwargs))
    whole = Symbol(0, write, (args, kwargs))
    return tuple(
        Symbol(x, lambda show, i=i: f"{show(whole)}[{i}]", whole) for i, x in enumerate(result)
    )


def _operator(name: str, value: Array, x: Array, y: Array) -> Symbol:
    sign, level = _OPERATORS[name]
    left = level + (level in (POWER, COMPARE))  # These do not group from the left.
    return Symbol(value, lambda show: f"{show(x, left)} {sign} {show(y, level + 1)}", (x, y), level)


def _method(name: str, value: Array, x: Array, *args: Any, **kwargs: Any) -> Symbol:
    return Symbol(
        value, lambda show: f"{show(x, ATOM)}.{name}({_arguments(show, args, kwargs)})", x
    )


def index_text(key: indexing.Key, arrays: Sequence[str]) -> str:
    """What stands between the square brackets."""

    def text(part: Any) -> str:
        if not isinstance(part, slice):
            return "..." if part is ... else str(part)
        ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
        return ":".join(ends if ends[2] else ends[:2])

    return ", ".join(map(text, indexing.join_index(key, arrays))) or "()"


def _scatter(show: Any, inputs: Sequence[Array], keys: Any, shape: Any, dtype: Any) -> str:
    lines = [f"$ = np.zeros({show(shape)}{'' if dtype == np.float64 else f', {show(dtype)}'})"]
    lines += [_add_part(show, part) for _, part in indexing.sparse_parts(inputs, keys)]
    return "\n".join(lines)


def _add_part(show: Any, part: indexing.SparseGradient) -> str:
    where = index_text(part.key, [show(x) for x in part.arrays])
    if not part.arrays:
        return f"$[{where}] += {show(part.values)}"
    where = where if len(part.key) == 1 else f"np.s_[{where}]"
    return f"np.add.at($, {where}, {show(part.values)})"


def added_to(array: Array, part: indexing.SparseGradient) -> Symbol:
    """The statement that adds a sparse gradient into an array like this one."""
    return Symbol(array, lambda show: _add_part(show, part), part, None)


def apply(op: Op, inputs: Sequence[Array], settings: dict[str, Any]) -> Array:
    """An op on symbols.

    The rules of matmul turn vectors into rows and columns, and back. Looking through that gives
    `W.T @ dy` and `np.outer(dy, x)`, as one would write them.
    """
    if OPS.get(op.name) is not op:
        return run(op.forward, inputs, settings)
    result, x = _spell(op, inputs, settings), inputs[0]
    core = None
    if op.name == "matmul" and all(isinstance(x, Symbol) and x.ndim == 2 for x in inputs):
        a, b = inputs
        if a.core is not None and b.core is not None and a.shape[1] == 1:
            if a.core.ndim and b.core.ndim:
                return np.outer(a.core, b.core)
            core = a.core * b.core
        elif b.core is not None and b.core.shape == b.shape[:1] and b.shape[1] == 1:
            core = a @ b.core
        elif a.core is not None and a.core.shape == a.shape[1:] and a.shape[0] == 1:
            core = a.core @ b
    elif op.name in ("index", "reshape", "transpose", "sum") and isinstance(x, Symbol):
        in_order = all(part in (None, ..., slice(None), 0) for part in settings.get("key", ()))
        core = x.core if in_order and result.size == x.size else None
    if core is not None and result.shape == core.shape:
        return core
    if core is not None and result.ndim:
        result.core = core
    return result


def _spell(op: Op, inputs: Sequence[Array], settings: dict[str, Any]) -> Array:
    """A built-in op in NumPy's spelling if it has one, and else as its forward function."""
    name = op.name
    value = op.forward(*values_of(inputs), **settings)
    x, *rest = inputs
    if name in _OPERATORS:
        return _operator(name, value, *inputs)
    if name in _METHODS:
        chosen = {key: v for key, v in settings.items() if v is not None and v is not False}
        if isinstance(chosen.get("axis"), tuple) and len(chosen["axis"]) == 1:
            (chosen["axis"],) = chosen["axis"]
        return _method(name, value, x, **chosen)
    match name:
        case "negative" | "not":
            sign = "-" if name == "negative" else "~"
            return Symbol(value, lambda show: sign + show(x, SIGN), x, SIGN)
        case "square":
            return _operator("power", value, x, 2)
        case "astype":
            return x if x.dtype == value.dtype else _method(name, value, x, value.dtype)
        case "reshape":
            return x if x.shape == value.shape else _method(name, value, x, *value.shape or [()])
        case "transpose" if settings["axes"] == tuple(range(x.ndim)):
            return x
        case "transpose" if settings["axes"] == tuple(range(x.ndim))[::-1]:
            return Symbol(value, lambda show: f"{show(x, ATOM)}.T", x)
        case "transpose":
            return _method(name, value, x, *settings["axes"])
        case "index":
            return Symbol(
                value,
                lambda show: f"{show(x, ATOM)}[{index_text(settings['key'], [*map(show, rest)])}]",
                inputs,
            )
        case "scatter_add":
            return Symbol(
                value,
                lambda show: _scatter(show, inputs, **settings, dtype=value.dtype),
                inputs,
                None,
            )
        case "put":
            return Symbol(
                value,
                lambda show: (
                    f"$ = np.array({show(x)})\n"
                    f"$[{index_text(settings['key'], [*map(show, rest[1:])])}] = {show(rest[0])}"
                ),
                inputs,
                None,
            )
    return run(op.forward, inputs, settings)


def run(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Follow a function through, or if it needs real arrays, write a call of the function."""
    try:
        return function(*args, **kwargs)
    except TypeError, AttributeError, ValueError, IndexError:
        if not getattr(function, "__module__", "").startswith(__name__.partition(".")[0]):
            # A user's function may write into its arguments, so the engine gives it copies too.
            args = [call("np.array", np.array, [x], {}) if type(x) is Symbol else x for x in args]
        symbol = call(getattr(function, "__name__", ""), function, args, kwargs)
        symbol.helper = function
        return symbol
