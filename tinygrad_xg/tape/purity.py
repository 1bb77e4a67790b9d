"""The purity check: would this function, if it were called again, do just the same?

It would if it called nothing impure, and left all that it can reach as it was, apart from tensors'
values. Whatever cannot be seen into counts against it. That only costs some speed.
"""

import builtins
import collections
import dis
import functools
import gc
import operator
import sys
import types
import zlib
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..core import Tensor, mode
from ..ops import Op
from ..ops.op import BUILT_IN

#: Libraries whose code keeps no state that a step could tell, but for the parts in `_IMPURE`.
_PURE = {
    "tinygrad_xg", "numpy", "builtins", "math", "cmath", "operator", "functools", "itertools",
    "collections", "collections_abc", "contextlib", "contextvars", "abc", "typing", "types", "copy",
    "copyreg", "weakref", "weakrefset", "inspect", "importlib", "warnings", "namedtuple",
}  # fmt: skip
_IMPURE = {
    "numpy.random", "print", "input", "breakpoint", "eval", "exec", "globals", "__import__",
    "fromfile", "tofile", "import_module",
}  # fmt: skip
_ATOMS = (
    type(None), type(...), int, float, complex, str, bytes, range, np.number, np.bool_, np.dtype,
    np.ufunc, type(np.sum), types.MemberDescriptorType, types.GetSetDescriptorType,
    types.GenericAlias, types.WrapperDescriptorType, types.MethodDescriptorType, sentinel,
    type(vars(collections.namedtuple("_", "x"))["x"]),
)  # fmt: skip
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_MAPPINGS = (dict, frozendict, collections.OrderedDict)
#: The attributes that hold all the state of some types that are written in C.
_FIELDS: dict[type, tuple[str, ...]] = {
    types.FunctionType: ("__code__", "__closure__", "__defaults__", "__kwdefaults__", "__name__"),
    types.MethodType: ("__func__", "__self__"),
    types.CellType: ("cell_contents",),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    slice: ("start", "stop", "step"),
    collections.defaultdict: ("default_factory",),
    **dict.fromkeys([object, types.SimpleNamespace, *_SEQUENCES, *_MAPPINGS], ()),
}
#: What Python's own libraries note about a class.
_DECLARATIONS = {
    "__annotate_func__", "__annotations_cache__", "__dataclass_fields__", "__dataclass_params__",
    "__orig_bases__", "__parameters__", "__type_params__", "__slotnames__", "_abc_impl",
}  # fmt: skip
#: How many objects, and how many bytes of arrays, are worth comparing.
_OBJECTS, _BYTES = 100_000, 1 << 24
_WRITTEN_IN_C = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_MISSING = object()


class Opaque(Exception):
    """There is no telling whether this object has changed."""


