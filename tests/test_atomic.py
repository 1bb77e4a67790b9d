"""Whatever the package writes, an earlier file stays whole if the writing fails."""

import errno
import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from click.testing import CliRunner

import tinygrad_xg as xg
from tinygrad_xg import atomic
from tinygrad_xg.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and limits")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    if result.exit_code:
        raise OSError(result.output)


def lesson():
    return xg.explain(xg.tensor(2.0, requires_grad=True).exp())


WRITERS = {
    "weights": lambda: xg.save({"w": xg.ones(99)}, "weights"),
    "lesson.html": lambda: lesson().save("lesson.html"),
    "drawing.svg": lambda: lesson().graph().render("drawing", format="svg"),
    "drawing.gv": lambda: lesson().graph().save("drawing.gv"),
    "explain.html": lambda: command("explain"),
    "again": lambda: command("train t.csv --target ripe --epochs 1 -o again"),
    "p.csv": lambda: command("predict t.safetensors t.csv -o p.csv"),
    "t-clusters.png": lambda: command("cluster t.csv -k 2"),
}


@posix
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_earlier_file(name):
    import resource

    pd.DataFrame(xg.data.watermelon_table("3.0a")).to_csv("t.csv", index=False)
    command("train t.csv --target ripe --epochs 1")
    WRITERS[name]()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            WRITERS[name]()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_draft_lies_beside_its_target():
    with atomic.replacing("file") as draft:
        assert draft.parent == Path().resolve()


def test_a_file_that_is_open_on_windows_is_named_as_such(monkeypatch):
    def refuse(draft, target):
        error = PermissionError(errno.EACCES, "Access is denied")
        error.winerror = 5
        raise error

    atomic.write_file("p.csv", "old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError, match=r"p\.csv: it is open in another program"):
        atomic.write_file("p.csv", "new")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_mac_is_told_to_empty_the_drives_cache(monkeypatch):
    commands = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda file, command: commands.append(command))
    monkeypatch.setitem(vars(atomic), "fcntl", fcntl)  # setattr would import the real one.
    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="darwin"))
    atomic.write_file("file", "text")
    assert commands == [51]


@posix
def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    writer = threading.Thread(target=atomic.write_file, args=("pipe", "text"))
    writer.start()
    assert Path("pipe").read_text() == "text"
    writer.join()
    assert Path("pipe").is_fifo()


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps an open file from being replaced")
def test_saving_over_an_open_file_on_windows():
    xg.save({"old": 1}, "weights")
    with open("weights", "rb"), pytest.raises(PermissionError, match="open in another program"):
        xg.save({"new": 2}, "weights")
    assert xg.load("weights") == {"old": 1} and os.listdir() == ["weights"]
