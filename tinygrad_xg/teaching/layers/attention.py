"""Attention in three steps: make Q, K and V; find the weights A; take the mean of V by A."""

from typing import Any, ClassVar

import numpy as np

from ...ops import Array
from ..slides import Picture, Slide
from . import by_hand
from .dense import BY_I, BY_J, ENTRY, column, row
from .layer import Code, Layer, largest


def first(array: Array) -> Array:
    """The matrix of the first sample and the first head."""
    return array[(0,) * (array.ndim - 2)]


class Attending(Layer):
    def _slide(self, key: str, lines: Any, parts: Any, start: Any = None) -> Slide:
        slide = self.slide(key, lines, Picture(parts, start))
        several = any(x.array.size > first(x.array).size for x in (*self.outputs, *self.inputs[:1]))
        slide.text += self.tell.say("first head") * several
        return slide

    def maps(self, names: list[str]) -> list[Any]:
        """The first head's part of each, with commas between them."""
        whole = (self.map(name) for name in names)
        maps = [self.map(name, first(m.whole)) for name, m in zip(names, whole, strict=True)]
        return [part for each in maps for part in (",", each)][1:]


class Heads(Attending):
    name, takes, gives = "heads", "x W b parts heads order", "Q K V"
    letters: ClassVar = {"x": "x"}  # The layers that use its results know which is which.

    @property
    def fits(self) -> bool:
        return len(self.results) == self.arguments["parts"]

    def _rows(self, k: int) -> str:
        """The row of the weight that makes feature d of head h, in its k-th result."""
        size, start = self["Q"].shape[-1], k * len(self["W"]) // len(self.results)
        return f"{start}+" * (k > 0) + f"{size}h+d"

    def _positions(self, array: Array) -> Array:
        """The input's first sample, with a row for each position."""
        return array if array.ndim == 2 else array.take(0, self.arguments["order"][0])

    def forward(self) -> list[Slide]:
        lines, roles = [], sorted(self.results, key=self.gives.index)
        for k, role in enumerate(roles):
            bias = f";+;#b[{self._rows(k)}]" * ("b" in self.tensors)
            formula = rf"\sum_k #W[{self._rows(k)},k] \, #x[i,k]{bias}"
            lines.append(
                self.line(role if len(roles) > 1 else "formula", f"#{role}[h,i,d]", formula)
            )
        made = self.maps([f"#{role}" for role in roles])
        return [
            self._slide("heads", lines, [self.map("#x", self._positions(self["x"])), r"\to", *made])
        ]

    def backward(self) -> list[tuple[Slide, str]]:
        roles = sorted(self.results, key=self.gives.index)
        sides = r", \, ".join(f"#d{role}" for role in roles)
        formulas = {
            "W": ("#dW[r,k]", r"\sum_i G[i,r] \, #x[i,k]"),
            "b": ("#db[r]", r"\sum_i G[i,r]"),
            "x": ("#dx[i,k]", r"\sum_r G[i,r] \, #W[r,k]"),
        }
        lines = [self.line("upstream", "G", rf"\left({sides}\right)")]
        lines += [self.line("", *formulas[role]) for role in self.learns("W b x")]
        parts = self.maps([f"#d{role}" for role in roles])
        parts += [part for role in self.learns("W") for part in (r"\to", self.map(f"#d{role}"))]
        return [(self._slide("heads back", lines, parts), "W b x")]

    def code(self) -> Code:
        parts, heads, order = (self.arguments[name] for name in ("parts", "heads", "order"))
        roles = self.gives.split()[:parts]
        made, grads = (", ".join(f"{{{d}{role}}}" for role in roles) for d in ("", "d"))
        return Code(
            f"[{made}] = split_heads({{x}}, {{W}}, {{b}}, {parts}, heads={heads}, order={order})",
            f"{{dx}}, {{dW}}, {{db}} = split_heads_backward([{grads}], {{x}}, {{W}}, {order})",
            [by_hand.split_heads, by_hand.split_heads_backward],
        )


