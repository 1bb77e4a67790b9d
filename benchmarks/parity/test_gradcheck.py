"""`gradcheck` on PyTorch's own `autograd.Function`."""

import numpy as np
import pytest
import torch

import tinygrad_xg as xg

X = np.random.default_rng(0).normal(size=(3, 2))


def cube(factor):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, scale=1.0):
            ctx.save_for_backward(x)
            ctx.scale = scale
            return scale * x**3

        @staticmethod
        def backward(ctx, grad):
            return grad * factor * ctx.scale * ctx.saved_tensors[0] ** 2, None

    return Cube


@pytest.mark.parametrize("x", [X, torch.tensor(X, dtype=torch.float32, requires_grad=True)])
@pytest.mark.parametrize(
    "use", [lambda f: f, lambda f: f.apply, lambda f: lambda x, scale: f.apply(x, scale).sum()]
)
def test_its_backward_is_what_is_checked(use, x):
    report = xg.gradcheck(use(cube(3)), [x, 2.0])
    assert report.verdict == "pass" and "PyTorch" in report.whose and len(report.rows) == 1
    for factor, words in (0, "0 everywhere"), (6, "2 times too large"):
        assert words in xg.gradcheck(use(cube(factor)), [x, 2.0], raise_exception=False).hint
    assert getattr(x, "grad", None) is None


def test_the_report_points_at_backward():
    function = cube(0)
    report = xg.gradcheck(function.apply, [X], raise_exception=False)
    assert report.location == (__file__, function.backward.__code__.co_firstlineno)


def test_constants_several_outputs_and_dropout():
    def function(x, w, labels):
        scores = torch.nn.functional.dropout(cube(3).apply(x, 1.0)) @ w
        return scores, torch.nn.functional.cross_entropy(scores, labels)

    state = torch.get_rng_state()
    inputs = [torch.tensor(X, requires_grad=True), torch.eye(2), torch.tensor([0, 1, 1])]
    assert [row.name for row in xg.gradcheck(function, inputs).rows] == ["x"]
    assert torch.equal(state, torch.get_rng_state())


def test_tensors_without_gradients_are_an_error():
    with pytest.raises(ValueError, match="requires_grad"):
        xg.gradcheck(cube(3).apply, [torch.ones(2)])
