"""Optimizers, schedules and clipping take the same steps as PyTorch's, and files pass both ways."""

import numpy as np
import pytest
import safetensors.torch
import torch

import tinygrad_xg as xg
from tinygrad_xg import nn, optim

RNG = np.random.default_rng(0)
START = [RNG.normal(size=shape) for shape in [(4, 3), (3,), ()]]
X, Y = RNG.normal(size=(12, 4)), RNG.normal(size=(12, 3))


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


def weights(library):
    return [library.tensor(x, requires_grad=True) for x in START]


def loss_of(library, w, b, gain):
    errors = (library.tensor(X) @ w + b).tanh() * gain - library.tensor(Y)
    return (errors**2).mean()


def descend(library, make, steps, loss_of=loss_of):
    """The weights after each step, and how often the loss was computed."""
    params, path, calls = weights(library), [], []
    optimizer = make(library.optim, params)

    def closure():
        optimizer.zero_grad()
        calls.append(loss_of(library, *params))
        calls[-1].backward()
        return calls[-1].detach()

    for _ in range(steps):
        loss = optimizer.step(closure)
        path.append(np.concatenate([np.ravel(x.tolist()) for x in [*params, loss]]))
    return np.array(path), len(calls)


OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"lr": 0.1, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9}),
    ("SGD", {"lr": 0.1, "momentum": 0.8, "dampening": 0.3, "weight_decay": 0.01}),
    ("SGD", {"lr": 0.1, "dampening": 0.3}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.01}),
    ("Adam", {}),
    ("Adam", {"lr": 0.05, "betas": (0.5, 0.9), "eps": 1e-3, "weight_decay": 0.1}),
    ("Adam", {"lr": 0.05, "betas": (0.0, 0.5), "amsgrad": True}),
    ("Adam", {"lr": 0.05, "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.05, "weight_decay": 0.3, "betas": (0.8, 0.6), "amsgrad": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "eps": 1e-3, "weight_decay": 0.1}),
    ("RMSprop", {"momentum": 0.7}),
    ("RMSprop", {"centered": True, "momentum": 0.5, "alpha": 0.9}),
    ("Adadelta", {}),
    ("Adadelta", {"lr": 0.5, "rho": 0.5, "eps": 1e-2, "weight_decay": 0.1}),
    ("Adagrad", {}),
    ("Adagrad", {"lr": 0.2, "lr_decay": 0.1, "weight_decay": 0.1}),
    ("Adagrad", {"initial_accumulator_value": 0.5, "eps": 1e-2}),
]


@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS, ids=str)
@pytest.mark.parametrize("grouped", [False, True])
def test_optimizer(name, settings, grouped):
    def make(module, params):
        groups = [{"params": params[:1]}, {"params": params[1:], "lr": 0.02, "weight_decay": 0.2}]
        return getattr(module, name)(groups if grouped else params, **settings)

    assert_close(descend(xg, make, 30)[0], descend(torch, make, 30)[0])


def valley(library, w, b, gain):
    return (100 * (b[1:] - b[:-1] ** 2) ** 2 + (1 - b[:-1]) ** 2).sum() + (w**4).sum() + gain**2


@pytest.mark.parametrize("loss", [loss_of, valley])
@pytest.mark.parametrize(
    "settings",
    [
        {"lr": 0.1, "max_iter": 4},
        {"lr": 0.2, "max_iter": 5, "history_size": 2, "max_eval": 3},
        {"tolerance_grad": 1e3},
        *(
            {"line_search_fn": "strong_wolfe", "max_iter": 5} | more
            for more in [
                {},
                {"max_eval": 40, "history_size": 3},
                {"max_eval": 40, "lr": 1e-3},
                {"max_eval": 40, "lr": 30},
                {"max_eval": 2, "lr": 30},
                {"max_iter": 1},
                {"tolerance_change": 1e-2},
            ]
        ),
    ],
    ids=str,
)
def test_lbfgs(settings, loss):
    def make(module, params):
        return module.LBFGS(params, **settings)

    (ours, our_calls), (theirs, their_calls) = (descend(x, make, 4, loss) for x in (xg, torch))
    assert_close(ours, theirs)
    assert our_calls == their_calls


@pytest.mark.parametrize("loss", [loss_of, valley])
@pytest.mark.parametrize("lr", [1e2, 1e3, 1e4])
def test_lbfgs_comes_back_from_far_too_long_a_move(lr, loss):
    # Few moves, since these magnify rounding: after 20, one ulp parts PyTorch from itself by 2e-9.
    def make(module, params):
        return module.LBFGS(params, lr, max_iter=4, max_eval=99, line_search_fn="strong_wolfe")

    (ours, our_calls), (theirs, their_calls) = (descend(x, make, 1, loss) for x in (xg, torch))
    assert_close(ours, theirs)
    assert our_calls == their_calls