class PurityCheck:
    """Watches this thread call `function`, inside a `with` block. `doubt` is None if it was pure.

    >>> def doubt(function):
    ...     with PurityCheck(function) as check:
    ...         function()
    ...     return check.doubt
    >>> doubt(lambda calls=[]: calls.append(1)), doubt(lambda calls=[]: len(calls))
    ('it changes a list', None)
    """

    watches_purity = True

    def __init__(self, function: Callable[..., Any]) -> None:
        self.doubt: str | None = None
        self._states: dict[int, tuple[Any, list[Any]]] = {}
        self._globals: list[tuple[dict[str, Any], str, Any]] = []
        self._code: dict[types.CodeType, bool] = {}  # the code that was reached: has it run?
        self._libraries: list[types.ModuleType] = []
        self._importing: Any = None
        self._reach([function])

    def __enter__(self) -> Self:
        debugged = sys.gettrace() or sys.monitoring.get_tool(sys.monitoring.DEBUGGER_ID)
        if debugged or sys.getprofile():
            self.doubt = "a debugger or a profiler is watching it"
        self._interpreter, self._collects = mode.interpreter, gc.isenabled()
        gc.disable()  # Other objects' finalizers would seem to be called by the function.
        if self.doubt is None:
            sys.setprofile(self)
        return self

    def __exit__(self, *exception: object) -> None:
        if sys.getprofile() is self:
            sys.setprofile(None)
        if self._collects:
            gc.enable()
        del self._interpreter
        self.doubt = self.doubt or self.change()

    def __call__(self, frame: types.FrameType, event: str, called: Any) -> None:
        """Python calls this for each call that is made, as it would call a profiler."""
        if self._importing is not None:
            if event == "return" and frame is self._importing:
                self._importing = None
        elif event == "call":
            if mode.interpreter is not self._interpreter:
                self.doubt = self.doubt or "part of it runs eagerly"
            elif not _is_pure(frame.f_globals.get("__name__")):
                self._enter(frame)
            elif frame.f_code.co_name == "_find_and_load":  # A library imports on first use.
                self._importing = frame
        elif event == "c_call" and not _is_pure_builtin(called):
            plumbing = _home(called) in ("sys", "_thread", "_imp")
            if not (plumbing and _is_pure(frame.f_globals.get("__name__"))):
                self.doubt = self.doubt or f"it calls {called.__name__}()"
        if self.doubt is not None:
            sys.setprofile(None)

    def _enter(self, frame: types.FrameType) -> None:
        """Code that is about to run can also reach the globals that it names."""
        code = frame.f_code
        has_run = self._code.get(code)
        if has_run is None or dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
            self.doubt = self.doubt or f"it calls {code.co_qualname}(), which is not in plain view"
        if has_run is not False:
            return
        self._code[code] = True
        for name in _global_names(code):
            found = frame.f_globals.get(name, _MISSING)
            self._globals.append((frame.f_globals, name, found))
            if found is _MISSING:
                found = frame.f_builtins.get(name)
                found = None if isinstance(found, types.BuiltinFunctionType) else found
            self._reach([found])
        names = [*code.co_names, *(x for x in code.co_consts if type(x) is str)]
        for library in self._libraries:  # This grows, as `np` leads to `np.linalg`.
            found = [vars(library).get(name) for name in names]
            self._reach([x for x in found if type(x) is not types.LazyImportType])
            if library is np and "random" in names:  # NumPy may not have imported it yet.
                self.doubt = self.doubt or "it uses numpy.random"

    def _reach(self, waiting: list[Any]) -> None:
        """Note the state of these objects, and of all that they lead to."""
        while waiting and self.doubt is None:
            x = waiting.pop()
            if issubclass(kind := type(x), _ATOMS) and not kind.__dictoffset__:
                continue
            if kind is types.CodeType:
                self._code.setdefault(x, False)
                waiting += [inner for inner in x.co_consts if type(inner) is types.CodeType]
            elif id(x) not in self._states and not (kind is Op and x in BUILT_IN):
                try:
                    state = _state(x)
                except Opaque as error:
                    self.doubt = f"it uses {error}"
                    return
                self._states[id(x)] = x, state
                if kind is types.ModuleType:
                    self._libraries.append(x)
                elif not (issubclass(kind, type) and _is_pure(x.__module__)):
                    waiting += state
                if len(self._states) > _OBJECTS:
                    self.doubt = "it can reach too many objects"

    def change(self) -> str | None:
        """How anything that the function can reach differs from what it was, if it does."""
        for namespace, name, before in self._globals:
            if not _same(before, namespace.get(name, _MISSING)):
                return f"it changes the global {name!r}"
        for x, before in self._states.values():
            try:
                now = _state(x)
                same = len(now) == len(before) and all(map(operator.is_, now, before, strict=False))
                same = same or _same(tuple(now), tuple(before))
            except Opaque:
                same = False
            if not same:
                return (
                    "it changes a variable" if type(x) is types.CellType else f"it changes {_a(x)}"
                )
        return None


