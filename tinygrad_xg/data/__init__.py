"""Small data sets, readers for larger ones, and batches, from arrays or by PyTorch's loader.

>>> X, y = xg.data.watermelon("3.0")
>>> X.shape, y.shape
((17, 19), (17,))
"""

lazy from .batching import batches
lazy from .datasets import (
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
lazy from .encoding import Encoder
lazy from .idx import read_idx, read_mnist
lazy from .loader import DataLoader, default_collate
lazy from .melons import watermelon, watermelon_features, watermelon_table
lazy from .reading import read_table
lazy from .samplers import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
lazy from .table import Table
lazy from .toys import circles, moons, two_spirals, xor

__all__ = [
    "BatchSampler", "ConcatDataset", "DataLoader", "Dataset", "Encoder", "IterableDataset",
    "RandomSampler", "Sampler", "SequentialSampler", "Subset", "SubsetRandomSampler", "Table",
    "TensorDataset", "WeightedRandomSampler", "batches", "circles", "default_collate", "moons",
    "random_split", "read_idx", "read_mnist", "read_table", "two_spirals", "watermelon",
    "watermelon_features", "watermelon_table", "xor",
]  # fmt: skip
