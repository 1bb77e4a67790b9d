"""What only PyTorch has: it works as there, or raises and gives the fix."""

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg.ops.methods import Methods


def test_cutting_by_size():
    t = xg.arange(10).reshape(2, 5)
    assert [p.shape[1] for p in t.split(2, dim=1)] == [2, 2, 1]
    assert [p.shape[1] for p in t.split([1, 4], dim=-1)] == [1, 4]
    assert [p.shape[1] for p in t.chunk(4, dim=1)] == [2, 2, 1]
    assert [p.tolist() for p in t[:, :2].unbind(dim=1)] == [[0, 5], [1, 6]]


def test_gather_does_not_broadcast_and_each_use_adds():
    t = xg.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    picked = t.gather(1, xg.tensor([[1, 1, 0]]))
    picked.sum().backward()
    assert picked.tolist() == [[2, 2, 1]] and t.grad.tolist() == [[1, 2], [0, 0]]


def test_scatter_gradients():
    t, src = xg.ones(3, requires_grad=True), xg.ones(3, requires_grad=True)
    weights = np.array([1.0, 10.0, 100.0])
    for scatter, expected in [
        (xg.scatter, [[1, 10, 0], [0, 100, 0]]),
        (xg.scatter_add, [[1, 10, 100], [100, 100, 0]]),
    ]:
        assert [
            g.tolist() for g in xg.grad(scatter(t, 0, [2, 2], src) @ weights, [t, src])
        ] == expected


def test_casts_keep_a_leaf_and_the_graph():
    t = xg.ones(2, requires_grad=True)
    assert t.double() is t and t.to("cpu") is t and t.contiguous() is t and xg.as_tensor(t) is t
    assert t.to(dtype=xg.float32, device="cpu").dtype == t.to(t.float()).dtype == np.float32
    t.float().sum().backward()
    assert t.grad.dtype == np.float64


def test_updates_in_place():
    p = xg.tensor([1.0, 5.0], requires_grad=True)
    p.data.add_(xg.ones(2), alpha=-0.5).clamp_(max=4).masked_fill_([True, False], 2)
    assert p.tolist() == [2, 4]


def test_lists_and_numbers_stand_for_arrays():
    assert xg.sum([1, 2]) == 3 and xg.softmax([0.0, 0.0]).tolist() == [0.5, 0.5]
    assert round(xg.tensor(2.5)) == 2 and 5 % xg.tensor(3) == 2


@pytest.mark.parametrize(
    ("call", "fix"),
    [
        (lambda t: t.transpose(0, 1), "swapaxes"),
        (lambda t: xg.transpose(t, 0, 1), "swapaxes"),
        (lambda t: xg.max(t, t), "xg.maximum"),
        (lambda t: t.sort(), "xg.sort"),
        (lambda t: t.repeat(2, 1), "tile"),
        (lambda t: t.repeat(2), "tile"),
        (lambda t: t[None].t(), "mT"),
        (lambda t: t.bmm(t), "Use @"),
        (lambda t: t.topk(3), "k must be"),
        (lambda t: t.split([1, 2]), "do not divide up"),
        (lambda t: t.to("cuda"), "cuda"),
    ],
)
def test_a_clash_or_a_mistake_gives_the_fix(call, fix):
    with pytest.raises((TypeError, ValueError), match=fix):
        call(xg.ones(2, 2))


@pytest.mark.parametrize("replacement", [True, False])
def test_multinomial_follows_its_weights(replacement):
    weights = np.tile([0, 1, 0, 3, 6, 0], (20000, 1))
    drawn = xg.multinomial(weights, 2, replacement).numpy()
    shares = np.bincount(drawn[:, 0], minlength=6) / 20000
    np.testing.assert_allclose(shares, weights[0] / 10, rtol=0.08)  # nearly four standard errors
    assert (drawn[:, 0] == drawn[:, 1]).any() == replacement


def test_compiled_draws_are_the_eager_ones():
    def draw(p):
        return (
            xg.bernoulli(p),
            xg.multinomial(p, 2),
            xg.multinomial(p, 9, True),
            xg.randint(9, (4,)),
        )

    p, results = xg.rand(5, 7), []
    for f in (draw, xg.compile(draw)):
        xg.manual_seed(3)
        results.append([t.tolist() for t in f(p)])
    assert results[0] == results[1]


def test_draws_refuse_what_is_no_distribution():
    with pytest.raises(ValueError, match="1 positive weights, but needs 2"):
        xg.multinomial([0, 1], 2)
    with pytest.raises(ValueError, match="cannot be nan"):
        xg.multinomial([np.nan, 1], 1)
    with pytest.raises(ValueError, match=r"1\.5"):
        xg.bernoulli([0.5, 1.5])
    assert xg.bernoulli(np.full(20000, 0.3)).mean().item() == pytest.approx(0.3, abs=0.013)


def test_every_public_name_has_an_example():
    named = {name: getattr(xg, name) for name in (*xg.functions.__all__, *xg.creation.__all__)}
    named |= {f"t.{name}": getattr(Methods, name) for name in dir(Methods) if name[0] != "_"}
    own = {name: x.__doc__ for name, x in named.items() if x.__doc__ is not xg.Op.__doc__}
    assert [name for name in named if ">>>" not in (own.get(name) or "")] == []


def test_a_spelling_that_only_pytorch_has_gets_its_meaning():
    t = xg.tensor([[1.0, 5.0, 5.0, 3.0], [4.0, 0.0, 2.0, 1.0]], requires_grad=True)
    assert t.max(1, keepdim=True)[1].tolist() == [[1], [0]]
    assert t.min(dim=1).values.tolist() == t.min(axis=1).tolist() == [1, 0]
    t.max(dim=1).values.sum().backward()
    assert t.grad.tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]
    assert t.var(-1, keepdim=True).tolist() == t.var(-1, ddof=1, keepdims=True).tolist()
    assert t.std(dim=1, unbiased=False).tolist() == t.std(axis=1).tolist()
    assert [x.tolist() for x in xg.median(t, dim=1)] == [[3, 1], [3, 3]]
    assert t.sort(dim=1, descending=True).indices[1].tolist() == [0, 2, 3, 1]
    assert [x.shape[1] for x in xg.split(t, 3, dim=1)] == [3, 1]
    assert t[None].transpose(-2, -1).shape == (1, 4, 2)
