"""Finding the names that the user gave to tensors, and making up the rest."""

import bisect
import collections
import dis
import functools
import itertools
import keyword
import re
import sys
import traceback
import unicodedata
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from ..core import Tensor
from ..networks.bp import BPNetwork
from ..nn import Module, Parameter
from ..ops import activations, losses
from ..ops.op import PACKAGE
from .layers import by_hand
from .values import Value

_ACTIVATIONS = {activations.sigmoid, activations.tanh, activations.relu, activations.softplus}
_LOSSES = {losses.cross_entropy, losses.binary_cross_entropy, losses.mean_squared_error}


def user_variables() -> dict[str, Any]:
    """The variables of the calling code, and of its callers in the same file or notebook."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    frames = [frame for frame in frames if not frame.f_code.co_filename.startswith(PACKAGE)]
    home = frames[0].f_globals
    variables: dict[str, Any] = {}
    for scope in [*(frame.f_locals for frame in frames if frame.f_globals is home), home]:
        variables |= {name: x for name, x in scope.items() if name not in variables}
    return {name: x for name, x in variables.items() if _is_chosen(name)}


def _is_chosen(name: str) -> bool:
    """Whether a person chose this name. IPython keeps every result in _, _1, ... and Out."""
    return name.isidentifier() and name[0] != "_" and name != "Out"


def give_names(values: list[Value], variables: dict[str, Any]) -> None:
    """Name each value. Each way of finding a name serves the values that are still without one."""
    modules = _outermost_modules(values, variables)
    held = list(_held_by(modules))
    reachable = list(_reachable(variables))
    for value in values:
        value.name = getattr(value.source, "name", None) or value.name
    _name_tensors(values, [(name, x) for name, x in held + reachable if isinstance(x, Tensor)])
    _name_arrays(values, [(name, x) for name, x in reachable if isinstance(x, np.ndarray)])
    _name_from_assignments(values)
    _name_as_the_book_does(values)
    _make_up_names(values)

    counts = collections.Counter(value.name for value in values)
    seen: collections.Counter[str] = collections.Counter()
    for value in values:
        seen[value.name] += 1
        value.copy = seen[value.name] if counts[value.name] > 1 else 0
    _give_symbols(values)
    _give_variables(values)


def _outermost_modules(values: list[Value], variables: dict[str, Any]) -> list[tuple[str, Module]]:
    """The models that took part, each with the name that the user has for it."""
    called = {id(m): m for value in values if value.node for m in value.node.modules[:1]}
    named = {id(x): (name, x) for name, x in _reachable(variables) if isinstance(x, Module)}
    found = named | {key: named.get(key, (type(m).__name__, m)) for key, m in called.items()}
    inner = {id(part) for _, m in found.values() for part in list(m.modules())[1:]}
    used = {id(value.array) for value in values}
    return [
        (name, m)
        for key, (name, m) in found.items()
        if key not in inner
        and any(id(x.array) in used or key in called for x in m._saved().values())
    ]


def _held_by(modules: list[tuple[str, Module]]) -> Iterator[tuple[str, Any]]:
    for owner, module in modules:
        for name, x in (*module.named_parameters(), *module.named_buffers()):
            yield (f"{owner}.{name}" if len(modules) > 1 else name), x


def _reachable(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The variables, and then what their lists and dicts hold."""
    yield from variables.items()
    for name, x in variables.items():
        if type(x) in (list, tuple, dict):
            items = x.items() if isinstance(x, dict) else enumerate(x)
            for key, item in itertools.islice(items, 1000):
                if isinstance(item, Tensor | Module):
                    yield f"{name}[{key}]", item


def _name_tensors(values: list[Value], tensors: list[tuple[str, Tensor]]) -> None:
    # The graph keeps no constant tensor, only its array.
    unnamed = {id(v.array if v.source is None else v.source): v for v in values if not v.name}
    for name, x in tensors:
        value = unnamed.pop(id(x.array if x.source is None else x.source), None)
        if value is not None:
            value.name = name


def _name_arrays(values: list[Value], arrays: list[tuple[str, Any]]) -> None:
    """A NumPy array was copied on its way in, so we know it by its entries, if they are unique."""
    arrays = [(name, x) for name, x in arrays if x.dtype.kind in "biuf"]
    for value in values:
        if not value.name and value.source is None:
            ours = value.array
            same = {
                id(x): name
                for name, x in reversed(arrays)
                if x.shape == ours.shape
                and (x.dtype == ours.dtype or ours.dtype.kind == "f")
                and np.array_equal(x.astype(ours.dtype, copy=False), ours)
            }
            if len(same) == 1:
                (value.name,) = same.values()


