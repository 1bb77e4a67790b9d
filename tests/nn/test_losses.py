"""Squared error and the cross-entropies."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both, differentiate, leaf
from tinygrad_xg import nn
from tinygrad_xg.nn import functional as F

P = np.array([[0.5, 0.25, 0.25], [0.1, 0.2, 0.7]])
SCORES = np.log(P) + np.array([[3], [-40]])  # Their softmax is P.
LABELS, ONE_HOT = np.array([1, 2]), np.eye(3)[[1, 2]]
ELEMENTWISE = [nn.MSELoss, nn.BCELoss, nn.BCEWithLogitsLoss]


def against(loss, target):
    return lambda prediction: loss(prediction, target)


@both
@pytest.mark.parametrize(
    ("reduction", "value", "slopes"),
    [("mean", 5, [1, -3]), ("sum", 10, [2, -6]), ("none", [1, 9], [2, -6])],
)
def test_squared_error(run, reduction, value, slopes):
    y, dx = differentiate(run, against(nn.MSELoss(reduction), [0, 5]), [1, 2])
    assert (y.tolist(), dx.tolist()) == (value, slopes)


def test_squared_error_of_bytes_does_not_wrap_around():
    assert F.mse_loss(np.uint8([1]), np.uint8([200])).item() == 199**2


@both
@pytest.mark.parametrize("loss", ELEMENTWISE)
@pytest.mark.parametrize("shapes", [((3, 1), (3,)), ((3,), (3, 1)), ((3,), ())], ids=str)
def test_shapes_that_would_broadcast_are_refused(run, loss, shapes):
    with pytest.raises(ValueError, match=r"shape \(3,.*Reshape"):
        run(loss())(*(xg.zeros(shape) for shape in shapes))


@pytest.mark.parametrize("loss", [*ELEMENTWISE, nn.CrossEntropyLoss])
@pytest.mark.parametrize("dtype", [float, int, bool])
def test_a_plain_target_does_not_widen_the_loss(loss, dtype):
    assert loss()(leaf(P, np.float32), ONE_HOT.astype(dtype)).dtype == np.float32


def test_a_wrong_reduction_is_refused_at_once():
    with pytest.raises(ValueError, match="'average'"):
        nn.MSELoss(reduction="average")


@both
@pytest.mark.parametrize(
    "target",
    [LABELS, LABELS.astype(np.uint8), LABELS.astype(float), ONE_HOT],
    ids=["labels", "bytes", "floats", "one-hot"],
)
def test_cross_entropy(run, target):
    y, dx = differentiate(run, against(nn.CrossEntropyLoss(), target), SCORES)
    assert_close(y, -np.log([0.25, 0.7]).mean())
    assert_close(dx, (P - ONE_HOT) / 2)


@both
def test_class_weights_divide_by_their_sum_for_labels_and_by_the_rows_for_probabilities(run):
    loss, shares = nn.CrossEntropyLoss(weight=[1, 2, 5]), np.array([2, 5])
    for target, divisor in [(LABELS, 7), (ONE_HOT, 2)]:
        y, dx = differentiate(run, against(loss, target), SCORES)
        assert_close(y, -np.log([0.25, 0.7]) @ shares / divisor)
        assert_close(dx, (P - ONE_HOT) * shares[:, None] / divisor)


@both
@pytest.mark.parametrize("ignored", [-100, 0])
def test_an_ignored_label_counts_for_nothing(run, ignored):
    loss = nn.CrossEntropyLoss(ignore_index=ignored)
    y, dx = differentiate(run, against(loss, [ignored, 2]), SCORES)
    assert_close(y, -np.log(0.7))
    assert_close(dx, [[0, 0, 0], [0.1, 0.2, -0.3]])


@pytest.mark.parametrize("target", [LABELS, ONE_HOT])
def test_label_smoothing_mixes_in_the_uniform_distribution(target):
    losses = F.cross_entropy(SCORES, target, reduction="none", label_smoothing=0.3)
    assert_close(losses, -((0.7 * ONE_HOT + 0.1) * np.log(P)).sum(axis=1))


def test_classes_lie_along_the_second_axis():
    expected = -np.log([[0.25, 0.7]])
    assert_close(F.cross_entropy(SCORES.T[None], LABELS[None], reduction="none"), expected)
    assert_close(F.nll_loss(np.log(P).T[None], LABELS[None], reduction="none"), expected)
    assert_close(F.cross_entropy(SCORES[1], 2), -np.log(0.7))


@both
@pytest.mark.parametrize("target", [[0], [[1.0, 0.0]]], ids=["label", "probabilities"])
def test_an_impossible_class_that_is_not_the_target_costs_nothing(run, target):
    y, dx = differentiate(run, against(nn.CrossEntropyLoss(), target), [[0, -np.inf]])
    assert (y, dx.tolist()) == (0, [[0, 0]])


@both
@pytest.mark.parametrize("label", [-1, 3, 1.5, np.nan, 2**32])
def test_a_bad_label_is_named_with_the_range(run, label):
    loss = run(nn.CrossEntropyLoss())
    loss(xg.tensor(SCORES), xg.tensor([0, 1], type(label)))  # A good batch comes first.
    with pytest.raises(ValueError, match=rf"label {label} .*0 to 2"):
        loss(xg.tensor(SCORES), xg.tensor([0, label]))


@both
@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range_is_named_with_the_size(run, index):
    pick = run(lambda x, i: x[i])
    assert pick(xg.arange(3.0), xg.tensor([0, -1])).tolist() == [0, 2]
    with pytest.raises(IndexError, match=rf"{index} .*(3|2)"):
        pick(xg.arange(3.0), xg.tensor([0, index]))


def test_labels_and_weights_of_the_wrong_shape():
    with pytest.raises(ValueError, match=r"\(2,\).*\(2, 1\)"):
        F.cross_entropy(SCORES, LABELS[:, None])
    with pytest.raises(ValueError, match="3 classes"):
        F.cross_entropy(SCORES, LABELS, weight=[1, 2])


@pytest.mark.parametrize("target", [[0, 0], [[0], [1]]])
def test_one_score_a_row_is_sent_to_the_binary_loss(target):
    with pytest.raises(ValueError, match="BCEWithLogitsLoss"):
        F.cross_entropy([[0.3], [2.0]], target)


@both
def test_a_softmax_before_cross_entropy_is_warned_of(run):
    with pytest.warns(UserWarning, match="Remove the softmax") as caught:
        differentiate(run, lambda z: F.cross_entropy(z.softmax(), LABELS), SCORES)
    assert caught[0].filename == __file__


@both
def test_a_sigmoid_before_the_logits_form_is_warned_of(run):
    def f(z):
        return F.binary_cross_entropy_with_logits(z.sigmoid().squeeze(1), [0, 1])

    with pytest.warns(UserWarning, match="Remove the last sigmoid"):
        differentiate(run, f, [[1], [2]])


@both
@pytest.mark.parametrize(
    ("z", "y", "value", "slope"),
    [(0, 0, np.log(2), 0.5), (30, 0, 30, 1), (-30, 1, 30, -1), (800, 1, 0, 0), (np.inf, 1, 0, 0)],
)
def test_binary_cross_entropy_with_logits_is_exact_at_any_score(run, z, y, value, slope):
    found = differentiate(run, against(nn.BCEWithLogitsLoss(), y), np.float32(z))
    assert_close(found, [value, slope], 2e-7)


@both
def test_the_two_binary_forms_agree(run):
    z, y, weight = np.array([-2.0, 0.5, 3.0]), np.array([0, 0.25, 1]), np.array([1.0, 2.0, 3.0])
    p = 1 / (1 + np.exp(-z))
    for f in (
        lambda z: F.binary_cross_entropy(z.sigmoid(), y, weight),
        lambda z: F.binary_cross_entropy_with_logits(z, y, weight),
    ):
        value, dz = differentiate(run, f, z)
        assert_close(value, -np.mean(weight * (y * np.log(p) + (1 - y) * np.log(1 - p))))
        assert_close(dz, weight * (p - y) / 3)


def test_pos_weight_weighs_the_positives_only():
    losses = nn.BCEWithLogitsLoss(reduction="none", pos_weight=[3])([0.0, 0.0], [1, 0])
    assert_close(losses, np.log(2) * np.array([3, 1]))


@both
def test_binary_cross_entropy_stays_finite_at_0_and_1(run):
    y, dp = differentiate(run, against(nn.BCELoss(reduction="none"), [0, 1, 1, 0]), [0, 1, 0, 1])
    assert y.tolist() == [0, 0, 100, 100]
    assert np.isfinite(dp).all() and dp[2] < 0 < dp[3]


@both
def test_what_is_not_a_probability_is_named(run):
    loss = run(nn.BCELoss())
    with pytest.raises(ValueError, match=r"prediction 1\.5 .*BCEWithLogitsLoss"):
        loss(xg.tensor([1.5]), xg.tensor([1.0]))
    with pytest.raises(ValueError, match="target -1"):
        loss(xg.tensor([0.5]), xg.tensor([-1.0]))


def test_the_old_spellings_of_reduction():
    assert F.l1_loss([1.0, 2.0], [0.0, 0.0], size_average=False).item() == 3
    assert nn.MSELoss(reduce=False)([1.0, 2.0], [0.0, 0.0]).tolist() == [1, 4]
    assert nn.CrossEntropyLoss(size_average=True).reduction == "mean"
