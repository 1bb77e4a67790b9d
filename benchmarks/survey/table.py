"""The survey's figures as Markdown."""

from dataclasses import dataclass, field

from ..report import NOTHING, duration
from .cases import Case
from .trial import Trial

HEADINGS = ("Work", "Peers", "Small", "Usual", "Ten times", "MB")


def _times(ratio: float) -> str:
    text = f"{float(f'{ratio:.2g}'):g}×"
    return f"**{text}**" if ratio < 0.995 else text


@dataclass
class Line:
    """A case with its trials at each size. A fault is a result that differs from a peer's."""

    case: Case
    ours: list[Trial] = field(default_factory=list)
    peers: list[dict[str, Trial]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def ratio(self, size: int, figure: str) -> float:
        """The best peer's figure over ours. Which peer is best may differ from figure to figure."""
        best = min(getattr(trial, figure) for trial in self.peers[size].values())
        return best / getattr(self.ours[size], figure)

    def cell(self, size: int) -> str:
        ours = self.ours[size]
        if self.faults or not self.case.peers:
            return f"{duration(ours.later_calls)} ({duration(ours.first_call)})"
        later, first = (_times(self.ratio(size, x)) for x in ("later_calls", "first_call"))
        return f"{duration(ours.later_calls)}, {later} ({first})"

    def cells(self) -> list[str]:
        fastest = sorted(self.peers[-1].values(), key=lambda trial: trial.later_calls)[:1]
        memory = " / ".join(f"{x.memory / 1e6:.0f}" for x in (self.ours[-1], *fastest))
        return [", ".join(self.case.peers) or NOTHING, *map(self.cell, range(3)), memory]


def markdown(tables: dict[str, list[Line]]) -> str:
    text = []
    for title, lines in tables.items():
        rows = [[line.case.title.format(*line.case.sizes), *line.cells()] for line in lines]
        rows = [HEADINGS, ["---", "---", *["--:"] * 4], *rows]
        text += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
        text += [f"- **No ratio**: {fault}" for line in lines for fault in line.faults]
    return "\n".join(text)


def worst(lines: list[Line], most: int = 15) -> str:
    """What to mend next: the lowest ratios, of first calls and of later ones."""
    ratios = [
        (line.ratio(index, figure), f"{line.case.id} at {size}, {figure.replace('_', ' ')}")
        for line in lines
        if line.case.peers and not line.faults
        for index, size in enumerate(line.case.sizes)
        for figure in ("first_call", "later_calls")
    ]
    return "\n".join(f"{ratio:.2f}×  {what}" for ratio, what in sorted(ratios)[:most] if ratio < 1)
