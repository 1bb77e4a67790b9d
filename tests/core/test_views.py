"""Writes through views, `.data`, `.grad` and `detach()`, in any order, lose nothing."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import assert_close, both, leaf
from tinygrad_xg import nn

VIEWS = [
    lambda x: x[1:],
    lambda x: x[::-1],
    lambda x: x[..., ::2],
    lambda x: x[None],
    lambda x: x[0] if x.ndim > 1 else x[:],
    lambda x: x.T,
    lambda x: x.reshape(-1),
    lambda x: x.reshape(x.shape[::-1]),
]
COPIES = [lambda x: x[[0]], lambda x: x.clone(), lambda x: x[np.ones(x.shape, bool)]]
WRITES = [
    lambda x, v: x.add_(v),
    lambda x, v: x.mul_(v),
    lambda x, v: x.__isub__(v),
    lambda x, v: x.copy_(v),
    lambda x, v: x.__setitem__(0, v),
    lambda x, v: x.__setitem__([-1], v),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


class Memory:
    """The model: a handle is some places in a flat array, as with PyTorch's storage."""

    def __init__(self, values, places=None):
        self.values = values
        self.places = np.arange(values.size).reshape(values.shape) if places is None else places

    def read(self):
        return xg.tensor(self.values.ravel()[self.places])

    def write(self, change, number):
        new = self.read()
        change(new, number)
        self.values.ravel()[self.places] = new.numpy()


@both
@pytest.mark.parametrize("seed", range(40))
def test_each_write_arrives_or_raises(run, seed):
    rng, p = np.random.default_rng(seed), leaf(np.arange(12).reshape(3, 4))
    (p * p).sum().backward()
    originals = [(p, Memory(p.numpy())), (p.grad, Memory(p.grad.numpy()))]
    handles = [(*pair, False) for pair in originals]

    def act():
        tensor, memory, detached = pick(rng, handles)
        kind = pick(rng, ["view", "view", "data", "detach", "copy", "write", "write", "write"])
        if not tensor.size:
            return
        if kind == "view":
            take = pick(rng, VIEWS)
            handles.append((take(tensor), Memory(memory.values, take(memory.places)), detached))
        elif kind in ("data", "detach"):
            alias = tensor.data if kind == "data" else tensor.detach()
            handles.append((alias, memory, detached or kind == "detach"))
        elif kind == "copy":
            copy = pick(rng, COPIES)(tensor)
            originals.append((copy, Memory(copy.numpy())))
            handles.append((*originals[-1], False))
        else:
            change, number = pick(rng, WRITES), float(rng.integers(2, 5))
            try:
                change(tensor, number)
            except RuntimeError as error:
                assert detached and "has changed since" in str(error)
            else:
                memory.write(change, number)
                assert tensor.tolist() == memory.read().tolist()

    with xg.no_grad():
        run(lambda: [act() for _ in range(25)])()
    for tensor, memory in originals:
        assert tensor.tolist() == memory.values.tolist()


@both
@pytest.mark.parametrize("seed", range(25))
def test_the_gradient_of_writes_agrees_with_finite_differences(run, seed):
    def function(x):
        rng, h = np.random.default_rng(seed), x.tanh()
        handles, read = [h], 0
        for _ in range(10):
            tensor = pick(rng, handles)
            if tensor.size and rng.random() < 0.5:
                handles.append(pick(rng, VIEWS + COPIES)(tensor))
            elif tensor.size:
                read = read + tensor.square().sum()
                pick(rng, WRITES)(tensor, x[rng.integers(3), rng.integers(4)])
        return read + sum(tensor.sin().sum() for tensor in handles)

    point, step = np.random.default_rng(seed).normal(size=(3, 4)), 1e-6
    x, directions = leaf(point), step * np.eye(12).reshape(12, 3, 4)
    run(lambda: function(x).backward())()
    with xg.eager():
        slopes = [
            function(xg.tensor(point + d)) - function(xg.tensor(point - d)) for d in directions
        ]
    assert_close(x.grad, np.reshape(slopes, (3, 4)) / (2 * step), 1e-6)


@both
def test_old_data_keeps_its_values(run):
    def swap_and_restore(a, b):
        old = a.data
        a.data = [9.0]
        a.data = old
        a.data, b.data = b.data, a.data

    a, b = leaf([1]), leaf([2])
    run(swap_and_restore)(a, b)
    assert (a.item(), b.item()) == (2, 1)


def test_a_write_to_an_old_view_applies_to_the_present_values():
    t = xg.ones(2, 2)
    v = t[0]
    t += 10
    v.clamp_(0, 100)
    assert t.tolist() == [[11, 11], [11, 11]]


def test_what_an_array_picks_is_a_copy():
    def double(z):
        z *= 2

    t = xg.tensor([1.0, 2.0])
    v = t[[1, 0]]
    double(v)
    t[t > 0].add_(1)
    assert (v.tolist(), t.tolist()) == ([4, 2], [1, 2])


@both
def test_a_write_to_a_view_in_the_graph_is_differentiated(run):
    def function(p):
        h = 2 * p
        v = h.view(-1)
        v += 1
        (h * h).sum().backward()
        return h

    p = leaf([[1, 2]])
    assert run(function)(p).tolist() == [[3, 5]] and p.grad.tolist() == [[12, 20]]


def test_zeroing_a_kept_gradient_works_or_raises():
    p = leaf([1])
    (3 * p).sum().backward()
    g = p.grad
    g.zero_()
    (3 * p).sum().backward()
    with pytest.raises(RuntimeError, match=r"p\.grad itself"):
        g.zero_()
    assert p.grad.item() == 3


def test_pytorch_s_idioms():
    layer, t = nn.Linear(2, 2), xg.zeros(2, 2)
    layer.state_dict()["weight"].copy_(xg.ones(2, 2))
    layer.weight.data.view(-1)[3] += 0.5
    t[1][0] = 7
    assert layer.weight.tolist() == [[1, 1], [1, 1.5]] and t.tolist() == [[0, 0], [7, 0]]


def test_numpy_s_protocols():
    class Aloof:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "deferred to"

    t = xg.ones(2)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(t)[0] = 0
    assert np.shares_memory(np.asarray(t, copy=False), np.asarray(t, copy=False))
    assert t + Aloof() == "deferred to" and np.from_dlpack(t).tolist() == [1, 1]


def test_writing_a_row_takes_no_copy_of_the_table():
    table, row = xg.zeros(100_000, 32), xg.ones(32)
    tracemalloc.start()
    for i in range(300):
        table[i] = row
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 and table.sum().item() == 300 * 32
