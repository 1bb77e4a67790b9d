"""Taking nested values apart into named arrays and a JSON outline, and putting them together.

In an outline, a plain value stands for itself. Anything else is an object with one key:
`{"tensor": name}`, `{"list": [...]}`, `{"tuple": [...]}` or `{"dict": [[key, value], ...]}`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core import Tensor, wrap
from ..ops import Array


def take_apart(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """The outline of `value`. Its arrays go into `arrays`, named by the keys that lead to them."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    prefix = f"{name}/" if name else ""
    if isinstance(value, Mapping):
        if odd := [key for key in value if not isinstance(key, str | int)]:
            raise TypeError(f"cannot save the key {odd[0]!r}: keys are strings or integers")
        return {"dict": [[k, take_apart(x, f"{prefix}{k}", arrays)] for k, x in value.items()]}
    if isinstance(value, list | tuple):
        items = [take_apart(x, f"{prefix}{i}", arrays) for i, x in enumerate(value)]
        return {"list" if isinstance(value, list) else "tuple": items}
    if not isinstance(value, Tensor | np.ndarray):
        advice = "its state_dict()" if hasattr(value, "state_dict") else "it as one of those"
        raise TypeError(
            f"cannot save {name!r}, which is a {type(value).__name__}. A file holds tensors, "
            f"arrays, numbers, strings and None, in lists and dicts: save {advice}."
        )
    array = value.array if isinstance(value, Tensor) else value
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        raise ValueError(
            f"cannot save {name!r}, which has masked entries. Fill them in, or save its .data and "
            ".mask as two arrays."
        )
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"cannot save {name!r}: a file holds no arrays of dtype {array.dtype}")
    while name in arrays or name == "__metadata__":  # The format keeps that name for itself.
        name += "'"
    # safetensors writes memory as it lies, which would scramble a transposed array.
    arrays[name] = np.asarray(array, order="C")
    return {"tensor": name}


def put_together(outline: Any, arrays: Mapping[str, Array]) -> Any:
    """The value that `outline` describes."""
    match outline:
        case None | bool() | int() | float() | str():
            return outline
        case {"tensor": str(name)} if name in arrays:
            return wrap(arrays[name])
        case {"list": list(items)}:
            return [put_together(x, arrays) for x in items]
        case {"tuple": list(items)}:
            return tuple(put_together(x, arrays) for x in items)
        case {"dict": list(pairs)}:
            return {key: put_together(x, arrays) for key, x in pairs}
    raise ValueError(f"{outline!r:.60} describes nothing in the file")
