"""Data sets and loaders give the same batches as PyTorch's, in the same containers and dtypes."""

import collections
import inspect

import numpy as np
import pytest
import torch

import tinygrad_xg as xg

Point = collections.namedtuple("Point", "x y")
X, Y = np.arange(21, dtype=np.float32).reshape(7, 3), np.arange(7)
HOMES = {xg: xg.data, torch: torch.utils.data}


def plain(x):
    if isinstance(x, xg.Tensor | torch.Tensor):
        return str(x.numpy().dtype), x.tolist()
    if isinstance(x, dict):
        return {key: plain(part) for key, part in x.items()}
    return (type(x), [plain(part) for part in x]) if isinstance(x, list | tuple) else x


def stream(data):
    class Stream(data.IterableDataset):
        def __iter__(self):
            return zip(X, Y, strict=True)

        def __len__(self):
            return 7

    return Stream()


def tensors(library):
    return HOMES[library].TensorDataset(library.tensor(X), library.tensor(Y))


DATASETS = {
    "tensors": tensors,
    "a tensor": lambda library: library.tensor(X),
    "an array": lambda library: X,
    "subset": lambda library: HOMES[library].Subset(tensors(library), [5, 0, -1, 2, 2]),
    "joined": lambda library: tensors(library) + tensors(library),
    "stream": lambda library: stream(HOMES[library]),
    "mixed": lambda library: [
        {"point": Point(i, i / 2), "rest": (str(i), i > 2, X[i], X[i, 0], [i, i])} for i in range(7)
    ],
}


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 3},
        {"batch_size": 3, "drop_last": True},
        {"batch_size": 99, "drop_last": True},
        {"batch_size": None},
        {"batch_size": 2, "collate_fn": len},
        {"batch_size": 2, "sampler": [4, 1, 1]},
        {"batch_sampler": [[3], [0, 2]]},
        {"shuffle": True, "sampler": [0]},
        {"batch_size": 0},
    ],
    ids=str,
)
def test_batches(dataset, options):
    def batches(library):
        try:
            loader = HOMES[library].DataLoader(DATASETS[dataset](library), **options)
        except ValueError:
            return "refused"
        return len(loader), loader.batch_size, [plain(batch) for batch in loader]

    assert batches(xg) == batches(torch)


@pytest.mark.parametrize("lengths", [[10, 7], [0.5, 0.5], [0.3, 0.3, 0.4], [0.8, 0.1, 0.1], [1]])
def test_the_lengths_of_a_random_split(lengths):
    ours, theirs = ([*map(len, home.random_split(range(17), lengths))] for home in HOMES.values())
    assert ours == theirs


@pytest.mark.parametrize("name", [x for x in xg.data.__all__ if "Sampler" in x[1:] or "Load" in x])
def test_arguments_have_pytorchs_order_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(home, name)).parameters for home in HOMES.values())
    assert [(k, p.default) for k, p in ours.items()] == [(k, p.default) for k, p in theirs.items()]
