"""What all plots share: their axes, markers, fonts and legends."""

import io
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from matplotlib import pyplot

from ...atomic import write_file

CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei",
    "SimHei", "WenQuanYi Zen Hei", "Arial Unicode MS",
)  # fmt: skip
MARKERS = "os^DvPX*<>"
_NO_WIDTH = "\N{ZERO WIDTH SPACE}"


def axes_or_new(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def legend_entry(name: object) -> str:
    """A user's name as a `label`. matplotlib would leave out one that starts with an underscore."""
    return _NO_WIDTH * str(name).startswith("_") + str(name)


def finish(ax: Axes, xlabel: str, ylabel: str, title: str = "") -> Axes:
    """Label the axes, add a legend, and see that names show as typed, in any script."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    texts = [ax.xaxis.label, ax.yaxis.label, *ax.get_xticklabels()]
    if title:
        texts.append(ax.set_title(title))
    if ax.get_legend_handles_labels()[0]:
        for entry in ax.legend().get_texts():
            entry.set_text(entry.get_text().removeprefix(_NO_WIDTH))
            texts.append(entry)
    installed = font_manager.get_font_names()
    chinese = [font for font in CHINESE_FONTS if font in installed][:1]
    for text in texts:
        if not text.get_text().startswith(r"$\mathdefault"):  # matplotlib's own numbers
            text.set(fontfamily=[*rcParams["font.family"], *chinese], parse_math=False)
    return ax


def move_legend(ax: Any, corner: str, to: tuple[float, float]) -> None:
    """For a plot that fills its axes, where a legend inside would hide some of the data."""
    ax.get_legend().set_loc(corner)
    ax.get_legend().set_bbox_to_anchor(to)


def save_figure(figure: Figure, path: Path, dpi: int) -> None:
    """`savefig`, but an earlier file stays whole if this one cannot be written."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:], dpi=dpi)
    write_file(path, picture.getvalue())
