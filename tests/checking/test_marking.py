import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn
from tinygrad_xg.checking import hints
from tinygrad_xg.core.backward import RuleCall

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(5, 3)), rng.normal(size=(5, 3))
V, W, B = rng.normal(size=(3, 3)), rng.normal(size=(3, 3)), rng.normal(size=3)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def network(dtype=float):
    v, w, b = (xg.tensor(x, dtype, True, name) for x, name in [(V, "v"), (W, "w"), (B, "b")])
    z = X.astype(dtype) @ v + b
    h = z.sigmoid()
    out = h @ w + h
    z.name, h.name, out.name = "z", "h", "out"
    return ((out - Y.astype(dtype)) ** 2).sum() / 10


def by_hand(**mistakes):
    """A student's backward pass, with some of its lines replaced."""
    z = X @ V + B
    h = sigmoid(z)
    lines = {
        "out": lambda d: (h @ W + h - Y) / 5,
        "w": lambda d: h.T @ d["out"],
        "h": lambda d: d["out"] @ W.T + d["out"],
        "z": lambda d: d["h"] * h * (1 - h),
        "b": lambda d: d["z"].sum(axis=0),
        "v": lambda d: X.T @ d["z"],
    }
    found = {}
    for name, line in (lines | mistakes).items():
        found[name] = line(found)
    return dict(sorted(found.items()))


Z = X @ V + B
H = sigmoid(Z)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_right_answers_come_in_backward_order(dtype):
    marks = xg.compare_grads(network(dtype), by_hand())
    assert marks and marks.first_wrong is None and marks.hint is None
    assert [mark.name for mark in marks] == ["out", "h", "w", "z", "b", "v"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "name, line, words",
    [
        ("out", lambda d: (Y - H @ W - H) / 5, hints.SIGN),
        ("out", lambda d: H @ W + H - Y, "5 is the batch size"),
        ("w", lambda d: d["out"].T @ H, hints.TRANSPOSE),
        ("h", lambda d: d["out"] @ W.T, hints.OVERWRITE),
        ("z", lambda d: H * (1 - H), hints.UPSTREAM),
        ("z", lambda d: d["h"] * sigmoid(H) * (1 - sigmoid(H)), hints.AT_OUTPUT),
        ("z", lambda d: d["h"] * Z * (1 - Z), hints.AT_INPUT),
        ("z", lambda d: d["h"] * H, None),
        ("b", lambda d: d["z"], hints.SUM),
        ("b", lambda d: d["z"][0], hints.SUM),
        ("v", lambda d: np.outer(X[-1], d["z"][-1]), hints.OVERWRITE),
        ("v", lambda d: np.full((3, 3), np.nan), None),
    ],
)
def test_points_to_the_one_wrong_line(name, line, words, dtype):
    marks = xg.compare_grads(network(dtype), by_hand(**{name: line}))
    assert marks.first_wrong == name and not marks
    assert [mark.name for mark in marks if mark.verdict == "wrong"] == [name]
    assert marks.hint is None if words is None else words in marks.hint


def test_a_second_mistake_gets_its_own_hint():
    answers = by_hand(z=lambda d: d["h"] * H, b=lambda d: -d["z"].sum(axis=0))
    marks = xg.compare_grads(network(), answers)
    assert (marks["v"].verdict, marks["b"].verdict) == ("carried", "wrong")
    assert hints.SIGN in marks["b"].hint
    assert marks["z"].op == "sigmoid" and "h = z.sigmoid()" in str(marks)


def test_an_operand_that_should_have_been_transposed():
    x = xg.tensor(X, requires_grad=True, name="x")
    assert "input 1 transposed" in xg.compare_grads((x @ W * Y).sum(), {"x": Y @ W}).hint


