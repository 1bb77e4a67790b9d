"""On one line of a terminal, a formula must still read as what it means."""

import io
import sys

import pytest

import tinygrad_xg as xg
from tests.teaching import examples
from tinygrad_xg.teaching.text import WIDTH


@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (xg.sqrt, 4.0, "∂y/∂x = 1/(2y) = 1/(2 · 2) = 0.25"),
        (xg.square, -3.0, "y = (-3)² = 9"),
        (xg.square, 2e-7, "y = (2e-7)² = 4e-14"),
        (xg.abs, -3.0, "y = |-3| = 3"),
        (xg.cos, -1.0, "∂y/∂x = -sin x = -sin(-1) = 0.8415"),
        (lambda x: 1 - x, -3.0, "y = 1 - (-3) = 4"),
        (lambda x: -6 / x, 2.0, "∂y/∂x = -y/x = -(-3)/2 = 1.5"),
        (lambda x: x**-2, 2.0, "y = 2^-2 = 0.25"),
    ],
)
def test_signs_and_brackets(function, at, expected):
    x = xg.tensor(at, requires_grad=True)
    y = function(x)
    assert expected in str(xg.explain(y))


def test_matrices_wrap_at_the_terminals_width():
    assert max(map(len, str(examples.mlp()).splitlines())) <= WIDTH


def test_cross_entropy_is_told_as_a_textbook_tells_it():
    z = xg.tensor([[1.0, 2.0, 3.0], [0.0, 1.0, 0.0]], requires_grad=True)
    row = xg.tensor([[1.0, 2.0, 3.0]], requires_grad=True)
    cross_entropy = xg.nn.functional.cross_entropy
    one = str(xg.explain(cross_entropy(row, [1])))
    assert "L = -∑ y ⊙ ln softmax(row)" in one and "∂L/∂L · (softmax(row) - y)" in one
    assert "1/2 (softmax(z) - y)" in str(xg.explain(cross_entropy(z, [1, 0])))
    assert "softmax(z) ⊙ ∑ y - y" in str(xg.explain(cross_entropy(z, [1, 0], [1.0, 2.0, 3.0])))


def test_a_mean_shows_its_count_unless_that_is_one():
    z = xg.tensor([1.0, 2.0, 3.0], requires_grad=True)
    mse = xg.nn.functional.mse_loss
    assert "2/3 (z - y)" in str(xg.explain(mse(z, [0.0, 0.0, 1.0])))
    assert "/1" not in str(xg.explain(mse(z[0], 3.0) + z[:1].mean()))


@pytest.mark.parametrize("encoding", ["cp936", "cp1252", "ascii"])
def test_symbols_that_the_output_lacks_are_spelled_out(encoding, monkeypatch, tmp_path):
    lesson = examples.mlp()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    text = str(lesson)
    assert "dloss/d" in text and "\\" not in text and text.encode(encoding)
    lesson.save(tmp_path / "lesson.txt")
    assert "∂loss/∂" in (tmp_path / "lesson.txt").read_text("utf-8")
