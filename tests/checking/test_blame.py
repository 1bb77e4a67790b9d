"""A failure names the op, its input, the line and the mistake."""

import sys

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg import nn
from tinygrad_xg.checking import hints

rng = np.random.default_rng(0)
X, W = rng.normal(size=(5, 3)), rng.normal(size=(3, 3))


def check(*args, **kwargs):
    return xg.gradcheck(*args, raise_exception=False, **kwargs)


def next_line():
    return __file__, sys._getframe(1).f_lineno + 1


def test_names_the_op_its_input_and_the_line():
    times = xg.Op("times", np.multiply, [lambda g, out, a, b: g * b, lambda g, out, a, b: g * b])

    class Gate(nn.Module):
        def forward(self, x):
            self.line = next_line()
            return times(x, x.sigmoid())

    model = nn.Sequential(nn.Linear(3, 4), Gate(), nn.Tanh(), nn.Linear(4, 2))
    report = check(model, [X])
    assert (report.op, report.position, report.location) == ("times", 1, model[1].line)
    assert [row.verdict for row in report.rows] == ["fail", "fail", "fail", "pass", "pass"]
    assert report.hint is None


def test_two_faults_come_in_backward_order_and_a_loop_is_named_once():
    a = xg.Op("a", np.sin, [lambda g, out, x: g])
    b = xg.Op("b", np.cos, [lambda g, out, x: g])

    def function(x):
        for _ in range(3):
            x = a(x)
        return b(x)

    assert [fault.op for fault in check(function, [X]).faults] == ["b", "a"]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gather_rule(g, out, x):
    total = np.zeros(x.shape)
    total[[2, 0, 2]] += g
    return total


def ignores_half(g, out, x):
    return g * np.cos(x) * (x > 0)


@pytest.mark.parametrize(
    "forward, rule, words",
    [
        (np.cos, lambda g, y, x: g * np.sin(x), hints.SIGN),
        (np.square, lambda g, y, x: g * x, "is 1/2 of the right one"),
        (lambda x: x**2 / 2, lambda g, y, x: g * 2 * x, "is 2 times too large"),
        (lambda x: x**2 / 2, lambda g, y, x: -g * 2 * x, "The sign is flipped too"),
        (lambda x: x**3, lambda g, y, x: g * 2 * x**2, "0.66667 times"),
        (lambda x: x.mean(0), lambda g, y, x: g + 0 * x, "5 is the batch size"),
        (lambda x: x @ W, lambda g, y, x: g @ W @ W, None),
        (np.sin, lambda g, y, x: np.cos(x), hints.UPSTREAM),
        (np.sin, lambda g, y, x: g * g * np.cos(x), "not linear"),
        (lambda x: x[[2, 0, 2]], gather_rule, hints.OVERWRITE),
        (lambda x: np.stack([x, x, x]), lambda g, y, x: g[0], hints.SUM),
        (lambda x: x[None] * np.ones((2, 1, 1)), lambda g, y, x: g[-1], hints.OVERWRITE),
        (np.sin, lambda g, y, x: g * np.cos(y), hints.AT_OUTPUT),
        (sigmoid, lambda g, y, x: g * sigmoid(y) * (1 - sigmoid(y)), hints.AT_OUTPUT),
        (sigmoid, lambda g, y, x: g * x * (1 - x), hints.AT_INPUT),
        (np.transpose, lambda g, y, x: g, hints.TRANSPOSE),
        (np.transpose, lambda g, y, x: g.reshape(x.shape), hints.TRANSPOSE),
        (np.sin, lambda g, y, x: 0 * g, "0 everywhere"),
        (np.sin, lambda g, y, x: g @ x, "The rule raised ValueError"),
        (np.sin, lambda g, y, x: [g], "list"),
        (np.sin, None, "The rule is None"),
        (np.sin, lambda g, y, x: g * np.sinh(x), None),
        (np.sin, ignores_half, None),
    ],
)
def test_hints_are_given_only_where_the_numbers_bear_them_out(forward, rule, words):
    op = xg.Op("mine", forward, [rule])
    report = check(lambda x: op((x @ W).tanh()).sin().sum() + x.sum(), [X])
    assert report.op == "mine"
    assert report.hint is None if words is None else words in report.hint


def test_an_operand_that_should_have_been_transposed():
    product = xg.Op("product", np.matmul, [lambda g, y, a, b: g @ b, lambda g, y, a, b: a.T @ g])
    assert "right if input 1 is transposed" in check(product, [X, W]).hint


