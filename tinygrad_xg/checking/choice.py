"""Deciding whose gradient a call of `gradcheck` is about, and asking where that is unclear."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..nn import Module
from .arguments import map_named, named_arguments
from .plain.forms import form_of
from .plain.pytorch import PyTorch, is_pytorch
from .plain.subject import PlainSubject
from .sandbox import codes_run
from .subjects import Run, Subject, TensorSubject, float_tensors

_WHICH = (
    "the function returns one number and {} shaped like an input, but not that number's gradient. "
    "If it is meant to be, pass gradient=True to find the mistake. If both are outputs, pass "
    "gradient=False."
)


def subject_of(function: Any, inputs: Any, options: dict[str, Any]) -> Subject:
    """What `gradcheck(function, inputs, **options)` is asked to check."""
    arguments, by_keyword = named_arguments(function, inputs), isinstance(inputs, dict)
    inputs = arguments if by_keyword else list(arguments.values())
    if form := form_of(function, arguments, by_keyword, options):
        return PlainSubject(form, arguments, options["wrt"])
    if not callable(function):
        raise TypeError(
            "gradcheck takes a function, a module, or an object with forward and backward, not a "
            f"{type(function).__name__}"
        )
    if options["wrt"] is not None or options["lr"] is not None:
        raise TypeError("wrt= and lr= go with a hand-written gradient=, backward= or update=")
    parts = [function]
    map_named(lambda _, x: parts.append(x), "", arguments)
    if not any(map(is_pytorch, parts)):
        subject = TensorSubject.of(function, inputs, options["loss"], options["target"])
        if not _calls_pytorch(subject):
            if options["gradient"] is None and not isinstance(function, Module):
                subject.may_hold_gradient = options["loss"] is None
            return subject
    if options["loss"] is not None:
        raise TypeError("for PyTorch's tensors, put the loss inside the function")
    form, arguments = PyTorch.of(function, arguments, by_keyword)
    return PlainSubject(form, arguments, form.wanted)


def _calls_pytorch(subject: TensorSubject) -> bool:
    """PyTorch's `apply` would run `forward` on our tensors, and never call `backward`."""
    if "torch.autograd" not in sys.modules:
        return False
    files = {Path(code.co_filename) for code in codes_run(lambda: subject.outputs(subject.values))}
    return any(file.parts[-3:] == ("torch", "autograd", "function.py") for file in files)


def require_no_wrong_gradient(subject: TensorSubject, run: Run) -> None:
    """`(loss, gradient)` also is a function of tensors, which passes whatever the gradient is."""
    if len(run.outputs) < 2 or run.error:
        return
    with subject.sandbox():
        result = subject.call()
    if isinstance(result, dict):
        result = list(result.values()) if any("grad" in str(key) for key in result) else []
    counts = [len(float_tensors(part)) for part in result]
    starts = np.cumsum([0, *counts])
    losses = [
        at for at, n in zip(starts, counts, strict=False) if n == 1 and run.outputs[at].size == 1
    ]
    if not losses:
        return
    gradients = subject.gradient_of(run, losses[0])
    one_each = len(run.outputs) == len(gradients) + 1
    for i, out in enumerate(run.outputs):
        alike = [g for g in gradients if g.size == out.size and (out.size > 1 or one_each)]
        if alike and i != losses[0]:
            if not any(_agree(out, g) for g in alike):
                raise ValueError(_WHICH.format("another" if out.size == 1 else "an array"))
            subject.whose = f"{TensorSubject.whose}, and the one that the function returns"


def _agree(a: Any, b: Any) -> bool:
    return np.squeeze(a).shape == np.squeeze(b).shape and np.allclose(
        np.squeeze(a), np.squeeze(b), 1e-6, 1e-12 * np.abs(b).max()
    )
