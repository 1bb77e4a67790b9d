"""Samples before and after resampling."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
lazy from matplotlib import pyplot
lazy from sklearn.base import clone

from .canvas import MARKERS, finish, legend_entry, move_legend
from .labels import labels
lazy from ...estimator import plain


def resampling(
    sampler: Any,
    X: Any,
    y: Any,
    axes: Sequence[Axes] | None = None,
    *,
    features: tuple[str, str] | None = None,
    lang: str = "en",
) -> tuple[Axes, Axes]:
    """Samples with two features, before and after a copy of the sampler has resampled them.

    The legends count each class. Rows that are new, repeated or removed are marked as such.

    >>> X, y = xg.data.watermelon("4.0")
    >>> before, after = xg.plots.resampling(xg.sampling.SMOTE(), X, y)
    >>> [text.get_text() for text in after.get_legend().get_texts()]
    ['0 (17)', '0: new (4)', '1 (17)']
    """
    say, X, y = labels(lang), plain(X), plain(y)
    if np.shape(X)[1:] != (2,) or np.shape(y) != np.shape(X)[:1]:
        raise ValueError(
            f"a plane needs X with two columns and a label for each row, but X has shape "
            f"{np.shape(X)} and y {np.shape(y)}. Choose two features, such as X[:, :2]."
        )
    xlabel, ylabel = features or map(str, getattr(X, "columns", ["x1", "x2"]))
    X_after, y_after = map(np.asarray, clone(sampler).fit_resample(X, y))
    X, y = np.asarray(X), np.asarray(y)
    if axes is None:
        shared: dict[str, Any] = {"sharex": True, "sharey": True, "layout": "constrained"}
        axes = pyplot.subplots(1, 2, figsize=(10, 5.5), **shared)[1]
    before, after = axes

    for i, label in enumerate(np.unique(y)):
        old, now = X[y == label].astype(float), X_after[y_after == label].astype(float)
        style: dict[str, Any] = {"marker": MARKERS[i % len(MARKERS)], "linewidths": 0.6}
        depth = 2 - len(old) / len(X)  # The rarer class is drawn on top.
        solid: Any = style | {"color": f"C{i}", "edgecolors": "w", "zorder": depth + 2}
        hollow: Any = style | {"facecolors": "none", "edgecolors": f"C{i}", "zorder": depth}
        name = legend_entry(label)
        kept, changes = _changes(old, now)
        before.scatter(*old.T, label=f"{name} ({len(old)})", **solid)
        after.scatter(*kept.T, label=f"{name} ({len(now)})", **solid)
        for change, (points, count) in changes.items():
            if count:
                look: Any = _LOOKS[change]
                after.scatter(*points.T, label=f"{name}: {say(change)} ({count})", **hollow | look)

    titles = say("before"), say("after", sampler=type(sampler).__name__)
    for ax, title in zip((before, after), titles, strict=True):
        move_legend(finish(ax, xlabel, ylabel, title), "upper center", (0.5, -0.14))
    return before, after


_LOOKS = {"new": {"s": 18}, "repeated": {"s": 130}, "removed": {"alpha": 0.5}}


def _changes(old: Any, now: Any) -> tuple[Any, dict[str, tuple[Any, int]]]:
    """The points that stayed, and for each kind of change its points and its number of rows."""
    points, which = np.unique(np.concatenate([old, now]), axis=0, return_inverse=True)
    had, has = (np.bincount(part, minlength=len(points)) for part in np.split(which, [len(old)]))
    kinds = {"new": had == 0, "repeated": (has > had) & (had > 0), "removed": has < had}
    changes = {name: (points[at], np.abs(has - had)[at].sum()) for name, at in kinds.items()}
    return points[(had > 0) & (has > 0)], changes
