"""Arrays whose values are pending on a tape, or resident in compiled code's memory."""

from typing import Any

import numpy as np

from ..core.state import Lazy

#: An array's (shape, dtype), or for a Python number its type.
type Form = Any


def form_of(x: Any) -> Form:
    if type(x) is LazyArray:
        return x.form
    if type(x) in (float, int, bool):
        return type(x)
    return x.number_type if getattr(x, "weak", False) else (x.shape, x.dtype)


def shape_and_dtype(form: Form) -> tuple[tuple[int, ...], np.dtype[Any]]:
    return form if type(form) is tuple else ((), np.dtype(form))


class LazyArray(Lazy):
    """Like any array of ours, it is a value: whenever it is read, it gives the same entries.

    While it is pending it has a `tape` and a `slot` there. Then it has a `value`, or `memory` in
    the layout that compiled code likes, or both.
    """

    __slots__ = ("__weakref__", "dtype", "form", "memory", "shape", "slot", "tape", "value")
    form: Form
    memory: Any
    slot: int
    tape: Any
    value: Any

    @classmethod
    def of(cls, array: np.ndarray[Any, Any]) -> LazyArray:
        lazy = cls()
        lazy.shape, lazy.dtype = lazy.form = array.shape, array.dtype
        lazy.value, lazy.tape, lazy.memory = array, None, None
        return lazy

    def materialize(self) -> Any:
        if self.value is None and (tape := self.tape) is not None:
            tape.compute(self)
        value = self.value
        if value is None:
            value = self.value = self.memory.array.copy(order="K")
        return value if type(self.form) is tuple else self.form(value)


def concrete(x: Any) -> Any:
    """An operand as NumPy takes it. A literal is a pair of its type and its value."""
    return x.materialize() if type(x) is LazyArray else x[1] if type(x) is tuple else x
