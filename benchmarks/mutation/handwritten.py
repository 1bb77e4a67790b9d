"""Mistakes in hand-written backward passes: is each caught, is its line named, and is it mended?

Each file in tuned/ and held_out/ is a right program. Mistakes go between `# Backward` and `# End`.
A comment `# or: ...` gives a wrong line to put in place of the one above it. The ranking and
the edits were developed on tuned/ alone. Once a held-out program is learned from, move it there.
"""

import argparse
import ast
import linecache
import statistics
import sys
import time
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tinygrad_xg as xg

from .__main__ import print_table
from .slips import slips

SETS = "tuned", "held_out"
SMALL, OTHER, RAISES, TWO = "small slip", "other mistake", "slip that raises", "two small slips"
#: The least share with the right line first, with it among three, and with a repair.
TARGETS = {SMALL: (0.95, 0, 0.8), OTHER: (0.8, 0.9, 0)}


class Mutant(NamedTuple):
    path: Path
    group: str
    #: New text by line number.
    lines: dict[int, str]


def styles(name):
    return sorted((Path(__file__).parent / name).glob("*.py"))


def load(path, changes):
    """The names in a program with some lines replaced, which is run as a notebook's cell is."""
    lines = path.read_text().splitlines(keepends=True)
    for number, text in changes.items():
        old = lines[number - 1]
        lines[number - 1] = old[: len(old) - len(old.lstrip())] + text + "\n"
    file, names = f"<{path.stem}>", {"__name__": "program"}
    linecache.cache[file] = 0, None, lines, file
    exec(compile("".join(lines), file, "exec"), names)
    return names


def _normal(seed):
    rng = np.random.default_rng(seed)
    return lambda *shape: rng.normal(size=shape)


def gradients(path, changes, seed=0):
    """What the program gives when it is run directly, or None if it raises."""
    program, normal = load(path, changes), _normal(seed)
    try:
        with np.errstate(all="ignore"):
            result = program["gradients"](program["case"](normal)[1], _normal(seed))
            parts = result if isinstance(result, list | tuple) else [result]
            return [np.array(x, float) for x in parts]
    except Exception:
        return None


def same(a, b):
    if a is None or len(a) != len(b):
        return False
    pairs = zip(a, b, strict=True)
    return all(np.shape(x) == np.shape(y) and np.allclose(x, y, 1e-7, 1e-10) for x, y in pairs)


def check(path, changes, seed=0):
    function, inputs, options = load(path, changes)["case"](_normal(seed))
    return xg.gradcheck(function, inputs, raise_exception=False, **options)


def _planted(path):
    """Every slip by its kind, and every other mistake, each as a line's number and its new text."""
    by_kind, others, names, inside, last = defaultdict(list), [], [], False, 0
    for number, line in enumerate(map(str.strip, path.read_text().splitlines()), 1):
        inside = line == "# Backward" or (inside and line != "# End")
        if line.startswith("# or: "):
            others.append({last: line.removeprefix("# or: ")})
        elif inside and line and not line.startswith("#"):
            tree = ast.parse(line + " pass" * line.endswith(":"))
            if line.startswith("def "):
                names = [x.arg for x in tree.body[0].args.args if x.arg not in ("self", "cache")]
                continue
            found = [x for x in ast.walk(tree) if isinstance(x, ast.Name)]
            for kind, text in slips(line, names):
                by_kind[kind].append({number: text})
            stored = [x.id for x in found if isinstance(x.ctx, ast.Store)]
            names, last = list(dict.fromkeys(names + stored)), number
    return by_kind, others


