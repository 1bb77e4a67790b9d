"""The gradient that each sample would give by itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import Generator, Journal, Tensor, current_generator, eager, using, wrap
from ..nn import Module
from ..ops import Array
from ..ops.operands import as_array
from ..tape.purity import PurityCheck
from .point import pull_back, trainable
from .repeating import Pass, batch_size, in_batches, one_by_one, op_by_op, refuse_huge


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

    def one_row(x: Array, target: Array) -> list[Tensor]:
        return pull_back([loss_of(x, target)], parameters, [None], False)

    with op_by_op():
        # One run of the Python is as good as a run for each row if it is pure, and changes nothing.
        trial, sizes = Generator(0), _Sizes()  # This run must use up none of the real draws.
        first = np.asarray(X[0]), np.asarray(y[0])
        with (
            eager(),
            using(generator=trial, observer=sizes),
            Journal() as journal,
            PurityCheck(loss_of) as check,
        ):
            loss = loss_of(*first)
        draws, changed = trial.draws.item(), journal.arrays.keys() - {trial.draws, *buffers}
        journal.undo()
        if not loss.requires_grad:
            raise RuntimeError("the loss has no gradient: check for no_grad or detach() on the way")
        columns = None
        if check.doubt is None and not changed:
            height = batch_size(sizes, parameters)
            columns = _side_by_side(one_row, height, draws, X, y)
        return dict(zip(named, columns or one_by_one(one_row, X, y), strict=True))


class _Sizes(list[int]):
    """An observer that notes the size of each op's result, whether or not it has a gradient."""

    def forward(self, node: Any) -> None:
        self.append(node.out.size)

    def backward(self, step: Any) -> None:
        pass


def _side_by_side(one_row: Pass, height: int, draws: int, X: Array, y: Array) -> Any:
    """Batches of rows, each with the random numbers that it would get in its turn."""
    random, own = current_generator(), Generator(0)  # Other threads must not find a batch in it.
    own.load_state_dict(random.state_dict())

    def drawing_in_turn(x: Array, target: Array, first_draw: Array) -> Sequence[Tensor]:
        own.draws.array = first_draw
        with using(generator=own):
            return one_row(x, target)

    first_draws = own.draws.array + draws * np.arange(len(X), dtype=np.uint64)[:, None]
    columns = in_batches(drawing_in_turn, height, X, y, first_draws)
    if columns is not None and draws:
        random.draws.array = random.draws.array + draws * len(X)
    return columns