def _name_from_assignments(values: list[Value]) -> None:
    """`h = ...` names its result, even if the function has returned or h has been rebound."""
    computed = [value for value in values if value.node]
    for place, run in itertools.groupby(computed, lambda value: value.node._caller):
        *_, last = run  # One call, such as model(x), may have applied many ops.
        last.name = last.name or _assigned_to(*place)


@functools.lru_cache(maxsize=64)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]


def _assigned_to(code: CodeType, offset: int) -> str:
    """The variable that takes the result of the instruction at this offset, if one does."""
    instructions = _instructions(code)
    at = bisect.bisect(instructions, offset, key=lambda instruction: instruction.offset) - 1
    at += instructions[at].opname == "PRECALL"  # In Python 3.11 a call is two instructions.
    for store in instructions[at + 1 : at + 2]:
        if re.match("STORE_(FAST|NAME|DEREF|GLOBAL)", store.opname):
            name = store.argval if isinstance(store.argval, str) else store.argval[0]
            return name if _is_chosen(name) else ""
    return ""


def _name_as_the_book_does(values: list[Value]) -> None:
    for value in values:
        net = value.node.modules[-1] if value.node and value.node.modules else None
        if type(net) is BPNetwork:
            source = value.inputs[-1].source
            if value.node.op is activations.sigmoid:
                source = value.inputs[0].inputs[1].source  # the threshold
                name = "b" if source is net.gamma else "yhat" if source is net.theta else ""
            else:
                name = "alpha" if source is net.v else "beta" if source is net.w else ""
            value.name = value.name or name


def _make_up_names(values: list[Value]) -> None:
    """L is the loss, x a model's input, y a target, z a weighted sum, and h an activation."""
    taken = {value.name for value in values}
    numbers: dict[str, Iterator[int]] = collections.defaultdict(lambda: itertools.count(1))
    first = next((value for value in values if value.node and value.node.modules), None)
    layers = dict.fromkeys(value.layer for value in values if value.layer)
    wishes: dict[Value, str] = {}
    for layer in layers:
        for role, value in layer.tensors.items():
            # An x is a layer's input, but takes that name only if it is the model's too.
            if role in layer.letters and (role != "x" or value.source is None):
                wishes.setdefault(value, layer.letters[role])
    outside = {x for value in values for x in value.operands if isinstance(x, Value)}
    targets = {value.inputs[1] for value in values if value.node and value.node.op in _LOSSES}
    # What lies inside a layer is numbered last, so that the numbers in the drawing have no gaps.
    for value in sorted(values, key=lambda x: x not in outside and x is not values[-1]):
        if value.name:
            continue
        if value in wishes:
            letter = wishes[value]
        elif value.node is None:
            letter = "p" if value.source is not None else "y" if value in targets else "c"
            if first and value is first.operands[0] and not isinstance(value.source, Parameter):
                letter = "x"
        elif value.layer and value not in outside:
            letter = "t"
        elif value.node.op.name in ("linear", "matmul") and value.node.modules:
            letter = "z"
        else:
            letter = "h" if value.node.op in _ACTIVATIONS else "t"
        letter = "L" if value.starts_from_one else letter
        name = "" if letter in tuple("pczht") else letter
        while not name or name in taken:
            name = f"{letter}{'_' * letter[-1].isdigit()}{next(numbers[letter])}"
        value.name = name


def _give_symbols(values: list[Value]) -> None:
    """The numbered layers of a Sequential have W1 and b1, W2 and b2, as on a blackboard."""
    taken = {value.name for value in values}
    layers: dict[str, int] = {}
    for value in values:
        value.symbol = value.name
        if match := re.fullmatch(r"((?:.*\.)?\d+)\.(weight|bias)", value.name):
            number = layers.setdefault(match[1], len(layers) + 1)
            symbol = f"{'W' if match[2] == 'weight' else 'b'}{number}"
            value.symbol = value.name if symbol in taken else symbol


def _give_variables(values: list[Value]) -> None:
    taken = {"np", "slice", *keyword.kwlist}
    if any(value.layer for value in values):  # A variable would hide the function of its name.
        taken |= {name for name in vars(by_hand) if "_" in name} | {"softmax"}

    def claim(wish: str) -> str:
        letters = unicodedata.normalize("NFKC", wish)  # as Python itself reads a name
        name = "".join(c if f"a{c}".isidentifier() else " " for c in letters)
        name = "_".join(name.split()).lstrip("_")
        name = name if name.isidentifier() else f"v{name}"
        while name in taken or re.fullmatch(r"tmp\d+", name):
            name += "_"
        taken.add(name)
        return name

    for value in values:
        value.variable = claim(value.label)
    for value in values:
        if value.source is not None:
            value.grad_variable = claim(f"d{value.variable}")
