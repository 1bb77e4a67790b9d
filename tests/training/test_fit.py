"""`fit` and `predict`, eager and compiled."""

import _thread
import copy
import pickle
import signal
import threading
import time

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.training.feeds import split

both = pytest.mark.parametrize("compile", [False, True], ids=["eager", "compiled"])
rng = np.random.default_rng(0)
X = rng.normal(size=(33, 4))
LABELS = (X[:, 0] > 0).astype(int)


def network(*middle):
    xg.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 6), *middle, nn.Tanh(), nn.Linear(6, 2)).double()


def train(model, X=X, y=LABELS, lr=0.1, **options):
    options.setdefault("loss", nn.CrossEntropyLoss())
    options.setdefault("optimizer", optim.SGD(model.parameters(), lr=lr))
    return xg.fit(model, X, y, **options)


def weights(model):
    return np.concatenate([x.numpy().ravel() for x in model.state_dict().values()])


class Constant(nn.Module):
    """Gives its one weight for every row."""

    def __init__(self):
        self.w = nn.Parameter(np.zeros(1))

    def forward(self, x):
        return x[:, :1] * 0 + self.w


def mean(output, target):
    return output.mean()


@pytest.mark.parametrize("batch_size", [1, 8, 16, 100, None])
def test_compiled_equals_eager(batch_size):
    runs = []
    for compile in (False, True):
        model = network(*[nn.BatchNorm1d(6)] * (batch_size != 1), nn.Dropout(0.2))
        history = train(
            model, epochs=4, batch_size=batch_size, penalty=nn.L2Penalty(0.01), compile=compile
        )
        assert history.compiled is compile
        runs.append(
            [history.loss, weights(model), model[0].weight.grad.numpy(), xg.rand(1).numpy()]
        )
    for ours, expected in zip(*runs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-10)


@both
def test_each_row_is_seen_once_an_epoch_in_a_new_order(compile):
    class Recorder(Constant):
        def __init__(self):
            super().__init__()
            self.seen = nn.Buffer(np.zeros(20))

        def forward(self, x):
            self.seen = xg.concatenate([self.seen[len(x) :], x[:, 0]])
            return super().forward(x)

    model, rows = Recorder(), np.arange(10.0)[:, None]
    train(model, rows, rows, loss=mean, epochs=2, batch_size=4, compile=compile)
    first, second = model.seen.reshape(2, 10).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_auto_goes_by_the_work_and_one_seed_gives_one_result():
    assert not train(network(), epochs=2).compiled
    models = [network(nn.Dropout()), network(nn.Dropout())]
    for i, model in enumerate(models):
        xg.manual_seed(i)
        assert train(model, epochs=100, batch_size=1, seed=5).compiled
    np.testing.assert_array_equal(*map(weights, models))


class Noisy(nn.Module):
    def forward(self, x):
        return x + np.random.normal(size=x.shape) / 100


@pytest.mark.parametrize("compile", ["auto", True])
def test_a_step_that_is_not_self_contained_takes_the_tape(compile):
    models = [network(Noisy()), network(Noisy())]
    np.random.seed(0)
    train(models[0], epochs=20, batch_size=1, seed=0, compile=False)
    np.random.seed(0)
    with xg.profile() as profile:
        assert train(models[1], epochs=20, batch_size=1, seed=0, compile=compile).compiled
    assert "numpy.random" in str(profile) and "replayed" not in str(profile)
    np.testing.assert_allclose(weights(models[1]), weights(models[0]), atol=1e-9)


@both
def test_the_next_step_sees_what_a_callback_changes(compile):
    model = Constant()
    sgd = optim.SGD(model.parameters(), lr=0.1)
    factor = [1.0]
    changes = [
        lambda: sgd.param_groups[0].update(lr=1),
        lambda: factor.__setitem__(0, 10.0),
        lambda: model.load_state_dict({"w": [5.0]}),
        lambda: None,
    ]
    history = train(
        model,
        loss=lambda output, y: output.mean() * factor[0],
        optimizer=sgd,
        epochs=4,
        batch_size=None,
        callbacks=[lambda history: changes[history.epochs - 1]()],
        compile=compile,
    )
    assert history.loss == pytest.approx([0, -0.1, -11, 50])
    assert model.w.item() == pytest.approx(-5)


