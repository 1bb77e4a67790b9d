"""Passes that repeat for each row: per-sample gradients, and stacks of rows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_xg as xg
from tinygrad_xg import nn
from tinygrad_xg.transforms import rows, samples
from tinygrad_xg.transforms.batch_tracer import BatchTracer
from tinygrad_xg.transforms.repeating import one_by_one


@pytest.fixture
def loops(monkeypatch):
    """The length of each loop that took one row at a time, through a whole pass or one call."""
    counts, unlisted = [], BatchTracer._unlisted

    def passes(one_row, *arrays):
        counts.append(len(arrays[0]))
        return one_by_one(one_row, *arrays)

    def calls(self, *args):
        counts.append(len(self.rows))
        return unlisted(self, *args)

    monkeypatch.setattr(rows, "one_by_one", passes)
    monkeypatch.setattr(samples, "one_by_one", passes)
    monkeypatch.setattr(BatchTracer, "_unlisted", calls)
    return counts


class Noisy(nn.Module):
    """It draws random numbers, and changes a buffer."""

    def __init__(self):
        self.layer, self.calls = nn.Linear(3, 2).double(), nn.Buffer(0.0)

    def forward(self, x):
        self.calls = self.calls + 1
        return self.layer(x * xg.rand_like(x)) * self.calls


@pytest.mark.parametrize("count", [1, 7, 20_001])
def test_per_sample_gradients_of_softmax_regression(count, loops):
    rng, model = np.random.default_rng(0), nn.Linear(4, 3)
    X, y = rng.normal(size=(count, 4)), rng.integers(0, 3, count)
    grads = xg.per_sample_grad(model, nn.CrossEntropyLoss(), X, y)

    error = model(X).softmax().numpy() - np.eye(3)[y]
    assert_allclose(grads["bias"].numpy(), error, atol=1e-6)
    assert_allclose(grads["weight"].numpy(), error[:, :, None] * X[:, None], atol=1e-5)
    assert grads["weight"].dtype == np.float32 and model.weight.grad is None
    assert loops == [1] * (count == 1)


def test_frozen_and_unused_parameters():
    model = nn.Linear(2, 1)
    model.bias.requires_grad, model.spare = False, nn.Parameter([1.0])
    grads = xg.per_sample_grad(model, nn.MSELoss(), xg.ones(3, 2), xg.ones(3, 1))
    assert list(grads) == ["weight", "spare"] and grads["spare"].tolist() == [[0]] * 3


def test_stacked_rows_draw_what_single_rows_draw_and_leave_buffers_alone(loops):
    model, X, y = Noisy(), np.ones((9, 3)), np.ones((9, 2))
    xg.manual_seed(1)
    few = [xg.per_sample_grad(model, nn.MSELoss(), X[:1], y[:1])["layer.weight"] for _ in X]
    after = xg.rand(1)
    xg.manual_seed(1)
    many = xg.per_sample_grad(model, nn.MSELoss(), X, y)["layer.weight"]
    assert_allclose(many.numpy(), xg.concatenate(few).numpy(), 1e-12)
    assert loops == [1] * 9 and model.calls == 0 and xg.rand(1) == after


def test_a_loss_that_branches_on_values_gets_one_row_at_a_time(loops):
    def loss(out, target):
        return out.sum() if target.item() > 0 else -out.sum()

    signs = np.resize([1.0, -1.0, -1.0], 1500)
    grads = xg.per_sample_grad(nn.Linear(1, 1), loss, np.ones((1500, 1)), signs)
    assert grads["bias"].ravel().tolist() == signs.tolist() and loops == [1500]


def test_a_bad_label_is_named_in_a_stack_too():
    y = np.zeros(2000, int)
    y[1500] = 7
    with pytest.raises((ValueError, IndexError), match="7"):
        xg.per_sample_grad(nn.Linear(2, 3), nn.CrossEntropyLoss(), np.ones((2000, 2)), y)


def test_rows_that_do_not_fit():
    with pytest.raises(ValueError, match="equally many rows"):
        xg.per_sample_grad(nn.Linear(2, 1), nn.MSELoss(), np.ones((3, 2)), np.ones((2, 1)))
    with pytest.raises(MemoryError, match="fewer rows"):
        xg.per_sample_grad(nn.Linear(1, 10**5), nn.MSELoss(), np.ones((10**4, 1)), np.ones(10**4))


def test_a_large_jacobian_is_stacked_and_sees_one_run_of_the_function(loops):
    seen = []

    def f(x):  # Not a closed world: it draws from NumPy, branches on values and keeps a list.
        seen.append(np.random.default_rng().random(x.shape))
        return (x * seen[-1]).tanh().sin() if x.sum() > 0 else -x

    x = np.linspace(0, 1, 1500)
    jacobian = xg.jacobian(f, x).numpy()
    (mask,) = seen
    t = np.tanh(x * mask)
    assert_allclose(jacobian, np.diag(np.cos(t) * (1 - t**2) * mask), 1e-12)
    assert not loops


def test_a_large_hessian_is_stacked(loops):
    x = np.linspace(-1, 1, 900)
    p = np.exp(x) / np.exp(x).sum()
    hessian = xg.hessian(lambda x: x.exp().sum().log() + (x[1:] * x[:-1]).sum(), x).numpy()
    bands = np.eye(900, k=1) + np.eye(900, k=-1)
    assert_allclose(hessian, np.diag(p) - np.outer(p, p) + bands, 1e-11)
    assert not loops


def test_hooks_see_every_row(loops):
    def f(x):
        h = x.sin().cos()
        h.register_hook(lambda grad: 2 * grad)
        return h

    x = np.linspace(0, 1, 2000)
    assert_allclose(xg.jacobian(f, x).diagonal().numpy(), -2 * np.sin(np.sin(x)) * np.cos(x))
    assert loops == [2000]


class Forgetful(nn.Linear):
    def forward(self, x):
        return super().forward(x * np.random.random())


class Counting(nn.Linear):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return super().forward(x * self.calls)


class OwnSource(nn.Linear):
    source = xg.Generator(0)

    def forward(self, x):
        return super().forward(x * xg.rand(1, generator=self.source))


@pytest.mark.parametrize("kind", [Forgetful, Counting, OwnSource])
def test_python_that_differs_from_row_to_row_is_run_for_each(kind):
    grads = xg.per_sample_grad(kind(1, 1), lambda out, y: out.sum(), np.ones((6, 1)), np.ones(6))
    assert len(set(grads["weight"].ravel().tolist())) == 6


def test_no_stack_is_left_behind_in_the_model():
    model, kept = nn.Linear(2, 1), []
    model.register_forward_hook(lambda module, args, output: kept.append(output))
    xg.per_sample_grad(model, nn.MSELoss(), np.ones((4, 2)), np.ones((4, 1)))
    assert {type(x.array) for x in kept} == {np.ndarray}


class Reader(nn.Module):
    def __init__(self, body):
        self.words, self.body = nn.Embedding(11, 4), body

    def forward(self, x):
        out = self.body(self.words(x))
        return (out[0] if isinstance(out, tuple) else out)[:, -1]


def pictures(*layers):
    return nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), *layers, nn.Flatten(), nn.Linear(36, 4))


MODELS = {
    "max pooling": lambda: pictures(nn.ReLU(), nn.MaxPool2d(2), nn.Dropout2d()),
    "batch norm": lambda: pictures(nn.BatchNorm2d(4), nn.GELU(), nn.AvgPool2d(2)),
    "LSTM": lambda: Reader(nn.LSTM(4, 4, batch_first=True)),
    "transformer": lambda: Reader(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_usual_layers_need_no_loop(name, compiled, loops):
    rng, model = np.random.default_rng(0), MODELS[name]().double()
    X = rng.integers(11, size=(9, 3)) if type(model) is Reader else rng.normal(size=(9, 2, 6, 6))
    y = rng.integers(4, size=9)

    def grads(X, y):
        return xg.per_sample_grad(model, nn.functional.cross_entropy, X, y)

    xg.manual_seed(0)
    together = (xg.compile(grads) if compiled else grads)(X, y)
    assert not loops
    xg.manual_seed(0)
    for i in range(9):
        for key, alone in grads(X[i : i + 1], y[i : i + 1]).items():
            assert_allclose(together[key][i].numpy(), alone[0].numpy(), 1e-9, 1e-12)


def test_a_rule_that_needs_real_arrays_gets_them(loops):
    def rule(grad, out, x):
        tail = grad[1:]
        tail *= 2  # which reaches `grad`, as `tail` is a view
        return grad

    jacobian = xg.jacobian(xg.Op("odd", lambda x: x + 0, [rule]), np.ones(3))
    assert jacobian.tolist() == np.diag([1, 2, 2]).tolist() and loops == [3]


def clips_in_place(grad, out, x):
    np.clip(grad, 0, 0.5, grad)
    return grad


def mends_in_place(grad, out, x):
    grad = np.where(grad > 0, np.inf, 0.0)
    np.nan_to_num(grad, copy=False, posinf=0.5)
    return grad


def asks_for_the_exact_type(grad, out, x):
    return grad / 2 if type(grad) is np.ndarray else grad


def writes_through_an_alias(grad, out, x):
    alias = np.real(grad)
    alias /= 2
    return grad


def asks_for_the_type(grad, out, x):
    return grad / 2 if isinstance(grad, np.ndarray) else grad


def writes_into_its_output(grad, out, x):
    out /= 2
    return np.asarray(grad) * out


@pytest.mark.parametrize(
    "rule",
    [
        clips_in_place,
        mends_in_place,
        asks_for_the_type,
        asks_for_the_exact_type,
        writes_through_an_alias,
        writes_into_its_output,
    ],
)
def test_a_rule_does_to_a_stack_what_it_does_to_an_array(rule):
    jacobian = xg.jacobian(xg.Op("odd", lambda x: x + 0, [rule]), np.ones(3))
    assert jacobian.tolist() == (np.eye(3) / 2).tolist()


def test_frozen_layers_count_towards_the_size_of_a_stack(monkeypatch):
    heights, in_batches = [], samples.in_batches

    def measured(one_row, height, *arrays):
        heights.append(height)
        return in_batches(one_row, height, *arrays)

    monkeypatch.setattr(samples, "in_batches", measured)
    model = nn.Sequential(nn.Linear(1, 4000), nn.Linear(4000, 1), nn.Linear(1, 1))
    for p in (*model[0].parameters(), *model[1].parameters()):
        p.requires_grad = False
    xg.per_sample_grad(model, nn.MSELoss(), np.ones((3, 1)), np.ones((3, 1)))
    assert 2 <= heights[0] <= 1000


def test_a_model_that_catches_the_refusal_of_a_stack_gets_single_rows():
    class Forgiving(nn.Linear):
        def forward(self, x):
            try:
                return super().forward(x * x.item())
            except TypeError:
                return super().forward(x)

    grads = xg.per_sample_grad(Forgiving(1, 1), lambda out, y: out, [[2.0], [3.0]], [0, 0])
    assert grads["weight"].ravel().tolist() == [4, 9]


def test_other_threads_draw_as_usual_during_a_stacked_pass(monkeypatch):
    drawn, pull_back = [], samples.pull_back

    def interrupted(*args):
        with ThreadPoolExecutor(1) as other:
            drawn.append(other.submit(xg.rand, 2).result())
        return pull_back(*args)

    monkeypatch.setattr(samples, "pull_back", interrupted)
    xg.manual_seed(0)
    xg.per_sample_grad(nn.Linear(1, 1, bias=False), nn.MSELoss(), np.ones((3, 1)), np.ones((3, 1)))
    (numbers,) = drawn
    assert type(numbers.array) is np.ndarray and numbers.tolist() != xg.rand(2).tolist()


def test_under_the_compiler_a_user_s_op_takes_the_whole_stack(loops):
    cube = xg.Op("cube", lambda x: x**3, [lambda grad, out, x: grad * 3 * x**2])
    x = np.arange(40.0)
    assert_allclose(xg.compile(lambda x: xg.jacobian(cube, x))(x).numpy(), np.diag(3 * x**2))
    assert not loops
