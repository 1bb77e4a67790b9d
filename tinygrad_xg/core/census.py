"""Measuring a forward pass, to choose how many rows the next one takes."""

from typing import Any

from .graph import Node


class Census:
    """An observer that notes the size of each op's result, whether or not the op is recorded."""

    def __init__(self) -> None:
        self.sizes: list[int] = []

    def forward(self, node: Node) -> None:
        self.sizes.append(node.out.size)

    def backward(self, step: Any) -> None:
        pass
