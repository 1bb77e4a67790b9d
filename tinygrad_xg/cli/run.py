"""`tinygrad-xg run`: a PyTorch script, with `import torch` giving this package."""

import contextlib
import runpy
import sys
import traceback
from pathlib import Path

import click

lazy import tinygrad_xg as xg

lazy from ..teaching.lesson import FORMATS
lazy from .first_step import FirstStep

#: Our options, and how many words each takes up.
_OPTIONS = {"--check": 1, "--explain": 2, "--diagnose": 1, "--profile": 1}


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Our options may follow the script too, unless it has one of that name itself."""
        if args and Path(args[0]).is_file():
            source = Path(args[0]).read_bytes()
            ours: list[str] = []
            theirs: list[str] = []
            while args:
                name = args[0].partition("=")[0]
                is_ours = name in _OPTIONS and name.encode() not in source and "--" not in theirs
                words = _OPTIONS[name] if is_ours and name == args[0] else 1
                (ours if is_ours else theirs).extend(args[:words])
                args = args[words:]
            args = ours + theirs
        return super().parse_args(ctx, args)


@click.command(cls=_Run, context_settings={"allow_interspersed_args": False})
@click.option("--check", is_flag=True, help="Check the first step's gradients. Stop if they fail.")
@click.option(
    "--explain",
    "page",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    metavar="PAGE.html",
    help="Write the first step's backward pass as a lesson.",
)
@click.option("--diagnose", is_flag=True, help="Say what could keep the model from learning.")
@click.option("--profile", is_flag=True, help="At the end, list what ran compiled and what not.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def run(
    check: bool, page: Path | None, diagnose: bool, profile: bool, script: str, args: list[str]
) -> None:
    """Run a PyTorch script as it is, on tinygrad_xg.

    In it, `import torch` and `import torchvision` give tinygrad_xg.torch. ARGS are the script's.
    """
    if page and (page.suffix not in FORMATS or page == Path(script).resolve()):
        raise click.UsageError(f"--explain needs a file to write, such as page.html, not {page}")
    if page and not page.parent.is_dir():
        raise click.UsageError(f"cannot write {page}: there is no folder {page.parent}")
    from .. import torch  # Importing it turns on PyTorch mode.

    torch.install()
    sys.argv = [script, *args]
    sys.path.insert(0, str(Path(script).resolve().parent))
    with contextlib.ExitStack() as stack:
        if profile:
            stack.callback(lambda: click.echo(counts))
            counts = stack.enter_context(xg.profile())
        if check or page or diagnose:
            stack.enter_context(FirstStep(check, page, diagnose))
        _as_main(script)


def _as_main(script: str) -> None:
    try:
        runpy.run_path(script, run_name="__main__")
    except click.ClickException:
        raise
    except Exception as error:  # Its traceback starts in the script, as it would under `python`.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
