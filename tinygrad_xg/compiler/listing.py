"""A compiled program as text, and the time that each of its kernels takes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .ir.index import counter
from .ir.values import Call, Gather, Map, Number, Reduce, Scatter, Value, View
from .passes.kernel import Expr, Kernel, walk
from .pipeline import CompiledProgram
from .runtime.driver import Job
from .runtime.executable import Executable


def _namer(compiled: CompiledProgram) -> Callable[[Value], str]:
    numbers: dict[Value, int] = {}
    shown = [x for x in compiled.values if not isinstance(x, Number | View)]

    def name(x: Value) -> str:
        if isinstance(x, Number):
            return f"{x.number:.7g}"
        if isinstance(x, View):
            return name(x.args[0]) + _subscript(x.index)
        return f"v{numbers.setdefault(x, len(numbers))}"

    for x in shown:
        name(x)
    return name


def _subscript(index: Any) -> str:
    return f"[{', '.join(map(str, index))}]" if index else ""


def _value_line(x: Value, name: Callable[[Value], str]) -> str:
    args = ", ".join(map(name, x.args))
    if isinstance(x, Gather):
        what = f"{name(x.args[0])}{_subscript(x.index)} at {', '.join(map(name, x.args[1:]))}"
    elif isinstance(x, Scatter):
        what = f"{args} {'added' if x.adds else 'put'} at {_subscript(x.index)}"
    else:
        function = x.function if isinstance(x, Map | Reduce | Call) else type(x).__name__.lower()
        function = getattr(function, "__name__", function)
        what = f"{function}({args})" if args else str(function)
    return f"{name(x)}: {x.dtype}{list(x.shape)} = {what}"


def _loops(kernel: Kernel, compiled: CompiledProgram) -> str:
    if kernel.call:
        return f"NumPy's {getattr(kernel.call.function, '__name__', kernel.call.function)}"
    plan = compiled.plans[kernel]

    def loop(axis: int) -> str:
        step = f" by {plan.steps[axis]}" if plan.steps[axis] > 1 else ""
        return f"{counter(axis)} < {plan.sizes[axis]}{step}{' in vectors' * (axis == plan.vector)}"

    text = f"for {', '.join(map(loop, plan.outer))}" if plan.outer else "once"
    text += f"; reducing over {', '.join(map(loop, plan.inner))}" if plan.inner else ""
    text += f"; in blocks of {' × '.join(map(str, plan.blocks))}" if plan.blocks else ""
    return text + "; on threads" * plan.shared + "; before the loop" * kernel.invariant


def _kernel_lines(kernel: Kernel, name: Callable[[Value], str]) -> list[str]:
    """Its statements. What is used twice gets a name of its own."""
    exprs = walk(kernel.stores)
    uses = [arg for x in exprs for arg in x.args]
    texts: dict[Expr, str] = {}
    lines = []
    for x in exprs:
        args = [texts[arg] for arg in x.args]
        place = "" if x.array is None else name(x.array) + _subscript(x.index)
        place += f" at {', '.join(texts[arg] for arg in x.lookups)}" if place and x.lookups else ""
        if x.op == "store":
            lines.append(f"{place} {'+=' if x.how == 'add' else '='} {args[0]}")
        elif x.op in ("check", "prefetch"):
            lines.append(f"{'stop if' if x.op == 'check' else 'prefetch'} {args[0]}")
        elif not args or place:
            texts[x] = place or (f"{x.how:.7g}" if x.op == "number" else x.op)
        else:
            texts[x] = f"{x.how or (x.dtype if x.op == 'cast' else x.op)}({', '.join(args)})"
            if uses.count(x) > 1 or len(texts[x]) > 60:
                lines.append(f"t{len(lines)} = {texts[x]}")
                texts[x] = f"t{len(lines) - 1}"
    return lines


def program(compiled: CompiledProgram) -> str:
    name = _namer(compiled)
    shown = [x for x in compiled.values if not isinstance(x, Number | View)]
    lines = ["traced:", *(f"  {_value_line(x, name)}" for x in shown)]
    for i, kernel in enumerate(compiled.kernels):
        lines.append(f"kernel {i}: {_loops(kernel, compiled)}")
        lines += [f"  {line}" for line in _kernel_lines(kernel, name)]
    return "\n".join(lines)


def profile(original: Executable, repeats: int) -> str:
    """Run the kernels in their order, each timed by itself, on a copy of the memory."""
    compiled = original.compiled
    executable = Executable(compiled)
    for ours, theirs in zip(executable.interface, original.interface, strict=True):
        if ours in executable.used:
            executable.point(ours, ours.new_array())
            if theirs.array is not None:
                ours.array[...] = theirs.array
    tables = [executable.table_of(kernels) for kernels in [[], *([k] for k in compiled.kernels)]]
    jobs = [Job([table], executable.threaded) for table in tables]
    seconds = np.zeros((repeats, len(jobs)))
    for times in seconds:
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            if not job.once():  # What follows a failed check must not run.
                break
            times[i] = time.perf_counter() - start
    overhead, *medians = np.median(seconds, axis=0) * 1e6  # The first table is empty.
    spent = np.maximum(np.array(medians) - overhead, 0)
    total = max(spent.sum(), 1e-9)
    lines = [f"{'kernel':>6} {'µs':>9} {'share':>6}  loops"]
    for i, (kernel, own) in enumerate(zip(compiled.kernels, spent, strict=True)):
        lines.append(f"{i:6} {own:9.2f} {own / total:6.0%}  {_loops(kernel, compiled)}")
    return "\n".join([*lines, f"{'total':>6} {spent.sum():9.2f}"])
