"""The expected error and its parts, as in the book's Fig 2.9."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from .canvas import axes_or_new, finish, move_legend
from .labels import labels


def bias_variance_curve(
    results: Mapping[Any, Any],
    ax: Axes | None = None,
    *,
    xlabel: str | None = None,
    log: bool = False,
    lang: str = "en",
) -> Axes:
    """The error and its parts against a setting, as in the book's Fig 2.9.

    `results` maps each value of the setting to what `evaluation.bias_variance` returned for it.

    >>> decompose = xg.evaluation.decompose
    >>> results = {1: decompose([[0.0], [1.0]], [2.0]), 2: decompose([[1.0], [3.0]], [2.0])}
    >>> xg.plots.bias_variance_curve(results, xlabel="Degree").lines[0].get_ydata()
    array([2.5, 1. ])
    """
    say = labels(lang)
    if not isinstance(results, Mapping) or not results:
        raise ValueError("results is a dict such as {depth: bias_variance(...) for depth in ...}")
    numeric = all(isinstance(value, Real) for value in results)
    values = sorted(results) if numeric else list(results)
    xs = np.array(values) if numeric else np.arange(len(values))
    noise_is_known = all(result.noise is not None for result in results.values())

    def curve(part: str) -> Any:
        return np.array([getattr(results[value], part) or 0 for value in values], float)

    ax, error = axes_or_new(ax), curve("error")
    ax.plot(xs, error, "o-", color="0.15", label=say("error"))
    if noise_is_known:
        ax.plot(xs, curve("bias2"), "s-", label=say("bias2"))
    else:
        ax.plot(xs, curve("bias2") + curve("noise"), "s-", label=say("bias2 and noise"))
    ax.plot(xs, curve("variance"), "^-", label=say("variance"))
    if noise_is_known:
        ax.plot(xs, curve("noise"), "--", color="0.5", label=say("noise"))
    ax.axvline(xs[error.argmin()], color="0.6", linestyle=":", label=say("lowest"), zorder=0)
    if not numeric:
        ax.set_xticks(xs, list(map(str, values)))
    elif xs.dtype.kind in "iu":
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True))
    if log:
        ax.set_yscale("log")
    else:
        ax.set_ylim(bottom=0)
    finish(ax, xlabel or say("complexity"), say("squared error"))
    move_legend(ax, "upper left", (1, 1))
    return ax
