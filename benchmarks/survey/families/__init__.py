"""A module here lists its cases in `CASES`, under the heading `TITLE`.

Its `IMPORTS` names, for each library, the modules that are loaded before any stopwatch starts.
"""

import importlib
import pkgutil
from types import ModuleType

#: The order of the tables. Any other family follows.
FIRST = ("tensors", "layers", "training", "derivatives")


def all_families() -> list[ModuleType]:
    found = {module.name for module in pkgutil.iter_modules(__path__)}
    names = [name for name in FIRST if name in found] + sorted(found.difference(FIRST))
    return [importlib.import_module(f"{__name__}.{name}") for name in names]
