"""Clustering, its indices and distances, beside scikit-learn's."""

import importlib

import numpy as np

from ..cases import OURS, Case
from ..models import for_library

TITLE = "Clustering and distances"
PEER = "scikit-learn"
IMPORTS = {
    OURS: ["tinygrad_xg.cluster", "tinygrad_xg.distance"],
    PEER: ["sklearn.cluster", "sklearn.mixture", "sklearn.metrics", "sklearn.neighbors"],
}


def named(library, ours, theirs):
    module, _, name = (f"tinygrad_xg.{ours}" if library == OURS else theirs).rpartition(".")
    return getattr(importlib.import_module(module), name)


def blobs(rows, spread=1.0):
    """Six clusters in 11 columns, which overlap unless they are spread out."""
    rng = np.random.default_rng(1)
    centres, labels = spread * rng.normal(size=(6, 11)), np.arange(rows) % 6
    return rng.normal(size=(rows, 11)) + centres[labels], labels


def kmeans(library, **settings):
    return named(library, "cluster.KMeans", "sklearn.cluster.KMeans")(6, **settings)


def kmeans_from_start(library, rows):
    X, _ = blobs(rows, 0.5)
    return lambda: kmeans(library, init=X[:6], n_init=1).fit(X).inertia_


def kmeans_restarted(library, rows):
    X, _ = blobs(rows, 3)
    return lambda: kmeans(library, n_init=5, random_state=0).fit(X).inertia_


def kmeans_method(name):
    def maker(library, rows):
        X, _ = blobs(max(rows, 60))
        method = getattr(kmeans(library, init=X[:6], n_init=1).fit(X[:60]), name)
        return lambda: method(X[:rows])

    return maker


def mixture(library, X):
    start = {"means_init": X[:6], "weights_init": [1 / 6] * 6, "precisions_init": [np.eye(11)] * 6}
    start |= {} if library == OURS else {"init_params": "random_from_data"}  # It is not used.
    make = named(library, "cluster.GaussianMixture", "sklearn.mixture.GaussianMixture")
    return make(6, **start, reg_covar=1e-3).fit(X)


def mixture_fit(library, rows):
    X, _ = blobs(rows)
    return lambda: mixture(library, X).lower_bound_


def mixture_predict(library, rows):
    X, _ = blobs(max(rows, 300))
    model = mixture(library, X[:300])
    return lambda: model.predict_proba(X[:rows])


def lvq(rows):
    from tinygrad_xg.cluster import LVQ

    X, y = blobs(rows)
    return lambda: LVQ(2, random_state=0).fit(X, y).prototypes_


def index(ours, theirs=None, **settings):
    def maker(library, rows):
        function = named(library, f"cluster.{ours}", f"sklearn.metrics.{theirs}")
        X, labels = blobs(rows)
        first = X[:, 0] > 0 if "rand" in ours else X
        return lambda: function(first, labels, **(settings if library == OURS else {}))

    return maker


def pairwise(library, rows):
    function = named(library, "distance.pairwise", "sklearn.metrics.pairwise_distances")
    X, _ = blobs(rows)
    return lambda: function(X)


def nearest(library, rows):
    search = named(library, "distance.nearest", "sklearn.neighbors.NearestNeighbors")
    X, _ = blobs(rows)
    if library == OURS:
        return lambda: search(X, k=5)[0]
    return lambda: search(n_neighbors=5, algorithm="brute").fit(X).kneighbors()[0]


def categories(rows):
    from tinygrad_xg.distance import VDM

    rng = np.random.default_rng(6)
    X, y = rng.choice(list("abcde"), (rows, 7)), rng.integers(3, size=rows)
    return lambda: VDM().fit(X, y).transform(X)


def case(id, title, sizes, maker, tolerance=1e-6):
    peers = {PEER: for_library(maker, PEER)}
    return Case(id, f"{title}, {ROWS}", sizes, for_library(maker, OURS), peers, tolerance=tolerance)


ROWS = "{:,}, {:,} and {:,} rows"
USUAL, PAIRS, FEW = (90, 7_000, 70_000), (30, 2_200, 7_000), (1, 7_000, 70_000)
CASES = [
    case("kmeans.fit", "`KMeans`, k = 6, 11 columns, from a start", USUAL, kmeans_from_start, 1e-4),
    case("kmeans.restarts", "`KMeans`, 5 starts by k-means++", USUAL, kmeans_restarted),
    case("kmeans.predict", "`KMeans.predict`", FEW, kmeans_method("predict")),
    case("kmeans.transform", "`KMeans.transform`", FEW, kmeans_method("transform")),
    case("mixture.fit", "`GaussianMixture`, k = 6", USUAL, mixture_fit),
    case("mixture.predict", "`GaussianMixture.predict_proba`", FEW, mixture_predict),
    Case("lvq.fit", f"`LVQ`, 12 prototypes, {ROWS}", USUAL, lvq),
    case("silhouette.index", "`silhouette`", PAIRS, index("silhouette", "silhouette_score")),
    case(
        "davies_bouldin.index",
        "`davies_bouldin`",
        USUAL,
        index("davies_bouldin", "davies_bouldin_score", spread="centroid"),
    ),
    Case("dunn.index", f"`dunn`, {ROWS}", PAIRS, for_library(index("dunn"), OURS)),
    case("rand.index", "`adjusted_rand`", USUAL, index("adjusted_rand", "adjusted_rand_score")),
    case("pairwise.distance", "`pairwise`", (30, 1_100, 3_500), pairwise),
    case("nearest.distance", "`nearest`, k = 5", (30, 4_100, 13_000), nearest),
    Case("vdm.distance", f"`VDM`, fit and transform, {ROWS}", USUAL, categories),
]
