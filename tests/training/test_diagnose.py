import pickle
import random

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F
from tinygrad_xg.training import stalling

X, y = xg.data.moons(128, noise=0.1, seed=0)
LOSS = nn.CrossEntropyLoss()


def network(activation=nn.ReLU, depth=2, change=None):
    hidden = [x for n in [2, *[16] * (depth - 1)] for x in (nn.Linear(n, 16), activation())]
    model = nn.Sequential(*hidden, nn.Linear(16, 2))
    for name, p in model.named_parameters() if change else ():
        p.data = change(name, p.numpy())
    return model


class Apply(nn.Module):
    def __init__(self, function):
        self.function = function

    def forward(self, x):
        return self.function(x)


def through(function):
    return nn.Sequential(nn.Linear(2, 8), nn.Tanh(), Apply(function), nn.Linear(8, 2))


def arguments(model=None, X=X, y=y, lr=0.1, loss=LOSS, **settings):
    model = model or network()
    sgd = optim.SGD(model.parameters(), lr=lr, **settings)
    return {"model": model, "X": X, "y": y, "loss": loss, "optimizer": sgd}


def head_only():
    model = network()
    return arguments(model) | {"optimizer": optim.SGD(model[4].parameters(), lr=0.1)}


def causes(diagnosis):
    return [(finding.cause, finding.layer) for finding in diagnosis.findings]


FAULTS = [
    ("unscaled inputs", "0", lambda: arguments(network(nn.Sigmoid), 1000 * X + 5000)),
    ("identical units", "0", lambda: arguments(network(change=lambda _, w: 0 * w))),
    ("dead units", "2", lambda: arguments(network(change=lambda k, w: w - 9 * (k == "2.bias")))),
    ("saturated units", "0", lambda: arguments(network(nn.Tanh, change=lambda _, w: 50 * w))),
    ("vanishing gradients", "0", lambda: arguments(network(nn.Sigmoid, 8))),
    ("exploding gradients", "0", lambda: arguments(network(depth=6, change=lambda _, w: 9 * w))),
    ("rate too high", None, lambda: arguments(lr=30)),
    ("rate too low", None, lambda: arguments(lr=1e-7)),
    ("rate too low", None, lambda: arguments(lr=0)),
    ("penalty too strong", None, lambda: arguments(weight_decay=2)),
    ("no gradient", "0", lambda: arguments(through(xg.Tensor.detach))),
    ("no gradient", "0", lambda: arguments(through(lambda x: (x + 9).clip(0, 1)))),
    ("not in the optimizer", "0", head_only),
    ("rows mix", "2", lambda: arguments(through(lambda x: x - x.mean(0)))),
    ("unscaled targets", None, lambda: arguments(y=1e4 * X, loss=nn.MSELoss(), lr=0.01)),
    ("loss not finite", None, lambda: arguments(through(xg.Tensor.log))),
]


@pytest.mark.parametrize(("cause", "layer", "make"), FAULTS)
@pytest.mark.parametrize("form", ["data", "tensor"])
def test_the_cause_and_the_layer(cause, layer, make, form):
    given = make()
    if form == "tensor":
        with np.errstate(all="ignore"):
            loss = given["loss"](given["model"](given["X"]), given.pop("y"))
        given |= {"loss": loss}
    diagnosis = xg.diagnose(**given)
    assert causes(diagnosis)[0] == (cause, layer)
    assert str(diagnosis).startswith(f"Likeliest cause: {cause}")
    assert "Fix: " in str(diagnosis)


def test_sound_habits_raise_no_alarm():
    zero_head = network(change=lambda name, w: w * (not name.startswith("4")))
    frozen = network()
    frozen[0].requires_grad_(False)
    normalized = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 2))
    trained = arguments(network(nn.Tanh), lr=0.5)
    xg.fit(**trained, epochs=60, compile=False)
    noise = np.random.default_rng(0).integers(2, size=len(X))
    for given in [
        arguments(zero_head),
        arguments(frozen),
        arguments(normalized, 255 * X),
        arguments(lr=0.003),
        arguments(y=noise),
        arguments(network(nn.Sigmoid, 1), *xg.data.xor()),
        arguments() | {"batch_size": 1},
        arguments() | {"batch_size": None, "optimizer": None},
        trained,
    ]:
        assert str(xg.diagnose(**given)).startswith("No fault found.")


class Tagger(nn.Module):
    def __init__(self, batch_first):
        self.rnn, self.head = nn.GRU(2, 6, batch_first=batch_first), nn.Linear(6, 2)

    def forward(self, x):
        return self.head(self.rnn(x)[0])


def test_a_forgotten_batch_first_is_not_a_loop_that_puts_time_first():
    sequences, model = X.reshape(32, 4, 2), Tagger(batch_first=False)
    given = arguments(model, sequences, sequences, loss=nn.MSELoss())
    assert causes(xg.diagnose(**given))[0] == ("rows mix", "rnn")
    loss = F.mse_loss(model(sequences), sequences)
    assert not xg.diagnose(model, sequences, loss=loss, optimizer=given["optimizer"]).findings


def test_loose_parameters_and_a_function():
    v, w = (xg.zeros(*shape, requires_grad=True) for shape in [(2, 5), (5, 2)])

    def loss():
        return F.cross_entropy((X @ v).sigmoid() @ w, y)

    assert causes(xg.diagnose({"v": v, "w": w}, loss=loss)) == [("identical units", "v")]
    lbfgs = optim.LBFGS([v, w], line_search_fn="strong_wolfe")
    assert causes(xg.diagnose(None, loss=loss, optimizer=lbfgs)) == [("identical units", "0")]


