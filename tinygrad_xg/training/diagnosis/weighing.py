"""`diagnose`: weighing the evidence."""

import dataclasses
import math
from typing import Any

from ...core import Tensor
from ...optim import Optimizer
from ..settings import as_list, require_count, require_loss, require_optimizer
from . import wiring
from .findings import Diagnosis, Finding
from .probe import Probe
from .problem import Problem
from .symptoms import symptoms
from .trials import Trials, undone


def diagnose(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    loss: Any,
    optimizer: Optimizer | None = None,
    batch_size: int | None = 32,
    penalty: Any = None,
    schedule: Any = None,
    max_grad_norm: float | None = None,
) -> Diagnosis:
    """Find out why a network does not learn, before training or after. Nothing is changed.

    model          a module, or a list or dict of parameters. None stands for the optimizer's
    X, y           as for `fit`, and so are `batch_size` and `penalty`
    loss           called as `loss(model(x), y)`. Without data it is a function of no arguments,
                   or a tensor whose graph `backward` has not yet freed
    optimizer      without one the trials use Adam, and nothing is said of the rate
    schedule       if you have one. Its base rate is then judged, and not the present one
    max_grad_norm  the norm to which your loop clips the gradients, if it does

    >>> X, y = xg.data.moons(200, seed=0)
    >>> model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))
    >>> sgd = optim.SGD(model.parameters(), lr=0.1)
    >>> xg.diagnose(model, X, y, loss=nn.CrossEntropyLoss(), optimizer=sgd).findings
    []
    >>> finding = xg.diagnose(model, 1000 * X, y, loss=nn.CrossEntropyLoss()).findings[0]
    >>> finding.cause, finding.layer
    ('unscaled inputs', '0')
    """
    if not isinstance(loss, Tensor):
        require_loss(loss)
    if optimizer is not None:
        require_optimizer(optimizer)
    if batch_size is not None:
        require_count("batch_size", batch_size)
    problem, penalties = Problem(model, loss, optimizer), as_list(penalty)
    with problem.leaving_no_trace(*penalties):
        for i, rate in enumerate(schedule.base_lrs if schedule is not None else ()):
            schedule.optimizer.param_groups[i]["lr"] = rate
        problem.take(X, y, batch_size)
        probe = Probe(problem)
        if not math.isfinite(probe.loss):
            return Diagnosis([wiring.not_finite(probe)], "")
        findings = _those(wiring.not_in_the_optimizer(probe), wiring.no_gradient(probe))
        if problem.names.keys().isdisjoint(probe.gradients):
            return Diagnosis(findings, "")
        trials = Trials(probe, penalties, max_grad_norm)
        return _weighed(trials, findings + _those(wiring.rows_mix(problem)))


def _weighed(trials: Trials, miswired: list[Finding]) -> Diagnosis:
    """The faults of wiring, then grave symptoms, then the settings, and last mild symptoms."""
    probe, has_settings = trials.probe, trials.probe.problem.optimizer is not None
    # A trained network may well have saturated or unused units.
    is_trained = probe.chance is not None and probe.loss < 0.5 * probe.chance
    seen = [] if is_trained else symptoms(probe)
    grave, mild = ([x.finding for x in seen if x.is_grave == wanted] for wanted in (True, False))
    if wiring.with_identical_units(probe) or wiring.with_zero_gradient(probe):
        with trials.after(5):
            later = Probe(probe.problem)
        miswired = miswired + _those(wiring.identical_units(probe, later))
        grave = [x for x in grave if x.cause != "vanishing gradients"]
        if not (miswired or grave or is_trained):  # Any of those would explain a gradient of 0.
            grave = _those(wiring.zero_gradient(probe, later))

    outcome = trials.run()
    is_stuck, story = not trials.learns(outcome), trials.describe(outcome)
    suspects = grave + mild * is_stuck
    is_scaled = not any(x.cause.startswith("unscaled") for x in grave)
    if has_settings and suspects and is_scaled and (setting := _did_harm(trials)):
        return Diagnosis(_those(*miswired, setting, *suspects), story)
    findings = _those(*miswired, *grave, trials.harmful_setting(outcome) if has_settings else None)
    if findings or not is_stuck:
        return Diagnosis(findings, story)
    higher = trials.lowest_that_learns()
    if higher is not None and trials.is_merely_slow(higher[0]):
        hint = f"It is slow: at {higher[0]:.0f} times the rate it ends at {higher[1].loss:.3g}."
        return Diagnosis([], f"{story} {hint}")
    too_low = trials.rate_too_low(outcome, higher) if has_settings else None
    return Diagnosis(_those(*mild, too_low), story)


def _those(*findings: Finding | None) -> list[Finding]:
    """Leaves out None, and a cause that has been given already."""
    first: dict[str, Finding] = {}
    for finding in filter(None, findings):
        first.setdefault(finding.cause, finding)
    return list(first.values())


def _did_harm(trials: Trials) -> Finding | None:
    """Training may have caused the symptoms. If so, its settings fail on new weights too."""
    problem = trials.problem
    layers: list[Any] = [x for x in problem.modules if hasattr(x, "reset_parameters")]
    if not layers:
        return None
    with undone():
        for layer in layers:
            layer.reset_parameters()
        for group in trials.optimizer.param_groups:
            for p in group["params"]:
                for name, x in trials.optimizer.initial_state(p, group).items():
                    trials.optimizer.state[p][name].array = x.array
        fresh = Trials(Probe(problem), trials.penalties, trials.max_grad_norm)
        found = fresh.harmful_setting(fresh.run())
    return found and dataclasses.replace(
        found, evidence=f"{found.evidence} That is from new weights."
    )
