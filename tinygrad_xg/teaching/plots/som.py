"""Two views of a self-organising map."""

import math
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from .canvas import axes_or_new, finish
from .labels import labels


def _draw_units(som: Any, ax: Axes, **style: Any) -> PolyCollection:
    """A square or a hexagon for each unit, with row 0 on top."""
    corners, start, radius = (
        (6, math.pi / 6, 3**-0.5) if som.topology == "hexagonal" else (4, math.pi / 4, 2**-0.5)
    )
    angles = start + 2 * math.pi * np.arange(corners) / corners
    outline = radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    cells = som.coordinates_[:, None, ::-1] + outline
    drawn = PolyCollection(list(cells), edgecolors="white", linewidths=0.8, **style)
    ax.add_collection(drawn)
    (left, top), (right, bottom) = cells.min(axis=(0, 1)), cells.max(axis=(0, 1))
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", frame_on=False)
    rows, columns = som.positions_[-1] + 1
    heights, every = som.coordinates_[::columns, 0], -(-rows // 12)
    ax.set_yticks(heights[::every], map(str, range(0, rows, every)))
    ax.xaxis.set_major_locator(ticker.FixedLocator(list(range(0, columns, -(-columns // 12)))))
    ax.tick_params(length=0)
    return drawn


def u_matrix(som: Any, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """How far each unit of a fitted `SOM` lies from its neighbours. Dark ridges divide clusters.

    >>> X, _ = xg.data.watermelon("4.0")
    >>> xg.plots.u_matrix(xg.networks.SOM((3, 4), n_steps=100).fit(X)).get_xlabel()
    'Column'
    """
    say, heights = labels(lang), som.u_matrix()
    ax = axes_or_new(ax)
    cells = _draw_units(som, ax, array=heights.ravel(), cmap="YlGnBu")
    bar = ax.figure.colorbar(cells, cax=ax.inset_axes((1.04, 0, 0.04, 1)))
    finish(bar.ax, "", say("distance"))
    return finish(ax, say("column"), say("row"))


def labelled_map(som: Any, X: Any, y: Any, ax: Axes | None = None, *, lang: str = "en") -> Axes:
    """Each unit of a fitted `SOM` in the colour of the commonest label among the rows that it wins.

    A unit is paler the more its rows disagree, and grey if it wins none. Up to 400 units also show
    the label as text, and those of a tie show each label.

    >>> X, y = xg.data.watermelon("4.0")
    >>> ax = xg.plots.labelled_map(xg.networks.SOM((3, 4), n_steps=100).fit(X), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1']
    """
    say, units, y = labels(lang), som.predict(X), np.asarray(y)
    if y.shape != units.shape:
        raise ValueError(f"X has {len(units)} rows, so y needs as many labels, not shape {y.shape}")
    classes, places = np.unique(y, return_inverse=True)
    counts = np.zeros((len(som.weights_), len(classes)), int)
    np.add.at(counts, (units, places), 1)
    most, totals = counts.max(axis=1), counts.sum(axis=1)

    palette = to_rgba_array([f"C{i}" for i in range(len(classes))], alpha=0.65)
    colours = palette[counts.argmax(axis=1)]
    colours[:, 3] *= (most / np.maximum(totals, 1)) ** 1.5
    colours[totals == 0] = (0.94, 0.94, 0.94, 1)
    ax = axes_or_new(ax)
    _draw_units(som, ax, facecolors=colours)
    font = finish(ax, say("column"), say("row")).xaxis.label.get_fontfamily()

    if len(counts) <= 400:
        names = {
            unit: [str(name) for name in classes[counts[unit] == most[unit]]]
            for unit in np.flatnonzero(totals)
        }
        longest = max(len(name.encode("gb18030")) for each in names.values() for name in each)
        cell = 0.75 * min(ax.bbox.size / (som.positions_[-1, ::-1] + 1.5)) * 72 / ax.figure.dpi
        for unit, each in names.items():
            size = min(12, cell / len(each), 1.7 * cell / max(longest, 1))
            style: Any = {"fontsize": size, "fontfamily": font, "parse_math": False}
            row, column = som.coordinates_[unit]
            ax.text(column, row, "\n".join(each), ha="center", va="center", **style)
    if len(classes) <= 10:  # After that the colours repeat.
        keys = [Patch(facecolor=colour) for colour in palette]
        legend = ax.legend(keys, map(str, classes), loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set(fontfamily=font, parse_math=False)
    return ax
