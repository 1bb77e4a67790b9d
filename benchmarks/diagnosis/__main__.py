"""python -m benchmarks.diagnosis [tuned | held_out] [--seeds N] [--misses]"""

import argparse
import importlib
import math
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg.terminal import text_table

from .faults import ALWAYS, FAULTS
from .runs import Run, Task

STEPS, HEALTHY_SEEDS = 300, 8


class Result(NamedTuple):
    before: xg.training.Diagnosis
    after: xg.training.Diagnosis | None  # None if the run diverged
    said: xg.training.Diagnosis | None  # by `fit`


def make(task: Task, seed: int, fault: str | None = None, turn: int = 0) -> Run | None:
    run = Run(task, np.random.default_rng([zlib.crc32(task.name.encode()), seed]))
    run.rng = np.random.default_rng([run.rng.integers(2**32), turn])
    return None if fault and FAULTS[fault][1](run) is False else run


def train(run: Run) -> tuple[float, Callable[[Run], Result]]:
    """The last loss as a share of chance, and a function of the run's untrained copy."""
    arguments, epochs = run.arguments(), math.ceil(STEPS * run.batch_size / len(run.X))
    try:
        with warnings.catch_warnings(action="ignore"):
            history = xg.fit(**arguments, epochs=epochs, seed=0, progress=False, compile=False)
    except xg.DivergedError:
        history = None

    def examine(untrained: Run) -> Result:
        after = history and (history.diagnosis or xg.diagnose(**arguments))
        return Result(xg.diagnose(**untrained.arguments()), after, history and history.diagnosis)

    return history.loss[-1] / run.chance() if history else math.inf, examine


def study(tasks: list[Task], seeds: int):
    """Yields a task, a fault or None, a seed, and the result, or None if the run does not count."""
    for task in tasks:
        twins = {}
        for seed in range(HEALTHY_SEEDS * seeds):
            loss, examine = train(make(task, seed))
            if loss < 0.8:
                twins[seed] = loss
            yield task, None, seed, examine(make(task, seed)) if seed in twins else None
        for turn, (fault, (cause, _)) in enumerate([*FAULTS.items()] * seeds if twins else []):
            seed = list(twins)[turn % len(twins)]
            if run := make(task, seed, fault, turn):
                loss, examine = train(run)
                counts = cause in ALWAYS or not loss < (1 + twins[seed]) / 2
                yield task, fault, seed, examine(make(task, seed, fault, turn)) if counts else None
        print(f"{task.name} is done", file=sys.stderr)


def first_cause(diagnosis) -> str | None:
    return diagnosis.findings[0].cause if diagnosis.findings else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", choices=["tuned", "held_out"])
    parser.add_argument("--seeds", type=int, default=1, help="how often each fault is planted")
    parser.add_argument("--misses", action="store_true", help="print each wrong diagnosis")
    options = parser.parse_args()
    tasks = importlib.import_module(f".{options.tasks}", __package__).TASKS

    rows, left_out = defaultdict(lambda: ([], [], [])), [0, 0]
    for task, fault, seed, result in study(tasks, options.seeds):
        if result is None:
            left_out[fault is not None] += 1
            continue
        cause = FAULTS[fault][0] if fault else None
        for column, diagnosis in enumerate(result):
            if diagnosis is None and (column == 1 or result.after is None):
                continue
            found = diagnosis and first_cause(diagnosis)
            for row in (cause, task.family, "all faults") if fault else ["healthy"]:
                rows[row][column].append(found == cause)
            if options.misses and found != cause and column < 2:
                when = ["before", "after"][column]
                print(f"--- {task.name}, {fault}, seed {seed}, {when}\n{diagnosis}", flush=True)

    names = [*dict.fromkeys(x for x, _ in FAULTS.values()), *dict.fromkeys(x.family for x in tasks)]
    table = [["Right cause first", "before training", "after", "in fit's warning"]]
    for name in [*names, "all faults", "healthy"]:
        table.append([name, *[f"{sum(x)} of {len(x)}" for x in rows[name]]])
    print("\n".join(text_table(table, right=[1, 2, 3])))
    print(f"Left out: {left_out[0]} runs that learned little, {left_out[1]} harmless faults.")


if __name__ == "__main__":
    main()
