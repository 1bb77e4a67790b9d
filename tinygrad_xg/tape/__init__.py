"""The tape: run the user's Python, and compile what it did.

recorder       the interpreter that puts ops on a tape in place of running them
instructions   what can go on a tape, and the shapes that it will give
tape, lazy     the list of instructions, and the arrays that wait for it to run
nodes          the graph of tensors that have no values yet
pullback       a whole backward pass as one instruction
tracer         arrays for NumPy code, such as a user's op, that record too
bounds         checking labels and indices before their instruction runs
costs          when recording and compiling pay
program        a tape in machine code, and the memory of its inputs and outputs
function       `xg.compile`
loop           many steps of one function, for `fit`, `predict` and the estimators
capture        one of those steps, as a function of its batch and its state
purity         whether its Python may be skipped
replay         machine code for step after step
scan, scanning `xg.scan`, and the op that loops over time
profile        `xg.profile`
"""

from ..core.mode import Mode, mode
from .bounds import within
from .function import Compiled, compile
from .loop import Loop, Steps, join
from .profile import Profile, profile
from .recorder import Recorder
from .scan import scan

Mode.new_interpreter = Recorder  # From now on, each thread has a recorder of its own.
mode.interpreter = Recorder()

__all__ = [
    "Compiled",
    "Loop",
    "Profile",
    "Recorder",
    "Steps",
    "compile",
    "join",
    "profile",
    "scan",
    "within",
]
