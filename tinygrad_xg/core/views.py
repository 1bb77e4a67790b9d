"""A view remembers how it was taken, so that a write to it can be passed on to its base.

In PyTorch mode the base also remembers its views, and they follow when it is written to.
"""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ops import indexing, shapes
from .mode import Mode, mode, using

#: The ways to take a view that are not ops.
DETACH, DATA, FLATTEN = "detach", "data", "flatten"
#: A slice is copied if its base is this large, and so many times larger.
_LARGE, _TIMES = 4096, 8


@dataclass(slots=True)
class View:
    """`how(base, **settings)`. The base is not kept alive: without it, no write can be missed."""

    base: Any  # a weak reference
    above: View | None  # how the base was taken in its turn
    how: Any
    settings: dict[str, Any]
    kept: Any = None  # In PyTorch mode it is kept, for the sake of its other views.


#: Marks a gradient whose place in `.grad` has gone to a newer one.
REPLACED = View(lambda: None, None, "replaced", {})


def mark_as_view(view: Any, base: Any, how: Any, settings: dict[str, Any]) -> None:
    above = base._view
    if above is not None and above.above is None and above.base() is None:
        above = above if above is REPLACED else None
    view._view = View(weakref.ref(base), above, how, settings)
    if how is indexing.index and view.node is None and type(view._array) is np.ndarray:
        # NumPy's slice would hold the whole array, and a write to that would have to copy it all.
        size = getattr(view._array.base, "size", 0)
        if size > _LARGE and size > _TIMES * view._array.size:
            view._array = view._array.copy()
    if Mode.pytorch and not mode.numpy_only:
        _follow(view, base)


def _follow(view: Any, base: Any) -> None:
    how, settings = view._view.how, view._view.settings
    if how is shapes.reshape and base._view is not None:
        copied = _strided(view) is None
    else:  # PyTorch has no negative steps, and its `flip` copies.
        copied = how is indexing.index and any(_is_reversed(x) for x in settings["key"])
    if copied:
        view._view = None
        return
    if how is not DETACH or base.node is None:  # `loss.detach()` must let go of the graph.
        view._view.kept = base
    followers = base._followers or []
    if len(followers).bit_count() == 1:  # Now and then, drop those that are gone.
        followers = [x for x in followers if x() is not None]
    followers.append(weakref.ref(view))
    base._followers = followers


def _is_reversed(part: Any) -> bool:
    return type(part) is slice and part.step is not None and part.step < 0


def refresh_followers(base: Any) -> None:
    """The base has been written to. Give its views the values and the graph that they now have."""
    views = [x for ref in base._followers if (x := ref()) is not None and x._view is not None]
    base._followers = [weakref.ref(x) for x in views]
    for view in views:
        if (source := view._view.base()) is not None:
            tracked = view._requires_grad or (mode.recording and source.node is not None)
            with using(numpy_only=True, recording=tracked):
                new = take(view._view, source)
            view.node, view._requires_grad = new.node, new._requires_grad
            view.array = mode.interpreter.peek(new)


def _strided(tensor: Any) -> Any:
    """An empty array with the strides that PyTorch would give this tensor. None if it is a copy."""
    view = tensor._view
    if view is None or (base := view.base()) is None:
        return np.empty(tensor.shape, bool)
    if (array := _strided(base)) is None:
        array = np.empty(base.shape, bool)
    if view.how is shapes.reshape:
        try:
            return array.reshape(tensor.shape, copy=False)
        except ValueError:
            return None
    return array if type(view.how) is str else np.asarray(view.how(array, **view.settings))


def is_contiguous(tensor: Any) -> bool:
    return (array := _strided(tensor)) is None or array.flags.c_contiguous


def take(view: View, base: Any) -> Any:
    """The same view of this base."""
    if view.how is DATA:
        return base.data
    if view.how is DETACH:
        return base.detach()
    return base.flatten() if view.how is FLATTEN else view.how(base, **view.settings)


def base_of(view: View | None) -> Any:
    """The tensor that a write must reach, or None. One between two others is made again."""
    if view is None:
        return None
    if view is REPLACED:
        raise RuntimeError(
            "this is an earlier .grad, which has been replaced since, so the write would not reach "
            "the present one. Write to p.grad itself, or to a .clone() of this."
        )
    base = view.base()
    if base is None and view.above is not None and (top := base_of(view.above)) is not None:
        return take(view.above, top)
    return base


def pass_on(view: View, base: Any, values: Any) -> None:
    """Write `values` to the entries of the base that the view shows."""
    if view.how is indexing.index:
        base[view.settings["key"]] = values
    elif view.how is shapes.reshape:
        base[...] = values.reshape(base.shape)
    elif view.how is shapes.transpose:
        base[...] = values.permute(np.argsort(view.settings["axes"]).tolist())
    elif view.how is DETACH:
        base.data[...] = values.detach()
    elif view.how is FLATTEN:
        raise RuntimeError(
            "flatten() gives a copy in NumPy and a view in PyTorch. Write to .reshape(-1) to "
            "change the original too, or to a .clone() to leave it be."
        )
    else:
        raise RuntimeError(
            "several entries of this tensor are one entry of its original, so a write has no one "
            "meaning. Write to a .clone()."
        )
