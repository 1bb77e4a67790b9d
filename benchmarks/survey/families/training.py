"""`fit`, `predict` and the optimizers. Each training call starts from a new model."""

import numpy as np

from ..cases import OURS, TORCH, Case
from ..models import api, convolutional, dense, dense_in_jax, for_library, numbers, pictures, table

TITLE = "Training and predicting"
IMPORTS = {OURS: ["tinygrad_xg.training"], "PyTorch": TORCH, "JAX": ["jax"]}


def by_hand(library, model, X, y, epochs, batch, after_epoch=None):
    """The loop that PyTorch's users write. It runs here as it stands."""
    lib = api(library)
    adam = lib.optim.Adam(model.parameters(), **({} if library == OURS else {"fused": True}))
    X, y = lib.tensor(X), lib.tensor(y)
    for _ in range(epochs):
        for start in range(0, len(X), batch):
            adam.zero_grad()
            loss = lib.F.cross_entropy(model(X[start : start + batch]), y[start : start + batch])
            loss.backward()
            adam.step()
        if after_epoch:
            after_epoch()
    return list(model.parameters())


def by_fit(model, X, y, epochs, batch, **options):
    import tinygrad_xg as xg

    options |= {"loss": xg.nn.CrossEntropyLoss(), "optimizer": xg.optim.Adam(model.parameters())}
    xg.fit(model, X, y, epochs=epochs, batch_size=batch, shuffle=False, **options)
    return list(model.parameters())


def training(network, data, epochs, batch=32):
    def maker(library, rows):
        X, y = data(rows)
        if library == OURS:
            return lambda: by_fit(network(library), X, y, epochs, batch or rows)
        return lambda: by_hand(library, network(library), X, y, epochs, batch or rows)

    return maker


def eager(library, rows):
    X, y = table(rows)
    return lambda: by_hand(library, dense(library), X, y, 2, 32)


def from_batches(library, rows):
    X, y = table(rows)
    if library != OURS:
        return lambda: by_hand(library, dense(library), X, y, 3, 32)
    batches = [(X[i : i + 32], y[i : i + 32]) for i in range(0, rows, 32)]
    return lambda: by_fit(dense(library), batches, None, 3, 32)


def validated(library, rows):
    lib, (X, y) = api(library), table(rows + rows // 4)
    (X, held_X), (y, held_y) = np.split(X, [rows]), np.split(y, [rows])
    if library == OURS:
        options = {"validation": (held_X, held_y), "metrics": "accuracy"}
        return lambda: by_fit(dense(library), X, y, 10, 32, **options)
    parts = [(lib.tensor(a), lib.tensor(b)) for a, b in ((X, y), (held_X, held_y))]

    def train():
        model = dense(library)

        @lib.top.no_grad()
        def score():
            for inputs, labels in parts:
                scores = model(inputs)
                lib.F.cross_entropy(scores, labels).item()
                (scores.argmax(1) == labels).float().mean().item()

        return by_hand(library, model, X, y, 10, 32, score)

    return train


def training_in_jax(epochs, batch=32):
    """All the epochs in one compiled scan. The rows are a whole number of batches."""

    def maker(rows):
        import jax

        start, _, loss = dense_in_jax()
        X, y = (a.reshape(-1, batch or rows, *a.shape[1:]) for a in table(rows))

        def step(state, data):
            w, mean, square, t = state
            grads, t = jax.grad(loss)(w, *data), t + 1
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, grads)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, grads)

            def descend(w, m, v):
                return w - 1e-3 * m / (1 - 0.9**t) / ((v / (1 - 0.999**t)) ** 0.5 + 1e-8)

            return (jax.tree.map(descend, w, mean, square), mean, square, t), None

        @jax.jit
        def train(w, X, y):
            zeros = jax.tree.map(jax.numpy.zeros_like, w)
            epoch = lambda _, state: jax.lax.scan(step, state, (X, y))[0]  # noqa: E731
            return jax.lax.fori_loop(0, epochs, epoch, (w, zeros, zeros, 0.0))[0]

        return lambda: jax.block_until_ready(train(start, X, y))

    return maker


def predicting(network, data):
    def maker(library, rows):
        lib, model, (X, _) = api(library), network(library), data(rows)
        if library == OURS:
            return lambda: lib.top.predict(model, X)
        return lib.top.inference_mode()(lambda: model.eval()(lib.top.from_numpy(X)).numpy())

    return maker


def compiled_model(rows):
    import tinygrad_xg as xg

    model, (X, _) = xg.compile(dense(OURS).requires_grad_(False)), table(rows)
    return lambda: model(X)


