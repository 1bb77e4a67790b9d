"""`tensor.data`: a way to a tensor's values that the graph does not see."""

import weakref
from typing import Any

from ..ops import Array
from .mode import mode
from .tensor import Tensor, wrap
from .views import DATA, View

_OWNER = Tensor.__dict__["_array"]  # The slot that a plain tensor has for its array.


class Data(Tensor):
    """A tensor outside the graph that shares its owner's values, until `owner.data` is assigned."""

    __slots__ = ()

    def __init__(self, owner: Any) -> None:
        _OWNER.__set__(self, owner)
        self.node = self._grad = self._name = self._data = self._usage = None
        self._requires_grad, self.hooks, self._serial = False, (), owner._serial
        self._view = View(weakref.ref(owner), owner._view, DATA, {})

    @property
    def owner(self) -> Tensor:
        return _OWNER.__get__(self)

    @property
    def _array(self) -> Array:
        return self.owner._array

    @_array.setter
    def _array(self, array: Array) -> None:
        self.owner._array = array

    @property
    def _followers(self) -> Any:
        return self.owner._followers

    @_followers.setter
    def _followers(self, followers: Any) -> None:
        self.owner._followers = followers

    @property
    def data(self) -> Data:
        return self

    @data.setter
    def data(self, values: Any) -> None:
        if values is not self:
            self.owner.data = values

    def part_from_owner(self) -> None:
        """Become a plain tensor, with the values that the owner has now."""
        array = mode.interpreter.peek(self)
        self.__class__ = Tensor  # type: ignore[assignment]
        wrap(array, None, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return wrap, (self.numpy(),)