def test_one_number_is_not_called_a_constant_factor():
    assert check(xg.Op("cube", lambda x: x**3, [lambda g, y, x: g * x]), [1.3]).hint is None


def test_a_rule_that_reads_a_stored_value_is_named():
    stored = {}

    def forward(x):
        stored["slope"] = np.cos(x)
        return np.sin(x)

    op = xg.Op("stores", forward, [lambda g, out, x: g * stored["slope"]])
    for function in op, lambda x: op(op(x)):
        report = check(function, [X])
        assert report.op == "stores" and "stored value" in report.hint


def test_a_nan_behind_a_where_is_traced_to_its_op():
    report = check(lambda x: np.where(x > 0, np.sqrt(x), 0), [[-1.0, 0.0, 4.0]])
    assert report.op == "sqrt" and "Guard the input" in report.hint


def under_no_grad(x):
    with xg.no_grad():
        return x.sin()


@pytest.mark.parametrize(
    "leave",
    [
        lambda x: x.detach(),
        lambda x: np.sin(x.numpy()),
        lambda x: x[0, 0].item(),
        lambda x: x.data,
        under_no_grad,
        xg.Op("no_rules", np.sin),
    ],
)
def test_a_cut_graph_is_called_that_and_found(leave):
    def function(x):
        shifted = (x - x.max().detach()).softmax()  # This detach does no harm.
        function.line = next_line()
        return (shifted * leave(x)).sum()

    report = check(function, [X])
    assert (report.verdict, report.op, report.location) == ("fail", None, function.line)
    assert "graph is cut" in report.hint and "input 1 of multiply" in report.hint
    assert "graph is cut" in check(leave, [X]).hint


def test_a_cut_is_found_at_a_kink_too():
    assert "graph is cut" in check(lambda x: x.relu() + 3 * x.detach(), [0.0]).hint


def test_a_detach_that_leaves_the_derivative_right_passes():
    def softmax(x):
        e = (x - x.max(axis=1, keepdims=True).detach()).exp()
        return e / e.sum(axis=1, keepdims=True)

    assert check(softmax, [X], order=2).verdict == "pass"


def test_a_hook_that_changes_the_gradient_is_named():
    x = xg.tensor(X, requires_grad=True)
    x.register_hook(lambda grad: grad / 2)
    assert "hook" in check(np.sin, [x]).hint


def test_second_order_passes_right_code_and_adds_rows():
    report = xg.gradcheck(lambda x, w: (x @ w).tanh()[[0, 0, 1]], [X, W], order=2)
    names = [row.name for row in report.rows]
    assert names == ["x", "w", "x, order 2", "w, order 2", "upstream, order 2"]
    assert xg.gradcheck(lambda x: 2 * x, [X], order=2).verdict == "pass"
    assert xg.gradcheck(lambda x: x.relu() ** 2, [0.0], order=2).verdict == "kink"


def plain(x):
    return x.numpy() if isinstance(x, xg.Tensor) else x


@pytest.mark.parametrize(
    "rule, words",
    [
        (lambda g, y, x: g * np.cos(plain(x)), "for input 0 is wrong"),
        (lambda g, y, x: plain(g) * np.cos(x), "for the upstream gradient is wrong"),
        (lambda g, y, x: g * np.cos(np.asarray(x)), "does not run on tensors"),
    ],
)
def test_second_order_names_a_rule_that_leaves_the_graph(rule, words):
    op = xg.Op("mine", np.sin, [rule])
    assert check(lambda x: op(x * x).exp(), [X]).verdict == "pass"
    report = check(lambda x: op(x * x).exp(), [X], order=2)
    assert report.op == "mine" and words in report.hint


def test_a_rule_that_is_wrong_only_late_in_a_loop_is_still_named():
    op = xg.Op("rare", np.sin, [lambda g, out, x: g * np.cos(x) * np.where(x > 2, -1, 1)])

    def function(x):
        for _ in range(20):
            x = op(x)
        return x

    report = check(function, [2.5])
    assert report.op == "rare" and hints.SIGN in report.hint


def test_the_capped_slope_of_cross_entropy_is_not_called_a_cut():
    report = check(lambda z: nn.BCELoss()(z.sigmoid(), [0.0, 1.0]), [[35.0, -35.0]])
    assert report.op == "binary_cross_entropy" and "BCEWithLogitsLoss" in report.hint
