"""Naming the wrong line of hand-written NumPy code, and mending it."""

import importlib.util
import itertools
import re
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tinygrad_xg as xg
from benchmarks.mutation import handwritten
from tinygrad_xg.checking.lines import search
from tinygrad_xg.checking.lines.trials import Trials

ROOT = Path(__file__).parents[2]
rng = np.random.default_rng(0)
X, W = rng.normal(size=(4, 3)), rng.normal(size=(3, 2))
LAYER = """\
import numpy as np
def forward(x, w):
    z = x @ w
    return np.tanh(z), (x, w, z)
def backward(dout, cache):
    x, w, z = cache
    dz = dout * (1 - np.tanh(z) ** 2)
    dw = x.T @ dz
    return dz @ w.T, dw
"""
WRONG = LAYER.replace("1 - np", "1 + np")


def check(*args, **kwargs):
    return xg.gradcheck(*args, raise_exception=False, **kwargs)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Write some source to layer.py, and import it."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def save(source):
        (tmp_path / "layer.py").write_text(source, encoding="utf-8")
        spec = importlib.util.spec_from_file_location("layer", tmp_path / "layer.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module

    return save


def check_layer(layer, inputs=(X, W)):
    return check(layer.forward, inputs, backward=layer.backward)


def planted(program, old, new):
    """A program of the study, with a mistake in the first line that holds `old`."""
    path = ROOT / f"benchmarks/mutation/tuned/{program}.py"
    lines = enumerate(map(str.strip, path.read_text().splitlines()), 1)
    number, line = next((n, x) for n, x in lines if old in x and not x.startswith("#"))
    return handwritten.Mutant(path, handwritten.SMALL, {number: line.replace(old, new)})


def test_the_line_its_meaning_and_its_repair(saved, tmp_path):
    layer = saved(WRONG)
    code, report = layer.backward.__code__, check_layer(layer)
    assert report.location == (str(tmp_path / "layer.py"), 7) and report.variable == "dz"
    assert report.repair == "dz = dout * (1 - np.tanh(z) ** 2)"
    assert report.lines[0].meaning == "dz should be the gradient of z."
    assert (tmp_path / "layer.py").read_text() == WRONG and layer.backward.__code__ is code
    assert not check_layer(saved(LAYER)).lines


def test_a_repair_says_truly_which_shapes_it_passed(saved):
    passed = check_layer(saved(WRONG)).lines[0].passed
    assert re.findall(r"\w of shape \(.*?\)", passed) == [
        "x of shape (5, 3)", "x of shape (4, 4)", "w of shape (3, 3)", "x of shape (6, 3)",
    ]  # fmt: skip


def test_an_edit_that_is_right_at_one_shape_alone_is_no_repair():
    def gradient(x):
        return 2 * x / 3

    report = check(lambda x: np.sum(x**2) / (x.size + 2), [X[:, 0]], gradient=gradient)
    assert report.repair is None and "passes here, but not with x of shape (5,)" in str(report)


@pytest.mark.parametrize(
    "program, old, new",
    [
        ("lstm_step", "return s * (1 - s)", "return s * (1 + s)"),  # in a helper
        ("layer_objects", "reversed(self.layers)", "self.layers"),  # in a loop's header
        ("layer_objects", "self.W.T", "self.W"),
        ("convolution", "left = j * stride", "left = j"),
        ("convolution", "dw[f] +=", "dw[f] ="),
        ("max_pooling", "r = i * stride", "r = stride"),
        (
            "max_pooling",
            "x[n, c, r : r + size, s : s + size]",
            "x[n, c, i : i + size, j : j + size]",
        ),
        ("two_layer_network", "dscores /= N", "dscores *= N"),
        ("book_update", "theta - eta * g", "theta + eta * g"),
        ("fused_batch_norm", "xhat * dout, axis=0", "xhat * dout, axis=1"),  # It raises.
    ],
)
def test_slips_in_each_style_are_named_and_mended(program, old, new):
    assert handwritten.judge(planted(program, old, new))[:5] == (True, True, True, True, False)


def test_skipping_a_line_that_raises_is_no_repair():
    def step(w, b, eta):
        for i in range(len(w)):
            w[i] -= eta * np.sinc(w)[0.5]
        b -= eta

    report = check(lambda w, b: np.sum(np.cos(w) + b), [X[0], X[1]], update=step, lr=0.1)
    assert report.location.line == step.__code__.co_firstlineno + 2 and report.repair is None


def test_two_mistakes_at_once(saved):
    report = check_layer(saved(WRONG.replace("x.T @ dz", "-x.T @ dz")))
    assert [line.repair for line in report.lines] == [
        "dz = dout * (1 - np.tanh(z) ** 2)",
        "dw = x.T @ dz",
    ]


def test_with_no_repair_the_other_suspects_are_named(saved):
    report = check_layer(saved(LAYER.replace("(1 - np.tanh(z) ** 2)", "np.cos(z) * np.sinc(z)")))
    assert report.location.line == 7 and report.repair is None and report.lines[0].others
    assert "most likely" in str(report) and "dz should be the gradient of z" in str(report)


def test_a_guard_is_named_by_its_line():
    def loss(p):
        return -np.sum(np.log(p + 1e-4))

    report = check(loss, [np.abs(X)], gradient=lambda p: -1 / p)
    assert "The guard 0.0001 explains" in str(report)
    assert report.location.line == loss.__code__.co_firstlineno + 1


def test_no_branch_that_writes_or_exits_is_entered(saved, tmp_path):
    rare = (
        "    if z.max() > 1e3:\n        np.save(__file__ + '.npy', z)\n        raise SystemExit\n"
    )
    source = LAYER.replace("(1 - np.tanh(z) ** 2)", "np.cos(z) * np.sinc(z)")
    report = check_layer(saved(source.replace("    dw =", rare + "    dw =")))
    assert report.location.line == 7 and not list(tmp_path.glob("*.npy"))


def test_the_source_that_is_read_is_the_one_that_ran(saved, tmp_path):
    assert check_layer(saved(WRONG)).location.line == 7
    layer = saved("# A first line.\n" + WRONG)
    assert check_layer(layer).location.line == 8
    (tmp_path / "layer.py").write_text("#\n" + LAYER)
    report = check_layer(layer)
    assert report.verdict == "fail" and not report.lines and report.location.line == 6


def test_code_with_no_source_fails_without_a_line():
    exec(WRONG, names := {})
    report = check(names["forward"], [X, W], backward=names["backward"])
    assert report.verdict == "fail" and report.repair is None and "No line is named" in str(report)


@pytest.mark.parametrize("runs", [0, 3, 30, 45, 60, 75, 90, 200])
def test_the_verdict_stands_whenever_the_time_runs_out(saved, monkeypatch, runs):
    attempt, count = Trials.attempt, itertools.count()

    def timed(trials, *args, **kwargs):
        if next(count) == runs:
            trials.program.deadline = 0
        return attempt(trials, *args, **kwargs)

    monkeypatch.setattr(Trials, "attempt", timed)
    report = check_layer(saved(WRONG))
    assert report.verdict == "fail" and report.location.line == (7 if report.lines else 5)
    assert "passes here, but" not in str(report)


def test_a_search_that_is_cut_short_says_so(saved, monkeypatch):
    monkeypatch.setattr(search, "ROOM", 4)
    report = check_layer(saved(WRONG))
    assert report.location.line == 7 and report.repair is None and "cut short" in str(report)


def test_no_edit_repeats_a_shape(saved):
    layer = saved(LAYER.replace("(1 - np.tanh(z) ** 2)", "np.ones(z.shape) * np.ones((4, 2))"))
    tracemalloc.start()
    try:
        assert check_layer(layer).location.line == 7
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()


def test_a_frame_is_left_as_it_was():
    frame = pd.DataFrame(X.copy())

    def gradient(w):
        doubled = frame.copy()
        doubled *= 2
        data = np.array(doubled)
        return -data.sum(axis=0)

    report = check(lambda w: 2 * np.sum(X @ w), [W[:, 0]], gradient=gradient)
    assert report.repair == "return data.sum(axis=0)" and (frame == X).all(axis=None)


def test_threads_leave_the_code_and_the_output_as_they_were(saved):
    layer, stdout = saved(WRONG), sys.stdout
    code = layer.backward.__code__
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(check_layer, [layer] * 3))
    assert {report.location.line for report in reports} == {7}
    assert layer.backward.__code__ is code and sys.stdout is stdout


