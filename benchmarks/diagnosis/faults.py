"""Each fault changes a healthy run, by an amount drawn from its seed, or returns False."""

import itertools

import numpy as np

from tinygrad_xg import nn

from .runs import Apply, Run

FAULTS = {}
#: These are mistakes whatever the loss does. The others count only if they harm the run.
ALWAYS = {"no gradient", "not in the optimizer", "rows mix"}


def causing(cause):
    def enter(plant):
        FAULTS[plant.__name__] = cause, plant
        return plant

    return enter


def weights(run: Run):
    return [p for p in run.model.parameters() if p.ndim > 1]


def before(run: Run, activation):
    """The layers that feed this activation."""
    layers = [x for x in run.model if type(x) is not nn.Identity]
    return [layer for layer, above in itertools.pairwise(layers) if type(above) is activation]


def insert(run: Run, layer):
    """Put a layer just before the last one that has weights."""
    layers = list(run.model)
    last = max(i for i, x in enumerate(layers) if list(x.parameters()))
    run.model = nn.Sequential(*layers[:last], layer, *layers[last:])


@causing("unscaled inputs")
def wrong_units(run):
    if run.X.dtype.kind != "f":
        return False
    scale, how = run.between(100, 10_000), run.pick(["all", "one", "offset", "tiny"])
    if how == "one" and run.X.ndim == 2:
        scale = np.where(np.arange(run.X.shape[1]) == run.X.std(0).argmax(), scale, 1)
    run.X = run.X + scale if how == "offset" else run.X * (0.1 / scale if how == "tiny" else scale)


@causing("unscaled targets")
def large_targets(run):
    if run.task.loss is not nn.MSELoss:
        return False
    run.y = (run.y + run.pick([0, 5])) * run.between(1e3, 1e5)


@causing("identical units")
def constant_weights(run):
    value = run.pick([0, 0, 0.01, 0.1])
    for p in run.model.parameters():
        nn.init.constant_(p, value)


@causing("dead units")
def negative_biases(run):
    run.build(nn.ReLU)
    nn.init.constant_(run.pick(before(run, nn.ReLU)).bias, -run.between(3, 30))


@causing("saturated units")
def large_weights(run):
    activation = run.pick([nn.Tanh, nn.Sigmoid])
    run.build(activation)
    for layer in before(run, activation):
        layer.weight.data *= run.between(30, 300)
        layer.bias.data *= run.between(30, 300)


@causing("vanishing gradients")
def deep_sigmoids(run):
    run.build(nn.Sigmoid, run.pick(range(6, 14)))


@causing("vanishing gradients")
def deep_and_tiny(run):
    run.build(nn.Tanh, run.pick(range(5, 10)))
    for p in weights(run):
        nn.init.normal_(p, std=run.between(0.001, 0.02))


@causing("exploding gradients")
def deep_and_large(run):
    run.build(nn.ReLU, run.pick(range(6, 12)))
    std = run.between(1, 3)
    for p in weights(run):
        nn.init.normal_(p, std=std)


@causing("exploding gradients")
def large_recurrence(run):
    found = [x for x in run.model if type(x) is nn.RNN]
    if not found:
        return False
    found[0].nonlinearity = "relu"
    nn.init.normal_(found[0].weight_hh_l0, std=run.between(1, 3))


@causing("rate too high")
def high_rate(run):
    run.settings["lr"] *= run.between(100, 10_000)


@causing("rate too low")
def low_rate(run):
    run.settings["lr"] /= run.between(1000, 1e6)


@causing("penalty too strong")
def strong_decay(run):
    is_decoupled = run.optimizer.__name__ == "AdamW"
    run.settings["weight_decay"] = run.between(0.5, 5) * (100 if is_decoupled else 1)


@causing("no gradient")
def cut_graph(run):
    insert(run, Apply(run.pick([lambda x: x.detach(), lambda x: x.data, np.sign])))


@causing("not in the optimizer")
def forgotten_layer(run):
    run.left_out = list(run.pick([x for x in run.model if list(x.parameters())]).parameters())


@causing("rows mix")
def wrong_axis(run):
    found = [x for x in run.model if hasattr(x, "batch_first")]
    if found:
        found[0].batch_first = False
    else:
        mistakes = [lambda x: x.softmax(0), lambda x: x.swapaxes(0, 1).reshape(x.shape)]
        insert(run, Apply(run.pick(mistakes)))
