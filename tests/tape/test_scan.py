"""A compiled scan gives what its Python loop gives, to any order of derivative."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, compiled, leaf, taped
from tinygrad_xg import nn, optim
from tinygrad_xg.core.graph import history
from tinygrad_xg.nn import functional as F
from tinygrad_xg.tape import program

rng = np.random.default_rng(0)
X, W = rng.normal(size=(70, 2, 3)), rng.normal(size=(3, 3)) / 2
ways = pytest.mark.parametrize(
    "run", [lambda f: f, taped, compiled], ids=["plain", "taped", "compiled"]
)
straight = xg.Op("straight", lambda x: x, [lambda grad, out, x: grad / 2])


def hooked(w):
    def f(h, x):
        h = (h @ w + x).tanh()
        h.register_hook(lambda grad: grad / 2)
        return h, h

    return f


def closing_over_a_graph(w):
    scaled, mask = w * 0.5, xg.tensor([True, False, True])
    return lambda h, x: (
        xg.where(mask, F.gelu(h @ scaled), x) * [1, 0.5, 1],
        {"y": h * x, "no": None},
    )


#: Each makes a step from a weight. The first ones compile.
COMPILED = {
    "a recurrent step": lambda w: lambda h, x: ((h @ w + x).tanh(),) * 2,
    "a detached carry": lambda w: lambda h, x: ((h.detach() @ w + x).sin(), h),
    "a detached output": lambda w: lambda h, x: (h / 2 + x @ w, h.detach()),
    "no output": lambda w: lambda h, x: (F.layer_norm(h @ w + x, 3) / 2, None),
    "closing over a graph": closing_over_a_graph,
}
LOOPED = {
    "a branch": lambda w: lambda h, x: ((h @ w).tanh() if x.sum() > 0 else x, h),
    "dropout": lambda w: lambda h, x: ((F.dropout(h) @ w + x).tanh(), h),
    "an op of one's own": lambda w: lambda h, x: ((straight(h) @ w + x).tanh(), h),
    "a hook": hooked,
    "an integer output": lambda w: lambda h, x: ((h @ w + x).tanh(), h.argmax()),
}


def is_scanned(tensor):
    return any(node.op.name == "scan" for node in history([tensor.source]))


@ways
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", COMPILED | LOOPED)
def test_values_and_two_derivatives(name, reverse, run):
    def derivatives():
        xg.manual_seed(0)
        h, xs, w = inputs = leaf(X[0]), leaf(X), leaf(W)
        results = xg.ops.nested.find_nested(
            xg.Tensor, xg.scan((COMPILED | LOOPED)[name](w), h, xs, reverse)
        )
        loss = sum(y.sin().sum() for y in results) + 0 * h.sum()
        scanned.append(is_scanned(loss))
        first = xg.grad(loss, inputs, create_graph=True)
        return *results, *first, *xg.grad(sum(g.square().sum() for g in first), [xs, w])

    scanned = []
    for ours, expected in zip(run(derivatives)(), xg.eager(derivatives)(), strict=True):
        assert_close(ours, expected, 1e-9)
    assert scanned == [name in COMPILED, False]


def test_each_call_sees_the_present_state_and_a_new_length_compiles_nothing():
    def f(total, x):
        return rate * total + x * w, None

    w = leaf(1.0)
    for rate, w.data, length in [(0.5, 1.0, 100), (0.5, 2.0, 2000), (0.25, 2.0, 100)]:
        known = set(program._known)
        total, _ = xg.scan(f, 0.0, np.ones(length))
        assert total.item() == pytest.approx(w.item() / (1 - rate))
        assert length == 100 or set(program._known) <= known


@ways
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.RNN(3, 4, nonlinearity="relu"),
        lambda: nn.GRU(3, 4, 2, bidirectional=True),
        lambda: nn.LSTM(3, 4, proj_size=2, bias=False),
    ],
)
def test_recurrent_layers_scan_a_long_sequence(make, run):
    layer = make().double()

    def derivatives():
        out, state = layer(x := leaf(X))
        return out, *xg.grad(
            out.sin().sum() + state[-1].sum(), [x, *layer.parameters()], retain_graph=True
        )

    results = run(derivatives)()
    assert is_scanned(results[0])
    for ours, expected in zip(results, xg.eager(derivatives)(), strict=True):
        assert_close(ours, expected, 1e-10)


def test_a_long_lstm_is_replayed_by_fit():
    class Last(nn.LSTM):
        def forward(self, x):
            return super().forward(x)[0][:, -1]

    sequences, losses = rng.normal(size=(8, 1000, 2)), []
    for compile in (True, False):
        xg.manual_seed(0)
        model = Last(2, 2, batch_first=True).double()
        options = {
            "loss": F.mse_loss,
            "optimizer": optim.SGD(model.parameters(), lr=0.1),
            "batch_size": 4,
        }
        run = xg.fit(model, sequences, sequences[:, -1], compile=compile, **options)
        losses.append(run.loss)
        assert run.compiled is compile
    assert_close(*losses, 1e-10)


def test_the_other_tools_take_a_scan():
    layer = nn.GRU(3, 2).double()
    assert xg.gradcheck(lambda x: layer(x)[1], [X[:, :1]])
    assert "scan" in str(xg.explain(layer(X)[1].sum(), view="graph"))
    assert_close(xg.vmap(lambda x: layer(x)[1], in_axes=1, out_axes=1)(X), layer(X)[1], 1e-10)
    with xg.eager():
        expected = xg.jacobian(lambda x: layer(x)[1], X)
    assert_close(xg.compile(lambda x: xg.jacobian(lambda x: layer(x)[1], x))(X), expected, 1e-10)


@pytest.mark.parametrize(
    ("f", "xs", "message"),
    [
        (lambda h, x: (h, x), (X, W), "one length"),
        (lambda h, x: (h, x), X[:0], "above 0"),
        (lambda h, x: (x, x), X, "carry went from"),
        (lambda h, x: h, X, "a pair"),
    ],
)
def test_mistakes_are_named(f, xs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        xg.scan(f, 0.0, xs)
