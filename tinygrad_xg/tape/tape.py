"""A tape: the instructions since a value was last needed, and the trie of all tapes seen."""

import functools
import sys
import threading
from collections.abc import Sequence
from types import CodeType
from typing import Any

import numpy as np

from ..core import Tensor, mode
from ..ops import Array
from ..ops.op import PACKAGE
from . import costs
from .instructions import Signature, arrays_in, plainly, signature_of
from .lazy import LazyArray, concrete
lazy from ..compiler import CompileError
lazy from .program import Program

#: A tape is run once it has this many instructions or values, or holds this many bytes.
MAX_LENGTH, MAX_VALUES, MAX_BYTES = 5_000, 40_000, 1 << 28
#: How many branches and programs some parameters may have before they start afresh.
MAX_BRANCHES, MAX_PROGRAMS = 50_000, 128
_OFTEN = 1000


class Branch:
    """A node of the trie: one instruction, after all those of its ancestors.

    An operand is a slot, where 0, 1, ... are results and -1, -2, ... inputs, or a literal.
    """

    def __init__(self) -> None:
        self.next: dict[Any, Branch] = {}
        #: Which of the results up to here are still held, and what is known of running that.
        self.endings: dict[Any, Ending] = {}
        self.steps: Any = None  # the instructions, as a linked list of (earlier ones, last one)
        self.signature = Signature()
        self.inputs = self.results = self.length = self.values = self.nbytes = 0
        self.work = self.saving = 0.0
        self.is_plain = True  # The instruction can neither fail nor fill the tape.
        self.is_full = False
        self.updates: bool | None = None  # whether an optimizer's step may follow
        self._depth = 1

    def caller(self) -> tuple[CodeType, int]:
        """The core's `caller`. The user's frame is mostly as far up as it was the last time."""
        try:
            frame = sys._getframe(self._depth)
        except ValueError:
            frame = sys._getframe()
        if frame.f_code.co_filename.startswith(PACKAGE):
            frame, self._depth = sys._getframe(), 0
            while frame.f_code.co_filename.startswith(PACKAGE) and frame.f_back:
                frame, self._depth = frame.f_back, self._depth + 1
        return frame.f_code, frame.f_lasti

    def grow(self, key: Any, instruction: Instruction, inputs: Sequence[Any]) -> Branch:
        branch = self.next[key] = Branch()
        branch.steps, signature = (self.steps, instruction), instruction.signature
        branch.signature, branch.inputs = signature, self.inputs + len(inputs)
        branch.results, branch.length = instruction.slots.stop, self.length + 1
        branch.values, branch.work = self.values + signature.values, self.work + signature.work
        branch.nbytes = self.nbytes + sum(x.nbytes for x in inputs if type(x) is np.ndarray)
        branch.saving = 0.7 * branch.work - costs.LAUNCH - costs.RECORD * branch.length / 2
        branch.is_plain = not (signature.refusal or signature.checks or signature.raises)
        branch.is_full = branch.length >= MAX_LENGTH or branch.values > MAX_VALUES
        return branch

    def instructions(self) -> list[Instruction]:
        found, steps = [], self.steps
        while steps is not None:
            steps, instruction = steps
            found.append(instruction)
        return found[::-1]


class Instruction:
    def __init__(self, key: Any, settings: Any, refs: list[Any], signature: Signature, first: int):
        self.key, self.function = key, functools.partial(*key[0], settings)
        self.settings, self.refs, self.signature = settings, refs, signature
        self.slots = range(first, first + len(signature.results))


class Ending:
    """A tape that ends at some branch, with some results wanted."""

    def __init__(self, live: tuple[int, ...]) -> None:
        self.live, self.visits = live, 0
        self.program: Any = None
        self.refusal: str | None = None


class Usage:
    """All that is remembered of the tapes of some parameters, or of a compiled function."""

    def __init__(self, at_once: int = 0) -> None:
        #: How many programs to compile without waiting to see whether they pay.
        self.at_once = at_once
        self.budget, self.compilations = costs.Budget(), 0
        self.latest: Any = None
        self.lengths: list[int] = []  # the first ones that a recurrent layer was given
        self.clear()

    def clear(self) -> None:
        self.root, self.branches, self.programs = Branch(), 0, 0
        self.graphs: set[int] = set()  # the hashes of the backward passes seen


