"""What a check is run on: a function of named arrays, and the gradient that it claims."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..core import Tensor, using, wrap
from ..core.backward import RuleCall, propagate
from ..core.graph import Node, history
from ..nn import Module
from ..ops import Array
from ..ops.nested import find_nested
from .arguments import is_float, map_named, named_arguments
from .differences import EPS, SAFETY, Site, length, random_upstream, sizes_of
from .replay import each, replay
from .sandbox import Sandbox


@dataclass
class Run:
    """One forward and one backward pass."""

    values: list[Array]
    outputs: list[Array]
    upstreams: list[Array]
    #: One for each value, in whatever shape it came. Empty if the backward pass raised `error`.
    gradients: list[Array] = field(default_factory=list)
    error: Exception | None = None
    # The graph, if there is one: where each output comes from, its nodes, and each use of a rule.
    sources: list[Any] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    steps: list[RuleCall] = field(default_factory=list)
    #: How far a replay of the graph is from the function, once that has been measured.
    gap: float | None = None

    @property
    def eps(self) -> float:
        """The precision of the coarsest float that the inputs pass through."""
        arrays = [step.node.out for step in self.steps] if self.sources else self.outputs
        return max([EPS, *[float(np.finfo(x.dtype).eps) for x in arrays]])

    def forward(self, node: Node) -> None:
        """A run observes its own backward pass, in which a hook may apply ops."""

    def backward(self, step: RuleCall) -> None:
        self.steps.append(step)


def _flat(arrays: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(x) for x in arrays], dtype=np.float64)


def random_upstreams(outputs: list[Array], rng: np.random.Generator) -> list[Array]:
    """Random weights. Of several outputs, a large one must not drown the others."""
    if not sum(out.size for out in outputs):
        raise ValueError("there is nothing to check: the function returns no floats")
    scales = [length(out) or 1 for out in outputs] if len(outputs) > 1 else [1]
    return [
        np.where(np.isfinite(out), random_upstream(out.shape, rng) / max(scale, 1e-100), 0)
        for out, scale in zip(outputs, scales, strict=True)
    ]


class Subject:
    """A function of some named float64 arrays, with a gradient that it claims."""

    names: list[str]
    values: list[Array]
    sandbox: Sandbox
    #: Whose gradient it is, for the report.
    whose = "the gradient that tinygrad_xg's backward pass gives"

    def outputs(self, values: Sequence[Array]) -> list[Array]:
        """Call the function, and leave no trace."""
        raise NotImplementedError

    def run(self, values: list[Array], rng: np.random.Generator) -> Run:
        """Call the function, and take its gradient under a random upstream gradient."""
        raise NotImplementedError

    def unchecked(self, run: Run) -> list[str]:
        """What else the outputs depend on, that could have a gradient."""
        raise NotImplementedError

    def site(self, run: Run, i: int, rng: np.random.Generator) -> Site:
        """The function as one of value i alone."""
        out = _flat(run.outputs)

        def call(x: Array) -> Array:
            return _flat(self.outputs([*run.values[:i], np.asarray(x), *run.values[i + 1 :]]))

        evaluate = partial(each, call, size=out.size)
        return Site(run.values[i], out, _flat(run.upstreams), evaluate, run.eps)


class TensorSubject(Subject):
    """`call()` reads `tensors`. They are lent other arrays, so it may reach them by any route."""

    #: Whether one of the outputs could be meant as the gradient of another.
    may_hold_gradient = False

    def __init__(
        self,
        call: Callable[[], Any],
        tensors: dict[str, Tensor],
        sandbox: Sandbox,
        constants: Sequence[Tensor] = (),
    ) -> None:
        self.call, self.constants, self.sandbox = call, constants, sandbox
        self.names, self.tensors = list(tensors), list(tensors.values())
        self.values = [x.array.astype(np.float64) for x in self.tensors]
        self._widened = [(x, x.array.astype(np.float64)) for x in constants]

    @classmethod
    def of(cls, function: Any, inputs: Any, loss: Any, target: Any) -> TensorSubject:
        """What `gradcheck(function, inputs, loss=loss, target=target)` is asked to check."""
        found: dict[int, tuple[str, Tensor]] = {}
        leaves: dict[int, Tensor] = {}

        def adopt(name: str, x: Any) -> Any:
            if isinstance(x, Module):
                for part, tensor in (*x.named_parameters(), *x.named_buffers()):
                    adopt(f"{name}.{part}".lstrip("."), tensor)
            elif is_float(x) or (isinstance(x, Tensor) and x.node is not None):
                array = x.array if isinstance(x, Tensor) else x
                leaf = Tensor(array, np.float64, True, getattr(x, "name", None))
                x = leaves.setdefault(id(x), leaf) if isinstance(x, Tensor) else leaf
            if isinstance(x, Tensor) and x.dtype.kind == "f":
                found.setdefault(id(x), (x.name or name, x))
            return x

        arguments = {
            k: map_named(adopt, k, x) for k, x in named_arguments(function, inputs).items()
        }
        for name, part in ("", function), ("loss", loss):
            if isinstance(owner := getattr(part, "__self__", part), Module):
                adopt(name, owner)

        def call() -> Any:
            out = (
                function(**arguments) if isinstance(inputs, dict) else function(*arguments.values())
            )
            return out if loss is None else loss(out) if target is None else loss(out, target)

        tensors: dict[str, Tensor] = {}
        for name, x in found.values():
            if x.requires_grad and x.size:
                tensors[f"{name} ({len(tensors)})" if name in tensors else name] = x
        constants = [x for _, x in found.values() if not x.requires_grad]
        return cls(call, tensors, Sandbox(function, loss), constants)

    def results(self, values: Sequence[Array]) -> list[Tensor]:
        """The function's float outputs, with their graph."""
        with self.sandbox():
            for tensor, array in (*self._widened, *zip(self.tensors, values, strict=True)):
                tensor.array = array
            return float_tensors(self.call())

    def outputs(self, values: Sequence[Array]) -> list[Array]:
        return [y.array for y in self.results(values)]

    def graph(self, values: Sequence[Array]) -> list[Node]:
        """The nodes between the tensors and the outputs."""
        return _reached_from(self.tensors, history(y.source for y in self.results(values)))

    def run(self, values: list[Array], rng: np.random.Generator) -> Run:
        results = self.results(values)
        outputs, sources = [y.numpy() for y in results], [y.source for y in results]
        run = Run(values, outputs, random_upstreams(outputs, rng), sources=sources)
        run.nodes = _reached_from(self.tensors, history(sources))
        try:
            run.gradients = self._backward(sources, run.upstreams, observer=run)
        except Exception as error:  # A rule that raises is a wrong rule, and will be named.
            run.error = error
        return run

    def _backward(self, sources: list[Any], upstreams: list[Array], observer: Any = None) -> Any:
        seeds = [(y, g) for y, g in zip(sources, upstreams, strict=True) if y is not None]
        with self.sandbox(), using(observer=observer, recording=False):
            found = propagate(seeds, set(self.tensors), retain_graph=True)
        return [found.get(x, np.zeros(x.shape)) for x in self.tensors]

    def unchecked(self, run: Run) -> list[str]:
        sources = {x for node in history(run.sources) for x in node.sources}
        count = sum(isinstance(x, Tensor) and x.size > 0 for x in sources - set(self.tensors))
        return [f"{count} tensor{'s' * (count > 1)} that the function closes over"] * bool(count)

    def gradient_of(self, run: Run, output: int) -> list[Array]:
        """The gradients of one output alone."""
        upstreams = [np.full(out.shape, float(i == output)) for i, out in enumerate(run.outputs)]
        return self._backward(run.sources, upstreams)

    def is_linear(self, run: Run, rng: np.random.Generator) -> bool:
        """Whether gradients add up as their upstream gradients do.

        If not, a rule may be right under the run's upstream gradient and wrong under another.
        """
        others = [np.asarray(-g * rng.uniform(0.1, 3, g.shape)) for g in run.upstreams]
        totals = [np.asarray(g + other) for g, other in zip(run.upstreams, others, strict=True)]
        parts = run.gradients, *(self._backward(run.sources, g) for g in (others, totals))
        return all(
            length(a + b - total) <= 1e4 * run.eps * length(a)
            for a, b, total in zip(*parts, strict=True)
        )

    def site(self, run: Run, i: int, rng: np.random.Generator) -> Site:
        site = super().site(run, i, rng)
        # An op's rounding error reaches the result in proportion to the gradient there.
        steps = {step.node: step for step in run.steps}
        nodes = _reached_from([self.tensors[i]], run.nodes)
        sizes = [length(steps[n].upstream * rounded(n)) for n in nodes if n in steps]
        site.magnitude = length(np.array(sizes))
        site.width = max([node.out.size for node in nodes], default=0)

        # The graph is not the whole function if a value has left it, or if Python took a branch.
        # One test of all the inputs together is usually enough.
        if run.gap is None:
            run.gap = self._gap(run, range(len(self.tensors)), rng)
        noise = SAFETY * site.eps * max(site.magnitude, length(site.upstream * site.out))
        if run.gap <= noise or self._gap(run, [i], rng) <= noise:
            site.evaluate = lambda stack: self._replayed(run, nodes, {self.tensors[i]: stack})
        return site

    def _replayed(self, run: Run, nodes: list[Node], stacks: dict[Any, Array]) -> Array:
        """A row of outputs for each row of the stacks."""
        with self.sandbox():
            found, count = replay(nodes, stacks, set(run.sources)), len(next(iter(stacks.values())))
        rows = [
            np.broadcast_to(found.get(source, out), (count, *out.shape))
            for source, out in zip(run.sources, run.outputs, strict=True)
        ]
        return np.hstack([row.reshape(count, -1) for row in rows])

    def _gap(self, run: Run, moved: Iterable[int], rng: np.random.Generator) -> float:
        """How far the replay is from the function, with these values moved to either side."""
        stacks, step = {}, run.eps ** (1 / 3)
        for i in moved:
            x = run.values[i]
            move = step * sizes_of(x).reshape(x.shape) * random_upstream(x.shape, rng)
            stacks[self.tensors[i]] = np.stack([x + move, x - move])

        def call(side: int) -> Array:
            pairs = zip(self.tensors, run.values, strict=True)
            return _flat(
                self.outputs([stacks[t][side, ...] if t in stacks else x for t, x in pairs])
            )

        out = _flat(run.outputs)
        gaps = each(call, range(2), out.size) - self._replayed(run, run.nodes, stacks)
        return float(np.abs(np.where(np.isfinite(out), gaps, 0) @ _flat(run.upstreams)).max())

    def derivative(self, rng: np.random.Generator) -> TensorSubject:
        """The gradient, as a function of the same tensors and of the upstream gradient."""
        weights = [
            Tensor(g, requires_grad=True) for g in random_upstreams(self.outputs(self.values), rng)
        ]

        def call() -> Any:
            pairs = zip(float_tensors(self.call()), weights, strict=True)
            seeds = [(y.source, g) for y, g in pairs if y.source is not None]
            found = propagate(seeds, set(self.tensors), retain_graph=True, create_graph=True)
            return [found.get(x, np.zeros(x.shape)) for x in self.tensors]

        names = (
            ["upstream"] if len(weights) == 1 else [f"upstream {i}" for i in range(len(weights))]
        )
        tensors = zip(self.names + names, self.tensors + weights, strict=True)
        named = {f"{name}, order 2": x for name, x in tensors if x.size}
        return TensorSubject(call, named, self.sandbox, self.constants)


def rounded(node: Node) -> Array:
    """The size of what an op rounds: its output, unless that is the logarithm of a sum near 1."""
    return np.abs(node.out) + (node.op.name in ("log_softmax", "logsumexp", "cross_entropy"))


def float_tensors(result: Any) -> list[Tensor]:
    """The floats that a function returned. Plain ones have left the graph, and count too."""
    found = find_nested(Tensor | np.ndarray | np.generic | float, result)
    tensors = [x if isinstance(x, Tensor) else wrap(np.asarray(x)) for x in found]
    # An input that is returned as it is must keep the array that it was lent.
    return [wrap(x.array, x.source) for x in tensors if x.dtype.kind == "f"]


def _reached_from(leaves: Sequence[Tensor], nodes: list[Node]) -> list[Node]:
    reached: set[Any] = set(leaves)
    for node in nodes:
        if not reached.isdisjoint(node.sources):
            reached.add(node)
    return [node for node in nodes if node in reached]
