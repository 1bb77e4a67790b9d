"""A write changes the tensor or raises. It is never lost, and it reaches no other tensor."""

import operator

import numpy as np
import pytest

import tinygrad_xg as xg
from tests.core.modes import both, differentiate, leaf


def subtract(p):
    p -= 1


def subtract_from_data(p):
    p.data -= 1


def assign_data(p):
    p.data = p - 1


def assign_rows_of_data(p):
    p.data[0] = [0, 1]
    p.data[1] -= 1


def assign_entries(p):
    p[0, 0], p[0, 1] = 0, 1
    p[1] -= 1


def subtract_at_indices(p):
    p[[1, 0]] -= 1


def subtract_from_each_row(p):
    for row in p:
        row -= 1


def subtract_from_each_row_of_data(p):
    for row in p.data:
        row -= 1


def chain_methods(p):
    p.data.mul_(2).sub_(xg.ones(2), alpha=2).div_(2).clamp_(min=0)


def copy_into(p):
    p.copy_(p - 1)


@both
@pytest.mark.parametrize(
    "write",
    [
        subtract,
        subtract_from_data,
        assign_data,
        assign_rows_of_data,
        assign_entries,
        subtract_at_indices,
        subtract_from_each_row,
        subtract_from_each_row_of_data,
        chain_methods,
        copy_into,
    ],
)
def test_the_usual_ways_to_update_a_parameter(run, write):
    def update(p):
        with xg.no_grad():
            write(p)

    run(update)(p := leaf([[1, 2], [3, 4]], np.float32))
    assert p.tolist() == [[0, 1], [2, 3]]
    assert (p.dtype, p.requires_grad, p.node) == (np.float32, True, None)


@both
def test_gradient_descent_by_hand(run):
    params = [leaf(4), leaf([8, 16])]

    def step():
        sum((p * p).sum() for p in params).backward()
        with xg.no_grad():
            for p in params:
                p -= 0.25 * p.grad
                p.grad.zero_()

    step = run(step)
    step()
    step()
    assert [p.tolist() for p in params] == [1, [2, 4]]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"])
def test_every_augmented_assignment_changes_the_parameter(name):
    p = leaf([3, 7])
    with xg.no_grad():
        getattr(operator, f"i{name}")(p, 2)
    assert p.tolist() == getattr(operator, name)(np.array([3.0, 7.0]), 2).tolist()


@pytest.mark.parametrize("name", ["and", "or", "xor"])
def test_every_augmented_assignment_changes_a_mask(name):
    a, b = np.array([True, True, False]), np.array([True, False, True])
    mask = xg.tensor(a)
    getattr(operator, f"i{name}")(mask, b)
    assert mask.tolist() == getattr(operator, f"i{name}")(a, b).tolist()


COPIES = {
    "index": lambda p: p[0],
    "detach": lambda p: p.detach(),
    "transpose": lambda p: p.T,
    "reshape": lambda p: p.reshape(-1),
    "index of data": lambda p: p.data[0],
    "data of index": lambda p: p[0].data,
    "index of detach": lambda p: p.detach()[0],
}


@both
@pytest.mark.parametrize("take", COPIES.values(), ids=COPIES)
def test_a_write_through_a_view_reaches_the_original(run, take):
    def write(p):
        with xg.no_grad():
            take(p)[1] = 5

    p, expected = leaf([[1, 2], [3, 4]]), np.array([[1, 2], [3, 4]])
    run(write)(p)
    take(expected.view(Numpy))[1] = 5
    assert p.tolist() == expected.tolist()


class Numpy(np.ndarray):
    data = property(lambda self: self)

    def detach(self):
        return self


