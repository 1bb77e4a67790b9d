"""Ops that users define."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both, differentiate, leaf

cube = xg.Op("cube", forward=lambda x: x**3, rules=[lambda grad, out, x: grad * 3 * x**2])


@both
def test_one_rule_gives_every_order(run):
    def slope(x):
        return xg.grad(cube(x).sum(), [x], create_graph=True)[0]

    first, second = differentiate(run, slope, [1, 2])
    assert (first.tolist(), second.tolist()) == ([3, 12], [6, 12])


def test_on_plain_arrays_an_op_is_its_forward_function():
    assert type(cube(np.ones(2))) is np.ndarray


@both
def test_settings_reach_the_rules_and_broadcasting_is_undone(run):
    blend = xg.Op(
        "blend",
        lambda a, b, share: share * a + (1 - share) * b,
        [lambda grad, out, a, b, share: grad * share, lambda g, out, a, b, share: g * (1 - share)],
    )
    y, da, db = differentiate(run, lambda a, b: blend(a, b, share=0.25), [4, 8], 4)
    assert (y.tolist(), da.tolist(), db.tolist()) == ([4, 5], [0.25, 0.25], 1.5)


@both
def test_one_rule_can_serve_any_number_of_inputs(run):
    product = xg.Op("product", lambda *x: x[0] * x[1] * x[2], lambda i, g, out, *x: g * out / x[i])
    assert differentiate(run, lambda a, b: product(a, b, a), 2, 4) == [16, 16, 4]


@both
def test_a_rule_of_none_lets_no_gradient_through(run):
    scale = xg.Op("scale", lambda x, k: x * k, [lambda grad, out, x, k: grad * k, None])
    assert differentiate(run, lambda x: scale(x, x), 3)[1] == 3


@both
def test_a_forward_function_may_use_any_of_numpy(run):
    arcsinh = xg.Op("arcsinh", np.arcsinh, [lambda grad, out, x: grad / np.sqrt(1 + x * x)])
    y, dx = differentiate(run, lambda x: 2 * arcsinh(x), [0, 0.75])
    assert_close(y, [0, 2 * np.log(2)])
    assert_close(dx, [2, 1.6])


def test_a_rule_outside_the_listed_numpy_is_refused_at_second_order_only():
    sinc = xg.Op("sinc", np.sinc, [lambda g, out, x: g * (np.cos(np.pi * x) - np.sinc(x)) / x])
    x = leaf(1)
    assert_close(xg.grad(sinc(x), [x])[0], -1)
    with pytest.raises(TypeError, match="sinc"):
        xg.grad(sinc(x), [x], create_graph=True)


@pytest.mark.parametrize(
    ("rules", "error", "message"),
    [
        ([lambda grad, out, a, b: grad], TypeError, "no rule for input 1"),
        ([None, lambda grad, out, a, b: None], TypeError, "returned None"),
        ([None, lambda grad, out, a, b: grad[:2]], ValueError, r"shape \(2,\).*shape \(3,\)"),
        ([None, lambda grad, out, a, b: grad.sum()], ValueError, r"shape \(\).*shape \(3,\)"),
        ([None, lambda grad, out, a, b: (grad, grad)], TypeError, "tuple"),
    ],
)
def test_a_faulty_rule_is_named_with_the_line_that_used_it(rules, error, message):
    y = xg.Op("mine", np.add, rules)(leaf([1, 2, 3]), leaf([1, 2, 3]))
    with pytest.raises(error, match=message) as caught:
        y.sum().backward()
    assert f"mine at {__file__}:" in str(caught.value)


def test_forward_must_return_arrays():
    with pytest.raises(TypeError, match=r"'listed'.*list"):
        xg.Op("listed", lambda x: [x, x])(xg.ones(2))


@both
def test_an_op_may_have_several_outputs(run):
    def rule(grads, outs, x):
        return grads[0] * outs[1] - grads[1] * outs[0]

    sincos = xg.Op("sincos", lambda x: (np.sin(x), np.cos(x)), [rule])
    x = np.array([0.5, 2.0])
    for f, slope in [(lambda s, c: s * c, np.cos(2 * x)), (lambda s, c: c, -np.sin(x))]:
        assert_close(differentiate(run, lambda x, f=f: f(*sincos(x)), x)[1], slope)
    assert xg.gradcheck(lambda x: sincos(x)[0], [x], order=2)


def test_a_rule_that_writes_into_its_gradient_cannot_corrupt_another():
    def rule(grad, out, x):
        grad[x < 0] = 0
        return grad

    relu = xg.Op("my_relu", lambda x: np.maximum(x, 0), [rule])
    a, b = leaf([-1, 1]), leaf([0, 0])
    try:
        ((relu(a) + b) * 2).sum().backward()
    except ValueError as error:
        assert "read-only" in str(error) or "my_relu" in str(error)
    else:
        assert (a.grad.tolist(), b.grad.tolist()) == ([0, 2], [2, 2])


def test_a_forward_function_that_writes_into_its_input_cannot_corrupt_it():
    def forward(x):
        x[x < 0] = 0
        return x

    a = leaf([-1, 1])
    try:
        xg.Op("my_relu", forward, [lambda grad, out, x: grad * (x > 0)])(a)
    except ValueError as error:
        assert "read-only" in str(error) or "my_relu" in str(error)
    assert a.tolist() == [-1, 1]
