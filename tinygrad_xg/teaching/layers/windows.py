"""Convolution and pooling: a window that slides over an image."""

import math
from typing import Any, ClassVar

import numpy as np

from ...nn.convolution import padding_widths
from ...nn.inputs import per_axis
from ...ops import Array
from ...ops.windows import fold, unfold
from ..formulas import words
from ..slides import Part, Picture, Slide, Window
from . import by_hand
from .dense import ENTRY
from .layer import Code, Layer, index, largest


class Sliding(Layer):
    """Arrays are handled as (sample, channel, row, column). A signal is an image of one row."""

    axes: int
    size: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    widths: list[tuple[int, int]]

    def _lay_out(self, size: Any, stride: Any, dilation: Any, widths: Any) -> None:
        self.axes, self.batched = len(size), self["x"].ndim == len(size) + 2
        self.size, self.stride, self.dilation = ((1, *x)[-2:] for x in (size, stride, dilation))
        self.widths = [(0, 0), *widths][-2:]

    def images(self, array: Array) -> Array:
        """An input or an output, with all four axes."""
        array = array if self.batched else array[None]
        return array if self.axes == 2 else array[:, :, None]

    def at(self, n: Any, c: Any, i: Any, j: Any) -> str:
        """An index into one, without the axes that it does not really have."""
        return index(n if self.batched else None, c, i if self.axes == 2 else None, j)

    def letters_of(self, both: str) -> str:
        """The indices of a sum over rows and columns."""
        return ",".join(both[-self.axes :])

    def seen(self, axis: int) -> str:
        """The row or column of the input that lies under (u, v) of the window at (i, j)."""
        stride, gap, before = self.stride[axis], self.dilation[axis], self.widths[axis][0]
        place, offset = "ij"[axis], "uv"[axis]
        return (
            f"{stride if stride > 1 else ''}{place}+{gap if gap > 1 else ''}{offset}"
            + f"-{before}" * (before > 0)
        )

    def padded(self, plane: Array, fill: float = 0) -> Array:
        return np.pad(plane, self.widths, constant_values=fill)

    def windows(self, padded: Array) -> Array:
        """The windows of a plane, by (i, j, u, v)."""
        return unfold(padded, size=self.size, stride=self.stride, dilation=self.dilation)

    @property
    def window(self) -> Window:
        return Window((self.stride[0], 0), (0, self.stride[1]), self.size, self.dilation)

    def covering(self, r: int, s: int) -> list[tuple[int, int, int, int]]:
        """Each (i, j, u, v) that lies on the entry (r, s) of the input."""
        hits = []
        for axis, place in enumerate((r, s)):
            count, start = self.images(self["y"]).shape[2 + axis], place + self.widths[axis][0]
            steps = (
                (*divmod(start - u * self.dilation[axis], self.stride[axis]), u)
                for u in range(self.size[axis])
            )
            hits.append([(i, u) for i, rest, u in steps if rest == 0 and 0 <= i < count])
        return [(i, j, u, v) for i, u in hits[0] for j, v in hits[1]]

    @property
    def over_covering(self) -> str:
        """The same as sums, for a formula."""
        sums = [rf"\sum_{{{self.seen(axis)} = {'rs'[axis]}}}" for axis in (0, 1)]
        return " ".join(sums[-self.axes :])

    @property
    def is_plain(self) -> bool:
        """Whether by_hand.py has code for these settings."""
        return self.axes == 2 and self.batched and self.dilation == (1, 1)

    def settings(self, usual_stride: tuple[int, ...]) -> str:
        padded = any(map(any, self.widths))
        stride = f", stride={self.stride}" * (self.stride != usual_stride)
        return stride + f", padding={tuple(self.widths)}" * padded


