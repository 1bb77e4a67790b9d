"""What lies inside the closed world: which code is trusted, and which names other code mentions."""

import dis
import functools
import os
import types
from collections import OrderedDict, defaultdict, deque
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from ..ops.op import PACKAGE

_NOTHINGS = (types.NoneType, types.EllipsisType, types.NotImplementedType)
PLAIN = (*_NOTHINGS, bool, int, float, complex, str, bytes, slice, range)
PLAIN_KINDS = (int, float, str, np.generic, np.dtype, np.ufunc, Enum, os.PathLike)
CONTAINERS = (tuple, list, dict, set, frozenset, deque)
#: Classes written in C whose state we can see.
OPEN_BASES = {object, types.SimpleNamespace, OrderedDict, defaultdict, *CONTAINERS}

#: Libraries whose functions depend on nothing but their arguments.
_PURE = {"numpy", "math", "cmath", "operator", "itertools", "functools", "collections", "builtins"}
_PURE |= {"abc", "collections_abc", "contextlib", "copy", "dataclasses", "enum", "numbers"}
_PURE |= {"reprlib", "string", "typing", "warnings"}
_IMPURE = {"print", "input", "open", "eval", "exec", "globals", "breakpoint", "__import__"}
_IMPURE |= {"load", "loadtxt", "genfromtxt", "fromfile", "memmap", "datetime64", "nditer"}
_IMPURE |= {"save", "savez", "savez_compressed", "savetxt"}

#: Code that mentions one of these may reach any attribute.
REFLECTION = {"getattr", "setattr", "vars", "__dict__", "attrgetter", "methodcaller"}
REFLECTION |= {"asdict", "astuple", "deepcopy"}
#: Special methods that a step is not expected to call.
IDLE = {"__repr__", "__str__", "__del__", "__getstate__", "__setstate__", "__reduce__"}
IDLE |= {"__init_subclass__", "__class_getitem__", "__replace__", "__annotate_func__"}
CONSTRUCTORS = {"__init__", "__new__", "__post_init__"}


@functools.lru_cache(maxsize=1024)
def is_pure_module(name: str | None) -> bool:
    parts = (name or "").lstrip("_").split(".")
    return parts[0] == "tinygrad_xg" or (parts[0] in _PURE and parts[1:2] != ["random"])


def is_trusted(thing: Any) -> bool:
    """Whether a function or a class is ours, or belongs to a library that keeps no state."""
    if isinstance(thing, types.FunctionType):  # Its __module__ may be that of one that it wraps.
        home = thing.__globals__.get("__name__", "")
        if home.startswith("tinygrad_xg"):
            return thing.__code__.co_filename.startswith(PACKAGE)
    else:
        home = getattr(thing, "__module__", None)
    ours = str(home).startswith("tinygrad_xg")
    return is_pure_module(home) and (ours or getattr(thing, "__name__", "") not in _IMPURE)


def is_pure(thing: Any) -> bool:
    """Whether this is a function of NumPy, math or the like, or one of their inert objects."""
    kind = type(thing)
    if kind in (object, types.MemberDescriptorType, types.GetSetDescriptorType):
        return True
    if str(kind.__module__).startswith("tinygrad_xg") or hasattr(kind, "__next__"):
        return False
    if callable(thing) and hasattr(thing, "__name__"):
        return is_trusted(getattr(thing, "__objclass__", thing))
    inert = str(kind.__module__).lstrip("_").split(".")[0] in ("numpy", "typing", "operator")
    is_field = kind.__name__ == "_tuplegetter"  # of a named tuple
    return is_field or (inert and is_trusted(kind) and kind is not np.ndarray)


def is_opaque(thing: Any) -> bool:
    """Whether this keeps some of its state in C, as a file or a random generator does."""
    kind = type(thing)
    makers = [vars(base).get("__new__") for base in kind.__mro__ if base not in OPEN_BASES]
    in_c = any(isinstance(maker, types.BuiltinMethodType) for maker in makers)
    visible = hasattr(thing, "__dict__") or hasattr(thing, "__slots__")
    return in_c or not visible or kind.__module__ == "builtins" or hasattr(kind, "to_numpy")


def is_method_in_c(thing: Any) -> bool:
    """Such as `some_list.append`."""
    in_c = type(thing) is types.BuiltinMethodType
    return in_c and not isinstance(thing.__self__, types.ModuleType | None)


def is_library_value(thing: Any) -> bool:
    """Whether the class of a plain value needs no closer look."""
    return is_trusted(type(thing)) or isinstance(thing, np.ufunc | os.PathLike)


def is_only_compared(code: types.CodeType | None, cls: type) -> bool:
    """Whether code may name a class of modules just for `isinstance` or `super`, making none."""
    compares = code is not None and not {"isinstance", "super"}.isdisjoint(mentions(code).globals)
    return compares and hasattr(cls, "forward")


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


class Mentions(NamedTuple):
    """The names in a function's code and in the functions inside it, each with its first line."""

    globals: dict[str, int]
    attributes: dict[str, int]
    strings: dict[str, int]  # which may be on their way to getattr
    imports: dict[str, int]


@functools.lru_cache(maxsize=4096)
def mentions(code: types.CodeType) -> Mentions:
    found = Mentions({}, {}, {}, {})
    for instruction in dis.get_instructions(code):
        name, opname = instruction.argval, instruction.opname
        line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
        if isinstance(name, types.CodeType):
            for ours, theirs in zip(found, mentions(name), strict=True):
                ours.update(theirs | ours)
        elif opname.endswith(("_GLOBAL", "_NAME")) and opname != "IMPORT_NAME":
            found.globals.setdefault(name, line)
        elif opname == "IMPORT_NAME":
            found.imports.setdefault(name, line)
        elif opname == "LOAD_CONST" and type(name) is str and name.isidentifier():
            found.strings.setdefault(name, line)
        elif instruction.opcode in dis.hasname:
            found.attributes.setdefault(name, line)
    return found


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> frozenset[str]:
    """All the names in trusted code, found without reading its instructions."""
    inner = [names_in(x) for x in code.co_consts if isinstance(x, types.CodeType)]
    return frozenset(code.co_names).union(*inner)


@functools.lru_cache(maxsize=256)
def names_in_methods(cls: type) -> frozenset[str]:
    """The attributes that the methods a class has from us may read."""
    methods = [x for base in cls.__mro__ if is_trusted(base) for x in vars(base).values()]
    return frozenset().union(
        *[names_in(x.__code__) for x in methods if type(x) is types.FunctionType]
    )
