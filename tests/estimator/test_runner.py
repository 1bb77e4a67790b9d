import weakref

import numpy as np
import pytest

import tinygrad_xg as xg
from tinygrad_xg.estimator import Runner
from tinygrad_xg.ops.discrete import require

both = pytest.mark.parametrize("compile", [False, True])
X = np.random.default_rng(0).normal(size=(101, 3))


@both
def test_map_gives_a_result_for_each_chosen_row_and_sees_new_state(compile):
    centre = xg.zeros(3, dtype=float)
    runner = Runner(lambda x: (x - centre, x.argmax(axis=1)), 2**15, compile=compile)
    np.testing.assert_array_equal(runner.map([X])[1], X.argmax(axis=1))
    centre.data = np.ones(3)
    np.testing.assert_array_equal(runner.map([X], np.array([7, 2, 7]))[0], X[[7, 2, 7]] - 1)
    assert runner.compiled is compile
    assert runner.map([X], np.zeros(0, int))[0].shape == (0, 3)


@both
def test_sum_leaves_out_the_padding(compile):
    runner = Runner(lambda x, real: (x * real[:, None]).sum(axis=0), 2**15, compile=compile)
    np.testing.assert_allclose(runner.sum([X]), X.sum(axis=0))
    np.testing.assert_allclose(runner.sum([X], np.array([5, 9])), X[5] + X[9])


@both
@pytest.mark.parametrize("rows", [[3, 1, 3], [[0, 1], [4, 2]]])
def test_steps_update_tensors_in_order(compile, rows):
    state = xg.tensor(0.0, dtype=float)

    def step(x):
        state.data = 2 * state + x.sum()

    assert Runner(step, compile=compile).steps([X], rows) is None
    assert state.item() == pytest.approx(np.polyval([X[i].sum() for i in rows], 2))


@both
def test_a_failed_check_raises_its_own_error(compile):
    def positive(x):
        return require(x > 0, x, message="{} is not positive")

    with pytest.raises(ValueError, match="-4 is not positive"):
        Runner(positive, compile=compile).map([np.array([1, -4])])


def test_a_runner_does_not_keep_the_data_alive():
    runner, data = Runner(lambda x: x + 1, compile=True), X.copy()
    watcher = weakref.ref(data)
    runner.map([data])
    del data
    assert watcher() is None


def test_it_compiles_only_when_there_is_enough_work():
    small, large = Runner(lambda x: x + 1), Runner(lambda x: x + 1, repeats=10**6)
    np.testing.assert_array_equal(small.map([X]), large.map([X]))
    assert large.compiled and not small.compiled


def test_code_that_cannot_compile_runs_eagerly():
    def branching(x):
        return x if x.sum() > -1e9 else -x

    np.testing.assert_array_equal(Runner(branching, repeats=10**6).map([X]), X)
    np.testing.assert_array_equal(Runner(branching, compile=True).map([X]), X)
