"""What the survey is made of: a case is one feature, used through one interface."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

#: Given a size, prepares the inputs, which is not timed, and returns the call that is.
Maker = Callable[[Any], Callable[[], Any]]
OURS = "ours"
#: PyTorch imports all but the first inside its first backward pass, transform or optimizer.
TORCH = ["torch", "torch.fx.experimental.symbolic_shapes", "torch._dynamo"]


@dataclass(frozen=True)
class Case:
    """A line of the survey's table."""

    #: Such as "hessian.eager". The part before the dot selects all of a feature's lines.
    id: str
    title: str
    #: Small, usual, and ten times the usual work. The title says what they count.
    sizes: tuple[Any, Any, Any]
    ours: Maker
    peers: dict[str, Maker] = field(default_factory=dict)
    #: Turns any library's result into the numbers that must agree. It is not timed.
    summary: Callable[[Any], Any] = lambda result: result
    #: How far a peer's numbers may lie from ours, as a share of their 1-norm.
    tolerance: float = 1e-5

    @property
    def makers(self) -> dict[str, Maker]:
        return {OURS: self.ours} | self.peers
