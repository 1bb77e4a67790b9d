"""The ways in which people write a gradient by hand, and how each is called."""

import inspect
import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...nn import Module
from ...ops import Array
from ...ops.tracer import accepts
from ..arguments import parameters_of

#: What a parameter is handed, going by its usual names.
_ROLES = {
    "upstream": r"d_?(\w{1,2}|(out|next|top|score|loss|l_?d)\w*)|g"
    r"|(\w+_)?(upstream|grad|delta|err)\w*",
    "rate": r"lr|eta|learn(ing)?_?rate",
    "target": r"y_?|t|targets?|labels?|y_?true",
    "output": r"out(put)?s?|y_?(hat|pred)_?|pred\w*|al|a_last|probs|scores",
    "cache": r"\w*(cache|ctx|saved|memo)\w*",
}


def role(name: str) -> str | None:
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, name, re.I)), None)


def name_of(function: Any) -> str:
    name = getattr(function, "__qualname__", type(function).__name__).rpartition(">.")[2]
    return "the lambda" if name == "<lambda>" else name


def _needed(function: Any) -> list[str]:
    """The parameters that must be given, and one such as `dout=1`, which should be."""
    named = [p for p in parameters_of(function) if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return [p.name for p in named if p.default is p.empty or role(p.name) == "upstream"]


@dataclass
class Form:
    """`function(*inputs)` with `gradient(*inputs)`, and the base of the other forms."""

    function: Any
    gradient: Any
    by_keyword: bool
    #: The learning rate, if weights are updated.
    lr: float | None = None
    #: Where among the gradient's arguments the upstream one goes, if it is taken.
    upstream_at: int | None = None
    in_numpy: ClassVar[bool] = True

    @property
    def whose(self) -> str:
        return f"the gradient that {name_of(self.gradient)} gives"

    @property
    def takes_upstream(self) -> bool:
        return self.upstream_at is not None

    def _call(self, function: Any, arguments: dict[str, Any], upstream: Any = ()) -> Any:
        values = [] if self.by_keyword else list(arguments.values())
        values[self.upstream_at or 0 : self.upstream_at or 0] = upstream
        return function(*values, **(arguments if self.by_keyword else {}))

    def forward(self, arguments: dict[str, Any]) -> tuple[Any, Any]:
        """The output, and whatever `backward` needs from this call."""
        return self._call(self.function, arguments), None

    def backward(self, arguments: dict[str, Any], saved: Any, upstreams: list[Array]) -> Any:
        """Whatever the user's code returns as the gradients."""
        upstream = tuple(upstreams) if len(upstreams) > 1 else upstreams[0]
        return self._call(self.gradient, arguments, [upstream] * self.takes_upstream)


class Pair(Form):
    """`loss, gradients = function(*inputs)`."""

    @property
    def whose(self) -> str:
        return f"the gradient that {name_of(self.function)} returns after its loss"

    def forward(self, arguments: dict[str, Any]) -> tuple[Any, Any]:
        result = self._call(self.function, arguments)
        if not isinstance(result, tuple | list) or len(result) < 2 or not _is_one(result[0]):
            raise TypeError(
                "with gradient=True, the function returns (loss, gradients), loss first"
            )
        return result[0], result[1] if len(result) == 2 else tuple(result[1:])

    def backward(self, arguments: dict[str, Any], saved: Any, upstreams: list[Array]) -> Any:
        return saved


class Update(Form):
    """`function` is the loss, and `gradient` takes one step down it."""

    @property
    def whose(self) -> str:
        return f"the step that {name_of(self.gradient)} takes, as (old - new) / {self.lr:g}"

    def backward(self, arguments: dict[str, Any], saved: Any, upstreams: list[Array]) -> Any:
        named = [p.name for p in parameters_of(self.gradient) if p.kind != p.VAR_POSITIONAL]
        rate = {name: self.lr for name in named if role(name) == "rate" and name not in arguments}
        given = {name: arguments[name] for name in named if name in arguments} | rate
        if len(given) > len(rate) and accepts(self.gradient, **given):
            return self.gradient(**given)
        return self.gradient(*arguments.values() if named else (), **rate)


@dataclass
class Backward(Form):
    """`out, cache = forward(*inputs)` with `backward(dout, cache)`, or a layer's two methods."""

    loss: Any = None
    target: Any = None
    #: What each parameter of backward is handed. The first result of forward settles it.
    roles: list[str] | None = None

    @property
    def takes_upstream(self) -> bool:
        return "upstream" in (self.roles or ())

    def forward(self, arguments: dict[str, Any]) -> tuple[Any, Any]:
        result = self._call(self.function, arguments)
        parts = list(result) if isinstance(result, tuple) else [result]
        if self.roles is None:
            self.roles = self._roles(list(arguments), parts)
        count = len(parts) - self.roles.count("cache")
        out = parts[0] if count == 1 else tuple(parts[:count])
        saved = {"cache": parts[count:], "output": [out]}
        if self.loss is not None:
            out = self.loss(out) if self.target is None else self.loss(out, self.target)
        return out, saved

    def backward(self, arguments: dict[str, Any], saved: Any, upstreams: list[Array]) -> Any:
        roles = self.roles or []
        whole = roles.count("upstream") == 1 < len(upstreams)
        supply = {f"={name}": [x] for name, x in arguments.items()} | saved
        supply |= {"upstream": [tuple(upstreams)] if whole else upstreams}
        supply |= {"target": [self.target], "rate": [self.lr]}
        queues = {role: iter(values) for role, values in supply.items()}
        return self.gradient(*[next(queues[role]) for role in roles])

    def _roles(self, inputs: list[str], results: list[Any]) -> list[str]:
        names = _needed(self.gradient)
        scalar = self.loss is not None or _is_one(results[0])
        idle = {"upstream"} if self.loss is not None else {"target"}
        known = [f"={n}" if n in inputs else None if role(n) in idle else role(n) for n in names]
        if not scalar and len(names) == 1 and names[0] in inputs:  # as in backward(self, x)
            known = [None]
        # The names that say nothing take what is left, in the usual order.
        upstreams = known.count("upstream")
        left = ["upstream"] * (not upstreams and not scalar)
        if len(results) > 1 and isinstance(results[-1], tuple | dict | list) and not upstreams:
            left *= len(results) - 1
        caches = ["cache"] * (len(results) - max(upstreams, len(left), 1) - known.count("cache"))
        spare = [f"={name}" for name in inputs if f"={name}" not in known]
        optional = ["upstream"] * (scalar and not upstreams and self.loss is None)
        options = [left + caches, optional + left + caches, left + caches + spare, left]
        fits = [option for option in options if len(option) == known.count(None)]
        if not fits or known.count("cache") >= len(results):
            raise TypeError(
                f"it is not clear what to hand to {name_of(self.gradient)}({', '.join(names)}). "
                f"Name each parameter dout, cache, lr, or after an input ({', '.join(inputs)}). If "
                "it starts from the labels, pass the loss too: loss=..., target=y."
            )
        if "rate" in known and self.lr is None:
            self.lr = 1.0
        rest = iter(fits[0])
        return [role or next(rest) for role in known]


def _is_one(value: Any) -> bool:
    return not isinstance(value, tuple | list | dict) and np.size(value) == 1


def is_layer(value: Any) -> bool:
    """Whether this is an object with a forward pass and a hand-written backward one."""
    forward = hasattr(value, "forward") or callable(value)
    ours = isinstance(value, Module) or inspect.isclass(value)
    return forward and callable(getattr(value, "backward", None)) and not ours


def form_of(
    function: Any, arguments: dict[str, Any], by_keyword: bool, options: dict[str, Any]
) -> Form | None:
    """The form that `gradcheck`'s arguments describe, or None for a function of tensors."""
    gradient, backward, update, lr = map(options.get, ("gradient", "backward", "update", "lr"))
    given = [name for name in ("gradient", "backward", "update") if options[name] is not None]
    if len(given) > 1:
        raise TypeError(f"give one of {' and '.join(given)}, not both")
    for name in given:
        if not callable(options[name]) and not isinstance(gradient, bool):
            raise TypeError(
                f"{name} must be a function, so that it can be tested near the inputs too, not a "
                f"{type(options[name]).__name__}"
            )
    owner = getattr(function, "__self__", None)
    layer: Any = owner if getattr(function, "__name__", "") in ("forward", "__call__") else function
    if is_layer(layer) and gradient is not False:
        function = getattr(layer, "forward", layer)
        backward = backward if given else layer.backward
    if callable(gradient) and _is_backward(gradient, arguments):
        gradient, backward = None, gradient
    if backward is not None:
        return Backward(
            function, backward, by_keyword, lr, None, options["loss"], options["target"]
        )
    if (gradient or update) and options["loss"] is not None:
        raise TypeError(f"with {given[0]}=, put the loss inside the function, or use backward=")
    if update is not None:
        if lr is None:
            raise TypeError("update= needs the learning rate that the step uses, such as lr=0.1")
        return Update(function, update, by_keyword, lr)
    if gradient is True:
        return Pair(function, function, by_keyword)
    if gradient:
        return Form(
            function, gradient, by_keyword, None, _upstream_at(function, gradient, arguments)
        )
    return None


def _is_backward(gradient: Any, arguments: dict[str, Any]) -> bool:
    """Whether what came as `gradient` takes an upstream gradient in place of the inputs."""
    names = _needed(gradient)
    takes_all = any(p.kind == p.VAR_POSITIONAL for p in parameters_of(gradient))
    optional = [p.name for p in parameters_of(gradient) if p.name in arguments]
    if takes_all or len({*names, *optional}) == len(arguments) + 1:
        return "cache" in [role(name) for name in names if name not in arguments]
    if any(role(name) == "upstream" for name in names if name not in arguments):
        return True
    is_method = inspect.ismethod(gradient) and gradient.__name__ == "backward"
    if is_method and len(names) == len(arguments) == 1:
        raise TypeError(
            f"does {name_of(gradient)}({names[0]}) take the upstream gradient? Then pass it as "
            "backward=. If it takes the input, pass gradient=lambda x: layer.backward(x)."
        )
    return is_method and not names


def _upstream_at(function: Any, gradient: Any, arguments: dict[str, Any]) -> int | None:
    inputs, names, count = list(arguments), _needed(gradient), len(arguments)
    extra = [i for i, name in enumerate(names) if name not in inputs and role(name) == "upstream"]
    if accepts(gradient, *inputs) and not extra:
        open_ended = [p.kind for p in parameters_of(gradient)].count(
            inspect.Parameter.VAR_POSITIONAL
        )
        if open_ended and names and names[0] not in inputs and len(names) != len(_needed(function)):
            raise TypeError(
                f"is {names[0]}, in {name_of(gradient)}, the upstream gradient or the first input? "
                f"Name it upstream or {inputs[0]}."
            )
        return None
    if accepts(gradient, **arguments) and not extra:
        return None
    # In backward(x, dout), the names show that the upstream gradient comes last.
    return count if names[:count] == inputs or extra == [count] else 0
