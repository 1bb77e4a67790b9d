"""Run every Python block of the README and the docs.

The blocks of a page run in order and share their names. A block that follows the line
`<!-- not run -->` is left out.
"""

import re
import sys
import textwrap
import types
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# This takes in the fences of every language, so that one inside another is not mistaken for code.
FENCE = re.compile(
    r"^(?P<skip> *<!-- not run -->\s*\n)?"
    r" *(?P<ticks>`{3,}) *(?P<language>\w*)[^`\n]*\n(?P<code>.*?)^ *(?P=ticks)`* *$",
    re.MULTILINE | re.DOTALL,
)


def program(text):
    """A page's Python blocks, each on the lines that it has in the page."""
    source = ""
    for block in FENCE.finditer(text):
        if block["language"] == "python" and not block["skip"]:
            source += "\n" * (text.count("\n", 0, block.start("code")) - source.count("\n"))
            source += textwrap.dedent(block["code"])
    return source


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    # As in a script, the page is a module, so that its classes can be pickled.
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    try:
        exec(compile(program(page.read_text(encoding="utf-8")), page, "exec"), vars(module))
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")


def test_the_right_blocks_are_found_on_the_right_lines():
    page = [
        "```python\na = 1\n```",
        "```sh\nmake\n```",
        "<!-- not run -->\n```python\nb = 2\n```",
        "````markdown\n```python\nc = 3\n```\n````",
        "- In a list:\n  ```python\n  d = 4\n  ```",
    ]
    lines = enumerate(program("\n".join(page)).splitlines(), 1)
    assert {number: line for number, line in lines if line} == {2: "a = 1", 18: "d = 4"}


def test_the_tutorial_quotes_the_real_backward_pass():
    page = (ROOT / "docs/tutorial/7-the-source.md").read_text(encoding="utf-8")
    (quoted,) = (block["code"] for block in FENCE.finditer(page) if block["skip"])
    source = (ROOT / "tinygrad_xg/core/backward.py").read_text(encoding="utf-8")
    assert textwrap.indent(quoted, "    ") in source
