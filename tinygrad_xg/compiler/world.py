"""The closed world: all that a function can reach, found before it is traced.

Compiled code skips the function's Python. That is faithful only if the Python depends on nothing
but things that we can watch. So we follow every global and closure variable that the code names,
and every attribute whose name some reachable code mentions, and guard each thing on the way.

A function that leads to something we cannot watch, such as a random generator or a clock, is
*barred*. That is an error only if the trace calls it: it may just share its name with another.
"""

import builtins
import functools
import gc
import importlib
import sys
import types
from collections import deque
from typing import Any, NoReturn

import numpy as np

from ..core import Tensor
from ..ops import StandIn
from ..ops.nested import find_nested
from . import vetting
from .attributes import Attributes, Site
from .errors import CompileError
from .guards import Guards
from .vetting import is_trusted

#: More than this cannot be checked before each call at a bearable cost.
MAX_THINGS = 200_000
MAX_BARRED = 50
_CACHED = type(functools.cache(int))
_WRAPPERS = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    _CACHED: ("__wrapped__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    np.vectorize: ("pyfunc",),
}


class _Unwatchable(Exception):
    """Its arguments are a `Site` and a message."""


class World:
    """`guards` tell quickly that nothing has changed. Worlds that are alike have one `summary`."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.barred: dict[types.CodeType, str] = {}
        while True:
            try:
                self._walk(roots)
                return
            except _Unwatchable as refusal:
                site, message = refusal.args
                if site.code is None or len(self.barred) == MAX_BARRED:
                    raise CompileError(f"{site}{message}") from None
                self.barred[site.code] = f"{site}{message}"

    def difference(self, other: "World") -> str | None:
        """The name of the first thing that is not the same in another world."""
        if self.summary == other.summary:
            return None
        paths = {path for path, _ in self.summary} ^ {path for path, _ in other.summary}
        pairs = zip(self.summary, other.summary, strict=False)
        return min(paths, key=len) if paths else next((a[0] for a, b in pairs if a != b), "a list")

    def _walk(self, roots: dict[str, Any]) -> None:
        self.guards = Guards()
        self.summary: list[tuple[str, Any]] = []
        self.tensors: dict[int, Tensor] = {}
        self._names = Attributes(self.guards)
        self._seen: dict[int, tuple[int, Any]] = {}
        self._waiting = deque((value, path, Site()) for path, value in roots.items())
        #: Objects, classes and modules, each with the names that have been followed in it.
        self._holders: list[tuple[Any, str, Site, set[str]]] = []
        opened, progress = 0, None
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.popleft())
            if progress != self._names.progress:  # The old holders may have more to give.
                opened, progress = 0, self._names.progress
            for holder, path, site, done in self._holders[opened:]:
                owner = path.removeprefix("type(").removesuffix(")")
                for name, x in self._names.of(holder, done):
                    cause = self._names.by_user.get(name) or self._names.reflection or site
                    self._waiting.append((x, f"{owner}.{name}", cause))
                    done.add(name)
                done.add("")
            opened = len(self._holders)

    def _refuse(self, thing: Any, path: str, site: Site) -> NoReturn:
        advice = "Do that outside the compiled code, and pass the result in as a tensor."
        if "random" in f"{path} {type(thing).__module__} {getattr(thing, '__module__', '')}":
            advice = "Draw with xg.rand, xg.randn or nn.Dropout, which compile."
        elif hasattr(type(thing), "to_numpy"):
            advice = "Use its .to_numpy()."
        problem = "has effects or a state that compiled code cannot follow, so it would be frozen"
        raise _Unwatchable(site, f"{path} {problem}. {advice}")

    def _visit(self, thing: Any, path: str, site: Site) -> None:
        kind = type(thing)
        if len(self.summary) > MAX_THINGS:
            message = f"the code can reach more than {MAX_THINGS:,} objects, {path} among them."
            raise _Unwatchable(site, f"{message} Keep large data in tensors.")
        if (
            isinstance(thing, type)
            and path[-1:] != ")"
            and not vetting.is_only_compared(site.code, thing)
        ):
            self._names.constructed.add(thing)
        if kind in vetting.PLAIN or isinstance(thing, vetting.PLAIN_KINDS):
            self.summary.append((path, (kind, repr(thing))))
            if kind is str and thing.isidentifier():  # It may be on its way to getattr.
                self._names.strings.add(thing)
            elif kind not in vetting.PLAIN and not vetting.is_library_value(thing):
                self._waiting.append((kind, f"type({path})", site))  # An enum may have methods.
        elif id(thing) in self._seen:
            self.summary.append((path, self._seen[id(thing)][0]))
        else:
            self._seen[id(thing)] = (len(self._seen), thing)
            self.summary.append((path, self._open(thing, path, site)))

    def _open(self, thing: Any, path: str, site: Site) -> Any:
        """Queue the parts of a thing, and return what describes the thing itself."""
        kind = type(thing)
        if isinstance(thing, Tensor):
            return self._open_tensor(thing, path, site)
        if isinstance(thing, StandIn):
            return id(thing)  # left behind by a trace
        if isinstance(thing, np.ndarray) and thing.dtype != object:
            return self.guards.array(thing)
        if kind is types.FunctionType:
            self._open_function(thing, path, site)
            return thing.__code__
        if kind in _WRAPPERS or hasattr(kind, "_stands_for"):
            names = _WRAPPERS.get(kind) or kind._stands_for
            self._waiting += [(getattr(thing, name), path, site) for name in names]
            return self._open_cache(thing, path, site) if kind is _CACHED else kind
        if vetting.is_method_in_c(thing):
            self._names.by_anyone.add(thing.__name__)
            self._waiting.append((thing.__self__, path, site))
            return thing.__name__
        if isinstance(thing, type | types.ModuleType):
            if thing is np.memmap or thing is np.datetime64:
                self._refuse(thing, path, site)
            self._holders.append((thing, path, site, set()))
            return thing
        if isinstance(thing, vetting.CONTAINERS):
            self._open_container(thing, path, site)
            if kind in vetting.OPEN_BASES:
                return kind, len(thing)
        elif vetting.is_pure(thing):
            return id(thing)
        elif vetting.is_opaque(thing):
            self._refuse(thing, path, site)
        self._open_object(thing, path, site)
        self._waiting.append((kind, f"type({path})", site))
        return kind

    def _open_object(self, thing: Any, path: str, site: Site) -> None:
        if hasattr(thing, "__dict__"):
            self.guards.size(vars(thing))
        self._holders.append((thing, path, site, set()))

    def _open_container(self, container: Any, path: str, site: Site) -> None:
        self.guards.contents(container)
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            if type(key) in vetting.PLAIN:
                self._waiting.append((item, f"{path}[{key!r}]", site))
            else:
                self._waiting += [(key, f"{path}[...]", site), (item, f"{path}[...]", site)]

    def _open_cache(self, cached: Any, path: str, site: Site) -> int:
        """An `lru_cache` shows its contents to the garbage collector alone."""
        if is_trusted(cached.__wrapped__):
            return 0
        kept = find_nested(Tensor | np.ndarray, gc.get_referents(cached))
        self._waiting += [(x, f"the cache of {path}", site) for x in kept]
        return self.guards.cache(cached)

    def _open_tensor(self, tensor: Tensor, path: str, site: Site) -> Any:
        self.tensors[id(tensor)] = tensor
        if hasattr(tensor, "owner"):
            self._waiting.append((tensor.owner, path, site))
        if self.guards.attribute(tensor, "_requires_grad"):
            self._waiting.append((self.guards.attribute(tensor, "hooks"), f"{path}.hooks", site))
        return id(tensor), tensor.requires_grad, id(tensor.node)

    def _open_function(self, function: Any, path: str, site: Site) -> None:
        code = function.__code__
        if is_trusted(function):
            self._names.by_anyone |= vetting.names_in(code)
        elif function.__globals__.get("__name__", "").startswith("numpy"):
            self._refuse(function, path, site)
        elif self.guards.attribute(function, "__code__") in self.barred:
            return
        else:
            site = Site(code, code.co_firstlineno)
            self._open_users_code(function, path, site)
            self._open_object(function, path, site)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__" and cell != types.CellType():  # An empty cell holds nothing.
                self._waiting.append((self.guards.attribute(cell, "cell_contents"), name, site))

    def _open_users_code(self, function: Any, path: str, site: Site) -> None:
        code, names, namespace = function.__code__, self._names, function.__globals__
        found = vetting.mentions(code)
        for name, line in (found.attributes | found.globals).items():
            if name in vetting.REFLECTION:
                names.reflection = names.reflection or Site(code, line)
            if name in found.attributes:
                names.by_user.setdefault(name, Site(code, line))
        names.by_anyone.update(found.attributes)
        names.strings.update(found.strings)
        for name, line in found.globals.items():
            if not name.isidentifier():  # pytest's helpers, which only a failing assert calls
                continue
            if name in namespace:
                self._waiting.append((self.guards.item(namespace, name), name, Site(code, line)))
            elif hasattr(builtins, name):
                self._waiting.append((getattr(builtins, name), name, Site(code, line)))
            else:
                self.guards.absent(namespace, name)
        for name, line in found.imports.items():
            try:
                modules = [importlib.import_module(name), sys.modules[name.partition(".")[0]]]
            except (ImportError, ValueError):
                self._refuse(None, f"the import of {name!r}", Site(code, line))
            self._waiting += [(module, module.__name__, site) for module in modules]
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self._waiting.append(
                    (self.guards.attribute(function, name), f"{path}.{name}", site)
                )
