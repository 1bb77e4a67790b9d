"""Data sets, samplers and the loader."""

import itertools

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import data, nn, optim

X, Y = np.arange(20.0).reshape(10, 2), np.arange(10)
ROWS = data.TensorDataset(X, Y)


def listed(loader):
    return [[part.tolist() for part in batch] for batch in loader]


@pytest.mark.parametrize(
    "dataset", [ROWS, data.Subset(data.Subset(ROWS, xg.arange(3, 9)), [4, -1, 0])]
)
def test_whole_batches_equal_those_made_sample_by_sample(dataset, monkeypatch):
    def batches(source):
        return listed(data.DataLoader(source, 2, shuffle=True, generator=xg.Generator(1)))

    expected = batches(list(dataset))
    monkeypatch.setattr(data.loader, "_stacked", None)
    assert batches(dataset) == expected


def test_a_subclass_is_asked_for_its_own_samples():
    class Negated(data.TensorDataset):
        def __getitem__(self, index):
            return [-x for x in super().__getitem__(index)]

    assert listed(data.DataLoader(data.Subset(Negated(Y), [1, 2]), 2)) == [[[-1, -2]]]


def test_each_pass_shuffles_anew_as_batches_does():
    loader = data.DataLoader(ROWS, 4, shuffle=True)
    passes = [listed(loader), listed(loader)]
    xg.manual_seed(0)
    assert passes == [listed(data.batches(X, Y, batch_size=4)) for _ in range(2)]
    assert passes[0] != passes[1]


def test_a_write_to_a_batch_leaves_the_data_alone():
    with xg.pytorch_mode():
        for dataset in (ROWS, list(ROWS)):
            next(iter(data.DataLoader(dataset)))[0].zero_()
    assert ROWS.tensors[0].tolist() == X.tolist()


@pytest.mark.parametrize("kind", [lambda x: x, list])
def test_a_gradient_flows_back_into_the_data(kind):
    x = xg.ones(3, requires_grad=True)
    next(iter(data.DataLoader(kind(data.TensorDataset(x)), 2)))[0].sum().backward()
    assert x.grad.tolist() == [1, 1, 0]


def test_a_split_uses_each_sample_once():
    parts = data.random_split(ROWS, [0.25, 0.75])
    assert [len(part) for part in parts] == [3, 7]
    assert sorted(int(y) for part in parts for _, y in part) == Y.tolist()


def test_an_endless_sampler_starts_at_once():
    drawn = itertools.islice(data.RandomSampler(range(3), True, 10**12), 3000)
    assert np.bincount(list(drawn)).min() > 900


def test_fit_takes_a_loader():
    model = nn.Linear(2, 1)
    loader = data.DataLoader(data.TensorDataset(X / 20, X[:, :1] / 20), 5, shuffle=True)
    sgd = optim.SGD(model.parameters(), 0.5)
    assert xg.fit(model, loader, loss=nn.MSELoss(), optimizer=sgd, epochs=40).loss[-1] < 1e-3


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: data.TensorDataset(X, Y[1:]), ValueError, "10 and 9"),
        (lambda: data.random_split(ROWS, [5, 6]), ValueError, "add up to 10"),
        (lambda: data.random_split(ROWS, [11, -1]), ValueError, "add up to 10"),
        (lambda: data.DataLoader(ROWS, 2.5), ValueError, "batch_size"),
        (lambda: data.DataLoader(ROWS, shuffle=True, sampler=[0]), ValueError, "only one"),
        (
            lambda: data.DataLoader(ROWS, num_workers=2, worker_init_fn=id),
            NotImplementedError,
            "=0",
        ),
        (lambda: setattr(data.DataLoader(ROWS), "batch_size", 2), ValueError, "fixed"),
        (lambda: list(data.DataLoader([X, X[1:]], 2)), ValueError, "pad_sequence"),
        (lambda: list(data.DataLoader([object()])), TypeError, "collate_fn"),
        (lambda: list(data.DataLoader(ROWS, sampler=[10])), IndexError, "10"),
    ],
)
def test_what_is_wrong_or_unsupported_is_refused(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
