"""The graph that the forward pass leaves behind: plain data, one node for each op applied."""

import itertools
import operator
import sys
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any, NamedTuple

from ..ops import Array, Op
from ..ops.op import PACKAGE
from ..ops.operands import is_number
from .mode import mode

#: Nodes and tensors are numbered as they are made.
serials = itertools.count()


class Location(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def caller(depth: int = 2) -> tuple[CodeType, int]:
    """The innermost code outside this package, and its offset. Finding the line is slower."""
    frame = sys._getframe(depth)
    while frame.f_code.co_filename.startswith(PACKAGE) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def locate(code: CodeType, offset: int) -> Location:
    """The line that `caller` found."""
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return Location(code.co_filename, next(lines, None) or code.co_firstlineno)


class Node:
    """One application of an op.

    `sources[i]` is where the gradient of input i goes: to the node that computed it, to a leaf
    tensor, or to None if it needs no gradient. `inputs` and `out` are the arrays that the op saw
    and gave. Arrays never change, so they are still right when the backward pass comes.
    """

    name: str | None = None
    hooks: tuple[Callable[..., Any], ...] = ()
    retained: Any = None  # a weak reference to the tensor that called retain_grad()
    made_by: Any = None  # the call of a `composite` whose result this is, and which result

    def __init__(
        self,
        op: Op,
        sources: list[Any],
        inputs: list[Array],
        settings: dict[str, Any],
        out: Array,
        names: dict[int, str] | None = None,
    ) -> None:
        self.op, self.sources, self.settings = op, sources, settings
        self.inputs, self.out = inputs, out
        self.names = names  # of the constant inputs that have one, by position
        self.serial: float = next(serials)
        self.modules = mode.modules
        self._caller = caller(4)

    @property
    def location(self) -> Location:
        """The user's line that applied the op."""
        return locate(*self._caller)

    @property
    def freed(self) -> bool:
        """Whether a backward pass has let go of the arrays."""
        return self.out is None

    def free(self) -> None:
        self.inputs, self.out, self.made_by = [], None, None

    def as_tensors(self, wrap: Callable[..., Any]) -> tuple[Any, list[Any]]:
        """The output and the inputs, joined to the graph, so that the rules are recorded too."""
        pairs = zip(self.inputs, self.sources, strict=True)
        return wrap(self.out, self), [x if is_number(x) else wrap(x, source) for x, source in pairs]

    def __repr__(self) -> str:
        return f"<{self.op.name} at {self.location}>"


def history(
    sources: Iterable[Any], earlier: Callable[[Node], Any] = operator.attrgetter("sources")
) -> list[Node]:
    """All the nodes that lead to these sources, in the order in which they ran."""
    found: set[Node] = set()
    waiting = list(sources)
    while waiting:
        source = waiting.pop()
        if isinstance(source, Node) and source not in found:
            found.add(source)
            waiting += earlier(source)
    return sorted(found, key=operator.attrgetter("serial"))


def reachable(sources: list[Any]) -> set[Any]:
    """All the nodes and leaves to which a gradient could flow from these sources."""
    return {*sources, *(source for node in history(sources) for source in node.sources)}
