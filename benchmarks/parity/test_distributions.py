"""Each distribution beside PyTorch's: values, gradients, divergences and draws."""

import numpy as np
import pytest
import scipy.stats
import torch

import tinygrad_xg as xg

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape)


def positive(*shape):
    return rng.uniform(0.1, 0.9, shape)


MASKED = np.where([[0, 1, 0, 0]], -np.inf, normal(3, 4))
CASES = {
    "normal": ("Normal", {"loc": normal(3), "scale": positive(2, 1)}, normal(5, 1, 3)),
    "standard": ("Normal", {"loc": 0, "scale": positive(3)}, normal(3)),
    "uniform": ("Uniform", {"low": -positive(3), "high": 1 + positive(2, 1)}, positive(5, 2, 3)),
    "wide": ("Uniform", {"low": -2.0, "high": 2 + positive(3)}, positive(3)),
    "coin": ("Bernoulli", {"probs": positive(3)}, 1.0 * (normal(5, 1, 3) > 0)),
    "logit": ("Bernoulli", {"logits": 5 * normal(3)}, np.array([1.0, 0.0, 1.0])),
    "sure": ("Bernoulli", {"probs": np.array([0.0, 1.0, 0.5])}, np.array([1.0, 1.0, 0.0])),
    "probs": ("Categorical", {"probs": positive(3, 4)}, rng.integers(4, size=(5, 3))),
    "logits": ("Categorical", {"logits": normal(3, 4)}, rng.integers(4, size=3)),
    "one row": ("Categorical", {"logits": normal(4)}, rng.integers(4, size=(2, 3))),
    "masked": ("Categorical", {"logits": MASKED}, np.array(2)),
    "zero": ("Categorical", {"probs": np.array([2.0, 0.0, 1.0, 1.0])}, np.array([1, 3])),
    "counts": ("Multinomial", {"total_count": 9, "probs": positive(2, 3)}, np.array([4.0, 0, 5])),
}


def make(library, case):
    name, options, value = CASES[case]
    leaves = {k: library.tensor(x, requires_grad=True) for k, x in options.items() if np.ndim(x)}
    made = getattr(library.distributions, name)(**options | leaves)
    return made, library.tensor(value), list(leaves.values())


def assert_same(ours, theirs, our_leaves=(), their_leaves=()):
    np.testing.assert_allclose(ours.numpy(), theirs.detach().numpy(), 1e-9, 1e-9, strict=True)
    if theirs.requires_grad and theirs.isfinite().all():
        mix = positive(*ours.shape)
        found = xg.grad(ours, our_leaves, xg.tensor(mix), retain_graph=True, allow_unused=True)
        wanted = torch.autograd.grad(
            theirs, their_leaves, torch.tensor(mix), retain_graph=True, allow_unused=True
        )
        for a, b in zip(found, wanted, strict=True):
            np.testing.assert_allclose(*[0 if x is None else x.numpy() for x in (a, b)], 1e-9, 1e-9)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("mode", [False, True])
def test_values_and_gradients(case, mode):
    with xg.pytorch_mode(mode):
        (ours, x, our_leaves), (theirs, y, their_leaves) = make(xg, case), make(torch, case)
        kind = type(ours).__name__
        results = [(ours.log_prob(x), theirs.log_prob(y))]
        if kind != "Multinomial":
            results.append((ours.entropy(), theirs.entropy()))
        if kind in ("Normal", "Uniform"):
            results.append((ours.cdf(x), theirs.cdf(y)))
        names = [] if kind == "Categorical" else ["mean", "variance"]
        names += ["stddev"] if kind in ("Normal", "Uniform") else ["probs", "logits"]
        results += [(getattr(ours, name), getattr(theirs, name)) for name in names]
        for pair in results:
            assert_same(*pair, our_leaves, their_leaves)
    assert (ours.batch_shape, ours.event_shape) == (theirs.batch_shape, theirs.event_shape)
    assert ours.has_rsample == theirs.has_rsample


@pytest.mark.parametrize(
    "pair",
    [
        ("normal", "standard"),
        ("uniform", "wide"),
        ("wide", "standard"),
        ("coin", "logit"),
        ("sure", "coin"),
        ("probs", "logits"),
        ("masked", "one row"),
        ("zero", "masked"),
    ],
    ids=str,
)
@pytest.mark.parametrize("order", [1, -1])
def test_kl_divergence(pair, order):
    def divergence(library):
        (p, _, first), (q, _, second) = (make(library, case) for case in pair[::order])
        return library.distributions.kl_divergence(p, q), first + second

    (ours, our_leaves), (theirs, their_leaves) = divergence(xg), divergence(torch)
    # PyTorch's gradient is NaN at a masked logit, and leaves out what a sure coin's 0 would add.
    if "masked" in pair or "sure" in pair:
        theirs = theirs.detach()
    assert_same(ours, theirs, our_leaves, their_leaves)


@pytest.mark.parametrize("case", CASES)
def test_draws(case):
    torch.manual_seed(0)
    ours, theirs = make(xg, case)[0], make(torch, case)[0]
    wanted = theirs.sample((40, 50)).numpy()
    singly = np.array([ours.sample().numpy() for _ in range(2000)]).reshape(wanted.shape)
    for found in (ours.sample((40, 50)).numpy(), singly):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        test = scipy.stats.ks_2samp(
            found.reshape(2000, -1), wanted.reshape(2000, -1), method="asymp"
        )
        assert test.pvalue.min() > 1e-5
