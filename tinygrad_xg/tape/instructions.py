"""An instruction is a pure function of arrays. Tracing it once tells what it will give.

Its *head* is a tuple that says all but the operands: a function from this file or a neighbour,
and that function's first arguments. The settings come next, and the operands last.
"""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import EAGER, Tensor, mode, wrap
from ..ops import Array, Op, Tracer, arithmetic, indexing, matrices
from ..ops.operands import is_number
from . import costs
from .lazy import Form, form_of, shape_and_dtype
lazy from ..compiler import Program, Traced
lazy from ..compiler.ir.values import Call, Check, Map, Reduce, Scatter, is_map

#: Ops that are left to NumPy, and that it refuses for some values.
_RAISING = {op.forward for op in vars(matrices).values() if isinstance(op, Op)}
_RAISING |= {arithmetic.power.forward, indexing.put.forward}
_REMEMBERED = 4096
_UNSEEN: dict[str, Any] = {"interpreter": EAGER, "observer": None, "journal": None, "profile": None}
_UNSEEN |= {"numpy_only": True}


def frozen(settings: Any) -> Any:
    """Settings in a form that can be hashed. Raises TypeError if there is an array among them."""
    kind = type(settings)
    if kind is int or kind is str or settings is None:
        return settings
    if kind is float:
        return kind, settings, math.copysign(1, settings)  # To ==, -0.0 is 0.0.
    if kind is dict:
        return tuple([(name, frozen(x)) for name, x in settings.items()])
    if kind is slice:
        return slice, settings.start, settings.stop, settings.step
    if isinstance(settings, tuple | list):
        return kind, *[x if type(x) is int else frozen(x) for x in settings]
    if isinstance(settings, Tracer | np.ndarray):
        raise TypeError("an array is not a setting")
    return kind, settings


def as_tensors(operands: Sequence[Array], tracked: int, plain: int = 0) -> list[Any]:
    """The arrays as tensors, but for the `plain` ones. Both sets have a bit for each position."""
    inputs = list(operands)
    for i, x in enumerate(operands):
        if isinstance(x, Tensor):  # as in a scan's step
            inputs[i] = x if tracked >> i & 1 else x.detach()
        elif not plain >> i & 1 and not is_number(x):
            inputs[i] = wrap(x)
            inputs[i]._requires_grad = bool(tracked >> i & 1)
    return inputs


def run_op(op: Op, tracked: int, key: Any, settings: Any, operands: Sequence[Array]) -> Any:
    return mode.interpreter.apply(op, as_tensors(operands, tracked), settings)


def run_array_op(op: Op, key: Any, settings: Any, operands: Sequence[Array]) -> Any:
    return op(*operands, **settings)


def run_composite(
    function: Any, tracked: int, plain: int, key: Any, settings: Any, operands: Sequence[Array]
) -> Any:
    args, kwargs = settings
    inputs = as_tensors(operands, tracked, plain)
    return function(*fill(args, inputs), **kwargs)


def fill(args: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
    """A composite's arguments, with the inputs where `Tensor` stands."""
    remaining = iter(inputs)
    return [next(remaining) if x is Tensor else x for x in args]


def arrays_in(results: Any) -> list[Array]:
    """What an instruction returned, as a list of arrays. None stays."""
    results = results if isinstance(results, tuple | list) else [results]
    results = [x._array if isinstance(x, Tensor) else x for x in results]
    return [np.asarray(x) if isinstance(x, np.generic) else x for x in results]


def plainly(function: Callable[..., Any], operands: Any, recording: bool = False) -> Any:
    """Run or trace an instruction: by the plain interpreter, and unseen."""
    switches = vars(mode)
    before = {"recording": mode.recording, **{name: getattr(mode, name) for name in _UNSEEN}}
    try:  # A `with` would not do: Ctrl-C can strike as its `__exit__` is entered.
        switches.update(_UNSEEN, recording=recording)
        return function(operands)
    finally:
        switches.update(before)


@dataclass(frozen=True, slots=True)
class Signature:
    """What is known of an instruction before it runs."""

    #: For each result that is not None: its form, shape and dtype; and its position.
    results: Sequence[tuple[Form, tuple[int, ...], Any]] = ()
    positions: Sequence[int] = ()
    #: For each result, the op of its node. None if it has no gradient.
    ops: Sequence[Op | None] = ()
    several: bool = False  # The results are in a tuple.
    work: float = 0.0  # NumPy's seconds
    values: int = 0  # how many it adds to a program
    checks: bool = False  # It raises for bad labels or indices.
    raises: bool = False  # NumPy may refuse its values.
    refusal: str | None = None  # why it cannot be traced


_signatures: dict[Any, Signature] = {}


def signature_of(head: tuple[Any, ...], settings: Any, operands: Sequence[Any]) -> Signature:
    key = (head, *[x if type(x) is tuple else form_of(x) for x in operands])
    signature = _signatures.get(key)
    if signature is None:
        profiler = sys.getprofile()  # The purity check has no business with our own tracing.
        watched = hasattr(profiler, "watches_purity")
        try:
            if watched:
                sys.setprofile(None)
            signature = _trace(functools.partial(head[0], *head[1:], settings), operands)
        finally:
            if watched:
                sys.setprofile(profiler)
        if len(_signatures) >= _REMEMBERED:
            _signatures.clear()
        _signatures[key] = signature
    return signature


def traced_input(program: Any, form: Form) -> Array:
    return Traced(program, program.input(*shape_and_dtype(form)), weak=type(form) is not tuple)


def _trace(function: Callable[..., Any], operands: Sequence[Any]) -> Signature:
    program = Program()
    try:
        inputs = [x[1] if type(x) is tuple else traced_input(program, form_of(x)) for x in operands]
        with np.errstate(all="ignore"):
            returned = plainly(function, inputs, recording=True)
    except Exception as error:  # If the fault is the user's, NumPy will raise it properly.
        return Signature(refusal=str(error))
    several = isinstance(returned, tuple | list)
    nodes = [getattr(x, "node", None) for x in (returned if several else [returned])]
    forms = [(i, form_of(x)) for i, x in enumerate(arrays_in(returned)) if x is not None]
    values = program.needed_for([x.value for x in arrays_in(returned) if hasattr(x, "value")])
    sums = {x.args[0] for x in values if isinstance(x, Reduce)}
    work = sum(
        costs.OP * (1 if x.shape else costs.SCALAR)
        + x.size * (costs.PRODUCT if x in sums and is_map(x, "multiply") else costs.ENTRY)
        for x in values
        if isinstance(x, Map | Reduce | Scatter | Call)
    )
    calls: list[Any] = [x.function for x in program.values if isinstance(x, Call)]
    return Signature(
        [(form, *shape_and_dtype(form)) for _, form in forms],
        [i for i, _ in forms],
        [node and node.op for node in nodes],
        several,
        work,
        len(values) - len(inputs) if len(values) > len(inputs) else 0,
        any(isinstance(x, Check) for x in values),
        any(getattr(call, "function", None) in _RAISING for call in calls),
    )
