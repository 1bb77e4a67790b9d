"""A quick sample of the mutation study, without the peers."""

from collections import Counter

import pytest

from benchmarks.mutation import handwritten, study
from benchmarks.mutation.__main__ import main
from benchmarks.mutation.mistakes import MISTAKES
from tinygrad_xg.ops import OPS, Op


def test_every_differentiable_op_is_covered():
    assert set(dict(study.rules())) == {name for name, op in OPS.items() if op.rules}


def test_an_op_that_is_not_covered_stops_the_study(monkeypatch):
    monkeypatch.setitem(OPS, "new", Op("new", abs, [lambda grad, out, x: grad]))
    with pytest.raises(LookupError, match="does not cover new"):
        study.rules()


def test_a_mistake_in_each_rule_is_caught_and_blamed():
    kinds = list(MISTAKES)
    sample = [study.Mutant(*rule, kinds[i % len(kinds)], 0) for i, rule in enumerate(study.rules())]
    total = sum(study.try_mutants(sample, ["xg"]).values(), Counter())
    assert total["run"] == total["xg"] == total["blamed"] > len(sample) / 2


def test_right_networks_do_not_fail(capsys):
    assert main(["--checkers", "xg", "--seeds", "0", "--correct", "20"]) == 0
    assert "| xg | float32 |" in capsys.readouterr().out


@pytest.mark.parametrize("name", handwritten.SETS)
def test_right_hand_written_programs_pass(name):
    assert all(handwritten.check(path, {}) for path in handwritten.styles(name))


def test_the_study_of_hand_written_code_runs(capsys):
    options = ["--sets", "tuned", "--styles", "fused", "--slips", "1", "--seeds", "1"]
    assert handwritten.main(options) == 0
    assert "| tuned | small slip |" in capsys.readouterr().out


def test_kinks_that_all_but_cancel_along_a_direction_are_no_failure():
    assert study.try_correct([777], ["xg"])["xg", "float64"]["fail"] == 0
