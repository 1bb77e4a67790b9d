"""The benchmark harness gives a ratio only when it should, and the right one."""

import json
import math

import pytest

from benchmarks import report, timing
from benchmarks.families import all_rows
from benchmarks.rows import Entry, Measurement, Row
from benchmarks.runner import Runner

PEAK = Measurement([1e-9], {}, note="1 core")


def pretend(seconds, answer):
    return Measurement([0.9 * seconds, seconds, 1.1 * seconds], {"answer": [1, 1 / answer]})


def entry(label, seconds, answer=1.0, **more):
    return Entry(label, "benchmarks.parity.test_harness:pretend", (seconds, answer), **more)


def row(*peers):
    return Row("X1", "a pretence", 2, entry("ours", 1.0), peers, {"answer": 1e-3}, flops=5e8)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "peers.json"


@pytest.mark.parametrize(("seconds", "verdict"), [(2.5, "met"), (1.5, "missed")])
def test_the_ratio_is_to_the_fastest_peer(cache, seconds, verdict):
    outcome = Runner(cache=cache).run(row(entry("slow", 9.0), entry("fast", seconds)))
    cells = [x.strip() for x in report.markdown([outcome], PEAK, True).splitlines()[2].split("|")]
    assert cells[3:10] == [
        "1 s ±10%",
        "fast",
        f"{seconds} s ±10%",
        f"{seconds}0×",
        "2×",
        verdict,
        "50%",
    ]
    assert json.loads(json.dumps(report.as_data([outcome], PEAK)))["rows"][0]["ratio"] == seconds


@pytest.mark.parametrize(
    ("answer", "words"), [(1.1, "differs"), (math.nan, "differs"), (0, "Zero")]
)
def test_a_peer_that_disagrees_or_fails_leaves_no_ratio(cache, answer, words):
    outcome = Runner(cache=cache).run(row(entry("sound", 3.0), entry("odd", 9.0, answer)))
    assert outcome.ratio is None
    assert words in report.markdown([outcome], PEAK, False)


def test_reused_and_skipped_peers_are_marked(cache):
    both = row(entry("plain", 3.0), entry("compiled", 2.0, slow=True))
    fresh = report.markdown([Runner(quick=True, cache=cache).run(both)], PEAK, False)
    assert "Left out of this run: compiled" in fresh and "%*" not in fresh
    assert "3 s ±10%*" in report.markdown(
        [Runner(only_ours=True, cache=cache).run(both)], PEAK, False
    )


def test_the_fixed_cost_of_a_call_drops_out(monkeypatch):
    monkeypatch.setattr(timing, "timed", lambda run, rounds: (0.3 + 0.002 * rounds, None))
    assert timing.steady(lambda rounds: None, units=4) == pytest.approx([0.0005] * 5)


def test_ids_are_unique():
    ids = [row.id for row in all_rows()]
    assert len(set(ids)) == len(ids)
