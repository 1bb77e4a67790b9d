"""Names that a package imports only when they are first used, so that importing it stays quick."""

import importlib
from collections.abc import Callable
from typing import Any


def on_first_use(
    namespace: dict[str, Any], homes: dict[str, str], advice: dict[str, str] | None = None
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`.

    `homes` gives the submodule that defines each name, or that the name stands for. `advice` is for
    names that people expect, and that do not exist.
    """
    package = namespace["__name__"]

    def find(name: str) -> Any:
        if name not in homes:
            instead = f". {advice[name]}" if advice and name in advice else ""
            raise AttributeError(f"module {package!r} has no attribute {name!r}{instead}")
        home = importlib.import_module(f".{homes[name]}", package)
        is_module = homes[name].rpartition(".")[2] == name
        namespace[name] = home if is_module else getattr(home, name)
        return namespace[name]

    return find, lambda: sorted({*namespace, *homes})
