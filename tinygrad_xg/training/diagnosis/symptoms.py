"""Values and gradients of the wrong size.

Healthy networks show each of these mildly. So a symptom is *grave*, and believed by itself, or
mild, and believed only if a trial fails too.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...nn import GRU, LSTM, RNN
from ...ops import activations, losses
from .findings import Finding
from .probe import Layer, Probe, size_of

_STANDARDIZE = "Standardize each feature: X = (X - X.mean(0)) / X.std(0). Divide pixels by 255."
_SMALLER = "Start from smaller weights, such as nn.init.xavier_uniform_ gives"


class Symptom(NamedTuple):
    finding: Finding
    is_grave: bool


def symptoms(probe: Probe) -> list[Symptom]:
    """The first of each kind, with causes before their effects."""
    tests = unscaled_inputs, unscaled_targets, dead_units, through_time, saturated_units, by_depth
    found = [sorted(test(probe), key=lambda x: not x.is_grave) for test in tests]
    return [each[0] for each in found if each]


def unscaled_inputs(probe: Probe) -> Iterator[Symptom]:
    first = [layer for layer in probe.layers if layer.is_first and layer.input.any()]
    for layer in first:
        x = layer.input
        is_table = layer.side == 1 and x.ndim > 1 and layer.node.op.name != "contract"
        sizes = size_of(x.reshape(-1, x.shape[-1] if is_table else 1), 0)
        # A normalisation, or small weights, may put the scale right before it does any harm.
        sums = [node.inputs[0] for node, below in probe.activations if below is layer]
        felt = max(map(size_of, sums or [x.node.out for x in probe.layers if x.is_last]))
        if sizes.max() > 8 and felt > 2:
            some = sizes.min() < sizes.max() / 30
            what = f"Feature {sizes.argmax()} of its input has" if some else "Its inputs have"
            evidence = f"{what} a typical size of {sizes.max():.3g}, where about 1 is expected."
            finding = Finding("unscaled inputs", layer.name, evidence, _STANDARDIZE)
            yield Symptom(finding, sizes.max() > 30)
        elif sizes.max() < 0.02 and layer is first[0]:
            evidence = f"Its inputs have a typical size of {sizes.max():.2g}, where 1 is expected."
            finding = Finding("unscaled inputs", layer.name, evidence, _STANDARDIZE)
            yield Symptom(finding, sizes.max() < 0.003)


def unscaled_targets(probe: Probe) -> Iterator[Symptom]:
    for node in probe.graph:
        is_error = node.op is losses.mean_squared_error and node.sources[1] is None
        if is_error and (targets := size_of(node.inputs[1])) > 30:
            evidence = f"The targets have a typical size of {targets:.3g}, where 1 is expected."
            fix = "Train on (y - y.mean()) / y.std(), and scale the predictions back."
            yield Symptom(Finding("unscaled targets", None, evidence, fix), targets > 300)


def dead_units(probe: Probe) -> Iterator[Symptom]:
    alive: dict[Any, Any] = defaultdict(bool)
    for node, layer in probe.activations:
        if node.op is activations.relu and layer.axes and node.out.ndim == layer.node.out.ndim:
            others = tuple(i for i in range(node.out.ndim) if i != layer.axes[1])
            fires = (node.out > 0).any(others)
            alive[layer.name, len(fires)] |= fires
    for (name, count), fires in alive.items():
        if (dead := count - fires.sum()) >= 0.75 * count:
            evidence = (
                f"{dead} of the {count} ReLUs after it give 0 for every row of the sample, so they "
                "pass no gradient back."
            )
            fix = "Start from new weights with biases near 0, lower the rate, or use nn.LeakyReLU."
            yield Symptom(Finding("dead units", name, evidence, fix), dead >= 0.9 * count)


def saturated_units(probe: Probe) -> Iterator[Symptom]:
    shares = defaultdict(list)
    for node, layer in probe.activations:
        if node.op is not activations.relu and (layer.is_first or size_of(layer.input) < 100):
            as_tanh = node.out if node.op is activations.tanh else 2 * node.out - 1
            shares[layer.name, node.op.name].append(np.mean(1 - as_tanh**2 < 0.05))
    for (name, kind), each in shares.items():
        if (share := np.mean(each)) > 0.4:
            evidence = (
                f"{share:.0%} of its {kind} values lie in the flat tails, where the slope is under "
                "a twentieth of its peak."
            )
            fix = f"{_SMALLER}, with biases near 0, or put a normalisation before the {kind}."
            yield Symptom(Finding("saturated units", name, evidence, fix), share > 0.7)


def by_depth(probe: Probe) -> Iterator[Symptom]:
    """Compare the gradient at the first layer's output with that at the last's."""
    squares: dict[Any, Any] = defaultdict(float)
    for layer in probe.layers:
        squares[layer.name] += _norm(probe.gradients.get(layer.node, 0)) ** 2
    if len(squares) < 2:
        return
    first, last = probe.layers[0].name, probe.layers[-1].name
    ratio = np.sqrt(squares[first] / squares[last])
    evidence = f"The gradient at its output is {ratio:.2g} times that at layer {last}'s."
    if not squares[last]:  # The values may have grown until the loss is flat.
        ratio = max(size_of(probe.layers[-1].node.out) / size_of(probe.layers[0].node.out), 1)
        evidence = f"From here to layer {last}, the values grow {ratio:.2g}-fold."
    if ratio > 20:
        fix = f"{_SMALLER}, or add normalisation layers."
        yield Symptom(Finding("exploding gradients", first, evidence, fix), ratio > 300)
    elif ratio < 1e-3:
        fix = (
            "Use ReLU with nn.init.kaiming_uniform_, fewer layers, normalisation layers or "
            "residual connections."
        )
        yield Symptom(Finding("vanishing gradients", first, evidence, fix), ratio < 1e-6)


def through_time(probe: Probe) -> Iterator[Symptom]:
    """Compare the gradient at a recurrent layer's first time step with that at its last."""
    uses: dict[Any, list[Layer]] = defaultdict(list)
    for layer in probe.layers:
        uses[layer.weight].append(layer)
    for weight, layers in uses.items():
        steps = [probe.gradients.get(layer.node, 0) for layer in layers]
        if isinstance(probe.problem.owners.get(weight), RNN | GRU | LSTM):
            steps = steps[0] if np.ndim(steps[0]) == 3 else []  # The inputs' product spans time.
        if len(steps) < 8 or not _norm(steps[-1]):
            continue
        ratio, name = _norm(steps[0]) / _norm(steps[-1]), layers[0].name
        evidence = f"Back through {len(steps)} time steps, the gradient changes {ratio:.2g}-fold."
        if ratio > 20 and not probe.problem.names[weight].endswith("reverse"):
            fix = "Start the recurrent weights with nn.init.orthogonal_, and clip the gradient."
            yield Symptom(Finding("exploding gradients", name, evidence, fix), ratio > 300)
        elif ratio < 1e-6:
            fix = (
                "If the early steps matter, use a GRU, or an LSTM whose forget gate's bias starts "
                "high, or shorter sequences."
            )
            yield Symptom(Finding("vanishing gradients", name, evidence, fix), False)


def _norm(x: Any) -> Any:
    return size_of(x) * np.sqrt(np.size(x))
