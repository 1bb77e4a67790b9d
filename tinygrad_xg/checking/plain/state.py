"""What the user's code can reach, and putting it back as it was."""

import inspect
import operator
import os
import re
import sys
import sysconfig
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CellType, SimpleNamespace
from typing import Any

import numpy as np

from ..arguments import is_numbers
from ..sandbox import global_names, named_by

_LIBRARIES = (f"{Path(__file__).parents[2]}{os.sep}", sysconfig.get_path("stdlib"), "<frozen")
_ABSENT = object()


def is_users(file: str) -> bool:
    """Whether code from this file is the user's own, and not a library's."""
    return not (file.startswith(_LIBRARIES) or re.search(r"(site|dist)-packages", file))


@cache
def _is_own(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module not in sys.builtin_module_names and is_users(file)


def is_object(value: Any) -> bool:
    """Whether this is a layer, or any other instance of a class of the user's."""
    kind = type(value)
    own = kind is SimpleNamespace or _is_own(kind.__module__) or hasattr(kind, "backward")
    return own and hasattr(value, "__dict__") and not hasattr(kind, "__array__")


def reach(name: str, value: Any) -> list[tuple[str, Any]]:
    """A value and all that it holds, each under a name such as `layers[0].W`."""
    return [(part, holder[key]) for part, (holder, key) in places_in(name, value).items()]


def places_in(name: str, value: Any) -> dict[str, tuple[Any, Any]]:
    """The container and the key of all that `reach` finds.

    Neurons that know their neighbours have countless names, so an object is opened only once,
    under its shortest.
    """
    found: list[Any] = [((), name, [value], 0, ())]
    opened: set[int] = set()
    for order, name, holder, key, within in found:  # It grows, breadth first.
        value = holder[key]
        if id(value) in within or id(value) in opened or is_numbers(value):
            continue
        if isinstance(value, dict | list | tuple):
            keys = value if isinstance(value, dict) else range(len(value))
            holder, parts = value, {key: f"{name}[{key!r}]" for key in keys}
        elif is_object(value):
            opened.add(id(value))
            holder, parts = vars(value), {key: f"{name}.{key}".lstrip(".") for key in vars(value)}
        else:
            continue
        for i, (key, part) in enumerate(parts.items()):
            found.append(((*order, i), part, holder, key, (*within, id(value))))
    return {name: (holder, key) for _, name, holder, key, _ in sorted(found)}


def _is_function(value: Any) -> bool:
    return inspect.isfunction(value) and is_users(value.__code__.co_filename)


def _neighbours(value: Any) -> list[Any]:
    """All that code can get at in one step from this value."""
    if isinstance(value, dict | list | tuple | deque):
        return list(value.values() if isinstance(value, dict) else value)
    if _is_function(value):
        # Of a module of helpers, only what the function names.
        named = named_by(value).values()
        modules = [vars(x) for x in named if inspect.ismodule(x) and _is_own(x.__name__)]
        members = [module.get(name) for module in modules for name in global_names(value.__code__)]
        return [*named, *members, value.__defaults__, *(value.__closure__ or ())]
    if inspect.isclass(value):
        own = _is_own(value.__module__) or hasattr(value, "backward")
        return [*vars(value).values(), *value.__bases__] if own else []
    if is_object(value):
        return [vars(value), type(value)]
    # What bound methods, static methods, decorators and partial functions stand for.
    links = "__self__", "__func__", "__wrapped__", "func", "args", "keywords"
    return [getattr(value, link, None) for link in links if callable(value)]


class _Saved:
    """The contents of an array or a container, or the outer variables of a function."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.contents = self.read()

    def read(self) -> Any:
        value = self.value
        if isinstance(value, np.ndarray):
            return value.copy()
        if inspect.isfunction(value):
            names = global_names(value.__code__)
            return {name: value.__globals__.get(name, _ABSENT) for name in names}
        if isinstance(value, CellType):
            with suppress(ValueError):  # It may be empty still.
                return {0: value.cell_contents}
            return {}
        return dict(value if isinstance(value, dict) else enumerate(value))

    def restore(self) -> bool:
        """Put the contents back, and say whether they had changed."""
        value, old = self.value, self.contents
        if isinstance(value, np.ndarray):
            if changed := value.tobytes() != old.tobytes():
                value[...] = old
            return changed
        now = self.read()
        if list(now) == list(old) and all(
            map(operator.is_, now.values(), old.values(), strict=True)
        ):
            return False
        if inspect.isfunction(value):
            value.__globals__.update(old)
            for name in [name for name, x in old.items() if x is _ABSENT]:
                del value.__globals__[name]
        elif isinstance(value, CellType):
            value.cell_contents = old.get(0)
        else:
            value.clear()
            value.update(old) if isinstance(value, dict) else value.extend(old.values())
        return True


class State:
    """The arrays, containers, attributes and outer variables that some code can reach."""

    def __init__(self, *roots: Any) -> None:
        found: dict[int, Any] = {}
        stack = list(roots)
        while stack:
            if not isinstance(x := stack.pop(), int | float | str | None) and id(x) not in found:
                found[id(x)] = x
                stack += _neighbours(x)
        self.values = list(found.values())
        self.functions = [x for x in self.values if _is_function(x)]
        mutable = [
            x for x in self.values if isinstance(x, np.ndarray | dict | list | deque | CellType)
        ]
        self._saved = [_Saved(x) for x in mutable + self.functions]
        self._changing: set[_Saved] = set()
        #: Where each array or list is held, by its id. Tied weights are held in several places.
        self.places: dict[int, list[tuple[Any, Any]]] = {}
        for holder in self.values:
            if isinstance(holder, dict | list):
                for key, x in holder.items() if isinstance(holder, dict) else enumerate(holder):
                    if isinstance(x, np.ndarray | list):
                        self.places.setdefault(id(x), []).append((holder, key))

    def restore(self, everything: bool = True) -> None:
        """Undo all changes or, which is quicker, those to what has been seen to change."""
        saved = self._saved if everything else self._changing
        self._changing.update([x for x in saved if x.restore()])
