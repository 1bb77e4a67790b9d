"""Watching a script until its first backward pass, so as to check, explain or diagnose that."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

import tinygrad_xg as xg

from .. import torch
from ..checking.plain.state import State
from ..core import Tensor, mode, using, wrap
from ..core.graph import Node, history, reachable
from ..nn import Module
from ..ops.nested import find_nested, map_nested
from ..ops.operands import is_number
from ..optim import Optimizer
from ..optim.lr_scheduler import LRScheduler
from ..teaching.names import user_variables


class Call(NamedTuple):
    """A call of a module from the script itself."""

    module: Module
    arguments: tuple[Any, Any]  # by position, and by keyword
    outputs: list[Any]  # the source of each


class FirstStep(contextlib.ExitStack):
    """Inside, the first backward pass is examined. The script then goes on as it would have."""

    def __init__(self, check: bool, page: Path | None, diagnose: bool) -> None:
        super().__init__()
        self.check, self.page, self.diagnose = check, page, diagnose
        self.calls: list[Call] = []
        self.made: list[Any] = []  # the script's optimizers and schedules
        self.seen, self.max_norm = False, None

    def __enter__(self) -> FirstStep:
        self.enter_context(xg.eager())
        self._wrap(Module, "__call__", self._call)
        self._wrap(Optimizer, "__init__", self._init)
        self._wrap(LRScheduler, "__init__", self._init)
        self._wrap(Tensor, "backward", self._backward)
        self._wrap(torch.nn.utils, "clip_grad_norm_", self._clip)
        return self

    def __exit__(self, kind: Any, error: Any, frames: Any) -> None:
        self.close()
        if not self.seen and (error is None or getattr(error, "code", 1) in (None, 0)):
            raise click.ClickException("the script never called backward(), so it took no step")

    def close(self) -> None:
        super().__exit__(None, None, None)

    def _wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))
        self.callback(setattr, owner, name, original)

    def _call(self, call: Any, module: Module, /, *args: Any, **kwargs: Any) -> Any:
        if mode.modules or not mode.recording:
            return call(module, *args, **kwargs)
        arguments = map_nested(Tensor, lambda x: wrap(x.array, x.source), (args, kwargs))
        result = call(module, *args, **kwargs)
        self.calls.append(Call(module, arguments, [y.source for y in find_nested(Tensor, result)]))
        return result

    def _init(self, init: Any, new: Any, /, *args: Any, **kwargs: Any) -> None:
        init(new, *args, **kwargs)
        self.made.append(new)

    def _clip(self, clip: Any, parameters: Any, max_norm: Any, *args: Any, **kwargs: Any) -> Any:
        self.max_norm = max_norm
        return clip(parameters, max_norm, *args, **kwargs)

    def _backward(
        self, backward: Any, loss: Tensor, gradient: Any = None, *args: Any, **how: Any
    ) -> None:
        if loss.node is None:
            return backward(loss, gradient, *args, **how)
        self.seen = True
        self.close()
        self._wrap(torch.nn.utils, "clip_grad_norm_", self._clip)
        with xg.eager():
            if self.page:
                try:
                    xg.explain(loss, gradient=gradient).save(self.page)
                except (ValueError, OSError) as error:
                    raise click.ClickException(str(error)) from None
                click.echo(f"Wrote the lesson of the first step to {self.page}")
            if self.check:
                report = check(loss, self.calls)
                click.echo(report)
                if not report:
                    raise SystemExit(1)
            if self.diagnose:
                self._diagnose(wrap(loss.array, loss.node))
                args, how = (True, *args[1:]), {k: x for k, x in how.items() if k != "retain_graph"}
        self.calls.clear()
        return backward(loss, gradient, *args, **how)

    def _diagnose(self, loss: Tensor) -> None:
        """This waits for the optimizer's step, since the gradients may be clipped before it."""
        sources = reachable([loss.source])
        models = [c for c in self.calls if not sources.isdisjoint(c.module.parameters())]
        model, x = models[0].module if len(models) == 1 else None, None
        match models:  # Of several arguments, which are rows of data is anyone's guess.
            case [Call(_, ((Tensor() as only,), named), _)] if not named:
                x = only
        optimizers = [o for o in self.made if isinstance(o, Optimizer)]
        optimizer: Any = next((o for o in optimizers if not sources.isdisjoint(o.state)), None)
        schedules = [s for s in self.made if s not in optimizers and s.optimizer is optimizer]

        def report() -> None:
            options = {"loss": loss, "optimizer": optimizer, "max_grad_norm": self.max_norm}
            click.echo(xg.diagnose(model, x, schedule=next(iter(schedules), None), **options))

        def step(*args: Any, **kwargs: Any) -> Any:
            del optimizer.step
            report()
            return optimizer.step(*args, **kwargs)

        if optimizer is None or optimizer.needs_closure:
            report()
        else:
            optimizer.step = step


