"""A plain NumPy function with its hand-written gradient, as the subject of a check."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core import Tensor
from ...ops import Array
from ...ops.nested import find_nested
from ..arguments import is_float, is_numbers, map_named
from ..differences import Site, length
from ..sandbox import Sandbox, named_by
from ..subjects import Run, Subject, random_upstreams
from .forms import Backward, Form, Update
from .layout import ASK, RESULT, Layout, in_attributes, in_result, is_array
from .state import State, is_object, places_in, reach


class PlainSubject(Subject):
    """A form, called on copies of its arguments. Its objects are lent copies of their weights."""

    def __init__(self, form: Form, arguments: dict[str, Any], wrt: Sequence[str] | None) -> None:
        self.form, self.arguments, self.wrt = form, arguments, wrt
        functions = form.function, form.gradient
        self.state = State(*functions, arguments, *vars(form).values())
        self.sandbox = Sandbox(*self.state.values)
        owners = [("", getattr(f, "__self__", f)) for f in functions] + list(arguments.items())
        if isinstance(form, Update | Backward):  # as in `update=lambda x, y: net.train(x, y)`
            owners[:0] = [pair for f in functions for pair in named_by(f).items()]
        self.owners = {id(x): (name, x) for name, x in owners if is_object(x)}.values()

        #: Every number and array among the arguments, and every weight, in float64 if a float.
        self.given: dict[str, Any] = {}
        for name, x in arguments.items():
            map_named(self._note, name, x)
        #: Where the objects hold each weight, and each old gradient, which is cleared.
        self.places: dict[str, list[tuple[Any, Any]]] = {}
        self.names, self.values = [], []
        #: None until a backward pass has come through.
        self.layout: Layout | None = None
        self.updated: set[str] = set()
        self.floats = self._floats()
        self._settle()
        self.whose = form.whose

    def _note(self, name: str, x: Any) -> None:
        x = x.numpy() if isinstance(x, Tensor) else x
        if isinstance(x, np.ndarray | np.number | int | float):
            self.given[name] = np.array(x, float) if is_float(x) and type(x) is not float else x

    def _attributes(self) -> dict[str, Any]:
        return {name: x for owner in self.owners for name, x in reach(*owner)}

    def _numbers(self) -> dict[str, tuple[Any, Any]]:
        """Where the objects hold single numbers. Equal ones may be one object, but are not tied."""
        found = {
            (id(holder), key): (name, (holder, key))
            for owner in self.owners
            for name, (holder, key) in places_in(*owner).items()
            if isinstance(holder, dict | list) and isinstance(holder[key], int | float | np.number)
        }
        return dict(found.values())

    def _zeros(self, nodes: dict[str, Any]) -> list[str]:
        """The weights that start as `self.b = 0`: they are given a gradient, or become floats."""
        return [
            name
            for name, (holder, key) in self._numbers().items()
            if type(holder[key]) is int and holder[key] == 0
            for after in [nodes.get(at, 0) for at in (name, *in_attributes(name, nodes))]
            if is_float(after) and np.size(after) == 1
        ]

    def _floats(self, zeros: Sequence[str] = ()) -> dict[str, Array]:
        """What might have a gradient: the float arguments, and the weights that forward reads."""
        floats = {name: np.array(x) for name, x in self.given.items() if is_float(x) and np.size(x)}
        held = {n: x for n, x in self._attributes().items() if id(x) in self.state.places}
        #: The other names of each weight, where several objects hold it.
        self.aliases: dict[str, list[str]] = {}
        firsts: dict[int, str] = {}
        for name, x in held.items():
            array = np.array(x) if is_numbers(x) else x
            if is_float(array) and array.size and name not in floats:
                first = firsts.setdefault(id(x), name)
                self.aliases.setdefault(first, []).append(name)
                key = f"self.{first}" if first in self.arguments else first
                self.given[key], self.places[key] = array.astype(float), self.state.places[id(x)]
        for name, (holder, at) in self._numbers().items():
            if is_float(holder[at]) or name in zeros:
                key = f"self.{name}" if name in self.arguments else name
                self.aliases[key] = [name]
                self.given[key], self.places[key] = np.array(holder[at], float), [(holder, at)]
        outputs = self.outputs([], thorough=True)
        for name in self.places:
            spoiled = self.at(self.given | {name: self.given[name] * np.nan})
            try:
                matters = not all(map(np.array_equal, outputs, spoiled.outputs([]), strict=True))
            except ValueError, ArithmeticError, AssertionError:
                matters = True
            if matters:
                floats[name] = self.given[name]
        for name in self.wrt or ():
            if not any(_is_part(x, name) for x in floats):
                raise ValueError(f"wrt names {name!r}, but the floats are {', '.join(floats)}")
        chosen = [x for name in self.wrt or () for x in floats if _is_part(x, name)]
        return {name: floats[name] for name in chosen} or floats

    def _settle(self, again: bool = False) -> None:
        """Run both passes once, to see which floats are given a gradient, and where."""
        self.names, self.values = list(self.floats), list(self.floats.values())
        if not self.names:
            return
        # From weights of 0, a step may leave some of them where they are.
        rng = np.random.default_rng(0)
        values = [x if x.any() else rng.uniform(0.1, 0.3, x.shape) for x in self.values]
        values = values if self.form.lr else self.values
        outputs = self.outputs(values)
        upstreams = random_upstreams(outputs, rng)
        if len(outputs) > 1 and not self.form.takes_upstream:
            raise ValueError(
                f"the function returns {len(outputs)} values. Return the loss alone, pass "
                "gradient=True for (loss, gradient) or backward= for (out, cache), or let the "
                "gradient take a tuple of upstream gradients first: gradient(upstream, *inputs)."
            )
        try:
            nodes = self._both_passes(values, upstreams)[1]
        except Exception:  # The check will meet this again, and report it.
            return
        if not again and (zeros := self._zeros(nodes)):
            self.floats = self._floats(zeros)
            return self._settle(again=True)
        self.layout, self.updated = self._layout(nodes, values)
        self.names = [name for name in self.floats if name in self.layout]
        self.values = [self.floats[name] for name in self.names]
        gradients = {at for places in self.layout.values() for at in places} - set(self.floats)
        for name in [name for name in self.places if name not in self.layout]:
            if name in gradients:  # A gradient from an earlier pass must not be added to.
                self.given[name] = np.zeros(self.given[name].shape)
            elif not self.given[name].ndim:  # It is a setting, such as eps.
                del self.given[name], self.places[name]

    def unchecked(self, run: Run) -> list[str]:
        return [name for name, x in self.floats.items() if name not in self.names and x.ndim]

    def at(self, given: dict[str, Any]) -> PlainSubject:
        """The same code with other numbers, which may have other shapes."""
        other = copy.copy(self)
        other.given, other.values = given, [np.array(given[name]) for name in self.names]
        return other

    def _layout(self, nodes: dict[str, Any], values: Sequence[Array]) -> tuple[Layout, set[str]]:
        """Where each gradient is, and which floats give theirs by being updated."""
        floats = dict(zip(self.names, values, strict=True))
        stepping, result = isinstance(self.form, Update), nodes[RESULT]
        returned = {name: x for name, x in nodes.items() if name.startswith(RESULT)}
        held = {name: x for name, x in nodes.items() if name not in returned}
        # An argument that a backward pass scribbles on is no weight.
        moved = [n for n, x in floats.items() if not np.array_equal(held.get(n, x), x, True)]
        moved = [name for name in moved if stepping or name in self.places]
        layout: Layout = {}
        for name in floats if not stepping else ():
            found = [at for x in self.aliases.get(name, [name]) for at in in_attributes(x, held)]
            if found := list({id(held[at]): at for at in found}.values()):
                layout[name] = found
        # What a step in place returns is a loss or a prediction, unless it is all the weights.
        in_objects = any(name in moved or self.given[name].ndim for name in self.places)
        weights = isinstance(result, tuple | list | dict) and not in_objects
        if any(map(is_array, returned.values())) and (weights or not (stepping and moved)):
            rest = {n: x for n, x in floats.items() if n not in layout or n not in self.places}
            layout |= in_result(returned, rest or floats, list(self.arguments), self.form.gradient)
        updated = set(layout) if stepping else set()
        for name in moved:
            if name not in layout and self.form.lr is None:
                raise ValueError(
                    f"the backward pass changes {name}. Pass its learning rate as lr=."
                )
            if name not in layout:
                layout[name] = [name]
                updated.add(name)
        self._require_whole(layout, nodes)
        return layout, updated

    def _require_whole(self, layout: Layout, nodes: dict[str, Any]) -> None:
        """Data may go without a gradient. A weight among others that have one may not."""
        given = {x for x, places in layout.items() if all(nodes[at] is not None for at in places)}
        holders = {name.partition("[")[0] for name in given}
        missing = [
            name
            for name, x in self.floats.items()
            if name not in given
            and (
                self.wrt
                or not given
                or name in layout
                or (x.ndim and name.partition("[")[0] in holders)
            )
        ]
        if missing:
            raise ValueError(
                f"the gradient function gave nothing for {', '.join(missing)}. Return one gradient "
                "for each, laid out like the inputs, or leave it in an attribute such as dW. "
                + ASK.format(sorted(given) or list(self.floats)[:1])
            )

    def _arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        def swap(name: str, x: Any) -> Any:
            new = given.get(name, x)
            return _like(x, new.copy()) if isinstance(new, np.ndarray) else new

        return {name: map_named(swap, name, x) for name, x in self.arguments.items()}

    @contextmanager
    def _lent(self, values: Sequence[Array], thorough: bool) -> Iterator[dict[str, Any]]:
        given = self.given | dict(zip(self.names, values, strict=False))
        try:
            for name, places in self.places.items():
                weight = copy.copy(given[name]) if is_float(given[name]) else given[name]
                for holder, key in places:
                    number = type(holder[key]) in (int, float) and is_float(weight)
                    holder[key] = float(weight) if number else _like(holder[key], weight)
            yield given
        finally:
            self.state.restore(thorough)

    def call(self, values: Sequence[Array]) -> Any:
        """The function's output, as it comes."""
        with self._lent(values, True) as given, self.sandbox():
            return self.form.forward(self._arguments(given))[0]

    def outputs(self, values: Sequence[Array], thorough: bool = False) -> list[Array]:
        with self._lent(values, thorough) as given, self.sandbox():
            return _arrays(self.form.forward(self._arguments(given))[0])

    def _both_passes(self, values: Sequence[Array], upstreams: Sequence[Array]) -> tuple[Any, Any]:
        """The outputs, and by name all that the backward pass returns or leaves behind."""
        with self._lent(values, True) as given:
            with self.sandbox():
                out, saved = self.form.forward(self._arguments(given))
            outputs, arguments = _arrays(out), self._arguments(given)
            with self.sandbox():
                result = self.form.backward(arguments, saved, [g.copy() for g in upstreams])
            nodes = dict(reach(RESULT, result)) | self._attributes()
            if isinstance(self.form, Update):
                nodes |= {name: x for item in arguments.items() for name, x in reach(*item)}
            # Some of these are about to be restored.
            copies = {id(x): x.copy() for x in nodes.values() if isinstance(x, np.ndarray)}
            return outputs, {name: copies.get(id(x), x) for name, x in nodes.items()}

    def run(self, values: list[Array], rng: np.random.Generator) -> Run:
        outputs = self.outputs(values)
        run = Run(values, outputs, random_upstreams(outputs, rng))
        try:
            run.gradients = self.claims(values, run.upstreams)[1]
        except _Unclear:
            raise
        except Exception as error:  # A backward pass that raises is wrong, and its line is named.
            run.error, run.gradients = error, [np.full(x.shape, np.nan) for x in values]
        return run

    def claims(self, values: Sequence[Array], upstreams: Sequence[Array]) -> tuple[Any, Any]:
        """The outputs, and what the user's code gives as the gradient of each value.

        That is None if it gives nothing, which it may only if the layout was never settled.
        """
        outputs, nodes = self._both_passes(values, upstreams)
        layout, updated = (
            (self.layout, self.updated) if self.layout else self._layout(nodes, values)
        )
        claims: list[Array] = []
        for name, x in zip(self.names, values, strict=True):
            if name not in layout:
                claims.append(None)
                continue
            parts = [nodes[at] for at in layout[name]]
            g = sum(np.array(p.detach() if isinstance(p, Tensor) else p, float) for p in parts)
            # For one number, (), (1,) and (1, 1) are all the same to us.
            g = np.reshape(g, x.shape) if np.size(g) == x.size == 1 else np.asarray(g)
            if name in updated:
                g = (x - g) / self.form.lr if g.shape == x.shape else g
            claims.append(g if self.form.takes_upstream else _chain(upstreams[0], g, x))
        return outputs, claims

    def site(self, run: Run, i: int, rng: np.random.Generator) -> Site:
        site = super().site(run, i, rng)
        if self.form.lr and self.names[i] in self.updated:
            # old - new is rounded as coarsely as the weights.
            steps = site.eps ** (1 / 3) * site.sizes
            site.magnitude = length(site.upstream) * length(steps * site.sizes) / self.form.lr
        return site


