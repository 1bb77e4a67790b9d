"""Under `xg.compile`, ordinary Python does what it always does."""

import functools

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim


def test_isinstance_takes_the_eager_branch():
    def function(x, rate):
        tests = [isinstance(x, np.ndarray), isinstance(rate, float), np.isscalar(x.sum())]
        return x * tests, isinstance(x, xg.Tensor)

    ours, is_tensor = xg.compile(function)(np.ones(3), np.float64(2))
    assert (ours.tolist(), is_tensor) == ([1, 1, 1], False)


def test_a_cache_keeps_its_first_answer():
    noise = functools.cache(lambda n: xg.randn(n))
    compiled = xg.compile(lambda x: x + noise(2))
    assert [compiled(xg.zeros(2)).tolist() for _ in range(3)] == [noise(2).tolist()] * 3


def test_state_that_is_reached_by_two_ways():
    w = xg.ones(1, requires_grad=True)
    w.grad = [5.0]

    def clip(grad):
        grad.clamp_(max=1)
        return w.grad + 0

    assert xg.compile(clip)(w.grad).item() == 1
    assert xg.compile(lambda data: data.mul_(3) + w)(w.data).item() == 6


def test_a_change_to_an_argument_stays():
    x, array = xg.ones(1), np.full(1, 3.0)
    xg.compile(lambda x, array: (x.requires_grad_(), array.__ipow__(2)))(x, array)
    assert x.requires_grad and array.tolist() == [9]


@pytest.mark.parametrize(
    "use",
    [
        lambda x: 2 * x if x.sum() > 0 else -x,
        lambda x: x * x[0].item(),
        lambda x: xg.tensor(x.numpy()),
        lambda x: np.arange(3.0)[x.argmax()],
        lambda x: x[x > 0],
        lambda x: np.nonzero(x)[0],
    ],
)
def test_python_may_use_the_values(use):
    compiled = xg.compile(lambda x: use(x + 1))
    for values in ([1.0, -1, 2], [-5.0, 0, -1]):
        np.testing.assert_array_equal(compiled(xg.tensor(values)), use(xg.tensor(values) + 1))


def test_a_state_can_be_carried_from_call_to_call():
    w = xg.tensor([2.0], requires_grad=True)
    step, h = xg.compile(lambda h: h.detach() * w), xg.ones(1)
    assert step(step(step(h))).item() == 8


def test_a_compiled_module_is_still_a_module():
    class Model(nn.Module):
        def __init__(self):
            self.body = xg.compile(nn.Sequential(nn.Linear(1, 1), nn.Dropout(1.0)))

        def forward(self, x):
            return self.body(x)

    model = xg.compile(Model())
    assert list(model.state_dict()) == ["body.0.weight", "body.0.bias"]
    X, sgd = np.ones((2, 1)), optim.SGD(model.parameters())
    assert xg.fit(model, X, X, loss=xg.compile(nn.MSELoss()), optimizer=sgd).loss == [1]
    assert xg.predict(model, X).all()
