"""Lessons and plots. They have no peers, so the table shows how they grow.

A lesson keeps its slides, so each call explains the loss anew. A plot is drawn, as saving would.
"""

import io
from functools import partial

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

from ..cases import Case

TITLE = "Teaching"
IMPORTS = {"ours": ["tinygrad_xg.teaching.plots", "tinygrad_xg.cluster"]}


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def chain(links):
    h = w = xg.tensor(0.9, requires_grad=True)
    for _ in range(links):
        h = (h * w + 0.1).tanh()
    return h


def lstm(steps):
    """`nn.LSTM` would give a long sequence a single node."""
    cell, state = nn.LSTMCell(7, 23), None
    for x in normal(steps, 5, 7):
        state = cell(x, state)
    return state[0].sum()


def fan(entries):
    w = xg.tensor(normal(entries), requires_grad=True)
    return xg.stack([w[i] ** 2 for i in range(entries)]).sum()


def mlp(rows):
    model = nn.Sequential(nn.Linear(130, 310), nn.ReLU(), nn.Linear(310, 7))
    return nn.functional.cross_entropy(model(normal(rows, 130)), np.arange(rows) % 7)


def transformer(layers):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(24, 3, 56), layers)
    return model(normal(19, 5, 24)).mean()


def book(hidden):
    net = xg.networks.BPNetwork(8, hidden, 1)
    return net.error(net(normal(8)), [1.0])


def lesson(id, title, sizes, graph, view) -> Case:
    def maker(size):
        xg.manual_seed(0)
        loss = graph(size)
        return lambda: view(xg.explain(loss))

    return Case(f"explain.{id}", title, sizes, maker, summary=len)


def boundary(rows):
    model = nn.Sequential(nn.Linear(2, 19), nn.Tanh(), nn.Linear(19, 2))
    return partial(xg.plots.decision_boundary, model, *xg.data.moons(rows, noise=0.2))


def path(steps):
    def loss(w):
        return w[0] ** 2 + 10 * w[1] ** 2

    return partial(xg.plots.optimizer_path, loss, [-4, 1], partial(optim.Adam, lr=0.1), steps=steps)


def curves(epochs):
    return partial(xg.plots.learning_curves, 1 / np.arange(1, epochs + 1))


def rounds(rows):
    X = normal(rows, 2)
    return lambda ax: xg.plots.kmeans_rounds(xg.cluster.KMeans(3, init=X[:3]), X, [ax], rounds=[2])


def plot(id, title, sizes, prepare) -> Case:
    def maker(size):
        from matplotlib.figure import Figure

        draw = prepare(size)

        def call():
            figure, file = Figure(layout="constrained"), io.BytesIO()
            draw(figure.subplots())
            figure.savefig(file, format="rgba")
            return file.getvalue()

        return call

    return Case(f"plots.{id}", title, sizes, maker, summary=len)


COUNTS = "{:,}, {:,} and {:,}"
CASES = [
    lesson(
        "steps",
        f"`explain` and its `steps`, for an LSTM over {COUNTS} time steps",
        (2, 70, 700),
        lstm,
        lambda lesson: lesson.steps,
    ),
    lesson("text", f"`explain` as text, for a chain of {COUNTS} links", (2, 70, 700), chain, str),
    lesson(
        "large", f"`explain` as text, for an MLP on {COUNTS} rows", (3, 1_300, 13_000), mlp, str
    ),
    lesson(
        "svg",
        f"`explain` as a drawing, for a transformer of {COUNTS} layers",
        (1, 3, 30),
        transformer,
        lambda lesson: lesson.graph().pipe("svg"),
    ),
    lesson(
        "latex",
        f"`explain` as LaTeX, for an LSTM over {COUNTS} time steps",
        (1, 30, 300),
        lstm,
        lambda lesson: lesson.latex(),
    ),
    lesson(
        "source",
        f"`explain` as NumPy code, for a stack of {COUNTS} entries",
        (3, 230, 2_300),
        fan,
        lambda lesson: lesson.source(),
    ),
    lesson(
        "html",
        f"`explain` as a page, for a transformer of {COUNTS} layers",
        (1, 3, 30),
        transformer,
        lambda lesson: lesson.html(),
    ),
    lesson(
        "book",
        f"the book's view as a page, with {COUNTS} hidden neurons",
        (2, 37, 370),
        book,
        lambda lesson: lesson.html(),
    ),
    plot("curves", f"`learning_curves` of {COUNTS} epochs", (9, 700, 7_000), curves),
    plot("boundary", f"`decision_boundary` under {COUNTS} rows", (18, 700, 7_000), boundary),
    plot("path", f"`optimizer_path` of {COUNTS} steps", (9, 170, 1_700), path),
    plot("rounds", f"one of the `kmeans_rounds` on {COUNTS} rows", (30, 3_000, 30_000), rounds),
]
