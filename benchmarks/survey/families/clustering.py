"""Clustering and its indices, beside scikit-learn's."""

import numpy as np

from ..cases import Case

TITLE = "Clustering"
IMPORTS = {"ours": ["tinygrad_xg.cluster"], "scikit-learn": ["sklearn.cluster"]}


def blobs(rows: int) -> np.ndarray:
    rng = np.random.default_rng(1)
    return rng.normal(size=(rows, 11)) + rng.normal(size=(6, 11))[rng.integers(6, size=rows)]


def kmeans_ours(rows):
    from tinygrad_xg.cluster import KMeans

    X = blobs(rows)
    return lambda: KMeans(6, init=X[:6], n_init=1).fit(X)


def kmeans_sklearn(rows):
    from sklearn.cluster import KMeans

    X = blobs(rows)
    return lambda: KMeans(6, init=X[:6], n_init=1).fit(X)


CASES = [
    Case(
        "kmeans.fit",
        "`KMeans.fit`, k = 6, on {:,}, {:,} and {:,} rows of 11",
        (90, 7_000, 70_000),
        kmeans_ours,
        {"scikit-learn": kmeans_sklearn},
        summary=lambda model: model.inertia_,
        tolerance=1e-3,
    )
]