def test_a_loss_from_a_warm_tape_keeps_its_graph_and_names_its_model():
    given = arguments(network(change=lambda _, w: 0 * w))
    model, sgd = given["model"], given["optimizer"]
    for _ in range(300):
        LOSS(model(X), y).backward()
        sgd.step()
        sgd.zero_grad()
    loss = LOSS(model(X), y)
    assert causes(xg.diagnose(None, loss=loss, optimizer=sgd))[0] == ("identical units", "0")
    loss.backward()
    with pytest.raises(ValueError, match="retain_graph"):
        xg.diagnose(model, loss=loss)


def test_clipping_is_part_of_the_trial():
    assert not xg.diagnose(**arguments(lr=30), max_grad_norm=0.005).findings


class Restless(nn.Module):
    def __init__(self):
        self.layers = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.ReLU())
        self.head, self.rng = nn.Linear(8, 2), np.random.default_rng(0)
        self.calls, self.seen = 0, []

    def forward(self, x):
        self.calls += 1
        self.seen.append(self.rng.random() + np.random.rand() + random.random())
        return self.head(self.layers(x))


@pytest.mark.parametrize("scale", [1, -1])
def test_nothing_changes(scale):
    model = Restless()
    adam = optim.Adam(model.parameters(), lr=0.01)
    LOSS(model(X), y).backward()
    adam.step()
    model.layers[1].bias.data = np.full(8, 50.0 * scale)  # Dead units make it draw new weights.
    model.eval()

    def state():
        generator = xg.core.current_generator().state_dict()
        parts = adam.state_dict(), generator, np.random.get_state(), random.getstate()
        return pickle.dumps([model.state_dict(), [p.grad for p in model.parameters()], *parts])

    before, attributes = state(), (1, list(model.seen), model.rng.bit_generator.state, False)
    first = xg.diagnose(model, X, y, loss=LOSS, optimizer=adam)
    assert state() == before
    assert (model.calls, model.seen, model.rng.bit_generator.state, model.training) == attributes
    assert xg.diagnose(model, X, y, loss=LOSS, optimizer=adam) == first


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loss": nn.MSELoss}, "loss must be a function"),
        ({"optimizer": "sgd"}, "optimizer must be"),
        ({"X": X[:5]}, "5 rows"),
        ({"X": iter([(X, y)]), "y": None}, "use up"),
        ({"X": None, "y": None}, "pass X and y"),
        ({"X": None}, "pass X and y"),
        ({"loss": nn.CrossEntropyLoss(reduction="none")}, "one number"),
        ({"model": print}, "nn.Module"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        xg.diagnose(**arguments() | changes)


@pytest.mark.parametrize(("cause", "layer", "make"), [FAULTS[i] for i in (0, 1, 2, 7, 9)])
def test_fit_mentions_the_cause_once(cause, layer, make):
    given = make()
    with pytest.warns(UserWarning, match=f"learned nothing.*\nLikeliest cause: {cause}") as caught:
        history = xg.fit(**given, epochs=10)
    assert caught[0].filename == __file__
    assert causes(history.diagnosis)[0] == (cause, layer)
    assert xg.fit(**given, epochs=10).diagnosis is None


def test_fit_blames_the_rate_that_killed_the_units():
    model = network()
    given = arguments(model) | {"optimizer": optim.Adam(model.parameters(), lr=3)}
    with pytest.warns(UserWarning, match="Likeliest cause: rate too high"):
        xg.fit(**given, epochs=20)


def test_fit_with_batches_a_schedule_and_a_loss_of_ones_own():
    given = arguments(network(change=lambda _, w: 0 * w), [(X, y)] * 20, None)
    given["loss"] = lambda scores, labels: F.cross_entropy(scores, labels)
    schedule = optim.lr_scheduler.CosineAnnealingLR(given["optimizer"], 2)
    with pytest.warns(UserWarning, match="identical units") as caught:
        xg.fit(**given, epochs=2, schedule=schedule)
    assert "rate too" not in str(caught[0].message)
    assert given["optimizer"].param_groups[0]["lr"] == 0


def test_a_healthy_fit_is_never_diagnosed(monkeypatch):
    calls = []
    monkeypatch.setattr(stalling, "diagnose", lambda *args, **kwargs: calls.append(args))
    given = arguments(lr=0.3)
    xg.fit(**given, epochs=20)
    xg.fit(**arguments(given["model"], lr=1e-6), epochs=10)  # fine-tuning, with a flat loss
    xg.fit(**arguments(lr=0), epochs=10, diagnose=False)
    assert not calls


def test_the_trials_run_on_a_copy_unless_a_closure_holds_the_original():
    model, seen = network(), set()
    model.register_forward_hook(lambda module, *_: seen.add(id(module)))
    assert not xg.diagnose(model, X, y, loss=LOSS).findings and id(model) not in seen
    outer = Apply(lambda x: model(x))
    outer.inner = model
    assert not xg.diagnose(outer, X, y, loss=LOSS).findings


def test_fit_runs_no_trials_of_a_loss_with_side_effects():
    model, calls = network(), iter(range(1000))

    def loss(scores, labels):
        next(calls)
        return LOSS(scores, labels)

    sgd = optim.SGD(model.parameters(), lr=0)
    history = xg.fit(model, X, y, loss=loss, optimizer=sgd, epochs=10, batch_size=32)
    assert history.diagnosis is None and next(calls) == history.steps + 1
