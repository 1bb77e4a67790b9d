"""Hints for a hand-written NumPy gradient, which has no ops to test one by one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core import Tensor, using
from ...ops import Array
from .. import hints
from ..arguments import written_at
from ..comparison import Comparison
from ..hints import Evidence
from ..report import Fault
from ..subjects import Run
from ..terms import Backward
from .subject import PlainSubject


def plain_faults(subject: PlainSubject, run: Run, comparisons: list[Comparison]) -> list[Fault]:
    """A fault for each input whose gradient is wrong."""
    written = written_at(subject.form.gradient)
    if run.error:
        raised = f"{type(run.error).__name__}: {run.error}".strip()
        return [Fault(None, None, written, f"The backward pass raised {raised}")]
    faults = []
    for i, comparison in enumerate(comparisons):
        if comparison.wrong.any() or run.gradients[i].shape != run.values[i].shape:
            hint = _hint(subject, run, i, comparison)
            if hint and len(comparisons) > 1:
                hint = f"For {subject.names[i]}: {hint}"
            faults.append(Fault(None, None, written, hint))
    return sorted(faults, key=lambda fault: not fault.hint)


def _hint(subject: PlainSubject, run: Run, i: int, comparison: Comparison) -> str:
    evidence, site = Evidence.of(comparison, run.gradients[i]), comparison.lines.site
    if not comparison.measured.any():
        return "The function does not change with this input. Does it read its own argument?"
    further = [_from_graph(subject, run, i, evidence)]
    if len(run.outputs) == 1:
        out, upstream = run.outputs[0], run.upstreams[0]
        if subject.form.takes_upstream and (
            hint := hints.about_upstream(lambda g: subject.claims(run.values, [g])[1][i], upstream)
        ):
            return hint
        site = replace(site, out=out, upstream=upstream)
        further[:0] = hints.about_terms(evidence, site), _at_output(subject, run, i, evidence)
    # The data is often out of sight, in a closure, and with it the batch size.
    data = [*subject.state.values, *run.values, *run.outputs]
    sizes = hints.lengths([x for x in data if isinstance(x, np.ndarray)])
    return hints.first_hint(evidence, sizes, *further)


def _at_output(subject: PlainSubject, run: Run, i: int, evidence: Evidence) -> Iterator[str]:
    if run.outputs[0].shape == evidence.shape:
        values = [*run.values[:i], run.outputs[0], *run.values[i + 1 :]]
        try:
            gradient = subject.claims(values, run.upstreams)[1][i]
        except Exception:  # The output is no fit input.
            return
        if evidence.mended_by(gradient):
            yield f"{hints.AT_INPUT}: the gradient is right if it is handed f(x) in place of x."


def _from_graph(subject: PlainSubject, run: Run, i: int, evidence: Evidence) -> Iterator[str]:
    """Much NumPy code also runs on tensors, and its graph then shows the terms of the gradient."""
    tensors: list[Array] = [Tensor(x, requires_grad=True) for x in run.values]
    try:
        with using(numpy_only=True):
            backward = Backward(subject.call(tensors), run.upstreams[0])
    except Exception:  # This code does not, which is no fault of it.
        return
    if tensors[i] in backward.gradients and evidence.mended_by(backward.gradients[tensors[i]]):
        yield from backward.about_uses(tensors[i], evidence)
