import html
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import graphviz
import pytest

import tinygrad_xg as xg
from tests.teaching import examples
from tinygrad_xg import nn

SVG = "{http://www.w3.org/2000/svg}"


def nodes(lesson):
    """The pieces of text in each node of the rendered drawing."""
    groups = ElementTree.fromstring(lesson.graph().pipe("svg")).iter(f"{SVG}g")
    found = [g for g in groups if g.get("class") == "node"]
    return [[text.text.strip() for text in node.iter(f"{SVG}text")] for node in found]


def test_a_box_has_name_shape_value_and_gradient():
    lesson = examples.mazur()
    assert isinstance(lesson.graph(), graphviz.Digraph)
    box = " ".join(next(box for box in nodes(lesson) if box[0] == "o"))
    assert box == "o = sigmoid(net_o) (2,) value [0.7514 0.7729] grad [0.7414 -0.2171]"
    assert len(set(re.findall(r'fillcolor="(#\w+)"', lesson.graph().source))) == 4  # roles


def test_each_name_has_one_node_and_is_shown_as_typed():
    lesson = examples.odd_names()
    expected = [*examples.ODD_NAMES[:-2], "w (1)", "w (2)"]
    headings = [box[0] for box in nodes(lesson)]
    page = lesson.html()
    for name in expected:
        assert headings.count(name) == 1
        assert f"back to {name}\n" in str(lesson)
        assert f"back to {html.escape(name)}</h2>" in page
    assert page.count("</script>") == 3  # its own


def test_drawings_render_with_no_dot_and_are_the_same_in_each_run(tmp_path):
    code = (
        "import sys; from tests.teaching import examples as e\n"
        "for suffix in ('svg', 'png', 'html'): e.mlp().save(f'{sys.argv[1]}.{suffix}')\n"
        "e.melon().graph().render(outfile=f'{sys.argv[1]}.pdf')\n"
        "assert '<svg' in e.mlp().graph()._repr_mimebundle_()['image/svg+xml']\n"
        "print(e.mlp().graph().source, e.mlp(max_nodes=8).graph().source, e.melon().graph().source)"
    )
    runs = [
        subprocess.run(
            [sys.executable, "-c", code, tmp_path / seed],
            env={**os.environ, "PATH": "", "PYTHONHASHSEED": seed, "PYTHONUTF8": "1"},
            cwd=os.path.dirname(os.path.dirname(os.path.dirname(__file__))),
            capture_output=True,
            check=True,
        )
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout and runs[0].stderr == b""
    assert (tmp_path / "1.png").read_bytes()[1:4] == b"PNG"
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()


def test_ten_thousand_nodes_fold_by_module():
    class Block(nn.Module):
        def __init__(self):
            self.gain = nn.Parameter([1.0, 1.0])

        def forward(self, x):
            for _ in range(500):
                x = x * self.gain + 0.0
            return x

    model = nn.Sequential(*[Block() for _ in range(10)])
    lesson = xg.explain(model([1.0, 2.0]).sum())
    boxes = nodes(lesson)
    assert len(lesson.values) > 10_000 and len(boxes) == 12
    assert boxes[1][:2] == ["0: Block", "ops: 1000, parameters: 2"]
    assert lesson.html().count("<article") < 40 and "only the steps between" in str(lesson)


@pytest.mark.parametrize("count", [10_000, pytest.param(100_000, marks=pytest.mark.system)])
def test_a_long_chain_without_modules_folds_into_runs(count):
    x = total = xg.tensor(1.0, requires_grad=True, name="x")
    for _ in range(count):
        total = total + x
    lesson = xg.explain(total)
    assert lesson["x"].grad == count + 1 and len(nodes(lesson)) <= 60


def test_a_million_values_are_summarised():
    w = xg.arange(10.0**6).reshape(1000, 1000).requires_grad_()
    lesson = xg.explain((2 * w).mean())
    assert nodes(lesson)[0][:4] == ["w", "(1000, 1000)", "value", "0 … 1e6"]
    assert len(lesson.html()) < len(examples.reused().html()) and "⋱" in str(lesson)
