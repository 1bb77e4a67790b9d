"""Functions of tensors as homework."""

import re

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.homework.students import marked, read_sheet, set_homework
from tinygrad_xg.homework import Function

F = xg.nn.functional
cube = xg.Op("cube", forward=lambda x: x**3, rules=[lambda grad, out, x: grad * 3 * x**2])
FUNCTIONS = {
    "kinks": (lambda W, x: (W @ x).relu().max(), {"W": (3, 2), "x": (2,)}),
    "a domain": (lambda x, y: (x.log() / y).sum(), {"x": (2,), "y": (2,)}),
    "indices": (lambda x: (x[1:, ...] * x[[0]]).T.reshape(-1).mean(), {"x": (2, 2)}),
    "labels": (
        lambda z, y: F.cross_entropy(z, y),
        {"z": (2, 3), "y": lambda g: g.integers(0, 3, 2)},
    ),
    "branches": (lambda x: (x * x).sum() if x[0] > 0 else x.exp().sum(), {"x": (2,)}),
    "an inverse": (lambda A: xg.linalg.inv(A).sum(), {"A": (2, 2)}),
    "float32": (lambda x: x.float().tanh().sum(), {"x": (2,)}),
    "an op of one's own": (lambda x: cube(x).sum(), {"x": (2,)}),
}


def printed_solutions(home):
    boxes = r"<output>(.*?)</output><small>(.*?)<"
    return {
        read_sheet(path)[0]: {c: x for x, c in re.findall(boxes, path.read_text("utf-8"))}
        for path in (home / "set/solutions").iterdir()
    }


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_printed_solution_is_autograds_and_gets_full_marks(tmp_path, name):
    function, inputs = FUNCTIONS[name]
    sheets, solutions = (
        set_homework(tmp_path, 3, Function(function, inputs)),
        printed_solutions(tmp_path),
    )
    scores = marked(tmp_path, solutions, ops=[cube])
    assert scores["Score"].tolist() == scores["Out of"].tolist()
    if len(inputs) == 1:
        ((x, shape),) = inputs.items()
        for id, numbers in sheets.items():
            given = xg.tensor(np.reshape(numbers[: np.prod(shape)], shape), requires_grad=True)
            function(given).backward()
            printed = [v for c, v in solutions[id].items() if c.startswith(f"grad_{x}_")]
            printed = [float(v.replace("−", "-")) for v in printed]
            assert printed == pytest.approx(given.grad.numpy().ravel(), abs=6e-5)


def test_a_slope_is_carried_from_the_students_own_output(tmp_path):
    problem = Function(lambda x: x.sigmoid(), {"x": ()})
    (id,) = set_homework(tmp_path, 1, problem)
    score = marked(tmp_path, {id: {"L": 0.9, "grad_x": 0.09}}).loc[id]
    assert score[["L", "grad_x"]].tolist() == ["wrong", "carried"]


def test_the_zeros_of_a_unit_that_died_by_mistake_are_carried(tmp_path):
    inputs = {"w": lambda rng: rng.uniform(0.2, 0.9), "x": 0.7}
    (id,) = set_homework(tmp_path, 1, Function(lambda w, x: (w * x).relu(), inputs))
    score = marked(tmp_path, {id: {"t1": -0.99, "L": 0, "grad_t1": 0, "grad_w": 0}}).loc[id]
    assert score[["t1", "Score"]].tolist() == ["wrong", 3]


def test_only_the_inputs_in_wrt_get_a_box(tmp_path):
    inputs = {"w": (), "x": (), "y": 1}
    set_homework(tmp_path, 1, Function(lambda w, x, y: w * x - y, inputs, wrt=["w"]))
    assert list(printed_solutions(tmp_path)["00001"]) == ["t1", "L", "grad_t1", "grad_w"]


def test_marking_asks_for_an_op_that_the_key_cannot_hold(tmp_path):
    set_homework(tmp_path, 1, Function(*FUNCTIONS["an op of one's own"]))
    with pytest.raises(ValueError, match=r"'cube'.*`ops`"):
        marked(tmp_path, printed_solutions(tmp_path))


def clash(x):
    x_1 = x.sum()
    grad_x_1 = x_1.exp()
    return grad_x_1


@pytest.mark.parametrize(
    ("function", "inputs", "message"),
    [
        (lambda x: x * x, {"x": (2,)}, "one number"),
        (lambda x: x.sum().item(), {"x": (2,)}, "one number"),
        (lambda x: x * x, {"x": 2.0}, "drawn"),
        (lambda x: x.sum(), {"x": (20, 20)}, "at most 200"),
        (lambda x: (-x * x).sqrt(), {"x": ()}, "finite"),
        (lambda x: x.exp(), {"x": lambda rng: 0.5}, "of their own"),
        (clash, {"x": (2,)}, "'grad_x_1'. Rename"),
    ],
)
def test_what_makes_no_sheet_is_refused(tmp_path, function, inputs, message):
    with pytest.raises(ValueError, match=message):
        set_homework(tmp_path, 2, Function(function, inputs))
    assert not (tmp_path / "set").exists()
