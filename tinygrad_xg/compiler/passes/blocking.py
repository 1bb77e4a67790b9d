"""Blocks: how a large product is cut up so that what it reuses stays in the cache, as in GotoBLAS.

Of a product's two factors, one is loaded in vectors: its own axes are the *columns*. The other's
are the *rows*. A block of the first is packed into a thread's own memory, in the order in which the
tiles will read it. Then every row in a block of rows is run against it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .kernel import Expr, Kernel, walk
from .tiling import Tile

#: Bytes of the packed block, which must fit the second-level cache, and of the totals between
#: blocks.
_PACKED, _TOTALS = 256 * 1024, 1024 * 1024
#: Bytes that a row has in one block. Those of a tile must fit the first-level cache.
_DEPTH = 1024
#: Packing pays from this many rows, terms in a sum, bytes in the two factors, and cycles.
_REUSE, _SHALLOW, _LARGE, _CYCLES = 24, 32, 512 * 1024, 50_000


class Product(NamedTuple):
    """A kernel that sums `in_vectors * in_rows`."""

    in_vectors: Expr
    in_rows: Expr
    columns: list[int]
    rows: list[int]


def large_product(kernel: Kernel, tile: Tile) -> Product | None:
    """The kernel as a product, if it is one that should be cut into blocks."""
    if not 0 <= tile.vector < kernel.outer or tile.cycles < _CYCLES:
        return None
    total = next((x for x in walk(kernel.stores, into_reductions=False) if x.op == "reduce"), None)
    if total is None or total.how != "sum" or total.args[0].op != "multiply" or kernel.may_fail:
        return None
    in_rows, in_vectors = sorted(total.args[0].args, key=lambda x: tile.vector in x.axes)
    inner = set(range(kernel.outer, len(kernel.sizes)))
    if (
        total.dtype.kind != "f"
        or tile.vector in in_rows.axes
        or not inner <= in_vectors.axes & in_rows.axes
    ):
        return None
    columns = sorted(in_vectors.axes - in_rows.axes, key=lambda axis: (axis == tile.vector, axis))
    rows = sorted(in_rows.axes - in_vectors.axes)
    across, down, depth = (math.prod(kernel.sizes[a] for a in x) for x in (columns, rows, inner))
    if down < _REUSE or depth < _SHALLOW or (across + down) * depth * total.dtype.itemsize < _LARGE:
        return None
    return Product(in_vectors, in_rows, columns, rows)


def block_sizes(
    product: Product, sizes: Sequence[int], steps: Sequence[int], inner: Sequence[int]
) -> tuple[int, ...]:
    """For each axis, how many entries a block has: a whole number of tiles."""
    blocks, itemsize = list(steps), product.in_vectors.dtype.itemsize

    def fill(axes: Sequence[int], room: float) -> int:
        """Grow the block along these axes, from the last on, and cut the final one evenly."""
        for axis in reversed(axes):
            tiles = -(-sizes[axis] // steps[axis])
            others = math.prod(blocks[a] for a in axes if a != axis)
            most = max(min(room / others / steps[axis], tiles) // 1, 1)
            count = tiles if tiles <= 1.25 * most else math.ceil(tiles / math.ceil(tiles / most))
            blocks[axis] = count * steps[axis]
        return math.prod(blocks[axis] for axis in axes)

    depth = fill(inner, _DEPTH / itemsize)
    across = fill(product.columns, _PACKED / itemsize / depth)
    one_block = all(blocks[axis] >= sizes[axis] for axis in inner)  # Then no totals are kept.
    fill(product.rows, math.inf if one_block else _TOTALS / itemsize / across)
    return tuple(blocks)
