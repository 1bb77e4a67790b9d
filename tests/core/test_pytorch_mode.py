"""PyTorch mode. The peers' suite compares it with PyTorch itself."""

import contextlib
import copy
import gc
import weakref

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

from .habits import views_and_writes


@pytest.fixture(autouse=True)
def _mode():
    with xg.pytorch_mode():
        yield


def test_methods_and_dtypes_change_only_inside():
    t = xg.tensor([[1.0, 3.0], [4.0, 2.0]])
    assert t.dtype == (xg.arange(3) / 2).dtype == np.float32
    assert t.max(1)[1].tolist() == [1, 0] and t[0].var().item() == 2
    assert t.max(axis=1).values.tolist() == np.max(t, 1).tolist() == [3, 4]
    assert t[0].var(axis=0).item() == 2 and np.var(t[0]).item() == 1
    with xg.pytorch_mode(False):
        assert xg.tensor([1.0]).dtype == (xg.arange(3) / 2).dtype == np.float64
        assert t.max(1).tolist() == [3, 4] and t[0].var().item() == 1


def test_a_rule_is_numpy_code_in_higher_derivatives_too():
    def slope(grad, out, x):
        return grad * 2 * (x - x.mean()) / len(x) * (x.var() / out)  # The last factor is 1.

    variance = xg.Op("variance", lambda x: x.var(), [slope])
    x = xg.tensor([1.0, 3.0], requires_grad=True)
    assert xg.grad(variance(x), [x], create_graph=True)[0].tolist() == [-1, 1]


def test_a_view_follows_its_base_in_the_graph():
    w = xg.tensor([1.0, 2.0], requires_grad=True)
    h = 2 * w
    first = h[0]
    h *= w
    first.backward()
    assert first.item() == 2 and w.grad.tolist() == [4, 0]


def test_a_kept_gradient_follows():
    w = xg.ones(1, requires_grad=True)
    (3 * w).sum().backward()
    grad = w.grad
    (3 * w).sum().backward()
    assert grad.tolist() == [6]
    optim.clip_grad_value_([w], 1)
    assert grad.tolist() == [1] and grad is w.grad


@pytest.mark.parametrize("how", ["eager", "loop", "compile", "fit"])
def test_a_state_dict_and_a_tied_transpose_follow_training(how):
    model, X = nn.Linear(3, 3), xg.randn(8, 3)
    state, transposed, copied = model.state_dict(), model.weight.t(), copy.deepcopy(model)
    sgd = optim.SGD(model.parameters(), lr=0.1)

    def step():
        sgd.zero_grad(set_to_none=False)
        nn.functional.mse_loss(model(X), X).backward()
        sgd.step()

    if how == "fit":
        xg.fit(model, X, X, loss=nn.MSELoss(), optimizer=sgd, epochs=300, compile=True)
    else:
        with xg.eager() if how == "eager" else contextlib.nullcontext():
            step = xg.compile(step) if how == "compile" else step
            for _ in range(300):
                step()
    assert state["weight"].tolist() == transposed.t().tolist() == model.weight.tolist()
    assert abs(model.weight - xg.eye(3)).max() < 0.05 < abs(copied.weight - xg.eye(3)).max()


def test_early_stopping_keeps_the_best_weights():
    model, X = nn.Linear(1, 1), xg.ones(4, 1)
    options = {"loss": nn.MSELoss(), "optimizer": optim.SGD(model.parameters(), lr=0.05)}
    history = xg.fit(model, X, 9 * X, validation=(X, -9 * X), patience=3, epochs=9, **options)
    assert nn.MSELoss()(model(X), -9 * X).item() == pytest.approx(history.val_loss[0])


def test_a_detached_loss_lets_go_of_its_graph():
    loss = (2 * xg.ones(1, requires_grad=True)).sum()
    node, kept = weakref.ref(loss.node), loss.detach()
    del loss
    gc.collect()
    assert node() is None and kept.item() == 2


def test_views_and_writes_are_the_same_on_the_tape():
    for seed in range(12):
        assert xg.compile(views_and_writes)(xg, seed, 12) == views_and_writes(xg, seed, 12)


def test_a_value_of_one_entry_can_be_written_to_a_single_place():
    with xg.pytorch_mode():
        t, value = xg.zeros(2), xg.ones(1, 1, requires_grad=True)
        t[1] = 3 * value
        t.sum().backward()
    assert (t.tolist(), value.grad.tolist()) == ([0, 3], [[3]])
