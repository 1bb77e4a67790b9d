"""What all optimizers share: groups, state, and the loop over the parameters."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from ..clipping import zero_grads
from ..core import Tensor, enable_grad, mode, wrap
from ..ops import Array
from ..ops.discrete import as_number
from ..ops.op import PACKAGE
from ..ops.operands import as_array
from .arithmetic import flush_denormals
from .clearing import is_never_cleared
from .group import SINGLE, Group

#: The methods of our own optimizers, which do nothing but compute.
_OURS: set[Any] = set()
_NO_GRADIENTS = (
    "step() changed nothing, since no parameter of this optimizer has a gradient. The order is "
    "zero_grad(), loss.backward(), step(). If yours is, the loss may come from another model's "
    "parameters, or these may be frozen: xg.diagnose says which."
)
_NEVER_CLEARED = (
    "the gradients are never cleared, so each step also uses those of all the steps before it. "
    "Call optimizer.zero_grad() after each step(), or before the next backward()."
)


class Optimizer:
    """The base of the optimizers. A subclass names its `moments` and writes `update`.

    `update` works on arrays. It is fastest if it keeps all that changes in the tensors of `state`,
    and branches on no number.

    >>> class SignDescent(optim.Optimizer):
    ...     def update(self, w, grad, state, settings, uses):
    ...         return w - settings["lr"] * np.sign(grad)
    >>> w = xg.tensor([1.0], requires_grad=True)
    >>> (5 * w).sum().backward()
    >>> SignDescent([w], {"lr": 0.25}).step()
    >>> w.tolist()
    [0.75]
    """

    #: The arrays kept for each parameter. They have its shape, and start at zero.
    moments: tuple[str, ...] = ()
    #: Whether `step` must be given a function that computes the loss.
    needs_closure = False
    #: The warnings about the user's loop that are still to be given, if it calls for them.
    _unsaid = frozenset([_NO_GRADIENTS, _NEVER_CLEARED])

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith(f"{__package__}."):
            _OURS.update([cls.update, cls.count_step])

    def __init__(self, params: Iterable[Any], defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor) or hasattr(params, "parameters"):
            raise TypeError("pass a list of tensors, such as model.parameters() or [w]")
        params = _in_order(params)
        if not params:
            raise ValueError("there are no parameters to optimize. Are they nn.Parameters?")
        self.defaults = defaults
        #: How many steps `fit` has taken, and whether it compiles them (None while it has yet to
        #: choose). A resumed run switches where an unbroken one would, and so gives the same bits.
        self.fitted_steps = Tensor(0)
        self.compiled: bool | None = None
        self.param_groups: list[Group] = []
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        for group in params if isinstance(params[0], dict) else [{"params": params}]:
            self.add_param_group(group)

    def _count_ahead(self, steps: int) -> Self:
        """For a run that is never resumed: the steps to come count towards compiling."""
        self.fitted_steps.data = steps
        return self

    def add_param_group(self, group: dict[str, Any]) -> None:
        """Add `group["params"]`, with any settings that are to differ from the defaults.

        >>> sgd = optim.SGD(nn.Linear(2, 2).parameters(), lr=0.1)
        >>> sgd.add_param_group({"params": nn.Linear(2, 1).parameters(), "lr": 0.5})
        >>> [group["lr"] for group in sgd.param_groups]
        [0.1, 0.5]
        """
        settings = dict(group)
        params = settings.pop("params")
        params = [params] if isinstance(params, Tensor) else _in_order(params)
        if unknown := settings.keys() - self.defaults.keys() - {"name"}:
            raise TypeError(f"{type(self).__name__} has no setting {min(unknown)!r}")
        for p in params:
            if not isinstance(p, Tensor) or p.node is not None:
                raise TypeError(f"only leaf tensors can be optimized, not {p!r}")
            if p in self.state:
                raise ValueError("a parameter is in two groups, so it would be stepped twice")
        params = list(dict.fromkeys(params))
        self.param_groups.append(self._group(params, settings))
        # The state is made now, so that the first step is like any other.
        self.state |= {p: self.initial_state(p, self.param_groups[-1]) for p in params}

    def _group(self, params: list[Tensor], settings: Mapping[str, Any]) -> Group:
        numbers = {name for name, x in self.defaults.items() if self._is_number(name, x)}
        group = Group(params, self.defaults, numbers)
        group.update(settings)
        self.check_settings(group)
        return group

    def _is_number(self, name: str, value: Any) -> bool:
        """Whether a setting is a quantity that may change, and not a switch."""
        return name in SINGLE or not (value is None or isinstance(value, bool | str))

    def check_settings(self, group: Group) -> None:
        """Raise ValueError if the settings of a new group make no sense together."""

    def initial_state(self, p: Tensor, group: Group) -> dict[str, Tensor]:
        """What is kept for one parameter: its moments, and how many steps they have seen."""
        zeros = {name: Tensor(np.zeros(p.shape, p.dtype)) for name in self.moments}
        return {"step": Tensor(0.0), **zeros} if zeros else {}

    def count_step(self, state: dict[str, Tensor]) -> Any:
        """Count one more step, and return the count."""
        count = state["step"].array = state["step"].array + 1.0
        return as_number(count)

    def update(
        self,
        w: Array,
        grad: Array,
        state: dict[str, Tensor],
        settings: dict[str, Any],
        uses: dict[str, bool],
    ) -> Array:
        """The new values of one parameter. `uses[name]` says whether a setting is not 0."""
        raise NotImplementedError

    def step_size(self, p: Tensor, group: Group) -> Array:
        """How far the last step moved each weight of `p` for a unit of steady gradient.

        A proximal step, such as the one for an L1 penalty, is scaled by this.
        """
        return group["lr"]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient, after calling `closure` if there is one."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        interpreter, last = mode.interpreter, None
        for group in self.param_groups:
            params = [p for p in group["params"] if p.grad is not None and p._requires_grad]
            if not params:
                continue
            last = params[-1]
            if not self._record(params, group):
                with interpreter.array_code():
                    settings = group.settings()
                    for p in params:
                        self._move(p, p._grad, self.state[p], settings, group.uses)
        interpreter.end_step()
        if last is None or is_never_cleared(last):
            self._warn_once(_NO_GRADIENTS if last is None else _NEVER_CLEARED)
        return loss

    def _warn_once(self, message: str) -> None:
        if message in self._unsaid:
            self._unsaid -= {message}
            warnings.warn(message, skip_file_prefixes=(PACKAGE,))

    def _move(self, p: Tensor, grad: Tensor, state: Any, settings: Any, uses: Any) -> None:
        w, before = p.array, [x._array for x in state.values()]
        new = self.update(w, grad.array, state, settings, uses)
        p.array = new if new.dtype == w.dtype else new.astype(w.dtype)
        moved = [
            name for name, old in zip(state, before, strict=False) if state[name]._array is not old
        ]
        if "step" in moved:
            moments = [state[name] for name in moved if name in self.moments]
            flush_denormals(moments, as_number(state["step"].array))

    def _keeps_nothing(self, group: Group) -> bool:
        """Whether, with these settings, `update` has no use for the state."""
        return False

    def _record(self, params: list[Tensor], group: Group) -> bool:
        """Put a whole group's update on the tape as one instruction, if its code is ours."""
        if type(params[0]._grad._array) is np.ndarray and not mode.interpreter.traces_arrays:
            return False
        update = getattr(self.update, "__func__", None)
        if update not in _OURS or getattr(self.count_step, "__func__", None) not in _OURS:
            return False
        tensors: list[Tensor] = []
        names, stateless = [], self._keeps_nothing(group)
        for p in params:
            state = {} if stateless else self.state[p]
            tensors.append(p)
            tensors += state.values()
            names.append(tuple(state))
        numbers, settings = group.taken_apart
        head = (_run_update, type(self), update, tuple(names), settings)
        return mode.interpreter.replace(head, [*tensors, *[p._grad for p in params], *numbers])

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, so that the next backward pass does not add to them."""
        zero_grads(self.state, set_to_none)

    def state_dict(self) -> dict[str, Any]:
        """The settings and the state as they are now. As in PyTorch, parameters go by number.

        >>> state = optim.Adam(nn.Linear(2, 1).parameters()).state_dict()
        >>> state["param_groups"][0]["params"], list(state["state"][0])
        ([0, 1], ['step', 'exp_avg', 'exp_avg_sq'])
        """
        numbers = {p: i for i, p in enumerate(self.state)}
        return {
            "state": {
                numbers[p]: {name: x.detach() for name, x in state.items()}
                for p, state in self.state.items()
            },
            "param_groups": [
                group.settings() | {"params": [numbers[p] for p in group["params"]]}
                for group in self.param_groups
            ],
            "compiled": self.compiled,
            "fitted_steps": self.fitted_steps.item(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the settings and the values in `state`: all of them or, if any does not fit, none.

        >>> model = nn.Linear(2, 1)
        >>> sgd = optim.SGD(model.parameters())
        >>> sgd.load_state_dict(optim.SGD(model.parameters(), lr=0.5).state_dict())
        >>> sgd.param_groups[0]["lr"]
        0.5
        """
        if fault := next(self._misfits(state), None):
            raise ValueError(f"this state does not fit {type(self).__name__}: {fault}")
        settings = [{k: x for k, x in g.items() if k != "params"} for g in state["param_groups"]]
        for values in settings:
            self._group([], values)  # A group made on trial checks them.
        arrays = {
            x: as_array(state["state"][i][name], p.dtype if name in self.moments else x.dtype)
            for i, (p, own) in enumerate(self.state.items())
            for name, x in own.items()
        }
        # The tensors stay and take new values, so compiled code that uses them follows.
        for tensor, array in arrays.items():
            tensor.array = array
        for group, values in zip(self.param_groups, settings, strict=True):
            group.update(values)
        self.compiled, self.fitted_steps.data = state["compiled"], state.get("fitted_steps", 0)

    def _misfits(self, state: Mapping[str, Any]) -> Iterator[str]:
        """How `state` differs in form from our own. Each check relies on those before it."""
        own = self.state_dict()
        yield from _differing({*state, "fitted_steps"}, own, "it")  # Older files lack the count.
        if type(state.get("fitted_steps", 0)) is not int:
            yield f"fitted_steps is {state['fitted_steps']!r}"
        if not isinstance(state["compiled"], bool | None):
            yield f"compiled is {state['compiled']!r}"
        theirs, ours = ([len(g["params"]) for g in x["param_groups"]] for x in (state, own))
        if theirs != ours:
            yield f"its groups have {theirs} parameters, not {ours}"
        for group in state["param_groups"]:  # A group may also hold the user's own notes.
            yield from _differing(self.defaults.keys() & group.keys(), self.defaults, "a group")
        yield from _differing(state["state"], own["state"], "its state")
        for i, (p, tensors) in enumerate(self.state.items()):
            yield from _differing(state["state"][i], tensors, f"parameter {i}")
            for name, x in tensors.items():
                shape = np.shape(state["state"][i][name])
                # A lazy layer's moments are single zeros until its first step.
                lazy = name != "step" and {shape, x.shape} == {(), p.shape}
                if shape != x.shape and not lazy:
                    yield f"{name} of parameter {i} has shape {shape}, not {x.shape}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.param_groups})"


