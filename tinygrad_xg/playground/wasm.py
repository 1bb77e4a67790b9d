"""Functions of tensors as one WebAssembly module, whose kernels are the compiler's own.

Each function is captured and traced as `fit`'s replay does it. Every buffer then gets a fixed
address, so LLVM's object file runs as it is, with no linker.
"""

import base64
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from ..compiler import Buffer, CompiledProgram, CompileError, Program
from ..compiler.llvm import machine
from ..compiler.passes.schedule import fingerprint
from ..compiler.target import Target
from ..compiler.tracing.fallback import Fallback
from ..core import Journal, Tensor, mode
from ..core.graph import caller, locate
from ..ops.op import BUILT_IN
from ..tape.capture import Capture, Place
from ..tape.replay import Source, trace_loop
from ..tape.tape import Usage

WASM = Target("wasm32-unknown-unknown", "generic", "+simd128", vector_bytes=16, registers=16)
#: In bytes. The stack comes first, and grows down from here.
STACK, MOST_MEMORY = 1 << 18, 1 << 30

#: `name(steps)` runs the kernels step after step. It returns 0 if one of their checks fails.
_LOOP = """
define i32 @{name}(i32 %steps) nounwind "wasm-export-name"="{name}" {{
entry:
  %stop = zext i32 %steps to i64
  {once}
  br label %start
start:
  br label %each
each:
  %step = phi i64 [0, %start], [%next, %tail]
  %next = add i64 %step, 1
  %ends = icmp eq i64 %next, %stop
  %last = zext i1 %ends to i64
  {each}
  br label %tail
tail:
  br i1 %ends, label %done, label %each
done:
  ret i32 1
fail:
  ret i32 0
}}"""
_CALL = """
  %status{i} = call i32 @kernel{number}(ptr inttoptr (i32 {table} to ptr), {when}, i64 0, i64 1)
  %passed{i} = icmp eq i32 %status{i}, 1
  br i1 %passed{i}, label %after{i}, label %fail
after{i}:"""

#: Where an array lies: its address, dtype, shape, and strides in entries.
View = dict[str, Any]


class LocatingCapture(Capture):
    """Says in which layer, and on which line, a step stopped being self-contained."""

    def __init__(self) -> None:
        super().__init__(Usage())
        self.first_doubt: str | None = None

    def note_read(self, why: str = "") -> None:
        super().note_read(why)
        if self.first_doubt is None:
            layer = f" in {type(mode.modules[-1]).__name__}" if mode.modules else ""
            self.first_doubt = f"{self.doubt}{layer} ({locate(*caller())})"


