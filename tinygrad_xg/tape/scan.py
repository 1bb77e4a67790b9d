"""`xg.scan`: a loop that carries a state along a sequence."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import EAGER, Tensor, mode, using, wrap
from ..core.graph import history, serials
from ..ops.nested import find_nested, map_nested
from . import costs
from .capture import Capture, Captured, Place
from .instructions import run_composite, run_op
from .nodes import sources_of
from .scanning import Scan
from .tape import Usage

#: A sequence up to this long is best unrolled, if its length does not keep changing.
UNROLLED = 64
_ARRAYS = (Tensor, np.ndarray, np.generic, int, float)


def scan(f: Callable[[Any, Any], Any], carry: Any, xs: Any, reverse: bool = False) -> Any:
    """Apply `carry, y = f(carry, x)` to each row of `xs`. Gives the last carry and all the `y`s.

    Each of these may be a tensor, or several in a tuple or a dict. The carry keeps its shapes. On a
    long sequence, a self-contained `f` is traced once in each call, and runs as one compiled loop.

    >>> xg.scan(lambda total, x: (total + x, total + x), 0.0, xg.tensor([1.0, 2.0, 3.0]))
    (tensor(6.), tensor([1., 3., 6.]))
    """
    xs = map_nested(_ARRAYS, _tensor, xs)
    rows = find_nested(Tensor, xs)
    if len({x.shape[:1] for x in rows}) != 1 or not rows[0].shape[:1] or not len(rows[0]):
        raise ValueError(
            f"xs needs tensors of one length, above 0, but has shapes {[x.shape for x in rows]}"
        )
    floats = rows[0].dtype if rows[0].dtype.kind == "f" else None
    carry = map_nested(_ARRAYS, lambda x: _tensor(x, floats if type(x) is float else None), carry)
    carried = find_nested(Tensor, carry)

    def step(*tensors: Tensor) -> list[Tensor]:
        result = f(_filled(carry, tensors), _filled(xs, tensors[len(carried) :]))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError("the function of a scan returns a pair (carry, y). y may be None.")
        new, y = map_nested(_ARRAYS, _tensor, result)
        if (shapes := [x.shape for x in find_nested(Tensor, new)]) != [x.shape for x in carried]:
            raise ValueError(f"the carry went from shapes {[x.shape for x in carried]} to {shapes}")
        return [new, y]

    results = _compiled(step, carried, rows, reverse) if is_long(len(rows[0])) else None
    if results is not None:
        return results
    state, ys = carry, []
    for i in range(len(rows[0]))[:: -1 if reverse else 1]:
        state, y = step(*find_nested(Tensor, state), *[x[i] for x in rows])
        ys.append(find_nested(Tensor, y))
    return state, _filled(
        y, [np.stack(each) for each in zip(*ys[:: -1 if reverse else 1], strict=True)]
    )


def may_compile() -> bool:
    return mode.interpreter is not EAGER and mode.observer is None and costs.has_compiler()


def is_long(length: int) -> bool:
    return length > UNROLLED and may_compile()


def _tensor(x: Any, dtype: Any = None) -> Tensor:
    return x if isinstance(x, Tensor) else Tensor(x, dtype)


def _filled(template: Any, items: Sequence[Any]) -> Any:
    remaining = iter(items)
    return map_nested(Tensor, lambda _: next(remaining), template)


class _Tracing(Capture):
    """The step may use tensors that are in a graph, but no rule of the user's."""

    takes_graphs = True

    def _apply_own(self, *arguments: Any) -> Any:
        self.note_read("it uses an op of your own")
        return super()._apply_own(*arguments)


def _compiled(step: Any, carried: list[Tensor], rows: list[Tensor], reverse: bool) -> Any:
    """The scan op's results. None if the step is not a pure function of floats of one dtype."""
    dtype = rows[0].dtype
    if dtype.kind != "f" or any(x.dtype != dtype or not x.size for x in carried + rows):
        return None

    def since(node: Any) -> list[Any]:
        return sources_of(node) if node.serial > start else []

    def traced(*arrays: Any) -> Any:
        results = step(*[wrap(x).requires_grad_() for x in arrays])
        tensors = find_nested(Tensor, results)
        nodes = history([y.source for y in tensors], since)
        hooked = any(x.hooks or x.retained for x in nodes if x.serial > start)
        return results, "".join("y" if y.requires_grad else "n" for y in tensors) * (not hooked)

    start = next(serials)
    first = [x.numpy() for x in (*carried, *[x.detach()[-int(reverse)] for x in rows])]
    with using(recording=True):
        captured, _ = _Tracing(Usage()).record(traced, first, trusted=False)
    if captured is None or captured.writes or captured.cleared or not captured.template[1]:
        return None
    plain = all(x.key[0][0] in (run_op, run_composite) for x in captured.end.instructions())
    if not plain or any(form[1] != dtype for _, form in captured.results):
        return None
    body = _Body(captured, dtype, len(first))
    used, shapes = body.forget_tensors(), [form[0] for _, form in captured.results[len(carried) :]]
    last, ys = Scan.of(body, carried, rows, used, shapes, reverse)(carried, rows, used)
    return tuple(map_nested(int, (last + ys).__getitem__, captured.template[0]))


class _Body:
    """A captured step as a function of its arguments, and then of the floats it closes over."""

    def __init__(self, step: Captured, dtype: Any, arguments: int) -> None:
        self.used: list[Tensor] = []
        self.inputs: list[Any] = []  # a position among the tensors, or a constant
        for x, form in zip(step.inputs, step.forms, strict=True):
            if type(x) is Place and x.tensor.dtype == dtype:
                self.used.append(x.tensor)
                x = arguments + len(self.used) - 1
            elif type(x) is not int:
                x = x.tensor.numpy() if type(x) is Place else x if type(form) is tuple else float(x)
            self.inputs.append(x)
        self.instructions = step.end.instructions()
        self.results = tuple(zip([slot for slot, _ in step.results], step.template[1], strict=True))
        constants = [x.tobytes() if type(x) is np.ndarray else repr(x) for x in self.inputs]
        self.key = (*[x.key for x in self.instructions], self.results, *constants)

    def forget_tensors(self) -> list[Tensor]:
        """Give up the tensors that it closes over, which a cache of bodies must not keep."""
        used, self.used = self.used, []
        return used

    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        slots = {~i: tensors[x] if type(x) is int else x for i, x in enumerate(self.inputs)}
        for x in self.instructions:
            results = x.function([slots[ref] if type(ref) is int else ref[1] for ref in x.refs])
            results = results if isinstance(results, tuple) else [results]
            slots.update(zip(x.slots, [y for y in results if y is not None], strict=True))
        outputs = [(_tensor(slots[slot]), tracked) for slot, tracked in self.results]
        return [y if tracked == "y" else y.detach() for y, tracked in outputs]

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Body) and self.key == other.key
