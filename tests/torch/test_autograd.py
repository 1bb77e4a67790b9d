import pytest

import tinygrad_xg as xg
from tinygrad_xg import torch


class Scaled(torch.autograd.Function):
    """k · a · exp(b)"""

    backwards = 0

    @staticmethod
    def forward(ctx, a, k, b):
        out = k * a * b.exp()
        ctx.save_for_backward(b, out)
        ctx.k = k
        return out

    @staticmethod
    def backward(ctx, grad):
        Scaled.backwards += 1
        b, out = ctx.saved_tensors
        return grad * ctx.k * b.exp(), None, grad * out


def leaves(*shape):
    return [torch.randn(*shape, requires_grad=True) for _ in range(2)]


def test_backward_is_called_once_for_all_inputs():
    (a, b), before = leaves(3), Scaled.backwards
    Scaled.apply(a, 2, b).sum().backward()
    assert Scaled.backwards == before + 1
    assert torch.allclose(a.grad, 2 * b.exp()) and torch.allclose(b.grad, 2 * a * b.exp())


def test_each_pass_gets_the_gradient_for_its_own_upstream():
    a, b = leaves(3)
    y = Scaled.apply(a, 1, b)
    torch.autograd.grad(y, a, torch.ones(3), retain_graph=True)
    assert torch.allclose(torch.autograd.grad(y, b, torch.full((3,), 5.0))[0], 5 * y)


def test_second_derivatives_pass_through_saved_inputs_and_outputs():
    a, b = leaves(3)
    assert torch.autograd.gradgradcheck(Scaled.apply, (a, 2, b))


class Wrong(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x**3

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0] ** 2


@pytest.mark.parametrize("function", [Wrong, Wrong.apply, lambda x: Wrong.apply(x).tanh()])
def test_the_checker_names_a_wrong_function(function):
    assert xg.gradcheck(function, leaves(3)[:1], raise_exception=False).op == "Wrong"


def test_forward_runs_once_so_backward_sees_its_random_mask():
    class Drop(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mask = torch.rand_like(x) < 0.5
            return x * ctx.mask, x.max(0)[1], -x

        @staticmethod
        def backward(ctx, kept, place, negated):
            return kept * ctx.mask - negated

    x = torch.ones(50, requires_grad=True)
    kept, place, negated = Drop.apply(x)
    (kept + 3 * negated).sum().backward()
    assert torch.equal(x.grad, kept - 3) and not place.requires_grad


def test_a_function_in_a_compiled_loop_trains_as_it_does_eagerly():
    def train():
        torch.manual_seed(0)
        a, b = leaves(4000)
        sgd = torch.optim.SGD([a, b], lr=0.01)
        for step in range(300):
            sgd.zero_grad()
            (Scaled.apply(a, 1 + step / 400, b) - 1).square().mean().backward()
            sgd.step()
        return torch.cat([a, b])

    with xg.profile() as profile:
        taped = train()
    assert any(row.how == "compiled" for row in profile.rows)
    assert torch.allclose(taped, xg.eager(train)(), atol=1e-4)


def test_too_few_gradients():
    class Short(Scaled):
        backward = staticmethod(lambda ctx, grad: grad)

    a, b = leaves(1)
    with pytest.raises(RuntimeError, match="returned 1 gradients for 3 arguments"):
        Short.apply(a, 1, b).backward()


def test_the_switches():
    w = torch.ones(1, requires_grad=True)
    assert not torch.inference_mode()(lambda: 2 * w)().requires_grad
    assert not torch.inference_mode(lambda: 2 * w)().requires_grad
    assert not torch.set_grad_enabled(False)(lambda: 2 * w)().requires_grad
    with torch.set_grad_enabled(False):
        assert not torch.is_grad_enabled()
    assert (2 * w).requires_grad
    with pytest.raises(xg.AnomalyError), torch.autograd.set_detect_anomaly(True):
        (-w).sqrt()
    assert torch.autograd.set_detect_anomaly.watching is None


def test_variables_and_passes_from_several_tensors():
    x = torch.autograd.Variable(torch.tensor([1.0, 2.0]), requires_grad=True)
    torch.autograd.backward([x.sum(), x * x], [None, torch.tensor([1.0, 10.0])])
    assert x.grad.tolist() == [3, 41] and isinstance(x, torch.autograd.Variable)
    unused = torch.ones(1, requires_grad=True)
    assert torch.autograd.grad(x.sum(), unused, materialize_grads=True)[0].tolist() == [0]
