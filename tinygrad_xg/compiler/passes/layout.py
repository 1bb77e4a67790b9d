"""Layout: along which axis each kernel's vectors lie, and which axis of each buffer is innermost.

A vector is loaded in one instruction only where the two agree. So the choices are made together,
by a local search for the fewest cycles. It is this search, not a rule about layers, that stores a
weight matrix transposed, or runs a convolution across the batch.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..ir.values import Value
from ..target import Target
from .blocking import large_product
from .kernel import Expr, Kernel, copy_kernel
from .memory import Buffer
from .tiling import Tile, describe, tiles

# Cycles for each entry that is...
_PICKED = 0.8  # loaded or stored by itself
_TRANSPOSED = 0.35  # loaded in a square block, which is then transposed
_PACKED = 0.55  # copied to a buffer in another layout
_GATHERED = 2.0  # loaded by itself into a product's block
NOWHERE = -2  # No layout would put an access's entries side by side.


class Preference(NamedTuple):
    """An access would like a buffer to have this inner axis."""

    axis: int
    penalty: float  # the cycles that it costs otherwise
    packable: bool  # A copy in the other layout would serve as well.


def wanted_axis(access: Expr, vector: int) -> int:
    """The axis of the array along which an access walks, entry by entry, as `vector` counts."""
    steps = [
        (axis, s) for axis, part in enumerate(access.index) for v, s in part.terms if v == vector
    ]
    if len(steps) != 1 or steps[0][1] != 1 or any(vector in x.axes for x in access.lookups):
        return NOWHERE
    return steps[0][0]


def _weight(kernel: Kernel) -> float:
    """A kernel that runs once in a whole loop counts for little."""
    return 0.02 if kernel.invariant or kernel.only_at_end else 1


def _options(kernel: Kernel, target: Target) -> dict[int, Tile]:
    options = tiles(describe(kernel, target), target.registers).items()
    return {axis: tile._replace(cycles=tile.cycles * _weight(kernel)) for axis, tile in options}


def _preference(kernel: Kernel, access: Expr, tile: Tile, packed: bool) -> Preference:
    sizes, reduces = kernel.sizes, kernel.outer < len(kernel.sizes)
    inside = max(access.axes) >= kernel.outer
    loops = range(len(sizes) if inside else kernel.outer)
    count = math.prod(sizes[a] / (1 if a in access.axes else tile.unroll[a]) for a in loops)
    axis, is_load = wanted_axis(access, tile.vector), access.op == "load"
    if packed and inside:  # It is read once for many rows.
        count = math.prod(sizes[a] for a in access.axes)
        overlap = count > 2 * access.array.size and axis != NOWHERE  # as windows do
        return Preference(axis, _GATHERED * count, overlap)
    roomy = sum(sizes[a] >= tile.lanes for a in access.axes) > 1
    each = (
        _TRANSPOSED if is_load and roomy and not reduces else _PICKED * (1 + (access.how == "add"))
    )
    return Preference(axis, count * each * _weight(kernel), is_load and axis != NOWHERE)


def _varies(access: Expr, vector: int) -> bool:
    """Whether the place that is accessed moves with the vector's axis."""
    if access.op == "load":
        return vector in access.axes
    return any(v == vector for part in access.index for v, _ in part.terms) or any(
        vector in x.axes for x in access.lookups
    )


