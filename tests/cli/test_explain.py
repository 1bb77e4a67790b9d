from pathlib import Path

import pytest
from click.testing import CliRunner

from tinygrad_xg.cli import main


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(main, ["explain", *args])


def test_it_prints_the_step_and_writes_the_page(explain):
    result = explain()
    assert result.exit_code == 0 and result.output == explain().output
    assert "Melon 1 of data set 3.0a: ripe" in result.output and "[0.697  0.460]" in result.output
    assert all(f"(5.{n})" in result.output for n in (3, 4, 10, 11, 12, 13, 14, 15))
    assert "Wrote explain.html" in result.output
    assert "<svg" in Path("explain.html").read_text(encoding="utf-8")


def test_the_options_choose_the_melon_the_network_and_the_language(explain):
    options = "--melon 17 --data 3.0 --hidden 10 --eta 0.5 --lang zh -o 瓜.svg"
    output = explain(*options.split()).output
    assert all(text in output for text in ("第 17 号瓜：坏瓜", "d = 19", "q = 10", "η = 0.5"))
    assert "隐层" in Path("瓜.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("--melon 18", "1<=x<=17"),
        ("--eta nan", "learning rate"),
        ("-o page.docx", ".html"),
        ("-o missing/page.html", "no folder"),
    ],
)
def test_a_mistake_gets_a_short_message_and_writes_nothing(explain, args, cause):
    result = explain(*args.split())
    assert result.exit_code != 0 and cause in result.output
    assert len(result.output.splitlines()) == 1 and not list(Path().iterdir())
