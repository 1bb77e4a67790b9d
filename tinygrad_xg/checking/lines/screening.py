"""Running many edits of a line on that line alone, which is far quicker than whole runs."""

import copy
import re
from contextlib import suppress
from typing import Any

import numpy as np

from .hooks import Halt
from .program import Plan, Statement
from .readings import RANGES, Reading
from .trials import Trials


def screened(trials: Trials, line: Reading, texts: list[str]) -> dict[Any, tuple[list[str], Any]]:
    """The edits that run and change something, grouped by what they give, with their targets."""
    statement, codes = line.statement, {}
    twice = statement.text, f"{statement.text} "
    for text in *twice, *texts:
        with suppress(SyntaxError):
            source = f"{text}\n_targets_ = [{', '.join(statement.targets)}]"
            codes[text] = compile(source, "<edit>", "exec")
    results: dict[str, list[Any]] = {text: [] for text in codes}
    written = {re.split(r"\W", name)[0] for name in statement.targets}
    # At evenly spaced visits, the counters of two loops may well be equal.
    visits = {0, line.visits - 1, *np.random.default_rng(0).permutation(line.visits)[:7]}

    def before(at: Statement, visit: int, outer: Any, local: Any) -> None:
        if at is statement and visit in visits:
            scope = {**outer, **local}
            saved = {name: scope[name] for name in written & scope.keys()}
            for text in list(results):
                trials.work += 0.1
                try:
                    scope.update(copy.deepcopy(saved))
                    trials.program.alone(codes[text], scope)
                    results[text].append(scope["_targets_"])
                except Exception, Halt:
                    del results[text]

    trials(Plan(before=before))
    # A copy has the same values, and still differs once it is written to.
    keys = {text: (statement, _key(x), "copy" in text) for text, x in results.items()}
    failed = twice[0] not in keys and line.visits
    if not statement.targets or failed or keys.get(twice[0]) != keys.get(twice[1]):
        # The line does more than it shows.
        return {(statement, text): ([text], None) for text in list(codes)[2:]}
    groups: dict[Any, tuple[list[str], Any]] = {}
    for text, key in keys.items():
        if key != keys.get(twice[0]):
            groups.setdefault(key, ([], results[text][-1:]))[0].append(text)
    return groups


def _key(value: Any) -> Any:
    """Something hashable, which is equal for equal values."""
    if isinstance(value, np.ndarray):
        return value.shape, hash(value.tobytes())
    if isinstance(value, list | tuple | dict):
        return tuple(map(_key, value.values() if isinstance(value, dict) else value))
    if isinstance(value, RANGES):
        return repr(value.__reduce__())
    return repr(value) if isinstance(value, int | float | np.generic) else type(value)
