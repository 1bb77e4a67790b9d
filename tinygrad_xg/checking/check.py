"""`gradcheck`: compare a gradient with finite differences, and explain any difference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ops import Array
from . import points
from .blame import Blame, second_order_faults
from .choice import require_no_wrong_gradient, subject_of
from .comparison import Comparison, compare
from .lines.search import wrong_lines
from .plain.diagnosis import plain_faults
from .plain.subject import PlainSubject
from .report import Fault, GradcheckError, Report, Row, WrongLine
from .subjects import Run, Subject, TensorSubject

#: How many entries of each input are checked when there are too many in all.
SAMPLE = 16
_NOWHERE = "The function is not finite at any other point that was tried."
_NO_LINE = (
    "No line is named. That needs the source as it was run, and inputs small enough for some "
    "hundreds of runs."
)
_NO_SLOPE = (
    "No other point that was tried shows a slope either, so a wrong gradient would have agreed "
    "too. Does the function read its arguments, and does a much larger term drown them?"
)


def gradcheck(
    function: Any,
    inputs: Any = (),
    *,
    target: Any = None,
    loss: Any = None,
    gradient: Any = None,
    backward: Any = None,
    update: Any = None,
    lr: float | None = None,
    wrt: Sequence[str] | None = None,
    order: int = 1,
    rtol: float = 1e-6,
    max_entries: int = 5000,
    seed: int = 0,
    raise_exception: bool = True,
) -> Report:
    """Check the gradient of `function(*inputs)` against finite differences, in float64.

    Float arrays and tensors that require a gradient are checked, and so are the parameters of a
    module. With `loss`, the function checked is `loss(function(*inputs), target)`. `order=2` checks
    second derivatives too.

    A hand-written NumPy gradient comes as `gradient=f`, as `gradient=True` if the function returns
    `(loss, gradients)`, as `backward=f` if it returns `(out, cache)`, or as `update=step` with its
    rate `lr`. An object with `forward` and `backward` needs none of these, nor does a PyTorch
    `Function`. `wrt` names the inputs that get a gradient, where that is not clear.

    Up to `max_entries` entries in all, each is checked; beyond that, a sample from every input and
    random directions. An entry is wrong if its relative error is above `rtol`, after allowing for
    rounding. A report that fails or is inconclusive raises `GradcheckError`, unless
    `raise_exception=False`.

    >>> xg.gradcheck(nn.Linear(3, 2), [np.ones((4, 3))], target=[0, 1, 1, 0],
    ...              loss=nn.CrossEntropyLoss()).verdict
    'pass'
    >>> cube = xg.Op("cube", lambda x: x**3, [lambda grad, out, x: -grad * 3 * x**2])
    >>> report = xg.gradcheck(lambda x: cube(x.tanh()), [[1.0, 2.0]], raise_exception=False)
    >>> report.op, report.hint
    ('cube', 'The sign is flipped: the negative of this gradient is right.')
    >>> xg.gradcheck(lambda x: np.sum(x**2), [np.arange(3.0)], gradient=lambda x: 2 * x).verdict
    'pass'
    """
    __tracebackhide__ = True
    if order not in (1, 2):
        raise ValueError(f"order is 1 or 2, not {order!r}")
    if not 0 < rtol < 1:
        raise ValueError(f"rtol is a relative error between 0 and 1, not {rtol!r}")
    if target is not None and loss is None:
        raise TypeError("a target needs a loss to compare it with, such as loss=nn.MSELoss()")
    if lr is not None and not 0 < lr < np.inf:
        raise ValueError(f"lr is a learning rate above 0, not {lr!r}")

    options = {"gradient": gradient, "backward": backward, "update": update, "lr": lr}
    options |= {"loss": loss, "target": target, "wrt": [wrt] if isinstance(wrt, str) else wrt}
    check = _Check(rtol, max_entries, np.random.default_rng(seed))
    with np.errstate(all="ignore"):  # Long steps may well leave the function's domain.
        subject = subject_of(function, inputs, options)
        if isinstance(subject, PlainSubject):
            if order == 2:
                raise TypeError(
                    "a hand-written gradient is checked to first order. For second derivatives, "
                    "check the gradient function against the Hessian."
                )
            try:
                report = check.report(subject)
            finally:
                subject.state.restore()
        else:
            assert isinstance(subject, TensorSubject)
            report = check.report(subject)
            if order == 2 and report:
                check.add_second_order(subject, report)
    if raise_exception and not report:
        raise GradcheckError(report)
    return report


@dataclass
class _Finding:
    """How the gradient fared at one point."""

    run: Run
    comparisons: list[Comparison]
    faults: list[Fault]
    on_kink: bool

    @property
    def flat(self) -> set[int]:
        """The inputs in which no slope stands out from rounding."""
        return {i for i, c in enumerate(self.comparisons) if c.blurred and len(c.lines)}


@dataclass
class _Check:
    rtol: float
    max_entries: int
    rng: np.random.Generator

    def report(self, subject: Subject) -> Report:
        if not subject.names:
            raise ValueError(
                "there is nothing to check. Pass a float array, a tensor with requires_grad=True, "
                "or a module with parameters that are not frozen. Write 1.0 for 1."
            )
        run = subject.run(subject.values, self.rng)
        _require_sound(subject, run)
        found, notes = self.examine(subject, run), []
        untested = set()
        if found.on_kink:
            sides = points.runs(subject, points.off_kink(run.values, self.rng), self.rng)
            nearby = [self.examine(subject, side) for side in sides]
            if failed := [finding for finding in nearby if finding.faults]:
                found = failed[0]
                notes.append("The inputs lie on a kink, so these values are from a point close by.")
            elif nearby:
                notes.append("The gradient is right close by, with each value moved by about 0.1%.")
                found.faults = []
                for comparison in found.comparisons:
                    comparison.kink |= comparison.wrong
                    comparison.stuck |= comparison.wrong
                    comparison.wrong[:] = False
            else:
                notes.append("The function is not finite close by, so the kinks are untested.")
                untested = {i for i, c in enumerate(found.comparisons) if c.stuck.all()}
        if not found.faults and (found.flat or any(map(points.is_special, run.values))):
            found, note, doubtful = self.look_further(subject, found)
            notes.append(note)
            untested |= doubtful
        results = zip(subject.names, found.run.gradients, found.comparisons, strict=True)
        rows = [] if found.run.error else [self.row(*result) for result in results]
        for i in untested if not found.faults else ():
            rows[i].verdict = "inconclusive"
        notes = _notes(subject, found) + notes
        report = Report(rows, found.faults, notes, self.rtol, subject.whose, subject.unchecked(run))
        if found.faults and isinstance(subject, PlainSubject) and subject.form.in_numpy:
            report.lines = self.wrong_lines(subject, found)
            notes += [_NO_LINE] * (not report.lines)
        return report

    def wrong_lines(self, subject: PlainSubject, found: _Finding) -> list[WrongLine]:
        if any(map(points.is_special, found.run.values)):  # Here, unlike values may be equal.
            for run in points.runs(subject, points.nearby(found.run.values, self.rng), self.rng):
                if (other := self.examine(subject, run)).faults:
                    found = other
                    break
        return wrong_lines(subject, found.run, found.comparisons, self.rtol)

    def look_further(self, subject: Subject, found: _Finding) -> tuple[_Finding, str, set[int]]:
        """Check again, where round values, symmetry or vanishing slopes could hide a fault.

        This gives the finding to report, a note, and the inputs of which nothing was learned.
        """
        lucky = "The inputs have round or repeated values, or slopes of 0, which can hide a fault."
        flat, others = found.flat, []
        for draw, place in (points.nearby, "a point nearby"), (points.afresh, "a random point"):
            for run in points.runs(subject, draw(subject.values, self.rng), self.rng):
                others.append(other := self.examine(subject, run, sample=True))
                if other.faults and not other.on_kink:
                    return other, f"{lucky} They do, so these values are from {place}.", set()
                if not (flat := flat & other.flat):
                    return found, f"{lucky} The gradient is right at {place} too.", set()
        if others and isinstance(subject, TensorSubject):  # Its rules were tested one by one.
            return found, f"{lucky} The gradient is right at other points too.", set()
        if others and len(flat) < len(subject.names):
            # A slope may be 0 everywhere, as that of a bias before batch normalisation is.
            flat = {i for i in flat if not _is_zero(found.comparisons[i])}
        if not flat:
            elsewhere = "The gradient is right at other points too." if others else _NOWHERE
            return (
                found,
                f"{lucky} {elsewhere}",
                set() if others else set(range(len(subject.names))),
            )
        return found, _NO_SLOPE, flat

    def examine(self, subject: Subject, run: Run, sample: bool = False) -> _Finding:
        """Compare every input's gradient at one point, and look for the cause of what is wrong."""
        everything = sum(x.size for x in run.values) <= (200 if sample else self.max_entries)
        comparisons = []
        for i, gradient in enumerate(run.gradients):
            site = subject.site(run, i, self.rng)
            count = site.x.size if everything else SAMPLE
            comparisons.append(compare(site, np.asarray(gradient), count, self.rtol, self.rng))
        wrong = [i for i, comparison in enumerate(comparisons) if comparison.wrong.any()]
        on_kink = any(comparison.stuck.any() for comparison in comparisons)

        if isinstance(subject, PlainSubject):
            faults = plain_faults(subject, run, comparisons)
            return _Finding(run, comparisons, faults, on_kink and not faults)
        assert isinstance(subject, TensorSubject)
        if subject.may_hold_gradient:
            require_no_wrong_gradient(subject, run)
        blame, faults = Blame(subject, run, self.rtol, self.rng), []
        doubtful = on_kink or any(c.blurred for c in comparisons)
        if wrong or run.error or doubtful or not subject.is_linear(run, self.rng):
            faults = blame.wrong_rules()
        if run.error and not faults:
            raise run.error
        if wrong and not faults:
            # Conventions at kinks need not add up: relu(x) - relu(-x) claims a slope of 0 at 0.
            fault, on_kink = blame.trace(wrong[0], comparisons[wrong[0]])
            return _Finding(run, comparisons, [fault], on_kink)
        faults = faults or blame.impure_rules()
        return _Finding(run, comparisons, faults, on_kink and not faults)

    def add_second_order(self, subject: TensorSubject, report: Report) -> None:
        first = Blame(subject, subject.run(subject.values, self.rng), self.rtol, self.rng)
        try:
            second = self.report(subject.derivative(self.rng))
        except Exception:  # perhaps from a rule that cannot take tensors
            report.faults = second_order_faults(first)
            if not report.faults:
                raise
        else:
            report.rows += second.rows
            report.notes = list(dict.fromkeys(report.notes + second.notes))
            if not second:
                report.faults = (not second.op and second_order_faults(first)) or second.faults

    def row(self, name: str, gradient: Array, c: Comparison) -> Row:
        lines, site, count = c.lines, c.lines.site, len(c.lines.entries)
        shapes = site.x.shape, np.shape(gradient)
        if not len(lines):  # Every entry is infinite.
            return Row(name, *shapes, "pass", 0, 0, 0, 0, None, 0, 0, 0, ([], []))
        worst = c.worst(self.rtol)
        index = np.unravel_index(lines.entries[worst], site.x.shape) if worst < count else None

        rungs = np.arange(len(lines.steps))
        centred = lines.slopes(rungs, np.full(len(rungs), worst)).mean(axis=0)
        scale = np.maximum(np.abs(centred), abs(c.claimed[worst]))
        curve = (
            lines.steps[:, worst],
            np.abs(centred - c.claimed[worst]) / np.where(scale, scale, 1),
        )
        # For a single output, show the gradient itself and not a random multiple of it.
        weight = site.upstream.item() if site.upstream.size == 1 else 1
        return Row(
            name,
            *shapes,
            "fail" if c.wrong.any() else "kink" if c.kink.any() else "pass",
            count,
            len(lines.directions),
            int(c.wrong[:count].sum()),
            int(c.kink[:count].sum()),
            None if index is None else tuple(map(int, index)),
            float(c.claimed[worst] / weight),
            float(c.measured[worst] / weight),
            np.nan if c.stuck[worst] else float(c.errors(self.rtol)[worst]),
            curve,
        )