def execute(
    instructions: Sequence[Instruction],
    inputs: Sequence[Array],
    wanted: Sequence[int],
    checks: bool,
) -> list[Array]:
    """The values of the wanted slots. On real arrays this computes, and on tracers it traces."""
    needed, plan = set(wanted), []
    for x in reversed(instructions):
        if not needed.isdisjoint(x.slots) or (
            checks and (x.signature.checks or x.signature.raises)
        ):
            last_uses = {ref for ref in x.refs if type(ref) is int} - needed
            needed |= last_uses
            plan.append((x, last_uses))
    slots = {~i: x for i, x in enumerate(inputs)}
    with np.errstate(all="ignore"):
        for x, last_uses in reversed(plan):
            operands = [concrete(slots[ref] if type(ref) is int else ref) for ref in x.refs]
            results = [
                array for array in arrays_in(plainly(x.function, operands)) if array is not None
            ]
            slots.update(zip(x.slots, results, strict=True))
            for slot in last_uses:
                del slots[slot]
    return [slots[slot] for slot in wanted]


_UNHELD = max(map(sys.getrefcount, [LazyArray()]))


class Tape:
    """One thread adds to it and runs it. Any thread may ask for a value."""

    __slots__ = (
        "at", "differentiated", "first", "holders", "inputs", "known", "line", "recorder",
        "results", "updates", "usage", "uses",
    )  # fmt: skip

    def __init__(self, recorder: Any, usage: Usage, first: Tensor | None = None) -> None:
        if usage.branches > MAX_BRANCHES or usage.programs > MAX_PROGRAMS:
            usage.clear()
        self.recorder, self.usage, self.at, self.first = recorder, usage, usage.root, first
        self.inputs: list[Any] = []
        self.results: list[LazyArray] = []
        self.known: dict[int, int] = {}  # the slot of each input, by its id
        self.holders: dict[int, Tensor] = {}  # the parameters that gave inputs, likewise
        self.updates: list[tuple[Branch, Sequence[Tensor]]] = []  # an optimizer's, with its tensors
        self.differentiated = False
        self.uses = 0  # how often a parameter was an operand
        self.line = None if mode.profile is None else mode.profile.line()

    def append(
        self, head: tuple[Any, ...], settings: Any, operands: Sequence[Any], checked: bool = False
    ) -> list[LazyArray] | None:
        """The pending results of one more instruction. None if it has to be run at once."""
        key: list[Any] = [head]
        inputs, known, at = self.inputs, self.known, self.at
        try:
            for x in operands:
                kind = type(x)
                if kind is LazyArray:
                    if x.tape is self:
                        key.append(x.slot)
                        continue
                    form = x.form
                elif kind is tuple:
                    key.append(x)
                    continue
                elif kind is np.ndarray:
                    form = x.shape, x.dtype
                elif (form := kind) is not float:
                    return None  # It is a batch tracer or the like.
                slot = known.get(id(x))
                if slot is None:
                    if kind is LazyArray and x.tape is not None:
                        x.materialize()  # It is on another thread's tape.
                    known[id(x)], slot = ~len(inputs), form
                    inputs.append(x)
                key.append(slot)
            branch = at.next.get(whole := tuple(key)) or self._grow(whole, settings, operands)
            if not (branch.is_plain or self.recorder.admits(branch.signature, checked)):
                return None
            results, slot = [], at.results
            for form, shape, dtype in branch.signature.results:
                lazy = LazyArray()
                lazy.form, lazy.shape, lazy.dtype = form, shape, dtype
                lazy.tape, lazy.slot = self, slot
                lazy.value = lazy.memory = None
                results.append(lazy)
                slot += 1
            self.results += results
            self.at = branch
            return results
        finally:
            if self.at is at:  # It was refused, or interrupted.
                for x in inputs[at.inputs :]:
                    known.pop(id(x), None)
                del inputs[at.inputs :], self.results[at.results :]

    def _grow(self, key: Any, settings: Any, operands: Sequence[Any]) -> Branch:
        signature, at = signature_of(key[0], settings, operands), self.at
        refs = [
            x if type(x) is tuple else x.slot if self.has(x) else self.known[id(x)]
            for x in operands
        ]
        self.usage.branches += 1 + len(operands) // 8
        self.usage.budget.wasted += costs.TRACE * signature.values / 4  # Most are known already.
        instruction = Instruction(key, settings, refs, signature, at.results)
        branch = at.grow(key, instruction, self.inputs[at.inputs :])
        branch.is_full |= branch.nbytes > MAX_BYTES
        return branch

    def may_update(self, tensors: Sequence[Tensor]) -> bool:
        """NumPy would hold the old state beside the new, so a large update waits to be compiled."""
        at = self.at
        if at.updates is None:
            at.updates = sum(x.numel() * x.dtype.itemsize for x in tensors) <= MAX_BYTES // 4
        if not at.updates and self.usage.budget.affords(at, _OFTEN):
            at.updates, self.usage.at_once = True, self.usage.compilations + 1
        return at.updates

    def owners(self) -> list[Tensor | None]:
        """For each input, the parameter or the optimizer's state that gave it, if any did."""
        owners = [self.holders.get(id(x)) for x in self.inputs]
        for branch, tensors in self.updates:
            for ref, tensor in zip(branch.steps[1].refs, tensors, strict=True):
                if ref < 0:
                    owners[~ref] = tensor
        return owners

    def has(self, x: Any) -> bool:
        return type(x) is LazyArray and x.tape is self

    def compute(self, lazy: LazyArray) -> None:
        """Make a pending value available."""
        recorder = self.recorder
        if recorder.tape is self and recorder.thread == threading.get_ident():
            return self.run([lazy.slot])
        with recorder.lock:  # The tape is left as it is, so its own thread gets the same bits.
            if lazy.tape is self:
                (value,) = execute(self.at.instructions(), list(self.inputs), [lazy.slot], False)
                lazy.value = np.asarray(value)

    def run(self, read: Sequence[int] = (), why: str | None = None) -> None:
        """Compute the results that something still holds. Those in `read` are wanted as arrays."""
        at, usage = self.at, self.usage
        with self.recorder.lock:
            counts = tuple(map(sys.getrefcount, self.results))
            ending = at.endings.get(counts)
            if ending is None:
                live = tuple([slot for slot, count in enumerate(counts) if count > _UNHELD])
                ending = at.endings[counts] = at.endings.setdefault((live,), Ending(live))
                usage.branches += 1
            if ending.program is None and ending.live and why is None:
                why = self._compile(ending, read)
            if ending.program is not None and why is None and ending.program.run(self):
                usage.latest, budget = ending.program, usage.budget
                budget.work += at.work
                budget.saved += at.saving
                budget.uses += self.uses
                self.recorder.compiled += 1
            else:
                self._interpret(ending.live)
                why = why or "nothing needed its results"
            if self.first is not None and why is not None:
                for x in self.owners():  # They all rest together, if it comes to that.
                    if (
                        x is not None
                        and x._usage is not None
                        and not getattr(x._usage, "programs", 0)
                    ):
                        x._usage = usage
            self.close()
        if self.line is not None and mode.profile is not None and at.length:
            mode.profile.note("NumPy" if why else "compiled", why, at.length, self.line)

    def close(self) -> None:
        if self.recorder.tape is self:
            self.recorder.tape = None
        self.inputs.clear()
        self.results.clear()
        self.holders.clear()
        self.updates.clear()

    def _compile(self, ending: Ending, read: Sequence[int]) -> str | None:
        """Give the ending a program if that pays, or else say why not."""
        usage = self.usage
        ending.visits += 1
        if ending.refusal is not None:
            return ending.refusal
        if usage.compilations >= usage.at_once and not usage.budget.affords(self.at, ending.visits):
            small = self.at.saving <= 0
            return "too short to gain" if small else "has not recurred often enough to compile"
        usage.budget.compiling += costs.compile_time(self.at.values)
        try:
            ending.program = Program(self, ending.live, read)
        except CompileError as error:
            ending.refusal = str(error)
            return ending.refusal
        usage.compilations, usage.programs = usage.compilations + 1, usage.programs + 1
        return None

    def _interpret(self, live: Sequence[int]) -> None:
        try:
            values = execute(self.at.instructions(), self.inputs, live, self.recorder.captures)
        except Exception:  # Each value that is asked for will be tried by itself.
            self.recorder.tape = None
            raise
        for slot, value in zip(live, values, strict=True):
            self.results[slot].value = np.asarray(value)
        self.recorder.tape = None  # From here on, an interruption must not run it again.
        for slot in live:
            self.results[slot].tape = None
        self.usage.budget.interpreted(self.at, self.uses or self.at.length)