@pytest.mark.parametrize("take", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize("requires_grad", [True, False], ids=["trained", "frozen"])
def test_subtracting_from_part_of_a_parameter_changes_it_or_raises(take, requires_grad):
    p = xg.nn.Parameter([[1, 2], [3, 4]], requires_grad)
    try:
        with xg.no_grad():
            subtract(take(p))
    except RuntimeError as error:
        assert "Write" in str(error)
    else:
        assert p[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "take",
    [lambda t: t[0], lambda t: t[[0]], lambda t: t[0, 0], lambda t: t.detach()],
    ids=["slice", "gather", "entry", "detach"],
)
def test_a_new_leaf_cut_from_another_tensor_can_be_updated(take):
    source = leaf([[1, 2], [3, 4]]) * 1
    with xg.no_grad():
        x = take(source).requires_grad_()
        before = x.numpy()
        subtract(x)
    assert (x.tolist(), x.requires_grad) == ((before - 1).tolist(), True)


@both
def test_a_slice_that_is_updated_shows_its_new_values(run):
    def f(t):
        row = t[0]
        row.mul_(10)
        return row

    t = xg.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert run(f)(t).tolist() == t[0].tolist() == [10, 20]


def test_scaling_the_rows_of_a_gradient_changes_it_or_raises():
    p = leaf([[1, 2], [3, 4]])
    p.sum().backward()
    try:
        subtract_from_each_row(p.grad)
    except RuntimeError as error:
        assert "Write" in str(error)
    else:
        assert p.grad.tolist() == [[0, 0], [0, 0]]


def test_a_sum_that_starts_from_a_gathered_copy_leaves_the_parameter_alone():
    p = leaf([[1, 2], [3, 4]])
    with xg.no_grad():
        by_list, by_entry = p[[0]], p[0, 0]  # NumPy gives copies for both.
        by_list += 10
        by_entry += 10
    assert (by_list.tolist(), by_entry.item()) == ([[11, 12]], 11)
    assert p.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("write", [subtract, assign_entries, copy_into])
def test_a_leaf_cannot_change_while_the_graph_is_recorded(write):
    p = leaf([[1, 2], [3, 4]])
    with pytest.raises(RuntimeError, match="no_grad"):
        write(p)
    assert p.tolist() == [[1, 2], [3, 4]]


@both
def test_writes_are_differentiated(run):
    def f(x):
        out = xg.zeros(3)
        out[:2] = x
        out[1] *= x[0]
        out += x[1]
        out[out > 7] = 0
        return out

    out, dx = differentiate(run, f, [2, 3])
    assert (out.tolist(), dx.tolist()) == ([5, 0, 3], [1, 2])


@both
def test_a_write_does_not_change_what_an_earlier_op_saw(run):
    def f(x):
        h = x * 1
        square = h * h
        h *= 10
        return square + h

    y, dx = differentiate(run, f, 3)
    assert (y, dx) == (39, 16)


@both
def test_a_sum_may_start_from_a_slice(run):
    def f(x):
        total = x[0]
        total += x[1]
        return total * x[0]

    y, dx = differentiate(run, f, [2, 3])
    assert (y, dx.tolist()) == (10, [7, 2])


def test_copies_do_not_follow_the_original():
    array = np.ones(2)
    t = xg.tensor(array)
    copies = [t.clone(), t.detach(), t[:], t.numpy(), np.asarray(t), xg.tensor(t)]
    array[0], t[1] = 7, 8
    assert t.tolist() == [1, 8]
    assert [x.tolist() for x in copies] == [[1, 1]] * 6


def test_the_original_does_not_follow_its_copies():
    t = xg.ones(2)
    for copy in (t.clone(), t.numpy(), np.array(t), xg.tensor(t), t[:].clone()):
        copy[0] = 5
    assert t.tolist() == [1, 1]


def test_a_reshaped_temporary_can_be_written_to():
    t = xg.arange(4).reshape(2, 2)
    t[0, 0] = 9
    assert t.tolist() == [[9, 1], [2, 3]]


def test_a_write_keeps_the_shape_and_the_kind_of_number():
    t = xg.arange(2)
    for other in (0.5, np.ones((2, 2), int)):
        with pytest.raises(ValueError, match=r"a = a \+ b"):
            t += other
    with pytest.raises(ValueError, match=r"\(3,\)"):
        t.data = [1, 2, 3]
    with pytest.raises(ValueError, match=r"\(3,\)"):
        leaf([1, 2]).grad = np.ones(3)
    assert t.tolist() == [0, 1]


def test_writing_a_tracked_value_into_integers_does_not_lose_its_gradient_silently():
    out = xg.tensor([0, 0])
    with pytest.raises((TypeError, ValueError), match="float"):
        out[0] = leaf(1.5)


NUMPY_WRITES = {
    "out": lambda t: np.add(t, 1, out=t),
    "out by position": lambda t: np.clip(t, 0, 0.5, t),
    "copyto": lambda t: np.copyto(t, 0),
    "add.at": lambda t: np.add.at(t, [0], 1),
    "fill_diagonal": lambda t: np.fill_diagonal(t, 0),
    "putmask": lambda t: np.putmask(t, np.eye(2) > 0, 0),
}


@pytest.mark.parametrize("write", NUMPY_WRITES.values(), ids=NUMPY_WRITES)
def test_numpy_cannot_write_into_a_tensor(write):
    with pytest.raises(TypeError, match=r"t\[...\] = v"):
        write(xg.ones(2, 2))
