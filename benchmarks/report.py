"""The outcomes as Markdown, which also reads well in a terminal, and as JSON."""

import platform
import statistics
from importlib import metadata
from pathlib import Path
from typing import Any

from .rows import Measurement
from .runner import Outcome

NOTHING = "–"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def typical(measurement: Measurement | None) -> str:
    """The median, with half the range of the samples as a share of it."""
    if measurement is None:
        return NOTHING
    samples = measurement.seconds
    median = statistics.median(samples)
    spread = f" ±{(max(samples) - min(samples)) / 2 / median:.0%}" if len(samples) > 1 else ""
    return duration(median) + spread + "*" * bool(measurement.reused)


def verdict(ratio: float | None, target: float) -> str:
    return "no result" if ratio is None else "met" if ratio >= target else "missed"


def times(ratio: float | None) -> str:
    return NOTHING if ratio is None else f"{ratio:.2f}×"


def share_of_peak(outcome: Outcome, peak: Measurement) -> float | None:
    if outcome.row.flops is None or outcome.ours is None or outcome.faults:
        return None
    return outcome.row.flops * min(peak.seconds) / statistics.median(outcome.ours.seconds)


def table(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=False))} |" for line in lines
    )


def _pair(outcome: Outcome, name: str, show: Any) -> str:
    sides = (outcome.ours, outcome.peers.get(outcome.fastest or ""))
    values = [getattr(side, name, None) for side in sides]
    return " / ".join(NOTHING if value is None else show(value) for value in values)


def summary(outcomes: list[Outcome], peak: Measurement) -> str:
    lines = [["Row", "Workload", "Ours", "Fastest peer", "Its time", "Ratio", "Target", "Verdict"]]
    lines[0] += ["Of peak", "First call", "Peak MB"]
    for outcome in outcomes:
        row, share = outcome.row, share_of_peak(outcome, peak)
        line = [row.id, row.title, typical(outcome.ours), outcome.fastest or NOTHING]
        line += [typical(outcome.peers.get(outcome.fastest or "")), times(outcome.ratio)]
        line += [f"{row.target:g}×", verdict(outcome.ratio, row.target)]
        line += ["" if share is None else f"{share:.0%}", _pair(outcome, "first_call", duration)]
        lines.append([*line, _pair(outcome, "memory", lambda size: f"{size / 1e6:.0f}")])
    return table(lines)


def details(outcomes: list[Outcome]) -> str:
    lines = [["Row", "Entry", "Time", "First call", "Peak MB", "Note"]]
    for outcome in outcomes:
        for label, x in ({outcome.row.ours.label: outcome.ours} | outcome.peers).items():
            if x is not None:
                first = "" if x.first_call is None else duration(x.first_call)
                memory = f"{(x.memory or 0) / 1e6:.0f}"
                lines.append([outcome.row.id, label, typical(x), first, memory, x.note])
    return table(lines)


def versions() -> dict[str, str]:
    lines = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    wanted = {"tinygrad_xg", "numpy", "llvmlite", *(line.split("==")[0] for line in lines)}
    found = {x.name: x.version for x in metadata.distributions() if x.name in wanted}
    return {"Python": platform.python_version()} | dict(sorted(found.items()))


def markdown(outcomes: list[Outcome], peak: Measurement, detailed: bool) -> str:
    software = ", ".join(f"{name} {version}" for name, version in versions().items())
    remarks = [
        f"{peak.note}, with a measured float32 peak of {1e-9 / min(peak.seconds):.0f} GFLOP/s.",
        f"{software}.",
        "A time is a median ± half the range. Pairs are ours / the fastest peer's.",
    ]
    if dates := {x.reused for outcome in outcomes for x in outcome.peers.values() if x.reused}:
        remarks.append(f"A time with * is from an earlier run ({min(dates)} or later).")
    if skipped := {label for outcome in outcomes for label in outcome.skipped}:
        remarks.append(f"Left out of this run: {', '.join(sorted(skipped))}.")
    remarks += [f"**{x.row.id}**: {fault}" for x in outcomes for fault in x.faults]
    parts = [summary(outcomes, peak), "\n".join(f"- {remark}" for remark in remarks)]
    return "\n\n".join(parts + [details(outcomes)] * detailed) + "\n"


def as_data(outcomes: list[Outcome], peak: Measurement) -> dict[str, Any]:
    def figures(measurement: Measurement | None) -> Any:
        return measurement and {k: x for k, x in vars(measurement).items() if k != "results"}

    rows = [
        {name: getattr(outcome.row, name) for name in ("id", "title", "target")}
        | {name: getattr(outcome, name) for name in ("ratio", "fastest", "faults", "skipped")}
        | {"share_of_peak": share_of_peak(outcome, peak), "ours": figures(outcome.ours)}
        | {"peers": {label: figures(x) for label, x in outcome.peers.items()}}
        for outcome in outcomes
    ]
    machine = {"processor": peak.note, "peak_flops": 1 / min(peak.seconds), "versions": versions()}
    return machine | {"rows": rows}
