"""k-means, round by round, as in the book's Fig 9.3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects, rcParams
from matplotlib.axes import Axes
lazy from matplotlib import pyplot
lazy from scipy.spatial import ConvexHull, QhullError
lazy from sklearn.base import clone

from ...ops import Array
from .canvas import MARKERS, finish
from .labels import labels
lazy from ...cluster import KMeans
lazy from ...estimator import as_table

#: Without a choice of rounds, at most this many are drawn.
_PANELS = 6


def kmeans_rounds(
    model: Any,
    X: Any,
    axes: Sequence[Axes] | None = None,
    *,
    rounds: Sequence[int] | None = None,
    features: tuple[str, str] | None = None,
    lang: str = "en",
) -> list[Axes]:
    """Fit a copy of a `KMeans` to samples with two features, and draw a panel for each round.

    A panel outlines the clusters that the round formed, and marks each new mean with a cross and
    its way from the start with a line. `rounds` counts from 1. By default they are the first few
    and the last that moved a mean.

    >>> X, _ = xg.data.watermelon("4.0")
    >>> panels = xg.plots.kmeans_rounds(xg.cluster.KMeans(3, init=X[[5, 11, 23]]), X)
    >>> panels[-1].get_title()
    'After round 4: E = 0.4126'
    """
    say, points = labels(lang), as_table(X)
    if not isinstance(model, KMeans):
        raise TypeError(f"this draws an xg.cluster.KMeans, not a {type(model).__module__} model")
    if points.shape[1] != 2:
        raise ValueError(f"a plot needs 2 features, but X has {points.shape[1]}. Choose two.")
    copy = clone(model).set_params(keep_rounds=True)
    if hasattr(model, "initial_centers_"):  # Show the run that it made, even if it had no seed.
        copy.set_params(init=model.initial_centers_)
    history = copy.fit(points).rounds_
    paths = np.array([copy.initial_centers_, *(each.centers for each in history)])

    if rounds is None:
        last = max(len(history) - np.array_equal(paths[-1], paths[-2]), 1)
        rounds = [*range(1, min(last, _PANELS)), last]
    if not len(rounds) or not all(number in range(1, len(history) + 1) for number in rounds):
        raise ValueError(
            f"this fit has the rounds 1 to {len(history)}, so {rounds} cannot be drawn"
        )
    panels = _grid(len(rounds)) if axes is None else list(np.ravel(np.array(axes, object)))
    if len(panels) < len(rounds):
        raise ValueError(f"{len(rounds)} rounds need as many axes, but there are {len(panels)}")

    xlabel, ylabel = features or [str(name) for name in getattr(X, "columns", ("x1", "x2"))]
    for ax, number in zip(panels, rounds, strict=False):
        _draw(ax, points, history[number - 1].labels, paths[: number + 1])
        finish(ax, xlabel, ylabel, say("round", number=number, error=history[number - 1].inertia))
    return panels[: len(rounds)]


def _grid(count: int) -> list[Axes]:
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = pyplot.figure(figsize=(4 * columns, 3.2 * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def _draw(ax: Axes, points: Array, clusters: Array, paths: Array) -> None:
    colours = rcParams["axes.prop_cycle"].by_key()["color"]
    if (k := paths.shape[1]) > len(colours):
        colours = colormaps["turbo"](np.linspace(0, 1, k))
    size, halo = (
        np.clip(4000 / len(points), 2, 22),
        patheffects.withStroke(linewidth=4, foreground="w"),
    )
    for i in range(k):
        members, colour = points[clusters == i], colours[i]
        marker = MARKERS[i % len(MARKERS)]
        ax.scatter(members[:, 0], members[:, 1], size, color=colour, marker=marker, linewidths=0)
        outline = _outline(members).T
        ax.fill(*outline, facecolor=(colour, 0.08), edgecolor=colour, linestyle="--", linewidth=1)
        ax.plot(*paths[:, i].T, ".-", color="0.3", linewidth=0.8, markersize=3)
    ax.plot(*paths[-1].T, "k+", markersize=11, markeredgewidth=2, path_effects=[halo])


def _outline(points: Array) -> Array:
    """The corners of the convex hull, or the points themselves if they lie on one line."""
    try:
        return points[ConvexHull(points).vertices] if len(points) > 2 else points
    except QhullError:
        return points
