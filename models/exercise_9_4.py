"""Exercise 9.4: k-means on watermelon 4.0, with three values of k and three kinds of start.

    python models/exercise_9_4.py [FILE [--target COLUMN]]

Which starts give a good result? The figure shows three for each k, and the printed means are over
many of each kind. Name your table's label with --target, or it is clustered with the features.
"""

import exercise_tools as tools
import numpy as np

import tinygrad_xg as xg

KS, KINDS = (2, 3, 4), ("huddled", "random", "spread out")


def start(points: np.ndarray, k: int, kind: str, seed: int) -> np.ndarray:
    """A random point with its nearest neighbours, with random others, or with the farthest."""
    shuffled = np.random.default_rng(seed).permutation(points)
    if kind == "huddled":
        return shuffled[xg.distance.nearest(shuffled[:1], shuffled, k)[1][0]]
    if kind == "spread out":
        for i in range(1, k):
            shuffled[i] = points[xg.distance.nearest(points, shuffled[:i])[0].argmax()]
    return shuffled[:k]


def main() -> None:
    parser = tools.parser(__file__, __doc__, seeds=100)
    tools.add_own_file(parser)
    options = parser.parse_args()
    X, names = xg.data.watermelon("4.0")[0], ["density", "sugar"]
    plane = np.eye(2)
    if options.file:
        X, names = tools.own_file(options)[0], ["first feature, scaled", "second feature, scaled"]
        if not options.target:
            print("Every feature above is clustered. If one is the label, name it with --target.\n")
    if X.shape[1] != 2:
        names = ["first principal component", "second principal component"]
        directions = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2]
        plane = np.vstack([directions, np.zeros(X.shape[1])])[:2].T
    points = np.unique(X, axis=0)
    if len(points) < max(KS):
        parser.error(f"k = {max(KS)} needs as many different rows, but there are {len(points)}")

    print(f"Mean E (9.24) and rounds, over {options.seeds} starts:")
    with tools.figure(options.output, 3, 3, sharex=True, sharey=True) as axes:
        for k, row in zip(KS, axes, strict=True):
            for kind, ax in zip(KINDS, row, strict=True):
                starts = [start(points, k, kind, seed) for seed in range(options.seeds)]
                models = [xg.cluster.KMeans(k, init=first, tol=0).fit(X) for first in starts]
                E, rounds = np.mean([(each.inertia_, each.n_iter_) for each in models], axis=0)
                print(f"  k = {k}, {kind:12}E = {E:.4f} after {rounds:.1f} rounds")

                shown = models[0]
                ax.scatter(*(X @ plane).T, c=[f"C{label}" for label in shown.labels_])
                ax.scatter(*(starts[0] @ plane).T, 150, "none", edgecolors="k", label="start")
                ax.scatter(*(shown.cluster_centers_ @ plane).T, 150, "k", marker="+", label="end")
                ax.set(title=f"k = {k}, {kind}: E = {shown.inertia_:.3f}")
                ax.set(xlabel=names[0], ylabel=names[1])
                ax.label_outer()
        axes[0, 0].legend()


if __name__ == "__main__":
    main()