def jitted_model(rows):
    import jax

    (w, forward, _), (X, _) = dense_in_jax(), table(rows)
    model = jax.jit(forward)
    return lambda: np.asarray(model(w, X))


def stepping(name, **settings):
    def maker(library, width):
        lib, model = api(library), dense(library, width)
        fused = {"fused": True} if library != OURS and name != "RMSprop" else {}
        optimizer = getattr(lib.optim, name)(model.parameters(), **settings, **fused)
        lib.F.cross_entropy(model(lib.tensor(table(9)[0])), lib.tensor(table(9)[1])).backward()
        parameters = list(model.parameters())
        return lambda: optimizer.step() or parameters

    return maker


def lbfgs(library, rows):
    lib = api(library)
    X, y = map(lib.tensor, table(rows))

    def minimise():
        model = dense(library)
        optimizer = lib.optim.LBFGS(model.parameters(), max_iter=8, line_search_fn="strong_wolfe")

        def closure():
            optimizer.zero_grad()
            loss = lib.F.cross_entropy(model(X), y)
            loss.backward()
            return loss

        optimizer.step(closure)
        return closure()

    return minimise


def restarts(rows):
    import tinygrad_xg as xg

    (X, y), nn = table(rows), xg.nn
    options = {"loss": nn.CrossEntropyLoss(), "optimizer": xg.optim.Adam, "epochs": 20, "starts": 6}

    def build():
        return nn.Sequential(nn.Linear(13, 45), nn.Tanh(), nn.Linear(45, 3))

    return lambda: xg.fit_restarts(build, X, y, seed=0, **options).scores


def annealing(steps):
    import tinygrad_xg as xg

    X, y = table(60)

    options = {"loss": xg.nn.CrossEntropyLoss(), "steps": steps, "seed": 0}
    return lambda: xg.anneal(dense(OURS), X, y, **options).best_loss


def case(id, title, sizes, maker, tolerance=1e-4, **peers):
    peers = {"PyTorch": for_library(maker, "PyTorch"), **peers}
    return Case(id, title, sizes, for_library(maker, OURS), peers, numbers, tolerance)


ROWS, WEIGHTS = "on {:,}, {:,} and {:,} rows", "of 13-n-3, n = {:,}, {:,} and {:,}"
CASES = [
    case("loop.eager", f"a hand-written loop, 2 epochs {ROWS}", (96, 1_600, 16_000), eager),
    case(
        "fit.batches",
        f"`fit`, 13-45-3, 10 epochs {ROWS}",
        (96, 1_600, 16_000),
        training(dense, table, 10),
        JAX=training_in_jax(10),
    ),
    case(
        "fit.whole",
        f"`fit`, 300 whole batches {ROWS}",
        (17, 700, 7_000),
        training(dense, table, 300, None),
        tolerance=1e-3,
        JAX=training_in_jax(300, None),
    ),
    case("fit.watched", f"`fit` with validation and a metric, {ROWS}", (96, 900, 9_000), validated),
    case(
        "fit.iterable", f"`fit` from a list of batches, {ROWS}", (96, 3_000, 30_000), from_batches
    ),
    case(
        "fit.pictures",
        f"`fit`, two convolutions, 2 epochs {ROWS}",
        (64, 1_000, 10_000),
        training(convolutional, pictures, 2),
        tolerance=1e-2,
    ),
    case(
        "predict.table", f"`predict`, 13-45-3, {ROWS}", (1, 9_000, 90_000), predicting(dense, table)
    ),
    case(
        "predict.pictures",
        f"`predict`, two convolutions, {ROWS}",
        (1, 3_000, 30_000),
        predicting(convolutional, pictures),
    ),
    Case(
        "predict.compiled",
        f"a call of a compiled 13-45-3, {ROWS}",
        (1, 9_000, 90_000),
        compiled_model,
        {"JAX": jitted_model},
        numbers,
    ),
    case("sgd.eager", f"an SGD step {WEIGHTS}", (5, 3_000, 30_000), stepping("SGD", momentum=0.9)),
    case("adam.eager", f"an AdamW step {WEIGHTS}", (5, 3_000, 30_000), stepping("AdamW")),
    case("rmsprop.eager", f"an RMSprop step {WEIGHTS}", (5, 3_000, 30_000), stepping("RMSprop")),
    case("lbfgs.eager", f"8 steps of L-BFGS {ROWS}", (17, 2_000, 20_000), lbfgs, tolerance=1e-3),
    Case("restarts.fit", f"`fit_restarts`, 6 starts {ROWS}", (17, 1_600, 16_000), restarts),
    Case(
        "anneal.eager",
        "`anneal`, {:,}, {:,} and {:,} steps",
        (30, 500, 5_000),
        annealing,
    ),
]
