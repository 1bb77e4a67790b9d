"""The gradient that each sample would give by itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..compiler import CompileError, World
from ..core import Generator, Tensor, current_generator, using, wrap
from ..core.census import Census
from ..nn import Module
from ..ops import Array
from ..ops.operands import as_array
from .point import pull_back, trainable
from .repeating import Pass, in_stacks, one_by_one, refuse_huge, stack_height


def per_sample_grad(
    model: Module, loss_fn: Callable[..., Tensor], X: Any, y: Any
) -> dict[str, Tensor]:
    """For each parameter that is not frozen, its gradient for each row: shape `(len(X), *shape)`.

    Each row goes through the model as a batch of one. No `.grad` and no buffer changes.

    >>> grads = xg.per_sample_grad(nn.Linear(3, 2), nn.MSELoss(), np.ones((5, 3)), np.ones((5, 2)))
    >>> {name: g.shape for name, g in grads.items()}
    {'weight': (5, 2, 3), 'bias': (5, 2)}
    """
    named, buffers = trainable(model), list(model.buffers())
    parameters = list(named.values())
    dtype = np.result_type(*[p.dtype for p in parameters])
    X, y = (a.astype(dtype) if a.dtype.kind == "f" else a for a in map(as_array, (X, y)))
    if not (X.ndim and y.ndim and len(X) == len(y) > 0):
        raise ValueError(f"X and y need equally many rows, and at least one: {X.shape}, {y.shape}")
    size = sum(p.size for p in parameters)
    refuse_huge("these gradients", len(X), size, dtype.itemsize, "Pass fewer rows at a time.")

    def loss_of(x: Array, target: Array) -> Tensor:
        before = [buffer.array for buffer in buffers]
        try:
            with using(recording=True):
                return loss_fn(model(wrap(x[None])), wrap(target[None])).sum()
        finally:
            for buffer, array in zip(buffers, before, strict=True):
                buffer.array = array

    trial, census = Generator(0), Census()  # This run must use up none of the real draws.
    with using(generator=trial, observer=census):
        loss = loss_of(X[0], y[0])
    if not loss.requires_grad:
        raise RuntimeError("the loss has no gradient: check for no_grad or detach() on the way")

    def one_row(x: Array, target: Array) -> list[Tensor]:
        return pull_back([loss_of(x, target)], parameters, [None], False)

    height, draws = stack_height(census.sizes, parameters), trial.draws.item()
    columns = _side_by_side(one_row, height, draws, X, y) or one_by_one(one_row, X, y)
    return dict(zip(named, columns, strict=True))


def _side_by_side(
    one_row: Pass, height: int, draws: int, X: Array, y: Array
) -> list[Tensor] | None:
    """Stacks of rows, if one run of the Python is as good as a run for each.

    That is the compiler's question too: the code must be a closed world, and leave it as it was.
    """
    random, own = current_generator(), Generator(0)  # Other threads must not find a stack in it.
    own.load_state_dict(random.state_dict())
    try:
        world = World({"the loss": one_row, "the random source": own})
    except CompileError:
        return None
    before = {tensor: tensor.array for tensor in world.tensors.values() if tensor.is_leaf}
    start = own.draws.array

    def drawing_in_turn(x: Array, target: Array, first_draw: Array) -> Sequence[Tensor]:
        own.draws.array = first_draw
        with using(generator=own):
            return one_row(x, target)

    first_draws = start + draws * np.arange(len(X), dtype=np.uint64)[:, None]
    try:
        columns = None if world.barred else in_stacks(drawing_in_turn, height, X, y, first_draws)
    finally:
        own.draws.array = start
        changed = [tensor for tensor, array in before.items() if tensor.array is not array]
        for tensor in changed:
            tensor.array = before[tensor]
        if not (untouched := world.guards.hold()):
            world.guards.restore()
    if columns is None or changed or not untouched:
        return None
    if draws:
        random.draws.array = random.draws.array + draws * len(X)
    return columns
