"""The formulas agree with the draws, in both modes, and compiled as eagerly."""

import math

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, compiled, eager
from tinygrad_xg import nn, optim
from tinygrad_xg.distributions import (
    Bernoulli,
    Categorical,
    Multinomial,
    Normal,
    Uniform,
    kl_divergence,
)

#: Each from a vector of three parameters. The distribution of 2 w covers that of w.
KINDS = {
    "normal": lambda w: Normal(w, w.exp()),
    "uniform": lambda w: Uniform(-abs(w), 2 * abs(w)),
    "coin": lambda w: Bernoulli(w.sigmoid()),
    "logit": lambda w: Bernoulli(logits=w),
    "weights": lambda w: Categorical(w.square()),
    "logits": lambda w: Categorical(logits=w),
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def parameters(dtype=float):
    return xg.tensor([0.3, -0.8, 0.5], dtype, requires_grad=True)


@pytest.fixture(autouse=True, params=["NumPy", "PyTorch"])
def _in_both_modes(request):
    with xg.pytorch_mode(request.param == "PyTorch"):
        yield


def assert_mean(draws, expected):
    draws = draws.numpy()
    error = 5 * draws.std(axis=0) / len(draws) ** 0.5 + 1e-5
    assert (abs(draws.mean(axis=0) - expected.numpy()) < error).all()


@each_kind
def test_entropy_and_divergence_are_means_over_draws(kind):
    p, q = kind(parameters(np.float32)), kind(2 * parameters(np.float32))
    x = p.sample((5000,))
    assert not x.requires_grad
    assert p.log_prob(x).dtype == p.entropy().dtype == kl_divergence(p, q).dtype == np.float32
    assert_mean(-p.log_prob(x).double(), p.entropy())
    assert_mean((p.log_prob(x) - q.log_prob(x)).double(), kl_divergence(p, q))


def test_single_draws_from_a_batch_of_categoricals():
    draws = Categorical(np.tile([1.0, 0.0, 3.0], (5000, 1))).sample()
    assert_mean(draws[:, None] == xg.arange(3), xg.tensor([0.25, 0.0, 0.75]))


def test_a_multinomial_counts_draws():
    p = Multinomial(4, [0.25, 0.75])
    assert_mean(p.sample((2000,)), p.mean)
    assert p.log_prob([1, 3]).item() == pytest.approx(math.log(4 * 0.25 * 0.75**3))


def objective(kind, w):
    p = kind(w)
    x = p.rsample() if p.has_rsample else p.sample()
    return (p.log_prob(x) * p.entropy() + kl_divergence(p, kind(2 * w))).sum() + x.sum()


@each_kind
def test_gradients(kind):
    assert xg.gradcheck(lambda w: objective(kind, w), [parameters()]).verdict == "pass"


@each_kind
def test_compiled_equals_eager(kind):
    def two_steps(run):
        xg.manual_seed(1)
        step = run(lambda w: xg.grad(objective(kind, w), [w])[0])
        return [step(parameters()) for _ in range(2)]

    for a, b in zip(two_steps(eager), two_steps(compiled), strict=True):
        assert_close(a, b, 1e-10)


def test_fit_replays_a_loss_that_draws_and_checks():
    def loss(output, y):
        guess = Normal(output[:, 0], output[:, 1].exp())
        return (guess.rsample() - y).square().mean() - guess.entropy().mean()

    model, x = nn.Linear(1, 2), np.linspace(-1, 1, 64)
    adam = optim.Adam(model.parameters(), 0.01)
    with xg.profile() as profile:
        xg.fit(model, x[:, None], 2 * x, loss=loss, optimizer=adam, epochs=400, batch_size=32)
    assert "replayed" in {row.how for row in profile.rows}
    assert model([1.0]).tolist() == pytest.approx([2, math.log(0.5) / 2], abs=0.2)


def test_a_masked_category_has_no_part_in_entropy_or_its_gradient():
    logits = xg.tensor([0.0, -math.inf, 0.0], requires_grad=True)
    p = Categorical(logits=logits)
    (p.entropy() + kl_divergence(p, Categorical([1.0, 0.0, 1.0]))).backward()
    assert p.entropy().item() == pytest.approx(math.log(2))
    assert logits.grad.tolist() == pytest.approx([0, 0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: Normal(0, -1), ValueError, "above 0"),
        (lambda: Normal(math.nan, 1), ValueError, "NaN"),
        (lambda: Uniform(1, 1), ValueError, "below high"),
        (lambda: Uniform(0, 1).log_prob(2), ValueError, "between"),
        (lambda: Bernoulli(1.5), ValueError, "1.5"),
        (lambda: Bernoulli(0.5).log_prob(0.5), ValueError, "0 or 1"),
        (lambda: Bernoulli(0.5).rsample(), NotImplementedError, "log_prob"),
        (lambda: Categorical([1.0], [0.0]), ValueError, "not both"),
        (lambda: Categorical([-0.5, -0.9]), ValueError, "-0.5"),
        (lambda: Categorical(logits=[0.0, math.nan]), ValueError, "nan"),
        (lambda: Categorical([1, 1]).log_prob(-1), ValueError, "from 0 to 1"),
        (lambda: Categorical([1, 1]).log_prob(0.5), ValueError, "whole"),
        (lambda: Multinomial(2, [1, 1]).log_prob([2, 1]), ValueError, "at most 2"),
        (lambda: kl_divergence(Normal(0, 1), Bernoulli(0.5)), NotImplementedError, "register_kl"),
    ],
)
def test_bad_values_are_refused(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_the_checks_can_be_left_out():
    assert Uniform(0, 1, validate_args=False).log_prob(2).item() == -math.inf