class _Unclear(ValueError):
    """The gradient cannot be read, which is no verdict on it."""


def _like(old: Any, new: Array) -> Array:
    """For an `np.matrix`, * is the matrix product, so it must stay one."""
    return new.view(np.matrix) if isinstance(old, np.matrix) else new


def _is_part(name: str, whole: str) -> bool:
    return name == whole or whole in re.findall(r"\w+", name) or name.startswith(f"{whole}[")


def _arrays(out: Any) -> list[Array]:
    found = find_nested(Tensor | np.ndarray | np.generic | float | int, out)
    arrays = [x.numpy() if isinstance(x, Tensor) else np.array(x) for x in found]
    return [x if x.dtype.kind == "f" else x.astype(float) for x in arrays]


def _chain(upstream: Array, derivative: Array, x: Array) -> Array:
    """The chain rule, for a gradient function that was not given the upstream gradient."""
    if upstream.size == 1:
        return np.asarray(upstream.item() * derivative)
    if derivative.shape == upstream.shape + x.shape:
        return np.tensordot(upstream, derivative, upstream.ndim)
    if derivative.shape == upstream.shape == x.shape:
        return upstream * derivative
    raise _Unclear(
        f"the function returns shape {upstream.shape}, and the gradient has shape "
        f"{derivative.shape}. Return the Jacobian, of shape {upstream.shape + x.shape}, or take "
        "the upstream gradient first: gradient(upstream, *inputs)."
    )
