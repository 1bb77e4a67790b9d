"""What it takes to pass for a NumPy array: its operators, its methods and its protocols."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from . import arithmetic, discrete, indexing, products
from .methods import Methods, method
from .numpy_api import NUMPY
from .op import Array, Op


def _operator(op: Callable[..., Array]) -> Callable[..., Any]:
    def operator(self: Array, other: Array) -> Array:
        if getattr(other, "__array_ufunc__", 0) is None:  # It asks to handle the operator itself.
            return NotImplemented
        return op(self, other)

    return operator


def _is_foreign(other: object) -> bool:
    return other is None or isinstance(other, str) or getattr(other, "__array_ufunc__", 0) is None


def _reflected(op: Callable[..., Array]) -> Callable[..., Any]:
    return lambda self, other: op(other, self)


def _in_place(op: Callable[..., Array]) -> Callable[..., Any]:
    return lambda self, other: self._update(op, other)


class Tracer(Methods):
    """The base of Tensor, and of the taped, traced, batched and symbolic arrays.

    Every operator, method and listed NumPy function ends in `_apply`, so a subclass only has to
    say what applying an op means to it.
    """

    __slots__ = ()
    _level: float  # see `Level`

    def _apply(self, op: Op, inputs: tuple[Array, ...], settings: dict[str, Any]) -> Array:
        raise NotImplementedError

    def _wrap(self, array: Array) -> Array:
        """A plain array, as the result of a function such as `np.zeros_like(self)`."""
        return array

    def _unlisted(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Answer a NumPy call that is outside our subset."""
        raise NotImplementedError

    def _update(self, op: Callable[..., Array], other: Array) -> Array:
        """The work of `+=` and its like."""
        return op(self, other)

    def _rewrite(self, change: Callable[[Any], Array]) -> Array:
        """The work of `add_` and its like."""
        self[...] = change(self)  # type: ignore[index]
        return self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not kwargs and ufunc in NUMPY:
            return NUMPY[ufunc](*args)
        call = ufunc if method == "__call__" else getattr(ufunc, method)
        return self.__array_function__(call, (), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in NUMPY and not isinstance(function, np.ufunc):
            try:
                return NUMPY[function](*args, **kwargs)
            except NotImplementedError:  # an option that only NumPy itself has
                pass
            except TypeError:
                if accepts(NUMPY[function], *args, **kwargs):  # Few of ours have `out` or `order`.
                    raise
        handlers = [x for x in (self, *args) if isinstance(x, Tracer)]
        return max(handlers, key=lambda x: x._level)._unlisted(function, args, kwargs)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __round__(self, decimals: int = 0) -> Self:
        return self.round(decimals)

    def __getitem__(self, index: Any) -> Self:
        key, arrays = indexing.split_index(index)
        return indexing.index(self, *arrays, key=key)

    def __eq__(self, other: object) -> Any:
        return NotImplemented if _is_foreign(other) else discrete.equal(self, other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if _is_foreign(other) else discrete.not_equal(self, other)

    __hash__ = object.__hash__

    __add__, __radd__ = _operator(arithmetic.add), _reflected(arithmetic.add)
    __sub__, __rsub__ = _operator(arithmetic.subtract), _reflected(arithmetic.subtract)
    __mul__, __rmul__ = _operator(arithmetic.multiply), _reflected(arithmetic.multiply)
    __truediv__, __rtruediv__ = _operator(arithmetic.divide), _reflected(arithmetic.divide)
    __floordiv__, __rfloordiv__ = (
        _operator(discrete.floor_divide),
        _reflected(discrete.floor_divide),
    )
    __pow__, __rpow__ = _operator(arithmetic.power), _reflected(arithmetic.power)
    __matmul__, __rmatmul__ = _operator(products.matmul), _reflected(products.matmul)
    __and__, __rand__ = _operator(discrete.bitwise_and), _reflected(discrete.bitwise_and)
    __or__, __ror__ = _operator(discrete.bitwise_or), _reflected(discrete.bitwise_or)
    __xor__, __rxor__ = _operator(discrete.bitwise_xor), _reflected(discrete.bitwise_xor)
    __lt__, __le__ = _operator(discrete.less), _operator(discrete.less_equal)
    __gt__, __ge__ = _operator(discrete.greater), _operator(discrete.greater_equal)
    __neg__, __invert__ = method(arithmetic.negative), method(discrete.invert)
    __rshift__ = _operator(discrete.right_shift)
    __mod__, __rmod__ = _operator(NUMPY[np.remainder]), _reflected(NUMPY[np.remainder])
    __abs__, __pos__ = method(arithmetic.absolute), NUMPY[np.positive]

    __iadd__, __isub__ = _in_place(arithmetic.add), _in_place(arithmetic.subtract)
    __imul__, __itruediv__ = _in_place(arithmetic.multiply), _in_place(arithmetic.divide)
    __ipow__, __imatmul__ = _in_place(arithmetic.power), _in_place(products.matmul)
    __ifloordiv__, __imod__ = _in_place(discrete.floor_divide), _in_place(np.remainder)
    __iand__, __ior__ = _in_place(discrete.bitwise_and), _in_place(discrete.bitwise_or)
    __ixor__, __irshift__ = _in_place(discrete.bitwise_xor), _in_place(discrete.right_shift)


def accepts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> bool:
    """Whether these arguments fit the function's parameters, as far as those can be seen."""
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:  # It has no signature.
        pass
    return True
