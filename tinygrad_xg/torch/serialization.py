"""`torch.save` and `torch.load`, on safetensors files.

A dict of tensors and plain values is stored as `xg.save` stores it. Any other object, such as a
whole model, is stored as its class's name and its attributes, so loading it calls none of its code.
"""

import contextlib
import os
import sys
import tempfile
import types
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import nn
from ..core import Tensor
from .modules import lacking
lazy from .. import storage

__getattr__ = lacking(__name__)

#: These keys mark a dict that stands for something else.
_WHOLE, _OBJECT, _NAME, _DTYPE = "torch.whole", "torch.object", "torch.name", "torch.dtype"
_PLAIN = (bool, int, float, str, type(None), np.generic, np.ndarray)
_trusted: list[Any] = []


def save(obj: Any, f: Any) -> None:
    """Write tensors, plain values or a model to a path, or to a binary file.

    >>> path = getfixture("tmp_path") / "model.pt"
    >>> torch.save(nn.Linear(3, 2), path)
    >>> torch.load(path).weight.shape
    (2, 3)
    """
    described = _describe(obj, {})
    state = described if isinstance(obj, Mapping) else {_WHOLE: described}
    if isinstance(f, str | os.PathLike):
        return storage.save(state, f)
    with _scratch_file() as path:
        storage.save(state, path)
        f.write(path.read_bytes())


def load(f: Any, map_location: Any = None, *, weights_only: bool | None = None) -> Any:
    """Read what `save` wrote, or any safetensors file.

    As in PyTorch, a class of your own must be in `safe_globals`, unless `weights_only=False`.
    """
    if isinstance(map_location, str):
        Tensor(0.0, device=map_location)  # Refuses a device that tensors cannot live on.
    if not isinstance(f, str | os.PathLike):
        with _scratch_file() as path:
            path.write_bytes(f.read())
            return load(path, weights_only=weights_only)
    with open(f, "rb") as file:
        start = file.read(9)
    if start.startswith((b"PK\x03\x04", b"\x80\x02\x8a\x0a")) and not start.endswith(b"{"):
        raise ValueError(
            "this file is a pickle from PyTorch, which tinygrad_xg does not read. Convert it "
            "where PyTorch is installed, and load the new file:\n"
            '    safetensors.torch.save_file(torch.load("old.pt"), "new.safetensors")\n'
            "For a whole model or a checkpoint, save just its state_dict() in that way."
        )
    state = storage.load(f)
    return _rebuild(state.get(_WHOLE, state), {}, weights_only is False)


def add_safe_globals(classes: Iterable[Any]) -> None:
    """Let `load` make objects of these classes."""
    _trusted.extend(classes)


@contextlib.contextmanager
def safe_globals(classes: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals`, for a `with` block."""
    before = _trusted.copy()
    add_safe_globals(classes)
    try:
        yield
    finally:
        _trusted[:] = before


@contextlib.contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "file")


def _describe(x: Any, numbers: dict[int, int]) -> Any:
    """`x` in the terms of `xg.save`. Objects are numbered, so that a shared one is stored once."""
    if isinstance(x, _PLAIN) or (isinstance(x, Tensor) and not _is_part(x)):
        return x
    if isinstance(x, Mapping):
        return {key: _describe(value, numbers) for key, value in x.items()}
    if isinstance(x, list | tuple):
        return (list if isinstance(x, list) else tuple)(_describe(item, numbers) for item in x)
    if isinstance(x, np.dtype):
        return {_DTYPE: x.name}
    if isinstance(x, type | types.FunctionType):
        return {_NAME: _name_of(x)}
    if id(x) in numbers:
        return {_OBJECT: numbers[id(x)]}
    if not (isinstance(x, Tensor) or _is_only_attributes(x)):
        raise TypeError(f"cannot save a {type(x).__name__}. Save tensors and plain values instead.")
    numbers[id(x)] = len(numbers)
    head = {_OBJECT: numbers[id(x)], "class": _name_of(type(x))}
    if isinstance(x, Tensor):
        return head | {"data": x, "requires_grad": x.requires_grad}
    return head | {"attributes": _describe(vars(x), numbers)}


def _is_part(x: Tensor) -> bool:
    return isinstance(x, nn.Parameter | nn.Buffer) or x.requires_grad


def _is_only_attributes(x: Any) -> bool:
    """Whether an empty object that is given these attributes would be the same."""
    kind = type(x)
    plain = kind.__new__ is object.__new__ and not hasattr(kind, "__setstate__")
    return (
        plain and x.__getstate__() in (None, getattr(x, "__dict__", ())) and hasattr(x, "__dict__")
    )


def _name_of(x: Any) -> str:
    name = f"{x.__module__}:{x.__qualname__}"
    if _find(name) is not x:
        raise TypeError(f"cannot save {name}, which cannot be found by name. Save a state_dict().")
    return name


def _find(name: str) -> Any:
    """Only what has been imported is looked at, since an import would run code."""
    module, _, path = name.partition(":")
    found = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def _permitted(name: str, trusting: bool) -> Any:
    found = _find(name)
    if found is None:
        raise ValueError(f"this file holds a {name}. Define or import that before you load it.")
    ours = (Tensor, nn.module.UnsavedBuffer, *vars(nn).values(), *vars(nn.functional).values())
    if not (trusting or (callable(found) and any(found is x for x in (*ours, *_trusted)))):
        raise ValueError(
            f"this file holds a {name}. If you trust the file, pass weights_only=False, or give "
            "that class to torch.serialization.add_safe_globals."
        )
    return found


def _rebuild(x: Any, objects: dict[int, Any], trusting: bool) -> Any:
    match x:
        case list() | tuple():
            return type(x)(_rebuild(item, objects, trusting) for item in x)
        case {"torch.dtype": name}:
            return np.dtype(name)
        case {"torch.name": name}:
            return _permitted(name, trusting)
        case {"torch.object": number, "class": name}:
            made = objects[number] = object.__new__(_permitted(name, trusting))
            if isinstance(made, Tensor):
                made.__setstate__((x["data"].array, x["requires_grad"], None, None))
            else:
                vars(made).update(_rebuild(x["attributes"], objects, trusting))
            return made
        case {"torch.object": number}:
            return objects[number]
        case dict():
            return {key: _rebuild(value, objects, trusting) for key, value in x.items()}
    return x
