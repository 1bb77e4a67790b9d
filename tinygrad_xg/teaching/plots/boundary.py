"""The regions of a plane that a classifier gives to each class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from ...core import Tensor, enable_grad, no_grad
from ...nn import Module
from .canvas import MARKERS, axes_or_new, finish, legend_entry


def _gives_raw_scores(model: Module, point: Any) -> bool:
    """Whether the last op is one whose result lies between 0 and 1 only by chance."""
    with enable_grad():
        node = model(Tensor(point, requires_grad=True)).node
    while node and node.op.name in ("reshape", "index", "astype"):
        node = node.sources[0]
    return bool(node) and node.op.name in ("linear", "matmul", "add", "subtract", "sum", "tanh")


def _like_probabilities(scores: Any) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _scores(model: Any, points: Any) -> tuple[Any, float]:
    """The model's outputs, and the level that divides two classes if it has only one."""
    if not isinstance(model, Module):
        with no_grad():
            scores = np.asarray(model(points))
        return scores, 0.5 if _like_probabilities(scores) else 0
    modes = [(module, module.training) for module in model.modules()]
    try:
        model.eval()
        with no_grad():
            scores = np.concatenate([model(part).numpy() for part in np.array_split(points, 16)])
        raw = not _like_probabilities(scores) or _gives_raw_scores(model, points[:1])
        return scores, 0 if raw else 0.5
    finally:
        for module, training in modes:
            module.training = training


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    features: tuple[str, str] = ("x1", "x2"),
    threshold: float | None = None,
    resolution: int = 300,
) -> Axes:
    """The class that a model gives each point of a plane, under the samples `X` with labels `y`.

    The model is an estimator with `predict`, a Module, or a function of an array of points. Of
    several outputs the largest wins. A single output is cut at `threshold`: by default at 0.5 if
    the model gives probabilities, and otherwise at 0.

    >>> X, y = xg.data.watermelon("3.0a")
    >>> ax = xg.plots.decision_boundary(lambda p: p[:, 1] - 0.2, X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1']
    """
    X, y = np.asarray(X, float), np.asarray(y)
    if X.ndim != 2 or X.shape[1] != 2 or len(X) != len(y) or not len(X):
        raise ValueError(
            f"a plane needs X with two columns and a label for each row, but X has shape {X.shape} "
            f"and y {y.shape}. Train on two features, such as X[:, :2]."
        )
    y = y.argmax(axis=1) if y.size > len(y) else y.ravel()  # One-hot labels are welcome.
    margin = np.where(np.ptp(X, axis=0) > 0, 0.1 * np.ptp(X, axis=0), 1)
    xs, ys = np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, resolution).T
    points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)

    if hasattr(model, "predict"):
        predicted = np.asarray(model.predict(points)).ravel()
    else:
        scores, level = _scores(model, points)
        scores, seen = scores.reshape(len(points), -1), np.unique(y)
        count = scores.shape[1]
        chosen = scores.argmax(axis=1)
        if count == 1:
            count, chosen = 2, (scores[:, 0] > (level if threshold is None else threshold)) * 1
        predicted = seen[chosen] if len(seen) == count else chosen
    classes = np.unique(np.concatenate([y, predicted]))
    regions = np.searchsorted(classes, predicted).reshape(resolution, resolution)

    ax, colours = axes_or_new(ax), [f"C{i}" for i in range(len(classes))]
    shades = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(classes) - 0.5}
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    ax.imshow(regions, origin="lower", extent=extent, aspect="auto", alpha=0.2, **shades)  # type: ignore[arg-type]
    for i, name in enumerate(classes):
        if 0 < (regions == i).sum() < regions.size:
            ax.contour(xs, ys, regions == i, [0.5], colors="0.3", linewidths=0.8)
        if (y == name).any():
            marker, (x1, x2) = MARKERS[i % len(MARKERS)], X[y == name].T
            label = legend_entry(name)
            ax.scatter(x1, x2, c=colours[i], marker=marker, edgecolors="w", label=label)
    return finish(ax, *features)