def test_the_users_code_stays_text_in_a_notebook(saved):
    page = check_layer(saved(WRONG.replace("** 2)", "** 2)  # <b>梯度")))._repr_html_()
    assert "&lt;b&gt;梯度" in page and "Write instead" in page


def test_the_page_shows_what_it_prints(capsys):
    page = ROOT / "docs/wrong-line.md"
    text, names = page.read_text(encoding="utf-8"), {}
    for block in re.finditer(r"```python\n(.*?)```", text, re.S):
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)
    shown = "".join(re.findall(r"```text\n(.*?)```", text, re.S))
    printed = capsys.readouterr().out.replace(f"{page}:29", "layer.py:18")
    table = r"(?m)^  \w.*\n"  # Its last digits may vary.
    assert re.sub(table, "", printed) == re.sub(table, "", shown)


@pytest.mark.system
def test_in_a_notebook(tmp_path):
    import nbclient
    from nbformat.v4 import new_code_cell, new_notebook

    call = "xg.gradcheck(forward, inputs, backward=backward, raise_exception=False)"
    inputs = "inputs = [np.random.rand(4, 3), np.random.rand(3, 2)]"
    cells = ["%env A=1\n" + WRONG, "import tinygrad_xg as xg\n" + inputs, call, LAYER, call]
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    failed, passed = (notebook.cells[i].outputs[0]["data"]["text/html"] for i in (2, 4))
    assert "line 8 of its cell" in failed and "dz = dout * (1 - np.tanh(z) ** 2)" in failed
    assert "passed" in passed