class Convolution(Sliding):
    name, takes = "convolution", "axes x W b stride padding dilation groups"

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        given, size = self.arguments, self["W"].shape[2:]
        steps = [per_axis(name, given[name], len(size)) for name in ("stride", "dilation")]
        self._lay_out(size, steps[0], steps[1], padding_widths(given["padding"], size, *steps))
        self.groups = given["groups"]

    def kernels(self, array: Array) -> Array:
        return array if self.axes == 2 else array[:, :, None]

    def in_kernel(self, o: Any, c: Any, u: Any, v: Any) -> str:
        return index(o, c, u if self.axes == 2 else None, v)

    def first_channel(self, o: int) -> int:
        """Where the channels of the input start that kernel o looks at."""
        outputs, channels = self["W"].shape[:2]
        return o // (outputs // self.groups) * channels

    @property
    def under(self) -> str:
        """The input's entry under the kernel's."""
        return "#x" + self.at("n", "c" if self.groups == 1 else "c_o+c", *map(self.seen, (0, 1)))

    def _slide(self, key: str, lines: Any, picture: Any, n: int, c: int, o: int) -> Slide:
        slide, say = self.slide(key, lines, picture), self.tell.say
        slide.text += say("padded") * any(map(any, self.widths)) + say("groups") * (self.groups > 1)
        if picture and math.prod(self["y"].shape[: -self.axes]) * self["W"].shape[1] > 1:
            slide.text += say("planes", n=n, c=c, o=o)
        return slide

    def forward(self) -> list[Slide]:
        x, W, y = self.images(self["x"]), self.kernels(self["W"]), self.images(self["y"])
        n, o, i, j = self.focus(y)
        first = self.first_channel(o)
        planes = [self.padded(x[n, first + c]) for c in range(W.shape[1])]
        patches = np.stack([self.windows(plane)[i, j] for plane in planes])
        sums = rf"\sum_{{c,{self.letters_of('uv')}}} #W{self.in_kernel(*'ocuv')};{self.under}"
        worked = self.products(W[o, 0], patches[0])
        if len(planes) > 1:
            worked += self._rest(np.sum(W[o, 1:] * patches[1:]), "other channels")
        if "b" in self.tensors:
            sums += ";+;#b[o]"
            worked += ["+", self.number(self["b"][o])]
        lines = [
            self.line("formula", "#y" + self.at(*"noij"), sums),
            self.line("one entry", "#y" + self.at(n, o, i, j), worked, y[n, o, i, j], result=True),
        ]
        parts: list[Any] = [
            self.map("#x", planes[0], self.window),
            r"\star",
            self.map("#W", W[o, 0]),
            r"\to",
        ]
        picture = Picture([*parts, self.map("#y", y[n, o], ENTRY)], (i, j))
        return [self._slide("convolution", lines, picture, n, first, o)]

    def _rest(self, amount: Array, what: str) -> list[Part]:
        return ["+", rf"{self.number(amount)}_{{\,{words(self.tell.say(what))}}}"]

    def backward(self) -> list[tuple[Slide, str]]:
        slides = [(self._to_kernel(), "W b")] if self.learns("W b") else []
        return slides + ([(self._to_image(), "x")] if self.learns("x") else [])

    def _to_kernel(self) -> Slide:
        x, dy = self.images(self["x"]), self.images(self.grad("y"))
        over = rf"\sum_{{{'n,' * self.batched}{self.letters_of('ij')}}} #dy"
        lines, picture, n, channel, o = [], None, 0, 0, 0
        if self.learns("W"):
            dW, o = self.kernels(self.grad("W")), self.focus(dy)[1]
            c, u, v = largest(dW[o])
            channel = self.first_channel(o) + c
            met = np.stack([self.windows(self.padded(plane))[..., u, v] for plane in x[:, channel]])
            by_sample = (dy[:, o] * met).sum(axis=(1, 2))
            (n,) = largest(by_sample)
            worked = self.products(dy[n, o], met[n])
            if len(x) > 1:
                worked += self._rest(np.delete(by_sample, n).sum(), "other samples")
            general, entry = ("#dW" + self.in_kernel(*at) for at in ("ocuv", (o, c, u, v)))
            lines += [
                self.line("formula", general, f"{over}{self.at(*'noij')};{self.under}"),
                self.line("one entry", entry, worked, dW[o, c, u, v], result=True),
            ]
            # The kernel's entry moves by the dilation, and what it meets lies a stride apart.
            patch = Window((self.dilation[0], 0), (0, self.dilation[1]), met.shape[1:], self.stride)
            image = self.map("#x", self.padded(x[n, channel]), patch)
            parts: list[Any] = [image, r"\star", self.map("#dy", dy[n, o]), r"\to"]
            picture = Picture([*parts, self.map("#dW", dW[o, c], ENTRY)], (u, v))
        if self.learns("b"):
            lines.append(self.line("bias", "#db", over + self.at(*"n:ij"), self.grad("b")))
        return self._slide("convolution back W", lines, picture, n, channel, o)

    def _to_image(self) -> Slide:
        W, dy = self.kernels(self["W"]), self.images(self.grad("y"))
        n, channel, r, s = largest(dx := self.images(self.grad("x")))
        c, places = channel % W.shape[1], self.covering(r, s)
        kernels = [o for o in range(len(W)) if self.first_channel(o) == channel - c]
        pairs = [(dy[n, o, i, j], W[o, c, u, v]) for o in kernels for i, j, u, v in places]
        worked = self.products(*np.reshape(pairs, (-1, 2)).T)
        sums = rf"\sum_o {self.over_covering};#dy{self.at(*'noij')};#W{self.in_kernel(*'ocuv')}"
        general = "#dx" + self.at("n", "c" if self.groups == 1 else "c_o+c", "r", "s")
        entry = "#dx" + self.at(n, channel, r, s)
        lines = [
            self.line("formula", general, sums),
            self.line("one entry", entry, worked, dx[n, channel, r, s], result=True),
        ]
        o = max(kernels, key=lambda o: np.abs(dy[n, o]).sum())
        mark = (r + self.widths[0][0], s + self.widths[1][0])
        image = self.map("#dx", self.padded(dx[n, channel], np.nan), self.window, marks=[mark])
        parts: list[Any] = [
            self.map("#dy", dy[n, o], ENTRY),
            r"\times",
            self.map("#W", W[o, c]),
            r"\to",
        ]
        picture = Picture([*parts, image], places[0][:2] if places else (0, 0))
        return self._slide("convolution back x", lines, picture, n, channel, o)

    def code(self) -> Code | None:
        if not self.is_plain or self.groups > 1:
            return None
        settings = self.settings((1, 1))
        return Code(
            f"{{y}} = conv2d_forward({{x}}, {{W}}, {{b}}{settings})",
            f"{{dx}}, {{dW}}, {{db}} = conv2d_backward({{dy}}, {{x}}, {{W}}{settings})",
            [by_hand.windows, by_hand.conv2d_forward, by_hand.conv2d_backward],
        )


