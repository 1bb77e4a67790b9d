"""`tinygrad-xg train` with no file: exercise 5.5, and autograd against the book's formulas."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tinygrad_xg as xg

from ..networks import BPNetwork
from ..ops import Array
from ..terminal import text_table

DATA: dict[str, Callable[[], tuple[Array, Array]]] = {
    **{f"watermelon-{v}": partial(xg.data.watermelon, v) for v in ("2.0", "3.0", "3.0a", "4.0")},
    "xor": xg.data.xor,
    "circles": xg.data.circles,
    "moons": xg.data.moons,
    "spirals": xg.data.two_spirals,
}
_EQUATIONS = {"w": "5.11", "theta": "5.12", "v": "5.13", "gamma": "5.14"}
#: The error at which a network counts as trained.
_GOAL = 0.01


def compare(data: str, hidden: int, lr: float, epochs: int, seed: int) -> dict[str, Any]:
    """Train one network by standard and by accumulated BP from the same start."""
    xg.manual_seed(seed)
    X, y = DATA[data]()
    Y = y.reshape(-1, 1).astype(float)
    start = BPNetwork(X.shape[1], hidden, 1, dtype=np.float64)
    standard, accumulated = copy.deepcopy(start), copy.deepcopy(start)
    runs = {
        "standard": _train(standard, X, Y, lr, epochs, 1),
        "accumulated": _train(accumulated, X, Y, lr, epochs, len(X)),
    }
    gaps = [
        _gaps(net, *sample, lr)
        for net in (start, standard, accumulated)
        for sample in zip(X, Y, strict=True)
    ]
    largest = {name: float(np.max([gap[name] for gap in gaps])) for name in _EQUATIONS}
    settings = {"data": data, "samples": len(X), "layers": [X.shape[1], hidden, 1], "lr": lr}
    return settings | runs | {"differences": largest}


def in_words(found: dict[str, Any]) -> str:
    """What `compare` found, as two tables."""
    m, layers = found["samples"], "-".join(map(str, found["layers"]))
    left, right = _column(found["standard"], m), _column(found["accumulated"], m)
    runs = [["", "standard BP", "accumulated BP"], *([x, left[x], right[x]] for x in left)]
    gaps = [
        [f"({n}) {name}", f"{found['differences'][name]:.2g}"] for name, n in _EQUATIONS.items()
    ]
    return "\n".join(
        [
            f"{found['data']}: {m} samples, a {layers} sigmoid network, "
            f"learning rate {found['lr']:g}\n",
            *text_table(runs, right=(1, 2), gap=4),
            "\nAutograd against the book's formulas: the largest difference in an update,",
            "over all samples, before and after training. 0 means equal to the last bit.\n",
            *text_table(gaps, right=(1,), gap=4),
        ]
    )


def _column(run: dict[str, Any], m: int) -> dict[str, str]:
    def count(name: str) -> str:
        return f"{run[name]:,}" if run[name] else "not reached"

    return {
        "passes": count("passes"),
        "updates": count("updates"),
        "final error E (5.16)": f"{run['error']:.6f}",
        "training samples right": f"{run['right']} of {m}",
        f"passes until E < {_GOAL}": count("passes_to_goal"),
        f"updates until E < {_GOAL}": count("updates_to_goal"),
    }


def _train(
    net: BPNetwork, X: Array, Y: Array, lr: float, epochs: int, batch: int
) -> dict[str, Any]:
    sgd = xg.optim.SGD(net.parameters(), lr=lr)
    history = xg.fit(
        net,
        X,
        Y,
        loss=net.error,
        optimizer=sgd,
        epochs=epochs,
        batch_size=batch,
        shuffle=False,
        diagnose=False,
    )
    yhat, updates = xg.predict(net, X), len(X) // batch
    passes = next((i for i, loss in enumerate(history.loss, 1) if loss < _GOAL), None)
    return {
        "passes": epochs,
        "updates": epochs * updates,
        "error": net.error(yhat, Y).item(),
        "right": int(np.sum((yhat > 0.5) == Y)),
        "passes_to_goal": passes,
        "updates_to_goal": passes and passes * updates,
    }


def _gaps(net: BPNetwork, x: Array, y: Array, lr: float) -> dict[str, float]:
    """For each parameter, how far autograd's update for one sample is from the book's."""
    params = dict(net.named_parameters())
    weights = xg.book.Weights(**{name: p.numpy() for name, p in params.items()})
    by_hand = xg.book.bp_step(weights, x, y, lr).delta._asdict()
    gradients = xg.grad(net.error(net(x), y), list(params.values()))
    return {
        name: np.abs(-lr * gradient.numpy() - by_hand[name]).max()
        for name, gradient in zip(params, gradients, strict=True)
    }
