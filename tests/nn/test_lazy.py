"""Lazy layers: before their first input, at it, and after it."""

import copy
import pickle

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

X = np.random.default_rng(0).normal(size=(8, 2, 4, 4))


def lazy_model():
    return nn.Sequential(nn.LazyConv2d(3, 3), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(2))


def plain_model():
    return nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(12, 2))


def test_the_first_input_makes_ordinary_layers_with_the_same_parameters():
    model = lazy_model().double()
    before = list(model.parameters())
    model[0].weight.requires_grad = False
    assert model(X).dtype == np.float64
    assert repr(model) == repr(plain_model())
    assert all(p is q for p, q in zip(before, model.parameters(), strict=True))
    assert not model[0].weight.requires_grad
    assert 0.1 < abs(model[3].weight.numpy()).max() <= 12**-0.5


@pytest.mark.parametrize(
    "make",
    [
        lambda p: optim.SGD(p, 0.1, momentum=0.9),
        lambda p: optim.Adam(p, amsgrad=True),
        lambda p: optim.RMSprop(p, momentum=0.5, centered=True),
        optim.Adagrad,
        optim.Adadelta,
        lambda p: optim.LBFGS(p, 0.1, 2),
    ],
)
def test_an_optimizer_may_come_before_the_first_input(make):
    lazy, plain = lazy_model().double(), plain_model().double()
    early = make(lazy.parameters())
    lazy(X)
    plain.load_state_dict(lazy.state_dict())
    late = make(plain.parameters())
    for model, optimizer in [(lazy, early), (plain, late)] * 3:

        def closure(model=model):
            model.zero_grad()
            (loss := model(X).sin().sum()).backward()
            return loss

        optimizer.step(closure)
    np.testing.assert_allclose(lazy(X).numpy(), plain(X).numpy(), 1e-12)
    late.load_state_dict(early.state_dict())


def test_fit_builds_them_and_then_replays():
    model = nn.Sequential(nn.LazyLinear(8), nn.Tanh(), nn.LazyLinear(2))
    adam, (x, y) = optim.Adam(model.parameters(), 0.05), xg.data.moons()
    stopping = {"validation": 0.2, "patience": 300}
    with xg.profile() as profile:
        history = xg.fit(
            model, x, y, loss=nn.CrossEntropyLoss(), optimizer=adam, epochs=100, **stopping
        )
    assert history.loss[-1] < 0.1
    assert "replayed" in {row.how for row in profile.rows}


def test_saved_weights_give_the_shapes():
    plain, lazy = plain_model(), lazy_model()
    with pytest.raises(ValueError, match=r"3.weight has shape \(5, 12\)"):
        lazy.load_state_dict(plain.state_dict() | {"3.weight": np.ones((5, 12))})
    lazy.load_state_dict(plain.state_dict())
    assert lazy(X).tolist() == plain(X).tolist()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_built_by_itself(duplicate):
    layer = nn.LazyLinear(2)
    twin = duplicate(layer)
    twin(np.ones(3)), layer(np.ones(5))
    assert (twin.weight.shape, layer.weight.shape) == ((2, 3), (2, 5))


@pytest.mark.parametrize(
    "use",
    [
        lambda layer: nn.init.normal_(layer.weight),
        lambda layer: nn.init.xavier_uniform_(layer.weight),
        lambda layer: nn.init.zeros_(layer.bias),
        lambda layer: layer.weight.numel(),
        lambda layer: xg.ones(2) + layer.bias,
        lambda layer: layer.state_dict(),
    ],
)
def test_weights_that_are_not_there_yet_are_refused(use):
    with pytest.raises(ValueError, match="Call the model once"):
        use(nn.LazyLinear(2))


def test_a_write_to_data_is_lost_as_in_pytorch_but_with_a_warning():
    with pytest.warns(UserWarning, match="no effect"):
        nn.LazyLinear(2).weight.data.normal_(0, 0.01)