@functools.lru_cache(1024)
def _global_names(code: types.CodeType) -> list[str]:
    """`co_names` holds attributes too, and `self.rng` does not reach a global `rng`."""
    named = [x for x in dis.get_instructions(code) if x.opcode in dis.hasname]
    return list(dict.fromkeys(x.argval for x in named if "ATTR" not in x.opname))


def _state(x: Any) -> list[Any]:
    """The objects that `x` holds. None of the user's code runs to find them."""
    kind: Any = type(x)
    if kind is np.ndarray:
        if x.nbytes > _BYTES or x.dtype.hasobject:
            raise Opaque("a large array, or one of objects")
        return [x.shape, x.dtype, zlib.crc32(x.tobytes())]
    if kind is types.ModuleType:
        if not _is_pure(x.__name__) or x is builtins:
            raise Opaque(x.__name__)
        return [value for value in vars(x).values() if type(value) in (int, float, list, dict)]
    if kind is types.BuiltinFunctionType:
        if not _is_pure_builtin(x):
            raise Opaque(f"{x.__name__}()")
        return [] if isinstance(x.__self__, types.ModuleType) else [x.__self__]
    if issubclass(kind, type):
        if x.__flags__ & _WRITTEN_IN_C:
            if not _is_pure(x.__module__):
                raise Opaque(x.__name__)
            return []
        return [kind, *x.__bases__, *[v for k, v in vars(x).items() if k not in _DECLARATIONS]]
    if issubclass(kind, _ATOMS) and _is_pure(kind.__module__):
        return []
    if hasattr(kind, "_stands_for"):
        return [x.function]
    if kind is dict:
        return [*x, *x.values()]
    attributes = object.__getattribute__(x, "__dict__") if kind.__dictoffset__ else {}
    state = [kind, *attributes, *attributes.values()]
    if issubclass(kind, Tensor):
        return [*state, x._requires_grad, x._name, x.hooks, x.node is None]
    fields, containers = _parts_of(kind)
    state += [_field(descriptor, x) for descriptor in fields]
    for base in containers:
        state += base.__iter__(x)
        state += base.values(x) if base in _MAPPINGS else []
    return state


@functools.lru_cache(256)
def _parts_of(kind: Any) -> tuple[list[Any], list[Any]]:
    """The fields in which its instances keep state besides `__dict__`, and its container bases."""
    fields = []
    for base in kind.__mro__:
        if not base.__flags__ & _WRITTEN_IN_C:
            fields += [v for v in vars(base).values() if type(v) is types.MemberDescriptorType]
        elif base in _FIELDS:
            fields += [vars(base)[name] for name in _FIELDS[base]]
        elif base.__module__ != "typing" and not issubclass(base, _ATOMS):
            raise Opaque(f"an object of type {kind.__name__}, whose state cannot be seen")
    return fields, [base for base in kind.__mro__ if base in _SEQUENCES + _MAPPINGS]


def _field(descriptor: Any, x: Any) -> Any:
    try:
        return descriptor.__get__(x)
    except AttributeError, ValueError:  # an empty slot or cell
        return _MISSING


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and all(map(_same, a, b, strict=False))
    return type(a) in (int, float, str) and repr(a) == repr(b)


@functools.cache
def _is_pure(module: Any) -> bool:
    parts = str(module).removeprefix("_").split(".")
    library = "namedtuple" if parts[0].startswith("namedtuple_") else parts[0]
    return library in _PURE and ".".join(parts[:2]) not in _IMPURE


def _home(builtin: Any) -> str:
    """The module of a function or a method that is written in C."""
    if builtin.__module__ is not None:
        return builtin.__module__
    owner = builtin.__self__
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    return next((x for x in classes[::-1] if builtin.__name__ in vars(x)), classes[0]).__module__


def _is_pure_builtin(builtin: Any) -> bool:
    return builtin.__name__ not in _IMPURE and _is_pure(_home(builtin))


def _a(x: Any) -> str:
    name = type(x).__name__
    return (
        f"the class {x.__name__}"
        if isinstance(x, type)
        else f"a{'n' * (name[0] in 'AEIOaeio')} {name}"
    )
