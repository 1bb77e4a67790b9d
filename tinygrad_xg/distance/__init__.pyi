from .categories import VDM, MinkovDM
from .metric import minkowski
from .neighbours import nearest, pairwise

__all__ = ["VDM", "MinkovDM", "minkowski", "nearest", "pairwise"]
