"""Telling which of the arrays that the user's code gives is the gradient of which input.

Arrays go by names such as `params['W1']`. A *layout* gives, for the name of each input, the names
of the arrays that add up to its gradient. Those of a returned value start with RESULT.
"""

import ast
import inspect
import itertools
import re
from typing import Any

import numpy as np

from ...ops import Array
from ..arguments import is_numbers
from .source import definition

Layout = dict[str, list[str]]
RESULT = "result"
_MARK = r"(d|g|grads?|gradients?|delta|nabla|new|dLd|dL_d)_?{0}|{0}_?(grads?|gradients?|new)"
_GRADIENTS = {"grad", "grads", "gradient", "gradients"}
_HOLDERS = _GRADIENTS | {"params", "parameters", "data", "value"}
ASK = "Say which inputs get a gradient, in the order in which they come, as in wrt={}."


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or is_numbers(value)


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", name)


def spells(gradient: str, name: str) -> bool:
    """Whether a word such as dW or W_grad is how people write the gradient of this one."""
    return bool(re.fullmatch(_MARK.format(re.escape(name.strip("_"))), gradient.strip("_"), re.I))


def _ends_alike(gradient: list[str], name: list[str]) -> bool:
    pairs = list(zip(gradient[::-1], name[::-1], strict=False))
    return bool(pairs) and all(a == b or spells(a, b) for a, b in pairs)


def in_attributes(name: str, attributes: dict[str, Any]) -> list[str]:
    """The attributes that are named as the gradient of this: dW, W_grad, grads['W'], W.grad."""
    stem, found = [word for word in _words(name) if word not in _HOLDERS], []
    for other, value in attributes.items():
        words = [word for word in _words(other) if word not in _HOLDERS]
        marked = words != stem or _GRADIENTS & {*_words(other)} - {*_words(name)}
        is_leaf = value is None or is_array(value)
        if is_leaf and marked and len(words) == len(stem) and _ends_alike(words, stem):
            found.append(other)
    return found


def in_result(
    nodes: dict[str, Any], floats: dict[str, Array], arguments: list[str], function: Any
) -> Layout:
    """Match a returned value to the floats: by its structure, its names or, last, its shapes."""
    leaves = [name for name, x in nodes.items() if is_array(x)]
    exact, named = _by_structure(nodes, floats, arguments), _by_name(leaves, floats, function)
    for layout in (exact, named) if len(exact) == len(floats) else (named, exact):
        if layout and all(_shape(nodes.get(at)) == floats[x].shape for x, (at,) in layout.items()):
            return layout
    if len(exact) == len(floats) or named:
        return named or exact
    for measure in np.shape, np.size:
        fits = list(itertools.islice(_by_shape(leaves, nodes, list(floats.items()), measure), 2))
        if len(fits) == 1:
            return fits[0]
    if exact and len(leaves) == len(exact):
        return exact
    shapes = ", ".join(str(np.shape(nodes[name])) for name in leaves)
    raise ValueError(
        f"it is not clear which of {', '.join(floats)} the gradients of shape {shapes} belong to. "
        + ASK.format(list(floats)[: len(leaves)])
    )


def _shape(value: Any) -> Any:
    try:
        return None if value is None else np.shape(value)
    except ValueError:  # It is ragged.
        return None


def _by_structure(nodes: dict[str, Any], floats: dict[str, Array], arguments: list[str]) -> Layout:
    """The result is laid out like the arguments, or like those of them that hold floats."""
    tops = {name: name.partition("[")[0] for name in floats}
    holders = list(dict.fromkeys(top for top in tops.values() if top in arguments))
    result = nodes[RESULT]
    options = [{top: f"[{top!r}]" for top in holders}] if isinstance(result, dict) else []
    for order in holders, arguments, [top for top in holders if top in floats]:
        if isinstance(result, list | tuple) and len(result) == len(order):
            options.append({top: f"[{i}]" for i, top in enumerate(order)})
    if len(holders) == 1:
        options.append({holders[0]: ""})
    layouts = []
    for places in options:
        paths = {
            x: RESULT + places[top] + x[len(top) :] for x, top in tops.items() if top in places
        }
        if all(at in nodes and not isinstance(nodes[at], dict) for at in paths.values()):
            fit = all(_shape(nodes[at]) == floats[x].shape for x, at in paths.items())
            if fit or all(nodes[at] is None or is_array(nodes[at]) for at in paths.values()):
                layouts.append((not fit, {x: [at] for x, at in paths.items()}))
    return min(layouts, key=lambda pair: pair[0], default=(0, {}))[1]


def _by_name(leaves: list[str], floats: dict[str, Array], function: Any) -> Layout:
    """The keys of a dict name the gradients, or the variables in the return statement do."""
    labels = {leaf: _words(leaf)[1:] for leaf in leaves}
    keyed = any("['" in leaf for leaf in leaves)
    if not keyed:
        returned = _returned(function, nodes=len({tuple(words[:1]) for words in labels.values()}))
        for words in labels.values():
            if len(returned) > 1 and words:
                words[0] = returned[int(words[0])]
            elif len(returned) == 1:
                words.insert(0, returned[0])
    layout = {}
    for name in floats:
        hits = [leaf for leaf, words in labels.items() if _ends_alike(words, _words(name))]
        hits = [leaf for leaf in hits if not "".join(labels[leaf]).isdigit()]
        # Of W and w, the key dW stands for the first.
        hits = [leaf for leaf in hits if _words(name)[-1] in labels[leaf][-1]] or hits
        if hits:
            layout[name] = hits
    used = [leaf for hits in layout.values() for leaf in hits]
    clear = len(used) == len(set(used)) == len(layout)
    if keyed and not clear:
        raise ValueError(f"it is not clear which key is whose gradient: {layout}. Rename them.")
    return layout if clear and (keyed or len(used) == len(leaves)) else {}


def _returned(function: Any, nodes: int) -> list[str]:
    """The last word of each value in a function's last return statement, less a loss in front."""
    source = definition(inspect.unwrap(function))
    walk = ast.walk(source[0]) if source else ()
    returns = [x for x in walk if isinstance(x, ast.Return) and x.value]
    if not returns:
        return []
    value: Any = max(returns, key=lambda x: x.lineno).value
    names = [getattr(x, "id", getattr(x, "attr", "?")) for x in getattr(value, "elts", [value])]
    return names[-nodes:] if len(names) - nodes in (0, 1) else []


def _by_shape(leaves: list[str], nodes: dict[str, Any], floats: list[Any], measure: Any) -> Any:
    """Each way to pair the leaves with some of the floats, in order."""
    if not leaves:
        yield {}
    for i, (name, x) in enumerate(floats[: len(floats) - len(leaves) + 1] if leaves else []):
        if measure(nodes[leaves[0]]) == measure(x):
            for rest in _by_shape(leaves[1:], nodes, floats[i + 1 :], measure):
                yield {name: leaves[:1]} | rest
