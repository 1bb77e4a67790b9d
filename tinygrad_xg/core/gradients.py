"""The two ways to ask for gradients: `tensor.backward()` fills `.grad`, and `grad` returns them."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops import Array
from .graph import Node
from .hooks import checked_gradient
from .mode import mode, using
from .tensor import Tensor, wrap

#: By a leaf's id, an object that is told which array (or None) each backward pass added to.
watchers: dict[int, Any] = {}


def _seed(output: Tensor, gradient: Any, create_graph: bool) -> tuple[Any, Array]:
    if not isinstance(output, Tensor) or not output._requires_grad:
        raise RuntimeError(
            "this value does not depend on any tensor with requires_grad=True. Set that on the "
            "inputs, and check for no_grad, detach(), numpy() or item() on the way."
        )
    if gradient is not None:
        seed = checked_gradient(gradient, output, create_graph, "the upstream")
        return output.source, seed if create_graph else mode.interpreter.peek(seed)
    out = output._array
    if out.shape and output.size != 1:
        raise ValueError(
            f"a backward pass starts from one number, but this tensor has shape {out.shape}. "
            "Take its .sum() or .mean(), or pass the upstream gradient."
        )
    return output.source, _one(out.shape, out.dtype)


_one = functools.cache(np.ones)


def _own(gradient: Array) -> Tensor:
    """A tensor for the user alone. One gradient may have gone to several sources."""
    return gradient.clone() if isinstance(gradient, Tensor) else wrap(gradient)


def backward(output: Tensor, gradient: Any, retain_graph: bool | None, create_graph: bool) -> None:
    """The work of `Tensor.backward`."""
    recording, mode.recording = mode.recording, create_graph
    try:
        seed = _seed(output, gradient, create_graph)
        retain = create_graph if retain_graph is None else retain_graph
        for source, total in mode.interpreter.propagate([seed], None, retain, create_graph).items():
            tensor = source.retained() if isinstance(source, Node) else source
            if tensor is None or not tensor._requires_grad:
                continue
            if tensor.grad is None:
                old, tensor.grad = None, _own(total) if create_graph else wrap(total)
            else:
                old = tensor.grad._array
                tensor._replace_grad(tensor.grad + _own(total))
            if id(tensor) in watchers:
                watchers[id(tensor)].note_backward(old, tensor._grad._array)
    finally:
        mode.recording = recording


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    allow_unused: bool = False,
) -> tuple[Any, ...]:
    """The gradient of the outputs for each input, leaving every `.grad` as it was.

    With `create_graph` the gradients can be differentiated in turn. With `allow_unused` an input
    that the outputs do not depend on gets None.

    >>> x = xg.tensor(2.0, requires_grad=True)
    >>> (slope,) = xg.grad(x**3, [x], create_graph=True)
    >>> slope.item(), xg.grad(slope, [x])[0].item()
    (12.0, 12.0)
    """
    if not isinstance(outputs, list | tuple):
        outputs = [outputs]  # type: ignore[list-item]
    if grad_outputs is None or not isinstance(grad_outputs, list | tuple):
        grad_outputs = [grad_outputs] * len(outputs)
    if len(grad_outputs) != len(outputs):
        raise ValueError("grad_outputs needs one array for each output")
    inputs = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    sources = [getattr(x, "source", None) for x in inputs]
    if any(source is None for source in sources):
        raise RuntimeError("each input must be a tensor with requires_grad=True")

    with using(recording=create_graph):
        seeds = [_seed(y, g, create_graph) for y, g in zip(outputs, grad_outputs, strict=True)]
        retain = create_graph if retain_graph is None else retain_graph
        if not allow_unused:  # Checked first, while the graph is still there for another try.
            reached = mode.interpreter.reachable([source for source, _ in seeds])
            if unused := [i for i, source in enumerate(sources) if source not in reached]:
                raise RuntimeError(
                    f"the outputs do not depend on input {unused[0]}. "
                    "Pass allow_unused=True to get None."
                )
        found = mode.interpreter.propagate(seeds, set(sources), retain, create_graph)
        if not allow_unused:  # The only way there was through a rule that is None.
            found = {
                s: np.zeros(x.shape, x.dtype)
                for s, x in zip(sources, inputs, strict=True)
                if s not in found
            } | found
        return tuple(_own(found[source]) if source in found else None for source in sources)
