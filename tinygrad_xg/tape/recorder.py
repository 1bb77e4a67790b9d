"""The interpreter that puts work on a tape, once the parameters that it uses have warmed up."""

import threading
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from ..core import EAGER, Tensor, mode, using, wrap
from ..core.backward import propagate
from ..core.graph import caller, history
from ..core.interpreter import Interpreter
from ..core.mode import Mode
from ..core.tensor import apply
from ..core.views import mark_as_view, refresh_followers
from ..ops import Array, Op, Tracer, arithmetic, discrete
from ..ops.array_tracer import VIEWS
from ..ops.op import BUILT_IN, PATCHED
from ..ops.operands import copies, match_floats, operand, refuse_masked, result
from . import costs, pullback
from .bounds import INDEXED, indices_fit
from .instructions import Signature, frozen, run_array_op, run_composite, run_op
from .lazy import LazyArray
from .nodes import Call, FoldedNode, LazyNode, sources_of
from .tape import MAX_LENGTH, Tape, Usage
from .tracer import Taped, exposed

#: The compiler wants these ops' second number as a constant. Other floats may change at will.
_SPECIALIZED = {arithmetic.power, arithmetic.remainder, discrete.floor_divide}
_ARITHMETIC = {arithmetic.add, arithmetic.subtract, arithmetic.multiply, arithmetic.divide}


