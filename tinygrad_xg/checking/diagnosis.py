"""Hints for a hand-written NumPy gradient, which has no ops to test one by one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core import Tensor
from ..ops import Array
from . import hints
from .arguments import written_at
from .comparison import Comparison
from .hints import Evidence
from .plain import PlainSubject
from .report import Fault
from .sandbox import named_by
from .subjects import Run
from .terms import Backward


def plain_faults(subject: PlainSubject, run: Run, comparisons: list[Comparison]) -> list[Fault]:
    """A fault for each input whose gradient is wrong."""
    faults = []
    for i, comparison in enumerate(comparisons):
        if comparison.wrong.any() or run.gradients[i].shape != run.values[i].shape:
            hint = _hint(subject, run, i, comparison)
            if hint and len(comparisons) > 1:
                hint = f"For {subject.names[i]}: {hint}"
            faults.append(Fault(None, None, written_at(subject.gradient), hint))
    return sorted(faults, key=lambda fault: not fault.hint)


def _hint(subject: PlainSubject, run: Run, i: int, comparison: Comparison) -> str:
    evidence, site = Evidence.of(comparison, run.gradients[i]), comparison.lines.site
    if not comparison.measured.any():
        return "The function does not change with this input. Does it read its own argument?"
    further = [_from_graph(subject, run, i, evidence)]
    if len(run.outputs) == 1:
        out, upstream = run.outputs[0], run.upstreams[0]
        if subject.takes_upstream and (
            hint := hints.about_upstream(lambda g: subject.claims(run.values, [g])[i], upstream)
        ):
            return hint
        site = replace(site, out=out, upstream=upstream)
        further[:0] = hints.about_terms(evidence, site), _at_output(subject, run, i, evidence)
    # The data is often out of sight, in a closure, and with it the batch size.
    data = [*named_by(subject.function), *subject.arguments.values(), *run.values, *run.outputs]
    sizes = hints.lengths([x for x in data if isinstance(x, np.ndarray)])
    return hints.first_hint(evidence, sizes, *further)


def _at_output(subject: PlainSubject, run: Run, i: int, evidence: Evidence) -> Iterator[str]:
    if run.outputs[0].shape == evidence.shape:
        values = [*run.values[:i], run.outputs[0], *run.values[i + 1 :]]
        if evidence.mended_by(subject.claims(values, run.upstreams)[i]):
            yield f"{hints.AT_INPUT}: the gradient is right if it is handed f(x) in place of x."


def _from_graph(subject: PlainSubject, run: Run, i: int, evidence: Evidence) -> Iterator[str]:
    """Much NumPy code also runs on tensors, and its graph then shows the terms of the gradient."""
    tensors: list[Array] = [Tensor(x, requires_grad=True) for x in run.values]
    try:
        backward = Backward(subject.call(tensors), run.upstreams[0])
    except Exception:  # This code does not, which is no fault of it.
        return
    if tensors[i] in backward.gradients and evidence.mended_by(backward.gradients[tensors[i]]):
        yield from backward.about_uses(tensors[i], evidence)
