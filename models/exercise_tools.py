"""What the exercises share: their command line, their figure, and reading a student's file."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tinygrad_xg as xg
from tinygrad_xg.teaching.plots.canvas import save_figure


def parser(script: str, doc: str | None, **counts: int) -> argparse.ArgumentParser:
    """A command line with --output, and an option for each count."""
    found = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    default = f"{Path(script).stem}.png"
    found.add_argument(
        "-o", "--output", type=_picture, default=default, help="default: %(default)s"
    )
    for name, value in counts.items():
        found.add_argument(f"--{name}", type=count, default=value, help="default: %(default)s")
    return found


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _picture(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
        raise argparse.ArgumentTypeError("name a .png, .svg or .pdf file in a folder that exists")
    return path


@contextmanager
def figure(path: Path, rows: int = 1, columns: int = 1, **options: Any) -> Iterator[Any]:
    """Axes to draw on, which are saved at the end of the block."""
    drawing = Figure((4.4 * columns, 3.6 * rows), layout="constrained")
    yield drawing.subplots(rows, columns, **options)
    save_figure(drawing, path, dpi=120)
    print(f"Wrote {path}")


def band(ax: Any, x: Any, runs: Any, label: str) -> None:
    """The median of some runs, within their quartiles."""
    low, middle, high = np.percentile(runs, [25, 50, 75], axis=0)
    (line,) = ax.plot(x, middle, label=label)
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.25, linewidth=0)


def add_own_file(found: argparse.ArgumentParser) -> None:
    found.add_argument("file", nargs="?", type=Path, help="your own table, in place of the book's")
    found.add_argument("--target", help="its column of classes")


def own_file(options: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    """The encoded features and the one-hot target of a student's table."""
    try:
        table = xg.data.read_table(options.file)
        if options.output.exists() and options.output.samefile(options.file):
            raise ValueError("the figure would replace the table. Choose another --output")
        print(table, end="\n\n")
        target = table.find(options.target) if options.target else []
        rows = table.frame[target].notna().all(axis=1).to_numpy()
        encoder = xg.data.Encoder.fit(table, [n for n in table.features if n not in target], rows)
        if not encoder.names:
            raise ValueError(f"{options.file} has no column left to learn from")
        classes = xg.data.Encoder.fit(table, target, rows, categorical=True)
        return encoder.transform(table, rows), classes.transform(table, rows)
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None
