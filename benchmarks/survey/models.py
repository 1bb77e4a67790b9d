"""Networks that several families use, with the same weights here and in PyTorch."""

import functools
import importlib
from types import SimpleNamespace

import numpy as np

from .cases import OURS, Maker

FEATURES, CLASSES = 13, 3


def api(library: str) -> SimpleNamespace:
    """What is spelt alike in the two libraries."""
    root = "tinygrad_xg" if library == OURS else "torch"
    top = importlib.import_module(root)
    functional = importlib.import_module(f"{root}.nn.functional")
    return SimpleNamespace(top=top, nn=top.nn, optim=top.optim, F=functional, tensor=top.tensor)


def for_library(maker, library: str) -> Maker:
    """From a maker that serves several libraries, and is told which."""
    return functools.partial(maker, library)


def numbers(result) -> np.ndarray:
    """All the entries of any library's tensors, in one vector."""
    if isinstance(result, dict | tuple | list):
        parts = result.values() if isinstance(result, dict) else result
        return np.concatenate([numbers(part) for part in parts])
    return np.ravel(result.detach().numpy() if hasattr(result, "detach") else result)


def table(rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(2)
    X = rng.standard_normal((rows, FEATURES), np.float32)
    return X, (X[:, :CLASSES] + rng.normal(size=(rows, CLASSES))).argmax(axis=1)


def pictures(rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(3)
    return rng.random((rows, 1, 18, 18), np.float32), rng.integers(CLASSES, size=rows)


def dense(library: str, width: int = 45):
    nn = api(library).nn
    layers = nn.Linear(FEATURES, width), nn.Tanh(), nn.Linear(width, CLASSES)
    return _seeded(library, nn.Sequential(*layers))


def convolutional(library: str):
    nn = api(library).nn
    layers = nn.Conv2d(1, 7, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(7, 12, 3), nn.ReLU()
    return _seeded(library, nn.Sequential(*layers, nn.Flatten(), nn.Linear(12 * 36, CLASSES)))


def weight(shape: tuple[int, ...]) -> np.ndarray:
    bound = 1 / np.sqrt(np.prod(shape[1:] or shape))
    return np.random.default_rng(shape).uniform(-bound, bound, shape).astype(np.float32)


def _seeded(library: str, model):
    tensor = api(library).tensor
    model.load_state_dict(
        {k: tensor(weight(tuple(x.shape))) for k, x in model.state_dict().items()}
    )
    return model


def dense_in_jax(width: int = 45):
    """The weights of `dense`, its function, and its mean cross-entropy."""
    import jax
    import jax.numpy as jnp

    shapes = (width, FEATURES), (width,), (CLASSES, width), (CLASSES,)

    def forward(w, x):
        return jnp.tanh(x @ w[0].T + w[1]) @ w[2].T + w[3]

    def loss(w, x, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(forward(w, x)), y[:, None], 1).mean()

    return [jnp.asarray(weight(shape)) for shape in shapes], forward, loss
