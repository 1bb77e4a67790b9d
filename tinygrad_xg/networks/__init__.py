"""The networks of the book's chapter 5."""

import lazy_loader

# The names in __init__.pyi are imported when first used, since the estimators load scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