def mutants(path, count):
    """Up to `count` slips of each kind that change the gradient, and all the other mistakes."""
    rng, right = np.random.default_rng(zlib.crc32(path.stem.encode())), gradients(path, {})
    (by_kind, others), small, raising = _planted(path), [], []
    for changes in by_kind.values():
        rng.shuffle(changes)
        results = [(change, gradients(path, change)) for change in changes[:100]]
        small += [c for c, result in results if result is not None and not same(result, right)][
            :count
        ]
        raising += [change for change, result in results if result is None][:1]
    pairs = [small[i] | small[j] for i, j in rng.integers(len(small) or 1, size=(count, 2))]
    pairs = [x for x in pairs if len(x) == 2 and gradients(path, x) is not None]
    # If the loss and its gradient are one function, Python's own traceback names the line.
    joint = load(path, {})["case"](_normal(0))[2].get("gradient") is True
    groups = {SMALL: small, OTHER: others, RAISES: [] if joint else raising, TWO: pairs}
    found = [Mutant(path, group, lines) for group, changes in groups.items() for lines in changes]
    return [x for x in found if not same(gradients(path, x.lines), right)]


def judge(mutant):
    """Is it caught, named first, named among three, mended, wrongly mended? And the time."""
    start = time.process_time()
    try:
        report = check(mutant.path, mutant.lines)
    except ValueError as error:  # No pass, but no verdict either, so it counts as a miss.
        print(f"{mutant.path.stem}, {mutant.group}: {mutant.lines} asked: {error}")
        return False, False, False, False, False, time.process_time() - start
    seconds = time.process_time() - start
    named = [line.location.line for line in report.lines]
    others = [place.line for line in report.lines for place in line.others]
    first = set(named[: len(mutant.lines)]) == set(mutant.lines)
    three = set(mutant.lines) <= set((named + others)[: 2 + len(mutant.lines)])
    repairs = {line.location.line: line.repair for line in report.lines if line.repair}
    # A repair counts if the program then gives the right program's numbers, on other inputs.
    mended = bool(repairs) and all(
        same(gradients(mutant.path, mutant.lines | repairs, seed), gradients(mutant.path, {}, seed))
        for seed in (1, 2)
    )
    if not first or seconds > 5 or (not mended and (repairs or mutant.group != OTHER)):
        found = f"{named} {others} {repairs} in {seconds:.1f} s"
        print(f"{mutant.path.stem}, {mutant.group}: {mutant.lines} gave {found}")
    return report.verdict == "fail", first, three, mended, bool(repairs) and not mended, seconds


def main(argv=None):
    parser = argparse.ArgumentParser("python -m benchmarks.mutation.handwritten")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--styles", default="", help="only files whose names hold this")
    parser.add_argument("--slips", type=int, default=4, help="of each kind, in each program")
    parser.add_argument("--seeds", type=int, default=25, help="checks of each right program")
    options, rows, met = parser.parse_args(argv), [], True
    for name in options.sets:
        paths = [path for path in styles(name) if options.styles in path.stem]
        verdicts = [bool(check(path, {}, seed)) for path in paths for seed in range(options.seeds)]
        print(f"{name}: {verdicts.count(False)} false alarms in {len(verdicts)} right programs")
        results = defaultdict(list)
        for mutant in [x for path in paths for x in mutants(path, options.slips)]:
            results[mutant.group].append(judge(mutant))
        met &= all(verdicts)
        for group, found in results.items():
            *counts, seconds = zip(*found, strict=True)
            caught, *shares, false = (sum(x) / len(found) for x in counts)
            reached = zip(shares, TARGETS.get(group, ()), strict=False)
            met &= caught == 1 and not false and all(share >= least for share, least in reached)
            times = [f"{summary(seconds):.2f}" for summary in (statistics.median, max)]
            cells = [f"{sum(x)} ({sum(x) / len(found):.0%})" for x in counts[1:4]]
            rows.append([name, group, len(found), sum(counts[0]), *cells, sum(counts[4]), *times])
    header = ["Set", "Mistake", "Run", "Caught", "Line first", "Among three", "Repaired"]
    print()
    print_table([*header, "False repair", "Median s", "Longest s"], rows)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
