"""Each kind of layer, forward and backward, plain and compiled, beside PyTorch's and JAX's."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..cases import TORCH, Case
from .tensors import fingerprint, flat

TITLE = "Layers, forward and backward"
IMPORTS = {
    "ours": ["tinygrad_xg.nn", "tinygrad_xg.compiler"],
    "PyTorch": TORCH,
    "JAX": ["jax"],
}


class Layer(NamedTuple):
    title: str
    batches: tuple[int, int, int]
    #: The shape of one row of the input.
    row: tuple[int, ...]
    #: Given our `nn` or PyTorch's, builds the layer.
    build: Callable
    #: Given that `nn`, the layer and the input, gives the output.
    run: Callable = lambda nn, layer, x: layer(x)
    #: The same in JAX, given `jax`, the input and the parameters.
    in_jax: Callable | None = None
    #: If the input holds tokens, how many kinds there are.
    tokens: int = 0


def draw(shape, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def weights(shape) -> np.ndarray:
    return draw(shape, 1) / max(shape) ** 0.5


def inputs(kind: Layer, batch: int) -> np.ndarray:
    shape = (batch, *kind.row)
    return (
        np.random.default_rng(2).integers(kind.tokens, size=shape) if kind.tokens else draw(shape)
    )


def with_modules(library: str, kind: Layer, batch: int, compiled: bool = False):
    lib = importlib.import_module(library)
    layer, x = kind.build(lib.nn), lib.tensor(inputs(kind, batch), requires_grad=not kind.tokens)
    for p in layer.parameters():
        p.data = lib.tensor(weights(p.shape))
    leaves = [*([] if kind.tokens else [x]), *layer.parameters()]
    nn, run = lib.nn, kind.run
    grad = lib.autograd.grad if library == "torch" else lib.grad
    upstream = lib.tensor(draw(run(nn, layer, x).shape, 3))

    def call():
        out = run(nn, layer, x)
        return out.detach(), *grad(out, leaves, upstream)

    return lib.compile(call) if compiled else call


def with_jax(kind: Layer, batch: int):
    import jax

    from tinygrad_xg import nn

    arrays = [inputs(kind, batch), *(weights(p.shape) for p in kind.build(nn).parameters())]
    arrays, run = jax.device_put(arrays), partial(kind.in_jax, jax)
    upstream = jax.device_put(draw(jax.eval_shape(run, *arrays).shape, 3))

    @jax.jit
    def call(arrays, upstream):
        out, pull_back = jax.vjp(run, *arrays)
        return out, *pull_back(upstream)[bool(kind.tokens) :]

    return lambda: jax.block_until_ready(call(arrays, upstream))


def losses(nn, layer, x):
    scores, F = layer(x), nn.functional
    labels, targets = x[:, :13].argmax(1), x.detach()[:, :13].sigmoid()
    errors = F.mse_loss(scores, targets) + F.binary_cross_entropy_with_logits(scores, targets)
    return errors + F.cross_entropy(scores, labels)


def losses_in_jax(jax, x, weight, bias):
    scores, first = x @ weight.T + bias, jax.lax.stop_gradient(x[:, :13])
    targets, marks = jax.nn.sigmoid(first), jax.nn.one_hot(first.argmax(1), 13)
    errors = (scores - targets) ** 2 + jax.nn.softplus(scores) - scores * targets
    return errors.mean() - (jax.nn.log_softmax(scores) * marks).sum(1).mean()


def recurrent(name: str) -> Layer:
    return Layer(
        f"`{name}(19, 53)` over 23 steps",
        (3, 29, 290),
        (23, 19),
        lambda nn: getattr(nn, name)(19, 53, batch_first=True),
        lambda nn, layer, x: layer(x)[0],
    )


LAYERS = {
    "linear": Layer(
        "`Linear(97, 13)` and three losses",
        (17, 450, 4_500),
        (97,),
        lambda nn: nn.Linear(97, 13),
        losses,
        losses_in_jax,
    ),
    "conv1d": Layer(
        "`Conv1d(11, 19, 5)` on 150 places",
        (3, 37, 370),
        (11, 150),
        lambda nn: nn.Conv1d(11, 19, 5),
    ),
    "conv2d": Layer(
        "`Conv2d(7, 18, 3)` on 22 × 26",
        (3, 37, 370),
        (7, 22, 26),
        lambda nn: nn.Conv2d(7, 18, 3, padding=1),
        in_jax=lambda jax, x, w, b: jax.lax.conv(x, w, (1, 1), "SAME") + b[:, None, None],
    ),
    "conv_transpose": Layer(
        "`ConvTranspose2d(18, 7, 4, 2)` on 11 × 13",
        (3, 37, 370),
        (18, 11, 13),
        lambda nn: nn.ConvTranspose2d(18, 7, 4, 2, 1),
    ),
    "pooling": Layer(
        "`MaxPool2d(2)` and `AvgPool2d(3, 2)` on 18 × 22 × 26",
        (3, 37, 370),
        (18, 22, 26),
        lambda nn: nn.Sequential(nn.MaxPool2d(2), nn.AvgPool2d(3, 2)),
    ),
    "batch_norm": Layer(
        "`BatchNorm2d(18)` on 11 × 13", (3, 37, 370), (18, 11, 13), lambda nn: nn.BatchNorm2d(18)
    ),
    "layer_norm": Layer(
        "`LayerNorm(88)` and `GELU` on 23 tokens",
        (3, 37, 370),
        (23, 88),
        lambda nn: nn.Sequential(nn.LayerNorm(88), nn.GELU()),
        in_jax=lambda jax, x, w, b: jax.nn.gelu(jax.nn.standardize(x) * w + b, approximate=False),
    ),
    "dropout": Layer("`Dropout(0.3)` on 310", (17, 450, 4_500), (310,), lambda nn: nn.Dropout(0.3)),
    "embedding": Layer(
        "`Embedding(47_000, 72)` of 23 tokens",
        (3, 370, 3_700),
        (23,),
        lambda nn: nn.Embedding(47_000, 72),
        in_jax=lambda jax, x, table: table[x],
        tokens=47_000,
    ),
    "rnn": recurrent("RNN"),
    "gru": recurrent("GRU"),
    "lstm": recurrent("LSTM"),
    "attention": Layer(
        "`MultiheadAttention(72, 3)` on 45 tokens",
        (2, 13, 130),
        (45, 72),
        lambda nn: nn.MultiheadAttention(72, 3, batch_first=True),
        lambda nn, layer, x: layer(x, x, x, need_weights=False)[0],
    ),
}
COMPILED = ("linear", "conv2d", "pooling", "layer_norm", "embedding", "lstm", "attention")


def case(name: str, compiled: bool) -> Case:
    kind, interface = LAYERS[name], "compiled" if compiled else "plain"
    peers = {"PyTorch": partial(with_modules, "torch", kind)}
    if compiled and kind.in_jax:
        peers["JAX"] = partial(with_jax, kind)
    title = f"{kind.title}, {interface}, batch {{:,}}, {{:,}} and {{:,}}"
    ours = partial(with_modules, "tinygrad_xg", kind, compiled=compiled)
    # Each library draws its own mask, so only the share that dropout keeps can agree.
    agreed = (kept_share, 0.05) if name == "dropout" else (fingerprint, 1e-4)
    return Case(f"{name}.{interface}", title, kind.batches, ours, peers, *agreed)


def kept_share(arrays) -> list[float]:
    return [np.mean(flat(x) != 0) for x in arrays]


CASES = [case(name, False) for name in LAYERS] + [case(name, True) for name in COMPILED]
