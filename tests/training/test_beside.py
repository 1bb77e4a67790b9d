"""`fit` and `predict` beside other threads, across calls, and with models that are unusual."""

import _thread
import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.training.test_fit import both, weights
from tinygrad_xg import nn, optim
from tinygrad_xg.tape import costs

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4))
y = (X[:, 0] > 0).astype(int)


class Noise(nn.Module):
    def __init__(self):
        self.size = 1.0

    def train(self, mode=True):
        self.size = float(mode)
        return super().train(mode)

    def forward(self, x):
        time.sleep(0)  # Another thread gets its turn.
        return x + self.size * xg.randn(*x.shape)


def network(*middle):
    xg.manual_seed(0)
    layers = nn.Linear(4, 6), nn.BatchNorm1d(6), *middle, nn.Dropout(), nn.Linear(6, 2)
    return nn.Sequential(*layers).double()


def train(model, optimizer=None, X=X, **options):
    optimizer = optimizer or optim.Adam(model.parameters())
    return xg.fit(model, X, y, loss=nn.CrossEntropyLoss(), optimizer=optimizer, **options)


def in_eval(model):
    with xg.eager():
        return copy.deepcopy(model).eval()(X).numpy()


@both
@pytest.mark.parametrize("middle", [nn.Tanh, Noise])
def test_four_threads_predict_with_one_model(middle, compile):
    model = network(middle())
    train(model)
    before, expected = weights(model), in_eval(model)
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda _: xg.predict(model, X, 8, compile), range(16)))
    for output in outputs:
        np.testing.assert_allclose(output, expected, atol=1e-12)
    assert (weights(model) == before).all() and all(part.training for part in model.modules())
    assert getattr(model[2], "size", 1) == 1


@both
@pytest.mark.parametrize("middle", [nn.Tanh, Noise])
def test_predicting_during_fit_changes_nothing(middle, compile):
    alone, watched = network(middle()), network(middle())
    train(alone, epochs=10, seed=0, compile=compile)
    with ThreadPoolExecutor(1) as other:
        fitting = other.submit(train, watched, epochs=10, seed=0, compile=compile)
        while not fitting.done():
            rows = xg.predict(watched, np.tile(X[:1], (4, 1)))
            np.testing.assert_allclose(rows, rows[[0] * 4], atol=1e-12)  # No noise, no dropout.
        fitting.result()
    np.testing.assert_array_equal(weights(watched), weights(alone))


def test_validation_calls_a_layer_s_own_train():
    model = network(Noise())
    history = train(model, validation=(X, y))
    assert history.val_loss[0] == pytest.approx(nn.CrossEntropyLoss()(in_eval(model), y).item())
    assert model[2].size == 1


def test_a_model_that_mixes_rows_gets_the_same_batches_in_each_mode():
    class Centre(nn.Module):
        def forward(self, x):
            return x - x.mean(axis=0)

    many = rng.normal(size=(20_001, 2))
    outputs = [xg.predict(Centre(), many, compile=mode) for mode in ("auto", True, False)]
    np.testing.assert_allclose(outputs[:2], outputs[1:], atol=1e-5)


@pytest.mark.parametrize("batch_size", [16, 32, None])
@pytest.mark.parametrize("options", [{}, {"validation": 0.25}, {"callbacks": [repr]}])
@pytest.mark.parametrize("cut", [1, 3, 30])
def test_a_run_that_is_cut_in_two_gives_the_same_bits(cut, options, batch_size, tmp_path):
    options = options | {"batch_size": batch_size}
    epochs = 40 if batch_size else 500
    whole = network()
    train(whole, epochs=epochs, **options)

    model = network()
    adam = optim.Adam(model.parameters())
    train(model, adam, epochs=cut, **options)
    xg.save_checkpoint(tmp_path / "run", model=model, optimizer=adam)
    model = network()
    adam = optim.Adam(model.parameters())
    xg.load_checkpoint(tmp_path / "run", model=model, optimizer=adam)
    assert train(model, adam, epochs=epochs - cut, **options).compiled
    np.testing.assert_array_equal(weights(model), weights(whole))


@pytest.mark.parametrize("compiled", [True, False])
def test_the_mode_in_an_older_checkpoint_is_kept(compiled):
    model = network()
    adam = optim.Adam(model.parameters())
    state = adam.state_dict() | {"compiled": compiled}
    del state["fitted_steps"]
    adam.load_state_dict(state)
    assert train(model, adam, epochs=1 if compiled else 20).compiled is compiled


def test_ctrl_c_stops_a_long_predict():
    model, rows = nn.Sequential(*[nn.Linear(256, 256) for _ in range(30)]), np.ones((10**5, 1))
    model.insert(0, nn.Linear(1, 256)).append(nn.Linear(256, 1))
    with xg.profile() as profile, pytest.raises(KeyboardInterrupt):

        def interrupt():
            while not profile.rows:
                time.sleep(0.01)
            _thread.interrupt_main()

        threading.Thread(target=interrupt, daemon=True).start()
        xg.predict(model, rows, compile=True)
    assert 0 < sum(row.times for row in profile.rows if row.how == "replayed") < len(rows) // 128


@both
def test_token_ids_may_index_a_parameter(compile):
    class Table(nn.Module):
        def __init__(self):
            self.scores = nn.Parameter(np.zeros((2, 2)))

        def forward(self, ids):
            return self.scores[ids]

    train(model := Table(), X=y, epochs=3, compile=compile)
    assert (xg.predict(model, y, compile=compile).argmax(axis=1) == y).all()


class TwoInputs(nn.Linear):
    def forward(self, x, t):
        return super().forward(x * t[:, None])


class OnePair(TwoInputs):
    def forward(self, pair):
        return super().forward(*pair)


@both
@pytest.mark.parametrize("kind", [TwoInputs, OnePair])
def test_a_model_may_take_several_arrays(kind, compile):
    model, signs = kind(4, 2), rng.choice([-1.0, 1.0], len(X))
    inputs, adam = (X * signs[:, None], signs), optim.Adam(model.parameters(), lr=0.05)
    history = train(
        model, adam, inputs, epochs=5, validation=0.2, metrics="accuracy", compile=compile
    )
    assert history.metrics["val_accuracy"][-1] > 0.9
    assert (xg.predict(model, inputs, compile=compile).argmax(axis=1) == y).mean() > 0.9
    with pytest.raises(ValueError, match=r"X\[1\] has 5"):
        xg.predict(model, (X, signs[:5]))


def test_without_llvmlite_everything_runs_in_numpy(monkeypatch):
    monkeypatch.setattr(costs, "has_compiler", lambda: False)
    history = train(model := network(), epochs=20)
    assert (history.compiled, history.reason) == (False, "llvmlite is not installed")
    compiled = xg.compile(model)
    assert compiled(X).shape == (600, 2) and compiled.compilations == 0


def test_a_model_may_give_one_result_twice():
    class Twice(nn.Linear):
        def forward(self, x):
            return super().forward(x), super().forward(x)

    first, second = xg.predict(model := Twice(4, 2), X, 8, compile=True)
    np.testing.assert_allclose([first, second], [model(X)[0].numpy()] * 2, atol=1e-6)
