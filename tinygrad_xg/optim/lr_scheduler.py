"""Schedules, which change an optimizer's learning rates as training goes on.

Most work from the rate that they find, so two can be combined, and a rate set by hand is kept.
`LambdaLR` and `OneCycleLR` set it from the count alone.
"""

import copy
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core import Tensor
from ..ops import Array
from ..ops.discrete import require
from ..ops.operands import as_array
from .optimizer import Optimizer

__all__ = [
    "CosineAnnealingLR", "ExponentialLR", "LRScheduler", "LambdaLR", "MultiStepLR", "OneCycleLR",
    "ReduceLROnPlateau", "StepLR",
]  # fmt: skip

_NOT_SAVED = ("optimizer", "lr_lambdas")
_SET_THE_RATE = (
    "An earlier schedule may have left it there. Before you make the next one, set "
    'optimizer.param_groups[0]["lr"] to the rate that it should start from.'
)


class LRScheduler:
    """The base of the schedules. A subclass writes `next_rate`.

    The count of steps is a tensor, so a `next_rate` that does not branch on it compiles.

    >>> class Harmonic(optim.lr_scheduler.LRScheduler):
    ...     def next_rate(self, rate, base, count):
    ...         return base / (1 + count)
    >>> schedule = Harmonic(optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0))
    >>> schedule.step()
    >>> schedule.get_last_lr()
    [0.5]
    """

    #: Whether `step` takes the epoch's metric, such as the validation loss.
    needs_metric = False
    #: Whether it only scales the rates, and so can make nothing of 0.
    _scales = False

    def __init__(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"a schedule needs an optimizer, not a {type(optimizer).__name__}")
        self.optimizer = optimizer
        self.base_lrs = self.get_last_lr()
        self.count = Tensor(0.0)
        self.check_settings()

    def check_settings(self) -> None:
        """Raise ValueError if a setting makes no sense."""
        if len(self.base_lrs) != len(self.optimizer.param_groups):
            raise ValueError(
                f"the schedule is for {len(self.base_lrs)} parameter group(s), but the optimizer "
                f"has {len(self.optimizer.param_groups)}. Add all groups before making a schedule."
            )
        for rate in self.base_lrs:
            _require_number("a rate", rate)

    def next_rate(self, rate: Any, base: float, count: Array) -> Array:
        """The rate after `count` steps, for a group that began at `base` and is now at `rate`."""
        raise NotImplementedError(f"{type(self).__name__} needs next_rate(rate, base, count)")

    def step(self) -> None:
        """Count one more epoch, or batch, and set the rates for the next."""
        if len(self.optimizer.param_groups) != len(self.base_lrs):
            self.check_settings()
        self._require_a_rate()
        self.count.array = self.count.array + 1
        self._set_rates()

    def _set_rates(self) -> None:
        for group, base in zip(self.optimizer.param_groups, self.base_lrs, strict=True):
            group["lr"] = self.next_rate(group["lr"], base, self.count.array)

    def _for_each_group(self, name: str, value: Any) -> list[Any]:
        """A setting that is given once for all the groups, or once for each."""
        count = len(self.optimizer.param_groups)
        values = list(value) if isinstance(value, Sequence) else [value] * count
        if len(values) != count:
            raise ValueError(f"{name} is one value, or one for each group, not {value!r}")
        return values

    def _require_a_rate(self) -> None:
        # This waits for the first step, since a state that is loaded before it brings its rates.
        if self._scales and not any(self.base_lrs) and not any(self.get_last_lr()):
            raise ValueError(
                f"this {type(self).__name__} began at a learning rate of 0, so nothing is learned. "
                + _SET_THE_RATE
            )

    @property
    def last_epoch(self) -> int:
        """How often `step` has been called."""
        return int(self.count)

    def get_last_lr(self) -> list[float]:
        """The rate of each parameter group."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        """The settings and the progress. The rates themselves are in the optimizer's state."""
        own = {name: x for name, x in vars(self).items() if name not in _NOT_SAVED}
        return {k: Tensor(x) if isinstance(x, Tensor) else copy.copy(x) for k, x in own.items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take all of `state` or, if any of it does not fit, none."""
        own, misfit = self.state_dict(), f"this state does not fit {type(self).__name__}"
        if differing := own.keys() ^ state.keys():
            raise ValueError(f"{misfit}: only one of the two has {sorted(map(str, differing))}")
        arrays = {k: as_array(state[k], x.dtype) for k, x in own.items() if isinstance(x, Tensor)}
        for name, array in arrays.items():
            if array.shape != own[name].shape:
                raise ValueError(f"{misfit}: {name} has shape {array.shape}")
        plain = {name: copy.copy(x) for name, x in state.items() if name not in arrays}
        trial = copy.copy(self)
        vars(trial).update(plain)
        trial.check_settings()
        vars(self).update(plain)
        for name, array in arrays.items():
            getattr(self, name).array = array


class StepLR(LRScheduler):
    """Multiply the rates by `gamma` once in every `step_size` steps.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> schedule = optim.lr_scheduler.StepLR(sgd, step_size=2, gamma=0.5)
    >>> for epoch in range(3):
    ...     schedule.step()
    ...     print(schedule.get_last_lr())
    [1.0]
    [0.5]
    [0.5]
    """

    _scales = True

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer)

    def check_settings(self) -> None:
        super().check_settings()
        _require_count("step_size", self.step_size, 1)
        _require_number("gamma", self.gamma)

    def next_rate(self, rate: Any, base: float, count: Array) -> Array:
        return rate * np.where(count % self.step_size == 0, float(self.gamma), 1.0)


class ExponentialLR(StepLR):
    """Multiply the rates by `gamma` at every step.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> optim.lr_scheduler.ExponentialLR(sgd, gamma=0.5).step()
    >>> sgd.param_groups[0]["lr"]
    0.5
    """

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class MultiStepLR(LRScheduler):
    """Multiply the rates by `gamma` at each of the steps in `milestones`.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> optim.lr_scheduler.MultiStepLR(sgd, [1, 30], gamma=0.5).step()
    >>> sgd.param_groups[0]["lr"]
    0.5
    """

    _scales = True

    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer)
        self._set_rates()  # 0 may be a milestone.

    def check_settings(self) -> None:
        super().check_settings()
        _require_number("gamma", self.gamma)
        for milestone in self.milestones:
            _require_number("a milestone", milestone)
            if milestone % 1:
                raise ValueError(f"a milestone of {milestone} is never reached: round it")

    def next_rate(self, rate: Any, base: float, count: Array) -> Array:
        for milestone in self.milestones:
            rate = rate * np.where(count == milestone, float(self.gamma), 1.0)
        return rate


class CosineAnnealingLR(LRScheduler):
    """Lower the rates to `eta_min` along half a cosine of `T_max` steps. Later they rise again.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> schedule = optim.lr_scheduler.CosineAnnealingLR(sgd, T_max=3)
    >>> for epoch in range(3):
    ...     schedule.step()
    ...     print(round(schedule.get_last_lr()[0], 6))
    0.75
    0.25
    0.0
    """

    _scales = True

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer)
        if eta_min and set(self.base_lrs) == {eta_min}:
            message = f"the learning rate is at eta_min already, and will stay. {_SET_THE_RATE}"
            warnings.warn(message, stacklevel=2)

    def _require_a_rate(self) -> None:
        if not self.eta_min:  # Otherwise it rises from 0 to that.
            super()._require_a_rate()

    def check_settings(self) -> None:
        super().check_settings()
        _require_count("T_max", self.T_max, 1)
        _require_number("eta_min", self.eta_min)

    def next_rate(self, rate: Any, base: float, count: Array) -> Array:
        before, now = ((1 + np.cos(math.pi * t / self.T_max)) / 2 for t in (count - 1, count))
        # The rate's height above eta_min is scaled, except at the bottom, where there is none.
        at_bottom = (count - 1) % (2 * self.T_max) == self.T_max
        height = rate - self.eta_min
        scaled = height * now / np.where(at_bottom, 1, before)
        return self.eta_min + np.where(at_bottom, height + (base - self.eta_min) * now, scaled)


class LambdaLR(LRScheduler):
    """Each rate is its first value times `lr_lambda(count)`. Pass one function, or one a group.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> warm_up = optim.lr_scheduler.LambdaLR(sgd, lambda count: min((count + 1) / 4, 1))
    >>> warm_up.get_last_lr(), warm_up.step(), warm_up.get_last_lr()
    ([0.25], None, [0.5])
    """

    _scales = True

    def __init__(
        self, optimizer: Optimizer, lr_lambda: Callable[[int], Any] | Sequence[Callable[[int], Any]]
    ) -> None:
        super().__init__(optimizer)
        self.lr_lambdas = self._for_each_group("lr_lambda", lr_lambda)
        self._set_rates()

    def _set_rates(self) -> None:
        groups = self.optimizer.param_groups
        for group, base, factor in zip(groups, self.base_lrs, self.lr_lambdas, strict=True):
            group["lr"] = base * factor(self.last_epoch)


class OneCycleLR(LRScheduler):
    """Raise the rates to `max_lr` and then lower them, while momentum does the opposite (Smith).

    The rate starts at `max_lr / div_factor`, and ends `final_div_factor` times lower than that.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters())
    >>> schedule = optim.lr_scheduler.OneCycleLR(sgd, max_lr=1.0, total_steps=10)
    >>> for batch in range(4):
    ...     print(round(schedule.get_last_lr()[0], 2), round(sgd.param_groups[0]["momentum"], 2))
    ...     schedule.step()
    0.04 0.95
    0.52 0.9
    1.0 0.85
    0.95 0.85
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
    ) -> None:
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("pass total_steps, or both epochs and steps_per_epoch")
            total_steps = epochs * steps_per_epoch
        self.max_lr, self.total_steps, self.pct_start = max_lr, total_steps, pct_start
        self.anneal_strategy, self.three_phase = anneal_strategy, three_phase
        self.cycle_momentum = cycle_momentum
        self.base_momentum, self.max_momentum = base_momentum, max_momentum
        self.div_factor, self.final_div_factor = div_factor, final_div_factor
        super().__init__(optimizer)
        self._set_rates()
        self.base_lrs = self.get_last_lr()

    def check_settings(self) -> None:
        super().check_settings()
        _require_count("total_steps", self.total_steps, 1)
        for name in ("max_lr", "base_momentum", "max_momentum"):
            for value in self._for_each_group(name, getattr(self, name)):
                _require_number(name, value)
        if not 0 <= self.pct_start <= (0.5 if self.three_phase else 1):
            raise ValueError(f"pct_start is the share of steps that rise, not {self.pct_start}")
        if not min(self.div_factor, self.final_div_factor) > 0:
            raise ValueError("div_factor and final_div_factor must be above 0")
        if self.anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy is 'cos' or 'linear', not {self.anneal_strategy!r}")
        if self.cycle_momentum and self.optimizer.defaults.keys().isdisjoint(["momentum", "betas"]):
            kind = type(self.optimizer).__name__
            raise ValueError(f"{kind} has no momentum to cycle: pass cycle_momentum=False")

    def step(self) -> None:
        """Count one more batch, and set the rates and the momentum for the next."""
        message = f"this cycle has had its {self.total_steps} steps. Make a new one to go on."
        require(self.count.array < self.total_steps, self.count.array, message=message)
        super().step()

    def _along(self, start: float, peak: float, end: float) -> Array:
        """The present value of something that goes from `start` by way of `peak` to `end`."""
        rise, last = self.pct_start * self.total_steps - 1, self.total_steps - 1
        corners = [(0, start), (rise, peak), *[(2 * rise, start)] * self.three_phase, (last, end)]
        value: Any = start
        for (begins, a), (ends, b) in itertools.pairwise(corners):
            if ends > begins:
                share = np.clip((self.count.array - begins) / (ends - begins), 0, 1)
                share = (
                    (1 - np.cos(math.pi * share)) / 2 if self.anneal_strategy == "cos" else share
                )
                value = np.where(self.count.array >= begins, a * (1 - share) + b * share, value)
        return value

    def _set_rates(self) -> None:
        names = "max_lr", "base_momentum", "max_momentum"
        settings = [self._for_each_group(name, getattr(self, name)) for name in names]
        for group, peak, low, high in zip(self.optimizer.param_groups, *settings, strict=True):
            start = peak / self.div_factor
            group["lr"] = self._along(start, peak, start / self.final_div_factor)
            if self.cycle_momentum and "betas" in group:
                group["betas"] = self._along(high, low, high), *group["betas"][1:]
            elif self.cycle_momentum:
                group["momentum"] = self._along(high, low, high)


