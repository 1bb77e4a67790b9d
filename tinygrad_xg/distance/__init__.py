"""Distances (the book's section 9.3), and nearest neighbours."""

from typing import TYPE_CHECKING

from ..lazy import on_first_use
from .metric import minkowski

# These are imported when first used, since they load scikit-learn, which takes a second.
_HOMES = {
    "nearest": "neighbours",
    "pairwise": "neighbours",
    "VDM": "categories",
    "MinkovDM": "categories",
}

__all__ = ["VDM", "MinkovDM", "minkowski", "nearest", "pairwise"]

if TYPE_CHECKING:
    from .categories import VDM, MinkovDM
    from .neighbours import nearest, pairwise

__getattr__, __dir__ = on_first_use(globals(), _HOMES)
