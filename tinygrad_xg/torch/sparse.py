"""Sparse matrices, as graph networks use them: dense ones whose products skip the zeros."""

from typing import Any

import numpy as np
lazy import scipy.sparse

from ..core import Tensor, wrap
from ..creation import as_tensor
from ..ops import Op
from .modules import lacking

__getattr__ = lacking(__name__)


class _Sparse(Tensor):
    __slots__ = ("_dense", "_product")
    is_sparse = True

    def __init__(self, dense: Tensor) -> None:
        self._dense = wrap(dense.array, None, self)._array
        matrix = scipy.sparse.csr_array(self._dense)
        # Each of the two is the other's derivative.
        product: Op = Op("sparse_mm", matrix.dot, [lambda grad, out, x: transposed(grad)])
        transposed = Op("sparse_mm", matrix.T.dot, [lambda grad, out, x: product(grad)])
        self._product = product

    def __matmul__(self, other: Any) -> Any:
        unchanged = getattr(self, "_dense", None) is self._array and not self.requires_grad
        if unchanged and np.ndim(other) == 2 and isinstance(other, Tensor):
            return self._product(other)
        return super().__matmul__(other)

    mm = matmul = __matmul__  # type: ignore[assignment]


def to_sparse(x: Tensor) -> Tensor:
    """The same values. If they are a constant matrix, products with it get quicker.

    >>> torch.sparse.mm(torch.eye(2).to_sparse(), torch.ones(2, 1)).tolist()
    [[1.0], [1.0]]
    """
    return _Sparse(x) if x.ndim == 2 and not x.requires_grad else x


def mm(matrix: Any, other: Any) -> Tensor:
    """The product of two matrices."""
    return matrix.mm(other)


def sparse_coo_tensor(indices: Any, values: Any, size: Any = None, **options: Any) -> Tensor:
    """A tensor of zeros, with these values added at these places."""
    places, values = np.asarray(indices, int), as_tensor(values, options.pop("dtype", None))
    shape = tuple(places.max(axis=1) + 1 if size is None else size)
    flat = np.ravel_multi_index(tuple(places), shape)
    zeros = values.new_zeros(np.prod(shape), **options)
    return to_sparse(zeros.scatter_add(0, flat, values).reshape(shape))