class Export:
    """A module in the making, and the memory that it starts with."""

    def __init__(self) -> None:
        self._end = STACK
        self._contents: dict[int, bytes] = {}
        self._state: dict[Place, tuple[Buffer, int]] = {}
        self._kernels: dict[Any, tuple[int, Any]] = {}
        self._loops: list[str] = []
        self.functions: dict[str, Any] = {}
        self._scratch_pointers: list[int] = []

    def array(self, values: Any, room: int) -> View:
        """These rows, in NumPy's layout, with room for that many in all."""
        buffer = Buffer.row_major((room, *values.shape[1:]), values.dtype)
        return _view(buffer, self._allocate(buffer.nbytes, values.tobytes()))

    def tensor(self, tensor: Tensor, grad: bool = False) -> View | None:
        """Where a tensor's values, or its gradient, lie. None if no function uses them."""
        home = self._state.get(Place(tensor, grad))
        return home and _view(*home)

    def add(
        self,
        name: str,
        function: Callable[..., Any],
        data: Sequence[View] = (),
        size: int = 1,
        steps: int = 1,
        capture: LocatingCapture | None = None,
        trusted: bool = True,
    ) -> None:
        """Export up to `steps` calls of `function`, each on `size` rows of the `data`.

        A function that is not `trusted` must pass the purity check.
        """
        batch = [np.zeros((size, *x["shape"][1:]), x["dtype"]) for x in data]
        capture = capture or LocatingCapture()
        with Journal() as journal, np.errstate(all="ignore"):
            try:
                step, _ = capture.record(function, batch, trusted)
            finally:
                journal.undo()
        if step is None:
            raise CompileError(capture.first_doubt or capture.doubt)

        inputs = list(zip(step.inputs, step.forms, strict=True))
        forms = {x: form for x, form in inputs if type(x) is Place}
        forms |= {x: form for x, (_, form) in step.writes.items()}
        places = {  # A place keeps the layout that the first function chose for it.
            x: self._state[x][0].blank() if x in self._state else Buffer(*form)
            for x, form in forms.items()
        }
        source = Source(size, tuple((x.shape[1:], x.dtype) for x in batch), prefetch=False)
        program = CompiledProgram(trace_loop(Program(), step, source, size, places), WASM)
        if calls := sorted({_name_of(k.call.function) for k in program.kernels if k.call}):
            raise CompileError(f"it uses {' and '.join(calls)}, which runs in Python")

        used, interface = set(program.buffers.values()), iter(program.interface)
        rows = self.array(np.zeros((0, size), np.int64), steps)
        at = {next(interface): x["at"] for x in (rows, *data)}
        for place, buffer in zip(places, interface, strict=False):
            if buffer in used:
                if place not in self._state:
                    values = 0 if place.is_grad else place.tensor.array
                    self._state[place] = buffer, self._filled(buffer, values)
                at[buffer] = self._state[place][1]
        constants = {next(interface): x for x in step.inputs if type(x) is np.ndarray}
        for buffer, values in (constants | program.constants).items():
            if buffer in used:
                at[buffer] = self._filled(buffer, values)
        results = {x: self.array(np.zeros((0, *x.shape[1:]), x.dtype), steps) for x in interface}
        at |= {buffer: view["at"] for buffer, view in results.items()}
        for nbytes, sharers in program.blocks:
            at |= dict.fromkeys(sharers, self._allocate(nbytes))
        self._link(name, program, at)
        self.functions[name] = {"rows": rows, "results": list(results.values())}

    def finish(self) -> dict[str, Any]:
        """The code, the memory, and where everything lies in it, ready for JSON."""
        assembly, scratch = machine.assembly_of([pair for _, pair in self._kernels.values()])
        shared = np.uint32(self._allocate(max(scratch))).tobytes()
        contents = self._contents | dict.fromkeys(self._scratch_pointers, shared)
        return {
            "code": _packed(_object_file("\n".join([assembly, *self._loops]))),
            "contents": _packed(b"".join(contents.values())),
            "segments": [(at, len(x)) for at, x in contents.items()],
            "state": [(at, buffer.nbytes) for buffer, at in self._state.values()],
            "functions": self.functions,
            "stack": STACK,
            "bytes": self._end,
        }

    def _link(self, name: str, program: CompiledProgram, at: dict[Buffer, int]) -> None:
        once: list[str] = []
        each: list[str] = []
        for i, (kernel, plan) in enumerate(program.plans.items()):
            new = len(self._kernels), (kernel, plan)
            number, _ = self._kernels.setdefault(fingerprint(kernel, plan), new)
            pointers = [at[x] + start * x.dtype.itemsize for x, start in plan.buffers.items()]
            table = self._allocate(4 * len(pointers) + 4, np.array(pointers).astype("u4").tobytes())
            if plan.blocks:  # It has one more pointer, to memory in which it packs its blocks.
                self._scratch_pointers.append(table + 4 * len(pointers))
            when = "i64 0, i64 1" if kernel.invariant else "i64 %step, i64 %last"
            call = _CALL.format(i=i, number=number, table=table, when=when)
            (once if kernel.invariant else each).append(call)
        self._loops.append(_LOOP.format(name=name, once="".join(once), each="".join(each)))

    def _filled(self, buffer: Buffer, values: Any) -> int:
        memory = np.zeros(buffer.nbytes, np.uint8)
        buffer.new_array(memory)[...] = values
        return self._allocate(buffer.nbytes, memory.tobytes())

    def _allocate(self, nbytes: int, contents: bytes = b"") -> int:
        at = self._end
        self._end += nbytes + -nbytes % 64
        if self._end > MOST_MEMORY:
            raise CompileError(f"it needs over {MOST_MEMORY >> 30} GiB of memory. Pass fewer rows")
        if any(contents):
            self._contents[at] = contents
        return at


def _name_of(call: Any) -> str:
    """What a kernel leaves to Python: an op, a function of NumPy's, or else a loop over time."""
    if not isinstance(call, Fallback):
        return "scan"
    return next((op.name for op in BUILT_IN if op.forward is call.function), str(call))


def _view(buffer: Buffer, at: int) -> View:
    return {"at": at, "dtype": buffer.dtype.name, "shape": buffer.shape, "strides": buffer.strides}


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def _object_file(assembly: str) -> bytes:
    with machine.lock:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        translator = llvm.Target.from_triple(WASM.triple).create_target_machine(
            WASM.cpu, WASM.features, opt=1, reloc="static", codemodel="default"
        )
        with llvm.create_context() as context, llvm.parse_assembly(assembly, context) as module:
            module.triple, module.data_layout = WASM.triple, str(translator.target_data)
            return translator.emit_object(module)
