"""Jacobians, Hessians and their like: eager beside `torch.func`, compiled beside `jax.jit`."""

import numpy as np

from ..cases import OURS, TORCH, Case
from ..models import api, convolutional, dense, dense_in_jax, for_library, numbers, pictures, table

TITLE = "Jacobians, Hessians and per-sample gradients"
IMPORTS = {
    OURS: ["tinygrad_xg.transforms"],
    "PyTorch": TORCH,
    "JAX": ["jax"],
}


def chain(lib, n):
    """A function from n numbers to n, for a library with NumPy's `tanh` and `sin`."""
    A = np.random.default_rng(4).standard_normal((n, n), np.float32) / n**0.5
    A = lib.asarray(A) if hasattr(lib, "asarray") else lib.tensor(A)
    return lambda x: lib.sin(A @ lib.tanh(A @ x)) * x


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def transform(library, name):
    """The library's quickest form of a transform, as a function of `f`, `x` and `v`."""
    if library == "JAX":
        import jax as home
    else:
        top = api(library).top
        home = top if library == OURS else top.func
    if library == OURS:
        whole = name in ("jacobian", "hessian")
        return lambda f, x, v: (
            getattr(home, name)(f, x) if whole else getattr(home, name)(f, x, v)[1]
        )
    return {
        "jacobian": lambda f, x, v: home.jacrev(f)(x),
        "hessian": lambda f, x, v: home.jacrev(home.grad(f))(x),
        "jvp": lambda f, x, v: home.jvp(f, (x,), (v,))[1],
        "hvp": lambda f, x, v: home.vjp(home.grad(f), x)[1](v)[0],
    }[name]


def of_function(name, compiled=False):
    def maker(library, n):
        if library == "JAX":
            import jax

            lib, tensor, compile = jax.numpy, jax.numpy.asarray, jax.jit
        else:
            lib = api(library).top
            tensor, compile = lib.tensor, lib.compile
        f = chain(lib, n) if name in ("jacobian", "jvp") else rosenbrock
        x, v = map(tensor, np.random.default_rng(5).standard_normal((2, n), np.float32))
        apply = transform(library, name)
        run = (compile if compiled else lambda g: g)(lambda x, v: apply(f, x, v))
        return (lambda: run(x, v).block_until_ready()) if library == "JAX" else lambda: run(x, v)

    return maker


def hessian_of_loss(library, width):
    lib, model = api(library), dense(library, width)
    X, y = map(lib.tensor, table(40))
    if library == OURS:
        return lambda: lib.top.hessian(lambda model: lib.F.cross_entropy(model(X), y), model)
    func, weights = lib.top.func, {name: p.detach() for name, p in model.named_parameters()}

    def loss(weights):
        return lib.F.cross_entropy(func.functional_call(model, weights, X), y)

    return lambda: func.jacrev(func.grad(loss))(weights)


def per_sample(network, data, compiled=False):
    def maker(library, rows):
        if library == "JAX":
            return per_sample_in_jax(rows)
        lib, model = api(library), network(library)
        X, y = map(lib.tensor, data(rows))
        if library == OURS:
            run = lambda X, y: lib.top.per_sample_grad(model, lib.F.cross_entropy, X, y)  # noqa: E731
            run = lib.top.compile(run) if compiled else run
            return lambda: run(X, y)
        func, weights = lib.top.func, {name: p.detach() for name, p in model.named_parameters()}

        def loss(weights, x, y):
            return lib.F.cross_entropy(func.functional_call(model, weights, x[None]), y[None])

        return lambda: func.vmap(func.grad(loss), (None, 0, 0))(weights, X, y)

    return maker


def per_sample_in_jax(rows):
    import jax

    (w, _, loss), (X, y) = dense_in_jax(), map(jax.numpy.asarray, table(rows))
    run = jax.jit(jax.vmap(jax.grad(lambda w, x, y: loss(w, x[None], y[None])), (None, 0, 0)))
    return lambda: jax.block_until_ready(run(w, X, y))


def third_derivative(library, n):
    lib = api(library)
    grad = lib.top.grad if library == OURS else lib.top.autograd.grad
    x = lib.tensor(np.linspace(-2, 2, n, dtype=np.float32), requires_grad=True)

    def differentiate():
        y = (x * x.sin()).tanh()
        for _ in range(3):
            (y,) = grad(y.sum(), [x], create_graph=True)
        return y

    return differentiate


def case(id, title, sizes, maker):
    peer = "JAX" if id.endswith("compiled") else "PyTorch"
    peers = {peer: for_library(maker, peer)}
    return Case(id, title, sizes, for_library(maker, OURS), peers, numbers, 1e-4)


N, ROWS = "n = {:,}, {:,} and {:,}", "{:,}, {:,} and {:,} rows"
CASES = [
    case("jacobian.eager", f"`jacobian`, n × n, {N}", (3, 210, 450), of_function("jacobian")),
    case("jacobian.compiled", "the same, compiled", (3, 210, 450), of_function("jacobian", True)),
    case("hessian.eager", f"`hessian` of Rosenbrock's, {N}", (2, 300, 950), of_function("hessian")),
    case("hessian.compiled", "the same, compiled", (2, 300, 950), of_function("hessian", True)),
    case("hessian.model", f"`hessian` of a loss, 13-n-3, {N}", (2, 27, 85), hessian_of_loss),
    case("jvp.eager", f"`jvp`, {N}", (3, 450, 1_400), of_function("jvp")),
    case("hvp.eager", f"`hvp`, {N}", (2, 30_000, 300_000), of_function("hvp")),
    case("hvp.compiled", "the same, compiled", (2, 30_000, 300_000), of_function("hvp", True)),
    case(
        "samples.table",
        f"`per_sample_grad`, 13-45-3, {ROWS}",
        (17, 900, 9_000),
        per_sample(dense, table),
    ),
    case(
        "samples.compiled", "the same, compiled", (17, 900, 9_000), per_sample(dense, table, True)
    ),
    case(
        "samples.pictures",
        f"`per_sample_grad`, two convolutions, {ROWS}",
        (5, 130, 1_300),
        per_sample(convolutional, pictures),
    ),
    case(
        "third.eager", f"a third derivative by `grad`, {N}", (5, 30_000, 300_000), third_derivative
    ),
]
