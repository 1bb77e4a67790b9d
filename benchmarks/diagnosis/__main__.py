"""python -m benchmarks.diagnosis [tuned | held_out] [--seeds N] [--misses]"""

import argparse
import importlib
import math
import warnings
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg.terminal import text_table

from .faults import ALWAYS, FAULTS
from .runs import Run, Task

STEPS, HEALTHY_SEEDS = 500, 8


class Result(NamedTuple):
    loss: float  # at the end, as a share of chance
    before: xg.training.Diagnosis
    after: xg.training.Diagnosis | None  # None if the run diverged
    said: xg.training.Diagnosis | None  # by `fit`


def start(task: Task, seed: int) -> Run:
    return Run(task, np.random.default_rng([zlib.crc32(task.name.encode()), seed]))


def examine(run: Run) -> Result:
    """Diagnose, train, and diagnose again."""
    arguments = run.arguments()
    before, epochs = xg.diagnose(**arguments), math.ceil(STEPS * run.batch_size / len(run.X))
    try:
        with warnings.catch_warnings(action="ignore"):
            history = xg.fit(**arguments, epochs=epochs, seed=0, progress=False, compile=False)
    except xg.DivergedError:
        return Result(math.inf, before, None, None)
    loss = history.loss[-1] / run.chance()
    return Result(loss, before, xg.diagnose(**arguments), history.diagnosis)


def study(tasks: list[Task], seeds: int):
    """Yields a task, a fault or None, a seed, whether the run counts, and its result."""
    for task in tasks:
        twins = {}
        for seed in range(HEALTHY_SEEDS * seeds):
            result = examine(start(task, seed))
            yield task, None, seed, result.loss < 0.8, result
            if result.loss < 0.8:
                twins[seed] = result.loss
        for i, (name, (cause, plant)) in enumerate([*FAULTS.items()] * seeds):
            seed = list(twins)[i % len(twins)]
            run = start(task, seed)
            run.rng = np.random.default_rng([run.rng.integers(2**32), i])
            if plant(run) is not False:
                result = examine(run)
                harmed = not result.loss < (1 + twins[seed]) / 2  # It lost half of its twin's gain.
                yield task, name, seed, harmed or cause in ALWAYS, result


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
    for task, fault, seed, counts, result in study(tasks, options.seeds):
        if not counts:
            left_out[fault is not None] += 1
            continue
        cause = FAULTS[fault][0] if fault else None
        for column, diagnosis in enumerate(result[1:]):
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
    print(
        f"Left out: {left_out[0]} faultless runs that learned little, {left_out[1]} harmless faults."
    )


if __name__ == "__main__":
    main()
