"""The book's networks as estimators, beside scikit-learn's and MiniSom.

Each library draws its own random numbers, so it is the scores that must agree.
"""

import warnings
from functools import partial

import numpy as np

from ..cases import Case

TITLE = "The book's networks"
SEARCH = "sklearn.model_selection"
MODULES = ["art", "boltzmann", "bp_estimators", "cascade", "dbn", "perceptron", "rbf", "rbm", "som"]
IMPORTS = {
    "ours": [SEARCH, *(f"tinygrad_xg.networks.{name}" for name in MODULES)],
    "scikit-learn": [SEARCH, "sklearn.linear_model", "sklearn.neural_network"],
    "MiniSom": ["minisom"],
}


def table(rows):
    """Standardised rows of 13 features, from three classes that overlap a little."""
    rng = np.random.default_rng(2)
    centres, y = rng.normal(size=(3, 13)), np.arange(rows) % 3
    X = centres[y] + rng.normal(size=(rows, 13))
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def curve(rows):
    X, _ = table(rows)
    y = np.sin(X[:, 0]) + X[:, 1:4].sum(axis=1)
    return X, (y - y.mean()) / y.std()


def bits(rows, columns=45):
    """Six patterns, with one bit in twenty flipped."""
    rng = np.random.default_rng(2)
    patterns, y = rng.random((6, columns)) < 0.4, np.arange(rows) % 6
    return (patterns[y] ^ (rng.random((rows, columns)) < 0.05)).astype(float), y


def ours(name, *settings, **named):
    from tinygrad_xg import networks

    model = getattr(networks, name)(*settings, **named)
    return model.set_params(random_state=0) if hasattr(model, "random_state") else model


def sklearn(name, *settings, **named):
    from sklearn import linear_model, neural_network

    home = linear_model if name == "Perceptron" else neural_network
    return getattr(home, name)(*settings, random_state=0, **named)


def fitting(data, library, *settings, **named):
    """The maker of a call that fits a new model, and returns it with its data."""

    def maker(rows):
        from sklearn.exceptions import ConvergenceWarning

        warnings.simplefilter("ignore", ConvergenceWarning)
        (X, y), model = data(rows), library(*settings, **named)
        return lambda: (model.fit(X, y), X, y)

    return maker


def asking(method, data, *model, **named):
    """The maker of a call to a model that was fitted on 600 rows."""

    def maker(rows):
        fitted, X = fitting(data, *model, **named)(600)()[0], data(max(rows, 600))[0][:rows]
        return partial(getattr(fitted, method), X)

    return maker


def score(result):
    model, X, y = result
    return model.score(X, y)


def searching(library, name):
    def search():
        from sklearn.model_selection import GridSearchCV

        grid = {"hidden_layer_sizes": [5, 20], "learning_rate_init": [0.003, 0.01]}
        return GridSearchCV(library(name, max_iter=40), grid, cv=3)

    return fitting(table, search)


def bits_restored(result):
    """The share of the bits that come back right from the hidden layer."""
    model, X, _ = result
    if hasattr(model, "w_"):
        drive = model.transform(X) @ model.w_.T + model.visible_bias_
    else:
        drive = model.transform(X) @ model.components_ + model.intercept_visible_
    return np.mean((drive > 0) == X)


def som_ours(steps):
    X, som = table(370)[0], ours("SOM", (7, 9), n_steps=steps)
    return lambda: (som.fit(X), X)


def som_minisom(steps):
    from minisom import MiniSom

    X = table(370)[0]

    def fit():
        som = MiniSom(7, 9, 13, sigma=2, random_seed=0)
        som.pca_weights_init(X)
        som.train(X, steps, random_order=True)
        return som, X

    return fit


def som_error(fit):
    def maker(rows):
        return partial(fit(3_000)()[0].quantization_error, table(rows)[0])

    return maker


def alone(id, name, sizes, data=table, **named):
    settings = "".join(f", {key}={value}," for key, value in named.items())
    title = f"`{name}.fit`{settings} on {{:,}}, {{:,}} and {{:,}} rows"
    return Case(id, title, sizes, fitting(data, ours, name, **named), summary=lambda result: 0)


