"""Attention: each query takes a mean of the values, weighted by how well their keys match it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import Tensor, composite, wrap
from ..ops.einsum import contract
from . import init
from .dropout import dropout
from .inputs import as_floats, as_tensor, check_shape, probability, refuse, whole
from .linear import Linear, linear
from .module import Module, blank_parameter

#: How many queries of a long causal sequence are taken at a time.
_STRETCH = 128


def _additive(name: str, mask: Any, dtype: Any, true_means_hidden: bool) -> Any:
    """A mask as numbers to add to the scores: -inf where a key is hidden."""
    mask = as_tensor(mask)
    if mask.dtype.kind == "f":
        return mask if mask.dtype == dtype else mask.astype(dtype)
    if mask.dtype.kind != "b":
        raise TypeError(f"{name} holds Booleans, or floats to add to the scores, not {mask.dtype}")
    return np.where(mask if true_means_hidden else ~mask, -math.inf, 0.0).astype(dtype)


@composite
def _weights(query: Tensor, key: Tensor, is_causal: int, scale: Any, *masks: Tensor) -> Tensor:
    """The share that each query gives to each key. If causal, the first sees `is_causal` keys."""
    scores = (query * (query.shape[-1] ** -0.5 if scale is None else scale)) @ key.mT
    total: Any = None
    if is_causal:
        total = wrap(np.triu(np.full(scores.shape[-2:], -np.inf, scores.dtype), int(is_causal)))
    for mask in masks:
        total = mask if total is None else total + mask
    if not masks:
        return (scores if total is None else scores + total).softmax()
    # A query that may see no key would get 0 / 0, and that NaN would reach every weight.
    sees = (total != -math.inf).any(axis=-1, keepdims=True)
    return (scores + np.where(sees, total, 0)).softmax() * sees


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + mask) @ value`, where `scale` defaults to 1/√features.

    The last two axes are (positions, features). A Boolean `attn_mask` is True where a query may
    look, and `is_causal` hides the keys that come after it. A query that sees no key gives zeros.

    >>> x = xg.zeros(2, 1)
    >>> F.scaled_dot_product_attention(x, x, [[2.0], [4.0]], is_causal=True).tolist()
    [[2.0], [3.0]]
    """
    refuse(enable_gqa=enable_gqa)
    q = as_floats(query)
    k, v = as_floats(key, q), as_floats(value, q)
    if min(q.ndim, k.ndim, v.ndim) < 2 or q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(
            "query, key and value need shapes (..., L, E), (..., S, E) and (..., S, V), "
            f"not {q.shape}, {k.shape} and {v.shape}"
        )
    masks = []
    if attn_mask is not None:
        shape = (*np.broadcast_shapes(q.shape[:-2], k.shape[:-2]), q.shape[-2], k.shape[-2])
        masks.append(_additive("attn_mask", attn_mask, q.dtype, true_means_hidden=False))
        pairs = zip(masks[0].shape[::-1], shape[::-1], strict=False)
        if not 1 <= masks[0].ndim <= len(shape) or any(n not in (1, m) for n, m in pairs):
            raise ValueError(f"attn_mask must broadcast to {shape}, but it is {masks[0].shape}")
    if is_causal and not masks and q.shape[-2] == k.shape[-2] >= 2 * _STRETCH:
        return _causal_in_stretches(q, k, v, scale, dropout_p)
    return dropout(_weights(q, k, bool(is_causal), scale, *masks), dropout_p) @ v


