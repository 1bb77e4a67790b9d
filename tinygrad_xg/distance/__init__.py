"""Distances (the book's section 9.3), and nearest neighbours."""

import lazy_loader

# The names in __init__.pyi are imported when first used, since most load scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
