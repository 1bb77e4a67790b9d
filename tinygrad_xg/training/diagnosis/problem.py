"""What is trained: parameters, and a loss that can be worked out again and again."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ...checking.plain.state import State
from ...checking.sandbox import Sandbox
from ...core import Generator, Tensor, using
from ...core.graph import Node, history
from ...core.tensor import apply
from ...nn import Module
from ...ops import Array
from ...ops.tracer import accepts
from ...optim import Optimizer
from ..feeds import IterableFeed
from ..inputs import Casts, as_rows, uncompiled
from ..modes import in_training
from ..step import require_number

#: The sample has so many rows, unless a batch has more, or their graph would exceed `_ENTRIES`.
_ROWS, _ENTRIES = 256, 1 << 23


class Problem:
    """`loss()` is the loss on a fixed sample, and `losses()` gives that of batch after batch."""

    def __init__(self, model: Any, loss: Any, optimizer: Optimizer | None) -> None:
        self.function, self.optimizer = loss, optimizer
        self.model: Module | None = None
        self.sample: tuple[Array, ...] = ()
        self.inputs: tuple[Array, ...] = ()  # one batch of them, if they are known
        self.batch_size = 0
        self.graph = history([loss.source]) if isinstance(loss, Tensor) else []
        if any(node.freed for node in self.graph):
            raise ValueError(
                "backward() has freed this loss's graph. Call diagnose before it, or pass it "
                "retain_graph=True."
            )
        if model is None:
            model = self._model_in_graph()
        if isinstance(model, list | tuple | dict | Iterator):
            named = model.items() if isinstance(model, dict) else enumerate(model)
            self.names = {_as_parameter(p): p.name or str(key) for key, p in named}
        else:
            self.model = uncompiled(model)
            self.casts = Casts(self.model)
            self.names = {p: name for name, p in self.model.named_parameters()}
        if any(hasattr(type(p), "materialize") for p in self.names):
            raise ValueError("a lazy layer has no weights yet. Call the model once first.")
        self.modules = list(self.model.modules()) if self.model is not None else []
        #: The module that holds each parameter.
        self.owners = {x: part for part in self.modules for _, x in part._members()}

    def _model_in_graph(self) -> Any:
        """The module that holds all of the optimizer's parameters, or else those themselves."""
        if self.optimizer is None:
            raise TypeError("diagnose needs a model, a list of parameters or an optimizer")
        held = list(self.optimizer.state)
        called = {id(x): x for node in self.graph for x in node.modules}
        return next((x for x in called.values() if {*held} <= {*x.parameters()}), held)

    def layer_of(self, p: Tensor) -> str:
        return self.names[p].rpartition(".")[0] or self.names[p]

    def take(self, X: Any, y: Any, batch_size: int | None) -> None:
        """Draw the sample from the data."""
        if X is None:
            function = getattr(self.function, "forward", self.function)
            if y is None and (isinstance(function, Tensor) or accepts(function)):
                return
            raise TypeError("pass X and y, or else a loss that takes no arguments")
        if self.model is None:
            raise TypeError("X is fed to the model, which must then be an nn.Module")
        if isinstance(self.function, Tensor):
            self.inputs = tuple(as_rows(x, k) for k, x in self.casts.parts(X, "X").items())
            return
        if y is None:
            data, batch_size = _first_batches(X, self.casts)
        else:
            data = self.casts.checked((X, y))
        order = Generator(0).permutations(1, len(data[-1]))[0]
        self.batch_size = size = min(batch_size or len(order), len(order))
        if size < len(order):
            batch = [x[np.sort(order[:size])] for x in data]
            entries = sum(node.out.size for node in history([self._loss_on(batch).source]))
            count = max(min(_ROWS // size, _ENTRIES // (entries + 1)), 1) * size
            data = tuple(np.asarray(x[np.sort(order[:count])]) for x in data)
        self.sample, self.inputs = data, tuple(x[:_ROWS] for x in data[:-1])

    def loss(self) -> Tensor:
        with using(generator=Generator(0)):  # Dropout drops the same units each time.
            return self._loss_on(self.sample)

    def losses(self) -> Iterator[Tensor]:
        rows, source = len(self.sample[-1]) if self.sample else 0, Generator(0)
        while True:
            if rows == self.batch_size:
                yield self._loss_on(self.sample)
                continue
            order = source.permutations(1, rows)[0]
            for batch in order[: rows - rows % self.batch_size].reshape(-1, self.batch_size):
                yield self._loss_on([x[batch] for x in self.sample])

    def _loss_on(self, batch: Sequence[Array]) -> Tensor:
        if batch:
            loss = self.function(self.casts.output(*batch[:-1]), self.casts.targets(batch[-1]))
        elif self.graph:
            loss = rerun(self.graph, {p: p for p in self.names}, self.function)
        else:
            loss = self.function if isinstance(self.function, Tensor) else self.function()
        return require_number(loss)

    @contextmanager
    def leaving_no_trace(self, *functions: Callable[..., Any]) -> Iterator[None]:
        """Afterwards tensors, attributes and random states are as they were."""
        hooks = [hook.function for part in self.modules for hook in part._hooks]
        state = State(self.function, *functions, *hooks, *self.modules, *map(vars, self.modules))
        numpy = np.random.Generator | np.random.RandomState
        with ExitStack() as stack:
            stack.callback(state.restore)
            sources: list[Any] = [random, *[x for x in state.values if type(x) is random.Random]]
            for source in sources:
                stack.callback(source.setstate, source.getstate())
            stack.enter_context(Sandbox(*[x for x in state.values if isinstance(x, numpy)])())
            stack.enter_context(using(generator=Generator(0), profile=None, modules=()))
            stack.enter_context(np.errstate(all="ignore"))
            if self.model is not None and not self.model.training:
                stack.enter_context(in_training(self.model))
            yield


def rerun(graph: Sequence[Node], given: dict[Any, Tensor], result: Tensor) -> Tensor:
    """What `result` would have been, had some of its leaves or nodes had the `given` values."""
    values = dict(given)
    for node in graph:
        if node not in values and any(source in values for source in node.sources):
            pairs = zip(node.sources, node.inputs, strict=True)
            with using(modules=node.modules):
                values[node] = apply(node.op, [values.get(*pair) for pair in pairs], node.settings)
    return values.get(result.source, result.detach())


def _as_parameter(p: Any) -> Tensor:
    if not isinstance(p, Tensor) or p.node is not None:
        raise TypeError(f"the model must be an nn.Module or a list of leaf tensors, not hold {p!r}")
    return p


def _first_batches(source: Any, casts: Casts) -> tuple[tuple[Array, ...], int]:
    """Those of the first batches that have the very first's form, joined. And its size."""
    if isinstance(source, Iterator):
        raise TypeError("diagnose would use up this iterator. Pass a list of some of its batches.")
    batches = IterableFeed(source, casts, passes=1).blocks()
    first = next(batches)
    size, forms = len(first[-1]), [x.shape[1:] for x in first]
    kept = [[np.array(x) for x in first]]  # The source may reuse its arrays.
    for batch in itertools.islice(batches, _ROWS // size):
        if [x.shape[1:] for x in batch] == forms:
            kept.append([np.array(x) for x in batch])
    return tuple(map(np.concatenate, zip(*kept, strict=True))), size
