"""State between calls: tensors lend their values to the compiled code, which updates them in place.

After a step, a tensor that it changed holds a `Slot` in place of an array. Reading the tensor
copies the values out. The next step finds them where it left them, and copies nothing in.
"""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Tensor, wrap
from ..core.tensor import Lent
from .blueprint import Task
from .executable import Executable
from .guards import Condition
from .memory import Buffer
from .ordering import Update
from .program import Value
from .tracer import Place, Tracer


class Slot(Lent):
    """The compiled code's copy of one piece of state."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], lock: Any) -> None:
        self.shape, self.dtype, self.lock = shape, dtype, lock
        self.buffer = Buffer(shape, dtype)
        if not self.buffer.size:  # No kernel will ever ask for it.
            self.buffer.array = np.zeros(shape, dtype)
        self.equals: Any = None  # an array known to have the same values; arrays never change

    def give_back(self, tensor: Tensor) -> None:
        with self.lock:
            if tensor._array is self:
                tensor._array = self.equals = self.buffer.array.copy(order="K")
            elif tensor._grad is self:
                tensor._grad = wrap(self.buffer.array.copy(order="K"))


class Store:
    """The slots of one compiled function, which its programs for different shapes share."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._slots: weakref.WeakValueDictionary[Any, Slot] = weakref.WeakValueDictionary()

    def slot(self, place: Place, like: Value) -> Slot:
        key = (id(place.tensor), place.field, like.shape, like.dtype)
        return self._slots.setdefault(key, Slot(like.shape, like.dtype, self.lock))


class Step:
    """A traced function in machine code, tied to the tensors that it reads and changes."""

    def __init__(
        self,
        tracer: Tracer,
        store: Store,
        inputs: dict[Value, Buffer],
        outputs: Sequence[tuple[Value, Buffer]],
        loop: bool = False,
    ) -> None:
        changes = tracer.changes()
        self._cleared = [place.tensor for place, new in changes.items() if new is None]
        self._had_grad, self._known = tracer.had_grad, tracer.world.tensors
        self.changed = frozenset(
            (id(p.tensor), p.field, new is None, p in tracer.inputs) for p, new in changes.items()
        )
        self._read = {place: store.slot(place, value) for place, value in tracer.inputs.items()}
        self._written = {p: store.slot(p, new) for p, new in changes.items() if new is not None}
        given = inputs | {tracer.inputs[place]: slot.buffer for place, slot in self._read.items()}
        updates = []
        for place, slot in self._written.items():
            same = self._read.get(place) is slot
            old = tracer.inputs[place] if same else Value("unseen", slot.shape, slot.dtype)
            given[old] = slot.buffer
            if (new := changes[place]) is not None and new.size:
                updates.append(Update(old, new))

        self.executable = Executable(Task(tracer.program, given, outputs, updates, loop))
        for slot in (*self._read.values(), *self._written.values()):
            if slot.buffer.array is None and slot.buffer in self.executable.used:
                slot.buffer.place()
                slot.equals = None
            self.executable.point(slot.buffer)

        self._written_slots = list(self._written.values())
        #: Whether the state has the same form after a step as before it.
        self.is_steady = all(self._read.get(p, slot) is slot for p, slot in self._written.items())
        self.is_steady &= all(
            had == (changes.get(Place(t, "_grad"), had or None) is not None)
            for t, had in self._had_grad.items()
        )

    def conditions(self) -> list[Condition]:
        """That all the state is just as the last step left it."""
        found: list[Condition] = [("{}", self.is_steady)]
        for place, slot in (self._read | self._written).items():
            ours = "{}" if place in self._written else "{}.equals"
            found.append((f"{{}}.{place.field} is {ours}", place.tensor, slot))
        found += [("({}._grad is not None) == {}", *row) for row in self._had_grad.items()]
        return found + [("{}._grad is None", tensor) for tensor in self._cleared]

    def fits(self, arguments: Sequence[Any] = ()) -> bool:
        """Whether the state has the form for which this was compiled."""
        for tensor, had in self._had_grad.items():
            grad = tensor._grad
            if (
                (grad is not None) != had
                or id(grad) in self._known
                or id(grad) in map(id, arguments)
            ):
                return False
        for (tensor, _), slot in self._read.items():
            array = tensor._array
            if array is not slot and (array.shape != slot.shape or array.dtype != slot.dtype):
                return False
        return True

    def load(self) -> None:
        for place, slot in self._read.items():
            held = getattr(*place)
            if held is not slot and held is not slot.equals:
                array = (place.tensor if place.field == "_array" else place.tensor.grad).array
                if slot.buffer.array is not None:
                    slot.buffer.array[...] = array
                slot.equals = array if place.field == "_array" else None
        for slot in self._written_slots:
            slot.equals = None

    def lend(self) -> None:
        """After a step: let the tensors that it changed know where their values are."""
        for (tensor, field), slot in self._written.items():
            setattr(tensor, field, slot)
        for tensor in self._cleared:
            tensor._grad = None

    def written(self) -> list[np.ndarray[Any, Any]]:
        return [slot.buffer.array for slot in self._written_slots]
