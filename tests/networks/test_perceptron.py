import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron as Reference
from sklearn.utils.estimator_checks import check_estimator

import tinygrad_xg as xg
from tinygrad_xg.networks import MPNeuron, Perceptron, gate

X, XOR = xg.data.xor()
TRUTH = {"and": [0, 0, 0, 1], "or": [0, 1, 1, 1], "not": [1, 1, 0, 0], "xor": [0, 1, 1, 0]}
may_not_converge = pytest.mark.filterwarnings("ignore:the perceptron did not converge")


@pytest.mark.parametrize("name", TRUTH)
def test_the_books_gates(name):
    assert gate(name)(X).tolist() == TRUTH[name]
    assert xg.compile(gate(name))(xg.tensor(X)).tolist() == TRUTH[name]


def test_the_step_is_1_at_0_and_hides_no_nan():
    np.testing.assert_equal(MPNeuron([1], 2)([[1.9], [2], [np.nan]]).numpy(), [0, 1, np.nan])


def test_a_sigmoid_neuron_has_gradients():
    neuron = MPNeuron([2, -3], theta=3, f="sigmoid")
    y = neuron([-1, -2])
    y.backward()
    assert y.item() == pytest.approx(0.731058579)
    assert neuron.w.grad.tolist() == pytest.approx([-0.196611933, -0.393223866])


@may_not_converge
def test_the_estimator_checks():
    check_estimator(Perceptron(max_iter=3), on_skip=None)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize(
    ("name", "passes", "w", "theta"), [("and", 6, [1, 0.5], 1.5), ("or", 4, [0.5, 0.5], 0.5)]
)
def test_the_learning_runs(name, passes, w, theta, compile):
    model = Perceptron(0.5, shuffle=False, compile=compile).fit(X, TRUTH[name])
    assert (model.n_iter_, model.w_.ravel().tolist(), model.theta_.item()) == (passes, w, theta)
    assert model.converged_ and model.predict(X).tolist() == TRUTH[name]


def test_on_xor_it_says_that_it_did_not_converge():
    with pytest.warns(ConvergenceWarning, match="did not converge.*hidden layer"):
        model = Perceptron(0.5, max_iter=50, shuffle=False).fit(X, XOR)
    assert not model.converged_ and len(model.mistakes_) == 50 and min(model.mistakes_) > 0


@may_not_converge
def test_many_classes_learn_as_in_scikit_learn():
    X, y = make_blobs(200, 5, centers=4, cluster_std=5, random_state=0)
    # At zero weights our neurons fire, and scikit-learn's are always wrong. So start elsewhere.
    ours = Perceptron(compile=True).partial_fit(X[:20], y[:20], classes=range(4))
    start = {"coef_init": ours.w_.T.copy(), "intercept_init": -ours.theta_}
    theirs = Reference(max_iter=2, tol=None, shuffle=False).fit(X, y, **start)
    ours.partial_fit(X, y).partial_fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), 1e-9)


def test_partial_fit_refuses_an_unlisted_class():
    with pytest.raises(ValueError, match=r"\[2\] are not among"):
        Perceptron().partial_fit(X, [0, 1, 2, 0], classes=[0, 1])


def test_passes_taken_together_end_as_passes_taken_singly():
    X = np.arange(12.0)[:, None]
    y = X[:, 0] > 8
    whole, single = Perceptron(shuffle=False).fit(X, y), Perceptron()
    while not single.partial_fit(X, y, classes=[False, True]).converged_:
        pass
    assert whole.mistakes_ == single.mistakes_ and whole.n_iter_ > 8
    assert (whole.w_ == single.w_).all()
