"""The forms that courses use are checked as they are written, and left as they were."""

import copy
import linecache
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_xg as xg

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(5, 3)), rng.random((5, 2))
W, B = rng.normal(size=(3, 2)), rng.normal(size=2)


def check(*args, **kwargs):
    return xg.gradcheck(*args, raise_exception=False, **kwargs)


def verdicts(report):
    return {row.name: row.verdict for row in report.rows}


def squared(out, y):
    return np.sum((out - y) ** 2) / 2


@pytest.fixture(params=[(1, "pass"), (2, "fail")], ids=["right", "wrong"])
def case(request):
    """A factor on the bias's gradient, and the verdict that it should get."""
    return request.param


def test_a_loss_with_its_gradients_beside_data_that_gets_none(case):
    def loss(x, w, b, y, reg):
        error = x @ w + b - y
        return (
            squared(error, 0) + reg * np.sum(w**2),
            x.T @ error + 2 * reg * w,
            case[0] * error.sum(0),
        )

    report = check(loss, [X, W, B, Y, 0.1], gradient=True)
    assert verdicts(report) == {"w": "pass", "b": case[1]} and report.unchecked == ["x", "y"]
    assert "loss returns" in report.whose
    assert not report or "Not checked: x, y." in str(report)


def test_shapes_that_cannot_be_told_apart_go_by_name_or_are_asked_about():
    def named(a, b):
        db = a
        return np.sum(a * b), db

    def unnamed(a, b):
        return np.sum(a * b), 1 * a

    assert verdicts(check(named, [X, X + 1], gradient=True)) == {"b": "pass"}
    with pytest.raises(ValueError, match=r"not clear which of a, b.*wrt="):
        check(unnamed, [X, X + 1], gradient=True)
    assert check(unnamed, [X, X + 1], gradient=True, wrt=["b"])
    assert not check(unnamed, [X, X + 1], gradient=True, wrt="a")


@pytest.mark.parametrize("keyword", ["backward", "gradient"])
def test_out_and_cache(case, keyword):
    def forward(x, w, b, options):
        options["calls"] += 1
        return x @ w + b, (x, w)

    def backward(dout, cache):
        x, w = cache
        return dout @ w.T, x.T @ dout, case[0] * dout.sum(0)

    options = {"calls": 0, "eps": 1e-5, "running_mean": np.zeros(2)}
    report = check(forward, [X, W, B, options], **{keyword: backward})
    assert verdicts(report) == {"x": "pass", "w": "pass", "b": case[1]} and not options["calls"]
    assert "backward gives" in report.whose


def test_several_outputs_before_the_cache():
    def forward(x):
        return np.sin(x), x * x, (x,)

    assert check(
        forward, [X], backward=lambda dh, dc, cache: dh * np.cos(cache[0]) + 2 * dc * cache[0]
    )
    assert check(
        forward, [X], backward=lambda one, two, kept: one * np.cos(kept[0]) + 2 * two * kept[0]
    )
    with pytest.raises(TypeError, match="not clear what to hand"):
        check(forward, [X], backward=lambda a, b, c, e, f: a)


def test_dicts_with_w1_on_one_side_and_dw1_on_the_other(case):
    def forward(X, parameters):
        out = X @ parameters["W1"] + parameters["b1"]
        return out, {"A1": out}

    def backward(parameters, cache, X, Y):
        error = cache["A1"] - Y
        return {"dZ1": error, "db1": case[0] * error.sum(0), "dW1": X.T @ error}

    report = check(forward, [X, {"W1": W, "b1": B}], backward=backward, loss=squared, target=Y)
    assert verdicts(report) == {"parameters['W1']": "pass", "parameters['b1']": case[1]}
    with pytest.raises(ValueError, match=r"gave nothing for parameters\['c'\]"):
        inputs = [X, {"W1": W, "b1": B, "c": B}]
        check(forward, inputs, backward=backward, loss=squared, target=Y)


class Dense:
    def __init__(self, factor):
        self.W, self.b, self.factor = W.astype(np.float32), B.copy(), factor

    def forward(self, x):
        self.x = x
        return x @ self.W + self.b

    def gradients(self, dout):
        return dout @ self.W.T, self.x.T @ dout, self.factor * dout.sum(0)


class Returns(Dense):
    def backward(self, dout):
        return self.gradients(dout)


