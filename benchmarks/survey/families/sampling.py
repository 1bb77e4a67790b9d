"""Imbalance, many classes, and bias and variance, beside imbalanced-learn and scikit-learn."""

import importlib
from functools import partial

import numpy as np

from ..cases import Case

TITLE = "Imbalance, many classes, bias and variance"
SHARED = ["pandas", "sklearn.linear_model", "sklearn.tree"]
HOMES = {
    "ours": ["tinygrad_xg.sampling", "tinygrad_xg.multiclass", "tinygrad_xg.evaluation"],
    "imbalanced-learn": ["imblearn.over_sampling", "imblearn.under_sampling", "imblearn.ensemble"],
    "scikit-learn": ["sklearn.multiclass", "sklearn.model_selection"],
}
IMPORTS = {library: SHARED + modules for library, modules in HOMES.items()}


def named(library, name):
    modules = map(importlib.import_module, HOMES[library])
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def logistic():
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression()


def classes(rows, y):
    rng = np.random.default_rng(3)
    return 1.5 * rng.normal(size=(y.max() + 1, 9))[y] + rng.normal(size=(rows, 9)), y


def rare(rows):
    """One row in seven is positive."""
    return classes(rows, (np.arange(rows) % 7 == 0).astype(int))


def several(rows):
    return classes(rows, np.arange(rows) % 5)


def frame(rows):
    """Nine columns of numbers and two of words, with words for labels."""
    import pandas as pd

    X, y = rare(rows)
    table = pd.DataFrame(X).add_prefix("x")
    for name, count in {"colour": 3, "field": 17}.items():
        table[name] = pd.Categorical([f"{name} {i % count}" for i in range(rows)])
    return table, pd.Series(np.where(y, "ripe", "unripe"))


def words(rows):
    """Sparse rows, each with about 40 of 30,000 words."""
    from scipy import sparse

    X = sparse.random_array((rows, 30_000), density=40 / 30_000, format="csr", rng=3)
    return X, rare(rows)[1]


def resampling(library, name, data, rows, **settings):
    sampler = named(library, name)(random_state=0, **settings)
    return partial(sampler.fit_resample, *data(rows))


def class_sizes(result):
    return np.unique(result[1], return_counts=True)[1]


def sampler(id, name, sizes, data=rare, form="rows", theirs=None, **settings):
    peer = partial(resampling, "imbalanced-learn", theirs or name, data, **settings)
    title = f"`{name}` on {{:,}}, {{:,}} and {{:,}} {form}"
    ours = partial(resampling, "ours", name, data)
    return Case(id, title, sizes, ours, {"imbalanced-learn": peer}, summary=class_sizes)


def fitting(library, make, data, rows):
    model, (X, y) = make(partial(named, library)), data(rows)
    return lambda: (model.fit(X, y), X, y)


def predicting(library, make, data, rows):
    model = fitting(library, make, data, 350)()[0]
    return partial(model.predict, data(rows)[0])


def classifier(id, title, sizes, make, data=several, theirs=None, peer="scikit-learn"):
    """`make` is given a function that finds a library's class by its name."""
    fits = id.endswith(".fit")
    maker = fitting if fits else predicting
    return Case(
        id,
        title + " {:,}, {:,} and {:,} rows",
        sizes,
        partial(maker, "ours", make, data),
        {peer: partial(maker, peer, theirs or make, data)},
        summary=(lambda result: result[0].score(*result[1:])) if fits else (lambda y: y + 1),
        tolerance=0.03,
    )


def easy(find):
    return find("EasyEnsembleClassifier")(3, random_state=0)


def moved(find):
    return find("ThresholdMovingClassifier")(logistic(), costs={0: 1, 1: 6})


def fixed(find):
    return find("FixedThresholdClassifier")(logistic(), threshold=1 / 7)


def pairs(find):
    return find("OneVsOneClassifier")(logistic())


def rest(find):
    return find("OneVsRestClassifier")(logistic())


def coded(find):
    return find("OutputCodeClassifier")(logistic(), code_size=3, random_state=0)


def bias_variance(rounds):
    from sklearn.tree import DecisionTreeRegressor

    X, _ = several(230)
    tree, split = DecisionTreeRegressor(max_depth=4), named("ours", "bias_variance")
    return lambda: split(tree, X[:, 1:], X[:, 0], rounds=rounds, random_state=0).error


FEW, MANY = (63, 1_900, 19_000), (63, 23_000, 230_000)
CASES = [
    sampler("undersample.array", "RandomUnderSampler", MANY),
    sampler("oversample.frame", "RandomOverSampler", MANY, frame, "rows of a data frame"),
    sampler("smote.array", "SMOTE", (63, 7_000, 70_000)),
    sampler("smote.sparse", "SMOTE", FEW, words, "sparse rows of 30,000 columns"),
    sampler(
        "smote.frame",
        "SMOTE",
        FEW,
        frame,
        "rows with categories",
        "SMOTENC",
        categorical_features="auto",
    ),
    classifier(
        "easy.fit", "`EasyEnsembleClassifier(3).fit` on", FEW, easy, rare, peer="imbalanced-learn"
    ),
    classifier("threshold.fit", "`ThresholdMovingClassifier.fit` on", MANY, moved, rare, fixed),
    classifier("threshold.predict", "Its `predict` of", MANY, moved, rare, fixed),
    classifier("ovo.fit", "`OneVsOneClassifier.fit`, 5 classes, on", FEW, pairs),
    classifier("ovo.predict", "Its `predict` of", MANY, pairs),
    classifier("ovr.fit", "`OneVsRestClassifier.fit` on", FEW, rest),
    classifier("ovr.predict", "Its `predict` of", MANY, rest),
    classifier("ecoc.fit", "`OutputCodeClassifier.fit`, 15 columns, on", FEW, coded),
    classifier("ecoc.predict", "Its `predict` of", MANY, coded),
    Case(
        "bias_variance.tree",
        "`bias_variance` of a tree on 230 rows, {:,}, {:,} and {:,} rounds",
        (7, 45, 450),
        bias_variance,
    ),
]
