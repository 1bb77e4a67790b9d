"""A class of 100: marking accepts every right sheet, and names every planted slip."""

import re

import pytest

import tinygrad_xg as xg
from tests.homework.students import HABITS, LAYER, Student, marked, set_homework
from tinygrad_xg.homework.words import WORDS

FORWARD = ["threshold_added", "no_threshold", "no_sigmoid", "exponent"]
UPDATE = ["sign", "no_eta", "new_value"]
SLIPS = {
    "b": [*FORWARD, "transposed"],
    "yhat": FORWARD,
    "g": ["sign", "no_slope", "no_upstream", "at_output", "twice"],
    "delta_w": UPDATE,
    "delta_theta": UPDATE,
    "e": ["sign", "no_slope", "at_output", "new_w", "no_w"],
    "delta_v": [*UPDATE, "transposed"],
    "delta_gamma": UPDATE,
}
BOOK = [(quantity, how) for quantity in SLIPS for how in SLIPS[quantity]]
TWO_OUTPUTS = [("e", "first_term"), *((name, "transposed") for name in ("yhat", "delta_w", "e"))]
FUNCTION = [
    ("z", "transposed"),
    ("h", "exponent"),
    ("grad_s", "half"),
    ("grad_p", "sign"),
    ("grad_h", "no_upstream"),
    ("grad_a", "one_use"),
    ("grad_a", "at_output"),
    ("grad_c", "first_term"),
    ("grad_x", "transposed"),
]
CASES = {
    "the book's network": (xg.homework.Network(), 4, BOOK, Student.network),
    "two outputs": (
        xg.homework.Network(l=2, eta=0.1),
        5,
        BOOK + TWO_OUTPUTS,
        lambda student, numbers: student.network(numbers, l=2),
    ),
    "a function": (LAYER, 3, FUNCTION, Student.function),
}


@pytest.fixture(scope="module", params=CASES)
def course(request, tmp_path_factory):
    problem, decimals, slips, work = CASES[request.param]
    home = tmp_path_factory.mktemp("class")
    sheets = set_homework(home, 100, problem, decimals=decimals, seed=18)

    def mark(habit_and_slip):
        students = [Student(*habit_and_slip(i), decimals) for i in range(100)]
        answers = {id: work(s, sheets[id]) for s, id in zip(students, sheets, strict=True)}
        return zip(students, marked(home, answers).to_dict("records"), strict=True)

    return sheets, slips, mark


def test_each_student_has_numbers_of_their_own(course):
    sheets, _, _ = course
    assert len({tuple(numbers) for numbers in sheets.values()}) == 100


@pytest.mark.parametrize("habit", HABITS)
def test_every_right_sheet_is_accepted(course, habit):
    _, _, mark = course
    for student, score in mark(lambda i: (habit, ("", ""))):
        assert score["Score"] == score["Out of"] == len(student.answers)
        assert {score[column] for column in student.answers} == {"right"}


@pytest.mark.parametrize("habit", HABITS)
def test_every_planted_slip_is_named_and_costs_its_own_boxes_alone(course, habit):
    _, slips, mark = course
    shift = HABITS.index(habit)
    for student, score in mark(lambda i: (habit, slips[(i + shift) % len(slips)])):
        quantity, how = student.slip
        wrong = [column for column, verdict in score.items() if verdict == "wrong"]
        assert {re.sub(r"_\d+$", "", column) for column in wrong} == {quantity}
        assert score["Comment"] == f"{', '.join(wrong)}: {WORDS[how][0]}."
        assert score["Score"] == score["Out of"] - len(wrong)
