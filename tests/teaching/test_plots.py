import io
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import tinygrad_xg as xg
from tinygrad_xg import nn, optim
from tinygrad_xg.teaching import plots

X, Y = np.array([[-1.0, 0.0], [1.0, 1.0]]), np.array([0, 1])


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def boundary(ax):
    """Where the class changes along the bottom row of the picture."""
    (image,) = ax.images
    row = image.get_array()[0]
    return np.linspace(*image.get_extent()[:2], len(row))[np.argmax(row != row[0])]


def test_learning_curves_mark_the_lowest_validation_loss(ax):
    history = SimpleNamespace(loss=[3.0, 2.0, 1.0], val_loss=[0.9, 0.4, 0.6])
    assert plots.learning_curves(history, ax) is ax
    training, _, best = ax.lines
    assert training.get_xydata().tolist() == [[1, 3], [2, 2], [3, 1]]
    assert best.get_xydata().tolist() == [[2, 0.4]]
    assert legend(ax) == ["training", "validation", "lowest validation loss"]


@pytest.mark.parametrize("last", [[], [nn.Sigmoid()]], ids=["logit", "probability"])
def test_one_output_is_cut_where_the_classes_are_even(ax, last):
    model = nn.Sequential(nn.Linear(2, 1), *last)
    model[0].load_state_dict({"weight": [[0.1, 0.0]], "bias": [-0.03]})
    plots.decision_boundary(model, X, Y, ax)
    assert boundary(ax) == pytest.approx(0.3, abs=0.01)
    assert model.training and model[0].weight.grad is None


def test_the_largest_output_wins_and_labels_stay_as_typed(ax):
    plots.decision_boundary(lambda p: np.c_[-p[:, 0], p[:, 0] + 1], X, ["$a^$", "b"], ax)
    assert boundary(ax) == pytest.approx(-0.5, abs=0.01) and legend(ax) == ["$a^$", "b"]
    ax.figure.savefig(io.BytesIO())


def test_an_estimator_predicts_for_itself(ax):
    plots.decision_boundary(SimpleNamespace(predict=lambda p: (p[:, 0] > 0.7) * 1), X, Y, ax)
    assert boundary(ax) == pytest.approx(0.7, abs=0.01)


def test_gradient_sizes_are_those_of_the_weights(ax):
    model = nn.Sequential(*[m for _ in range(5) for m in (nn.Linear(4, 4), nn.Sigmoid())])
    with pytest.raises(ValueError, match="backward"):
        plots.gradient_sizes(model, ax)
    model(xg.randn(8, 4)).sum().backward()
    sizes = plots.gradient_sizes(model, ax).lines[0].get_ydata()
    assert_allclose(sizes, [np.sqrt((m.weight.grad.numpy() ** 2).mean()) for m in model[::2]], 1e-6)
    assert ax.get_yscale() == "log" and sizes[0] < sizes[-1] / 100


def test_an_optimizer_that_diverges_leaves_the_picture(ax):
    rates = {"slow": lambda p: optim.SGD(p, lr=0.25), "wild": lambda p: optim.SGD(p, lr=50)}
    plots.optimizer_path(lambda w: (w * w).sum(), [1, 2], rates, ax)
    assert_allclose(ax.lines[0].get_xydata()[:3], [[1, 2], [0.5, 1], [0.25, 0.5]])
    assert np.abs([*ax.get_xlim(), *ax.get_ylim()]).max() < 5


def test_wrong_shapes_are_named(ax):
    with pytest.raises(ValueError, match="two columns"):
        plots.decision_boundary(nn.Linear(3, 1), np.zeros((2, 3)), Y, ax)
    with pytest.raises(ValueError, match="two weights"):
        plots.optimizer_path(xg.sum, [1, 2, 3], optim.SGD, ax)


@pytest.mark.system
def test_chinese_labels_find_their_font(ax):
    history = SimpleNamespace(loss=[3.0, 0.01], val_loss=[0.9, 0.4])
    plots.learning_curves(history, ax, log=True, lang="zh")
    ax.figure.savefig(io.BytesIO())  # A missing glyph warns, and so fails.
    assert ax.get_xlabel() == "训练轮数"


def test_every_plot_is_listed():
    functions = [name for name, x in vars(plots).items() if callable(x) and name[0] != "_"]
    assert sorted(functions) == plots.__all__


def test_a_name_that_starts_with_an_underscore_is_in_every_legend():
    def new():
        return Figure().subplots()

    points, labels = xg.data.watermelon("4.0")
    names = np.array(["_other", "$ripe$"])[labels]
    model, som = nn.Linear(2, 1), xg.networks.SOM((2, 2), n_steps=5).fit(points)
    model(X).sum().backward()
    for ax in [
        plots.decision_boundary(model, points, names, new(), resolution=9),
        *plots.resampling(xg.sampling.RandomOverSampler(), points, names, [new(), new()]),
        plots.labelled_map(som, points, names, new()),
        plots.learning_curves([2, 1], plots.learning_curves([3], new(), label="_other"), label="b"),
        plots.gradient_sizes(model, new(), label="_other"),
        plots.optimizer_path(xg.sum, [1.0, 1.0], {"_other": optim.SGD}, new(), steps=1),
    ]:
        assert any(text.startswith("_other") for text in legend(ax))


def test_a_sigmoid_written_by_hand_is_cut_at_a_half(ax):
    class Neuron(nn.Module):
        def forward(self, x):
            return 1 / (1 + xg.exp(0.3 - xg.as_tensor(x)[:, 0]))

    assert boundary(plots.decision_boundary(Neuron(), X, Y, ax)) == pytest.approx(0.3, abs=0.02)
