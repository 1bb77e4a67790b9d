"""Making a playground: what it leaves alone, what it finds, and what it refuses."""

import webbrowser

import numpy as np
import pytest
from click.testing import CliRunner

import tinygrad_xg as xg
from tests.playground.models import Lambda, X, dense, play, y
from tinygrad_xg import nn, optim
from tinygrad_xg.cli import main, playground


def test_the_model_the_optimizer_and_the_random_numbers_are_left_alone():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Linear(3, 2)).eval()
    adam = optim.Adam(model.parameters())

    def state():
        random = xg.core.current_generator().state_dict()
        tensors = [model.state_dict(), random, *adam.state.values()]
        return [x.tolist() for each in tensors for x in each.values()]

    before = state()
    play(model, optimizer=adam, batch_size=None)
    assert state() == before
    assert not model.training and all(p.grad is None for p in model.parameters())


def test_layers_are_found_in_a_forward_of_ones_own():
    v, w = nn.Parameter(np.ones((2, 2))), nn.Parameter(np.ones((2, 2)))
    model = Lambda(lambda x, v, b, w: (x @ v + b).tanh() @ w.T, v, nn.Parameter(np.ones(2)), w)
    (experiment,) = play(model, batch_size=None).experiments
    assert experiment["chain"] and experiment["layers"] == [
        {"weight": 0, "byInput": True, "others": [1]},
        {"weight": 2, "byInput": False, "others": []},
    ]


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda x, f: f(x) if f(x).sum() > 0 else -f(x), r"values in Lambda \(.*test_export.py:"),
        (lambda x, f: f(x) + np.random.rand(), "numpy.random"),
        (lambda x, f: np.sort(f(x), axis=1), "uses argsort, which runs in Python"),
    ],
)
def test_a_model_that_needs_python_is_refused_by_name(forward, cause):
    model = Lambda(forward, nn.Linear(2, 2))
    before = model.parts[0].weight.tolist()
    with pytest.raises(xg.CompileError, match=f"^odd one, trained by Adam, cannot .*{cause}"):
        play({"odd one": model})
    assert model.parts[0].weight.tolist() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": Lambda(lambda x, f: f(xg.stack([x] * 70))[0][-1], nn.RNN(2, 2))}, "uses scan"),
        ({"optimizer": optim.LBFGS}, "trained by LBFGS, cannot"),
        ({"y": y + 1}, "label 2 is not a class"),
        ({"y": None}, "needs X and y"),
        ({"X": X * np.nan}, "row 0 of X holds nan"),
        ({"X": np.zeros((10_001, 2)), "y": np.zeros(10_001, int)}, "up to 10,000 rows"),
        ({"validation": (X[:, :1], y)}, "shapes of the training rows"),
        ({"features": ["a"]}, "2 columns, but features names 1"),
        ({"classes": "abc"}, "2 classes apart, but classes names 3"),
        ({"lang": "fr"}, "lang is"),
        ({"model": {}}, "at least one model"),
        ({"model": Lambda(lambda x, f: (f(x), x), dense())}, "Lambda must return one tensor"),
        ({"model": nn.Linear(2, 700_000)}, "up to 2,000,000 parameters"),
        (
            {"model": {"a": dense(), "b": dense()}, "optimizer": optim.SGD(dense().parameters())},
            "each model needs its own optimizer",
        ),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError, xg.CompileError), match=message):
        play(**{"model": dense(), **options})


def test_the_command_writes_a_page_and_opens_it(tmp_path, monkeypatch):
    opened, path = [], tmp_path / "play.html"
    small = play(nn.Linear(2, 2), batch_size=None)
    monkeypatch.setattr(playground, "examples", lambda lang, seed: small)
    monkeypatch.setattr(webbrowser, "open", opened.append)
    assert CliRunner().invoke(main, ["playground", "-o", path]).exit_code == 0
    assert opened == [path.as_uri()] and path.read_text("utf-8") == small.html()

    result = CliRunner().invoke(main, ["playground", "-o", tmp_path / "notes.txt"])
    assert result.exit_code == 1 and "end 'notes.txt' in .html" in result.output
