"""A metric follows what the loss does, however the loss is written, or asks for a function."""

from functools import partial

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F
from tinygrad_xg.training.metrics import is_summed

RNG = np.random.default_rng(0)
SCORES, LABELS = RNG.normal(size=(60, 3)), RNG.integers(0, 3, 60)
YES = (SCORES + RNG.normal(size=(60, 3)) > 0).astype(float)
HITS, SIDES = SCORES.argmax(axis=1) == LABELS, (SCORES > 0) == YES
SCORE, ONE = SCORES[:, :1], YES[:, :1]
PROBABILITY = 1 / (1 + np.exp(-SCORE))
PADDED = np.where(np.arange(60) < 20, -100, LABELS)
STEPS = SCORES.reshape(20, 3, 3)  # as many steps as classes


class Echo(nn.Module):
    def __init__(self):
        self.w = nn.Parameter(np.zeros(1))

    def forward(self, x):
        return x + self.w


def fitted(outputs, targets, loss, metrics):
    model = Echo().double()
    still = optim.SGD(model.parameters(), lr=0)
    options = {"validation": (outputs, targets), "metrics": metrics, "batch_size": 10}
    return xg.fit(model, outputs, targets, loss=loss, optimizer=still, **options)


def by_hand(p, t):
    return -(t * p.log() + (1 - t) * (1 - p).log()).mean()


def each_step(scores, labels):
    return F.cross_entropy(scores.reshape(-1, 3), labels.reshape(-1))


CASES = {
    "labels": (SCORES, LABELS, nn.CrossEntropyLoss(), HITS),
    "a column of labels": (SCORES, LABELS[:, None], each_step, HITS),
    "one-hot": (SCORES, np.eye(3)[LABELS], nn.MSELoss(), HITS),
    "smoothed": (SCORES, 0.1 + 0.8 * np.eye(3)[LABELS], nn.MSELoss(), HITS),
    "ignored": (SCORES, PADDED, nn.CrossEntropyLoss(reduction="sum"), HITS[20:]),
    "an ignored class": (
        SCORES,
        LABELS,
        lambda y, t: F.cross_entropy(y, t, ignore_index=0),
        HITS[LABELS > 0],
    ),
    "classes last": (STEPS, LABELS.reshape(20, 3), each_step, HITS),
    "classes second": (STEPS.swapaxes(1, 2), LABELS.reshape(20, 3), F.cross_entropy, HITS),
    "several labels": (SCORES, YES, nn.BCEWithLogitsLoss(), SIDES),
    "partial": (
        SCORE,
        ONE,
        partial(F.binary_cross_entropy_with_logits, pos_weight=3.0),
        SIDES[:, 0],
    ),
    "sigmoid inside": (SCORE, ONE, lambda z, t: by_hand(z.sigmoid(), t), SIDES[:, 0]),
    "probabilities": (PROBABILITY, ONE, nn.BCELoss(), SIDES[:, 0]),
    "probabilities by hand": (PROBABILITY, ONE, by_hand, SIDES[:, 0]),
    "squared error": (SCORE + 0.5, ONE, nn.MSELoss(), SIDES[:, 0]),
    "hinge": (SCORE, 2 * ONE - 1, lambda z, t: (1 - z * t).relu().mean(), SIDES[:, 0]),
}


@pytest.mark.parametrize("case", CASES)
def test_accuracy(case):
    outputs, targets, loss, right = CASES[case]
    metrics = fitted(outputs, targets, loss, ["accuracy"]).metrics
    assert metrics["accuracy"] == metrics["val_accuracy"] == [right.mean()]


@pytest.mark.parametrize(
    ("metric", "targets", "loss"),
    [
        ("accuracy", SCORES + 5, nn.MSELoss()),
        ("accuracy", LABELS + 1, lambda y, t: F.cross_entropy(y, t - 1)),
        ("mae", LABELS, nn.CrossEntropyLoss()),
    ],
)
def test_a_metric_that_does_not_apply_asks_for_a_function(metric, targets, loss):
    with pytest.raises(ValueError, match=f"'{metric}' does not apply.*function of your own"):
        fitted(SCORES, targets, loss, [metric])


def test_mae_compares_entry_with_entry():
    history = fitted(SCORE, ONE[:, 0], lambda y, t: F.mse_loss(y[:, 0], t), ["mae"])
    assert history.metrics["mae"] == [np.abs(SCORE - ONE).mean()]
    with pytest.raises(ValueError, match="one shape"):
        fitted(np.ones((4, 2, 3)), np.ones((4, 3, 2)), lambda y, t: F.mse_loss(y, t.mT), ["mae"])


def test_no_metric_takes_the_place_of_another_or_of_the_loss():
    history = fitted(SCORE, ONE, nn.MSELoss(), [lambda y, t: 1, lambda y, t: 2])
    assert sorted(history.metrics.values()) == [[1], [1], [2], [2]]
    with pytest.raises(ValueError, match="'loss' is taken"):
        fitted(SCORE, ONE, nn.MSELoss(), {"loss": "mae"})


@pytest.mark.parametrize(
    ("loss", "summed"),
    [
        (nn.MSELoss(), False),
        (partial(F.mse_loss, reduction="sum"), True),
        (lambda y, t: (y - t).square().sum(), True),
        (lambda y, t: (y - t).square().sum() / len(y), False),
    ],
)
def test_a_summed_loss_is_reported_by_the_row(loss, summed):
    assert is_summed(loss, SCORE, ONE) == summed
    assert fitted(SCORE, ONE, loss, None).val_loss == pytest.approx([np.mean((SCORE - ONE) ** 2)])


def test_trying_the_loss_draws_none_of_the_runs_random_numbers():
    xg.manual_seed(1)
    assert is_summed(lambda y, t: y.square().sum() + 0 * xg.rand(()), SCORE, ONE)
    drawn = xg.rand(()).item()
    xg.manual_seed(1)
    assert drawn == xg.rand(()).item()


def test_a_lambda_that_sums_gives_both_losses_by_the_row():
    model, X = nn.Linear(3, 3), np.random.default_rng(0).normal(size=(100, 3))
    options = {"optimizer": xg.optim.SGD(model.parameters(), lr=0), "validation": (X, X)}
    history = xg.fit(model, X, X, loss=lambda out, y: (out - y).square().sum(), **options)
    assert history.loss == pytest.approx(history.val_loss)
