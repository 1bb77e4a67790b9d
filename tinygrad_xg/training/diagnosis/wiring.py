"""Faults that no amount of training mends. They are reported even if the loss falls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...checking.anomaly import forward_anomaly
from ...core import Generator, Tensor, using
from ...ops import Array
from ...ops.nested import find_nested
from ..modes import in_eval
from .findings import Finding
from .probe import Layer, Probe
from .problem import Problem


def not_finite(probe: Probe) -> Finding:
    evidence, fix = f"The loss is {probe.loss} before any step.", "Run it in xg.detect_anomaly()."
    layer = None
    for node in probe.graph:
        if error := forward_anomaly(node):
            evidence, fix = (
                f"{evidence} At {error.location}, {error.headline}.",
                error.advice or fix,
            )
            layer = next((x.name for x in probe.layers if x.node is node), None)
            break
    return Finding("loss not finite", layer, evidence, fix)


def no_gradient(probe: Probe) -> Finding | None:
    problem = probe.problem
    thawed = [p for p in problem.names if p.requires_grad]
    if not thawed:
        evidence = "No parameter has requires_grad=True."
        return Finding("no gradient", None, evidence, "Thaw them with .requires_grad_().")
    cut_off = [p for p in thawed if p not in probe.gradients]
    if not cut_off:
        return None
    return Finding(
        "no gradient",
        problem.layer_of(cut_off[-1]),
        f"The graph of the loss does not reach {_listed(problem, cut_off)}.",
        "Check that forward uses this layer, and look after it for detach(), .data, numpy(), "
        "item(), no_grad or a new tensor made from values. If it is not to learn, freeze it with "
        "requires_grad_(False).",
    )


def zero_gradient(before: Probe, after: Probe) -> Finding | None:
    """Behind a layer that starts at zero, the gradient is 0 for the first step alone."""
    stuck = [p for p in with_zero_gradient(before) if p in set(with_zero_gradient(after))]
    if not stuck:
        return None
    return Finding(
        "no gradient",
        before.problem.layer_of(stuck[-1]),
        f"The gradient is exactly 0 for {_listed(before.problem, stuck)}.",
        "Look after this layer for an op that is flat, such as round, sign, a clip that is always "
        "reached or a softmax over one entry, and check that its input is not all zeros.",
    )


def with_zero_gradient(probe: Probe) -> list[Tensor]:
    weights = dict.fromkeys(layer.weight for layer in probe.layers)
    return [p for p in weights if p in probe.gradients and not probe.gradients[p].any()]


def not_in_the_optimizer(probe: Probe) -> Finding | None:
    problem = probe.problem
    if problem.optimizer is None:
        return None
    held = problem.optimizer.state
    left_out = [p for p in problem.names if p in probe.gradients and p not in held]
    if not left_out:
        return None
    return Finding(
        "not in the optimizer",
        problem.layer_of(left_out[0]),
        f"The loss depends on {_listed(problem, left_out)}, which the optimizer does not hold.",
        "Make the optimizer from model.parameters(), once the model has all its layers. If these "
        "are not to learn, freeze them with requires_grad_(False).",
    )


def identical_units(before: Probe, after: Probe) -> Finding | None:
    """Equal units are harmless if they get different gradients, and so part at once."""
    still = {layer.weight for layer in with_identical_units(after)}
    for layer in with_identical_units(before):
        if layer.weight in still:
            weight = layer.node.inputs[layer.side]
            alike = f"all {weight.flat[0]:.3g}" if np.ptp(weight) == 0 else "copies of one another"
            return Finding(
                "identical units",
                layer.name,
                f"The weights of its {len(_units(layer))} units are {alike}. They get the same "
                "gradient too, so training never tells them apart.",
                "Start from random weights: keep the layer's own, or use nn.init.kaiming_uniform_.",
            )
    return None


def with_identical_units(probe: Probe) -> list[Layer]:
    """The hidden layers in which at least half of the units repeat others."""
    found = []
    for layer in {x.weight: x for x in probe.layers if x.axes and not x.is_last}.values():
        units = _units(layer)
        rounded = np.round(units / (np.abs(units).max() or 1), 4) + 0.0  # That makes -0.0 into 0.0.
        if 2 * len({row.tobytes() for row in rounded}) <= len(units):
            found.append(layer)
    return found


def _units(layer: Layer) -> Array:
    assert layer.axes
    weight = np.moveaxis(layer.node.inputs[layer.side], layer.axes[0], 0)
    return weight.reshape(len(weight), -1)


def rows_mix(problem: Problem) -> Finding | None:
    """Change every other row of a batch, and see whether the outputs of the rest change."""
    inputs, model = problem.inputs, problem.model
    if model is None or not inputs or len({len(x) for x in inputs}) > 1:
        return None
    rows = len(inputs[0])
    by_design = any(x.shape == (rows, rows) for x in inputs[1:])  # a graph's edges, or a mask
    if by_design or any(vars(x).get("track_running_stats") is False for x in problem.modules):
        return None
    with in_eval(model), using(recording=False):
        mixing = _mixing(problem, 0)
        if "" not in mixing:
            return None
        # A loop of one's own may put time first, and then the rows lie along the next axis.
        shape = _outputs(problem, inputs)[""].shape
        may_be_time = not problem.sample and len(shape) > 2 and shape[:2] == inputs[0].shape[:2]
        if may_be_time and "" not in _mixing(problem, 1):
            return None
    return Finding(
        "rows mix",
        mixing[0] or None,
        "In eval mode, the output for one row changes when other rows of its batch do.",
        "Look for a recurrent or attention layer without batch_first=True, a reshape in place of a "
        "transpose, or a softmax or mean over axis 0.",
    )


def _mixing(problem: Problem, axis: int) -> list[str]:
    """The modules whose outputs mix the entries along this axis, in the order that they ended."""
    count, even = problem.inputs[0].shape[axis], (slice(None),) * axis + (slice(0, None, 2),)
    order = np.arange(count)
    order[1::2] = 0
    changed = [x.take(order, axis, mode="wrap") if x.ndim > axis else x for x in problem.inputs]
    first, again, other = (_outputs(problem, x) for x in (problem.inputs, problem.inputs, changed))
    return [
        name
        for name, out in first.items()
        if out.shape[axis : axis + 1] == (count,) and out.shape == np.shape(other.get(name, ()))
        # A model that draws from NumPy, or keeps a state, differs even on the same rows.
        if np.array_equal(out, again.get(name, ()))
        if np.abs(out - other[name])[even].max() > 1e-5 * np.abs(out).max()
    ]


def _outputs(problem: Problem, inputs: Sequence[Array]) -> dict[str, Any]:
    """What each module gave first. The model's own name is ""."""
    assert problem.model is not None
    outputs: dict[str, Any] = {}
    names = {id(part): name for name, part in problem.model.named_modules()}

    def note(module: Any, args: Any, output: Any) -> None:
        for tensor in find_nested(Tensor, output)[:1]:
            outputs.setdefault(names[id(module)], tensor.numpy().astype(float))

    hooks = [part.register_forward_hook(note) for part in problem.modules]
    try:
        with using(generator=Generator(0)):
            problem.casts.output(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return outputs


def _listed(problem: Problem, parameters: Sequence[Tensor]) -> str:
    names = ", ".join(problem.names[p] for p in parameters[:4])
    return names + (f" and {len(parameters) - 4} more" if len(parameters) > 4 else "")
