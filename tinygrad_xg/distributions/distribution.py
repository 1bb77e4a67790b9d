"""What all distributions share: shapes, parameters and the checks of their values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import Tensor, composite, no_grad
from ..core.pytorch import default_float
from ..creation import as_tensor
from ..ops.discrete import require

type Shape = Sequence[int]


class Distribution:
    """A batch of distributions. A draw has shape `sample_shape + batch_shape + event_shape`.

    Parameters and values are checked unless `validate_args` is False. A subclass writes `log_prob`,
    and `rsample` or `sample`.

    >>> xg.distributions.Normal(xg.zeros(3), 1).sample((5,)).shape
    (5, 3)
    """

    #: Whether a draw can carry a gradient back to the parameters.
    has_rsample = False
    _validate_args = True
    #: The parameters that `repr` shows.
    _shown: tuple[str, ...] = ()
    mean: Any
    variance: Any

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self.batch_shape, self.event_shape = tuple(batch_shape), tuple(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Turn the checks on or off, wherever `validate_args` is not given."""
        Distribution._validate_args = bool(value)

    @property
    def stddev(self) -> Tensor:
        """The standard deviation."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Random draws, through which no gradient flows."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Random draws that are a function of the parameters, and so have a gradient."""
        raise NotImplementedError(
            f"a draw from {type(self).__name__} has no gradient. Use sample(), and differentiate "
            "its log_prob."
        )

    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the probability, or of the density, at `value`."""
        raise NotImplementedError(f"{type(self).__name__} has no log_prob")

    def entropy(self) -> Tensor:
        """The mean of `-log_prob`, in nats."""
        raise NotImplementedError(f"{type(self).__name__} has no entropy")

    def perplexity(self) -> Tensor:
        """`exp(entropy())`."""
        return self.entropy().exp()

    def _extended_shape(self, sample_shape: Shape = ()) -> tuple[int, ...]:
        return (*sample_shape, *self.batch_shape, *self.event_shape)

    def _check(self, holds: Callable[..., Any], message: str, *tensors: Tensor) -> None:
        """Require `holds(*tensors)` everywhere. The message shows the first one's bad entry."""
        if self._validate_args:
            _checked(holds, message, *tensors)

    def __repr__(self) -> str:
        tensors = {name: getattr(self, name) for name in self._shown}
        parts = [f"{k}: {x.item() if x.size == 1 else x.shape}" for k, x in tensors.items()]
        return f"{type(self).__name__}({', '.join(parts)})"


@composite
def _checked(holds: Callable[..., Any], message: str, *tensors: Tensor) -> Tensor:
    arrays = [x.array for x in tensors]
    return tensors[0]._wrap(require(holds(*arrays), arrays[0], message=message))


def is_number(x: Any) -> Any:
    return x == x


def floats(*values: Any) -> list[Tensor]:
    """Tensors of floats. Numbers, arrays and integers take the dtype of a tensor beside them."""
    tensors_first = sorted(values, key=lambda x: not isinstance(x, Tensor))
    dtypes = (as_tensor(x).dtype for x in tensors_first)
    dtype = next((x for x in dtypes if x.kind == "f"), default_float())
    return [
        x if isinstance(x, Tensor) and x.dtype.kind == "f" else Tensor(x, dtype) for x in values
    ]


def broadcast(*values: Any) -> list[Any]:
    """`floats`, all of one shape."""
    tensors = floats(*values)
    if all(x.shape == tensors[0].shape for x in tensors):
        return tensors
    shape = np.broadcast_shapes(*[x.shape for x in tensors])
    return [x if x.shape == shape else x.broadcast_to(shape) for x in tensors]


def probs_or_logits(probs: Any, logits: Any) -> Tensor:
    """Whichever of the two was given."""
    if (probs is None) == (logits is None):
        raise ValueError("pass either probs or logits, and not both")
    return floats(logits if probs is None else probs)[0]


def inside_unit(probs: Tensor) -> Tensor:
    """Probabilities kept from 0 and 1, as in PyTorch, so that their logarithms are finite."""
    eps = float(np.finfo(probs.dtype).eps)
    return probs.clip(eps, 1 - eps)