class MaxPool(Sliding):
    name, takes = "max pool", "x grid"
    letters: ClassVar = {"x": "x", "y": "p"}
    fill = -np.inf

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        grid = self.arguments["grid"]
        self._lay_out(grid.size, grid.stride, grid.dilation, grid.widths(self["x"]))

    def _reduced(self, entry: str, window: Array) -> tuple[str, list[Part]]:
        """An entry of the output, in symbols and in numbers."""
        numbers = self.tell.numbers(window[np.isfinite(window).any(axis=1)])
        return rf"\max_{{{self.letters_of('uv')}}} {entry}", [r"\max", numbers]

    def _portions(self, plane: Array) -> Array:
        """The part of each window's gradient that each of its entries gets."""
        windows = self.windows(plane)
        winners = (windows == windows.max(axis=(2, 3), keepdims=True)) | np.isnan(windows)
        return winners / winners.sum(axis=(2, 3), keepdims=True)

    def _portion(self) -> str:
        return rf"\frac{{[#x{self.at(*'ncrs')} = #y{self.at(*'ncij')}]}}{{m}}"

    def _winners(self, plane: Array, start: tuple[int, ...]) -> list[tuple[int, int]]:
        """The entries that win a window outright. Of a large plane, only that window's."""
        wins = 1.0 * (self._portions(plane) == 1)
        if plane.size > 400:
            wins[np.arange(len(wins)) != start[0]] = wins[
                :, np.arange(wins.shape[1]) != start[1]
            ] = 0
        won = fold(wins, shape=plane.shape, stride=self.stride, dilation=self.dilation)
        return [(int(r), int(s)) for r, s in np.argwhere(won)]

    def _slide(self, key: str, lines: Any, picture: Picture, n: int, c: int) -> Slide:
        slide = self.slide(key, lines, picture)
        if math.prod(self["y"].shape[: -self.axes]) > 1:
            slide.text += self.tell.say("plane", n=n, c=c)
        return slide

    def forward(self) -> list[Slide]:
        n, c, i, j = self.focus(y := self.images(self["y"]))
        plane = self.padded(self.images(self["x"])[n, c], self.fill)
        under = "#x" + self.at("n", "c", *map(self.seen, (0, 1)))
        formula, worked = self._reduced(under, self.windows(plane)[i, j])
        lines = [
            self.line("formula", "#y" + self.at(*"ncij"), formula),
            self.line("one entry", "#y" + self.at(n, c, i, j), worked, y[n, c, i, j], result=True),
        ]
        image = self.map("#x", plane, self.window, marks=self._winners(plane, (i, j)))
        picture = Picture([image, r"\to", self.map("#y", y[n, c], ENTRY)], (i, j))
        return [self._slide(self.name, lines, picture, n, c)]

    def backward(self) -> list[tuple[Slide, str]]:
        n, c, r, s = self.focus(dx := self.images(self.grad("x")))
        dy, plane = self.images(self.grad("y"))[n, c], self.images(self["x"])[n, c]
        plane, places = self.padded(plane, self.fill), self.covering(r, s)
        start = places[0][:2] if places else (0, 0)
        portions, marks = self._portions(plane), self._winners(plane, start)
        worked = self.products([portions[at] for at in places], [dy[at[:2]] for at in places])
        formula = f"{self.over_covering};{self._portion()};#dy{self.at(*'ncij')}"
        entry = "#dx" + self.at(n, c, r, s)
        lines = [
            self.line("formula", "#dx" + self.at(*"ncrs"), formula),
            self.line("one entry", entry, worked, dx[n, c, r, s], result=True),
        ]
        image = self.map("#x", plane, self.window, marks=marks)
        sent = self.map("#dx", self.padded(dx[n, c], np.nan), self.window, marks=marks)
        parts: list[Any] = [self.map("#dy", dy, ENTRY), ",", image, r"\to", sent]
        picture = Picture(parts, start)
        return [(self._slide(f"{self.name} back", lines, picture, n, c), "x")]

    def code(self) -> Code | None:
        kind, settings = self.name.replace(" ", "_"), f"{self.size}, {self.stride}"
        settings += self.settings(self.stride)
        code = Code(
            f"{{y}} = {kind}_forward({{x}}, {settings})",
            f"{{dx}} = {kind}_backward({{dy}}, {{x}}, {settings})",
            [getattr(by_hand, name) for name in ("windows", f"{kind}_forward", f"{kind}_backward")],
        )
        return code if self.is_plain else None


class AveragePool(MaxPool):
    name, takes = "mean pool", "x grid counts_padding divisor"
    fill = 0

    @property
    def fits(self) -> bool:
        given = self.arguments
        all_count = given["counts_padding"] or not any(given["grid"].padding)
        return all_count and given["divisor"] is None and not given["grid"].ceil_mode

    def _reduced(self, entry: str, window: Array) -> tuple[str, list[Part]]:
        worked = [self._portion(), r"\sum", self.tell.numbers(window)]
        return rf"{self._portion()} \sum_{{{self.letters_of('uv')}}} {entry}", worked

    def _portions(self, plane: Array) -> Array:
        return np.full(self.windows(plane).shape, 1 / math.prod(self.size))

    def _portion(self) -> str:
        return rf"\frac{{1}}{{{math.prod(self.size)}}}"
