"""`tinygrad-xg explain`: one step of standard BP on one melon."""

from pathlib import Path

import click

lazy import tinygrad_xg as xg

lazy from ..teaching.words import Words


@click.command(context_settings={"show_default": True})
@click.option("--melon", type=click.IntRange(1, 17), default=1, help="Its number in the table.")
@click.option(
    "--data",
    "version",
    type=click.Choice(["2.0", "3.0", "3.0a"]),
    default="3.0a",
    help="The watermelon table: 3.0a has density and sugar alone.",
)
@click.option("--hidden", type=click.IntRange(1, 1000), default=2, help="Hidden neurons.")
@click.option("--eta", type=click.FloatRange(0, min_open=True), default=0.1, help="Learning rate.")
@click.option("--seed", type=int, default=0, help="Seed of the starting weights.")
@click.option("--lang", type=click.Choice(["en", "zh"]), default="en", help="English or Chinese.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="explain.html",
    help="Where to write the page. Other endings give .svg, .png, .pdf, .dot, .tex, .py or .txt.",
)
def explain(
    melon: int, version: str, hidden: int, eta: float, seed: int, lang: str, output: Path
) -> None:
    """Step through backpropagation for one melon.

    Prints each of the book's quantities by its hand formula and by autograd, and writes a page
    that shows them on the network.
    """
    say = Words(lang)
    X, y = xg.data.watermelon(version)
    x, label = X[melon - 1], y[melon - 1]
    xg.manual_seed(seed)
    net = xg.networks.BPNetwork(len(x), hidden, 1, dtype=xg.float64)
    E = net.error(net(x), [label])
    try:
        lesson = xg.explain(E, lang, view="book", eta=eta)
        lesson.save(output)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    except OSError as error:
        raise click.ClickException(str(error)) from None

    verdict = say("ripe" if label else "unripe")
    click.echo(say("melon", number=melon, version=version, verdict=verdict))
    click.echo(f"\n{lesson}\n")
    click.echo(say("wrote", path=output) + say("open") * (output.suffix == ".html"))