SIXTY = {"max_iter": 60, "n_iter_no_change": 60}
HELD_OUT = SIXTY | {"early_stopping": True, "learning_rate_init": 0.005}
CASES = [
    Case(
        "bp.fit",
        "`BPClassifier.fit`, 13-100-3, 60 epochs on {:,}, {:,} and {:,} rows",
        (19, 570, 5_700),
        fitting(table, ours, "BPClassifier", **SIXTY),
        {"scikit-learn": fitting(table, sklearn, "MLPClassifier", **SIXTY)},
        summary=score,
        tolerance=0.06,
    ),
    Case(
        "bp.regress",
        "`BPRegressor.fit` with a penalty and validation, 60 epochs on {:,}, {:,} and {:,} rows",
        (70, 470, 4_700),
        fitting(curve, ours, "BPRegressor", lam=0.9999, **HELD_OUT),
        {"scikit-learn": fitting(curve, sklearn, "MLPRegressor", **HELD_OUT)},
        summary=score,
        tolerance=0.06,
    ),
    Case(
        "bp.search",
        "`GridSearchCV` of `BPClassifier`, 13 fits on {:,}, {:,} and {:,} rows",
        (21, 75, 750),
        searching(ours, "BPClassifier"),
        {"scikit-learn": searching(sklearn, "MLPClassifier")},
        summary=score,
        tolerance=0.06,
    ),
    Case(
        "bp.predict",
        "`BPClassifier.predict` of {:,}, {:,} and {:,} rows",
        (3, 9_000, 90_000),
        asking("predict", table, ours, "BPClassifier", max_iter=40),
        {"scikit-learn": asking("predict", table, sklearn, "MLPClassifier", max_iter=40)},
        summary=lambda labels: labels + 1,
        tolerance=0.02,
    ),
    Case(
        "perceptron.fit",
        "`Perceptron.fit`, up to 20 passes on {:,}, {:,} and {:,} rows",
        (19, 3_100, 31_000),
        fitting(table, ours, "Perceptron", max_iter=20),
        {"scikit-learn": fitting(table, sklearn, "Perceptron", max_iter=20, tol=None)},
        summary=score,
        tolerance=0.06,
    ),
    Case(
        "rbm.fit",
        "`RBM.fit`, 45-64, 20 passes on {:,}, {:,} and {:,} rows",
        (30, 430, 4_300),
        fitting(bits, ours, "RBM"),
        {"scikit-learn": fitting(bits, sklearn, "BernoulliRBM", 64, n_iter=20)},
        summary=bits_restored,
        tolerance=0.06,
    ),
    Case(
        "rbm.transform",
        "`RBM.transform` of {:,}, {:,} and {:,} rows",
        (3, 9_000, 90_000),
        asking("transform", bits, ours, "RBM", n_iter=0),
        {"scikit-learn": asking("transform", bits, sklearn, "BernoulliRBM", 64, n_iter=0)},
        tolerance=0.05,
    ),
    Case(
        "som.fit",
        "`SOM.fit`, 7 × 9 units on 13 columns, {:,}, {:,} and {:,} steps",
        (300, 3_000, 30_000),
        som_ours,
        {"MiniSom": som_minisom},
        summary=lambda result: result[0].quantization_error(result[1]),
        tolerance=0.1,
    ),
    Case(
        "som.error",
        "`SOM.quantization_error` of {:,}, {:,} and {:,} rows",
        (19, 9_000, 90_000),
        som_error(som_ours),
        {"MiniSom": som_error(som_minisom)},
        tolerance=0.1,
    ),
    alone("rbf.fit", "RBFClassifier", (19, 570, 5_700)),
    alone("art.fit", "FuzzyART", (19, 570, 5_700)),
    alone("cascade.fit", "CascadeCorrelationClassifier", (19, 570, 5_700), max_units=3),
    alone(
        "boltzmann.fit", "BoltzmannMachine", (19, 570, 5_700), partial(bits, columns=5), n_init=1
    ),
    alone("dbn.fit", "DBNClassifier", (19, 130, 1_300), bits),
]
