"""The search for the first op that makes a NaN or an inf."""

import linecache
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..core import Tensor, mode, using
from ..core.backward import RuleCall
from ..core.graph import Location, Node
from ..ops import Array
from ..ops.indexing import SparseGradient

_GUARD = (
    "A where() around it does not help, since both branches run and 0 * inf is NaN. "
    "Guard the input instead: {}."
)
_ADVICE = {
    "sqrt": "sqrt has no value below 0 and no slope at 0. "
    + _GUARD.format("np.sqrt(np.where(x > 0, x, 1))"),
    "log": "log needs inputs above 0; after a softmax, use log_softmax. "
    + _GUARD.format("np.log(np.where(x > 0, x, 1))"),
    "log1p": "log1p needs inputs above -1. " + _GUARD.format("np.log1p(np.where(x > -1, x, 0))"),
    "divide": "Look for a divisor at or near 0. " + _GUARD.format("x / np.where(y == 0, 1, y)"),
    "power": "A fractional power needs a base above 0, and a large power overflows.",
    "exp": "exp overflows above 88 in float32 and 709 in float64. Subtract the maximum first, or "
    "use softmax, logsumexp or softplus, which do.",
}


class AnomalyError(FloatingPointError):
    """Says where a NaN or an inf first appeared.

    `op` is the op's name, `location` the line that applied it, `inputs` the arrays that it saw,
    and `phase` is "forward" or "backward".

    >>> try:
    ...     with xg.detect_anomaly():
    ...         xg.tensor([0.0]).log()
    ... except xg.AnomalyError as error:
    ...     error.op, error.phase
    ('log', 'forward')
    """

    op: str
    location: Location
    inputs: list[Array]
    phase: str
    headline: str
    advice: str


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise `AnomalyError` at the first op that makes a NaN or an inf, forward or backward.

    An inf that you supply, such as a mask of -inf, may be passed on. A NaN may not.

    >>> x = xg.tensor([0.0, 4.0], requires_grad=True)
    >>> with xg.detect_anomaly():
    ...     x.sqrt().sum().backward()  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    tinygrad_xg.checking.anomaly.AnomalyError: sqrt made inf in the backward pass, ...
    """
    # NumPy's own warning would come first, and name a line of this package.
    with using(observer=_Watcher(mode.observer)), np.errstate(all="ignore"):
        yield


class _Watcher:
    def __init__(self, outer: Any) -> None:
        self.outer = outer

    def forward(self, node: Node) -> None:
        __tracebackhide__ = True
        if self.outer is not None:
            self.outer.forward(node)
        if error := forward_anomaly(node):
            raise error

    def backward(self, step: RuleCall) -> None:
        __tracebackhide__ = True
        if self.outer is not None:
            self.outer.backward(step)
        if error := backward_anomaly(step):
            raise error


def forward_anomaly(node: Node) -> AnomalyError | None:
    """What there is to say against the output of an op."""
    if _is_finite(node.out):
        return None
    bad = np.isnan(node.out)
    if not bad.any():
        bad = _new_infinities(node)
        if not bad.any():
            return None
    elif given := [i for i, x in enumerate(node.inputs) if np.isnan(x).any()]:
        headline = f"{node.op.name} was given a NaN in input {given[0]}"
        advice = "No op in this block made it. Look at the data, and at the weights."
        return _error(node, "forward", headline, node.out, bad, advice)
    headline = f"{node.op.name} made {_word(node.out[bad][0])} in the forward pass"
    return _error(node, "forward", headline, node.out, bad, _advice(node))


def backward_anomaly(step: RuleCall) -> AnomalyError | None:
    """What there is to say against the gradient that a rule returned."""
    if type(step.raw) is SparseGradient and _is_finite(_plain(step.raw.values)):
        return None  # Spreading each slice over a whole array would take quadratic time.
    node, upstream, gradient = step.node, _plain(step.upstream), _plain(step.contribution)
    if _is_finite(gradient):
        return None
    bad = ~np.isfinite(gradient)
    word = _word(gradient[bad][0])
    if _is_finite(upstream):
        headline = (
            f"{node.op.name} made {word} in the backward pass, "
            f"in the gradient of input {step.position}"
        )
        advice = _advice(node)
    else:
        headline = f"{node.op.name} was given a gradient with {word} in the backward pass"
        advice = "No rule made it: a sum of gradients overflowed, or a hook or the caller gave it."
    return _error(node, "backward", headline, gradient, bad, advice, upstream)


def _plain(x: Array) -> Array:
    x = x.array if isinstance(x, Tensor) else x
    return np.asarray(x) if isinstance(x, np.generic) else x


def _is_finite(x: Array) -> bool:
    """Whether there is nothing to report. A traced array has no values to look at."""
    return not isinstance(x, np.ndarray) or x.dtype.kind != "f" or bool(np.isfinite(x).all())


def _new_infinities(node: Node) -> Array:
    """Where the output is infinite through no infinite input.

    NaN spreads to all that depends on it. So with NaN for each given inf, an inf that is still in
    the output is the op's own.
    """
    if not any(np.isinf(x).any() for x in node.inputs):
        return np.isinf(node.out)
    marked = [np.where(np.isinf(x), np.nan, x) if np.isinf(x).any() else x for x in node.inputs]
    return np.isinf(node.out) & np.isinf(node.op.forward(*marked, **node.settings))


def _advice(node: Node) -> str:
    if any(np.isinf(x).any() for x in node.inputs):
        return "An input is infinite, and inf - inf and 0 * inf are NaN. Mask with where() instead."
    if node.op.name in _ADVICE:
        return _ADVICE[node.op.name]
    if max(np.abs(x).max(initial=0) for x in node.inputs) > np.finfo(node.out.dtype).max ** 0.25:
        return "The inputs are huge. In training, lower the learning rate or scale the data."
    return ""


def _word(value: float) -> str:
    return "NaN" if np.isnan(value) else str(value)


def _describe(x: Array, index: tuple[int, ...], shape: tuple[int, ...]) -> str:
    """An array in one line, with its entry at `index` if it lines up with the faulty array."""
    if np.ndim(x) == 0:
        return f"{float(x):.6g}"
    text = f"{x.dtype} {x.shape}"
    if (numbers := x[~np.isnan(x)]).size:
        text += f", from {float(numbers.min()):.6g} to {float(numbers.max()):.6g}"
    if numbers.size < x.size:
        text += f", {x.size - numbers.size} NaN"
    return text + (f"; {float(x[index]):.6g} at {list(index)}" if x.shape == shape else "")


def quote(location: Location) -> str:
    """The code on a line, or "" if its file cannot be read."""
    return linecache.getline(*location).strip()


def _error(
    node: Node,
    phase: str,
    headline: str,
    made: Array,
    bad: Array,
    advice: str,
    upstream: Any = None,
) -> AnomalyError:
    index = tuple(np.argwhere(bad)[0].tolist())
    lines = [f"{headline}, at {node.location}"]
    if code := quote(node.location):
        lines.append(f"    {code}")
    if index:
        lines.append(f"  entries: {bad.sum()} of {bad.size}, the first at {list(index)}")
    for i, (x, source) in enumerate(zip(node.inputs, node.sources, strict=True)):
        name = f" ({source.name})" if source is not None and source.name else ""
        lines.append(f"  input {i}{name}: {_describe(x, index, made.shape)}")
    if upstream is not None:
        lines.append(f"  upstream gradient: {_describe(upstream, index, made.shape)}")
    error = AnomalyError("\n".join([*lines, advice]).rstrip())
    error.op, error.location, error.phase = node.op.name, node.location, phase
    error.headline, error.advice = headline, advice
    error.inputs = [np.array(x) for x in node.inputs]
    return error
