"""What `diagnose` reports."""

import textwrap
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One cause of failure. `layer` is a module's name, or a loose parameter's, or None.

    >>> print(xg.training.Finding("dead units", "fc1", "All 8 give 0.", "Use LeakyReLU."))
    dead units, in layer fc1
      All 8 give 0.
      Fix: Use LeakyReLU.
    """

    cause: str
    layer: str | None
    evidence: str
    fix: str

    def __str__(self) -> str:
        heading = self.cause if self.layer is None else f"{self.cause}, in layer {self.layer}"
        return "\n".join([heading, _indented(self.evidence), _indented(f"Fix: {self.fix}")])


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The `findings`, likeliest first, and a sentence on how the `trial` run went.

    >>> xg.training.Diagnosis([], "It learns.")
    No fault found. It learns.
    """

    findings: list[Finding]
    trial: str

    def __repr__(self) -> str:
        if not self.findings:
            return textwrap.fill(f"No fault found. {self.trial}", 96)
        first, *others = self.findings
        parts = [f"Likeliest cause: {first}", *[f"Also: {x}" for x in others]]
        return "\n".join([*parts, textwrap.fill(self.trial, 96)]).rstrip()


def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 94), "  ")
