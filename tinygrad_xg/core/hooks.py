"""Looking at a gradient, or changing it, as the backward pass goes by."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from ..ops import StandIn


class Handle:
    """What `register_hook` returns. `remove()` takes the hook off again."""

    def __init__(self, source: Any, hook: Callable[..., Any]) -> None:
        self.source, self.hook = source, hook

    def remove(self) -> None:
        self.source.hooks = tuple(hook for hook in self.source.hooks if hook is not self.hook)


class Watchable(StandIn):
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
