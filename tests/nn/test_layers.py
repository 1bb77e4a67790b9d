"""Every kind of layer: its gradients, its dtype, and the same results compiled as eagerly."""

import copy
import pickle

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, compiled, eager
from tinygrad_xg import nn
from tinygrad_xg.nn import functional as F


class First(nn.Module):
    """The first output of a layer that takes its input `copies` times."""

    def __init__(self, layer, copies=1, **options):
        self.layer, self.copies, self.options = layer, copies, options

    def forward(self, x):
        return self.layer(*[x] * self.copies, **self.options)[0]


PADDING = np.array([[False, False, True], [True, True, True]])
LAYERS = {
    "conv1d": (lambda: nn.Conv1d(2, 4, 3, 2, 1, groups=2), (8, 2, 5)),
    "conv2d": (lambda: nn.Conv2d(2, 2, 2, padding="same", dilation=(1, 2)), (2, 2, 3, 3)),
    "reflect": (lambda: nn.Conv2d(1, 2, 3, padding=1, padding_mode="reflect"), (1, 3, 3)),
    "transposed": (lambda: nn.ConvTranspose2d(2, 2, 2, 2, 1, 1, groups=2), (2, 2, 2, 3)),
    "max": (lambda: nn.MaxPool2d(3, 2, 1, ceil_mode=True), (2, 1, 4, 5)),
    "average": (lambda: nn.AvgPool2d(3, 2, 1, True, False), (2, 1, 4, 5)),
    "adaptive": (
        lambda: nn.Sequential(nn.AdaptiveMaxPool2d(3), nn.AdaptiveAvgPool1d(2)),
        (1, 4, 5),
    ),
    "batch": (lambda: nn.BatchNorm2d(2, momentum=None), (2, 2, 2, 2)),
    "layer": (lambda: nn.LayerNorm((2, 3)), (2, 2, 3)),
    "dropout": (lambda: nn.Sequential(nn.Dropout(0.3), nn.Dropout1d(0.3)), (3, 3, 2)),
    "activations": (lambda: nn.Sequential(nn.GELU(), nn.LeakyReLU(), nn.Softplus(2)), (3, 4)),
    "inplace": (lambda: nn.Sequential(nn.GELU("tanh"), nn.ELU(2, True), nn.SiLU(True)), (3, 4)),
    "rnn": (lambda: First(nn.RNN(2, 2, 2, dropout=0.2, batch_first=True)), (2, 3, 2)),
    "gru": (lambda: First(nn.GRU(2, 2, bidirectional=True)), (3, 2)),
    "lstm": (lambda: First(nn.LSTM(2, 3, proj_size=2)), (2, 2, 2)),
    "attention": (
        lambda: First(nn.MultiheadAttention(4, 2, 0.2), 3, key_padding_mask=PADDING),
        (3, 2, 4),
    ),
    "block": (lambda: First(nn.TransformerEncoderLayer(4, 2, 3), is_causal=True), (3, 2, 4)),
}
each_layer = pytest.mark.parametrize(("build", "shape"), LAYERS.values(), ids=LAYERS)


@each_layer
def test_first_and_second_derivatives(build, shape):
    assert (
        xg.gradcheck(build(), [xg.randn(shape, dtype=float, requires_grad=True)], order=2).verdict
        == "pass"
    )


@each_layer
def test_compiled_equals_eager(build, shape):
    def two_steps(run, layer):
        def step(x):
            y = layer(x)
            return y.detach(), *xg.grad(y.sin().sum(), [x, *layer.parameters()])

        xg.manual_seed(1)
        step = run(step)
        results = [
            t for _ in range(2) for t in step(xg.randn(shape, dtype=float, requires_grad=True))
        ]
        return results + list(layer.buffers())

    layer = build().double()
    twin = copy.deepcopy(layer)
    for a, b in zip(two_steps(eager, layer), two_steps(compiled, twin), strict=True):
        assert_close(a, b, 1e-10)


@each_layer
def test_float32_stays_float32_through_pickling(build, shape):
    x = xg.randn(shape, dtype=np.float32, requires_grad=True)
    assert pickle.loads(pickle.dumps(build()))(x).dtype == np.float32


@pytest.mark.parametrize("shape", [(2, 1, 160, 160), (16, 1, 60, 60)])
def test_a_large_convolution_equals_a_sum_of_shifted_images(shape):
    x, w = (xg.randn(s, dtype=float, requires_grad=True) for s in (shape, (1, 1, 5, 5)))
    n = shape[-1] - 4
    shifted = sum(x[..., i : i + n, j : j + n] * w[0, 0, i, j] for i, j in np.ndindex(5, 5))
    results = [(y, *xg.grad(y.sin().sum(), [x, w])) for y in (F.conv2d(x, w), shifted)]
    for a, b in zip(*results, strict=True):
        assert_close(a, b, 1e-9)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: nn.Linear(2, 2, device="cuda"), ValueError, "cuda"),
        (lambda: nn.Linear(2, 2).to("cuda"), ValueError, "cuda"),
        (lambda: nn.Embedding(2, 2, max_norm=1), NotImplementedError, "max_norm"),
        (lambda: nn.Embedding(2, 2, sparse=True), NotImplementedError, "sparse"),
        (lambda: nn.Embedding(2, 2)([0.5]), TypeError, "integers"),
        (lambda: nn.MultiheadAttention(4, 2, add_bias_kv=True), NotImplementedError, "bias_kv"),
        (lambda: nn.MultiheadAttention(4, 3), ValueError, "divide"),
        (lambda: nn.AdaptiveMaxPool2d(1, True), NotImplementedError, "return_indices"),
        (lambda: nn.Conv2d(3, 4, 1, groups=2), ValueError, "groups"),
        (lambda: nn.Conv2d(1, 1, 3, 2, "same"), ValueError, "stride"),
        (lambda: nn.Conv2d(1, 1, 2.5), TypeError, "kernel_size"),
        (lambda: nn.Conv2d(3, 1, 1)(xg.ones(2, 5, 5, 3)), ValueError, "3 channels"),
        (lambda: nn.Conv2d(1, 1, 5)(xg.ones(2, 1, 4, 9)), ValueError, "does not fit"),
        (lambda: nn.MaxPool2d(2, padding=2), ValueError, "half"),
        (lambda: nn.LayerNorm(3)(xg.ones(3, 1)), ValueError, "end in"),
        (lambda: nn.BatchNorm2d(3)(xg.ones(2, 3)), ValueError, "height"),
        (lambda: nn.GRU(2, 2, dropout=0.5), ValueError, "between layers"),
        (lambda: nn.GRU(2, 2)(xg.ones(3, 4, 2), xg.ones(1, 1, 2)), ValueError, r"\(1, 4, 2\)"),
        (lambda: nn.LSTM(2, 2)(xg.ones(3, 2), xg.ones(1, 2)), TypeError, "pair"),
        (lambda: nn.Softmax()(xg.ones(2, 2, 2)), ValueError, "dim="),
        (lambda: nn.GELU("fast"), ValueError, "tanh"),
        (lambda: nn.HuberLoss()(xg.ones(3, 1), xg.ones(3)), ValueError, "shape"),
        (lambda: nn.L1Loss()(xg.ones(3, 1), xg.ones(3)), ValueError, "shape"),
        (lambda: nn.L1Loss(size_average=False), TypeError, "size_average"),
    ],
)
def test_what_is_wrong_or_unsupported_is_refused(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
