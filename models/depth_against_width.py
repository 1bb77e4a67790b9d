"""Depth against width (section 5.6): two ReLU networks with equal numbers of parameters.

The task is a pattern of rings, the cosine of the distance from the centre. It is one simple
function of another. A deep network can work out the distance first, whereas a single hidden layer
has to build each ring from straight ridges.

Each network gets its best of four learning rates, judged on validation points.
"""

import itertools

import exercise_tools as tools
import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

# Both have 2,181 parameters.
LAYERS = {"wide": [2, 545, 1], "deep": [2, *[20] * 6, 1]}
RATES = (0.001, 0.003, 0.01, 0.03)


def rings(X: np.ndarray) -> np.ndarray:
    return np.cos(6 * np.pi * np.linalg.norm(X, axis=1, keepdims=True))


def trained(sizes: list[int], X: np.ndarray, lr: float, passes: int, seed: int) -> nn.Module:
    xg.manual_seed(seed)
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    model = nn.Sequential(*layers[:-1])
    adam = optim.Adam(model.parameters(), lr=lr)
    cooling = optim.lr_scheduler.CosineAnnealingLR(adam, passes)
    settings = {"epochs": passes, "batch_size": 64, "schedule": cooling, "progress": False}
    settings["diagnose"] = False  # Some of these networks are meant to fail.
    xg.fit(model, X, rings(X), loss=nn.MSELoss(), optimizer=adam, **settings)
    return model


def error(model: nn.Module, X: np.ndarray) -> float:
    return float(np.mean((xg.predict(model, X) - rings(X)) ** 2))


def main() -> None:
    options = tools.parser(__file__, __doc__, seeds=5, passes=300, points=4096).parse_args()
    X, validation, test = np.random.default_rng(0).uniform(-1, 1, (3, options.points, 2))
    grid = np.dstack(np.meshgrid(*[np.linspace(-1, 1, 100)] * 2)).reshape(-1, 2)
    pictures = {"The target": rings(grid)}
    for name, sizes in LAYERS.items():
        tries = {lr: trained(sizes, X, lr, options.passes, seed=0) for lr in RATES}
        lr = min(RATES, key=lambda lr: error(tries[lr], validation))
        others = [trained(sizes, X, lr, options.passes, seed) for seed in range(1, options.seeds)]
        errors = [error(model, test) for model in (tries[lr], *others)]
        print(
            f"{name}, {'-'.join(map(str, sizes))}, {nn.summary(tries[lr]).parameters:,} "
            f"parameters, rate {lr}: test error {np.median(errors):.4f} "
            f"({min(errors):.4f} to {max(errors):.4f} over {options.seeds} seeds)"
        )
        pictures[f"{name.capitalize()}: error {errors[0]:.3f}"] = xg.predict(tries[lr], grid)

    with tools.figure(options.output, 1, 3) as axes:
        for ax, (title, values) in zip(axes, pictures.items(), strict=True):
            looks = {"cmap": "RdBu", "vmin": -1, "vmax": 1, "origin": "lower"}
            ax.imshow(values.reshape(100, 100), extent=(-1, 1, -1, 1), **looks)
            ax.set(title=title, xlabel="x1", ylabel="x2")


if __name__ == "__main__":
    main()
