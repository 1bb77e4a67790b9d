"""Seeds, and work that repeats. A result depends on the seed alone, however the work is shared."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import parallel

from ..core import Generator, using
from ..training.workers import one_blas_thread, share_out

Result = TypeVar("Result")


def generator(random_state: Any) -> Generator:
    """The source of random numbers that a `random_state` stands for. No global state is touched.

    An integer gives the same numbers each time, and None new ones. A generator, ours or NumPy's,
    moves on with each use.

    >>> generator(3).uniform(()) == generator(3).uniform(())
    np.True_
    """
    if isinstance(random_state, Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return Generator(int.from_bytes(random_state.bytes(8)))
    if random_state is None or isinstance(random_state, int | np.integer):
        return Generator(random_state)  # type: ignore[arg-type]
    raise ValueError(f"random_state must be an integer, a generator or None, not {random_state!r}")


def seeds(random_state: Any, count: int) -> list[int]:
    """A seed for each of `count` tasks, small enough to be any estimator's `random_state`.

    >>> seeds(0, 5)[:2] == seeds(0, 2)
    True
    """
    return list((generator(random_state).bits((count,)) >> 33).tolist())


def seeded(random_state: Any) -> using:
    """Inside this `with` block, layers, `xg.rand` and `xg.fit` draw from `random_state`.

    >>> with seeded(1):
    ...     first = xg.rand(2).tolist()
    >>> with seeded(1):
    ...     first == xg.rand(2).tolist()
    True
    """
    return using(generator=generator(random_state))


def repeat[Result](
    task: Callable[..., Result],
    items: Iterable[Any],
    *shared: Any,
    n_jobs: int | None = None,
    blas: bool = True,
) -> Iterator[Result]:
    """`task(item, *shared)` for each item, in order, on the workers of joblib's current backend.

    A task that leaves no large product to BLAS may say so, which saves looking for the library.

    >>> list(repeat(pow, [1, 2, 3], 2))
    [1, 4, 9]
    """
    items, call = list(items), functools.partial(_on_one_thread, task) if blas else task
    if len(items) == 1:  # It runs here, whatever `n_jobs` is.
        return iter([task(items[0], *shared)])
    # scikit-learn's wrapper of joblib takes its settings, such as transform_output, along.
    return share_out(call, items, *shared, n_jobs=n_jobs, library=parallel)


def _on_one_thread[Result](task: Callable[..., Result], *arguments: Any) -> Result:
    with one_blas_thread():
        return task(*arguments)
