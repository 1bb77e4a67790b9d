"""Small inputs on which layers easily go wrong."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both, differentiate
from tinygrad_xg import nn, optim
from tinygrad_xg.nn import functional as F


@both
@pytest.mark.parametrize(("p", "expected"), [(0, [1.0, 2.0]), (1, [0.0, 0.0])])
def test_dropout_of_none_and_of_all(run, p, expected):
    assert run(nn.Dropout(p))(xg.tensor([1.0, 2.0])).tolist() == expected


@pytest.mark.parametrize("p", [1.5, -0.1, np.nan])
def test_dropout_needs_a_probability(p):
    for mistake in (lambda: nn.Dropout(p), lambda: F.dropout([1.0], p, training=False)):
        with pytest.raises(ValueError, match="between 0 and 1"):
            mistake()


@both
def test_dropout_draws_a_new_mask_each_call_until_eval(run):
    layer, x = nn.Dropout(0.2), xg.ones(4000)
    drop = run(layer)
    masks = np.array([drop(x).numpy() for _ in range(5)])
    assert len(np.unique(masks, axis=0)) == 5
    assert set(masks.ravel()) == {0, 1.25} and abs(masks.mean() - 1) < 0.02
    layer.eval()
    assert_close(drop(x), x)


@both
@pytest.mark.parametrize(("momentum", "means"), [(0.1, [1, 1.9, 2.71]), (None, [10, 10, 10])])
def test_running_statistics(run, momentum, means):
    layer = nn.BatchNorm1d(1, momentum=momentum).double()
    step = run(lambda x: layer(x).detach())
    for steps, mean in enumerate(means, 1):
        step(xg.tensor([[9.0], [11.0]], float))
        assert_close(layer.running_mean, [mean])
        assert layer.num_batches_tracked.item() == steps


@both
def test_batch_norm_refuses_one_row_and_keeps_its_statistics(run):
    layer = nn.BatchNorm1d(2)
    with pytest.raises(ValueError, match="several values"):
        run(layer)(xg.ones(1, 2))
    assert [b.tolist() for b in layer.buffers()] == [[0, 0], [1, 1], 0]
    assert layer.eval()(xg.ones(1, 2)).shape == (1, 2)


@pytest.mark.parametrize("compile", [False, True])
def test_fit_trains_batch_norm_with_one_row_left_over(compile):
    model = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1))
    X, sgd = xg.randn(33, 2).numpy(), optim.SGD(model.parameters(), lr=0.1)
    options = {"epochs": 5, "batch_size": 16, "compile": compile}
    history = xg.fit(model, X, X[:, :1], loss=nn.MSELoss(), optimizer=sgd, **options)
    assert history.loss[-1] < history.loss[0]
    assert model[0].num_batches_tracked.item() == 10


@both
def test_normalising_far_from_zero_keeps_its_digits(run):
    x = xg.tensor([10000, 10001, 10002], np.float32)
    assert_close(run(lambda x: F.layer_norm(x, 3, eps=0))(x), 1.5**0.5 * np.arange(-1, 2), 1e-6)


@both
@pytest.mark.parametrize("pool", [nn.MaxPool2d(2), nn.AdaptiveMaxPool2d(1)])
def test_pooling_shares_ties_and_shows_nan(run, pool):
    _, slopes = differentiate(run, pool, np.full((1, 1, 2, 2), 3.0))
    assert_close(slopes, np.full((1, 1, 2, 2), 0.25))
    for row in ([np.nan, 2], [2, np.nan]):
        assert np.isnan(run(pool)(xg.tensor([[row, [5, 1]]])).item())


@both
def test_the_padding_never_wins_a_max_pool(run):
    values, places = run(nn.MaxPool1d(2, padding=1, return_indices=True))(xg.tensor([[-3.0, -4.0]]))
    assert (values.tolist(), places.tolist()) == ([[-3, -4]], [[0, 1]])


@both
@pytest.mark.parametrize("index", [-1, 3, 2**40])
def test_an_embedding_refuses_an_index_outside_it(run, index):
    look_up = run(nn.Embedding(3, 2))
    assert look_up(xg.tensor([0, 2])).shape == (2, 2)
    with pytest.raises(IndexError, match=f"index {index} .* 0 to 2"):
        look_up(xg.tensor([0, index]))


@both
def test_each_use_of_a_row_adds_to_its_gradient_but_padding_gets_none(run):
    _, slopes = differentiate(run, lambda w: F.embedding([2, 0, 2, 1], w, 1), np.ones((3, 1)))
    assert slopes.tolist() == [[1], [0], [2]]


@both
def test_a_query_that_sees_no_key_gives_zeros(run):
    mask = np.array([[True, False], [False, False]])
    y, slopes = differentiate(
        run, lambda x: F.scaled_dot_product_attention(x, x, x, mask), [[2.0], [3.0]]
    )
    assert (y.tolist(), slopes.tolist()) == ([[2], [0]], [[1], [0]])


def test_inplace_changes_the_input():
    x = xg.tensor([-1.0, 2.0])
    assert nn.ReLU(inplace=True)(x) is x
    assert x.tolist() == [0, 2]


def test_an_initialiser_reaches_a_slice_of_a_parameter():
    bias = nn.Parameter(np.zeros(4))
    nn.init.ones_(bias[1:3])
    assert bias.tolist() == [0, 1, 1, 0]


def test_a_named_part_is_an_attribute():
    model = nn.Sequential({"body": nn.Linear(2, 3), "head": nn.Linear(3, 1)})
    assert model.body is model[0]
    model.head = nn.Linear(3, 5)
    assert model(np.zeros(2)).shape == (5,) and len(list(model.parameters())) == 4


def test_lists_are_numbered_afresh_after_a_change():
    layers = nn.ModuleList([nn.Tanh(), nn.Linear(1, 1, False)])
    assert list(layers.insert(0, nn.ReLU()).state_dict()) == ["2.weight"]
    del layers[:2]
    assert list(layers.state_dict()) == ["0.weight"]


def test_a_summary_counts_tied_weights_once_and_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2).requires_grad_(False), nn.Linear(2, 2))
    model[2].weight = model[0].weight
    summary = nn.summary(model, np.ones((1, 2)))
    assert [row.parameters for row in summary.rows] == [0, 6, 4, 2]
    assert (summary.parameters, summary.trainable) == (12, 8)
    assert model[1].training and model[1].num_batches_tracked.item() == 0


def test_a_buffer_that_is_not_persistent_is_cast_but_not_saved():
    module = nn.Module()
    module.register_buffer("mask", xg.ones(2), persistent=False)
    assert module.float().mask.dtype == np.float32 and not module.state_dict()


@both
def test_a_forward_hook_replaces_the_output_until_it_is_removed(run):
    layer = nn.ReLU()
    call = run(lambda x: layer(x))
    handle = layer.register_forward_hook(lambda module, args, output: output + args[0])
    assert call(xg.tensor([2.0])).item() == 4
    handle.remove()
    assert call(xg.tensor([2.0])).item() == 2


def test_long_causal_attention_equals_that_with_a_mask():
    q, k, v = inputs = [xg.randn(2, 300, 3, dtype=float, requires_grad=True) for _ in range(3)]
    outputs = [
        nn.functional.scaled_dot_product_attention(q, k, v, **how)
        for how in ({"is_causal": True}, {"attn_mask": np.tri(300, dtype=bool)})
    ]
    for ours, expected in zip(
        *[(y, *xg.grad(y.sin().sum(), inputs)) for y in outputs], strict=True
    ):
        assert_close(ours, expected)