@both
def test_the_loss_of_an_epoch_weighs_each_row_alike(compile):
    y = np.array([[1.0], [1], [1], [1], [6]])
    for loss in (nn.L1Loss(), nn.L1Loss(reduction="sum")):
        history = train(
            Constant(), y, y, 0, loss=loss, batch_size=4, shuffle=False, compile=compile
        )
        assert history.loss == [2.0]


@both
def test_early_stopping_keeps_the_best_weights_and_buffers(compile):
    class Counting(Constant):
        def __init__(self):
            super().__init__()
            self.epoch = nn.Buffer(np.array(0))

        def forward(self, x):
            self.epoch += int(self.training)
            return super().forward(x) * 0 + xg.tensor([9, 0.9, 0.4, 0.6, 0.7, 0.8])[self.epoch]

    for patience, epochs in ((5, 4), (2, 4), (1, 3)):
        model = Counting()
        history = train(
            model,
            loss=mean,
            epochs=4,
            batch_size=None,
            validation=(X, LABELS),
            patience=patience,
            compile=compile,
        )
        assert history.val_loss == pytest.approx([0.9, 0.4, 0.6, 0.7][:epochs])
        assert history.best_epoch == 2
        assert xg.predict(model, X[:1]).tolist() == [[0.4]]


def test_a_fraction_is_a_stratified_seeded_split():
    y = np.repeat([0, 1, 2], [60, 30, 10])
    for targets in (y, y[:, None] * 1.0, np.eye(3)[y]):
        kept, held = split(targets, 0.2, seed=0)
        assert np.bincount(y[held]).tolist() == [12, 6, 2]
        assert sorted([*kept, *held]) == list(range(100))
    assert held.tolist() == split(y, 0.2, 0)[1].tolist() != split(y, 0.2, 1)[1].tolist()
    assert train(network(), batch_size=1, validation=1 / 3).steps == 22


def test_metrics_and_a_schedule():
    model = network()
    sgd = optim.SGD(model.parameters(), lr=1)
    schedule = optim.lr_scheduler.StepLR(sgd, 5, gamma=0.5)
    history = train(
        model,
        optimizer=sgd,
        epochs=10,
        validation=(X[:9], LABELS[:9]),
        metrics=["accuracy"],
        schedule=schedule,
    )
    right = xg.predict(model, X).argmax(axis=1) == LABELS
    assert history.metrics["accuracy"][-1] == right.mean() > 0.8
    assert history.metrics["val_accuracy"][-1] == right[:9].mean()
    assert sgd.param_groups[0]["lr"] == 0.25


