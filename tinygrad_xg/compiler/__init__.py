"""The compiler: from array code to vector code for a processor. It knows nothing of tensors.

tracing   run array code once on arrays without values, which gives a program in the `ir`
passes    fuse its values into kernels; choose their order, tiles, layouts and loops
llvm      write each kernel in LLVM's assembly language, and make machine code
runtime   give that memory, and run it on threads

`pipeline` puts the stages in a row. The `tape` package decides what to compile.
"""

from .errors import CompileError
from .ir.program import Program
from .passes.memory import Buffer
from .passes.ordering import Update
from .pipeline import CompiledProgram, Task
from .runtime.driver import Job
from .runtime.executable import Executable
from .target import host
from .tracing.traced import Traced

__all__ = [
    "Buffer", "CompileError", "CompiledProgram", "Executable", "Job", "Program", "Task", "Traced",
    "Update", "host",
]  # fmt: skip