class Leaves(Dense):
    def backward(self, dout):
        self.dx, self.dW, self.b_grad = self.gradients(dout)


class Accumulates(Dense):
    def __init__(self, factor):
        super().__init__(factor)
        self.grads = {"W": np.ones(W.shape, np.float32), "b": np.ones(2)}

    def backward(self, grad_output):
        dx, dW, db = self.gradients(grad_output)
        self.grads["W"] += dW
        self.grads["b"] += db
        return dx


class Lists(Dense):
    def __init__(self, factor):
        super().__init__(factor)
        self.params, self.grads = [self.W, self.b], [np.zeros(W.shape), np.zeros(2)]

    def backward(self, dout):
        dx, self.grads[0][...], self.grads[1][...] = self.gradients(dout)
        return dx


class Steps(Dense):
    def backward(self, output_error, learning_rate):
        dx, dW, db = self.gradients(output_error)
        self.W -= learning_rate * dW
        self.b -= learning_rate * db
        return dx


@pytest.mark.parametrize("kind", [Returns, Leaves, Accumulates, Lists, Steps])
@pytest.mark.parametrize("used", [False, True])
def test_layer_objects(kind, used, case):
    layer = kind(case[0])
    if used:
        layer.forward(X + 1)
        layer.backward(*[Y, 0.1][: 1 + (kind is Steps)])
    before, held = pickle.dumps(vars(layer)), dict(vars(layer))
    report = check(layer, [X])
    assert verdicts(report) == {"x": "pass", "W": "pass", "b": case[1]} and not report.unchecked
    assert f"{kind.__name__}.backward" in report.whose
    assert pickle.dumps(vars(layer)) == before
    assert all(vars(layer)[name] is x for name, x in held.items())


def test_a_network_of_layers_with_tied_weights_and_its_own_generator(case):
    class Net:
        def __init__(self):
            self.layers, self.rng = [Leaves(1), Leaves(case[0])], np.random.default_rng(0)
            self.layers[1].W = self.layers[0].W

        def __call__(self, x):
            self.mask = self.rng.random(Y.shape)
            return sum(layer.forward(x) for layer in self.layers) * self.mask

        def backward(self, dout):
            for layer in self.layers:
                layer.backward(dout * self.mask)

    net = Net()
    expected = {"layers[0].W": "pass", "layers[0].b": "pass", "layers[1].b": case[1]}
    assert verdicts(check(net, [X])) == expected
    assert net.rng.random() == np.random.default_rng(0).random()


def test_a_models_loss_method_with_its_parameters_in_a_dict(case):
    class Model:
        def __init__(self):
            self.params = {"W1": W.copy(), "b1": np.zeros(2)}

        def loss(self, X, y):
            error = X @ self.params["W1"] + self.params["b1"] - y
            return squared(error, 0), {"W1": X.T @ error, "b1": case[0] * error.sum(0)}

    report = check(Model().loss, [X, Y], gradient=True)
    assert verdicts(report) == {"params['W1']": "pass", "params['b1']": case[1]}


def test_update_rules(case):
    def loss(x, w, b):
        return squared(x @ w + b, Y)

    def returns(x, w, b):
        error = x @ w + b - Y
        return w - 0.1 * x.T @ error, b - 0.1 * case[0] * error.sum(0)

    def in_place(x, w, b, eta):
        error = x @ w + b - Y
        w -= eta * x.T @ error
        b -= eta * case[0] * error.sum(0)
        return squared(error, 0)

    for step, lr in (returns, 0.1), (in_place, 0.1), (in_place, 1e-9):
        report = check(loss, [X, W, B], update=step, lr=lr)
        assert verdicts(report) == {"w": "pass", "b": case[1]} and step.__name__ in report.whose


def test_an_objects_update_rule_from_weights_of_0(case):
    class Net:
        def __init__(self):
            self.v, self.w, self.error = [[0.0] * 4] * 3, np.zeros((4, 2)), np.ones(Y.shape)

        def loss(self, x, y):
            return squared(x @ self.v @ self.w, y)

        def train(self, x, y):
            self.error = x @ self.v @ self.w - y
            dv, dw = x.T @ self.error @ self.w.T, (x @ self.v).T @ self.error
            self.v, self.w = self.v - case[0] * dv / 2, self.w - dw / 2

    net = Net()
    before = copy.deepcopy(vars(net))
    report = check(net.loss, [X, Y], update=net.train, lr=0.5)
    assert verdicts(report) == {"v": case[1], "w": "pass"}
    np.testing.assert_equal(vars(net), before)


