"""Module, its containers and Linear."""

import copy
import pickle

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both
from tinygrad_xg import nn, optim

X = np.array([[1.0, -2.0], [0.5, 3.0], [0.0, 1.0]])


class Scattered(nn.Module):
    """Keeps its layers in plain containers."""

    def __init__(self):
        super().__init__()
        self.stack = [nn.Linear(2, 2), (nn.Tanh(),)]
        self.heads = {"a": [nn.Linear(2, 1, bias=False)]}
        self.register_buffer("calls", 0.0)

    def forward(self, x):
        self.calls = self.calls + 1
        return self.heads["a"][0](self.stack[1][0](self.stack[0](x)))


def tied():
    first, second = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
    second.weight = first.weight
    return nn.Sequential(first, second, first)


def values(model):
    return {name: t.tolist() for name, t in model.state_dict().items()}


def descend(run, model, steps=1):
    sgd = optim.SGD(model.parameters(), lr=0.1)

    def step(x):
        sgd.zero_grad()
        model(x).sum().backward()
        sgd.step()

    step = run(step)
    for _ in range(steps):
        step(X)


@both
@pytest.mark.parametrize("shape", [(2,), (1, 2), (3, 2), (4, 3, 2), (0, 2)], ids=str)
def test_linear_acts_on_the_last_axis(run, shape):
    layer = nn.Linear(2, 5, dtype=np.float64)
    x = np.random.default_rng(0).normal(size=shape)

    def f(x):
        y = layer(x)
        y.sum().backward()
        return y.detach()

    assert_close(run(f)(x), x @ layer.weight.numpy().T + layer.bias.numpy())
    assert_close(layer.weight.grad, np.tile(x.reshape(-1, 2).sum(axis=0), (5, 1)))
    assert_close(layer.bias.grad, np.full(5, x.size // 2))


def test_linear_starts_as_pytorchs_does():
    layer = nn.Linear(100, 200)
    assert (layer.weight.shape, layer.weight.dtype) == ((200, 100), np.float32)
    for p in layer.parameters():
        assert -0.1 <= p.min() < -0.09 and 0.09 < p.max() <= 0.1


@pytest.mark.parametrize("x", [X, X.astype(int), X > 0, X.tolist(), xg.tensor(X, int)])
def test_linear_casts_plain_data_to_its_own_dtype(x):
    assert nn.Linear(2, 1)(x).dtype == np.float32


def test_linear_names_the_shapes_that_do_not_fit():
    with pytest.raises(ValueError, match=r"3 features.*\(3, 2\)"):
        nn.Linear(3, 1)(X)


@pytest.mark.parametrize("sizes", [(-1, 2), (2, -1)])
def test_linear_refuses_a_negative_size(sizes):
    with pytest.raises(ValueError, match="-1"):
        nn.Linear(*sizes)


@both
def test_layers_in_plain_lists_and_dicts_are_trained_and_saved(run):
    model = Scattered()
    before = values(model)
    assert list(before) == ["calls", "stack.0.weight", "stack.0.bias", "heads.a.0.weight"]
    descend(run, model, steps=3)
    assert all(now != before[name] for name, now in values(model).items())
    assert values(model)["calls"] == 3


def test_layers_in_plain_lists_and_dicts_are_switched():
    model = Scattered().eval()
    assert [m.training for m in model.modules()] == [False] * 4
    assert model.train().heads["a"][0].training


@both
def test_a_parameter_reachable_twice_is_stepped_once(run):
    model = tied().double()
    (w,) = model.parameters()
    start = w.numpy()
    (gradient,) = xg.grad((X @ w.T @ w.T @ w.T).sum(), [w])
    descend(run, model)
    assert_close(w, start - 0.1 * gradient.numpy())


def test_tied_weights_load_back_equal_and_tied():
    source, target = tied(), tied()
    target.load_state_dict(source.state_dict())
    assert values(target) == values(source)
    assert target[0].weight is target[1].weight


@both
def test_a_state_dict_is_not_changed_by_later_training(run):
    xg.pytorch_mode(False)  # There it follows.
    model = Scattered()
    state, before = model.state_dict(), values(model)
    descend(run, model, steps=2)
    model.load_state_dict(state)
    assert values(model) == before


def test_loading_copies_and_casts():
    layer, weight = nn.Linear(2, 3, bias=False), X.copy()
    layer.load_state_dict({"weight": weight})
    weight[:] = 0
    assert (layer.weight.tolist(), layer.weight.dtype) == (X.tolist(), np.float32)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ({}, "bias is missing"),
        ({"bias": np.zeros(1)}, r"bias has shape \(1,\).*\(3,\)"),
        ({"bias": np.zeros(3), "gain": 1}, "gain is not in the model"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(rest, message):
    layer = nn.Linear(2, 3)
    before = values(layer)
    with pytest.raises(ValueError, match=message):
        layer.load_state_dict({"weight": X, **rest})
    assert values(layer) == before


def test_loading_part_of_a_state():
    layer = nn.Linear(2, 3)
    before = values(layer)
    layer.load_state_dict({"weight": X, "gain": 1}, strict=False)
    assert values(layer) == before | {"weight": X.tolist()}


@both
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_of_a_trained_model_has_its_own_state(run, duplicate):
    model = tied()
    descend(run, model)
    twin, before = duplicate(model), values(model)
    assert values(twin) == before
    assert twin[0].weight is twin[1].weight
    descend(run, twin)
    assert values(model) == before != values(twin)


@both
def test_a_frozen_layer_stays_as_it_is(run):
    model = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 1))
    frozen, free = values(model[0]), values(model[1])
    descend(run, model)
    assert values(model[0]) == frozen
    assert values(model[1]) != free


def test_a_parameter_cannot_be_replaced_by_a_plain_tensor():
    layer = nn.Linear(2, 1)
    with pytest.raises(TypeError, match=r"weight\.data"):
        layer.weight = layer.weight - 1
    before = layer.weight.numpy()
    with xg.no_grad():
        layer.weight -= 1
    assert_close(layer.weight, before - 1)


def test_casting_keeps_the_parameters_and_the_integers():
    model = Scattered()
    model.register_buffer("count", 3)
    params = list(model.parameters())
    model(X).sum().backward()
    model.double()
    assert all(p.dtype == p.grad.dtype == np.float64 for p in params)
    assert (model.float().calls.dtype, model.count.dtype) == (np.float32, np.int64)


def test_a_part_may_refer_to_its_owner():
    model = nn.Sequential(nn.Linear(2, 1))
    model[0].owner = model
    assert list(model.eval().state_dict()) == ["0.weight", "0.bias"]
    assert "Linear(in_features=2, out_features=1" in repr(model)
    seen = []
    model.apply(seen.append)
    assert seen == [model[0], model]


def test_sequential_is_indexed_sliced_and_extended():
    a, b, c, d = nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1), nn.Sigmoid()
    model = nn.Sequential(a, b, c)
    assert_close(model[1:](model[0](X)), c(b(a(X))))
    assert list(model[1:].append(d)) == [b, c, d]
    model[-1] = d
    assert list(model) == [a, b, d]
    assert list(nn.Sequential({"hidden": a}).state_dict()) == ["hidden.weight", "hidden.bias"]