METRICS = 1 + np.abs(np.cumsum(RNG.normal(size=60))) / np.arange(1, 61)


@pytest.mark.parametrize(
    "schedules",
    [
        [("StepLR", {"step_size": 7})],
        [("StepLR", {"step_size": 1, "gamma": 0.9})],
        [("CosineAnnealingLR", {"T_max": 60})],
        [("CosineAnnealingLR", {"T_max": 1})],
        [("CosineAnnealingLR", {"T_max": 11, "eta_min": 0.01})],
        [("CosineAnnealingLR", {"T_max": 13}), ("StepLR", {"step_size": 5, "gamma": 0.5})],
        [("ExponentialLR", {"gamma": 0.9})],
        [("MultiStepLR", {"milestones": [0, 7, 7, 20], "gamma": 0.5})],
        [("LambdaLR", {"lr_lambda": lambda count: min(count / 5, 0.9**count)})],
        [("LambdaLR", {"lr_lambda": [lambda count: count // 30, lambda count: 0.95**count]})],
        [("ReduceLROnPlateau", {})],
        [("ReduceLROnPlateau", {"patience": 1, "cooldown": 2, "min_lr": [0.01, 0.2]})],
        [("ReduceLROnPlateau", {"mode": "max", "patience": 0, "factor": 0.5, "eps": 1e-3})],
        [("ReduceLROnPlateau", {"patience": 2, "threshold": 0.1, "factor": 0.9})],
        [("ReduceLROnPlateau", {"patience": 2, "threshold": 0.1, "threshold_mode": "abs"})],
    ],
    ids=str,
)
def test_schedule(schedules):
    def rates(library):
        w, *rest = weights(library)
        sgd = library.optim.SGD([{"params": [w]}, {"params": rest, "lr": 2.0}], lr=0.5)
        made = [getattr(library.optim.lr_scheduler, n)(sgd, **more) for n, more in schedules]
        for metric in METRICS:
            sgd.step()
            for schedule in made:
                schedule.step(*[metric] * ("Plateau" in type(schedule).__name__))
            yield [*made[-1].get_last_lr(), made[-1].last_epoch]

    np.testing.assert_allclose(list(rates(xg)), list(rates(torch)), rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("name", ["SGD", "Adam", "RMSprop"])
@pytest.mark.parametrize(
    "settings",
    [
        {"total_steps": 30},
        {"epochs": 3, "steps_per_epoch": 10, "anneal_strategy": "linear", "pct_start": 0.25},
        {"total_steps": 30, "three_phase": True, "div_factor": 5, "final_div_factor": 10},
        {"total_steps": 30, "cycle_momentum": False, "pct_start": 0.0},
        {"total_steps": 30, "pct_start": 0.01, "base_momentum": [0.1, 0.5], "max_momentum": 0.7},
    ],
    ids=str,
)
def test_one_cycle(name, settings):
    def path(library):
        w, *rest = weights(library)
        optimizer = getattr(library.optim, name)([{"params": [w]}, {"params": rest}])
        schedule = library.optim.lr_scheduler.OneCycleLR(optimizer, [0.05, 0.02], **settings)
        for _ in range(30):
            optimizer.zero_grad()
            loss_of(library, w, *rest).backward()
            optimizer.step()
            yield [*schedule.get_last_lr(), *np.ravel(w.tolist()), *rest[0].tolist()]
            schedule.step()

    assert_close(list(path(xg)), list(path(torch)))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("clip_grad_value_", (limit,)) for limit in (0.05, 100)]
    + [("clip_grad_norm_", (limit, p)) for limit in (0.1, 100) for p in (1, 2, 3.5, "inf")],
)
def test_clipping(name, arguments):
    def clipped(library, home):
        params = weights(library)
        loss_of(library, *params).backward()
        norm = getattr(home, name)(params, *arguments)
        return np.concatenate([np.ravel(p.grad.tolist()) for p in params]), float(norm or 0)

    for ours, theirs in zip(clipped(xg, optim), clipped(torch, torch.nn.utils), strict=True):
        assert_close(ours, theirs)


def test_weights_pass_both_ways(tmp_path):
    ours, theirs = (
        x.Sequential(x.Linear(4, 5), x.Tanh(), x.Linear(5, 3)).double() for x in (nn, torch.nn)
    )
    path = tmp_path / "weights.safetensors"
    xg.save(ours.state_dict(), path)
    theirs.load_state_dict(safetensors.torch.load_file(path))
    assert_close(ours(X).numpy(), theirs(torch.tensor(X)).tolist())

    theirs[0].reset_parameters()
    safetensors.torch.save_file(theirs.state_dict(), path)
    ours.load_state_dict(xg.load(path))
    assert_close(ours(X).numpy(), theirs(torch.tensor(X)).tolist())