class Search:
    """The current tile of each kernel. Each buffer takes the layout that suits those best."""

    def __init__(self, kernels: Sequence[Kernel], buffers: dict[Value, Buffer], target: Target):
        self.options = {k: _options(k, target) for k in kernels if not k.call}
        #: preferences[kernel][vector axis][buffer]
        self.preferences: dict[Kernel, dict[int, dict[Buffer, list[Preference]]]] = {}
        self.users: dict[Buffer, list[Kernel]] = {}
        self.touched: dict[Kernel, list[Buffer]] = {}
        for kernel, options in self.options.items():
            accesses = [x for x in kernel.accesses() if x.axes]
            self.touched[kernel] = list(dict.fromkeys(buffers[x.array] for x in accesses))
            for buffer in self.touched[kernel]:
                self.users.setdefault(buffer, []).append(kernel)
            self.preferences[kernel] = {vector: {} for vector in options}
            for vector, tile in options.items():
                packed = large_product(kernel, tile) is not None
                for x in accesses:
                    if _varies(x, vector):
                        preferences = self.preferences[kernel][vector].setdefault(
                            buffers[x.array], []
                        )
                        preferences.append(_preference(kernel, x, tile, packed))
        self.choice = {
            k: min(reversed(options), key=lambda vector: options[vector].cycles)
            for k, options in self.options.items()
        }
        self.known: dict[Buffer, tuple[float, int, list[int]]] = {}

    def settle(self, buffer: Buffer) -> tuple[float, int, list[int]]:
        """A buffer's cost, its best inner axis, and the axes for which a packed copy pays."""
        if buffer not in self.known:
            fixed: dict[int, float] = {}
            loads: dict[int, float] = {}
            for kernel in self.users.get(buffer, ()):
                preferences = self.preferences[kernel][self.choice[kernel]]
                for axis, penalty, packable in preferences.get(buffer, ()):
                    totals = loads if packable else fixed
                    totals[axis] = totals.get(axis, 0) + penalty
            packing = _PACKED * buffer.size + 10
            for axis, penalty in loads.items():
                fixed[axis] = fixed.get(axis, 0) + min(penalty, packing)
            inner = buffer.inner
            if inner is None:
                axes = [buffer.natural_inner, *(axis for axis in fixed if axis != NOWHERE)]
                inner = max(axes, key=lambda axis: fixed.get(axis, 0))
            packs = [axis for axis, penalty in loads.items() if axis != inner and penalty > packing]
            self.known[buffer] = (sum(fixed.values()) - fixed.get(inner, 0), inner, packs)
        return self.known[buffer]

    def switch(self, changes: dict[Kernel, int]) -> float:
        """Make some choices, and return how many cycles they add."""
        buffers = dict.fromkeys(buffer for kernel in changes for buffer in self.touched[kernel])
        added = -sum(self.settle(buffer)[0] for buffer in buffers)
        for kernel, vector in changes.items():
            options = self.options[kernel]
            added += options[vector].cycles - options[self.choice[kernel]].cycles
            self.choice[kernel] = vector
        for buffer in buffers:
            del self.known[buffer]
        return added + sum(self.settle(buffer)[0] for buffer in buffers)

    def descend(self, kernels: Iterable[Kernel]) -> float:
        """Let each kernel in turn make its best choice."""
        added = 0.0
        for kernel in kernels:
            for vector in self.options[kernel]:
                before = self.choice[kernel]
                if vector != before:
                    known = {buffer: self.settle(buffer) for buffer in self.touched[kernel]}
                    change = self.switch({kernel: vector})
                    if change < -1e-6:
                        added += change
                    else:
                        self.choice[kernel] = before
                        self.known |= known
        return added

    def clusters(self) -> list[dict[Kernel, int]]:
        """Sets of choices that agree, such as "all vectors run across the batch"."""
        parents: dict[Any, Any] = {}

        def root(item: Any) -> Any:
            while (parent := parents.setdefault(item, item)) != item:
                parents[item] = item = parents[parent]
            return item

        for kernel, options in self.preferences.items():
            for vector, preferences in options.items():
                for buffer, own in preferences.items():
                    for preference in own:
                        if preference.axis != NOWHERE:
                            parents[root((kernel, vector))] = root((buffer, preference.axis))
        clusters: dict[Any, dict[Kernel, int]] = {}
        for kernel, choices in self.options.items():
            slowest_first = sorted(choices, key=lambda vector: -choices[vector].cycles)
            for vector in slowest_first if len(choices) > 1 else ():
                clusters.setdefault(root((kernel, vector)), {})[kernel] = vector
        return sorted((f for f in clusters.values() if len(f) > 1), key=len, reverse=True)

    def run(self) -> None:
        self.descend(self.options)
        clusters = self.clusters()[:24]
        for _ in range(2):
            improved = False
            for cluster in clusters:
                changes = {k: vector for k, vector in cluster.items() if self.choice[k] != vector}
                choice, known = dict(self.choice), dict(self.known)
                if self.switch(changes) + self.descend(changes) < -1e-6:
                    improved = True
                else:
                    self.choice, self.known = choice, known
            self.descend(self.options)
            if not improved:
                break


def lay_out(
    kernels: Sequence[Kernel], buffers: dict[Value, Buffer], target: Target, loop: bool
) -> dict[Kernel, Tile | None]:
    """Fix every buffer's layout. Returns the kernels, with any copies that they need, and tiles."""

    def fix(buffer: Buffer, inner: int) -> None:
        buffer.lay_out(inner, target.vector_bytes // max(buffer.dtype.itemsize, 4))

    search = Search(kernels, buffers, target)
    search.run()
    for buffer in buffers.values():
        if buffer.inner is None:
            fix(buffer, search.settle(buffer)[1])

    result: dict[Kernel, Tile | None] = {}
    packed: dict[tuple[Value, int], Value] = {}
    changing = {buffers[array] for k in kernels if not k.invariant for array in k.writes()}
    for kernel in kernels:
        tile = None if kernel.call else search.options[kernel][search.choice[kernel]]
        for load in [x for x in kernel.accesses() if x.op == "load"]:
            source, axis = load.array, wanted_axis(load, search.choice[kernel])
            if axis in search.settle(buffers[source])[2]:
                if (source, axis) not in packed:
                    copy = packed[source, axis] = Value(source.shape, source.dtype, (source,))
                    buffers[copy] = Buffer(source.shape, source.dtype)
                    fix(buffers[copy], axis)
                    packer = copy_kernel(source, copy)
                    packer.invariant = loop and buffers[source] not in changing
                    vector = packer.stores[0].index[axis].terms[0][0]
                    result[packer] = _options(packer, target)[vector]
                load.array = packed[source, axis]
        result[kernel] = tile
    return dict(sorted(result.items(), key=lambda item: not item[0].invariant))