class ReduceLROnPlateau(LRScheduler):
    """Multiply the rates by `factor` when a metric has not improved for over `patience` steps.

    An improvement is one by more than `threshold`, which is a share of the best value so far
    (`threshold_mode="rel"`) or an amount ("abs"). The `cooldown` steps after a cut are not counted.

    >>> sgd = optim.SGD(nn.Linear(2, 1).parameters(), lr=1.0)
    >>> schedule = optim.lr_scheduler.ReduceLROnPlateau(sgd, patience=1)
    >>> for loss in [0.5, 0.6, 0.7]:
    ...     schedule.step(loss)
    >>> schedule.get_last_lr()
    [0.1]
    """

    needs_metric = _scales = True

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        self.mode, self.factor, self.patience, self.cooldown = mode, factor, patience, cooldown
        self.threshold, self.threshold_mode = threshold, threshold_mode
        self.min_lr, self.eps = min_lr, eps
        self.best = math.inf if mode == "min" else -math.inf
        self.num_bad_epochs = self.cooldown_counter = 0
        super().__init__(optimizer)

    def check_settings(self) -> None:
        super().check_settings()
        for name, choices in {"mode": ("min", "max"), "threshold_mode": ("rel", "abs")}.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is one of {choices}, not {getattr(self, name)!r}")
        for name in ("patience", "cooldown", "num_bad_epochs", "cooldown_counter"):
            _require_count(name, getattr(self, name), 0)
        for name in ("factor", "threshold", "eps"):
            _require_number(name, getattr(self, name))
        if self.factor >= 1:
            raise ValueError(f"factor must be below 1, not {self.factor}")
        for floor in self._floors():
            _require_number("min_lr", floor)
        if not isinstance(self.best, Real):
            raise ValueError(f"best must be a number, not {self.best!r}")

    def _floors(self) -> Sequence[float]:
        return self._for_each_group("min_lr", self.min_lr)

    def _improves(self, metric: float) -> bool:
        relative = self.threshold_mode == "rel" and math.isfinite(self.best)
        margin = self.threshold * (abs(self.best) if relative else 1)
        return metric < self.best - margin if self.mode == "min" else metric > self.best + margin

    def step(self, metrics: Any = None) -> None:
        """Take the latest value of the metric, and cut the rates if it is time."""
        if metrics is None:
            raise TypeError("this schedule follows a metric: call step(validation_loss)")
        self.check_settings()
        self._require_a_rate()
        metric = float(metrics)
        self.count.array = self.count.array + 1
        self.num_bad_epochs += 1
        if self._improves(metric):
            self.best, self.num_bad_epochs = metric, 0
        if self.cooldown_counter:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            for group, floor in zip(self.optimizer.param_groups, self._floors(), strict=True):
                rate = max(group["lr"] * self.factor, floor)
                if group["lr"] - rate > self.eps:
                    group["lr"] = rate


def _require_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")


def _require_number(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a number, 0 or more, not {value!r}")
