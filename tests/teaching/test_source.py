import math
import subprocess
import sys
lazy from statistics import fmean

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_xg as xg
from tests.teaching import examples
from tests.teaching.examples import run


def test_it_reads_as_written_by_hand():
    x, W = xg.ones(3, 2), xg.ones(2, 2).requires_grad_()
    b = xg.zeros(2).requires_grad_()
    z = x @ W + b
    h = z.tanh()
    loss = (h * h).sum()
    lines = [line.strip() for line in xg.explain(loss).source().splitlines()]
    for line in [
        "def forward_backward(x, W, b):",
        "z = t1 + b",
        "h = np.tanh(z)",
        "dh = dh + dt2 * h  # used again, so add",
        "dz = dh * (1 - h * h)",
        "db = dz.sum(axis=0)  # summed, since it was broadcast",
        "dW = x.T @ dt1",
    ]:
        assert line in lines


def test_products_with_vectors_read_as_written_by_hand():
    assert "dW2 = np.outer(dt2, h)\n    dh = W2.T @ dt2\n" in examples.mazur().source()
    assert "db = dbeta @ w.T\n    dw = np.outer(b, dbeta)\n" in examples.melon().source()
    w, x = xg.ones(2).requires_grad_(), xg.ones(2).requires_grad_()
    assert "dw = dL * x\n    dx = w * dL\n" in xg.explain(w @ x).source()


@pytest.mark.parametrize("n", [1, 3])
@pytest.mark.parametrize("left", ["n", "1n", "2n", "21n"])
@pytest.mark.parametrize("right", ["n", "n1", "n2", "2n1"])
def test_looking_through_rows_and_columns_changes_no_gradient(n, left, right):
    shapes = [[n if c == "n" else int(c) for c in side] for side in (left, right)]
    a, b = (xg.randn(*shape, dtype=float).requires_grad_() for shape in shapes)
    loss = (a @ b).sin().sum()
    _, grads = run(xg.explain(loss))
    loss.backward()
    assert_allclose(grads["a"], a.grad.numpy(), 1e-12, strict=True)
    assert_allclose(grads["b"], b.grad.numpy(), 1e-12, strict=True)


def test_the_saved_program_runs_by_itself(tmp_path):
    examples.reused(lang="zh").save(tmp_path / "by_hand.py")
    output = subprocess.check_output([sys.executable, tmp_path / "by_hand.py"], text=True)
    assert output.startswith("20.0") and "36.0" in output


def test_any_name_becomes_a_distinct_variable():
    names = [*examples.ODD_NAMES, "x", "dx", "np", "lambda", "tmp1", "1", "ﬁ", "fi", "a\nb"]
    leaves = [xg.tensor([i, 1.0], requires_grad=True, name=name) for i, name in enumerate(names)]
    loss = sum((leaf.softmax() * leaf).sum() for leaf in leaves)
    _, grads = run(xg.explain(loss))
    loss.backward()
    assert_allclose(list(grads.values()), [leaf.grad.numpy() for leaf in leaves])


def gamma_of_each(x):
    return np.array([math.gamma(entry) for entry in x])


def zero_the_small(grad, out, x):
    grad[x < 2] = 0
    return grad


def test_a_function_that_needs_real_arrays_is_copied():
    op = xg.Op("odd", gamma_of_each, [zero_the_small])
    x = xg.tensor([1.0, 4.0], requires_grad=True)
    lesson = xg.explain((op(x) + x).sum())
    value, grads = run(lesson)
    assert (value, grads["x"].tolist()) == (12, [1, 2])
    assert "import math" in lesson.source() and "def zero_the_small" in lesson.source()


def test_an_op_that_cannot_be_written_is_named_and_the_other_views_still_work():
    op = xg.Op("opaque", lambda x: np.asarray(x) * 2, [lambda grad, out, x: grad * 2])
    lesson = xg.explain(op(xg.tensor(1.0, requires_grad=True)))
    with pytest.raises(ValueError, match=r"opaque at .*test_source.py.* cannot be written"):
        lesson.source()
    assert "opaque" in str(lesson)


def test_large_inputs_are_not_listed():
    w = xg.ones(200, 200).requires_grad_()
    lesson = xg.explain((w * w).sum())
    assert len(lesson.source()) < 1000
    assert (run(lesson)[1]["w"] == 2).all()


def scaling(factor):
    def scaled(x):
        x *= 1  # A write, so this needs a real array.
        return np.asarray(x) * factor

    return xg.Op("scaled", scaled, [lambda grad, out, x: grad * factor])


def test_copied_functions_keep_apart_from_each_other_and_from_variables():
    x = xg.tensor([1.0, 2.0], requires_grad=True)
    scaled = scaling(3.0)(scaling(2.0)(x))
    value, grads = run(xg.explain(scaled.sum()))
    assert (value, grads["x"].tolist()) == (18, [6, 6])


type Vector = np.ndarray


def doubled(x: Vector) -> Vector:
    def twice(entries: Vector) -> Vector:
        return entries * 2

    result: Vector = twice(np.asarray(x))
    return result if result.size else fmean(result)


def test_a_copied_function_may_have_annotations_and_lazy_imports():
    op = xg.Op("doubled", doubled, [lambda grad, out, x: grad * 2])
    lesson = xg.explain(op(xg.tensor([1.0, 2.0], requires_grad=True)).sum())
    assert run(lesson)[0] == 6
    assert "from statistics import fmean" in lesson.source() and "Vector" not in lesson.source()
