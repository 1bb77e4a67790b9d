"""`tinygrad-xg cluster`: k-means on the rows of a table."""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning

import tinygrad_xg as xg

from ..ops import Array
from ..terminal import text_table
from . import options
from .outputs import by_row, check_outputs, write_csv
lazy from .cluster_plot import draw

#: The internal indices compare all pairs of rows, so a longer table is sampled, for its plot too.
_SAMPLE = 5000
_INDICES = {
    "squared_error": "squared error E (9.24)",
    "davies_bouldin": "Davies-Bouldin (9.12), lower is better",
    "dunn": "Dunn (9.13), higher is better",
    "silhouette": "silhouette, higher is better",
    "jaccard": "Jaccard (9.5) against the target",
    "fowlkes_mallows": "Fowlkes-Mallows (9.6) against the target",
    "rand": "Rand (9.7) against the target",
    "adjusted_rand": "adjusted Rand against the target",
}


def _picture(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter(f"{path} does not end in .png, .svg or .pdf.")
    return path


@click.command()
@click.argument("file", type=options.INPUT)
@click.option("-k", type=click.IntRange(2, 1000), required=True, help="The number of clusters.")
@click.option("--target", metavar="COLUMN", help="Known classes: no feature, but a yardstick.")
@options.choosing
@click.option("--scale/--no-scale", default=True, help="Give numbers variance 1.  [default: scale]")
@click.option(
    "--output", "-o", type=options.OUTPUT, help="The labels.  [default: NAME-clusters.csv]"
)
@click.option(
    "--plot", type=options.OUTPUT, callback=_picture, help="The plot.  [default: NAME-clusters.png]"
)
@click.option("--seed", default=0, show_default=True, help="Decides the ten starts.")
@options.as_json
@options.reading
def cluster(
    file: Path,
    k: int,
    target: str | None,
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    scale: bool,
    output: Path | None,
    plot: Path | None,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Group the rows of the table in FILE by k-means. Write labels and a plot, and print indices.

    \b
    Example:
      tinygrad-xg cluster melons.csv -k 3 --target ripe
    """
    output = output or Path(f"{file.stem}-clusters.csv")
    plot = plot or Path(f"{file.stem}-clusters.png")
    check_outputs([file], [output, plot])
    with options.errors_in_one_line():
        table = options.read(file, ignore, **reading)
        names = options.features(table, ignore if target is None else (target, *ignore), keep)
        encoder = xg.data.Encoder.fit(table, names, scale=scale)
        X = encoder.transform(table)
        model = _fitted(X, k, seed, file)
        # Numbered from 1 in the order of their first rows, a grouping reads alike for every seed.
        order = np.argsort(np.unique(model.labels_, return_index=True)[1])
        labels, centres = order.argsort()[model.labels_] + 1, model.cluster_centers_[order]
        sample = _sample(labels, seed)
        indices = {"squared_error": float(model.inertia_)}
        for name in ("davies_bouldin", "dunn", "silhouette"):
            indices[name] = getattr(xg.cluster, name)(X[sample], labels[sample])
        if target is not None:
            indices |= _agreement(table, target, labels)

        notes = draw(plot, encoder, X[sample], labels[sample], centres)
        write_csv(output, by_row(table, {"cluster": labels}, table.find(*ignore), reading))

    if target is None and (column := _like_classes(table, names)):
        notes.append(
            f"Column {column!r} was clustered with the rest. If it holds known classes, name it "
            "with --target."
        )
    if len(sample) < len(X):
        notes.append(f"Davies-Bouldin, Dunn, the silhouette and the plot use {len(sample):,} rows.")
    sizes = np.bincount(labels)[1:].tolist()
    figures = [["rows in each cluster", ", ".join(map(str, sizes))]]
    figures += [[_INDICES[name], f"{value:.6g}"] for name, value in indices.items()]
    words = [
        f"{table}\n",
        f"k-means on {len(names)} columns{', scaled' * scale}: the best of 10 starts.",
        *text_table(figures, indent=2),
        *notes,
        f"Wrote {output} and {plot}",
    ]
    found = {"table": table.report(), "features": names, "sizes": sizes, "indices": indices}
    found |= {"centres": {name: c.tolist() for name, c in encoder.inverse(centres).items()}}
    found |= {"labels": labels.tolist(), "notes": notes, "output": str(output), "plot": str(plot)}
    options.show(found, "\n".join(words), as_json)


def _fitted(X: Array, k: int, seed: int, file: Path) -> Any:
    if k > len(X):
        raise ValueError(f"{file} has {len(X)} rows, too few for {k} clusters. Lower -k")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = xg.cluster.KMeans(k, n_init=10, random_state=seed).fit(X)
    if (found := len(np.unique(model.labels_))) < k:
        raise ValueError(f"{file} has {found} different rows, too few for {k} clusters. Lower -k")
    return model


def _like_classes(table: Any, names: list[str]) -> str | None:
    """The last column with a few values that repeat."""
    most = min(20, len(table) // 2)
    return next((name for name in names[::-1] if 1 < table.frame[name].nunique() <= most), None)


def _sample(labels: Array, seed: int) -> Array:
    """All the rows, or a random part of them with a member of each cluster."""
    drawn = xg.Generator(seed).permutations(1, len(labels))[0][:_SAMPLE]
    return np.union1d(drawn, np.unique(labels, return_index=True)[1])


def _agreement(table: Any, target: str, labels: Array) -> dict[str, float]:
    known = table.frame[table.find(target)[0]].factorize()[0]
    if np.count_nonzero(known >= 0) < 2:
        raise ValueError(f"in {table.path}, the target {target!r} is empty")
    names = ("jaccard", "fowlkes_mallows", "rand", "adjusted_rand")
    return {n: getattr(xg.cluster, n)(known[known >= 0], labels[known >= 0]) for n in names}
