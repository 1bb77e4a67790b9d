"""Two small drawings of a recurrent network, as SVG that takes its colours from the page."""

import math
from html import escape

import numpy as np

from ...ops import Array


def _text(x: float, y: float, text: str, index: object = "", kind: str = "") -> str:
    below = f'<tspan dy="4" font-size="75%">{index}</tspan>' * (index != "")
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{kind}">{escape(text)}{below}</text>'


def _arrow(start: complex, end: complex) -> str:
    back = (start - end) / abs(start - end) * 8
    points = (start, end, end + back * (1 + 0.5j), end, end + back * (1 - 0.5j))
    return f'<polyline points="{" ".join(f"{p.real},{p.imag}" for p in points)}"/>'


def unrolled(
    times: list[tuple[int, int]], current: int, inside: str, has_c: bool, backward: bool
) -> str:
    """A cell for each of `times`, which pair a step's number with its place in the sequence."""
    parts, x, last = [], 60.0, -1
    for k, t in times:
        if k > last + 1:
            parts.append(_text(x + 14, 72, "⋯"))
            x += 84
        done = k > current if backward else k < current
        kind, last = "lit" if k == current else "" if done else "waiting", k
        arrows = [(x + 35 + 112j, x + 35 + 88j), (x + 35 + 46j, x + 35 + 22j)]
        arrows += [(x - 54 + 1j * y, x - 2 + 1j * y) for y in ((56, 74) if has_c else (67,))]
        drawn = [_arrow(b, a) if backward else _arrow(a, b) for a, b in arrows]
        parts += [
            f'<g class="{kind}"><rect x="{x}" y="46" width="70" height="42" rx="8"/>',
            *drawn,
            _text(x + 35, 72, inside),
            _text(x + 35, 128, "x", t),
            _text(x + 35, 14, "h", t),
            _text(x + 60, 106, "W", "ih", "weight"),
            _text(x - 28, 94 if has_c else 87, "W", "hh", "weight"),
            _text(x - 28, 49, "c") * has_c,
            "</g>",
        ]
        x += 126
    width = x - 50
    style = f"width:{width / 19:.1f}em"
    return f'<svg class="chart" viewBox="0 0 {width} 136" style="{style}">{"".join(parts)}</svg>'


def fading(sizes: dict[str, Array], loss: str, time: str) -> str:
    """Each state's gradient against time, on a log scale. A size of zero leaves a gap."""
    with np.errstate(divide="ignore", invalid="ignore"):
        powers = {state: np.log10(x) for state, x in sizes.items()}
    finite = [p for x in powers.values() for p in x[np.isfinite(x)]] or [0.0]
    low, count = math.floor(min(finite)), len(sizes["h"])
    high = max(math.ceil(max(finite)), low + 1)

    def place(t: float, power: float) -> tuple[float, float]:
        return 70 + 470 * t / (count - 1), 260 - 225 * (power - low) / (high - low)

    parts = [_text(305, 308, time)]
    for power in range(high, low - 1, -math.ceil((high - low) / 6)):
        y, raised = place(0, power)[1], str(power).replace("-", "−")
        parts.append(f'<path class="rule" d="M62 {y:.1f}H548"/>')
        parts.append(f'<text x="34" y="{y + 5:.1f}">10<tspan dy="-7" font-size="75%">{raised}')
        parts.append("</tspan></text>")
    ticks = np.unique(np.linspace(0, count - 1, min(count, 6)).round().astype(int))
    parts += [_text(place(t, 0)[0], 285, str(t + 1)) for t in ticks]
    for i, (state, curve) in enumerate(powers.items()):
        points = [place(t, power) for t, power in enumerate(curve) if np.isfinite(power)]
        dots = (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>' for x, y in points * (count <= 40))
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        parts += [f'<g class="curve {state}"><polyline points="{line}"/>', *dots]
        parts += [_text(190 + 220 * i, 16, f"‖∂{loss}/∂{state}ₜ‖"), "</g>"]
    return f'<svg class="chart" viewBox="0 0 560 315" style="width:29em">{"".join(parts)}</svg>'