class Recorder(Interpreter):
    """Records an op that uses a warm parameter or a pending value. All else runs at once."""

    #: Whether the tape will be replayed, so that its inputs will have other values.
    captures = False

    def __init__(self) -> None:
        self.tape: Tape | None = None
        self._latest: Callable[[], Usage | None] = lambda: None  # weakly, that of the latest tape
        self.thread, self.lock = threading.get_ident(), threading.RLock()
        self.compiled = 0  # how many tapes have run as machine code
        self._mark = self._forwards = 0  # that count at the latest backward pass, and its rise
        self._refusal = ""
        self._op_by_op = False

    # Whether to record

    def tape_for(self, inputs: Sequence[Any], op: Any = None) -> Tape | None:
        tape = self.tape
        if mode.observer is not None:
            return None
        if tape is not None and not (tape.differentiated or tape.at.is_full):
            first = inputs[0]  # The usual case: the op goes on from a pending value.
            if isinstance(first, Tensor) and getattr(first._array, "tape", None) is tape:
                return tape
        parameter, uses, pending, tracked = None, 0, False, False
        for x in inputs:
            if isinstance(x, Tensor):
                if x._usage is not None:
                    uses += 1
                    if parameter is None or parameter._usage == 0:
                        parameter = x  # An input that requires a gradient may be new at each step.
                if tape is not None:
                    pending = pending or getattr(x._array, "tape", None) is tape
                    tracked = tracked or x._requires_grad
        if parameter is None and not pending:
            return None
        if tape is not None:
            if tracked and mode.recording:
                ends = tape.differentiated  # The next step begins.
            else:
                ends = parameter is tape.first and not pending and not tape.differentiated
            if not (ends or tape.at.is_full):
                return tape
            tape.run()
        return self._open(parameter, uses)

    def _open(self, parameter: Any, uses: int = 1) -> Tape | None:
        usage = (self._latest() or Usage()) if parameter is None else parameter._usage
        if type(usage) is int:
            if usage < costs.WARM_UP or not costs.has_compiler():
                return None
            usage = parameter._usage = Usage()
        if usage.budget.rest:
            usage.budget.rest = max(usage.budget.rest - max(uses, 1), 0)
            return None
        self._latest = weakref.ref(usage)
        self.tape = Tape(self, usage, parameter)
        return self.tape

    def admits(self, signature: Signature, checked: bool) -> bool:
        """Whether an instruction can be put off, although it might raise."""
        risky = signature.raises or (signature.checks and not checked)
        self._refusal = signature.refusal or "its values have to be checked at once"
        return signature.refusal is None and (self.captures or not risky)

    def flush(self) -> None:
        """Run what is pending."""
        if self.tape is not None:
            self.tape.run()

    def end_step(self) -> None:
        self.flush()

    def _at_once(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        """Call a function in NumPy, since its instruction was refused."""
        self.note_read(self._refusal)
        if mode.profile is not None:
            mode.profile.note("NumPy", self._refusal)
        with using(interpreter=EAGER):
            return function(*args, **kwargs)

    def _not_recorded(self, inputs: Sequence[Any], out: Any) -> Any:
        """Count a use of each parameter. A large op counts for several."""
        parameter = None
        for x in inputs:
            if isinstance(x, Tensor) and x._usage is not None:
                parameter = x
                if type(x._usage) is int:
                    sizes = (
                        getattr(y._array, "size", 0) for y in (x, out) if isinstance(y, Tensor)
                    )
                    x._usage += 1 + sum(sizes) // costs.LARGE
        if mode.profile is not None:
            mode.profile.note_eager(parameter)
        return out

    # Ops and composites

    def _take_apart(self, tape: Tape, inputs: Sequence[Any], operands: list[Any]) -> Any:
        """Put each tensor's array in its place in `operands`.

        Gives where each input's gradient goes, a bit for each that has one, and the others' names.
        """
        sources: list[Any] = [None] * len(inputs)
        names, tracked, i = None, 0, 0
        for x in inputs:
            if isinstance(x, Tensor):
                array = x._array
                if self.captures:
                    array = self.peek(x)
                elif x._usage is not None:  # The tape may come to update a parameter in place.
                    if type(array) is np.ndarray:
                        array = _made_lazy(x, array)
                    tape.holders[id(array)] = x
                    tape.uses += 1
                operands[i] = array
                if x._requires_grad:
                    sources[i] = x if x.node is None else x.node
                    tracked |= 1 << i
                elif x._name is not None:
                    names = {**(names or {}), i: x._name}
            i += 1  # noqa: SIM113 (This is the tape's innermost loop.)
        return sources, tracked if mode.recording else 0, names

    def apply(self, op: Op, inputs: Sequence[Array], settings: dict[str, Any]) -> Any:
        tape = self.tape_for(inputs, op)
        if tape is None:
            return self._not_recorded(inputs, apply(op, inputs, settings))
        operands = []
        for x in inputs:
            ready = isinstance(x, Tensor) or (type(x) is float and op not in _SPECIALIZED)
            if not ready and (x := _operand(op, operand(x), inputs)) is None:
                return apply(op, inputs, settings)
            operands.append(x)
        sources, tracked, names = self._take_apart(tape, inputs, operands)
        if op not in BUILT_IN:
            return self._apply_own(op, operands, sources if tracked else None, settings, names)

        key = frozen(settings) if settings else ()
        checked = op in INDEXED and not self.captures and indices_fit(op, operands, settings)
        tape = self.tape or self._current()  # That check may have had to run it.
        results = tape.append((run_op, op, tracked, key), settings, operands, checked)
        if results is None:
            return self._at_once(apply, op, inputs, settings)
        node = None
        if tape.at.signature.ops[0] is not None:
            node = LazyNode(op, key, sources, operands + results, settings, names, tape.at.caller())
        tensor = wrap(results[0], node)
        if op in VIEWS and len(inputs) == 1:
            mark_as_view(tensor, inputs[0], op, settings)
        return tensor

    def _current(self) -> Tape:
        if self.tape is None:
            self.tape = Tape(self, self._latest() or Usage())
        return self.tape

    def _apply_own(self, op: Op, operands: Any, sources: Any, settings: Any, names: Any) -> Any:
        """A user's op runs afresh, on arrays that record what it does."""
        with self.tracing_arrays():
            arrays = [exposed(x) for x in operands]
            if op.promotes:
                match_floats(arrays)
            out = op(*copies(arrays), **settings)
            tensors = [wrap(result(op, x)) for x in (out if type(out) is tuple else [out])]
        for k, tensor in enumerate(tensors):
            if sources is not None and op.rules and tensor.dtype.kind == "f":
                own, saved = op.output(k) if type(out) is tuple else op, [*operands, tensor._array]
                tensor.node = LazyNode(own, None, sources, saved, settings, names, caller())
                tensor._requires_grad = True
        return tuple(tensors) if type(out) is tuple else tensors[0]

    def apply_to_arrays(self, op: Op, inputs: Sequence[Array], settings: dict[str, Any]) -> Any:
        if not self.traces_arrays or mode.observer is not None:
            return None
        if self.tape is not None and self.tape.at.is_full:
            self.flush()
        operands = []
        for x in inputs:
            if (x := _operand(op, x if _is_kept(x) else _copied(x), inputs)) is None:
                return None
            operands.append(x)
        checked = op in INDEXED and not self.captures and indices_fit(op, operands, settings)
        head = (run_array_op, op, frozen(settings) if settings else ())
        results = (self.tape or self._current()).append(head, settings, operands, checked)
        return results and results[0]

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tape = None if self._op_by_op or PATCHED else self.tape_for(args)
        if tape is None:
            if self.traces_arrays or PATCHED:
                return function(*args, **kwargs)
            try:  # No tape is to begin in the middle of it.
                mode.interpreter = EAGER
                return self._not_recorded(args, function(*args, **kwargs))
            finally:
                mode.interpreter = self
        inputs: list[Any] = []
        rest, key, plain = [], [], 0
        try:
            for x in args:
                kind = type(x)
                if isinstance(x, Tensor):
                    inputs.append(x)
                    x = kind = Tensor
                elif kind is np.ndarray or (kind is Taped and not x.weak):
                    plain |= 1 << len(inputs)
                    inputs.append(x.copy() if kind is np.ndarray else x._snapshot())
                    x = kind = Tensor
                rest.append(x)
                key.append(x if kind in _SIMPLE else frozen(x))
            hash(whole := (*key, frozen(kwargs)) if kwargs else tuple(key))
        except TypeError:  # There are arrays in lists or keywords, so it goes op by op.
            return function(*args, **kwargs)
        sources, tracked, names = self._take_apart(tape, inputs, operands := inputs.copy())
        checked = function.safe is not None and (self.captures or function.safe(*args, **kwargs))
        head, settings = (run_composite, function, tracked, plain, whole), (rest, kwargs)
        tape = self.tape or self._current()
        results = tape.append(head, settings, operands, checked)
        if results is None:
            return self._at_once(function, *args, **kwargs)

        tensors = _folded(tape, Call(head, settings, operands, sources, names), results)
        return tuple(tensors) if tape.at.signature.several else tensors[0]

    def replace(self, head: tuple[Any, ...], tensors: Sequence[Tensor]) -> bool:
        if mode.observer is not None or (self.tape is None and not self.tape_for(tensors[:1])):
            return False
        tape, journal = self._current(), mode.journal
        if not (self.traces_arrays or tape.may_update(tensors)):
            tape.run(why="has not recurred often enough to compile")
            return False
        operands = list(map(self.peek, tensors)) if self.captures else [x._array for x in tensors]
        results = tape.append(head, None, operands)
        if results is None:
            return False
        tape.updates.append((tape.at, tensors))
        positions = tape.at.signature.positions
        for k in positions if journal is not None else ():
            journal.note_array(tensors[k])
        for k, lazy in zip(positions, results, strict=False):
            tensors[k]._array = lazy
        for k in positions if Mode.pytorch else ():
            if tensors[k]._followers:
                refresh_followers(tensors[k])
        return True

    # Array code

    def array_code(self) -> Any:
        return nullcontext() if self.tape is None else self.tracing_arrays()

    @contextmanager
    def tracing_arrays(self) -> Iterator[None]:
        """Inside, a lazy tensor's `.array` is taped, and so is what is computed from that."""
        before, self.traces_arrays = self.traces_arrays, True
        try:
            yield
        finally:
            self.traces_arrays = before

    @contextmanager
    def op_by_op(self) -> Iterator[bool]:
        if not self.traces_arrays:
            with super().op_by_op():
                yield False
            return
        before, self._op_by_op = self._op_by_op, True
        try:
            yield True
        finally:
            self._op_by_op = before

    def read(self, tensor: Any) -> Array:
        array = tensor._array
        if type(array) is not LazyArray:
            return array
        return exposed(array) if self.traces_arrays else array.materialize()

    # The backward pass

    def reachable(self, sources: list[Any]) -> set[Any]:
        """Inside a composite every input may count. `propagate` finds out which of them do."""
        return {*sources, *(x for node in history(sources, sources_of) for x in sources_of(node))}

    def propagate(
        self,
        seeds: Sequence[tuple[Any, Array]],
        wanted: Collection[Any] | None = None,
        retain_graph: bool = False,
        create_graph: bool = False,
    ) -> dict[Any, Array]:
        self._forwards, self._mark = self.compiled - self._mark, self.compiled
        lazy = self.tape is not None or any(type(x) in (LazyNode, FoldedNode) for x, _ in seeds)
        if not (seeds and (lazy or self.traces_arrays)) or mode.observer is not None:
            return self._propagate_at_once(seeds, wanted, retain_graph, create_graph)
        if create_graph:
            seeds = [(x, self.peek(seed) if _is_constant(seed) else seed) for x, seed in seeds]
        fits = retain_graph or not create_graph
        whole = pullback.describe(seeds, wanted, retain_graph, create_graph) if fits else None
        if whole is None:
            if not self._resumes(seeds):
                return self._propagate_at_once(seeds, wanted, retain_graph, create_graph)
        elif len(whole.nodes) > MAX_LENGTH or not self._resumes(seeds) or self._is_new(whole.head):
            return self._propagate_at_once(seeds, wanted, retain_graph, create_graph)
        elif (results := self._current().append(*whole[:3], checked=True)) is not None:
            tape = self._current()
            tape.differentiated = not retain_graph
            if not retain_graph:
                for node in whole.nodes:
                    node.free()
            leaves = whole.leaves
            if create_graph:
                tensors = _folded(tape, pullback.as_call(seeds, leaves), results)
                return {leaf: x for leaf, x in zip(leaves, tensors, strict=True) if x is not None}
            return {
                leaves[k]: x for k, x in zip(tape.at.signature.positions, results, strict=False)
            }
        whole = None
        with self.tracing_arrays():  # Each rule and hook runs, and what it does is recorded.
            seeds = [(source, exposed(seed)) for source, seed in seeds]
            found = propagate(seeds, wanted, retain_graph, create_graph)
        if self.tape is not None:
            self.tape.differentiated = not retain_graph
        return found

    def _propagate_at_once(self, seeds: Sequence[tuple[Any, Array]], *how: Any) -> dict[Any, Array]:
        with using(interpreter=EAGER):
            found = propagate([(source, exposed(seed)) for source, seed in seeds], *how)
        if self._forwards > 1 and (usage := self._latest()) is not None:
            usage.budget.repeated(self._forwards)
        self.note_read("its backward pass cannot be recorded")
        return found

    def _resumes(self, seeds: Sequence[tuple[Any, Array]]) -> bool:
        """Whether there is a tape for a backward pass. After a read in mid-step it is a new one."""
        if self.tape is not None:
            return True
        waiting, seen = [source for source, _ in seeds], set()
        while waiting:
            source = waiting.pop()
            if isinstance(source, Tensor):
                if type(source._usage) is Usage:
                    return self._open(source) is not None
            elif source is not None and source not in seen:
                seen.add(source)
                waiting += sources_of(source)
        return False

    def _is_new(self, head: Any) -> bool:
        """A graph is traced only the second time that it is seen. Some never come again."""
        graphs, key = self._current().usage.graphs, hash(head)
        if key in graphs:
            return False
        graphs.add(key)
        self._current().usage.branches += 1
        return True


_SIMPLE = frozenset([Tensor, int, str, type(None)])


def _folded(tape: Tape, call: Call, results: Sequence[LazyArray]) -> list[Any]:
    """The tensors that the tape's last instruction gives, each with one node for the whole call."""
    ops = tape.at.signature.ops
    tensors: list[Any] = [None] * len(ops)
    for k, lazy in zip(tape.at.signature.positions, results):  # noqa: B905 (`strict` is slow.)
        node = None
        if (op := ops[k]) is not None:
            node = FoldedNode(call, k, op, tape.at.caller())
            call.outputs[k] = weakref.ref(node)
        tensors[k] = wrap(lazy, node)
    return tensors


def _is_constant(x: Any) -> bool:
    return isinstance(x, Tensor) and not x._requires_grad


def _made_lazy(tensor: Tensor, array: Any) -> LazyArray:
    lazy = LazyArray.of(array)
    if tensor._array is array:  # unless another thread has just written to it
        tensor._array = lazy
    return lazy


def _is_kept(x: Any) -> bool:
    return type(x) in (float, int, bool) or isinstance(x, Tracer)


def _copied(x: Any) -> Any:
    """An array counts with the values that it has now."""
    refuse_masked(x)
    return np.array(x)


def _operand(op: Op, x: Any, inputs: Sequence[Any]) -> Any:
    """A number or an array as an operand. None if a tape cannot take it."""
    kind = type(x)
    exact = kind is int and op in _ARITHMETIC and abs(x) < 2**24
    if exact and any(getattr(y, "dtype", _INT).kind == "f" for y in inputs):
        return float(x)  # so that a count which goes up needs no new program
    if kind is float:
        return (float, x) if op in _SPECIALIZED and x is inputs[1] and x else x
    if kind is int or kind is bool:
        return kind, x
    if kind is Taped:
        return x.held if x.weak else x._snapshot()
    return x if kind is np.ndarray else None


_INT = np.dtype(int)
