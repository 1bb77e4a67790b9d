"""Finding what there is to check among the arguments of a call, and naming it."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ..core.graph import Location


def map_named(function: Callable[[str, Any], Any], name: str, value: Any) -> Any:
    """`value` with `function(name, item)` in place of each item in its lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: map_named(function, f"{name}[{key!r}]", x) for key, x in value.items()}
    if not isinstance(value, list | tuple):
        return function(name, value)
    if isinstance(value, list) and is_numbers(value) and np.array(value).dtype.kind == "f":
        return function(name, np.array(value))
    items = [map_named(function, f"{name}[{i}]", x) for i, x in enumerate(value)]
    return getattr(value, "_make", type(value))(items)  # A named tuple is made by _make.


def is_numbers(value: Any) -> bool:
    """Whether this is a number, or a list that NumPy would read as an array of them."""
    if isinstance(value, list):
        return bool(value) and all(map(is_numbers, value))
    return isinstance(value, Real)


def is_float(value: Any) -> bool:
    """Whether this is a plain array of floats, or one float."""
    return (
        isinstance(value, float | np.ndarray | np.generic) and np.asarray(value).dtype.kind == "f"
    )


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:  # An annotation may name something that is imported for type checkers alone.
        return list(
            inspect.signature(function, annotation_format=Format.STRING).parameters.values()
        )
    except ValueError:  # NumPy's own functions may have no signature.
        return []


def named_arguments(function: Any, inputs: Any) -> dict[str, Any]:
    """The arguments in order, each under the name of the parameter that takes it."""
    if isinstance(inputs, dict):
        return dict(inputs)
    several = isinstance(inputs, list | tuple) or inspect.isgenerator(inputs)
    values = list(inputs) if several else [inputs]
    parameters = parameters_of(getattr(function, "forward", function))
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return {names[i] if i < len(names) else f"input {i}": x for i, x in enumerate(values)}


def written_at(function: Any) -> Location | None:
    """Where a function begins, if it is written in Python."""
    code = getattr(function, "__code__", None)
    return code and Location(code.co_filename, code.co_firstlineno)