class Weights(Attending):
    name, takes, gives = "attention weights", "Q K causal scale mask other", "A"
    letters: ClassVar = {"Q": "Q", "K": "K", "A": "A", "mask": "mask", "other": "mask"}

    @property
    def scale(self) -> str:
        scale = self.arguments["scale"]
        return (
            rf"\frac{{1}}{{\sqrt{{{self['Q'].shape[-1]}}}}}"
            if scale is None
            else self.number(scale)
        )

    def forward(self) -> list[Slide]:
        Q, K, A = (first(self[role]) for role in "QKA")
        i, j = len(A) - 1, int(np.argmax(A[-1]))  # Under a causal mask, the last query sees most.
        scale = self.arguments["scale"]
        score = Q[i] @ K[j] * (Q.shape[-1] ** -0.5 if scale is None else scale)
        masked = self.arguments["causal"] or "mask" in self.tensors
        share = r"\frac{\exp(S[i,j] + M[i,j])}{\sum_k \exp(S[i,k] + M[i,k])}"
        share = share if masked else r"\frac{\exp S[i,j]}{\sum_k \exp S[i,k]}"
        worked = [self.scale, "(", *self.products(Q[i], K[j]), ")"]
        lines = [
            self.line("score", "S[i,j]", rf"{self.scale} \sum_d #Q[i,d] \, #K[j,d]"),
            self.line("one entry", f"S[{i},{j}]", worked, score),
            self.line("formula", "#A[i,j]", share),
            self.line("one query", f"#A[{i},:]", A[i], result=True),
        ]
        parts = [self.map("#Q", Q, row(Q, BY_I)), ",", self.map("#K", K, row(K, BY_J)), r"\to"]
        slide = self._slide("attention", lines, [*parts, self.map("#A", A, ENTRY)], (i, j))
        slide.text += self.tell.say("masked") * masked
        return [slide]

    def backward(self) -> list[tuple[Slide, str]]:
        formulas = {
            "Q": ("#dQ[i,d]", rf"{self.scale} \sum_j #dS[i,j] \, #K[j,d]"),
            "K": ("#dK[j,d]", rf"{self.scale} \sum_i #dS[i,j] \, #Q[i,d]"),
        }
        softmax = r"#A[i,j] \, #dA[i,j];-;#A[i,j] \sum_k #A[i,k] \, #dA[i,k]"
        lines = [self.line("score", "#dS[i,j]", softmax)]
        lines += [self.line(role, *formulas[role]) for role in self.learns("Q K")]
        sent = self.maps([f"#d{role}" for role in self.learns("Q K")])
        slide = self._slide("attention back", lines, [*self.maps(["#dA"]), r"\to", *sent])
        return [(slide, "Q K mask other")]


class Mixing(Attending):
    """The weights times the values. In `MultiheadAttention`, the last projection follows."""

    name, takes = "mixing", "A V W b inner outer"
    letters: ClassVar = {"A": "A", "V": "V", "y": "z"}

    @property
    def fits(self) -> bool:
        return self["V"].ndim >= 2

    def _heads(self) -> str:
        return "#O" if "W" in self.tensors else "#y"

    def forward(self) -> list[Slide]:
        A, V, heads = first(self["A"]), first(self["V"]), self._heads()
        i, d = largest(means := A @ V)
        worked = self.products(A[i], V[:, d])
        lines = [
            self.line("formula", f"{heads}[i,d]", r"\sum_j #A[i,j] \, #V[j,d]"),
            self.line("one entry", f"{heads}[{i},{d}]", worked, means[i, d], result=True),
        ]
        result = self.map("#y", means, ENTRY)
        if "W" in self.tensors:
            result = result._replace(label="O", whole=self["A"] @ self["V"])
            joined = rf"\sum_{{h,d}} #W[e,{V.shape[1]}h+d] \, O[h,i,d]"
            lines.append(
                self.line("joined", "#y[i,e]", joined + ";+;#b[e]" * ("b" in self.tensors))
            )
        parts = [self.map("#A", A, row(A, BY_I)), r"\cdot", self.map("#V", V, column(V, BY_J)), "="]
        return [self._slide("mixing", lines, [*parts, result], (i, d))]

    def backward(self) -> list[tuple[Slide, str]]:
        upstream, row = self._heads().replace("#", "#d"), f"{self['V'].shape[-1]}h+d"
        formulas = {
            "W": (f"#dW[e,{row}]", r"\sum_i #dy[i,e] \, O[h,i,d]"),
            "b": ("#db[e]", r"\sum_i #dy[i,e]"),
            "V": ("#dV[j,d]", rf"\sum_i #A[i,j] \, {upstream}[i,d]"),
            "A": ("#dA[i,j]", rf"\sum_d {upstream}[i,d] \, #V[j,d]"),
        }
        lines = [self.line("", *formulas[role]) for role in self.learns("V A W b")]
        if "W" in self.tensors:
            lines.insert(0, self.line("", "#dO[h,i,d]", rf"\sum_e #dy[i,e] \, #W[e,{row}]"))
        sent = self.maps([f"#d{role}" for role in self.learns("V A") or self.learns("W")])
        return [(self._slide("mixing back", lines, [self.map("#dy"), r"\to", *sent]), "A V W b")]

    def code(self) -> Code | None:
        if "W" not in self.tensors:
            return None
        order = tuple(map(self.arguments["inner"].index, self.arguments["outer"] + "hd"))
        return Code(
            f"{{y}} = join_heads({{A}}, {{V}}, {{W}}, {{b}}, order={order})",
            "{dA}, {dV}, {dW}, {db} = join_heads_backward("
            f"{{dy}}, {{A}}, {{V}}, {{W}}, order={order})",
            [by_hand.join_heads, by_hand.join_heads_backward],
        )
