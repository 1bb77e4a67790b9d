"""Large products (M), and published models in a plain loop (H)."""

import numpy as np

lazy import tinygrad_xg as xg

from ..rows import Entry, Measurement, Row
from ..timing import steady

SHAPES = [(n, n, n) for n in (512, 1024, 1500, 2048, 4096)]
SHAPES += [(128, 768, 50_257), (128, 50_257, 768), (768, 128, 50_257), (64, 100_000, 64)]
PUBLISHED = "benchmarks.networks.published"


def product(library: str, m: int, k: int, n: int) -> Measurement:
    rng = np.random.default_rng(0)
    a, b, multiply = rng.random((m, k), np.float32), rng.random((k, n), np.float32), np.matmul
    if library == "ours":
        a, b, multiply = xg.tensor(a), xg.tensor(b), xg.compile(np.matmul)
    results = {"product": np.asarray(multiply(a, b))[::61, ::59]}
    return Measurement(steady(lambda count: [multiply(a, b).shape for _ in range(count)]), results)


def product_row(m: int, k: int, n: int) -> Row:
    ours, blas = (Entry(x, f"{__name__}:product", (x, m, k, n)) for x in ("ours", "NumPy"))
    title = f"a product, {m:,} × {k:,} × {n:,}"
    return Row(f"M.{m}x{k}x{n}", title, 0.9, ours, (blas,), {"product": 1e-5}, 2 * m * k * n)


def model_row(name: str, title: str, target: float, **layouts: bool) -> Row:
    peers = [Entry(label, f"{PUBLISHED}:pytorch", (name, x)) for label, x in layouts.items()]
    ours = Entry("loop", f"{PUBLISHED}:ours", (name,))
    return Row(f"H.{name}", title, target, ours, tuple(peers), {"loss": 1e-3})


def build_row() -> Row:
    ours, peer = (Entry(x, f"{PUBLISHED}:build", (x,), repeats=3) for x in ("ours", "PyTorch"))
    return Row("H.build", "building distilgpt2", 1, ours, (peer,), {"size": 0})


LAYOUTS = {"PyTorch": False, "PyTorch, channels last": True}
ROWS = [
    *(product_row(*shape) for shape in SHAPES),
    model_row("resnet", "ResNet-18, a step on 16 images of 112²", 1.25, **LAYOUTS),
    model_row("gpt2", "distilgpt2, an AdamW step on 2 × 64 tokens", 1.5, PyTorch=False),
    build_row(),
]
