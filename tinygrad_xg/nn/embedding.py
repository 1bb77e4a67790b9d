"""A table with a learned row for each token."""

from typing import Any, Self

import numpy as np

from ..core import Tensor, composite
from ..ops.discrete import require
from ..tape import within
from . import init
from .inputs import as_floats, as_tensor, refuse, whole
from .module import Module, Parameter, blank_parameter


def _refuse_options(max_norm: Any, norm_type: float, by_frequency: bool, sparse: bool) -> None:
    refuse(max_norm=max_norm is not None, norm_type=norm_type != 2)
    refuse(scale_grad_by_freq=by_frequency, sparse=sparse)


def _padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"padding_idx={padding_idx} is not one of the table's {rows} rows")
    return padding_idx if padding_idx is None else int(padding_idx) % rows


def embedding(
    input: Any,
    weight: Any,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The row of `weight` for each index. The row `padding_idx` gets no gradient.

    >>> F.embedding([1, 1, 0], [[0.5], [7.0]]).tolist()
    [[7.0], [7.0], [0.5]]
    """
    _refuse_options(max_norm, norm_type, scale_grad_by_freq, sparse)
    tokens, weight = as_tensor(input), as_floats(weight)
    if weight.ndim != 2:
        raise ValueError(f"an embedding's weight is a matrix, not of shape {weight.shape}")
    if tokens.dtype.kind not in "iu":
        raise TypeError(f"an embedding takes integers, not {tokens.dtype}. Use .astype(int).")
    return _rows(tokens, weight, padding_idx)


@composite(safe=lambda tokens, weight, padding_idx: within(tokens, 0, len(weight) - 1))
def _rows(tokens: Tensor, weight: Tensor, padding_idx: int | None) -> Tensor:
    # Plain indexing would take -1 for the last row, and so hide a mistake.
    indices, last = tokens.array, len(weight) - 1
    message = f"index {{}} is not in the embedding, whose rows run from 0 to {last}"
    require((indices >= 0) & (indices <= last), indices, message=message, error=IndexError)
    rows: Any = weight[tokens]
    if padding_idx is not None:
        padding = tokens == _padding_row(padding_idx, len(weight))
        rows = np.where(padding[..., None], rows.detach(), rows)
    return rows


class Embedding(Module):
    """`F.embedding` as a layer. The rows start as standard normal, and the padding row as zeros.

    >>> nn.Embedding(100, 8)([[3, 1, 4]]).shape
    (1, 3, 8)
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        *,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        _refuse_options(max_norm, norm_type, scale_grad_by_freq, sparse)
        self.num_embeddings = whole("num_embeddings", num_embeddings)
        self.embedding_dim = whole("embedding_dim", embedding_dim)
        self.padding_idx = _padding_row(padding_idx, num_embeddings)
        self.weight = blank_parameter((num_embeddings, embedding_dim), device, dtype)
        self.reset_parameters()

    @classmethod
    def from_pretrained(
        cls, embeddings: Any, freeze: bool = True, padding_idx: int | None = None, **options: Any
    ) -> Self:
        """A layer with these rows.

        >>> nn.Embedding.from_pretrained([[0.5], [7.0]])([1]).tolist()
        [[7.0]]
        """
        weight = Parameter(embeddings, requires_grad=not freeze)
        if weight.ndim != 2:
            raise ValueError(f"embeddings is a matrix, not of shape {weight.shape}")
        layer = cls(1, weight.shape[1], **options)  # Drawing a large table would be wasted.
        layer.num_embeddings, layer.weight = len(weight), weight
        layer.padding_idx = _padding_row(padding_idx, len(weight))
        return layer

    def reset_parameters(self) -> None:
        """Draw new rows."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.data[self.padding_idx] = 0

    def forward(self, input: Any) -> Tensor:
        return embedding(input, self.weight, self.padding_idx)
