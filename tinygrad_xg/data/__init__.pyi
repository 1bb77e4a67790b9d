from .batching import batches
from .encoding import Encoder
from .idx import read_idx, read_mnist
from .melons import watermelon, watermelon_features, watermelon_table
from .reading import read_table
from .table import Table
from .toys import circles, moons, two_spirals, xor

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
