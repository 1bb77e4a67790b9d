"""What a compiled function returns, with a blank in the place of each array."""

from typing import Any

import numpy as np

from ..core import Tensor
from ..ops.nested import map_nested
from . import vetting
from .errors import CompileError

ARRAYS = (np.ndarray, np.generic, Tensor)


class Blank:
    """Where a result goes in what the function returns."""

    def __init__(self, position: int) -> None:
        self.position = position


def fill(template: Any, results: list[Any]) -> Any:
    return map_nested(Blank, lambda blank: results[blank.position], template)


def refuse_objects(template: Any) -> None:
    if isinstance(template, list | tuple | dict):
        for item in template.values() if isinstance(template, dict) else template:
            refuse_objects(item)
    elif not isinstance(template, (Blank, *vetting.PLAIN)):
        raise CompileError(
            f"the function returns a {type(template).__name__}. Compiled code returns tensors, "
            "arrays and plain values, alone or in tuples, lists and dicts."
        )
