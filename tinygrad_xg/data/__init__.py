"""Small data sets, readers for larger ones, and batches. They give plain NumPy arrays.

>>> X, y = xg.data.watermelon("3.0")
>>> X.shape, y.shape
((17, 19), (17,))
"""

lazy from .batching import batches
lazy from .encoding import Encoder
lazy from .idx import read_idx, read_mnist
lazy from .melons import watermelon, watermelon_features, watermelon_table
lazy from .reading import read_table
lazy from .table import Table
lazy from .toys import circles, moons, two_spirals, xor

__all__ = [
    "Encoder",
    "Table",
    "batches",
    "circles",
    "moons",
    "read_idx",
    "read_mnist",
    "read_table",
    "two_spirals",
    "watermelon",
    "watermelon_features",
    "watermelon_table",
    "xor",
]
