"""Which attributes of an object, a class or a module the reachable code may ask for."""

import functools
import types
from typing import Any, NamedTuple

from ..core import Tensor
from . import vetting
from .guards import Guards
from .vetting import is_special, is_trusted


class Site(NamedTuple):
    """The place in the user's code that led to a thing."""

    code: types.CodeType | None = None
    line: int = 0

    def __str__(self) -> str:
        return "" if self.code is None else f"{self.code.co_filename}:{self.line}: "


class Attributes:
    """The names that have been mentioned so far. Each attribute that is handed out is guarded."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        self.by_user: dict[str, Site] = {}  # with the first mention of each
        self.by_anyone: set[str] = set()
        self.strings: set[str] = set()
        self.reflection: Site | None = None  # where code uses getattr or its like
        self.constructed: set[type] = set()
        self._taken: dict[type, set[str]] = {}  # from each of our classes, by any of its subclasses

    @property
    def progress(self) -> tuple[Any, ...]:
        """While this stays the same, a holder has no further attribute to give."""
        known = self.by_user, self.by_anyone, self.strings, self.constructed
        return self.reflection, *map(len, known)

    def of(self, holder: Any, done: set[str]) -> list[tuple[str, Any]]:
        """The attributes that may be read, apart from those that are `done`."""
        if isinstance(holder, types.ModuleType):
            return self._of_module(holder, done)
        if isinstance(holder, type):
            return self._of_class(holder, done)
        return self._of_object(holder, done)

    def _of_module(self, module: Any, done: set[str]) -> list[tuple[str, Any]]:
        names = {*self.by_user, *(self.strings if self.reflection else ())}
        if vetting.is_pure_module(module.__name__):
            names = names.intersection(dir(module)) - done
            return [(name, getattr(module, name)) for name in sorted(names) if not is_special(name)]
        namespace = vars(module)
        if "" not in done:
            self.guards.size(namespace)
        if self.reflection:  # Settings may be read from it under names that are computed.
            names |= {name for name, x in namespace.items() if type(x) in vetting.PLAIN}
        names = {name for name in names & namespace.keys() - done if not is_special(name)}
        return [(name, self.guards.item(namespace, name)) for name in sorted(names)]

    def _of_class(self, cls: type, done: set[str]) -> list[tuple[str, Any]]:
        idle = vetting.IDLE if cls in self.constructed else vetting.IDLE | vetting.CONSTRUCTORS
        found = []
        for base in cls.__mro__:
            if base in vetting.OPEN_BASES:
                continue
            if not is_trusted(base):
                found += self._of_users_class(base, done, idle)
            elif str(base.__module__).startswith("tinygrad_xg"):
                special, ordinary = _names_of_our(base)
                names = special.union(ordinary & self.by_anyone) - done - idle
                names -= (taken := self._taken.setdefault(base, set()))
                taken |= names
                found += [(name, vars(base)[name]) for name in sorted(names)]
        return found

    def _of_users_class(self, cls: type, done: set[str], idle: set[str]) -> list[tuple[str, Any]]:
        if "" not in done:
            self.guards.size(vars(cls))
        found = []
        for name, value in vars(cls).items():
            if name in done or name in idle or name.startswith("_abc_"):
                continue
            mentioned = name in self.by_anyone or self._computed(name, value)
            if callable(value) if is_special(name) else mentioned:
                if not hasattr(value, "__get__"):
                    self.guards.attribute(cls, name)  # so that a change can be undone
                found.append((name, self.guards.item(vars(cls), name)))
        return found

    def _computed(self, name: str, value: Any) -> bool:
        """Whether getattr might ask for this: a setting, or a method named in some string."""
        if self.reflection is None:
            return False
        return not callable(value) or any(len(s) > 1 and s in name for s in self.strings)

    def _of_object(self, thing: Any, done: set[str]) -> list[tuple[str, Any]]:
        kind: Any = type(thing)
        namespace, inherited = getattr(thing, "__dict__", {}), vetting.names_in_methods(kind)
        ours = str(kind.__module__).startswith("tinygrad_xg")
        found = []
        for name, value in namespace.items():
            if name in done or is_special(name):
                continue
            mentioned = self.reflection or name in self.by_anyone or name in inherited
            # Our own functions may read any setting of our own objects.
            if mentioned or value is None or _holds_parts(value) or (ours and _is_setting(value)):
                found.append((name, self.guards.item(namespace, name)))
        for base in kind.__mro__ if hasattr(kind, "__slots__") else ():
            slots = [k for k, x in vars(base).items() if type(x) is types.MemberDescriptorType]
            slots = [name for name in slots if name not in done and hasattr(thing, name)]
            found += [(name, self.guards.attribute(thing, name)) for name in slots]
        return found


@functools.cache
def _names_of_our(cls: type) -> tuple[frozenset[str], frozenset[str]]:
    """Its special methods, which need no mention to be called, and its ordinary attributes."""
    special = frozenset(name for name, x in vars(cls).items() if is_special(name) and callable(x))
    return special, frozenset(x for x in vars(cls) if not (is_special(x) or x.startswith("_abc_")))


def _is_setting(value: Any) -> bool:
    kinds = (*vetting.PLAIN, *vetting.PLAIN_KINDS, *vetting.CONTAINERS, Tensor)
    own = str(type(value).__module__).partition(".")[0] in ("tinygrad_xg", "numpy")
    return isinstance(value, kinds) or callable(value) or (own and is_trusted(type(value)))


def _holds_parts(value: Any) -> bool:
    """Whether `Module.parameters()` would look inside, although no code names this attribute."""
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_parts, value.values() if isinstance(value, dict) else value))
    is_parameter = isinstance(value, Tensor) and type(value) is not Tensor
    return (
        is_parameter
        or hasattr(type(value), "named_parameters")
        or hasattr(type(value), "_stands_for")
    )
