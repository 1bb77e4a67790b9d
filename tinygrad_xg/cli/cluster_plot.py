"""The picture that `cluster` draws."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..data import Encoder
from ..ops import Array
from ..teaching.plots.canvas import MARKERS, finish, move_legend, save_figure


def draw(path: Path, encoder: Encoder, X: Array, labels: Array, centres: Array) -> list[str]:
    """Save a plot of the clusters, which count from 1. The result holds any note for the user."""
    k, both = len(centres), np.concatenate([X, centres])
    if encoder.categorical or X.shape[1] > 2:
        names, plane = _principal(X, both)
    else:  # Two numbers are shown in their own units, and a single one against its cluster.
        columns = encoder.inverse(both)
        names = [f"column {name}" if name.isdigit() else name for name in columns]
        names, own = [*names, "cluster"][:2], np.r_[labels, 1 : k + 1]
        plane = np.column_stack([*columns.values(), own][:2])

    figure = Figure(layout="constrained")
    ax, size = figure.subplots(), 36 if len(X) < 500 else 6
    for i in range(k):
        name = f"cluster {i + 1}" if k <= 10 else None
        marker = MARKERS[(i + i // 10) % len(MARKERS)]
        x, y = plane[:-k][labels == i + 1].T
        ax.scatter(x, y, s=size, c=f"C{i}", marker=marker, lw=0, label=name)
    ax.scatter(plane[-k:, 0], plane[-k:, 1], s=110, c="k", marker="+", label="centres")
    if len(encoder.names) == 1 and not encoder.categorical:
        ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    finish(ax, *names)
    move_legend(ax, "upper left", (1, 1))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        save_figure(figure, path, dpi=150)
    boxes = any("missing from" in str(warning.message) for warning in caught)
    return ["The plot lacks a font for some letters. Install Noto Sans CJK, say."] * boxes


def _principal(X: Array, points: Array) -> tuple[list[str], Array]:
    """The points along the two directions in which `X` varies most, and those axes' names."""
    _, spreads, directions = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    shares = np.r_[spreads**2, 0][:2] / np.sum(spreads**2)
    plane = np.c_[(points - X.mean(axis=0)) @ directions[:2].T, np.zeros(len(points))][:, :2]
    return [
        f"principal component {i} ({s:.0%} of the variance)" for i, s in enumerate(shares, 1)
    ], plane