def test_keys_may_be_tensors_or_the_names_in_a_model_and_nothing_changes():
    model = nn.Sequential(nn.Linear(3, 1))
    out = model(X)
    loss = out.sum()
    marks = xg.compare_grads(loss, {"0.weight": [X.sum(0)], out: np.ones((5, 1)), model[0].bias: 5})
    assert marks and marks["0.bias"].right == 5 and model[0].bias.grad is None
    loss.backward()
    assert model[0].bias.grad.tolist() == [5]


def test_values_rounded_by_hand_need_a_wider_tolerance():
    w = xg.tensor(1.0, requires_grad=True, name="w")
    assert not xg.compare_grads(w.exp(), {"w": 2.72})
    assert xg.compare_grads(w.exp(), {"w": 2.72}, rtol=1e-2)


def book_step(w_first):
    """One step of the book's network, and a student's answers for it."""
    x, y, eta = np.array([0.7, 0.5]), 1.0, 0.5
    v = xg.tensor([[0.4, -0.6], [0.2, 0.9]], requires_grad=True, name="v")
    w = xg.tensor([0.01, -0.7], requires_grad=True, name="w")
    b = (x @ v).sigmoid()
    beta = b @ w
    beta.name = "beta"
    loss = (beta.sigmoid() - y) ** 2 / 2
    b, out = b.numpy(), sigmoid(beta.item())
    g = out * (1 - out) * (out - y)
    e = b * (1 - b) * (w.numpy() - w_first * eta * g * b) * g
    answers = {"beta": g, "w": g * b, "v": np.outer(x, e)}
    return loss, {name: np.round(x, 4) for name, x in answers.items()}


def test_decimals_accepts_rounding_and_still_rejects_updating_w_first():
    assert not xg.compare_grads(*book_step(False))
    assert xg.compare_grads(*book_step(False), decimals=4)
    assert xg.compare_grads(*book_step(True), decimals=4).first_wrong == "v"


def test_decimals_allows_half_a_unit_at_any_size_and_follows_rounded_steps():
    w = xg.tensor(1.0, np.float64, requires_grad=True, name="w")
    h = 300 * w
    h.name = "h"
    for dh, dw, verdicts in [
        (0.33, 100.0, "right right"),
        (0.33, 99.0, "right right"),
        (0.33, 104.0, "right wrong"),
        (0.67, 200.0, "wrong carried"),
        (0.34, 100.0, "wrong right"),
    ]:
        marks = xg.compare_grads(h / 3, {"h": dh, "w": dw}, decimals=2)
        assert [mark.verdict for mark in marks] == verdicts.split()
    assert not xg.compare_grads(1000 * w, {"w": 1000.01}, decimals=2)
    with pytest.raises(ValueError, match="count of places"):
        xg.compare_grads(h, {"w": 300}, decimals=0.001)


def test_errors_say_what_to_do():
    loss, w = network(), xg.tensor([1.0, 2.0], requires_grad=True, name="w")
    twin = xg.tensor(1.0, requires_grad=True, name="w")
    for arguments, words in [
        ((loss, {"dw": W}), r"closest names are \['w'"),
        ((loss, {}), "nothing to mark"),
        ((loss, {"w": None}), "is None"),
        ((loss, {w: W}), "no gradient of the loss reaches w"),
        ((w * 2, {"w": W}), "one number"),
        ((loss.detach(), {"w": W}), "requires_grad"),
        (((w * twin).sum(), {"w": W}), "2 tensors are named"),
    ]:
        with pytest.raises(ValueError, match=words):
            xg.compare_grads(*arguments)
    loss.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        xg.compare_grads(loss, {"w": W})


def test_marking_many_tensors_reads_each_step_a_few_times(monkeypatch):
    states = [xg.tensor(0.5, requires_grad=True)]
    for _ in range(100):
        states.append(states[-1].sin())
    answers = dict(zip(states, xg.grad(states[-1], states, retain_graph=True), strict=True))
    reads = []
    monkeypatch.setattr(RuleCall, "position", property(lambda step: reads.append(1) or step[1]))
    assert xg.compare_grads(states[-1], answers)
    assert 0 < len(reads) < 10 * len(states)
