"""`compare_grads`: marking hand-written gradients against a backward pass."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np

from ..core import Tensor
from ..core.graph import Location, history
from ..ops import Array
from ..ops.indexing import SparseGradient
from . import hints
from .hints import Evidence
from .report import located
from .tables import Block, Printable, Table, number
from .terms import Backward


@dataclass
class Mark:
    """The mark for one gradient: "right", "wrong", or "carried" if only an earlier error is in it.

    `op` and `location` tell of the op that used the tensor, whose rule gives this gradient.

    >>> w = xg.tensor(3.0, requires_grad=True, name="w")
    >>> mark = xg.compare_grads(w * w, {"w": 3.0})["w"]
    >>> mark.verdict, mark.yours, mark.right
    ('wrong', 3.0, 6.0)
    """

    name: str
    verdict: str
    #: The worst entry and its two values. `worst` is None if the shape is wrong.
    worst: tuple[int, ...] | None
    yours: float
    right: float
    op: str | None = None
    location: Location | None = None
    hint: str | None = None


@dataclass(repr=False)
class Marks(Printable):
    """The result of `compare_grads`, in backward order. It is true if all are right.

    >>> w = xg.tensor(3.0, requires_grad=True, name="w")
    >>> marks = xg.compare_grads(w * w, {"w": 6.0})
    >>> bool(marks), marks.first_wrong, marks["w"].verdict
    (True, None, 'right')
    """

    rows: list[Mark]

    @property
    def first_wrong(self) -> str | None:
        """The name of the first wrong gradient in backward order, which is the one to fix."""
        return next((mark.name for mark in self.rows if mark.verdict != "right"), None)

    @property
    def hint(self) -> str | None:
        """The likely mistake in that one."""
        return None if self.first_wrong is None else self[self.first_wrong].hint

    def __getitem__(self, name: str) -> Mark:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Mark]:
        return {mark.name: mark for mark in self.rows}

    def __iter__(self) -> Iterator[Mark]:
        return iter(self.rows)

    def __bool__(self) -> bool:
        return self.first_wrong is None

    def parts(self) -> list[Block | Table]:
        right = sum(mark.verdict == "right" for mark in self.rows)
        parts: list[Block | Table] = [
            Block("title", f"Gradients right: {right} of {len(self.rows)}.")
        ]
        first_wrong = self.first_wrong
        for mark in self.rows:
            if mark.verdict == "wrong":
                first = mark.name == first_wrong
                opening = "Going backward, the first wrong one is" if first else "Also wrong is"
                parts.append(Block("title", f"{opening} {mark.name}."))
                if mark.location:
                    parts += located(f"It is used by {mark.op} at", mark.location)
                if mark.hint:
                    parts.append(Block("hint", mark.hint))
        parts.append(
            Table(("gradient", "", "worst", "yours", "right"), [*map(_cells, self.rows)], (3, 4))
        )
        if any(mark.verdict == "carried" for mark in self.rows):
            parts.append(
                Block("note", "carried: the step is right, but starts from a wrong value.")
            )
        return parts


def _cells(mark: Mark) -> list[str]:
    verdict = mark.verdict.upper() if mark.verdict == "wrong" else mark.verdict
    if mark.worst is None:
        return [mark.name, verdict, "shape", "-", "-"]
    worst = str(list(mark.worst)) if mark.worst else ""
    return [mark.name, verdict, worst, number(mark.yours), number(mark.right)]


def compare_grads(
    loss: Tensor,
    gradients: Mapping[Any, Any],
    *,
    rtol: float | None = None,
    decimals: int | None = None,
) -> Marks:
    """Mark hand-written gradients of `loss`, and find the first wrong one in backward order.

    A key is a tensor, intermediate or not, or its `name`, or a parameter's name in its model. The
    graph and every `.grad` are left as they were. `rtol` is the relative error allowed, by default
    1e-4. For values rounded by hand, give `decimals`, which allows for that rounding instead.

    >>> w = xg.tensor([1.0, 2.0], requires_grad=True, name="w")
    >>> h = 3 * w
    >>> h.name = "h"
    >>> marks = xg.compare_grads((h * h).sum(), {"w": [9, 18], "h": [3, 6]})
    >>> marks.first_wrong, marks["w"].verdict
    ('h', 'carried')
    >>> bool(xg.compare_grads((w / 300).sum(), {"w": [0.0033, 0.0033]}, decimals=4))
    True
    """
    if not isinstance(loss, Tensor) or loss.source is None:
        raise ValueError("the loss must be computed from tensors with requires_grad=True")
    if loss.size != 1:
        raise ValueError(f"the loss must be one number, not of shape {loss.shape}. Take its sum.")
    if not isinstance(gradients, Mapping) or not gradients:
        raise ValueError('there is nothing to mark. Pass gradients by name, as {"w": my_dw}.')
    if any(node.freed for node in history([loss.source])):
        raise RuntimeError(
            "backward() has freed this graph. Call compare_grads first, or pass retain_graph=True."
        )
    if decimals is not None and not (isinstance(decimals, Integral) and decimals >= 0):
        raise ValueError(f"decimals is a count of places, such as 4, not {decimals!r}")
    rounding = 0.0 if decimals is None else 0.5 * 10.0**-decimals
    if rtol is None:
        rtol = 1e-12 if rounding else 1e-4
    with np.errstate(all="ignore"):
        ones = np.ones(loss.shape, loss.dtype)
        true = Backward(loss, ones)
        answers = _answers(true, gradients)
        # A second pass starts each step from the student's own values, as a teacher would.
        given = {x: g for _, x, g in answers if g.shape == true.gradients[x].shape}
        own = Backward(loss, ones, given)
        done = {source: i for i, source in enumerate(true.uses)}
        answers.sort(key=lambda answer: done.get(answer[1], -1))
        slack = _slack(loss, own, given, rounding)
        marks = []
        for name, source, claimed in answers:
            doubts = rounding, rounding + slack.get(source, 0)
            marks.append(_mark(name, source, claimed, true, own, rtol, doubts))
    if rounding:  # What follows from right values, rounded, is right.
        for mark in takewhile(lambda mark: mark.verdict != "wrong", marks):
            mark.verdict = "right"
    return Marks(marks)


def _slack(loss: Tensor, own: Backward, given: dict[Any, Array], rounding: float) -> Any:
    """How far each step may move, if it was taken from values before they were rounded."""
    rng, slack = np.random.default_rng(0), dict[Any, Array]()
    for _ in range(8 if rounding else 0):
        moved = {x: g + rounding * rng.choice([-1, 1], g.shape) for x, g in given.items()}
        other = Backward(loss, np.ones(loss.shape, loss.dtype), moved)
        for x in given:
            move = np.abs(other.gradients[x] - own.gradients[x]).ravel()
            slack[x] = np.maximum(slack.get(x, 0), move)
    return slack


def _answers(true: Backward, gradients: Mapping[Any, Any]) -> list[tuple[str, Any, Array]]:
    """The name, the source and the claimed gradient of each tensor to mark."""
    models = {id(node.modules[0]): node.modules[0] for node in true.nodes if node.modules}
    pairs = [pair for model in models.values() for pair in model.named_parameters()]
    known: dict[str, set[Any]] = {}
    names: dict[Any, str] = {}
    for name, source in [*pairs, *[(source.name, source) for source in true.gradients]]:
        if name is not None and source in true.gradients:
            known.setdefault(name, set()).add(source)
            names.setdefault(source, name)

    answers = []
    for i, (key, value) in enumerate(gradients.items()):
        if isinstance(key, Tensor):
            name, source = key.name or names.get(key.source, f"tensor {i}"), key.source
            if source not in true.gradients:
                raise ValueError(f"no gradient of the loss reaches {name}")
        elif key not in known:
            close = difflib.get_close_matches(str(key), known, 5, 0)
            raise ValueError(
                f"no tensor that has a gradient is named {key!r}. The closest names are {close}. "
                "Set tensor.name, or use the tensor itself as the key."
            )
        elif len(known[key]) > 1:
            raise ValueError(f"{len(known[key])} tensors are named {key!r}. Use one as the key.")
        else:
            name, (source,) = key, known[key]
        if value is None:
            raise ValueError(f"the gradient given for {name} is None")
        claimed = np.array(value.detach() if isinstance(value, Tensor) else value, np.float64)
        if claimed.size == true.gradients[source].size == 1:
            claimed = claimed.reshape(true.gradients[source].shape)
        answers.append((name, source, claimed))
    return answers


def _mark(
    name: str, source: Any, claimed: Array, true: Backward, own: Backward, rtol: float, doubts: Any
) -> Mark:
    def evidence(backward: Backward, rounding: Array) -> Evidence:
        truth = backward.gradients[source]
        # Where terms cancel, what is left is rounding, in proportion to the terms.
        terms = [step.raw for step in backward.uses.get(source, [])]
        arrays = [x.values if type(x) is SparseGradient else x for x in terms] + [truth] * bool(
            terms
        )
        size = max([np.abs(x).max(initial=0) for x in arrays], default=0)
        doubt = rounding + 16 * np.finfo(truth.dtype).eps * size
        return Evidence(claimed, truth.shape, np.arange(truth.size), truth.ravel(), doubt, rtol)

    exact, followed = map(evidence, (true, own), doubts, strict=True)
    if claimed.shape != exact.shape:
        mark = Mark(name, "wrong", None, np.nan, np.nan)
    elif not claimed.size:
        return Mark(name, "right", (), 0.0, 0.0)
    else:
        flat = claimed.ravel()
        right = exact.same(flat, exact.truth)
        carried = followed.same(flat, followed.truth).all()
        worst = np.lexsort([np.abs(flat - exact.truth), ~right])[-1]
        verdict = "right" if right.all() else "carried" if carried else "wrong"
        index = tuple(map(int, np.unravel_index(worst, claimed.shape)))
        mark = Mark(name, verdict, index, float(flat[worst]), float(exact.truth[worst]))
    if uses := true.uses.get(source):
        mark.op, mark.location = uses[0].node.op.name, uses[0].node.location
    if mark.verdict == "wrong":
        found = [
            hints.first_hint(e, true.sizes, backward.about_uses(source, e))
            for e, backward in ((followed, own), (exact, true))
        ]
        mark.hint = found[0] or found[1] or None
    return mark
