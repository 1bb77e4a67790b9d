"""Each subcommand as a whole process, beside the script that a user of scikit-learn would write."""

import re
import subprocess
import sys
from functools import partial

from ..cases import Case
from .files import table

TITLE = "The command"
IMPORTS = {"ours": ["pandas"], "scikit-learn": ["pandas"]}

ENCODING = """
import pandas as pd
from sklearn.compose import make_column_selector as columns, make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv("table.csv")
y = X.pop("ripe")
encoder = make_column_transformer(
    (StandardScaler(), columns(dtype_include="number")), remainder=OneHotEncoder()
)
"""
TRAIN = f"""{ENCODING}
import joblib
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
network = MLPClassifier(
    64, batch_size=32, learning_rate_init=0.003, max_iter=20, n_iter_no_change=20, random_state=0
)
model = make_pipeline(encoder, network).fit(X, y)
joblib.dump(model, "model.joblib")
print("accuracy", model.score(X, y), "held out", model.score(X_test, y_test))
"""
PREDICT = """
import joblib, pandas as pd

X, model = pd.read_csv("table.csv"), joblib.load("model.joblib")
chances = model.predict_proba(X)
found = pd.DataFrame({"prediction": model.classes_[chances.argmax(1)], "p": chances.max(1)})
found.round(4).to_csv("predictions.csv")
print("accuracy", (found.prediction == X.ripe).mean())
"""
CLUSTER = f"""{ENCODING}
from matplotlib.figure import Figure
from sklearn import cluster, decomposition, metrics

X = encoder.fit_transform(X)
model = cluster.KMeans(4, n_init=10, random_state=0).fit(X)
labels = model.labels_
pd.Series(labels).to_csv("clusters.csv")
print("(9.24)", model.inertia_, metrics.fowlkes_mallows_score(y, labels))
print(metrics.rand_score(y, labels), metrics.adjusted_rand_score(y, labels))
X, labels = X[:5000], labels[:5000]
print(metrics.davies_bouldin_score(X, labels), metrics.silhouette_score(X, labels))
plane, figure = decomposition.PCA(2).fit_transform(X), Figure(layout="constrained")
ax = figure.subplots()
for i in range(4):
    ax.scatter(*plane[labels == i].T, s=6, label=i)
ax.legend()
figure.savefig("clusters.png", dpi=150)
"""


def python(*arguments: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout


def ours(line: str) -> str:
    return python("-m", "tinygrad_xg", *line.split())


def on_a_table(run, job, rows, before=None):
    if before:
        table(1_500).to_csv("table.csv", index=False)
        run(before)
    table(rows).to_csv("table.csv", index=False)
    return partial(run, job)


def table_case(name, what, sizes, line, script, figure, tolerance, before=(None, None)):
    """Both sides print `figure`, and the number after it must agree."""
    return Case(
        f"command.{name}",
        f"`{name}`, {what} {{:,}}, {{:,}} and {{:,}} rows of 10",
        sizes,
        partial(on_a_table, ours, line, before=before[0]),
        {"scikit-learn": partial(on_a_table, partial(python, "-c"), script, before=before[1])},
        summary=lambda printed: float(re.search(rf"{re.escape(figure)} +(\S+)", printed)[1]),
        tolerance=tolerance,
    )


def alone(name, title, sizes, line):
    """A case with no peer. Its size goes into the command line."""
    return Case(f"command.{name}", title, sizes, lambda n: partial(ours, line.format(n)), {}, len)


TRAINING = "train table.csv --target ripe --epochs 20"
PREDICTING = "predict table.safetensors table.csv -o predictions.csv"
CLUSTERING = "cluster table.csv -k 4 --target ripe"
CASES = [
    # The two sides draw different starts and splits, so their figures agree only roughly.
    table_case("train", "20 epochs on", (190, 900, 9_000), TRAINING, TRAIN, "accuracy", 0.05),
    table_case(
        "predict", "for", (37, 9_000, 90_000), PREDICTING, PREDICT, "accuracy", 0.05,
        before=(TRAINING, TRAIN),
    ),
    table_case("cluster", "k = 4, on", (90, 1_900, 19_000), CLUSTERING, CLUSTER, "(9.24)", 0.03),
    alone(
        "compare", "`train` with no file, for {:,}, {:,} and {:,} epochs", (70, 5_000, 50_000),
        "train --epochs {}",
    ),
    alone(
        "explain", "`explain`, with {}, {} and {} hidden units", (2, 7, 70), "explain --hidden {}"
    ),
]  # fmt: skip
