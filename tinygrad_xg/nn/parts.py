"""A module's parts as dicts, which PyTorch keeps private but textbooks use."""

from collections.abc import Callable, Iterator, MutableMapping
from typing import Any


class _Own(MutableMapping[str, Any]):
    """A module's own parts of one kind, as a dict whose changes reach the module."""

    def __init__(self, module: Any, kind: type) -> None:
        self.module = module
        self.parts = {name: x for name, x in module._members() if isinstance(x, kind)}

    def __getitem__(self, name: str) -> Any:
        return self.parts[name]

    def __setitem__(self, name: str, part: Any) -> None:
        self.module.add_module(name, part)
        self.parts[name] = part

    def __delitem__(self, name: str) -> None:
        delattr(self.module, name)
        del self.parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)


class Parts:
    """`_modules` and its like. Unlike a property, it gives way to a user's attribute."""

    def __init__(self, kind: Callable[[], type]) -> None:
        self.kind = kind

    def __get__(self, module: Any, owner: type) -> Any:
        return self if module is None else _Own(module, self.kind())
