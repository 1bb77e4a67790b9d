"""Compiled equals eager, on random programs, shapes and vector widths."""

from unittest import mock

import pytest

from tests.compiler import programs
from tinygrad_xg.compiler import blueprint, machine, moves


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_compiled_equals_eager(first):
    for seed in range(first, first + 50):
        programs.check(seed)


def test_a_planted_overrun_is_caught():
    whole = mock.patch.object(moves.Moves, "filled", lambda self, scope, point: self.plan.lanes)
    caught = pytest.raises(AssertionError, match="stray write")
    with (
        whole,
        mock.patch.dict(machine._known, clear=True),
        mock.patch.dict(blueprint._known, clear=True),
        caught,
        programs.fenced(),
    ):
        programs.xg.compile(lambda x: x + 1)(programs.xg.ones(3))
