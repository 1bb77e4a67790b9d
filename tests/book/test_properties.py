"""Autograd equals the hand formulas to 1e-12, absolute or relative, on random networks."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings

import tinygrad_xg as xg
from tests.book.autograd import Network, assert_all_close, error, fit, problems
from tests.core.modes import assert_close, both, differentiate, eager, hasty
from tinygrad_xg import book, nn
from tinygrad_xg.nn import functional as F
from tinygrad_xg.ops import activations

EPOCHS = 5


def holds(claim, compile, **options):
    """Try a claim on random problems: fewer when compiled, since each is compiled afresh."""

    @settings(max_examples=8 if compile else 30, **options)
    @given(problems())
    def attempt(problem):
        claim(problem, compile)

    attempt()


def g_e_and_the_four_updates(problem, compile):
    weights, X, Y, eta, *_ = problem
    model = Network(weights)

    def by_autograd(x, y):
        alpha, b, beta, yhat = model.units(x)
        E = error(yhat, y)
        d_beta, d_alpha, *gradients = xg.grad(E, [beta, alpha, *model.parameters()])
        values = [t.detach() for t in (alpha, b, beta, yhat, E)]
        return [*values, -d_beta, -d_alpha, *[-eta * gradient for gradient in gradients]]

    found = (xg.compile if compile else eager)(by_autograd)(xg.tensor(X[0]), xg.tensor(Y[0]))
    *values, delta = book.bp_step(weights, X[0], Y[0], eta)
    assert_all_close(found, [*values, *delta])


def standard_bp(problem, compile):
    weights, X, Y, eta, *_ = problem
    found, _ = fit(problem, compile, eta, eta, epochs=EPOCHS, batch_size=1)
    assert_all_close(found, book.standard_bp(weights, X, Y, eta, epochs=EPOCHS))


def standard_bp_with_two_rates_at_every_step(problem, compile):
    weights, X, Y, eta, eta2, _ = problem
    found, losses = fit(problem, compile, eta, eta2, epochs=EPOCHS, batch_size=1)
    assert_all_close(found, book.standard_bp(weights, X, Y, eta, eta2, EPOCHS))
    errors = []
    for x, y in list(zip(X, Y, strict=True)) * EPOCHS:
        step = book.bp_step(weights, x, y, eta, eta2)
        errors.append(step.E)
        weights = weights.updated(step.delta)
    assert_close(losses, np.reshape(errors, (EPOCHS, -1)).mean(axis=1))


def accumulated_bp(problem, compile):
    weights, X, Y, eta, eta2, _ = problem
    found, losses = fit(problem, compile, eta, eta2, epochs=EPOCHS, batch_size=None)
    for loss in losses:
        assert_close(loss, book.accumulated_error(weights, X, Y))
        weights = weights.updated(book.accumulated_updates(weights, X, Y, eta, eta2))
    assert len(losses) == EPOCHS
    assert_all_close(found, weights)


def regularised_bp(problem, compile):
    weights, X, Y, eta, eta2, lam = problem
    penalty, model = nn.L2Penalty(1 - lam), Network(weights)

    def loss(yhat, y):
        return lam * error(yhat, y)

    assert_close(loss(model(X), Y) + penalty(model), book.regularised_error(weights, X, Y, lam))
    options = {"epochs": EPOCHS, "batch_size": None, "loss": loss, "penalty": penalty}
    found, _ = fit(problem, compile, eta, eta2, **options)
    assert_all_close(found, book.accumulated_bp(weights, X, Y, eta, eta2, EPOCHS, lam))


claims = pytest.mark.parametrize(
    "claim",
    [
        g_e_and_the_four_updates,
        standard_bp,
        standard_bp_with_two_rates_at_every_step,
        accumulated_bp,
        regularised_bp,
    ],
)
modes = pytest.mark.parametrize("compile", [False, True], ids=["eager", "compiled"])


@modes
@claims
def test_autograd_equals_the_book(claim, compile):
    holds(claim, compile)


def assert_refuted(claim, compile):
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        holds(claim, compile, phases=[Phase.generate], report_multiple_bugs=False)


@modes
@claims
def test_a_sign_error_planted_in_the_engine_is_caught(claim, compile, monkeypatch):
    monkeypatch.setattr(activations.sigmoid, "rules", [lambda grad, y, x: grad * y * (y - 1)])
    assert_refuted(claim, compile)


@claims
@pytest.mark.parametrize("name", ["output_gradient", "hidden_gradient"])
def test_a_sign_error_planted_in_the_formulas_is_caught(claim, name, monkeypatch):
    right = getattr(book, name)
    monkeypatch.setattr(book.backprop, name, lambda *args: -right(*args))
    assert_refuted(claim, compile=False)


@given(problems())
def test_the_slope_of_the_sigmoid(problem):
    z = 20 * problem.X
    found = differentiate(eager, xg.sigmoid, z)
    assert_all_close(found, [book.sigmoid(z), book.sigmoid_slope(z)])


@both
@pytest.mark.parametrize("labels", [True, False], ids=["labels", "probabilities"])
def test_softmax_with_cross_entropy(run, labels):
    @settings(max_examples=30 if run is eager else 4)
    @given(problems().filter(lambda problem: problem.X.shape[1] > 1))
    def attempt(problem):
        beta, y = 30 * problem.X, book.softmax(problem.X[::-1, ::-1])
        target = y.argmax(axis=1) if labels else y
        y = np.eye(y.shape[1])[target] if labels else y
        found = differentiate(run, lambda z: F.cross_entropy(z, target, reduction="none"), beta)
        assert_all_close(found, [book.cross_entropy(beta, y), book.cross_entropy_gradient(beta, y)])

    attempt()


@settings(max_examples=8)
@given(problems())
def test_standard_bp_in_a_plain_loop_on_the_tape(problem):
    weights, X, Y, eta, *_ = problem
    model = Network(weights)
    sgd = model.sgd(eta, eta)
    with hasty(), xg.profile() as profile:
        for x, y in [*zip(X, Y, strict=True)] * EPOCHS:
            sgd.zero_grad()
            error(model(xg.tensor(x)), y).backward()
            sgd.step()
    assert [(row.how, row.times) for row in profile.rows] == [("compiled", EPOCHS * len(X))]
    assert_all_close(model.parameters(), book.standard_bp(weights, X, Y, eta, epochs=EPOCHS))
