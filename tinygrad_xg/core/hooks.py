"""Looking at a gradient, or changing it, as the backward pass goes by."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ..ops import Array, Tracer
from .state import Stateful, values_of


class Handle:
    """What `register_hook` returns. `remove()` takes the hook off again."""

    def __init__(self, source: Any, hook: Callable[..., Any]) -> None:
        self.source, self.hook = source, hook

    def remove(self) -> None:
        self.source.hooks = tuple(hook for hook in self.source.hooks if hook is not self.hook)


class Watchable(Tracer):
    """The ways to see the gradient of a tensor that is not a leaf."""

    __slots__ = ()
    node: Any
    source: Any

    def retain_grad(self) -> None:
        """Have `backward` fill this tensor's `.grad`, although it is not a leaf.

        >>> h = 2 * xg.tensor(1.0, requires_grad=True)
        >>> h.retain_grad()
        >>> (h * h).backward()
        >>> h.grad
        tensor(4.)
        """
        self._require_gradient()
        if self.node is not None:
            self.node.retained = weakref.ref(self)

    def register_hook(self, hook: Callable[[Any], Any]) -> Handle:
        """Call `hook` with this tensor's gradient. What it returns, if anything, replaces that.

        >>> x = xg.tensor(1.0, requires_grad=True)
        >>> handle = x.register_hook(lambda grad: grad.clip(-1, 1))
        >>> (5 * x).backward()
        >>> x.grad
        tensor(1.)
        >>> handle.remove()
        """
        self._require_gradient()
        own = functools.partial(hook)  # Each registration is an object of its own, for remove().
        self.source.hooks += (own,)
        return Handle(self.source, own)

    def _require_gradient(self) -> None:
        if self.source is None:
            raise RuntimeError("this tensor gets no gradient: create it with requires_grad=True")


def run_hooks(hooks: Sequence[Callable[..., Any]], total: Array, wrap: Callable[..., Any]) -> Array:
    """Show a gradient to each hook in turn. A tensor stays one, and so does an array."""
    recorded = isinstance(total, Stateful)
    for hook in hooks:
        shown = total.clone() if recorded else wrap(total)  # It may have gone to several sources.
        answer = hook(shown)
        answer = checked_gradient(shown if answer is None else answer, shown, recorded, "a hook's")
        total = answer if recorded else answer.array
    return total


def checked_gradient(gradient: Any, x: Any, recorded: bool, whose: str) -> Any:
    """A gradient that the user supplied, as a tensor like the tensor `x` that it belongs to."""
    if recorded and isinstance(gradient, Stateful):
        gradient = gradient.astype(x.dtype)
    else:
        gradient = x._wrap(values_of(gradient, x.dtype))
    if gradient.shape != x.shape:
        raise ValueError(f"{whose} gradient has shape {gradient.shape}, but needs {x.shape}")
    return gradient