def _is_zero(c: Comparison) -> bool:
    """Whether the slopes are known to be 0, and not merely lost in the rounding of a large sum."""
    return bool(c.doubt.min() * c.lines.site.sizes.max() < 1e-6)


def _require_sound(subject: Subject, run: Run) -> None:
    outputs: list[Array] = run.outputs
    if any(np.isnan(x).any() for x in outputs) or not any(np.isfinite(x).any() for x in outputs):
        raise ValueError(
            "the function gives NaN or inf at these inputs, so it has no gradient to check. "
            "For a function of tensors, `with xg.detect_anomaly():` names the op."
        )
    if not all(map(np.array_equal, outputs, subject.outputs(run.values), strict=False)):
        raise ValueError(
            "the function gave two results for the same inputs. Draws from xg and np.random are "
            "replayed, and writes to tensors undone. Seed any other randomness inside the "
            "function, and keep other changing state out of it."
        )


def _notes(subject: Subject, found: _Finding) -> list[str]:
    run, notes = found.run, []
    if run.error:
        return ["The backward pass raised an error, so there was no gradient to compare."]
    if any(len(c.lines.directions) for c in found.comparisons):
        notes.append(
            f"There are {sum(x.size for x in run.values):,} entries, which is more than "
            "max_entries. Each large input was checked at sampled entries, and along 2 random "
            "directions that move all its entries."
        )
    if any(c.kink.any() for c in found.comparisons):
        notes.append(
            "At a kink, such as relu at 0 or a tie in max, the slopes on the two sides differ, "
            "so a difference across it says nothing. Near one, shorter steps were used."
        )
    pairs = zip(subject.names, found.comparisons, strict=True)
    if flat := [name for name, c in pairs if c.blurred and not (c.stuck | c.wrong).any()]:
        rest = " The rules were also tested one by one." * isinstance(subject, TensorSubject)
        notes.append(f"No slope stands out from rounding for {', '.join(flat)}.{rest}")
    if run.eps > 1e-15:
        notes.append("The function casts to a float narrower than float64, so the check is coarse.")
    if sum(out.size for out in run.outputs) > 1:
        notes.append("The values are for a random weighted sum of the outputs.")
    return notes
