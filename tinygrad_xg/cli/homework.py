"""`tinygrad-xg homework`: sheets for a class, and their marking."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import tinygrad_xg as xg

from ..terminal import text_table
from . import options
from .outputs import check_outputs, write_csv
lazy from ..homework.words import WORDS
lazy from ..teaching.words import Words

_NEURONS = click.IntRange(1, 4)
_reading = options._together(
    click.option("--id", metavar="HEADING", help="The column of ids, if not ID, 学号 or the like."),
    click.option("--skip", type=click.IntRange(0), default=0, help="Lines above the table."),
    click.option("--encoding", help="Such as utf-8 or gbk."),
    click.option("--sheet", help="The name of a workbook's sheet."),
)


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    with options.errors_in_one_line():
        try:
            yield
        except ValueError as error:
            raise ValueError(re.sub("`(id|decimals|eta|seed)`", r"--\1", str(error))) from None


@click.group(context_settings={"show_default": True}, invoke_without_command=True)
@click.pass_context
def homework(ctx: click.Context) -> None:
    """Set one step of the book's BP as homework, with each student's own numbers, and mark it.

    \b
    Example:
      tinygrad-xg homework write roster.xlsx -o week5
      tinygrad-xg homework mark week5 week5/answers.xlsx
    """
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


@homework.command()
@click.argument("roster", type=options.INPUT)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), default="homework", help="A new folder."
)
@click.option("--lang", type=click.Choice(["en", "zh"]), default="en", help="English or Chinese.")
@click.option("--title", help="The heading of each sheet.")
@click.option("--inputs", type=_NEURONS, default=2, help="Input neurons.")
@click.option("--hidden", type=_NEURONS, default=2, help="Hidden neurons.")
@click.option("--outputs", type=_NEURONS, default=1, help="Output neurons.")
@click.option("--eta", type=float, help="One learning rate for all. If not, each has their own.")
@click.option("--decimals", default=4, help="How many the answers must have.")
@click.option("--seed", default=0, help="Another seed gives everyone other numbers.")
@click.option("--name", metavar="HEADING", help="The column of names, if not Name or 姓名.")
@_reading
def write(
    roster: Path,
    output: Path,
    inputs: int,
    hidden: int,
    outputs: int,
    eta: float | None,
    **rest: Any,
) -> None:
    """Write a sheet and a worked solution for each student in ROSTER."""
    with _errors_in_one_line():
        problem = xg.homework.Network(inputs, hidden, outputs, eta)
        ids = xg.homework.write(roster, output, problem, **rest)
    click.echo(Words(rest["lang"], WORDS)("written", count=len(ids), folder=output))


@homework.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("answers", type=options.INPUT)
@click.option(
    "--output", "-o", type=options.OUTPUT, default="scores.xlsx", help="An .xlsx or .csv file."
)
@_reading
def mark(folder: Path, answers: Path, output: Path, **reading: Any) -> None:
    """Mark the table in ANSWERS, by the FOLDER that write filled or the key.json from it."""
    check_outputs([folder, answers, folder / "answers.xlsx"], [output])
    if output.suffix.lower() not in (".xlsx", ".csv"):
        raise click.UsageError(f"end {output} in .xlsx or .csv")
    with _errors_in_one_line():
        scores = xg.homework.mark(folder, answers, **reading)
        cells = scores.astype(object).fillna("").astype(str)
        if output.suffix.lower() == ".csv":
            write_csv(output, cells.to_dict("list"))
        else:
            xg.homework.save(scores, output)
    shown = cells.iloc[:, [0, 2, 3, 4]]
    rows = [
        list(shown),
        *([x if x.isprintable() else repr(x) for x in row] for row in shown.values),
    ]
    click.echo("\n".join([*text_table(rows, right=[1, 2]), f"Wrote {output}"]))