@both
@pytest.mark.parametrize("make", [optim.SGD, optim.Adam, optim.RMSprop])
def test_l1_zeroes_irrelevant_columns_and_l2_does_not(make, compile):
    X = np.random.default_rng(1).normal(size=(200, 8))
    y = X[:, :2] @ [[2.0], [-1.0]] + np.random.default_rng(2).normal(size=(200, 1)) / 10
    for penalty, zeros in (
        (nn.L1Penalty(0.1), [False] * 2 + [True] * 6),
        (nn.L2Penalty(0.1), [False] * 8),
    ):
        model = nn.Linear(8, 1)
        optimizer = make(model.parameters(), lr=0.03)
        train(
            model,
            X,
            y,
            loss=nn.MSELoss(),
            optimizer=optimizer,
            epochs=250,
            batch_size=None,
            penalty=penalty,
            compile=compile,
        )
        assert (model.weight[0] == 0).tolist() == zeros
        if zeros[-1]:  # At the lasso's optimum, the slope of the error balances the penalty.
            np.testing.assert_allclose(model.weight.numpy()[0, :2], [1.95, -0.95], atol=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": np.where(np.arange(33)[:, None] == 7, np.nan, X)}, "row 7 of X holds nan"),
        ({"y": LABELS[:30]}, "33 rows, but y has 30"),
        ({"X": X[:0], "y": LABELS[:0]}, "no rows"),
        ({"y": ["a"] * 33}, "must hold numbers"),
        ({"optimizer": optim.SGD(nn.Linear(1, 1).parameters())}, "none of this model's"),
        ({"loss": nn.MSELoss}, "loss must be"),
        ({"loss": nn.CrossEntropyLoss(reduction="none")}, "one number"),
        ({"batch_size": 0}, "batch_size"),
        ({"epochs": 1.5}, "epochs"),
        ({"patience": 3}, "validation"),
        ({"validation": 0.001}, "no rows"),
        ({"compile": "yes"}, "compile"),
        ({"metrics": ["f1"]}, "metric"),
        ({"y": None}, "pair"),
    ],
)
def test_bad_input_is_refused_before_any_weight_changes(options, message):
    model = network()
    with pytest.raises((ValueError, TypeError), match=message):
        train(model, **options)
    np.testing.assert_array_equal(weights(model), weights(network()))


@both
@pytest.mark.parametrize("label", [-1, 2, 1.5])
def test_a_bad_label_is_named(label, compile):
    with pytest.raises(ValueError, match=f"label {label} .* 0 to 1"):
        train(network(), y=np.append(LABELS[:-1], label), batch_size=4, compile=compile)


@both
def test_divergence_names_the_epoch_and_keeps_finite_weights(compile):
    model = nn.Linear(4, 1)
    with pytest.raises(xg.DivergedError, match=r"epoch \d+") as caught:
        train(
            model, y=X[:, :1], lr=3, loss=nn.MSELoss(), epochs=1000, batch_size=11, compile=compile
        )
    assert caught.value.epoch == caught.value.history.epochs + 1 > 1
    assert "test_fit.py" in str(caught.value)
    assert np.isfinite([*weights(model), *caught.value.history.loss]).all()
    assert abs(weights(model)).max() > 1e15


