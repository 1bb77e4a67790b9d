"""Plots of training: the loss, the sizes of the gradients, and an optimizer's path."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from ...core import Tensor, enable_grad, no_grad
from ...nn import Module
from ...optim import Optimizer
from .canvas import axes_or_new, finish, legend_entry
from .labels import labels


def learning_curves(
    history: Any, ax: Axes | None = None, *, label: str = "", log: bool = False, lang: str = "en"
) -> Axes:
    """The loss by epoch, from what `xg.fit` returned or from a list, with any validation loss.

    To compare runs, draw each on the same axes with a `label`.

    >>> xg.plots.learning_curves([0.9, 0.5, 0.4]).get_xlabel()
    'Epoch'
    """
    say = labels(lang)
    loss = [float(x) for x in getattr(history, "loss", history)]
    validation = np.asarray(getattr(history, "val_loss", None) or [], float)
    ax, label = axes_or_new(ax), label and legend_entry(label)
    names = [
        f"{label} ({say(part)})" if label else say(part) for part in ("training", "validation")
    ]
    name = names[0] if len(validation) else label or None
    (curve,) = ax.plot(range(1, len(loss) + 1), loss, "-" if len(loss) > 1 else "o", label=name)
    if np.isfinite(validation).any():
        colour, best = curve.get_color() if label else None, int(np.nanargmin(validation))
        (curve,) = ax.plot(
            range(1, len(validation) + 1), validation, "--", c=colour, label=names[1]
        )
        name = None if label else say("best")
        ax.plot(best + 1, validation[best], "o", color=curve.get_color(), label=name)
    ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if log:
        ax.set_yscale("log")
    return finish(ax, say("epoch"), say("loss axis"))


def gradient_sizes(
    model: Module, ax: Axes | None = None, *, label: str | None = None, lang: str = "en"
) -> Axes:
    """The size of each layer's gradient after `backward`, on a log scale.

    A line that falls towards the input shows a vanishing gradient. A layer's size is the root mean
    square over its weight matrices, or over all its parameters if it has no matrix.

    >>> model = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid(), nn.Linear(2, 1))
    >>> model([1.0, 2.0]).sum().backward()
    >>> [text.get_text() for text in xg.plots.gradient_sizes(model).get_xticklabels()]
    ['0', '2']
    """
    say = labels(lang)
    layers: dict[str, list[Any]] = {}
    for name, p in model.named_parameters():
        if p.grad is not None:
            layers.setdefault(name.rpartition(".")[0] or name, []).append(p.grad.numpy())
    if not layers:
        raise ValueError("no parameter has a gradient yet. Call loss.backward() first.")
    sizes = []
    for grads in layers.values():
        weights = [grad for grad in grads if grad.ndim > 1] or grads
        entries = np.concatenate([grad.ravel() for grad in weights], dtype=float)
        sizes.append(np.sqrt(np.mean(entries**2)))
    ax = axes_or_new(ax)
    ax.plot(sizes, "o-", label=label and legend_entry(label))
    if any(size > 0 for size in sizes):
        ax.set_yscale("log")
    every = -(-len(layers) // 20)
    names = list(layers)[::every]
    slant = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 50 else {}
    ax.set_xticks(range(0, len(layers), every), names, **slant)  # type: ignore[arg-type]
    ax.grid(alpha=0.3)
    return finish(ax, say("layer"), say("gradient size"))


MakeOptimizer = Callable[[list[Tensor]], Optimizer]


def _descend(loss: Callable[[Tensor], Tensor], start: Any, make: MakeOptimizer, steps: int) -> Any:
    w = Tensor(start, float, requires_grad=True)
    optimizer, path = make([w]), [w.numpy()]
    for _ in range(steps):
        optimizer.zero_grad()
        with enable_grad():
            loss(w).backward()
        optimizer.step()
        if not np.abs(w.numpy()).max() < 1e30:  # It has diverged.
            break
        path.append(w.numpy())
    return np.array(path)


def optimizer_path(
    loss: Callable[[Tensor], Tensor],
    start: Any,
    optimizers: MakeOptimizer | Mapping[str, MakeOptimizer],
    ax: Axes | None = None,
    *,
    steps: int = 50,
    limits: Any = None,
    lang: str = "en",
) -> Axes:
    """Run optimizers from `start` on a loss of two weights, and draw their paths on its contours.

    `loss` takes a tensor of two entries. Each optimizer is given as a function of the parameter
    list, alone or in a dict by name. `limits` is `((left, right), (bottom, top))`.

    >>> ax = xg.plots.optimizer_path(
    ...     lambda w: w[0] ** 2 + 10 * w[1] ** 2, [2.0, 1.0], lambda p: optim.SGD(p, lr=0.05)
    ... )
    >>> ax.lines[0].get_xydata()[1]
    array([1.8, 0. ])
    """
    say = labels(lang)
    if np.shape(start) != (2,):
        raise ValueError(f"a surface has two weights, but start has shape {np.shape(start)}")
    named = optimizers if isinstance(optimizers, Mapping) else {"": optimizers}
    if not all(map(callable, named.values())):
        raise TypeError("give each optimizer as a function, such as lambda p: optim.SGD(p, lr=0.1)")
    with np.errstate(all="ignore"):
        paths = {name: _descend(loss, start, make, steps) for name, make in named.items()}
        if limits is None:  # A path that ends uphill has diverged, and may leave the picture.
            first = np.asarray([start], float)
            level = loss(Tensor(first[0])).item()
            downhill = [path for path in paths.values() if loss(Tensor(path[-1])).item() <= level]
            points = np.concatenate([first, *(downhill or [path[:3] for path in paths.values()])])
            margin = 0.2 * np.ptp(points, axis=0).max() or 1
            limits = np.stack([points.min(axis=0) - margin, points.max(axis=0) + margin], axis=1)
        xs, ys = (np.linspace(low, high, 70) for low, high in limits)
        with no_grad():
            surface = np.array([[loss(Tensor([x, y])).item() for x in xs] for y in ys])

    ax, finite = axes_or_new(ax), surface[np.isfinite(surface)]
    # Levels at quantiles follow a narrow valley, which even ones would step over.
    levels: Any = np.unique(np.quantile(finite, np.linspace(0, 1, 16) ** 2)) if finite.size else []
    if len(levels) > 1:
        greys = [str(shade) for shade in np.linspace(1, 0.78, len(levels) - 1)]
        ax.contourf(xs, ys, surface, levels, colors=greys)
        ax.contour(xs, ys, surface, levels[1:], colors="0.6", linewidths=0.5, linestyles="-")
    for name, path in paths.items():
        ax.plot(*path.T, ".-", markersize=5, linewidth=1.2, label=legend_entry(name) or None)
    ax.plot(*np.asarray(start, float), "k*", markersize=11, label=say("start"))
    ax.set(xlim=limits[0], ylim=limits[1])
    return finish(ax, "w[0]", "w[1]")
