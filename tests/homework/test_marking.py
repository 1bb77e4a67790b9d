"""What earns a mark and what does not, on the book's worked example."""

import json

import pytest

import tinygrad_xg as xg
from tests.homework.students import Student, hand_in, marked, set_homework

#: A key of format version 1, which every later release must mark by.
KEY = """{"format": "tinygrad_xg homework", "version": 1, "lang": "en", "decimals": 4, "students": [
{"id": "001", "name": "", "ops": null, "givens": {"x": [0.697, 0.46], "y": [1.0], "eta": 0.1,
 "v": [[0.1, 0.2], [0.3, 0.4]], "gamma": [0.5, 0.6], "w": [[0.7], [0.8]], "theta": [0.9]}}]}"""
NUMBERS = [0.697, 0.46, 1, 0.1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
RIGHT = Student().network(NUMBERS)


@pytest.fixture
def mark(tmp_path):
    (tmp_path / "key.json").write_text(KEY)
    return lambda answers: xg.homework.mark(tmp_path, hand_in(tmp_path, {"001": answers})).loc[0]


def test_the_simulated_student_agrees_with_the_worked_example(mark):
    assert [RIGHT[x] for x in ("yhat_1", "g_1", "e_2")] == ["0.4364", "0.1386", "0.0272"]
    assert mark(RIGHT)[["Score", "Out of", "Comment"]].tolist() == [15, 15, ""]


@pytest.mark.parametrize("column", RIGHT)
def test_each_box_is_wrong_if_it_is_three_units_off(mark, column):
    score = mark(RIGHT | {column: float(RIGHT[column]) + 0.0003})
    assert score["Score"] == 14  # The later boxes are right, though they do not follow.
    assert score[column] == "wrong" and score["Comment"].startswith(f"{column}: ")


def test_later_steps_are_carried_and_a_second_slip_is_named_too(mark):
    answers = Student("each box", ("g", "no_slope")).network(NUMBERS)
    score = mark(answers | {"delta_gamma_2": answers["delta_gamma_2"].lstrip("-")})
    verdicts = score[["yhat_1", "g_1", "e_1", "delta_gamma_1", "delta_gamma_2"]].tolist()
    assert verdicts == ["right", "wrong", "carried", "carried", "wrong"]
    assert score["Comment"] == (
        "g_1: the local derivative is left out. delta_gamma_2: the sign is flipped."
    )


def test_a_slip_is_carried_across_blank_boxes(mark):
    answers = Student("each operation", ("b", "no_threshold")).network(NUMBERS)
    score = mark(answers | {"yhat_1": "", "g_1": "-"})
    assert score[["Score", "g_1", "e_1"]].tolist() == [11, "blank", "carried"]
    assert score["Comment"] == "b_1, b_2: the threshold is left out. yhat_1, g_1: blank."


@pytest.mark.parametrize("habit", ["at the end", "each box"])
def test_too_few_decimals_are_named(tmp_path, habit):
    ((id, numbers),) = set_homework(tmp_path, 1, decimals=6).items()
    comment = marked(tmp_path, {id: Student(habit, decimals=4).network(numbers)})["Comment"][id]
    assert comment.endswith(": too few decimals.") and comment.count(":") == 1


def test_made_up_zeros_earn_nothing(mark):
    assert mark(dict.fromkeys(RIGHT, 0))["Score"] == 0
    assert mark(dict.fromkeys(RIGHT, 0) | {"yhat_1": 1})["Score"] == 0
    assert mark(dict.fromkeys(RIGHT, 0.0001))["Score"] == 0


@pytest.mark.parametrize(
    "typed",
    [
        "-0,0139",
        "−0.0139",
        "－０．０１３９",
        "-0。0139",
        " -.01386 ",
        "-1.39E-2",
        "(0.0139)",
        "'-0.0139",
    ],
)
def test_a_number_may_be_typed_in_many_ways(mark, typed):
    assert mark(RIGHT | {"delta_theta_1": typed})["Score"] == 15


@pytest.mark.parametrize(
    ("typed", "slip"),
    [("0.14", "too few decimals"), ("1e308", "wrong, by none")]
    + [(text, "not a number") for text in ("不会", "=1+1", "0.1386?", "inf", "0.1.386")],
)
def test_an_odd_answer_costs_its_own_box_alone(mark, typed, slip):
    score = mark(RIGHT | {"g_1": typed})
    assert score["Score"] == 14 and score["Comment"].startswith(f"g_1: {slip}")


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (KEY[:200], "damaged"),
        ("[]", "damaged"),
        (KEY.replace("gamma", "g"), "damaged"),
        (KEY.replace("1,", "2,", 1), "later release"),
    ],
)
def test_a_bad_key_is_refused(mark, tmp_path, key, message):
    (tmp_path / "key.json").write_text(key)
    with pytest.raises(ValueError, match=message):
        mark(RIGHT)


def test_a_functions_key_of_version_1_is_marked(tmp_path):
    ops = [
        {
            "op": "index",
            "inputs": ["x"],
            "settings": {"key": [{"slice": [1, None, None]}]},
            "out": "t",
        },
        {"op": "multiply", "inputs": ["t", 3], "settings": {}, "out": "u"},
        {"op": "sum", "inputs": ["u"], "settings": {"axis": None, "keepdims": False}, "out": "L"},
    ]
    student = {"id": "1", "name": "", "givens": {"x": [0.2, 0.5]}}
    student["ops"] = [op | {"sends": [0]} for op in ops]
    (tmp_path / "key.json").write_text(json.dumps(json.loads(KEY) | {"students": [student]}))
    answers = {"t_1": 0.5, "u_1": 1.5, "L": 1.5, "grad_u_1": 1, "grad_t_1": 1}
    table = hand_in(tmp_path, {"1": answers | {"grad_x_1": 0, "grad_x_2": 1}})
    score = xg.homework.mark(tmp_path, table).loc[0]
    assert (score["Score"], score["Comment"]) == (6, "grad_t_1: the local derivative is left out.")


def test_decimals_that_would_hide_a_slip_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Raise `decimals`"):
        set_homework(tmp_path, 1, xg.homework.Network(eta=0.1))
    assert not (tmp_path / "set").exists()


def test_a_sheet_is_marked_by_its_own_numbers(tmp_path):
    sheets = set_homework(tmp_path, 2)
    copied = Student().network(sheets["00001"])
    scores = marked(tmp_path, dict.fromkeys(sheets, copied))
    assert scores["b_1"].tolist() == ["right", "wrong"]
