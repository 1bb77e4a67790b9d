"""`tinygrad-xg predict`: a saved model, on the rows of a table."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import tinygrad_xg as xg

from . import options
from .outputs import by_row, check_outputs, csv_text, write_csv
lazy from .model import TableModel, in_words


@click.command()
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("file", type=options.INPUT)
@click.option(
    "--output", "-o", type=options.OUTPUT, help="Write the CSV here, and do not print it."
)
@click.option("--allow-unseen", is_flag=True, help="Treat a category that is new as an empty cell.")
@click.option("--seed", default=0, help="Changes nothing: a prediction draws no random number.")
@options.as_json
@options.reading
def predict(
    model_file: Path,
    file: Path,
    output: Path | None,
    allow_unseen: bool,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Predict each row of the table in FILE with a MODEL that train saved, and print a CSV.

    Columns are matched by name, in any order. If FILE has the target too, you get a score.

    \b
    Example:
      tinygrad-xg predict melons.safetensors market.csv -o predictions.csv
    """
    check_outputs([model_file, file], [output])
    with options.errors_in_one_line():
        model = TableModel.load(model_file)
        reading["like"] = xg.data.Encoder(model.features.columns | model.target.columns)
        table = xg.data.read_table(file, **reading)
        model.check_layout(table)
        predictions = model.predict(table, slice(None), allow_unseen)
        target, score, remarks = _score(model, table)
        used = {target, *table.find(*model.features.columns)}
        unused = [name for name in table.columns if name not in used]
        rows = by_row(table, predictions, unused, reading)
        if output:
            write_csv(output, rows)

    notes = [f"Treated as empty: {new}." for new in model.features.unseen(table)] + remarks
    words = [str(table), *notes, *([f"Score: {in_words(score)}"] if score else [])]
    if output or as_json:
        found: dict[str, Any] = {
            "table": table.report(),
            "predictions": rows,
            "score": score,
            "notes": notes,
        }
        found["output"] = output and str(output)
        options.show(found, "\n".join([*words, f"Wrote {output}"]), as_json)
    else:  # The CSV alone goes to the standard output, so that it can be piped.
        click.echo(options.as_options("\n".join(words) + "\n"), err=True)
        click.echo(csv_text(rows), nl=False)


def _score(model: Any, table: Any) -> tuple[str | None, dict[str, Any] | None, list[str]]:
    """The table's column of targets if it has one, the score on that, and any notes."""
    try:
        (target,) = table.find(model.target_name)
    except ValueError:
        return None, None, []
    labelled = np.flatnonzero(table.frame[target].notna())
    new = model.target.unseen(table)
    if new and not model.target.transform(table, labelled, allow_unseen=True).any():
        return target, None, [f"There is no score, since no label is a known class: {new[0]}."]
    score = model.score(table, labelled) if len(labelled) else None
    return target, score, [f"Counted as wrong: {each}." for each in new]
