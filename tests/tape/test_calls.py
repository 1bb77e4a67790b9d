"""Arguments, results and state pass through compiled calls as they do through eager ones."""

import copy
import pickle

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim


def test_other_shapes_dtypes_and_layouts():
    function = xg.compile(lambda x: (x * x).sum(axis=0))
    big = np.random.default_rng(0).random((300, 40))
    locked = big.copy()
    locked.flags.writeable = False
    for x in (big[:4], big[:3], big[:3].astype(np.float32), big.T, big[::-1], locked, big[:0]):
        np.testing.assert_allclose(function(x), (x * x).sum(axis=0), rtol=1e-6, strict=True)


def test_nothing_that_was_kept_is_overwritten():
    model = nn.Linear(2, 2)
    sgd = optim.SGD(model.parameters(), lr=0.1)

    @xg.compile
    def step(x):
        sgd.zero_grad()
        out = model(x)
        out.square().sum().backward()
        sgd.step()
        return out

    kept, x = [], xg.ones(1, 2, dtype=np.float32)
    for _ in range(4):
        x = step(x)
        kept += [(t, t.numpy()) for t in (x, model.weight.grad, *model.state_dict().values())]
    step(x)
    assert len({values.tobytes() for _, values in kept}) == len(kept)
    assert all(np.array_equal(tensor.numpy(), values) for tensor, values in kept)


def test_running_statistics_and_gradients():
    layers = [nn.BatchNorm1d(1), nn.BatchNorm1d(1)]

    def step(layer, x):
        layer.zero_grad()
        (layer(x) * x).sum().backward()

    compiled, x = xg.compile(step), np.array([[9.0], [11.0]], np.float32)
    for mean in (1, 1.9, 2.71):
        step(layers[0], x), compiled(layers[1], x)
        assert layers[1].running_mean.item() == pytest.approx(mean)
        np.testing.assert_allclose(layers[1].weight.grad, layers[0].weight.grad, rtol=1e-5)


def test_gradients_add_up_between_calls():
    w = xg.ones(2, requires_grad=True)
    function = xg.compile(lambda: (w * w).sum().backward())
    for calls in (1, 2, 3):
        function()
        assert w.grad.tolist() == [2 * calls] * 2
    function(), function()
    assert w.grad.tolist() == [10, 10]
    w.grad = None
    function()
    assert w.grad.tolist() == [2, 2]


def test_tensors_that_are_arguments_can_be_changed():
    known = xg.ones(1, requires_grad=True)

    @xg.compile
    def step(a, b):
        (a * b * known).sum().backward()
        a.data -= a.grad

    for make in (lambda a: (a, xg.tensor([3.0])), lambda a: (a, a), lambda a: (known, a)):
        results = []
        for function in (step.function, step):
            known.data, known.grad = [1.0], None
            a, b = make(xg.tensor([2.0], requires_grad=True))
            function(a, b)
            results.append([x.item() for x in (a, b, known, a.grad, known.grad)])
        assert results[0] == results[1]


def test_states_can_swap():
    a, b = xg.tensor([1.0, 2.0]), xg.tensor([3.0, 4.0])

    @xg.compile
    def swap():
        a.data, b.data = b.clone(), a[::-1].clone()

    swap(), swap()
    assert (a.tolist(), b.tolist()) == ([2, 1], [4, 3])


def test_a_bad_index_raises_before_anything_changes():
    table, count = xg.ones(3), xg.zeros(())

    @xg.compile
    def step(at):
        count.data += 1
        table.data[at] += 1

    step(np.array([0, -1]))
    with pytest.raises(IndexError, match="1000000000"):
        step(np.array([0, 10**9]))
    assert table.tolist() == [2, 1, 2]
    assert count.item() == 2  # as far as the eager step gets


def test_a_gradient_flows_through_a_compiled_function():
    w = xg.ones(1, requires_grad=True)
    (xg.compile(lambda x: 2 * x)(w) + w).sum().backward()
    assert w.grad.item() == 3
    xg.compile(lambda x: x.sum().backward())(w * 5)
    assert w.grad.item() == 8


def test_several_optimizers_and_higher_derivatives():
    def run(wrap):
        xg.manual_seed(0)
        first, second = nn.Linear(1, 5).double(), nn.Linear(5, 1).double()
        optimizers = [optim.Adam(first.parameters()), optim.SGD(second.parameters(), momentum=0.9)]

        @wrap
        def step():
            x = xg.rand(9, 1, requires_grad=True)
            u = second(first(x).tanh())
            for _ in range(2):
                (u,) = xg.grad(u.sum(), [x], create_graph=True)
            for optimizer in optimizers:
                optimizer.zero_grad()
            (u - x.sin()).square().mean().backward()
            optim.clip_grad_norm_(first.parameters(), 0.1)
            for optimizer in optimizers:
                optimizer.step()

        for _ in range(5):
            step()
        return np.concatenate([first.weight.numpy().ravel(), second.weight.numpy().ravel()])

    np.testing.assert_allclose(run(xg.compile), run(lambda f: f), rtol=1e-10)


def test_what_cannot_be_lowered_runs_through_numpy():
    spectrum = xg.Op(
        "spectrum", lambda x: np.fft.fft(x).real, [lambda grad, out, x: np.fft.fft(grad).real]
    )

    def function(x):
        y = np.sort(spectrum(x.exp())).square().sum()
        return y, *xg.grad(y, [x])

    compiled = xg.compile(function)
    for _ in range(2):
        x = xg.rand(6, requires_grad=True)
        for ours, expected in zip(compiled(x), function(x), strict=True):
            np.testing.assert_allclose(ours.numpy(), expected.numpy(), rtol=1e-12)
    assert compiled.compilations


def test_a_long_function_runs_as_several_programs():
    def long(x):
        for _ in range(12_000):
            x = x + 1
        return x

    assert xg.compile(long)(np.zeros(2)).tolist() == [12_000] * 2


def test_a_chain_of_thousands_compiles():
    def chain(x):
        for _ in range(1500):
            x = x * 0.5 + 1
        return x

    assert xg.compile(chain)(np.ones(2)).tolist() == [2, 2]


def test_a_compiled_model_can_be_copied_and_pickled():
    compiled, x = xg.compile(nn.Linear(2, 1)), xg.ones(1, 2)
    expected = compiled(x).item()
    for twin in (copy.deepcopy(compiled), pickle.loads(pickle.dumps(compiled))):
        assert twin(x).item() == expected


def test_large_results_are_each_call_s_own():
    total = xg.zeros(20_000)

    @xg.compile
    def step(x):
        total.data += x
        return total.array, x

    results = [step(np.full(20_000, float(i))) for i in range(5)]
    step.profile(1)
    assert [({*sums}, {*same}) for sums, same in results] == [
        ({i * (i + 1) / 2}, {i}) for i in range(5)
    ]


@pytest.mark.parametrize(
    "write", [lambda x: np.clip(x, 0, 1, x), lambda x: np.nan_to_num(x, copy=False)]
)
def test_a_write_by_numpy_works_however_it_is_spelled(write):
    def function(x):
        doubled = x * 2
        write(doubled)
        return doubled

    x = np.array([3.0, np.inf])
    assert xg.compile(function)(x).tolist() == function(x).tolist()