def _run_update(
    kind: Any, update: Any, names: Any, settings: Any, _: Any, arrays: Any
) -> list[Any]:
    """The instruction that `Optimizer._record` describes. Gives each array that has changed."""
    optimizer, tensors = object.__new__(kind), [wrap(x) for x in arrays]
    optimizer.update = update.__get__(optimizer)
    before, remaining = [x._array for x in tensors], iter(tensors)
    states = [(next(remaining), {name: next(remaining) for name in own}) for own in names]
    grads = [next(remaining) for _ in names]
    settings, uses = Group.put_together(remaining, settings)
    for (p, state), grad in zip(states, grads, strict=True):
        optimizer._move(p, grad, state, settings, uses)
    return [None if x._array is old else x._array for x, old in zip(tensors, before, strict=True)]


def _in_order(params: Iterable[Any]) -> list[Any]:
    if isinstance(params, set | frozenset):
        raise TypeError("a set has no fixed order, so saved state would not match: pass a list")
    return list(params)


def _differing(found: Iterable[Any], wanted: Iterable[Any], owner: str) -> Iterator[str]:
    if missing := {*wanted} - {*found}:
        yield f"{owner} lacks {', '.join(sorted(map(str, missing)))}"
    if extra := {*found} - {*wanted}:
        yield f"{owner} also has {', '.join(sorted(map(str, extra)))}"
