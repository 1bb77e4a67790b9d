"""The tasks on which the thresholds were chosen."""

import numpy as np
from sklearn import datasets

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

from .runs import Apply, Task, dense, last_step, repeated, standardized

ADAM, SGD = (optim.Adam, 1e-3, 2e-2, {}), (optim.SGD, 0.03, 0.3, {})
MOMENTUM = (optim.SGD, 0.01, 0.05, {"momentum": 0.9})
ALL, USUAL = (ADAM, SGD, MOMENTUM), (nn.ReLU, nn.Tanh)


def digits(*shape):
    X, y = datasets.load_digits(return_X_y=True)
    return lambda rng: ((X / 16).reshape(-1, *shape), y)


def moons(rng):
    return xg.data.moons(400, noise=0.2, seed=int(rng.integers(1000)))


def wine(rng):
    X, y = datasets.load_wine(return_X_y=True)
    return standardized(X), y


def surface(rng):
    X = rng.normal(size=(500, 4))
    return X, (np.sin(2 * X[:, :1]) + X[:, 1:2] * X[:, 2:3] + X[:, 3:])


def cancer(rng):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return standardized(X), y[:, None].astype(float)


def waves(rng):
    y = rng.integers(3, size=400)
    phase = rng.uniform(0, 7, (400, 1))
    X = np.sin(np.arange(24) * (0.4 + 0.5 * y[:, None]) + phase) + rng.normal(0, 0.3, (400, 24))
    return X[:, None], y


def running_sum(rng):
    X = rng.normal(size=(400, 12, 2))
    return X, X[:, -4:, :1].sum(1) / 2


def majority(rng):
    X = rng.integers(6, size=(400, 11))
    return X, ((X < 3).mean(1) > 0.5).astype(int)


def convolutional(activation, extra, norm=nn.Identity):
    deeper = repeated(extra, lambda: nn.Conv2d(6, 6, 3, padding=1), activation)
    stem = [nn.Conv2d(1, 6, 3), norm(6), activation(), nn.MaxPool2d(2)]
    return [*stem, *deeper, nn.Flatten(), nn.Linear(54, 10)]


def over_waves(activation, extra):
    convolutions = repeated(1 + extra, lambda: nn.Conv1d(8, 8, 3, padding=1), activation)
    stem = [nn.Conv1d(1, 8, 5, stride=2), activation()]
    return [*stem, *convolutions, Apply(lambda x: x.mean(2)), nn.Linear(8, 3)]


def recurrent(kind, inputs, outputs):
    def layers(activation, extra):
        stem = [kind(inputs, 16, batch_first=True), last_step()]
        return stem + dense([16, 16, outputs], activation, extra)

    return layers


def stack(*widths):
    return lambda activation, extra: dense(list(widths), activation, extra)


CLASSES = nn.CrossEntropyLoss
TASKS = [
    Task("moons", "dense", moons, stack(2, 16, 16, 2), CLASSES, USUAL, ALL),
    Task("wine", "dense", wine, stack(13, 8, 3), CLASSES, (nn.Sigmoid, nn.ReLU), ALL),
    Task("digits", "dense", digits(64), stack(64, 32, 32, 32, 10), CLASSES, USUAL, ALL),
    Task("surface", "dense", surface, stack(4, 32, 32, 1), nn.MSELoss, USUAL, (ADAM, MOMENTUM)),
    Task(
        "cancer, dropout",
        "dense",
        cancer,
        lambda f, extra: [nn.Dropout(0.2), *dense([30, 16, 1], f, extra), nn.Sigmoid()],
        nn.BCELoss,
        USUAL,
        ALL,
    ),
    Task("digits, Conv2d", "convolutional", digits(1, 8, 8), convolutional, CLASSES, USUAL, ALL),
    Task(
        "digits, BatchNorm2d",
        "convolutional",
        digits(1, 8, 8),
        lambda f, extra: convolutional(f, extra, nn.BatchNorm2d),
        CLASSES,
        USUAL,
        ALL,
    ),
    Task("waves, Conv1d", "convolutional", waves, over_waves, CLASSES, USUAL, (ADAM, MOMENTUM)),
    Task(
        "digits, LSTM",
        "recurrent",
        digits(8, 8),
        recurrent(nn.LSTM, 8, 10),
        CLASSES,
        USUAL,
        (ADAM,),
    ),
    Task(
        "sum, RNN",
        "recurrent",
        running_sum,
        recurrent(nn.RNN, 2, 1),
        nn.MSELoss,
        USUAL,
        (ADAM, MOMENTUM),
    ),
    Task(
        "tokens, GRU",
        "recurrent",
        majority,
        lambda f, extra: [nn.Embedding(6, 4), *recurrent(nn.GRU, 4, 2)(f, extra)],
        CLASSES,
        USUAL,
        ALL,
    ),
]
