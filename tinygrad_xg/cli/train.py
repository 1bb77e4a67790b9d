"""`tinygrad-xg train`: its options. The work is in learn.py and, with no file, in compare.py."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from . import compare, options
from .outputs import check_outputs
lazy from .learn import learn, summary

_ALWAYS = {"hidden", "lr", "epochs", "seed", "as_json"}


def _rate(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1000:  # NaN, too, which click's ranges let through.
        raise click.BadParameter(f"{value} is not above 0 and at most 1000.")
    return value


def _fraction(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if not 0 <= value < 1:
        raise click.BadParameter(f"{value} is not at least 0 and below 1.")
    return value


@click.command()
@click.argument("file", type=options.INPUT, required=False)
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="By default, text and a few whole numbers are classes.",
)
@click.option("--output", "-o", type=options.OUTPUT, help="The model.  [default: NAME.safetensors]")
@click.option(
    "--test-fraction", default=0.25, show_default=True, callback=_fraction, help="Rows to hold out."
)
@options.choosing
@click.option(
    "--data",
    type=click.Choice([*compare.DATA]),
    default="watermelon-3.0",
    show_default=True,
    help="The samples, if there is no FILE.",
)
@click.option(
    "--hidden", type=click.IntRange(1, 10_000), help="Hidden units.  [default: 64; no FILE: 10]"
)
@click.option(
    "--lr", type=float, callback=_rate, help="Learning rate.  [default: 0.003; no FILE: 1]"
)
@click.option(
    "--epochs",
    type=click.IntRange(1, 10**7),
    help="Passes over the data.  [default: up to 200; no FILE: 5000]",
)
@click.option(
    "--seed", default=0, show_default=True, help="Decides the split and the first weights."
)
@options.as_json
@options.reading
def train(
    file: Path | None,
    target: str | None,
    task: str | None,
    output: Path | None,
    test_fraction: float,
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    data: str,
    hidden: int | None,
    lr: float | None,
    epochs: int | None,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Train a network on the table in FILE, score it on held-out rows, and save it for predict.

    With no FILE, train one network by standard and by accumulated BP, compare the two, and show
    how far autograd is from the book's hand-derived formulas.

    \b
    Examples:
      tinygrad-xg train melons.csv --target ripe -o melons.safetensors
      tinygrad-xg train --data xor
    """
    _refuse_options_of_the_other_use(file)
    if file is None:
        found = compare.compare(data, hidden or 10, lr or 1.0, epochs or 5000, seed)
        return options.show(found, compare.in_words(found), as_json)

    output = output or Path(f"{file.stem}.safetensors")
    check_outputs([file], [output])
    with options.errors_in_one_line():
        table = options.read(file, ignore, **reading)
        if target is None:
            raise click.UsageError(
                f"name the column to predict, as in --target {table.columns[-1]!r}. "
                f"{file} has {len(table):,} rows and {table.shape[1]:,} columns."
            )
        (target,) = table.find(target)
        names = options.features(table, (target, *ignore), keep)
        if not as_json:  # Before the training, which may take a while, or fail because of this.
            click.echo(options.as_options(f"{table}\n"))
        model, found = learn(
            table, names, target, task, test_fraction, hidden or 64, lr or 0.003, epochs, seed
        )
        model.save(output)
    found["model"] = str(output)
    options.show(found, summary(found), as_json)


def _refuse_options_of_the_other_use(file: Path | None) -> None:
    ctx = click.get_current_context()
    for param in ctx.command.params:
        given = ctx.get_parameter_source(param.name or "") is ParameterSource.COMMANDLINE
        if given and file and param.name == "data":
            raise click.UsageError("give either a FILE or --data, not both.")
        if given and not file and param.name not in {"data", *_ALWAYS}:
            raise click.UsageError(f"{param.opts[0]} needs a FILE: train FILE --target COLUMN.")
