"""The op records, a family to a file. Nothing here knows of Tensor."""

from . import (
    activations,
    arithmetic,
    discrete,
    einsum,
    elementary,
    indexing,
    losses,
    matrices,
    products,
    reductions,
    sequences,
    shapes,
    special,
    trigonometry,
    windows,
)
from .descriptions import DOCSTRINGS
from .op import BUILT_IN, Array, Op
from .tracer import Tracer

FAMILIES = (
    arithmetic,
    elementary,
    trigonometry,
    special,
    activations,
    discrete,
    reductions,
    sequences,
    shapes,
    indexing,
    products,
    matrices,
    einsum,
    windows,
    losses,
)

#: Every built-in op, by name.
OPS = {op.name: op for family in FAMILIES for op in vars(family).values() if isinstance(op, Op)}

for _name, _docstring in DOCSTRINGS.items():
    OPS[_name].__doc__ = _docstring
BUILT_IN.update(OPS.values())

__all__ = ["OPS", "Array", "Op", "Tracer"]
