"""Small passes that several test files explain."""

import numpy as np

import tinygrad_xg as xg
from tinygrad_xg import nn

ODD_NAMES = ["a:b", "<w>", "x\\", 'a"b', "$x_1%", "隐层", "</script>", "\\N", "a&amp;b", "w", "w"]


def reused(**options):
    x = xg.tensor(2.0, requires_grad=True)
    h = x**2
    y = h * h + h
    return xg.explain(y, **options)


def mazur(**options):
    """Matt Mazur's "A Step by Step Backpropagation Example"."""
    x, target = xg.tensor([0.05, 0.10]), xg.tensor([0.01, 0.99])
    W1 = xg.tensor([[0.15, 0.20], [0.25, 0.30]], requires_grad=True)
    W2 = xg.tensor([[0.40, 0.45], [0.50, 0.55]], requires_grad=True)
    net_h = W1 @ x + 0.35
    h = net_h.sigmoid()
    net_o = W2 @ h + 0.60
    o = net_o.sigmoid()
    E = ((target - o) ** 2).sum() / 2
    return xg.explain(E, **options)


def melon(**options):
    net = xg.networks.BPNetwork(2, 2, 1, dtype=np.float64)
    net.load_state_dict(
        {"v": [[0.1, 0.2], [0.3, 0.4]], "gamma": [0.5, 0.6], "w": [[0.7], [0.8]], "theta": [0.9]}
    )
    return xg.explain(net.error(net([0.697, 0.460]), [1.0]), **options)


def mlp(**options):
    xg.manual_seed(1)
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 2))
    X, y = xg.data.watermelon("3.0a")
    X, y = X[6:10], y[6:10]
    loss = nn.CrossEntropyLoss()(model(X), y)
    return xg.explain(loss, **options)


def cnn(**options):
    xg.manual_seed(3)
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 2)
    )
    image = xg.rand(1, 1, 6, 6, dtype=np.float32)
    loss = nn.CrossEntropyLoss()(model(image), [1])
    return xg.explain(loss, **options)


def lstm(steps=4, kind=nn.LSTM, **options):
    xg.manual_seed(0)
    layer = kind(2, 3)
    outputs, _ = layer(np.random.default_rng(0).normal(size=(steps, 1, 2)))
    loss = nn.MSELoss()(outputs[-1], [[1.0, 0.0, 1.0]])
    return xg.explain(loss, **options)


def cells(steps=4, **options):
    xg.manual_seed(0)
    cell, state = nn.LSTMCell(2, 3), None
    for x in xg.randn(steps, 2):
        state = cell(x, state)
    return xg.explain(state[0].sum(), **options)


def attention(**options):
    xg.manual_seed(0)
    layer, x = nn.MultiheadAttention(4, 2, batch_first=True), xg.randn(1, 3, 4)
    out, _ = layer(x, x, x, is_causal=True)
    return xg.explain(out.square().mean(), **options)


def odd_names(**options):
    return xg.explain(
        sum(xg.tensor(i + 1.0, requires_grad=True, name=n) ** 2 for i, n in enumerate(ODD_NAMES)),
        **options,
    )


def run(lesson):
    """The loss and the gradients that the lesson's NumPy program gives."""
    source, program = lesson.source(), {"__name__": "lesson"}
    assert "tinygrad_xg" not in source
    exec(source, program)
    return program["forward_backward"](**program.get("inputs") or lesson.inputs)
