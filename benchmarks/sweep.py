"""Our time over the peer's, at sizes from tiny to large, for both passes in a plain loop.

`python -m benchmarks.sweep FILE.png` prints the ratios and draws them. The peer is PyTorch, on the
better of one and two threads.
"""

import json
import statistics
import subprocess
import sys

lazy import torch
lazy from matplotlib.figure import Figure

from .networks.scripts import Library, our_library
from .timing import steady
lazy from .networks.in_xg import warm_up


def product(lib: Library, n: int):
    return lib.nn.Linear(n, n, bias=False), lib.draw(n, n)


def convolution(lib: Library, channels: int):
    return lib.nn.Conv2d(channels, channels, 3, padding=1), lib.draw(16, channels, 16, 16)


def attention(lib: Library, length: int):
    class Attention(lib.nn.Linear):
        def forward(self, x):
            q, k, v = super().forward(x).unflatten(-1, (3, 4, 32)).permute(2, 0, 3, 1, 4)
            return lib.F.scaled_dot_product_attention(q, k, v, is_causal=True)

    return Attention(128, 384), lib.draw(4, length, 128)


def recurrence(lib: Library, length: int):
    class Outputs(lib.nn.GRU):
        def forward(self, x):
            return super().forward(x)[0]

    return Outputs(32, 64), lib.draw(length, 32, 32)


SWEEPS = {
    product: ("product: rows, columns and terms", [8, 16, 32, 64, 128, 256, 512, 1024, 2048]),
    convolution: ("3 × 3 convolution: channels", [2, 4, 8, 16, 32, 64, 128, 256, 512]),
    attention: ("causal attention: positions", [4, 8, 16, 32, 64, 128, 256, 512, 1024]),
    recurrence: ("GRU: time steps", [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]),
}


def measure(library: str, name: str) -> list[tuple[float, float]]:
    """For each size: the seconds, and the size of a gradient."""
    lib = (
        our_library() if library == "ours" else Library(torch, torch.nn, torch.nn.functional, None)
    )
    results = []
    for size in SWEEPS[build := globals()[name]][1]:
        layer, x = build(lib, size)
        weight = next(lib.seeded(layer).parameters())

        def run(count: int, layer=layer, x=x) -> None:
            for _ in range(count):
                layer.zero_grad()
                (loss := layer(x).square().mean()).backward()
                loss.item()

        times = []
        for threads in [None] if library == "ours" else [1, 2]:
            torch.set_num_threads(threads) if threads else warm_up(run, limit=20)
            times.append(statistics.median(steady(run, samples=3, seconds=0.1)))
        results.append((min(times), weight.grad.abs().mean().item()))
    return results


def main(path: str) -> None:
    axes = (figure := Figure(figsize=(7, 4), layout="constrained")).subplots()
    for build, (label, sizes) in SWEEPS.items():
        ours, theirs = (
            json.loads(
                subprocess.check_output([sys.executable, "-m", __spec__.name, x, build.__name__])
            )
            for x in ("ours", "PyTorch")
        )
        assert all(abs(a[1] - b[1]) < 1e-3 * b[1] for a, b in zip(ours, theirs, strict=True)), label
        ratios = [a[0] / b[0] for a, b in zip(ours, theirs, strict=True)]
        print(
            label, *(f"{n}: {ratio:.2f}" for n, ratio in zip(sizes, ratios, strict=True)), sep="  "
        )
        axes.loglog(sizes, ratios, "o-", label=label, base=2)
    axes.axhline(1, color="grey", linewidth=1)
    axes.set(xlabel="size", ylabel="our time ÷ PyTorch's (lower is better)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        main(sys.argv[1] if sys.argv[1:] else "sweep.png")
