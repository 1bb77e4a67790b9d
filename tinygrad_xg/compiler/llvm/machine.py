"""Machine code, made by LLVM. Each distinct kernel is compiled once in a process."""

import functools
import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..passes.kernel import Kernel
from ..passes.schedule import Schedule, fingerprint
from ..target import Target
from .blocks import BlockEmitter
from .emit import Emitter

#: How many kernels are remembered after the programs that used them have gone.
REMEMBERED = 512


@functools.cache
def _translator(triple: str, cpu: str, features: str) -> Any:
    return _machine(triple, cpu, features)


def _machine(triple: str, cpu: str = "", features: str = "") -> Any:
    import llvmlite.binding as llvm

    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=1, jit=True)


class Library:
    """Some functions in memory, which is given back when the last user lets go of this."""

    def __init__(self, assembly: str, target: Target) -> None:
        import llvmlite.binding as llvm

        # The vectors are explicit, so no optimisation pass is run: they would only cost time, and
        # their managers leak. A context of its own lets the module's types be freed with it.
        with llvm.create_context() as context, llvm.parse_assembly(assembly, context) as module:
            translator = _translator(*target[:3])
            module.triple, module.data_layout = target.triple, str(translator.target_data)
            code = translator.emit_object(module)
        # An engine that only loads code is much smaller than one that has made it.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(target.triple))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return self._engine.get_function_address(name)


class Function(NamedTuple):
    address: int
    library: Library
    scratch: int  # the bytes of memory that each thread needs to itself


_known: OrderedDict[Any, Function] = OrderedDict()
lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child must not inherit LLVM in the middle of its work.
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


def assembly_of(kernels: Sequence[tuple[Kernel, Schedule]]) -> tuple[str, list[int]]:
    """A module with the functions `kernel0`, `kernel1` and so on, and each one's scratch bytes."""
    emitters = [
        (BlockEmitter if plan.blocks else Emitter)(kernel, plan) for kernel, plan in kernels
    ]
    texts = [x.function(f"kernel{i}") for i, x in enumerate(emitters)]
    declarations = set().union(*[x.code.declared for x in emitters])
    return "\n".join([*sorted(declarations), *texts]), [x.scratch for x in emitters]


def compile_kernels(kernels: Sequence[tuple[Kernel, Schedule]], target: Target) -> list[Function]:
    keys = [(target, fingerprint(*pair)) for pair in kernels]
    with lock:
        new = {key: pair for key, pair in zip(keys, kernels, strict=True) if key not in _known}
        if new:
            assembly, scratch = assembly_of(list(new.values()))
            library = Library(assembly, target)
            for i, key in enumerate(new):
                _known[key] = Function(library.address(f"kernel{i}"), library, scratch[i])
        functions = [_known[key] for key in keys]
        for key in keys:
            _known.move_to_end(key)
        while len(_known) > REMEMBERED:
            _known.popitem(last=False)
    return functions
