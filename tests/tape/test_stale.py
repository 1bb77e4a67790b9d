"""However Python's state changes, each way of running a step gives the eager answer."""

import importlib

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import hasty
from tests.tape.changes import CHANGES
from tinygrad_xg import nn, optim

MODULES = """argparse array builtins collections contextvars ctypes dataclasses enum functools heapq
io itertools math os queue random sys threading types weakref"""
ROWS = 36  # enough steps in an epoch for `fit` to replay them
X = np.random.default_rng(0).normal(size=(ROWS, 2))
SCRIPT = """
{code}
def change(history=None):
    global a, abs, e, f, k, _
    {change}
def loss(x, y):
    {inside}
    return ((x - y).square().mean() * ({factor})).sum() / 100
"""


def plain_loop(model, sgd, loss, change, wrap=lambda step: step):
    @wrap
    def step(x):
        sgd.zero_grad()
        loss(model(x), x).backward()
        sgd.step()

    for i in range(9):
        step(xg.tensor(X[i : i + 1]))
        if i % 3 == 2:
            change()


def under_compile(*arguments):
    plain_loop(*arguments, wrap=xg.compile)


def in_fit(model, sgd, loss, change):
    options = {"epochs": 2, "batch_size": 1, "callbacks": [change], "compile": True}
    xg.fit(model, X, X, loss=loss, optimizer=sgd, diagnose=False, **options)


def trained(run, name, where, tmp):
    code, factor, change = CHANGES[name]
    xg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Dropout(0.25), nn.Linear(3, 2)).double()
    sgd = optim.SGD(model.parameters(), lr=0.01)
    with pytest.MonkeyPatch.context() as undo:
        names = {module: importlib.import_module(module) for module in MODULES.split()}
        names |= {"np": np, "xg": xg, "nn": nn, "optim": optim, "__name__": "script"}
        names |= {"model": model, "sgd": sgd, "tmp": tmp, "undo": undo}
        inside = "change()" if where == "in the step" else ""
        exec(SCRIPT.format(code=code, change=change, factor=factor, inside=inside), names)
        run(model, sgd, names["loss"], names["change"] if where == "between" else lambda *_: None)
        return np.concatenate([p.numpy().ravel() for p in model.parameters()])


@pytest.mark.parametrize("where", ["between", "in the step"])
@pytest.mark.parametrize("name", CHANGES)
def test_no_change_goes_unseen(name, where, tmp_path):
    for run in (plain_loop, under_compile, in_fit):
        with xg.eager():
            expected = trained(run, name, where, tmp_path)
        with hasty():
            actual = trained(run, name, where, tmp_path)
        np.testing.assert_allclose(actual, expected, rtol=1e-11, err_msg=run.__name__)


@pytest.mark.parametrize("name", CHANGES)
def test_each_change_matters(name, tmp_path):
    """Otherwise the test above could not fail."""
    with xg.eager():
        changed, unchanged = (trained(plain_loop, name, x, tmp_path) for x in ("between", "never"))
    assert CHANGES[name][2] == "0" or not np.allclose(changed, unchanged, rtol=1e-9, atol=0)


@pytest.mark.parametrize("name", ["global", "attribute", "list item", "tensor", "rate", "weights"])
def test_ordinary_state_does_not_prevent_replay(name, tmp_path):
    with xg.profile() as profile:
        trained(in_fit, name, "between", tmp_path)
    assert sum(row.times for row in profile.rows if row.how == "replayed") == 2 * ROWS, profile


def test_a_change_that_validation_makes_is_seen():
    class Counting(nn.Linear):
        validations = 0

        def forward(self, x):
            if not self.training:
                self.validations += 1
            return super().forward(x) / (1 + self.validations)

    losses = []
    for compile in (False, True):
        xg.manual_seed(0)
        model = Counting(2, 2).double()
        options = {"epochs": 3, "batch_size": 1, "validation": (X, X), "compile": compile}
        options |= {"optimizer": optim.SGD(model.parameters()), "diagnose": False}
        losses.append(xg.fit(model, X, X, loss=nn.MSELoss(), **options).loss)
    np.testing.assert_allclose(*losses, rtol=1e-11)
