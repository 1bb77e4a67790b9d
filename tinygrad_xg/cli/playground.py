"""`tinygrad-xg playground`: networks that learn XOR, the melons and the two spirals, live."""

import itertools
import webbrowser
from pathlib import Path
from typing import Any

import click

lazy import tinygrad_xg as xg

from .options import OUTPUT, errors_in_one_line
from .outputs import check_outputs
lazy from ..playground.words import WORDS
lazy from ..teaching.words import Words


def _layers(*widths: int) -> Any:
    """GELU units, and one raw score."""
    pairs = itertools.pairwise(widths)
    return xg.nn.Sequential(*[x for p in pairs for x in (xg.nn.Linear(*p), xg.nn.GELU())][:-1])


def examples(lang: str = "en", seed: int = 0) -> Any:
    """The page: the book's network for its own data, and deeper ones for the spirals."""
    say, book = Words(lang, WORDS), xg.networks.BPNetwork
    common: dict[str, Any] = {"lang": lang, "seed": seed}

    def by_the_book(name: str, data: Any, hidden: list[int], **options: Any) -> Any:
        return xg.playground(
            {f"2–{q}–1": book(2, q, 1) for q in hidden},
            {say(name): (data[0], data[1][:, None])},
            loss=book.error,
            optimizer=lambda parameters: xg.optim.SGD(parameters, lr=1),
            batch_size=1,
            **common | options,
        )

    xg.manual_seed(seed)
    xor = by_the_book("XOR", xg.data.xor(), [2, 4, 1])
    melons = by_the_book(
        "melons",
        xg.data.watermelon("3.0a"),
        [4, 8],
        validation=0.25,
        features=xg.data.watermelon_features("3.0a", lang),
        classes=[say("unripe"), say("ripe")],
    )
    X, labels = xg.data.two_spirals()
    y, between = labels[:, None].astype(float), (X[:-2] + X[2:]) / 2  # The two spirals alternate.
    spirals = xg.playground(
        {"–".join(map(str, x)): _layers(*x) for x in [(2, 10, 10, 10, 1), (2, 8, 1)]},
        {say("spirals"): (X, y)},
        loss=xg.nn.BCEWithLogitsLoss(),
        optimizer=lambda parameters: xg.optim.Adam(parameters, lr=0.01),
        batch_size=50,
        validation=(between[:160:5], y[:160:5]),
        **common,
    )
    return xor + melons + spirals


@click.command(context_settings={"show_default": True})
@click.option("--seed", type=int, default=0, help="Seed of the starting weights and the shuffles.")
@click.option("--lang", type=click.Choice(["en", "zh"]), default="en", help="English or Chinese.")
@click.option("--output", "-o", type=OUTPUT, default="playground.html", help="Where to write it.")
@click.option("--open/--no-open", "opens", default=True, help="Whether to open it in a browser.")
def playground(seed: int, lang: str, output: Path, opens: bool) -> None:
    """Watch networks learn XOR, the melons and the two spirals.

    Writes one page that needs no network. For your own model, use xg.playground.
    """
    check_outputs([], [output])
    with errors_in_one_line():
        examples(lang, seed).save(output)
    say, opened = Words(lang, WORDS), opens and webbrowser.open(output.resolve().as_uri())
    click.echo(say("wrote", path=output) + say("open") * (not opened))
