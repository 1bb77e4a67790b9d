"""Several random starts (section 5.4): each may end in a local minimum, and the best is kept."""

import copy
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import Generator, current_generator, no_grad, using
from ..nn import Module
from ..optim import Optimizer
from .feeds import ArrayFeed, IterableFeed
from .fit import fit
from .history import DivergedError, History
from .inputs import Casts
from .metrics import evaluate
from .predict import Predictor
from .settings import as_list, require_count
from .workers import one_blas_thread, share_out


@dataclass
class Restarts:
    """The best start of `fit_restarts`, and how all of them did.

    >>> best = xg.fit_restarts(lambda: nn.Linear(1, 1), [[1.0]], [[2.0]], loss=nn.MSELoss(),
    ...                        optimizer=optim.SGD, starts=3)
    >>> len(best.scores), best.scores[best.start] == min(best.scores)
    (3, True)
    """

    model: Module = field(repr=False)
    optimizer: Optimizer = field(repr=False)
    history: History
    #: Which start this was, counting from 0.
    start: int = 0
    #: Each start's loss at its end. One that diverged has inf.
    scores: list[float] = field(default_factory=list)


def fit_restarts(
    build: Callable[[], Module],
    X: Any,
    y: Any = None,
    *,
    optimizer: Callable[..., Optimizer],
    starts: int = 10,
    schedule: Callable[[Optimizer], Any] | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Restarts:
    """Train several new models with `fit`, and return the one with the lowest loss.

    build      returns a model with new random weights
    optimizer  makes an optimizer from parameters, and `schedule` a schedule from that optimizer
    seed       fixes every start, whatever `n_jobs` is. Without it they follow `xg.manual_seed`
    n_jobs     how many processes to use, as in joblib: -1 is one for each core
    options    go to `fit`. With `validation`, that loss decides; otherwise the training loss
               does, with any penalty

    >>> X, y = xg.data.xor()
    >>> best = xg.fit_restarts(
    ...     lambda: nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2)), X, y,
    ...     optimizer=lambda params: optim.Adam(params, lr=0.1),
    ...     loss=nn.CrossEntropyLoss(), epochs=100, starts=6)
    >>> xg.predict(best.model, X).argmax(axis=1)
    array([0, 1, 1, 0])
    """
    require_count("starts", starts)
    _check_reusable(build, optimizer, schedule, X, options)
    random = current_generator() if seed is None else Generator(seed)
    # One draw for each, so that more starts begin with the same ones.
    seeds = [random.bits((1,)).item() for _ in range(starts)]
    run = functools.partial(_one_start, build, optimizer, schedule)
    ends = share_out(run, seeds, X, y, options, n_jobs=n_jobs)

    scores: list[float] = []
    best = failure = None
    for start, (score, end) in enumerate(ends):  # Only the best model so far is kept.
        if isinstance(end, DivergedError):
            failure = end
        elif best is None or score < min(scores):
            best, end.start, end.scores = end, start, scores
        scores.append(score)
    if best is None:
        assert failure is not None
        failure.add_note(f"All {starts} starts diverged. This was the last.")
        raise failure
    return best


def _one_start(
    build: Any, make_optimizer: Any, make_schedule: Any, seed: int, X: Any, y: Any, options: Any
) -> tuple[float, Restarts | DivergedError]:
    # Neither the number of BLAS threads, which changes the rounding, nor what a callback remembers
    # of another start may depend on how the starts were shared out.
    options = options | {"callbacks": copy.deepcopy(options.get("callbacks", ()))}
    options.setdefault("diagnose", False)  # Some starts are expected to get stuck.
    with one_blas_thread(), using(generator=Generator(seed)):
        model = build()
        optimizer = make_optimizer(model.parameters())
        schedule = None if make_schedule is None else make_schedule(optimizer)
        try:
            history = fit(model, X, y, optimizer=optimizer, schedule=schedule, **options)
        except DivergedError as error:
            return math.inf, error
        if history.val_loss:
            score = history.val_loss[(history.best_epoch or history.epochs) - 1]
        else:
            score = _training_loss(model, X, y, options["loss"], as_list(options.get("penalty")))
    return math.inf if math.isnan(score) else score, Restarts(model, optimizer, history)


def _training_loss(model: Module, X: Any, y: Any, loss: Any, penalties: list[Any]) -> float:
    """The loss of the final weights. The history's is of the weights as they were on the way."""
    casts = Casts(model)
    feed: ArrayFeed | IterableFeed
    if y is None:
        feed = IterableFeed(X, casts, passes=1)
    else:
        arrays = casts.checked((X, y))
        feed = ArrayFeed(arrays, np.arange(len(arrays[0])), None, shuffle=False, lone_rows=True)
    with no_grad():
        return evaluate(Predictor(model), feed, loss, {})["loss"] + sum(
            float(p(model)) for p in penalties
        )


def _check_reusable(build: Any, optimizer: Any, schedule: Any, X: Any, options: Any) -> None:
    """Refuse what belongs to one model, or lasts for one run."""
    if isinstance(build, Module) or not callable(build):
        raise TypeError("each start needs a new model: pass a function, as lambda: nn.Linear(2, 1)")
    if not callable(optimizer):
        raise TypeError(
            "each start needs a new optimizer: pass a function, as lambda p: optim.SGD(p, lr=0.1)"
        )
    if schedule is not None and not callable(schedule):
        raise TypeError("each start needs a new schedule: pass a function of the optimizer")
    if isinstance(X, Iterator) or isinstance(options.get("validation"), Iterator):
        raise TypeError("an iterator would be used up by the first start: pass a list of batches")
    if any(
        getattr(penalty, "params", None) is not None for penalty in as_list(options.get("penalty"))
    ):
        raise TypeError(
            "this penalty's params belong to another model. Pass a function of the model, "
            "as lambda model: 1e-4 * model[0].weight.square().sum()"
        )

    def weights(seed: int) -> list[bytes]:
        with using(generator=Generator(seed)):
            return [p.array.tobytes() for p in build().parameters()]

    if weights(0) == weights(1):
        raise ValueError(
            "build() gives the same weights each time. Have it make a new model, and set no seed."
        )
