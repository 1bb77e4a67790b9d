"""Modules that hold other modules."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from .dense import in_one_instruction
from .module import Module, Parameter, members


class _Container(Module):
    """Holds parts in order, each under a name that is also an attribute."""

    def __init__(self, parts: Any) -> None:
        self._parts: dict[str, Any] = {}
        parts = () if parts is None else parts
        for name, part in parts.items() if isinstance(parts, Mapping) else enumerate(parts):
            self._add(str(name), part)

    def _checked(self, part: Any) -> Any:
        if not isinstance(part, Module):
            raise TypeError(
                f"{type(self).__name__} holds modules such as nn.ReLU(), not {part!r}. "
                "Call a layer's class to make one, and unpack a list with *."
            )
        return part

    def _add(self, name: str, part: Any) -> None:
        self._parts[name] = self._checked(part)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a part under a name, or replace the one that has it."""
        self._add(name, module)

    def _members(self) -> list[tuple[str, Any]]:
        others = (members(value, name) for name, value in vars(self).items() if name != "_parts")
        return [*self._parts.items(), *itertools.chain.from_iterable(others)]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_parts", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute or part {name!r}")
        return self._parts[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_parts", ()):
            self._add(name, value)
        else:
            super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self._parts)


class _List(_Container):
    def append(self, part: Any) -> Self:
        """Add a part at the end."""
        numbers = [int(name) + 1 for name in self._parts if name.isdecimal()]
        self._add(str(max([len(self), *numbers])), part)  # A slice keeps its old numbers.
        return self

    def extend(self, parts: Iterable[Any]) -> Self:
        """Add several parts at the end."""
        for part in list(parts):
            self.append(part)
        return self

    __iadd__ = extend

    def insert(self, index: int, part: Any) -> Self:
        """Add a part before the one at `index`."""
        parts = list(self._parts.items())
        parts.insert(index, ("0", self._checked(part)))
        self._renumber(parts)
        return self

    def _renumber(self, parts: list[tuple[str, Any]]) -> None:
        self._parts = {str(i) if k.isdecimal() else k: part for i, (k, part) in enumerate(parts)}

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts.values())

    def __getitem__(self, index: int | slice | str) -> Any:
        if isinstance(index, str):
            return self._parts[index]
        if not isinstance(index, slice):
            return list(self)[index]
        if isinstance(self, Sequential):
            return Sequential(dict(list(self._parts.items())[index]))
        return (ModuleList if isinstance(self, ModuleList) else ParameterList)(list(self)[index])

    def __setitem__(self, index: int | str, part: Any) -> None:
        self._add(index if isinstance(index, str) else list(self._parts)[index], part)

    def __delitem__(self, index: int | slice) -> None:
        parts = list(self._parts.items())
        del parts[index]
        self._renumber(parts)


class ModuleList(_List):
    """A list of modules, named "0", "1" and so on. A plain list works as well.

    >>> len(nn.ModuleList([nn.Linear(2, 2), nn.Tanh()]))
    2
    """

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__(modules)


class ParameterList(_List):
    """A list of parameters. Plain tensors and arrays become parameters as they are added.

    >>> list(nn.ParameterList([xg.zeros(2), xg.ones(3)]).state_dict())
    ['0', '1']
    """

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__(values)

    def _checked(self, part: Any) -> Parameter:
        return part if isinstance(part, Parameter) else Parameter(part)


class ModuleDict(_Container):
    """Modules by name. A plain dict works as well.

    >>> list(nn.ModuleDict({"head": nn.Linear(2, 1)}).state_dict())
    ['head.weight', 'head.bias']
    """

    def __init__(self, modules: Any = None) -> None:
        super().__init__(dict(modules or {}))

    def update(self, modules: Any) -> None:
        """Add or replace the modules of a dict, or of pairs of a name and a module."""
        for name, module in dict(modules).items():
            self[name] = module

    def pop(self, key: str) -> Module:
        """Take a module out."""
        return self._parts.pop(key)

    def keys(self) -> Iterable[str]:
        """The names."""
        return self._parts.keys()

    def values(self) -> Iterable[Module]:
        """The modules."""
        return self._parts.values()

    def items(self) -> Iterable[tuple[str, Module]]:
        """Each name with its module."""
        return self._parts.items()

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __getitem__(self, key: str) -> Any:
        return self._parts[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self._add(key, module)

    def __delitem__(self, key: str) -> None:
        del self._parts[key]


class Sequential(ModuleList):
    """Modules applied one after another. Pass them in order, or as a dict that names them.

    >>> model = nn.Sequential(nn.Linear(2, 3), nn.Sigmoid(), nn.Linear(3, 1))
    >>> model(np.zeros((5, 2))).shape
    (5, 1)
    """

    def __init__(self, *modules: Any) -> None:
        named = len(modules) == 1 and isinstance(modules[0], Mapping)
        super().__init__(modules[0] if named else modules)

    def forward(self, input: Any) -> Any:
        if (output := in_one_instruction(self._parts.values(), input)) is not None:
            return output
        for module in self._parts.values():
            input = module(input)
        return input
