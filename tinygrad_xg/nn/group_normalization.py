"""Normalising each sample's channels in groups, or one by one, whatever else is in the batch."""

import math
from typing import Any, ClassVar

from ..core import Tensor, composite
from .inputs import as_floats, check_maps, whole
from .normalization import (
    Affine,
    WithStatistics,
    batch_norm,
    checked,
    column,
    moments,
    moved,
    update_running,
)


def group_norm(
    input: Any, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Tensor:
    """Normalise each sample's channels, along axis 1, in `num_groups` equal groups.

    >>> F.group_norm([[1.0, 5.0, 70.0, 30.0]], 2, eps=0).tolist()
    [[-1.0, 1.0, 1.0, -1.0]]
    """
    x = as_floats(input, weight if isinstance(weight, Tensor) else None)
    if x.ndim < 2 or x.shape[1] % whole("num_groups", num_groups):
        raise ValueError(
            f"this takes (batch, channels, ...) with channels that split into {num_groups} groups, "
            f"not shape {x.shape}"
        )
    weight, bias = checked(x.shape[1:2], x, weight=weight, bias=bias)
    return _by_group(x, int(num_groups), weight, bias, eps)[0]


@composite
def _by_group(
    x: Tensor, groups: int, weight: Any, bias: Any, eps: float, share: Any = None, *running: Any
) -> tuple[Tensor, ...]:
    """The output, and the new values of any running statistics."""
    n = math.prod(x.shape[1:]) // groups
    mean, centred, variance = moments(x.reshape((len(x), groups, n)), (2,))
    out = (centred * (1 / (variance + eps).sqrt())).reshape(x.shape)
    out = out if weight is None else out * column(weight, x)
    out = out if bias is None else out + column(bias, x)
    if not running:
        return (out,)
    return out, *moved(running, mean.mean(axis=0), variance.mean(axis=0), n, share)


def instance_norm(
    input: Any,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of each sample by itself. The rest is as in `batch_norm`.

    >>> F.instance_norm([[[1.0, 5.0], [70.0, 30.0]]], eps=0).tolist()
    [[[-1.0, 1.0], [1.0, -1.0]]]
    """
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, eps=eps)
    x = as_floats(input, next((t for t in (weight, running_mean) if isinstance(t, Tensor)), None))
    if math.prod(x.shape[2:]) < 2:
        raise ValueError(
            "instance normalisation takes (batch, channels, ...) with several values a channel, "
            f"not shape {x.shape}"
        )
    statistics = {"running_mean": running_mean, "running_var": running_var}
    weight, bias, *_ = checked(x.shape[1:2], x, weight=weight, bias=bias, **statistics)
    running = [] if running_mean is None and running_var is None else [running_mean, running_var]
    out, *values = _by_group(x, x.shape[1], weight, bias, eps, momentum, *running)
    update_running(running, values)
    return out


class GroupNorm(Affine):
    """`F.group_norm` as a layer, with a scale and a shift for each channel.

    >>> nn.GroupNorm(4, 32)(np.zeros((1, 32, 7, 7))).shape
    (1, 32, 7, 7)
    """

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: str | None = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_groups = whole("num_groups", num_groups)
        self.num_channels = whole("num_channels", num_channels)
        if num_channels % num_groups:
            raise ValueError(f"num_groups={num_groups} must divide num_channels={num_channels}")
        self.eps, self.affine = eps, affine
        super().__init__((num_channels,), affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Any) -> Tensor:
        return group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class _InstanceNorm(WithStatistics):
    _axes: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: str | None = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        options = eps, momentum, affine, track_running_stats, device, dtype
        super().__init__(num_features, *options, bias=bias)

    def forward(self, input: Any) -> Tensor:
        x = as_floats(input, self.running_mean if self.weight is None else self.weight)
        check_maps(x, self._axes)
        if x.ndim == self._axes + 1:
            return _InstanceNorm.forward(self, x[None])[0]
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        own = self.training or not self.track_running_stats
        return instance_norm(x, *tensors, own, self.momentum or 0.0, self.eps)


class InstanceNorm1d(_InstanceNorm):
    """`F.instance_norm` for sequences. By default it has no parameters and keeps no statistics.

    >>> nn.InstanceNorm1d(1, eps=0)([[9.0, 11.0]]).tolist()
    [[-1.0, 1.0]]
    """

    _axes = 1


class InstanceNorm2d(_InstanceNorm):
    """`F.instance_norm` for images.

    >>> list(nn.InstanceNorm2d(3, affine=True).state_dict())
    ['weight', 'bias']
    """

    _axes = 2
