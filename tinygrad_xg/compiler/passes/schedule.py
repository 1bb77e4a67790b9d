"""The last decisions about a kernel: the order of its loops, and which one threads may share."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..ir.index import Affine, flatten, variables
from ..ir.values import Value
from .blocking import Product, block_sizes, large_product
from .kernel import Expr, Kernel, walk
from .memory import Buffer
from .tiling import Tile


class Access(NamedTuple):
    """A load or a store, now that its buffer's layout is known."""

    buffer: int  # which of the kernel's pointers
    place: Affine  # in entries from that pointer
    padded: bool  # The last vector of a row may be read or written whole.
    distant: bool  # The buffer is too large to stay near the processor.


class Schedule(NamedTuple):
    sizes: tuple[int, ...]
    outer: tuple[int, ...]  # the loops, outermost first
    inner: tuple[int, ...]
    vector: int
    lanes: int
    steps: tuple[int, ...]  # how far each loop moves, in entries
    transposed: int  # the axis that makes square blocks with the vector's, for transposing; or -1
    split: int  # the axis that threads divide between them, or -1
    #: For a large product: each axis' entries in a block; the order of the loops that pack the
    #: factor in vectors; whether the other is packed too.
    blocks: tuple[int, ...]
    packing: tuple[int, ...]
    packs_rows: bool
    product: Product | None
    accesses: dict[Expr, Access]
    buffers: dict[Buffer, int]  # for each pointer, how many entries into its buffer it starts

    @property
    def shared(self) -> bool:
        return self.split >= 0


#: Bytes that a core's own caches hold, roughly.
NEAR = 256 * 1024
#: How much longer than its share a thread may have to work, for the sake of its own memory.
EVEN = 0.13


def schedule(kernel: Kernel, tile: Tile, buffers: Mapping[Value, Buffer], share: bool) -> Schedule:
    sizes, vector, lanes = kernel.sizes, tile.vector, tile.lanes
    places = {x: flatten(x.index, buffers[x.array].strides) for x in kernel.accesses()}
    # A pointer starts at the first entry that is used, so x[:, 1] and x[:, 2] need the same code.
    starts = {buffers[x.array]: place.offset for x, place in reversed(places.items())}
    numbers = {buffer: i for i, buffer in enumerate(starts)}
    accesses = {}
    for x, place in places.items():
        buffer = buffers[x.array]
        place = place._replace(offset=place.offset - starts[buffer])
        padded = _has_room(x, buffer, sizes, tile)
        accesses[x] = Access(numbers[buffer], place, padded, buffer.nbytes > NEAR)
    strides = {x: dict(access.place.terms) for x, access in accesses.items()}

    steps = [n * lanes if axis == vector else n for axis, n in enumerate(tile.unroll)]
    reduces, transposed = kernel.outer < len(sizes), -1
    if not reduces and vector >= 0 and sizes[vector] >= lanes >= 4:
        for x, own in strides.items():
            if x.op == "load" and vector in x.axes and own.get(vector) != 1:
                along = [a for a, s in own.items() if a >= 0 and s == 1 and sizes[a] >= lanes]
                if along and not any(along[0] in lookup.axes for lookup in x.lookups):
                    transposed = along[0]
                    steps[transposed] = steps[vector] = lanes
                    break

    def reach(axis: int) -> tuple[bool, int]:
        """Loops that take long strides go outside, and the vector's goes inside."""
        jumps = [abs(own.get(axis, 0)) for own in strides.values()]
        return axis == vector, -sum(jumps)

    outer = sorted(range(kernel.outer), key=reach)
    inner = sorted(range(kernel.outer, len(sizes)), key=lambda axis: (steps[axis] > 1, reach(axis)))
    inside = [x for x in accesses if x.op == "load" and max(x.axes, default=-1) >= kernel.outer]
    panels = [x.axes for x in inside if vector in x.axes and not x.axes.issuperset(outer)]
    if panels and vector in outer:
        # The vectors that one tile loads stay in the cache while the loops that share them run.
        everywhere = frozenset.intersection(*[x.axes for x in inside])
        outer.sort(key=lambda axis: (axis not in panels[0], axis not in everywhere, axis != vector))

    splittable = [axis for axis in outer if sizes[axis] > steps[axis] and _owns(kernel, axis)]
    split, product = -1, large_product(kernel, tile)
    if share and splittable and not kernel.may_fail:
        # Each thread should write one stretch of memory, which it may well read again next.
        written = [own for x, own in strides.items() if x.op == "store"]
        splittable.sort(key=lambda axis: -max(abs(own.get(axis, 0)) for own in written))
        if product is not None:  # Or else they would all read the larger factor whole.
            across, down = (math.prod(sizes[a] for a in x) for x in (product.columns, product.rows))
            splittable.sort(
                key=lambda axis: axis in (product.rows if 2 * across > down else product.columns)
            )
        even = [a for a in splittable if _imbalance(sizes[a], steps[a]) < EVEN]
        split = even[0] if even else min(splittable, key=lambda a: _imbalance(sizes[a], steps[a]))
        outer.sort(key=lambda axis: axis != split)

    blocks: tuple[int, ...] = ()
    packing, packs_rows = [], False
    if product is not None:

        def jump(x: Expr, axis: int) -> int:
            return sum(abs(strides[y].get(axis, 0)) for y in walk([x]) if y.op == "load")

        # A block should use whole cache lines. Of a factor whose vectors lie whole, any block does.
        factors = [product.in_rows] if jump(product.in_vectors, vector) == 1 else product[:2]
        inner.sort(key=lambda axis: -min(jump(x, axis) for x in factors))
        for axis in inner:  # The loop over a block has no room for a rest.
            steps[axis] = 1 if sizes[axis] % steps[axis] else steps[axis]
        blocks = block_sizes(product, sizes, steps, inner)
        packing = sorted(product.columns + inner, key=lambda axis: -jump(product.in_vectors, axis))
        packs_rows = product.in_rows.op != "load" or jump(product.in_rows, inner[-1]) > 64
    loops = (tuple(outer), tuple(inner), vector, lanes, tuple(steps), transposed, split)
    return Schedule(sizes, *loops, blocks, tuple(packing), packs_rows, product, accesses, starts)


def _has_room(x: Expr, buffer: Buffer, sizes: tuple[int, ...], tile: Tile) -> bool:
    if tile.vector < 0 or buffer.inner is None or buffer.inner < 0:
        return False
    length = sizes[tile.vector]
    whole_row = x.index[buffer.inner] == Affine(0, ((tile.vector, 1),))
    return (
        whole_row
        and length == buffer.shape[buffer.inner]
        and length + -length % tile.lanes <= buffer.row
    )


def _owns(kernel: Kernel, axis: int) -> bool:
    """Whether different places along this axis always store to different entries."""
    return all(
        any([v for v, _ in part.terms] == [axis] for part in store.index)
        or (store.how != "add" and not store.lookups and axis in variables(store.index))
        for store in kernel.stores
    )


def _imbalance(size: int, step: int) -> float:
    """How much longer than its share the slower of two threads would work."""
    first = -(-size // step) // 2 * step
    return 2 * max(first, size - first) / size - 1


def fingerprint(kernel: Kernel, plan: Schedule) -> tuple[object, ...]:
    """Equal for kernels that have the same machine code, though they work on other buffers."""
    numbers = {x: i for i, x in enumerate(walk(kernel.stores))}
    exprs = (
        (x.op, x.dtype.char, repr(x.how), plan.accesses.get(x), *[numbers[arg] for arg in x.args])
        for x in numbers
    )
    return (*plan[:-3], *exprs)
