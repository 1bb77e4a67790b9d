"""Distances (the book's section 9.3), and nearest neighbours."""

lazy from .categories import VDM, MinkovDM
lazy from .metric import minkowski
lazy from .neighbours import nearest, pairwise

__all__ = ["VDM", "MinkovDM", "minkowski", "nearest", "pairwise"]
