"""Guards: what a trace has read, kept in a form that is quick to check before each call."""

from collections.abc import Callable
from operator import getitem, is_
from typing import Any, TypeAlias

import numpy as np

#: A Python expression with a {} for each of the objects that follow it.
Condition: TypeAlias = tuple[Any, ...]
_DELETED = (LookupError, AttributeError, ValueError)


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _bytes(array: np.ndarray[Any, Any]) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()


def all_of(conditions: list[Condition]) -> Callable[[], bool]:
    """A function that tests all the conditions in one expression, which is quickest."""
    objects: dict[str, Any] = {}

    def name(thing: Any) -> str:
        objects[f"_{id(thing)}"] = thing
        return f"_{id(thing)}"

    tests = dict.fromkeys(text.format(*map(name, things)) for text, *things in conditions)
    source = f"def test():\n try: return {' and '.join(tests)}\n except DELETED: return False"
    objects["DELETED"] = _DELETED
    exec(source, objects)
    return objects["test"]


class Guards:
    """Facts of the form "this place holds this very object". They can also be made true again."""

    def __init__(self) -> None:
        # Columns, not rows, so that map() checks them without running a line of Python.
        self._items: tuple[list[Any], list[Any], list[Any]] = ([], [], [])
        self._attributes: tuple[list[Any], list[Any], list[Any]] = ([], [], [])
        self._sized: list[Any] = []
        self._sizes: list[int] = []
        self._copies: list[tuple[Any, Any]] = []
        self._absent: list[tuple[dict[str, Any], str]] = []
        self._caches: list[tuple[Any, int]] = []
        self._wholes: list[tuple[Any, list[Any]]] = []
        self._arrays: list[tuple[Any, tuple[Any, ...]]] = []

    def item(self, holder: Any, key: Any) -> Any:
        return self._note(self._items, holder, key, holder[key])

    def attribute(self, holder: Any, name: str) -> Any:
        return self._note(self._attributes, holder, name, getattr(holder, name))

    def _note(self, columns: tuple[list[Any], ...], *row: Any) -> Any:
        for column, entry in zip(columns, row, strict=True):
            column.append(entry)
        return row[-1]

    def size(self, container: Any) -> None:
        self._sized.append(container)
        self._sizes.append(len(container))
        self._copies.append((container, container.copy()))

    def absent(self, namespace: dict[str, Any], name: str) -> None:
        self._absent.append((namespace, name))

    def contents(self, container: Any) -> None:
        """All that is in a container, and its order."""
        if type(container) is list:
            self.size(container)
            for i in range(len(container)):
                self.item(container, i)
        elif type(container) is dict and len(container) <= 32:
            self.size(container)
            for key in container:
                self.item(container, key)
        elif not isinstance(container, tuple | frozenset):
            self._wholes.append((container, _contents(container)))
            copy = dict(container) if isinstance(container, dict) else list(container)
            self._copies.append((container, copy))

    def array(self, array: np.ndarray[Any, Any]) -> tuple[Any, ...]:
        self._arrays.append((array, _bytes(array)))
        return self._arrays[-1][1]

    def cache(self, cached: Any) -> int:
        self._caches.append((cached, cached.cache_info().misses))
        return self._caches[-1][1]

    def hold(self) -> bool:
        holders, keys, items = self._items
        objects, names, values = self._attributes
        try:
            return (
                all(map(is_, map(getitem, holders, keys), items))
                and all(map(is_, map(getattr, objects, names), values))
                and list(map(len, self._sized)) == self._sizes
                and (not self._has_others or self._others_hold())
            )
        except _DELETED:
            return False

    def conditions(self) -> list[Condition]:
        """What `hold` tests, for `all_of`."""
        found: list[Condition] = [("{}[{}] is {}", *row) for row in zip(*self._items, strict=True)]
        for holder, name, value in zip(*self._attributes, strict=True):
            found.append((f"{{}}.{name} is {{}}", holder, value))
        found += [("len({}) == {}", *row) for row in zip(self._sized, self._sizes, strict=True)]
        return [*found, ("{}()", self._others_hold)] if self._has_others else found

    @property
    def _has_others(self) -> bool:
        return bool(self._absent or self._wholes or self._arrays or self._caches)

    def _others_hold(self) -> bool:
        return (
            not any(name in namespace for namespace, name in self._absent)
            and all(
                len(now := _contents(c)) == len(then) and all(map(is_, now, then))
                for c, then in self._wholes
            )
            and all(cached.cache_info().misses == then for cached, then in self._caches)
            and all(_bytes(array) == then for array, then in self._arrays)
        )

    def assignments(self) -> list[tuple[dict[Any, Any], Any, Any]]:
        """The attributes, globals and dict entries that hold something else now, and what."""
        changed = [
            (d, key)
            for d, key, then in zip(*self._items, strict=True)
            if type(d) is dict and d.get(key, then) is not then
        ]
        changed += [
            (d, key)
            for d, copy in self._copies
            if type(d) is dict
            for key in d.keys() - copy.keys()
        ]
        return [(d, key, d[key]) for d, key in changed]

    def restore(self) -> None:
        """Undo whatever a trace did to the things that are guarded."""
        for container, copy in self._copies:
            now, then = _contents(container), _contents(copy)
            changed = len(now) != len(then) or not all(map(is_, now, then))
            if changed and hasattr(container, "clear"):
                container.clear()
                kind = type(container)
                (kind.extend if hasattr(kind, "extend") else kind.update)(container, copy)
        for holder, key, item in zip(*self._items, strict=True):
            if type(holder) is dict:
                holder[key] = item
        for holder, name, value in zip(*self._attributes, strict=True):
            if getattr(holder, name, None) is not value:
                (setattr if isinstance(holder, type) else object.__setattr__)(holder, name, value)
        for cached, misses in self._caches:
            if cached.cache_info().misses != misses:
                cached.cache_clear()
        for namespace, name in self._absent:
            namespace.pop(name, None)
        for array, (shape, dtype, values) in self._arrays:
            if array.tobytes() != values:
                array[...] = np.frombuffer(values, dtype).reshape(shape)
