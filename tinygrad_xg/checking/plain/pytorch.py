"""Code that runs on PyTorch's own tensors, whose backward pass only PyTorch can take."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...ops import Array
from ...ops.nested import find_nested, map_nested
from ..arguments import map_named
from .forms import Form, name_of


def is_pytorch(value: Any) -> bool:
    """Whether this is a tensor or a class from PyTorch, or an instance or a method of one."""
    value = getattr(value, "__self__", value)
    classes = (value if isinstance(value, type) else type(value)).__mro__
    return any(kind.__module__.partition(".")[0] == "torch" for kind in classes)


@dataclass
class PyTorch(Form):
    """A `torch.autograd.Function`, or a function that calls one. Arrays go in as its tensors."""

    #: The names of the arrays that get a gradient.
    wanted: list[str] = field(default_factory=list)
    in_numpy = False

    @classmethod
    def of(cls, function: Any, arguments: dict[str, Any], by_keyword: bool) -> tuple[PyTorch, Any]:
        """The form, and its arguments with arrays in place of tensors."""
        torch, wanted = sys.modules["torch"], []

        def as_array(name: str, x: Any) -> Any:
            if getattr(x, "requires_grad", isinstance(x, np.ndarray) and x.dtype.kind == "f"):
                wanted.append(name)
            if isinstance(x, torch.Tensor):
                return (x.double() if x.is_floating_point() else x).numpy(force=True)
            return x

        arguments = {name: map_named(as_array, name, x) for name, x in arguments.items()}
        if not wanted:
            raise ValueError("there is nothing to check. Pass a tensor with requires_grad=True.")
        owner = getattr(function, "__self__", function)
        backward = getattr(owner, "backward", function)
        return cls(getattr(owner, "apply", function) if isinstance(owner, type) else function,
                   backward, by_keyword, None, 0, wanted), arguments  # fmt: skip

    @property
    def whose(self) -> str:
        return f"the gradient that PyTorch takes through {name_of(self.gradient)}"

    def forward(self, arguments: dict[str, Any]) -> tuple[Any, Any]:
        torch, leaves = sys.modules["torch"], {}

        def as_tensor(name: str, x: Any) -> Any:
            if name in self.wanted:
                leaves[name] = torch.tensor(np.asarray(x), requires_grad=True)
                return leaves[name].clone()  # which may be written in place
            return torch.tensor(x) if isinstance(x, np.ndarray) else x

        with torch.random.fork_rng([]), torch.enable_grad():
            tensors = {name: map_named(as_tensor, name, x) for name, x in arguments.items()}
            result = self._call(self.function, tensors)
        outputs = [y for y in find_nested(torch.Tensor, result) if y.is_floating_point()]
        return map_nested(torch.Tensor, lambda y: y.numpy(force=True), outputs), (outputs, leaves)

    def backward(self, arguments: dict[str, Any], saved: Any, upstreams: list[Array]) -> Any:
        torch, (outputs, leaves) = sys.modules["torch"], saved
        pairs = [(y, y.new_tensor(g)) for y, g in zip(outputs, upstreams, strict=True)]
        outputs, weights = zip(*[pair for pair in pairs if pair[0].requires_grad], strict=True)
        found = torch.autograd.grad(outputs, [*leaves.values()], weights, materialize_grads=True)
        gradients = {name: g.numpy(force=True) for name, g in zip(leaves, found, strict=True)}
        return {
            name: map_named(lambda at, _: gradients.get(at), name, x)
            for name, x in arguments.items()
        }
