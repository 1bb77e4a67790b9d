"""Layers that bring values to mean 0 and variance 1, then scale and shift them."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..core import Tensor, composite, wrap
from ..ops.discrete import as_number
from ..ops.reductions import count
from . import init
from .inputs import as_floats, as_tensor, check_shape, probability, whole
from .module import Module
from .parameter import Buffer, blank_parameter, layer_dtype


def normalize(input: Any, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to a p-norm of 1.

    >>> F.normalize([[3.0, 4.0]])
    tensor([[0.6, 0.8]])
    """
    x: Any = as_floats(input)
    return x / x.norm(p, dim, True).clip(eps)


def cosine_similarity(x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between the vectors along `dim`.

    >>> F.cosine_similarity([[3.0, 4.0]], [[2.0, 0.0]])
    tensor([0.6])
    """
    a, b = (normalize(x, 2, dim, eps) for x in np.broadcast_arrays(as_floats(x1), as_floats(x2)))
    return (a * b).sum(axis=dim)


def moments(x: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, `x` less that, and the variance. Squaring before centring would lose digits."""
    mean = x.mean(axis=axes, keepdims=True)
    centred = x - mean
    return mean, centred, centred.square().mean(axis=axes, keepdims=True)


def checked(shape: tuple[int, ...], x: Tensor, **named: Any) -> list[Any]:
    tensors = {name: t if t is None else as_tensor(t, x.dtype) for name, t in named.items()}
    for name, tensor in tensors.items():
        check_shape(f"for an input of shape {x.shape}, {name}", tensor, shape)
    return list(tensors.values())


def _shape(lengths: int | Sequence[int]) -> tuple[int, ...]:
    listed = lengths if isinstance(lengths, tuple | list) and lengths else [lengths]
    return tuple(whole("normalized_shape", n) for n in listed)


def _ending(x: Tensor, lengths: int | Sequence[int]) -> tuple[int, ...]:
    shape = _shape(lengths)
    if x.shape[-len(shape) :] != shape:
        raise ValueError(f"this layer takes shapes that end in {shape}, not {x.shape}")
    return shape


def layer_norm(
    input: Any,
    normalized_shape: int | Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each sample by itself, over the last axes, whose lengths are `normalized_shape`.

    >>> F.layer_norm([[1.0, 5.0]], [2], eps=0)
    tensor([[-1.,  1.]])
    """
    x = as_floats(input, weight if isinstance(weight, Tensor) else None)
    shape = _ending(x, normalized_shape)
    weight, bias = checked(shape, x, weight=weight, bias=bias)
    return _by_sample(x, len(shape), weight, bias, eps)


@composite
def _by_sample(x: Tensor, axes: int, weight: Any, bias: Any, eps: float) -> Tensor:
    _, centred, variance = moments(x, tuple(range(-axes, 0)))
    out = centred * (1 / (variance + eps).sqrt())
    out = out if weight is None else out * weight
    return out if bias is None else out + bias


def rms_norm(
    input: Any, normalized_shape: int | Sequence[int], weight: Any = None, eps: float | None = None
) -> Tensor:
    """`layer_norm` without the centring: divide by the root mean square over the last axes.

    >>> F.rms_norm([[1.0, 7.0]], [2])
    tensor([[0.2, 1.4]])
    """
    x = as_floats(input, weight if isinstance(weight, Tensor) else None)
    shape = _ending(x, normalized_shape)
    (weight,) = checked(shape, x, weight=weight)
    return _by_size(x, len(shape), weight, float(np.finfo(x.dtype).eps) if eps is None else eps)


@composite
def _by_size(x: Tensor, axes: int, weight: Any, eps: float) -> Tensor:
    out = x * (x.square().mean(axis=tuple(range(-axes, 0)), keepdims=True) + eps).rsqrt()
    return out if weight is None else out * weight


def batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel, along axis 1, by the running statistics.

    In training it uses the batch's own instead, and moves the running ones (if they are not None)
    a share `momentum` of the way towards them.

    >>> mean, variance = xg.zeros(1), xg.ones(1)
    >>> F.batch_norm([[9.0], [11.0]], mean, variance, training=True, eps=0).tolist(), mean
    ([[-1.0], [1.0]], tensor([1.]))
    """
    x = as_floats(input, next((t for t in (weight, running_mean) if isinstance(t, Tensor)), None))
    if x.ndim < 2:
        raise ValueError(f"batch normalisation takes (batch, channels, ...), not shape {x.shape}")
    weight, bias, mean, variance = checked(
        x.shape[1:2],
        x,
        weight=weight,
        bias=bias,
        running_mean=running_mean,
        running_var=running_var,
    )
    if not training:
        if mean is None or variance is None:
            raise ValueError("outside training, batch_norm needs running_mean and running_var")
        return _by_running(x, mean, variance, weight, bias, eps)
    if count(x, (0, *range(2, x.ndim))) < 2:
        raise ValueError(
            f"in training, batch normalisation needs several values a channel, but the input "
            f"has shape {x.shape}. Use a larger batch, or call model.eval() to predict."
        )
    out, *values = _by_batch(x, mean, variance, weight, bias, momentum, eps)
    update_running([running_mean, running_var], values)
    return out


def update_running(running: Sequence[Any], values: Sequence[Tensor]) -> None:
    """Give new values to those running statistics that are not None."""
    if not all(t is None or isinstance(t, Tensor) for t in running):
        raise TypeError("the running statistics must be tensors, or their update would be lost")
    for tensor, new in zip([t for t in running if t is not None], values, strict=True):
        tensor.data = new


@composite
def _by_batch(
    x: Tensor, running_mean: Any, running_var: Any, weight: Any, bias: Any, share: Any, eps: float
) -> tuple[Tensor, ...]:
    """The output, and the new values of those running statistics that are not None."""
    axes = (0, *range(2, x.ndim))
    mean, centred, variance = moments(x, axes)
    running = moved((running_mean, running_var), mean, variance, count(x, axes), share)
    return _scaled(centred, variance, weight, bias, eps), *running


def moved(running: Any, mean: Tensor, variance: Tensor, n: int, share: Any) -> list[Tensor]:
    """The running mean and variance, a share of the way towards those of `n` values."""
    share = as_number(share.array) if isinstance(share, Tensor) else share
    pairs = zip(running, (mean.array, variance.array * (n / (n - 1))), strict=True)
    return [
        wrap((1 - share) * as_tensor(old).array + share * new.reshape(-1))
        for old, new in pairs
        if old is not None
    ]


@composite
def _by_running(
    x: Tensor, mean: Tensor, variance: Tensor, weight: Any, bias: Any, eps: float
) -> Any:
    return _scaled(x - column(mean, x), column(variance, x), weight, bias, eps)


def _scaled(centred: Tensor, variance: Tensor, weight: Any, bias: Any, eps: float) -> Tensor:
    out = centred * ((1 if weight is None else column(weight, centred)) / (variance + eps).sqrt())
    return out if bias is None else out + column(bias, centred)


def column(vector: Tensor, x: Tensor) -> Tensor:
    """A vector, lined up with axis 1 of `x`."""
    return vector.reshape((-1,) + (1,) * (x.ndim - 2))


class Affine(Module):
    """A scale that starts at 1 and a shift that starts at 0, each optional."""

    def __init__(
        self, shape: tuple[int, ...], affine: bool, bias: bool, device: str | None, dtype: Any
    ) -> None:
        weight = blank_parameter(shape, device, dtype)
        self.weight = weight if affine else None
        self.bias = blank_parameter(shape, device, dtype) if affine and bias else None

    def reset_parameters(self) -> None:
        """Go back to the start."""
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)


class LayerNorm(Affine):
    """`F.layer_norm` as a layer.

    >>> nn.LayerNorm(2, eps=0)([[1.0, 5.0]]).tolist()
    [[-1.0, 1.0]]
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.normalized_shape = _shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        super().__init__(self.normalized_shape, elementwise_affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Any) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(Affine):
    """`F.rms_norm` as a layer.

    >>> list(nn.RMSNorm(8).state_dict())
    ['weight']
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        self.normalized_shape = _shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        super().__init__(self.normalized_shape, elementwise_affine, False, device, dtype)
        self.reset_parameters()

    def forward(self, input: Any) -> Tensor:
        return rms_norm(input, self.normalized_shape, self.weight, self.eps)


class WithStatistics(Affine):
    """A layer that may keep a running mean and variance for each channel."""

    running_mean: Any
    running_var: Any
    num_batches_tracked: Any

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: str | None = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_features, self.eps = whole("num_features", num_features), eps
        self.momentum = momentum if momentum is None else probability("momentum", momentum)
        self.affine, self.track_running_stats = affine, track_running_stats
        super().__init__((num_features,), affine, bias, device, dtype)
        self.running_mean = self.running_var = self.num_batches_tracked = None
        if track_running_stats:
            self.running_mean = Buffer(np.zeros(num_features), layer_dtype(dtype))
            self.running_var = Buffer(np.ones(num_features), layer_dtype(dtype))
            self.num_batches_tracked = Buffer(0, np.int64)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far."""
        if self.running_mean is not None:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        """Go back to the start."""
        super().reset_parameters()
        self.reset_running_stats()


class _BatchNorm(WithStatistics):
    #: Tells `fit` to join a last batch of one row to the batch before it.
    needs_several_rows = True
    _takes: ClassVar[dict[int, str]]

    def forward(self, input: Any) -> Tensor:
        x = as_floats(input, self.running_mean if self.weight is None else self.weight)
        if x.ndim not in self._takes or x.shape[1] != self.num_features:
            shapes = " or ".join(self._takes.values()).format(self.num_features, self.num_features)
            raise ValueError(f"this layer takes {shapes}, but its input has shape {x.shape}")
        if self.running_mean is None or (self.training and not self.track_running_stats):
            return batch_norm(x, None, None, self.weight, self.bias, True, eps=self.eps)
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        if not self.training:
            return batch_norm(x, *tensors, eps=self.eps)
        seen = self.num_batches_tracked.array + 1
        momentum: Any = wrap(1 / seen) if self.momentum is None else self.momentum
        out = batch_norm(x, *tensors, True, momentum, self.eps)
        self.num_batches_tracked.array = seen  # Last, so that a refused batch does not count.
        return out


class BatchNorm1d(_BatchNorm):
    """`F.batch_norm` for rows or sequences. With `momentum=None` all batches count equally.

    >>> layer = nn.BatchNorm1d(1, eps=0)
    >>> layer([[9.0], [11.0]]).tolist(), layer.running_mean.tolist()
    ([[-1.0], [1.0]], [1.0])
    """

    _takes: ClassVar = {2: "(batch, {})", 3: "(batch, {}, length)"}


class BatchNorm2d(_BatchNorm):
    """`F.batch_norm` for images.

    >>> list(nn.BatchNorm2d(3).state_dict())
    ['weight', 'bias', 'running_mean', 'running_var', 'num_batches_tracked']
    """

    _takes: ClassVar = {4: "(batch, {}, height, width)"}