def test_weights_in_an_object_that_the_functions_only_name(case):
    net = SimpleNamespace(w=W.copy(), b=B.copy())

    def train(x, y):
        error = x @ net.w + net.b - y
        net.w -= 0.1 * x.T @ error
        net.b -= 0.1 * case[0] * error.sum(axis=0)

    report = check(lambda x, y: squared(x @ net.w + net.b, y), [X, Y], update=train, lr=0.1)
    assert verdicts(report) == {"net.w": "pass", "net.b": case[1]} and (net.w == W).all()


@pytest.mark.parametrize("start", [0, 0.0, 0.3, np.float64(0.3), np.float32(0.3)])
@pytest.mark.parametrize("updates", [False, True])
def test_a_bias_that_is_one_number_beside_settings(start, updates, case):
    class Line:
        def __init__(self):
            self.w, self.b, self.db, self.scale, self.axis = W[:, 0].copy(), start, start, 0.5, 0

        def forward(self, x):
            self.x = x
            return self.scale * (x @ self.w + self.b)

        def backward(self, dout):
            self.dw = self.scale * dout @ self.x
            self.db += case[0] * self.scale * dout.sum(self.axis)

        def train(self, x, y):
            error = self.scale * (self.forward(x) - y)
            self.w -= 0.1 * error @ x
            self.b -= 0.1 * case[0] * error.sum(self.axis)

    line = Line()
    if updates:
        loss = lambda x, y: squared(line.forward(x), y)  # noqa: E731
        report = check(loss, [X, Y[:, 0]], update=line.train, lr=0.1)
    else:
        report = check(line, [X])
    assert verdicts(report) == {"w": "pass", "b": case[1]}
    assert line.b is start and line.db is start
    assert report or "case[0]" in linecache.getline(*report.location)


def test_neurons_that_all_know_each_other(case):
    class Network:
        def __init__(self):
            self.units = [SimpleNamespace(weight=x) for x in X.ravel().tolist()]
            for unit in self.units:
                unit.neighbours = list(self.units)

        def loss(self):
            return sum(unit.weight**2 for unit in self.units)

        def step(self):
            for unit in self.units:
                unit.weight -= 0.1 * case[0] * 2 * unit.weight

    net = Network()
    report = check(net.loss, update=net.step, lr=0.1)
    assert verdicts(report) == {f"units[{i}].weight": case[1] for i in range(X.size)}


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_keeps_its_product():
    a, b = np.matrix(X[:3]), np.matrix(X[2:])
    assert check(lambda a, b: a * b, [a, b], gradient=lambda g, a, b: (g * b.T, a.T * g))
    assert not check(lambda a, b: a * b, [a, b], gradient=lambda g, a, b: (g * b, a * g))


def test_annotations_are_never_evaluated():
    def forward(x: Unimported):  # noqa: F821
        return x**2, x

    def backward(dout: Unimported, cache):  # noqa: F821
        return dout * cache

    assert check(forward, [X], backward=backward).repair == "return 2 * (dout * cache)"


def test_a_backward_pass_that_raises_fails():
    report = check(lambda x: (x @ W, None), [X], backward=lambda dout, cache: dout @ W)
    assert report.verdict == "fail" and "raised ValueError" in report.hint


def test_outer_variables_come_back():
    calls, total = [], 0

    def function(x):
        nonlocal total
        global leak
        leak, total = x, total + 1
        calls.append(1)
        return np.sum(x**2)

    assert check(function, [X], gradient=lambda x: 2 * leak)
    assert (calls, total, "leak" in globals()) == ([], 0, False)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"update": np.sin}, "needs the learning rate"),
        ({"update": np.sin, "lr": 0}, "above 0"),
        ({"gradient": True, "backward": np.sin}, "one of gradient and backward"),
        ({"gradient": True}, r"returns \(loss, gradients\)"),
        ({"gradient": np.cos, "wrt": ["nothing"]}, "wrt names 'nothing'"),
        ({"gradient": np.cos, "loss": np.sum}, "put the loss inside"),
        ({"wrt": ["x"]}, "go with a hand-written"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        check(np.sin, [X], **options)