@pytest.fixture
def ctrl_c():
    """A shell's background jobs ignore Ctrl-C, so there the training would never stop."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@both
def test_ctrl_c_leaves_a_whole_step(compile, ctrl_c):
    model = Constant()
    adam = optim.Adam(model.parameters(), lr=1, eps=0)

    def interrupt():
        while adam.state[model.w]["step"].item() < 50:
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        train(model, loss=mean, optimizer=adam, epochs=10**9, batch_size=1, compile=compile)
    assert -model.w.item() == pytest.approx(adam.state[model.w]["step"].item(), abs=0.01)


@both
def test_data_on_disk_and_in_batches(compile, tmp_path):
    np.save(tmp_path / "X.npy", X)
    batches = [(X[i : i + 8], LABELS[i : i + 8]) for i in range(0, 33, 8)]
    sources = [(np.load(tmp_path / "X.npy", mmap_mode="r"), LABELS), (X.tolist(), LABELS.tolist())]
    sources += [(xg.tensor(X), xg.tensor(LABELS)), (np.asfortranarray(X), LABELS.astype(np.uint8))]
    expected = network()
    train(expected, epochs=3, batch_size=8, shuffle=False, compile=compile)
    for data in (*sources, (batches, None), (lambda: iter(batches), None)):
        model = network()
        train(model, *data, epochs=3, batch_size=8, shuffle=False, compile=compile)
        np.testing.assert_array_equal(weights(model), weights(expected))
    with pytest.raises(TypeError, match="used up"):
        train(network(), iter(batches), None, epochs=2)


@both
def test_data_is_cast_to_the_models_dtype(compile):
    model = nn.Linear(4, 1)
    train(model, (X * 9).astype(np.uint8), X[:, :1], 1e-6, loss=nn.MSELoss(), compile=compile)
    assert model.weight.dtype == xg.predict(model, X).dtype == np.float32
    tokens = nn.Sequential(nn.Embedding(2, 2))
    assert train(tokens, LABELS.astype(np.uint8), epochs=60, lr=1, compile=compile).loss[-1] < 0.1


def test_an_optimizer_made_before_the_model_was_cast():
    model = nn.Linear(4, 2)
    adam = optim.Adam(model.parameters())
    assert train(model.double(), optimizer=adam, epochs=3, batch_size=11, compile=True).steps == 9


@both
def test_a_line_search(compile):
    model = network()
    lbfgs = optim.LBFGS(model.parameters())
    history = train(model, optimizer=lbfgs, epochs=2, batch_size=None, compile=compile)
    assert history.loss[1] < history.loss[0] / 10


def test_a_trained_model_can_be_pickled_and_copied():
    model = network()
    train(model, compile=True)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(weights(twin), weights(model))


@both
def test_predict(compile):
    model = network(nn.Dropout(), nn.BatchNorm1d(6))
    model[2].eval()
    outputs = xg.predict(model, X, batch_size=8, compile=compile)
    assert [part.training for part in model[1:3]] == [True, False]
    np.testing.assert_allclose(outputs, model.eval()(X).numpy(), atol=1e-12)
    assert xg.predict(model, X[:1], compile=compile).shape == (1, 2)
    assert xg.predict(model, X[:0], compile=compile).shape == (0, 2)


def test_the_bar_shows_when_asked(capsys):
    train(network(), epochs=2)
    assert not capsys.readouterr().err
    train(network(), epochs=2, progress=True)
    assert "epoch=2, loss=" in capsys.readouterr().err


@both
def test_predict_joins_only_what_has_a_row_for_each(compile):
    class Several(nn.Module):
        def forward(self, x):
            return {"double": 2 * x, "nothing": None}

    outputs = xg.predict(Several(), X, batch_size=8, compile=compile)
    np.testing.assert_allclose(outputs["double"], 2 * X, rtol=1e-6)
    assert outputs["nothing"] is None
    with pytest.raises(ValueError, match="cannot be joined"):
        xg.predict(nn.GRU(1, 3, batch_first=True), X[..., None], batch_size=8, compile=compile)


def test_early_stopping_keeps_the_best_when_the_run_diverges():
    model, y = nn.Linear(4, 1), X[:, :1]
    with pytest.raises(xg.DivergedError) as caught:
        train(model, y=y, lr=3, loss=nn.MSELoss(), epochs=999, validation=(X, y), patience=999)
    error = np.mean((xg.predict(model, X) - y) ** 2)
    assert error == pytest.approx(min(caught.value.history.val_loss), rel=1e-5)


def test_standard_bp_on_data_that_is_prefetched():
    X = np.random.default_rng(0).normal(size=(40_000, 4))
    models = [network(), network()]
    train(models[0], X, X[:, 0] > 0, batch_size=1, shuffle=False, compile=True)
    sgd = optim.SGD(models[1].parameters(), lr=0.1)
    for part in np.split(X, 4):  # Each is small enough for the cache.
        train(
            models[1],
            part,
            part[:, 0] > 0,
            batch_size=1,
            shuffle=False,
            optimizer=sgd,
            compile=True,
        )
    np.testing.assert_allclose(*map(weights, models), rtol=1e-9)


def test_a_model_s_own_train_keeps_its_layers_frozen():
    class Frozen(nn.Sequential):
        def train(self, mode=True):
            super().train(mode)
            self[0].eval()
            return self

    model = Frozen(nn.BatchNorm1d(4).double(), network()).eval()
    train(model)
    assert not model[0].running_mean.any() and not model.training


def test_predict_bounds_the_batches_of_work_that_it_cannot_see():
    lengths = []

    class Hidden(xg.nn.Module):
        def forward(self, x):
            lengths.append(len(x))
            return xg.tensor(np.tanh(x.numpy()))

    xg.predict(Hidden(), np.ones((20_000, 1)))
    assert sum(lengths) == 20_000 and max(lengths) <= 4096
