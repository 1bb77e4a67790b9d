"""Noticing a loop that never clears its gradients.

Backward passes that add up between two steps are deliberate. The mistake is to add to a gradient
that a step has already used, and then to step with the sum. One parameter is enough to watch.
"""

import weakref
from typing import Any

import numpy as np

from ..core import Tensor
from ..core.gradients import watchers
from ..ops import Array


class _Watcher:
    """Follows a gradient by the identity of its arrays, since reading one would cut the tape."""

    def __init__(self, p: Tensor) -> None:
        key, forget = id(p), watchers.pop
        self.parameter = weakref.ref(p, lambda _: forget(key))
        self.used: Any = None  # weakly, the array that a step has used, or a sum that includes it
        self.is_carried = False  # whether the latest backward pass added to that
        self.steps = 0  # how many in a row have followed such a pass

    def note_backward(self, old: Array, new: Array) -> None:
        same = old is not None and self.used is not None and old is self.used()
        # `p.grad[:] = 0` clears a NumPy array in place.
        self.is_carried = same and (type(old) is not np.ndarray or bool(old.any()))
        self.used = weakref.ref(new) if self.is_carried else None


def is_never_cleared(p: Tensor) -> bool:
    """To be called at each step. True once three in a row have used one growing sum in `p.grad`."""
    watcher = watchers.get(id(p)) or watchers.setdefault(id(p), _Watcher(p))
    watcher.steps = watcher.steps + 1 if watcher.is_carried else 0
    watcher.used, watcher.is_carried = weakref.ref(p._grad._array), False
    return watcher.steps >= 2
