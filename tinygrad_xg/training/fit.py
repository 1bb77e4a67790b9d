"""`fit`: the training loop."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..core import Generator, current_generator, using
from ..nn import Module
from ..optim import Optimizer, lr_scheduler
from ..tape import join
from .feeds import ArrayFeed, IterableFeed, split
from .history import DivergedError, History
from .inputs import uncompiled
from .metrics import evaluate, is_summed, named_metrics
from .modes import in_training
from .predict import Predictor
from .settings import as_list, check_fit
from .stalling import FEWEST_STEPS, check_for_stall
from .step import make_step
from .trainer import Diverged, Trainer
from .watch import EarlyStopping, Plateau, Progress, epochs_until_due

Feed = ArrayFeed | IterableFeed
#: Whether validation is compiled must not depend on `epochs`, or a resumed run would differ.
_USUAL_EPOCHS = 20


def fit(
    model: Module,
    X: Any,
    y: Any = None,
    *,
    loss: Callable[..., Any],
    optimizer: Optimizer,
    epochs: int = 1,
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int | None = None,
    penalty: Any = None,
    validation: Any = None,
    patience: int | None = None,
    metrics: Any = None,
    schedule: Any = None,
    callbacks: Sequence[Callable[[History], Any]] = (),
    progress: bool | None = None,
    compile: bool | str = "auto",
    diagnose: bool = True,
) -> History:
    """Train a model, and return the record of the run.

    X, y        arrays (memory-mapped ones too), or without y an iterable of batches `(x, y)`.
                X is a tuple of arrays if the model takes several
    loss        called as `loss(model(x), y)`
    batch_size  1 is the book's standard BP, and None its accumulated BP
    seed        fixes the shuffles and dropout. Without it they follow `xg.manual_seed`
    penalty     `nn.L2Penalty`, `nn.L1Penalty`, any function of the model, or a list of these
    validation  `(X, y)`, an iterable of batches, or the fraction of the rows to hold out
    patience    stop after this many epochs without a lower validation loss, and keep the best
    metrics     "accuracy", "mae" or functions of `(outputs, targets)`, in a list or a dict
    schedule    a learning-rate schedule, stepped after each epoch
    callbacks   each is called with the history after each epoch, and returns True to stop
    progress    whether to show a bar. By default, on a terminal and in a notebook
    compile     "auto" compiles once there has been enough work; True at once; False never
    diagnose    whether to look for the cause, and warn of it, if the run has learned nothing

    >>> X, y = xg.data.xor()
    >>> model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2))
    >>> adam = optim.Adam(model.parameters(), lr=0.05)
    >>> history = xg.fit(model, X, y, loss=nn.CrossEntropyLoss(), optimizer=adam, epochs=100)
    >>> xg.predict(model, X).argmax(axis=1)
    array([0, 1, 1, 0])
    """
    model = uncompiled(model)
    predict = Predictor(model, compile=compile and "auto", repeats=_USUAL_EPOCHS)
    casts = predict.casts
    check_fit(model, loss, optimizer, epochs, batch_size, patience, validation, compile)
    metrics = named_metrics(metrics, loss)
    callbacks = [callbacks] if callable(callbacks) else list(callbacks)
    lone_rows = not any(getattr(part, "needs_several_rows", False) for part in model.modules())

    def from_arrays(arrays: tuple[Any, ...], rows: Any = None) -> ArrayFeed:
        rows = np.arange(len(arrays[0])) if rows is None else rows
        return ArrayFeed(arrays, rows, batch_size, shuffle, lone_rows)

    feed: Feed
    held_out: Feed | None = None
    if y is None:
        feed = IterableFeed(X, casts, passes=epochs + bool(metrics))
    else:
        feed = from_arrays(casts.checked((X, y)))
    if isinstance(validation, int | float | np.number):
        if not isinstance(feed, ArrayFeed):
            raise TypeError(
                "batches cannot be split by a fraction. Pass the validation data itself."
            )
        kept, held = split(feed.arrays[-1], float(validation), seed or 0)
        feed, held_out = from_arrays(feed.arrays, kept), from_arrays(feed.arrays, held)
    elif _is_pair(validation):
        held_out = from_arrays(casts.checked(validation, "the validation X", "the validation y"))
    elif validation is not None:
        held_out = IterableFeed(validation, casts, passes=epochs)

    history, is_new = History(), optimizer.fitted_steps.item() < FEWEST_STEPS
    step = make_step(casts, loss, optimizer, as_list(penalty))
    # Between epochs, all but our own schedules and callbacks may change what a step does.
    theirs = [x for x in (schedule, *callbacks) if x is not None and not _changes_only_tensors(x)]
    interrupted = bool(theirs) or IterableFeed in (type(feed), type(held_out))
    trainer = Trainer(step, model, optimizer, history, compile, interrupted)
    stopping = None if patience is None else EarlyStopping(model, history, patience)
    bar = Progress(progress, feed.steps_per_epoch and epochs * feed.steps_per_epoch)

    def should_stop(if_summed: float) -> bool:
        """All that is done between two epochs."""
        scores = evaluate(predict, feed, loss, metrics) if metrics else {}
        if held_out is not None:
            scores |= {f"val_{k}": v for k, v in evaluate(predict, held_out, loss, metrics).items()}
            history.val_loss.append(scores.pop("val_loss"))
        if metrics or held_out is not None:
            trainer.loop.recheck()
        scores.pop("loss", None)
        if predict.is_summed:  # It may not have said so, and the two losses must compare.
            history.loss[-1] = if_summed
        for name, score in scores.items():
            history.metrics.setdefault(name, []).append(score)
        if schedule is not None:
            schedule.step(*(history.val_loss or history.loss)[-1:] * schedule.needs_metric)
        out_of_patience = stopping is not None and stopping.has_run_out()
        answers = [callback(history) for callback in callbacks]
        return any(map(_says_stop, answers)) or out_of_patience

    watched = bool(metrics) or held_out is not None or schedule is not None
    with ExitStack() as stack:
        stack.callback(bar.close)
        generator = current_generator() if seed is None else Generator(seed)
        stack.enter_context(using(recording=True, generator=generator))
        if not model.training:  # Otherwise, parts that the user has put in eval mode stay so.
            stack.enter_context(in_training(model))
        while history.epochs < epochs:
            unseen = [*map(epochs_until_due, callbacks), *[1] * watched]
            count = min(feed.epochs_at_once, epochs - history.epochs, *unseen)
            try:
                if_summed = _train(trainer, feed, count, is_summed(loss), bar)
            except DivergedError:
                if stopping is not None:
                    stopping.restore()
                raise
            stop = should_stop(if_summed)
            bar.show(history)
            if stop:
                break
    if stopping is not None:
        stopping.restore()
    if diagnose and is_new and history.steps >= FEWEST_STEPS:
        check_for_stall(
            history, model, feed, loss, optimizer=optimizer, penalty=penalty, schedule=schedule
        )
    return history


def _train(trainer: Trainer, feed: Feed, count: int, summed: bool, bar: Progress) -> float:
    """Run `count` epochs, and add their losses to the history. Gives the last, as if `summed`."""
    history = trainer.history
    losses: list[Any] = []
    sizes: list[Any] = []

    def record(epochs_done: int, steps_done: int) -> float:
        rows = join(sizes)[: steps_done // epochs_done].astype(float)  # the same in each epoch
        errors = join(losses)[:steps_done].reshape(epochs_done, -1)
        totals = errors.sum(axis=1) if summed else np.einsum("es,s->e", errors, rows)
        history.loss += (totals / rows.sum()).tolist()
        return float(errors[-1].sum() / rows.sum())

    try:
        for steps in feed.steps(count):
            sizes.append(steps.sizes)
            for stretch in trainer.run(steps):
                losses.append(stretch)
                history.steps += len(stretch)
                bar.show(history)
    except Diverged as cause:
        done = sum(map(len, losses))
        whole, step = divmod(done, feed.steps_per_epoch or done + 1)
        if whole:
            record(whole, done - step)
        error = DivergedError(
            f"training diverged in epoch {history.epochs + 1}, at step {step + 1}. The model keeps "
            f"the weights from before that step. Try a lower learning rate, or scale the data."
            f"\n{cause}"
        )
        error.epoch, error.history = history.epochs + 1, history
        raise error from None
    return record(count, sum(map(len, losses)))


def _changes_only_tensors(watcher: Any) -> bool:
    is_schedule = type(watcher).__module__ == lr_scheduler.__name__
    is_schedule &= type(watcher) is not lr_scheduler.LambdaLR  # It calls the user's code.
    return is_schedule or type(watcher) is Plateau


def _says_stop(answer: Any) -> bool:
    return isinstance(answer, bool | np.bool_) and bool(answer)


def _is_pair(data: Any) -> bool:
    """Whether this is `(X, y)`, as opposed to an iterable of such pairs."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        return False
    return not all(
        isinstance(x, tuple | list) and len(x) == 2 and getattr(x[0], "ndim", 0) for x in data
    )
