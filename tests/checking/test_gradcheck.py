"""Right code passes, wrong code fails, and the check leaves no trace."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn
from tinygrad_xg.core import current_generator
from tinygrad_xg.nn import functional as F

X = np.random.default_rng(0).normal(size=(5, 3))
LABELS = np.array([0, 1, 1, 0, 1])
flipped = xg.Op("flipped", np.sin, [lambda grad, out, x: -grad * np.cos(x)])


def check(*args, **kwargs):
    return xg.gradcheck(*args, raise_exception=False, **kwargs)


def mlp(*middle):
    return nn.Sequential(nn.Linear(3, 4), *middle, nn.Tanh(), nn.Linear(4, 2))


@pytest.mark.parametrize("value", [3, 100, 0, 1e-20, 1e18])
def test_a_square_in_float32_passes(value):
    x = xg.tensor(value, np.float32, requires_grad=True)
    report = xg.gradcheck(lambda x: x**2, [x])
    assert report.verdict == "pass"
    assert report.rows[0].analytic == pytest.approx(2 * value)


def test_a_float32_model_passes_with_every_entry_checked():
    report = xg.gradcheck(mlp(), [X], target=LABELS, loss=nn.CrossEntropyLoss())
    assert report.verdict == "pass"
    checked = {row.name: row.checked for row in report.rows}
    assert checked == {"input": 15, "0.weight": 12, "0.bias": 4, "2.weight": 8, "2.bias": 2}


@pytest.mark.parametrize(
    "function, x",
    [
        (np.log, [1e-8, 1e-30, 1e12]),
        (np.sqrt, [1e-12, 4.0]),
        (lambda x: 1 / x, [1e-7, -1e-9]),
        (lambda x: x**3, [0.0]),
        (lambda x: x**4, [0.0]),
        (np.sin, [1e6, -3e9]),
        (np.exp, [-700.0, 0.0, 700.0]),
        (lambda x: (1e7 * x).tanh(), [1e-7, 0.0]),
        (lambda x: (x + 1e8) - 1e8, [0.3, 1e-3]),
        (lambda x: x.sigmoid(), [30.0, -30.0, 800.0]),
        (lambda x: x.softmax(), [0.0, 50.0]),
        (lambda x: F.cross_entropy(x[None], [1]), [0.0, 35.0]),
        (lambda x: F.cross_entropy(x[None], [1]), [0.0, 60.0]),
        (lambda x: x.log_softmax(), [0.0, -np.inf, 1.0]),
        (lambda x: (x.astype(np.float32) ** 2).sum(), [0.3, 2.0]),
        (lambda x: x[x > 0].sum() if x[0] > 0 else x.prod(), [1.0, -1.0, 2.0]),
    ],
)
def test_hard_but_smooth_functions_pass(function, x):
    assert check(function, [x]).verdict == "pass"


@pytest.mark.parametrize(
    "function, x",
    [
        (F.relu, [0.0]),
        (F.relu, [1e-8]),
        (F.relu, [-1e-8, 1.0]),
        (np.max, [1.0, 1.0]),
        (np.abs, [0.0]),
        (np.floor, [2.0]),
        (np.sqrt, [0.0, 0.0, 0.0, 0.0, 1.0]),
        (np.linalg.norm, [0.0, 0.0]),
        (lambda x: x.relu() - (-x).relu(), [0.0]),
        (lambda p: F.binary_cross_entropy(p, [1.0]), [1.0]),
    ],
)
def test_a_kink_neither_raises_nor_hides_a_fault(function, x):
    assert xg.gradcheck(function, [x]).verdict == "kink"
    report = check(lambda x: function(x).sum() + flipped(x).sum(), [x])
    assert (report.verdict, report.op) == ("fail", "flipped")


@pytest.mark.parametrize("rule", [lambda g, y, x: 2 * g * (x > 0), lambda g, y, x: g * 1.0])
def test_a_rule_that_is_wrong_on_one_side_of_its_kink_fails_at_the_kink(rule):
    report = check(xg.Op("ramp", lambda x: np.maximum(x, 0), [rule]), [0.0])
    assert report.op == "ramp" and "close by" in str(report)


@pytest.mark.parametrize(
    "op",
    [
        xg.Op("squares", np.sin, [lambda grad, out, x: grad**2 * np.cos(x)]),
        xg.Op("ignores", np.sin, [lambda grad, out, x: np.cos(x)]),
        xg.Op("ignores_too", np.sum, [lambda grad, out, x: np.ones(x.shape)]),
        xg.Op("softmax", lambda x: np.exp(x) / np.exp(x).sum(), [lambda grad, out, x: 0 * x]),
        xg.Op("tiny", lambda x: 1e-8 * x, [lambda grad, out, x: -1e-8 * grad]),
        xg.Op("tinier", lambda x: 1e-200 * x, [lambda grad, out, x: -1e-200 * grad]),
        xg.Op("huge", lambda x: 1e200 * x, [lambda grad, out, x: 1.0001e200 * grad]),
        xg.Op("not_a_number", np.sin, [lambda grad, out, x: grad * np.nan]),
    ],
    ids=repr,
)
def test_what_an_upstream_of_ones_or_a_fixed_tolerance_would_pass_fails(op):
    with pytest.raises(xg.GradcheckError) as caught:
        xg.gradcheck(op, [X[0]])
    assert caught.value.report.op == op.name


def test_a_large_term_does_not_hide_a_small_wrong_one():
    assert check(lambda a, b: 1e9 * a + 1e-9 * flipped(b), [1.0, 1.0]).op == "flipped"
    report = check(lambda a: {"large": 1e9 * a, "small": 1e-9 * flipped(a)}, [1.0])
    assert report.op == "flipped"


class Noisy(nn.Module):
    """Dropout and batch normalisation, with the state that they keep."""

    def __init__(self):
        self.mean, self.own = nn.Buffer(np.zeros(4, np.float32)), xg.Generator(1)
        self.rng = np.random.default_rng(0)

    def forward(self, x):
        self.mean = 0.9 * self.mean + 0.1 * x.detach().mean(axis=0)
        x = (x - x.mean(axis=0)) / (x.var(axis=0) + 1e-5).sqrt()
        noise = xg.rand(4, generator=self.own) + np.random.rand(4) + self.rng.random(4)
        return x * (xg.rand(*x.shape) > 0.3) * noise


def state(model, x):
    tensors = [*model.state_dict().values(), *current_generator().state_dict().values(), x]
    tensors += [p.grad for p in model.parameters() if p.grad is not None]
    return [(t.dtype, t.tolist()) for t in tensors], x.grad, np.random.get_state()[1:3][1]


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("layers", [lambda: [Noisy()], lambda: [nn.BatchNorm1d(4), nn.Dropout()]])
@pytest.mark.parametrize("closed_over", [False, True])
def test_dropout_and_batch_normalisation_pass_and_nothing_changes(layers, closed_over, order):
    model, x = mlp(*layers()), xg.tensor(X, np.float32, requires_grad=True)
    model(X).sum().backward()
    if closed_over and isinstance(model[1], Noisy):
        model[1].rng = np.random  # Only the function's own generators are found.
    before = state(model, x)
    function = (lambda x: model(x)) if closed_over else model
    assert xg.gradcheck(function, [x], order=order).verdict == "pass"
    assert state(model, x) == before


def test_state_comes_back_when_the_function_raises():
    model = mlp(Noisy())
    before = state(model, xg.ones(1))
    with pytest.raises(ValueError, match="label 7"):
        xg.gradcheck(model, [X], target=LABELS * 7, loss=F.cross_entropy)
    assert state(model, xg.ones(1)) == before


def test_randomness_that_cannot_be_replayed_is_named():
    with pytest.raises(ValueError, match="two results"):
        xg.gradcheck(lambda x: x * np.random.default_rng().random(), [1.0])


def test_tensors_may_be_reached_through_a_closure():
    model = mlp()
    report = xg.gradcheck(lambda *_: F.cross_entropy(model(X), LABELS), model.parameters())
    assert [row.checked for row in report.rows] == [12, 4, 8, 2]
    assert all(row.numeric != 0 for row in report.rows)


def test_a_graph_from_before_is_left_alone():
    w = xg.tensor([1.0, 2.0], requires_grad=True)
    h = w * w
    assert xg.gradcheck(lambda x, y: x * y * h, [h, h]).verdict == "pass"
    h.sum().backward()
    assert w.grad.tolist() == [2, 4]


def test_integers_constants_containers_and_several_outputs():
    def function(table, rows, scale, parts, flag):
        return table[rows] * scale, [parts["a"].sum(), parts["net"](table)], rows, flag

    inputs = [
        X,
        np.array([2, 0, 2]),
        xg.tensor(2.0),
        {"a": [1.0, 2.0], "net": nn.Linear(3, 1)},
        "?",
    ]
    names = [row.name for row in xg.gradcheck(function, inputs).rows]
    assert names == ["table", "parts['a']", "parts['net'].weight", "parts['net'].bias"]
    assert xg.gradcheck(lambda a, b: a / b, {"b": 2.0, "a": X}).rows[0].name == "b"


def test_an_input_that_is_returned_unused_or_empty():
    assert xg.gradcheck(lambda x, y, z: x, [X, 1.0, np.zeros(0)]).verdict == "pass"


def test_works_under_no_grad_and_around_an_inner_gradient():
    def slope(x):
        return xg.grad(x.sin().sum(), [x], create_graph=True)[0] * x

    with xg.no_grad():
        assert xg.gradcheck(slope, [X]).verdict == "pass"


def test_a_compiled_function_is_checked_op_by_op():
    model = mlp()
    forward = xg.compile(lambda x: flipped(model(x)))
    before = forward(X).tolist()
    assert check(forward, [X]).op == "flipped"
    assert forward(X).tolist() == before


@pytest.mark.parametrize(
    "function, inputs",
    [
        (np.exp, []),
        (np.exp, [np.arange(3)]),
        (np.exp, [xg.ones(2)]),
        (np.exp, [np.zeros(0)]),
        (np.argmax, [X]),
        (lambda x: None, [X]),
        (nn.Linear(3, 1).requires_grad_(False), [xg.tensor(X)]),
    ],
)
def test_nothing_to_check_is_an_error(function, inputs):
    with pytest.raises(ValueError, match="nothing to check"):
        check(function, inputs)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"order": 3}, "order is 1 or 2"),
        ({"rtol": 0}, "rtol"),
        ({"target": LABELS}, "needs a loss"),
        ({"gradient": np.exp, "order": 2}, "first order"),
        ({"gradient": X}, "must be a function"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        check(np.exp, [X], **options)


def test_a_function_that_gives_nan_is_an_error():
    with pytest.raises(ValueError, match="detect_anomaly"):
        check(np.log, [[-1.0, 1.0]])


def test_a_large_model_is_sampled_and_the_report_says_so():
    model = nn.Sequential(nn.Linear(3, 1000), nn.ReLU(), nn.Linear(1000, 1000), nn.Tanh())
    report = xg.gradcheck(model, [X])
    assert [(row.checked, row.directions) for row in report.rows] == [(15, 0)] + [(16, 2)] * 4
    assert "16 of 1,000,000" in str(report) and "random directions" in " ".join(report.notes)


def test_one_wrong_entry_among_many_is_found():
    x = np.random.default_rng(0).normal(size=(200, 100))
    mask = np.ones(x.shape)
    mask[123, 45] = 0
    report = check(xg.Op("leaky", np.sin, [lambda g, out, x: g * np.cos(x) * mask]), [x])
    assert (report.op, report.rows[0].worst) == ("leaky", (123, 45))


def test_the_same_seed_gives_the_same_report():
    assert str(check(flipped, [X])) == str(check(flipped, [X])) != str(check(flipped, [X], seed=1))


@pytest.mark.parametrize("seed", range(6))
def test_a_rule_that_is_right_for_one_sign_of_upstream_gradient_fails(seed):
    op = xg.Op("one_sided", np.sin, [lambda grad, out, x: np.abs(grad) * np.cos(x)])
    assert check(op, [1.0], seed=seed).op == "one_sided"


def test_a_function_may_close_over_a_variable_that_is_set_later():
    def square(x):
        return x * x if x.ndim else later

    assert xg.gradcheck(square, [np.ones(2)]).verdict == "pass"
    later = None
