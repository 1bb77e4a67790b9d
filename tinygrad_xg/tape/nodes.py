"""The graph of tensors that are on a tape. To whoever looks, it is the usual graph of ops."""

from collections.abc import Sequence
from typing import Any

from ..core import mode, using, wrap
from ..core.graph import Node, history, serials
from ..ops import Array, Op
from ..ops.operands import match_floats
from .instructions import fill
from .lazy import concrete
from .tracer import exposed


class LazyNode(Node):
    """One op, whose arrays are computed when somebody asks for them."""

    def __init__(
        self, op: Op, key: Any, sources: Any, saved: Any, settings: Any, names: Any, caller: Any
    ) -> None:
        self.op, self.key, self.sources = op, key, sources
        self.saved: Any = saved  # the operands, then the result
        self.settings, self.names, self._caller = settings, names, caller
        self.serial, self.modules = next(serials), mode.modules

    @property
    def inputs(self) -> list[Array]:  # type: ignore[override]
        inputs = [exposed(x) for x in self.saved[:-1]] if self.saved else []
        if self.op.promotes:
            match_floats(inputs)
        return inputs

    @property
    def out(self) -> Array:
        return self.saved and exposed(self.saved[-1])

    @property
    def freed(self) -> bool:
        return self.saved is None

    def free(self) -> None:
        self.saved = None


class Call:
    """One call of a composite: all that it takes to make the call again, op by op."""

    __slots__ = ("head", "names", "outputs", "saved", "serial", "settings", "sources")

    def __init__(
        self, head: Any, settings: Any, saved: Any, sources: list[Any], names: Any
    ) -> None:
        self.head, self.settings, self.saved = head, settings, saved
        self.sources, self.names, self.serial = sources, names, next(serials)
        #: By position: weak references to the nodes, or after `unfold` the nodes of all results.
        self.outputs: dict[int, Any] = {}

    def again(self, arrays: Sequence[Array], sources: Sequence[Any]) -> list[Any]:
        """The results for these operands, joined to these sources."""
        (_, function, _, plain, _), (args, kwargs) = self.head, self.settings
        pairs = enumerate(zip(arrays, sources, strict=True))
        inputs = [x if plain >> i & 1 else wrap(x, source) for i, (x, source) in pairs]
        for i, name in (self.names or {}).items():
            inputs[i].name = name
        with using(numpy_only=True):
            results = function(*fill(args, inputs), **kwargs)
        return list(results) if isinstance(results, tuple) else [results]

    def unfold(self, asking: FoldedNode) -> None:
        """Make the call again, and turn each of its nodes into that of the op that came last."""
        folded = {k: node for k, ref in self.outputs.items() if (node := ref()) is not None}
        if self.saved is None:  # Only its place in the graph is left.
            for node in folded.values():
                node.become(Node(node.op, self.sources, [], {}, None))
            return
        start = next(serials)
        switches = {"recording": True, "observer": None, "journal": None, "modules": asking.modules}
        with using(**switches), mode.interpreter.op_by_op() as lazily:
            results = self.again([x if lazily else concrete(x) for x in self.saved], self.sources)
        inner = [
            x for x in _since(start, [y.node for y in results if y is not None]) if x.serial > start
        ]
        for i, node in enumerate(inner):
            node.serial, node._caller = self.serial + i / len(inner), asking._caller
        ours = {results[k].node: node for k, node in folded.items()}
        for node in inner:
            node.sources = [ours.get(source, source) for source in node.sources]
        for last, node in ours.items():
            node.become(last)


def _since(start: int, sources: list[Any]) -> list[Node]:
    """`history`, which does not go on into the nodes from before `start`."""
    return history(sources, lambda node: node.sources if node.serial > start else ())


class _Unfolding:
    """An attribute that a folded node does not have until it is unfolded."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, node: Any, owner: Any = None) -> Any:
        node.call.unfold(node)
        return getattr(node, self.name)


class FoldedNode(Node):
    """One result of a composite. It stands for all the ops inside, until somebody looks."""

    sources: Any = _Unfolding()
    inputs: Any = _Unfolding()
    out: Any = _Unfolding()
    settings: Any = _Unfolding()
    names: Any = _Unfolding()

    def __init__(self, call: Call, position: int, op: Op, caller: Any) -> None:
        self.call, self.position, self.op = call, position, op
        self.serial = call.serial + position / 2**20  # A tie would leave their order to chance.
        self.modules, self._caller = mode.modules, caller

    @property
    def freed(self) -> bool:
        return self.call.saved is None

    def free(self) -> None:
        self.call.saved = None

    def become(self, node: Node) -> None:
        """Take the place of a node, keeping our own hooks, name and line."""
        own = {"_caller": self._caller, "modules": self.modules}
        del self.call, self.position
        vars(self).update(vars(node) | own | {"serial": min(node.serial, self.serial + 1)})
        self.__class__ = type(node)  # type: ignore[assignment]


def sources_of(node: Node) -> list[Any]:
    """A node's sources, found without unfolding it."""
    return node.call.sources if type(node) is FoldedNode else node.sources
