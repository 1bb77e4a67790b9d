"""The compiler: from a function of tensors to vector code for this processor.

The stages, in order:

world, guards, vetting     find and watch all that the function can reach
tracer, traced, lowering   run it once, which gives a flat `program`
fusion, ordering           group the program's values into kernels
tiling, layout, schedule   choose tiles, vectors, memory layouts and loops
emit, moves, functions     write LLVM's assembly language
machine, blueprint         make machine code, and keep it for programs of the same form
executable, state, driver  give it memory, and run it

The two ways in are `function`, for one call at a time, and `loop`, for batch after batch.
"""

from .errors import CompileError
from .function import Compiled, compile
from .loop import Loop
from .tracer import Settling
from .world import World

__all__ = ["CompileError", "Compiled", "Loop", "Settling", "World", "compile"]
