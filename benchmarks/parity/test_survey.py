"""The survey gives a ratio only where the results agree, and always to the best peer."""

import numpy as np

from benchmarks.survey.__main__ import survey
from benchmarks.survey.cases import OURS, Case
from benchmarks.survey.families import all_families
from benchmarks.survey.trial import Trial


class Pretence:
    def __init__(self, first_call, later_calls, answer=1.0, on_one_core=1):
        self.figures, self.answer, self.on_one_core = (first_call, later_calls), answer, on_one_core

    def run(self, id, size, one_core=False):
        seconds = [x * (self.on_one_core if one_core else 1) for x in self.figures]
        return Trial(*seconds, 0, np.array([self.answer]))


def line(**servers):
    case = Case("x.eager", "a pretence", (1, 2, 20), None, dict.fromkeys(servers))
    return survey(case, (servers | {OURS: Pretence(4, 2)}).get, {}, only_ours=False)


def test_each_figure_is_set_against_the_best_peer_at_its_best():
    found = line(slow_to_start=Pretence(40, 6, on_one_core=0.5), steady=Pretence(2, 8))
    assert found.cell(0) == "2 s, 1.5× (**0.5×**)"


def test_a_result_that_differs_gets_no_ratio():
    found = line(wrong=Pretence(8, 8, answer=1.1))
    assert len(found.faults) == 3 and "×" not in found.cell(0)


def test_every_case_has_its_own_id_and_its_libraries_are_known():
    cases = [(family, case) for family in all_families() for case in family.CASES]
    assert len({case.id for _, case in cases}) == len(cases)
    assert all(case.makers.keys() <= family.IMPORTS.keys() for family, case in cases)
