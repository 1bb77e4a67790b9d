"""Sharing work out, on whichever back end joblib has been told to use."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

lazy import joblib
lazy from joblib import wrap_non_picklable_objects
lazy from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def share_out[Result](
    task: Callable[..., Result],
    items: Iterable[Any],
    *shared: Any,
    n_jobs: int | None,
    library: Any = None,
) -> Iterator[Result]:
    """`task(item, *shared)` for each item, in order. `library` has joblib's two names, or is it.

    >>> list(share_out(pow, [1, 2, 3], 2, n_jobs=None))
    [1, 4, 9]
    """
    library = library or joblib
    try:  # One result at a time, so that the caller need keep only the best.
        parallel = library.Parallel(n_jobs, return_as="generator")
    except ValueError:  # The multiprocessing back end cannot do that, nor pickle a lambda.
        calls = (_portable(functools.partial(task, item, *shared)) for item in items)
        return (get() for get in library.Parallel(n_jobs)(map(library.delayed(_run), calls)))
    return parallel(library.delayed(task)(item, *shared) for item in items)


def _portable(function: Callable[[], Any]) -> Any:
    return wrap_non_picklable_objects(function, keep_wrapper=False)


def _run(call: Callable[[], Any]) -> Any:
    result = call()
    return _portable(lambda: result)


def one_blas_thread() -> Any:
    """BLAS rounds differently on one thread and on two. Compiled kernels never do."""
    return _blas().limit(limits=1)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
