"""Other data, networks, losses and optimizers. No threshold was chosen on these."""

import numpy as np
from sklearn import datasets

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

from .runs import Apply, Task, dense, last_step, repeated, standardized

ADAMW, RMSPROP = (optim.AdamW, 1e-3, 1e-2, {}), (optim.RMSprop, 1e-3, 5e-3, {})
NESTEROV = (optim.SGD, 0.005, 0.05, {"momentum": 0.9, "nesterov": True, "weight_decay": 1e-4})
ADAGRAD, SGD = (optim.Adagrad, 0.02, 0.1, {}), (optim.SGD, 0.05, 0.2, {})
ADAPTIVE, ALL = (ADAMW, RMSPROP, ADAGRAD), (ADAMW, RMSPROP, ADAGRAD, NESTEROV, SGD)
ANY, CLASSES = (nn.ReLU, nn.Tanh, nn.GELU, nn.LeakyReLU), nn.CrossEntropyLoss


def rings(rng):
    X, y = xg.data.circles(300, seed=int(rng.integers(1000)))
    return X, y[:, None].astype(float)


def iris(rng):
    return datasets.load_iris(return_X_y=True)  # in centimetres, as it comes


def diabetes(rng):
    X, y = datasets.load_diabetes(return_X_y=True)
    return standardized(X), standardized(y[:, None])


def low_rank(rng):
    X = np.tanh(rng.normal(size=(400, 3)) @ rng.normal(size=(3, 12)))
    return X, X.copy()


def bars(rng):
    """A horizontal or a vertical bar, in one of two colours, on noise."""
    X, y = rng.normal(0, 0.3, (400, 2, 7, 7)), rng.integers(4, size=400)
    for image, label in zip(X, y, strict=True):
        (image[label // 2].T if label % 2 else image[label // 2])[rng.integers(7)] += 1
    return X, y


def noisy_curves(rng):
    clean = np.sin(
        rng.uniform(0.2, 0.6, (300, 1, 1)) * np.arange(16) + rng.uniform(0, 7, (300, 1, 1))
    )
    return clean + rng.normal(0, 0.3, clean.shape), clean


def forecasts(rng):
    series = np.sin(rng.uniform(0.3, 0.9, (300, 1)) * np.arange(15) + rng.uniform(0, 7, (300, 1)))
    return series[:, :-1, None], series[:, -1:]


def drifts(rng):
    y = rng.integers(3, size=300)
    return rng.normal(size=(300, 9, 3)) + 0.7 * np.eye(3)[y][:, None], y


def echoes(rng):
    X = rng.integers(5, size=(300, 10))
    return X, np.roll(X, 1, axis=1)


class Residual(nn.Module):
    def __init__(self, *layers):
        self.inner = nn.Sequential(*layers)

    def forward(self, x):
        return x + self.inner(x)


class ByHand(nn.Module):
    """A recurrent layer as a loop over a cell."""

    def __init__(self):
        self.cell = nn.GRUCell(3, 12)

    def forward(self, x):
        h = None
        for t in range(x.shape[1]):
            h = self.cell(x[:, t], h)
        return h


def autoencoder(f, extra):
    return [*dense([12, 20, 3], f, extra), *dense([3, 20, 12], f, 0)]


def residual(f, extra):
    block = Residual(nn.LayerNorm(16), nn.Linear(16, 16), nn.GELU(), nn.Linear(16, 16))
    return [nn.Linear(10, 16), block, *dense([16, 16, 1], f, extra)]


def strided(f, extra):
    deeper = repeated(extra, lambda: nn.Conv2d(8, 8, 1), f)
    stem = [nn.Conv2d(2, 6, 3, padding=1), f(), nn.Conv2d(6, 8, 3, stride=2), f()]
    return [*stem, *deeper, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4)]


def pooled(f, extra):
    stem = [nn.Conv2d(2, 8, 2), f(), nn.AvgPool2d(3), nn.Flatten(), nn.Dropout(0.1)]
    return [*stem, *dense([32, 24, 4], f, extra), nn.LogSoftmax(1)]


def denoiser(f, extra):
    inner = repeated(extra, lambda: nn.Conv1d(6, 6, 3, padding=1), f)
    return [nn.Conv1d(1, 6, 4, 2, 1), f(), *inner, nn.ConvTranspose1d(6, 1, 4, 2, 1)]


def two_layers(f, extra):
    return [nn.RNN(1, 12, 2, batch_first=True), last_step(), *dense([12, 12, 1], f, extra)]


def both_ways(f, extra):
    stem = [nn.LSTM(3, 8, batch_first=True, bidirectional=True), Apply(lambda x: x[0].mean(1))]
    return stem + dense([16, 12, 3], f, extra)


def tagger(f, extra):
    stem = [nn.Embedding(5, 8), nn.RNN(8, 20, batch_first=True), Apply(lambda x: x[0])]
    return [*stem, *dense([20, 20, 5], f, extra), Apply(lambda x: x.swapaxes(1, 2))]


TASKS = [
    Task(
        "rings",
        "dense",
        rings,
        lambda f, n: dense([2, 24, 12, 1], f, n),
        nn.BCEWithLogitsLoss,
        ANY,
        ALL,
    ),
    Task("iris", "dense", iris, lambda f, n: dense([4, 10, 3], f, n), CLASSES, ANY, ALL),
    Task("diabetes, residual", "dense", diabetes, residual, nn.L1Loss, ANY, ALL),
    Task("autoencoder", "dense", low_rank, autoencoder, nn.MSELoss, ANY, ALL),
    Task("bars, strided", "convolutional", bars, strided, CLASSES, ANY, ADAPTIVE),
    Task("bars, pooled", "convolutional", bars, pooled, nn.NLLLoss, ANY, ALL),
    Task("denoiser", "convolutional", noisy_curves, denoiser, nn.MSELoss, ANY, ALL),
    Task("forecast, two RNNs", "recurrent", forecasts, two_layers, nn.MSELoss, ANY, ALL),
    Task("drift, two-way LSTM", "recurrent", drifts, both_ways, CLASSES, ANY, ADAPTIVE),
    Task(
        "drift, GRUCell",
        "recurrent",
        drifts,
        lambda f, n: [ByHand(), *dense([12, 12, 3], f, n)],
        CLASSES,
        ANY,
        ALL,
    ),
    Task("echo, RNN", "recurrent", echoes, tagger, CLASSES, ANY, ALL),
]
