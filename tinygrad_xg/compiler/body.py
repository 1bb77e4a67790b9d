"""The body of a loop: a function traced on the rows of the data that the step's number picks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import Tensor
from ..ops.nested import map_nested
from .index import ZERO, counter
from .memory import Buffer
from .program import Value
from .templates import ARRAYS, Blank, refuse_objects
from .traced import Traced
from .tracer import Tracer

#: The length that the program assumes for the axis along which the data may be of any length.
ANY = 2**31
#: With `prefetch`, a row is fetched this many steps early.
AHEAD = 8


class Body:
    """The function, traced for `size` rows out of each line of a table that is `width` wide."""

    def __init__(
        self,
        tracer: Tracer,
        function: Callable[..., Any],
        arrays: Sequence[Any],
        width: int,
        size: int,
        prefetch: bool,
    ) -> None:
        self.tracer, p = tracer, tracer.program
        self.outputs: list[tuple[Value, Buffer]] = []
        self.step: Any = None  # the machine code, once it is made

        def pick(whole: Value, at: Value, part: tuple[int, ...]) -> Value:
            """`whole[at]`, cut to the shape `part`. The rows are ours, so they need no check."""
            lead, result = len(at.shape), at.shape + part
            index = [counter(lead + i) for i in range(len(part))] or [ZERO] * len(whole.shape[1:])
            spread = p.view(at, result, tuple(map(counter, range(lead))))
            return p.view(whole, result, (counter(-1), *index), [spread])

        forms = [((width,), np.int64), *((x.shape[1:], x.dtype) for x in arrays)]
        table, *data = wholes = [p.input((ANY, *shape), dtype) for shape, dtype in forms]
        #: The table of rows, then each array.
        self.inputs = {whole: Buffer.row_major(whole.shape, whole.dtype) for whole in wholes}
        step = p.add("step", (), np.int64)
        rows = pick(table, step, (size,) if size else ())
        returned = function(*[Traced(p, pick(x, rows, x.shape[1:])) for x in data])
        if prefetch:
            later = pick(table, p.map("add", np.int64, step, p.full((), AHEAD, np.int64)), ())
            for x in data:
                if x.size:
                    p.hint(pick(x, later, x.shape[1:]))

        def output(x: Any) -> Blank:
            value = tracer.value_of(x.array if isinstance(x, Tensor) else x)
            index = (counter(-1), *map(counter, range(len(value.shape))))
            piece = p.piece(value, index, [p.broadcast(step, value.shape)])
            whole = p.join((ANY, *value.shape), value.dtype, [piece], overlap=False)
            self.outputs.append((whole, Buffer.row_major(whole.shape, whole.dtype)))
            return Blank(len(self.outputs) - 1)

        #: What the function returns, with a `Blank` for each array.
        self.template = map_nested((*ARRAYS, Traced, int, float), output, returned)
        refuse_objects(self.template)
        self.buffers = [*self.inputs.values(), *(buffer for _, buffer in self.outputs)]

    def needed(self) -> list[Value]:
        """The values that a step has to compute."""
        changed = [new for new in self.tracer.changes().values() if new is not None]
        return self.tracer.program.needed_for([*changed, *(value for value, _ in self.outputs)])