def check(loss: Tensor, calls: Sequence[Call]) -> Any:
    """`gradcheck` of a loss that has been computed already."""
    graph = set(history([loss.source]))
    made_by = {node: call for call in calls for node in call.outputs if node in graph}
    # An input that a module hands back as it is was not made by it.
    made_by = {n: call for n, call in made_by.items() if call.module in n.modules}
    modules = list(dict.fromkeys(call.module for call in made_by.values()))
    state = State(*modules)

    def first_step(**parameters: Tensor) -> Tensor:
        try:
            return _recompute(loss.source, made_by)
        finally:
            state.restore()

    with xg.core.Journal() as journal:
        again = first_step()
    journal.undo()
    if not graph.isdisjoint(history([again.source])):
        made_by.clear()  # A module keeps a piece of the graph, so calling it again is no repeat.
    return xg.gradcheck(first_step, _named_leaves(loss, modules), raise_exception=False)


def _recompute(loss: Node, made_by: dict[Node, Call]) -> Tensor:
    """The loss from the parameters' present values, in float64.

    Modules run their Python again, so that a gradient which is lost inside one is noticed. What
    the script did between them is read off the graph.
    """
    values: dict[Any, Tensor] = {}

    def now(source: Any, array: Any) -> Any:
        if source is not None:
            return values.get(source, source)
        if is_number(array):
            return array
        return wrap(array.astype(np.float64) if array.dtype.kind == "f" else array)

    def earlier(node: Node) -> list[Any]:
        if node in made_by:
            return [x.source for x in find_nested(Tensor, made_by[node].arguments)]
        return node.sources

    for node in history([loss], earlier):
        if node not in made_by:
            with using(numpy_only=True):
                inputs = map(now, node.sources, node.inputs, strict=True)
                values[node] = node.op(*inputs, **node.settings)
            values[node].node._caller = node._caller
        elif node not in values:
            module, arguments, outputs = made_by[node]
            args, kwargs = map_nested(Tensor, lambda x: now(x.source, x.array), arguments)
            results = zip(outputs, find_nested(Tensor, module(*args, **kwargs)), strict=True)
            values |= {source: y for source, y in results if source in made_by}
    return values[loss]


def _named_leaves(loss: Tensor, modules: Sequence[Module]) -> dict[str, Tensor]:
    """The modules' parameters, and any other leaf of the graph, by the script's names for them."""
    known = {id(x): name for name, x in user_variables().items()}
    trained = [module for module in modules if list(module.parameters())]
    names: dict[Tensor, str] = {}
    for i, module in enumerate(trained, 1):
        owner = known.get(id(module), f"{type(module).__name__}{i}")
        names |= {p: f"{owner}.{name}" for name, p in module.named_parameters() if p not in names}
    for node in history([loss.source]):
        for x in node.sources:
            if isinstance(x, Tensor) and x not in names:
                names[x] = known.get(id(x), f"leaf {len(names)}")
    return {name: x for x, name in names.items()}
