import subprocess

import pytest
from hypothesis import Phase, find, settings

import tinygrad_xg as xg
from tests.ops.samples import SAMPLES
from tests.teaching import examples
from tinygrad_xg.ops import OPS


def compiled(path):
    """XeLaTeX's log, once it has found no error and no missing character."""
    command = ["xelatex", "-interaction=nonstopmode", "-halt-on-error", "-no-pdf", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True)
    log = path.with_suffix(".log").read_text(errors="replace")
    assert done.returncode == 0 and "Missing character" not in log, log[-2000:]
    return log


def test_the_chain_rule_is_written_out():
    assert (
        r"\frac{\partial y}{\partial x} & = \frac{\partial y}{\partial h} \cdot "
        r"\frac{\partial h}{\partial x} = 9 \cdot 4 = 36"
    ) in examples.reused().latex()


def test_names_are_escaped():
    latex = examples.odd_names().latex()
    for name in (r"\$x\_1\%", r"x\textbackslash{}", r"\textless{}w\textgreater{}", "隐层"):
        assert rf"\text{{{name}}}" in latex


@pytest.mark.system
@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    "example", ["mazur", "melon", "mlp", "odd_names", "cnn", "lstm", "attention"]
)
def test_the_document_compiles(example, lang, tmp_path):
    getattr(examples, example)(lang=lang).save(tmp_path / "lesson.tex")
    assert "Overfull \\hbox" not in compiled(tmp_path / "lesson.tex")


@pytest.mark.system
def test_each_block_fits_across_a_beamer_frame(tmp_path):
    lessons = [getattr(examples, name)() for name in ("mazur", "melon", "mlp", "cnn", "lstm")]
    head = r"\documentclass[11pt]{article}\usepackage{amsmath}\textwidth=10.8cm"  # as in beamer
    body = "\n".join(lesson.latex() for lesson in lessons)
    text = f"{head}\n\\begin{{document}}\n{body}\\end{{document}}\n"
    (tmp_path / "slides.tex").write_text(text, encoding="utf-8")
    assert "Overfull \\hbox" not in compiled(tmp_path / "slides.tex")


@pytest.mark.system
def test_the_formulas_of_every_op_compile(tmp_path):
    blocks = []
    for name, op in OPS.items():
        if op.rules:
            case = find(
                SAMPLES[name][1], lambda case: True, settings=settings(phases=[Phase.generate])
            )
            inputs = [
                xg.tensor(x, requires_grad=x.dtype.kind == "f") if hasattr(x, "ndim") else x
                for x in case.inputs
            ]
            blocks.append(xg.explain(op(*inputs, **case.settings).sum()).latex())
    head = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
    (tmp_path / "ops.tex").write_text(head + "\n".join(blocks) + "\\end{document}\n")
    compiled(tmp_path / "ops.tex")
