"""The work of a lesson grows as its graph does."""

import numpy as np

import tinygrad_xg as xg
from tests.teaching.examples import run
from tinygrad_xg.ops import indexing
from tinygrad_xg.teaching import source


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or function(*args))
    return calls


def test_the_operands_of_a_wide_op_are_named_once(monkeypatch):
    parts = [xg.tensor(1.0, requires_grad=True) for _ in range(100)]
    lesson = xg.explain(xg.stack(parts).sum())
    named = counted(monkeypatch, source, "variable")
    lesson.source()
    assert len(named) < 5 * len(parts)


def test_the_program_adds_slices_into_one_array():
    x = xg.tensor(np.arange(6.0).reshape(3, 2), requires_grad=True)
    loss = x[2].sum() + (x * x).sum() + x[0].exp().sum() + x[[1, 1]].sum() + x[0, 1]
    lesson = xg.explain(loss)
    loss.backward()
    assert "np.add.at(dx, " in lesson.source() and "dx[0] += " in lesson.source()
    assert np.array_equal(run(lesson)[1]["x"], x.grad.numpy())
    total = 0
    for step in [step for step in lesson.steps if step.input.name == "x"]:
        assert step.earlier is None if step.use == 1 else np.array_equal(step.earlier, total)
        total = total + step.contribution
        assert np.array_equal(step.total, total) and not step.hooked


def test_slices_in_a_loop_are_not_each_spread_over_a_whole_array(monkeypatch):
    x = xg.tensor(np.ones((50, 3)), requires_grad=True, name="x")
    loss = sum(x[t].sum() for t in range(50))
    spread = counted(monkeypatch, indexing, "sparse_parts")
    xg.explain(loss).source()
    xg.compare_grads(loss, {"x": np.ones((50, 3))})
    with xg.detect_anomaly():
        loss.backward()
    assert len(spread) < 10