@pytest.mark.parametrize("part", [nn.ReLU, [nn.ReLU()], np.tanh])
def test_sequential_holds_modules_only(part):
    with pytest.raises(TypeError, match="holds modules"):
        nn.Sequential(part)


def test_a_module_without_forward_says_so():
    with pytest.raises(NotImplementedError, match="ModuleList needs a forward"):
        nn.ModuleList()(X)


def test_a_parts_own_train_method_is_called():
    class Frozen(nn.Sequential):
        def train(self, mode=True):
            super().train(mode)
            self[0].eval()
            return self

    model = nn.Sequential(Frozen(nn.BatchNorm1d(2), nn.Dropout()))
    assert [part.training for part in model.train()[0]] == [False, True]
    assert not any(part.training for part in model.eval().modules())


def test_parts_with_their_own_train_method_may_refer_to_each_other():
    class Part(nn.Module):
        def train(self, mode=True):
            return super().train(mode)

    a, b = Part(), Part()
    a.other, b.other = b, a
    assert not nn.Sequential(a).eval()[0].other.training


def test_loading_says_which_names_were_passed_over():
    result = nn.Linear(2, 1).load_state_dict({"bias": [1.0], "gain": [2.0]}, strict=False)
    assert (result.missing_keys, result.unexpected_keys) == (["weight"], ["gain"])


def test_pytorchs_private_dicts_read_and_write_the_parts():
    model, gru = nn.Module(), nn.GRU(1, 1)
    model._modules["0"] = gru
    assert list(model.children()) == list(model._modules.values()) == [gru]
    assert gru._parameters[gru._flat_weights_names[1]] is gru.weight_hh_l0
    model._parameters = ["the user's own"]
    assert model._parameters == ["the user's own"]


def test_a_shared_child_is_listed_once_in_pytorch_mode_alone():
    model = nn.Sequential(*[nn.ReLU()] * 2)
    for mode, count in [(False, 2), (True, 1)]:
        with xg.pytorch_mode(mode):
            assert (len(list(model.children())), repr(model).count("ReLU")) == (count, 2)


def test_layers_take_pytorch_modes_default_dtype():
    with xg.pytorch_mode(dtype=np.float64):
        layer = nn.BatchNorm1d(2)
    assert layer.weight.dtype == layer.running_var.dtype == np.float64
