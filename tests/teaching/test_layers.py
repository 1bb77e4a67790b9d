"""Layers are told as layers, and what is worked out for them by hand is what the engine found."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_xg as xg
from tests.teaching import examples
from tinygrad_xg import nn
from tinygrad_xg.nn import functional as F

IMAGES, SIGNALS, SEQUENCES = (2, 2, 5, 4), (2, 2, 7), (3, 2, 4)


class Twice(nn.Module):
    """The same layer again, beside a path around it."""

    def __init__(self, layer):
        self.layer = layer

    def forward(self, x):
        return self.layer(self.layer(x)) + x


class Around(nn.Module):
    def __init__(self, layer, call):
        self.layer, self.call = layer, call

    def forward(self, x):
        return self.call(self.layer, x)


def looped(cell, xs):
    state, hs = None, []
    for x in xs:
        state = cell(x, state)
        hs.append(state[0] if isinstance(state, tuple) else state)
    return xg.stack(hs)


def from_and_to_states(lstm, x):
    return xg.stack(lstm(x, (x[:2], x[1:]))[1])


CASES = {
    "conv": (lambda: nn.Conv2d(2, 3, 2), IMAGES),
    "conv strided": (lambda: nn.Conv2d(2, 3, (3, 2), (2, 1), (1, 2), bias=False), IMAGES),
    "conv same": (lambda: Twice(nn.Conv2d(2, 2, 2, padding="same")), IMAGES),
    "conv grouped": (lambda: nn.Conv2d(2, 4, 2, dilation=2, groups=2, padding=1), IMAGES),
    "conv unbatched": (lambda: nn.Conv2d(2, 1, 2), IMAGES[1:]),
    "conv reflected": (lambda: nn.Conv2d(2, 1, 3, padding=1, padding_mode="reflect"), IMAGES),
    "conv1d": (lambda: nn.Conv1d(2, 3, 3, 2, 1), SIGNALS),
    "transposed": (lambda: nn.ConvTranspose2d(2, 1, 2), IMAGES),
    "max": (lambda: nn.Sequential(nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True)), IMAGES),
    "max overlapping": (lambda: nn.MaxPool2d(3, 1, 1), IMAGES),
    "max1d": (lambda: nn.MaxPool1d(2, dilation=2), SIGNALS[1:]),
    "mean": (lambda: nn.AvgPool2d(3, 2, 1), IMAGES),
    "mean uneven": (lambda: nn.AvgPool2d(2, ceil_mode=True), IMAGES),
    "dense": (lambda: nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 1, False)), SEQUENCES),
    "dense vector": (lambda: nn.Sequential(nn.Linear(4, 3), nn.Sigmoid()), (4,)),
    "norms": (lambda: nn.Sequential(nn.BatchNorm2d(2), nn.LayerNorm(4), nn.GELU()), IMAGES),
    "embedding": (lambda: Around(nn.Embedding(3, 4), lambda f, x: f([2, 0, 2]) * x), (4,)),
    "rnn": (lambda: nn.RNN(4, 2, 2, bidirectional=True), SEQUENCES),
    "rnn relu": (lambda: nn.RNN(4, 3, nonlinearity="relu", bias=False), SEQUENCES[::2]),
    "gru": (lambda: nn.GRU(4, 2, batch_first=True), SEQUENCES),
    "lstm states": (
        lambda: Around(nn.LSTM(4, 4, bidirectional=True), from_and_to_states),
        SEQUENCES,
    ),
    "lstm scan": (lambda: nn.LSTM(4, 2), (70, 4)),
    "lstm projected": (lambda: nn.LSTM(4, 3, proj_size=2), SEQUENCES),
    "lstm cells": (lambda: Around(nn.LSTMCell(4, 2), looped), (8, 2, 4)),
    "gru cells": (lambda: Around(nn.GRUCell(4, 2), looped), SEQUENCES[::2]),
    "encoder": (lambda: nn.TransformerEncoderLayer(4, 2, 3), SEQUENCES),
    "cross": (lambda: Around(nn.MultiheadAttention(4, 2), lambda f, x: f(x[:2], x, -x)), (3, 4)),
    "plain attention": (
        lambda: Around(None, lambda _, x: F.scaled_dot_product_attention(x, x, x, np.eye(2) > 0)),
        SEQUENCES,
    ),
}


def explained(name, **options):
    make, shape = CASES[name]
    model = make().double()
    x = xg.randn(*shape, dtype=float).requires_grad_()
    out = model(x)
    out = out[0] if isinstance(out, tuple) else out
    return xg.explain((out * xg.randn(*out.shape)).sum(), **options)


def layers(lesson):
    return list(dict.fromkeys(value.layer for value in lesson.values.values() if value.layer))


def titles(lesson):
    return re.findall(r"^ *\d+\. (.*)", str(lesson), re.M)


@pytest.mark.parametrize("name", CASES)
def test_the_program_and_the_worked_entries_agree_with_the_engine(name):
    lesson = explained(name, digits=12)
    loss, grads = examples.run(lesson)
    assert_allclose(loss, lesson["L"].array)
    assert grads.keys() == {key for key, v in lesson.values.items() if v.role == "parameter"}
    for key, grad in grads.items():
        assert_allclose(grad, lesson[key].grad, 1e-9, 1e-12, strict=True)

    text = str(lesson)
    assert layers(lesson) and "\\" not in text and "#" not in re.sub("  # .*", "", text)
    for slide in lesson._view.slides:
        for line in slide.lines:
            sums = "".join(part for part in line.sides[1:2] and line.sides[1] if type(part) is str)
            sums = re.sub(r"_\{.*?\}\}", "", sums).replace(r"\times", "*").replace("^", "**")
            sums = sums.replace("{", "(").replace("}", ")")
            if line.label == "One entry" and re.fullmatch(r"[-+*(). \d]+", sums):
                assert eval(sums) == pytest.approx(float(line.sides[-1][0]), 1e-8), slide.title


@pytest.mark.parametrize("name", ["rnn", "gru", "lstm states", "lstm scan", "lstm cells"])
def test_the_time_steps_add_up_to_the_engines_gradient(name):
    lesson = explained(name)
    for layer in layers(lesson):
        for k, role in enumerate(("Wih", "Whh", "bih", "bhh")):
            total = sum(moment.dweights[k] for moment in layer.timeline)
            assert_allclose(total, layer.tensors[role].grad, 1e-9, 1e-12)


def test_a_sweep_has_the_states_and_gradients_of_a_loop_over_a_cell():
    lstm, cell, xs = nn.LSTM(2, 3).double(), nn.LSTMCell(2, 3).double(), np.eye(5, 2)
    cell.load_state_dict({key[:-3]: x for key, x in lstm.state_dict().items()})
    states = [cell(xs[0])]
    for x in xs[1:]:
        states.append(cell(x, states[-1]))
    (sweep,) = layers(xg.explain(lstm(xs)[0].square().sum()))
    loss = sum(h.square().sum() for h, _ in states)
    for moment, (h, c) in zip(sweep.timeline, states, strict=True):
        assert_allclose(moment.values[-2:], [c.numpy(), h.numpy()])
        assert_allclose(moment.dstate, xg.grad(loss, [h, c], retain_graph=True))


def test_a_convolutional_network_is_told_in_its_own_words():
    lesson = examples.cnn()
    for title in ("Convolution: the gradient of the kernel W1", "Max pooling: back to h1"):
        assert title in titles(lesson)
    source = lesson.source()
    assert not re.search("unfold|contract|log1p", str(lesson) + source + lesson.graph().source)
    assert "z1 = conv2d_forward(image, W1, b1)" in source and "Array" not in source
    assert lesson.inputs["image"].shape == lesson["image"].array.shape == (1, 1, 6, 6)
    assert_allclose(examples.run(lesson)[1]["0.weight"], lesson["0.weight"].grad, 1e-4, 1e-7)
    assert "contract" in str(examples.cnn(view="graph"))


@pytest.mark.parametrize("example", [examples.lstm, examples.cells])
def test_an_lstm_is_unrolled_in_time(example):
    lesson = example()
    assert len(titles(lesson)) < 18 and len(titles(example(steps=100))) < 18
    assert sum("LSTM: time step" in title for title in titles(lesson)) == 4
    assert titles(lesson)[-3:-1] == [
        "LSTM: shared weights sum over time",
        "LSTM: the gradient through time",
    ]
    assert "Forget gate" in str(lesson)
    assert all(name in lesson.graph().source for name in ("weight_hh", "t = 4", ">x"))


def test_attention_names_its_parts():
    lesson = examples.attention()
    assert {"Q", "K", "V", "A"} <= set(lesson.values)
    assert_allclose(lesson["A"].array.sum(axis=-1), 1, 1e-6)


def test_a_compiled_step_gives_the_same_lesson():
    dense = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1))
    model = nn.Sequential(nn.Conv2d(1, 2, 2), nn.ReLU(), nn.MaxPool2d(2), dense)
    x = xg.rand(1, 1, 5, 5, dtype=np.float32)
    eager, compiled = (xg.explain(f(x).sum()) for f in (model, xg.compile(model)))
    assert titles(compiled) == titles(eager) and "Convolution" in str(compiled)


def test_a_layer_keeps_what_it_saw_and_a_hook_counts():
    kernel, image = xg.ones(1, 1, 2, 2).requires_grad_(), np.ones((1, 1, 3, 3))
    kernel.register_hook(lambda grad: grad.clip(-1, 1))
    loss = F.conv2d(image, kernel, [0.0], stride=[1, 1]).sum()
    image[...] = 0
    lesson = xg.explain(loss)
    value, grads = examples.run(lesson)
    assert value == 16 and (grads["kernel"] == 1).all() and "After its hook" in str(lesson)


@pytest.mark.parametrize("name", ["conv", "lstm states", "encoder"])
def test_layers_that_have_diverged_are_still_told(name):
    make, shape = CASES[name]
    with np.errstate(all="ignore"):
        lesson = xg.explain(make()(xg.full(shape, np.nan).requires_grad_()).sum(), "zh")
    assert "nan" in str(lesson) and "<article" in lesson.html()


def test_a_second_derivative_through_a_layer_goes_op_by_op():
    rnn, x = nn.RNN(2, 2).double(), xg.randn(3, 2, dtype=float).requires_grad_()
    (slope,) = xg.grad(rnn(x)[0].sum(), [x], create_graph=True)
    lesson = xg.explain(slope.square().sum())
    assert_allclose(examples.run(lesson)[1]["x"], lesson["x"].grad)
