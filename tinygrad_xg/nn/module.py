"""Module: a function with parameters, which may be built from other modules."""

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ..clipping import zero_grads
from ..core import Tensor, mode
from ..core.mode import in_pytorch_mode
from ..core.state import values_of
from .parameter import Buffer, Parameter, Uninitialized, UnsavedBuffer
from .parameter import blank_parameter as blank_parameter
from .parts import Parts

_SETTINGS = frozenset([bool, int, float, str, type(None)])


def members(value: Any, name: str) -> list[tuple[str, Any]]:
    """The modules and tensors in an attribute, which may hold them in lists and dicts."""
    if type(value) in _SETTINGS:
        return []
    if hasattr(type(value), "_stands_for"):  # a compiled module
        value = value.function
    if isinstance(value, (Module, Tensor)):
        return [(name, value)]
    if not isinstance(value, (list, tuple, dict)):
        return []
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [found for key, item in items for found in members(item, f"{name}.{key}")]


def _once(named: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Each part under the first of its names."""
    first: dict[int, tuple[str, Any]] = {}
    for name, x in named:
        first.setdefault(id(x), (name, x))
    return iter(first.values())


class IncompatibleKeys(NamedTuple):
    """What `load_state_dict` returns: the names that only the model has, or only the state."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys}"


class Hook:
    """What `register_forward_hook` returns. `remove()` takes the hook off again."""

    def __init__(self, module: Module, function: Any) -> None:
        self.module, self.function = module, function

    def remove(self) -> None:
        self.module._hooks = tuple(hook for hook in self.module._hooks if hook is not self)


class Module:
    """The base of layers, losses and models. Keep the parts in attributes and write `forward`.

    Parts are found wherever they are kept, in plain lists and dicts too.

    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         self.gain = nn.Parameter([2.0])
    ...     def forward(self, x):
    ...         return self.gain * x
    >>> Scale()(3.0).item(), list(Scale().state_dict())
    (6.0, ['gain'])
    """

    _hooks: tuple[Any, ...] = ()
    _parameters, _buffers = Parts(lambda: Parameter), Parts(lambda: Buffer)
    _modules = Parts(lambda: Module)

    @property
    def training(self) -> bool:
        """Whether this module is in training. Inside `predict`, a thread has its own answer."""
        own = mode.training
        return own[id(self)] if own and id(self) in own else vars(self).get("training", True)

    @training.setter
    def training(self, training: bool) -> None:
        own = mode.training
        if own and id(self) in own:
            own[id(self)] = training
        else:
            vars(self)["training"] = training

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = mode.modules
        mode.modules = (*outer, self)
        try:
            output = self.forward(*args, **kwargs)
        finally:
            mode.modules = outer
        for hook in self._hooks:
            answer = hook.function(self, args, output)
            output = output if answer is None else answer
        return output

    def register_forward_hook(self, hook: Any) -> Hook:
        """Call `hook(module, args, output)` after each call. A result replaces the output.

        >>> layer = nn.ReLU()
        >>> handle = layer.register_forward_hook(lambda module, args, output: print(output))
        >>> _ = layer(2.0)
        tensor(2.)
        >>> handle.remove()
        """
        self._hooks += (Hook(self, hook),)
        return self._hooks[-1]

    def _forward_is_missing(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    forward: Any = _forward_is_missing

    def __setattr__(self, name: str, value: Any) -> None:
        held = vars(self).get(name)
        if held is value or value is None or isinstance(value, Parameter | Buffer):
            super().__setattr__(name, value)
        elif isinstance(held, Parameter):
            raise TypeError(
                f"{name!r} is a parameter, and this would take it out of training. "
                f"Assign to {name}.data, or wrap the value in nn.Parameter."
            )
        elif isinstance(held, Buffer):
            held.array = values_of(value)  # It stays a buffer.
        else:
            super().__setattr__(name, value)

    def register_buffer(self, name: str, tensor: Any, persistent: bool = True) -> None:
        """PyTorch's spelling of `self.name = nn.Buffer(tensor)`. Only a persistent one is saved."""
        kind = Buffer if persistent else UnsavedBuffer
        setattr(self, name, None if tensor is None else kind(tensor))

    def add_module(self, name: str, module: Module | None) -> None:
        """PyTorch's spelling of `self.name = module`."""
        setattr(self, name, module)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """PyTorch's spelling of `self.name = param`."""
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(f"wrap the value of {name!r} in nn.Parameter")
        setattr(self, name, param)

    # Finding the parts

    def _members(self) -> list[tuple[str, Any]]:
        return [found for name, value in vars(self).items() for found in members(value, name)]

    def _walk(self, prefix: str = "", inside: tuple[Module, ...] = ()) -> list[tuple[str, Any]]:
        """Every tensor and module below this one, under each name that it has."""
        inside, tensors, below = (*inside, self), [], []
        for name, x in self._members():
            if isinstance(x, Tensor):
                tensors.append((prefix + name, x))
            elif x not in inside:  # A part may refer to its owner.
                below += [(prefix + name, x), *x._walk(f"{prefix}{name}.", inside)]
        return tensors + below

    def _named(self, kind: type) -> Iterator[tuple[str, Any]]:
        return _once([(name, x) for name, x in self._walk() if isinstance(x, kind)])

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, with its name.

        >>> [name for name, _ in nn.Sequential(nn.Linear(2, 1)).named_parameters()]
        ['0.weight', '0.bias']
        """
        return self._named(Parameter)

    def parameters(self) -> Iterator[Parameter]:
        """Each parameter once.

        >>> sum(p.size for p in nn.Linear(2, 1).parameters())
        3
        """
        return (p for _, p in self.named_parameters())

    def named_buffers(self) -> Iterator[tuple[str, Buffer]]:
        """Each buffer once, with its name."""
        return self._named(Buffer)

    def buffers(self) -> Iterator[Buffer]:
        """Each buffer once."""
        return (b for _, b in self.named_buffers())

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        """This module, named "", and each one below it."""
        return iter([("", self), *self._named(Module)])

    def modules(self) -> Iterator[Module]:
        """This module and each one below it."""
        return (m for _, m in self.named_modules())

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly below this one, with their names. In PyTorch mode, each once."""
        children = [(name, x) for name, x in self._members() if isinstance(x, Module)]
        return _once(children) if in_pytorch_mode() else iter(children)

    def children(self) -> Iterator[Module]:
        """The modules directly below this one."""
        return (m for _, m in self.named_children())

    # Changing all the parts

    def train(self, mode: bool = True) -> Self:
        """Switch to training, in which dropout drops and batch normalisation learns.

        >>> nn.Linear(2, 1).eval().train().training
        True
        """
        modules = list(self.modules())
        for module in modules:
            module.training = mode
        for part in modules[:0:-1]:  # A part's own `train` may keep some of its layers frozen.
            if type(part).train is not Module.train and self not in part.modules():
                part.train(mode)
        return self

    def eval(self) -> Self:
        """Switch out of training."""
        return self.train(False)

    def apply(self, function: Any) -> Self:
        """Call `function` on each module, the parts before the whole."""
        seen: set[int] = set()

        def visit(module: Module) -> None:
            if id(module) not in seen:  # A part may be shared, or refer to its owner.
                seen.add(id(module))
                for child in module.children():
                    visit(child)
                function(module)

        visit(self)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set each parameter's `.grad` to None, or else to zeros."""
        zero_grads(self.parameters(), set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze the parameters, or thaw them."""
        for p in self.parameters():
            p.requires_grad = requires_grad
        return self

    def to(self, *targets: Any, device: str | None = None, dtype: Any = None) -> Self:
        """Cast the parameters and the floating-point buffers.

        >>> nn.Linear(2, 1).to(np.float64).weight.dtype
        dtype('float64')
        """
        for target in targets:
            if isinstance(target, str) and target not in np.sctypeDict:
                device = target
            else:
                dtype = target
        Tensor(0.0, device=device or "cpu")  # Refuses a device that tensors cannot live on.
        if dtype is None:
            return self
        if np.dtype(dtype).kind != "f":
            raise TypeError(f"parameters are floats, not {np.dtype(dtype)}")
        for tensor in (*self.parameters(), *self.buffers()):
            for x in (tensor, tensor.grad):
                if isinstance(x, Uninitialized):
                    x.cast(dtype)
                elif x is not None and x.dtype.kind == "f":
                    x.array = x.array.astype(dtype)
        return self

    def cpu(self) -> Self:
        """This module, which is on the CPU."""
        return self

    def double(self) -> Self:
        """Cast to float64."""
        return self.to(np.float64)

    def float(self) -> Self:
        """Cast to float32."""
        return self.to(np.float32)

    # Saving

    def _saved(self) -> dict[str, Tensor]:
        held = {name: x for name, x in self._walk() if isinstance(x, Parameter | Buffer)}
        return {name: x for name, x in held.items() if not isinstance(x, UnsavedBuffer)}

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and buffers as they are now, by name. Later training leaves them be.

        >>> list(nn.Linear(2, 1).state_dict())
        ['weight', 'bias']
        """
        return {name: x.detach() for name, x in self._saved().items()}

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
        """Take the values in `state`: all of them or, if any does not fit, none.

        With `strict=False`, names that only one side has are passed over, and returned.

        >>> a, b = nn.Linear(2, 1), nn.Linear(2, 1)
        >>> b.load_state_dict(a.state_dict())
        <All keys matched successfully>
        >>> b.weight.tolist() == a.weight.tolist()
        True
        """
        own = self._saved()
        arrays = {name: values_of(state[name], own[name].dtype) for name in own if name in state}
        lazy = {name: x for name, x in own.items() if isinstance(x, Uninitialized)}
        faults = []
        for name, array in arrays.items():
            shape = lazy[name].shape_like(array.shape) if name in lazy else own[name].shape
            if array.shape != shape:
                faults.append(f"{name} has shape {array.shape}, but the model's has {shape}")
        missing, unexpected = [k for k in own if k not in state], [k for k in state if k not in own]
        if strict:
            faults += [f"{name} is missing" for name in missing]
            faults += [f"{name} is not in the model" for name in unexpected]
        if faults:
            raise ValueError(f"this state does not fit {type(self).__name__}: {'; '.join(faults)}")
        for name, array in arrays.items():
            if isinstance(tensor := own[name], Uninitialized):
                tensor.materialize(np.zeros(array.shape))
            tensor.array = array
        return IncompatibleKeys(missing, unexpected)

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        plain = (bool, int, float, str, tuple)
        settings = {k: v for k, v in vars(self).items() if isinstance(v, plain) and k[0] != "_"}
        return ", ".join(
            f"{k}={v!r}" for k, v in settings.items() if k != "training" and not members(v, k)
        )

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        parts = "".join(f"\n({name}): {child!r}" for name, child in self._modules.items())
        inside = parts.replace("\n", "\n  ") + "\n" if parts else ""
        return f"{type(self).__name__}({self.extra_repr()}{inside})"
