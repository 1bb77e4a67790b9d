"""Small data sets, readers for larger ones, and batches. They give plain NumPy arrays.

>>> X, y = xg.data.watermelon("3.0")
>>> X.shape, y.shape
((17, 19), (17,))
"""

import lazy_loader

# The names in __init__.pyi are imported when first used, since tables load pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
