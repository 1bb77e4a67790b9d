"""Small data sets, readers for larger ones, and batches. They give plain NumPy arrays.

>>> X, y = xg.data.watermelon("3.0")
>>> X.shape, y.shape
((17, 19), (17,))
"""

from typing import TYPE_CHECKING

from ..lazy import on_first_use
from .batching import batches
from .idx import read_idx, read_mnist
from .melons import watermelon, watermelon_features, watermelon_table
from .toys import circles, moons, two_spirals, xor

# These are imported when first used, since they load pandas.
_HOMES = {"Encoder": "encoding", "Table": "table", "read_table": "reading"}

if TYPE_CHECKING:
    from .encoding import Encoder
    from .reading import read_table
    from .table import Table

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

__getattr__, __dir__ = on_first_use(globals(), _HOMES)
