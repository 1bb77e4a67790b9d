"""`xg.compile`: keep a program for each way a function is called, and pick the right one."""

import functools
import types
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core import current_generator, mode
from ..core.graph import caller, locate
from . import listing
from .arguments import Border, signature
from .driver import Job
from .errors import CompileError
from .guards import all_of
from .state import Step, Store
from .tracer import Settling, Switches, set_switches, trace
from .world import World

#: How many programs a function keeps, and after how many compilations it says why they happen.
KEPT, REPORTED = 32, 8


@dataclass(eq=False)
class Variant:
    signature: Any
    world: World
    border: Border
    step: Step
    job: Job
    switches: Switches
    #: Whether nothing at all has changed since this variant ran, so that it can just run again.
    is_ready: Callable[[], bool] = bool
    runs: int = 0

    def finish(self) -> None:
        self.step.lend()
        set_switches(self.switches)
        self.runs += 1
        if self.runs == 3 and not self.switches:  # Making the quick test takes a millisecond.
            self.is_ready = all_of(self.world.guards.conditions() + self.step.conditions())


class Compiled:
    """A function that runs as machine code. `compilations` counts the programs made for it."""

    _stands_for = ("function",)  # To another compiled function, this is just the function.

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"xg.compile takes a function or a module, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self.function, self.compilations = function, 0
        self._variants: list[Variant] = []  # the one last used comes first
        self._store = Store()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if mode.tracer is not None or mode.observer is not None or mode.inline:
            return self.function(*args, **kwargs)
        arrays: list[Any] = []
        objects: list[Any] = []
        key = [mode.recording, mode.generator, kwargs and signature(kwargs, arrays, objects)]
        for x in args:
            key.append(signature(x, arrays, objects))
        with self._store.lock:
            variant = self._variants[0] if self._variants else None
            if (
                variant
                and variant.signature == key
                and variant.is_ready()
                and variant.border.put(arrays)
            ):
                if variant.job.once():
                    return variant.border.take(arrays)
            else:
                try:
                    variant = self._find(key, arrays, objects, (args, kwargs))
                except Settling:
                    return self.function(*args, **kwargs)
                variant.step.load()
                if variant.border.put(arrays) and variant.job.once():
                    variant.finish()
                    return variant.border.take(arrays)
            variant.step.executable.raise_interruption()
        # A check has failed before anything changed. The eager code knows what to say.
        return self.function(*args, **kwargs)

    def _suits(self, variant: Variant, key: Any, arrays: list[Any]) -> bool:
        return (
            variant.signature == key
            and variant.border.accepts(arrays)
            and variant.world.guards.hold()
        )

    def _find(self, key: Any, arrays: list[Any], objects: list[Any], arguments: Any) -> Variant:
        variant = next(
            (v for v in self._variants if self._suits(v, key, arrays) and v.step.fits(arrays)), None
        )
        if variant is None:
            # Something is a new object, but it may be just like the one before.
            roots: dict[str, Any] = {getattr(self.function, "__name__", "model"): self.function}
            roots |= {f"argument {i}": x for i, x in enumerate(objects)}
            roots["the random source"] = current_generator()
            world = World(roots)
            for variant in self._variants:
                alike = variant.signature == key and variant.world.summary == world.summary
                alike = alike and not variant.switches  # Those belong to the very objects.
                if alike and variant.border.accepts(arrays) and variant.step.fits(arrays):
                    variant.world, variant.is_ready, variant.runs = world, bool, 0
                    break
            else:
                variant = self._compile(key, roots, world, arguments)
        self._variants = [variant, *(v for v in self._variants if v is not variant)][:KEPT]
        return variant

    def _compile(self, key: Any, roots: dict[str, Any], world: World, arguments: Any) -> Variant:
        tracer, border = trace(roots, world, Border, self.function, arguments)
        step = Step(tracer, self._store, border.given, border.outputs)
        border.connect(step.executable)
        self.compilations += 1
        if self.compilations == REPORTED:
            self._report(key, world)
        job = Job([step.executable.table], step.executable.threaded)
        return Variant(key, world, border, step, job, tracer.switches)

    def _report(self, key: Any, world: World) -> None:
        last = self._variants[0]
        changed = [
            i for i, (a, b) in enumerate(zip(key[3:], last.signature[3:], strict=False)) if a != b
        ]
        cause = f"the shape, dtype or value of argument {changed[0]}" if changed else None
        cause = cause or last.world.difference(world) or "a keyword argument or a tensor's shape"
        message = (
            f"this function has been compiled {REPORTED} times, most recently because {cause} "
            "changed. Keep shapes fixed, and hold numbers that vary in tensors."
        )
        warnings.warn_explicit(message, UserWarning, *locate(*caller()))

    def _latest(self) -> Variant:
        if not self._variants:
            raise CompileError("nothing has been compiled yet. Call the function once first.")
        return self._variants[0]

    def program(self) -> str:
        """The program of the latest call, as text: the traced values, then the fused kernels.

        >>> double = xg.compile(lambda x: 2 * x)
        >>> _ = double(xg.ones(3))
        >>> "multiply" in double.program()
        True
        """
        return listing.program(self._latest().step.executable.blueprint)

    def profile(self, repeats: int = 100) -> str:
        """A table of the time that each kernel of the latest call takes. No tensor is changed.

        >>> double = xg.compile(lambda x: 2 * x)
        >>> _ = double(xg.ones(3))
        >>> "total" in double.profile()
        True
        """
        with self._store.lock:
            self._latest().border.make_room()
            return listing.profile(self._latest().step, repeats)

    def __getattr__(self, name: str) -> Any:
        """A compiled model still has its `parameters`, `eval` and the rest."""
        if name.startswith("_") or name == "function":
            raise AttributeError(name)
        return getattr(self.function, name)

    def __setattr__(self, name: str, value: Any) -> None:
        own = name.startswith("_") or name in ("function", "compilations")
        super().__setattr__(name, value) if own else setattr(self.function, name, value)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function,)


def compile(function: Callable[..., Any]) -> Compiled:
    """Run a function of tensors as machine code. It may be a whole training step.

    The first call traces the function, and later calls skip its Python. All that it reads is
    watched, so a change to a weight, a rate, an attribute or a global is seen by the next call.
    What cannot be watched, such as `np.random` or a counter, raises `CompileError`.

    >>> w = xg.tensor([4.0], requires_grad=True)
    >>> sgd = optim.SGD([w], lr=0.25)
    >>> @xg.compile
    ... def step():
    ...     sgd.zero_grad()
    ...     (w * w).sum().backward()
    ...     sgd.step()
    >>> step(); step()
    >>> w.tolist()
    [1.0]
    """
    return Compiled(function)
