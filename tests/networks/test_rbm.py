import itertools

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chisquare
from sklearn.utils.estimator_checks import check_estimator

from tinygrad_xg.networks import RBM, BoltzmannMachine

LINES = np.array(list(itertools.product([0.0, 1.0], repeat=3)))
BARS_AND_STRIPES = np.unique(np.vstack([np.repeat(LINES, 3, axis=1), np.tile(LINES, 3)]), axis=0)


def test_the_estimator_checks():
    check_estimator(RBM(3, n_iter=1, bounds=(-1000, 1000)), on_skip=None)


def random_rbm(visible, hidden):
    rng = np.random.default_rng(0)
    rbm = RBM(hidden, n_iter=0, random_state=0).fit(np.zeros((1, visible)))
    rbm.w_, rbm.visible_bias_, rbm.hidden_bias_ = (
        rng.normal(size=shape) for shape in [(visible, hidden), visible, hidden]
    )
    return rbm


@pytest.mark.parametrize("hidden", [2, 4])
def test_it_is_a_boltzmann_machine_with_no_weights_inside_a_layer(hidden):
    rbm = random_rbm(3, hidden)
    upper = np.pad(rbm.w_, [(0, hidden), (3, 0)])
    full = BoltzmannMachine.of(upper + upper.T, [*rbm.visible_bias_, *rbm.hidden_bias_], hidden)
    np.testing.assert_allclose(rbm.log_likelihood(LINES), full.score_samples(LINES))
    np.testing.assert_allclose(rbm.transform(LINES), full.transform(LINES))
    counts = np.bincount(rbm.sample(20_000, n_steps=30).astype(int) @ [4, 2, 1], minlength=8)
    assert chisquare(counts, 20_000 * np.exp(full.score_samples(LINES))).pvalue > 0.01


@pytest.mark.parametrize(
    ("settings", "passes"), [({"k": 1}, 400), ({"k": 5}, 400), ({"persistent": True}, 400)], ids=str
)
def test_the_exact_likelihood_rises(settings, passes):
    X = np.tile(BARS_AND_STRIPES, (20, 1))
    models = (RBM(8, n_iter=n, random_state=0, **settings).fit(X) for n in (0, passes // 2, passes))
    start, midway, end = (rbm.log_likelihood(X).mean() for rbm in models)
    assert start == pytest.approx(-9 * np.log(2), abs=0.01)
    assert start < midway < end < -np.log(14) and end > start + 2


@pytest.mark.parametrize("compile", [False, True])
def test_a_short_batch_is_weighed_by_its_size(compile):
    # These biases make v' all 0 and h nearly constant, so each row adds its own (5.24).
    X = LINES[1:]
    rbm = RBM(2, batch_size=4, learning_rate=1e-6, n_iter=0, compile=compile).fit(X)
    rbm.visible_bias_[:], before = -100, rbm.w_.copy()
    rbm.partial_fit(X)
    np.testing.assert_allclose((rbm.w_ - before) / 1e-6, X.T @ expit(X @ before) / 4, 1e-5)
    np.testing.assert_allclose((rbm.visible_bias_ + 100) / 1e-6, X.sum(axis=0) / 4, 1e-5)


@pytest.mark.parametrize("persistent", [False, True])
def test_compiled_equals_eager(persistent):
    settings = {"k": 2, "persistent": persistent, "batch_size": 4, "n_iter": 3, "random_state": 0}
    eager, compiled = (RBM(5, compile=c, **settings).fit(BARS_AND_STRIPES) for c in (False, True))
    np.testing.assert_allclose(compiled.w_, eager.w_, atol=1e-12)


def test_pixels_are_refused_unless_their_range_is_given():
    pixels = (255 * BARS_AND_STRIPES).astype(np.uint8)
    with pytest.raises(ValueError, match=r"from 0 to 255.*bounds=\(0, 255\)"):
        RBM().fit(pixels)
    plain = RBM(4, random_state=0).fit(BARS_AND_STRIPES)
    with pytest.raises(ValueError, match="from 0 to 255"):
        plain.transform(pixels)
    scaled = RBM(4, bounds=(0, 255), random_state=0).fit(pixels)
    np.testing.assert_array_equal(scaled.w_, plain.w_)
    assert set(scaled.sample(5, n_steps=2).ravel()) == {0, 255}


def test_partial_fit_checks_settings_that_have_changed():
    rbm = RBM(2, n_iter=0).fit(np.eye(2))
    with pytest.raises(ValueError, match="batch_size"):
        rbm.set_params(batch_size=0).partial_fit(np.eye(2))


@pytest.mark.parametrize("compile", [False, True])
def test_more_learning_leaves_the_earlier_weights_as_they_were(compile):
    rbm = RBM(2, n_iter=1, batch_size=2, compile=compile).fit(np.eye(4))
    earlier, values = rbm.w_, rbm.w_.copy()
    rbm.partial_fit(np.eye(4))
    assert (earlier == values).all() and (rbm.w_ != values).any()
