"""The `tinygrad-xg` command. Each subcommand is a thin layer over the public API."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from .. import __version__
from ..terminal import keep_output_readable

#: Each name is a module here that holds a command of that name, and is imported only to run it.
_SUMMARIES = {
    "train": "Train a network on your table, or compare standard with accumulated BP.",
    "predict": "Use a trained network on the rows of a table.",
    "cluster": "Group the rows of a table by k-means.",
    "explain": "Step through one backward pass.",
    "playground": "Watch networks train, live in a browser.",
    "homework": "Write a class's backprop homework, and mark it.",
    "run": "Run a PyTorch script as it is.",
}


@contextmanager
def _without_usage() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:  # Without its context, it prints no lines of usage.
        raise click.UsageError(error.format_message()) from None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _SUMMARIES:
            return None
        return getattr(importlib.import_module(f".{name}", __name__), name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        keep_output_readable()
        with _without_usage():
            return super().parse_args(ctx, args or ["--help"])

    def invoke(self, ctx: click.Context) -> Any:
        with _without_usage():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="tinygrad_xg %(version)s")
def main() -> None:
    """Train and explain the networks of Zhou Zhihua's Machine Learning, the watermelon book."""