def _causal_in_stretches(q: Tensor, k: Tensor, v: Tensor, scale: Any, dropout_p: float) -> Any:
    """A stretch of queries needs no later keys, which halves the work and the memory."""
    size, parts = max(_STRETCH, q.shape[-2] // 8), []
    for start in range(0, q.shape[-2], size):
        own, seen = slice(start, start + size), slice(start + size)
        weights = _weights(q[..., own, :], k[..., seen, :], start + 1, scale)
        parts.append(dropout(weights, dropout_p) @ v[..., seen, :])
    return np.concatenate(parts, -2)


@composite
def _heads(x: Tensor, weight: Tensor, bias: Any, parts: int, heads: int, order: Any) -> Any:
    x = linear(x, weight, bias).unflatten(-1, (parts, heads, len(weight) // parts // heads))
    return tuple(x[..., i, :, :].permute(order) for i in range(parts))


@composite
def _mixed(weights: Tensor, v: Tensor, weight: Tensor, bias: Any, inner: str, outer: str) -> Tensor:
    """The last projection. Splitting its weight by head saves copying the heads together."""
    by_head = weight.reshape(len(weight), v.shape[-3], v.shape[-1])
    out = contract(weights @ v, by_head, labels=(inner, "ehd", outer + "e"))
    return out if bias is None else out + bias


class MultiheadAttention(Module):
    """Several heads of attention side by side, between learned projections.

    It takes (positions, batch, features), or with `batch_first` (batch, positions, features).

    >>> x = np.zeros((2, 7, 16))
    >>> out, weights = nn.MultiheadAttention(16, 4, batch_first=True)(x, x, x)
    >>> out.shape, weights.shape
    ((2, 7, 16), (2, 7, 7))
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        refuse(add_bias_kv=add_bias_kv, add_zero_attn=add_zero_attn)
        self.embed_dim = whole("embed_dim", embed_dim)
        self.num_heads = whole("num_heads", num_heads)
        if embed_dim % num_heads:
            raise ValueError(f"num_heads={num_heads} must divide embed_dim={embed_dim}")
        self.head_dim = embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else whole("kdim", kdim)
        self.vdim = embed_dim if vdim is None else whole("vdim", vdim)
        self.dropout, self.batch_first = probability("dropout", dropout), batch_first

        def blank(present: bool, *shape: int) -> Any:
            return blank_parameter(shape, device, dtype) if present else None

        packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = blank(packed, 3 * embed_dim, embed_dim)
        self.q_proj_weight = blank(not packed, embed_dim, embed_dim)
        self.k_proj_weight = blank(not packed, embed_dim, self.kdim)
        self.v_proj_weight = blank(not packed, embed_dim, self.vdim)
        self.in_proj_bias = blank(bias, 3 * embed_dim)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new input projections, and zero the biases."""
        for p in (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight):
            if p is not None:
                init.xavier_uniform_(p)
        for p in (self.in_proj_bias, self.out_proj.bias):
            if p is not None:
                init.zeros_(p)

    def _project(self, inputs: Sequence[Any], alike: bool, order: tuple[int, ...]) -> Any:
        """The queries, keys and values, each split into heads, with its axes in that order."""
        if alike and self.in_proj_weight is not None:  # One product makes all three.
            return _heads(
                inputs[0], self.in_proj_weight, self.in_proj_bias, 3, self.num_heads, order
            )
        projected: list[Tensor] = []
        for i, own in enumerate((self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)):
            rows = slice(i * self.embed_dim, (i + 1) * self.embed_dim)
            weight = self.in_proj_weight[rows] if own is None else own
            bias = None if self.in_proj_bias is None else self.in_proj_bias[rows]
            projected += _heads(inputs[i], weight, bias, 1, self.num_heads, order)
        return projected

    def _masks(self, q: Tensor, k: Tensor, key_padding_mask: Any, attn_mask: Any) -> list[Tensor]:
        """The masks, each lined up with scores of shape (batch, heads, queries, keys)."""
        *batch, heads, queries, _ = q.shape
        keys, masks = k.shape[-2], []
        if key_padding_mask is not None:
            mask = _additive("key_padding_mask", key_padding_mask, q.dtype, true_means_hidden=True)
            check_shape("key_padding_mask", mask, (*batch, keys))
            masks.append(mask.reshape(*batch, 1, 1, keys))
        if attn_mask is not None:
            mask = _additive("attn_mask", attn_mask, q.dtype, true_means_hidden=True)
            check_shape(
                "attn_mask", mask, (queries, keys), (math.prod(batch) * heads, queries, keys)
            )
            masks.append(mask if mask.ndim == 2 else mask.reshape(*batch, heads, queries, keys))
        return masks

    def forward(
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the attention weights. Here a Boolean mask is True at hidden keys."""
        inputs = [as_floats(x, self.out_proj.weight) for x in (query, key, value)]
        # Labels: n for the batch, l for a position, h for a head, d for a feature within it.
        outer = "l" if inputs[0].ndim == 2 else "nl" if self.batch_first else "ln"
        sizes = [dict(zip(outer, x.shape, strict=False)) for x in inputs]
        fits = all(x.ndim == len(outer) + 1 for x in inputs)
        if not fits or sizes[1] != sizes[2] or sizes[0].get("n") != sizes[1].get("n"):
            axes = "batch, positions" if self.batch_first else "positions, batch"
            raise ValueError(
                f"query, key and value are ({axes}, features), with one batch size and a value "
                f"for each key, but their shapes are {', '.join(str(x.shape) for x in inputs)}"
            )
        inner = outer.replace("l", "") + "hld"
        order = tuple((outer + "hd").index(label) for label in inner)
        q, k, v = self._project(inputs, query is key is value, order)

        masks = self._masks(q, k, key_padding_mask, attn_mask)
        weights = _weights(q, k, bool(is_causal), None, *masks)
        weights = dropout(weights, self.dropout, self.training)
        out = _mixed(weights, v, self.out_proj.weight, self.out_proj.bias, inner, outer)
        if not need_weights:
            return out, None
        return out, weights.mean(axis=-3) if average_attn_weights else weights
